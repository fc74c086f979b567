//! What a file's host and device code reads, writes, maps and calls: the input of the map checks.
//!
//! It is a small language that keeps control flow, integers and addresses, and drops every other value.
//! No code is made from it, so whatever a front end cannot follow is marked unknown, never refused.

mod directive;
mod expr;

pub use directive::*;
pub use expr::*;
use ompc_source::Span;

/// An index into [`Summary::variables`].
pub type VariableId = usize;
/// Unique in its procedure.
pub type ScopeId = usize;
pub type Block = Vec<Stmt>;

#[derive(Default)]
pub struct Summary {
    pub variables: Vec<Variable>,
    pub procedures: Vec<Procedure>,
    /// Each `target` region again, without its body.
    pub regions: Vec<Device>,
}

pub struct Procedure {
    /// The linker's name, or one that no other file has.
    pub key: String,
    pub is_main: bool,
    pub parameters: Vec<VariableId>,
    /// Holds a Fortran function's value.
    pub result: Option<VariableId>,
    pub has_directives: bool,
    pub has_gotos: bool,
    /// The keys of the procedures that it calls.
    pub callees: Vec<String>,
    pub body: Block,
}

pub struct Variable {
    pub name: String,
    pub storage: Storage,
    pub kind: Kind,
    /// For an allocatable or associated variable, that of its data.
    pub layout: Layout,
    /// It is `declare target`, so each device has its own for the whole run.
    pub is_resident: bool,
    /// The value with which a static integer starts.
    pub initial: Option<i64>,
}

#[derive(PartialEq, Eq)]
pub enum Storage {
    Automatic,
    /// Stands for storage that a caller or a construct chooses.
    Reference,
    /// Variables with one key share an object.
    Static {
        key: String,
        offset: Option<i64>,
        is_exported: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain(Class),
    /// These hold a pointer, and their name stands for the data.
    Allocatable(Class),
    Associated(Class),
}

#[derive(Clone)]
pub struct Layout {
    pub element_size: Expr,
    /// Fastest first.
    pub bounds: Vec<Bound>,
}

#[derive(Clone)]
pub struct Bound {
    pub lower: Expr,
    pub extent: Extent,
}

#[derive(Clone)]
pub enum Extent {
    Given(Expr),
    /// That of the actual argument or the allocation.
    Inherited,
    Unlimited,
}

#[derive(Clone)]
pub enum Stmt {
    Declare(VariableId),
    /// Makes a reference stand for this place, from here on.
    Bind(VariableId, Place),
    Evaluate(Expr),
    If(Expr, Block, Block),
    Loop(Box<Loop>),
    Scope(ScopeId, Block),
    /// Goes to the end of that scope.
    Leave(ScopeId),
    Return(Option<Expr>),
    Stop,
    Goto,
    /// Some `Goto` may lead here.
    Label,
    /// Sets the pointer in `slot` to new storage.
    Allocate {
        slot: Access,
        layout: Layout,
    },
    /// The assignment that follows may allocate the data of `slot` anew.
    Reallocate {
        slot: Access,
    },
    Free {
        pointer: Expr,
        span: Span,
    },
    /// Host code that may read or write this place in ways that are not known.
    Blur(Place),
    Device(Box<Device>),
    /// Each variable stands for a new copy in the block, which starts with the original's value if so marked.
    Private(Vec<(VariableId, bool)>, Block),
    /// Each team or thread runs the block, with its own copy of what is declared in it.
    Fork(Level, Block),
    /// The iterations of the first loop in the block are shared out.
    Share(Sharing, Block),
    /// One thread at a time runs the block.
    Exclusive(Block),
    /// Waits for deferred work.
    Wait,
}

#[derive(Clone)]
pub struct Loop {
    pub counter: Option<Counter>,
    /// With no counter, it repeats until something leaves it.
    pub body: Block,
}

/// The variable holds its first value when the loop starts.
#[derive(Clone)]
pub struct Counter {
    pub variable: Place,
    pub last: Expr,
    pub step: Expr,
}

impl Variable {
    /// All the data that the variable's name stands for.
    pub fn whole(&self, id: VariableId, span: Span) -> Access {
        match self.kind {
            Kind::Plain(class) => Access { place: Place::Variable(id), class, span },
            Kind::Allocatable(class) | Kind::Associated(class) => {
                let slot = Access { place: Place::Variable(id), class: self.slot_class(), span };
                let place = Place::target(Expr::Load(Box::new(slot)), self.layout.element_size.clone(), self.rank());
                Access { place, class, span }
            }
        }
    }

    /// What the variable itself holds.
    pub fn slot_class(&self) -> Class {
        match self.kind {
            Kind::Plain(class) => class,
            Kind::Allocatable(_) => Class::Owner,
            Kind::Associated(_) => Class::Pointer,
        }
    }

    pub fn rank(&self) -> usize {
        self.layout.bounds.len()
    }
}

impl Layout {
    pub fn scalar(element_size: Expr) -> Layout {
        Layout { element_size, bounds: Vec::new() }
    }
}
