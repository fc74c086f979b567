//! `declare reduction`.

use ompc_ir::{self as ir, Combiner, Type};
use ompc_parse::c::ast::{DeclaredReduction, Expr, ReductionStart};
use ompc_source::Span;

use super::list_items::root_of;
use super::types::Ty;
use super::{Lowering, Place};
use crate::Result;
use crate::build::Builder;
use crate::omp::Private;

impl<'a> Lowering<'_, 'a> {
    pub fn declare_reduction(&mut self, declared: &'a DeclaredReduction) {
        self.scopes.iter_mut().rev().take(1).for_each(|scope| scope.reductions.push(declared));
    }

    /// If the user declared this reduction for the item's type, starts the private copy and gives the combiner.
    pub fn start_declared_reduction(
        &mut self,
        name: &str,
        item: &'a Expr,
        private: &Private,
    ) -> Result<Option<Combiner>> {
        let Some(root) = root_of(item) else { return Ok(None) };
        let variable = self.dry_run(|this| this.named_place(root, item.span))?.ty;
        let ty = variable.pointee().filter(|_| item.name().is_none()).unwrap_or(&variable).innermost().unqualified();
        let Some((depth, declared)) = self.find_reduction(name, &ty, item.span)? else { return Ok(None) };
        let (b, span, size) = (self.b(), item.span, ty.size(item.span)?);
        let start =
            self.reduction_function(depth, &ty, ["omp_priv", "omp_orig"], span, |this, copy| {
                match &declared.initializer {
                    Some(ReductionStart::Value(value)) => this.initialize(copy, value),
                    Some(ReductionStart::Call(call)) => {
                        this.give_defaults(copy, span).and_then(|()| this.value(call)).map(drop)
                    }
                    None => {
                        this.cx.b.fill(copy.address, 0, this.cx.b.size(size), ty.align());
                        this.give_defaults(copy, span)
                    }
                }
            })?;
        b.repeat(private.count, |index| {
            let args = [private.address, private.original].map(|first| b.offset(first, b.mul(index, b.size(size))));
            b.call(ir::Callee::Direct(start), args.to_vec(), None, self.cx.locate(span));
            Ok(())
        })?;
        let combine = |this: &mut Self, _: &Place| this.value(&declared.combiner).map(drop);
        let function = self.reduction_function(depth, &ty, ["omp_out", "omp_in"], span, combine)?;
        Ok(Some(Combiner::Function { function, size, align: ty.align() }))
    }

    /// Also gives how many scopes were open at its declaration.
    fn find_reduction(&mut self, name: &str, ty: &Ty, span: Span) -> Result<Option<(usize, &'a DeclaredReduction)>> {
        let all =
            (1..).zip(&self.scopes).flat_map(|(depth, scope)| scope.reductions.iter().map(move |&it| (depth, it)));
        let mut found = Vec::new();
        for (depth, declared) in all.filter(|(_, it)| *it.name == *name).collect::<Vec<_>>() {
            for listed in &declared.types {
                if self.dry_run(|this| this.type_name(listed))?.unqualified().is_compatible(ty) {
                    found.push((depth, declared));
                }
            }
        }
        if self.is_cxx() && matches!(found[..], [.., (1, _), (1, _)]) {
            return Err(super::cxx::declared_in_several_namespaces("reduction", ty, span));
        }
        Ok(found.pop())
    }

    /// A function of the addresses of two variables, in the scope of the declaration.
    fn reduction_function(
        &mut self,
        depth: usize,
        ty: &Ty,
        names: [&str; 2],
        span: Span,
        body: impl FnOnce(&mut Self, &Place) -> Result<()>,
    ) -> Result<ir::FuncId> {
        let name = self.cx.unit.unique_symbol(names[0], span);
        let b = Builder::new(ir::Function::new(name, "declare reduction".into(), self.cx.locate(span)));
        let outer = (std::mem::replace(&mut self.cx.b, b.clone()), self.cx.site.take(), self.scopes.split_off(depth));
        let result = self.scoped(|this| {
            let places = names.map(|name| {
                let place = Place::new(b.get(b.param(name, Type::Ptr)), ty.clone());
                this.bind(&name.into(), place.clone(), None);
                place
            });
            body(this, &places[0])
        });
        (self.cx.b, self.cx.site) = (outer.0, outer.1);
        self.scopes.extend(outer.2);
        result?;
        Ok(self.cx.unit.add_function(b.finish()?))
    }
}
