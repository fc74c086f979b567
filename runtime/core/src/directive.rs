//! What each directive does, from its maps to its kernel.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use ompc_abi::launch::KERNEL_SANITIZED;
use ompc_abi::{Arg, BY_VALUE, Call};

use crate::error::{Error, Result, bail, error};
use crate::foreign::{Place, items};
use crate::launch::{self, Words};
use crate::mapping::{self, Hold, Item, Items, Table};
use crate::node::Node;
use crate::stream::Stream;
use crate::target::Target;
use crate::watch::{self, Action, Event};
use crate::{console, registry};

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

/// One execution of a directive, with its device chosen.
pub struct Directive<'a> {
    call: &'a Call,
    target: &'static Target,
    place: Place,
}

/// Runs `action` on one of the target's queues, waits, and says where any error happened.
pub fn on_stream<T>(target: &Target, place: Place, action: impl FnOnce(&mut Stream) -> Result<T>) -> Result<T> {
    let run = || {
        let mut stream = Stream::open(target, place)?;
        let value = action(&mut stream)?;
        stream.finish().map(|()| value)
    };
    run().map_err(|cause: Error| error!("{place}: on {target}: {cause}"))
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
    stream.target.with_data(stream, |data, stream| data.table.exit(items, hold, stream))
}

impl<'a> Directive<'a> {
    /// # Safety
    /// `call` comes from glue, and the program owns the memory that it maps.
    pub unsafe fn new(call: &'a Call) -> Result<Directive<'a>> {
        // SAFETY: the caller's contract.
        let place = unsafe { Place::of(call.site) };
        let choose = |node: &'static Node| if call.condition == 0 { Ok(&node.host) } else { node.target(call.device) };
        let target = Node::get().and_then(choose).map_err(|cause| error!("{place}: {cause}"))?;
        Ok(Directive { call, target, place })
    }

    fn tell(&self, event: Event) {
        watch::tell(self.target, self.place, event);
    }

    pub fn watched<T>(&self, action: fn(&Self) -> Result<T>) -> Result<T> {
        // SAFETY: the contract of `new`.
        self.tell(Event::Began(unsafe { (*self.call.site).flags }));
        action(self).inspect(|_| self.tell(Event::Ended))
    }

    fn flatten(&self, flat: &mut Items, action: Action) -> Result<()> {
        // SAFETY: the contract of `new`.
        unsafe { mapping::flatten(items(&self.call.maps), flat) }?;
        if self.call.condition != 0 {
            self.tell(Event::Listed(action, flat));
        }
        Ok(())
    }

    /// Maps the items, and appends each argument's translation to `words`.
    fn enter(&self, flat: &mut Items, hold: Hold, words: &mut Words, stream: &mut Stream) -> Result<()> {
        self.flatten(flat, if hold == Hold::Kernel { Action::Target } else { Action::Enter })?;
        self.target.with_data(stream, |data, stream| {
            if !self.target.shares_host_memory {
                data.table.enter(flat, hold, stream)?;
            }
            if hold == Hold::Kernel {
                mapping::copy_private_items(flat, stream)?;
            }
            // SAFETY: the contract of `new`.
            words.extend(
                unsafe { items(&self.call.args) }.iter().map(|argument| translate(argument, flat, &data.table)),
            );
            Ok(())
        })
    }

    pub fn target(&self) -> Result<()> {
        let stop = on_stream(self.target, self.place, |stream| {
            // SAFETY: the contract of `new`.
            let kernel = unsafe { registry::kernel_at(self.call.site) }?;
            let (mut flat, mut words) = (Items::new(), Words::new());
            self.enter(&mut flat, Hold::Kernel, &mut words, stream)?;
            self.tell(Event::Launching {
                items: &flat,
                // SAFETY: the contract of `new`.
                args: unsafe { items(&self.call.args) },
                words: &words,
                stack: std::ptr::from_ref(self.call) as u64,
                is_sanitized: kernel.kernel.flags & KERNEL_SANITIZED != 0,
            });
            // SAFETY: glue passes the arguments that this kernel takes.
            let stop = unsafe { launch::run(kernel, &mut words, stream) }?;
            self.tell(Event::Landed);
            if stop.is_none() {
                leave(&flat, Hold::Kernel, stream)?;
            }
            Ok(stop)
        })?;
        stop.map_or(Ok(()), |stop| console::end_program(stop, self.target))
    }

    /// Gives each argument's translation.
    pub fn begin_data(&self) -> Result<Words> {
        let mut region = Box::new(Region { target: self.target, place: self.place, items: Items::new(), outer: None });
        let mut words = Words::new();
        on_stream(self.target, self.place, |stream| {
            self.enter(&mut region.items, Hold::DataRegion, &mut words, stream)
        })?;
        self.tell(Event::Exposed(&words));
        INNERMOST.with(|innermost| {
            region.outer = innermost.take();
            innermost.set(Some(region));
        });
        Ok(words)
    }

    pub fn enter_data(&self) -> Result<()> {
        on_stream(self.target, self.place, |stream| {
            self.enter(&mut Items::new(), Hold::Dynamic, &mut Words::new(), stream)
        })
    }

    pub fn exit_data(&self) -> Result<()> {
        on_stream(self.target, self.place, |stream| {
            let mut flat = Items::new();
            self.flatten(&mut flat, Action::Exit)?;
            leave(&flat, Hold::Dynamic, stream)
        })
    }

    pub fn update(&self) -> Result<()> {
        if self.target.shares_host_memory {
            return if watch::watcher().is_some() { self.flatten(&mut Items::new(), Action::Update) } else { Ok(()) };
        }
        on_stream(self.target, self.place, |stream| {
            let mut flat = Items::new();
            self.flatten(&mut flat, Action::Update)?;
            self.target.with_data(stream, |data, stream| data.table.update(&flat, stream))
        })
    }
}

pub fn end_data() -> Result<()> {
    let Some(mut region) = INNERMOST.with(|innermost| innermost.take()) else {
        bail!("a `target data` region ended that had not begun on this thread; did the program jump into it?");
    };
    INNERMOST.with(|innermost| innermost.set(region.outer.take()));
    watch::tell(region.target, region.place, Event::Began(0));
    on_stream(region.target, region.place, |stream| leave(&region.items, Hold::DataRegion, stream))?;
    watch::tell(region.target, region.place, Event::Ended);
    Ok(())
}
