//! One function's statements.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use ompc_ir::*;

use super::{Emitter, type_name};

pub struct Writer<'e, 'a> {
    pub emitter: &'e mut Emitter<'a>,
    pub id: FuncId,
    pub function: &'a Function,
    /// The expressions that the current statement has evaluated.
    pub values: HashMap<ExprId, String>,
    pub locals: BTreeSet<LocalId>,
    body: String,
    names: u32,
    /// What follows each instruction, to say where it comes from.
    attachment: String,
}

fn synchronises(flat: &Flat, kernel: FuncId) -> bool {
    let mut found = false;
    for function in flat.reached(&[kernel]) {
        walk(flat.module.functions[function].statements(), &mut |stmt| {
            found |= *stmt == Stmt::Fence || flat.primitive(stmt) == Some(Primitive::Barrier);
        });
    }
    found
}

pub fn write(emitter: &mut Emitter, id: FuncId, convention: &str, attributes: &str) {
    let function = &emitter.flat.module.functions[id];
    let (values, locals, body, attachment) = Default::default();
    let scope = emitter.lines.as_mut().map(|lines| lines.begin(function)).unwrap_or_default();
    let mut writer = Writer { emitter, id, function, values, locals, body, names: 0, attachment };
    writer.move_to(&function.location);
    let (mut params, is_exact) = (Vec::new(), function.is_kernel && writer.emitter.dialect.takes_exact_words());
    for (index, &param) in function.params.iter().enumerate() {
        let (ty, name) = (function.local_type(param), format!("%p{index}"));
        let (declared, value) = match ty {
            Type::Ptr if is_exact => {
                ("ptr addrspace(1)", writer.instruction(format!("addrspacecast ptr addrspace(1) {name} to ptr")))
            }
            Type::I32 if is_exact => ("[2 x i32]", writer.instruction(format!("extractvalue [2 x i32] {name}, 0"))),
            _ => (type_name(ty), name.clone()),
        };
        params.push(format!("{declared} {name}"));
        writer.assign(param, &value);
    }
    let preparation = writer.emitter.dialect.before_synchronising();
    if function.is_kernel && !preparation.is_empty() && synchronises(writer.emitter.flat, id) {
        writer.line(preparation);
    }
    writer.block(function.statements());
    writer.stmt(&Stmt::Return(None));
    writer.line("unreachable");

    let Writer { locals, body, .. } = writer;
    let (result, params) = (function.result.map_or("void", type_name), params.join(", "));
    let (text, space) = (&mut emitter.text, emitter.dialect.address_spaces()[0]);
    let _ = writeln!(
        text,
        "define {convention} {result} @{}({params}) nounwind {attributes} {scope} {{",
        emitter.symbols[&id]
    );
    for local in locals {
        let (ty, align) = match function.locals[local].shape {
            Shape::Scalar(ty) => (type_name(ty).into(), ty.size()),
            Shape::Bytes { size, align } => (format!("[{size} x i8]"), align),
        };
        let _ = writeln!(text, "  %{local} = alloca {ty}, align {align}, addrspace({space})");
    }
    let _ = writeln!(text, "{body}}}\n");
}

impl Writer<'_, '_> {
    pub fn line(&mut self, line: impl std::fmt::Display) {
        let _ = writeln!(self.body, "  {line}{}", self.attachment);
    }

    fn move_to(&mut self, location: &Location) {
        if let Some(lines) = &self.emitter.lines {
            self.attachment = lines.attachment(self.function, location);
        }
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("t{}", self.names)
    }

    pub fn instruction(&mut self, text: impl std::fmt::Display) -> String {
        let name = format!("%{}", self.name());
        self.line(format_args!("{name} = {text}"));
        name
    }

    fn start(&mut self, label: impl std::fmt::Display) {
        let _ = writeln!(self.body, "{label}:");
    }

    /// Whatever follows is reached only through a label.
    fn terminate(&mut self, line: String) {
        self.line(line);
        let unreached = self.name();
        self.start(unreached);
    }

    /// The local's address in its own address space, with its type.
    pub fn slot(&mut self, local: LocalId) -> String {
        self.locals.insert(local);
        format!("ptr addrspace({}) %{local}", self.emitter.dialect.address_spaces()[0])
    }

    fn assign(&mut self, local: LocalId, value: &str) {
        let (ty, slot) = (self.function.local_type(local), self.slot(local));
        self.line(format_args!("store {} {value}, {slot}, align {}", type_name(ty), ty.size()));
    }

    fn block(&mut self, block: &[Stmt]) {
        let outer = self.attachment.clone();
        block.iter().for_each(|stmt| self.stmt(stmt));
        self.attachment = outer;
    }

    fn stmt(&mut self, stmt: &Stmt) {
        self.values.clear();
        let args: Vec<_> = stmt.exprs().into_iter().map(|&expr| self.typed(expr)).collect();
        match stmt {
            &Stmt::Set(local, value) => {
                let value = self.value(value);
                self.assign(local, &value);
            }
            Stmt::Store { value, .. } => {
                self.line(format!("store {}, {}, align {}", args[1], args[0], self.function.type_of(*value).size()));
            }
            Stmt::Copy { to, from, align, may_overlap, .. } => {
                let (name, to, from) =
                    (if *may_overlap { "memmove" } else { "memcpy" }, self.value(*to), self.value(*from));
                let ends = format!("ptr align {align} {to}, ptr align {align} {from}");
                self.line(format!("call void @llvm.{name}.p0.p0.i64({ends}, {}, i1 false)", args[2]));
            }
            Stmt::Fill { to, align, .. } => {
                let to = self.value(*to);
                self.line(format!(
                    "call void @llvm.memset.p0.i64(ptr align {align} {to}, {}, {}, i1 false)",
                    args[1], args[2]
                ));
            }
            Stmt::Call { result, callee, .. } => self.call(*result, callee, &args),
            Stmt::If { then, otherwise, .. } => {
                let [yes, no, end] = [(); 3].map(|()| self.name());
                self.line(format!("br {}, label %{yes}, label %{no}", args[0]));
                for (label, block) in [(yes, then), (no, otherwise)] {
                    self.start(label);
                    self.block(block);
                    self.line(format!("br label %{end}"));
                }
                self.start(end);
            }
            Stmt::Loop(body) => {
                let top = self.name();
                self.line(format!("br label %{top}"));
                self.start(&top);
                self.block(body);
                let mut back = format!("br label %{top}");
                let hint = body.first().and_then(|first| self.emitter.flat.primitive(first));
                if let Some(hint @ (Primitive::KeepRolled | Primitive::Unroll)) = hint {
                    self.emitter.unrolling.push(if hint == Primitive::Unroll { "full" } else { "disable" });
                    let _ = write!(back, ", !llvm.loop !{}", self.emitter.unrolling.len());
                }
                self.terminate(back);
            }
            Stmt::Label(label) => {
                self.line(format!("br label %{label}"));
                self.start(label);
            }
            Stmt::Goto(label) => self.terminate(format!("br label %{label}")),
            Stmt::Switch { value, cases, default } => {
                let ty = self.function.type_of(*value);
                let case = |&(bits, label): &(u64, Label)| {
                    format!(" {} {}, label %{label}", type_name(ty), super::expr::constant(ty, bits))
                };
                self.terminate(format!(
                    "switch {}, label %{default} [{}]",
                    args[0],
                    cases.iter().map(case).collect::<String>()
                ));
            }
            Stmt::Return(_) => {
                let zero =
                    self.function.result.map_or("void".into(), |ty| format!("{} zeroinitializer", type_name(ty)));
                self.terminate(format!("ret {}", args.first().unwrap_or(&zero)));
            }
            Stmt::Atomic(atomic) => self.atomic(atomic, &args),
            Stmt::Line(location) => self.move_to(location),
            Stmt::Fence => self.line(format!("fence {} seq_cst", self.emitter.dialect.device_scope())),
            Stmt::Allocate { .. } | Stmt::Scope(_) | Stmt::Report { .. } | Stmt::Construct(..) => self.not_flat(),
        }
    }

    /// LLVM refuses this line, which reports the fault as it does any other of ours.
    pub fn not_flat(&mut self) {
        self.line("the IR is not flat");
    }

    fn call(&mut self, result: Option<LocalId>, callee: &Callee, args: &[String]) {
        let (target, returned, args) = match *callee {
            Callee::Direct(id) => {
                let symbol = match self.emitter.flat.primitives.get(&id) {
                    Some(Primitive::KeepRolled | Primitive::Unroll) => return,
                    Some(primitive) => {
                        self.emitter.primitives.insert(id);
                        format!("@{primitive:?}")
                    }
                    None => self.symbol(id),
                };
                (symbol, self.emitter.flat.module.functions[id].result, args)
            }
            Callee::Indirect(pointer) => {
                (self.value(pointer), result.map(|it| self.function.local_type(it)), &args[1..])
            }
            Callee::Service(_) => return self.not_flat(),
        };
        let call = format!("call {} {target}({})", returned.map_or("void", type_name), args.join(", "));
        match result {
            Some(local) => {
                let value = self.instruction(call);
                self.assign(local, &value);
            }
            None => self.line(call),
        }
    }

    pub fn symbol(&self, function: FuncId) -> String {
        format!("@{}", self.emitter.symbols.get(&function).map_or("undefined", String::as_str))
    }

    fn atomic(&mut self, atomic: &Atomic, args: &[String]) {
        let (ty, size, dialect) = (type_name(atomic.ty), atomic.ty.size(), self.emitter.dialect);
        let order = if atomic.ordered { "seq_cst" } else { "monotonic" };
        let (how, all) = (format!("{} {order}", dialect.device_scope()), args.join(", "));
        let update = |op: &str| format!("atomicrmw {op} {all} {how}, align {size}");
        let text = match atomic.op {
            AtomicOp::Store => return self.line(format!("store atomic {}, {} {how}, align {size}", args[1], args[0])),
            AtomicOp::Load => format!("load atomic {ty}, {all} {how}, align {size}"),
            AtomicOp::CompareSwap => {
                let pair = self.instruction(format!("cmpxchg {all} {how} {order}, align {size}"));
                format!("extractvalue {{ {ty}, i1 }} {pair}, 0")
            }
            AtomicOp::Add if atomic.ty.is_float() => update("fadd") + dialect.float_atomic_metadata(),
            AtomicOp::Add => update("add"),
            AtomicOp::Swap => update("xchg"),
            AtomicOp::And => update("and"),
            AtomicOp::Or => update("or"),
            AtomicOp::Xor => update("xor"),
            AtomicOp::Min => update("min"),
            AtomicOp::Max => update("max"),
            AtomicOp::MinUnsigned => update("umin"),
            AtomicOp::MaxUnsigned => update("umax"),
        };
        let old = self.instruction(text);
        if let Some(result) = atomic.result {
            self.assign(result, &old);
        }
    }
}
