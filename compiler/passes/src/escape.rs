//! What happens to addresses, looking into callees. It ignores the order of statements.

use std::collections::{BTreeSet, HashMap};

use ompc_ir::*;

use crate::rewrite::addressed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Root {
    /// The local's own storage.
    Local(LocalId),
    /// What this parameter points to on entry.
    Param(LocalId),
}

/// The most that is done through an address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    #[default]
    Read,
    Written,
    Atomic,
    /// Stored, returned, compared or turned into a number, so that anything may happen.
    Captured,
}

#[derive(Default, PartialEq)]
pub struct Addresses {
    uses: HashMap<Root, Use>,
    held: HashMap<LocalId, BTreeSet<Root>>,
}

pub struct Escapes(HashMap<FuncId, Addresses>);

impl Escapes {
    /// `order` is closed under calls, and best has callees first.
    pub fn new(module: &Module, order: &[FuncId]) -> Escapes {
        let mut escapes = Escapes(order.iter().map(|&id| (id, Addresses::default())).collect());
        loop {
            let mut changed = false;
            for &id in order {
                let found = escapes.analyse(module, &module.functions[id], module.functions[id].statements());
                changed |= escapes.0[&id].uses != found.uses;
                escapes.0.insert(id, found);
            }
            if !changed {
                return escapes;
            }
        }
    }

    pub fn of(&self, function: FuncId) -> &Addresses {
        &self.0[&function]
    }

    pub fn argument(&self, module: &Module, callee: FuncId, index: usize) -> Use {
        let param = module.functions[callee].params[index];
        self.0.get(&callee).map_or(Use::Captured, |addresses| addresses.use_of(Root::Param(param)))
    }

    pub fn analyse(&self, module: &Module, function: &Function, body: &[Stmt]) -> Addresses {
        let order = function.exprs_in(body);
        let mut found = Addresses::default();
        found.held.extend(function.params.iter().map(|&param| (param, [Root::Param(param)].into())));
        let roots = loop {
            let roots = found.roots(function, &order);
            let mut grew = false;
            walk(body, &mut |stmt| {
                if let Stmt::Set(local, value) = stmt {
                    for &root in roots.get(value).into_iter().flatten() {
                        grew |= found.held.entry(*local).or_default().insert(root);
                    }
                }
            });
            if !grew {
                break roots;
            }
        };
        for local in addressed(function, body) {
            found.uses.extend(found.held.get(&local).into_iter().flatten().map(|&root| (root, Use::Captured)));
        }
        let mut note = |expr: &ExprId, how: Use| {
            for &root in roots.get(expr).into_iter().flatten() {
                let known = found.uses.entry(root).or_default();
                *known = how.max(*known);
            }
        };
        let is_constant = |expr: &ExprId| matches!(function.exprs[*expr], Expr::Const(..));
        for expr in order {
            match &function.exprs[expr] {
                Expr::Cast(_, _, pointer) => note(pointer, Use::Captured),
                Expr::Compare(_, a, b) if !is_constant(a) && !is_constant(b) => {
                    [a, b].into_iter().for_each(|pointer| note(pointer, Use::Captured));
                }
                _ => {}
            }
        }
        walk(body, &mut |stmt| {
            for (index, expr) in stmt.exprs().into_iter().enumerate() {
                let how = match (stmt, index) {
                    (Stmt::Store { .. } | Stmt::Copy { .. } | Stmt::Fill { .. }, 0) => Use::Written,
                    (Stmt::Set(..) | Stmt::Copy { .. } | Stmt::Report { .. }, _) => Use::Read,
                    (Stmt::Atomic(_), 0) | (Stmt::Call { callee: Callee::Service(_), .. }, _) => Use::Atomic,
                    (Stmt::Call { callee: Callee::Direct(callee), .. }, _) => self.argument(module, *callee, index),
                    (Stmt::Construct(..), _) => Use::Written,
                    _ => Use::Captured,
                };
                note(expr, how);
            }
        });
        found
    }
}

impl Addresses {
    pub fn use_of(&self, root: Root) -> Use {
        self.uses.get(&root).copied().unwrap_or_default()
    }

    /// The locals whose addresses `pointer` may hold.
    pub fn held_by(&self, pointer: LocalId) -> impl Iterator<Item = LocalId> {
        let local = |root: &Root| if let Root::Local(local) = *root { Some(local) } else { None };
        self.held.get(&pointer).into_iter().flatten().filter_map(local)
    }

    fn roots(&self, function: &Function, order: &[ExprId]) -> HashMap<ExprId, BTreeSet<Root>> {
        let mut roots: HashMap<ExprId, BTreeSet<Root>> = HashMap::new();
        for &expr in order {
            let found: BTreeSet<_> = match &function.exprs[expr] {
                Expr::Address(local) => [Root::Local(*local)].into(),
                Expr::Get(local) if function.local_type(*local) == Type::Ptr => {
                    self.held.get(local).cloned().unwrap_or_default()
                }
                Expr::Offset(base, _) => roots.get(base).cloned().unwrap_or_default(),
                Expr::Select(_, a, b) => {
                    [a, b].into_iter().filter_map(|arm| roots.get(arm)).flatten().copied().collect()
                }
                _ => continue,
            };
            roots.insert(expr, found);
        }
        roots
    }
}
