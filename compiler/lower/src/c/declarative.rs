//! A file's declarations, and the directives that apply to them.

use ompc_parse::Name;
use ompc_parse::c::ast::{self, Detail, Directive, Item};
use ompc_parse::directive::{ClauseKind, Leaf};
use ompc_source::Fault;

use super::list_items::root_of;
use super::variants::Variant;
use super::{Function, Lowering, Residence, Symbol};
use crate::Result;

/// The declarative directives that apply to the declarations which follow.
#[derive(Default)]
pub struct Open<'a> {
    /// For each `declare target` that is for devices at all, whether it says `indirect`.
    targets: Vec<Option<bool>>,
    variant_blocks: Vec<&'a [ast::Trait]>,
    /// Those of the next function.
    variants: Vec<Variant<'a>>,
}

impl<'a> Lowering<'_, 'a> {
    pub fn declare_file(&mut self) {
        let mut open = Open::default();
        for item in &self.tree.items {
            let declaration = match item {
                Item::Declaration(declaration) | Item::Function(ast::Function { declaration, .. }) => declaration,
                Item::Directive(directive) => {
                    self.declarative(directive, &mut open).unwrap_or_else(|fault| self.cx.unit.error(fault));
                    continue;
                }
                Item::Unparsed(unparsed) => {
                    self.unparsed.push(unparsed);
                    self.note_unread(unparsed);
                    continue;
                }
            };
            if let (Item::Function(definition), Some(&selector)) = (item, open.variant_blocks.last()) {
                self.define_variant(definition, selector);
                continue;
            }
            self.host_declaration(declaration);
            for name in &declaration.declarators.iter().filter_map(|it| self.overloads.key_of(it)).collect::<Vec<_>>() {
                if let (Item::Function(definition), Some(function)) = (item, self.functions.get_mut(name)) {
                    function.definition = Some(definition);
                }
                if !open.variants.is_empty() {
                    self.variants.entry(name.clone()).or_default().append(&mut open.variants);
                }
                if let Some(&Some(is_indirect)) = open.targets.last()
                    && !self.cx.unit.source.in_system_header(declaration.specifiers.span)
                {
                    self.mark(name, Residence::DeclareTarget, is_indirect);
                }
            }
        }
    }

    /// A definition within `begin declare variant` has its base function's name, so it gets another.
    fn define_variant(&mut self, definition: &'a ast::Function, selector: &'a [ast::Trait]) {
        let (specifiers, declarator) = (&definition.declaration.specifiers, &definition.declaration.declarators[0]);
        if self.is_cxx() || declarator.name.as_ref().is_none_or(|base| !self.functions.contains_key(base)) {
            self.host_declaration(&definition.declaration);
        }
        let base = self.overloads.key_of(declarator).unwrap_or_default();
        let Ok(ty) = self.dry_run(|this| this.type_of_declarator(specifiers, declarator)) else { return };
        let function: Name = format!("{base} (variant {})", self.variants.get(&base).map_or(0, Vec::len) + 1).into();
        let variant = Function { definition: Some(definition), ..Function::declared(ty, true) };
        self.functions.insert(function.clone(), variant);
        self.variants.entry(base).or_default().push(Variant { function, selector });
    }

    fn mark(&mut self, name: &Name, residence: Residence, is_indirect: bool) {
        if let Some(function) = self.functions.get_mut(name) {
            function.is_declare_target = true;
            self.indirect.extend((is_indirect && !self.indirect.contains(name)).then(|| name.clone()));
        } else if let Some(global) = self.globals.get_mut(name) {
            global.residence = residence;
        }
    }

    pub fn declarative(&mut self, directive: &'a Directive, open: &mut Open<'a>) -> Result<()> {
        use ClauseKind::*;
        match directive.first() {
            Leaf::DeclareVariant if directive.is_end => drop(open.variant_blocks.pop()),
            Leaf::DeclareMapper | Leaf::DeclareReduction | Leaf::DeclareVariant | Leaf::BeginDeclareVariant => {
                match self.tree.details.get(&directive.span.start) {
                    Some(Detail::Mapper { name, variable }) => self.declare_mapper(directive, name, variable)?,
                    Some(Detail::Reduction(declared)) => self.declare_reduction(declared),
                    Some(Detail::Variant { function: None, selector }) => open.variant_blocks.push(selector),
                    Some(Detail::Variant { function: Some(function), selector }) if self.scopes.len() == 1 => {
                        let only = if self.is_cxx() { self.only_overload(function, directive.span)? } else { None };
                        open.variants.push(Variant { function: only.unwrap_or(function.clone()), selector });
                    }
                    Some(_) => return Err(Fault::unsupported(directive.span, "`declare variant` within a function")),
                    None => directive.check()?,
                }
            }
            Leaf::DeclareTarget | Leaf::BeginDeclareTarget => {
                directive.check()?;
                self.cx.unit.plan.replaced.push((directive.span, String::new()));
                let for_devices = !directive.all(DeviceType).any(|clause| clause.says("host"));
                let wanted = directive.value(Indirect).map(|wanted| self.constant_integer(wanted)).transpose()?;
                let is_indirect = directive.find(Indirect).is_some() && wanted != Some(0);
                if directive.is_end {
                    open.targets.pop();
                } else if directive.clauses.iter().all(|clause| clause.items.is_empty()) {
                    open.targets.push(for_devices.then_some(is_indirect));
                }
                for clause in directive.clauses.iter().filter(|_| for_devices) {
                    for item in &clause.items {
                        if self.is_cxx()
                            && let Some(keys) =
                                item.name().map(|name| self.overloads.keys(name)).filter(|keys| !keys.is_empty())
                        {
                            keys.iter().for_each(|key| self.mark(key, Residence::DeclareTarget, is_indirect));
                            continue;
                        }
                        let name = root_of(item)
                            .ok_or_else(|| Fault::invalid(item.span, "expected a variable or a function"))?;
                        match self.lookup(name) {
                            Some(Symbol::Global | Symbol::Function) => {}
                            Some(_) => {
                                return Err(Fault::unsupported(item.span, "`declare target` on a local variable"));
                            }
                            None => return Err(self.undeclared(name, item.span)),
                        }
                        let residence = if clause.kind == Link { Residence::Link } else { Residence::DeclareTarget };
                        self.mark(name, residence, is_indirect);
                    }
                }
            }
            Leaf::Requires => self.cx.requires(directive, "#pragma omp")?,
            Leaf::Threadprivate => {
                for name in directive.items(Enter).filter_map(root_of) {
                    self.globals.entry(name.clone()).and_modify(|global| global.is_thread_local = true);
                }
            }
            _ => self.cx.check_host_directive(directive)?,
        }
        Ok(())
    }
}
