//! The `ompc`, `ompfc` and `ompcxx` commands. Apart from the back ends' tools, all process and file I/O is here.

mod assembly;
mod blob;
mod build;
mod check;
mod commands;
mod compile;
mod dependencies;
mod device;
mod doctor;
mod explain;
mod flags;
mod fortran;
mod front;
mod indented_cpp;
mod inspect;
mod link;
mod native;
mod ompx;
mod openacc;
mod output;
mod pragma_macros;
mod redirect;
mod report;
mod sanitize;
mod support;
mod tools;

use std::process::ExitCode;

pub use flags::Language;

/// Deep enough for the most nesting that the parsers accept. Only what is used is ever touched.
const STACK_BYTES: usize = 1 << 30;

const HOW_TO_REPORT: &str = "This is a fault in ompc, not in your program. Please file an issue in ompc's repository, with this \
    message, the command, the source file (for C or C++, as `-E` gives it) and what `ompc doctor` prints.";

/// `driver` is the language whose link conventions apply.
pub fn main(driver: Language) -> ExitCode {
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("ompc: internal error: {panic}\n{HOW_TO_REPORT}");
    }));
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        ompc_backend::serve_if_child();
        output::clean_up_on_signals();
        let mut arguments = std::env::args_os();
        // In a release, the other commands are links to this one.
        let driver = match arguments.next().unwrap_or_default().to_string_lossy() {
            name if name.ends_with("ompfc") => Language::Fortran,
            name if name.ends_with("ompcxx") => Language::Cxx,
            _ => driver,
        };
        commands::dispatch(driver, arguments.collect())
    });
    match thread.map(|thread| thread.join()) {
        Ok(Ok(Ok(status))) => return status,
        Ok(Ok(Err(error))) if !error.is::<report::Reported>() => {
            let text = format!("{error:#}");
            eprintln!("ompc: error: {text}");
            if text.contains("internal error") {
                eprintln!("{HOW_TO_REPORT}");
            }
        }
        Err(error) => eprintln!("ompc: error: cannot start a thread: {error}"),
        _ => {}
    }
    ExitCode::FAILURE
}
