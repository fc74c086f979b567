//! Calls, and the functions that they reach.

use ompc_ir::{self as ir, Callee, FuncId, Type};
use ompc_parse::Name;
use ompc_parse::c::ast::{self, Derived, Expr};
use ompc_source::{Fault, Span};

use super::cxx::{Use, has_effects};
use super::types::{Kind, Signature, Ty};
use super::variants::Arguments;
use super::{Evaluated, Jumps, Lowering, Mode, Place, Repr, Symbol, Value};
use crate::Result;
use crate::build::Builder;

/// Whether a value of this type is passed and returned through memory.
fn in_memory(ty: &Ty) -> bool {
    matches!(ty.kind(), Kind::Record(_) | Kind::Complex(_)) && ty.reference.is_none()
}

fn passed_as(ty: &Ty, span: Span) -> Result<Type> {
    if in_memory(ty) || ty.reference.is_some() { Ok(Type::Ptr) } else { ty.scalar().ok_or_else(|| ty.refusal(span)) }
}

fn returned_as(ty: &Ty, span: Span) -> Result<Option<Type>> {
    if ty.is_void() || in_memory(ty) { Ok(None) } else { passed_as(ty, span).map(Some) }
}

pub enum Argument<'a> {
    Pending(&'a Expr),
    Ready(Evaluated, Span),
}

impl<'a> Lowering<'_, 'a> {
    pub fn call(&mut self, callee: &'a Expr, args: &'a [Expr], usage: Use, span: Span) -> Result<Evaluated> {
        let name =
            callee.name().filter(|name| matches!(self.lookup(name), None | Some(Symbol::Function | Symbol::Broken(_))));
        match self.is_cxx() {
            true => self.cxx_call(name, callee, args, usage, span),
            false => self.c_call(name, callee, args, span),
        }
    }

    /// `name` is that of the function, unless `callee` is a pointer to it.
    pub fn c_call(&mut self, name: Option<&Name>, callee: &'a Expr, args: &'a [Expr], span: Span) -> Result<Evaluated> {
        let b = self.b();
        if let Some(name) = name {
            let definition = self.functions.get(name).and_then(|function| function.definition);
            if !self.variants.contains_key(name)
                && definition.is_none_or(|definition| self.cx.unit.source.in_system_header(definition.body.span))
                && let Some(value) = self.declared_builtin(name, args, span)?
            {
                return Ok(Evaluated::Value(value));
            }
        }
        let pointer = match name.and_then(|name| self.functions.get(name)) {
            Some(function) => Value::scalar(function.ty.pointer(), b.null()),
            None => self.value(callee)?,
        };
        let (Some(Kind::Function(signature)), Repr::Scalar(address)) =
            (pointer.ty.pointee().map(Ty::kind), pointer.repr)
        else {
            return Err(match pointer.ty.class() {
                Some(_) => ompc_parse::c::cxx::Feature::MemberFunction.refusal("operator()", span),
                None => Fault::invalid(callee.span, format!("`{}` is not a function", pointer.ty)),
            });
        };
        if signature.variadic && !self.dry {
            return Err(Fault::unsupported(
                span,
                format!("calling the variadic function `{}` on a device", self.text(callee.span)),
            ));
        }
        self.invoke(name.ok_or(address), signature, args.iter().map(Argument::Pending).collect(), span)
    }

    /// `target` is the function's name, or else its address.
    pub fn invoke(
        &mut self,
        target: std::result::Result<&Name, ir::ExprId>,
        signature: &Signature,
        args: Vec<Argument<'a>>,
        span: Span,
    ) -> Result<Evaluated> {
        let b = self.b();
        if self.dry {
            return self.unknown_result(&signature.result, span);
        }
        let has_params = signature.prototyped || !signature.params.is_empty();
        if has_params && signature.params.len() != args.len() {
            return Err(Fault::invalid(span, format!("this call needs {} arguments", signature.params.len())));
        }
        let result = in_memory(&signature.result).then(|| self.new_object("", &signature.result, span)).transpose()?;
        let mut values: Vec<_> = result.iter().map(|place| place.address).collect();
        let mut params = Vec::new();
        for (index, arg) in args.into_iter().enumerate() {
            let (given, span) = match arg {
                Argument::Pending(expr) => (self.evaluate(expr, Use::Passed)?, expr.span),
                Argument::Ready(given, span) => (given, span),
            };
            let ty = signature.params.get(index).cloned().unwrap_or_else(|| default_promotion(&given.ty().decayed()));
            values.push(self.passed(given, &ty, span)?);
            params.push(ty);
        }
        let returned = returned_as(&signature.result, span)?;
        let returned = match target {
            Ok(name) => self.call_by_name(name, &Arguments { values, types: params, result: returned, span })?,
            Err(address) => {
                b.call(Callee::Indirect(self.device_function(address, span)?), values, returned, self.cx.locate(span))
            }
        };
        Ok(Evaluated::Value(match (returned, result) {
            (Some(address), _) if signature.result.reference.is_some() => {
                return Ok(Evaluated::Place(Place::new(address, signature.result.referent())));
            }
            (Some(value), _) => Value::scalar(signature.result.unqualified(), value),
            (None, Some(place)) => self.load(&place, span)?,
            (None, None) => Value::void(),
        }))
    }

    /// What a dry run takes a function of this result type to give.
    pub fn unknown_result(&mut self, ty: &Ty, span: Span) -> Result<Evaluated> {
        let place = Place::new(self.unknown_address(), ty.referent());
        match ty.kind() {
            _ if ty.reference.is_some() => Ok(Evaluated::Place(place)),
            Kind::Class { .. } => Ok(Evaluated::Value(Value { ty: place.ty, repr: Repr::Object(place.address) })),
            _ => self.load(&place, span).map(Evaluated::Value),
        }
    }

    fn passed(&mut self, given: Evaluated, ty: &Ty, span: Span) -> Result<ir::ExprId> {
        if ty.reference.is_some() {
            return self.referred_address(given, ty, span);
        }
        Ok(match self.read(given, span).and_then(|value| self.convert(value, ty, span))? {
            Value { repr: Repr::Scalar(scalar), .. } => self.cx.b.keep(scalar),
            value => {
                let copy = self.new_object("", ty, span)?;
                self.assign(&copy, value, span)?;
                copy.address
            }
        })
    }

    /// A macro of tgmath.h: the functions to choose from, and then the arguments.
    pub fn type_generic(&mut self, all: &'a [Expr], span: Span) -> Result<Value> {
        let mut candidates = Vec::new();
        for callee in all {
            if let Ok(ty) = self.type_of(callee).map(|ty| ty.decayed())
                && let Some(Kind::Function(signature)) = ty.pointee().map(Ty::kind)
            {
                candidates.push((callee, signature.params.clone()));
            }
        }
        let refusal = || Fault::unsupported(span, "this type-generic call in device code");
        let params = &candidates.first().ok_or_else(refusal)?.1;
        let args = &all[all.len().saturating_sub(params.len())..];
        let (mut part, mut is_complex) = (Type::F32, false);
        for (arg, _) in
            args.iter().zip(params).filter(|(_, param)| matches!(param.kind(), Kind::Float(_) | Kind::Complex(_)))
        {
            let ty = self.type_of(arg)?;
            is_complex |= matches!(ty.kind(), Kind::Complex(_));
            part = part.max(match ty.kind() {
                Kind::Float(own) | Kind::Complex(own) => *own,
                Kind::Integer(..) => Type::F64,
                _ => return Err(ty.refusal(arg.span)),
            });
        }
        // The real functions come first, where there are any.
        let fits = |param: &Ty| match *param.kind() {
            Kind::Float(own) => own == part && !is_complex,
            Kind::Complex(own) => own == part,
            _ => false,
        };
        let (callee, _) = candidates.iter().find(|(_, params)| params.iter().any(fits)).ok_or_else(refusal)?;
        self.call(callee, args, Use::Read, span).and_then(|result| self.read(result, span))
    }

    pub fn function_place(&mut self, name: &Name, span: Span) -> Result<Place> {
        let ty =
            self.functions.get(name).map(|function| function.ty.clone()).ok_or_else(|| self.undeclared(name, span))?;
        let (Kind::Function(signature), false) = (ty.kind(), self.dry) else {
            return Ok(Place::new(self.unknown_address(), ty));
        };
        let id = self.reach(name, &signature.params, span)?;
        Ok(Place::new(self.cx.b.push(ir::Expr::Function(id)), ty))
    }

    fn link_name(&self, name: &Name) -> String {
        let is_static = self.functions.get(name).is_some_and(|function| function.is_static);
        let symbol = self.overloads.symbol(name).unwrap_or(name);
        if is_static { format!("{symbol}.{}", self.cx.unit.tag) } else { symbol.to_string() }
    }

    /// Declares the function in the IR, and sees that its definition is lowered too.
    pub fn reach(&mut self, name: &Name, params: &[Ty], span: Span) -> Result<FuncId> {
        let link_name = self.link_name(name);
        let Some(function) = self.functions.get_mut(name) else { return Err(self.undeclared(name, span)) };
        let Kind::Function(Signature { result, .. }) = function.ty.kind() else {
            return Err(function.ty.refusal(span));
        };
        let b = Builder::new(ir::Function::new(link_name.clone(), shown(name), self.cx.locate(span)));
        b.set_result(returned_as(result, span)?);
        for ty in in_memory(result).then_some(result).into_iter().chain(params) {
            b.param("", passed_as(ty, span)?);
        }
        let declaration = b.function().clone();
        if let Some(id) = self.cx.unit.find_function(&link_name) {
            if signature_of(&self.cx.unit.module.functions[id]) != signature_of(&declaration) {
                return Err(Fault::invalid(
                    span,
                    format!("`{name}` has no prototype, and is called with different types"),
                ));
            }
            return Ok(id);
        }
        function.reached_from = Some((self.cx.owner.clone(), span));
        self.pending.push_back(name.clone());
        Ok(self.cx.unit.add_function(declaration))
    }

    pub fn define_function(&mut self, name: &Name, definition: &'a ast::Function) -> Result<()> {
        let declarator = &definition.declaration.declarators[0];
        let (Some(Derived::Function { params, variadic: false, .. }), Some(Kind::Function(signature))) =
            (declarator.derived.last(), self.functions.get(name).map(|function| function.ty.kind()))
        else {
            return Err(Fault::unsupported(declarator.span, "a variadic function on a device"));
        };
        let (result, span) = (signature.result.clone(), declarator.span);
        let b = Builder::new(ir::Function::new(self.link_name(name), shown(name), self.cx.locate(span)));
        b.set_result(returned_as(&result, span)?);
        let result_address = in_memory(&result).then(|| b.get(b.param("", Type::Ptr)));
        (self.cx.b, self.cx.owner, self.mode) = (b.clone(), name.clone(), Mode::Device);
        self.jumps = Jumps { result: Some((result, result_address)), ..Jumps::default() };
        self.scoped(|this| {
            for param in params {
                let (ty, name) = (this.parameter_type(param)?, param.declarator.name.clone().unwrap_or_default());
                if let Some(Derived::Array(Some(length))) = param.declarator.derived.last()
                    && has_effects(length)
                {
                    this.value(length)?;
                }
                let local = b.param(&name, passed_as(&ty, param.declarator.span)?);
                let is_address = in_memory(&ty) || ty.reference.is_some();
                this.bind(&name, Place::new(if is_address { b.get(local) } else { b.address(local) }, ty), None);
            }
            this.statement(&definition.body)
        })?;
        self.cx.unit.add_function(b.finish()?);
        Ok(())
    }
}

/// A function's name, for messages.
pub fn shown(name: &str) -> String {
    name.trim_start_matches("::").trim_end().to_string()
}

fn signature_of(function: &ir::Function) -> (Vec<Type>, Option<Type>) {
    (function.params.iter().map(|&param| function.local_type(param)).collect(), function.result)
}

pub fn default_promotion(ty: &Ty) -> Ty {
    if matches!(ty.kind(), Kind::Float(_)) { Ty::float(Type::F64) } else { ty.promoted() }
}
