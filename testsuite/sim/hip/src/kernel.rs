//! A kernel's descriptor and metadata, and what the runtime and the hardware set up from them for a launch.

use std::sync::Arc;

use ompc_sim::{Counters, Kernel, Launch, Memory, Result, fault, require, run_grid};
use rmpv::Value;

use crate::program::Program;
use crate::wave::Wave;
use crate::{Arch, MODEL};

/// Round to nearest and keep subnormal numbers, in every format. No other mode is simulated.
const FLOAT_MODE: u32 = 0xf0;
const USES_DYNAMIC_STACK: u32 = 1 << 11;
const AXES: [&str; 3] = ["x", "y", "z"];

/// What the descriptor asks to have in the first scalar registers, in their order.
#[derive(Clone, Copy)]
pub enum UserValue {
    ScratchBuffer,
    Dispatch,
    Queue,
    Arguments,
    DispatchId,
    FlatScratch,
    PrivateBytes,
}

/// With their registers, by bit of `kernel_code_properties`.
const USER_VALUES: [(UserValue, usize); 7] = [
    (UserValue::ScratchBuffer, 4),
    (UserValue::Dispatch, 2),
    (UserValue::Queue, 2),
    (UserValue::Arguments, 2),
    (UserValue::DispatchId, 2),
    (UserValue::FlatScratch, 2),
    (UserValue::PrivateBytes, 1),
];

struct Argument {
    kind: String,
    offset: usize,
    bytes: usize,
}

pub struct AmdKernel {
    pub program: Arc<Program>,
    pub arch: Arch,
    pub entry: usize,
    pub user_values: Vec<(UserValue, usize)>,
    /// `compute_pgm_rsrc2`
    pub resources: u32,
    name: String,
    parameters: Vec<(usize, usize)>,
    hidden: Vec<Argument>,
    argument_bytes: usize,
    max_threads: u32,
    shared_bytes: u32,
    private_bytes: u32,
    has_dynamic_stack: bool,
}

/// The device addresses and sizes that all waves of a launch share.
#[derive(Clone, Copy)]
pub struct Dispatch {
    pub arguments: u64,
    pub packet: u64,
    pub private_bytes: u64,
}

impl AmdKernel {
    pub fn new(
        program: &Arc<Program>,
        arch: Arch,
        address: usize,
        descriptor: &[u8; 64],
        metadata: &Value,
    ) -> Result<AmdKernel> {
        let word = |offset: usize| u32::from_le_bytes(descriptor.as_chunks().0[offset / 4]);
        let number = |map: &Value, key: &str| {
            let number = map[key].as_u64().and_then(|number| u32::try_from(number).ok());
            number.map(|number| number as usize).ok_or_else(|| fault!(BadImage, "a kernel's metadata lacks {key}"))
        };
        let name = metadata[".name"].as_str().unwrap_or_default().to_owned();
        let (mode, properties, argument_bytes) = (word(48) >> 12 & 0xff, word(56), word(8) as usize);
        require!(
            mode == FLOAT_MODE,
            BadImage,
            "`{name}` has the floating-point mode {mode:#x}, which is not simulated"
        );
        require!(properties >> 16 == 0, BadImage, "`{name}` preloads arguments, which is not simulated");
        require!(argument_bytes <= 1 << 16, BadImage, "`{name}` has {argument_bytes} bytes of arguments");

        let (mut parameters, mut hidden) = (Vec::new(), Vec::new());
        for argument in metadata[".args"].as_array().into_iter().flatten() {
            let (offset, bytes) = (number(argument, ".offset")?, number(argument, ".size")?);
            require!(offset + bytes <= argument_bytes, BadImage, "an argument of `{name}` lies outside its segment");
            match argument[".value_kind"].as_str().and_then(|kind| kind.strip_prefix("hidden_")) {
                Some(kind) => hidden.push(Argument { kind: kind.to_owned(), offset, bytes: bytes.min(8) }),
                None => parameters.push((offset, bytes)),
            }
        }
        let entry = program.index_at(address.wrapping_add_signed(word(16) as i32 as isize));
        Ok(AmdKernel {
            program: program.clone(),
            arch,
            entry: entry.ok_or_else(|| fault!(BadImage, "`{name}` does not start at an instruction"))?,
            user_values: (0..)
                .zip(USER_VALUES)
                .filter(|(bit, _)| properties >> bit & 1 != 0)
                .map(|(_, value)| value)
                .collect(),
            resources: word(52),
            name,
            parameters,
            hidden,
            argument_bytes,
            max_threads: number(metadata, ".max_flat_workgroup_size")? as u32,
            shared_bytes: word(0),
            private_bytes: word(4),
            has_dynamic_stack: properties & USES_DYNAMIC_STACK != 0,
        })
    }

    /// What the metadata does not list stays garbage, so code that reads it without saying so goes wrong.
    fn arguments(&self, launch: &Launch, memory: &Memory) -> Vec<u8> {
        let mut bytes = launch.arguments.clone();
        // Scalar loads are widened to a power of two.
        memory.garbage.extend(&mut bytes, self.argument_bytes.next_multiple_of(64));
        for Argument { kind, offset, bytes: size } in &self.hidden {
            let axis =
                kind.rsplit_once('_').and_then(|(what, axis)| Some((what, AXES.iter().position(|&it| it == axis)?)));
            let value = match (kind.as_str(), axis) {
                (_, Some(("block_count", axis))) => launch.blocks[axis],
                (_, Some(("group_size", axis))) => launch.threads[axis],
                ("grid_dims", _) => 3,
                ("dynamic_lds_size", _) => launch.dynamic_shared_bytes,
                _ => 0,
            };
            bytes[*offset..][..*size].copy_from_slice(&u64::from(value).to_le_bytes()[..*size]);
        }
        bytes
    }
}

/// `hsa_kernel_dispatch_packet_t`
fn dispatch_packet(launch: &Launch, arguments: u64, private_bytes: u64) -> Vec<u8> {
    const KERNEL_DISPATCH: u32 = 2;
    let [x, y, z] = launch.threads;
    let mut words = vec![KERNEL_DISPATCH | 3 << 16, x | y << 16, z];
    words.extend((0..3).map(|axis| launch.blocks[axis] * launch.threads[axis]));
    words.extend([
        private_bytes as u32,
        launch.shared_bytes(),
        0,
        0,
        arguments as u32,
        (arguments >> 32) as u32,
        0,
        0,
        0,
        0,
    ]);
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

impl Kernel for AmdKernel {
    fn name(&self) -> &str {
        &self.name
    }

    fn parameters(&self) -> &[(usize, usize)] {
        &self.parameters
    }

    fn max_threads(&self) -> u32 {
        self.max_threads.min(MODEL.max_threads[0])
    }

    fn static_shared_bytes(&self) -> u32 {
        self.shared_bytes
    }

    fn run(&self, launch: &Launch, memory: &mut Memory) -> Result<Counters> {
        let private_bytes =
            u64::from(self.private_bytes).max(if self.has_dynamic_stack { launch.stack_bytes } else { 0 });
        require!(
            private_bytes <= MODEL.max_stack_bytes,
            Failed,
            "{private_bytes} bytes of scratch a lane are too many"
        );
        let arguments = memory.add_internal(launch.device, self.arguments(launch, memory), false);
        let packet = memory.add_internal(launch.device, dispatch_packet(launch, arguments, private_bytes), false);
        let counters = run_grid(launch, memory, |memory| {
            Wave::new(self, Dispatch { arguments, packet, private_bytes }, &memory.garbage)
        });
        memory.free(arguments, true).and(memory.free(packet, true)).and(counters)
    }
}
