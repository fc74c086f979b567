//! Graphs of kernels. Only a straight line is modelled: each node depends on the one before.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use ompc_sim::{Handle, Result, fault, give, require};

use super::{Status, in_context};

#[repr(C)]
pub struct KernelNodeParameters {
    function: Handle,
    shape: [[u32; 3]; 2],
    shared_bytes: u32,
    each: *const *const u8,
    extra: *const usize,
}

#[derive(Clone)]
struct Node {
    handle: Handle,
    function: Handle,
    shape: [[u32; 3]; 2],
    shared_bytes: u32,
    arguments: Vec<u8>,
}

type Graphs = Mutex<BTreeMap<Handle, Vec<Node>>>;

static GRAPHS: Graphs = Mutex::new(BTreeMap::new());
static EXECUTABLES: Graphs = Mutex::new(BTreeMap::new());

fn insert(graphs: &Graphs, handle: Handle, nodes: Vec<Node>) {
    graphs.lock().unwrap_or_else(PoisonError::into_inner).insert(handle, nodes);
}

fn with_nodes<T>(graphs: &Graphs, handle: Handle, action: impl FnOnce(&mut Vec<Node>) -> Result<T>) -> Result<T> {
    let mut graphs = graphs.lock().unwrap_or_else(PoisonError::into_inner);
    action(graphs.get_mut(&handle).ok_or_else(|| fault!(InvalidValue, "{handle:#x} is not a live graph of this kind"))?)
}

fn destroy(graphs: &Graphs, handle: Handle) -> Result<()> {
    with_nodes(graphs, handle, |_| Ok(()))?;
    graphs.lock().unwrap_or_else(PoisonError::into_inner).remove(&handle);
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphCreate(graph: Option<&mut Handle>, flags: u32) -> Status {
    in_context("cuGraphCreate", |driver, _| {
        require!(flags == 0, InvalidValue, "the flags must be zero");
        let handle = driver.new_handle();
        give(graph, handle).map(|()| insert(&GRAPHS, handle, Vec::new()))
    })
}

/// # Safety
/// The parameters' `each` and `extra` are null, or hold the kernel's arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGraphAddKernelNode(
    node: Option<&mut Handle>,
    graph: Handle,
    dependency: Option<&Handle>,
    dependencies: usize,
    parameters: Option<&KernelNodeParameters>,
) -> Status {
    in_context("cuGraphAddKernelNode", |driver, _| {
        let &KernelNodeParameters { function, shape, shared_bytes, each, extra } =
            parameters.ok_or_else(|| fault!(InvalidValue, "the parameters are null"))?;
        // SAFETY: the caller's contract.
        let arguments = unsafe { driver.read_arguments(function, each, extra, 0) }?;
        with_nodes(&GRAPHS, graph, |nodes| {
            let last = nodes.last().map(|last| &last.handle);
            let follows = dependencies == usize::from(last.is_some()) && (last.is_none() || dependency == last);
            require!(follows, InvalidValue, "the simulator needs each node to depend on just the one before");
            let handle = driver.new_handle();
            nodes.push(Node { handle, function, shape, shared_bytes, arguments });
            give(node, handle)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphInstantiateWithFlags(executable: Option<&mut Handle>, graph: Handle, flags: u64) -> Status {
    in_context("cuGraphInstantiateWithFlags", |driver, _| {
        require!(flags == 0, InvalidValue, "the simulator knows no flags");
        let (nodes, handle) = (with_nodes(&GRAPHS, graph, |nodes| Ok(nodes.clone()))?, driver.new_handle());
        give(executable, handle).map(|()| insert(&EXECUTABLES, handle, nodes))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphLaunch(executable: Handle, stream: Handle) -> Status {
    in_context("cuGraphLaunch", |driver, device| {
        with_nodes(&EXECUTABLES, executable, |nodes| {
            nodes.iter().try_for_each(|node| {
                driver.launch(device, stream, node.function, node.shape, node.shared_bytes, node.arguments.clone())
            })
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphDestroy(graph: Handle) -> Status {
    in_context("cuGraphDestroy", |_, _| destroy(&GRAPHS, graph))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphExecDestroy(executable: Handle) -> Status {
    in_context("cuGraphExecDestroy", |_, _| destroy(&EXECUTABLES, executable))
}
