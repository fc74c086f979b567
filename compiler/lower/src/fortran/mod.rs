//! Fortran to IR.

mod absent;
pub mod acc;
mod arrays;
mod assign;
mod blind;
mod call;
mod capture;
mod components;
mod constants;
mod declared;
mod designator;
mod expr;
mod file;
mod first_values;
mod forall;
mod frontend;
mod generic;
mod intrinsic_modules;
mod intrinsics;
mod list_items;
mod lookup;
mod masked;
mod operators;
mod output;
mod overlap;
mod owned;
mod pointers;
mod private;
mod procedure;
mod recorded;
mod scope;
mod statics;
mod stmt;
mod summary;
mod text;
mod types;
mod variables;
mod variants;
mod workshare;

pub use file::{lower, used_modules};
pub use first_values::FirstValues;
pub use recorded::{defining_modules, with_recorded_directives};

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use ompc_ir::{ExprId, Label};
use ompc_parse::Name;
use ompc_parse::fortran::Tree;
use ompc_parse::fortran::ast::Directive;
use ompc_parse::fortran::module_file::ModuleFile;
use ompc_source::Span;

use crate::build::{Builder, Complex};
use crate::omp::Context;
use crate::{FortranOptions, Result};
use overlap::Origin;
use scope::{Entity, EntityId, Scope, ScopeId};
use types::Ty;

/// The module files that a source uses, or why each could not be read.
pub type Modules = HashMap<Name, std::result::Result<ModuleFile, String>>;

struct Lowering<'u, 'a> {
    cx: Context<'u, 'a>,
    options: FortranOptions,
    tree: &'a Tree,
    module_files: &'a Modules,
    scopes: Vec<Scope<'a>>,
    entities: Vec<Entity<'a>>,
    /// Where names are looked up now.
    scope: ScopeId,
    modules: HashMap<Name, ScopeId>,
    types: HashMap<EntityId, Ty>,
    constants: HashMap<EntityId, Rc<constants::Constant>>,
    /// Entities whose type or value is being worked out, so that a cycle is noticed.
    resolving: Vec<EntityId>,
    /// This file's procedures, by linker name.
    definitions: HashMap<String, ScopeId>,
    /// Reached procedures that are still to be lowered.
    pending: VecDeque<ScopeId>,
    /// For each reached procedure, the one that first called it, and where.
    reached_from: HashMap<ScopeId, (Option<ScopeId>, Span)>,
    /// Code is only being looked at or evaluated, so variables have types but no storage.
    is_static: bool,
    /// The choices of the `metadirective` that is all of the region, if the host makes the choice.
    chosen_on_host: Option<Vec<(ExprId, Option<&'a Directive>)>>,
    function: Function,
}

/// The kernel or procedure being lowered.
#[derive(Default)]
struct Function {
    frames: Vec<Frame>,
    /// A procedure's own scope; for a kernel, that of the host code around it.
    scope: ScopeId,
    /// Scopes whose variables are its locals.
    own_scopes: Vec<ScopeId>,
    labels: HashMap<u32, Label>,
    constructs: Vec<stmt::OpenConstruct>,
    /// Where RETURN goes, and the number of an alternate return. Kernels have neither.
    exit: Option<(Label, Option<ompc_ir::LocalId>)>,
    /// Variables that it allocates, frees or associates.
    reallocated: HashSet<Name>,
    /// Variables whose components a clause maps.
    partly_mapped: HashSet<Name>,
    /// While an atomic statement is lowered: its location's spelling, and what stands in for it.
    stand_in: Option<(String, Object)>,
    /// While a mapper is applied: its variable, and the object that this stands for.
    mapper_variable: Option<(Name, capture::HostObject)>,
    mapper_depth: u32,
    watch: Option<overlap::Watch>,
    /// Only a kernel has these.
    components: Option<components::Components>,
}

#[derive(Default)]
struct Frame {
    objects: HashMap<EntityId, Value>,
    /// What a call passed for dummies that have not been looked at yet.
    incoming: HashMap<EntityId, Vec<ExprId>>,
    /// What they hold on the heap is freed when their construct ends.
    private_copies: Vec<(Object, Span)>,
    parallel_depth: usize,
}

/// Something in memory: a variable, or a part or section of one.
#[derive(Clone)]
struct Object {
    ty: Ty,
    /// For characters.
    length: Option<ExprId>,
    /// Of the first element; null if it is absent, unallocated or disassociated.
    address: ExprId,
    dims: Vec<Dim>,
    is_contiguous: bool,
    /// For an allocatable or pointer that can change: what `address` and `dims` are read from.
    descriptor: Option<ExprId>,
    indirection: Option<Indirection>,
    is_polymorphic: bool,
    /// It is a result, whose allocatable components nothing else holds.
    is_sole_owner: bool,
    /// `None` for a temporary or a constant.
    origin: Option<Origin>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Indirection {
    Allocatable,
    Pointer,
}

/// All `I64`.
#[derive(Clone, Copy)]
struct Dim {
    lower: ExprId,
    extent: ExprId,
    /// In bytes.
    stride: ExprId,
}

#[derive(Clone)]
struct Value {
    ty: Ty,
    repr: Repr,
}

#[derive(Clone)]
enum Repr {
    /// A logical is a `Bool` here.
    Number(ExprId),
    Complex(Complex),
    Memory(Rc<Object>),
    /// An array whose elements are computed when asked for.
    Computed(Rc<arrays::Computed>),
    /// `null()`
    Null,
}

impl Value {
    fn number(ty: Ty, value: ExprId) -> Value {
        Value { ty, repr: Repr::Number(value) }
    }

    fn object(&self) -> Option<&Object> {
        if let Repr::Memory(object) = &self.repr { Some(object) } else { None }
    }

    fn extents(&self) -> Vec<ExprId> {
        match &self.repr {
            Repr::Memory(object) => object.dims.iter().map(|dim| dim.extent).collect(),
            Repr::Computed(computed) => computed.extents.clone(),
            _ => Vec::new(),
        }
    }

    fn rank(&self) -> usize {
        self.extents().len()
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Value {
        Value { ty: object.ty.clone(), repr: Repr::Memory(Rc::new(object)) }
    }
}

impl Object {
    fn scalar(ty: Ty, length: Option<ExprId>, address: ExprId) -> Object {
        let (descriptor, indirection, origin) = (None, None, None);
        Object {
            ty,
            length,
            address,
            dims: Vec::new(),
            is_contiguous: true,
            descriptor,
            indirection,
            is_polymorphic: false,
            is_sole_owner: false,
            origin,
        }
    }

    /// A part of this one, which is not itself allocatable or a pointer.
    fn part(&self, address: ExprId, dims: Vec<Dim>, is_contiguous: bool) -> Object {
        Object {
            address,
            dims,
            is_contiguous,
            descriptor: None,
            indirection: None,
            is_sole_owner: false,
            ..self.clone()
        }
    }
}

impl Lowering<'_, '_> {
    fn b(&self) -> Builder {
        self.cx.b.clone()
    }

    fn within<T>(&mut self, scope: ScopeId, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = lower(self);
        self.scope = outer;
        result
    }

    fn framed<T>(&mut self, frame: Frame, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.function.frames.push(Frame { parallel_depth: self.cx.b.parallel_depth(), ..frame });
        let result = lower(self);
        self.function.frames.pop();
        result
    }

    fn bind(&mut self, entity: EntityId, value: impl Into<Value>) {
        if let Some(frame) = self.function.frames.last_mut() {
            frame.objects.insert(entity, value.into());
        }
    }

    /// Lowers into a function of its own, which is then thrown away.
    fn statically<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let builder = std::mem::replace(&mut self.cx.b, Builder::scratch());
        let (function, was_static) = (std::mem::take(&mut self.function), std::mem::replace(&mut self.is_static, true));
        let result = self.framed(Frame::default(), lower);
        (self.cx.b, self.function, self.is_static) = (builder, function, was_static);
        result
    }

    /// Stands for a value that is not known at compile time.
    fn unknown(&self, ty: ompc_ir::Type) -> ExprId {
        self.cx.b.load(ty, self.cx.b.null())
    }
}
