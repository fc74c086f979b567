//! Building one IR function. Constants fold as they are built, so this is the constant evaluator too.

mod complex;
mod exprs;
mod fold;
mod interpret;
mod uses;

pub use complex::Complex;
pub use fold::{float_bits, sign_extend};
pub use interpret::evaluate;

use std::cell::{Ref, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use ompc_ir::*;
use ompc_source::{Fault, Span};

use crate::Result;

/// A shared handle, so that calls to it can nest.
#[derive(Clone)]
pub struct Builder(Rc<RefCell<State>>);

struct State {
    function: Function,
    blocks: Vec<Block>,
    /// For each open parallel region, the locals made within it.
    thread_locals: Vec<Vec<LocalId>>,
    /// The open structured blocks, which no jump may enter or leave.
    open_bodies: Vec<u32>,
    bodies: u32,
    label_bodies: HashMap<Label, Option<u32>>,
    jumps: Vec<(Label, Option<u32>, Span)>,
}

impl Builder {
    pub fn new(function: Function) -> Builder {
        Builder(Rc::new(RefCell::new(State {
            function,
            blocks: vec![Block::new()],
            thread_locals: Vec::new(),
            open_bodies: Vec::new(),
            bodies: 0,
            label_bodies: HashMap::new(),
            jumps: Vec::new(),
        })))
    }

    /// For code that is only looked at, or evaluated at compile time.
    pub fn scratch() -> Builder {
        Builder::new(Function::new(String::new(), String::new(), Location::default()))
    }

    pub fn function(&self) -> Ref<'_, Function> {
        Ref::map(self.0.borrow(), |state| &state.function)
    }

    pub fn finish(&self) -> Result<Function> {
        self.check_jumps()?;
        Ok(self.finish_generated())
    }

    /// Finishes a function that has none of the user's jumps.
    pub fn finish_generated(&self) -> Function {
        let mut state = self.0.borrow_mut();
        let body = state.blocks.drain(..).next();
        Function { body, ..state.function.clone() }
    }

    fn check_jumps(&self) -> Result<()> {
        let state = self.0.borrow();
        for (label, body, span) in &state.jumps {
            match state.label_bodies.get(label) {
                Some(target) if target == body => {}
                Some(_) => return Err(Fault::invalid(*span, "this jumps into or out of an OpenMP construct")),
                None => return Err(Fault::invalid(*span, "this jumps to a label outside the region or function")),
            }
        }
        Ok(())
    }

    pub fn local(&self, name: &str, shape: Shape) -> LocalId {
        let local = self.shared_local(name, shape);
        self.0.borrow_mut().thread_locals.iter_mut().for_each(|locals| locals.push(local));
        local
    }

    /// A local that belongs to no parallel region.
    pub fn shared_local(&self, name: &str, shape: Shape) -> LocalId {
        self.0.borrow_mut().function.locals.push(Local { name: name.to_string(), shape })
    }

    pub fn temporary(&self, ty: Type) -> LocalId {
        self.local("", Shape::Scalar(ty))
    }

    pub fn param(&self, name: &str, ty: Type) -> LocalId {
        let local = self.shared_local(name, Shape::Scalar(ty));
        self.0.borrow_mut().function.params.push(local);
        local
    }

    pub fn set_result(&self, result: Option<Type>) {
        self.0.borrow_mut().function.result = result;
    }

    /// The address of `size` fresh bytes.
    pub fn bytes(&self, name: &str, size: ExprId, align: u32, location: Location) -> ExprId {
        if let Some(size) = self.as_int(size) {
            return self.address(self.local(name, Shape::Bytes { size: size.max(1) as u64, align }));
        }
        let result = self.local(name, Shape::Scalar(Type::Ptr));
        // An allocation is aligned to 16.
        let slack = self.size(align.saturating_sub(16).into());
        self.emit(Stmt::Allocate { result, size: self.add(size, slack), location });
        let skipped = self.and(self.neg(self.bits(self.get(result))), self.size(u64::from(align) - 1));
        if align <= 16 { self.get(result) } else { self.offset(self.get(result), skipped) }
    }

    pub fn emit(&self, stmt: Stmt) {
        self.extend([stmt]);
    }

    pub fn extend(&self, stmts: impl IntoIterator<Item = Stmt>) {
        if let Some(block) = self.0.borrow_mut().blocks.last_mut() {
            block.extend(stmts);
        }
    }

    /// Collects what `build` emits.
    pub fn collect<T>(&self, build: impl FnOnce() -> Result<T>) -> Result<(Block, T)> {
        self.0.borrow_mut().blocks.push(Block::new());
        let result = build();
        let block = self.0.borrow_mut().blocks.pop().unwrap_or_default();
        Ok((block, result?))
    }

    pub fn block(&self, build: impl FnOnce() -> Result<()>) -> Result<Block> {
        Ok(self.collect(build)?.0)
    }

    /// Collects the body of a construct.
    pub fn body(&self, build: impl FnOnce() -> Result<()>) -> Result<Block> {
        {
            let state = &mut *self.0.borrow_mut();
            state.bodies += 1;
            state.open_bodies.push(state.bodies);
        }
        let block = self.block(build);
        self.0.borrow_mut().open_bodies.pop();
        block
    }

    /// Collects the body of a parallel region, and the locals that each of its threads has.
    pub fn parallel_body(&self, build: impl FnOnce() -> Result<()>) -> Result<(Block, Vec<LocalId>)> {
        self.0.borrow_mut().thread_locals.push(Vec::new());
        let body = self.body(build);
        let locals = self.0.borrow_mut().thread_locals.pop().unwrap_or_default();
        Ok((body?, locals))
    }

    pub fn parallel_depth(&self) -> usize {
        self.0.borrow().thread_locals.len()
    }

    /// Goes before a volatile access, so that it sees what other threads have written.
    pub fn flush_for(&self, address: ExprId) {
        match self.expr(address) {
            Expr::Offset(base, _) => self.flush_for(base),
            Expr::Address(local) if self.0.borrow().thread_locals.last().is_none_or(|own| own.contains(&local)) => {}
            _ => self.emit(Stmt::Fence),
        }
    }

    pub fn in_construct(&self) -> bool {
        !self.0.borrow().open_bodies.is_empty()
    }

    /// Emits what `build` does, and frees what it allocates at its end.
    pub fn scope<T>(&self, build: impl FnOnce() -> Result<T>) -> Result<T> {
        fn allocates(stmt: &Stmt) -> bool {
            match stmt {
                Stmt::If { then, otherwise, .. } => then.iter().chain(otherwise).any(allocates),
                Stmt::Loop(body) => body.iter().any(allocates),
                stmt => matches!(stmt, Stmt::Allocate { .. }),
            }
        }
        let (mut block, value) = self.collect(build)?;
        // Jumps may not enter a scope, so it starts as late as it can.
        if let Some(first) = block.iter().position(allocates) {
            let scope = block.split_off(first);
            block.push(Stmt::Scope(scope));
        }
        self.extend(block);
        Ok(value)
    }

    pub fn label(&self) -> Label {
        self.0.borrow_mut().function.labels.push(())
    }

    pub fn is_placed(&self, label: Label) -> bool {
        self.0.borrow().label_bodies.contains_key(&label)
    }

    pub fn place(&self, label: Label) {
        let body = self.0.borrow().open_bodies.last().copied();
        self.0.borrow_mut().label_bodies.insert(label, body);
        self.emit(Stmt::Label(label));
    }

    /// Places a label that only earlier statements can jump to, if any does.
    pub fn place_if_used(&self, label: Label) {
        if self.0.borrow().jumps.iter().rev().any(|(target, ..)| *target == label) {
            self.place(label);
        }
    }

    /// Notes a jump that the user wrote at `span`, so that `finish` can check it.
    pub fn note_jump(&self, label: Label, span: Span) {
        let state = &mut *self.0.borrow_mut();
        state.jumps.push((label, state.open_bodies.last().copied(), span));
    }

    pub fn goto(&self, label: Label, span: Span) {
        self.note_jump(label, span);
        self.emit(Stmt::Goto(label));
    }

    pub fn goto_if(&self, condition: ExprId, label: Label, span: Span) {
        self.note_jump(label, span);
        self.branch(condition, vec![Stmt::Goto(label)], Block::new());
    }

    pub fn branch(&self, condition: ExprId, then: Block, otherwise: Block) {
        self.emit(Stmt::If { condition, then, otherwise });
    }

    pub fn when(&self, condition: ExprId, then: impl FnOnce() -> Result<()>) -> Result<()> {
        self.branch(condition, self.block(then)?, Block::new());
        Ok(())
    }

    /// Runs `body` for each `I64` index below `count`.
    pub fn repeat(&self, count: ExprId, body: impl FnOnce(ExprId) -> Result<()>) -> Result<()> {
        if self.as_int(count) == Some(1) {
            return body(self.i64(0));
        }
        let (count, index, done) = (self.keep(count), self.temporary(Type::I64), self.label());
        self.set(index, self.i64(0));
        let block = self.block(|| {
            self.branch(self.compare(CompareOp::Le, count, self.get(index)), vec![Stmt::Goto(done)], Block::new());
            self.scope(|| body(self.get(index)))?;
            self.set(index, self.add(self.get(index), self.i64(1)));
            Ok(())
        })?;
        self.emit(Stmt::Loop(block));
        self.place(done);
        Ok(())
    }

    pub fn set(&self, local: LocalId, value: ExprId) {
        self.emit(Stmt::Set(local, value));
    }

    /// The expression's value now, whatever is written later.
    pub fn keep(&self, value: ExprId) -> ExprId {
        if self.is_fixed(value) { value } else { self.unfolded(value) }
    }

    /// Keeps even a constant from being taken for one, as what a call gives only on a device must not be.
    pub fn unfolded(&self, value: ExprId) -> ExprId {
        let local = self.temporary(self.type_of(value));
        self.set(local, value);
        self.get(local)
    }

    fn is_fixed(&self, value: ExprId) -> bool {
        match self.expr(value) {
            Expr::Const(..) | Expr::Address(_) | Expr::Global(_) | Expr::Function(_) => true,
            Expr::Offset(base, bytes) => self.is_fixed(base) && self.is_fixed(bytes),
            _ => false,
        }
    }

    pub fn store(&self, address: ExprId, value: ExprId) {
        match self.scalar_at(address, self.type_of(value)) {
            Some(local) => self.set(local, value),
            None => self.emit(Stmt::Store { address, value }),
        }
    }

    pub fn copy(&self, to: ExprId, from: ExprId, size: ExprId, align: u32) {
        let scalar = [to, from].into_iter().find_map(|address| match self.expr(address) {
            Expr::Address(local) => Some(self.function().locals[local].shape),
            _ => None,
        });
        match scalar {
            Some(Shape::Scalar(ty)) if self.as_int(size) == Some(ty.size().into()) && align >= ty.size() => {
                self.store(to, self.load(ty, from));
            }
            _ => self.emit(Stmt::Copy { to, from, size, align, may_overlap: false }),
        }
    }

    pub fn fill(&self, to: ExprId, byte: u8, size: ExprId, align: u32) {
        self.emit(Stmt::Fill { to, byte: self.int(Type::I8, byte.into()), size, align });
    }

    pub fn call(&self, callee: Callee, args: Vec<ExprId>, result: Option<Type>, location: Location) -> Option<ExprId> {
        let result = result.map(|ty| self.temporary(ty));
        self.emit(Stmt::Call { result, callee, args, location });
        result.map(|local| self.get(local))
    }
}
