//! The parts of expressions and statements, for code that treats them all alike.

use std::collections::HashSet;

use crate::{Block, Callee, Construct, Expr, ExprId, Function, Item, Label, LocalId, Stmt};

/// Defines each accessor twice: for reading, and with `mut` for rewriting.
macro_rules! accessors {
    ($operands:ident $exprs:ident $blocks:ident $written:ident $targets:ident $($mut:tt)?) => {
        impl Expr {
            pub fn $operands(&$($mut)? self) -> Vec<&$($mut)? ExprId> {
                match self {
                    Expr::Const(..) | Expr::Get(_) | Expr::Address(_) => vec![],
                    Expr::Global(_) | Expr::Function(_) | Expr::Query(_) => vec![],
                    Expr::Load(_, a) | Expr::Unary(_, a) | Expr::Cast(_, _, a) => vec![a],
                    Expr::Offset(a, b) | Expr::Binary(_, a, b) | Expr::Compare(_, a, b) => vec![a, b],
                    Expr::Select(a, b, c) => vec![a, b, c],
                    Expr::Math(_, _, args) => args.into_iter().collect(),
                }
            }
        }

        impl Stmt {
            /// Those of the statement itself, not of the blocks within it.
            pub fn $exprs(&$($mut)? self) -> Vec<&$($mut)? ExprId> {
                match self {
                    Stmt::Set(_, a) | Stmt::If { condition: a, .. } | Stmt::Switch { value: a, .. } => vec![a],
                    Stmt::Allocate { size, .. } => vec![size],
                    Stmt::Store { address, value } => vec![address, value],
                    Stmt::Copy { to, from: b, size, .. } | Stmt::Fill { to, byte: b, size, .. } => vec![to, b, size],
                    Stmt::Call { callee: Callee::Indirect(pointer), args, .. } => {
                        [pointer].into_iter().chain(args).collect()
                    }
                    Stmt::Call { args, .. } => args.into_iter().collect(),
                    Stmt::Return(value) => value.into_iter().collect(),
                    Stmt::Atomic(atomic) => [&$($mut)? atomic.address].into_iter().chain(&$($mut)? atomic.operands).collect(),
                    Stmt::Report { items, .. } => items.into_iter().flat_map(|item| match item {
                        Item::Word(word) => vec![word],
                        Item::Bytes(address, size) => vec![address, size],
                    }).collect(),
                    Stmt::Loop(_) | Stmt::Label(_) | Stmt::Goto(_) | Stmt::Scope(_) | Stmt::Fence => vec![],
                    Stmt::Line(_) => vec![],
                    Stmt::Construct(construct, _) => match &$($mut)? **construct {
                        Construct::Teams(it) => (&$($mut)? it.num_teams).into_iter().chain(&$($mut)? it.thread_limit).collect(),
                        Construct::Parallel(it) => (&$($mut)? it.num_threads).into_iter().chain(&$($mut)? it.condition).collect(),
                        Construct::Loop(it) => (&$($mut)? it.nest).into_iter()
                            .flat_map(|level| [&$($mut)? level.start, &$($mut)? level.step, &$($mut)? level.trip_count])
                            .chain((&$($mut)? it.distribute).into_iter()
                                .flat_map(|clause| (&$($mut)? clause.chunk).into_iter().chain(&$($mut)? clause.claimed)))
                            .chain((&$($mut)? it.workshare).into_iter().flat_map(|clause| &$($mut)? clause.chunk))
                            .collect(),
                        Construct::Reduce(it) => (&$($mut)? it.items).into_iter()
                            .flat_map(|item| [&$($mut)? item.private, &$($mut)? item.original, &$($mut)? item.count].into_iter()
                                .chain((&$($mut)? item.axes).into_iter()
                                    .flat_map(|axis| [&$($mut)? axis.extent, &$($mut)? axis.stride])))
                            .collect(),
                        Construct::Masked { thread, .. } => vec![thread],
                        Construct::Barrier | Construct::Critical { .. } | Construct::Ordered(_) => vec![],
                    },
                }
            }

            pub fn $blocks(&$($mut)? self) -> Vec<&$($mut)? Block> {
                match self {
                    Stmt::If { then, otherwise, .. } => vec![then, otherwise],
                    Stmt::Loop(body) | Stmt::Scope(body) => vec![body],
                    Stmt::Construct(construct, _) => match &$($mut)? **construct {
                        Construct::Teams(it) => vec![&$($mut)? it.body],
                        Construct::Parallel(it) => vec![&$($mut)? it.body],
                        Construct::Loop(it) => vec![&$($mut)? it.body, &$($mut)? it.after_last],
                        Construct::Masked { body, .. } | Construct::Critical { body, .. } => vec![body],
                        Construct::Ordered(body) => vec![body],
                        Construct::Reduce(_) | Construct::Barrier => vec![],
                    },
                    _ => vec![],
                }
            }

            /// The locals that the statement itself assigns by name.
            pub fn $written(&$($mut)? self) -> Vec<&$($mut)? LocalId> {
                match self {
                    Stmt::Set(local, _) | Stmt::Allocate { result: local, .. } => vec![local],
                    Stmt::Call { result, .. } => result.into_iter().collect(),
                    Stmt::Atomic(atomic) => (&$($mut)? atomic.result).into_iter().collect(),
                    Stmt::Construct(construct, _) => match &$($mut)? **construct {
                        Construct::Loop(it) => (&$($mut)? it.nest).into_iter()
                            .map(|level| &$($mut)? level.variable)
                            .chain(&$($mut)? it.iteration)
                            .collect(),
                        _ => vec![],
                    },
                    _ => vec![],
                }
            }

            /// The labels that the statement itself may jump to.
            pub fn $targets(&$($mut)? self) -> Vec<&$($mut)? Label> {
                match self {
                    Stmt::Goto(label) => vec![label],
                    Stmt::Switch { cases, default, .. } => {
                        cases.into_iter().map(|(_, label)| label).chain([default]).collect()
                    }
                    _ => vec![],
                }
            }
        }
    };
}

accessors!(operands exprs blocks written targets);
accessors!(operands_mut exprs_mut blocks_mut written_mut targets_mut mut);

impl Stmt {
    pub fn construct(&self) -> Option<&Construct> {
        if let Stmt::Construct(construct, _) = self { Some(construct) } else { None }
    }
}

/// Visits each statement, and then those within it.
pub fn walk<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks().into_iter().for_each(|inner| walk(inner, visit));
    }
}

pub fn walk_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks_mut().into_iter().for_each(|inner| walk_mut(inner, visit));
    }
}

impl Function {
    /// Empty for a declaration.
    pub fn statements(&self) -> &[Stmt] {
        self.body.as_deref().unwrap_or_default()
    }

    /// Each expression that `roots` reach, once, and after its operands.
    pub fn reached(&self, roots: impl IntoIterator<Item = ExprId>) -> Vec<ExprId> {
        let mut pending: Vec<_> = roots.into_iter().map(|root| (root, false)).collect();
        pending.reverse();
        let (mut seen, mut order) = (HashSet::new(), Vec::new());
        while let Some((expr, expanded)) = pending.pop() {
            if expanded {
                order.push(expr);
            } else if seen.insert(expr) {
                pending.push((expr, true));
                pending.extend(self.exprs[expr].operands().into_iter().rev().map(|&operand| (operand, false)));
            }
        }
        order
    }

    /// Each expression that `block` uses, once, and after its operands.
    pub fn exprs_in(&self, block: &[Stmt]) -> Vec<ExprId> {
        let mut roots = Vec::new();
        walk(block, &mut |stmt| roots.extend(stmt.exprs()));
        self.reached(roots)
    }
}

/// Runs `work` with room to recurse through statements that nest thousands deep.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(512 << 20).spawn_scoped(scope, work);
        thread.map_err(|error| format!("cannot start a thread: {error}"))?.join().map_err(|_| "internal error".into())
    })
}
