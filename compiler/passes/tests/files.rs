//! Each file holds one kernel. Its `; expect` line says what GPU lowering must make of it.

use ompc_ir::*;
use ompc_passes::{Flattened, Gpu, Machine, Prepared, flatten, prepare};

const GPU: Gpu = Gpu {
    kind: ompc_abi::device_kind::NVIDIA,
    lanes: Some(32),
    float_atomic_add: true,
    stack_atomics: true,
    block_moves: true,
    max_direct_words: 480,
    narrow_words: true,
};

fn prepared(text: &str) -> Prepared {
    let module = parse(text).unwrap();
    let kernels: Vec<_> = module.functions.keys().filter(|&id| module.functions[id].is_kernel).collect();
    prepare(&module, &kernels).unwrap()
}

fn summary(prepared: &Prepared) -> String {
    let Flattened { flat, entries } = flatten(prepared, Machine::Gpu(GPU)).unwrap();
    let kernel = &flat.module.functions[entries[0].function];
    let (mut barriers, mut guards, mut thread_id) = (0, 0, None);
    walk(kernel.statements(), &mut |stmt| match (flat.primitive(stmt), stmt) {
        (Some(Primitive::Barrier), _) => barriers += 1,
        (Some(Primitive::ThreadId), Stmt::Call { result, .. }) => thread_id = *result,
        (_, Stmt::If { condition, .. }) => {
            let is_id = |expr: ExprId| thread_id.is_some_and(|id| kernel.exprs[expr] == Expr::Get(id));
            guards += u32::from(matches!(kernel.exprs[*condition], Expr::Compare(CompareOp::Eq, id, _) if is_id(id)));
        }
        _ => {}
    });
    let global = |expr| if let Expr::Global(global) = kernel.exprs[expr] { Some(global) } else { None };
    let used: std::collections::BTreeSet<_> =
        kernel.exprs_in(kernel.statements()).into_iter().filter_map(global).collect();
    let shared: u64 = used.iter().filter(|it| flat.shared.contains(it)).map(|&it| flat.module.globals[it].size).sum();
    let hidden: Vec<_> = entries[0].hidden.iter().map(|hidden| hidden.kind).collect();
    let said: Vec<_> = prepared.diagnostics.iter().map(|diagnostic| diagnostic.name).collect();
    format!("barriers={barriers} guards={guards} shared={shared} hidden={hidden:?} diagnostics={said:?}")
}

#[test]
fn each_file_lowers_as_it_expects() {
    let files: Vec<_> = std::fs::read_dir("tests/files").unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    for path in files {
        let text = std::fs::read_to_string(&path).unwrap();
        let expected = text.lines().find_map(|line| line.strip_prefix("; expect ")).unwrap();
        let prepared = prepared(&text);
        assert_eq!(summary(&prepared), expected, "{}", path.display());
        flatten(&prepared, Machine::Cpu).unwrap();
    }
}

#[test]
fn a_combined_construct_is_a_plain_grid_stride_loop() {
    let flat = flatten(&prepared(include_str!("files/combined.ir")), Machine::Gpu(GPU)).unwrap().flat;
    let text = print(&flat.module);
    let kernel = text.split("\n(function").next().unwrap();
    insta::assert_snapshot!(kernel.split_once(":params").unwrap().1);
}

#[test]
fn the_unit_stride_level_goes_innermost_unless_the_order_shows() {
    let innermost = |clause: &str, subscript: &str| {
        let module = prepared(&format!(
            r#"(kernel "fill" :locals [(%x ptr) (%i i64) (%j i64)] :params [%x]
              :body [(omp (teams :body [(omp (parallel {clause} :locals [%i %j] :body [
                (omp (for [(level %i i64:0 i64:1 i64:50 :signed true) (level %j i64:0 i64:1 i64:50 :signed true)]
                  :distribute teams :workshare (threads auto)
                  :body [(store (offset %x (mul {subscript} i64:8)) f64:2.0)]))]))]))])"#
        ))
        .module;
        let (kernel, mut name) = (module.functions.values().next().unwrap(), String::new());
        walk(kernel.statements(), &mut |stmt| {
            if let Some(Construct::Loop(shared)) = stmt.construct() {
                name.clone_from(&kernel.locals[shared.nest[1].variable].name);
            }
        });
        name
    };
    assert_eq!(innermost("", "(add %i (mul %j i64:50))"), "i");
    assert_eq!(innermost("", "(add %j (mul %i i64:50))"), "j");
    assert_eq!(innermost("", "%i"), "j");
    assert_eq!(innermost(":num_threads i32:1", "(add %i (mul %j i64:50))"), "j");
}
