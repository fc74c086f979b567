//! The invariants of a module. Expressions that no statement reaches are ignored.
//!
//! - Function names are unique, and so are global names. Every handle is in range.
//! - Expressions form no cycle. Operands, assignments, arguments and results have the types that
//!   their documentation gives, and a constant's bits fit its type.
//! - `Bool` is never in memory, a parameter or a result. Parameters are distinct scalars.
//! - Alignments are powers of two, and initial data fits its global.
//! - A label is placed once. No jump enters or leaves a construct's body, or enters a `Scope`,
//!   and no `Return` leaves a construct's body.
//! - A kernel has a body and no result, and nothing calls it. `Teams` is the only statement of its kernel.
//! - A loop nest has a level, and a reduction's operator suits its type.
//! - A `Target` directive names a kernel and has one argument for each of its parameters.

use std::collections::{HashMap, HashSet};

use cranelift_entity::SecondaryMap;

use crate::*;

type Check<T = ()> = Result<T, String>;

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}

pub fn verify(module: &Module) -> Check {
    with_deep_stack(|| verify_module(module))?
}

fn verify_module(module: &Module) -> Check {
    let mut names = HashSet::new();
    for global in module.globals.values() {
        require!(names.insert(&global.name), "two globals are named `{}`", global.name);
        verify_global(module, global).map_err(|error| format!("in global `{}`: {error}", global.name))?;
    }
    names.clear();
    for function in module.functions.values() {
        require!(names.insert(&function.name), "two functions are named `{}`", function.name);
        let scalar = |param: &LocalId| {
            function
                .locals
                .get(*param)
                .is_some_and(|local| matches!(local.shape, Shape::Scalar(ty) if ty != Type::Bool))
        };
        let distinct = function.params.iter().filter(|param| scalar(param)).collect::<HashSet<_>>().len();
        require!(distinct == function.params.len(), "`{}` has a parameter that is not a scalar", function.name);
    }
    for function in module.functions.values() {
        let (types, labels, jumps, scopes) = Default::default();
        let mut checker = Checker { module, function, types, labels, jumps, scopes, place: Place::default() };
        checker.function().map_err(|error| format!("in function `{}`: {error}", function.name))?;
    }
    for directive in &module.directives {
        if let DirectiveKind::Target(kernel) = directive.kind {
            let suits = |kernel: &Function| kernel.is_kernel && kernel.params.len() == directive.args.len();
            require!(module.functions.get(kernel).is_some_and(suits), "`{}` does not match its kernel", directive.name);
        }
    }
    Ok(())
}

fn verify_global(module: &Module, global: &Global) -> Check {
    require!(global.align.is_power_of_two(), "alignment {}", global.align);
    let (bytes, relocations) = match &global.storage {
        Storage::Constant(bytes) => (bytes, &[][..]),
        Storage::Device { init: Initializer::Data { bytes, relocations }, .. } => (bytes, &relocations[..]),
        _ => return Ok(()),
    };
    require!(bytes.len() as u64 <= global.size, "{} bytes of data in {}", bytes.len(), global.size);
    for relocation in relocations {
        let exists = match relocation.target {
            RelocationTarget::Global { global, .. } => module.globals.is_valid(global),
            RelocationTarget::Function(function) => module.functions.is_valid(function),
        };
        require!(exists && relocation.offset.saturating_add(8) <= global.size, "bad {relocation:?}");
    }
    Ok(())
}

#[derive(Clone, Copy, Default)]
enum Typed {
    #[default]
    Unseen,
    Open,
    Done(Type),
}

/// The innermost scope and construct body around a statement, numbered from one.
#[derive(Clone, Copy, Default)]
struct Place {
    scope: usize,
    construct: usize,
}

struct Checker<'a> {
    module: &'a Module,
    function: &'a Function,
    types: SecondaryMap<ExprId, Typed>,
    labels: HashMap<Label, Place>,
    jumps: Vec<(Label, Place)>,
    /// The parent of each scope.
    scopes: Vec<usize>,
    place: Place,
}

fn operator_suits(op: BinaryOp, ty: Type) -> bool {
    use BinaryOp::*;
    match ty {
        Type::Bool => matches!(op, And | Or | Xor),
        Type::F32 | Type::F64 => matches!(op, Add | Sub | Mul | Div | Rem | Min | Max),
        _ => ty.is_integer(),
    }
}

impl Service {
    pub fn signature(self) -> (&'static [Type], Option<Type>) {
        match self {
            Service::Malloc => (&[Type::I64], Some(Type::Ptr)),
            Service::Free | Service::Lock | Service::Unlock => (&[Type::Ptr], None),
            Service::TryLock => (&[Type::Ptr], Some(Type::I32)),
            Service::UsableSize => (&[Type::Ptr], Some(Type::I64)),
            Service::Broadcast => (&[Type::Ptr, Type::I64, Type::I32], None),
            Service::Claim => (&[Type::I64], Some(Type::I64)),
            Service::WallTime => (&[], Some(Type::F64)),
            Service::SetNumThreads => (&[Type::I32], None),
            Service::NoteWrite => (&[Type::I64, Type::Ptr, Type::I64, Type::I64], None),
        }
    }
}

impl Function {
    pub fn signature(&self) -> (Vec<Type>, Option<Type>) {
        (self.params.iter().map(|&param| self.local_type(param)).collect(), self.result)
    }
}

impl Checker<'_> {
    fn function(&mut self) -> Check {
        let function = self.function;
        require!(function.result != Some(Type::Bool), "the result is a Bool");
        require!(!function.is_kernel || (function.result.is_none() && function.body.is_some()), "malformed kernel");
        for local in function.locals.values() {
            require!(!matches!(local.shape, Shape::Bytes { align, .. } if !align.is_power_of_two()), "bad {local:?}");
        }
        self.block(function.statements())?;
        for &(label, from) in &self.jumps {
            let to = self.labels.get(&label).ok_or_else(|| format!("{label} is never placed"))?;
            let parent = |&scope: &usize| scope.checked_sub(1).map(|index| self.scopes[index]);
            require!(to.construct == from.construct, "a jump to {label} crosses a construct's edge");
            let encloses = std::iter::successors(Some(from.scope), parent).any(|scope| scope == to.scope);
            require!(encloses, "a jump to {label} enters a scope");
        }
        Ok(())
    }

    fn shape(&self, local: LocalId) -> Check<Shape> {
        self.function.locals.get(local).map(|local| local.shape).ok_or_else(|| format!("{local} does not exist"))
    }

    fn scalar(&self, local: LocalId) -> Check<Type> {
        match self.shape(local)? {
            Shape::Scalar(ty) => Ok(ty),
            Shape::Bytes { .. } => Err(format!("{local} is not a scalar")),
        }
    }

    fn expect(&mut self, expr: ExprId, wanted: Type) -> Check {
        let found = self.expr(expr)?;
        require!(found == wanted, "expected {wanted:?}, but {:?} is {found:?}", self.function.exprs[expr]);
        Ok(())
    }

    fn expect_all(&mut self, exprs: &[ExprId], wanted: &[Type]) -> Check {
        require!(exprs.len() == wanted.len(), "expected {} operands, found {}", wanted.len(), exprs.len());
        exprs.iter().zip(wanted).try_for_each(|(&expr, &ty)| self.expect(expr, ty))
    }

    fn expect_any(&mut self, expr: Option<ExprId>, wanted: Type) -> Check {
        expr.map_or(Ok(()), |expr| self.expect(expr, wanted))
    }

    fn receives(&self, local: Option<LocalId>, ty: Option<Type>) -> Check {
        if let Some(local) = local {
            require!(Some(self.scalar(local)?) == ty, "{local} cannot hold {ty:?}");
        }
        Ok(())
    }

    fn expr(&mut self, id: ExprId) -> Check<Type> {
        let expr = self.function.exprs.get(id).ok_or_else(|| format!("{id} does not exist"))?;
        match self.types[id] {
            Typed::Done(ty) => return Ok(ty),
            Typed::Open => return Err(format!("{id} is its own operand")),
            Typed::Unseen => self.types[id] = Typed::Open,
        }
        let types = expr.operands().into_iter().map(|&operand| self.expr(operand)).collect::<Check<Vec<_>>>()?;
        let number = |ty: Type| ty.is_integer() || ty.is_float();
        let (ty, valid) = match (expr, &types[..]) {
            (&Expr::Const(Type::Bool, bits), _) => (Type::Bool, bits <= 1),
            (&Expr::Const(ty, bits), _) => (ty, bits.checked_shr(8 * ty.size()).unwrap_or(0) == 0),
            (&Expr::Get(local), _) => (self.scalar(local)?, true),
            (&Expr::Address(local), _) => (Type::Ptr, self.shape(local)? != Shape::Scalar(Type::Bool)),
            (&Expr::Global(global), _) => (Type::Ptr, self.module.globals.is_valid(global)),
            (&Expr::Function(function), _) => (Type::Ptr, self.module.functions.is_valid(function)),
            (&Expr::Load(ty, _), [Type::Ptr]) => (ty, ty != Type::Bool),
            (Expr::Offset(..), [Type::Ptr, Type::I64]) => (Type::Ptr, true),
            (Expr::Unary(UnaryOp::Neg, _), &[ty]) => (ty, number(ty)),
            (Expr::Unary(op, _), &[ty]) => (ty, ty.is_integer() || (*op, ty) == (UnaryOp::Not, Type::Bool)),
            (&Expr::Binary(op, ..), &[a, b]) => (a, a == b && operator_suits(op, a)),
            (Expr::Compare(op, ..), &[a, b]) => {
                let suits = match op {
                    CompareOp::Eq | CompareOp::Ne => true,
                    CompareOp::Lt | CompareOp::Le => number(a),
                    CompareOp::LtUnsigned | CompareOp::LeUnsigned => a.is_integer() || a == Type::Ptr,
                };
                (Type::Bool, a == b && suits)
            }
            (&Expr::Cast(CastOp::Bits, to, _), &[from]) => {
                (to, to.size() == from.size() && to.is_integer() != from.is_integer() && to.size() >= 4)
            }
            (&Expr::Cast(CastOp::Unsigned, to, _), [Type::Bool]) => (to, to.is_integer()),
            (&Expr::Cast(_, to, _), &[from]) => (to, to != from && number(to) && number(from)),
            (Expr::Select(..), &[Type::Bool, a, b]) => (a, a == b),
            (&Expr::Math(function, ty, _), _) => {
                let wanted = (0..function.arity()).map(|index| function.argument(index, ty));
                (function.result(ty), ty.is_float() && wanted.eq(types.iter().copied()))
            }
            (Expr::Query(_), _) => (Type::I32, true),
            _ => (Type::Bool, false),
        };
        require!(valid, "{expr:?} is not valid on {types:?}");
        self.types[id] = Typed::Done(ty);
        Ok(ty)
    }

    fn block(&mut self, block: &[Stmt]) -> Check {
        for stmt in block {
            self.stmt(stmt).map_err(|error| match stmt {
                Stmt::Construct(_, location) => format!("{error}, in the construct at {location}"),
                _ if stmt.blocks().is_empty() => format!("{error}, in {stmt:?}"),
                _ => error,
            })?;
            self.jumps.extend(stmt.targets().into_iter().map(|&label| (label, self.place)));
            for inner in stmt.blocks() {
                let outer = self.place;
                if matches!(stmt, Stmt::Scope(_) | Stmt::Construct(..)) {
                    self.scopes.push(outer.scope);
                    self.place.scope = self.scopes.len();
                }
                if stmt.construct().is_some() {
                    self.place.construct = self.place.scope;
                }
                self.block(inner)?;
                self.place = outer;
            }
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Check {
        use Type::*;
        match stmt {
            &Stmt::Set(local, value) => self.expect(value, self.scalar(local)?)?,
            &Stmt::Store { address, value } => {
                self.expect(address, Ptr)?;
                require!(self.expr(value)? != Bool, "a Bool is stored");
            }
            &Stmt::Copy { to, from: source, size, align, .. } | &Stmt::Fill { to, byte: source, size, align } => {
                require!(align.is_power_of_two(), "alignment {align}");
                self.expect_all(&[to, source, size], &[Ptr, if let Stmt::Fill { .. } = stmt { I8 } else { Ptr }, I64])?;
            }
            Stmt::Call { result, callee, args, .. } => self.call(*result, callee, args)?,
            &Stmt::If { condition, .. } => self.expect(condition, Bool)?,
            &Stmt::Label(label) => {
                let fresh = self.function.labels.is_valid(label) && self.labels.insert(label, self.place).is_none();
                require!(fresh, "the label is placed twice, or does not exist");
            }
            Stmt::Switch { value, cases, .. } => {
                let ty = self.expr(*value)?;
                require!(ty.is_integer(), "a switch on {ty:?}");
                let fitting = cases.iter().map(|case| case.0).filter(|bits| bits.checked_shr(8 * ty.size()) < Some(1));
                require!(fitting.collect::<HashSet<_>>().len() == cases.len(), "a case repeats or does not fit");
            }
            &Stmt::Return(value) => {
                require!(self.place.construct == 0, "a return leaves a construct");
                let ty = value.map(|value| self.expr(value)).transpose()?;
                require!(ty.is_none() || ty == self.function.result, "{ty:?} is returned");
            }
            &Stmt::Allocate { result, size, .. } => {
                self.receives(Some(result), Some(Ptr))?;
                self.expect(size, I64)?;
            }
            Stmt::Atomic(atomic) => self.atomic(atomic)?,
            Stmt::Report { message, items } => {
                require!(self.module.messages.is_valid(*message), "{message} does not exist");
                items.iter().try_for_each(|item| match *item {
                    Item::Word(word) => self.expect(word, I64),
                    Item::Bytes(address, size) => self.expect_all(&[address, size], &[Ptr, I64]),
                })?;
            }
            Stmt::Construct(construct, _) => self.construct(construct)?,
            Stmt::Loop(_) | Stmt::Goto(_) | Stmt::Scope(_) | Stmt::Fence | Stmt::Line(_) => {}
        }
        Ok(())
    }

    fn callable(&self, function: FuncId) -> Check<(Vec<Type>, Option<Type>)> {
        let function = self.module.functions.get(function).filter(|function| !function.is_kernel);
        function.map(Function::signature).ok_or_else(|| "the callee is a kernel, or does not exist".into())
    }

    fn call(&mut self, result: Option<LocalId>, callee: &Callee, args: &[ExprId]) -> Check {
        let (params, returned) = match *callee {
            Callee::Direct(function) => self.callable(function)?,
            Callee::Service(service) => (service.signature().0.to_vec(), service.signature().1),
            Callee::Indirect(pointer) => {
                self.expect(pointer, Type::Ptr)?;
                let params = args.iter().map(|&arg| self.expr(arg)).collect::<Check<Vec<_>>>()?;
                (params, result.map(|local| self.scalar(local)).transpose()?)
            }
        };
        require!(!params.contains(&Type::Bool) && returned != Some(Type::Bool), "a Bool crosses a call");
        self.expect_all(args, &params)?;
        self.receives(result, returned)
    }

    fn atomic(&mut self, atomic: &Atomic) -> Check {
        use AtomicOp::*;
        let suits = match atomic.ty {
            Type::Bool => false,
            Type::F32 | Type::F64 => matches!(atomic.op, Load | Store | Swap | Add | Min | Max),
            Type::Ptr => matches!(atomic.op, Load | Store | Swap | CompareSwap),
            _ => true,
        };
        require!(suits, "the operation does not suit the type");
        let operands = match atomic.op {
            Load => 0,
            CompareSwap => 2,
            _ => 1,
        };
        self.expect(atomic.address, Type::Ptr)?;
        self.expect_all(&atomic.operands, &[atomic.ty; 2][..operands])?;
        self.receives(atomic.result, (atomic.op != Store).then_some(atomic.ty))
    }

    fn construct(&mut self, construct: &Construct) -> Check {
        use Type::*;
        match construct {
            Construct::Teams(teams) => {
                let alone = matches!(self.function.statements(), [only] if only.construct().is_some());
                require!(self.function.is_kernel && alone && self.place.scope == 0, "teams is not its kernel's body");
                self.expect_any(teams.num_teams, I32)?;
                self.expect_any(teams.thread_limit, I32)?;
            }
            Construct::Parallel(parallel) => {
                self.expect_any(parallel.num_threads, I32)?;
                self.expect_any(parallel.condition, Bool)?;
                parallel.locals.iter().try_for_each(|&local| self.shape(local).map(drop))?;
            }
            Construct::Loop(shared) => {
                require!(!shared.nest.is_empty(), "a loop nest with no level");
                for level in &shared.nest {
                    let ty = self.scalar(level.variable)?;
                    require!(matches!(ty, I32 | I64), "a loop variable is {ty:?}");
                    self.expect_all(&[level.start, level.step, level.trip_count], &[ty, ty, I64])?;
                }
                self.expect_any(shared.distribute.as_ref().and_then(|clause| clause.chunk), I64)?;
                if let Some(clause) = shared.distribute.as_ref().filter(|clause| !clause.claimed.is_empty()) {
                    self.expect_all(&clause.claimed, &[I64, I64])?;
                }
                self.expect_any(shared.workshare.as_ref().and_then(|clause| clause.chunk), I64)?;
                self.receives(shared.iteration, Some(I64))?;
                shared.accumulators.iter().try_for_each(|&local| self.shape(local).map(drop))?;
            }
            Construct::Reduce(reduce) => {
                for item in &reduce.items {
                    self.expect_all(&[item.private, item.original, item.count], &[Ptr, Ptr, I64])?;
                    item.axes.iter().try_for_each(|axis| self.expect_all(&[axis.extent, axis.stride], &[I64, I64]))?;
                    let suits = match item.combiner {
                        Combiner::Operator(op, ty) => ty != Bool && operator_suits(op, ty),
                        Combiner::Function { function, align, .. } => {
                            align.is_power_of_two() && self.callable(function)?.0 == [Ptr, Ptr]
                        }
                    };
                    require!(suits, "bad {:?}", item.combiner);
                }
            }
            &Construct::Masked { thread, .. } => self.expect(thread, I32)?,
            Construct::Barrier | Construct::Critical { .. } | Construct::Ordered(_) => {}
        }
        Ok(())
    }
}
