//! Types, constants and variables, each declared once.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use ompc_ir::{Flat, FuncId, GlobalId, Location, Storage, Type};
use rspirv::dr::{Builder, Instruction, Operand};
use rspirv::spirv::*;

/// An instruction has at most 65,535 words, so a large constant is an array of rows.
const WORDS_PER_ROW: usize = 4096;

pub struct Declarations<'a> {
    pub flat: &'a Flat,
    pub builder: Builder,
    pub opencl: Word,
    declared: HashMap<(Op, Option<Word>, Vec<u64>), Word>,
    functions: HashMap<FuncId, Word>,
    globals: HashMap<GlobalId, (Word, StorageClass)>,
    builtins: BTreeMap<BuiltIn, Word>,
    files: HashMap<String, Word>,
}

impl<'a> Declarations<'a> {
    pub fn new(flat: &'a Flat) -> Declarations<'a> {
        let mut builder = Builder::new();
        builder.set_version(1, 2);
        builder.extension("SPV_KHR_no_integer_wrap_decoration");
        let opencl = builder.ext_inst_import("OpenCL.std");
        builder.memory_model(AddressingModel::Physical64, MemoryModel::OpenCL);
        let (declared, functions, globals, builtins, files) = Default::default();
        let mut module = Declarations { flat, builder, opencl, declared, functions, globals, builtins, files };
        use Capability::*;
        [Addresses, Linkage, Kernel, GenericPointer, Int8, Int16, Int64].into_iter().for_each(|it| module.require(it));
        module
    }

    /// The operands of an `OpLine`, if line tables are wanted.
    pub fn line(&mut self, location: &Location) -> Option<Vec<Operand>> {
        let folder = self.flat.source_folder.as_ref().filter(|_| location.line != 0)?;
        let path = Path::new(folder).join(&*location.file).to_string_lossy().into_owned();
        let file = *self.files.entry(path.clone()).or_insert_with(|| self.builder.string(path));
        Some(vec![Operand::IdRef(file), Operand::LiteralBit32(location.line), Operand::LiteralBit32(location.column)])
    }

    pub fn require(&mut self, capability: Capability) {
        let wanted = [Operand::Capability(capability)];
        if !self.builder.module_ref().capabilities.iter().any(|it| it.operands == wanted) {
            self.builder.capability(capability);
        }
    }

    fn declare(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let number = |operand: &Operand| match *operand {
            Operand::IdRef(word) | Operand::LiteralBit32(word) => word.into(),
            Operand::LiteralBit64(bits) => bits,
            Operand::StorageClass(class) => class as u64,
            _ => 0,
        };
        *self.declared.entry((op, ty, operands.iter().map(number).collect())).or_insert_with(|| {
            let id = self.builder.id();
            self.builder.module_mut().types_global_values.push(Instruction::new(op, ty, Some(id), operands));
            id
        })
    }

    pub fn ty(&mut self, ty: Type) -> Word {
        let width = Operand::LiteralBit32(8 * ty.size());
        if ty == Type::F64 {
            self.require(Capability::Float64);
        }
        match ty {
            Type::Bool => self.declare(Op::TypeBool, None, vec![]),
            Type::F32 | Type::F64 => self.declare(Op::TypeFloat, None, vec![width]),
            Type::Ptr => self.pointer_to(StorageClass::Generic, Type::I8),
            _ => self.declare(Op::TypeInt, None, vec![width, Operand::LiteralBit32(0)]),
        }
    }

    pub fn result(&mut self, ty: Option<Type>) -> Word {
        match ty {
            Some(ty) => self.ty(ty),
            None => self.declare(Op::TypeVoid, None, vec![]),
        }
    }

    pub fn signature(&mut self, result: Word, params: &[Word]) -> Word {
        self.declare(
            Op::TypeFunction,
            None,
            [&result].into_iter().chain(params).map(|&it| Operand::IdRef(it)).collect(),
        )
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.declare(Op::TypePointer, None, vec![Operand::StorageClass(class), Operand::IdRef(pointee)])
    }

    pub fn pointer_to(&mut self, class: StorageClass, ty: Type) -> Word {
        let pointee = self.ty(ty);
        self.pointer(class, pointee)
    }

    fn array(&mut self, element: Word, length: u64) -> Word {
        let length = self.constant(Type::I64, length.max(1));
        self.declare(Op::TypeArray, None, vec![Operand::IdRef(element), Operand::IdRef(length)])
    }

    /// A type of at least this size, in units that give it its alignment.
    pub fn storage(&mut self, size: u64, align: u32) -> Word {
        let unit = u64::from(align.min(8));
        let element = self.ty(Type::integer(unit).unwrap_or(Type::I8));
        self.array(element, size.div_ceil(unit))
    }

    pub fn align(&mut self, variable: Word, align: u32) {
        self.builder.decorate(variable, Decoration::Alignment, [Operand::LiteralBit32(align)]);
    }

    /// The only constant pointer is null.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Word {
        let id = Some(self.ty(ty));
        match ty {
            Type::Bool => self.declare(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, id, vec![]),
            Type::Ptr => self.declare(Op::ConstantNull, id, vec![]),
            Type::I64 | Type::F64 => self.declare(Op::Constant, id, vec![Operand::LiteralBit64(bits)]),
            _ => self.declare(Op::Constant, id, vec![Operand::LiteralBit32(bits as u32)]),
        }
    }

    pub fn function(&mut self, function: FuncId) -> Word {
        *self.functions.entry(function).or_insert_with(|| self.builder.id())
    }

    fn variable(&mut self, class: StorageClass, ty: Word, initializer: Option<Word>) -> Word {
        let pointer = self.pointer(class, ty);
        self.builder.variable(pointer, None, class, initializer)
    }

    pub fn global(&mut self, id: GlobalId) -> (Word, StorageClass) {
        if let Some(&known) = self.globals.get(&id) {
            return known;
        }
        let global = &self.flat.module.globals[id];
        // `UniformConstant` would suit a constant, but has no generic address.
        let (class, ty, value) = if let Storage::Constant(bytes) = &global.storage {
            let (ty, value) = self.constant_bytes(bytes, global.size as usize);
            (StorageClass::CrossWorkgroup, ty, Some(value))
        } else {
            (StorageClass::Workgroup, self.storage(global.size, global.align), None)
        };
        let variable = self.variable(class, ty, value);
        self.align(variable, if value.is_some() { global.align.max(8) } else { global.align });
        self.globals.insert(id, (variable, class));
        (variable, class)
    }

    fn constant_bytes(&mut self, bytes: &[u8], size: usize) -> (Word, Word) {
        let columns = size.div_ceil(8).clamp(1, WORDS_PER_ROW);
        let mut bytes = bytes.to_vec();
        bytes.resize(size.max(1).next_multiple_of(8 * columns), 0);
        let word_type = self.ty(Type::I64);
        let row_type = self.array(word_type, columns as u64);
        let row = |row: &[u8]| {
            let word = |word: &[u8; 8]| Operand::IdRef(self.constant(Type::I64, u64::from_le_bytes(*word)));
            let words = row.as_chunks().0.iter().map(word).collect();
            Operand::IdRef(self.declare(Op::ConstantComposite, Some(row_type), words))
        };
        let rows: Vec<_> = bytes.chunks(8 * columns).map(row).collect();
        let ty = self.array(row_type, rows.len() as u64);
        (ty, self.declare(Op::ConstantComposite, Some(ty), rows))
    }

    /// The variable, and the type of the three numbers in it.
    pub fn builtin(&mut self, builtin: BuiltIn) -> (Word, Word) {
        let number = self.ty(Type::I64);
        let vector = self.declare(Op::TypeVector, None, vec![Operand::IdRef(number), Operand::LiteralBit32(3)]);
        if let Some(&variable) = self.builtins.get(&builtin) {
            return (variable, vector);
        }
        let variable = self.variable(StorageClass::Input, vector, None);
        let import =
            [Operand::LiteralString(format!("__spirv_BuiltIn{builtin:?}")), Operand::LinkageType(LinkageType::Import)];
        self.builder.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(builtin)]);
        self.builder.decorate(variable, Decoration::Constant, []);
        self.builder.decorate(variable, Decoration::LinkageAttributes, import);
        self.builtins.insert(builtin, variable);
        (variable, vector)
    }

    pub fn builtin_variables(&self) -> Vec<Word> {
        self.builtins.values().copied().collect()
    }
}
