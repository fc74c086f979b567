//! Expressions.

use ompc_ir::*;

use super::function::Writer;
use super::{FloatMode, type_name};

pub fn constant(ty: Type, bits: u64) -> String {
    let unused = 64 - 8 * ty.size();
    match ty {
        Type::Bool => (bits != 0).to_string(),
        Type::F32 => format!("bitcast (i32 {} to float)", bits as i32),
        Type::F64 => format!("0x{bits:016X}"),
        Type::Ptr => format!("inttoptr (i64 {} to ptr)", bits as i64),
        _ => ((bits << unused) as i64 >> unused).to_string(),
    }
}

/// The type as intrinsics' names spell it.
fn suffix(ty: Type) -> String {
    format!("{}{}", if ty.is_float() { 'f' } else { 'i' }, 8 * ty.size())
}

impl Writer<'_, '_> {
    pub fn typed(&mut self, expr: ExprId) -> String {
        format!("{} {}", type_name(self.function.type_of(expr)), self.value(expr))
    }

    pub fn value(&mut self, expr: ExprId) -> String {
        if let Some(value) = self.values.get(&expr) {
            return value.clone();
        }
        let value = self.evaluate(expr);
        self.values.insert(expr, value.clone());
        value
    }

    fn generic(&mut self, pointer: String, space: u32) -> String {
        let cast = if space == 0 { "bitcast" } else { "addrspacecast" };
        self.instruction(format!("{cast} {pointer} to ptr"))
    }

    fn evaluate(&mut self, expr: ExprId) -> String {
        let function = self.function;
        let ty = function.type_of(expr);
        let text = match function.exprs[expr] {
            Expr::Const(ty, bits) => return constant(ty, bits),
            Expr::Function(id) => return self.symbol(id),
            Expr::Get(local) => format!("load {}, {}, align {}", type_name(ty), self.slot(local), ty.size()),
            Expr::Address(local) => {
                let slot = self.slot(local);
                return self.generic(slot, self.emitter.dialect.address_spaces()[0]);
            }
            Expr::Global(global) => {
                self.emitter.globals.insert(global);
                let space = self.emitter.global_space(global);
                return self.generic(format!("ptr addrspace({space}) @{global}"), space);
            }
            Expr::Load(_, address) => format!("load {}, {}, align {}", type_name(ty), self.typed(address), ty.size()),
            // It may leave its object, so it is not `inbounds`; but it does not wrap.
            Expr::Offset(base, bytes) => format!("getelementptr nusw i8, {}, {}", self.typed(base), self.typed(bytes)),
            Expr::Unary(op, operand) => self.unary(op, ty, operand),
            Expr::Binary(op, a, b) if ty.is_float() => self.float_binary(op, ty, a, b),
            Expr::Binary(op, a, b) => self.integer_binary(op, ty, a, b),
            Expr::Compare(op, a, b) => {
                let names = match function.type_of(a).is_float() {
                    true => ["fcmp oeq", "fcmp une", "fcmp olt", "fcmp ole", "fcmp olt", "fcmp ole"],
                    false => ["icmp eq", "icmp ne", "icmp slt", "icmp sle", "icmp ult", "icmp ule"],
                };
                format!("{} {}, {}", names[op as usize], self.typed(a), self.value(b))
            }
            Expr::Cast(op, _, operand) => {
                format!("{} {} to {}", cast_name(op, function.type_of(operand), ty), self.typed(operand), type_name(ty))
            }
            Expr::Select(condition, a, b) => {
                format!("select {}, {}, {}", self.typed(condition), self.typed(a), self.typed(b))
            }
            Expr::Math(math, float, ref args) => self.math(math, float, args),
            Expr::Query(_) => {
                self.not_flat();
                return "poison".into();
            }
        };
        self.instruction(text)
    }

    fn intrinsic(&mut self, flags: &str, name: &str, ty: Type, args: &[ExprId], more: &str) -> String {
        let args: Vec<_> = args.iter().map(|&arg| self.typed(arg)).collect();
        format!("call {flags} {} @llvm.{name}.{}({}{more})", type_name(ty), suffix(ty), args.join(", "))
    }

    fn unary(&mut self, op: UnaryOp, ty: Type, operand: ExprId) -> String {
        match op {
            UnaryOp::Neg if ty.is_float() => format!("fneg {}", self.typed(operand)),
            UnaryOp::Neg => format!("sub {} 0, {}", type_name(ty), self.value(operand)),
            UnaryOp::Not => format!("xor {}, -1", self.typed(operand)),
            UnaryOp::CountOnes => self.intrinsic("", "ctpop", ty, &[operand], ""),
            UnaryOp::LeadingZeros => self.intrinsic("", "ctlz", ty, &[operand], ", i1 false"),
            UnaryOp::TrailingZeros => self.intrinsic("", "cttz", ty, &[operand], ", i1 false"),
        }
    }

    fn integer_binary(&mut self, op: BinaryOp, ty: Type, a: ExprId, b: ExprId) -> String {
        use BinaryOp::*;
        let name = match op {
            Min => return self.intrinsic("", "smin", ty, &[a, b], ""),
            Max => return self.intrinsic("", "smax", ty, &[a, b], ""),
            MinUnsigned => return self.intrinsic("", "umin", ty, &[a, b], ""),
            MaxUnsigned => return self.intrinsic("", "umax", ty, &[a, b], ""),
            Add => "add",
            Sub => "sub",
            Mul => "mul",
            AddExact => "add nsw",
            SubExact => "sub nsw",
            MulExact => "mul nsw",
            Div => "sdiv",
            Rem => "srem",
            DivUnsigned => "udiv",
            RemUnsigned => "urem",
            And => "and",
            Or => "or",
            Xor => "xor",
            Shl => "shl",
            Shr => "ashr",
            ShrUnsigned => "lshr",
        };
        let text = format!("{name} {}, {}", self.typed(a), self.value(b));
        let in_range = matches!(self.function.exprs[b], Expr::Const(_, count) if count < u64::from(8 * ty.size()));
        if matches!(op, Shl | Shr | ShrUnsigned) && !in_range {
            return format!("freeze {} {}", type_name(ty), self.instruction(text));
        }
        text
    }

    fn float_flags(&self) -> &'static str {
        match self.emitter.floats {
            FloatMode::Strict => "",
            FloatMode::Contract => "contract",
            // Infinities stay meaningful, since they are the identities of `min` and `max`.
            FloatMode::Fast => "reassoc nsz arcp contract afn",
        }
    }

    /// Whether the operand is a reduction variable, or a chain of like operations on one.
    fn accumulates(&self, op: BinaryOp, operand: ExprId, depth: u32) -> bool {
        let family = |op| if op == BinaryOp::Sub { BinaryOp::Add } else { op };
        match self.function.exprs[operand] {
            Expr::Get(local) => self.emitter.flat.accumulators.contains(&(self.id, local)),
            Expr::Binary(inner, a, b) if depth > 0 && family(inner) == family(op) => {
                self.accumulates(op, a, depth - 1) || self.accumulates(op, b, depth - 1)
            }
            _ => false,
        }
    }

    fn float_binary(&mut self, op: BinaryOp, ty: Type, a: ExprId, b: ExprId) -> String {
        let reorders = op != BinaryOp::Div && (self.accumulates(op, a, 6) || self.accumulates(op, b, 6));
        let flags = format!("{}{}", self.float_flags(), if reorders { " reassoc nsz" } else { "" });
        let name = match op {
            BinaryOp::Rem => return self.math(MathFn::Fmod, ty, &[a, b]),
            BinaryOp::Min => return self.intrinsic(&flags, "minnum", ty, &[a, b], ""),
            BinaryOp::Max => return self.intrinsic(&flags, "maxnum", ty, &[a, b], ""),
            BinaryOp::Add => "fadd",
            BinaryOp::Sub => "fsub",
            BinaryOp::Mul => "fmul",
            _ => "fdiv",
        };
        format!("{name} {flags} {}, {}", self.typed(a), self.value(b))
    }

    fn math(&mut self, math: MathFn, ty: Type, args: &[ExprId]) -> String {
        use MathFn::*;
        if matches!(math, Fabs | Sqrt | Fma | Copysign | Floor | Ceil | Trunc | Round | Rint) {
            return self.intrinsic("", math.name(), ty, args, "");
        }
        let two = if ty == Type::F32 { 2f32.to_bits().into() } else { 2f64.to_bits() };
        if math == Pow && self.function.exprs[args[1]] == Expr::Const(ty, two) {
            return format!("fmul {} {}, {}", self.float_flags(), self.typed(args[0]), self.value(args[0]));
        }
        let (symbol, result) = (self.emitter.dialect.math_symbol(math, ty), type_name(math.result(ty)));
        let params: Vec<_> = (0..args.len()).map(|index| type_name(math.argument(index, ty))).collect();
        let declaration =
            format!("declare {result} @{symbol}({}) nounwind willreturn memory(none)\n", params.join(", "));
        self.emitter.math_declarations.extend((!self.emitter.dialect.defines(math)).then_some(declaration));
        let args: Vec<_> = args.iter().map(|&arg| self.typed(arg)).collect();
        format!("call {result} @{symbol}({})", args.join(", "))
    }
}

fn cast_name(op: CastOp, from: Type, to: Type) -> &'static str {
    let signed = op == CastOp::Signed;
    match (from.is_float(), to.is_float()) {
        _ if to == Type::Ptr => "inttoptr",
        _ if from == Type::Ptr => "ptrtoint",
        _ if op == CastOp::Bits => "bitcast",
        (true, true) if to.size() > from.size() => "fpext",
        (true, true) => "fptrunc",
        (true, false) if signed => "fptosi",
        (true, false) => "fptoui",
        (false, true) if signed => "sitofp",
        (false, true) => "uitofp",
        _ if to.size() < from.size() => "trunc",
        _ if signed => "sext",
        _ => "zext",
    }
}
