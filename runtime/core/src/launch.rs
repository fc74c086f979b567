//! Loads a kernel, fills in its derived and hidden words, and runs it.

use std::collections::btree_map::Entry;
use std::sync::OnceLock;

use ompc_abi::launch::*;
use ompc_abi::{Hidden, console as buffer, nest};
use smallvec::SmallVec;

use crate::console::{self, Stop};
use crate::device::Function;
use crate::error::{Error, Result, bail, error, lock};
use crate::foreign::{Name, items};
use crate::registry::Registered;
use crate::stream::{Stream, trace};
use crate::target::Target;
use crate::variables::Location;
use crate::vendor_code::without_float_traps;

/// Stands for a link variable that is not mapped. No device has memory there.
const POISON_ADDRESS: u64 = 0xdead_0000_0000_0000;

pub type Words = SmallVec<[u64; 64]>;

/// A kernel on one device.
pub struct Loaded {
    pub function: Function,
    hidden: Vec<HiddenWord>,
    max_direct_words: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum HiddenWord {
    Constant(u64),
    Linked {
        host: u64,
        size: u64,
    },
    Console,
    Scratch,
    Counters,
    ArgumentCopy,
    ThreadLimit,
    TeamBytes,
    ThreadBytes,
    /// Of this kind, about the slice of the loop nest.
    Slice(u32),
}

/// Loads the kernel's unit on the device, if this is the first of its kernels.
pub fn function(registered: &Registered, target: &Target) -> Result<Function> {
    let (Registered { name, kernel, unit, .. }, device) = (registered, &*target.device);
    without_float_traps(|| {
        let module = match lock(&target.modules).entry(std::ptr::from_ref(*unit) as usize) {
            Entry::Occupied(loaded) => *loaded.get(),
            // SAFETY: all that a unit points to is static.
            Entry::Vacant(slot) => *slot.insert(device.load(unsafe { items(&unit.images) })?),
        };
        device.function(module, name, kernel)
    })
}

fn load(registered: &Registered, stream: &mut Stream) -> Result<Loaded> {
    let kernel = registered.kernel;
    let (target, device) = (stream.target, &*stream.target.device);
    let format = device.description().limits.map(|limits| limits.image_format);
    // SAFETY: all that a unit points to is static.
    let (reason, hidden) = unsafe {
        let reason = format.and_then(|format| Name::new(kernel.missing[format as usize]).get());
        (reason, items(if format.is_some() { &kernel.hidden } else { &kernel.cpu_hidden }))
    };
    if let Some(reason) = reason {
        bail!("this region cannot run on this kind of device: {}", reason.to_string_lossy());
    }
    if kernel.flags & KERNEL_RECURSIVE != 0 {
        let bytes = target.settings.stack_bytes;
        let reserve = || target.pool.give_back(device).and_then(|()| device.reserve_stack(bytes));
        let reserved = target.stack.get_or_init(reserve).clone();
        reserved.map_err(|cause| {
            error!("recursion needs a stack of {bytes} bytes a thread (OMPC_STACK_SIZE), but {cause}")
        })?;
    }
    Ok(Loaded {
        function: function(registered, target)?,
        hidden: hidden.iter().map(|hidden| resolve(hidden, stream)).collect::<Result<_>>()?,
        max_direct_words: format.map_or(usize::MAX, max_direct_words),
    })
}

fn resolve(hidden: &Hidden, stream: &mut Stream) -> Result<HiddenWord> {
    let target = stream.target;
    Ok(match hidden.kind {
        HIDDEN_VARIABLE => {
            // SAFETY: glue's names are static.
            let name = unsafe { Name::new(hidden.name) }.get().unwrap_or_default();
            match target.with_data(stream, |data, _| data.variables.location(name))? {
                Location::Fixed(address) => HiddenWord::Constant(address),
                Location::Linked { host, size } => HiddenWord::Linked { host, size },
            }
        }
        HIDDEN_HEAP => HiddenWord::Constant(target.heap.get_or_init(|| new_heap(stream)).clone()?),
        HIDDEN_DEVICE_NUM => HiddenWord::Constant(target.number as u64),
        HIDDEN_NUM_DEVICES => HiddenWord::Constant(target.device_count as u64),
        HIDDEN_CONSOLE => HiddenWord::Console,
        HIDDEN_SCRATCH => HiddenWord::Scratch,
        HIDDEN_COUNTERS => HiddenWord::Counters,
        HIDDEN_ARGUMENT_COPY => HiddenWord::ArgumentCopy,
        HIDDEN_THREAD_LIMIT => HiddenWord::ThreadLimit,
        HIDDEN_TEAM_BYTES => HiddenWord::TeamBytes,
        HIDDEN_THREAD_BYTES => HiddenWord::ThreadBytes,
        kind if nest::is_hidden_word(kind) => HiddenWord::Slice(kind),
        kind => bail!("the kernel takes a hidden argument of kind {kind}, which is newer than this runtime"),
    })
}

fn new_heap(stream: &mut Stream) -> Result<u64> {
    let bytes = stream.target.settings.heap_bytes.max(HEAP_HEADER_BYTES as u64);
    let address = stream.allocate(bytes, &"the heap for malloc (OMPC_HEAP_SIZE)")?.address;
    let mut header = vec![0; HEAP_HEADER_BYTES];
    header[..8].copy_from_slice(&bytes.to_ne_bytes());
    stream.upload_owned(address, header)?;
    stream.synchronize().map(|()| address)
}

/// The lane's buffer, which starts zero and is never freed.
fn lane_buffer(existing: Option<u64>, bytes: usize, what: &str, stream: &mut Stream) -> Result<u64> {
    if let Some(address) = existing {
        return Ok(address);
    }
    let address = stream.allocate(bytes as u64, &what)?.address;
    stream.fill(address, 0, bytes as u64).map(|()| address)
}

fn device_copy(words: &[u64], stream: &mut Stream) -> Result<u64> {
    let block = stream.allocate(size_of_val(words) as u64, &"the kernel's arguments")?;
    let address = stream.keep_until_finished(block);
    stream.upload_owned(address, words.iter().flat_map(|word| word.to_ne_bytes()).collect()).map(|()| address)
}

fn value_of(hidden: HiddenWord, arguments: &[u64], geometry: &Geometry, stream: &mut Stream) -> Result<u64> {
    Ok(match hidden {
        HiddenWord::Constant(word) => word,
        HiddenWord::Linked { host, size } => stream
            .target
            .with_data(stream, |data, _| Ok(data.table.object_address(host, size)))?
            .unwrap_or(POISON_ADDRESS),
        HiddenWord::Console => {
            let address = lane_buffer(stream.lane.console, buffer::BYTES, "the console", stream)?;
            *stream.lane.console.insert(address)
        }
        HiddenWord::Counters => {
            let address = lane_buffer(stream.lane.counters, COUNTER_BYTES, "the launch counters", stream)?;
            *stream.lane.counters.insert(address)
        }
        HiddenWord::Scratch => {
            let what = format_args!("the private data of {} teams of {} threads", geometry.teams, geometry.threads);
            let block = stream.allocate(geometry.scratch_bytes, &what)?;
            stream.keep_until_finished(block)
        }
        HiddenWord::ArgumentCopy => device_copy(arguments, stream)?,
        HiddenWord::ThreadLimit => geometry.thread_limit.into(),
        HiddenWord::TeamBytes => geometry.team_bytes,
        HiddenWord::ThreadBytes => geometry.thread_bytes,
        HiddenWord::Slice(_) => 0,
    })
}

/// A kernel whose words are complete, but for those that change from one slice of its loops to the next.
pub struct Ready<'k> {
    pub loaded: &'k Loaded,
    geometry: Geometry,
    nest: nest::Nest,
}

impl Ready<'_> {
    pub fn each_launch(&self, words: &mut [u64], mut start: impl FnMut(&[u64], Geometry) -> Result<()>) -> Result<()> {
        let (hidden, geometry) = (&self.loaded.hidden, self.geometry);
        if !hidden.iter().any(|hidden| matches!(hidden, HiddenWord::Slice(_))) {
            return start(words, geometry);
        }
        let per_team = if hidden.contains(&HiddenWord::Slice(nest::HIDDEN_SLICE_COUNT)) { geometry.threads } else { 1 };
        self.nest.slices(nest::MAX_SLICE / u64::from(geometry.threads / per_team)).try_for_each(|slice| {
            for (word, hidden) in words.iter_mut().rev().zip(hidden.iter().rev()) {
                if let HiddenWord::Slice(kind) = *hidden {
                    *word = slice.word(kind);
                }
            }
            start(words, Geometry { teams: (slice.count() as u32).div_ceil(per_team), ..geometry })
        })
    }
}

fn loaded<'k>(registered: &'k Registered, stream: &mut Stream) -> Result<&'k Loaded> {
    let target = stream.target;
    let by_device = registered.loaded.get_or_init(|| (0..=target.device_count).map(|_| OnceLock::new()).collect());
    by_device[target.number].get_or_init(|| load(registered, stream)).as_ref().map_err(Clone::clone)
}

/// Whether the kernel leaves the host nothing to do when it ends: no output to print, and no memory to free.
pub fn needs_no_attention(registered: &Registered, arguments: usize, stream: &mut Stream) -> Result<bool> {
    use HiddenWord::{ArgumentCopy, Console, Scratch};
    let Loaded { hidden, max_direct_words, .. } = loaded(registered, stream)?;
    Ok(arguments + registered.kernel.derived as usize + hidden.len() <= *max_direct_words
        && !hidden.iter().any(|word| matches!(word, ArgumentCopy | Console | Scratch)))
}

/// Completes the words, and chooses the launch's shape.
///
/// # Safety
/// As for [`run`].
pub unsafe fn prepare<'k>(registered: &'k Registered, words: &mut Words, stream: &mut Stream) -> Result<Ready<'k>> {
    let (device, kernel, loaded) = (stream.target.driver()?, registered.kernel, loaded(registered, stream)?);
    let visible = words.len() + kernel.derived as usize;
    words.resize(visible, 0);
    let mut request = Request::default();
    // SAFETY: there is room for the derived words.
    unsafe { (kernel.plan)(words.as_mut_ptr(), (&raw mut request).cast()) };
    let geometry = device.geometry(loaded.function, kernel.flags, &request);
    for &hidden in &loaded.hidden {
        let word = value_of(hidden, &words[..visible], &geometry, stream)?;
        words.push(word);
    }

    let Geometry { teams, threads, thread_limit, .. } = geometry;
    trace!(stream, "launch {} with {teams} teams of {threads} threads", registered.name.to_string_lossy());
    if request.thread_limit > thread_limit.into() {
        trace!(
            stream,
            "thread_limit({}) is more than the device allows, so it is {thread_limit}", request.thread_limit
        );
    }
    Ok(Ready { loaded, geometry, nest: request.nest })
}

pub fn failure(cause: &Error) -> Error {
    error!("the kernel failed: {cause}; if a map is wrong, -fsanitize=offload names it")
}

/// Runs the kernel to its end and prints what it printed. Gives its wish to stop the program, if it has one.
/// On a remote device, the wait for any copies that follow serves for the kernel too.
///
/// # Safety
/// `words` are the region's arguments, translated for this device.
pub unsafe fn run(
    registered: &Registered,
    words: &mut Words,
    copies_follow: bool,
    stream: &mut Stream,
) -> Result<Option<Stop>> {
    let (target, device) = (stream.target, stream.target.driver()?);
    // SAFETY: the caller's contract.
    let ready = unsafe { prepare(registered, words, stream) }?;
    let loaded = ready.loaded;
    let began = target.profile.as_ref().map(|_| std::time::Instant::now());
    let launched = ready.each_launch(words, |words, geometry| {
        let copy = (words.len() > loaded.max_direct_words).then(|| device_copy(words, stream)).transpose()?;
        let words = copy.as_ref().map_or(words, std::slice::from_ref);
        // SAFETY: the words are the arguments, then the derived words, then the hidden ones.
        unsafe { device.launch(stream.queue(), loaded.function, words, &geometry) }
    });
    launched.map_err(|cause| failure(&cause))?;
    if target.is_remote() && began.is_none() && (copies_follow || loaded.hidden.contains(&HiddenWord::Console)) {
        stream.run_ahead();
    } else {
        stream.synchronize().map_err(|cause| failure(&cause))?;
    }
    began.into_iter().for_each(|began| crate::profile::record_kernel(Name::of(registered.name), began, stream));
    match stream.lane.console.filter(|_| loaded.hidden.contains(&HiddenWord::Console)) {
        // SAFETY: all that a unit points to is static.
        Some(address) => console::drain(address, unsafe { items(&registered.unit.messages) }, stream),
        None => Ok(None),
    }
}
