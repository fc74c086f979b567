//! The intrinsic procedures: their names and arguments. Each class of them has its own file.

mod bits;
mod dimension;
mod elemental;
mod inquiry;
mod reductions;
mod reshaping;

use ompc_ir::{CompareOp, MathFn, Type};
use ompc_parse::fortran::ast::{Argument, Expr, ExprKind};
use ompc_source::{Fault, Span};

use super::arrays::Operation;
use super::types::Ty;
use super::{Lowering, Value};
use crate::Result;
use dimension::Dimension;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Elemental,
    /// Needs only its argument's type, so that is not evaluated.
    OfType,
    Inquiry,
    Reduction,
    Reshaping,
    Subroutine,
}

use Class::*;

/// Names, their shared dummy arguments, and their class.
#[rustfmt::skip]
const INTRINSICS: &[(&str, &str, Class)] = &[
    ("sqrt sin cos tan asin acos sinh cosh tanh asinh acosh atanh exp log log10 erf erfc gamma log_gamma", "x", Elemental),
    ("exponent fraction spacing rrspacing isnan ieee_is_nan ieee_is_finite sind cosd tand", "x", Elemental),
    ("atan atan2", "y x", Elemental), ("hypot dim dprod", "x y", Elemental), ("nearest", "x s", Elemental),
    ("scale set_exponent", "x i", Elemental), ("abs dble sngl", "a", Elemental), ("aimag conjg", "z", Elemental),
    ("aint anint ceiling floor int nint real", "a kind", Elemental), ("logical", "l kind", Elemental),
    ("cmplx", "x y kind", Elemental), ("dcmplx complex", "x y", Elemental), ("mod modulo", "a p", Elemental),
    ("sign", "a b", Elemental), ("max min amax0 amin0 max1 min1", "", Elemental), ("merge", "tsource fsource mask", Elemental),
    ("iand ior ieor bge bgt ble blt", "i j", Elemental), ("not popcnt poppar leadz trailz", "i", Elemental),
    ("btest ibset ibclr", "i pos", Elemental), ("ibits", "i pos len", Elemental), ("maskl maskr", "i kind", Elemental),
    ("ishft shiftl shiftr shifta", "i shift", Elemental), ("ishftc", "i shift size", Elemental),
    ("dshiftl dshiftr", "i j shift", Elemental), ("merge_bits", "i j mask", Elemental),
    ("char achar", "i kind", Elemental), ("ichar iachar", "c kind", Elemental), ("len_trim", "string kind", Elemental),
    ("adjustl adjustr", "string", Elemental), ("lge lgt lle llt", "string_a string_b", Elemental),
    ("index", "string substring back kind", Elemental), ("scan verify", "string set back kind", Elemental),
    ("kind digits epsilon huge tiny precision range radix maxexponent minexponent", "x", OfType),
    ("bit_size", "i", OfType), ("new_line", "a", OfType), ("null", "mold", OfType),
    ("selected_int_kind", "r", OfType), ("selected_real_kind", "p r radix", OfType),
    ("size lbound ubound", "array dim kind", Inquiry), ("shape", "source kind", Inquiry), ("len", "string kind", Inquiry),
    ("allocated", "array", Inquiry), ("associated", "pointer target", Inquiry), ("present rank", "a", Inquiry),
    ("is_contiguous", "array", Inquiry), ("storage_size", "a kind", Inquiry), ("sizeof c_sizeof c_loc loc", "x", Inquiry),
    ("c_associated", "c_ptr_1 c_ptr_2", Inquiry),
    ("sum product maxval minval iall iany iparity", "array dim mask", Reduction), ("norm2", "x dim", Reduction),
    ("all any parity", "mask dim", Reduction), ("count", "mask dim kind", Reduction),
    ("maxloc minloc", "array dim mask kind back", Reduction), ("findloc", "array value dim mask kind back", Reduction),
    ("dot_product", "vector_a vector_b", Reduction), ("matmul", "matrix_a matrix_b", Reduction),
    ("transpose", "matrix", Reshaping), ("reshape", "source shape pad order", Reshaping),
    ("spread", "source dim ncopies", Reshaping), ("cshift", "array shift dim", Reshaping),
    ("eoshift", "array shift boundary dim", Reshaping), ("pack", "array mask vector", Reshaping),
    ("unpack", "vector mask field", Reshaping), ("transfer", "source mold size", Reshaping),
    ("trim", "string", Reshaping), ("repeat", "string ncopies", Reshaping),
    ("mvbits", "from frompos len to topos", Subroutine), ("move_alloc", "from to", Subroutine),
    ("c_f_pointer", "cptr fptr shape", Subroutine),
];

/// Specific and older names, and the generic that each is.
#[rustfmt::skip]
const ALIASES: &[(&str, &str)] = &[
    ("iabs dabs cabs cdabs zabs", "abs"), ("dsqrt csqrt cdsqrt zsqrt", "sqrt"), ("dexp cexp cdexp zexp", "exp"),
    ("alog dlog clog cdlog zlog", "log"), ("alog10 dlog10", "log10"), ("dsin csin cdsin zsin", "sin"),
    ("dcos ccos cdcos zcos", "cos"), ("dtan", "tan"), ("dasin", "asin"), ("dacos", "acos"), ("datan", "atan"),
    ("datan2", "atan2"), ("dsinh", "sinh"), ("dcosh", "cosh"), ("dtanh", "tanh"), ("dasinh", "asinh"),
    ("dacosh", "acosh"), ("datanh", "atanh"), ("derf", "erf"), ("derfc", "erfc"), ("dgamma", "gamma"),
    ("lgamma algama dlgama", "log_gamma"), ("max0 amax1 dmax1", "max"), ("min0 amin1 dmin1", "min"),
    ("amod dmod", "mod"), ("isign dsign", "sign"), ("idim ddim", "dim"), ("dint", "aint"), ("dnint", "anint"),
    ("idnint", "nint"), ("ifix idint", "int"), ("float", "sngl"), ("dfloat dreal", "dble"), ("realpart", "real"),
    ("dimag imag imagpart", "aimag"), ("dconjg", "conjg"), ("and", "iand"), ("or", "ior"), ("xor", "ieor"),
    ("lshift", "shiftl"), ("rshift", "shifta"), ("lnblnk", "len_trim"),
];

/// Standard intrinsics that no device has.
const HOST_ONLY: &str = "bessel_j0 bessel_j1 bessel_jn bessel_y0 bessel_y1 bessel_yn erfc_scaled random_number random_seed \
    cpu_time system_clock date_and_time get_command_argument get_environment_variable command_argument_count \
    extends_type_of same_type_as this_image num_images";

pub fn is_host_only(name: &str) -> bool {
    HOST_ONLY.split(' ').any(|known| known == name)
}

fn find(name: &str) -> Option<(&'static str, &'static str, Class)> {
    let name = ALIASES
        .iter()
        .find(|(names, _)| names.split(' ').any(|alias| alias == name))
        .map_or(name, |(_, generic)| generic);
    INTRINSICS
        .iter()
        .find_map(|&(names, dummies, class)| Some((names.split(' ').find(|&known| known == name)?, dummies, class)))
}

pub fn is_known(name: &str) -> bool {
    find(name).is_some()
}

fn math_function(name: &str) -> Option<MathFn> {
    MathFn::from_name(match name {
        "gamma" => "tgamma",
        "log_gamma" => "lgamma",
        name => name,
    })
}

/// A reference's arguments, by the names of the dummies.
struct Arguments<'a> {
    name: &'static str,
    dummies: Vec<&'static str>,
    exprs: Vec<Option<&'a Expr>>,
    span: Span,
}

impl<'a> Arguments<'a> {
    fn get(&self, dummy: &str) -> Option<&'a Expr> {
        self.exprs[self.dummies.iter().position(|&known| known == dummy)?]
    }

    fn nth(&self, index: usize) -> Result<&'a Expr> {
        self.exprs.get(index).copied().flatten().ok_or_else(|| missing(self.name, self.span))
    }
}

fn missing(name: &str, span: Span) -> Fault {
    Fault::invalid(span, format!("these arguments do not fit `{name}`"))
}

fn required<'v>(operands: &'v [Option<Value>], index: usize, name: &str, span: Span) -> Result<&'v Value> {
    operands.get(index).and_then(Option::as_ref).ok_or_else(|| missing(name, span))
}

impl<'a> Lowering<'_, 'a> {
    pub fn intrinsic(&mut self, name: &str, given: &'a [Argument], span: Span) -> Result<Option<Value>> {
        let (name, dummies, class) = find(name).ok_or_else(|| missing(name, span))?;
        let dummies: Vec<&str> = dummies.split_whitespace().collect();
        let mut exprs = vec![None; if dummies.is_empty() { given.len() } else { dummies.len() }];
        let mut shift = 0;
        for (position, Argument { keyword, value }) in given.iter().enumerate() {
            // A reduction's mask may stand in the place of its `dim`.
            if class == Reduction && keyword.is_none() && dummies.get(position) == Some(&"dim") {
                shift = usize::from(self.statically(|this| Ok(matches!(this.value(value)?.ty, Ty::Logical(_))))?);
            }
            let named = keyword
                .as_ref()
                .filter(|_| dummies.len() > 1)
                .map(|keyword| dummies.iter().position(|&dummy| *dummy == **keyword));
            let slot = named.unwrap_or(Some(position + shift)).and_then(|position| exprs.get_mut(position));
            *slot.ok_or_else(|| missing(name, span))? = Some(value);
        }
        let args = Arguments { name, dummies, exprs, span };
        let kind = args.get("kind").map(|kind| self.constant_integer(kind)).transpose()?;
        Ok(Some(match class {
            Elemental => {
                let data =
                    args.exprs.iter().enumerate().filter(|&(position, _)| args.dummies.get(position) != Some(&"kind"));
                let operands =
                    data.map(|(_, expr)| expr.map(|expr| self.value(expr)).transpose()).collect::<Result<Vec<_>>>()?;
                let operands = self.type_bit_literals(&args, operands, kind)?;
                let operands = self.default_absent_operands(name, operands, span)?;
                self.elemental(Operation::Intrinsic(name, kind), operands, span)?
            }
            OfType => self.type_inquiry(&args)?,
            Inquiry => self.inquiry(&args, kind)?,
            Reduction => self.reduction(&args, kind)?,
            Reshaping => self.reshaping(&args)?,
            Subroutine => return self.intrinsic_subroutine(&args).map(|()| None),
        }))
    }

    /// A BOZ literal has the type of the argument beside it, or is the bits of a real.
    fn type_bit_literals(
        &mut self,
        args: &Arguments<'a>,
        mut operands: Vec<Option<Value>>,
        kind: Option<i64>,
    ) -> Result<Vec<Option<Value>>> {
        let is_bits = |position: usize| matches!(args.exprs[position], Some(Expr { kind: ExprKind::Bits(_), .. }));
        let beside =
            (0..operands.len()).filter(|&position| !is_bits(position)).find_map(|position| operands[position].clone());
        for operand in operands
            .iter_mut()
            .enumerate()
            .filter(|(position, _)| is_bits(*position))
            .filter_map(|(_, operand)| operand.as_mut())
        {
            *operand = match (args.name, &beside) {
                ("real" | "dble", _) => {
                    let kind = kind.unwrap_or(if args.name == "dble" {
                        self.options.double_kind
                    } else {
                        self.options.real_kind
                    });
                    let (b, ty) = (self.b(), Ty::of_kind(ompc_parse::fortran::ast::Intrinsic::Real, kind, args.span)?);
                    let bits = self.number(
                        &self.integer_of_kind(self.number(operand, args.span)?, Some(kind), args.span)?,
                        args.span,
                    )?;
                    Value::number(ty.clone(), b.reinterpret(ty.scalar().ok_or_else(|| ty.refusal(args.span))?, bits))
                }
                ("cmplx", _) => return Err(Fault::unsupported(args.span, "a BOZ literal in `cmplx`")),
                (_, Some(beside)) => self.convert(operand, &beside.ty, args.span)?,
                _ => continue,
            };
        }
        Ok(operands)
    }

    /// Makes an optional operand that turns out to be absent do what leaving it out does.
    fn default_absent_operands(
        &mut self,
        name: &str,
        mut operands: Vec<Option<Value>>,
        span: Span,
    ) -> Result<Vec<Option<Value>>> {
        let first = required(&operands, 0, name, span)?.clone();
        let b = self.b();
        let integer = |value: u64| Value::number(Ty::Integer(Type::I64), b.size(value));
        let (start, default) = match name {
            "max" | "min" if first.ty == Ty::Character => {
                (2, self.text_literal(vec![if name == "max" { 0 } else { u8::MAX }]))
            }
            "cmplx" | "dcmplx" => (1, integer(0)),
            "ishftc" => (2, integer(8 * first.ty.size())),
            "index" | "scan" | "verify" => (2, self.logical(self.cx.b.truth(false))),
            "max" | "amax0" | "max1" => (2, self.furthest(&first.ty, -1)),
            "min" | "amin0" | "min1" => (2, self.furthest(&first.ty, 1)),
            _ => return Ok(operands),
        };
        for operand in operands.iter_mut().skip(start).flatten() {
            // An allocatable array is taken to be there, so that its strides stay known.
            if operand.object().is_some_and(|object| object.dims.is_empty() || self.is_optional(object)) {
                *operand = self.or_default(operand.clone(), &default, span)?;
            }
        }
        Ok(operands)
    }

    /// The least or the greatest number of a type.
    fn furthest(&self, ty: &Ty, sign: i8) -> Value {
        let b = &self.cx.b;
        match *ty {
            Ty::Integer(integer) => {
                let bound = if sign < 0 { i64::MIN } else { i64::MAX };
                Value::number(ty.clone(), b.int(integer, bound >> (64 - 8 * integer.size())))
            }
            _ => Value::number(Ty::Real(Type::F64), b.float(Type::F64, f64::from(sign) * f64::INFINITY)),
        }
    }

    fn argument(&mut self, args: &Arguments<'a>, index: usize) -> Result<Value> {
        self.value(args.nth(index)?)
    }

    fn optional(&mut self, args: &Arguments<'a>, dummy: &str) -> Result<Option<Value>> {
        args.get(dummy).map(|expr| self.value(expr)).transpose()
    }

    /// `default` stands in for an argument that is given, but absent.
    fn optional_or(&mut self, args: &Arguments<'a>, dummy: &str, default: &Value) -> Result<Option<Value>> {
        self.optional(args, dummy)?.map(|value| self.or_default(value, default, args.span)).transpose()
    }

    /// The `dim` argument.
    fn dimension(&mut self, args: &Arguments<'a>, rank: usize) -> Result<Option<Dimension>> {
        let (b, Some(expr)) = (self.b(), args.get("dim")) else { return Ok(None) };
        let dim = match self.constant_integer(expr) {
            Ok(known) => b.i64(known),
            Err(_) => {
                let first = Value::number(Ty::Integer(Type::I64), b.i64(1));
                let value = self.value(expr).and_then(|value| self.or_default(value, &first, expr.span))?;
                self.index(&value, expr.span)?
            }
        };
        let dim = b.keep(b.sub(dim, b.i64(1)));
        let (is_beyond, text) =
            (b.not(b.compare(CompareOp::LtUnsigned, dim, b.size(rank as u64))), "this dimension does not exist");
        if b.as_int(is_beyond).is_some_and(|is_beyond| is_beyond != 0) {
            return Err(Fault::invalid(expr.span, text));
        }
        self.fail(is_beyond, text, expr.span);
        Ok(Some(Dimension { b, dim }))
    }
}
