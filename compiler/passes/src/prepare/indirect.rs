//! Turns each call through a pointer into a switch over the functions that it could reach.

use std::collections::BTreeSet;

use ompc_ir::*;

use crate::rewrite::{any, edit, expand};

fn address_taken(module: &Module) -> BTreeSet<FuncId> {
    let mut taken = BTreeSet::new();
    for function in module.functions.values() {
        for expr in function.exprs_in(function.statements()) {
            taken.extend(if let Expr::Function(id) = function.exprs[expr] { Some(id) } else { None });
        }
    }
    for global in module.globals.values() {
        if let Storage::Device { init: Initializer::Data { relocations, .. }, .. } = &global.storage {
            for relocation in relocations {
                taken.extend(if let RelocationTarget::Function(id) = relocation.target { Some(id) } else { None });
            }
        }
    }
    taken
}

pub fn run(module: &mut Module) {
    let tokens: Vec<u64> = module.functions.values().map(|function| function_token(&function.name)).collect();
    let token = |id: FuncId| tokens.get(id.as_u32() as usize).copied().unwrap_or(0);
    let defined = address_taken(module).into_iter().map(|id| (id, &module.functions[id]));
    let candidates: Vec<_> =
        defined.filter(|(_, it)| it.body.is_some() && !it.is_kernel).map(|(id, it)| (id, it.signature())).collect();
    for function in module.functions.values_mut() {
        for expr in function.exprs.values_mut() {
            if let Expr::Function(id) = *expr {
                *expr = Expr::Const(Type::Ptr, token(id));
            }
        }
        if !any(function.statements(), &|stmt| matches!(stmt, Stmt::Call { callee: Callee::Indirect(_), .. })) {
            continue;
        }
        edit(function, |code, body| {
            let mut write = |stmt| {
                let Stmt::Call { result, callee: Callee::Indirect(pointer), args, location } = stmt else {
                    return code.push(stmt);
                };
                let types: Vec<_> = args.iter().map(|&arg| code.value(arg).ty()).collect();
                let wanted = result.map(|local| code.function().local_type(local));
                let suits =
                    |(params, returned): &(Vec<Type>, _)| *params == types && (wanted.is_none() || wanted == *returned);
                let targets: Vec<_> =
                    candidates.iter().filter(|it| suits(&it.1)).map(|it| (it.0, code.label())).collect();
                let (default, done) = (code.label(), code.label());
                let cases = targets.iter().map(|&(id, label)| (token(id), label)).collect();
                code.push(Stmt::Switch { value: code.value(pointer).bits().id, cases, default });
                for (id, label) in targets {
                    code.place(label);
                    code.push(Stmt::Call {
                        result,
                        callee: Callee::Direct(id),
                        args: args.clone(),
                        location: location.clone(),
                    });
                    code.goto(done);
                }
                code.place(default);
                let text = "the pointer in this call is not the device address of a function of its type";
                let message = module.messages.push(Message { kind: MessageKind::Failure(text.into()), location });
                code.push(Stmt::Report { message, items: Vec::new() });
                code.place(done);
            };
            code.capture(|| expand(code, body, &mut write))
        });
    }
}
