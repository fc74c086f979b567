//! `printf`, `assert` and `exit`. The host carries them out after the kernel.

use ompc_ir::{Item, MessageKind, Stmt, Type};
use ompc_parse::c::ast::{Expr, ExprKind};
use ompc_source::Span;

use super::call::default_promotion;
use super::literal::string_bytes;
use super::types::{Kind, Ty};
use super::{Lowering, Value};
use crate::Result;

impl<'a> Lowering<'_, 'a> {
    pub fn reporting_function(&mut self, name: &str, args: &'a [Expr], span: Span) -> Result<Option<Value>> {
        let b = self.b();
        let (kind, items) = match (name, args) {
            ("printf", [format, rest @ ..]) => (MessageKind::Printf, self.printf_items(format, rest)?),
            ("fprintf", [stream, format, rest @ ..]) if is_stream(stream, "stdout") => {
                (MessageKind::Printf, self.printf_items(format, rest)?)
            }
            ("fprintf", [stream, format, rest @ ..]) if is_stream(stream, "stderr") => {
                let items = self.printf_items(format, rest)?;
                (MessageKind::Callback(self.error_printer(&items, &args[1..], span)?), items)
            }
            // Output appears when the region ends.
            ("fflush", [stream]) if is_stream(stream, "stdout") || is_stream(stream, "stderr") => {
                return Ok(Some(Value::scalar(Ty::int(), b.unfolded(b.i32(0)))));
            }
            ("puts", [text]) => {
                (MessageKind::Printf, vec![self.literal_item(b"%s\n".to_vec()), self.string_item(text)?])
            }
            ("putchar", [c]) => {
                (MessageKind::Printf, vec![self.literal_item(b"%c".to_vec()), Item::Word(self.integer_value(c)?)])
            }
            ("__assert_fail", [text, ..]) => {
                (MessageKind::Failure("assertion failed:".into()), vec![self.string_item(text)?])
            }
            ("abort" | "trap" | "unreachable", []) => {
                (MessageKind::Failure(format!("`{name}` was called")), Vec::new())
            }
            ("exit" | "_Exit", [status]) => (MessageKind::Exit, vec![Item::Word(self.integer_value(status)?)]),
            _ => return Ok(None),
        };
        // The host formats the text later, so its length is not known here.
        let prints = matches!(kind, MessageKind::Printf | MessageKind::Callback(_));
        let value = if prints { Value::scalar(Ty::int(), b.unfolded(b.i32(0))) } else { Value::void() };
        if !self.dry {
            b.emit(Stmt::Report { message: self.cx.unit.message(kind, span), items });
        }
        Ok(Some(value))
    }

    fn literal_item(&mut self, bytes: Vec<u8>) -> Item {
        let length = self.cx.b.size(bytes.len() as u64);
        Item::Bytes(self.string_object(bytes).address, length)
    }

    fn string_item(&mut self, text: &'a Expr) -> Result<Item> {
        if let ExprKind::String(pieces) = &text.kind {
            return Ok(self.literal_item(string_bytes(pieces, text.span)?));
        }
        let b = self.b();
        let start = b.keep(self.scalar_value(text, &Ty::void().pointer())?);
        let (length, done) = (b.temporary(Type::I64), b.label());
        b.set(length, b.i64(0));
        b.emit(Stmt::Loop(b.block(|| {
            b.goto_if(b.not(b.nonzero(b.load(Type::I8, b.offset(start, b.get(length))))), done, text.span);
            b.set(length, b.add(b.get(length), b.i64(1)));
            Ok(())
        })?));
        b.place(done);
        Ok(Item::Bytes(start, b.get(length)))
    }

    fn printf_items(&mut self, format: &'a Expr, args: &'a [Expr]) -> Result<Vec<Item>> {
        let b = self.b();
        let conversions = match &format.kind {
            ExprKind::String(pieces) => conversions(&string_bytes(pieces, format.span)?),
            _ => Vec::new(),
        };
        let mut items = vec![self.string_item(format)?];
        for (index, arg) in args.iter().enumerate() {
            let ty = default_promotion(&self.type_of(arg)?.decayed());
            let is_text =
                conversions.get(index).map_or(ty.pointee().and_then(Ty::scalar) == Some(Type::I8), |&c| c == b's');
            items.push(match ty.kind() {
                Kind::Pointer(_) if is_text => self.string_item(arg)?,
                Kind::Integer(..) => Item::Word(b.keep(self.integer_value(arg)?)),
                _ => Item::Word(b.keep(b.bits(self.scalar_value(arg, &ty)?))),
            });
        }
        Ok(items)
    }

    /// Adds a host function that passes a record's items on to `fprintf(stderr, ...)`, and gives its name.
    fn error_printer(&mut self, items: &[Item], args: &'a [Expr], span: Span) -> Result<String> {
        let (mut copies, mut passed) = (String::new(), Vec::new());
        for (index, (item, arg)) in items.iter().zip(args).enumerate() {
            let word = match default_promotion(&self.type_of(arg)?.decayed()).scalar() {
                Some(Type::F64) => "double",
                Some(Type::I32) => "int",
                _ => "long",
            };
            if let Item::Bytes(..) = item {
                copies += &format!(
                    "char s{index}[n[{index}] + 1]; __builtin_memcpy(s{index}, p[{index}], n[{index}]); s{index}[n[{index}]] = 0; "
                );
            }
            passed.push(if let Item::Bytes(..) = item {
                format!("s{index}")
            } else {
                format!("*({word} *)p[{index}]")
            });
        }
        let (symbol, passed) = (self.cx.unit.unique_symbol("print", span), passed.join(", "));
        let definition = format!("void {symbol}(void **p, long *n) {{ {copies}fprintf(stderr, {passed}); }}");
        self.cx.unit.plan.appendix.extend((!self.dry).then_some(definition));
        Ok(symbol)
    }
}

fn is_stream(expr: &Expr, name: &str) -> bool {
    expr.name().is_some_and(|own| **own == *name)
}

/// The conversion letter for each argument of a printf format; `*` for a width or precision.
fn conversions(format: &[u8]) -> Vec<u8> {
    let mut letters = Vec::new();
    let mut in_conversion = false;
    for &byte in format {
        if byte == b'%' {
            in_conversion = !in_conversion;
        } else if in_conversion && (byte == b'*' || byte.is_ascii_alphabetic() && !b"hlLqjzt".contains(&byte)) {
            letters.push(byte);
            in_conversion = byte == b'*';
        }
    }
    letters
}
