//! When an OpenACC directive runs. The mapping table always changes in the program's order, so what is queued is only
//! a kernel whose data is there already, or a copy.

use ompc_abi::{AccClauses, Map, SITE_CHAINED, TO};
use smallvec::SmallVec;

use super::{BRIEF_BYTES, Directive, Kind, leave, ranges, translate};
use crate::deferred::{self, Ranges};
use crate::error::{Result, error};
use crate::foreign::{Place, items};
use crate::launch::{self, Words};
use crate::mapping::{self, Held, Hold, Items};
use crate::openacc::queues::{self, Order};
use crate::openacc::{devices, order_of};
use crate::registry::Registered;
use crate::stream::{Stream, on_stream};
use crate::target::Target;
use crate::watch::Event;
use crate::{chain, console};

/// An argument that takes its value from the device: its index, and the address and size of the value.
type Fetches = SmallVec<[(usize, u64, usize); 4]>;

/// Does what a directive with this one map would.
///
/// # Safety
/// As for [`super::run`].
pub unsafe fn run_routine(target: &'static Target, place: Place, kind: Kind, map: &Map, order: Order) -> Result<()> {
    let mut directive = Directive { target, place, flags: 0, items: Items::new(), args: SmallVec::new() };
    directive.tell(Event::Began(0));
    // SAFETY: the caller's contract.
    unsafe { mapping::flatten(std::slice::from_ref(map), &mut directive.items) }
        .map_err(|cause| error!("{place}: on {target}: {cause}"))?;
    directive.tell(Event::Listed(kind.action(), &directive.items));
    directive.move_data(kind, order)
}

fn fetch(fetches: &Fetches, stream: &mut Stream, mut set: impl FnMut(usize, u64)) -> Result<()> {
    fetches.iter().try_for_each(|&(index, address, size)| {
        let mut bytes = [0; 8];
        stream.download_into(&mut bytes[..size.min(8)], address).map(|()| set(index, u64::from_le_bytes(bytes)))
    })
}

impl Directive {
    /// A region whose `if` clause is false runs on the host, but still waits as it would have on the device.
    pub(super) unsafe fn order(&self, clauses: &AccClauses) -> Result<Order> {
        // SAFETY: the contract of `run`.
        let order = devices::current().and_then(|target| unsafe { order_of(clauses, target) });
        order.map_err(|cause| error!("{}: {cause}", self.place))
    }

    pub(super) fn move_data(mut self, kind: Kind, order: Order) -> Result<()> {
        if kind == Kind::Update && order.may_defer() {
            let bytes = self.items.iter().map(|item| item.shape.bytes()).fold(0, u64::saturating_add);
            // Programs change a small value right after they have sent it, which NVIDIA's driver forgives.
            if bytes > BRIEF_BYTES || !(order.is_free() || self.items.iter().any(|item| item.has(TO))) {
                return order.run(Box::new(move || self.execute(kind, None, 0)));
            }
        }
        order.take_turn();
        if kind == Kind::Exit {
            deferred::wait_for_users(self.target, Some(&ranges(&self.items).collect::<Ranges>()));
        }
        self.execute(kind, None, 0).inspect(|()| self.tell(Event::Ended))
    }

    /// Queues the region, if that is allowed and it need map nothing. If not, waits for its turn.
    pub(super) unsafe fn queue_region(&mut self, clauses: &AccClauses, kernel: &'static Registered) -> Result<bool> {
        // SAFETY: the contract of `run`.
        let (order, fetches) = unsafe { (self.order(clauses)?, self.present_scalars(clauses)?) };
        let (target, place) = (self.target, self.place);
        let (mut words, mut held) = (Words::new(), Held::new());
        if !(order.may_defer() && !target.is_host() && self.hold_for_queue(&mut held, &mut words)?) {
            order.take_turn();
            if !fetches.is_empty() {
                if self.flags & SITE_CHAINED != 0 {
                    chain::join()?;
                }
                let args = &mut self.args;
                on_stream(target, place, |stream| {
                    fetch(&fetches, stream, |index, word| args[index].word = word as i64)
                })?;
            }
            return Ok(false);
        }
        let items = std::mem::take(&mut self.items);
        let work = move || {
            let stop = on_stream(target, place, |stream| {
                fetch(&fetches, stream, |index, word| words[index] = word)?;
                // SAFETY: glue passed the arguments that this kernel takes.
                let stop = unsafe { launch::run(kernel, &mut words, false, stream) }?;
                stream.synchronize()?;
                if stop.is_none() && !target.with_data(stream, |data, _| Ok(data.table.release_resident(&held)))? {
                    leave(&items, Hold::Kernel, stream)?;
                }
                Ok(stop)
            })?;
            stop.map_or(Ok(()), |stop| console::end_program(stop, target))
        };
        order.run(Box::new(work)).map(|()| true)
    }

    fn hold_for_queue(&mut self, held: &mut Held, words: &mut Words) -> Result<bool> {
        let (target, touched) = (self.target, self.touched());
        on_stream(target, self.place, |stream| {
            target.with_items(touched.iter().cloned(), stream, |data, _| {
                let is_resident = data.table.hold_resident(&mut self.items, held);
                if is_resident {
                    words.extend(self.args.iter().map(|argument| translate(argument, &self.items, &data.table)));
                }
                Ok(is_resident)
            })
        })
    }

    unsafe fn present_scalars(&self, clauses: &AccClauses) -> Result<Fetches> {
        // SAFETY: the contract of `run`.
        let scalars = unsafe { items(&clauses.scalars) };
        if scalars.is_empty() || self.target.shares_host_memory {
            return Ok(Fetches::new());
        }
        on_stream(self.target, self.place, |stream| {
            self.target.with_data(stream, |data, _| {
                let found = |it: &ompc_abi::Scalar| Some((it.arg, data.table.mapped_address(it.host as u64)?, it.size));
                Ok(scalars.iter().filter_map(found).collect())
            })
        })
    }

    /// The start of a data region is never queued.
    pub(super) unsafe fn wait_for_turn(&self, clauses: &AccClauses) -> Result<()> {
        // SAFETY: the contract of `run`.
        unsafe { self.order(clauses) }?.take_turn();
        queues::wait_for_own(self.target);
        Ok(())
    }
}
