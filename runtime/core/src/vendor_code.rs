//! Loading a vendor's library, and keeping the program's floating-point state from it.

use std::ffi::{CStr, c_char, c_int};

use libloading::os::unix::{RTLD_LAZY, RTLD_LOCAL};

use crate::error::{Result, error};

pub type Library = libloading::os::unix::Library;

/// A folder that is not on the loader's path: `lib` under this variable's value, or else under the default.
pub type Home = (&'static str, &'static str);

pub const ROCM: Home = ("ROCM_PATH", "/opt/rocm");

/// Opens the first of these versions that there is, for good. One that the program has loaded comes before all others,
/// since handles of one copy mean nothing to another. `absence` is the message if there is none.
pub fn open(names: &[&str], home: Option<Home>, absence: &str) -> Result<&'static Library> {
    let home = home.map(|(variable, usual)| std::env::var(variable).unwrap_or_else(|_| usual.to_owned()));
    let named = |flags| names.iter().map(move |&name| (name.to_owned(), flags));
    let at_home = home.iter().flat_map(|home| names.iter().map(move |name| (format!("{home}/lib/{name}"), 0)));
    let mut damage = None;
    for (path, flags) in named(libc::RTLD_NOLOAD).chain(named(0)).chain(at_home) {
        // SAFETY: loading the library runs its initialisers, which is what it is for.
        match unsafe { Library::open(Some(&path), RTLD_LAZY | RTLD_LOCAL | flags) } {
            Ok(library) => return Ok(Box::leak(Box::new(library))),
            // The loader's message starts with the file that it could not open.
            Err(cause) if flags == 0 && !cause.to_string().starts_with(&format!("{path}: cannot open")) => {
                damage.get_or_insert_with(|| error!("{path} cannot be loaded: {cause}"));
            }
            Err(_) => {}
        }
    }
    Err(damage.unwrap_or_else(|| error!("{absence}")))
}

/// # Safety
/// `text` is null, or a C string.
pub unsafe fn error_text(text: *const c_char) -> String {
    // SAFETY: the caller's contract.
    if text.is_null() { "unknown error".into() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// For whatever starts a vendor's library or runs its compiler. Some divide by zero, which would kill a program that
/// traps that, and some leave flags or modes set.
pub fn without_float_traps<T>(action: impl FnOnce() -> T) -> T {
    /// Larger than any host's `fenv_t`.
    type Environment = [u64; 8];
    unsafe extern "C" {
        safe fn feholdexcept(saved: &mut Environment) -> c_int;
        fn fesetenv(saved: &Environment) -> c_int;
    }
    let mut saved = Environment::default();
    feholdexcept(&mut saved);
    let value = action();
    // SAFETY: it is the environment that the thread had.
    unsafe { fesetenv(&saved) };
    value
}
