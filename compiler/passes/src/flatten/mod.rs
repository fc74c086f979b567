//! Lowers every construct and service to plain statements, for one kind of machine.

mod ambient;
mod atomics;
mod body;
mod entry;
mod lanes;
mod loops;
mod outline;
mod reduce;
mod region;
mod services;
mod spmd;
mod unroll;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ompc_abi::launch::{COUNTER_BYTES, USUAL_THREADS};
use ompc_ir::*;
use ompc_source::{Diagnostic, Severity};

use crate::calls::{Reach, Spreading};
use crate::code::Code;
use crate::escape::Escapes;
use crate::rewrite::is_allocate;
use crate::{Error, Prepared, check};
use ambient::Ambient;
use body::Lowerer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    Cpu,
    Gpu(Gpu),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// Its bit of `device_kind`.
    pub kind: u32,
    /// How many threads can shuffle values among them, where that is known.
    pub lanes: Option<u32>,
    pub float_atomic_add: bool,
    /// Whether atomic instructions work on a thread's own stack.
    pub stack_atomics: bool,
    /// Whether the back end takes `Copy` and `Fill`.
    pub block_moves: bool,
    pub max_direct_words: usize,
    /// Whether the back end pads a kernel's `I32` parameter to a word.
    pub narrow_words: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hidden {
    /// `HIDDEN_*`
    pub kind: u32,
    pub name: Option<String>,
}

pub struct Entry {
    pub function: FuncId,
    /// The same for every GPU.
    pub hidden: Vec<Hidden>,
    /// Only in CPU code.
    pub plan: Option<FuncId>,
}

pub struct Flattened {
    pub flat: Flat,
    /// One for each prepared kernel.
    pub entries: Vec<Entry>,
}

/// What the lowering of every function shares.
struct Program<'a> {
    prepared: &'a Prepared,
    machine: Machine,
    flat: Flat,
    primitives: HashMap<Primitive, FuncId>,
    /// The extra parameters of each function.
    needs: HashMap<FuncId, BTreeSet<Ambient>>,
    allocating: Spreading,
    /// The functions that may end the program.
    stopping: Spreading,
    /// The counter that is each critical section's lock. The first is for reductions.
    locks: BTreeMap<&'a str, i64>,
    shared: HashMap<String, GlobalId>,
}

impl Program<'_> {
    /// Names that start with `$` are no user's.
    fn shared(&mut self, name: &str, size: u64, align: u32) -> GlobalId {
        *self.shared.entry(name.into()).or_insert_with(|| {
            let (name, source_name) = (format!("${name}"), String::new());
            let id =
                self.flat.module.globals.push(Global { name, source_name, size, align, storage: Storage::External });
            self.flat.shared.insert(id);
            id
        })
    }
}

fn ends_program(module: &Module, stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Report { message, .. }
        if matches!(module.messages[*message].kind, MessageKind::Failure(_) | MessageKind::Exit))
}

fn critical_locks(module: &Module) -> Result<BTreeMap<&str, i64>, Error> {
    let (mut locks, mut excess) = (BTreeMap::new(), None);
    for function in module.functions.values() {
        walk(function.statements(), &mut |stmt| {
            if let Stmt::Construct(construct, location) = stmt
                && let Construct::Critical { name, .. } = &**construct
            {
                let next = locks.len() as i64 + 1;
                if *locks.entry(name.as_str()).or_insert(next) >= COUNTER_BYTES as i64 / 4 {
                    excess = Some(location);
                }
            }
        });
    }
    excess.map_or(Ok(locks), |location| {
        let text = format!("not supported yet: more than {} names of critical sections", COUNTER_BYTES / 4 - 1);
        Err(Error::Program(vec![Diagnostic::new(Severity::Error, "unsupported", location, text)]))
    })
}

pub fn flatten(prepared: &Prepared, machine: Machine) -> Result<Flattened, Error> {
    let module = &prepared.module;
    let mut program = Program {
        prepared,
        machine,
        flat: Flat { module: module.clone(), ..Flat::default() },
        primitives: HashMap::new(),
        needs: HashMap::new(),
        allocating: Spreading::reaching(module, is_allocate),
        stopping: Spreading::reaching(module, |stmt| is_allocate(stmt) || ends_program(module, stmt)),
        locks: critical_locks(module)?,
        shared: HashMap::new(),
    };
    for primitive in Primitive::ALL {
        let code = Code::new(Function::new(format!("${primitive:?}"), String::new(), Location::default()));
        let (params, result) = primitive.signature();
        params.iter().for_each(|&ty| _ = code.param(ty));
        let id = program.flat.module.functions.push(Function { result, body: None, ..code.finish() });
        program.flat.primitives.insert(id, primitive);
        program.primitives.insert(primitive, id);
    }

    let kernels: Vec<_> = prepared.kernels.iter().map(|kernel| kernel.id).collect();
    let mut reach = Reach::new(module, &kernels);
    reach.order.retain(|&id| !module.functions[id].is_kernel);
    // A recursive call is lowered before its callee's needs are known, so go round until they settle.
    loop {
        let before = program.needs.clone();
        for &id in &reach.order {
            let code = &Code::new(module.functions[id].clone());
            Lowerer::new(&mut program, code, id, None).function();
            program.flat.module.functions[id] = code.finish();
        }
        if reach.recursion.is_none() || before == program.needs {
            break;
        }
    }
    let escapes = Escapes::new(&program.flat.module, &reach.order);
    let mut entries = Vec::new();
    for kernel in &prepared.kernels {
        let code = &Code::new(module.functions[kernel.id].clone());
        let hidden = Lowerer::new(&mut program, code, kernel.id, Some(kernel)).kernel(kernel, &escapes);
        if kernel.plan.shape.has_usual_size {
            program.flat.most_threads.insert(kernel.id, USUAL_THREADS);
        }
        let functions = &mut program.flat.module.functions;
        functions[kernel.id] = code.finish();
        let plan = (machine == Machine::Cpu).then(|| functions.push(kernel.plan.function.clone()));
        entries.push(Entry { function: kernel.id, hidden, plan });
    }
    if matches!(machine, Machine::Gpu(gpu) if gpu.stack_atomics)
        && module.functions.values().any(atomics::has_narrow_atomic)
    {
        let flattened = program.flat.reached(&kernels);
        flattened.into_iter().for_each(|id| atomics::pad_locals(&mut program.flat.module.functions[id]));
    }
    check(&program.flat.module, "flattening")?;
    Ok(Flattened { flat: program.flat, entries })
}
