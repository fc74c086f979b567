//! Which function a call reaches: `declare variant`, and the host's pointers to `indirect` functions.

use ompc_abi::device_kind::ANY;
use ompc_ir::{self as ir, BinaryOp, Callee, ExprId, Query, Type};
use ompc_parse::Name;
use ompc_parse::c::ast::Trait;
use ompc_parse::directive::Leaf;
use ompc_source::{Fault, Span};

use super::Lowering;
use super::types::Ty;
use crate::Result;
use crate::omp::selector;

pub struct Variant<'a> {
    pub function: Name,
    pub selector: &'a [Trait],
}

/// A call whose arguments have been evaluated.
pub struct Arguments {
    pub values: Vec<ExprId>,
    pub types: Vec<Ty>,
    pub result: Option<Type>,
    pub span: Span,
}

impl Lowering<'_, '_> {
    /// The variants of `base` that may apply here, best first, each with the kinds of device that it is for.
    fn variants_of(&mut self, base: &Name, span: Span) -> Result<Vec<(Name, u32)>> {
        let nesting =
            [&[Leaf::Target], self.cx.nesting.strip_prefix(&[Leaf::Target]).unwrap_or(&self.cx.nesting)].concat();
        let declared = self.variants.get(base).into_iter().flatten();
        let matches: Vec<_> = declared
            .filter_map(|it| {
                Some((it.function.clone(), selector::evaluate(|it| self.text(it.span).into(), it.selector, &nesting)?))
            })
            .collect();
        let mut ranked = Vec::new();
        for (function, found) in matches {
            if found.target.is_some() {
                return Err(Fault::unsupported(span, "a variant that `target_device` selects, in device code,"));
            }
            let mut constants =
                |exprs: Vec<_>| exprs.into_iter().map(|it| self.constant_integer(it)).collect::<Result<Vec<_>>>();
            if !constants(found.conditions)?.contains(&0) {
                ranked.push((
                    constants(found.scores)?.into_iter().fold(found.score, i64::saturating_add),
                    function,
                    found.kinds,
                ));
            }
        }
        ranked.sort_by_key(|variant| std::cmp::Reverse(variant.0));
        Ok(ranked.into_iter().map(|(_, function, kinds)| (function, kinds)).collect())
    }

    pub fn call_by_name(&mut self, base: &Name, arguments: &Arguments) -> Result<Option<ExprId>> {
        let mut choices = self.variants_of(base, arguments.span)?;
        choices.push((base.clone(), ANY));
        let result = arguments.result.map(|ty| self.cx.b.temporary(ty));
        self.call_first_of(&choices, ANY, arguments, result)?;
        Ok(result.map(|local| self.cx.b.get(local)))
    }

    /// `left` is the kinds of device that no earlier choice has taken.
    fn call_first_of(
        &mut self,
        choices: &[(Name, u32)],
        left: u32,
        arguments: &Arguments,
        result: Option<ir::LocalId>,
    ) -> Result<()> {
        let (b, Arguments { values, types, span, .. }) = (self.b(), arguments);
        let Some(((function, kinds), rest)) = choices.split_first() else { return Ok(()) };
        if kinds & left == 0 {
            return self.call_first_of(rest, left, arguments, result);
        }
        let (callee, location) = (Callee::Direct(self.reach(function, types, *span)?), self.cx.locate(*span));
        let call = ir::Stmt::Call { result, callee, args: values.clone(), location };
        if left & !kinds == 0 {
            b.emit(call);
        } else {
            let applies =
                b.nonzero(b.binary(BinaryOp::And, b.push(ir::Expr::Query(Query::DeviceKind)), b.i32(*kinds as i32)));
            b.branch(applies, vec![call], b.block(|| self.call_first_of(rest, left & !kinds, arguments, result))?);
        }
        Ok(())
    }

    /// The device's pointer to a function, where `pointer` is the host's and the function is `indirect`.
    pub fn device_function(&mut self, pointer: ExprId, span: Span) -> Result<ExprId> {
        let b = self.b();
        let mut pointer = b.keep(pointer);
        for name in self.indirect.clone() {
            let symbol = format!("ompc_pointer_{}_{}", ir::stable_hash(name.as_bytes()), self.cx.unit.tag);
            if self.cx.unit.find_global(&symbol).is_none() {
                let definition =
                    format!("void (*{symbol})(void) __attribute__((visibility(\"hidden\"))) = (void (*)(void)){name};");
                self.cx.unit.plan.appendix.push(definition);
            }
            let storage =
                ir::Storage::Device { init: ir::Initializer::HostValue, host: Some(symbol.clone()), declared: None };
            let on_host = self.cx.unit.add_global(ir::Global {
                name: symbol,
                source_name: name.to_string(),
                size: 8,
                align: 8,
                storage,
            });
            let on_device = self.function_place(&name, span)?.address;
            pointer = b.keep(b.select(b.eq(pointer, b.load(Type::Ptr, b.global(on_host))), on_device, pointer));
        }
        Ok(pointer)
    }
}
