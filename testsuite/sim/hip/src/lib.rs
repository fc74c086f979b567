//! A stand-in `libamdhip64.so` that interprets gfx90a and gfx942 machine code, written from the CDNA ISA
//! references, LLVM's description of code objects, and the HIP API reference.

pub mod api;
mod code_object;
mod disassembler;
mod isa;
mod kernel;
mod program;
mod wave;

pub use code_object::load;
use ompc_sim::Model;

pub static MODEL: Model = Model {
    name: "hip-sim",
    memory_base: 0x3000_0000_0000,
    max_threads: [1024; 3],
    max_blocks: [i32::MAX as u32, 65536, 65536],
    max_grid_threads: u32::MAX as u64,
    max_shared_bytes: 64 << 10,
    // A wave's scratch size is a 13-bit count of KiB.
    max_stack_bytes: 8191 * 1024 / 64,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arch {
    Gfx90a,
    Gfx942,
}

impl Arch {
    pub fn name(self) -> &'static str {
        match self {
            Arch::Gfx90a => "gfx90a",
            Arch::Gfx942 => "gfx942",
        }
    }

    /// The low byte of `e_flags`.
    fn elf_machine(self) -> u32 {
        match self {
            Arch::Gfx90a => 0x3f,
            Arch::Gfx942 => 0x4c,
        }
    }

    /// Otherwise, a kernel's prologue must set up its own scratch registers.
    fn sets_up_scratch(self) -> bool {
        self == Arch::Gfx942
    }
}
