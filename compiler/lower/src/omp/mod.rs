//! OpenMP's meaning, written once for both languages over the [`Frontend`] trait.

mod atomic;
mod bounds;
pub mod chains;
mod construct;
mod declarative;
mod interop;
mod openacc;
mod repeat;
mod routines;
mod scalar_writes;
mod scan;
pub mod selector;
mod sharing;
mod site;
pub mod summary;
mod target;
mod tile;

pub use atomic::AtomicTarget;
pub use construct::{below_teams, lower_construct, on_host, plain_loop};
pub use interop::lower_interop;
pub use routines::{ON_DEVICE, lower_routine};
pub use site::{Capture, Category, MapItem, Site};
pub use target::{lower_device_directive, lower_mapper, map_kind};

use ompc_ir::{Block, ExprId, Location, LoopLevel, Type};
use ompc_parse::Name;
use ompc_parse::directive::{Directive, Leaf};
use ompc_source::{Fault, Span};

use crate::Result;
use crate::build::Builder;
use crate::plan::HostValue;
use crate::unit::Unit;

/// What a language's lowering shares with this module.
pub struct Context<'u, 'a> {
    pub unit: &'u mut Unit<'a>,
    pub b: Builder,
    /// The device directive being lowered.
    pub site: Option<Site>,
    /// The constructs around this point of the function, outermost first.
    pub nesting: Vec<Leaf>,
    /// The function or procedure being read.
    pub owner: Name,
    /// Whether `requires` made atomics ordered by default.
    pub atomics_are_ordered: bool,
    /// The `inscan` reductions of the loop being lowered.
    scan: Option<scan::Scan>,
}

impl<'u, 'a> Context<'u, 'a> {
    pub fn new(unit: &'u mut Unit<'a>) -> Context<'u, 'a> {
        let (b, owner) = (Builder::scratch(), Name::default());
        Context { unit, b, site: None, nesting: Vec::new(), owner, atomics_are_ordered: false, scan: None }
    }

    pub fn locate(&self, span: Span) -> Location {
        self.unit.source.locate(span)
    }

    pub fn site(&mut self, span: Span) -> Result<&mut Site> {
        self.site.as_mut().ok_or_else(|| Fault::invalid(span, "this is not a constant"))
    }
}

/// What a reduction needs to know of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Integer {
        ty: Type,
        signed: bool,
    },
    /// Holds only zero or one.
    Logical(Type),
    Float(Type),
    Complex(Type),
    /// The stride of a pointer, in bytes.
    Pointer(ExprId),
    Other,
}

/// How a private copy relates to its original.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// Not at all, so the original is not even captured.
    None,
    /// Its value is copied in or out.
    Value,
    /// It is combined into the original.
    Reduction,
}

pub struct Private {
    pub address: ExprId,
    /// Null without a link.
    pub original: ExprId,
    /// An `I64` count of elements.
    pub count: ExprId,
    /// For an original in a reduction that may not be packed.
    pub axes: Vec<ompc_ir::Axis>,
    pub element: Element,
    pub copy_in: Block,
    pub copy_out: Block,
}

/// The loops of a nest that can be collapsed: those that are perfectly nested and rectangular.
pub struct Nest<V> {
    pub levels: Vec<(V, LoopLevel)>,
    /// Variables of the associated loops left inside the body.
    pub inner_variables: Vec<V>,
}

/// A language, as OpenMP sees it. `'a` is the life of the syntax tree.
pub trait Frontend<'u, 'a: 'u> {
    type Expr: 'a;
    /// A structured block, or a loop nest.
    type Body: Copy;
    type LoopVariable;
    /// Whether an iterator takes the value that ends its range.
    const RANGES_INCLUDE_END: bool;
    /// Whether a load may be the user's own use of a pointer. In Fortran, most read an argument or an array's extent.
    const LOADS_FOLLOW_POINTERS: bool = false;

    fn cx(&mut self) -> &mut Context<'u, 'a>;
    fn span(expr: &'a Self::Expr) -> Span;
    /// The variable that a list item is, or is part of.
    fn root_name(item: &'a Self::Expr) -> Option<Name>;
    fn mentions(expr: &'a Self::Expr, name: &Name) -> bool;
    /// Runs `lower` in a scope for private copies.
    fn in_scope<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T>;

    /// As an `I64`.
    fn integer(&mut self, expr: &'a Self::Expr) -> Result<ExprId>;
    fn condition(&mut self, expr: &'a Self::Expr) -> Result<ExprId>;
    fn constant(&mut self, expr: &'a Self::Expr) -> Result<i64>;
    fn statements(&mut self, body: Self::Body) -> Result<()>;

    /// The construct that is all of `body`.
    fn only_construct(body: Self::Body) -> Option<(&'a Directive<Self::Expr>, Self::Body)>;
    fn contains_construct(body: Self::Body, leaf: Leaf) -> bool;
    fn sections(body: Self::Body) -> Vec<Self::Body>;

    /// Evaluates the bounds of up to `depth` loops.
    fn loop_nest(&mut self, body: Self::Body, depth: usize) -> Result<Nest<Self::LoopVariable>>;
    /// The variable as a list item, unless the loop declares it.
    fn loop_variable_item(variable: &Self::LoopVariable) -> Option<&'a Self::Expr>;
    /// Gives the variable (already private, if it is an item) the value of its level's counter.
    fn set_loop_variable(&mut self, variable: &Self::LoopVariable, counter: ExprId) -> Result<()>;
    /// Lowers what is inside the first `depth` loops.
    fn loop_body(&mut self, body: Self::Body, depth: usize) -> Result<()>;

    /// Makes a new copy of `item`, which its name means for the rest of the scope.
    fn privatize(&mut self, item: &'a Self::Expr, link: Link) -> Result<Private>;
    /// Variables that the language makes private in a parallel, teams or task construct.
    fn predetermined_private(&mut self, body: Self::Body) -> Vec<&'a Self::Expr>;
    /// The variables from outside that `body` names.
    fn variables_in(&mut self, body: Self::Body) -> Vec<&'a Self::Expr>;
    /// Whether no other thread can see the variable.
    fn is_thread_private(&mut self, item: &'a Self::Expr) -> bool;

    /// Finds the location that an atomic statement is about.
    fn atomic_target(&mut self, directive: &'a Directive<Self::Expr>, body: Self::Body) -> Result<AtomicTarget>;
    /// Lowers the statement as if that location were at `address`.
    fn atomic_statement(&mut self, body: Self::Body, target: &AtomicTarget, address: ExprId) -> Result<()>;

    /// Called in each team before anything else of a region.
    fn begin_region(&mut self, _: &'a Directive<Self::Expr>, _: Self::Body) -> Result<()> {
        Ok(())
    }

    /// If the region is a `metadirective` that may choose `teams`: its `num_teams` and `thread_limit`, zero for any.
    fn chosen_teams(&mut self, _: &'a Directive<Self::Expr>, _: Self::Body) -> Result<Option<[ExprId; 2]>> {
        Ok(None)
    }

    /// The body of `workshare`, with a barrier at its end, or of `workdistribute`.
    fn share_statements(&mut self, _: Self::Body, _across_teams: bool, span: Span) -> Result<()> {
        Err(Fault::invalid(span, "only Fortran has this directive"))
    }

    /// A host expression, as an integer.
    fn host_integer(&mut self, expr: &'a Self::Expr) -> Result<HostValue>;
    fn host_text(&mut self, expr: &'a Self::Expr) -> String;
    /// Runs `lower` where `names` are integer variables of the host.
    fn with_host_integers<T>(&mut self, names: &[Name], lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T>;
    /// The host storage that a list item names: several pieces for a common block.
    fn map_items(&mut self, item: &'a Self::Expr) -> Result<Vec<MapItem>>;
    fn map_items_with(&mut self, item: &'a Self::Expr, mapper: &Name) -> Result<Vec<MapItem>> {
        Err(Fault::unsupported(Self::span(item), format!("the mapper `{mapper}`")))
    }
    /// The same for OpenACC, where a section may go on through an array of pointers.
    fn openacc_items(&mut self, item: &'a Self::Expr) -> Result<Vec<MapItem>> {
        self.map_items(item)
    }
    /// The start of a list item that is a whole assumed-size array.
    fn assumed_size_item(&mut self, _: &'a Self::Expr) -> Result<Option<MapItem>> {
        Ok(None)
    }
    /// The value of a list item that is a C pointer.
    fn pointer_value(&mut self, _: &'a Self::Expr) -> Result<Option<HostValue>> {
        Ok(None)
    }
    /// If the user declared this reduction for the item's type, starts the private copy and gives the combiner.
    fn declared_reduction(&mut self, _: &str, _: &'a Self::Expr, _: &Private) -> Result<Option<ompc_ir::Combiner>> {
        Ok(None)
    }
    /// Makes `item` stand for device memory within a data region.
    fn device_view(&mut self, item: &'a Self::Expr, as_pointer: bool) -> Result<()>;
}
