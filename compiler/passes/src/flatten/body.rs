//! The walk over one function's statements.

use std::collections::{BTreeMap, HashMap};

use ompc_ir::*;

use super::ambient::Ambient;
use super::unroll::walks_small_array;
use super::{Gpu, Machine, Program, ends_program};
use crate::Kernel;
use crate::code::{Code, Value, Var};
use crate::rewrite::{any, calls_service, is_allocate};

/// The threads that run a statement together.
#[derive(Clone, Copy)]
pub struct Crew<'a> {
    pub id: Value<'a>,
    pub size: Value<'a>,
    /// How many of them may shuffle; `None` unless whole warps stay together.
    pub lanes: Option<u32>,
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// A team's sequential code, where a parallel region gets threads.
    Team,
    Region(Crew<'a>),
    /// A GPU thread that plays a team. Its block reduces together.
    ThreadAsTeam(Crew<'a>),
    Alone,
}

#[derive(Clone)]
pub struct Context<'a> {
    pub place: Place<'a>,
    /// The ambients that constructs and scopes have rebound.
    pub values: HashMap<Ambient, Var<'a>>,
    /// Where a thread goes when the program has failed.
    pub stop: Label,
}

pub struct Lowerer<'a, 'p> {
    pub program: &'a mut Program<'p>,
    pub code: &'a Code,
    pub id: FuncId,
    pub source: &'p Function,
    pub kernel: Option<&'p Kernel>,
    pub context: Context<'a>,
    pub outermost: BTreeMap<Ambient, Var<'a>>,
    /// In a kernel: what all threads run first, and the hidden words in their order.
    pub prologue: Block,
    pub hidden: Vec<(Ambient, Var<'a>)>,
    pub slot_bytes: Option<Var<'a>>,
    pub derived: Vec<Var<'a>>,
    /// The addresses of the parameters that all teams share.
    pub homes: HashMap<LocalId, Value<'a>>,
    marks_lines: bool,
}

impl<'a, 'p> Lowerer<'a, 'p> {
    pub fn new(program: &'a mut Program<'p>, code: &'a Code, id: FuncId, kernel: Option<&'p Kernel>) -> Self {
        let source = &program.prepared.module.functions[id];
        let place = if kernel.is_some() { Place::Team } else { Place::Alone };
        let context = Context { place, values: HashMap::new(), stop: code.label() };
        let (outermost, prologue, hidden, derived, homes) = Default::default();
        Lowerer {
            program,
            code,
            id,
            source,
            kernel,
            context,
            outermost,
            prologue,
            hidden,
            slot_bytes: None,
            derived,
            homes,
            marks_lines: any(source.statements(), &|stmt| matches!(stmt, Stmt::Line(_))),
        }
    }

    pub fn gpu(&self) -> Option<Gpu> {
        if let Machine::Gpu(gpu) = self.program.machine { Some(gpu) } else { None }
    }

    /// Lowers a function that is not a kernel.
    pub fn function(mut self) {
        for ambient in self.program.needs.get(&self.id).cloned().unwrap_or_default() {
            self.ambient(ambient);
        }
        self.scope(self.source.statements());
        self.code.place(self.context.stop);
        self.code.function_mut().params.extend(self.outermost.values().map(|var| var.local));
        self.program.needs.insert(self.id, self.outermost.into_keys().collect());
    }

    /// Runs `lower` with a context of its own.
    pub fn nested(&mut self, lower: impl FnOnce(&mut Self)) {
        let outer = self.context.clone();
        lower(self);
        self.context = outer;
    }

    /// A scope allocates from its own copy of the arena's top, so leaving it by any way frees what it took.
    pub fn scope(&mut self, block: &[Stmt]) {
        if !any(block, &is_allocate) {
            return self.block(block);
        }
        self.nested(|this| {
            let top = this.ambient(Ambient::ArenaTop);
            this.rebind(Ambient::ArenaTop, top);
            this.block(block);
        });
    }

    /// Gives the thread its own number of threads to ask for, if `block` sets it.
    pub fn own_wanted_threads(&mut self, block: &[Stmt]) {
        if any(block, &|stmt| calls_service(stmt, Service::SetNumThreads)) {
            let wanted = self.ambient(Ambient::WantedThreads);
            self.rebind(Ambient::WantedThreads, wanted);
        }
    }

    /// Whether an allocation in this function can fail.
    pub fn checks_arena(&self) -> bool {
        self.gpu().is_none() || self.kernel.is_none_or(|kernel| kernel.plan.open_arena)
    }

    pub fn may_stop(&self, block: &[Stmt]) -> bool {
        any(block, &|stmt| {
            ends_program(&self.program.prepared.module, stmt)
                || self.program.stopping.called_by(stmt)
                || (is_allocate(stmt) && self.checks_arena())
        })
    }

    pub fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    pub fn captured(&mut self, block: &[Stmt]) -> Block {
        self.code.capture(|| self.block(block))
    }

    /// The expression with its queries and variables as they are here.
    pub fn value(&mut self, root: ExprId) -> Value<'a> {
        let mut changed = HashMap::new();
        for id in self.source.reached([root]) {
            let new = match &self.source.exprs[id] {
                _ if let Some(word) = self.kernel.and_then(|it| self.derived.get(*it.plan.hoisted.get(&id)?)) => **word,
                Expr::Query(query) => self.query(*query),
                Expr::Global(global)
                    if !matches!(self.program.flat.module.globals[*global].storage, Storage::Constant(_)) =>
                {
                    self.ambient(Ambient::Variable(*global))
                }
                expr if expr.operands().into_iter().any(|operand| changed.contains_key(operand)) => {
                    let mut expr = expr.clone();
                    expr.operands_mut().into_iter().for_each(|it| *it = changed.get(it).copied().unwrap_or(*it));
                    self.code.expr(expr)
                }
                _ => continue,
            };
            changed.insert(id, new.id);
        }
        self.code.value(changed.get(&root).copied().unwrap_or(root))
    }

    pub fn values(&mut self, exprs: &[ExprId]) -> Vec<Value<'a>> {
        exprs.iter().map(|&expr| self.value(expr)).collect()
    }

    pub fn primitive(&self, primitive: Primitive, args: &[Value], result: Option<Var>) {
        self.code.call(Callee::Direct(self.program.primitives[&primitive]), args, result);
    }

    pub fn call(&mut self, callee: FuncId, args: &[Value<'a>], result: Option<Var<'a>>) {
        let needs = self.program.needs.get(&callee).cloned().unwrap_or_default();
        let args: Vec<_> = args.iter().copied().chain(needs.iter().map(|&ambient| self.ambient(ambient))).collect();
        self.code.call(Callee::Direct(callee), &args, result);
        if needs.contains(&Ambient::Stopped) {
            self.code.goto_if(self.ambient(Ambient::Stopped).load(Type::Bool), self.context.stop);
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let code = self.code;
        let var = |local: &Option<LocalId>| local.map(|local| code.local(local));
        match stmt {
            Stmt::If { condition, then, otherwise } => {
                code.branch(self.value(*condition), self.captured(then), self.captured(otherwise));
            }
            Stmt::Loop(body) => code.push(Stmt::Loop(code.capture(|| {
                if self.gpu().is_some() && walks_small_array(self.source, body) {
                    self.primitive(Primitive::Unroll, &[], None);
                }
                self.block(body);
            }))),
            Stmt::Scope(body) => self.scope(body),
            Stmt::Return(_) if self.kernel.is_some() => code.goto(self.context.stop),
            Stmt::Call { result, callee: Callee::Direct(callee), args, .. } => {
                let args = self.values(args);
                self.call(*callee, &args, var(result));
            }
            Stmt::Call { result, callee: Callee::Service(service), args, .. } => {
                let args = self.values(args);
                self.service(*service, &args, var(result));
            }
            Stmt::Allocate { result, size, location } => {
                let size = self.value(*size);
                self.allocate(code.local(*result), size, location);
            }
            Stmt::Copy { to, from, size, align, may_overlap } => {
                let (to, from, size) = (self.value(*to), self.value(*from), self.value(*size));
                self.copy(to, from, size, *align, *may_overlap);
            }
            Stmt::Fill { to, byte, size, .. } if self.gpu().is_some_and(|gpu| !gpu.block_moves) => {
                let [to, byte, size] = [*to, *byte, *size].map(|expr| self.value(expr).fixed());
                code.count(0, size, 1, |at| to.offset(at).store(byte));
            }
            Stmt::Atomic(atomic) => self.atomic(atomic),
            Stmt::Report { message, items } => self.report(*message, items),
            Stmt::Construct(construct, location) => {
                if self.marks_lines && location.line != 0 {
                    code.push(Stmt::Line(location.clone()));
                }
                self.construct(construct);
            }
            _ => {
                let mut stmt = stmt.clone();
                stmt.exprs_mut().into_iter().for_each(|expr| *expr = self.value(*expr).id);
                code.push(stmt);
            }
        }
    }

    /// Lowers a construct's body, which only one thread of a region runs.
    pub fn exclusive(&mut self, body: &[Stmt]) {
        let place = self.context.place;
        if let Place::Region(_) = place {
            self.context.place = Place::Alone;
        }
        self.scope(body);
        self.context.place = place;
    }

    fn construct(&mut self, construct: &Construct) {
        match construct {
            Construct::Teams(teams) => self.scope(&teams.body),
            Construct::Parallel(parallel) => self.parallel(parallel),
            Construct::Loop(shared) => self.shared_loop(shared),
            Construct::Reduce(reduce) => self.reduce(reduce),
            Construct::Barrier => {
                if let Place::Region(_) = self.context.place {
                    self.barrier();
                }
            }
            Construct::Masked { thread, body } => {
                let chosen = self.ambient(Ambient::ThreadNum).eq(self.value(*thread));
                self.code.when(chosen, || self.exclusive(body));
            }
            Construct::Critical { name, body } => self.critical(name, body),
            // Its loop runs one chunk at a time.
            Construct::Ordered(body) => self.exclusive(body),
        }
    }
}
