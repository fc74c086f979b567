//! How expressions and handles are spelt.

use cranelift_entity::EntityRef;

use super::forms::{Fields, Form, expected};
use super::tree::Node;
use super::{Reader, Writer};
use crate::*;

fn mask(ty: Type) -> u64 {
    u64::MAX >> (64 - 8 * ty.size())
}

fn write_constant(ty: Type, bits: u64) -> String {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    let unused = 64 - 8 * ty.size();
    match ty {
        Type::F32 if !single.is_nan() => format!("{single:?}"),
        Type::F64 if !double.is_nan() => format!("{double:?}"),
        Type::F32 | Type::F64 => format!("{bits:#x}"),
        _ => ((bits << unused) as i64 >> unused).to_string(),
    }
}

fn read_constant(ty: Type, text: &str) -> Option<u64> {
    match ty {
        _ if let Some(digits) = text.strip_prefix("0x") => u64::from_str_radix(digits, 16).ok(),
        Type::F32 => Some(text.parse::<f32>().ok()?.to_bits().into()),
        Type::F64 => Some(text.parse::<f64>().ok()?.to_bits()),
        _ => Some(text.parse::<i64>().ok()? as u64 & mask(ty)),
    }
}

impl Form for Expr {
    fn write(&self, writer: &Writer) -> Node {
        let mut items = match self {
            Expr::Const(ty, bits) => {
                return Node::atom(format!("{}:{}", format!("{ty:?}").to_lowercase(), write_constant(*ty, *bits)));
            }
            Expr::Get(local) => return local.write(writer),
            Expr::Query(query) => return query.write(writer),
            Expr::Address(local) => vec![Node::atom("address"), local.write(writer)],
            Expr::Global(global) => vec![Node::atom("global"), global.write(writer)],
            Expr::Function(function) => vec![Node::atom("function"), function.write(writer)],
            Expr::Load(ty, _) => vec![Node::atom("load"), ty.write(writer)],
            Expr::Offset(..) => vec![Node::atom("offset")],
            Expr::Select(..) => vec![Node::atom("select")],
            Expr::Unary(op, _) => vec![op.write(writer)],
            Expr::Binary(op, ..) => vec![op.write(writer)],
            Expr::Compare(op, ..) => vec![op.write(writer)],
            Expr::Cast(op, ty, _) => vec![op.write(writer), ty.write(writer)],
            Expr::Math(function, ty, _) => vec![Node::atom(function.name()), ty.write(writer)],
        };
        items.extend(self.operands().into_iter().map(|operand| operand.write(writer)));
        Node::Form(items)
    }

    fn read(node: &Node, reader: &mut Reader) -> Result<Expr, String> {
        let mut fields = Fields::of(node)?;
        let tag = Node::atom(fields.tag);
        let expr = match fields.tag {
            name if name.starts_with('%') => Expr::Get(LocalId::read(&tag, reader)?),
            constant if let Some((ty, value)) = constant.split_once(':') => {
                let ty = Type::read(&Node::atom(ty), reader)?;
                let Some(bits) = read_constant(ty, value) else { return expected("a constant", node) };
                Expr::Const(ty, bits)
            }
            "address" => Expr::Address(fields.next(reader)?),
            "global" => Expr::Global(fields.next(reader)?),
            "function" => Expr::Function(fields.next(reader)?),
            "load" => Expr::Load(fields.next(reader)?, fields.next(reader)?),
            "offset" => Expr::Offset(fields.next(reader)?, fields.next(reader)?),
            "select" => Expr::Select(fields.next(reader)?, fields.next(reader)?, fields.next(reader)?),
            _ if let Ok(op) = Form::read(&tag, reader) => Expr::Binary(op, fields.next(reader)?, fields.next(reader)?),
            _ if let Ok(op) = Form::read(&tag, reader) => Expr::Cast(op, fields.next(reader)?, fields.next(reader)?),
            _ if let Ok(op) = Form::read(&tag, reader) => Expr::Compare(op, fields.next(reader)?, fields.next(reader)?),
            _ if let Ok(op) = Form::read(&tag, reader) => Expr::Unary(op, fields.next(reader)?),
            _ if let Ok(query) = Form::read(&tag, reader) => Expr::Query(query),
            name if let Some(function) = MathFn::from_name(name) => {
                let ty = fields.next(reader)?;
                Expr::Math(function, ty, (0..function.arity()).map(|_| fields.next(reader)).collect::<Result<_, _>>()?)
            }
            _ => return expected("an expression", node),
        };
        fields.end(expr)
    }
}

impl Form for ExprId {
    fn write(&self, writer: &Writer) -> Node {
        match (writer.named.get(self), writer.function.and_then(|function| function.exprs.get(*self))) {
            (Some(number), _) => Node::atom(format!("${number}")),
            (None, Some(expr)) => expr.write(writer),
            (None, None) => Node::atom(self),
        }
    }

    fn read(node: &Node, reader: &mut Reader) -> Result<ExprId, String> {
        if let Node::Atom(name) = node
            && let Some(&expr) = reader.body.named.get(name)
        {
            return Ok(expr);
        }
        let expr = Expr::read(node, reader)?;
        Ok(reader.body.exprs.push(expr))
    }
}

/// The part of a local's name that its handle can show.
pub fn plain_name(name: &str) -> &str {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if plain && !name.starts_with(|c: char| c.is_ascii_digit()) { name } else { "" }
}

impl Form for LocalId {
    fn write(&self, writer: &Writer) -> Node {
        let local = writer.function.and_then(|function| function.locals.get(*self));
        match local.map_or("", |local| plain_name(&local.name)) {
            "" => Node::atom(format!("%{}", self.index())),
            name => Node::atom(format!("%{name}.{}", self.index())),
        }
    }

    fn read(node: &Node, reader: &mut Reader) -> Result<LocalId, String> {
        match node {
            Node::Atom(name) if let Some(&local) = reader.body.locals.get(name) => Ok(local),
            _ => expected("a declared local", node),
        }
    }
}

impl Form for Label {
    fn write(&self, writer: &Writer) -> Node {
        let mut numbers = writer.labels.borrow_mut();
        let next = numbers.len();
        Node::atom(format!("^{}", numbers.entry(*self).or_insert(next)))
    }

    fn read(node: &Node, reader: &mut Reader) -> Result<Label, String> {
        let next = Label::new(reader.body.labels.len());
        match node {
            Node::Atom(name) if name.starts_with('^') => Ok(*reader.body.labels.entry(name.clone()).or_insert(next)),
            _ => expected("a label", node),
        }
    }
}

impl Form for MessageId {
    fn write(&self, _: &Writer) -> Node {
        Node::atom(self.index())
    }

    fn read(node: &Node, reader: &mut Reader) -> Result<MessageId, String> {
        let index = u32::read(node, reader)?;
        if index < reader.messages { Ok(MessageId::from_u32(index)) } else { expected("a message's number", node) }
    }
}

macro_rules! named_handles {
    ($($type:ident $table:ident $what:literal,)*) => {$(
        impl Form for $type {
            fn write(&self, writer: &Writer) -> Node {
                writer.module.$table.get(*self).map_or(Node::atom(self), |item| item.name.write(writer))
            }

            fn read(node: &Node, reader: &mut Reader) -> Result<$type, String> {
                let name = String::read(node, reader)?;
                reader.$table.get(&name).map_or_else(|| expected($what, node), |&handle| Ok(handle))
            }
        }
    )*};
}

named_handles! {
    FuncId functions "a function's name",
    GlobalId globals "a global's name",
}
