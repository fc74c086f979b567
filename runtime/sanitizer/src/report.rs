//! Writing reports, once for each place.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;
use std::sync::Mutex;

use ompc_runtime::watch::{Item, Name, On, Place, flush_output};

use crate::lock;

/// A place in the source.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct At {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl At {
    pub fn of(place: Place) -> At {
        At { file: place.file.to_string(), line: place.line, column: 1 }
    }
}

impl fmt::Display for At {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A list item of a directive, or a variable that the directive maps without one.
#[derive(Clone, Copy)]
pub struct Clause {
    pub name: Name,
    pub place: Place,
    pub column: u32,
    pub flags: u32,
    pub device: usize,
}

impl Clause {
    pub fn of(item: &Item, on: On) -> Clause {
        let (line, column) = item.position.filter(|&(line, _)| line != 0).unwrap_or((on.place.line, 1));
        Clause { name: item.name, place: Place { line, ..on.place }, column, flags: item.flags, device: on.device }
    }

    pub fn at(&self) -> At {
        At { column: self.column, ..At::of(self.place) }
    }

    pub fn is_implicit(&self) -> bool {
        self.flags & ompc_abi::IMPLICIT != 0
    }

    pub fn is_section(&self) -> bool {
        !self.is_implicit() && self.name.get().is_some_and(|name| matches!(name.to_bytes().last(), Some(b']' | b')')))
    }

    fn is_openacc(&self) -> bool {
        self.flags & ompc_abi::OPENACC != 0
    }

    /// The directive that copies the item, in this clause's dialect.
    pub fn update(&self, to_device: bool) -> String {
        let words = match (self.is_openacc(), to_device) {
            (true, true) => "update device",
            (true, false) => "update self",
            (false, true) => "target update to",
            (false, false) => "target update from",
        };
        format!("`{words}({})`", self.name)
    }

    /// How to copy the item although it is present.
    pub fn forced_copy(&self, to_device: bool) -> String {
        match self.is_openacc() {
            true => self.update(to_device),
            false => format!("`map(always, {}:)` or `target update`", if to_device { "to" } else { "from" }),
        }
    }

    pub fn deletion(&self) -> String {
        match self.is_openacc() {
            true => format!("`exit data delete({})`", self.name),
            false => format!("`target exit data map(delete: {})`", self.name),
        }
    }

    /// Such as "mapped at a.c:7".
    pub fn origin(&self) -> String {
        match self.place.line {
            0 => format!("mapped by {}", self.place),
            _ if self.is_implicit() => format!("mapped implicitly at {}", self.place),
            _ => format!("mapped at {}", self.place),
        }
    }
}

/// Why reading some bytes is a fault.
#[derive(Clone)]
pub struct Finding {
    pub name: &'static str,
    pub variable: Name,
    pub why: String,
    /// The clause to point at, where the read itself is blameless.
    pub at: Option<At>,
}

impl Finding {
    /// `reader` is "the host" or a device.
    pub fn report(&self, read: &At, reader: &str) {
        let Finding { name, variable, why, at } = self;
        match at {
            Some(at) => report(at, name, *variable, format!("{why}; {reader} then reads it at {read}")),
            None => report(read, name, *variable, format!("{reader} reads `{variable}`, but {why}")),
        }
    }
}

static REPORTED: Mutex<BTreeSet<(String, u32, &str, String)>> = Mutex::new(BTreeSet::new());

/// One write, so that lines from several threads stay whole. A closed stderr is not our failure.
pub fn say(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn report(at: &At, name: &'static str, variable: impl fmt::Display, text: String) {
    if lock(&REPORTED).insert((at.file.clone(), at.line, name, variable.to_string())) {
        flush_output();
        say(&format!("{}:{}:{}: error[{name}]: {text}\n", at.file, at.line, at.column.max(1)));
    }
}

pub fn any() -> bool {
    !lock(&REPORTED).is_empty()
}

/// False once this instruction has been at fault over this variable, so that a loop writes its report just once.
pub fn is_new(site: u64, variable: Option<Name>) -> bool {
    static SEEN: Mutex<BTreeSet<(u64, usize)>> = Mutex::new(BTreeSet::new());
    lock(&SEEN).insert((site, variable.and_then(Name::get).map_or(0, |name| name.as_ptr() as usize)))
}
