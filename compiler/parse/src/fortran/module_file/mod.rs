//! gfortran's `.mod` and `.smod` files, read back into the declarations that they came from.
//!
//! A file is gzipped s-expressions: operator interfaces, user operators, generics, common blocks, some
//! sections that do not matter here, the numbered symbols, and last the names that it exports.

mod exprs;
mod sexpr;

use std::collections::HashMap;
use std::io::Read;

use ompc_source::Span;

use super::ast::*;
use super::expr::operator_name;
use crate::Name;
use sexpr::Node;

/// 15 is from GCC 8 to 14, and 16 from GCC 15.
const VERSIONS: &[&str] = &["15", "16"];
const MAX_BYTES: u64 = 1 << 30;

/// The order of the first section.
#[rustfmt::skip]
const OPERATORS: &[(&str, &str)] = &[
    ("UPLUS", "+"), ("UMINUS", "-"), ("PLUS", "+"), ("MINUS", "-"), ("TIMES", "*"), ("DIVIDE", "/"), ("POWER", "**"),
    ("CONCAT", "//"), ("AND", ".and."), ("OR", ".or."), ("EQV", ".eqv."), ("NEQV", ".neqv."),
    ("EQ_SIGN", "=="), ("NE_SIGN", "/="), ("GT_SIGN", ">"), ("GE_SIGN", ">="), ("LT_SIGN", "<"), ("LE_SIGN", "<="),
    ("EQ", "=="), ("NE", "/="), ("GT", ">"), ("GE", ">="), ("LT", "<"), ("LE", "<="), ("NOT", ".not."), ("ASSIGN", "="),
];

const ATTRIBUTES: &[(&str, Attribute)] = &[
    ("ALLOCATABLE", Attribute::Allocatable),
    ("CONTIGUOUS", Attribute::Contiguous),
    ("IN", Attribute::IntentIn),
    ("OUT", Attribute::IntentOut),
    ("OPTIONAL", Attribute::Optional),
    ("PARAMETER", Attribute::Parameter),
    ("POINTER", Attribute::Pointer),
    ("PROC_POINTER", Attribute::Pointer),
    ("TARGET", Attribute::Target),
    ("VALUE", Attribute::Value),
    ("VOLATILE", Attribute::Volatile),
    ("OMP_DECLARE_TARGET", Attribute::DeclareTarget),
    ("OMP_DECLARE_TARGET_LINK", Attribute::DeclareTargetLink),
    ("OMP_DEVICE_TYPE_ANYHOST", Attribute::DeclareCreate),
    ("THREADPRIVATE", Attribute::Threadprivate),
];

/// Symbols are declared under keys such as `#12`, since a file may hold several of one name.
pub struct ModuleFile {
    pub unit: Unit,
    /// Each name that a USE sees, and its key. A type's name and key both start with `%`.
    pub exports: HashMap<Name, Name>,
    /// For each key, the module that defines it and its name there.
    pub origins: HashMap<Name, (Name, Name)>,
}

struct Symbol<'n> {
    name: &'n str,
    module: &'n str,
    binding: &'n str,
    body: &'n Node,
}

/// Where a symbol's later fields are, which depends on the earlier ones.
struct Fields<'n> {
    attributes: &'n Node,
    type_spec: &'n Node,
    dummies: &'n Node,
    value: Option<&'n Node>,
    dimensions: &'n Node,
    result: usize,
    bindings: &'n Node,
}

impl<'n> Symbol<'n> {
    fn fields(&self) -> Fields<'n> {
        let (body, attributes) = (self.body, self.body.get(0));
        // A type with components has their default access next.
        let base = 2 + usize::from(!body.get(1).items().is_empty());
        let has_value = attributes.get(0).text() == "PARAMETER";
        let after = base + 4 + usize::from(has_value);
        Fields {
            attributes,
            type_spec: body.get(base),
            dummies: body.get(base + 3),
            value: has_value.then(|| body.get(base + 4)),
            dimensions: body.get(after),
            result: body.get(after + 1).number(),
            bindings: body.get(after + 2),
        }
    }
}

struct Reader<'n> {
    symbols: HashMap<usize, Symbol<'n>>,
}

fn key(id: usize) -> Name {
    format!("#{id}").into()
}

fn statement(specification: Specification) -> Stmt {
    Stmt { kind: StmtKind::Specification(specification), label: None, name: None, span: Span::default() }
}

fn generic_name(operator: &str) -> Name {
    if operator == "=" { "assignment(=)".into() } else { operator_name(operator).into() }
}

/// A generic's row has its name, its module and then its procedures.
fn members_of(row: &Node) -> &[Node] {
    row.items().get(2..).unwrap_or_default()
}

pub fn read(compressed: &[u8]) -> Result<ModuleFile, String> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(compressed)
        .take(MAX_BYTES)
        .read_to_end(&mut bytes)
        .map_err(|_| "it is truncated, or not gfortran's")?;
    let text = ompc_source::decode(&bytes);
    let (header, rest) = text.split_once('\n').unwrap_or_default();
    match header.strip_prefix("GFORTRAN module version '").and_then(|rest| rest.split('\'').next()) {
        Some(version) if VERSIONS.contains(&version) => {}
        Some(version) => return Err(format!("it has version {version}, and ompc reads {}", VERSIONS.join(" and "))),
        None => return Err("it is not gfortran's".into()),
    }
    let file = sexpr::parse(rest).filter(|file| file.items().len() >= 8).ok_or("it is damaged")?;
    let sections = file.items().len();
    let mut ids = Vec::new();
    let mut reader = Reader { symbols: HashMap::new() };
    for row in file.get(sections - 2).items().chunks_exact(6) {
        ids.push(row[0].number());
        reader.symbols.insert(
            row[0].number(),
            Symbol { name: row[1].text(), module: row[2].text(), binding: row[3].text(), body: &row[5] },
        );
    }
    let mut module = ModuleFile {
        unit: Unit { kind: UnitKind::Module, ..Unit::default() },
        exports: HashMap::new(),
        origins: HashMap::new(),
    };
    for (id, symbol) in
        ids.iter().filter_map(|id| Some((*id, reader.symbols.get(id)?))).filter(|(_, symbol)| !symbol.module.is_empty())
    {
        module.unit.body.extend(reader.declare(id, symbol).map(statement));
        module.origins.insert(key(id), (symbol.module.into(), symbol.name.to_ascii_lowercase().into()));
    }
    for row in file.get(sections - 1).items().chunks_exact(3) {
        let (name, id) = (row[0].text().to_ascii_lowercase(), row[2].number());
        let mark = if reader.is_type(id) { "%" } else { "" };
        module.exports.insert(format!("{mark}{name}").into(), format!("{mark}{}", key(id)).into());
    }
    let operators =
        OPERATORS.iter().zip(file.get(0).items()).map(|((_, operator), ids)| (generic_name(operator), ids.items()));
    let users =
        file.get(1).items().iter().map(|row| (generic_name(&format!(".{}.", row.get(0).text())), members_of(row)));
    let generics = file.get(2).items().iter().map(|row| (row.get(0).text().into(), members_of(row)));
    for (name, members) in operators.chain(users).chain(generics).filter(|(_, members)| !members.is_empty()) {
        let procedures: Vec<Name> =
            members.iter().map(Node::number).filter(|&id| !reader.is_type(id)).map(key).collect();
        module.exports.insert(name.clone(), name.clone());
        module.unit.body.push(statement(Specification::Interface(Interface {
            name: Some(name),
            procedures,
            bodies: Vec::new(),
        })));
    }
    module.unit.body.extend(file.get(3).items().iter().map(|block| statement(reader.common_block(block))));
    Ok(module)
}

impl Reader<'_> {
    fn is_type(&self, id: usize) -> bool {
        self.symbols.get(&id).is_some_and(|symbol| symbol.body.get(0).get(0).text() == "DERIVED")
    }

    /// Dummies keep their own names, for keyword arguments.
    fn name_of(&self, id: usize) -> Name {
        self.symbols
            .get(&id)
            .filter(|symbol| symbol.module.is_empty())
            .map_or_else(|| key(id), |symbol| symbol.name.into())
    }

    fn declare(&self, id: usize, symbol: &Symbol) -> Option<Specification> {
        let fields = symbol.fields();
        Some(match fields.attributes.get(0).text() {
            "DERIVED" => Specification::Type(self.derived_type(id, symbol)),
            "PROCEDURE" if !fields.attributes.has("PROC_POINTER") => {
                Specification::Interface(Interface { bodies: vec![self.procedure(id, symbol)], ..Interface::default() })
            }
            "VARIABLE" | "PARAMETER" | "PROCEDURE" => Specification::Declaration(self.variable(key(id), symbol)),
            _ => return None,
        })
    }

    fn declaration(&self, name: Name, attributes: &Node, type_spec: &Node, dimensions: &Node) -> Declaration {
        // A polymorphic object is a container whose first component is the data.
        let container = self.symbols.get(&type_spec.get(1).number()).filter(|_| type_spec.get(0).text() == "CLASS");
        let data = container.map(|container| container.body.get(1).get(0));
        let is_procedure = attributes.get(0).text() == "PROCEDURE" || attributes.has("PROC_POINTER");
        let type_spec = match data {
            Some(data) => TypeSpec::Derived { name: key(data.get(2).get(1).number()), is_polymorphic: true },
            None if is_procedure => TypeSpec::Procedure(Some(type_spec.get(2).number()).filter(|&id| id > 0).map(key)),
            None => self.type_spec(type_spec),
        };
        let mut found: Vec<Attribute> =
            ATTRIBUTES.iter().filter(|(word, _)| attributes.has(word)).map(|&(_, attribute)| attribute).collect();
        let data_has = |word| data.is_some_and(|data| data.items().iter().any(|part| part.has(word)));
        found.extend(data_has("ALLOCATABLE").then_some(Attribute::Allocatable));
        found.extend(data_has("CLASS_POINTER").then_some(Attribute::Pointer));
        let entity = Entity {
            name,
            dimensions: self.dimensions(data.map_or(dimensions, |data| data.get(3))),
            ..Entity::default()
        };
        Declaration { type_spec: Some(type_spec), attributes: found, entities: vec![entity] }
    }

    fn variable(&self, name: Name, symbol: &Symbol) -> Declaration {
        let fields = symbol.fields();
        let mut declaration = self.declaration(name, fields.attributes, fields.type_spec, fields.dimensions);
        declaration.entities[0].initializer = fields.value.and_then(|value| self.expr(value));
        declaration.entities[0].binding = (!symbol.binding.is_empty()).then(|| symbol.binding.into());
        declaration
    }

    fn procedure(&self, id: usize, symbol: &Symbol) -> Unit {
        let fields = symbol.fields();
        let is_function = fields.attributes.has("FUNCTION");
        let mut unit = Unit {
            kind: if is_function { UnitKind::Function } else { UnitKind::Subroutine },
            name: key(id),
            is_declare_target: fields.attributes.has("OMP_DECLARE_TARGET"),
            is_elemental: fields.attributes.has("ELEMENTAL"),
            reads_only_its_own_arrays: !["ARRAY_OUTER_DEPENDENCY", "EXTERNAL"]
                .iter()
                .any(|it| fields.attributes.has(it)),
            // That is, it has a module procedure's linker name rather than an external one.
            is_separate: !fields.attributes.has("EXTERNAL") || fields.attributes.has("MODULE_PROCEDURE"),
            binding: (!symbol.binding.is_empty()).then(|| symbol.binding.into()),
            ..Unit::default()
        };
        for dummy in fields.dummies.items().iter().map(|id| self.symbols.get(&id.number())) {
            unit.dummies.push(dummy.map_or("*", |dummy| dummy.name).into());
            unit.body.extend(
                dummy.map(|dummy| statement(Specification::Declaration(self.variable(dummy.name.into(), dummy)))),
            );
        }
        if is_function {
            let result = self.symbols.get(&fields.result).unwrap_or(symbol);
            let (name, result) = (Name::from(result.name), result.fields());
            let mut declaration =
                self.declaration(name.clone(), result.attributes, result.type_spec, result.dimensions);
            if result.type_spec.get(0).text() != "CLASS" {
                declaration.type_spec = Some(self.type_spec(result.type_spec));
            }
            unit.result = Some(name);
            unit.body.push(statement(Specification::Declaration(declaration)));
        }
        unit
    }

    fn derived_type(&self, id: usize, symbol: &Symbol) -> TypeDefinition {
        let fields = symbol.fields();
        let mut definition = TypeDefinition { name: key(id), ..TypeDefinition::default() };
        let mut components = symbol.body.get(1).items().iter();
        // The seventh attribute counts its ancestors, the nearest of which is its first component.
        if fields.attributes.get(6).number() > 0 {
            definition.parent = components.next().map(|parent| key(parent.get(2).get(1).number()));
        }
        // Hidden components, such as deferred lengths, follow from the others.
        for component in components.filter(|component| !component.get(1).text().starts_with('_')) {
            let mut declaration =
                self.declaration(component.get(1).text().into(), component.get(6), component.get(2), component.get(3));
            declaration.entities[0].initializer =
                self.expr(component.get(8)).filter(|_| !component.get(6).has("PROC_POINTER"));
            definition.components.push(declaration);
        }
        if !fields.bindings.get(0).items().is_empty() {
            definition.bindings.push(Binding { name: "(final)".into(), target: BindingTarget::Generic(Vec::new()) });
        }
        for (section, row) in
            (1..4).flat_map(|section| fields.bindings.get(section).items().iter().map(move |row| (section, row)))
        {
            let (name, binding) = (row.get(0).text(), row.get(1));
            let name = match section {
                1 => name.into(),
                2 => generic_name(&format!(".{name}.")),
                // By number, which counts the user operators as one just before assignment.
                _ => generic_name(OPERATORS[row.get(0).number().min(OPERATORS.len() - 1)].1),
            };
            let target = if binding.has("GENERIC") {
                let names = binding.get(7).items().iter().filter(|item| matches!(item, Node::Text(_)));
                BindingTarget::Generic(names.map(|name| name.text().into()).collect())
            } else {
                let pass = binding.has("PASS").then(|| binding.get(5).text().into());
                BindingTarget::Specific {
                    procedure: key(binding.get(7).number()),
                    pass,
                    is_overridable: binding.has("OVERRIDABLE"),
                }
            };
            definition.bindings.push(Binding { name, target });
        }
        definition
    }

    fn common_block(&self, block: &Node) -> Specification {
        let mut members = Vec::new();
        let mut id = block.get(1).number();
        while let Some(symbol) = self.symbols.get(&id).filter(|_| members.len() <= self.symbols.len()) {
            members.push(Entity { name: key(id), ..Entity::default() });
            id = symbol.body.get(4).number();
        }
        Specification::Common(vec![(block.get(0).text().replace("__BLNK__", "").into(), members)])
    }
}
