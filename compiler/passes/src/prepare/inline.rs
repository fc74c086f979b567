//! Gives a kernel its own copy of each callee whose constructs involve the whole team.
//!
//! Afterwards, every other function is run by one thread alone.

use std::collections::HashMap;

use ompc_ir::*;
use ompc_source::{Diagnostic, Severity};

use crate::calls::Spreading;
use crate::rewrite::{addressed, any, calls_service, edit, expand, is_parallel, written};

#[derive(Clone, Copy, PartialEq)]
enum Context {
    /// A team's sequential code.
    Team,
    /// Code that all threads of a parallel region meet.
    Region,
    Alone,
}

/// Whether the construct needs the threads of the region around it.
fn involves_threads(stmt: &Stmt) -> bool {
    match stmt.construct() {
        Some(Construct::Loop(shared)) => shared.workshare.is_some(),
        Some(Construct::Barrier | Construct::Reduce(_)) => true,
        _ => calls_service(stmt, Service::Broadcast),
    }
}

fn context_within(stmt: &Stmt, outer: Context) -> Context {
    match (stmt.construct(), outer) {
        (Some(Construct::Parallel(_)), Context::Team) => Context::Region,
        (Some(Construct::Loop(shared)), _) if shared.workshare.is_none() => outer,
        (Some(_), Context::Region) => Context::Alone,
        _ => outer,
    }
}

/// Whether a statement that all threads meet passes `test`.
fn any_in_region(block: &[Stmt], test: &impl Fn(&Stmt) -> bool) -> bool {
    block.iter().any(|stmt| {
        let together = context_within(stmt, Context::Region) == Context::Region;
        test(stmt) || (together && stmt.blocks().into_iter().any(|inner| any_in_region(inner, test)))
    })
}

pub fn run(module: &mut Module, kernels: &[FuncId], diagnostics: &mut Vec<Diagnostic>) {
    let forks = Spreading::reaching(module, is_parallel);
    let sets_threads = Spreading::reaching(module, |stmt| calls_service(stmt, Service::SetNumThreads));
    let binds =
        Spreading::new(module, |body, set| any_in_region(body, &|stmt| involves_threads(stmt) || set.called_by(stmt)));
    for &id in kernels {
        let mut kernel = module.functions[id].clone();
        let mut body = kernel.body.take().unwrap_or_default();
        let (forks, sets_threads, binds) = (&forks, &sets_threads, &binds);
        let mut inliner = Inliner { module, forks, sets_threads, binds, kernel, stack: Vec::new(), diagnostics };
        inliner.block(&mut body, Context::Team);
        module.functions[id] = Function { body: Some(body), ..inliner.kernel };
    }
}

struct Inliner<'a> {
    module: &'a Module,
    forks: &'a Spreading,
    sets_threads: &'a Spreading,
    binds: &'a Spreading,
    kernel: Function,
    stack: Vec<FuncId>,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl Inliner<'_> {
    fn remark(&mut self, location: &Location, text: &str) {
        self.diagnostics.push(Diagnostic::new(Severity::Remark, "serial-parallel", location, text));
    }

    fn block(&mut self, block: &mut Block, context: Context) {
        for stmt in block {
            if let Stmt::Call { result, callee: Callee::Direct(callee), args, location } = stmt {
                let callee = *callee;
                if self.should_inline(callee, context, location) {
                    let mut body = self.copy(callee, args, *result);
                    self.stack.push(callee);
                    self.block(&mut body, context);
                    self.stack.pop();
                    *stmt = Stmt::Scope(body);
                }
                continue;
            }
            let (inner, first_new) = (context_within(stmt, context), self.kernel.locals.len());
            stmt.blocks_mut().into_iter().for_each(|block| self.block(block, inner));
            if let Stmt::Construct(construct, location) = stmt
                && let Construct::Parallel(parallel) = &mut **construct
            {
                parallel.locals.extend(self.kernel.locals.keys().skip(first_new));
                if context != Context::Team {
                    self.remark(location, "this nested parallel region runs on one thread");
                }
            }
        }
    }

    fn should_inline(&mut self, callee: FuncId, context: Context, location: &Location) -> bool {
        let binds = context == Context::Region && self.binds.contains(callee);
        let forks = self.forks.contains(callee);
        if !self.stack.contains(&callee)
            && (binds || (forks && context == Context::Team) || self.sets_threads.contains(callee))
        {
            return true;
        }
        if binds {
            let name = &self.module.functions[callee].source_name;
            let text =
                format!("not supported yet: a barrier or worksharing construct in the recursive function `{name}`");
            self.diagnostics.push(Diagnostic::new(Severity::Error, "unsupported", location, text));
        } else if forks {
            self.remark(location, "the parallel regions that this nested or recursive call reaches run on one thread");
        }
        false
    }

    /// The callee's body in terms of the kernel's own handles.
    fn copy(&mut self, callee: FuncId, args: &[ExprId], result: Option<LocalId>) -> Block {
        let mut callee = self.module.functions[callee].clone();
        let returned = remove_returns(&mut callee);
        let mut body = callee.body.take().unwrap_or_default();
        let kernel = &mut self.kernel;
        let firsts = [kernel.locals.len(), kernel.exprs.len(), kernel.labels.len()].map(|first| first as u32);
        let local = |id: &mut LocalId| *id = LocalId::from_u32(id.as_u32() + firsts[0]);
        let expr = |id: &mut ExprId| *id = ExprId::from_u32(id.as_u32() + firsts[1]);
        let label = |id: &mut Label| *id = Label::from_u32(id.as_u32() + firsts[2]);

        // Passing addresses straight on keeps the caller's variables from escaping.
        let changed = &written(&body) | &addressed(&callee, &body);
        let (mut known, mut entry) = (HashMap::new(), Vec::new());
        for (mut param, &arg) in callee.params.iter().copied().zip(args) {
            if !changed.contains(&param) && matches!(kernel.exprs[arg], Expr::Address(_) | Expr::Const(..)) {
                known.insert(param, kernel.exprs[arg].clone());
            } else {
                local(&mut param);
                entry.push(Stmt::Set(param, arg));
            }
        }
        callee.locals.into_iter().for_each(|(_, it)| _ = kernel.locals.push(it));
        callee.labels.keys().for_each(|_| _ = kernel.labels.push(()));
        for (_, mut copy) in callee.exprs {
            match &mut copy {
                Expr::Get(param) if known.contains_key(param) => copy = known[param].clone(),
                Expr::Get(id) | Expr::Address(id) => local(id),
                _ => copy.operands_mut().into_iter().for_each(expr),
            }
            kernel.exprs.push(copy);
        }
        walk_mut(&mut body, &mut |stmt| {
            stmt.exprs_mut().into_iter().for_each(expr);
            stmt.written_mut().into_iter().for_each(local);
            stmt.targets_mut().into_iter().for_each(label);
            match stmt {
                Stmt::Label(id) => label(id),
                Stmt::Construct(construct, _) => match &mut **construct {
                    Construct::Parallel(parallel) => parallel.locals.iter_mut().for_each(local),
                    Construct::Loop(shared) => shared.accumulators.iter_mut().for_each(local),
                    _ => {}
                },
                _ => {}
            }
        });
        entry.append(&mut body);
        if let Some((result, mut value)) = result.zip(returned) {
            expr(&mut value);
            entry.push(Stmt::Set(result, value));
        }
        entry
    }
}

/// Makes the function fall off its end instead, and gives its result there.
fn remove_returns(function: &mut Function) -> Option<ExprId> {
    let (ty, mut returned) = (function.result, None);
    edit(function, |code, body| {
        let (result, end) = (ty.map(|ty| code.int(ty, 0)), code.label());
        code.capture(|| {
            let result = result.map(|zero| zero.var());
            returned = result.map(|var| var.id);
            let returns = any(&body, &|stmt| matches!(stmt, Stmt::Return(_)));
            expand(code, body, &mut |stmt| {
                let Stmt::Return(value) = stmt else { return code.push(stmt) };
                if let Some((result, value)) = result.zip(value) {
                    result.set(code.value(value));
                }
                code.goto(end);
            });
            if returns {
                code.place(end);
            }
        })
    });
    returned
}
