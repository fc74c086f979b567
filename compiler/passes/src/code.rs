//! Writing IR as if it were a program.
//!
//! A [`Value`] is an expression, so it is evaluated wherever it is used. Keep one in a [`Var`] to fix it.

use std::cell::{Ref, RefCell, RefMut};
use std::ops;

use ompc_ir::*;

pub struct Code {
    function: RefCell<Function>,
    block: RefCell<Block>,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    code: &'a Code,
    pub id: ExprId,
}

#[derive(Clone, Copy)]
pub struct Var<'a> {
    value: Value<'a>,
    pub local: LocalId,
}

/// A value, or a number that takes the type of what it meets.
pub trait Term<'a>: Copy {
    fn value(self, code: &'a Code, ty: Type) -> Value<'a>;
}

impl<'a> Term<'a> for Value<'a> {
    fn value(self, _: &'a Code, _: Type) -> Value<'a> {
        self
    }
}

impl<'a> Term<'a> for Var<'a> {
    fn value(self, _: &'a Code, _: Type) -> Value<'a> {
        self.value
    }
}

impl<'a> Term<'a> for i64 {
    fn value(self, code: &'a Code, ty: Type) -> Value<'a> {
        code.int(ty, self)
    }
}

impl Code {
    /// Starts a new body for `function`.
    pub fn new(mut function: Function) -> Code {
        function.body = None;
        Code { function: RefCell::new(function), block: RefCell::default() }
    }

    pub fn finish(&self) -> Function {
        let mut function = self.function.replace(Function::new(String::new(), String::new(), Location::default()));
        function.body = Some(self.block.take());
        function
    }

    pub fn function(&self) -> Ref<'_, Function> {
        self.function.borrow()
    }

    pub fn function_mut(&self) -> RefMut<'_, Function> {
        self.function.borrow_mut()
    }

    pub fn value(&self, id: ExprId) -> Value<'_> {
        Value { code: self, id }
    }

    pub fn expr(&self, expr: Expr) -> Value<'_> {
        self.value(self.function_mut().exprs.push(expr))
    }

    /// Zero is also a float or a pointer.
    pub fn int(&self, ty: Type, value: i64) -> Value<'_> {
        self.expr(Expr::Const(ty, value as u64 & (u64::MAX >> (64 - 8 * ty.size()))))
    }

    pub fn local(&self, local: LocalId) -> Var<'_> {
        Var { value: self.expr(Expr::Get(local)), local }
    }

    fn new_local(&self, shape: Shape) -> LocalId {
        self.function_mut().locals.push(Local { name: String::new(), shape })
    }

    pub fn declare(&self, ty: Type) -> Var<'_> {
        self.local(self.new_local(Shape::Scalar(ty)))
    }

    pub fn param(&self, ty: Type) -> Var<'_> {
        let var = self.declare(ty);
        self.function_mut().params.push(var.local);
        var
    }

    /// The address of new local storage.
    pub fn bytes(&self, size: u64, align: u32) -> Value<'_> {
        self.expr(Expr::Address(self.new_local(Shape::Bytes { size, align })))
    }

    pub fn label(&self) -> Label {
        self.function_mut().labels.push(())
    }

    pub fn push(&self, stmt: Stmt) {
        self.block.borrow_mut().push(stmt);
    }

    pub fn extend(&self, block: Block) {
        self.block.borrow_mut().extend(block);
    }

    pub fn place(&self, label: Label) {
        self.push(Stmt::Label(label));
    }

    pub fn goto(&self, label: Label) {
        self.push(Stmt::Goto(label));
    }

    /// The statements that `write` makes, kept out of the current block.
    pub fn capture(&self, write: impl FnOnce()) -> Block {
        let outer = self.block.take();
        write();
        self.block.replace(outer)
    }

    pub fn when(&self, condition: Value, then: impl FnOnce()) {
        self.branch(condition, self.capture(then), Vec::new());
    }

    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) {
        self.push(Stmt::If { condition: condition.id, then, otherwise });
    }

    pub fn goto_if(&self, condition: Value, label: Label) {
        self.when(condition, || self.goto(label));
    }

    /// Repeats `body` until it jumps to the label that it is given.
    pub fn repeat(&self, body: impl FnOnce(Label)) {
        let exit = self.label();
        self.push(Stmt::Loop(self.capture(|| body(exit))));
        self.place(exit);
    }

    /// `for (index = first; index < end; index += step)`, with no overflow.
    pub fn count<'a>(
        &'a self,
        first: impl Term<'a>,
        end: Value<'a>,
        step: impl Term<'a>,
        body: impl FnOnce(Value<'a>),
    ) {
        let index = first.value(self, end.ty()).var();
        self.repeat(|exit| {
            self.goto_if(!index.lt(end), exit);
            body(*index);
            index.set(index.binary(BinaryOp::AddExact, step));
        });
    }

    pub fn call(&self, callee: Callee, args: &[Value], result: Option<Var>) {
        let (args, result) = (args.iter().map(|arg| arg.id).collect(), result.map(|var| var.local));
        self.push(Stmt::Call { result, callee, args, location: Location::default() });
    }
}

impl<'a> Var<'a> {
    pub fn set(self, value: impl Term<'a>) {
        self.code.push(Stmt::Set(self.local, self.like(value).id));
    }
}

impl<'a> ops::Deref for Var<'a> {
    type Target = Value<'a>;

    fn deref(&self) -> &Value<'a> {
        &self.value
    }
}

macro_rules! methods {
    ($how:ident $op:ident: $($name:ident $variant:ident)*) => {
        impl<'a> Value<'a> {$(
            pub fn $name(self, other: impl Term<'a>) -> Value<'a> {
                self.$how($op::$variant, other)
            }
        )*}
    };
}

methods!(compare CompareOp: eq Eq ne Ne lt Lt le Le ult LtUnsigned ule LeUnsigned);
methods!(binary BinaryOp: min Min max Max umin MinUnsigned);

/// Integers wrap, and divide and shift as unsigned.
macro_rules! operators {
    ($($trait:ident $name:ident $variant:ident,)*) => {$(
        impl<'a, T: Term<'a>> ops::$trait<T> for Value<'a> {
            type Output = Value<'a>;

            fn $name(self, other: T) -> Value<'a> {
                self.binary(BinaryOp::$variant, other)
            }
        }
    )*};
}

operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div DivUnsigned, Rem rem RemUnsigned,
    BitAnd bitand And, BitOr bitor Or, Shl shl Shl, Shr shr ShrUnsigned,
}

impl<'a> ops::Not for Value<'a> {
    type Output = Value<'a>;

    fn not(self) -> Value<'a> {
        self.unary(UnaryOp::Not)
    }
}

impl<'a> Value<'a> {
    pub fn ty(self) -> Type {
        self.code.function().type_of(self.id)
    }

    pub fn constant(self) -> Option<u64> {
        if let Expr::Const(_, bits) = self.code.function().exprs[self.id] { Some(bits) } else { None }
    }

    fn like(self, other: impl Term<'a>) -> Value<'a> {
        other.value(self.code, self.ty())
    }

    pub fn var(self) -> Var<'a> {
        let var = self.code.declare(self.ty());
        var.set(self);
        var
    }

    /// The value as it is now.
    pub fn fixed(self) -> Value<'a> {
        if self.constant().is_some() { self } else { *self.var() }
    }

    pub fn unary(self, op: UnaryOp) -> Value<'a> {
        self.code.expr(Expr::Unary(op, self.id))
    }

    pub fn binary(self, op: BinaryOp, other: impl Term<'a>) -> Value<'a> {
        self.code.expr(Expr::Binary(op, self.id, self.like(other).id))
    }

    fn compare(self, op: CompareOp, other: impl Term<'a>) -> Value<'a> {
        self.code.expr(Expr::Compare(op, self.id, self.like(other).id))
    }

    pub fn select(self, then: Value<'a>, otherwise: impl Term<'a>) -> Value<'a> {
        self.code.expr(Expr::Select(self.id, then.id, then.like(otherwise).id))
    }

    /// This many bytes, rounded up to a multiple of 16.
    pub fn padded(self) -> Value<'a> {
        (self + 15) & -16
    }

    fn cast(self, op: CastOp, ty: Type) -> Value<'a> {
        if self.ty() == ty { self } else { self.code.expr(Expr::Cast(op, ty, self.id)) }
    }

    /// Truncates or zero-extends.
    pub fn to(self, ty: Type) -> Value<'a> {
        self.cast(CastOp::Unsigned, ty)
    }

    /// Truncates or sign-extends.
    pub fn signed(self, ty: Type) -> Value<'a> {
        self.cast(CastOp::Signed, ty)
    }

    pub fn wide(self) -> Value<'a> {
        self.to(Type::I64)
    }

    /// The same bits as an integer.
    pub fn bits(self) -> Value<'a> {
        match self.ty() {
            Type::Bool => self.to(Type::I8),
            ty => self.cast(CastOp::Bits, integer_like(ty)),
        }
    }

    /// The value of type `ty` that the low bits of this integer hold.
    pub fn read_as(self, ty: Type) -> Value<'a> {
        if ty == Type::Bool { self.to(Type::I8).ne(0) } else { self.to(integer_like(ty)).cast(CastOp::Bits, ty) }
    }

    pub fn offset(self, bytes: impl Term<'a>) -> Value<'a> {
        self.code.expr(Expr::Offset(self.id, bytes.value(self.code, Type::I64).wide().id))
    }

    /// A `Bool` is kept as a byte.
    pub fn load(self, ty: Type) -> Value<'a> {
        if ty == Type::Bool { self.load(Type::I8).ne(0) } else { self.code.expr(Expr::Load(ty, self.id)) }
    }

    pub fn store(self, value: Value<'a>) {
        let value = if value.ty() == Type::Bool { value.bits() } else { value };
        self.code.push(Stmt::Store { address: self.id, value: value.id });
    }

    /// A relaxed atomic operation at this address. Gives the old value, except for a store.
    pub fn atomic(self, op: AtomicOp, ty: Type, operands: &[Value<'a>]) -> Value<'a> {
        self.atomic_with(op, ty, operands, false)
    }

    pub fn atomic_with(self, op: AtomicOp, ty: Type, operands: &[Value<'a>], ordered: bool) -> Value<'a> {
        let old = self.code.declare(ty);
        let (operands, result) =
            (operands.iter().map(|it| it.id).collect(), (op != AtomicOp::Store).then_some(old.local));
        self.code.push(Stmt::Atomic(Atomic { op, ty, address: self.id, operands, result, ordered }));
        *old
    }
}

pub fn integer_like(ty: Type) -> Type {
    Type::integer(ty.size().into()).unwrap_or(Type::I64)
}
