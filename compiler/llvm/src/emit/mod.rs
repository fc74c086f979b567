//! Flat IR as LLVM's text. Locals are allocas, which LLVM turns into registers.

mod expr;
mod function;
mod lines;

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use ompc_ir::*;

/// What is special to a target.
pub trait Dialect {
    /// What follows `define` for an entry point.
    fn entry_convention(&self) -> &'static str;
    /// The address spaces of allocas, constants and shared memory.
    fn address_spaces(&self) -> [u32; 3];
    /// Such as `syncscope("agent")`.
    fn device_scope(&self) -> &'static str;
    /// Metadata for an atomic float addition.
    fn float_atomic_metadata(&self) -> &'static str {
        ""
    }
    /// What starts a kernel that reaches a barrier or a fence.
    fn before_synchronising(&self) -> &'static str {
        ""
    }
    /// The `emissionKind` of debugging information.
    fn line_table_kind(&self) -> &'static str {
        "FullDebug"
    }
    /// Whether a kernel's pointers are declared global, and a narrow word as two halves, so that none is converted.
    fn takes_exact_words(&self) -> bool {
        false
    }
    /// The attribute of a kernel whose teams have at most so many threads.
    fn thread_bound(&self, _threads: u32) -> String {
        String::new()
    }
    /// The body of a function that does this, with parameters `%a` and `%b`. Intrinsics need no declaration.
    fn primitive(&self, primitive: Primitive) -> String;
    fn math_symbol(&self, function: MathFn, ty: Type) -> String;
    /// Whether the back end adds the function to the same text, where it then cannot be declared.
    fn defines(&self, _: MathFn) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatMode {
    Strict,
    Contract,
    Fast,
}

pub struct Emitter<'a> {
    flat: &'a Flat,
    dialect: &'a dyn Dialect,
    floats: FloatMode,
    text: String,
    /// The symbols of the functions being written.
    symbols: HashMap<FuncId, String>,
    globals: BTreeSet<GlobalId>,
    primitives: BTreeSet<FuncId>,
    math_declarations: BTreeSet<String>,
    /// How to unroll each loop that has a hint.
    unrolling: Vec<&'static str>,
    lines: Option<lines::LineTable<'a>>,
}

fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "i1",
        Type::I8 => "i8",
        Type::I16 => "i16",
        Type::I32 => "i32",
        Type::I64 => "i64",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::Ptr => "ptr",
    }
}

fn identifier(name: &str) -> String {
    name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

impl<'a> Emitter<'a> {
    pub fn new(flat: &'a Flat, dialect: &'a dyn Dialect, floats: FloatMode) -> Emitter<'a> {
        let (text, symbols, globals, primitives, math_declarations) = Default::default();
        let lines = flat.source_folder.as_deref().map(lines::LineTable::new);
        Emitter {
            flat,
            dialect,
            floats,
            text,
            symbols,
            globals,
            primitives,
            math_declarations,
            unrolling: Vec::new(),
            lines,
        }
    }

    /// Writes these entry points under these symbols, with a copy of all that they reach.
    pub fn add(&mut self, entries: &[(FuncId, String)], attributes: &str) {
        let reached = self.flat.reached(&entries.iter().map(|entry| entry.0).collect::<Vec<_>>());
        let copy = self.text.len();
        let internal = |id: FuncId| format!("{id}_{copy}_{}", identifier(&self.flat.module.functions[id].source_name));
        self.symbols = reached.iter().map(|&id| (id, internal(id))).chain(entries.iter().cloned()).collect();
        for (index, &id) in reached.iter().enumerate() {
            let convention = if index < entries.len() { self.dialect.entry_convention() } else { "internal" };
            let bound = self.flat.most_threads.get(&id).map(|&threads| self.dialect.thread_bound(threads));
            function::write(self, id, convention, &format!("{attributes} {}", bound.unwrap_or_default()));
        }
    }

    /// The kernels under their own names.
    pub fn add_kernels(&mut self, kernels: &[FuncId], attributes: &str) {
        let named = |&id: &FuncId| (id, self.flat.module.functions[id].name.clone());
        self.add(&kernels.iter().map(named).collect::<Vec<_>>(), attributes);
    }

    pub fn uses_math_library(&self) -> bool {
        !self.math_declarations.is_empty()
    }

    fn global_space(&self, global: GlobalId) -> u32 {
        self.dialect.address_spaces()[if self.flat.shared.contains(&global) { 2 } else { 1 }]
    }

    pub fn finish(mut self) -> String {
        let mut text = std::mem::take(&mut self.text);
        for &id in &self.globals {
            let (global, space) = (&self.flat.module.globals[id], self.global_space(id));
            let (size, align) = (global.size.max(1), global.align);
            let contents = if let Storage::Constant(bytes) = &global.storage {
                let padded = bytes.iter().chain(std::iter::repeat(&0)).take(size as usize);
                format!(
                    "constant [{size} x i8] c\"{}\"",
                    padded.map(|byte| format!("\\{byte:02x}")).collect::<String>()
                )
            } else {
                format!("global [{size} x i8] undef")
            };
            let _ = writeln!(text, "@{id} = internal addrspace({space}) {contents}, align {align}");
        }
        for id in &self.primitives {
            let primitive = self.flat.primitives[id];
            let (params, result) = primitive.signature();
            let params: Vec<_> =
                params.iter().zip(["%a", "%b"]).map(|(&ty, name)| format!("{} {name}", type_name(ty))).collect();
            let (result, params, body) =
                (result.map_or("void", type_name), params.join(", "), self.dialect.primitive(primitive));
            let _ = writeln!(
                text,
                "define internal {result} @{primitive:?}({params}) alwaysinline convergent nounwind {{\n{body}\n}}"
            );
        }
        self.math_declarations.iter().for_each(|declaration| text.push_str(declaration));
        for (number, how) in (1..).zip(&self.unrolling) {
            let _ = writeln!(text, "!{number} = distinct !{{!{number}, !{{!\"llvm.loop.unroll.{how}\"}}}}");
        }
        text.extend(self.lines.map(|lines| lines.finish(self.dialect.line_table_kind())));
        text
    }
}
