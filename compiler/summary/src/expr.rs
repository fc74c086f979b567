//! Values, and the places that hold them.

use ompc_source::Span;

use crate::{Block, Layout, VariableId};

/// The type of a place's elements, as far as it matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Logicals too.
    Integer,
    /// Any other scalar number.
    Number,
    Pointer,
    /// The pointer within an allocatable, whose data is mapped along with its holder.
    Owner,
    Aggregate,
}

#[derive(Clone)]
pub struct Access {
    pub place: Place,
    pub class: Class,
    pub span: Span,
}

#[derive(Clone)]
pub enum Place {
    Variable(VariableId),
    /// What a pointer designates: one element of `size` bytes, or an array of this rank.
    Target {
        pointer: Box<Expr>,
        size: Box<Expr>,
        rank: usize,
    },
    Member {
        base: Box<Place>,
        name: String,
        offset: i64,
        size: Box<Expr>,
    },
    /// Each element of `base`, read as an array.
    Shaped(Box<Place>, Box<Layout>),
    /// With one subscript for each dimension of the array, fastest first.
    Part(Box<Place>, Vec<Subscript>),
    /// Finding it evaluates these.
    Unknown(Vec<Expr>),
}

#[derive(Clone)]
pub enum Subscript {
    Index(Expr),
    /// Missing ends are the array's own.
    Range {
        first: Option<Expr>,
        last: Option<Expr>,
        step: Option<Expr>,
    },
    Run {
        first: Expr,
        length: Option<Expr>,
        step: Option<Expr>,
    },
}

#[derive(Clone)]
pub enum Expr {
    Integer(i64),
    /// Evaluates its operands. Any pointer among them may end up anywhere.
    Unknown(Vec<Expr>),
    Load(Box<Access>),
    Address(Box<Place>),
    /// `Add` also takes a pointer and a count of bytes.
    Binary(Operator, Box<Expr>, Box<Expr>),
    Choice(Box<[Expr; 3]>),
    Assign(Box<Access>, Box<Expr>),
    Call(Box<Call>),
    /// Along a dimension, or of the whole array. It reads no element.
    Inquiry(Inquiry, Box<Place>, Option<usize>),
    /// Runs the block, then gives the value.
    After(Block, Box<Expr>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    And,
    Or,
    /// The language's spelling of any other.
    Other(&'static str),
}

#[derive(Clone, Copy)]
pub enum Inquiry {
    Lower,
    Upper,
    Count,
}

#[derive(Clone)]
pub struct Call {
    /// As the user wrote it.
    pub name: String,
    pub callee: Callee,
    pub arguments: Vec<Argument>,
    pub span: Span,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Callee {
    /// A procedure's key.
    Linked(String),
    /// Part of the language's or OpenMP's library, so it holds no directive.
    Library,
    Unknown,
}

#[derive(Clone)]
pub struct Argument {
    pub keyword: Option<String>,
    pub value: Expr,
    /// The callee promises not to write what it points to.
    pub is_input: bool,
    pub span: Span,
}

impl Expr {
    pub const UNKNOWN: Expr = Expr::Unknown(Vec::new());

    pub fn with(self, operator: Operator, right: Expr) -> Expr {
        Expr::Binary(operator, Box::new(self), Box::new(right))
    }

    pub fn choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        Expr::Choice(Box::new([condition, then, otherwise]))
    }
}

impl Access {
    pub fn load(self) -> Expr {
        Expr::Load(Box::new(self))
    }

    pub fn assign(self, value: Expr) -> Expr {
        Expr::Assign(Box::new(self), Box::new(value))
    }
}

impl Place {
    pub fn target(pointer: Expr, size: Expr, rank: usize) -> Place {
        Place::Target { pointer: Box::new(pointer), size: Box::new(size), rank }
    }

    pub fn address(self) -> Expr {
        Expr::Address(Box::new(self))
    }

    pub fn shaped(self, layout: Layout) -> Place {
        Place::Shaped(Box::new(self), Box::new(layout))
    }

    /// The variable from which it is reached.
    pub fn root(&self) -> Option<VariableId> {
        match self {
            Place::Variable(variable) => Some(*variable),
            Place::Member { base, .. } | Place::Shaped(base, _) | Place::Part(base, _) => base.root(),
            Place::Target { pointer, .. } => match &**pointer {
                Expr::Load(access) => access.place.root(),
                Expr::Address(place) => place.root(),
                _ => None,
            },
            Place::Unknown(_) => None,
        }
    }

    /// Whether a member is selected on the way to it.
    pub fn is_in_member(&self) -> bool {
        match self {
            Place::Member { .. } => true,
            Place::Shaped(base, _) | Place::Part(base, _) => base.is_in_member(),
            Place::Target { pointer, .. } => matches!(&**pointer, Expr::Load(access) if access.place.is_in_member()),
            Place::Variable(_) | Place::Unknown(_) => false,
        }
    }
}
