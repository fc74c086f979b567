//! A module's `declare mapper` and `declare reduction` directives, as other files get them.
//!
//! The rewritten module has a character constant with each directive's text, so its module file carries them. A
//! file that uses it reads them as a module of their own after its last line, which the host compiler never sees.

use std::collections::{BTreeMap, BTreeSet};

use ompc_ir::Type;
use ompc_parse::Name;
use ompc_parse::fortran::Form;
use ompc_parse::fortran::ast::{Attribute, Directive, ExprKind, Specification, StmtKind, Unit, UnitKind};
use ompc_parse::fortran::module_file::ModuleFile;
use ompc_source::{SourceText, Span, decode, encode};

use super::scope::{Role, ScopeId};
use super::types::Ty;
use super::{Lowering, Modules};
use crate::build::sign_extend;

/// Starts each constant's name. Its value, in hexadecimal, is lines of Fortran: declarations of the named constants
/// that the directive uses, since a module file lacks private ones, and then the directive without its sentinel.
const CONSTANT: &str = "ompc_directive_v1_";
/// Followed by the name of the module whose directives this one holds.
const HOLDER: &str = "ompc_directives_of_";

/// Each directive that a module file carries, with its module and its constant's name.
fn recorded(file: &ModuleFile) -> impl Iterator<Item = (&(Name, Name), String)> {
    file.unit.body.iter().filter_map(|stmt| {
        let StmtKind::Specification(Specification::Declaration(declaration)) = &stmt.kind else { return None };
        let constant = declaration.entities.first()?;
        let origin = file.origins.get(&constant.name).filter(|(_, name)| name.starts_with(CONSTANT))?;
        let ExprKind::Text(digits) = &constant.initializer.as_ref()?.kind else { return None };
        let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
        Some((origin, decode(&digits.chunks(2).map(byte).collect::<Option<Vec<u8>>>()?)))
    })
}

/// The modules that define the types and directives in these, which may have mappers that these do not pass on.
pub fn defining_modules(modules: &Modules) -> BTreeSet<Name> {
    let mut names = BTreeSet::new();
    for file in modules.values().flatten() {
        names.extend(recorded(file).map(|((module, _), _)| module.clone()));
        for stmt in &file.unit.body {
            if let StmtKind::Specification(Specification::Type(definition)) = &stmt.kind {
                names.extend(file.origins.get(&definition.name).map(|(module, _)| module.clone()));
            }
        }
    }
    names.retain(|name| !modules.contains_key(name) && !name.starts_with('_'));
    names
}

/// `None` if the modules have none.
pub fn with_recorded_directives(source: &SourceText, modules: &Modules, form: Form) -> Option<SourceText> {
    let mut found: BTreeMap<&Name, (&Name, BTreeMap<&Name, String>)> = BTreeMap::new();
    for (carrier, file) in modules.iter().filter_map(|(name, file)| Some((name, file.as_ref().ok()?))) {
        for ((module, constant), text) in recorded(file) {
            let (used, directives) = found.entry(module).or_insert((carrier, BTreeMap::new()));
            *used = if carrier == module || *used == module { module } else { carrier.min(used) };
            directives.insert(constant, text);
        }
    }
    let lines = |sentinel: &str, text: &str| match form {
        Form::Free => format!("{sentinel} {text}\n"),
        Form::Fixed { .. } => {
            let characters: Vec<char> = text.chars().collect();
            let pieces: Vec<String> = characters.chunks(50).map(String::from_iter).collect();
            format!("{sentinel:6}{}\n", pieces.join(&format!("\n{sentinel:5}&")))
        }
    };
    let mut extended = (!found.is_empty()).then(|| source.clone())?;
    for (module, (used, directives)) in found {
        let mut text = lines("", &format!("module {HOLDER}{module}")) + &lines("", &format!("use {used}"));
        text += &lines("", "implicit none");
        for (declarations, directive) in directives.values().map(|all| all.rsplit_once('\n').unwrap_or(("", all))) {
            text.extend(
                declarations.lines().map(|declaration| lines("", declaration)).chain([lines("!$omp", directive)]),
            );
        }
        extended.append(&format!("<module {module}>"), &(text + &lines("", "end module")), &mut |_, _, _| false);
    }
    Some(extended)
}

/// The module whose directives `unit` holds, if that is what it is.
pub fn holder_for(unit: &Unit) -> Option<&str> {
    unit.name.strip_prefix(HOLDER).filter(|_| unit.kind == UnitKind::Module)
}

impl Lowering<'_, '_> {
    /// The declaration that records `directive`, if it is a module's.
    pub fn record(&mut self, directive: &Directive) -> Option<String> {
        let scope = &self.scopes[self.scope];
        let module = &scope.unit.filter(|unit| unit.kind == UnitKind::Module)?.name;
        let number = scope.declared.iter().position(|construct| construct.directive.span == directive.span)?;
        let literal =
            |bytes: &[u8]| format!("'{}'", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
        let text = self.tree.directive_text(directive.span);
        // A literal's kind follows its `_`.
        let words = text
            .split(|c| !ompc_source::is_name_character(c))
            .flat_map(|word| [word, word.split_once('_').map_or("", |it| it.1)]);
        let declarations: String =
            BTreeSet::from_iter(words).into_iter().filter_map(|word| self.constant_declaration(word)).collect();
        let literals: Vec<String> = encode(&(declarations + text)).chunks(20).map(literal).collect();
        Some(format!(
            "character(*), parameter, public :: {CONSTANT}{module:.38}_{number:03} = {}",
            literals.join(" // ")
        ))
    }

    fn constant_declaration(&mut self, name: &str) -> Option<String> {
        let (ty, bits) = self.scalar_constant(name)?;
        let value = match ty {
            Ty::Integer(_) => format!("{bits}_8"),
            Ty::Real(_) => format!("transfer({bits}_{0}, 0.0_{0})", ty.kind()),
            _ => return None,
        };
        Some(format!("{ty}, parameter :: {name} = {value}\n"))
    }

    /// The type and bits of the named constant that `name` is here, if it is one number.
    pub fn scalar_constant(&mut self, name: &str) -> Option<(Ty, i64)> {
        let entity = &self.entities[self.lookup(name)?];
        if !entity.has(Attribute::Parameter) && !matches!(entity.role, Role::Enumerator(_) | Role::Builtin(_)) {
            return None;
        }
        let bits = |this: &mut Self| {
            let value = this.named(&name.into(), Span::default())?;
            let ompc_ir::Expr::Const(ty, bits) = this.cx.b.expr(this.number(&value, Span::default())?) else {
                return Ok(None);
            };
            Ok(Some((value.ty, sign_extend(Type::integer(ty.size().into()).unwrap_or(ty), bits))))
        };
        self.statically(bits).ok()?
    }

    /// A module's directives may name what is private to it.
    pub fn reveal_private_names(&mut self, holder: ScopeId, module: &str) {
        let Some((&source, file)) = self.modules.get(module).and_then(|id| Some((id, self.scopes[*id].file?))) else {
            return;
        };
        for (key, (_, name)) in file.origins.iter().filter(|(_, (origin, _))| **origin == *module) {
            for mark in ["", "%"] {
                if let Some(&id) = self.scopes[source].names.get(&*format!("{mark}{key}")) {
                    self.scopes[holder].names.insert(format!("{mark}{name}").into(), id);
                }
            }
        }
    }

    /// The scopes with the directives of the modules that `file` takes anything from.
    pub fn holders_behind(&self, file: &ModuleFile) -> Vec<ScopeId> {
        let is_behind =
            |unit: &&Unit| holder_for(unit).is_some_and(|of| file.origins.values().any(|(module, _)| **module == *of));
        self.tree.units.iter().filter(is_behind).filter_map(|unit| self.modules.get(&unit.name).copied()).collect()
    }
}
