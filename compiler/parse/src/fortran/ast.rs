//! The syntax tree of a Fortran file. Names are in lower case and not resolved, so `a(i)` may be an
//! element, a section, a substring or a call.

use ompc_source::{Fault, Span};

use crate::Name;

pub type Directive = crate::directive::Directive<Expr>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum UnitKind {
    #[default]
    Program,
    Module,
    Submodule {
        ancestor: Name,
        parent: Option<Name>,
    },
    BlockData,
    Subroutine,
    Function,
    /// `module procedure name`, whose interface is in an ancestor.
    Implementation,
}

#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub kind: UnitKind,
    pub name: Name,
    /// `*` for an alternate return.
    pub dummies: Vec<Name>,
    pub result: Option<Name>,
    pub result_type: Option<TypeSpec>,
    pub is_elemental: bool,
    /// Set only by source.
    pub is_pure: bool,
    /// Set only by a module file; source says it in a directive.
    pub is_declare_target: bool,
    /// Set only by a module file.
    pub reads_only_its_own_arrays: bool,
    /// Has the `module` prefix.
    pub is_separate: bool,
    /// The `bind(C)` label.
    pub binding: Option<Name>,
    pub body: Vec<Stmt>,
    pub contains: Vec<Unit>,
    /// Why its first statement could not be read to the end.
    pub fault: Option<Fault>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    Integer,
    Real,
    DoublePrecision,
    Complex,
    DoubleComplex,
    Logical,
    Character,
}

#[derive(Clone, Debug)]
pub enum TypeSpec {
    /// `length` is `Star` or a `Range` where it is assumed or deferred.
    Intrinsic {
        base: Intrinsic,
        kind: Option<Box<Expr>>,
        length: Option<Box<Expr>>,
    },
    Derived {
        name: Name,
        is_polymorphic: bool,
    },
    /// With the name of its interface.
    Procedure(Option<Name>),
    Unsupported(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    Allocatable,
    Contiguous,
    External,
    IntentIn,
    IntentOut,
    Intrinsic,
    Optional,
    Parameter,
    Pointer,
    Private,
    Public,
    Save,
    Target,
    Value,
    Volatile,
    /// These come only from module files, and from directives.
    DeclareTarget,
    DeclareTargetLink,
    /// `device_type(any)`, which is how a module file records OpenACC's `declare create`.
    DeclareCreate,
    Threadprivate,
}

#[derive(Clone, Debug, Default)]
pub struct Entity {
    pub name: Name,
    /// Each is an upper bound, `Star` or a `Range` of those.
    pub dimensions: Option<Vec<Expr>>,
    pub length: Option<Expr>,
    pub initializer: Option<Expr>,
    pub binding: Option<Name>,
    pub span: Span,
}

/// A type declaration, or a statement that only gives attributes.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    pub type_spec: Option<TypeSpec>,
    pub attributes: Vec<Attribute>,
    pub entities: Vec<Entity>,
}

#[derive(Clone, Debug, Default)]
pub struct TypeDefinition {
    pub name: Name,
    pub parent: Option<Name>,
    pub attributes: Vec<Attribute>,
    pub components: Vec<Declaration>,
    pub bindings: Vec<Binding>,
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub name: Name,
    pub target: BindingTarget,
}

#[derive(Clone, Debug)]
pub enum BindingTarget {
    /// `pass` is `None` for NOPASS, and empty for the first dummy.
    Specific {
        procedure: Name,
        pass: Option<Name>,
        is_overridable: bool,
    },
    Generic(Vec<Name>),
}

#[derive(Clone, Debug)]
pub struct Use {
    pub module: Name,
    pub only: bool,
    /// The local name, and the module's.
    pub names: Vec<(Name, Name)>,
}

#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// A generic name, `operator(+)` or `assignment(=)`.
    pub name: Option<Name>,
    pub bodies: Vec<Unit>,
    pub procedures: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct DataSet {
    pub objects: Vec<Expr>,
    /// With their repeat counts.
    pub values: Vec<(Option<Expr>, Expr)>,
}

#[derive(Clone, Debug)]
pub enum Specification {
    Use(Use),
    /// Empty for `implicit none`.
    Implicit(Vec<(TypeSpec, Vec<(u8, u8)>)>),
    Declaration(Declaration),
    Common(Vec<(Name, Vec<Entity>)>),
    Equivalence(Vec<Vec<Expr>>),
    Data(Vec<DataSet>),
    Enum(Vec<Entity>),
    Type(TypeDefinition),
    Interface(Interface),
    Format(String),
    Entry(Name),
    /// Means nothing to device code.
    Other,
    /// Could not be read. With no `names`, it may have declared anything.
    Unparsed {
        fault: Fault,
        names: Option<Vec<Name>>,
    },
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub label: Option<u32>,
    /// A construct's name.
    pub name: Option<Name>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct LoopRange {
    /// A name.
    pub variable: Expr,
    pub first: Expr,
    pub last: Expr,
    pub step: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum LoopControl {
    Forever,
    While(Expr),
    Counted(Box<LoopRange>),
    Concurrent(Box<Concurrent>),
}

#[derive(Clone, Debug)]
pub struct Concurrent {
    pub type_spec: Option<TypeSpec>,
    pub ranges: Vec<LoopRange>,
    pub mask: Option<Expr>,
    pub locality: Vec<crate::directive::Clause<Expr>>,
    /// The DO statement up to its locality specifiers.
    pub header: Span,
}

#[derive(Clone, Debug)]
pub struct Write {
    /// `None` for `*`, in both.
    pub unit: Option<Expr>,
    pub format: Option<Expr>,
    pub advance: Option<Expr>,
    pub items: Vec<Expr>,
}

pub type Trait = crate::directive::Trait<Expr>;

#[derive(Clone, Debug)]
pub enum Detail {
    /// The maps are the directive's clauses.
    Mapper {
        name: Option<Name>,
        type_spec: TypeSpec,
        variable: Name,
    },
    Reduction(Box<DeclaredReduction>),
    Variant(Name, Vec<Trait>),
    /// A metadirective. Its default has no traits, and `nothing` no directive.
    Choices(Vec<(Vec<Trait>, Option<Directive>)>),
}

#[derive(Clone, Debug)]
pub struct DeclaredReduction {
    pub name: Name,
    pub types: Vec<TypeSpec>,
    pub combiner: Stmt,
    pub initializer: Option<Stmt>,
}

#[derive(Clone, Debug)]
pub struct Construct {
    pub directive: Directive,
    pub detail: Option<Detail>,
    pub body: Option<Vec<Stmt>>,
    /// The lines of its `end` directive.
    pub end: Option<Span>,
    /// The label on which its loop ends, if a loop around it ends there too.
    pub shared_label: Option<u32>,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Specification(Specification),
    Assign(Expr, Expr),
    PointerAssign(Expr, Expr),
    /// An `else` has no condition; likewise in `Where`.
    If(Vec<(Option<Expr>, Vec<Stmt>)>),
    Where(Vec<(Option<Expr>, Vec<Stmt>)>),
    Do(LoopControl, Vec<Stmt>),
    Forall(Vec<LoopRange>, Option<Expr>, Vec<Stmt>),
    /// The default case has no values.
    Select(Expr, Vec<(Vec<Expr>, Vec<Stmt>)>),
    Associate(Vec<(Name, Expr)>, Vec<Stmt>),
    Block(Vec<Stmt>),
    Call(Expr, Vec<Argument>),
    Goto(u32),
    ComputedGoto(Vec<u32>, Expr),
    ArithmeticIf(Expr, [u32; 3]),
    Cycle(Option<Name>),
    Exit(Option<Name>),
    Return(Option<Expr>),
    Continue,
    Stop {
        is_error: bool,
        code: Option<Expr>,
    },
    Write(Box<Write>),
    Allocate(Vec<Argument>),
    Deallocate(Vec<Argument>),
    Nullify(Vec<Argument>),
    Directive(Box<Construct>),
    /// Only host code may have it. `names` are those that it declares for `body`.
    HostOnly {
        fault: Fault,
        names: Vec<Name>,
        body: Vec<Stmt>,
    },
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub keyword: Option<Name>,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Each literal with its kind suffix.
    Integer(i128, Option<Box<Expr>>),
    Real(Name, Option<Box<Expr>>),
    Logical(bool, Option<Box<Expr>>),
    /// A BOZ literal.
    Bits(u64),
    Text(Vec<u8>),
    Complex(Box<Expr>, Box<Expr>),
    Name(Name),
    Apply(Box<Expr>, Vec<Argument>),
    Component(Box<Expr>, Name),
    Range(Option<Box<Expr>>, Option<Box<Expr>>, Option<Box<Expr>>),
    /// Relational operators are in their symbolic spelling.
    Unary(Name, Box<Expr>),
    Binary(Name, Box<Expr>, Box<Expr>),
    Parenthesized(Box<Expr>),
    Array(Option<TypeSpec>, Vec<Expr>),
    ImpliedDo(Vec<Expr>, Box<LoopRange>),
    Star,
    /// `*10`, as an argument.
    ReturnLabel(u32),
    /// `/name/`, in a clause.
    CommonBlock(Name),
    /// The selector of a SELECT TYPE, as one guard's type.
    Guarded(Box<TypeSpec>, Box<Expr>),
    Error(Fault),
}

impl Expr {
    pub fn name(&self) -> Option<&Name> {
        if let ExprKind::Name(name) = &self.kind { Some(name) } else { None }
    }

    /// The name that a designator starts from.
    pub fn root(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Apply(base, _) | ExprKind::Component(base, _) => base.root(),
            ExprKind::Name(name) | ExprKind::CommonBlock(name) => Some(name),
            _ => None,
        }
    }

    /// Calls `visit` on this expression and all within it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        use ExprKind::*;
        visit(self);
        let children: Vec<&Expr> = match &self.kind {
            Component(a, _) | Unary(_, a) | Parenthesized(a) | Guarded(_, a) => vec![a],
            Complex(a, b) | Binary(_, a, b) => vec![a, b],
            Apply(base, args) => [&**base].into_iter().chain(args.iter().map(|arg| &arg.value)).collect(),
            Range(a, b, c) => [a, b, c].into_iter().flatten().map(|part| &**part).collect(),
            Array(_, items) => items.iter().collect(),
            ImpliedDo(items, range) => items.iter().chain(range.exprs()).collect(),
            _ => Vec::new(),
        };
        children.into_iter().for_each(|child| child.walk(visit));
    }
}

impl LoopRange {
    pub fn bounds(&self) -> impl Iterator<Item = &Expr> {
        [&self.first, &self.last].into_iter().chain(&self.step)
    }

    fn exprs(&self) -> impl Iterator<Item = &Expr> {
        [&self.variable].into_iter().chain(self.bounds())
    }
}

impl Stmt {
    pub fn blocks(&self) -> Vec<&[Stmt]> {
        use StmtKind::*;
        match &self.kind {
            If(arms) | Where(arms) => arms.iter().map(|(_, body)| &body[..]).collect(),
            Select(_, cases) => cases.iter().map(|(_, body)| &body[..]).collect(),
            Do(_, body) | Forall(.., body) | Associate(_, body) | Block(body) | HostOnly { body, .. } => vec![body],
            Directive(construct) => construct.body.as_deref().into_iter().collect(),
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Vec<Stmt>> {
        use StmtKind::*;
        match &mut self.kind {
            If(arms) | Where(arms) => arms.iter_mut().map(|(_, body)| body).collect(),
            Select(_, cases) => cases.iter_mut().map(|(_, body)| body).collect(),
            Do(_, body) | Forall(.., body) | Associate(_, body) | Block(body) | HostOnly { body, .. } => vec![body],
            Directive(construct) => construct.body.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    /// The labels that it may go to, other than those in a `HostOnly` statement's text.
    pub fn jump_labels(&self) -> Vec<u32> {
        let returned_to = |arg: &Argument| match arg.value.kind {
            ExprKind::ReturnLabel(label) => Some(label),
            _ => None,
        };
        match &self.kind {
            StmtKind::Goto(label) => vec![*label],
            StmtKind::ComputedGoto(labels, _) => labels.clone(),
            StmtKind::ArithmeticIf(_, labels) => labels.to_vec(),
            StmtKind::Call(_, args) => args.iter().filter_map(returned_to).collect(),
            _ => Vec::new(),
        }
    }

    /// Those that are its own, not its blocks'.
    pub fn exprs(&self) -> Vec<&Expr> {
        use StmtKind::*;
        fn values(args: &[Argument]) -> impl Iterator<Item = &Expr> {
            args.iter().map(|arg| &arg.value)
        }
        match &self.kind {
            Assign(a, b) | PointerAssign(a, b) => vec![a, b],
            If(arms) | Where(arms) => arms.iter().filter_map(|(condition, _)| condition.as_ref()).collect(),
            Do(LoopControl::Counted(range), _) => range.exprs().collect(),
            Do(LoopControl::Concurrent(it), _) => {
                it.ranges.iter().flat_map(LoopRange::bounds).chain(&it.mask).collect()
            }
            Forall(ranges, mask, _) => ranges.iter().flat_map(LoopRange::bounds).chain(mask).collect(),
            Do(LoopControl::While(a), _) | Select(a, _) | ComputedGoto(_, a) | ArithmeticIf(a, _) => vec![a],
            Return(code) | Stop { code, .. } => code.iter().collect(),
            Associate(pairs, _) => pairs.iter().map(|(_, selector)| selector).collect(),
            Call(callee, args) => [callee].into_iter().chain(values(args)).collect(),
            Allocate(args) | Deallocate(args) | Nullify(args) => values(args).collect(),
            Write(write) => write.format.iter().chain(&write.items).collect(),
            Directive(construct) => {
                construct.directive.clauses.iter().flat_map(|clause| clause.items.iter().chain(&clause.value)).collect()
            }
            Specification(self::Specification::Declaration(declaration)) => {
                let length = match &declaration.type_spec {
                    Some(TypeSpec::Intrinsic { length, .. }) => length.as_deref(),
                    _ => None,
                };
                let entities = declaration.entities.iter();
                entities.flat_map(|it| it.dimensions.iter().flatten().chain(&it.length)).chain(length).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Calls `visit` on each statement, at any depth.
pub fn walk<'a>(block: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks().into_iter().for_each(|inner| walk(inner, visit));
    }
}

/// Every use of a name in `block`, and whether arguments or subscripts follow it.
pub fn names_in(block: &[Stmt]) -> Vec<(&Expr, bool)> {
    let mut names = Vec::new();
    walk(block, &mut |stmt| {
        let mut applied = if let StmtKind::Call(callee, _) = &stmt.kind { Some(callee) } else { None };
        for expr in stmt.exprs() {
            expr.walk(&mut |part| match &part.kind {
                ExprKind::Apply(base, _) => applied = Some(base),
                ExprKind::Name(_) => names.push((part, applied.is_some_and(|base| std::ptr::eq(base, part)))),
                _ => {}
            });
        }
    });
    names
}
