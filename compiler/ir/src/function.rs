//! Functions and their locals.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Block, Expr, ExprId, Location, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(u32);
entity_impl!(LocalId, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(u32);
entity_impl!(Label, "l");

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: String,
    /// The name that the user wrote, for diagnostics.
    pub source_name: String,
    /// A kernel is the body of a `target` region. Its parameters are its by-value captures and device
    /// addresses; each is one variable for the whole region, which the region may also write.
    pub is_kernel: bool,
    /// Scalar locals. Aggregates are passed as the address of a copy, and returned through a first parameter.
    pub params: Vec<LocalId>,
    pub result: Option<Type>,
    pub locals: PrimaryMap<LocalId, Local>,
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub labels: PrimaryMap<Label, ()>,
    /// `None` where another unit defines the function.
    pub body: Option<Block>,
    pub location: Location,
}

/// Lives as long as its function's activation, or as the [`crate::Parallel`] that lists it.
#[derive(Clone, Debug, PartialEq)]
pub struct Local {
    pub name: String,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Read with `Get` and written with `Set`; its address may be taken too, unless it is a `Bool`.
    Scalar(Type),
    /// Reached only through its address.
    Bytes { size: u64, align: u32 },
}

impl Function {
    /// A declaration with no parameters yet.
    pub fn new(name: String, source_name: String, location: Location) -> Function {
        Function {
            name,
            source_name,
            is_kernel: false,
            params: Vec::new(),
            result: None,
            locals: PrimaryMap::new(),
            exprs: PrimaryMap::new(),
            labels: PrimaryMap::new(),
            body: None,
            location,
        }
    }

    /// The type of a scalar local; a byte local has only an address.
    pub fn local_type(&self, local: LocalId) -> Type {
        match self.locals[local].shape {
            Shape::Scalar(ty) => ty,
            Shape::Bytes { .. } => Type::Ptr,
        }
    }

    pub fn type_of(&self, mut expr: ExprId) -> Type {
        loop {
            expr = match &self.exprs[expr] {
                Expr::Const(ty, _) | Expr::Load(ty, _) | Expr::Cast(_, ty, _) => return *ty,
                Expr::Get(local) => return self.local_type(*local),
                Expr::Address(_) | Expr::Global(_) | Expr::Function(_) | Expr::Offset(..) => return Type::Ptr,
                Expr::Compare(..) => return Type::Bool,
                Expr::Query(_) => return Type::I32,
                Expr::Math(function, ty, _) => return function.result(*ty),
                Expr::Unary(_, operand) | Expr::Binary(_, _, operand) | Expr::Select(_, operand, _) => *operand,
            };
        }
    }
}
