//! Types, array bounds and expressions in a module file.

use ompc_source::{Fault, Span};

use super::super::ast::*;
use super::sexpr::Node;
use super::{OPERATORS, Reader, key};

fn expr(kind: ExprKind) -> Expr {
    Expr { kind, span: Span::default() }
}

fn integer(value: i128) -> Expr {
    expr(ExprKind::Integer(value, None))
}

fn apply(name: &str, args: Vec<Argument>) -> ExprKind {
    ExprKind::Apply(Box::new(expr(ExprKind::Name(name.into()))), args)
}

fn positional(value: Expr) -> Argument {
    Argument { keyword: None, value }
}

fn deferred() -> Expr {
    expr(ExprKind::Range(None, None, None))
}

impl Reader<'_> {
    pub(super) fn type_spec(&self, node: &Node) -> TypeSpec {
        let base = match node.get(0).text() {
            "INTEGER" => Intrinsic::Integer,
            "REAL" => Intrinsic::Real,
            "COMPLEX" => Intrinsic::Complex,
            "LOGICAL" => Intrinsic::Logical,
            "CHARACTER" => Intrinsic::Character,
            "DERIVED" => return TypeSpec::Derived { name: key(node.get(1).number()), is_polymorphic: false },
            _ => return TypeSpec::Unsupported("this type from a module"),
        };
        let unknown = || if node.has("DEFERRED_CL") { deferred() } else { expr(ExprKind::Star) };
        let length =
            (base == Intrinsic::Character).then(|| Box::new(self.expr(node.get(6).get(0)).unwrap_or_else(unknown)));
        TypeSpec::Intrinsic { base, kind: Some(Box::new(integer(node.get(1).number() as i128))), length }
    }

    pub(super) fn dimensions(&self, node: &Node) -> Option<Vec<Expr>> {
        let rank = Some(node.get(0).number()).filter(|rank| (1..=15).contains(rank))?;
        let dimension = |index: usize| {
            let is_assumed_size = node.get(2).text() == "ASSUMED_SIZE" && index + 1 == rank;
            let upper = self.expr(node.get(4 + 2 * index)).or(is_assumed_size.then(|| expr(ExprKind::Star)));
            expr(ExprKind::Range(self.expr(node.get(3 + 2 * index)).map(Box::new), upper.map(Box::new), None))
        };
        Some((0..rank).map(dimension).collect())
    }

    /// `None` where there is no expression.
    pub(super) fn expr(&self, node: &Node) -> Option<Expr> {
        let unknown = || ExprKind::Error(Fault::unsupported(Span::default(), "this kind of expression from a module"));
        (!node.items().is_empty()).then(|| expr(self.expr_kind(node).unwrap_or_else(unknown)))
    }

    fn expr_kind(&self, node: &Node) -> Option<ExprKind> {
        let kind = || Some(Box::new(integer(node.get(1).get(1).number() as i128)));
        let boxed = |index: usize| self.expr(node.get(index)).map(Box::new);
        let elements = || node.get(3).items().iter().map(|element| self.expr(element.get(0)));
        Some(match (node.get(0).text(), node.get(1).get(0).text()) {
            ("CONSTANT", "INTEGER") => ExprKind::Integer(node.get(3).text().parse().ok()?, kind()),
            ("CONSTANT", "LOGICAL") => ExprKind::Logical(node.get(3).number() != 0, kind()),
            ("CONSTANT", "REAL") => ExprKind::Real(real(node.get(3).text())?, kind()),
            ("CONSTANT", "COMPLEX") => {
                let part = |index: usize| Some(Box::new(expr(ExprKind::Real(real(node.get(index).text())?, kind()))));
                ExprKind::Complex(part(3)?, part(4)?)
            }
            ("CONSTANT", "CHARACTER") => ExprKind::Text(characters(node.get(4).text())?),
            ("ARRAY", _) => ExprKind::Array(None, elements().collect::<Option<_>>()?),
            ("STRUCTURE", _) => {
                let null = || expr(apply("null", Vec::new()));
                apply(
                    &key(node.get(1).get(1).number()),
                    elements().map(|value| positional(value.unwrap_or_else(null))).collect(),
                )
            }
            ("NULL", _) => apply("null", Vec::new()),
            ("OP", _) if node.get(3).text() == "PARENTHESES" => ExprKind::Parenthesized(boxed(4)?),
            ("OP", _) => match OPERATORS.iter().find(|(word, _)| *word == node.get(3).text())? {
                ("UPLUS" | "UMINUS" | "NOT", operator) => ExprKind::Unary((*operator).into(), boxed(4)?),
                (_, operator) => ExprKind::Binary((*operator).into(), boxed(4)?, boxed(5)?),
            },
            ("VARIABLE", _) => {
                let variable = expr(ExprKind::Name(self.name_of(node.get(3).number())));
                node.get(4).items().iter().try_fold(variable, |base, reference| self.reference(base, reference))?.kind
            }
            ("FUNCTION", _) => self.call(node)?,
            _ => return None,
        })
    }

    fn reference(&self, base: Expr, reference: &Node) -> Option<Expr> {
        let detail = reference.get(1);
        Some(match (reference.get(0).text(), detail.get(0).text()) {
            ("ARRAY", "FULL") => base,
            ("ARRAY", "ELEMENT") => {
                let subscripts =
                    (0..detail.get(1).number().min(15)).map(|index| self.expr(detail.get(2 + index)).map(positional));
                expr(ExprKind::Apply(Box::new(base), subscripts.collect::<Option<_>>()?))
            }
            ("COMPONENT", _) => {
                let components = self.symbols.get(&detail.number())?.body.get(1).items();
                let name = components
                    .iter()
                    .find(|component| component.get(0).number() == reference.get(2).number())?
                    .get(1)
                    .text();
                if name == "_data" { base } else { expr(ExprKind::Component(Box::new(base), name.into())) }
            }
            _ => return None,
        })
    }

    fn call(&self, node: &Node) -> Option<ExprKind> {
        let id = node.get(3).number();
        let symbol = self.symbols.get(&id)?;
        let mut args: Vec<Argument> =
            node.get(4).items().iter().filter_map(|arg| self.expr(arg.get(1))).map(positional).collect();
        if symbol.name.starts_with("__convert_") {
            return Some(ExprKind::Parenthesized(Box::new(args.pop()?.value)));
        }
        Some(apply(&if symbol.module == "(intrinsic)" { symbol.name.into() } else { key(id) }, args))
    }
}

/// From `0.18@1`, which is hexadecimal digits times a power of 16, to decimal text.
fn real(text: &str) -> Option<crate::Name> {
    let (digits, exponent) = text.trim_start_matches('-').strip_prefix("0.")?.split_once('@')?;
    let digits = digits.get(..digits.len().min(30))?;
    let power = exponent.parse::<i32>().ok()?.checked_sub(digits.len() as i32)?.checked_mul(4)?;
    // In two steps, since the power alone may be out of range.
    let value = u128::from_str_radix(digits, 16).ok()? as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
    Some(format!("{}{value:e}", if text.starts_with('-') { "-" } else { "" }).into())
}

fn characters(mut text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        bytes.extend(plain.bytes());
        let is_code = escape.starts_with('U');
        bytes.push(if is_code { u8::from_str_radix(escape.get(7..9)?, 16).ok()? } else { b'\\' });
        text = escape.get(if is_code { 9 } else { 1 }..)?;
    }
    Some([&bytes[..], text.as_bytes()].concat())
}
