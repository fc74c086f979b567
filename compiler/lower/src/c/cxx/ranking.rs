//! How well an argument suits a parameter.
//!
//! The host compiler rejects a call that is ambiguous, so this order may be finer than the standard's.

use ompc_ir::Type;
use ompc_parse::c::ast::{Expr, ExprKind};

use crate::c::Evaluated;
use crate::c::types::{Kind, Rank, Reference, Ty};

/// Best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conversion {
    None,
    /// To a pointer to something more qualified.
    Qualification,
    /// Of an enum, to the type that it is stored as.
    ToUnderlying,
    Promotion,
    Standard,
    /// Of a pointer, to a pointer to something less qualified than `const void`.
    ToQualifiedVoid,
    PointerToBool,
    /// One that a constructor or a member function might make.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    pub conversion: Conversion,
    /// A reference that adds `const`, or that a temporary is bound to as if it were a variable.
    pub is_loosely_bound: bool,
}

fn bare(ty: &Ty) -> Ty {
    match ty.kind() {
        Kind::Array(element, length) => bare(element).array(*length),
        _ => ty.unqualified(),
    }
}

/// Whether they differ only in their qualifiers and references.
pub fn is_same_object(first: &Ty, second: &Ty) -> bool {
    bare(first).is_compatible(&bare(second))
}

fn keeps_qualifiers(from: &Ty, to: &Ty) -> bool {
    let (from, to) = (from.innermost(), to.innermost());
    from.is_const <= to.is_const && from.is_volatile <= to.is_volatile
}

/// Whether a pointer to `from` becomes one to `to` by gaining qualifiers.
fn only_qualifies(from: &Ty, to: &Ty) -> bool {
    keeps_qualifiers(from, to)
        && match (from.pointee(), to.pointee()) {
            (Some(inner), Some(wanted)) if to.is_const => only_qualifies(inner, wanted),
            _ => is_same_object(from, to),
        }
}

fn conversion(from: &Ty, to: &Ty, expr: &Expr) -> Option<Conversion> {
    let null = expr.name().map(|name| &**name).filter(|name| matches!(*name, "nullptr" | "__null"));
    let is_zero = matches!(&expr.kind, ExprKind::Number(text) if text.trim_end_matches(['u', 'U', 'l', 'L']) == "0");
    let has_members = |ty: &Ty| {
        super::is_opaque(ty)
            || ty.class().is_some_and(|it| it.syntax.has_special_members || !it.syntax.rivals.is_empty())
    };
    Some(match (from.kind(), to.kind()) {
        (_, Kind::Pointer(_)) if null.is_some() || is_zero => Conversion::Standard,
        // `NULL` is a `long` too.
        _ if null == Some("__null") => {
            return conversion(&Ty::long(), to, &Expr { kind: ExprKind::Number("0".into()), span: expr.span });
        }
        _ if null.is_some() => return None,
        _ if is_same_object(from, to) => Conversion::None,
        _ if has_members(from) || has_members(to) => Conversion::Unknown,
        (Kind::Pointer(inner), Kind::Pointer(wanted)) if only_qualifies(inner, wanted) => Conversion::Qualification,
        (Kind::Pointer(inner), Kind::Pointer(wanted)) if wanted.is_void() && keeps_qualifiers(inner, wanted) => {
            if keeps_qualifiers(wanted, inner) {
                Conversion::Standard
            } else {
                Conversion::ToQualifiedVoid
            }
        }
        (Kind::Pointer(inner), Kind::Pointer(_)) if super::is_opaque(inner) => Conversion::Unknown,
        (Kind::Pointer(_), Kind::Integer(Rank::Bool, _)) if to.enumeration.is_none() => Conversion::PointerToBool,
        _ if to.enumeration.is_some() || from.enumeration.as_ref().is_some_and(|it| it.is_scoped) => return None,
        _ if from.enumeration.is_some()
            && Ty { enumeration: None, ..from.unqualified() }.is_compatible(&to.unqualified()) =>
        {
            Conversion::ToUnderlying
        }
        (Kind::Integer(..), Kind::Integer(..)) if from.promoted().is_compatible(&to.unqualified()) => {
            Conversion::Promotion
        }
        (Kind::Float(Type::F32), Kind::Float(Type::F64)) => Conversion::Promotion,
        (Kind::Integer(..) | Kind::Float(_), Kind::HostOnly { .. }) => Conversion::Standard,
        _ if from.is_arithmetic() && to.is_arithmetic() => Conversion::Standard,
        _ => return None,
    })
}

/// `None` if the parameter cannot take it.
pub fn fit(given: &Evaluated, expr: &Expr, is_constant_variable: bool, param: &Ty) -> Option<Fit> {
    let (mut ty, is_lvalue) = (given.ty().clone(), matches!(given, Evaluated::Place(_)) || is_constant_variable);
    ty.is_const |= is_constant_variable;
    let by_value = |is_loosely_bound| {
        Some(Fit { conversion: conversion(&ty.decayed(), &param.referent(), expr)?, is_loosely_bound })
    };
    let is_direct = is_lvalue && is_same_object(&ty, param);
    match param.reference {
        None => by_value(false),
        Some(Reference::Rvalue) => by_value(false).filter(|_| !is_direct),
        Some(Reference::Lvalue) if is_direct => keeps_qualifiers(&ty, param)
            .then_some(Fit { conversion: Conversion::None, is_loosely_bound: !keeps_qualifiers(param, &ty) }),
        Some(Reference::Lvalue) => by_value(true).filter(|fit| param.is_const || fit.conversion == Conversion::Unknown),
    }
}
