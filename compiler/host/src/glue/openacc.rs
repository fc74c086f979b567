//! The part of a directive's glue that only OpenACC has.

use ompc_ir::{AccClauses, AccRule, Control, Map, Operand};

use super::list;

/// Statements that define `openacc`.
pub(super) fn clauses(own: &AccClauses, sets: bool, mut operand: impl FnMut(&Operand) -> String) -> String {
    let queue = own.queue.as_ref().map_or("ASYNC_SYNC".into(), &mut operand);
    let number = own.device_number.as_ref().map_or("DEFAULT_DEVICE".into(), &mut operand);
    let waits: Vec<String> = own.waits.iter().map(&mut operand).collect();
    let scalars = own
        .scalars
        .iter()
        .map(|it| format!("Scalar {{ arg: {}, host: {}, size: {} }}", it.arg, operand(&it.host), it.size));
    format!(
        "    let (waits, scalars) = ([{}], [{}]);\n    let openacc = AccClauses {{\n        \
         queue: {queue}, sets_default_queue: {}, waits_for_all: {}, waits: List::of(&waits),\n        \
         device_number: {number}, scalars: List::of(&scalars),\n    }};\n",
        waits.join(", "),
        scalars.collect::<Vec<_>>().join(", "),
        sets && own.queue.is_some(),
        own.waits_for_all,
    )
}

pub(super) fn control_call(control: Control, own: Option<&AccClauses>) -> String {
    let types = list(own.iter().flat_map(|own| &own.device_types).map(|number| format!("{number}i32")));
    let action = format!("ACC_{control:?}").to_uppercase();
    format!("let types: List<i32> = {types};\n    ompc_acc_control(&call, {action}, types.items, types.len)")
}

pub(super) fn map_flags(map: &Map) -> String {
    let rule = map.rule.map_or("", |rule| match rule {
        AccRule::Zero => " | ZERO",
        AccRule::NoCreate => " | NO_CREATE",
        AccRule::Attach => " | ATTACH",
        AccRule::Pointee => " | POINTEE",
    });
    format!(" | OPENACC{rule}{}", if map.finalize { " | DELETE" } else { "" })
}
