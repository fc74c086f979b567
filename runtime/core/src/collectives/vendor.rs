//! NCCL and RCCL, which have the same C API.

use std::ffi::{c_char, c_int};
use std::sync::{Mutex, OnceLock};

use super::{Buffers, Element, Group, Operator, Pattern, Request};
use crate::device::{Kind, shares_hip_runtime};
use crate::error::{Result, bail, error, lock, say};
use crate::foreign::Place;
use crate::shutdown;
use crate::stream::Stream;
use crate::vendor_code::{self, without_float_traps};

/// A communicator or a stream.
type Handle = usize;

macro_rules! functions {
    ($($field:ident = $c_name:ident($($parameter:ty),*);)*) => {
        struct Api {
            name: &'static str,
            error_string: unsafe extern "C" fn(c_int) -> *const c_char,
            /// By ordinal. Two communicators can deadlock if they use a device at the same time.
            turns: [Mutex<()>; 64],
            $($field: unsafe extern "C" fn($($parameter),*) -> c_int,)*
        }

        impl Api {
            fn bind(name: &'static str, library: &'static vendor_code::Library) -> std::result::Result<Api, libloading::Error> {
                // SAFETY: each symbol has the type it is given here.
                unsafe {
                    Ok(Api {
                        name,
                        error_string: *library.get(b"ncclGetErrorString")?,
                        turns: std::array::from_fn(|_| Mutex::new(())),
                        $($field: *library.get(stringify!($c_name).as_bytes())?,)*
                    })
                }
            }
        }
    };
}

functions! {
    init_all = ncclCommInitAll(*mut Handle, c_int, *const c_int);
    destroy = ncclCommDestroy(Handle);
    group_start = ncclGroupStart();
    group_end = ncclGroupEnd();
    broadcast = ncclBroadcast(u64, u64, u64, c_int, c_int, Handle, Handle);
    reduce = ncclReduce(u64, u64, u64, c_int, c_int, c_int, Handle, Handle);
    all_reduce = ncclAllReduce(u64, u64, u64, c_int, c_int, Handle, Handle);
    reduce_scatter = ncclReduceScatter(u64, u64, u64, c_int, c_int, Handle, Handle);
    all_gather = ncclAllGather(u64, u64, u64, c_int, Handle, Handle);
    send = ncclSend(u64, u64, c_int, c_int, Handle, Handle);
    receive = ncclRecv(u64, u64, c_int, c_int, Handle, Handle);
}

impl Api {
    fn of(kind: Kind) -> Result<&'static Api> {
        static LOADED: [OnceLock<Result<Api>>; 2] = [const { OnceLock::new() }; 2];
        let (loaded, name, file, home) = match kind {
            Kind::Cuda => (&LOADED[0], "NCCL", "libnccl.so.2", ("NCCL_HOME", "/usr/local/cuda")),
            Kind::Hip => (&LOADED[1], "RCCL", "librccl.so.1", vendor_code::ROCM),
            _ => bail!("{kind} devices have no vendor's library"),
        };
        let load = || {
            let absence = format!("{file} was not found; add its folder to LD_LIBRARY_PATH");
            let library = vendor_code::open(&[file], Some(home), &absence)?;
            if kind == Kind::Hip && !shares_hip_runtime(library) {
                bail!("{file} belongs to another ROCm release than the HIP runtime in use; check LD_LIBRARY_PATH");
            }
            Api::bind(name, library).map_err(|cause| error!("{name} is unusable: {cause}"))
        };
        loaded.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    fn check(&self, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the library gives a static string for any status.
        let text = unsafe { vendor_code::error_text((self.error_string)(status)) };
        bail!("{} failed: {text}; NCCL_DEBUG=WARN says more, and OMPC_COLLECTIVES=own does without it", self.name)
    }
}

/// The count, `ncclDataType_t` and `ncclRedOp_t` of a request, if the library has them.
fn terms(request: &Request) -> Option<(u64, c_int, c_int)> {
    const UINT8: c_int = 1;
    let Some(operator) = request.operator else { return Some((request.part_bytes(), UINT8, 0)) };
    let operation =
        [Operator::Sum, Operator::Product, Operator::Max, Operator::Min].iter().position(|&it| it == operator)?;
    let (numbers, ty) = match request.element {
        Element::Int8 => (1, 0),
        Element::Uint8 => (1, UINT8),
        Element::Int32 => (1, 2),
        Element::Uint32 => (1, 3),
        Element::Int64 => (1, 4),
        Element::Uint64 => (1, 5),
        Element::Float => (1, 7),
        Element::Double => (1, 8),
        Element::FloatComplex if operator == Operator::Sum => (2, 7),
        Element::DoubleComplex if operator == Operator::Sum => (2, 8),
        _ => return None,
    };
    Some((request.count * numbers, ty, operation as c_int))
}

/// A communicator for each member of a group.
pub struct Clique {
    api: &'static Api,
    ordinals: Vec<c_int>,
    communicators: Vec<Handle>,
}

/// A group's use of the vendor's library, which starts with its first collective.
#[derive(Default)]
pub enum Library {
    #[default]
    Untried,
    Unused,
    Open(Clique),
}

impl Library {
    fn open(group: &Group) -> Result<Library> {
        let is_required = match std::env::var("OMPC_COLLECTIVES").unwrap_or_default().as_str() {
            "" | "auto" => false,
            "vendor" => true,
            "own" => return Ok(Library::Unused),
            other => bail!("OMPC_COLLECTIVES is `{other}`, but must be auto, own or vendor"),
        };
        if group.is_spread() || group.targets.iter().any(|target| target.is_remote()) {
            return if is_required {
                Err(error!("the vendor's library serves only one rank's devices"))
            } else {
                Ok(Library::Unused)
            };
        }
        let kind = group.targets[0].device.description().kind;
        let api = match group.targets.iter().all(|target| target.device.description().kind == kind) {
            _ if group.targets.len() == 1 && !is_required => return Ok(Library::Unused),
            true => Api::of(kind),
            false => Err(error!("the group has devices of several kinds")),
        };
        if api.is_err() && !is_required {
            return Ok(Library::Unused);
        }
        match api.and_then(|api| Clique::new(api, group)) {
            Ok(clique) => Ok(Library::Open(clique)),
            Err(cause) if is_required => bail!("OMPC_COLLECTIVES is vendor, but {cause}"),
            Err(cause) => {
                say(format_args!("warning: this group uses ompc's own collectives, since {cause}"));
                Ok(Library::Unused)
            }
        }
    }

    /// None where ompc's own algorithms must serve.
    pub fn clique_for(&mut self, group: &Group, request: &Request, buffers: &Buffers) -> Result<Option<&Clique>> {
        if shutdown::collective_library_has_stopped() {
            return Ok(None);
        }
        if let Library::Untried = self {
            *self = without_float_traps(|| Library::open(group))?;
        }
        let overwrites_unsent = request.pattern == Pattern::AllToAll && buffers.has_one_in_place();
        Ok(match self {
            Library::Open(clique) if terms(request).is_some() && !overwrites_unsent => Some(clique),
            _ => None,
        })
    }

    pub fn close(&mut self, group: &Group) -> Result<()> {
        let Library::Open(Clique { api, communicators, .. }) = std::mem::replace(self, Library::Unused) else {
            return Ok(());
        };
        // A library that has shut down has freed everything.
        if shutdown::collective_library_has_stopped() || group.targets[0].driver().is_err() {
            return Ok(());
        }
        // SAFETY: no work on a communicator outlasts its collective.
        communicators.into_iter().try_for_each(|communicator| api.check(unsafe { (api.destroy)(communicator) }))
    }
}

impl Clique {
    fn new(api: &'static Api, group: &Group) -> Result<Clique> {
        let peers = group.targets.iter().map(|target| target.driver()?.as_peer()).collect::<Result<Vec<_>>>()?;
        let ordinals: Vec<c_int> = peers.into_iter().flatten().map(|peer| peer.ordinal).collect();
        let mut communicators = vec![0; ordinals.len()];
        // SAFETY: both arrays have that many elements.
        api.check(unsafe { (api.init_all)(communicators.as_mut_ptr(), ordinals.len() as c_int, ordinals.as_ptr()) })?;
        shutdown::watch_collective_library();
        Ok(Clique { api, ordinals, communicators })
    }

    pub fn name(&self) -> &'static str {
        self.api.name
    }

    /// Makes one member's calls.
    unsafe fn enqueue(&self, member: usize, stream: Handle, request: &Request, buffers: &Buffers) -> Result<()> {
        let (count, ty, operation) = terms(request).ok_or_else(|| error!("{} lacks this reduction", self.name()))?;
        let (api, own, root) = (self.api, self.communicators[member], request.root as c_int);
        let (from, to) = (buffers.0[member].send, buffers.0[member].receive);
        // SAFETY: the caller's contract.
        unsafe {
            api.check(match request.pattern {
                Pattern::Broadcast => (api.broadcast)(to, to, count, ty, root, own, stream),
                Pattern::Reduce => (api.reduce)(from, to, count, ty, operation, root, own, stream),
                Pattern::AllReduce => (api.all_reduce)(from, to, count, ty, operation, own, stream),
                Pattern::ReduceScatter => (api.reduce_scatter)(from, to, count, ty, operation, own, stream),
                Pattern::AllGather => (api.all_gather)(from, to, count, ty, own, stream),
                Pattern::Scatter | Pattern::Gather | Pattern::AllToAll => {
                    return (0..request.members).try_for_each(|other| {
                        let ((sent, received), (offered, wanted)) = (request.parts(member), request.parts(other));
                        let part = |parts: u64| if parts > 1 { other as u64 * count } else { 0 };
                        let (from, to) = (from.wrapping_add(part(sent)), to.wrapping_add(part(received)));
                        if other == member && from == to {
                            return Ok(());
                        }
                        if sent != 0 && wanted != 0 {
                            api.check((api.send)(from, count, ty, other as c_int, own, stream))?;
                        }
                        if received != 0 && offered != 0 {
                            api.check((api.receive)(to, count, ty, other as c_int, own, stream))?;
                        }
                        Ok(())
                    });
                }
            })
        }
    }

    /// # Safety
    /// The buffers are as large as the request needs.
    pub unsafe fn run(&self, place: Place, group: &Group, request: &Request, buffers: &Buffers) -> Result<()> {
        let api = self.api;
        let is_ours = |&index: &usize| self.ordinals.iter().any(|&ordinal| ordinal as usize % api.turns.len() == index);
        let _turns: Vec<_> = (0..api.turns.len()).filter(is_ours).map(|index| lock(&api.turns[index])).collect();
        let on = |member: usize| move |cause| error!("{place}: on {}: {cause}", group.targets[member]);
        let open = |member: usize| Stream::open(group.targets[member], place).map_err(on(member));
        let mut streams = (0..request.members).map(open).collect::<Result<Vec<_>>>()?;
        // SAFETY: the caller's contract. One thread may call for several members only within a group of calls.
        let queued = unsafe {
            api.check((api.group_start)()).and_then(|()| {
                let mut members = streams.iter_mut().enumerate();
                let called =
                    members.try_for_each(|(member, stream)| self.enqueue(member, stream.queue().0, request, buffers));
                called.and(api.check((api.group_end)()))
            })
        };
        queued.map_err(|cause| error!("{place}: {cause}"))?;
        streams.into_iter().enumerate().try_for_each(|(member, stream)| stream.finish().map_err(on(member)))
    }
}
