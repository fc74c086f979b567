//! What library functions do for the host's code, as `ompc_intercepts` describes it.

use std::ffi::{CStr, c_char, c_int};
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, Ordering};

use ompc_abi::descriptor;
use ompc_abi::sanitizer::{ACCESS_MOVES, ACCESS_WRITES};
use ompc_intercepts::{Arg, Effect, Memory, Size, effects_of};
use ompc_runtime::watch::{Dependences, Shape, descriptor_dimensions};

use crate::host::{self, Site};
use crate::{index, keeping_errno, objects, scalars, waits};

const MAX_RANK: u64 = 15;
const FLOAT_REGISTERS: usize = 8;
const TASK_HAS_DEPENDENCES: u64 = 8;

/// A stub's own data.
#[repr(C)]
struct Stub {
    effects: AtomicPtr<Vec<Effect>>,
    name: *const c_char,
}

/// A stub's frame. The arguments that fit no register follow it.
#[repr(C)]
struct Frame {
    registers: [u64; 6],
    result: u64,
    /// Padding, the float registers and the frame pointer.
    saved: [u64; 18],
    caller: u64,
}

/// A call in progress. Its pointers are what the function that is called requires them to be.
#[derive(Clone, Copy)]
struct Call(*mut Frame);

/// # Safety
/// A `T` lies at `address`.
unsafe fn read<T: Copy>(address: u64) -> T {
    // SAFETY: the caller's contract.
    unsafe { (address as *const T).read_unaligned() }
}

/// # Safety
/// `stub` and `frame` come from a stub.
unsafe fn each_effect(stub: &Stub, frame: *mut Frame, apply: fn(Call, Effect)) {
    keeping_errno(|| {
        if stub.effects.load(Ordering::Acquire).is_null() {
            // SAFETY: a stub has its function's name.
            let effects = effects_of(&unsafe { CStr::from_ptr(stub.name) }.to_string_lossy());
            stub.effects.store(Box::into_raw(Box::new(effects)), Ordering::Release);
        }
        // SAFETY: the list is never freed.
        unsafe { &*stub.effects.load(Ordering::Acquire) }.iter().for_each(|&effect| apply(Call(frame), effect));
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_sanitizer_before(stub: &Stub, frame: *mut Frame) {
    // SAFETY: only stubs call this.
    unsafe { each_effect(stub, frame, Call::before) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_sanitizer_after(stub: &Stub, frame: *mut Frame) {
    // SAFETY: only stubs call this.
    unsafe { each_effect(stub, frame, Call::after) }
}

/// An MPI function, all of whose arguments are words or handles. A handle that is an `int` ignores the rest.
fn mpi(name: &CStr) -> Option<unsafe extern "C" fn(u64, u64, u64, u64) -> c_int> {
    // SAFETY: the name is a C string, and null becomes `None`.
    unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr())) }
}

impl Call {
    fn frame(&self) -> &Frame {
        // SAFETY: the frame lives as long as the call.
        unsafe { &*self.0 }
    }

    fn arg(self, index: Arg) -> u64 {
        let registers = self.frame().registers;
        // SAFETY: the function has that many arguments.
        registers
            .get(index)
            .copied()
            .unwrap_or_else(|| unsafe { *self.0.add(1).cast::<u64>().add(index - registers.len()) })
    }

    fn int(self, index: Arg, by_reference: bool) -> i32 {
        // SAFETY: Fortran passes the address of an integer.
        if by_reference { unsafe { read(self.arg(index)) } } else { self.arg(index) as i32 }
    }

    fn before(self, effect: Effect) {
        match effect {
            Effect::Reads(memory) => self.touch(memory, 0),
            Effect::Moves(memory) => self.touch(memory, ACCESS_MOVES),
            Effect::Writes(memory) if !effect.needs_return() => self.touch(memory, ACCESS_WRITES),
            Effect::MovesInPlace(memory) if self.is_in_place() => self.touch(memory, ACCESS_MOVES),
            Effect::Broadcasts(memory @ Memory::Block(_, Size::Mpi(_, _, is_fortran)), root, group) => {
                let (mut rank, mut status) = (-1 as c_int, 0 as c_int);
                let Some(rank_in) = mpi(if is_fortran { c"pmpi_comm_rank_" } else { c"PMPI_Comm_rank" }) else {
                    return;
                };
                // SAFETY: it gets the program's communicator, and room for what it gives.
                unsafe { rank_in(self.arg(group), &raw mut rank as u64, &raw mut status as u64, 0) };
                self.touch(memory, if rank == self.int(root, is_fortran) { ACCESS_MOVES } else { ACCESS_WRITES });
            }
            Effect::Frees | Effect::GivesUp if self.arg(0) != 0 => {
                let was_mapped = host::free(self.arg(0), self.frame().caller);
                if was_mapped && effect == Effect::Frees {
                    // SAFETY: the stub passes on what its frame holds.
                    unsafe { (*self.0).registers[0] = 0 };
                }
            }
            Effect::Taskwait | Effect::TaskgroupEnd | Effect::Barrier => waits::begin_wait(),
            Effect::Parallel => waits::settle(),
            Effect::Task(flags) if self.arg(flags) & TASK_HAS_DEPENDENCES != 0 => self.depend(flags + 1),
            Effect::Depends => self.depend(0),
            Effect::HidesWaits => waits::hide(),
            Effect::Aborts => scalars::report_reads(),
            _ => {}
        }
    }

    fn after(self, effect: Effect) {
        let result = self.frame().result;
        let allocated = |start: u64, size| {
            if start != 0 && start != u64::MAX {
                let range = start..start.saturating_add(self.bytes(size));
                host::forget(range.clone(), |_| {});
                objects::add_block(range);
            }
        };
        match effect {
            Effect::Writes(memory) if effect.needs_return() => self.touch(memory, ACCESS_WRITES),
            Effect::Allocates(size) => allocated(result, size),
            // SAFETY: on success, the function has stored the block's address there.
            Effect::AllocatesInto(size) if result as c_int == 0 => allocated(unsafe { read(self.arg(0)) }, size),
            Effect::Taskwait | Effect::Barrier => waits::end_wait(false),
            Effect::TaskgroupEnd => waits::end_wait(true),
            _ => {}
        }
    }

    fn touch(self, memory: Memory, flags: u32) {
        let caller = self.frame().caller;
        let touch = |range: Range<u64>| host::access(Site::Code(caller), range, flags);
        let text = |start: u64| {
            // The sanitizer must not be the one to read an address that is not a string.
            let mut is_watched = false;
            index::visit(caller, start..start.saturating_add(1), |_, regions| is_watched = !regions.is_empty());
            if is_watched {
                // SAFETY: the function takes a C string.
                touch(start..start + unsafe { libc::strlen(start as *const c_char) } as u64 + 1);
            }
        };
        match memory {
            Memory::Block(at, size) => touch(self.arg(at)..self.arg(at).saturating_add(self.bytes(size))),
            Memory::Text(at) => text(self.arg(at)),
            Memory::Array(at) => self.array(at).into_iter().for_each(|shape| shape.each_run(touch)),
            Memory::Formatted(at) => self.printed_strings(at).into_iter().for_each(text),
        }
    }

    fn bytes(self, size: Size) -> u64 {
        match size {
            Size::Bytes(at) => self.arg(at),
            Size::Product(first, second) => self.arg(first).saturating_mul(self.arg(second)),
            Size::Kind(at, factor) => self.int(at, false).max(0) as u64 * factor,
            Size::ResultTimes(at) => self.frame().result.saturating_mul(self.arg(at)),
            Size::Mpi(count, datatype, is_fortran) => match self.int(count, is_fortran) {
                count @ 1.. => count as u64 * self.mpi_size(datatype, is_fortran).unwrap_or(0),
                _ => 0,
            },
        }
    }

    /// None for a type with gaps, or where there is no buffer and so perhaps no type.
    fn mpi_size(self, datatype: Arg, is_fortran: bool) -> Option<u64> {
        if datatype == 2 && self.is_in_place() {
            return None;
        }
        let size_of = mpi(if is_fortran { c"pmpi_type_size_" } else { c"PMPI_Type_size" })?;
        let extent_of = mpi(if is_fortran { c"pmpi_type_get_extent_" } else { c"PMPI_Type_get_extent" })?;
        let (mut size, mut lower, mut extent, mut status) = (0 as c_int, 0i64, 0i64, 0 as c_int);
        // SAFETY: they get the program's datatype, and room for what they give.
        unsafe {
            size_of(self.arg(datatype), &raw mut size as u64, &raw mut status as u64, 0);
            extent_of(self.arg(datatype), &raw mut lower as u64, &raw mut extent as u64, &raw mut status as u64);
        }
        (lower == 0 && extent == i64::from(size)).then_some(size.max(0) as u64)
    }

    /// Open MPI's and MPICH's values in C, and Open MPI's in Fortran.
    fn is_in_place(self) -> bool {
        let fortran = mpi(c"mpi_fortran_in_place_").map(|address| address as usize as u64);
        matches!(self.arg(0), 1 | u64::MAX) || Some(self.arg(0)) == fortran
    }

    fn array(self, at: Arg) -> Option<Shape> {
        let at = Some(self.arg(at)).filter(|&at| at != 0)?;
        // SAFETY: the function takes a descriptor, whose other fields are set once it has an address.
        unsafe {
            let field = |offset: u64| read::<i64>(at + offset);
            let begin = Some(field(descriptor::BASE_ADDRESS) as u64).filter(|&begin| begin != 0)?;
            let element = field(descriptor::ELEMENT_SIZE);
            let rank = u64::from(read::<u8>(at + descriptor::RANK)).min(MAX_RANK);
            Shape::new(begin, element, &descriptor_dimensions(at, rank, element).collect::<Vec<_>>())
        }
    }

    /// The arguments of each plain `%s`, as far as their positions are sure.
    fn printed_strings(self, format: Arg) -> Vec<u64> {
        if self.arg(format) == 0 {
            return Vec::new();
        }
        // SAFETY: the function takes a C string.
        let mut rest = unsafe { CStr::from_ptr(self.arg(format) as *const c_char) }.to_bytes();
        let (mut next, mut floats, mut strings) = (format + 1, 0, Vec::new());
        while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
            rest = &rest[start + 1..];
            let Some(end) = rest.iter().position(|byte| !b"-+ #'0123456789.*hljzt".contains(byte)) else { break };
            next += rest[..end].iter().filter(|&&byte| byte == b'*').count();
            match rest[end] {
                b'%' => {}
                b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' if floats < FLOAT_REGISTERS => floats += 1,
                b'c' | b'd' | b'i' | b'o' | b'p' | b'u' | b'x' | b'X' => next += 1,
                b's' => {
                    strings.extend((!rest[..end].contains(&b'.')).then(|| self.arg(next)));
                    next += 1;
                }
                _ => break,
            }
            rest = &rest[end + 1..];
        }
        strings
    }

    fn depend(self, list: Arg) {
        // SAFETY: the function takes libgomp's list.
        let Dependences(all) = unsafe { Dependences::from_gomp(self.arg(list) as *const usize) };
        waits::depend(all.into_iter().map(|(address, is_written)| (address as u64, !is_written)).collect());
    }
}
