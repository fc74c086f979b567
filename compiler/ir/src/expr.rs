//! Pure expressions. One is evaluated afresh by each statement that uses it.

use cranelift_entity::entity_impl;

use crate::{FuncId, GlobalId, LocalId, MathFn};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(u32);
entity_impl!(ExprId, "e");

/// Integers have no sign; operations do. `Bool` is never in memory, a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Ptr,
}

impl Type {
    pub fn size(self) -> u32 {
        match self {
            Type::Bool | Type::I8 => 1,
            Type::I16 => 2,
            Type::I32 | Type::F32 => 4,
            Type::I64 | Type::F64 | Type::Ptr => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Type::I8 | Type::I16 | Type::I32 | Type::I64)
    }

    /// The integer type of that many bytes.
    pub fn integer(size: u64) -> Option<Type> {
        [Type::I8, Type::I16, Type::I32, Type::I64].into_iter().find(|ty| u64::from(ty.size()) == size)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// The value's bits, zero-extended.
    Const(Type, u64),
    Get(LocalId),
    Address(LocalId),
    Global(GlobalId),
    /// A pointer whose value is [`crate::function_token`].
    Function(FuncId),
    /// From a naturally aligned address.
    Load(Type, ExprId),
    /// A pointer plus an `I64` count of bytes. The result may lie outside the object.
    Offset(ExprId, ExprId),
    Unary(UnaryOp, ExprId),
    /// Both operands have the result's type, shift counts included.
    Binary(BinaryOp, ExprId, ExprId),
    Compare(CompareOp, ExprId, ExprId),
    Cast(CastOp, Type, ExprId),
    /// Evaluates both arms.
    Select(ExprId, ExprId, ExprId),
    /// The type is the float type that the function works in.
    Math(MathFn, Type, Vec<ExprId>),
    Query(Query),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Neg,
    /// Bitwise, or logical on `Bool`.
    Not,
    CountOnes,
    /// The type's width for zero.
    LeadingZeros,
    /// The type's width for zero.
    TrailingZeros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    /// On floats, or wrapping on integers.
    Add,
    Sub,
    Mul,
    /// On integers, where signed overflow cannot happen.
    AddExact,
    SubExact,
    MulExact,
    /// On floats or signed integers.
    Div,
    Rem,
    DivUnsigned,
    RemUnsigned,
    /// Also on `Bool`.
    And,
    Or,
    Xor,
    /// A count of the type's width or more gives an unspecified value.
    Shl,
    Shr,
    ShrUnsigned,
    /// On signed integers, or on floats, where a NaN operand is ignored.
    Min,
    Max,
    MinUnsigned,
    MaxUnsigned,
}

/// On floats, only `Ne` holds for a NaN. Pointers use the unsigned forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
    LtUnsigned,
    LeUnsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CastOp {
    /// Between different integer and float types, by value, reading integers as signed.
    Signed,
    /// The same, reading integers as unsigned. Also from `Bool` to an integer.
    Unsigned,
    /// Between types of one size: integer and float, or `I64` and pointer.
    Bits,
}

/// What the OpenMP routine of the same name returns at this point, as an `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    ThreadNum,
    NumThreads,
    MaxThreads,
    ThreadLimit,
    TeamNum,
    NumTeams,
    NumProcs,
    Level,
    ActiveLevel,
    IsInitialDevice,
    DeviceNum,
    NumDevices,
    /// No routine: this device's bit of `ompc_abi::device_kind`.
    DeviceKind,
}
