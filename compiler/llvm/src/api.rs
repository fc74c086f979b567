//! The part of LLVM's C API that ompc uses.

use std::ffi::{OsStr, c_char, c_int, c_uint, c_void};

use libloading::os::unix::{Library, RTLD_LAZY};

pub type Handle = *mut c_void;
pub type Text = *const c_char;

pub const LINK_ONCE_ODR: c_int = 3;
pub const INTERNAL: c_int = 8;
pub const RETURN_STATUS: c_int = 2;
pub const RELOC_PIC: c_int = 2;

macro_rules! api {
    ($($field:ident $symbol:literal ($($arg:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Api {
            library: Library,
            $(pub $field: unsafe extern "C" fn($($arg),*) $(-> $result)?,)*
        }

        impl Api {
            pub fn load(path: &OsStr) -> Result<Api, libloading::Error> {
                // SAFETY: this process exists to run libLLVM, and these are its functions' signatures.
                unsafe {
                    let library = Library::open(Some(path), RTLD_LAZY)?;
                    Ok(Api { $($field: *library.get($symbol.as_bytes())?,)* library })
                }
            }
        }
    };
}

api! {
    version "LLVMGetVersion" (*mut c_uint, *mut c_uint, *mut c_uint);
    set_options "LLVMParseCommandLineOptions" (c_int, *const Text, Text);
    new_context "LLVMContextCreate" () -> Handle;
    new_buffer "LLVMCreateMemoryBufferWithMemoryRangeCopy" (*const u8, usize, Text) -> Handle;
    buffer_start "LLVMGetBufferStart" (Handle) -> *const u8;
    buffer_size "LLVMGetBufferSize" (Handle) -> usize;
    parse "LLVMParseIRInContext" (Handle, Handle, *mut Handle, *mut Text) -> c_int;
    verify "LLVMVerifyModule" (Handle, c_int, *mut Text) -> c_int;
    print "LLVMPrintModuleToString" (Handle) -> Text;
    clone "LLVMCloneModule" (Handle) -> Handle;
    link "LLVMLinkModules2" (Handle, Handle) -> c_int;
    first_function "LLVMGetFirstFunction" (Handle) -> Handle;
    next_function "LLVMGetNextFunction" (Handle) -> Handle;
    is_declaration "LLVMIsDeclaration" (Handle) -> c_int;
    linkage "LLVMGetLinkage" (Handle) -> c_int;
    set_linkage "LLVMSetLinkage" (Handle, c_int);
    set_triple "LLVMSetTarget" (Handle, Text);
    set_layout "LLVMSetModuleDataLayout" (Handle, Handle);
    find_target "LLVMGetTargetFromTriple" (Text, *mut Handle, *mut Text) -> c_int;
    new_machine "LLVMCreateTargetMachine" (Handle, Text, Text, Text, c_int, c_int, c_int) -> Handle;
    layout "LLVMCreateTargetDataLayout" (Handle) -> Handle;
    layout_text "LLVMCopyStringRepOfTargetData" (Handle) -> Text;
    new_pass_options "LLVMCreatePassBuilderOptions" () -> Handle;
    set_slp "LLVMPassBuilderOptionsSetSLPVectorization" (Handle, c_int);
    run_passes "LLVMRunPasses" (Handle, Text, Handle, Handle) -> Handle;
    error_message "LLVMGetErrorMessage" (Handle) -> Text;
    emit "LLVMTargetMachineEmitToMemoryBuffer" (Handle, Handle, c_int, *mut Text, *mut Handle) -> c_int;
}

impl Api {
    pub fn initialize(&self, family: &str) -> Result<(), String> {
        for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"] {
            // SAFETY: each of these takes and returns nothing.
            unsafe {
                let function =
                    self.library.get::<unsafe extern "C" fn()>(format!("LLVMInitialize{family}{part}").as_bytes());
                function
                    .map_err(|_| format!("this libLLVM has no {family} target; set OMPC_LIBLLVM to one that has"))?(
                );
            }
        }
        Ok(())
    }
}
