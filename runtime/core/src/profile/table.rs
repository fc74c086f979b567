//! The profile as a table, the longest first.

use super::{Activity, Profile};
use crate::target::Target;

pub fn text(profiles: &[(&Target, Profile)]) -> String {
    let mut rows: Vec<_> = profiles
        .iter()
        .flat_map(|(target, profile)| profile.rows.values().map(move |(span, totals)| (target, span, totals)))
        .collect();
    rows.sort_by_key(|(.., totals)| std::cmp::Reverse(totals.time));
    let mut cells = vec![["time (ms)", "count", "bytes", "device", "what", "where", "name"].map(String::from)];
    let mut notes = String::new();
    for (target, span, totals) in rows {
        let bytes = if span.activity == Activity::Kernel { String::new() } else { totals.bytes.to_string() };
        let device = if target.is_host() { "host".into() } else { target.number.to_string() };
        let (place, name, count) = (span.place.to_string(), span.name.to_string(), totals.count);
        let way = if span.activity == Activity::Upload { "to" } else { "from" };
        let advice = [
            (totals.repeats, "repeated", "sent the same bytes as the copy before"),
            (
                totals.round_trips,
                "round trip",
                if span.activity == Activity::Upload {
                    "sent back what had just been fetched"
                } else {
                    "fetched what had been sent, unchanged"
                },
            ),
        ];
        for (times, kind, what) in advice.into_iter().filter(|(times, ..)| *times > 0) {
            notes += &format!("\n  {kind}: {place}: {times} of {count} copies of `{name}` {way} {target} {what}");
        }
        cells.push([
            format!("{:.3}", totals.time.as_secs_f64() * 1e3),
            count.to_string(),
            bytes,
            device,
            span.activity.word().into(),
            place,
            name,
        ]);
    }
    let widths: [usize; 7] =
        std::array::from_fn(|column| cells.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; 7]| {
        let cell = |(column, (text, width)): (usize, (&String, usize))| {
            if column < 4 { format!("  {text:>width$}") } else { format!("  {text:width$}") }
        };
        row.iter().zip(widths).enumerate().map(cell).collect::<String>().trim_end().to_string()
    };
    cells.iter().map(line).collect::<Vec<_>>().join("\n") + &notes
}
