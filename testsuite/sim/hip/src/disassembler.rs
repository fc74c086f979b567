//! libLLVM's disassembler, which knows the encodings so that we need not.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::Library;
use ompc_llvm::Toolchain;
use ompc_sim::{Result, fault, require};

use crate::Arch;

type Context = *mut c_void;

struct Api {
    create: unsafe extern "C" fn(*const c_char, *const c_char, *mut c_void, c_int, *mut c_void, *mut c_void) -> Context,
    instruction: unsafe extern "C" fn(Context, *const u8, u64, u64, *mut c_char, usize) -> usize,
    dispose: unsafe extern "C" fn(Context),
}

fn load_api() -> std::result::Result<Api, Box<dyn std::error::Error>> {
    // SAFETY: the library is LLVM, these are the types in llvm-c, and it is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(Library::new(&Toolchain::get()?.libllvm)?));
        for part in ["TargetInfo", "TargetMC", "Disassembler"] {
            library.get::<extern "C" fn()>(format!("LLVMInitializeAMDGPU{part}").as_bytes())?();
        }
        Ok(Api {
            create: *library.get(b"LLVMCreateDisasmCPU")?,
            instruction: *library.get(b"LLVMDisasmInstruction")?,
            dispose: *library.get(b"LLVMDisasmDispose")?,
        })
    }
}

pub struct Disassembler {
    api: &'static Api,
    context: Context,
}

impl Disassembler {
    pub fn new(arch: Arch) -> Result<Disassembler> {
        static API: LazyLock<Result<Api>> = LazyLock::new(|| load_api().map_err(|cause| fault!(Failed, "{cause}")));
        let (api, cpu) = (API.as_ref().map_err(Clone::clone)?, CString::new(arch.name()).unwrap_or_default());
        // SAFETY: the names are C strings, and the callbacks may be null.
        let context =
            unsafe { (api.create)(c"amdgcn-amd-amdhsa".as_ptr(), cpu.as_ptr(), null_mut(), 0, null_mut(), null_mut()) };
        require!(!context.is_null(), Failed, "this LLVM cannot disassemble {}", arch.name());
        Ok(Disassembler { api, context })
    }

    /// The text and length of the first instruction.
    pub fn first(&self, code: &[u8]) -> Option<(String, usize)> {
        let mut text = [0u8; 256];
        // SAFETY: both buffers are as long as stated.
        let length = unsafe {
            (self.api.instruction)(
                self.context,
                code.as_ptr(),
                code.len() as u64,
                0,
                text.as_mut_ptr().cast(),
                text.len(),
            )
        };
        let text = CStr::from_bytes_until_nul(&text).ok().filter(|_| length > 0)?;
        Some((text.to_string_lossy().trim().to_owned(), length))
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        // SAFETY: the context is ours.
        unsafe { (self.api.dispose)(self.context) }
    }
}
