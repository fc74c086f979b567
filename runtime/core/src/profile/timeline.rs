//! The profile in the Trace Event format that Perfetto opens: a process for each device, a thread for each queue.

use std::collections::BTreeSet;
use std::io::{BufWriter, Result, Write};

use super::Profile;
use crate::target::Target;

/// A JSON string. Every program carries this code, so it takes no library along.
fn quoted(text: impl ToString) -> String {
    let escape = |c: char| if c < ' ' || c == '"' || c == '\\' { format!("\\u{:04x}", c as u32) } else { c.into() };
    format!("\"{}\"", text.to_string().chars().map(escape).collect::<String>())
}

pub fn write(path: &str, profiles: &[(&Target, Profile)]) -> Result<()> {
    let (mut file, mut separator) = (BufWriter::new(std::fs::File::create(path)?), "");
    write!(file, "{{\"displayTimeUnit\": \"ns\", \"traceEvents\": [")?;
    let mut event = |fields: String| write!(file, "{}\n{{{fields}}}", std::mem::replace(&mut separator, ","));
    for (target, profile) in profiles.iter().filter(|(_, profile)| !profile.spans.is_empty()) {
        // Viewers give zero a meaning of its own.
        let track =
            |queue: usize| format!("\"pid\": {}, \"tid\": {}", target.number + 1, (target.number + 1) * 1000 + queue);
        let naming = |kind: &str, queue, name: String| {
            format!("\"ph\": \"M\", \"name\": \"{kind}\", {}, \"args\": {{\"name\": {}}}", track(queue), quoted(name))
        };
        event(naming("process_name", 0, target.to_string()))?;
        for queue in BTreeSet::from_iter(profile.spans.iter().map(|span| span.queue)) {
            event(naming("thread_name", queue, format!("queue {queue}")))?;
        }
        for span in &profile.spans {
            let [start, length] = [span.start, span.length].map(|time| time.as_secs_f64() * 1e6);
            let (name, kind, track, place, bytes) =
                (quoted(span.name), span.activity.word(), track(span.queue), quoted(span.place), span.bytes);
            event(format!(
                "\"ph\": \"X\", \"name\": {name}, \"cat\": \"{kind}\", {track}, \"ts\": {start:.3}, \"dur\": {length:.3}, \
                 \"args\": {{\"source\": {place}, \"bytes\": {bytes}}}"
            ))?;
        }
    }
    writeln!(file, "\n]}}").and_then(|()| file.flush())
}
