//! What code reads and writes, in the order in which it does.

use std::collections::{BTreeMap, BTreeSet};

use ompc_source::Span;

use crate::Polynomial;

/// An index into a list of [`Variable`]s.
pub type VariableId = usize;
pub type Block = Vec<Node>;

pub struct Variable {
    pub name: String,
    pub class: Class,
    /// What else may name its own storage.
    pub alias: Alias,
    /// No other procedure sees it, and it does not outlive a call.
    pub is_local: bool,
    /// Each device has its own for the whole run.
    pub is_resident: bool,
    pub block: Option<CommonBlock>,
    /// What it holds, unless its storage may also be read as something else.
    pub number: Option<Number>,
}

pub struct CommonBlock {
    pub name: String,
    /// Tells its declarations apart, each of which divides it in its own way.
    pub view: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Number {
    pub is_real: bool,
    pub bytes: u32,
}

impl Variable {
    /// Whether its storage may be a part of another variable's.
    pub fn may_be_part(&self) -> bool {
        matches!(self.alias, Alias::References | Alias::Anything) || self.block.is_some()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Scalar,
    /// A scalar whose value cannot be followed, since it is volatile or has other names.
    UnsteadyScalar,
    /// A C pointer.
    Pointer,
    /// An array of numbers whose size is known.
    Array,
    Other,
}

impl Class {
    /// Whether a region takes it by value unless it is mapped.
    pub fn is_scalar(self) -> bool {
        matches!(self, Class::Scalar | Class::UnsteadyScalar)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alias {
    Nothing,
    /// Any pointer.
    Pointers,
    /// Also any variable that a pointer could reach, since it is a C++ reference or a Fortran dummy that acts as one.
    References,
    /// Other variables too.
    Anything,
}

pub enum Node {
    Access(Access),
    /// One of these runs.
    Branch(Vec<Block>),
    Loop(Loop),
    /// A new variable starts its life.
    Declare(VariableId),
    /// Leaves the loop at this span, or only its iteration.
    Leave {
        from: Span,
        ends_loop: bool,
        span: Span,
    },
    /// Any other jump.
    Goto(Span),
    Label,
    /// Ends a statement that runs on a device, whose writes the host sees only if they are copied back.
    EndOfKernels,
    /// May do anything to the variables that it names and to static data.
    Opaque(Span),
    /// Calls a procedure that writes only its arguments, but may read static data.
    PureCall(Span),
    Statement(Span, Block),
}

pub struct Loop {
    /// Empty unless it is counted; several for DO CONCURRENT.
    pub counters: Vec<Counter>,
    /// The variables that its bounds read.
    pub bounds_read: BTreeSet<VariableId>,
    /// As in C, and not in Fortran, each iteration reads them again.
    pub rereads_bounds: bool,
    pub body: Block,
    pub span: Span,
}

pub struct Counter {
    pub variable: VariableId,
    /// Its least and greatest value, where the step's sign is known.
    pub range: Option<[Polynomial; 2]>,
    pub span: Span,
}

pub struct Access {
    pub variable: VariableId,
    pub path: Vec<Step>,
    pub mode: Mode,
    /// What it reaches, if that is known to be numbers.
    pub number: Option<Number>,
    /// A procedure gets its address.
    pub is_passed: bool,
    pub is_atomic: bool,
    /// Of the variable's name.
    pub name_span: Span,
    pub span: Span,
}

#[derive(Clone, PartialEq)]
pub enum Step {
    /// The members of a union have no names here.
    Member(String),
    /// `None` for several elements, or for a value that cannot be followed.
    Index(Option<Polynomial>),
    Follow(Pointer),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pointer {
    /// Nothing else leads to what it points to, but pointers made from it.
    Restricted,
    /// It was not made from a restricted one in this procedure.
    Incoming,
    Any,
}

#[derive(Clone, PartialEq)]
pub enum Mode {
    Read,
    /// With the new value of an integer.
    Write(Option<Polynomial>),
    ReadWrite,
    /// Combines it with something by this operator, as a reduction clause spells it, and does not use the result.
    Update(&'static str),
}

impl Access {
    pub fn writes(&self) -> bool {
        self.mode != Mode::Read
    }

    /// Whether it is in the variable's own storage.
    pub fn is_direct(&self) -> bool {
        !self.path.iter().any(|step| matches!(step, Step::Follow(_)))
    }

    /// How many steps lead to the object that it lies in, and the last of them if that follows a pointer.
    pub(crate) fn base(&self) -> (usize, Option<Pointer>) {
        let pointer =
            |(at, step): (usize, &Step)| if let Step::Follow(it) = *step { Some((at + 1, Some(it))) } else { None };
        self.path.iter().enumerate().rev().find_map(pointer).unwrap_or((0, None))
    }
}

/// Visits each node, and then those within it.
pub fn walk<'a>(block: &'a [Node], visit: &mut impl FnMut(&'a Node)) {
    for node in block {
        visit(node);
        match node {
            Node::Branch(arms) => arms.iter().for_each(|arm| walk(arm, visit)),
            Node::Loop(Loop { body, .. }) | Node::Statement(_, body) => walk(body, visit),
            _ => {}
        }
    }
}

pub fn accesses(block: &[Node]) -> Vec<&Access> {
    let mut found = Vec::new();
    walk(block, &mut |node| found.extend(if let Node::Access(access) = node { Some(access) } else { None }));
    found
}

pub fn declared(block: &[Node]) -> BTreeSet<VariableId> {
    let mut found = BTreeSet::new();
    walk(block, &mut |node| found.extend(if let Node::Declare(variable) = node { Some(variable) } else { None }));
    found
}

/// The variables whose own storage is written.
pub fn written(block: &[Node]) -> BTreeSet<VariableId> {
    accesses(block).into_iter().filter(|it| it.writes() && it.is_direct()).map(|it| it.variable).collect()
}

/// The variables from outside the block, each with a place where it is named.
pub fn named(block: &[Node]) -> BTreeMap<VariableId, Span> {
    let own = declared(block);
    accesses(block)
        .into_iter()
        .rev()
        .filter(|it| !own.contains(&it.variable))
        .map(|it| (it.variable, it.name_span))
        .collect()
}

/// The first jump that may leave the block. With `within`, the block is that loop's body, whose iterations may end early.
pub fn jump_out(block: &[Node], within: Option<Span>) -> Option<Span> {
    let (mut loops, mut found) = (Vec::new(), None);
    walk(block, &mut |node| match *node {
        Node::Loop(Loop { span, .. }) => loops.push(span),
        Node::Leave { from, ends_loop, .. } if loops.contains(&from) || !ends_loop && Some(from) == within => {}
        Node::Leave { span, .. } | Node::Goto(span) => found = found.or(Some(span)),
        _ => {}
    });
    found
}
