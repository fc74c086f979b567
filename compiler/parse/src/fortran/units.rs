//! Program units, and the definitions that span several statements: types, interfaces and enums.

use super::ast::*;
use super::cursor::Cursor;
use super::structure::Parser;
use crate::directive::Scanner;
use crate::{MAX_DEPTH, Name, Result};

const UNIT_WORDS: &[&str] = &["subroutine", "function", "program", "module", "submodule", "procedure", "block data"];

impl<'s> Parser<'s> {
    pub fn file(&mut self) -> Vec<Unit> {
        let mut units = Vec::new();
        while let Some(first) = self.peek() {
            let header =
                self.header(false).unwrap_or(Unit { name: "main".into(), span: first.span(), ..Unit::default() });
            units.push(self.unit(header));
        }
        units
    }

    /// Takes the statement that starts a unit, if that is next.
    fn header(&mut self, is_contained: bool) -> Option<Unit> {
        let (statement, mut cursor) = (self.peek()?, self.starts("")?);
        let mut unit = Unit { span: statement.span(), ..Unit::default() };
        if cursor.attempt(|cursor| procedure_name(cursor, &mut unit, is_contained)).is_some() {
            unit.fault = procedure_signature(&mut cursor, &mut unit).err();
        } else {
            (unit.result_type, unit.is_pure) = (None, false);
            unit.kind = match () {
                () if is_contained && cursor.keyword("module procedure") => UnitKind::Implementation,
                () if is_contained => return None,
                () if cursor.keyword("program") => UnitKind::Program,
                () if cursor.keyword("module") => UnitKind::Module,
                () if cursor.keyword("block data") => UnitKind::BlockData,
                () if cursor.keyword("submodule (") => {
                    let (ancestor, parent) = (cursor.eat_name()?, cursor.eat(":").then(|| cursor.eat_name()).flatten());
                    cursor.eat(")");
                    UnitKind::Submodule { ancestor, parent }
                }
                () => return None,
            };
            unit.name = cursor.eat_name().unwrap_or_default();
        }
        self.skip();
        Some(unit)
    }

    fn unit(&mut self, mut unit: Unit) -> Unit {
        self.depth += 1;
        let mut contains = false;
        while self.peek().is_some() {
            let is_end = self
                .starts("end")
                .is_some_and(|mut rest| rest.at_end() || UNIT_WORDS.iter().any(|word| rest.keyword(word)));
            if is_end {
                self.take("end", &mut unit.body);
                break;
            } else if self.take("contains", &mut unit.body).is_some() {
                contains = true;
            } else if let Some(header) = (contains && self.depth < MAX_DEPTH).then(|| self.header(true)).flatten() {
                unit.contains.push(self.unit(header));
            } else if contains {
                unit.body.extend(self.stray());
            } else {
                let block = self.block();
                unit.body.extend(if block.is_empty() { self.stray().into_iter().collect() } else { block });
            }
        }
        self.depth -= 1;
        unit
    }

    /// The rest of a definition whose first statement `cursor` is in.
    pub fn definition(&mut self, cursor: &mut Cursor<'s>) -> Option<Specification> {
        if cursor.keyword("abstract interface") || cursor.keyword("interface") {
            return Some(Specification::Interface(self.interface(cursor.generic_name().ok())));
        }
        if cursor.keyword("enum ,") {
            let mut entities = Vec::new();
            while let Some(mut cursor) = self.take("enumerator", &mut Vec::new()) {
                cursor.eat("::");
                entities.extend(cursor.entities().unwrap_or_default());
            }
            self.take("end enum", &mut Vec::new());
            return Some(Specification::Enum(entities));
        }
        let (shared, name) = cursor.attempt(|cursor| {
            (cursor.keyword("type") && !cursor.at("(")).then_some(())?;
            Some((cursor.attribute_list().ok()?, cursor.eat_name()?))
        })?;
        let mut definition =
            TypeDefinition { name, parent: shared.parent, attributes: shared.attributes, ..TypeDefinition::default() };
        definition.fault = cursor.expect_end().err();
        let mut in_bindings = false;
        while self.starts("end").is_none()
            && let Some(mut cursor) = self.cursor()
        {
            self.skip();
            in_bindings |= cursor.rest() == "contains";
            let result = match cursor.rest() {
                "contains" | "sequence" | "private" => Ok(()),
                _ if in_bindings => bindings(&mut cursor, &mut definition.bindings),
                _ => cursor
                    .declaration()
                    .and_then(|found| cursor.expect_end().map(|()| definition.components.extend(found))),
            };
            definition.fault = definition.fault.or(result.err());
        }
        self.take("end type", &mut Vec::new());
        Some(Specification::Type(definition))
    }

    fn interface(&mut self, name: Option<Name>) -> Interface {
        let mut interface = Interface { name, ..Interface::default() };
        while self.peek().is_some() && self.take("end", &mut Vec::new()).is_none() {
            if let Some(mut cursor) = self.starts("module procedure").or(self.starts("procedure")) {
                cursor.eat("::");
                interface.procedures.extend(cursor.remaining_names());
                self.skip();
            } else if let Some(header) = (self.depth < MAX_DEPTH).then(|| self.header(true)).flatten() {
                interface.bodies.push(self.unit(header));
            } else {
                self.skip();
            }
        }
        interface
    }
}

/// Reads a procedure's prefixes, keyword and name.
fn procedure_name(cursor: &mut Cursor, unit: &mut Unit, is_contained: bool) -> Option<()> {
    let mut is_impure = false;
    loop {
        is_impure |= cursor.at("impure");
        unit.is_pure =
            (unit.is_pure || cursor.at("pure") || cursor.at("simple") || cursor.at("elemental")) && !is_impure;
        if cursor.keyword("elemental") {
            unit.is_elemental = true;
        } else if is_contained && cursor.keyword("module") {
            unit.is_separate = true;
        } else if !["pure", "impure", "recursive", "non_recursive", "simple"].iter().any(|word| cursor.keyword(word)) {
            let Some(type_spec) = cursor.type_spec(false).ok()? else { break };
            unit.result_type = Some(type_spec);
        }
    }
    unit.kind = match () {
        () if unit.result_type.is_none() && cursor.keyword("subroutine") => UnitKind::Subroutine,
        () if cursor.keyword("function") => UnitKind::Function,
        () => return None,
    };
    unit.name = cursor.eat_name()?;
    (unit.kind == UnitKind::Subroutine || cursor.at("(") || cursor.at("*")).then_some(())
}

fn procedure_signature(cursor: &mut Cursor, unit: &mut Unit) -> Result<()> {
    if !cursor.keyword("( )") && cursor.at("(") {
        let dummy = |cursor: &mut Cursor| if cursor.eat("*") { Ok("*".into()) } else { cursor.expect_name() };
        unit.dummies = cursor.parenthesized(|cursor| cursor.separated(dummy))?;
    }
    loop {
        if cursor.keyword("result") {
            unit.result = Some(cursor.parenthesized(Cursor::expect_name)?);
        } else if let Some(label) = cursor.binding()? {
            unit.binding = Some(if label.is_empty() { unit.name.clone() } else { label });
        } else {
            return cursor.expect_end();
        }
    }
}

fn bindings(cursor: &mut Cursor, bindings: &mut Vec<Binding>) -> Result<()> {
    let is_generic = cursor.keyword("generic");
    if !is_generic && !cursor.keyword("procedure") {
        let target = BindingTarget::Generic(Vec::new());
        return cursor.expect("final").map(|()| bindings.push(Binding { name: "(final)".into(), target }));
    }
    cursor.skip_group();
    let (mut pass, mut is_overridable) = (Some(Name::default()), true);
    while cursor.eat(",") {
        match &*cursor.expect_name()? {
            "nopass" => pass = None,
            "pass" if cursor.at("(") => pass = Some(cursor.parenthesized(Cursor::expect_name)?),
            "non_overridable" => is_overridable = false,
            _ => {}
        }
    }
    cursor.eat("::");
    if is_generic {
        let name = cursor.generic_name()?;
        cursor.expect("=>")?;
        bindings.push(Binding { name, target: BindingTarget::Generic(cursor.separated(Cursor::expect_name)?) });
        return Ok(());
    }
    bindings.extend(cursor.separated(|cursor| {
        let name = cursor.expect_name()?;
        let procedure = if cursor.eat("=>") { cursor.expect_name()? } else { name.clone() };
        Ok(Binding { name, target: BindingTarget::Specific { procedure, pass: pass.clone(), is_overridable } })
    })?);
    Ok(())
}
