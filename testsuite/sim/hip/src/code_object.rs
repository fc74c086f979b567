//! Loads a version 5 code object: its segments, relocations, code, kernel descriptors and metadata.

use std::collections::BTreeSet;
use std::sync::Arc;

use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{
    LittleEndian, Object, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget,
    SymbolKind, elf,
};
use ompc_sim::{Fault, Kernel, Memory, Module, Result, fault, require};
use rmpv::Value;

use crate::disassembler::Disassembler;
use crate::kernel::AmdKernel;
use crate::program::{Instruction, Operation, Program};
use crate::{Arch, isa};

type Elf<'a> = ElfFile64<'a, LittleEndian>;

const NT_AMDGPU_METADATA: u32 = 32;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;
const MAX_IMAGE_BYTES: u64 = 1 << 30;

fn malformed(cause: impl std::fmt::Display) -> Fault {
    fault!(BadImage, "the code object is malformed: {cause}")
}

/// Decodes every instruction, so that an unknown one fails whether or not it would run.
pub fn load(bytes: &[u8], arch: Arch, memory: &mut Memory, device: usize) -> Result<Module> {
    let elf = Elf::parse(bytes).map_err(malformed)?;
    let header = elf.elf_header();
    let is_loadable = header.e_machine(LittleEndian) == elf::EM_AMDGPU && header.e_type(LittleEndian) == elf::ET_DYN;
    require!(is_loadable, BadImage, "the image is not a linked AMD code object");
    require!(
        header.e_flags(LittleEndian) & 0xff == arch.elf_machine(),
        BadImage,
        "the code object is not for {}",
        arch.name()
    );

    let image = segments(&elf)?;
    let base = memory.add_internal(device, image.clone(), true);
    relocate(&elf, base, memory)?;
    let program = Arc::new(decode(&elf, &image, base, arch)?);
    let kernel = |metadata: &Value| {
        let symbol = elf.dynamic_symbols().find(|symbol| symbol.name().ok() == metadata[".symbol"].as_str());
        let address = symbol.ok_or_else(|| malformed("a kernel's descriptor is not exported"))?.address() as usize;
        let descriptor =
            image.get(address..).and_then(<[u8]>::first_chunk).ok_or_else(|| malformed("a descriptor is cut short"))?;
        Ok(Arc::new(AmdKernel::new(&program, arch, address, descriptor, metadata)?) as Arc<dyn Kernel>)
    };
    let metadata = metadata(&elf, bytes)?;
    Ok(Module {
        kernels: metadata["amdhsa.kernels"].as_array().into_iter().flatten().map(kernel).collect::<Result<_>>()?,
    })
}

fn segments(elf: &Elf) -> Result<Vec<u8>> {
    let mut image = Vec::new();
    for segment in elf.segments() {
        let (data, end) = (segment.data().map_err(malformed)?, segment.address().saturating_add(segment.size()));
        require!(end <= MAX_IMAGE_BYTES && data.len() as u64 <= segment.size(), BadImage, "a segment has a bad size");
        // Hardware maps whole pages, and scalar loads may read past a constant's end.
        image.resize(image.len().max(end.next_multiple_of(64) as usize), 0);
        image[segment.address() as usize..][..data.len()].copy_from_slice(data);
    }
    Ok(image)
}

fn relocate(elf: &Elf, base: u64, memory: &mut Memory) -> Result<()> {
    for (offset, relocation) in elf.dynamic_relocations().into_iter().flatten() {
        let target = match (relocation.flags(), relocation.target(), elf.dynamic_symbol_table()) {
            (RelocationFlags::Elf { r_type: R_AMDGPU_RELATIVE64 }, ..) => 0,
            (RelocationFlags::Elf { r_type: R_AMDGPU_ABS64 }, RelocationTarget::Symbol(index), Some(symbols)) => {
                let symbol = symbols.symbol_by_index(index).map_err(malformed)?;
                require!(!symbol.is_undefined(), BadImage, "`{}` is undefined", symbol.name().unwrap_or_default());
                symbol.address()
            }
            (flags, ..) => return Err(fault!(BadImage, "the relocation {flags:?} is unknown")),
        };
        memory.patch(
            base.wrapping_add(offset),
            &base.wrapping_add(target).wrapping_add_signed(relocation.addend()).to_le_bytes(),
        )?;
    }
    Ok(())
}

fn metadata(elf: &Elf, bytes: &[u8]) -> Result<Value> {
    for segment in elf.elf_program_headers() {
        let Some(mut notes) = segment.notes(LittleEndian, bytes).map_err(malformed)? else { continue };
        while let Some(note) = notes.next().map_err(malformed)? {
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == NT_AMDGPU_METADATA {
                return rmpv::decode::read_value(&mut note.desc()).map_err(malformed);
            }
        }
    }
    Err(malformed("it has no metadata"))
}

fn decode(elf: &Elf, image: &[u8], base: u64, arch: Arch) -> Result<Program> {
    let mut symbols: Vec<_> =
        elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0).collect();
    symbols.sort_by_key(ObjectSymbol::address);
    symbols.dedup_by_key(|symbol| symbol.address());
    let disassembler = Disassembler::new(arch)?;
    let (mut program, mut unknown) = (Program { base, code: Vec::new(), functions: Vec::new() }, BTreeSet::new());
    for symbol in symbols {
        let (mut address, end) = (symbol.address() as usize, symbol.address().saturating_add(symbol.size()) as usize);
        program.functions.push((address, symbol.name().map_err(malformed)?.to_owned()));
        while address < end {
            let decoded = image.get(address..end).and_then(|code| disassembler.first(code));
            let (text, length) =
                decoded.ok_or_else(|| fault!(BadImage, "there is an unknown instruction at {address:#x}"))?;
            match isa::decode(&text, address + length) {
                Some(operation) => program.code.push(Instruction { operation, address, length, text }),
                None => drop(unknown.insert(text)),
            }
            address += length;
        }
    }
    let mut unknown = Vec::from_iter(unknown);
    unknown.dedup_by(|a, b| a.split(' ').next() == b.split(' ').next());
    require!(unknown.is_empty(), BadImage, "unknown instructions: {}", unknown.join("; "));
    for pc in 0..program.code.len() {
        if let Operation::Branch { condition, target } = program.code[pc].operation {
            // LLVM branches past a function's end for paths that cannot happen.
            let target = program.index_at(target).unwrap_or(program.code.len());
            program.code[pc].operation = Operation::Branch { condition, target };
        }
    }
    Ok(program)
}
