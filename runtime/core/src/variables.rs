//! Static device data: `declare target` variables, and the constants and statics of device code.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};

use ompc_abi::{VARIABLE_HOST_VALUE, VARIABLE_LINK, Variable};

use crate::error::{Result, bail, error};
use crate::foreign::{Name, Place, host_bytes, items};
use crate::mapping::{Origin, Table};
use crate::registry;
use crate::stream::Stream;
use crate::watch::{Event, watcher};

/// One unit's word on a variable. It owns its data, since the host's copy changes.
pub struct Definition {
    name: CString,
    source_name: Name,
    declared: Name,
    is_link: bool,
    host: u64,
    size: u64,
    /// Without its trailing zeros.
    data: Vec<u8>,
    /// Offset, variable and addend.
    relocations: Vec<(u64, CString, i64)>,
}

impl Definition {
    /// # Safety
    /// `variable` comes from glue.
    pub unsafe fn of(variable: &Variable) -> Definition {
        let (host, size) = (variable.host as u64, variable.size as u64);
        if let Some(watcher) = watcher().filter(|_| host != 0 && variable.kind != VARIABLE_LINK) {
            watcher.variable(host..host + size);
        }
        // SAFETY: all that a variable points to is static.
        unsafe {
            let snapshot = variable.kind == VARIABLE_HOST_VALUE && host != 0;
            let data = if snapshot { host_bytes(host, size) } else { items(&variable.data) };
            let relocations = items(&variable.relocations).iter();
            Definition {
                name: CStr::from_ptr(variable.name).to_owned(),
                source_name: Name::new(variable.source_name),
                declared: Name::new(variable.declared),
                is_link: variable.kind == VARIABLE_LINK,
                host,
                size,
                data: without_trailing_zeros(&data[..data.len().min(variable.size)]).to_vec(),
                relocations: relocations
                    .map(|it| (it.offset as u64, CStr::from_ptr(it.variable).to_owned(), it.addend as i64))
                    .collect(),
            }
        }
    }
}

fn without_trailing_zeros(mut data: &[u8]) -> &[u8] {
    // By pages first: a large uninitialised array is the common case.
    const PAGE: [u8; 4096] = [0; 4096];
    while let Some(rest) = data.strip_suffix(&PAGE) {
        data = rest;
    }
    &data[..data.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

#[derive(Clone, Copy)]
pub enum Location {
    Fixed(u64),
    /// Wherever this host range is mapped at the time.
    Linked {
        host: u64,
        size: u64,
    },
}

/// Where the variables are on one device.
#[derive(Default)]
pub struct Variables {
    seen: usize,
    placed: BTreeMap<&'static CStr, (Location, u64)>,
}

impl Variables {
    pub fn location(&self, name: &CStr) -> Result<Location> {
        let found = self.placed.get(name).map(|&(location, _)| location);
        found.ok_or_else(|| error!("no file defines the device variable `{}`; link with ompc", name.to_string_lossy()))
    }

    /// Places and initialises the variables of the units that registered since the last call.
    pub fn catch_up(&mut self, table: &mut Table, stream: &mut Stream) -> Result<()> {
        let definitions = registry::variables_after(self.seen);
        if definitions.is_empty() {
            return Ok(());
        }
        self.seen += definitions.len();
        let mut by_name: BTreeMap<&CStr, Vec<&Definition>> = BTreeMap::new();
        for definition in definitions {
            by_name.entry(&definition.name).or_default().push(definition);
        }
        // Largest first, so that a name for part of another's storage finds it there.
        let mut repeats: Vec<_> = by_name.into_values().collect();
        repeats.sort_by_key(|repeats| std::cmp::Reverse(repeats.iter().map(|it| it.size).max()));
        let mut fresh = Vec::new();
        for repeats in repeats {
            fresh.extend(self.place(&repeats, table, stream)?);
        }
        for (address, definition) in fresh {
            self.initialise(address, definition, stream)?;
        }
        stream.synchronize()
    }

    /// Gives the address and definition of storage that is new and zero.
    fn place(
        &mut self,
        repeats: &[&'static Definition],
        table: &mut Table,
        stream: &mut Stream,
    ) -> Result<Option<(u64, &'static Definition)>> {
        let initialised = |it: &Definition| !it.data.is_empty() || !it.relocations.is_empty();
        let Some(&best) = repeats.iter().max_by_key(|it| (initialised(it), it.size)) else { return Ok(None) };
        let size = repeats.iter().map(|it| it.size).max().unwrap_or(0);
        let host = repeats.iter().map(|it| it.host).max().unwrap_or(0);
        if let Some(&(_, placed_size)) = self.placed.get(best.name.as_c_str()) {
            if size > placed_size {
                bail!(
                    "a library makes `{}` {size} bytes, but it is already on the device with {placed_size}",
                    best.source_name
                );
            }
            return Ok(None);
        }
        let mut fresh = None;
        let location = if host != 0 && stream.target.shares_host_memory {
            Location::Fixed(host)
        } else if host != 0 && repeats.iter().any(|it| it.is_link) {
            Location::Linked { host, size }
        } else if let Some(address) = table.permanent_address(host, size) {
            Location::Fixed(address)
        } else {
            let address = stream.allocate_like(host, size, &format_args!("`{}`", best.source_name))?.1;
            stream.fill(address, 0, size)?;
            if host != 0 && size != 0 {
                let declared = repeats.iter().find_map(|it| it.declared.get()).unwrap_or(c"`declare target`");
                let origin = Origin { name: best.source_name, place: Place::named(declared) };
                table.add_variable(host, size, address, origin)?;
                stream.tell(Event::Bound { host: host..host + size, address, name: origin.name, is_variable: true });
            }
            fresh = Some((address, best));
            Location::Fixed(address)
        };
        self.placed.insert(&best.name, (location, size));
        Ok(fresh)
    }

    fn initialise(&self, address: u64, definition: &Definition, stream: &mut Stream) -> Result<()> {
        let mut data = definition.data.clone();
        for (offset, variable, addend) in &definition.relocations {
            let Location::Fixed(pointee) = self.location(variable)? else {
                bail!("`{}` starts with the address of a link variable, which has none yet", definition.source_name);
            };
            let slot = *offset as usize..*offset as usize + 8;
            data.resize(data.len().max(slot.end), 0);
            data[slot].copy_from_slice(&pointee.wrapping_add_signed(*addend).to_ne_bytes());
        }
        stream.upload_owned(address, data)
    }
}
