//! C, and the C++ that is like it, to IR.

pub mod acc;
mod access;
mod blind;
mod builtins;
mod call;
mod capture;
mod cxx;
mod declarative;
mod declare;
mod expr;
mod file;
mod frontend;
mod initializer;
mod library;
mod list_items;
mod literal;
mod loops;
mod mappers;
mod metadirective;
mod operators;
mod output;
mod private;
mod records;
mod reductions;
mod rows;
mod statics;
mod stmt;
mod summary;
mod types;
mod variants;

pub use file::lower;
pub use library::{library_defines, supply_library};
pub use metadirective::expand_metadirectives;

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use ompc_ir::{ExprId, Label};
use ompc_parse::Name;
use ompc_parse::c::ast;
use ompc_source::{Fault, Span};

use crate::build::{Builder, Complex};
use crate::omp::Context;
use crate::unit::Unit;
use crate::{COptions, Result};
use types::{BitField, Rank, Record, Ty};

struct Lowering<'u, 'a> {
    cx: Context<'u, 'a>,
    options: COptions,
    tree: &'a ast::Unit,
    /// The file's scope first.
    scopes: Vec<Scope<'a>>,
    mode: Mode,
    /// Only the type is wanted, so nothing is captured or compiled for it.
    dry: bool,
    functions: HashMap<Name, Function<'a>>,
    globals: HashMap<Name, Global<'a>>,
    /// Reached functions that are still to be lowered.
    pending: VecDeque<Name>,
    /// Host variables that the current kernel has captured.
    captured: HashMap<Name, Place>,
    jumps: Jumps,
    /// While an atomic statement is lowered: its location's spelling, and what stands in for it.
    stand_in: Option<(String, ExprId)>,
    /// Declarations that could not be parsed at all.
    unparsed: Vec<&'a ast::Unparsed>,
    /// By the name of their base function.
    variants: HashMap<Name, Vec<variants::Variant<'a>>>,
    /// The functions that device code may call through the host's pointers.
    indirect: Vec<Name>,
    /// What `allocate` asks for the next variable of each name.
    alignments: HashMap<Name, u32>,
    overloads: cxx::Overloads,
    /// Whether each value starts the members of a struct of this type. Asking again at every level is exponential.
    elisions: HashMap<(Span, String), bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Reading host code, for its declarations.
    Host,
    Device,
    /// Evaluating the initializer of static data.
    Static,
}

#[derive(Default)]
struct Scope<'a> {
    symbols: HashMap<Name, Symbol>,
    tags: HashMap<Name, Tag>,
    mappers: Vec<mappers::Mapper>,
    reductions: Vec<&'a ast::DeclaredReduction>,
}

#[derive(Clone)]
enum Tag {
    Record(Rc<Record>),
    Enum(Ty),
}

#[derive(Clone)]
enum Symbol {
    Typedef(Ty),
    Enumerator(i64, Ty),
    Function,
    Global,
    /// A variable of host code.
    Host {
        ty: Ty,
        is_register: bool,
        constant: Option<u64>,
    },
    /// `parallel_depth` is that of its declaration.
    Local {
        place: Place,
        parallel_depth: usize,
        constant: Option<u64>,
    },
    /// A C++ data member, which a member function names.
    Member(Ty),
    /// Static data of a device function.
    Static(ompc_ir::GlobalId, Ty),
    /// Its declaration could not be understood.
    Broken(Fault),
}

struct Function<'a> {
    ty: Ty,
    is_static: bool,
    is_declare_target: bool,
    definition: Option<&'a ast::Function>,
    /// The function that first called it, and where.
    reached_from: Option<(Name, Span)>,
}

impl<'a> Function<'a> {
    fn declared(ty: Ty, is_static: bool) -> Function<'a> {
        Function { ty, is_static, is_declare_target: false, definition: None, reached_from: None }
    }
}

#[derive(Clone)]
struct Global<'a> {
    ty: Ty,
    is_static: bool,
    is_defined: bool,
    is_thread_local: bool,
    initializer: Option<&'a ast::Initializer>,
    /// The bits of a `const` scalar.
    constant: Option<u64>,
    residence: Residence,
    /// In the host's object file.
    symbol: String,
    is_constexpr: bool,
    span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Residence {
    Host,
    DeclareTarget,
    Link,
}

/// Where the current function's control flow can go.
#[derive(Default)]
struct Jumps {
    named: HashMap<Name, Label>,
    breaks: Vec<Label>,
    continues: Vec<Label>,
    switches: Vec<stmt::Switch>,
    /// The result type, and for an aggregate the address to put it at. Kernels have none.
    result: Option<(Ty, Option<ExprId>)>,
}

#[derive(Clone)]
struct Place {
    address: ExprId,
    ty: Ty,
    bits: Option<BitField>,
}

impl Place {
    fn new(address: ExprId, ty: Ty) -> Place {
        Place { address, ty, bits: None }
    }
}

#[derive(Clone)]
struct Value {
    ty: Ty,
    repr: Repr,
}

#[derive(Clone, Copy)]
enum Repr {
    Void,
    Scalar(ExprId),
    Complex(Complex),
    /// The address of a struct or union.
    Object(ExprId),
}

/// What an expression gives, before a place is read.
#[derive(Clone)]
enum Evaluated {
    Place(Place),
    Value(Value),
}

impl Evaluated {
    fn ty(&self) -> &Ty {
        let (Evaluated::Place(Place { ty, .. }) | Evaluated::Value(Value { ty, .. })) = self;
        ty
    }
}

impl Value {
    fn scalar(ty: Ty, value: ExprId) -> Value {
        Value { ty, repr: Repr::Scalar(value) }
    }

    fn void() -> Value {
        Value { ty: Ty::void(), repr: Repr::Void }
    }
}

impl<'u, 'a> Lowering<'u, 'a> {
    fn new(unit: &'u mut Unit<'a>, tree: &'a ast::Unit, options: COptions) -> Lowering<'u, 'a> {
        // C23's keywords, which an older program may declare for itself.
        let truth = Ty::integer(Rank::Bool, false);
        let null = Ty::void().pointer();
        let keywords =
            [("true", 1, truth.clone()), ("false", 0, truth), ("nullptr", 0, null.clone()), ("__null", 0, null)];
        let symbols = keywords.map(|(name, value, ty)| (name.into(), Symbol::Enumerator(value, ty))).into();
        Lowering {
            cx: Context::new(unit),
            options,
            tree,
            scopes: vec![Scope { symbols, ..Scope::default() }],
            mode: Mode::Host,
            dry: false,
            functions: HashMap::new(),
            globals: HashMap::new(),
            pending: VecDeque::new(),
            captured: HashMap::new(),
            jumps: Jumps::default(),
            stand_in: None,
            unparsed: Vec::new(),
            variants: HashMap::new(),
            indirect: Vec::new(),
            alignments: HashMap::new(),
            overloads: Default::default(),
            elisions: HashMap::new(),
        }
    }

    fn b(&self) -> Builder {
        self.cx.b.clone()
    }

    fn is_cxx(&self) -> bool {
        self.options.dialect.cxx
    }

    fn text(&self, span: Span) -> &str {
        self.cx.unit.source.slice(span)
    }

    fn lookup(&self, name: &str) -> Option<&Symbol> {
        self.scopes.iter().rev().find_map(|scope| scope.symbols.get(name))
    }

    fn define(&mut self, name: &Name, symbol: Symbol) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.symbols.insert(name.clone(), symbol);
        }
    }

    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(Scope::default());
        let result = lower(self);
        self.scopes.pop();
        result
    }

    /// Lowers something only to look at the result, and drops the code.
    fn dry_run<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let was_dry = std::mem::replace(&mut self.dry, true);
        let result = self.b().collect(|| lower(self));
        self.dry = was_dry;
        Ok(result?.1)
    }
}
