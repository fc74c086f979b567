//! The few names of the C++ library that ompc knows without reading its headers.

use ompc_ir::Type;
use ompc_parse::Name;
use ompc_parse::c::ast::{BaseType, Expr, ExprKind, Initializer, last_word};
use ompc_source::Span;

use super::Use;
use super::overloads::Operands;
use super::ranking::is_same_object;
use crate::Result;
use crate::c::types::{Kind, Rank, Reference, Ty};
use crate::c::{Evaluated, Lowering, Place, Repr, Value};

/// Overloaded for `float` and `double`, with integers taken as `double`.
const MATHS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim \
    floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround modf \
    nearbyint nextafter pow remainder remquo rint round scalbln scalbn sin sinh sqrt tan tanh tgamma trunc";
const TESTS: &str =
    "isnan isinf isfinite isnormal signbit isgreater isgreaterequal isless islessequal islessgreater isunordered";
const OTHERS: &str = "abs min max clamp swap fpclassify div";
/// Their first template argument is the type of their elements.
const CONTAINERS: &str = "vector array valarray span deque";

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

pub fn is_generic(word: &str) -> bool {
    [MATHS, TESTS, OTHERS].iter().any(|list| lists(list, word))
}

/// Whether `std::word` takes these arguments as they are.
pub fn takes(word: &str, operands: &Operands) -> bool {
    let types: Vec<&Ty> = operands.iter().map(|(given, _)| given.ty()).collect();
    match (word, &types[..]) {
        ("min" | "max" | "swap", [first, second]) => is_same_object(first, second),
        ("clamp", [first, second, third]) => is_same_object(first, second) && is_same_object(first, third),
        ("min" | "max" | "swap" | "clamp", _) => false,
        _ => is_generic(word) && types.first().is_some_and(|ty| ty.is_arithmetic()),
    }
}

pub fn element_of(container: &Ty) -> Option<Ty> {
    let Kind::Class { name, argument: Some(argument), .. } = container.kind() else { return None };
    match (name.strip_prefix("::std::").unwrap_or(name), argument.kind()) {
        ("vector", Kind::Integer(Rank::Bool, _)) => None,
        ("span", _) => Some(argument.clone()),
        ("unique_ptr" | "shared_ptr", Kind::Array(element, _)) => Some(element.clone()),
        (word, _) => lists(CONTAINERS, word).then(|| argument.qualified(container.qualifiers())),
    }
}

pub fn method_result(container: &Ty, method: &str) -> Option<Ty> {
    let element = element_of(container)?;
    match method {
        "size" | "capacity" => Some(Ty::size_t()),
        "empty" => Some(Ty::integer(Rank::Bool, false)),
        "data" | "get" => Some(element.pointer()),
        "at" | "front" | "back" => Some(Ty { reference: Some(Reference::Lvalue), ..element }),
        _ => None,
    }
}

impl<'a> Lowering<'_, 'a> {
    /// The last word of `names`, if only the C and C++ libraries and the compiler have such a function.
    pub fn library_word<'n>(&self, names: &'n Name) -> Option<&'n str> {
        let is_standard = |name: &str| name.starts_with("::std::") || !name.contains("::");
        let word = last_word(names);
        (names.split(',').all(is_standard) && !self.overloads.has_users(names)).then_some(word)
    }

    pub fn library_call(
        &mut self,
        names: &Name,
        callee: &'a Expr,
        args: &'a [Expr],
        usage: Use,
        span: Span,
    ) -> Result<Evaluated> {
        let word: Name = last_word(names).into();
        let is_std = names.split(',').any(|name| name.strip_prefix("::std::") == Some(&word));
        let result = match args {
            [typed] if names.starts_with("::std::numeric_limits::") => {
                self.type_of(typed).map(|ty| self.limit(&word, &ty))?.map(Evaluated::Value)
            }
            [Expr { kind: ExprKind::CompoundLiteral(name, list), .. }]
                if is_std && matches!(&*word, "min" | "max") && matches!(name.specifiers.base, BaseType::Auto) =>
            {
                self.extreme_of_list(&word, list, span)?
            }
            _ if is_std && lists(TESTS, &word) => self.builtin(&word, args, span)?.map(Evaluated::Value),
            _ if is_std && is_generic(&word) => {
                let usage = if &*word == "swap" || usage == Use::Bound { Use::Bound } else { Use::Read };
                let operands =
                    args.iter().map(|arg| Ok((self.evaluate(arg, usage)?, arg))).collect::<Result<Vec<_>>>()?;
                self.generic_call(&word, operands, usage, span)?
            }
            _ if names.split(',').all(|name| name.contains("::"))
                && !(is_std && self.functions.contains_key(&word) && !self.overloads.has_users(&word)) =>
            {
                None
            }
            _ if self.overloads.keys(&word).len() > 1 && !crate::c::library_defines(&word) => {
                return self.only_overload(&word, span).and(Err(self.undeclared(names, span)));
            }
            _ => Some(self.c_call(Some(&word), callee, args, span)?),
        };
        result.ok_or_else(|| self.undeclared(names, callee.span))
    }

    /// `std::max({a, b, c})`, whose elements are evaluated in order.
    fn extreme_of_list(&mut self, word: &str, list: &'a Initializer, span: Span) -> Result<Option<Evaluated>> {
        let Initializer::List(entries, _) = list else { return Ok(None) };
        let mut extreme = None;
        for (_, entry) in entries {
            let Initializer::Expr(expr) = entry else { return Ok(None) };
            let next = Evaluated::Value(self.value(expr).map(|value| self.keep(value))?);
            let operands = vec![(extreme.unwrap_or(next.clone()), expr), (next, expr)];
            let Some(result) = self.generic_call(word, operands, Use::Read, span)? else { return Ok(None) };
            extreme = Some(Evaluated::Value(self.read(result, span).map(|value| self.keep(value))?));
        }
        Ok(extreme)
    }

    fn generic_call(
        &mut self,
        word: &str,
        operands: Vec<(Evaluated, &'a Expr)>,
        usage: Use,
        span: Span,
    ) -> Result<Option<Evaluated>> {
        if !takes(word, &operands) {
            return Ok(None);
        }
        if let ("swap", [(Evaluated::Place(first), _), (Evaluated::Place(second), _)]) = (word, &operands[..]) {
            return self.swap(first, second, span).map(|()| Some(Evaluated::Value(Value::void())));
        }
        let (b, mut given) = (self.b(), Vec::new());
        for (operand, expr) in &operands {
            let address =
                if let Evaluated::Place(Place { address, bits: None, .. }) = operand { Some(*address) } else { None };
            let address = address.filter(|_| usage == Use::Bound).map(|address| b.keep(address));
            let value =
                self.read(operand.clone(), expr.span).and_then(|it| self.convert(it, &operand.ty().decayed(), span))?;
            given.push((self.keep(value), address));
        }
        Ok(match (word, &given[..]) {
            (_, [(first, _), ..])
                if first.ty.scalar().is_none()
                    || first.ty.enumeration.is_some() && self.overloads.has_operator("<") =>
            {
                None
            }
            ("min", [first, second]) => Some(self.unless_less(first, (&second.0, &first.0), second, span)?),
            ("max", [first, second]) => Some(self.unless_less(first, (&first.0, &second.0), second, span)?),
            ("clamp", [value, low, high]) => {
                let capped = self.unless_less(value, (&high.0, &value.0), high, span)?;
                Some(self.unless_less(&capped, (&value.0, &low.0), low, span)?)
            }
            _ => {
                return self.maths(
                    word,
                    given.into_iter().map(|it| it.0).zip(operands.into_iter().map(|it| it.1)).collect(),
                    span,
                );
            }
        }
        .map(|(value, address)| match address {
            Some(address) => Evaluated::Place(Place::new(address, Ty { is_const: true, ..value.ty })),
            None => Evaluated::Value(value),
        }))
    }

    /// `other` if the first of `compared` is less than the second, and else `usual`. Each has its address if it is wanted.
    fn unless_less(
        &mut self,
        usual: &Candidate,
        compared: (&Value, &Value),
        other: &Candidate,
        span: Span,
    ) -> Result<Candidate> {
        let b = self.b();
        let test =
            self.binary("<", compared.0.clone(), compared.1.clone(), span).and_then(|it| self.is_true(&it, span))?;
        let (Repr::Scalar(then), Repr::Scalar(otherwise)) = (other.0.repr, usual.0.repr) else {
            return Err(usual.0.ty.refusal(span));
        };
        let address = other.1.zip(usual.1).map(|(then, otherwise)| b.select(test, then, otherwise));
        Ok((Value::scalar(usual.0.ty.clone(), b.select(test, then, otherwise)), address))
    }

    fn swap(&mut self, first: &Place, second: &Place, span: Span) -> Result<()> {
        let b = self.b();
        let [first, second] = [first, second].map(|place| Place { address: b.keep(place.address), ..place.clone() });
        if first.ty.scalar().is_some() {
            let (old, new) = (self.load(&first, span).map(|value| self.keep(value))?, self.load(&second, span)?);
            return self.assign(&first, new, span).and_then(|_| self.assign(&second, old, span)).map(drop);
        }
        let (spare, size) = (self.new_object("", &first.ty, span)?, self.size_of(&first.ty, span)?);
        for (to, from) in [(&spare, &first), (&first, &second), (&second, &spare)] {
            b.emit(ompc_ir::Stmt::Copy {
                to: to.address,
                from: from.address,
                size,
                align: first.ty.natural_align().min(second.ty.natural_align()),
                may_overlap: true,
            });
        }
        Ok(())
    }

    fn maths(&mut self, word: &str, args: Vec<(Value, &'a Expr)>, span: Span) -> Result<Option<Evaluated>> {
        let b = self.b();
        if let ("abs", [(value @ Value { ty, .. }, _)]) = (word, &args[..]) {
            let Value { ty, repr: Repr::Scalar(scalar) } = self.convert(value.clone(), &ty.promoted(), span)? else {
                return Ok(None);
            };
            return Ok(Some(Evaluated::Value(Value::scalar(ty, b.abs(scalar)))));
        }
        // An exponent, or a pointer for a second result, says nothing of the precision.
        let counted = if matches!(word, "ldexp" | "scalbn" | "scalbln") { 1 } else { args.len() };
        let is_single = args[..counted]
            .iter()
            .all(|(value, _)| matches!(value.ty.kind(), Kind::Float(Type::F32) | Kind::Pointer(_)));
        let scalar = |this: &mut Self, index: usize, ty: &Ty| match this.convert(args[index].0.clone(), ty, span)?.repr
        {
            Repr::Scalar(scalar) => Ok(scalar),
            _ => Err(ty.refusal(span)),
        };
        if !lists(MATHS, word) {
            return Ok(None);
        }
        if let Some(value) =
            self.real_function((word, if is_single { Type::F32 } else { Type::F64 }, args.len()), scalar)?
        {
            return Ok(Some(Evaluated::Value(value)));
        }
        let key: Name = format!("{word}{}", if is_single { "f" } else { "" }).into();
        if self.signature(&key).is_none_or(|signature| signature.params.len() != args.len()) {
            return Ok(None);
        }
        self.call_overload(&key, args.into_iter().map(|(value, expr)| (Evaluated::Value(value), expr)).collect(), span)
            .map(Some)
    }

    fn limit(&self, word: &str, ty: &Ty) -> Option<Value> {
        let (b, scalar) = (&self.cx.b, ty.scalar().filter(|_| ty.enumeration.is_none())?);
        let value = match *ty.kind() {
            Kind::Float(_) => {
                let single =
                    [f32::MAX, f32::MIN_POSITIVE, f32::MIN, f32::EPSILON, f32::INFINITY, f32::NAN].map(f64::from);
                let double = [f64::MAX, f64::MIN_POSITIVE, f64::MIN, f64::EPSILON, f64::INFINITY, f64::NAN];
                let index =
                    ["max", "min", "lowest", "epsilon", "infinity", "quiet_NaN"].iter().position(|it| *it == word)?;
                b.float(scalar, if scalar == Type::F32 { single[index] } else { double[index] })
            }
            Kind::Integer(rank, signed) if rank != Rank::Bool => {
                let largest = (u64::MAX >> (64 - 8 * scalar.size() + u32::from(signed))) as i64;
                match word {
                    "max" => b.int(scalar, largest),
                    "min" | "lowest" => b.int(scalar, if signed { !largest } else { 0 }),
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(Value::scalar(ty.unqualified(), value))
    }
}

type Candidate = (Value, Option<ompc_ir::ExprId>);
