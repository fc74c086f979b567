//! The summary of Fortran's designators, expressions and calls.

use ompc_parse::fortran::ast::{self, Attribute, ExprKind};
use ompc_source::Span;
use ompc_summary::*;

use super::Outline;
use super::variables::class;
use crate::fortran::Indirection;
use crate::fortran::intrinsics::is_known;
use crate::fortran::scope::Role;
use crate::fortran::types::Ty;
use crate::omp::summary::Summariser;

pub struct Designator {
    pub access: Access,
    /// For a whole allocatable or pointer, what holds its address.
    pub slot: Option<Access>,
    pub ty: Option<Ty>,
    pub rank: usize,
}

/// Intrinsic functions that do not read their argument's value.
#[rustfmt::skip]
const INQUIRIES: &[&str] = &[
    "shape", "len", "allocated", "associated", "present", "rank", "is_contiguous", "storage_size", "sizeof", "c_sizeof",
    "kind", "digits", "epsilon", "huge", "tiny", "precision", "range", "radix", "bit_size", "size", "lbound", "ubound",
    "maxexponent", "minexponent", "null", "ieee_value", "new_line",
];
#[rustfmt::skip]
const HOST_INTRINSICS: &[&str] = &[
    "random_number", "random_seed", "cpu_time", "system_clock", "date_and_time", "get_command_argument", "getarg",
    "command_argument_count", "iargc", "get_environment_variable", "flush", "exit", "abort", "sleep", "rand",
];

impl<'a> Outline<'_, '_, 'a> {
    pub fn designator(&mut self, expr: &'a ast::Expr) -> Option<Designator> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Name(name) => {
                let entity = self.lowering.resolve(name, span).ok()?;
                let id = self.variable(entity)?;
                let (access, variable) = (self.sketch.whole(id, span), &self.sketch.summary.variables[id]);
                let is_indirect = !matches!(variable.kind, Kind::Plain(_));
                let slot =
                    is_indirect.then(|| Access { place: Place::Variable(id), class: variable.slot_class(), span });
                let rank = variable.rank();
                let ty = self
                    .associates
                    .get(&entity)
                    .map_or_else(|| self.lowering.type_of(entity).ok(), |(ty, _)| ty.clone());
                Some(Designator { access, slot, ty, rank })
            }
            ExprKind::Apply(base, subscripts) => {
                if base.name().is_some_and(|name| self.lowering.lookup(name).is_none()) {
                    return None;
                }
                let array = self.designator(base)?;
                let is_range = |argument: &&ast::Argument| matches!(argument.value.kind, ExprKind::Range(..));
                let rank = subscripts.iter().filter(is_range).count();
                if array.rank != subscripts.len() || array.rank == 0 {
                    // A substring stands for its whole string.
                    return (array.ty == Some(Ty::Character) && rank == 1)
                        .then_some(Designator { slot: None, ..array });
                }
                let subscripts = subscripts.iter().map(|subscript| self.subscript(&subscript.value)).collect();
                let access =
                    Access { place: Place::Part(Box::new(array.access.place), subscripts), span, ..array.access };
                Some(Designator { access, slot: None, ty: array.ty, rank })
            }
            ExprKind::Component(owner, name) => {
                let owner = self.designator(owner)?;
                let Some(Ty::Derived(derived)) = &owner.ty else { return None };
                let component = derived.components.iter().find(|component| component.name == *name)?.clone();
                let ty = self.lowering.type_of(component.entity).ok()?;
                let (layout, entity) = (self.layout(component.entity, &ty), &self.lowering.entities[component.entity]);
                let (indirection, own_rank) = (entity.indirection(), entity.rank());
                let size = if indirection.is_some() { Expr::Integer(8) } else { layout.element_size.clone() };
                let (base, name) = (Box::new(owner.access.place), name.to_string());
                let place = Place::Member { base, name, offset: component.offset as i64, size: Box::new(size) };
                let slot = indirection.map(|indirection| {
                    let class = if indirection == Indirection::Pointer { Class::Pointer } else { Class::Owner };
                    Access { place: place.clone(), class, span }
                });
                let place = match &slot {
                    Some(slot) => Place::target(slot.clone().load(), layout.element_size, own_rank),
                    None if own_rank > 0 => place.shaped(layout),
                    None => place,
                };
                let rank = if own_rank > 0 { own_rank } else { owner.rank };
                Some(Designator { access: Access { place, class: class(&ty), span }, slot, ty: Some(ty), rank })
            }
            _ => None,
        }
    }

    fn subscript(&mut self, subscript: &'a ast::Expr) -> Subscript {
        let ExprKind::Range(first, last, step) = &subscript.kind else {
            return Subscript::Index(self.value(subscript));
        };
        let [first, last, step] = [first, last, step].map(|part| part.as_deref().map(|part| self.value(part)));
        Subscript::Range { first, last, step }
    }

    pub fn expression(&mut self, expr: &'a ast::Expr) -> Expr {
        if self.sketch.is_exhausted() {
            return Expr::UNKNOWN;
        }
        if let Some(found) = self.designator(expr) {
            return found.access.load();
        }
        match &expr.kind {
            ExprKind::Integer(value, _) => i64::try_from(*value).map_or(Expr::UNKNOWN, Expr::Integer),
            ExprKind::Logical(value, _) => Expr::Integer(i64::from(*value)),
            ExprKind::Name(_) => self.lowering.constant_integer(expr).map_or(Expr::UNKNOWN, Expr::Integer),
            ExprKind::Parenthesized(inner) => self.value(inner),
            ExprKind::Apply(callee, arguments) => self.reference(callee, arguments, true, expr.span),
            ExprKind::Component(owner, _) => {
                Expr::Unknown(Vec::from_iter(self.designator(owner).map(|found| found.access.place.address())))
            }
            ExprKind::Unary(operator, operand) => match (&**operator, self.value(operand)) {
                ("+", value) => value,
                ("-", value) => Expr::Integer(0).with(Operator::Subtract, value),
                (".not.", value) => value.with(Operator::Equal, Expr::Integer(0)),
                (_, value) => Expr::Unknown(vec![value]),
            },
            ExprKind::Binary(operator, left, right) => binary(operator, self.value(left), self.value(right)),
            ExprKind::Complex(real, imaginary) => Expr::Unknown(vec![self.value(real), self.value(imaginary)]),
            ExprKind::Array(_, items) => Expr::Unknown(items.iter().map(|item| self.value(item)).collect()),
            ExprKind::ImpliedDo(items, range) => {
                let each = |this: &mut Self| items.iter().map(|item| Stmt::Evaluate(this.value(item))).collect();
                Expr::After(self.nest(std::slice::from_ref(range), None, each), Box::new(Expr::UNKNOWN))
            }
            _ => Expr::UNKNOWN,
        }
    }

    pub fn reference(
        &mut self,
        callee: &'a ast::Expr,
        given: &'a [ast::Argument],
        is_function: bool,
        span: Span,
    ) -> Expr {
        let Some(name) = callee.name() else {
            if let Some(call) = self.bound_call(callee, given, span) {
                return Expr::Call(Box::new(call));
            }
            let owner = if let ExprKind::Component(owner, _) = &callee.kind { self.designator(owner) } else { None };
            let owner = owner.map(|found| Argument {
                keyword: None,
                value: found.access.place.address(),
                is_input: false,
                span,
            });
            let arguments = owner.into_iter().chain(self.arguments(given, &[])).collect();
            return Expr::Call(Box::new(Call { name: String::new(), callee: Callee::Unknown, arguments, span }));
        };
        let (generics, entity) = (self.lowering.lookup_marked("@", name), self.lowering.lookup(name));
        let own_name = entity.map_or(name.clone(), |id| self.lowering.defining_name(id).1);
        let entity = entity.map(|id| self.lowering.entities[id].clone());
        let is_external = entity.as_ref().is_some_and(|entity| {
            entity.is_dummy || entity.has(Attribute::External) || matches!(entity.role, Role::Procedure(_))
        });
        let is_data = entity
            .as_ref()
            .is_some_and(|entity| entity.rank() > 0 || matches!(entity.role, Role::StatementFunction(..)));
        if is_data || generics.is_empty() && !self.lowering.lookup_marked("%", name).is_empty() {
            // A structure constructor may take the address of a target.
            let each = given.iter().map(|argument| match self.designator(&argument.value).filter(|_| !is_data) {
                Some(found) => found.access.place.address(),
                None => self.value(&argument.value),
            });
            return Expr::Unknown(each.collect());
        }
        let is_intrinsic =
            generics.is_empty() && !is_external && (is_known(&own_name) || HOST_INTRINSICS.contains(&&*own_name));
        if is_intrinsic && is_function {
            return self.intrinsic(&own_name, given);
        }
        let is_library = is_intrinsic || own_name.starts_with("omp_");
        let procedure = match () {
            () if is_library => None,
            () if generics.is_empty() => self.lowering.procedure_named(name, is_function, span).ok(),
            () => self.lowering.specific_for(&generics, given).ok().flatten(),
        };
        let dummies = procedure.as_ref().map_or(Vec::new(), |procedure| self.lowering.dummies(procedure));
        let callee = match procedure
            .as_ref()
            .and_then(|procedure| Some((procedure.link_name()?, self.lowering.is_elemental(procedure))))
        {
            _ if is_library => Callee::Library,
            Some((_, true)) if is_function => {
                return Expr::Unknown(given.iter().map(|argument| self.value(&argument.value)).collect());
            }
            Some((key, false)) => self.sketch.callee(key.into()),
            _ => Callee::Unknown,
        };
        let mut arguments = self.arguments(given, &dummies);
        if is_intrinsic && matches!(&*own_name, "move_alloc" | "c_f_pointer") {
            let slots: Vec<Access> =
                given.iter().filter_map(|argument| self.designator(&argument.value)?.slot).collect();
            let changes = slots.into_iter().map(|slot| slot.clone().assign(Expr::Unknown(vec![slot.load()])));
            return Expr::Unknown(changes.chain(arguments.drain(..).map(|argument| argument.value)).collect());
        }
        Expr::Call(Box::new(Call { name: own_name.to_string(), callee, arguments, span }))
    }

    /// `None` unless the procedure is known, and takes the object first or not at all.
    fn bound_call(&mut self, callee: &'a ast::Expr, given: &'a [ast::Argument], span: Span) -> Option<Call> {
        let ExprKind::Component(owner, name) = &callee.kind else { return None };
        let (procedure, pass) = self.lowering.binding_for(owner, name, given).ok()??;
        let key = procedure.link_name().filter(|_| !self.lowering.is_elemental(&procedure))?;
        let dummies = self.lowering.dummies(&procedure);
        let (mut arguments, mut others) = (Vec::new(), &dummies[..]);
        if let Some(pass) = pass {
            let is_passed = |first: &&usize| pass.is_empty() || self.lowering.entities[**first].name == pass;
            others = dummies.first().filter(is_passed).map(|_| &dummies[1..])?;
            let value = self.designator(owner)?.access.place.address();
            arguments.push(Argument { keyword: None, value, is_input: false, span: owner.span });
        }
        arguments.extend(self.arguments(given, others));
        Some(Call { name: name.to_string(), callee: self.sketch.callee(key.into()), arguments, span })
    }

    fn arguments(&mut self, given: &'a [ast::Argument], dummies: &[usize]) -> Vec<Argument> {
        let argument = |(position, ast::Argument { keyword, value }): (usize, &'a ast::Argument)| {
            let named = |keyword| dummies.iter().find(|&&dummy| Some(&self.lowering.entities[dummy].name) == keyword);
            let dummy = if keyword.is_some() { named(keyword.as_ref()) } else { dummies.get(position) };
            let dummy = dummy.map(|&dummy| self.lowering.entities[dummy].clone()).unwrap_or_default();
            let passed = match self.designator(value) {
                Some(found) if dummy.has(Attribute::Value) => found.access.load(),
                Some(Designator { slot: Some(slot), .. }) if dummy.indirection().is_some() => slot.place.address(),
                // The dummy is a pointer to the actual argument, which is no pointer itself.
                Some(found) if dummy.indirection().is_some() => Expr::Unknown(vec![found.access.place.address()]),
                Some(found) => found.access.place.address(),
                None => self.value(value),
            };
            let is_input = dummy.has(Attribute::IntentIn) && dummy.indirection().is_none();
            Argument { keyword: keyword.as_deref().map(str::to_string), value: passed, is_input, span: value.span }
        };
        given.iter().enumerate().map(argument).collect()
    }

    fn intrinsic(&mut self, name: &str, given: &'a [ast::Argument]) -> Expr {
        let first = |this: &mut Self| {
            given.first().and_then(|first| this.designator(&first.value)).map(|found| found.access.place)
        };
        let inquiry = match name {
            "size" => Some(Inquiry::Count),
            "lbound" => Some(Inquiry::Lower),
            "ubound" => Some(Inquiry::Upper),
            _ => None,
        };
        let dimension = given.get(1).filter(|second| second.keyword.as_deref() != Some("kind"));
        if let Some(inquiry) = inquiry
            && let Some(array) = first(self)
        {
            return match dimension.map(|dimension| self.value(&dimension.value)) {
                None if name == "size" => Expr::Inquiry(inquiry, Box::new(array), None),
                Some(Expr::Integer(dimension @ 1..)) => {
                    Expr::Inquiry(inquiry, Box::new(array), Some(dimension as usize - 1))
                }
                _ => Expr::UNKNOWN,
            };
        }
        if INQUIRIES.contains(&name) {
            return Expr::UNKNOWN;
        }
        if matches!(name, "loc" | "c_loc") {
            return Expr::Unknown(Vec::from_iter(first(self).map(Place::address)));
        }
        // The other arguments are only a mould and a size.
        let given = if name == "transfer" { &given[..given.len().min(1)] } else { given };
        let mut values = given.iter().map(|argument| self.value(&argument.value)).collect::<Vec<_>>().into_iter();
        let operator = match name {
            "min" | "min0" | "amin1" | "dmin1" => Operator::Min,
            "max" | "max0" | "amax1" | "dmax1" => Operator::Max,
            "mod" => Operator::Remainder,
            "iand" => Operator::Other("iand"),
            "ior" => Operator::Other("ior"),
            "ieor" => Operator::Other("ieor"),
            "int" => return values.next().unwrap_or(Expr::UNKNOWN),
            // It reads only one of its sources for each element.
            "merge"
                if let (3, Some(then), Some(otherwise), Some(mask)) =
                    (given.len(), values.next(), values.next(), values.next()) =>
            {
                return Expr::choice(Expr::Unknown(vec![mask]), then, otherwise);
            }
            _ => return Expr::Unknown(values.collect()),
        };
        values.reduce(|left, right| left.with(operator, right)).unwrap_or(Expr::UNKNOWN)
    }
}

fn binary(operator: &str, left: Expr, right: Expr) -> Expr {
    match operator {
        "+" => left.with(Operator::Add, right),
        "-" => left.with(Operator::Subtract, right),
        "*" => left.with(Operator::Multiply, right),
        "/" => left.with(Operator::Divide, right),
        "==" => left.with(Operator::Equal, right),
        "/=" => left.with(Operator::NotEqual, right),
        "<" => left.with(Operator::Less, right),
        "<=" => left.with(Operator::LessOrEqual, right),
        ">" => right.with(Operator::Less, left),
        ">=" => right.with(Operator::LessOrEqual, left),
        ".and." => left.with(Operator::And, right),
        ".or." => left.with(Operator::Or, right),
        _ => Expr::Unknown(vec![left, right]),
    }
}
