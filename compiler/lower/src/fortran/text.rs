//! Character values.

use ompc_ir::{ExprId, Stmt, Type};
use ompc_source::Span;

use super::types::Ty;
use super::{Lowering, Object, Value};
use crate::Result;

impl Lowering<'_, '_> {
    pub fn text_literal(&mut self, mut bytes: Vec<u8>) -> Value {
        let (b, length) = (self.b(), bytes.len() as u64);
        bytes.resize(bytes.len().max(1), b' ');
        Object::scalar(Ty::Character, Some(b.size(length)), b.global(self.cx.unit.constant(bytes, 1))).into()
    }

    pub fn character_at(&self, text: &Object, index: ExprId) -> ExprId {
        let b = &self.cx.b;
        b.unsigned(Type::I32, b.load(Type::I8, b.offset(text.address, index)))
    }

    /// Cuts or pads with blanks.
    pub fn assign_text(&self, target: &Object, source: &Object) {
        let (b, target, source) = (&self.cx.b, self.fixed(target), self.fixed(source));
        let (room, size) =
            (self.element_size(&target), b.keep(b.min(self.element_size(&target), self.element_size(&source))));
        match b.as_int(size) {
            Some(0) => {}
            Some(1) => b.store(target.address, b.load(Type::I8, source.address)),
            _ => b.emit(Stmt::Copy { to: target.address, from: source.address, size, align: 1, may_overlap: true }),
        }
        if b.as_int(b.sub(room, size)) != Some(0) {
            b.fill(b.offset(target.address, size), b' ', b.sub(room, size), 1);
        }
    }

    pub fn concatenate(&self, first: &Object, second: &Object, span: Span) -> Result<Object> {
        let (b, split) = (&self.cx.b, self.element_size(first));
        let joined = self.temporary(&Ty::Character, Some(b.add(split, self.element_size(second))), &[], span);
        self.assign_text(&joined, first);
        self.assign_text(&Object::scalar(Ty::Character, second.length, b.offset(joined.address, split)), second);
        Ok(joined)
    }

    /// The first index below `count` at which `test` holds, or the last with `backwards`; -1 if there is none.
    pub fn search(
        &self,
        count: ExprId,
        backwards: ExprId,
        span: Span,
        test: impl FnOnce(ExprId) -> Result<ExprId>,
    ) -> Result<ExprId> {
        let b = &self.cx.b;
        let (found, done, count) = (b.temporary(Type::I64), b.label(), b.keep(count));
        b.repeat(count, |step| {
            b.set(found, b.select(backwards, b.sub(b.sub(count, b.i64(1)), step), step));
            b.goto_if(test(b.get(found))?, done, span);
            Ok(())
        })?;
        b.set(found, b.i64(-1));
        b.place(done);
        Ok(b.get(found))
    }

    /// An `I32` with the sign of `first - second`, the shorter padded with blanks.
    pub fn compare_text(&self, first: &Object, second: &Object, span: Span) -> Result<ExprId> {
        let (b, first, second) = (&self.cx.b, self.fixed(first), self.fixed(second));
        let padded = |text: &Object, index| {
            let character = b.temporary(Type::I32);
            b.set(character, b.i32(b' '.into()));
            b.branch(
                b.lt(index, self.element_size(text)),
                vec![Stmt::Set(character, self.character_at(text, index))],
                Vec::new(),
            );
            b.get(character)
        };
        let order = b.temporary(Type::I32);
        b.set(order, b.i32(0));
        self.search(b.max(self.element_size(&first), self.element_size(&second)), b.truth(false), span, |index| {
            b.set(order, b.sub(padded(&first, index), padded(&second, index)));
            Ok(b.nonzero(b.get(order)))
        })?;
        Ok(b.get(order))
    }

    /// The index of the first character that is not a blank, or of the last; -1 if all are.
    pub fn non_blank(&self, text: &Object, backwards: bool, span: Span) -> Result<ExprId> {
        let b = &self.cx.b;
        self.search(self.element_size(text), b.truth(backwards), span, |index| {
            Ok(b.ne(self.character_at(text, index), b.i32(b' '.into())))
        })
    }
}
