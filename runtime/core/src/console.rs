//! Reads the records that a kernel left in its console buffer, and acts on them.

use ompc_abi::console::{BYTES, HEADER_WORDS, OVERFLOWED, STOPPED_BY, USED, WORD_ITEM};
use ompc_abi::{MESSAGE_CALLBACK, MESSAGE_EXIT, MESSAGE_PRINTF, Message};

use crate::error::{Result, error, exit, fail, flush_output, say};
use crate::foreign::{Name, Place};
use crate::printf;
use crate::stream::Stream;
use crate::target::Target;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Word(&'a u64),
    Bytes(&'a [u8]),
}

/// A kernel's wish to end the program.
pub enum Stop {
    Exit(i32),
    Failure(Place, String),
}

pub fn end_program(stop: Stop, target: &Target) -> ! {
    match stop {
        Stop::Exit(status) => exit(status),
        Stop::Failure(place, text) => fail(format_args!("{place}: on {target}: {text}")),
    }
}

/// Leaves the buffer zero.
pub fn drain(address: u64, messages: &[Message], stream: &mut Stream) -> Result<Option<Stop>> {
    let mut header = [0u64; HEADER_WORDS];
    stream.download_into(&mut header, address)?;
    if header == [0; HEADER_WORDS] {
        return Ok(None);
    }
    let mut words = vec![0u64; header[USED].min((BYTES / 8 - HEADER_WORDS) as u64) as usize];
    stream.download_into(&mut words, address + size_of_val(&header) as u64)?;
    stream.fill(address, 0, 8 * (HEADER_WORDS + words.len()) as u64)?;

    let damaged = || error!("the kernel overwrote its console buffer; look for a write out of bounds");
    let message = |number: u64| messages.get((number as usize).wrapping_sub(1)).ok_or_else(damaged);
    let mut stop = None;
    let mut rest = &words[..];
    // A record that did not fit was not written, and reads as length zero.
    while let Some(&length) = rest.first().filter(|&&length| length != 0 && stop.is_none()) {
        let (record, later) = rest.split_at_checked(length as usize).ok_or_else(damaged)?;
        let [_, number, items @ ..] = record else { return Err(damaged()) };
        stop = act(message(*number)?, &values(items).ok_or_else(damaged)?);
        rest = later;
    }
    if header[OVERFLOWED] != 0 {
        flush_output();
        let (place, limit) = (stream.place, BYTES >> 20);
        say(format_args!("warning: {place}: the region printed more than {limit} MiB, and the rest is lost"));
    }
    if stop.is_none() && header[STOPPED_BY] != 0 {
        stop = Some(stop_for(message(header[STOPPED_BY])?, &[]));
    }
    Ok(stop)
}

fn values(mut words: &[u64]) -> Option<Vec<Value<'_>>> {
    let mut values = Vec::new();
    while let Some((&tag, rest)) = words.split_first() {
        let item;
        (item, words) = rest.split_at_checked(if tag == WORD_ITEM { 1 } else { tag.div_ceil(8) as usize })?;
        values.push(match tag {
            WORD_ITEM => Value::Word(&item[0]),
            // SAFETY: the item's words hold at least this many bytes.
            bytes => Value::Bytes(unsafe { std::slice::from_raw_parts(item.as_ptr().cast(), bytes as usize) }),
        });
    }
    Some(values)
}

fn act(message: &Message, values: &[Value]) -> Option<Stop> {
    match message.kind {
        MESSAGE_PRINTF => printf::print(values),
        MESSAGE_CALLBACK => {
            let parts = values.iter().map(|value| match *value {
                Value::Word(word) => (std::ptr::from_ref(word).cast::<u8>(), 8),
                Value::Bytes(bytes) => (bytes.as_ptr(), bytes.len() as i64),
            });
            let (pointers, lengths): (Vec<_>, Vec<_>) = parts.unzip();
            // SAFETY: the callback was generated for the items that this message's records hold.
            unsafe { message.callback?(pointers.as_ptr(), lengths.as_ptr()) };
        }
        _ => return Some(stop_for(message, values)),
    }
    None
}

fn stop_for(message: &Message, values: &[Value]) -> Stop {
    if message.kind == MESSAGE_EXIT {
        return Stop::Exit(if let Some(&Value::Word(&status)) = values.first() { status as i32 } else { 1 });
    }
    // SAFETY: glue's texts are static.
    let (file, text) = unsafe { (Name::new(message.file), Name::new(message.text)) };
    let details = values.iter().filter_map(|value| if let Value::Bytes(bytes) = *value { Some(bytes) } else { None });
    let parts = text.get().map(|text| text.to_bytes()).into_iter().chain(details).filter(|part| !part.is_empty());
    let parts: Vec<_> = parts.map(|part| String::from_utf8_lossy(part.trim_ascii_end())).collect();
    Stop::Failure(Place { file, line: message.line }, parts.join(" "))
}
