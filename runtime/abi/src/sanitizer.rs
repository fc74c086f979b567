//! What kernels compiled with `-fsanitize=offload` expect of the sanitizer.

/// One byte for each [`GRANULE`] of the address space. It lets accesses skip [`Hooks::access`].
pub const PASSES: u64 = 0x3000_0000_0000;
pub const GRANULE: u64 = 4;
/// User addresses have no higher bits.
pub const ADDRESS_MASK: u64 = (1 << 47) - 1;
/// Where the [`Hooks`] are.
pub const HOOKS: u64 = PASSES - (1 << 16);

/// A device may read where the byte is its `read_pass`, and also write where this is added.
pub const WRITE_PASS: u8 = 1;

/// At a scalar's host address, it lets [`Hooks::scalar_write`] be skipped. It is no device's pass.
pub const SCALAR_PASS: u8 = 1;

pub const fn read_pass(device: usize) -> u8 {
    (2 * device + 2) as u8
}

#[repr(C)]
pub struct Hooks {
    pub access: unsafe extern "C" fn(access: *const Access, address: u64, bytes: u64, device: u32),
    /// The kernel's copy of a scalar now has these bits. The access is named after the scalar.
    pub scalar_write: unsafe extern "C" fn(access: *const Access, host: u64, bytes: u64, bits: u64),
}

/// One place in a kernel. Two C strings follow it: the file, and the variable's name. Either may be empty.
#[repr(C)]
pub struct Access {
    pub line: u32,
    pub column: u32,
    /// `ACCESS_*`
    pub flags: u32,
}

pub const ACCESS_WRITES: u32 = 1;
/// The bytes are only moved, so some of them may have no value.
pub const ACCESS_MOVES: u32 = 2;
/// The pointer was itself loaded from memory.
pub const ACCESS_INDIRECT: u32 = 4;
/// Other regions may update the same bytes meanwhile.
pub const ACCESS_ATOMIC: u32 = 8;
