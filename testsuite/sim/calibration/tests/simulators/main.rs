//! The simulators against kernels that did not come through ompc.

mod cuda_api;
mod hip_api;
mod known_results;
mod planted_faults;
mod rig;
mod streams;
