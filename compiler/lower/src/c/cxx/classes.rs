//! Structs with more than C's: nested names, members with initializers, constructors.

use ompc_parse::Name;
use ompc_parse::c::ast::{self, StorageClass};
use ompc_parse::c::cxx::Feature;
use ompc_source::{Fault, Span};

use crate::Result;
use crate::c::types::{ClassFacts, Kind, Length, Ty};
use crate::c::{Lowering, Mode, Place, Symbol};

fn facts_of(ty: &Ty) -> Option<&ClassFacts> {
    ty.innermost().class().filter(|_| ty.reference.is_none())
}

pub fn has_defaults(ty: &Ty) -> bool {
    facts_of(ty).is_some_and(|facts| facts.holds_defaults)
}

/// Why device code cannot make or copy such an object.
pub fn unmakeable(ty: &Ty, span: Span) -> Option<Fault> {
    facts_of(ty)
        .is_some_and(|facts| facts.holds_special_members)
        .then(|| Feature::Constructor.refusal(&ty.innermost().to_string(), span))
}

/// Whether ompc cannot see all that an object holds.
pub fn is_opaque(ty: &Ty) -> bool {
    match ty.innermost().kind() {
        Kind::Record(record) => record.class.get().is_some() && record.layout(Span::default()).is_err(),
        kind => matches!(kind, Kind::Class { .. }),
    }
}

pub fn needs_member_function(what: String, span: Span) -> Fault {
    Fault::unsupported(span, format!("{what} in device code"))
        .with_note("only ordinary functions run there; write one for this")
}

pub fn declared_in_several_namespaces(what: &str, ty: &Ty, span: Span) -> Fault {
    Fault::unsupported(span, format!("a {what} for `{ty}` that several namespaces declare"))
        .with_note("give each a name of its own")
}

impl<'a> Lowering<'_, 'a> {
    /// Also declares what the struct's scope holds.
    pub fn class_facts(&mut self, syntax: &'a ast::Record, members: &'a [ast::Declaration]) -> ClassFacts {
        let mut facts = ClassFacts {
            syntax: syntax.class.clone(),
            members: Vec::new(),
            defaults: Vec::new(),
            holds_defaults: false,
            holds_special_members: false,
        };
        let mode = std::mem::replace(&mut self.mode, Mode::Host);
        for member in members {
            if member.specifiers.storage != StorageClass::None {
                self.host_declaration(member);
                continue;
            }
            let base = self.dry_run(|this| this.base_type(&member.specifiers));
            if let (Ok(base), ast::BaseType::Record(inner), []) =
                (&base, &member.specifiers.base, &member.declarators[..])
                && inner.tag.is_none()
            {
                facts.members.push((Name::default(), base.clone()));
            }
            for (word, declarator) in member.declarators.iter().filter_map(|it| Some((it.name.as_ref()?, it))) {
                let ty = base.clone().and_then(|base| {
                    self.dry_run(|this| this.declared_type(base, &member.specifiers, declarator, false))
                });
                self.define(
                    &format!("{}::{word}", syntax.class.path).into(),
                    ty.clone().map_or_else(Symbol::Broken, Symbol::Member),
                );
                let Ok(ty) = ty else { continue };
                if let Some(initializer) = &declarator.initializer {
                    facts.defaults.push((word.clone(), self.default_bytes(&ty, initializer, declarator)));
                }
                facts.members.push((word.clone(), ty));
            }
        }
        self.mode = mode;
        let inner = || facts.members.iter().filter_map(|(_, ty)| facts_of(ty));
        facts.holds_defaults = !facts.defaults.is_empty() || inner().any(|it| it.holds_defaults);
        facts.holds_special_members = syntax.class.has_special_members || inner().any(|it| it.holds_special_members);
        facts
    }

    fn default_bytes(
        &mut self,
        ty: &Ty,
        initializer: &'a ast::Initializer,
        declarator: &ast::Declarator,
    ) -> Result<Vec<u8>> {
        let refusal = || {
            Fault::unsupported(declarator.span, "this member's initializer in device code")
                .with_note("it must be a constant")
        };
        let mut has_address = false;
        initializer.walk(&mut |part| {
            has_address |= matches!(part.kind, ast::ExprKind::String(_) | ast::ExprKind::Prefix("&", _))
        });
        match self.dry_run(|this| this.static_value(ty, Some(initializer), declarator.span)) {
            Ok((bytes, relocations)) if relocations.is_empty() && !has_address && declarator.bit_width.is_none() => {
                Ok(bytes)
            }
            _ => Err(refusal()),
        }
    }

    /// Sets the members of a new object that have initializers of their own.
    pub fn give_defaults(&mut self, place: &Place, span: Span) -> Result<()> {
        let b = self.b();
        match place.ty.kind() {
            _ if !has_defaults(&place.ty) => {}
            _ if let Err(fault) = self.cx.unit.step(span) => return Err(fault),
            Kind::Array(element, Length::Fixed(count @ ..=4096)) => {
                for index in 0..*count {
                    self.give_defaults(
                        &Place::new(b.field(place.address, index * element.size(span)?), element.clone()),
                        span,
                    )?;
                }
            }
            Kind::Record(record) => {
                let defaults = record.class.get().map_or(&[][..], |facts| &facts.defaults);
                for member in &record.layout(span)?.members {
                    let part = Place::new(b.field(place.address, member.offset), member.ty.clone());
                    let Some((_, bytes)) = defaults.iter().find(|(name, _)| member.name.as_ref() == Some(name)) else {
                        self.give_defaults(&part, span)?;
                        continue;
                    };
                    // Words and not a copy, so that the initializer of static data can be run.
                    let (bytes, unit) = (bytes.clone()?, (part.ty.natural_align() as usize).clamp(1, 8));
                    let word = [ompc_ir::Type::I8, ompc_ir::Type::I16, ompc_ir::Type::I32, ompc_ir::Type::I64]
                        [unit.ilog2() as usize];
                    b.fill(part.address, 0, b.size(part.ty.size(span)?), unit as u32);
                    for (index, chunk) in
                        bytes.chunks(unit).enumerate().filter(|(_, chunk)| chunk.iter().any(|&byte| byte != 0))
                    {
                        let bits = chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte));
                        b.store(b.field(part.address, (index * unit) as u64), b.int(word, bits));
                    }
                }
            }
            _ => return Err(Fault::unsupported(span, "so large an array of structs whose members have initializers")),
        }
        Ok(())
    }

    /// A member that the layout does not have. Only a dry run can use one, for its type.
    pub fn unusual_member(&mut self, object: &Place, name: &Name, span: Span) -> Result<Option<Place>> {
        let Some(facts) = object.ty.class() else { return Ok(None) };
        if facts.syntax.methods.contains(name) {
            return Err(Feature::MemberFunction.refusal(name, span));
        }
        let full_name = format!("{}::{name}", facts.syntax.path);
        if matches!(self.lookup(&full_name), Some(Symbol::Global | Symbol::Enumerator(..))) {
            let fault = Fault::unsupported(span, format!("naming the static member `{name}` through an object"));
            return Err(fault.with_note(format!("write `{}`", full_name.trim_start_matches("::"))));
        }
        let member = facts.members.iter().find(|(own, _)| own == name).filter(|_| self.dry && is_opaque(&object.ty));
        Ok(member.map(|(_, ty)| Place::new(self.unknown_address(), ty.qualified(object.ty.qualifiers()).referent())))
    }
}
