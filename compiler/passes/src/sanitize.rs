//! `-fsanitize=offload`: puts a check before each access to memory that may not be the thread's own.

use std::collections::{HashMap, HashSet};
use std::mem::offset_of;

use ompc_abi::launch::KERNEL_SANITIZED;
use ompc_abi::sanitizer::*;
use ompc_ir::*;

use crate::Prepared;
use crate::code::{Code, Value};
use crate::elements::Elements;
use crate::prepare::drop_dead_assignments;
use crate::prepare::plan::element_size;
use crate::rewrite::edit;

/// How many assignments are followed in search of the variable that an address comes from.
const MAX_STEPS: usize = 64;

/// Only CPU code can be made from the result.
pub fn sanitize(prepared: &mut Prepared) {
    prepared.kernels.iter_mut().for_each(|kernel| kernel.flags |= KERNEL_SANITIZED);
    let Module { functions, globals, .. } = &mut prepared.module;
    let mut module = Module { globals: std::mem::take(globals), ..Module::default() };
    for function in functions.values_mut().filter(|function| function.body.is_some()) {
        // A load whose value nothing uses may be from no address at all, and must not be checked.
        loop {
            let before = function.body.clone();
            drop_dead_assignments(function);
            if function.body == before {
                break;
            }
        }
        let sources = sources(function);
        edit(function, |code, body| {
            Checker { code, module: &mut module, sources, at: Location::default(), seen: HashSet::new() }.block(body)
        });
    }
    *globals = module.globals;
}

/// Where a local that is written just once gets its value.
#[derive(Clone, Copy)]
enum Source {
    Value(ExprId),
    Allocation,
    Unknown,
}

fn sources(function: &Function) -> HashMap<LocalId, Source> {
    let mut sources: HashMap<_, _> = function.params.iter().map(|&param| (param, Source::Unknown)).collect();
    walk(function.statements(), &mut |stmt| {
        let source = match stmt {
            Stmt::Set(_, value) => Source::Value(*value),
            Stmt::Allocate { .. } => Source::Allocation,
            _ => Source::Unknown,
        };
        for &local in stmt.written() {
            sources.entry(local).and_modify(|first| *first = Source::Unknown).or_insert(source);
        }
    });
    for expr in function.exprs_in(function.statements()) {
        if let Expr::Address(local) = function.exprs[expr] {
            sources.insert(local, Source::Unknown);
        }
    }
    sources
}

struct Checker<'a> {
    code: &'a Code,
    /// Holds only the globals.
    module: &'a mut Module,
    sources: HashMap<LocalId, Source>,
    at: Location,
    /// The expressions of the current statement whose loads are dealt with.
    seen: HashSet<ExprId>,
}

impl<'a> Checker<'a> {
    fn expr(&self, id: ExprId) -> Expr {
        self.code.function().exprs[id].clone()
    }

    fn block(&mut self, block: Block) -> Block {
        let (code, outer) = (self.code, self.at.clone());
        let checked = code.capture(|| block.into_iter().for_each(|stmt| self.stmt(stmt)));
        self.at = outer;
        checked
    }

    fn stmt(&mut self, mut stmt: Stmt) {
        let code = self.code;
        match &stmt {
            Stmt::Line(at) => return self.at = at.clone(),
            Stmt::Construct(_, at) if at.line != 0 => self.at = at.clone(),
            _ => {}
        }
        self.seen = self.kept_bits(&stmt).into_iter().collect();
        stmt.exprs().into_iter().for_each(|&expr| self.loads(expr));
        let size_of = |ty: Type| code.int(Type::I64, ty.size().into());
        match &stmt {
            Stmt::Store { address, value } => self.check(*address, size_of(code.value(*value).ty()), ACCESS_WRITES),
            Stmt::Copy { to, from, size, .. } => {
                self.check(*from, code.value(*size), ACCESS_MOVES);
                self.check(*to, code.value(*size), ACCESS_MOVES | ACCESS_WRITES);
            }
            Stmt::Fill { to, size, .. } => self.check(*to, code.value(*size), ACCESS_MOVES | ACCESS_WRITES),
            Stmt::Atomic(Atomic { op, ty, address, .. }) => {
                if *op != AtomicOp::Store {
                    self.check(*address, size_of(*ty), ACCESS_ATOMIC);
                }
                if *op != AtomicOp::Load {
                    self.check(*address, size_of(*ty), ACCESS_ATOMIC | ACCESS_WRITES);
                }
            }
            Stmt::Report { items, .. } => {
                for item in items {
                    if let Item::Bytes(address, size) = item {
                        self.check(*address, code.value(*size), 0);
                    }
                }
            }
            Stmt::Call { callee: Callee::Service(Service::NoteWrite), args, .. } => return self.scalar_write(args),
            Stmt::Construct(construct, _) if let Construct::Reduce(reduce) = &**construct => {
                reduce.items.iter().for_each(|item| self.reduction(item))
            }
            _ => {}
        }
        for inner in stmt.blocks_mut() {
            *inner = self.block(std::mem::take(inner));
        }
        code.push(stmt);
    }

    fn reduction(&mut self, item: &Reduction) {
        let (code, size) = (self.code, element_size(&item.combiner));
        let mut combine = |address: ExprId, bytes: Value<'a>| {
            self.check(address, bytes, ACCESS_ATOMIC | ACCESS_MOVES);
            self.check(address, bytes, ACCESS_ATOMIC | ACCESS_WRITES);
        };
        if item.axes.is_empty() {
            return combine(item.original, code.value(item.count) * size);
        }
        let axes = item.axes.iter().map(|axis| [code.value(axis.extent), code.value(axis.stride)]).collect();
        let original = Elements { first: code.value(item.original), size, axes };
        code.count(0, code.value(item.count).fixed(), 1, |index| {
            combine(original.nth(index).id, code.int(Type::I64, size))
        });
    }

    /// A store to a bit-field loads its neighbours only to put them back.
    fn kept_bits(&self, stmt: &Stmt) -> Option<ExprId> {
        let Stmt::Store { address, value } = *stmt else { return None };
        let Expr::Binary(BinaryOp::Or, kept, _) = self.expr(value) else { return None };
        let Expr::Binary(BinaryOp::And, load, mask) = self.expr(kept) else { return None };
        let is_kept = matches!(self.expr(load), Expr::Load(_, from) if from == address);
        (is_kept && matches!(self.expr(mask), Expr::Const(..))).then_some(load)
    }

    fn loads(&mut self, id: ExprId) {
        if !self.seen.insert(id) {
            return;
        }
        let (code, expr) = (self.code, self.expr(id));
        if let Expr::Select(condition, then, otherwise) = expr {
            // What the other arm loads is thrown away.
            self.loads(condition);
            let [then, otherwise] = [then, otherwise].map(|arm| code.capture(|| self.loads(arm)));
            if !(then.is_empty() && otherwise.is_empty()) {
                code.branch(code.value(condition), then, otherwise);
            }
            return;
        }
        expr.operands().into_iter().for_each(|&operand| self.loads(operand));
        if let Expr::Load(ty, address) = expr {
            self.check(address, code.int(Type::I64, ty.size().into()), 0);
        }
    }

    /// The name of the variable that an address comes from, and whether a pointer is loaded on the way.
    /// None for memory that needs no check.
    fn origin(&self, mut address: ExprId) -> Option<(String, bool)> {
        let (mut name, mut indirect) = (String::new(), false);
        for _ in 0..MAX_STEPS {
            address = match self.expr(address) {
                Expr::Offset(base, _) => base,
                Expr::Load(_, holder) => {
                    indirect = true;
                    holder
                }
                Expr::Address(local) => {
                    return indirect.then(|| (self.code.function().locals[local].name.clone(), false));
                }
                Expr::Global(global) => {
                    let global = &self.module.globals[global];
                    let is_own = !indirect && matches!(global.storage, Storage::Constant(_));
                    return (!is_own).then(|| (global.source_name.clone(), indirect));
                }
                Expr::Get(local) => {
                    if name.is_empty() {
                        name = self.code.function().locals[local].name.clone();
                    }
                    match self.sources.get(&local) {
                        Some(Source::Value(value)) => *value,
                        Some(Source::Allocation) if !indirect => return None,
                        _ => break,
                    }
                }
                _ => break,
            };
        }
        Some((name, indirect))
    }

    /// An `Access` for the current line.
    fn access(&mut self, name: &[u8], flags: u32) -> Value<'a> {
        let numbers = [self.at.line, self.at.column, flags].map(u32::to_ne_bytes).concat();
        let bytes = [&numbers[..], &ompc_source::encode(&self.at.file), &[0], name, &[0]].concat();
        let global = Global {
            name: format!("$access{}", self.module.globals.len()),
            source_name: String::new(),
            size: bytes.len() as u64,
            align: align_of::<Access>() as u32,
            storage: Storage::Constant(bytes),
        };
        self.code.expr(Expr::Global(self.module.globals.push(global)))
    }

    fn call(&self, hook: usize, args: &[Value]) {
        let function = self.code.int(Type::I64, HOOKS as i64 + hook as i64).read_as(Type::Ptr).load(Type::Ptr);
        self.code.call(Callee::Indirect(function.id), args, None);
    }

    fn scalar_write(&mut self, args: &[ExprId]) {
        let &[host, name, bytes, bits] = args else { return };
        let Expr::Global(name) = self.expr(name) else { return };
        let Storage::Constant(name) = self.module.globals[name].storage.clone() else { return };
        let (code, access) = (self.code, self.access(&name, ACCESS_WRITES));
        let args = [access, code.value(host), code.value(bytes), code.value(bits)];
        code.when(passes_at(args[1], Type::I8).ne(i64::from(SCALAR_PASS)), || {
            self.call(offset_of!(Hooks, scalar_write), &args)
        });
    }

    fn check(&mut self, address: ExprId, bytes: Value<'a>, flags: u32) {
        let Some((name, indirect)) = self.origin(address) else { return };
        let access = self.access(&ompc_source::encode(&name), flags | if indirect { ACCESS_INDIRECT } else { 0 });
        let code = self.code;
        let (address, device) = (code.value(address).bits(), code.expr(Expr::Query(Query::DeviceNum)));
        let call = || self.call(offset_of!(Hooks, access), &[access, address, bytes, device]);
        let (ty, each) = match bytes.constant().filter(|_| flags & ACCESS_MOVES == 0) {
            Some(1 | 2 | 4) => (Type::I8, 1),
            Some(8) => (Type::I16, 0x101),
            _ => return call(),
        };
        let full = (device * 2 + i64::from(read_pass(0) + WRITE_PASS)).to(Type::I8).to(ty) * each;
        let passes = passes_at(address, ty);
        let passes = if flags & ACCESS_WRITES == 0 { passes | (i64::from(WRITE_PASS) * each) } else { passes };
        code.when(passes.ne(full), call);
    }
}

fn passes_at(address: Value, ty: Type) -> Value {
    ((address & ADDRESS_MASK as i64) / GRANULE as i64 + PASSES as i64).read_as(Type::Ptr).load(ty)
}
