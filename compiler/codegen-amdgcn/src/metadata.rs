//! What a code object says of its kernels.

use std::collections::HashMap;

use object::LittleEndian;
use object::read::elf::{ElfFile64, ProgramHeader};
use rmpv::Value;

const NT_AMDGPU_METADATA: u32 = 32;

pub struct Usage {
    pub vector_registers: u64,
    pub scalar_registers: u64,
    pub shared_bytes: u64,
}

/// By the kernel's name.
pub fn usage(code_object: &[u8]) -> Option<HashMap<String, Usage>> {
    let of_kernel = |kernel: &Value| {
        let usage = Usage {
            vector_registers: kernel[".vgpr_count"].as_u64()?,
            scalar_registers: kernel[".sgpr_count"].as_u64()?,
            shared_bytes: kernel[".group_segment_fixed_size"].as_u64()?,
        };
        Some((kernel[".name"].as_str()?.to_string(), usage))
    };
    metadata(code_object)?["amdhsa.kernels"].as_array()?.iter().map(of_kernel).collect()
}

fn metadata(bytes: &[u8]) -> Option<Value> {
    let elf = ElfFile64::<LittleEndian>::parse(bytes).ok()?;
    let segments = elf.elf_program_headers().iter().filter_map(|segment| segment.notes(LittleEndian, bytes).ok()?);
    let note = segments.flatten().flatten().find(|note| note.n_type(LittleEndian) == NT_AMDGPU_METADATA)?;
    rmpv::decode::read_value(&mut note.desc()).ok()
}
