//! Expressions.

use ompc_ir::*;
use rspirv::dr::Operand;
use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;
use rspirv::spirv::{Decoration, Op, StorageClass, Word};

use crate::function::{Writer, ids};

impl Writer<'_, '_> {
    pub fn value(&mut self, expr: ExprId) -> Word {
        if let Some(&value) = self.values.get(&expr) {
            return value;
        }
        let value = self.evaluate(expr);
        self.values.insert(expr, value);
        value
    }

    fn evaluate(&mut self, id: ExprId) -> Word {
        let (function, ty) = (self.function, self.function.type_of(id));
        let args: Vec<_> = function.exprs[id].operands().into_iter().map(|&operand| self.value(operand)).collect();
        match function.exprs[id] {
            Expr::Const(Type::Ptr, bits) if bits != 0 => {
                let number = self.module.constant(Type::I64, bits);
                self.op(Op::ConvertUToPtr, ty, &[number])
            }
            Expr::Const(_, bits) => self.module.constant(ty, bits),
            Expr::Get(local) => {
                let variable = self.variable(local);
                self.op(Op::Load, ty, &[variable])
            }
            Expr::Address(local) => {
                let variable = self.variable(local);
                self.generic(variable, StorageClass::Function, function.locals[local].shape == Shape::Scalar(Type::I8))
            }
            Expr::Global(global) => {
                let (variable, class) = self.module.global(global);
                self.generic(variable, class, false)
            }
            Expr::Load(..) => {
                let (result, operands) = (self.module.ty(ty), self.access(ty, args[0], None));
                self.raw(Op::Load, result, operands)
            }
            Expr::Offset(..) => self.op(Op::PtrAccessChain, ty, &args),
            Expr::Unary(op, _) => match op {
                UnaryOp::Neg => self.op(if ty.is_float() { Op::FNegate } else { Op::SNegate }, ty, &args),
                UnaryOp::Not => self.op(if ty == Type::Bool { Op::LogicalNot } else { Op::Not }, ty, &args),
                UnaryOp::CountOnes => self.library("popcount", ty, &args),
                UnaryOp::LeadingZeros => self.library("clz", ty, &args),
                UnaryOp::TrailingZeros => self.library("ctz", ty, &args),
            },
            Expr::Binary(op @ (BinaryOp::AddExact | BinaryOp::SubExact | BinaryOp::MulExact), ..) => {
                let value = self.binary(op, ty, &args);
                self.module.builder.decorate(value, Decoration::NoSignedWrap, []);
                value
            }
            Expr::Binary(op, ..) => self.binary(op, ty, &args),
            Expr::Compare(op, a, _) => self.compare(op, function.type_of(a), args),
            Expr::Cast(op, _, operand) => self.cast(op, function.type_of(operand), ty, args[0]),
            Expr::Select(..) => self.op(Op::Select, ty, &args),
            Expr::Math(math, ..) => self.library(math.name(), ty, &args),
            ref other @ (Expr::Function(_) | Expr::Query(_)) => {
                self.refused = Some(format!("{other:?}"));
                0
            }
        }
    }

    fn generic(&mut self, variable: Word, class: StorageClass, is_byte: bool) -> Word {
        let bytes = self.module.pointer_to(class, Type::I8);
        let pointer = if is_byte { variable } else { self.raw(Op::Bitcast, bytes, ids(&[variable])) };
        self.op(Op::PtrCastToGeneric, Type::Ptr, &[pointer])
    }

    /// OpenCL.std names its maths functions as C does.
    fn library(&mut self, name: &str, ty: Type, args: &[Word]) -> Word {
        let Some(found) = OPENCL_STD_100_INSTRUCTION_TABLE.iter().find(|it| it.opname == name) else {
            self.refused = Some(name.into());
            return 0;
        };
        let head = vec![Operand::IdRef(self.module.opencl), Operand::LiteralExtInstInteger(found.opcode.into())];
        let ty = self.module.ty(ty);
        self.raw(Op::ExtInst, ty, [head, ids(args)].concat())
    }

    fn binary(&mut self, op: BinaryOp, ty: Type, args: &[Word]) -> Word {
        use BinaryOp::*;
        let op = match (op, ty.is_float()) {
            (Rem, true) => return self.library("fmod", ty, args),
            (Min, float) => return self.library(if float { "fmin" } else { "s_min" }, ty, args),
            (Max, float) => return self.library(if float { "fmax" } else { "s_max" }, ty, args),
            (MinUnsigned, _) => return self.library("u_min", ty, args),
            (MaxUnsigned, _) => return self.library("u_max", ty, args),
            (And, _) if ty == Type::Bool => Op::LogicalAnd,
            (Or, _) if ty == Type::Bool => Op::LogicalOr,
            (Xor, _) if ty == Type::Bool => Op::LogicalNotEqual,
            (Add, true) => Op::FAdd,
            (Sub, true) => Op::FSub,
            (Mul, true) => Op::FMul,
            (Div, true) => Op::FDiv,
            (Add | AddExact, _) => Op::IAdd,
            (Sub | SubExact, _) => Op::ISub,
            (Mul | MulExact, _) => Op::IMul,
            (Div, _) => Op::SDiv,
            (Rem, _) => Op::SRem,
            (DivUnsigned, _) => Op::UDiv,
            (RemUnsigned, _) => Op::UMod,
            (And, _) => Op::BitwiseAnd,
            (Or, _) => Op::BitwiseOr,
            (Xor, _) => Op::BitwiseXor,
            (Shl, _) => Op::ShiftLeftLogical,
            (Shr, _) => Op::ShiftRightArithmetic,
            (ShrUnsigned, _) => Op::ShiftRightLogical,
        };
        self.op(op, ty, args)
    }

    fn compare(&mut self, op: CompareOp, ty: Type, mut args: Vec<Word>) -> Word {
        if ty == Type::Ptr {
            args.iter_mut().for_each(|arg| *arg = self.op(Op::ConvertPtrToU, Type::I64, &[*arg]));
        }
        let op = match (op, ty.is_float()) {
            (CompareOp::Eq, _) if ty == Type::Bool => Op::LogicalEqual,
            (CompareOp::Ne, _) if ty == Type::Bool => Op::LogicalNotEqual,
            (CompareOp::Eq, true) => Op::FOrdEqual,
            (CompareOp::Ne, true) => Op::FUnordNotEqual,
            (CompareOp::Lt, true) => Op::FOrdLessThan,
            (CompareOp::Le, true) => Op::FOrdLessThanEqual,
            (CompareOp::Eq, _) => Op::IEqual,
            (CompareOp::Ne, _) => Op::INotEqual,
            (CompareOp::Lt, _) => Op::SLessThan,
            (CompareOp::Le, _) => Op::SLessThanEqual,
            (CompareOp::LtUnsigned, _) => Op::ULessThan,
            (CompareOp::LeUnsigned, _) => Op::ULessThanEqual,
        };
        self.op(op, Type::Bool, &args)
    }

    fn cast(&mut self, op: CastOp, from: Type, to: Type, value: Word) -> Word {
        let signed = op == CastOp::Signed;
        let op = match (from.is_float(), to.is_float()) {
            _ if from == Type::Bool => {
                let (one, zero) = (self.module.constant(to, 1), self.module.constant(to, 0));
                return self.op(Op::Select, to, &[value, one, zero]);
            }
            _ if to == Type::Ptr => Op::ConvertUToPtr,
            _ if from == Type::Ptr => Op::ConvertPtrToU,
            _ if op == CastOp::Bits => Op::Bitcast,
            (true, true) => Op::FConvert,
            (true, false) if signed => Op::ConvertFToS,
            (true, false) => Op::ConvertFToU,
            (false, true) if signed => Op::ConvertSToF,
            (false, true) => Op::ConvertUToF,
            _ if signed => Op::SConvert,
            _ => Op::UConvert,
        };
        self.op(op, to, &[value])
    }
}
