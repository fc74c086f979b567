//! Flat kernels to SPIR-V for OpenCL 2.0 and later. The driver optimises it.
//!
//! Every pointer is a generic pointer to bytes, cast at each access. Every kernel parameter is a `ulong`.

mod declarations;
mod expr;
mod function;

use ompc_ir::{Flat, FuncId};
use rspirv::binary::Assemble;
use rspirv::spirv::{ExecutionMode, ExecutionModel};

use declarations::Declarations;

/// The most parameters that a function may have.
pub const MAX_PARAMS: usize = 255;

/// The kernels must not be recursive, read the clock, shuffle, or move blocks of memory.
pub fn emit(flat: &Flat, kernels: &[FuncId], fp_contract: bool) -> Result<Vec<u8>, String> {
    let mut module = Declarations::new(flat);
    for id in flat.reached(kernels) {
        let function = function::write(&mut module, id)?;
        module.builder.module_mut().functions.push(function);
    }
    let interface = module.builtin_variables();
    for &kernel in kernels {
        let entry = module.function(kernel);
        module.builder.entry_point(ExecutionModel::Kernel, entry, &flat.module.functions[kernel].name, &interface);
        if !fp_contract {
            module.builder.execution_mode(entry, ExecutionMode::ContractionOff, []);
        }
    }
    Ok(module.builder.module().assemble().into_iter().flat_map(u32::to_le_bytes).collect())
}
