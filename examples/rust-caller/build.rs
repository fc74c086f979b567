//! Compiles saxpy.c with the ompc that `OMPC` names or that is on PATH, and links it with its runtime.

use std::env;
use std::process::Command;

fn ompc(arguments: &[&str]) -> String {
    let output = Command::new(env::var("OMPC").unwrap_or("ompc".into())).args(arguments).output().expect("ompc is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn main() {
    println!("cargo::rerun-if-changed=saxpy.c");
    let folder = env::var("OUT_DIR").expect("cargo sets it");
    let (object, kernels) = (format!("{folder}/saxpy.o"), format!("{folder}/kernels.o"));
    ompc(&["-O2", "-fPIC", "-c", "saxpy.c", "-o", &object]);
    // Needed once kernels call procedures in other files.
    ompc(&["--device-link", &object, "-o", &kernels]);
    // rustc names the C library before these arguments, so it is named again.
    for argument in [&*object, &kernels].into_iter().chain(ompc(&["--print-link-flags"]).split_whitespace()).chain(["-lc"]) {
        println!("cargo::rustc-link-arg={argument}");
    }
}
