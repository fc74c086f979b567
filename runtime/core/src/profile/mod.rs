//! `OMPC_PROFILE`: the time and bytes of each source line and variable, and copies that moved nothing new.

mod table;
mod timeline;

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::device::Direction;
use crate::error::{lock, say};
use crate::foreign::{Name, Place, host_bytes};
use crate::stream::Stream;
use crate::target::Target;

/// Bounds the memory that a device's timeline takes, and the copies whose contents are remembered.
const MOST_RECORDS: usize = 2_000_000;

enum Output {
    Table,
    Timeline(String),
}

static OUTPUT: LazyLock<Option<Output>> = LazyLock::new(|| match std::env::var("OMPC_PROFILE").ok()?.trim() {
    "" | "0" => None,
    "1" => Some(Output::Table),
    path => Some(Output::Timeline(path.into())),
});
static START: LazyLock<Instant> = LazyLock::new(Instant::now);

pub fn is_wanted() -> bool {
    LazyLock::force(&START);
    OUTPUT.is_some()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Activity {
    Kernel,
    Upload,
    Download,
    Move,
}

impl Activity {
    fn word(self) -> &'static str {
        match self {
            Activity::Kernel => "kernel",
            Activity::Upload => "to device",
            Activity::Download => "from device",
            Activity::Move => "between devices",
        }
    }
}

#[derive(Clone, Copy)]
struct Span {
    activity: Activity,
    place: Place,
    name: Name,
    bytes: u64,
    queue: usize,
    start: Duration,
    length: Duration,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    count: u64,
    bytes: u64,
    time: Duration,
    /// Copies of the same bytes as the last copy of that memory: in the same direction, and in the other.
    repeats: u64,
    round_trips: u64,
}

#[derive(Default)]
pub struct Profile {
    /// By activity, line, and the addresses of the file's and the item's names.
    rows: HashMap<(Activity, u32, usize, usize), (Span, Totals)>,
    spans: Vec<Span>,
    /// The last copy of each host range, and the hash of its content.
    contents: HashMap<(u64, u64), (Activity, u64)>,
}

pub struct Copy {
    name: Name,
    bytes: u64,
    activity: Activity,
    host: Option<u64>,
    began: Instant,
}

impl Copy {
    pub fn begin(name: Name, bytes: u64, direction: Direction, host: Option<u64>) -> Copy {
        let activity = match direction {
            Direction::ToDevice => Activity::Upload,
            Direction::ToHost => Activity::Download,
            _ => Activity::Move,
        };
        Copy { name, bytes, activity, host, began: Instant::now() }
    }
}

fn hash(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let words = words.iter().map(|&word| u64::from_ne_bytes(word)).chain(rest.iter().map(|&byte| byte.into()));
    words.fold(0, |hash: u64, word| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

impl Profile {
    fn add(&mut self, span: Span) -> &mut Totals {
        if matches!(*OUTPUT, Some(Output::Timeline(_))) && self.spans.len() < MOST_RECORDS {
            self.spans.push(span);
        }
        let address = |name: Name| name.get().map_or(0, |text| text.as_ptr() as usize);
        let key = (span.activity, span.place.line, address(span.place.file), address(span.name));
        let (_, totals) = self.rows.entry(key).or_insert((span, Totals::default()));
        (totals.count, totals.bytes, totals.time) =
            (totals.count + 1, totals.bytes + span.bytes, totals.time + span.length);
        totals
    }
}

fn span(activity: Activity, name: Name, began: Instant, stream: &Stream) -> Span {
    let (start, length) = (began.saturating_duration_since(*START), began.elapsed());
    Span { activity, place: stream.place, name, bytes: 0, queue: stream.lane.number, start, length }
}

pub fn record_kernel(name: Name, began: Instant, stream: &Stream) {
    let span = span(Activity::Kernel, name, began, stream);
    stream.target.profile.iter().for_each(|profile| _ = lock(profile).add(span));
}

/// The copies were made together and have just ended, so they share the time by their sizes.
pub fn record_copies(copies: Vec<Copy>, stream: &Stream) {
    let (Some(profile), Some(first)) = (&stream.target.profile, copies.first()) else { return };
    let whole = span(first.activity, first.name, first.began, stream);
    let (total, mut start) = (copies.iter().map(|copy| copy.bytes).sum::<u64>().max(1), whole.start);
    for Copy { name, bytes, activity, host, .. } in copies {
        // SAFETY: the directive that names these bytes has not ended.
        let content = host.map(|host| ((host, bytes), hash(unsafe { host_bytes(host, bytes) })));
        let (length, mut profile) = (whole.length.mul_f64(bytes as f64 / total as f64), lock(profile));
        if profile.contents.len() >= MOST_RECORDS {
            profile.contents.clear();
        }
        let earlier = content.and_then(|(range, hash)| {
            profile.contents.insert(range, (activity, hash)).filter(|earlier| earlier.1 == hash)
        });
        let totals = profile.add(Span { activity, name, bytes, start, length, ..whole });
        if let Some((earlier, _)) = earlier {
            *(if earlier == activity { &mut totals.repeats } else { &mut totals.round_trips }) += 1;
        }
        start += length;
    }
}

pub fn report<'a>(targets: impl Iterator<Item = &'a Target>) {
    let profiles: Vec<(&Target, Profile)> =
        targets.filter_map(|target| Some((target, std::mem::take(&mut *lock(target.profile.as_ref()?))))).collect();
    let rank = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"]
        .iter()
        .find_map(|name| std::env::var(name).ok());
    match &*OUTPUT {
        Some(Output::Table) => say(format_args!(
            "profile{}\n{}",
            rank.map_or(String::new(), |rank| format!(" of rank {rank}")),
            table::text(&profiles)
        )),
        Some(Output::Timeline(path)) => {
            let path = match rank.filter(|rank| rank != "0") {
                Some(rank) => format!("{}.{rank}.json", path.trim_end_matches(".json")),
                None => path.clone(),
            };
            if let Err(cause) = timeline::write(&path, &profiles) {
                say(format_args!("warning: cannot write OMPC_PROFILE={path}: {cause}"));
            }
        }
        None => {}
    }
}
