//! Library functions and compiler builtins that become IR directly. library.c has the rest.

use ompc_ir::{Atomic, AtomicOp, BinaryOp, Callee, ExprId, MathFn, Service, Stmt, Type, UnaryOp};
use ompc_parse::Name;
use ompc_parse::c::ast::Expr;
use ompc_source::{Fault, Span};

use super::operators::common_type;
use super::types::{Kind, Rank, Ty};
use super::{Lowering, Repr, Value};
use crate::Result;
use crate::build::Complex;
use crate::omp::lower_routine;

/// No library has these, so without `__builtin_` before them they are the program's own.
const COMPILERS_OWN: &str = "inf inff huge_val huge_valf complex complexf isinf_sign signbitf expect assume_aligned constant_p \
choose_expr prefetch popcount parity clz ctz trap unreachable";

impl<'a> Lowering<'_, 'a> {
    /// Also `None` where the program declares a function of its own by a library's name, such as `int log2(int)`.
    pub fn declared_builtin(&mut self, name: &Name, args: &'a [Expr], span: Span) -> Result<Option<Value>> {
        let (code, value) = self.b().collect(|| self.builtin(name, args, span))?;
        let differs = |own: &Ty, given: &Ty| own.is_arithmetic() && own.is_integer() != given.is_integer();
        let value = value.filter(|value| self.signature(name).is_none_or(|it| !differs(&it.result, &value.ty)));
        self.cx.b.extend(code.into_iter().filter(|_| value.is_some()));
        Ok(value)
    }

    pub fn builtin(&mut self, name: &str, args: &'a [Expr], span: Span) -> Result<Option<Value>> {
        if name.starts_with("omp_") || name == crate::omp::ON_DEVICE {
            return self.openmp_routine(name, args, span);
        }
        if name == super::metadirective::OWN_KIND {
            return Ok(Some(Value::scalar(
                Ty::int(),
                self.cx.b.push(ompc_ir::Expr::Query(ompc_ir::Query::DeviceKind)),
            )));
        }
        if name == "__builtin_tgmath" {
            return self.type_generic(args, span).map(Some);
        }
        if COMPILERS_OWN.split_whitespace().any(|own| name.strip_prefix(own).is_some_and(|rest| "ll".starts_with(rest)))
        {
            return Ok(None);
        }
        let name = name.strip_prefix("__builtin_").unwrap_or(name);
        let single = name.strip_suffix('f').map(|stem| (stem, Type::F32));
        for (stem, ty) in [(name, Type::F64)].into_iter().chain(single) {
            if let Some(value) = self.math_function(stem, ty, args)? {
                return Ok(Some(value));
            }
        }
        if let Some(value) = self.classification(name, args)? {
            return Ok(Some(value));
        }
        if let Some(value) = self.integer_function(name, args)? {
            return Ok(Some(value));
        }
        if let Some(value) = self.memory_function(name, args, span)? {
            return Ok(Some(value));
        }
        if let Some(value) = self.atomic_builtin(name, args, span)? {
            return Ok(Some(value));
        }
        self.reporting_function(name, args, span)
    }

    /// GCC's `__sync` and `__atomic` functions that fetch and combine, all sequentially consistent.
    fn atomic_builtin(&mut self, name: &str, args: &'a [Expr], span: Span) -> Result<Option<Value>> {
        let stem = name.strip_prefix("__sync_fetch_and_").or(name.strip_prefix("__atomic_fetch_"));
        let (op, [pointer, operand, ..]) = (stem.unwrap_or(""), args) else { return Ok(None) };
        let op = match op {
            "add" | "sub" => AtomicOp::Add,
            "and" => AtomicOp::And,
            "or" => AtomicOp::Or,
            "xor" => AtomicOp::Xor,
            _ => return Ok(None),
        };
        let (b, pointer_type) = (self.b(), self.type_of(pointer)?.decayed());
        let ty = pointer_type
            .pointee()
            .filter(|ty| ty.is_integer())
            .ok_or_else(|| pointer_type.refusal(span))?
            .unqualified();
        let (address, operand) = (b.keep(self.scalar_value(pointer, &pointer_type)?), self.scalar_value(operand, &ty)?);
        let (scalar, operands) = (b.type_of(operand), vec![if stem == Some("sub") { b.neg(operand) } else { operand }]);
        let old = b.temporary(scalar);
        b.emit(Stmt::Atomic(Atomic { op, ty: scalar, address, operands, result: Some(old), ordered: true }));
        Ok(Some(Value::scalar(ty, b.get(old))))
    }

    /// A function of real numbers. `argument` gives each one as the type that it is asked for.
    pub fn real_function(
        &mut self,
        (name, ty, count): (&str, Type, usize),
        mut argument: impl FnMut(&mut Self, usize, &Ty) -> Result<ExprId>,
    ) -> Result<Option<Value>> {
        let (b, real) = (self.b(), Ty::float(ty));
        if let ("fmin" | "fmax", 2) = (name, count) {
            let (x, y) = (argument(self, 0, &real)?, argument(self, 1, &real)?);
            return Ok(Some(Value::scalar(real, if name == "fmin" { b.min(x, y) } else { b.max(x, y) })));
        }
        let rounding =
            name.strip_prefix("ll").or(name.strip_prefix('l')).filter(|stem| matches!(*stem, "round" | "rint"));
        let function = MathFn::from_name(match name {
            "nearbyint" => "rint",
            "scalbn" => "ldexp",
            _ => rounding.unwrap_or(name),
        });
        let Some(function) = function.filter(|function| function.arity() == count) else { return Ok(None) };
        let mut values = Vec::new();
        for index in 0..count {
            values.push(argument(
                self,
                index,
                &if function.argument(index, ty) == ty { real.clone() } else { Ty::int() },
            )?);
        }
        let value = b.math(function, &values);
        Ok(Some(match rounding {
            Some(_) => Value::scalar(
                if name.starts_with("ll") { Ty::integer(Rank::LongLong, true) } else { Ty::long() },
                b.signed(Type::I64, value),
            ),
            None => Value::scalar(if function.result(ty) == ty { real } else { Ty::int() }, value),
        }))
    }

    fn math_function(&mut self, name: &str, ty: Type, args: &'a [Expr]) -> Result<Option<Value>> {
        let (b, real) = (self.b(), Ty::float(ty));
        if let Some(value) =
            self.real_function((name, ty, args.len()), |this, index, ty| this.scalar_value(&args[index], ty))?
        {
            return Ok(Some(value));
        }
        let complex = Ty::new(Kind::Complex(ty));
        let value = match (name, args) {
            ("inf" | "huge_val", []) => b.float(ty, f64::INFINITY),
            ("nan", [_]) => b.float(ty, f64::NAN),
            ("creal" | "cimag" | "cabs" | "carg" | "conj", [z]) => {
                let Repr::Complex(Complex { re, im }) = self.converted(z, &complex)?.repr else { return Ok(None) };
                match name {
                    "creal" => re,
                    "cimag" => im,
                    "cabs" => b.math(MathFn::Hypot, &[re, im]),
                    "carg" => b.math(MathFn::Atan2, &[im, re]),
                    _ => return Ok(Some(Value { ty: complex, repr: Repr::Complex(Complex { re, im: b.neg(im) }) })),
                }
            }
            ("complex", [re, im]) => {
                let part = self.type_of(re)?;
                let parts = Complex { re: self.scalar_value(re, &part)?, im: self.scalar_value(im, &part)? };
                return Ok(Some(Value { ty: Ty::new(Kind::Complex(b.type_of(parts.re))), repr: Repr::Complex(parts) }));
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::scalar(real, value)))
    }

    /// The type-generic macros of math.h.
    fn classification(&mut self, name: &str, args: &'a [Expr]) -> Result<Option<Value>> {
        let b = self.b();
        let unary = ["isnan", "isinf", "isinf_sign", "isfinite", "isnormal", "signbit", "signbitf"];
        let binary = ["isgreater", "isgreaterequal", "isless", "islessequal", "islessgreater", "isunordered"];
        let (first, second) = match args {
            [x] if unary.contains(&name) => (x, None),
            [x, y] if binary.contains(&name) => (x, Some(y)),
            [_, _, _, _, _, x] if name == "fpclassify" => (x, None),
            _ => return Ok(None),
        };
        let (span, first) = (first.span, self.value(first).map(|value| self.keep(value))?);
        let second = second.map_or(Ok(first.clone()), |second| self.value(second))?;
        let ty = common_type(&first.ty, &second.ty);
        let ty = if matches!(ty.kind(), Kind::Float(_)) { ty } else { Ty::float(Type::F64) };
        let [x, y] = [first, second].map(|value| match self.convert(value, &ty, span)?.repr {
            Repr::Scalar(scalar) => Ok(b.keep(scalar)),
            _ => Err(ty.refusal(span)),
        });
        let (x, y) = (x?, y?);
        let float = b.type_of(x);
        let smallest = b.float(float, if float == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE });
        let (is_nan, is_infinite) = (b.ne(x, x), b.eq(b.abs(x), b.float(float, f64::INFINITY)));
        let is_normal = b.and(b.is_finite(x), b.le(smallest, b.abs(x)));
        let truth = match name {
            "isnan" => is_nan,
            "isinf" => is_infinite,
            "isfinite" => b.is_finite(x),
            "isnormal" => is_normal,
            "signbit" | "signbitf" => b.is_negative(x),
            "isgreater" => b.lt(y, x),
            "isgreaterequal" => b.le(y, x),
            "isless" => b.lt(x, y),
            "islessequal" => b.le(x, y),
            "islessgreater" => b.or(b.lt(x, y), b.lt(y, x)),
            "isunordered" => b.or(is_nan, b.ne(y, y)),
            "isinf_sign" => {
                let sign = b.select(b.is_negative(x), b.i32(-1), b.i32(1));
                return Ok(Some(Value::scalar(Ty::int(), b.select(is_infinite, sign, b.i32(0)))));
            }
            _ => {
                let mut class = self.scalar_value(&args[4], &Ty::int())?;
                for (test, arg) in [is_nan, is_infinite, is_normal, b.nonzero(x)].into_iter().zip(args).rev() {
                    class = b.select(test, self.scalar_value(arg, &Ty::int())?, class);
                }
                return Ok(Some(Value::scalar(Ty::int(), class)));
            }
        };
        Ok(Some(self.truth_value(truth)))
    }

    fn integer_function(&mut self, name: &str, args: &'a [Expr]) -> Result<Option<Value>> {
        let b = self.b();
        let value = match (name, args) {
            ("expect", [value, _]) => self.converted(value, &Ty::long())?,
            ("assume_aligned", [pointer, ..]) => self.converted(pointer, &Ty::void().pointer())?,
            ("constant_p", [value]) => Value::scalar(Ty::int(), b.i32(self.constant_integer(value).is_ok().into())),
            ("choose_expr", [test, then, otherwise]) => {
                let choice = if self.constant_integer(test)? != 0 { then } else { otherwise };
                self.value(choice)?
            }
            ("prefetch", _) => args.iter().try_for_each(|arg| self.value(arg).map(drop)).map(|()| Value::void())?,
            ("abs" | "labs" | "llabs" | "imaxabs", [value]) => {
                let ty = Ty::integer(
                    match name {
                        "abs" => Rank::Int,
                        "llabs" => Rank::LongLong,
                        _ => Rank::Long,
                    },
                    true,
                );
                Value::scalar(ty.clone(), b.abs(b.keep(self.scalar_value(value, &ty)?)))
            }
            (_, [value]) => {
                let stem = name.trim_end_matches('l');
                let op = match stem {
                    "popcount" | "parity" => UnaryOp::CountOnes,
                    "clz" => UnaryOp::LeadingZeros,
                    "ctz" | "ffs" => UnaryOp::TrailingZeros,
                    _ => return Ok(None),
                };
                let bits = b.keep(
                    self.scalar_value(value, &Ty::integer(if stem == name { Rank::Int } else { Rank::Long }, false))?,
                );
                let count = b.unsigned(Type::I32, b.unary(op, bits));
                Value::scalar(
                    Ty::int(),
                    match stem {
                        "parity" => b.binary(BinaryOp::And, count, b.i32(1)),
                        "ffs" => b.select(b.nonzero(bits), b.add(count, b.i32(1)), b.i32(0)),
                        _ => count,
                    },
                )
            }
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    fn memory_function(&mut self, name: &str, args: &'a [Expr], span: Span) -> Result<Option<Value>> {
        let (b, pointer, location) = (self.b(), Ty::void().pointer(), self.cx.locate(span));
        let address = match (name, args) {
            ("memcpy" | "memmove" | "memset", [target, source, size]) => {
                let to = b.keep(self.scalar_value(target, &pointer)?);
                let from = b.keep(
                    self.scalar_value(source, &if name == "memset" { self.char_type() } else { pointer.clone() })?,
                );
                let size = self.scalar_value(size, &Ty::size_t())?;
                b.emit(match name {
                    "memset" => Stmt::Fill { to, byte: from, size, align: 1 },
                    _ => Stmt::Copy { to, from, size, align: 1, may_overlap: name == "memmove" },
                });
                Some(to)
            }
            ("malloc", [size]) => b.call(
                Callee::Service(Service::Malloc),
                vec![self.scalar_value(size, &Ty::size_t())?],
                Some(Type::Ptr),
                location,
            ),
            ("malloc_usable_size", [block]) => {
                let args = vec![self.scalar_value(block, &pointer)?];
                let size = b.call(Callee::Service(Service::UsableSize), args, Some(Type::I64), location);
                return Ok(size.map(|size| Value::scalar(Ty::size_t(), size)));
            }
            ("free", [block]) => {
                b.call(Callee::Service(Service::Free), vec![self.scalar_value(block, &pointer)?], None, location)
            }
            _ => return Ok(None),
        };
        Ok(Some(address.map_or_else(Value::void, |address| Value::scalar(pointer, address))))
    }

    fn openmp_routine(&mut self, name: &str, args: &'a [Expr], span: Span) -> Result<Option<Value>> {
        if super::library_defines(name) {
            return Ok(None);
        }
        let b = self.b();
        let (code, result) = b.collect(|| {
            let mut values: Vec<ExprId> = Vec::new();
            for arg in args {
                let ty = self.type_of(arg)?.decayed();
                values.push(self.scalar_value(arg, &if ty.is_integer() { Ty::int() } else { ty })?);
            }
            Ok(lower_routine(&self.cx, name, &values, span))
        })?;
        let Some(result) = result else {
            return if self.dry { Ok(None) } else { Err(Fault::unsupported(span, format!("`{name}` in device code"))) };
        };
        b.extend(code);
        let typed =
            |value| Value::scalar(if b.type_of(value) == Type::F64 { Ty::float(Type::F64) } else { Ty::int() }, value);
        Ok(Some(result.map_or_else(Value::void, typed)))
    }
}
