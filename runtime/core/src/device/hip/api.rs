//! The part of HIP's C API that the runtime uses. A test checks it against the real header.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use crate::error::{Result, error};
use crate::vendor_code::{self, Library};

pub type Handle = *mut c_void;

macro_rules! constants {
    ($($name:ident = $value:literal, $c_name:literal;)*) => {
        $(pub const $name: c_int = $value;)*
        #[cfg(test)]
        const CONSTANTS: &[(&str, c_int)] = &[$(($c_name, $value)),*];
    };
}

constants! {
    SUCCESS = 0, "hipSuccess";
    OUT_OF_MEMORY = 2, "hipErrorOutOfMemory";
    PEER_ALREADY_ENABLED = 704, "hipErrorPeerAccessAlreadyEnabled";
    MULTIPROCESSOR_COUNT = 63, "hipDeviceAttributeMultiprocessorCount";
    MAX_THREADS_PER_BLOCK = 56, "hipDeviceAttributeMaxThreadsPerBlock";
    PAGEABLE_MEMORY_ACCESS = 65, "hipDeviceAttributePageableMemoryAccess";
    WARP_SIZE = 87, "hipDeviceAttributeWarpSize";
    FUNCTION_MAX_THREADS = 0, "HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK";
    STREAM_NON_BLOCKING = 1, "hipStreamNonBlocking";
    HOST_REGISTER_PORTABLE = 1, "hipHostRegisterPortable";
    HOST_TO_DEVICE = 1, "hipMemcpyHostToDevice";
    DEVICE_TO_HOST = 2, "hipMemcpyDeviceToHost";
    DEVICE_TO_DEVICE = 3, "hipMemcpyDeviceToDevice";
    LAUNCH_PARAM_END = 3, "HIP_LAUNCH_PARAM_END";
}

/// `hipLimitStackSize`, which came with `hipDeviceSetLimit` in ROCm 5.3.
pub const LIMIT_STACK_SIZE: c_int = 0;

macro_rules! functions {
    ($($field:ident = $c_name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        pub struct Api {
            $(pub $field: unsafe extern "C" fn($($parameter),*) -> $result,)*
            pub device_properties: unsafe extern "C" fn(*mut c_void, c_int) -> c_int,
            pub set_limit: Option<unsafe extern "C" fn(c_int, usize) -> c_int>,
        }

        impl Api {
            fn bind(library: &'static Library) -> std::result::Result<Api, libloading::Error> {
                // SAFETY: each symbol has the type it is given here.
                unsafe {
                    Ok(Api {
                        $($field: *library.get(stringify!($c_name).as_bytes())?,)*
                        device_properties: *library
                            .get(b"hipGetDevicePropertiesR0600")
                            .or_else(|_| library.get(b"hipGetDeviceProperties"))?,
                        set_limit: library.get(b"hipDeviceSetLimit").ok().map(|symbol| *symbol),
                    })
                }
            }
        }

        #[cfg(test)]
        const FUNCTIONS: &[(&str, &[&str])] =
            &[$((stringify!($c_name), &[stringify!($result) $(, stringify!($parameter))*])),*];
    };
}

functions! {
    init = hipInit(c_uint) -> c_int;
    error_name = hipGetErrorName(c_int) -> *const c_char;
    error_string = hipGetErrorString(c_int) -> *const c_char;
    take_last_error = hipGetLastError() -> c_int;
    runtime_version = hipRuntimeGetVersion(*mut c_int) -> c_int;
    can_access_peer = hipDeviceCanAccessPeer(*mut c_int, c_int, c_int) -> c_int;
    enable_peer_access = hipDeviceEnablePeerAccess(c_int, c_uint) -> c_int;
    copy_peer = hipMemcpyPeerAsync(Handle, c_int, Handle, c_int, usize, Handle) -> c_int;
    device_count = hipGetDeviceCount(*mut c_int) -> c_int;
    device_name = hipDeviceGetName(*mut c_char, c_int, c_int) -> c_int;
    device_bus = hipDeviceGetPCIBusId(*mut c_char, c_int, c_int) -> c_int;
    device_memory = hipDeviceTotalMem(*mut usize, c_int) -> c_int;
    device_attribute = hipDeviceGetAttribute(*mut c_int, c_int, c_int) -> c_int;
    set_device = hipSetDevice(c_int) -> c_int;
    get_limit = hipDeviceGetLimit(*mut usize, c_int) -> c_int;
    malloc = hipMalloc(*mut Handle, usize) -> c_int;
    free = hipFree(Handle) -> c_int;
    pin = hipHostRegister(Handle, usize, c_uint) -> c_int;
    unpin = hipHostUnregister(Handle) -> c_int;
    create_stream = hipStreamCreateWithFlags(*mut Handle, c_uint) -> c_int;
    synchronize = hipStreamSynchronize(Handle) -> c_int;
    copy = hipMemcpyAsync(Handle, Handle, usize, c_int, Handle) -> c_int;
    copy_2d = hipMemcpy2DAsync(Handle, usize, Handle, usize, usize, usize, c_int, Handle) -> c_int;
    fill = hipMemsetAsync(Handle, c_int, usize, Handle) -> c_int;
    load_module = hipModuleLoadData(*mut Handle, Handle) -> c_int;
    get_function = hipModuleGetFunction(*mut Handle, Handle, *const c_char) -> c_int;
    function_attribute = hipFuncGetAttribute(*mut c_int, c_int, Handle) -> c_int;
    launch = hipModuleLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut Handle, *mut Handle
    ) -> c_int;
}

pub fn load() -> Result<&'static Api> {
    static API: OnceLock<Result<Api>> = OnceLock::new();
    let load = || {
        let names = ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"];
        let absence = "libamdhip64.so was not found; install ROCm's HIP runtime, or add its folder to LD_LIBRARY_PATH";
        Api::bind(vendor_code::open(&names, Some(vendor_code::ROCM), absence)?)
            .map_err(|cause| error!("the HIP runtime is unusable: {cause}"))
    };
    API.get_or_init(load).as_ref().map_err(Clone::clone)
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;
    use std::process::Command;

    use crate::device::cuda_like::{LAUNCH_PARAM_BUFFER_POINTER, LAUNCH_PARAM_BUFFER_SIZE};

    /// One letter for how a value is passed: pointer, 32-bit signed or enum, 32-bit unsigned, 64-bit.
    const CLASSIFY: &str = r#"
        #include <hip/hip_runtime_api.h>
        #include <string>
        #include <type_traits>
        #include <cstdio>
        template <class T> char kind() {
            return std::is_pointer<T>::value ? 'p' : sizeof(T) == 8 ? 'l' : std::is_unsigned<T>::value ? 'u' : 'i';
        }
        template <class R, class... A> std::string kinds(R (*)(A...)) { return {kind<R>(), kind<A>()...}; }
    "#;

    fn kind(rust_type: &str) -> char {
        match rust_type {
            "c_int" => 'i',
            "c_uint" => 'u',
            "usize" => 'l',
            _ => 'p',
        }
    }

    #[test]
    fn declarations_match_the_hip_header() {
        let mut source = format!("#define __HIP_DISABLE_CPP_FUNCTIONS__\n{CLASSIFY}\nint main() {{\n");
        let mut expected = String::new();
        let shared = [
            ("HIP_LAUNCH_PARAM_BUFFER_POINTER", LAUNCH_PARAM_BUFFER_POINTER as i32),
            ("HIP_LAUNCH_PARAM_BUFFER_SIZE", LAUNCH_PARAM_BUFFER_SIZE as i32),
        ];
        for (name, value) in super::CONSTANTS.iter().chain(&shared) {
            writeln!(source, r#"printf("{name} %ld\n", (long){name});"#).unwrap();
            writeln!(expected, "{name} {value}").unwrap();
        }
        for (name, types) in super::FUNCTIONS {
            writeln!(source, r#"printf("{name} %s\n", kinds((decltype(&{name}))0).c_str());"#).unwrap();
            writeln!(expected, "{name} {}", types.iter().map(|name| kind(name)).collect::<String>()).unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("check.cpp"), source + "}").unwrap();
        let compiled = Command::new("g++")
            .args(["-w", "-D__HIP_PLATFORM_AMD__", "check.cpp", "-o", "check"])
            .current_dir(&folder)
            .output()
            .expect("g++ is needed; `cargo xtask test` installs it");
        assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
        let printed = Command::new(folder.path().join("check")).output().unwrap().stdout;
        assert_eq!(String::from_utf8_lossy(&printed), expected);
    }
}
