//! What each directive does, from its maps to its kernel.

mod queued;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Range;

use ompc_abi::launch::KERNEL_SANITIZED;
use ompc_abi::{Arg, BY_VALUE, Call, SITE_CHAINED, SITE_NOWAIT, SITE_WRITES_KNOWN};
use smallvec::SmallVec;

use crate::chain::{self, Chain};
use crate::console::Stop;
use crate::deferred::{self, Ranges, Request, Role};
use crate::device::Launch;
use crate::error::{Result, bail, error};
use crate::foreign::{Place, items};
use crate::launch::{self, Words};
use crate::mapping::{self, Held, Hold, Item, Items, Table};
use crate::node::Node;
use crate::registry::Registered;
use crate::stream::{Stream, on_stream};
use crate::target::Target;
use crate::watch::{self, Action, Event};
use crate::{console, registry};
pub use queued::run_routine;

/// A `nowait` copy of no more than this is made at once, if nothing must come before it.
const BRIEF_BYTES: u64 = 64 << 10;

/// A `target data` region that has begun on this thread.
struct Region {
    target: &'static Target,
    place: Place,
    items: Items,
    outer: Option<Box<Region>>,
}

thread_local! {
    /// Without a destructor, so that exit handlers can still use it.
    static INNERMOST: ManuallyDrop<Cell<Option<Box<Region>>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Region,
    Enter,
    Exit,
    Update,
}

impl Kind {
    fn action(self) -> Action {
        match self {
            Kind::Region => Action::Target,
            Kind::Enter => Action::Enter,
            Kind::Exit => Action::Exit,
            Kind::Update => Action::Update,
        }
    }
}

/// One execution of a directive, with its device chosen and its items listed. It needs nothing of the caller's frame.
pub struct Directive {
    target: &'static Target,
    place: Place,
    /// `SITE_*`
    flags: u32,
    items: Items,
    args: SmallVec<[Arg; 64]>,
}

fn translate(argument: &Arg, items: &[Item], table: &Table) -> u64 {
    let word = argument.word as u64;
    if argument.map == BY_VALUE || word == 0 {
        return word;
    }
    let item = usize::try_from(argument.map).ok().and_then(|index| items.get(index));
    item.and_then(|item| item.translate(word)).unwrap_or_else(|| table.look_up(word))
}

fn leave(items: &[Item], hold: Hold, stream: &mut Stream) -> Result<()> {
    if items.is_empty() || stream.target.shares_host_memory {
        return Ok(());
    }
    stream.target.with_items(ranges(items), stream, |data, stream| data.table.exit(items, hold, stream))
}

/// The host memory that mapping the items reads or writes. A zero-length section stands for the data that it points to.
fn ranges(items: &[Item]) -> impl Iterator<Item = Range<u64>> + Clone {
    let data = |item: &Item| item.shape.start..item.shape.end.max(item.shape.start.saturating_add(1));
    items
        .iter()
        .flat_map(move |item| [data(item), item.pointer.clone()])
        .filter(|range| range.start != 0 && !range.is_empty())
}

/// Runs a directive other than `target data`, or defers it.
///
/// # Safety
/// `call` comes from glue, and the program owns the memory that it maps.
pub unsafe fn run(call: &Call, kind: Kind) -> Result<()> {
    // SAFETY: the caller's contract.
    let (target, place, flags) = unsafe { choose_target(call) }?;
    // It is filled where it lies, since moving it would be a good part of a launch's cost.
    let mut directive = Directive { target, place, flags, items: Items::new(), args: SmallVec::new() };
    // SAFETY: the caller's contract.
    unsafe { directive.list(call, kind.action()) }?;
    // SAFETY: the caller's contract.
    let kernel = (kind == Kind::Region).then(|| unsafe { registry::kernel_at(call.site) }).transpose();
    let (kernel, stack) =
        (kernel.map_err(|cause| error!("{place}: on {target}: {cause}"))?, std::ptr::from_ref(call) as u64);
    // SAFETY: the caller's contract.
    unsafe {
        match (call.openacc.as_ref(), kernel) {
            (Some(clauses), Some(kernel)) if directive.queue_region(clauses, kernel)? => return Ok(()),
            (Some(clauses), None) if call.condition != 0 => {
                return directive.order(clauses).and_then(|order| directive.move_data(kind, order));
            }
            _ => {}
        }
    }
    if let Some(kernel) = kernel.filter(|_| flags & SITE_CHAINED != 0)
        && directive.add_to_chain(kernel)?
    {
        return Ok(());
    }
    // The sanitizer has its own account of what may still be running.
    if flags & SITE_NOWAIT == 0 || watch::watcher().is_some() {
        if kind == Kind::Exit {
            deferred::wait_for_users(target, Some(&ranges(&directive.items).collect::<Ranges>()));
        }
        return directive.execute(kind, kernel, stack).inspect(|()| directive.tell(Event::Ended));
    }
    directive.items.iter_mut().for_each(Item::keep_private_value);
    let request = Request {
        target,
        other: None,
        dependences: deferred::take_dependences(),
        role: match kind {
            Kind::Enter => Role::Enters,
            Kind::Exit => Role::Exits,
            Kind::Region | Kind::Update => Role::Uses,
        },
        ranges: directive.touched(),
        is_brief: kind != Kind::Region
            && directive.items.iter().map(|item| item.shape.bytes()).fold(0, u64::saturating_add) <= BRIEF_BYTES,
    };
    deferred::submit(request, Box::new(move || directive.execute(kind, kernel, stack)));
    Ok(())
}

/// Also gives the directive's place and flags.
unsafe fn choose_target(call: &Call) -> Result<(&'static Target, Place, u32)> {
    // SAFETY: the contract of `run`.
    let (place, flags) = unsafe { (Place::of(call.site), (*call.site).flags) };
    let choose = |node: &'static Node| if call.condition == 0 { Ok(&node.host) } else { node.target(call.device) };
    Ok((Node::get().and_then(choose).map_err(|cause| error!("{place}: {cause}"))?, place, flags))
}

impl Directive {
    unsafe fn list(&mut self, call: &Call, action: Action) -> Result<()> {
        // SAFETY: the contract of `run`.
        self.args.extend_from_slice(unsafe { items(&call.args) });
        self.tell(Event::Began(self.flags & !(SITE_CHAINED | SITE_WRITES_KNOWN)));
        // SAFETY: the contract of `run`.
        unsafe { mapping::flatten(items(&call.maps), &mut self.items) }
            .map_err(|cause| error!("{}: on {}: {cause}", self.place, self.target))?;
        if call.condition != 0 {
            self.tell(Event::Listed(action, &self.items));
        }
        Ok(())
    }

    /// The host memory that its items and its plain pointers are about.
    fn touched(&self) -> Ranges {
        let pointers = self.args.iter().filter(|arg| arg.map != BY_VALUE).map(|arg| arg.word as u64);
        ranges(&self.items).chain(pointers.map(|address| address..address.saturating_add(1))).collect()
    }

    fn tell(&self, event: Event) {
        watch::tell(self.target, self.place, event);
    }

    /// Maps the items, and gives each argument's translation.
    fn enter(&mut self, hold: Hold, words: &mut Words, stream: &mut Stream) -> Result<()> {
        let (target, touched) = (self.target, self.touched());
        target.with_items(touched.iter().cloned(), stream, |data, stream| {
            if !target.shares_host_memory {
                data.table.enter(&mut self.items, hold, stream)?;
                if self.flags & (SITE_WRITES_KNOWN | SITE_NOWAIT) == SITE_WRITES_KNOWN && watch::watcher().is_none() {
                    data.table.note_unwritten(&self.items, &self.args);
                }
            }
            if hold == Hold::Kernel {
                mapping::copy_private_items(&mut self.items, stream)?;
            }
            words.extend(self.args.iter().map(|argument| translate(argument, &self.items, &data.table)));
            Ok(())
        })
    }

    /// `stack` is an address in the frame of the directive's glue.
    fn execute(&mut self, kind: Kind, kernel: Option<&'static Registered>, stack: u64) -> Result<()> {
        let target = self.target;
        let stop = on_stream(target, self.place, |stream| match (kind, kernel) {
            (_, Some(kernel)) => self.launch(kernel, stack, stream),
            (Kind::Enter, _) => self.enter(Hold::Dynamic, &mut Words::new(), stream).map(|()| None),
            (Kind::Exit, _) => leave(&self.items, Hold::Dynamic, stream).map(|()| None),
            _ if target.shares_host_memory => Ok(None),
            _ => target
                .with_items_unclaimed(ranges(&self.items), stream, |data, stream| {
                    data.table.update(&self.items, stream)
                })
                .map(|()| None),
        })?;
        stop.map_or(Ok(()), |stop| console::end_program(stop, target))
    }

    fn launch(&mut self, kernel: &Registered, stack: u64, stream: &mut Stream) -> Result<Option<Stop>> {
        let (mut words, mut held) = (Words::new(), Held::new());
        let is_resident = self.hold_resident(&mut held, &mut words, stream)?;
        if !is_resident {
            self.enter(Hold::Kernel, &mut words, stream)?;
        }
        let is_sanitized = kernel.kernel.flags & KERNEL_SANITIZED != 0;
        self.tell(Event::Launching { items: &self.items, args: &self.args, words: &words, stack, is_sanitized });
        // SAFETY: glue passes the arguments that this kernel takes.
        let stop = unsafe { launch::run(kernel, &mut words, !is_resident, stream) }?;
        self.tell(Event::Landed);
        if stop.is_none() && !(is_resident && self.release_resident(&held, stream)?) {
            leave(&self.items, Hold::Kernel, stream)?;
        }
        Ok(stop)
    }

    /// Does what `enter` would, if that is only to count and to translate.
    fn hold_resident(&mut self, held: &mut Held, words: &mut Words, stream: &mut Stream) -> Result<bool> {
        let target = self.target;
        if target.shares_host_memory || target.settings.trace || watch::watcher().is_some() {
            return Ok(false);
        }
        target.with_data(stream, |data, _| {
            let is_resident = data.has_no_claims() && data.table.hold_resident(&mut self.items, held);
            if is_resident {
                self.args.iter().for_each(|argument| words.push(translate(argument, &self.items, &data.table)));
            }
            Ok(is_resident)
        })
    }

    fn release_resident(&self, held: &Held, stream: &mut Stream) -> Result<bool> {
        self.target.with_data(stream, |data, _| Ok(data.table.release_resident(held)))
    }

    /// Starts the region without waiting for it, if the host needs nothing of it. If not, waits for the chain so far.
    fn add_to_chain(&mut self, kernel: &Registered) -> Result<bool> {
        let (target, place) = (self.target, self.place);
        let Some(mut chain) = chain::resume(target, place)? else { return Ok(false) };
        match self.launch_in(&mut chain, kernel).map_err(|cause| chain.blame(&cause))? {
            true => {
                chain::suspend(chain);
                Ok(true)
            }
            false => chain.finish().map(|()| false),
        }
    }

    fn launch_in(&mut self, chain: &mut Chain, kernel: &Registered) -> Result<bool> {
        let (mut words, mut held) = (Words::new(), Held::new());
        if !launch::needs_no_attention(kernel, self.args.len(), &mut chain.stream)?
            || !self.hold_resident(&mut held, &mut words, &mut chain.stream)?
        {
            return Ok(false);
        }
        // SAFETY: glue passes the arguments that this kernel takes.
        unsafe {
            let ready = launch::prepare(kernel, &mut words, &mut chain.stream)?;
            ready.each_launch(&mut words, |words, geometry| {
                chain.launch(Launch { function: ready.loaded.function, geometry, words: words.into() })
            })?;
        }
        if !self.release_resident(&held, &mut chain.stream)? {
            leave(&self.items, Hold::Kernel, &mut chain.stream)?;
        }
        Ok(true)
    }
}

/// Gives each argument's translation.
///
/// # Safety
/// As for [`run`].
pub unsafe fn begin_data(call: &Call) -> Result<Words> {
    // SAFETY: the caller's contract.
    let ((target, place, flags), mut words) = (unsafe { choose_target(call) }?, Words::new());
    let mut directive = Directive { target, place, flags, items: Items::new(), args: SmallVec::new() };
    // SAFETY: the caller's contract.
    unsafe {
        directive.list(call, Action::Enter)?;
        call.openacc.as_ref().map_or(Ok(()), |clauses| directive.wait_for_turn(clauses))?;
    }
    on_stream(directive.target, directive.place, |stream| directive.enter(Hold::DataRegion, &mut words, stream))?;
    directive.tell(Event::Exposed(&words));
    directive.tell(Event::Ended);
    let items = directive.items;
    INNERMOST.with(|innermost| innermost.set(Some(Box::new(Region { target, place, items, outer: innermost.take() }))));
    Ok(words)
}

pub fn end_data() -> Result<()> {
    let Some(mut region) = INNERMOST.with(|innermost| innermost.take()) else {
        bail!("a data region ended that had not begun on this thread; did the program jump into it?");
    };
    INNERMOST.with(|innermost| innermost.set(region.outer.take()));
    deferred::wait_for_users(region.target, Some(&ranges(&region.items).collect::<Ranges>()));
    watch::tell(region.target, region.place, Event::Began(0));
    on_stream(region.target, region.place, |stream| leave(&region.items, Hold::DataRegion, stream))?;
    watch::tell(region.target, region.place, Event::Ended);
    Ok(())
}
