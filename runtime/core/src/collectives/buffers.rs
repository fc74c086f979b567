//! From a call's arguments to each member's device addresses.

use super::{Group, Pattern, Request};
use crate::error::{Result, bail, error};
use crate::foreign::Place;
use crate::stream::{Stream, on_stream};

#[derive(Clone, Copy)]
pub enum Addresses {
    /// Host addresses, which each member looks up.
    Mapped { send: u64, receive: u64 },
    /// Arrays with a device address for each member.
    Device { send: *const u64, receive: *const u64 },
}

/// An address is zero where the member has no use for it.
#[derive(Clone, Copy)]
pub struct Pair {
    pub send: u64,
    pub receive: u64,
}

pub struct Buffers(pub Vec<Pair>);

fn mapped(stream: &mut Stream, which: &str, host: u64, bytes: u64) -> Result<u64> {
    let target = stream.target;
    if target.shares_host_memory || crate::global::is_allocated_on(target, host, bytes) {
        return Ok(host);
    }
    let range = host..host.saturating_add(bytes);
    target.with_items(std::iter::once(range.clone()), stream, |data, _| match data.table.mapped_range(range.clone()) {
        Some(address) => Ok(address),
        None if data.table.object_address(host, range.end - host).is_none() => {
            bail!("the {which} buffer is not mapped; map it, or give device pointers to the _ptr form")
        }
        None => bail!("the {which} buffer needs {bytes} bytes, and not all of them are mapped"),
    })
}

/// Where the member's send and receive buffers start, in parts, within one array that serves as both.
fn in_place(pattern: Pattern, member: usize) -> (u64, u64) {
    match pattern {
        Pattern::Gather | Pattern::AllGather => (member as u64, 0),
        Pattern::Scatter | Pattern::ReduceScatter => (0, member as u64),
        _ => (0, 0),
    }
}

impl Buffers {
    /// # Safety
    /// An array of device addresses is null, or has one for each member.
    pub unsafe fn find(place: Place, group: &Group, request: &Request, addresses: Addresses) -> Result<Buffers> {
        let is_mapped = matches!(addresses, Addresses::Mapped { .. });
        if is_mapped && group.targets.iter().filter(|target| target.shares_host_memory).count() > 1 {
            bail!("{place}: these devices all use the host's copy of a variable; give the _ptr form a buffer for each");
        }
        let part = request.part_bytes();
        let pair = |member: usize, stream: &mut Stream| {
            // SAFETY: the caller's contract.
            let entry = |array: *const u64| if array.is_null() { 0 } else { unsafe { *array.add(member) } };
            let (send, receive) = match addresses {
                Addresses::Mapped { send, receive } => (send, receive),
                Addresses::Device { send, receive } => (entry(send), entry(receive)),
            };
            let (own, parts) = (in_place(request.pattern, member), request.parts(member));
            let starts = if send == receive { own } else { (0, 0) };
            let mut locate = |which: &str, base: u64, start: u64, parts: u64| match parts {
                0 => Ok(0),
                _ if base == 0 => Err(error!("the {which} buffer is null")),
                _ if is_mapped => mapped(stream, which, base.wrapping_add(start * part), parts * part),
                _ => Ok(base.wrapping_add(start * part)),
            };
            let (send, receive) =
                (locate("send", send, starts.0, parts.0)?, locate("receive", receive, starts.1, parts.1)?);
            let overlap =
                send.max(receive) < send.saturating_add(parts.0 * part).min(receive.saturating_add(parts.1 * part));
            if overlap && send.wrapping_sub(own.0 * part) != receive.wrapping_sub(own.1 * part) {
                bail!("the send and receive buffers overlap; to work in place, give the same address for both");
            }
            Ok(Pair { send, receive })
        };
        let members = group.members.iter().enumerate();
        let pairs = members.map(|(index, member)| match member.target() {
            Some(target) => on_stream(target, place, |stream| pair(index, stream)),
            // Every rank must make the same plan, so another's buffers count as one.
            None => Ok(Pair { send: 0, receive: 0 }),
        });
        pairs.collect::<Result<_>>().map(Buffers)
    }

    pub fn has_one_in_place(&self) -> bool {
        self.0.iter().any(|pair| pair.send == pair.receive)
    }
}
