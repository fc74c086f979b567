//! One function's statements. Values pass between blocks only through variables.

use std::collections::HashMap;

use ompc_ir::*;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{
    BuiltIn, Capability, FunctionControl, MemoryAccess, MemorySemantics, Op, Scope, StorageClass, Word,
};

use crate::declarations::Declarations;

pub struct Writer<'m, 'a> {
    pub module: &'m mut Declarations<'a>,
    pub function: &'a Function,
    /// The expressions that the current statement has evaluated.
    pub values: HashMap<ExprId, Word>,
    /// The first thing met that this back end does not take.
    pub refused: Option<String>,
    locals: HashMap<LocalId, Word>,
    variables: Vec<Instruction>,
    labels: HashMap<Label, Word>,
    current: (Word, Vec<Instruction>),
    /// Each finished block, with its successors.
    blocks: HashMap<Word, (Vec<Instruction>, Vec<Word>)>,
    at: &'a Location,
    /// What the current block last said of where its instructions come from.
    marked: Option<&'a Location>,
}

pub fn ids(words: &[Word]) -> Vec<Operand> {
    words.iter().map(|&word| Operand::IdRef(word)).collect()
}

pub fn write(module: &mut Declarations, id: FuncId) -> Result<dr::Function, String> {
    let (function, entry) = (&module.flat.module.functions[id], module.builder.id());
    let (values, locals, variables, labels, blocks) = Default::default();
    let current = (entry, Vec::new());
    let mut writer = Writer {
        module,
        function,
        values,
        refused: None,
        locals,
        variables,
        labels,
        current,
        blocks,
        at: &function.location,
        marked: None,
    };
    let mut output = dr::Function::new();
    let mut types = Vec::new();
    for &param in &function.params {
        let is_address = function.is_kernel && function.local_type(param) == Type::Ptr;
        let ty = writer.module.ty(if is_address { Type::I64 } else { function.local_type(param) });
        let mut value = writer.module.builder.id();
        types.push(ty);
        output.parameters.push(Instruction::new(Op::FunctionParameter, Some(ty), Some(value), vec![]));
        if is_address {
            let global = writer.module.pointer_to(StorageClass::CrossWorkgroup, Type::I8);
            value = writer.raw(Op::ConvertUToPtr, global, ids(&[value]));
            value = writer.op(Op::PtrCastToGeneric, Type::Ptr, &[value]);
        }
        writer.assign(param, value);
    }
    writer.block(function.statements());
    writer.stmt(&Stmt::Return(None));
    if let Some(what) = writer.refused {
        return Err(format!("internal error: {what} reached the SPIR-V back end"));
    }
    output.blocks = writer.ordered_blocks(entry);

    let result = module.result(function.result);
    let operands =
        vec![Operand::FunctionControl(FunctionControl::NONE), Operand::IdRef(module.signature(result, &types))];
    output.def = Some(Instruction::new(Op::Function, Some(result), Some(module.function(id)), operands));
    output.end = Some(Instruction::new(Op::FunctionEnd, None, None, vec![]));
    Ok(output)
}

impl<'a> Writer<'_, 'a> {
    /// The reachable blocks in reverse postorder, which puts each after its dominators.
    fn ordered_blocks(mut self, entry: Word) -> Vec<dr::Block> {
        let (mut ordered, mut path) = (Vec::new(), Vec::new());
        path.extend(self.blocks.remove(&entry).map(|(body, next)| (entry, [self.variables, body].concat(), next)));
        while let Some((label, instructions, mut successors)) = path.pop() {
            if let Some(next) = successors.pop() {
                path.push((label, instructions, successors));
                path.extend(self.blocks.remove(&next).map(|(body, successors)| (next, body, successors)));
            } else {
                ordered.push(dr::Block {
                    label: Some(Instruction::new(Op::Label, None, Some(label), vec![])),
                    instructions,
                });
            }
        }
        ordered.reverse();
        ordered
    }

    pub fn raw(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.module.builder.id();
        self.current.1.push(Instruction::new(op, Some(ty), Some(id), operands));
        id
    }

    pub fn op(&mut self, op: Op, ty: Type, operands: &[Word]) -> Word {
        let ty = self.module.ty(ty);
        self.raw(op, ty, ids(operands))
    }

    fn effect(&mut self, op: Op, operands: Vec<Operand>) {
        self.current.1.push(Instruction::new(op, None, None, operands));
    }

    /// Ends the block, and starts `next` or else one that nothing reaches.
    fn terminate(&mut self, op: Op, operands: Vec<Operand>, successors: Vec<Word>, next: Option<Word>) {
        self.effect(op, operands);
        let next = next.unwrap_or_else(|| self.module.builder.id());
        let (label, instructions) = std::mem::replace(&mut self.current, (next, Vec::new()));
        self.blocks.insert(label, (instructions, successors));
        self.marked = None;
    }

    fn jump(&mut self, target: Word, next: Option<Word>) {
        self.terminate(Op::Branch, ids(&[target]), vec![target], next);
    }

    fn label(&mut self, label: Label) -> Word {
        *self.labels.entry(label).or_insert_with(|| self.module.builder.id())
    }

    pub fn variable(&mut self, local: LocalId) -> Word {
        *self.locals.entry(local).or_insert_with(|| {
            let id = self.module.builder.id();
            let ty = match self.function.locals[local].shape {
                Shape::Scalar(ty) => self.module.ty(ty),
                Shape::Bytes { size, align } => {
                    self.module.align(id, align);
                    self.module.storage(size, align)
                }
            };
            let (pointer, class) =
                (self.module.pointer(StorageClass::Function, ty), Operand::StorageClass(StorageClass::Function));
            self.variables.push(Instruction::new(Op::Variable, Some(pointer), Some(id), vec![class]));
            id
        })
    }

    fn assign(&mut self, local: LocalId, value: Word) {
        let variable = self.variable(local);
        self.effect(Op::Store, ids(&[variable, value]));
    }

    fn pointer_to(&mut self, ty: Type, address: Word) -> Word {
        let pointer = self.module.pointer_to(StorageClass::Generic, ty);
        if ty == Type::I8 { address } else { self.raw(Op::Bitcast, pointer, ids(&[address])) }
    }

    /// The operands of a load, or of a store of `value`.
    pub fn access(&mut self, ty: Type, address: Word, value: Option<Word>) -> Vec<Operand> {
        let aligned = [Operand::MemoryAccess(MemoryAccess::ALIGNED), Operand::LiteralBit32(ty.size())];
        [self.pointer_to(ty, address)].into_iter().chain(value).map(Operand::IdRef).chain(aligned).collect()
    }

    fn number(&mut self, value: u32) -> Word {
        self.module.constant(Type::I32, value.into())
    }

    fn block(&mut self, block: &'a [Stmt]) {
        let outer = self.at;
        block.iter().for_each(|stmt| self.stmt(stmt));
        self.at = outer;
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        self.values.clear();
        if let Stmt::Line(location) = stmt {
            self.at = location;
        }
        if self.marked.replace(self.at) != Some(self.at)
            && let Some(operands) = self.module.line(self.at)
        {
            self.effect(Op::Line, operands);
        }
        let args: Vec<_> = stmt.exprs().into_iter().map(|&expr| self.value(expr)).collect();
        match stmt {
            Stmt::Set(local, _) => self.assign(*local, args[0]),
            Stmt::Store { value, .. } => {
                let operands = self.access(self.function.type_of(*value), args[0], Some(args[1]));
                self.effect(Op::Store, operands);
            }
            Stmt::Call { result, callee: Callee::Direct(callee), .. } => {
                if let Some((value, result)) = self.call(*callee, &args).zip(*result) {
                    self.assign(result, value);
                }
            }
            Stmt::If { then, otherwise, .. } => {
                let [yes, no, end] = [(); 3].map(|()| self.module.builder.id());
                self.terminate(Op::BranchConditional, ids(&[args[0], yes, no]), vec![yes, no], Some(yes));
                self.block(then);
                self.jump(end, Some(no));
                self.block(otherwise);
                self.jump(end, Some(end));
            }
            Stmt::Loop(body) => {
                let top = self.module.builder.id();
                self.jump(top, Some(top));
                self.block(body);
                self.jump(top, None);
            }
            Stmt::Label(label) | Stmt::Goto(label) => {
                let target = self.label(*label);
                self.jump(target, matches!(stmt, Stmt::Label(_)).then_some(target));
            }
            Stmt::Switch { value, cases, default } => {
                self.switch(args[0], self.function.type_of(*value), cases, *default)
            }
            Stmt::Return(_) => {
                match args.first().copied().or_else(|| Some(self.module.constant(self.function.result?, 0))) {
                    Some(value) => self.terminate(Op::ReturnValue, ids(&[value]), vec![], None),
                    None => self.terminate(Op::Return, vec![], vec![], None),
                }
            }
            Stmt::Atomic(atomic) if atomic.ty.is_integer() && !atomic.ordered => self.atomic(atomic, &args),
            Stmt::Line(_) => {}
            Stmt::Fence => {
                let operands = [self.number(Scope::Device as u32), self.all_memory()];
                self.effect(Op::MemoryBarrier, ids(&operands));
            }
            _ => self.refused = Some(format!("{stmt:?}")),
        }
    }

    fn all_memory(&mut self) -> Word {
        let memory = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        self.number((memory | MemorySemantics::SEQUENTIALLY_CONSISTENT).bits())
    }

    fn switch(&mut self, value: Word, ty: Type, cases: &[(u64, Label)], default: Label) {
        let value = if ty.size() < 4 { self.op(Op::UConvert, Type::I32, &[value]) } else { value };
        let mut successors = vec![self.label(default)];
        let mut operands = ids(&[value, successors[0]]);
        for &(bits, label) in cases {
            let literal =
                if ty == Type::I64 { Operand::LiteralBit64(bits) } else { Operand::LiteralBit32(bits as u32) };
            let target = self.label(label);
            operands.extend([literal, Operand::IdRef(target)]);
            successors.push(target);
        }
        self.terminate(Op::Switch, operands, successors, None);
    }

    fn call(&mut self, callee: FuncId, args: &[Word]) -> Option<Word> {
        let flat = self.module.flat;
        let builtin = match flat.primitives.get(&callee) {
            None => {
                let (result, function) =
                    (self.module.result(flat.module.functions[callee].result), self.module.function(callee));
                return Some(self.raw(Op::FunctionCall, result, ids(&[&[function], args].concat())));
            }
            Some(Primitive::ThreadId) => BuiltIn::LocalInvocationId,
            Some(Primitive::BlockSize) => BuiltIn::WorkgroupSize,
            Some(Primitive::BlockId) => BuiltIn::WorkgroupId,
            Some(Primitive::GridSize) => BuiltIn::NumWorkgroups,
            Some(Primitive::Barrier) => {
                let (scope, memory) = (self.number(Scope::Workgroup as u32), self.all_memory());
                self.effect(Op::ControlBarrier, ids(&[scope, scope, memory]));
                return None;
            }
            Some(Primitive::Converge | Primitive::KeepRolled | Primitive::Unroll) => return None,
            Some(
                primitive @ (Primitive::ShuffleDown
                | Primitive::ShuffleDownWide
                | Primitive::Clock
                | Primitive::IsOnStack),
            ) => {
                self.refused = Some(format!("{primitive:?}"));
                return None;
            }
        };
        let ((variable, vector), number) = (self.module.builtin(builtin), self.module.ty(Type::I64));
        let all = self.raw(Op::Load, vector, ids(&[variable]));
        let first = self.raw(Op::CompositeExtract, number, vec![Operand::IdRef(all), Operand::LiteralBit32(0)]);
        Some(self.op(Op::UConvert, Type::I32, &[first]))
    }

    fn atomic(&mut self, atomic: &Atomic, args: &[Word]) {
        if atomic.ty == Type::I64 {
            self.module.require(Capability::Int64Atomics);
        }
        let relaxed = self.number(0);
        let mut operands = vec![self.pointer_to(atomic.ty, args[0]), self.number(Scope::Device as u32), relaxed];
        operands.extend((atomic.op == AtomicOp::CompareSwap).then_some(relaxed));
        // The new value comes before the expected one.
        operands.extend(args[1..].iter().rev());
        let op = match atomic.op {
            AtomicOp::Store => return self.effect(Op::AtomicStore, ids(&operands)),
            AtomicOp::Load => Op::AtomicLoad,
            AtomicOp::Swap => Op::AtomicExchange,
            AtomicOp::CompareSwap => Op::AtomicCompareExchange,
            AtomicOp::Add => Op::AtomicIAdd,
            AtomicOp::And => Op::AtomicAnd,
            AtomicOp::Or => Op::AtomicOr,
            AtomicOp::Xor => Op::AtomicXor,
            AtomicOp::Min => Op::AtomicSMin,
            AtomicOp::Max => Op::AtomicSMax,
            AtomicOp::MinUnsigned => Op::AtomicUMin,
            AtomicOp::MaxUnsigned => Op::AtomicUMax,
        };
        let old = self.op(op, atomic.ty, &operands);
        if let Some(result) = atomic.result {
            self.assign(result, old);
        }
    }
}
