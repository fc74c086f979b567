//! The OpenMP and OpenACC routines that device code may call.

use ompc_abi::openacc::DEVICE_TYPES;
use ompc_ir::{BinaryOp, Callee, CompareOp, Expr, ExprId, Query, Service, Type};
use ompc_source::Span;

use super::Context;

/// The one routine of OpenACC that device code may call.
pub const ON_DEVICE: &str = "acc_on_device";

/// Emits a call of `omp_NAME`. Arguments are `I32` values, or pointers to locks.
///
/// `None` if devices have no such routine; otherwise its result, an `I32` or `F64`, if it has one.
pub fn lower_routine(cx: &Context, name: &str, args: &[ExprId], span: Span) -> Option<Option<ExprId>> {
    let b = &cx.b;
    let query = |query| b.keep(b.push(Expr::Query(query)));
    let service = |service, result| b.call(Callee::Service(service), args.to_vec(), result, cx.locate(span));
    let types: Vec<Type> = args.iter().map(|&arg| b.type_of(arg)).collect();
    if let (ON_DEVICE, [Type::I32]) = (name, &types[..]) {
        let or_kinds = |rest, &(_, number, kinds): &(_, i32, u32)| {
            b.select(b.compare(CompareOp::Eq, args[0], b.i32(number)), b.i32(kinds as i32), rest)
        };
        let shared = b.binary(BinaryOp::And, DEVICE_TYPES.iter().fold(b.i32(0), or_kinds), query(Query::DeviceKind));
        return Some(Some(b.unsigned(Type::I32, b.nonzero(shared))));
    }
    let value = match (name.strip_prefix("omp_")?, &types[..]) {
        ("get_thread_num", []) => query(Query::ThreadNum),
        ("get_num_threads", []) => query(Query::NumThreads),
        ("get_max_threads", []) => query(Query::MaxThreads),
        ("get_thread_limit", []) => query(Query::ThreadLimit),
        ("get_team_num", []) => query(Query::TeamNum),
        ("get_num_teams", []) => query(Query::NumTeams),
        ("get_num_procs", []) => query(Query::NumProcs),
        ("get_level", []) => query(Query::Level),
        ("get_active_level", []) => query(Query::ActiveLevel),
        ("in_parallel", []) => b.unsigned(Type::I32, b.nonzero(query(Query::ActiveLevel))),
        ("is_initial_device", []) => query(Query::IsInitialDevice),
        ("get_device_num", []) => query(Query::DeviceNum),
        ("get_num_devices" | "get_initial_device", []) => query(Query::NumDevices),
        // One level of parallelism is active, and none of these can be switched on.
        ("get_max_active_levels" | "get_supported_active_levels", []) => b.i32(1),
        ("get_nested" | "get_cancellation" | "get_max_task_priority" | "get_num_places", []) => b.i32(0),
        ("get_dynamic" | "get_proc_bind", []) => b.i32(0),
        ("set_dynamic" | "set_nested" | "set_max_active_levels", [_]) => return Some(None),
        // Nothing on a device sets these limits for regions to come.
        ("get_max_teams" | "get_teams_thread_limit", []) => b.i32(0),
        ("get_wtime", []) => return Some(service(Service::WallTime, Some(Type::F64))),
        ("set_num_threads", [Type::I32]) => return Some(service(Service::SetNumThreads, None)),
        ("init_lock", [Type::Ptr]) | ("init_lock_with_hint", [Type::Ptr, _]) => {
            b.store(args[0], b.i32(0));
            return Some(None);
        }
        ("destroy_lock", [Type::Ptr]) => return Some(None),
        ("set_lock", [Type::Ptr]) => return Some(service(Service::Lock, None)),
        ("unset_lock", [Type::Ptr]) => return Some(service(Service::Unlock, None)),
        ("test_lock", [Type::Ptr]) => return Some(service(Service::TryLock, Some(Type::I32))),
        _ => return None,
    };
    Some(Some(if b.as_int(value).is_some() { b.unfolded(value) } else { value }))
}
