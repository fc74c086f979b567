//! The device link: merging units by name.

use std::collections::HashMap;

use ompc_ir::*;
use ompc_source::{Diagnostic, Severity};

use crate::calls::{Spreading, callees};

/// The kernels that may need another unit's functions.
pub fn needs_link(module: &Module) -> Vec<FuncId> {
    let bodiless = |function: FuncId| module.functions[function].body.is_none();
    let open =
        module.functions.keys().any(bodiless) || module.globals.values().any(|it| it.storage == Storage::External);
    let waiting = Spreading::reaching(module, |stmt| {
        (open && matches!(stmt, Stmt::Call { callee: Callee::Indirect(_), .. }))
            || callees(stmt).iter().any(|&(callee, _)| bodiless(callee))
    });
    module
        .functions
        .iter()
        .filter(|(id, function)| function.is_kernel && waiting.contains(*id))
        .map(|it| it.0)
        .collect()
}

/// Which of two globals of one name to keep.
fn rank(global: &Global) -> u8 {
    match &global.storage {
        Storage::External => 0,
        Storage::Device { init: Initializer::Data { bytes, relocations }, .. } => {
            1 + u8::from(!bytes.is_empty() || !relocations.is_empty())
        }
        _ => 2,
    }
}

pub fn link(modules: Vec<Module>) -> Result<Module, Vec<Diagnostic>> {
    let mut linked = Module::default();
    let (mut functions, mut globals) = (HashMap::new(), HashMap::new());
    for module in &modules {
        for function in module.functions.values() {
            functions.entry(function.name.clone()).or_insert_with(|| {
                linked.functions.push(Function::new(function.name.clone(), String::new(), Location::default()))
            });
        }
        for global in module.globals.values() {
            let declared = || linked.globals.push(Global { storage: Storage::External, ..global.clone() });
            globals.entry(global.name.clone()).or_insert_with(declared);
        }
    }
    let mut calls = Vec::new();
    for module in modules {
        let function_ids: Vec<FuncId> = module.functions.values().map(|it| functions[&it.name]).collect();
        let global_ids: Vec<GlobalId> = module.globals.values().map(|it| globals[&it.name]).collect();
        let function_id = |id: FuncId| function_ids.get(id.as_u32() as usize).copied().unwrap_or(id);
        let global_id = |id: GlobalId| global_ids.get(id.as_u32() as usize).copied().unwrap_or(id);
        for function in module.functions.values() {
            walk(function.statements(), &mut |stmt| {
                for (callee, location) in callees(stmt) {
                    calls.push((function_id(callee), module.functions[callee].signature(), location.clone()));
                }
            });
        }
        let first_message = linked.messages.len() as u32;
        for (id, mut function) in module.functions {
            if linked.functions[function_id(id)].body.is_none() {
                renumber(&mut function, &function_id, &global_id, first_message);
                linked.functions[function_id(id)] = function;
            }
        }
        for (id, mut global) in module.globals {
            if let Storage::Device { init: Initializer::Data { relocations, .. }, .. } = &mut global.storage {
                relocations.iter_mut().for_each(|relocation| match &mut relocation.target {
                    RelocationTarget::Global { global, .. } => *global = global_id(*global),
                    RelocationTarget::Function(function) => *function = function_id(*function),
                });
            }
            let kept = &mut linked.globals[global_id(id)];
            (kept.size, kept.align) = (kept.size.max(global.size), kept.align.max(global.align));
            if rank(&global) > rank(kept) {
                kept.storage = global.storage;
            }
        }
        module.messages.into_iter().for_each(|(_, message)| _ = linked.messages.push(message));
    }
    let mismatch = |(callee, signature, location): (FuncId, _, Location)| {
        let callee = &linked.functions[callee];
        (callee.signature() != signature).then(|| {
            let text = format!("this call does not match the parameters or result of `{}`", callee.source_name);
            Diagnostic::new(Severity::Error, "signature-mismatch", &location, text)
                .with_note(format!("the other declaration is at {}", callee.location))
        })
    };
    let errors: Vec<_> = calls.into_iter().filter_map(mismatch).collect();
    if errors.is_empty() { Ok(linked) } else { Err(errors) }
}

fn renumber(
    function: &mut Function,
    function_id: &impl Fn(FuncId) -> FuncId,
    global_id: &impl Fn(GlobalId) -> GlobalId,
    first_message: u32,
) {
    for expr in function.exprs.values_mut() {
        match expr {
            Expr::Function(id) => *id = function_id(*id),
            Expr::Global(id) => *id = global_id(*id),
            _ => {}
        }
    }
    walk_mut(function.body.as_deref_mut().unwrap_or_default(), &mut |stmt| match stmt {
        Stmt::Call { callee: Callee::Direct(id), .. } => *id = function_id(*id),
        Stmt::Report { message, .. } => *message = MessageId::from_u32(message.as_u32() + first_message),
        Stmt::Construct(construct, _) => {
            if let Construct::Reduce(reduce) = &mut **construct {
                for item in &mut reduce.items {
                    if let Combiner::Function { function, .. } = &mut item.combiner {
                        *function = function_id(*function);
                    }
                }
            }
        }
        _ => {}
    });
}
