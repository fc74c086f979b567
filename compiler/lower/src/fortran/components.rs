//! Allocatable components that reach a kernel as its arguments, like plain arrays, so that it reads no descriptors.
//!
//! OpenMP keeps a mapped allocatable's shape the same on both sides, so the host's descriptor will do.

use std::collections::{HashMap, HashSet};

use ompc_parse::Name;
use ompc_parse::fortran::ast::{self, Expr, ExprKind, Stmt, StmtKind};

use super::scope::Role;
use super::{Indirection, Lowering, Object, Value};
use crate::Result;
use crate::omp::Capture;

/// Kernels have room for only so many arguments.
const MOST_COMPONENTS: usize = 24;

#[derive(Default)]
pub struct Components {
    /// What the region uses as a whole, and so might allocate or change.
    used_whole: HashSet<Vec<Name>>,
    passed: HashMap<Vec<Name>, Object>,
}

/// The names in `a%b%c`, if there are no subscripts among them.
fn path(expr: &Expr) -> Option<Vec<Name>> {
    match &expr.kind {
        ExprKind::Name(name) => Some(vec![name.clone()]),
        ExprKind::Component(owner, name) => Some([path(owner)?, vec![name.clone()]].concat()),
        _ => None,
    }
}

impl Components {
    pub fn of_region(body: &[Stmt]) -> Components {
        let (mut used_whole, mut bases) = (HashSet::new(), HashSet::new());
        ast::walk(body, &mut |stmt| {
            let takes_owner = |expr: &Expr| match &stmt.kind {
                StmtKind::Call(callee, _) => std::ptr::eq(callee, expr),
                kind => matches!(kind, StmtKind::Allocate(_) | StmtKind::Deallocate(_)),
            };
            for expr in stmt.exprs() {
                used_whole.extend(expr.root().filter(|_| takes_owner(expr)).map(|root| vec![root.clone()]));
                expr.walk(&mut |part| {
                    if let ExprKind::Apply(base, _) | ExprKind::Component(base, _) = &part.kind {
                        bases.insert(std::ptr::from_ref(&**base));
                    }
                    used_whole.extend(path(part).filter(|_| !bases.contains(&std::ptr::from_ref(part))));
                });
            }
        });
        Components { used_whole, passed: HashMap::new() }
    }
}

impl<'a> Lowering<'_, 'a> {
    /// `component`, which `expr` names, from arguments if it can be.
    pub fn passed_component(&mut self, expr: &'a Expr, component: Value) -> Result<Value> {
        let (Some(object), Some(path), Some(known)) = (component.object(), path(expr), &self.function.components)
        else {
            return Ok(component);
        };
        let is_plain = object.indirection == Some(Indirection::Allocatable)
            && !object.dims.is_empty()
            && object.ty.scalar().is_some()
            && object.origin.as_ref().is_some_and(|origin| !origin.is_pointer);
        let stays = (1..=path.len()).all(|length| !known.used_whole.contains(&path[..length]));
        let (passed, has_room) = (known.passed.get(&path).cloned(), known.passed.len() < MOST_COMPONENTS);
        if !is_plain || !stays || passed.is_none() && !has_room || !self.is_mapped_here(&path[0]) {
            return Ok(component);
        }
        let passed = match passed {
            Some(passed) => passed,
            None => {
                let (b, host) = (self.b(), self.host_item(expr)?);
                let param = self.cx.site(expr.span)?.address_param(&host.item.root, host.item.begin.clone(), None);
                self.in_kernel(&host, b.get(param), expr.span)?
            }
        };
        self.function.components.iter_mut().for_each(|known| _ = known.passed.insert(path.clone(), passed.clone()));
        Ok(Object { address: passed.address, dims: passed.dims, descriptor: None, ..object.clone() }.into())
    }

    /// Whether the name means the device's copy of a host variable.
    fn is_mapped_here(&mut self, name: &Name) -> bool {
        let (Some(id), Some(site)) = (self.lookup(name), &self.cx.site) else { return false };
        let entity = &self.entities[id];
        !(self.is_static || self.cx.unit.sanitize || self.is_resident(id, name) || entity.is_polymorphic())
            && matches!(entity.role, Role::Object)
            && matches!(site.captures.get(name), None | Some(Capture::Mapped(_) | Capture::PointsTo(_)))
            && !self.function.own_scopes.contains(&entity.scope)
            && self.function.frames.iter().skip(1).all(|frame| !frame.objects.contains_key(&id))
    }
}
