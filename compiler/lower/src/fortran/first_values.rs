//! The values that `-finit-local-zero` and its kin give to local variables.

use ompc_ir::Type;
use ompc_source::Span;

use super::types::Ty;
use super::{Lowering, Object, Repr, Value};
use crate::Result;
use crate::build::Complex;

#[derive(Clone, Copy, Debug, Default)]
pub struct FirstValues {
    pub integer: Option<i64>,
    pub real: Option<f64>,
    pub logical: Option<bool>,
    pub character: Option<u8>,
    /// `-finit-derived`
    pub reach_components: bool,
}

impl Lowering<'_, '_> {
    /// Default initialization comes afterwards, and so wins.
    pub fn give_first_value(&mut self, object: &Object, span: Span) -> Result<()> {
        let (b, values) = (self.b(), self.options.first_values);
        let value = match &object.ty {
            _ if object.indirection.is_some() => None,
            Ty::Integer(_) => values.integer.map(|it| Value::number(Ty::Integer(Type::I64), b.i64(it))),
            &Ty::Real(ty) => values.real.map(|it| Value::number(object.ty.clone(), b.float(ty, it))),
            &Ty::Complex(ty) => values
                .real
                .map(|it| b.float(ty, it))
                .map(|part| Value { ty: object.ty.clone(), repr: Repr::Complex(Complex { re: part, im: part }) }),
            Ty::Logical(_) => values.logical.map(|it| self.logical(b.truth(it))),
            Ty::Character => {
                values.character.into_iter().for_each(|code| b.fill(object.address, code, self.byte_size(object), 1));
                None
            }
            Ty::Derived(derived) if values.reach_components => {
                return self.each_index(&Value::from(object.clone()).extents(), &mut |this, index| {
                    let element = this.element_of(object, index);
                    // Device code cannot read a component that it cannot name.
                    derived.components.iter().try_for_each(|component| {
                        this.component_of(&element, component, span)
                            .map_or(Ok(()), |it| this.give_first_value(&it, span))
                    })
                });
            }
            _ => None,
        };
        value.map_or(Ok(()), |value| self.copy_elements(&object.clone().into(), &value, None, span))
    }
}
