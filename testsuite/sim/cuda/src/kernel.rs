//! A module's kernels, each with what it reaches.

use std::collections::BTreeSet;
use std::sync::Arc;

use ompc_sim::{Counters, Kernel, Launch, Memory, Module, Result, require, run_grid};

use crate::program::{Function, Program};
use crate::warp::PtxWarp;
use crate::{MODEL, ptx};

/// What a call takes beyond its frame.
pub const CALL_BYTES: u64 = 16;
const MAX_ARGUMENT_BYTES: usize = 4096;

pub struct PtxKernel {
    pub program: Arc<Program>,
    pub function: Function,
    /// By the index of the module's variable.
    pub shared_offsets: Vec<u64>,
    shared_bytes: u32,
    parameters: Vec<(usize, usize)>,
    /// Enough for each function that it reaches to be active once.
    pub static_stack_bytes: u64,
}

/// Decodes every instruction, so that an unknown one fails whether or not it would run.
pub fn load(text: &str, memory: &mut Memory, device: usize) -> Result<Module> {
    let program = Arc::new(ptx::parse(text, memory, device)?);
    let kernels = (0..program.functions.len()).filter(|&index| program.functions[index].is_kernel);
    let kernel = |index| Ok(Arc::new(PtxKernel::new(&program, index)?) as Arc<dyn Kernel>);
    Ok(Module { kernels: kernels.map(kernel).collect::<Result<_>>()? })
}

impl PtxKernel {
    fn new(program: &Arc<Program>, index: usize) -> Result<PtxKernel> {
        let (mut reached, mut pending) = (BTreeSet::new(), [&[index], &program.escaped_functions[..]].concat());
        while let Some(next) = pending.pop() {
            let function = &program.functions[next];
            require!(function.entry.is_some(), BadImage, "the function `{}` is not defined", function.name);
            if reached.insert(next) {
                pending.extend(&function.functions);
            }
        }
        let reached = || reached.iter().map(|&index| &program.functions[index]);

        let mut variables = Vec::from_iter(
            reached().flat_map(|it| it.shared.iter().map(|&index| index as usize)).collect::<BTreeSet<_>>(),
        );
        variables.sort_by_key(|&index| program.shared[index].bytes == 0);
        let (mut shared_offsets, mut end) = (vec![0; program.shared.len()], 0u64);
        for index in variables {
            shared_offsets[index] = end.next_multiple_of(program.shared[index].alignment.into());
            end = shared_offsets[index] + u64::from(program.shared[index].bytes);
        }
        let function = program.functions[index].clone();
        let name = &function.name;
        require!(end <= MODEL.max_shared_bytes.into(), BadImage, "`{name}` has {end} bytes of static shared memory");
        let parameters: Vec<_> = function.parameters.iter().map(|it| (it.offset as usize, it.bytes as usize)).collect();
        let argument_bytes = parameters.last().map_or(0, |(offset, bytes)| offset + bytes);
        require!(argument_bytes <= MAX_ARGUMENT_BYTES, BadImage, "`{name}` has {argument_bytes} bytes of parameters");
        let frame = |function: &Function| u64::from(function.frame_bytes).next_multiple_of(CALL_BYTES) + CALL_BYTES;
        let static_stack_bytes = reached().map(frame).sum();
        Ok(PtxKernel {
            program: program.clone(),
            function,
            shared_offsets,
            shared_bytes: end as u32,
            parameters,
            static_stack_bytes,
        })
    }
}

impl Kernel for PtxKernel {
    fn name(&self) -> &str {
        &self.function.name
    }

    fn parameters(&self) -> &[(usize, usize)] {
        &self.parameters
    }

    fn max_threads(&self) -> u32 {
        self.function.max_threads.unwrap_or(u32::MAX).min(MODEL.max_threads[0])
    }

    fn static_shared_bytes(&self) -> u32 {
        self.shared_bytes
    }

    fn run(&self, launch: &Launch, memory: &mut Memory) -> Result<Counters> {
        let arguments = memory.add_internal(launch.device, launch.arguments.clone(), false);
        let counters = run_grid(launch, memory, |_| PtxWarp::new(self, arguments));
        memory.free(arguments, true).and(counters)
    }
}
