//! Views of what glue hands over.

use std::ffi::CStr;
use std::fmt;

use ompc_abi::{Dimension, List, Site, Text, descriptor};

/// A C string that lives as long as the program, or null. Nothing reads it until it is shown.
#[derive(Clone, Copy)]
pub struct Name(Text);

// SAFETY: the text is constant.
unsafe impl Send for Name {}
// SAFETY: the text is constant.
unsafe impl Sync for Name {}

impl Name {
    /// # Safety
    /// `text` is null or a C string that is never changed or freed.
    pub const unsafe fn new(text: Text) -> Name {
        Name(text)
    }

    pub const fn of(text: &'static CStr) -> Name {
        Name(text.as_ptr())
    }

    pub fn get(self) -> Option<&'static CStr> {
        // SAFETY: the constructors' contract.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.get().unwrap_or(c"(unnamed)").to_string_lossy())
    }
}

/// A directive's file and line, or with line zero, what stands in for them.
#[derive(Clone, Copy)]
pub struct Place {
    pub file: Name,
    pub line: u32,
}

impl Place {
    pub const fn named(what: &'static CStr) -> Place {
        Place { file: Name::of(what), line: 0 }
    }

    /// # Safety
    /// `site` comes from glue.
    pub unsafe fn of(site: *const Site) -> Place {
        // SAFETY: sites are static. No reference is made, since other threads write `cache`.
        unsafe { Place { file: Name::new((*site).file), line: (*site).line } }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.line == 0 { self.file.fmt(f) } else { write!(f, "{}:{}", self.file, self.line) }
    }
}

/// # Safety
/// The list is empty or its items outlive it.
pub unsafe fn items<T>(list: &List<T>) -> &[T] {
    // SAFETY: the caller's contract.
    if list.len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(list.items, list.len) } }
}

/// # Safety
/// The program owns these bytes, as it promises by mapping them.
pub unsafe fn host_bytes<'a>(address: u64, bytes: u64) -> &'a [u8] {
    // SAFETY: the caller's contract.
    unsafe { std::slice::from_raw_parts(address as *const u8, bytes as usize) }
}

/// # Safety
/// As [`host_bytes`].
pub unsafe fn host_word(address: u64) -> u64 {
    // SAFETY: the caller's contract.
    unsafe { (address as *const u64).read_unaligned() }
}

/// # Safety
/// gfortran's descriptor of an array of this rank lies at `address`.
pub unsafe fn descriptor_dimensions(address: u64, rank: u64, element_size: i64) -> impl Iterator<Item = Dimension> {
    // SAFETY: the caller's contract.
    let field = move |offset| unsafe { host_word(address + offset) } as i64;
    (0..rank).map(move |index| Dimension {
        count: field(descriptor::upper_bound(index))
            .wrapping_sub(field(descriptor::lower_bound(index)))
            .wrapping_add(1),
        stride: field(descriptor::stride(index)).wrapping_mul(element_size),
    })
}
