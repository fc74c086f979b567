//! Functions that share a name, and which of them a call reaches.
//!
//! Each has a *key* of its own in the table of functions. The first's is its full name.

use std::collections::{HashMap, HashSet};

use ompc_parse::Name;
use ompc_parse::c::ast::{self, Derived, Expr, ExprKind, StorageClass, UNNAMED_NAMESPACE, last_word};
use ompc_parse::c::cxx::Feature;
use ompc_source::{Fault, Span};

use super::Use;
use super::ranking::{Conversion, Fit, fit};
use crate::Result;
use crate::c::call::{Argument, shown};
use crate::c::types::{Kind, Signature, Ty};
use crate::c::{Evaluated, Function, Lowering, Symbol, Value};

struct Overload {
    name: Name,
    symbol: Name,
    /// Where it was first declared. Calls before that do not see it.
    offset: usize,
    is_library: bool,
    is_inline: bool,
    /// For each parameter that has a default, its bits if it is a constant.
    defaults: Vec<Option<Option<u64>>>,
}

#[derive(Default)]
pub struct Overloads {
    by_key: HashMap<Name, Overload>,
    /// Keys, by the last word of their names.
    by_word: HashMap<Name, Vec<Name>>,
    /// Keys, by where their declarators start.
    by_offset: HashMap<usize, Name>,
    /// The templates, and the other functions that could not be read, by full name.
    pub unread: HashMap<Name, Fault>,
    /// The calls that were found to reach the library, so that nested ones are not tried again at every level.
    library_calls: HashSet<Span>,
    /// Whether the user has declared any.
    pub has_operators: bool,
}

pub type Operands<'a> = [(Evaluated, &'a Expr)];

fn namespace_of(name: &str) -> &str {
    name.rsplit_once("::").map_or("", |(namespace, _)| namespace)
}

/// The namespaces that an argument of this type brings functions from.
fn add_namespaces(ty: &Ty, namespaces: &mut Vec<String>) {
    let path = match ty.kind() {
        Kind::Pointer(inner) | Kind::Array(inner, _) => return add_namespaces(inner, namespaces),
        Kind::Record(record) => record.path.get(),
        _ => ty.enumeration.as_ref().and_then(|enumeration| enumeration.path.get()),
    };
    namespaces.extend(path.map(|path| namespace_of(path).to_string()));
}

impl Overloads {
    pub fn symbol(&self, key: &Name) -> Option<&Name> {
        self.by_key.get(key).map(|overload| &overload.symbol)
    }

    pub fn is_inline(&self, key: &Name) -> bool {
        self.by_key.get(key).is_some_and(|overload| overload.is_inline)
    }

    /// What a declarator's variable or function is filed under.
    pub fn key_of(&self, declarator: &ast::Declarator) -> Option<Name> {
        let own = self
            .by_offset
            .get(&declarator.span.start)
            .filter(|key| self.by_key.get(*key).map(|it| &it.name) == declarator.name.as_ref());
        let is_unread = |name: &Name| self.unread.contains_key(name);
        own.cloned().or(declarator.name.clone().filter(|name| !is_unread(name)))
    }

    /// Those with the same last word as `names`, in any namespace.
    pub fn namesakes(&self, names: &str) -> &[Name] {
        self.by_word.get(last_word(names)).map_or(&[], Vec::as_slice)
    }

    /// `names` has commas between full names.
    pub fn keys(&self, names: &str) -> Vec<Name> {
        self.namesakes(names)
            .iter()
            .filter(|key| names.split(',').any(|name| *self.by_key[*key].name == *name))
            .cloned()
            .collect()
    }

    pub fn has_operator(&self, op: &str) -> bool {
        self.has_operators && self.has_users(&format!("operator{op}"))
    }

    /// Whether the user has any function with the same last word as `names`.
    pub fn has_users(&self, names: &str) -> bool {
        let word = last_word(names);
        self.namesakes(names).iter().any(|key| !self.by_key[key].is_library)
            || self.unread.keys().any(|name| last_word(name) == word)
    }
}

impl<'a> Lowering<'_, 'a> {
    pub fn signature(&self, key: &Name) -> Option<&Signature> {
        if let Kind::Function(signature) = self.functions.get(key)?.ty.kind() { Some(signature) } else { None }
    }

    pub fn declare_overload(
        &mut self,
        name: &Name,
        ty: Ty,
        specifiers: &'a ast::Specifiers,
        declarator: &'a ast::Declarator,
    ) {
        let Kind::Function(signature) = ty.kind() else { return };
        let siblings = self.overloads.keys(name);
        let is_same = |key: &&Name| {
            let same = |(a, b): (&Ty, &Ty)| a.as_parameter().is_compatible(&b.as_parameter());
            self.signature(key).is_some_and(|it| {
                it.params.len() == signature.params.len() && it.params.iter().zip(&signature.params).all(same)
            })
        };
        let key = siblings.iter().find(is_same).cloned().unwrap_or_else(|| match siblings.len() {
            0 => name.clone(),
            count => format!("{name} (overload {})", count + 1).into(),
        });
        let is_library = self.cx.unit.source.in_system_header(declarator.span);
        let is_c = declarator.linkage.is_c || is_library && crate::c::library_defines(name) || **name == *"main";
        let symbol = if is_c { last_word(name).into() } else { super::mangle::function_symbol(name, signature).into() };
        let (offset, defaults) = (declarator.span.start, vec![None; signature.params.len()]);
        // Every file has its own copy of an inline function.
        let is_inline = specifiers.is_inline || specifiers.is_constexpr;
        let is_local = specifiers.storage == StorageClass::Static
            || declarator.linkage.namespaces.iter().any(|it| **it == *UNNAMED_NAMESPACE);
        if !self.functions.contains_key(&key) {
            self.overloads.by_word.entry(last_word(name).into()).or_default().push(key.clone());
            self.overloads.by_key.insert(
                key.clone(),
                Overload { name: name.clone(), symbol, offset, is_library, is_inline: false, defaults },
            );
            self.overloads.has_operators |= !is_library && last_word(name).starts_with("operator");
        }
        let new = Function::declared(ty.clone(), false);
        self.functions.entry(key.clone()).or_insert(new).is_static |= is_local || is_inline && !is_library;
        let params =
            if let Some(Derived::Function { params, .. }) = declarator.derived.last() { &params[..] } else { &[] };
        let given = params
            .iter()
            .zip(&signature.params)
            .map(|(param, ty)| Some(self.bits_of(&ty.referent(), param.declarator.initializer.as_ref()?)));
        let given: Vec<_> = given.collect();
        if let Some(overload) = self.overloads.by_key.get_mut(&key) {
            overload.defaults.iter_mut().zip(given).for_each(|(known, given)| *known = known.or(given));
            overload.is_inline |= is_inline && !is_local;
        }
        self.overloads.by_offset.insert(offset, key);
    }

    pub fn note_unread(&mut self, unparsed: &ast::Unparsed) {
        let is_users = self.is_cxx() && !self.cx.unit.source.in_system_header(unparsed.span);
        for name in unparsed.names.iter().filter(|_| is_users) {
            self.overloads.has_operators |= last_word(name).starts_with("operator");
            self.overloads.unread.insert(name.clone(), unparsed.fault.clone());
        }
    }

    /// Why device code cannot use a name that has no symbol.
    pub fn unread_name(&self, names: &Name, span: Span) -> Option<Fault> {
        if let Some((name, fault)) = names.split(',').find_map(|name| self.overloads.unread.get_key_value(name)) {
            return Some(match self.text(fault.span) {
                "template" => Feature::Template.refusal(name, span),
                _ => fault.clone().with_note(format!("`{}` is used at {}", shown(name), self.cx.locate(span))),
            });
        }
        let name = names.rsplit(',').next().filter(|name| name.contains("::"))?;
        let fault = Fault::unsupported(span, format!("`{}` in device code", shown(name)));
        Some(fault.with_note("of the C++ library, regions have only the maths functions and a few more; use it before or after the region"))
    }

    /// The function that a name stands for where nothing chooses among overloads.
    pub fn only_overload(&self, names: &Name, span: Span) -> Result<Option<Name>> {
        let keys = self.overloads.keys(names);
        let is_generic = |name: &str| name.starts_with("::std::") && super::library::is_generic(last_word(name));
        if keys.len() > 1
            || !keys.is_empty()
                && names.split(',').any(|name| self.overloads.unread.contains_key(name) || is_generic(name))
        {
            let fault = Fault::unsupported(span, format!("choosing an overload of `{}` here", shown(&keys[0])));
            return Err(fault.with_note("call it from a function with a name of its own, and use that"));
        }
        Ok(keys.into_iter().next())
    }

    /// `names` is `None` where `callee` is a value.
    pub fn cxx_call(
        &mut self,
        names: Option<&Name>,
        callee: &'a Expr,
        args: &'a [Expr],
        usage: Use,
        span: Span,
    ) -> Result<Evaluated> {
        let Some(names) = names.filter(|names| !matches!(self.lookup(names), Some(Symbol::Broken(_)))) else {
            return match self.container_method(callee, span)? {
                Some(result) => Ok(result),
                None => self.c_call(None, callee, args, span),
            };
        };
        let is_qualified = self.text(callee.span).contains(['(', ':']);
        if self.library_word(names).is_some()
            || self.overloads.library_calls.contains(&span)
            || is_qualified && names.starts_with("::std::") && self.overloads.keys(names).is_empty()
        {
            return self.library_call(names, callee, args, usage, span);
        }
        let namesakes = self.overloads.namesakes(names).to_vec();
        let evaluate = |this: &mut Self| this.operands(&namesakes, args);
        let keys = self.overloads.keys(names);
        let has_library = names.contains("::std::") || keys.iter().any(|key| self.overloads.by_key[key].is_library);
        // The library's functions evaluate their own arguments.
        let operands = if has_library { self.dry_run(evaluate)? } else { evaluate(self)? };
        let Some(key) = self.best_overload(names, !is_qualified, &operands, callee.span)? else {
            return match has_library {
                true => {
                    self.overloads.library_calls.insert(span);
                    self.library_call(names, callee, args, usage, span)
                }
                false if keys.is_empty() => Err(self.undeclared(names, callee.span)),
                false => Err(super::needs_member_function(
                    format!("calling `{}` with these arguments", shown(&keys[0])),
                    span,
                )),
            };
        };
        let operands = if has_library && !self.dry { evaluate(self)? } else { operands };
        self.call_overload(&key, operands, span)
    }

    fn fits(&self, key: &Name, operands: &Operands) -> Option<Vec<Fit>> {
        let (signature, defaults) = (self.signature(key)?, &self.overloads.by_key[key].defaults);
        let has_rest = defaults.iter().skip(operands.len()).all(Option::is_some)
            && (operands.len() <= defaults.len() || signature.variadic);
        let fit_of = |(index, (given, expr)): (usize, &(Evaluated, &Expr))| {
            let is_variable =
                expr.name().is_some_and(|name| self.named_constant(name).is_some() && self.is_place(expr));
            let extra = Fit { conversion: Conversion::Unknown, is_loosely_bound: true };
            signature.params.get(index).map_or(Some(extra), |param| fit(given, expr, is_variable, param))
        };
        operands.iter().enumerate().map(fit_of).collect::<Option<_>>().filter(|_| has_rest)
    }

    /// `None` if none of the user's functions is called.
    fn best_overload(
        &self,
        names: &str,
        looks_at_arguments: bool,
        operands: &Operands,
        span: Span,
    ) -> Result<Option<Name>> {
        let (word, mut namespaces) = (last_word(names), Vec::new());
        operands
            .iter()
            .filter(|_| looks_at_arguments)
            .for_each(|(given, _)| add_namespaces(given.ty(), &mut namespaces));
        let is_found =
            |name: &str| names.split(',').any(|it| it == name) || namespaces.iter().any(|it| it == namespace_of(name));
        let is_operator = word.starts_with("operator") && looks_at_arguments;
        let candidates =
            self.overloads.namesakes(names).iter().filter(|key| self.overloads.by_key[*key].offset < span.start);
        let viable: Vec<(&Name, Vec<Fit>)> =
            candidates.filter_map(|key| Some((key, self.fits(key, operands)?))).collect();
        let best_of = |found_only: bool| {
            let rivals =
                || viable.iter().filter(move |(key, _)| !found_only || is_found(&self.overloads.by_key[*key].name));
            let beats =
                |own: &[Fit], other: &[Fit]| own != other && own.iter().zip(other).all(|(own, other)| own <= other);
            let best = rivals().find(|(key, own)| rivals().all(|(other, theirs)| key == other || beats(own, theirs)));
            (best, rivals().count())
        };
        let unclear = |why: &str| {
            let fault = Fault::unsupported(span, format!("choosing the overload of `{word}` for these arguments"));
            fault
                .with_note(why)
                .with_note("give each argument its parameter's own type, or give the function a name of its own")
        };
        let unread = self
            .overloads
            .unread
            .keys()
            .filter(|name| last_word(name) == word && (is_operator || is_found(name)))
            .min();
        let generic = names.split(',').any(|name| name.starts_with("::std::")) && super::library::takes(word, operands);
        let (best, count) = best_of(true);
        // Which operators a namespace's own code sees is not known, so all of them must agree.
        let best = if is_operator && count == 0 && viable.len() == 1 { viable.first() } else { best };
        if is_operator && best_of(false).0.map(|it| it.0) != best.map(|it| it.0) {
            return Err(unclear("several namespaces have such an operator"));
        }
        let Some((key, fits)) = best else {
            return match unread {
                _ if generic => Ok(None),
                _ if count > 0 => Err(unclear("no overload is the best for every argument")),
                Some(name) if !is_operator || operands.iter().any(|it| it.0.ty().class().is_some()) => {
                    self.unread_name(name, span).map_or(Ok(None), Err)
                }
                _ => Ok(None),
            };
        };
        let is_exact = fits.iter().all(|fit| fit.conversion == Conversion::None);
        let is_foreign = |name: &str| {
            name.contains("::") && self.overloads.keys(name).is_empty() && !super::library::is_generic(word)
        };
        let has_rival = |(given, _): &(Evaluated, &Expr)| {
            given.ty().class().is_some_and(|it| it.syntax.rivals.iter().any(|it| **it == *word))
        };
        match () {
            () if unread.is_some() && !(is_exact && fits.iter().all(|fit| !fit.is_loosely_bound)) => {
                Err(unclear("a template has the same name"))
            }
            () if self.overloads.by_key[*key].is_library || generic && !is_exact => Ok(None),
            () if !is_exact && names.split(',').any(is_foreign) => {
                Err(unclear("a library's namespace has the same name"))
            }
            () if looks_at_arguments && operands.iter().any(has_rival) => {
                Err(unclear("an argument's class has a member or a friend of that name"))
            }
            () => Ok(Some((*key).clone())),
        }
    }

    /// `None` where the built-in operator applies.
    pub fn operator_function(&self, op: &str, operands: &Operands, span: Span) -> Result<Option<Name>> {
        let is_object = |(given, _): &(Evaluated, &Expr)| matches!(given.ty().kind(), Kind::Record(_));
        let name = || format!("operator{op}");
        if !operands
            .iter()
            .any(|it| is_object(it) || it.0.ty().enumeration.is_some() && self.overloads.has_operator(op))
        {
            return Ok(None);
        }
        match self.best_overload(&name(), true, operands, span)? {
            None if operands.iter().any(is_object) => Err(Feature::MemberFunction.refusal(&name(), span)),
            // For enums, the built-in operator wins if it needs only promotions and the user's needs more.
            Some(key) if !operands.iter().any(is_object) => {
                match self.fits(&key, operands).unwrap_or_default().iter().map(|fit| fit.conversion).collect::<Vec<_>>()
                {
                    all if all.iter().all(|&it| it <= Conversion::Promotion) && all.contains(&Conversion::None) => {
                        Ok(Some(key))
                    }
                    all if !all.contains(&Conversion::None) => Ok(None),
                    _ => Err(Fault::unsupported(
                        span,
                        format!("choosing between `{}` and the built-in operator", name()),
                    )),
                }
            }
            found => Ok(found),
        }
    }

    pub fn call_overload(&mut self, key: &Name, operands: Vec<(Evaluated, &'a Expr)>, span: Span) -> Result<Evaluated> {
        let Some(ty) = self.functions.get(key).map(|function| function.ty.clone()) else {
            return Err(self.undeclared(key, span));
        };
        let Kind::Function(signature) = ty.kind() else { return Err(ty.refusal(span)) };
        if signature.variadic && !self.dry {
            return Err(Fault::unsupported(
                span,
                format!("calling the variadic function `{}` on a device", shown(key)),
            ));
        }
        let mut args: Vec<_> = operands.into_iter().map(|(given, expr)| Argument::Ready(given, expr.span)).collect();
        for (ty, default) in signature.params.iter().zip(&self.overloads.by_key[key].defaults).skip(args.len()) {
            let (Some(scalar), Some(Some(bits))) = (ty.scalar(), default) else {
                return Err(Fault::unsupported(span, "a computed default argument in device code")
                    .with_note("pass the argument"));
            };
            let value = Value::scalar(ty.unqualified(), self.cx.b.push(ompc_ir::Expr::Const(scalar, *bits)));
            args.push(Argument::Ready(Evaluated::Value(value), span));
        }
        self.invoke(Ok(key), signature, args, span)
    }

    /// What a method of one of the library's containers gives. Only a dry run can use that, for its type.
    fn container_method(&mut self, callee: &'a Expr, span: Span) -> Result<Option<Evaluated>> {
        let ExprKind::Member { base, name, arrow } = &callee.kind else { return Ok(None) };
        let ty = self.type_of(base)?;
        let object = if *arrow { ty.decayed().pointee().cloned().unwrap_or(ty) } else { ty };
        match super::library::method_result(&object, name) {
            Some(result) if self.dry => self.unknown_result(&result, span).map(Some),
            _ if super::is_opaque(&object) => Err(Feature::MemberFunction.refusal(name, span)),
            _ => Ok(None),
        }
    }
}
