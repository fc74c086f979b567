//! The routines of `ompx.h`, exported as `ompc_NAME`. Like a directive, one that fails ends the program.

use std::ffi::{CStr, c_int};

use super::execute::{COMBINE, Combine};
use super::group::Member;
use super::{Addresses, Element, Operator, Pattern, Request, group, ranks};
use crate::error::{Result, bail, error, or_fail, routine};
use crate::foreign::Place;
use crate::node::Node;

fn device(number: i64) -> Result<Member> {
    Node::get()?.target(number).map(Member::Here)
}

/// # Safety
/// A pointer that is not null has `count` elements.
unsafe fn array<'a>(first: *const c_int, count: c_int) -> Result<&'a [c_int]> {
    match usize::try_from(count) {
        Err(_) => bail!("the count is {count}"),
        Ok(_) if first.is_null() => bail!("an array is null"),
        // SAFETY: the caller's contract.
        Ok(count) => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}

#[unsafe(no_mangle)]
extern "C" fn ompc_install_reductions(combine: Combine) {
    COMBINE.get_or_init(|| combine);
}

#[unsafe(no_mangle)]
extern "C" fn ompc_group_all() -> c_int {
    routine(c"ompx_group_all", || {
        group::create((0..Node::get()?.host.number.max(1) as i64).map(device).collect::<Result<_>>()?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn ompc_group_world() -> c_int {
    routine(c"ompx_group_world", || group::create(ranks::join(|| Ok(vec![device(ompc_abi::DEFAULT_DEVICE)?]))?))
}

#[unsafe(no_mangle)]
extern "C" fn ompc_group_join(handle: c_int) -> c_int {
    let own = || if handle == group::NULL { Ok(Vec::new()) } else { Ok(group::find(handle)?.members.clone()) };
    routine(c"ompx_group_join", || group::create(ranks::join(own)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_group_create(count: c_int, devices: *const c_int) -> c_int {
    routine(c"ompx_group_create", || {
        // SAFETY: the caller's contract.
        let devices = unsafe { array(devices, count) }?;
        group::create(devices.iter().map(|&number| device(number.into())).collect::<Result<_>>()?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_group_split(handle: c_int, colours: *const c_int, colour: c_int) -> c_int {
    routine(c"ompx_group_split", || {
        let members = &group::find(handle)?.members;
        // SAFETY: the caller's contract.
        let colours = unsafe { array(colours, members.len() as c_int) }?;
        let chosen: Vec<_> = members.iter().zip(colours).filter(|it| *it.1 == colour).map(|it| *it.0).collect();
        if chosen.is_empty() { Ok(group::NULL) } else { group::create(chosen) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn ompc_group_merge(first: c_int, second: c_int) -> c_int {
    routine(c"ompx_group_merge", || {
        let mut members = Vec::<Member>::new();
        for handle in [first, second].into_iter().filter(|&handle| handle != group::NULL) {
            for &member in &group::find(handle)?.members {
                if !members.iter().any(|earlier| earlier.is(member)) {
                    members.push(member);
                }
            }
        }
        if members.is_empty() { Ok(group::NULL) } else { group::create(members) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn ompc_group_free(handle: c_int) {
    routine(c"ompx_group_free", || if handle == group::NULL { Ok(()) } else { group::free(handle) });
}

#[unsafe(no_mangle)]
extern "C" fn ompc_group_size(handle: c_int) -> c_int {
    routine(c"ompx_group_size", || {
        Ok(if handle == group::NULL { 0 } else { group::find(handle)?.members.len() as c_int })
    })
}

#[unsafe(no_mangle)]
extern "C" fn ompc_group_device(handle: c_int, member: c_int) -> c_int {
    routine(c"ompx_group_device", || {
        let group = group::find(handle)?;
        Ok(group.members[group.member(member)?].number() as c_int)
    })
}

#[unsafe(no_mangle)]
extern "C" fn ompc_group_rank(handle: c_int, member: c_int) -> c_int {
    routine(c"ompx_group_rank", || {
        let group = group::find(handle)?;
        Ok(group.members[group.member(member)?].rank() as c_int)
    })
}

#[unsafe(no_mangle)]
extern "C" fn ompc_barrier(handle: c_int) {
    routine(c"ompx_barrier", || super::barrier(Place::named(c"ompx_barrier"), &*group::find(handle)?, None));
}

/// A call's arguments, not yet checked.
struct Call {
    name: &'static CStr,
    pattern: Pattern,
    addresses: Addresses,
    count: i64,
    element: c_int,
    operator: Option<c_int>,
    root: Option<c_int>,
    group: c_int,
}

impl Call {
    unsafe fn run(self) {
        let (group, request) = routine(self.name, || {
            let (group, element) = (group::find(self.group)?, Element::numbered(self.element)?);
            let members = group.members.len();
            // Scratch space is at most twice a buffer.
            let fits =
                |count: &u64| count.checked_mul(2 * element.bytes() * members as u64).is_some_and(|it| it < 1 << 62);
            let count =
                u64::try_from(self.count).ok().filter(fits).ok_or_else(|| error!("the count is {}", self.count))?;
            let operator = self.operator.map(|number| Operator::numbered(number, element)).transpose()?;
            let root = group.member(self.root.unwrap_or(0))?;
            Ok((group, Request { pattern: self.pattern, members, count, element, operator, root }))
        });
        // SAFETY: the caller's contract.
        or_fail(unsafe { super::run(Place::named(self.name), &group, &request, self.addresses) });
    }
}

/// Exports a collective for mapped variables and for device pointers. Those that end in `_i4` take Fortran's default
/// integer as their count.
macro_rules! collective {
    ($name:literal, $pattern:ident, $buffers:tt, $more:tt) => {
        collective!($name, "", "", Mapped, u64, i64, $pattern, $buffers, $more);
        collective!($name, "", "_i4", Mapped, u64, i32, $pattern, $buffers, $more);
        collective!($name, "_ptr", "", Device, *const u64, i64, $pattern, $buffers, $more);
        collective!($name, "_ptr", "_i4", Device, *const u64, i32, $pattern, $buffers, $more);
    };
    (
        $name:literal, $form:literal, $width:literal, $addresses:ident, $address:ty, $count:ty, $pattern:ident,
        [$($buffer:ident),*], [$($operator:ident)? ; $($root:ident)?]
    ) => {
        const _: () = {
            #[unsafe(export_name = concat!("ompc_", $name, $form, $width))]
            unsafe extern "C" fn exported(
                $($buffer: $address,)* count: $count, element: c_int, $($operator: c_int,)? $($root: c_int,)? group: c_int,
            ) {
                let buffers = [$($buffer),*];
                let call = Call {
                    name: CStr::from_bytes_with_nul(concat!("ompx_", $name, $form, "\0").as_bytes()).unwrap_or_default(),
                    pattern: Pattern::$pattern,
                    addresses: Addresses::$addresses { send: buffers[0], receive: buffers[buffers.len() - 1] },
                    count: count.into(),
                    element,
                    operator: None$(.or(Some($operator)))?,
                    root: None$(.or(Some($root)))?,
                    group,
                };
                // SAFETY: `ompx.h` says what it requires of its caller.
                unsafe { call.run() }
            }
        };
    };
}

collective!("broadcast", Broadcast, [buffer], [; root]);
collective!("scatter", Scatter, [send, receive], [; root]);
collective!("gather", Gather, [send, receive], [; root]);
collective!("reduce", Reduce, [send, receive], [operator; root]);
collective!("allreduce", AllReduce, [send, receive], [operator;]);
collective!("reduce_scatter", ReduceScatter, [send, receive], [operator;]);
collective!("allgather", AllGather, [send, receive], [;]);
collective!("alltoall", AllToAll, [send, receive], [;]);
