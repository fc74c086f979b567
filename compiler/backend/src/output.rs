//! What compiling gives.

use ompc_abi::IMAGE_AMDGCN;
use ompc_ir::Message;
use ompc_passes::Hidden;
use ompc_source::Diagnostic;

#[derive(Clone, Debug, Default)]
pub struct DeviceCode {
    pub images: Vec<Image>,
    /// A relocatable object that defines every `plan_symbol` and `cpu` symbol. Empty when there is no kernel.
    pub cpu_object: Vec<u8>,
    pub kernels: Vec<KernelInfo>,
    /// What console records index: the module's messages, then the failures that lowering added.
    pub messages: Vec<Message>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub struct Image {
    /// `IMAGE_*`
    pub format: u32,
    pub arch: String,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct KernelInfo {
    pub name: String,
    pub flags: u32,
    pub derived: u32,
    pub plan_symbol: String,
    pub hidden: Vec<Hidden>,
    pub cpu_hidden: Vec<Hidden>,
    /// The instruction-set level and symbol of each entry point, lowest first.
    pub cpu: Vec<(u32, String)>,
    /// By image format: why the images of that format lack this kernel.
    pub missing: [Option<String>; 3],
    /// By image format: the shared memory that it declares.
    pub shared_bytes: [u64; 3],
}

/// What a kernel takes of one kind of GPU.
pub struct Resources {
    pub arch: String,
    /// Vector and scalar. The driver decides them for PTX and SPIR-V.
    pub registers: Option<(u64, u64)>,
    pub shared_bytes: u64,
}

impl DeviceCode {
    /// For each kernel, what it takes in each image that has it.
    pub fn resources(&self) -> Vec<Vec<Resources>> {
        let read = |image: &Image| (image.format == IMAGE_AMDGCN).then(|| ompc_codegen_amdgcn::usage(&image.bytes))?;
        let usages: Vec<_> = self.images.iter().map(read).collect();
        let of_kernel = |kernel: &KernelInfo| {
            let images = self.images.iter().zip(&usages).filter(|(it, _)| kernel.missing[it.format as usize].is_none());
            let each = images.map(|(image, usages)| {
                let usage = usages.as_ref().and_then(|usages| usages.get(&kernel.name));
                Resources {
                    arch: image.arch.clone(),
                    registers: usage.map(|usage| (usage.vector_registers, usage.scalar_registers)),
                    shared_bytes: usage.map_or(kernel.shared_bytes[image.format as usize], |usage| usage.shared_bytes),
                }
            });
            each.collect()
        };
        self.kernels.iter().map(of_kernel).collect()
    }
}

#[derive(Clone, Debug)]
pub enum Error {
    /// The program is at fault.
    Program(Vec<Diagnostic>),
    /// The toolchain is missing something, or ompc is at fault.
    Tool(String),
}

impl From<String> for Error {
    fn from(text: String) -> Error {
        Error::Tool(text)
    }
}

impl From<ompc_passes::Error> for Error {
    fn from(error: ompc_passes::Error) -> Error {
        match error {
            ompc_passes::Error::Program(diagnostics) => Error::Program(diagnostics),
            ompc_passes::Error::Internal(text) => Error::Tool(text),
        }
    }
}
