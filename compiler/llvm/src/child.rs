//! The process that runs a job. It frees nothing, since it ends at once.

use std::ffi::{CStr, CString, OsStr, c_int};
use std::io::{Read, Write};
use std::ptr::{null, null_mut};

use crate::api::{Api, Handle, INTERNAL, LINK_ONCE_ODR, RELOC_PIC, RETURN_STATUS, Text};
use crate::job::{CHILD_VARIABLE, Job, Output, pack};

const OLDEST_LLVM: u32 = 21;

/// When this process was started to run a job, does so and exits.
pub fn serve_if_child() {
    let Some(library) = std::env::var_os(CHILD_VARIABLE) else { return };
    let served = ompc_ir::with_deep_stack(|| serve(&library)).and_then(|result| result);
    std::process::exit(served.map_err(|error| eprintln!("{error}")).is_err().into());
}

fn serve(library: &OsStr) -> Result<(), String> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input).map_err(|error| error.to_string())?;
    let job = Job::decode(&input).ok_or(format!("{CHILD_VARIABLE} is set, but no job came"))?;
    let api = Api::load(library).map_err(|error| format!("cannot use {}: {error}", library.display()))?;
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: it writes three numbers.
    unsafe { (api.version)(&mut major, &mut minor, &mut patch) };
    if major < OLDEST_LLVM {
        return Err(format!("{} is LLVM {major}, but ompc needs {OLDEST_LLVM} or later", library.display()));
    }
    api.initialize(&job.family)?;
    let options: Vec<CString> = ["ompc"].into_iter().chain(job.options.split_whitespace()).map(c_string).collect();
    let options: Vec<Text> = options.iter().map(|option| option.as_ptr()).collect();
    // SAFETY: the strings outlive the call.
    unsafe { (api.set_options)(options.len() as c_int, options.as_ptr(), c"".as_ptr()) };
    let outputs = match job.output {
        Output::Version => vec![format!("{major}.{minor}.{patch}").into()],
        _ => Session::new(&api, &job)?.compile(&job)?,
    };
    let mut out = std::io::stdout();
    out.write_all(&pack(outputs.iter().map(Vec::as_slice)))
        .and_then(|()| out.flush())
        .map_err(|error| error.to_string())
}

/// Every handle here comes from LLVM, and stays valid until it is passed to a call that consumes it.
struct Session<'a> {
    api: &'a Api,
    context: Handle,
    triple: CString,
    machines: Vec<Handle>,
}

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn owned(text: Text) -> String {
    // SAFETY: the caller's promise.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into() }
}

/// Makes a call that reports failure as a non-zero status and a message.
fn checked(call: impl FnOnce(*mut Text) -> c_int) -> Result<(), String> {
    let mut message = null();
    // SAFETY: LLVM leaves null or a C string.
    if call(&mut message) == 0 { Ok(()) } else { Err(unsafe { owned(message) }) }
}

impl<'a> Session<'a> {
    fn new(api: &'a Api, job: &Job) -> Result<Session<'a>, String> {
        let (triple, features, mut target) = (c_string(&job.triple), c_string(&job.features), null_mut());
        let level = if job.optimize { 3 } else { 1 };
        // SAFETY: the strings outlive the calls.
        unsafe {
            checked(|message| (api.find_target)(triple.as_ptr(), &mut target, message))?;
            let machine = |name: &String| {
                (api.new_machine)(
                    target,
                    triple.as_ptr(),
                    c_string(name).as_ptr(),
                    features.as_ptr(),
                    level,
                    RELOC_PIC,
                    0,
                )
            };
            Ok(Session {
                api,
                context: (api.new_context)(),
                machines: job.processors.iter().map(machine).collect(),
                triple,
            })
        }
    }

    fn parse(&self, source: &[u8]) -> Result<Handle, String> {
        let (api, mut module) = (self.api, null_mut());
        // SAFETY: see `Session`.
        unsafe {
            let layout = (api.layout)(self.machines[0]);
            // Text needs the layout before it is parsed, since that decides address spaces and alignments.
            let header = format!("target datalayout = \"{}\"\n", owned((api.layout_text)(layout)));
            let source = if source.starts_with(b"BC") { source.to_vec() } else { [header.as_bytes(), source].concat() };
            let buffer = (api.new_buffer)(source.as_ptr(), source.len(), c"ompc".as_ptr());
            checked(|message| (api.parse)(self.context, buffer, &mut module, message))?;
            (api.set_triple)(module, self.triple.as_ptr());
            (api.set_layout)(module, layout);
        }
        Ok(module)
    }

    /// Gives `linkage` to each function that is defined, and whose present one passes `test`.
    fn relink(&self, module: Handle, test: impl Fn(c_int) -> bool, linkage: c_int) {
        let api = self.api;
        // SAFETY: see `Session`.
        unsafe {
            let mut function = (api.first_function)(module);
            while !function.is_null() {
                if (api.is_declaration)(function) == 0 && test((api.linkage)(function)) {
                    (api.set_linkage)(function, linkage);
                }
                function = (api.next_function)(function);
            }
        }
    }

    fn compile(&self, job: &Job) -> Result<Vec<Vec<u8>>, String> {
        let (api, module) = (self.api, self.parse(job.ir.as_bytes())?);
        for library in &job.libraries {
            let library = self.parse(library)?;
            self.relink(library, |linkage| linkage < INTERNAL, LINK_ONCE_ODR);
            // SAFETY: see `Session`; this consumes `library`.
            if unsafe { (api.link)(module, library) } != 0 {
                return Err("cannot link the maths library".into());
            }
        }
        self.relink(module, |linkage| linkage == LINK_ONCE_ODR, INTERNAL);
        let pipeline = if job.optimize { c"default<O3>" } else { c"default<O1>" };
        // SAFETY: see `Session`.
        unsafe {
            checked(|message| (api.verify)(module, RETURN_STATUS, message))?;
            let options = (api.new_pass_options)();
            (api.set_slp)(options, job.optimize.into());
            let error = (api.run_passes)(module, pipeline.as_ptr(), self.machines[0], options);
            if !error.is_null() {
                return Err(owned((api.error_message)(error)));
            }
        }
        self.machines.iter().map(|&machine| self.emit(machine, module, job.output)).collect()
    }

    fn emit(&self, machine: Handle, module: Handle, output: Output) -> Result<Vec<u8>, String> {
        let (api, mut buffer) = (self.api, null_mut());
        // SAFETY: see `Session`. Emitting changes its module, so it gets a clone.
        unsafe {
            if output == Output::OptimizedIr {
                return Ok(owned((api.print)(module)).into());
            }
            let kind = c_int::from(output == Output::Object);
            checked(|message| (api.emit)(machine, (api.clone)(module), kind, message, &mut buffer))?;
            Ok(std::slice::from_raw_parts((api.buffer_start)(buffer), (api.buffer_size)(buffer)).to_vec())
        }
    }
}
