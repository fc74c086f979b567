//! Specification statements that fit one line.

use ompc_source::Fault;

use super::ast::*;
use super::cursor::Cursor;
use super::expr::operator_name;
use crate::directive::Scanner;
use crate::{Name, Result};

/// `None` for those that make no difference to device code.
const ATTRIBUTES: &[(&str, Option<Attribute>)] = &[
    ("allocatable", Some(Attribute::Allocatable)),
    ("contiguous", Some(Attribute::Contiguous)),
    ("external", Some(Attribute::External)),
    ("intent ( in )", Some(Attribute::IntentIn)),
    ("intent ( out )", Some(Attribute::IntentOut)),
    ("intent ( in out )", None),
    ("intrinsic", Some(Attribute::Intrinsic)),
    ("optional", Some(Attribute::Optional)),
    ("parameter", Some(Attribute::Parameter)),
    ("pointer", Some(Attribute::Pointer)),
    ("private", Some(Attribute::Private)),
    ("public", Some(Attribute::Public)),
    ("save", Some(Attribute::Save)),
    ("static", Some(Attribute::Save)),
    ("target", Some(Attribute::Target)),
    ("value", Some(Attribute::Value)),
    ("asynchronous", None),
    ("automatic", None),
    ("protected", None),
    ("volatile", Some(Attribute::Volatile)),
    ("nopass", None),
    ("abstract", None),
];

const INTRINSIC_TYPES: &[(&str, Intrinsic)] = &[
    ("integer", Intrinsic::Integer),
    ("real", Intrinsic::Real),
    ("double precision", Intrinsic::DoublePrecision),
    ("complex", Intrinsic::Complex),
    ("double complex", Intrinsic::DoubleComplex),
    ("logical", Intrinsic::Logical),
    ("character", Intrinsic::Character),
];

/// What the attributes before `::` give every entity.
#[derive(Default)]
pub(super) struct Shared {
    pub attributes: Vec<Attribute>,
    dimensions: Option<Vec<Expr>>,
    /// Empty for the default label.
    binding: Option<Name>,
    pub parent: Option<Name>,
}

impl Cursor<'_> {
    /// `None` if this is not a specification statement.
    pub fn specification(&mut self) -> Option<Specification> {
        let mut after_keyword = self.clone();
        match self
            .specification_kind()
            .and_then(|found| found.map(|found| self.expect_end().map(|()| found)).transpose())
        {
            Ok(found) => found,
            Err(_) if after_keyword.at("data") => {
                let fault = Fault::unsupported(after_keyword.next_span(), "this DATA statement in device code");
                Some(Specification::Data(vec![DataSet::unreadable(after_keyword, fault)]))
            }
            Err(fault) => {
                let declares_anything = ["use", "implicit", "include"].into_iter().any(|word| after_keyword.at(word));
                // In fixed form, the first name runs on from the keyword.
                let words =
                    INTRINSIC_TYPES.iter().map(|(word, _)| *word).chain(ATTRIBUTES.iter().map(|(word, _)| *word));
                words.chain(["dimension", "common"]).any(|word| after_keyword.keyword(word));
                Some(Specification::Unparsed {
                    fault,
                    names: (!declares_anything).then(|| after_keyword.remaining_names()),
                })
            }
        }
    }

    fn specification_kind(&mut self) -> Result<Option<Specification>> {
        Ok(Some(if self.keyword("use") {
            Specification::Use(self.use_statement()?)
        } else if self.keyword("implicit none") {
            self.skip_group();
            Specification::Implicit(Vec::new())
        } else if self.keyword("implicit") {
            Specification::Implicit(self.separated(Self::implicit_rule)?)
        } else if self.keyword("common") {
            Specification::Common(self.common_blocks()?)
        } else if self.keyword("equivalence") {
            Specification::Equivalence(
                self.separated(|cursor| cursor.parenthesized(|cursor| cursor.separated(Self::designator)))?,
            )
        } else if self.keyword("data") {
            Specification::Data(self.data_sets()?)
        } else if self.keyword("format") {
            Specification::Format(self.advance(self.rest().len()).to_string())
        } else if self.keyword("entry") {
            let name = self.expect_name()?;
            self.advance(self.rest().len());
            Specification::Entry(name)
        } else if self.keyword("import") || self.keyword("namelist") {
            self.advance(self.rest().len());
            Specification::Other
        } else if self.keyword("include") {
            return Err(Fault::invalid(self.next_span(), "this included file was not found, or includes itself"));
        } else if self.keyword("record") || self.keyword("structure") || self.keyword("codimension") {
            return Err(Fault::unsupported(self.next_span(), "this kind of declaration in device code"));
        } else {
            return Ok(self.declaration()?.map(Specification::Declaration));
        }))
    }

    fn use_statement(&mut self) -> Result<Use> {
        if self.eat(",") {
            self.expect_name()?;
        }
        self.eat("::");
        let module = self.expect_name()?;
        self.eat(",");
        let only = self.keyword("only :");
        let rename = |cursor: &mut Self| {
            let local = cursor.generic_name()?;
            Ok((local.clone(), if cursor.eat("=>") { cursor.generic_name()? } else { local }))
        };
        Ok(Use { module, only, names: if self.at_end() { Vec::new() } else { self.separated(rename)? } })
    }

    /// A name, `operator(...)` or `assignment(=)`.
    pub fn generic_name(&mut self) -> Result<Name> {
        let name = self.expect_name()?;
        let start = self.position();
        if !matches!(&*name, "operator" | "assignment" | "read" | "write") || !self.skip_group() {
            return Ok(name);
        }
        let inside = self.text_from(start).replace([' ', '(', ')'], "");
        Ok(if &*name == "operator" { operator_name(&inside) } else { format!("{name}({inside})") }.into())
    }

    fn implicit_rule(&mut self) -> Result<(TypeSpec, Vec<(u8, u8)>)> {
        // In `real (a-h)`, the parentheses are not a kind.
        let with_selector = self.attempt(|cursor| cursor.type_spec(false).ok()?.filter(|_| cursor.at("(")));
        let bare = |cursor: &mut Self| {
            cursor.intrinsic_type().map(|base| TypeSpec::Intrinsic { base, kind: None, length: None })
        };
        let Some(type_spec) = with_selector.or_else(|| bare(self)) else { return self.unexpected("a type") };
        let letters = |cursor: &mut Self| {
            let first = cursor.expect_name()?.as_bytes()[0];
            Ok((first, if cursor.eat("-") { cursor.expect_name()?.as_bytes()[0] } else { first }))
        };
        Ok((type_spec, self.parenthesized(|cursor| cursor.separated(letters))?))
    }

    fn intrinsic_type(&mut self) -> Option<Intrinsic> {
        INTRINSIC_TYPES.iter().find(|(word, _)| self.keyword(word)).map(|&(_, base)| base)
    }

    /// A `,` may follow `character*8` only in a declaration.
    pub fn type_spec(&mut self, in_declaration: bool) -> Result<Option<TypeSpec>> {
        let start = self.position();
        let is_polymorphic = self.keyword("class (");
        if is_polymorphic || self.keyword("type (") {
            let inner = match self.attempt(|cursor| cursor.type_spec(false).ok()?.filter(|_| cursor.at(")"))) {
                Some(intrinsic) => intrinsic,
                None if self.eat("*") => TypeSpec::Unsupported("an assumed or unlimited type"),
                None => TypeSpec::Derived { name: self.expect_name()?, is_polymorphic },
            };
            let inner = if self.skip_group() { TypeSpec::Unsupported("a parameterized type") } else { inner };
            return self.expect(")").map(|()| Some(inner));
        }
        if self.keyword("procedure (") {
            let interface = self.attempt(|cursor| cursor.eat_name().filter(|_| cursor.at(")")));
            return self.skip_to_close().map(|()| Some(TypeSpec::Procedure(interface)));
        }
        if self.keyword("byte") {
            let kind = Some(Box::new(self.finish(start, ExprKind::Integer(1, None))));
            return Ok(Some(TypeSpec::Intrinsic { base: Intrinsic::Integer, kind, length: None }));
        }
        let Some(base) = self.intrinsic_type() else { return Ok(None) };
        let (mut kind, mut length) = (None, None);
        if self.eat("*") {
            let size = self.star_length()?;
            match (base, &size.kind) {
                (Intrinsic::Character, _) => length = Some(size),
                (Intrinsic::Complex, ExprKind::Integer(bytes, _)) => {
                    kind = Some(self.finish(start, ExprKind::Integer(bytes / 2, None)))
                }
                _ => kind = Some(size),
            }
            if in_declaration && !self.rest().contains("::") {
                self.eat(",");
            }
        } else if self.at("(") && !matches!(base, Intrinsic::DoublePrecision | Intrinsic::DoubleComplex) {
            for Argument { keyword, value } in self.arguments()? {
                let is_length =
                    keyword.map_or(base == Intrinsic::Character && length.is_none(), |keyword| &*keyword == "len");
                *(if is_length { &mut length } else { &mut kind }) = Some(value);
            }
        }
        Ok(Some(TypeSpec::Intrinsic { base, kind: kind.map(Box::new), length: length.map(Box::new) }))
    }

    fn star_length(&mut self) -> Result<Expr> {
        let start = self.position();
        if self.at("(") {
            return self.parenthesized(Self::subscript);
        }
        let value = self.label()?;
        Ok(self.finish(start, ExprKind::Integer(value.into(), None)))
    }

    /// Takes `bind(c, name="label")`. The label is empty if none is given.
    pub fn binding(&mut self) -> Result<Option<Name>> {
        if !self.keyword("bind ( c") {
            return Ok(None);
        }
        let label = if self.keyword(", name =") {
            self.quoted().map_or_else(|| self.unexpected("a quoted name"), Ok)?
        } else {
            String::new()
        };
        self.expect(")").map(|()| Some(label.trim().into()))
    }

    /// Takes one attribute, if one is next.
    fn attribute(&mut self, shared: &mut Shared) -> Result<bool> {
        if let Some((_, attribute)) = ATTRIBUTES.iter().find(|(word, _)| self.keyword(word)) {
            shared.attributes.extend(attribute);
        } else if self.keyword("dimension") {
            shared.dimensions = self.dimensions()?;
        } else if self.keyword("extends") {
            shared.parent = Some(self.parenthesized(Self::expect_name)?);
        } else if self.keyword("pass") {
            self.skip_group();
        } else {
            let Some(label) = self.binding()? else { return Ok(false) };
            shared.binding = Some(label);
        }
        Ok(true)
    }

    /// `, attribute, ... ::`
    pub fn attribute_list(&mut self) -> Result<Shared> {
        let mut shared = Shared::default();
        while self.eat(",") {
            if !self.attribute(&mut shared)? {
                return self.unexpected("an attribute");
            }
        }
        self.eat("::");
        Ok(shared)
    }

    fn dimensions(&mut self) -> Result<Option<Vec<Expr>>> {
        if self.keyword("( .. )") {
            return Err(Fault::unsupported(self.next_span(), "an assumed-rank array in device code"));
        }
        self.at("(").then(|| self.parenthesized(|cursor| cursor.separated(Self::subscript))).transpose()
    }

    pub fn declaration(&mut self) -> Result<Option<Declaration>> {
        let type_spec = self.type_spec(true)?;
        let mut shared = Shared::default();
        if type_spec.is_some() {
            shared = self.attribute_list()?;
        } else if !self.attribute(&mut shared)? {
            return Ok(None);
        }
        self.eat("::");
        let entities = match () {
            () if self.at_end() && type_spec.is_none() => Vec::new(),
            () if shared.attributes == [Attribute::Parameter] && self.at("(") => self.parenthesized(Self::entities)?,
            () => self.entities()?,
        };
        let complete = |entity: Entity| Entity {
            dimensions: entity.dimensions.or_else(|| shared.dimensions.clone()),
            binding: shared.binding.as_ref().map(|label| if label.is_empty() { &entity.name } else { label }).cloned(),
            ..entity
        };
        Ok(Some(Declaration {
            type_spec,
            entities: entities.into_iter().map(complete).collect(),
            attributes: shared.attributes,
        }))
    }

    pub fn entities(&mut self) -> Result<Vec<Entity>> {
        self.separated(|cursor| {
            let start = cursor.position();
            if cursor.eat("/") {
                let name = format!("/{}/", cursor.expect_name()?).into();
                return cursor.expect("/").map(|()| Entity {
                    name,
                    span: cursor.span_from(start),
                    ..Entity::default()
                });
            }
            let mut entity = cursor.bare_entity()?;
            if cursor.eat("*") {
                entity.length = Some(cursor.star_length()?);
                entity.dimensions = cursor.dimensions()?.or(entity.dimensions);
            }
            if cursor.eat("=>") || cursor.eat("=") {
                entity.initializer = Some(cursor.expression()?);
            } else if cursor.eat("/") {
                while !cursor.eat("/") && !cursor.at_end() {
                    cursor.skip_token();
                }
                let fault = Fault::unsupported(entity.span, "an initializer between slashes in device code");
                entity.initializer = Some(cursor.finish(start, ExprKind::Error(fault)));
            }
            Ok(entity)
        })
    }

    fn bare_entity(&mut self) -> Result<Entity> {
        let start = self.position();
        let name =
            if self.at("operator") || self.at("assignment") { self.generic_name()? } else { self.expect_name()? };
        Ok(Entity { name, span: self.span_from(start), dimensions: self.dimensions()?, ..Entity::default() })
    }

    fn common_blocks(&mut self) -> Result<Vec<(Name, Vec<Entity>)>> {
        let mut blocks: Vec<(Name, Vec<Entity>)> = Vec::new();
        while !self.at_end() {
            if self.eat("/") {
                blocks.push((self.eat_name().unwrap_or_default(), Vec::new()));
                self.expect("/")?;
            }
            let entity = self.bare_entity()?;
            match blocks.last_mut() {
                Some((_, members)) => members.push(entity),
                None => blocks.push((Name::default(), vec![entity])),
            }
            self.eat(",");
        }
        Ok(blocks)
    }

    fn data_sets(&mut self) -> Result<Vec<DataSet>> {
        let constant = |cursor: &mut Self| {
            let start = cursor.position();
            let is_negative = !cursor.eat("+") && cursor.eat("-");
            let value = cursor.primary()?;
            Ok(if is_negative { cursor.finish(start, ExprKind::Unary("-".into(), Box::new(value))) } else { value })
        };
        let mut sets = Vec::new();
        while !self.at_end() {
            let objects = self.separated(Self::primary)?;
            self.expect("/")?;
            let values = self.separated(|cursor| {
                let first = constant(cursor)?;
                Ok(if cursor.eat("*") { (Some(first), constant(cursor)?) } else { (None, first) })
            })?;
            self.expect("/")?;
            self.eat(",");
            sets.push(DataSet { objects, values });
        }
        Ok(sets)
    }
}

impl DataSet {
    /// Gives every name in the statement a value that cannot be had.
    fn unreadable(mut cursor: Cursor, fault: Fault) -> DataSet {
        cursor.keyword("data");
        let span = fault.span;
        let objects =
            cursor.remaining_names().into_iter().map(|name| Expr { kind: ExprKind::Name(name), span }).collect();
        DataSet { objects, values: vec![(None, Expr { kind: ExprKind::Error(fault), span })] }
    }
}
