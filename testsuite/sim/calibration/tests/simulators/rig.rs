//! Compiles the kernels with outside compilers, and runs them on a simulator of the test's own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use ompc_sim::{Config, Driver, Handle, Result, Side, Transfer};
use ompc_sim_hip::Arch;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gpu {
    Nvidia,
    Amd(Arch),
}

pub const GPUS: [Gpu; 3] = [Gpu::Nvidia, Gpu::Amd(Arch::Gfx90a), Gpu::Amd(Arch::Gfx942)];

pub fn kernels() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels")
}

fn tool(variable: &str) -> Command {
    Command::new(std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set; run `cargo xtask test`")))
}

pub fn succeed(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

impl Gpu {
    pub fn lanes(self) -> u64 {
        if self == Gpu::Nvidia { 32 } else { 64 }
    }

    fn compile(self, name: &str, optimise: bool) -> Vec<u8> {
        let (source, folder) = (kernels().join(format!("{name}.cu")), tempfile::tempdir().unwrap());
        let image = folder.path().join("image");
        if let Gpu::Amd(arch) = self {
            let (mut clang, object) = (tool("OMPC_TEST_CLANG"), folder.path().join("object"));
            clang.args([
                "-cc1",
                "-x",
                "hip",
                "-fcuda-is-device",
                "-triple",
                "amdgcn-amd-amdhsa",
                "-target-cpu",
                arch.name(),
            ]);
            clang.args(["-emit-obj", "-fvisibility=hidden", "-ffp-contract=off", "-munsafe-fp-atomics"]);
            succeed(clang.arg(if optimise { "-O2" } else { "-O0" }).arg(source).arg("-o").arg(&object));
            let mut linker = Command::new(ompc_llvm::Toolchain::get().unwrap().linker().unwrap());
            succeed(linker.args(["-flavor", "gnu", "-shared", "--no-undefined", "-o"]).args([&image, &object]));
        } else {
            let mut nvcc = tool("OMPC_TEST_NVCC");
            nvcc.args(["-ptx", "-arch=sm_90", "-fmad=false", "-allow-unsupported-compiler"]);
            succeed(nvcc.arg(if optimise { "-O3" } else { "-G" }).arg(source).arg("-o").arg(&image));
        }
        std::fs::read(image).unwrap()
    }

    /// Compiles each source once for all tests.
    pub fn image(self, name: &'static str, optimise: bool) -> Vec<u8> {
        type Image = Arc<OnceLock<Vec<u8>>>;
        static IMAGES: Mutex<BTreeMap<(Gpu, &str, bool), Image>> = Mutex::new(BTreeMap::new());
        let image = IMAGES.lock().unwrap().entry((self, name, optimise)).or_default().clone();
        image.get_or_init(|| self.compile(name, optimise)).clone()
    }
}

/// A driver with one module on device 0.
pub struct Rig {
    pub gpu: Gpu,
    pub driver: Driver,
    pub module: Handle,
}

impl Rig {
    pub fn with_image(gpu: Gpu, image: &[u8], config: Config) -> Result<Rig> {
        let mut driver =
            Driver::new(if gpu == Gpu::Nvidia { &ompc_sim_cuda::MODEL } else { &ompc_sim_hip::MODEL }, config);
        let module = match gpu {
            Gpu::Nvidia => ompc_sim_cuda::load(&String::from_utf8_lossy(image), &mut driver.memory, 0)?,
            Gpu::Amd(arch) => ompc_sim_hip::load(image, arch, &mut driver.memory, 0)?,
        };
        Ok(Rig { gpu, module: driver.add_module(0, module), driver })
    }

    pub fn new(gpu: Gpu, name: &'static str, config: Config) -> Rig {
        Rig::with_image(gpu, &gpu.image(name, true), config).unwrap()
    }

    /// On every GPU, compiled with and without optimisation.
    pub fn every(name: &'static str) -> impl Iterator<Item = Rig> {
        GPUS.into_iter().flat_map(|gpu| [(gpu, true), (gpu, false)]).map(move |(gpu, optimise)| {
            println!("{gpu:?}, optimised: {optimise}");
            let mut rig = Rig::with_image(gpu, &gpu.image(name, optimise), Config::default()).unwrap();
            rig.driver.set_stack_bytes(0, 16 << 10).unwrap();
            rig
        })
    }

    pub fn upload(&mut self, words: &[u64]) -> u64 {
        let address = self.driver.allocate(0, size_of_val(words)).unwrap();
        let transfer = Transfer::run((Side::Device, address), (Side::Host, words.as_ptr() as u64), size_of_val(words));
        // SAFETY: the words outlive the wait.
        unsafe { self.driver.copy(0, 0, transfer) }.and_then(|()| self.driver.synchronize_stream(0, 0)).unwrap();
        address
    }

    /// What the memory holds now, whatever is queued.
    pub fn peek(&mut self, address: u64, words: usize) -> Vec<u64> {
        let owner = self.driver.memory.owner(address).unwrap();
        let bytes = self.driver.memory.bytes(owner, address, 8 * words, false).unwrap();
        bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
    }

    pub fn enqueue(&mut self, stream: Handle, kernel: &str, shape: [[u32; 3]; 2], words: &[u64]) -> Result<()> {
        let function = self.driver.function(self.module, kernel)?;
        self.driver.launch(0, stream, function, shape, 0, words.iter().flat_map(|word| word.to_le_bytes()).collect())
    }

    pub fn run(&mut self, kernel: &str, blocks: u32, threads: u32, words: &[u64]) -> Result<()> {
        self.enqueue(0, kernel, [[blocks, 1, 1], [threads, 1, 1]], words)?;
        self.driver.synchronize_stream(0, 0)
    }

    /// Runs a kernel whose only argument is this many zeroed words, and gives them.
    pub fn results(&mut self, kernel: &str, blocks: u32, threads: u32, words: usize) -> Vec<u64> {
        let out = self.upload(&vec![0; words]);
        self.run(kernel, blocks, threads, &[out]).unwrap();
        self.peek(out, words)
    }
}
