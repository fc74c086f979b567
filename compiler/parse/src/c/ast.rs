//! The syntax tree of a C or C++ file. Literals are still text.
//!
//! There are no namespaces in it: what one of them or a class declares has its full name, such as `::mesh::step`,
//! everywhere. A name that finds functions in several namespaces is their full names, with commas between.

use std::collections::HashMap;
use std::rc::Rc;

use ompc_source::{Fault, Span};

pub use super::detail::*;
use crate::Name;

pub type Directive = crate::directive::Directive<Expr>;

#[derive(Debug, Default)]
pub struct Unit {
    pub items: Vec<Item>,
    /// Every directive's line.
    pub directive_spans: Vec<Span>,
    pub acc_spans: Vec<Span>,
    /// Those of device constructs and data directives.
    pub device_directive_spans: Vec<Span>,
    pub nonstandard: Vec<crate::directive::Nonstandard>,
    /// By where their directives start.
    pub details: HashMap<usize, Detail>,
    pub names_past_bases: Vec<NamePastBase>,
}

/// A word within a derived C++ class that was looked up outside it. The base may have members that were not read.
#[derive(Debug)]
pub struct NamePastBase {
    /// What the word was taken for.
    pub name: Name,
    pub word: Span,
    pub base: Span,
}

#[derive(Debug)]
pub enum Item {
    Declaration(Declaration),
    Function(Function),
    Directive(Directive),
    Unparsed(Unparsed),
}

#[derive(Clone, Debug)]
pub struct Unparsed {
    pub fault: Fault,
    /// Names that it may have declared.
    pub names: Vec<Name>,
    /// The statements within it that have directives, each in a block that declares the variables around it.
    pub inner: Vec<Stmt>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Function {
    /// Has exactly one declarator.
    pub declaration: Declaration,
    pub body: Stmt,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub specifiers: Specifiers,
    pub declarators: Vec<Declarator>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StorageClass {
    #[default]
    None,
    Typedef,
    Extern,
    Static,
    Register,
}

#[derive(Clone, Debug)]
pub struct Specifiers {
    pub base: BaseType,
    pub storage: StorageClass,
    pub qualifiers: Qualifiers,
    pub is_inline: bool,
    /// Only in C++.
    pub is_constexpr: bool,
    pub is_thread_local: bool,
    pub attributes: Attributes,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
}

/// The attributes that change a type's layout or meaning.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub alignments: Vec<Expr>,
    pub packed: bool,
    /// Names one that ompc cannot honour.
    pub unsupported: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub enum BaseType {
    Void,
    Bool,
    /// Plain `char` has `signed: None`.
    Char {
        signed: Option<bool>,
    },
    Short {
        signed: bool,
    },
    Int {
        signed: bool,
    },
    Long {
        signed: bool,
    },
    LongLong {
        signed: bool,
    },
    Float {
        complex: bool,
    },
    Double {
        complex: bool,
    },
    /// A type that no device has, such as `long double`.
    HostOnly {
        name: &'static str,
        size: u64,
    },
    Typedef(Name),
    Record(Rc<Record>),
    Enum(Rc<Enum>),
    TypeOf(Rc<Expr>),
    Type(Rc<TypeName>),
    /// `__auto_type`, or C++'s `auto`.
    Auto,
    DeclType(Rc<Expr>),
    /// A C++ type of which only the name is known, and perhaps a template's first argument.
    Class {
        name: Name,
        argument: Option<Rc<TypeName>>,
        feature: super::cxx::Feature,
    },
}

#[derive(Debug)]
pub struct Record {
    pub is_union: bool,
    /// From `#pragma pack`; otherwise zero.
    pub max_align: u32,
    pub tag: Option<Name>,
    pub members: Option<Vec<Declaration>>,
    pub attributes: Attributes,
    pub class: Class,
}

/// What C++ adds to a struct.
#[derive(Clone, Debug, Default)]
pub struct Class {
    /// Starts the full names of its members.
    pub path: Name,
    /// Why its layout is not C's.
    pub obstacle: Option<&'static str>,
    /// A constructor, a destructor, or an operator that a plain struct has built in.
    pub has_special_members: bool,
    pub methods: Vec<Name>,
    /// Its operators and friends, which a call finds through its arguments.
    pub rivals: Vec<Name>,
}

/// What makes a C++ symbol's name.
#[derive(Clone, Debug, Default)]
pub struct Linkage {
    pub is_c: bool,
    pub is_member: bool,
    /// Outermost first, with [`UNNAMED_NAMESPACE`].
    pub namespaces: Vec<Name>,
}

pub const UNNAMED_NAMESPACE: &str = "_GLOBAL__N_1";

#[derive(Debug)]
pub struct Enum {
    pub tag: Option<Name>,
    /// The type after `:`.
    pub underlying: Option<Specifiers>,
    pub enumerators: Option<Vec<(Name, Option<Expr>)>>,
    pub is_scoped: bool,
    pub attributes: Attributes,
}

#[derive(Clone, Debug, Default)]
pub struct Declarator {
    pub name: Option<Name>,
    /// Applied in order to the base type.
    pub derived: Vec<Derived>,
    pub attributes: Attributes,
    pub bit_width: Option<Expr>,
    /// A parameter's is its default.
    pub initializer: Option<Initializer>,
    /// The type after `->`.
    pub result: Option<Rc<TypeName>>,
    pub linkage: Box<Linkage>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Derived {
    Pointer(Qualifiers),
    Reference { is_rvalue: bool },
    Array(Option<Expr>),
    Function { params: Vec<TypeName>, variadic: bool, prototyped: bool },
}

/// A type name, or a parameter.
#[derive(Clone, Debug)]
pub struct TypeName {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
}

#[derive(Clone, Debug)]
pub enum Initializer {
    Expr(Expr),
    List(Vec<(Vec<Designator>, Initializer)>, Span),
}

#[derive(Clone, Debug)]
pub enum Designator {
    Member(Name, Span),
    /// `[first]` or `[first ... last]`
    Index(Expr, Option<Expr>),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Name(Name),
    Number(Name),
    Character(Name),
    /// Adjacent literals, with their quotes.
    String(Vec<Name>),
    /// Also `__real__` and `__imag__`.
    Prefix(&'static str, Box<Expr>),
    Postfix(&'static str, Box<Expr>),
    /// Also the comma.
    Binary(&'static str, Box<Expr>, Box<Expr>),
    /// With the operator of a compound assignment.
    Assign(Option<&'static str>, Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Option<Box<Expr>>, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    Index(Box<Expr>, Box<Expr>),
    /// Only in clauses.
    Section {
        base: Box<Expr>,
        lower: Option<Box<Expr>>,
        length: Option<Box<Expr>>,
        stride: Option<Box<Expr>>,
    },
    Member {
        base: Box<Expr>,
        name: Name,
        arrow: bool,
    },
    Cast(Box<TypeName>, Box<Expr>),
    /// With `auto` for its type, a C++ list that takes the type which is wanted.
    CompoundLiteral(Box<TypeName>, Box<Initializer>),
    SizeOf(Box<Operand>),
    AlignOf(Box<Operand>),
    OffsetOf(Box<TypeName>, Vec<Designator>),
    TypesCompatible(Box<TypeName>, Box<TypeName>),
    /// `default` has no type.
    Generic(Box<Expr>, Vec<(Option<TypeName>, Expr)>),
    Statements(Vec<Stmt>),
    /// Only host code may hold it.
    Refused(Box<Fault>),
}

#[derive(Clone, Debug)]
pub enum Operand {
    Type(Box<TypeName>),
    Expr(Expr),
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Empty,
    Expr(Expr),
    Declaration(Declaration),
    Block(Vec<Stmt>),
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    While(Expr, Box<Stmt>),
    DoWhile(Box<Stmt>, Expr),
    For(Box<For>),
    Switch(Expr, Box<Stmt>),
    /// `case first:` or `case first ... last:`
    Case(Expr, Option<Expr>, Box<Stmt>),
    Default(Box<Stmt>),
    Labelled(Name, Box<Stmt>),
    Goto(Name),
    Break,
    Continue,
    Return(Option<Expr>),
    Directive(Box<Directive>, Option<Box<Stmt>>),
    Unsupported(&'static str),
    Unparsed(Unparsed),
}

#[derive(Clone, Debug)]
pub struct For {
    pub init: Stmt,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Stmt,
}

impl Specifiers {
    pub fn of(base: BaseType, span: Span) -> Specifiers {
        let (storage, qualifiers, attributes) = Default::default();
        Specifiers {
            base,
            storage,
            qualifiers,
            is_inline: false,
            is_constexpr: false,
            is_thread_local: false,
            attributes,
            span,
        }
    }
}

impl Declarator {
    /// With its initializer.
    pub fn whole_span(&self) -> Span {
        match &self.initializer {
            Some(Initializer::Expr(Expr { span, .. }) | Initializer::List(_, span)) => self.span.to(*span),
            None => self.span,
        }
    }
}

impl TypeName {
    pub fn of(base: BaseType, span: Span) -> TypeName {
        TypeName { specifiers: Specifiers::of(base, span), declarator: Declarator::default() }
    }
}

/// A full name, or the last of several, without its namespaces and classes.
pub fn last_word(name: &str) -> &str {
    let last = if name.ends_with(',') { name } else { name.rsplit(',').next().unwrap_or(name) };
    last.rsplit("::").next().unwrap_or(last)
}

impl Expr {
    pub fn name(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// Calls `visit` on this expression and all within it, those of statement expressions included.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        use ExprKind::*;
        visit(self);
        let children: Vec<&Expr> = match &self.kind {
            Prefix(_, a) | Postfix(_, a) | Member { base: a, .. } | Cast(_, a) => vec![a],
            Binary(_, a, b) | Assign(_, a, b) | Index(a, b) => vec![a, b],
            Conditional(a, b, c) => [Some(&**a), b.as_deref(), Some(&**c)].into_iter().flatten().collect(),
            Call(callee, args) => [&**callee].into_iter().chain(args).collect(),
            Section { base, lower, length, stride } => {
                [Some(&**base), lower.as_deref(), length.as_deref(), stride.as_deref()].into_iter().flatten().collect()
            }
            Generic(_, choices) => choices.iter().map(|(_, choice)| choice).collect(),
            CompoundLiteral(_, initializer) => return initializer.walk(visit),
            Statements(body) => return body.iter().for_each(|stmt| stmt.walk_exprs(visit)),
            _ => Vec::new(),
        };
        children.into_iter().for_each(|child| child.walk(visit));
    }
}

impl Initializer {
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match self {
            Initializer::Expr(expr) => expr.walk(visit),
            Initializer::List(entries, _) => entries.iter().for_each(|(_, entry)| entry.walk(visit)),
        }
    }
}

impl Stmt {
    pub fn children(&self) -> Vec<&Stmt> {
        use StmtKind::*;
        match &self.kind {
            Block(body) => body.iter().collect(),
            If(_, then, otherwise) => [Some(&**then), otherwise.as_deref()].into_iter().flatten().collect(),
            While(_, body) | DoWhile(body, _) | Switch(_, body) | Case(_, _, body) => vec![body],
            Default(body) | Labelled(_, body) | Directive(_, Some(body)) => vec![body],
            For(parts) => vec![&parts.init, &parts.body],
            Unparsed(unparsed) => unparsed.inner.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `visit` on this statement and all within it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Stmt)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }

    pub fn walk_exprs<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        use StmtKind::*;
        self.walk(&mut |stmt| match &stmt.kind {
            Expr(e) | If(e, ..) | While(e, _) | DoWhile(_, e) | Switch(e, _) | Return(Some(e)) => e.walk(visit),
            For(parts) => parts.condition.iter().chain(&parts.step).for_each(|e| e.walk(visit)),
            Declaration(declaration) => {
                let initializers = declaration.declarators.iter().filter_map(|d| d.initializer.as_ref());
                initializers.for_each(|initializer| initializer.walk(visit));
            }
            _ => {}
        });
    }

    /// The statement inside any braces that hold nothing else.
    pub fn unbraced(&self) -> &Stmt {
        let StmtKind::Block(body) = &self.kind else { return self };
        match body.iter().filter(|stmt| !matches!(stmt.kind, StmtKind::Empty)).collect::<Vec<_>>()[..] {
            [only] => only.unbraced(),
            _ => self,
        }
    }
}
