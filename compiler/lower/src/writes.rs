//! Finds the arguments through which each region may write, so that the runtime need not copy the others back.

use std::collections::{BTreeSet, HashMap, HashSet};

use ompc_ir::{
    Arg, AtomicOp, Callee, Combiner, Construct, DirectiveKind, Expr, ExprId, FuncId, Function, LocalId, Module,
    Service, Stmt, Storage, Type,
};

/// The positions of some parameters. Where an `Option` holds it, `None` stands for any memory at all.
type Params = BTreeSet<u32>;

pub fn note_written_arguments(module: &mut Module) {
    let mut analysis = Analysis { module, written: HashMap::new() };
    let found: Vec<_> = (module.directives.iter())
        .map(|directive| {
            let DirectiveKind::Target(kernel) = directive.kind else { return None };
            // A pointer that is passed by value belongs to no map, so it is not known where it leads.
            let is_translated = |&index: &u32| matches!(directive.args.get(index as usize), Some(Arg::Address { .. }));
            analysis.written_by(kernel).filter(|params| params.iter().all(is_translated)).map(Vec::from_iter)
        })
        .collect();
    module.directives.iter_mut().zip(found).for_each(|(directive, written)| directive.written = written);
}

struct Analysis<'m> {
    module: &'m Module,
    written: HashMap<FuncId, Option<Params>>,
}

impl Analysis<'_> {
    fn written_by(&mut self, id: FuncId) -> Option<Params> {
        if let Some(known) = self.written.get(&id) {
            return known.clone();
        }
        // This is what a recursive call finds.
        self.written.insert(id, None);
        let function = &self.module.functions[id];
        let mut statements = Vec::new();
        ompc_ir::walk(function.body.as_ref()?, &mut |stmt| statements.push(stmt));
        let mut addresses = Vec::new();
        for stmt in &statements {
            addresses.extend(self.addresses_written(stmt)?);
        }
        addresses.retain(|&address| function.type_of(address) == Type::Ptr);
        let params = origins(self.module, function, &statements, addresses);
        self.written.insert(id, params.clone());
        params
    }

    fn addresses_written(&mut self, stmt: &Stmt) -> Option<Vec<ExprId>> {
        Some(match stmt {
            Stmt::Store { address: to, .. } | Stmt::Copy { to, .. } | Stmt::Fill { to, .. } => vec![*to],
            Stmt::Atomic(atomic) => Vec::from_iter((atomic.op != AtomicOp::Load).then_some(atomic.address)),
            Stmt::Call { callee: Callee::Direct(callee), args, .. } => self
                .written_by(*callee)?
                .into_iter()
                .map(|index| args.get(index as usize).copied())
                .collect::<Option<_>>()?,
            Stmt::Call { callee: Callee::Service(_), args, .. } => args.clone(),
            Stmt::Call { callee: Callee::Indirect(_), .. } => return None,
            Stmt::Construct(construct, _) if let Construct::Reduce(reduce) = &**construct => {
                for item in &reduce.items {
                    if let Combiner::Function { function, .. } = item.combiner {
                        self.written_by(function)?;
                    }
                }
                reduce.items.iter().flat_map(|item| [item.private, item.original]).collect()
            }
            _ => Vec::new(),
        })
    }
}

/// The parameters that the addresses may come from. Locals, the heap and permanent variables are in no map.
fn origins(module: &Module, function: &Function, statements: &[&Stmt], mut pending: Vec<ExprId>) -> Option<Params> {
    let mut values: HashMap<LocalId, Vec<ExprId>> = HashMap::new();
    let mut untraceable = HashSet::new();
    for stmt in statements {
        match stmt {
            Stmt::Set(local, value) => values.entry(*local).or_default().push(*value),
            Stmt::Allocate { .. } | Stmt::Call { callee: Callee::Service(Service::Malloc), .. } => {}
            _ => untraceable.extend(stmt.written().into_iter().copied()),
        }
    }
    for expr in function.exprs_in(function.statements()) {
        if let Expr::Address(local) = function.exprs[expr] {
            untraceable.insert(local);
        }
    }
    let (mut params, mut seen) = (Params::new(), HashSet::new());
    while let Some(expr) = pending.pop() {
        match function.exprs[expr] {
            _ if !seen.insert(expr) => {}
            Expr::Const(_, 0) | Expr::Address(_) => {}
            Expr::Global(global)
                if matches!(module.globals[global].storage, Storage::Device { .. } | Storage::Constant(_)) => {}
            Expr::Offset(base, _) if !matches!(function.exprs[base], Expr::Const(..)) => pending.push(base),
            Expr::Select(_, a, b) => pending.extend([a, b]),
            Expr::Get(local) if !untraceable.contains(&local) => {
                params.extend(function.params.iter().position(|&param| param == local).map(|index| index as u32));
                pending.extend(values.get(&local).into_iter().flatten());
            }
            _ => return None,
        }
    }
    Some(params)
}
