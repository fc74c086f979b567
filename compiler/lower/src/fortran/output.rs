//! PRINT, WRITE and STOP. The host carries them out after the kernel, with the user's own Fortran library.

use ompc_ir::{Item, MessageKind, Stmt};
use ompc_parse::fortran::ast::{self, Expr, ExprKind, Specification, StmtKind, Write};
use ompc_source::{Fault, Span, encode};

use super::types::Ty;
use super::{Lowering, Value};
use crate::Result;
use crate::plan::{PrintedItem, Printer, PrinterAction};

impl<'a> Lowering<'_, 'a> {
    pub fn write(&mut self, write: &'a Write, span: Span) -> Result<()> {
        let unit = write
            .unit
            .as_ref()
            .map(|unit| self.constant_integer(unit).ok().filter(|unit| matches!(unit, 0 | 6)).ok_or(unit.span));
        let unit = unit
            .transpose()
            .map_err(|span| Fault::unsupported(span, "writing to a file or a variable in device code"))?;
        let advance = write.advance.as_ref().map(|advance| self.constant_text(advance)).transpose()?;
        let advance = advance.is_none_or(|text| !text.to_ascii_lowercase().starts_with(b"no"));
        let mut values = Vec::new();
        match &write.format {
            Some(Expr { kind: ExprKind::Integer(label, _), span }) => {
                values.push(self.format_statement(*label, *span)?)
            }
            Some(format) => values.push(self.value(format)?),
            None => {}
        }
        for item in &write.items {
            values.push(match item.kind {
                ExprKind::ImpliedDo(..) => self.implied_output(item)?,
                _ => self.value(item)?,
            });
        }
        self.report(PrinterAction::Write { unit, formatted: write.format.is_some(), advance }, &values, span)
    }

    /// An implied DO is printed as an array, which it can be only if its items agree in type.
    fn implied_output(&mut self, item: &'a Expr) -> Result<Value> {
        let (mut leaves, mut types) = (vec![item], Vec::new());
        while let Some(leaf) = leaves.pop() {
            match &leaf.kind {
                ExprKind::ImpliedDo(inner, _) => leaves.extend(inner),
                _ => types.push(self.statically(|this| Ok(this.value(leaf)?.ty))?),
            }
        }
        if types.iter().any(|ty| *ty != types[0]) {
            return Err(Fault::unsupported(item.span, "an implied DO over items of different types in device output"));
        }
        self.array_constructor(None, std::slice::from_ref(item), item.span).map(Value::from)
    }

    fn format_statement(&mut self, label: i128, span: Span) -> Result<Value> {
        let mut found = None;
        ast::walk(self.scopes[self.enclosing_unit(self.scope)].body, &mut |stmt| match &stmt.kind {
            StmtKind::Specification(Specification::Format(text)) if stmt.label.map(i128::from) == Some(label) => {
                found = Some(text)
            }
            _ => {}
        });
        let text = found.ok_or_else(|| Fault::invalid(span, format!("there is no FORMAT statement {label}")))?;
        Ok(self.text_literal(encode(text)))
    }

    pub fn stop(&mut self, is_error: bool, code: Option<&'a Expr>, span: Span) -> Result<()> {
        let code = code.map(|code| self.value(code)).transpose()?;
        self.report(PrinterAction::Stop { is_error }, code.as_slice(), span)?;
        // The host's STOP ends the program; this stops the thread.
        let message = self.cx.unit.message(MessageKind::Exit, span);
        self.cx.b.emit(Stmt::Report { message, items: vec![Item::Word(self.cx.b.i64(1))] });
        Ok(())
    }

    fn report(&mut self, action: PrinterAction, values: &[Value], span: Span) -> Result<()> {
        let (mut items, mut printed) = (Vec::new(), Vec::new());
        for value in values {
            printed.push(match &value.ty {
                Ty::Character if value.rank() == 0 => PrintedItem::Text,
                Ty::Character | Ty::Derived(_) | Ty::Address | Ty::HostOnly(..) => {
                    return Err(Fault::unsupported(
                        span,
                        "printing a derived type or an array of characters in device code",
                    ));
                }
                ty => PrintedItem::Values { type_spec: ty.to_string(), size: ty.size() },
            });
            let object = match value.object() {
                Some(object) if object.is_contiguous && (value.rank() > 0 || value.ty == Ty::Character) => {
                    object.clone()
                }
                _ => self.copy_of(value, span)?,
            };
            items.push(Item::Bytes(object.address, self.byte_size(&object)));
        }
        let symbol = self.cx.unit.unique_symbol("print", span);
        let message = self.cx.unit.message(MessageKind::Callback(symbol.clone()), span);
        self.cx.unit.plan.printers.push(Printer { symbol, action, items: printed, span });
        self.cx.b.emit(Stmt::Report { message, items });
        Ok(())
    }
}
