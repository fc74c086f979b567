//! Runs straight-forward IR at compile time. Initializers and named constants are lowered like any other
//! code and then run here, so they can use all that their language has.

use std::collections::HashMap;

use ompc_ir::*;

use super::Builder;
use super::fold::{Constant, fold};

/// No initializer needs more statements than this, nor more memory.
const MAX_STEPS: u64 = 5_000_000;
const MAX_OBJECT_BYTES: u64 = 1 << 28;

/// A pointer is its object's number above this many bits of offset.
const OFFSET_BITS: u32 = 40;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Local(LocalId),
    Global(GlobalId),
    Function(FuncId),
    Allocation(usize),
}

struct Object {
    owner: Owner,
    /// `None` where only the address is known.
    bytes: Option<Vec<u8>>,
}

enum Flow {
    Next,
    Jump(Label),
}

struct Machine<'a> {
    function: &'a Function,
    module: &'a Module,
    objects: Vec<Object>,
    numbers: HashMap<Owner, usize>,
    /// Where pointers were stored.
    pointers: Vec<u64>,
    steps: u64,
}

/// Runs `code`, then reads `size` bytes at `address`. `None` if the result is not a constant.
pub fn evaluate(
    b: &Builder,
    module: &Module,
    code: &Block,
    address: ExprId,
    size: ExprId,
) -> Option<(Vec<u8>, Vec<Relocation>)> {
    let function = b.function();
    let mut machine = Machine {
        function: &function,
        module,
        objects: Vec::new(),
        numbers: HashMap::new(),
        pointers: Vec::new(),
        steps: 0,
    };
    let Flow::Next = machine.run(code)? else { return None };
    let (start, size) = (machine.value(address)?.1, machine.value(size)?.1);
    let mut bytes = machine.memory(start, size)?.to_vec();
    let mut relocations = Vec::new();
    machine.pointers.sort_unstable();
    machine.pointers.dedup();
    for offset in machine.pointers.iter().filter_map(|at| at.checked_sub(start)).filter(|&offset| offset < size) {
        let slot = bytes.get_mut(offset as usize..offset as usize + 8)?;
        let Some((number, addend)) = split(u64::from_le_bytes(slot.try_into().ok()?)) else { continue };
        let target = match machine.objects.get(number).map(|object| object.owner) {
            Some(Owner::Global(global)) => RelocationTarget::Global { global, addend: addend as i64 },
            Some(Owner::Function(function)) => RelocationTarget::Function(function),
            Some(_) => return None,
            None => continue,
        };
        slot.fill(0);
        relocations.push(Relocation { offset, target });
    }
    Some((bytes, relocations))
}

fn split(pointer: u64) -> Option<(usize, u64)> {
    Some((((pointer >> OFFSET_BITS) as usize).checked_sub(1)?, pointer & ((1 << OFFSET_BITS) - 1)))
}

impl Machine<'_> {
    fn address_of(&mut self, owner: Owner, allocation: u64) -> Option<u64> {
        if !self.numbers.contains_key(&owner) {
            let zeroed = |size: u64| (size <= MAX_OBJECT_BYTES).then(|| vec![0; size as usize]);
            let bytes = match owner {
                Owner::Local(local) => Some(match self.function.locals[local].shape {
                    Shape::Scalar(ty) => zeroed(ty.size().into())?,
                    Shape::Bytes { size, .. } => zeroed(size)?,
                }),
                Owner::Global(global) => match &self.module.globals[global].storage {
                    Storage::Constant(bytes) => Some(bytes.clone()),
                    _ => None,
                },
                Owner::Function(_) => None,
                Owner::Allocation(_) => Some(zeroed(allocation)?),
            };
            self.numbers.insert(owner, self.objects.len());
            self.objects.push(Object { owner, bytes });
        }
        Some((*self.numbers.get(&owner)? as u64 + 1) << OFFSET_BITS)
    }

    fn memory(&mut self, address: u64, size: u64) -> Option<&mut [u8]> {
        if size == 0 {
            return Some(&mut []);
        }
        let (number, offset) = split(address)?;
        self.objects.get_mut(number)?.bytes.as_mut()?.get_mut(offset as usize..offset.checked_add(size)? as usize)
    }

    fn load(&mut self, ty: Type, address: u64) -> Option<Constant> {
        let mut word = [0; 8];
        word[..ty.size() as usize].copy_from_slice(self.memory(address, ty.size().into())?);
        Some((ty, u64::from_le_bytes(word)))
    }

    fn store(&mut self, address: u64, (ty, bits): Constant) -> Option<()> {
        if ty == Type::Ptr {
            self.pointers.push(address);
        }
        self.memory(address, ty.size().into())?.copy_from_slice(&bits.to_le_bytes()[..ty.size() as usize]);
        Some(())
    }

    fn value(&mut self, id: ExprId) -> Option<Constant> {
        let function = self.function;
        let owner = match &function.exprs[id] {
            Expr::Get(local) => {
                let address = self.address_of(Owner::Local(*local), 0)?;
                return self.load(function.local_type(*local), address);
            }
            Expr::Load(ty, address) => {
                let address = self.value(*address)?.1;
                return self.load(*ty, address);
            }
            Expr::Address(local) => Owner::Local(*local),
            Expr::Global(global) => Owner::Global(*global),
            Expr::Function(callee) => Owner::Function(*callee),
            // An address has no value as a number until the program runs.
            Expr::Cast(CastOp::Bits, Type::I64, pointer) if function.type_of(*pointer) == Type::Ptr => {
                return Some((Type::I64, self.value(*pointer)?.1)).filter(|&(_, bits)| split(bits).is_none());
            }
            expr => {
                let machine = std::cell::RefCell::new(self);
                return fold(expr, &|operand| machine.borrow_mut().value(operand));
            }
        };
        Some((Type::Ptr, self.address_of(owner, 0)?))
    }

    fn run(&mut self, block: &Block) -> Option<Flow> {
        let mut next = 0;
        while let Some(stmt) = block.get(next) {
            next += 1;
            if let Flow::Jump(label) = self.step(stmt)? {
                let Some(target) = block.iter().position(|stmt| *stmt == Stmt::Label(label)) else {
                    return Some(Flow::Jump(label));
                };
                next = target;
            }
        }
        Some(Flow::Next)
    }

    fn step(&mut self, stmt: &Stmt) -> Option<Flow> {
        self.steps += 1;
        match stmt {
            _ if self.steps > MAX_STEPS => return None,
            Stmt::Set(local, value) => {
                let (address, value) = (self.address_of(Owner::Local(*local), 0)?, self.value(*value)?);
                self.store(address, value)?;
            }
            Stmt::Store { address, value } => {
                let (address, value) = (self.value(*address)?.1, self.value(*value)?);
                self.store(address, value)?;
            }
            Stmt::Copy { to, from, size, .. } => {
                let (to, from, size) = (self.value(*to)?.1, self.value(*from)?.1, self.value(*size)?.1);
                let bytes = self.memory(from, size)?.to_vec();
                self.memory(to, size)?.copy_from_slice(&bytes);
                let copied = self.pointers.iter().filter_map(|at| at.checked_sub(from)).filter(|&offset| offset < size);
                let copied: Vec<u64> = copied.map(|offset| to + offset).collect();
                self.pointers.extend(copied);
            }
            Stmt::Fill { to, byte, size, .. } => {
                let (to, byte, size) = (self.value(*to)?.1, self.value(*byte)?.1, self.value(*size)?.1);
                self.memory(to, size)?.fill(byte as u8);
            }
            Stmt::Allocate { result, size, .. } => {
                let size = self.value(*size)?.1;
                let block = self.address_of(Owner::Allocation(self.objects.len()), size)?;
                let address = self.address_of(Owner::Local(*result), 0)?;
                self.store(address, (Type::Ptr, block))?;
            }
            Stmt::If { condition, then, otherwise } => {
                let taken = if self.value(*condition)?.1 != 0 { then } else { otherwise };
                return self.run(taken);
            }
            Stmt::Loop(body) => loop {
                self.steps += 1;
                if let Flow::Jump(label) = self.run(body).filter(|_| self.steps <= MAX_STEPS)? {
                    return Some(Flow::Jump(label));
                }
            },
            Stmt::Scope(body) => return self.run(body),
            Stmt::Goto(label) => return Some(Flow::Jump(*label)),
            Stmt::Label(_) | Stmt::Line(_) => {}
            _ => return None,
        }
        Some(Flow::Next)
    }
}
