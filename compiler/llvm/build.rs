//! Builds the `libm` crate to LLVM IR that any target can link, since GPUs have no maths library of their own.

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const MANIFEST: &str = r#"
[package]
name = "portable"
edition = "2024"

[lib]
path = "lib.rs"
crate-type = ["staticlib"]

[dependencies]
libm = { version = "=0.2.16", default-features = false }

[profile.release]
lto = "fat"
panic = "abort"
codegen-units = 1

[workspace]
"#;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=portable_libm.rs");
    println!("cargo::rustc-env=OMPC_BUILD_RUSTC={}", env::var("RUSTC")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("Cargo.toml"), MANIFEST)?;
    fs::write(out.join("lib.rs"), fs::read("portable_libm.rs")?)?;
    let raw = out.join("raw.ll");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["rustc", "--quiet", "--offline", "--release", "--manifest-path"]).arg(out.join("Cargo.toml"));
    cargo.arg("--target-dir").arg(out.join("target"));
    cargo.args(["--", "-Cno-vectorize-loops", "-Cno-vectorize-slp"]).arg(format!("--emit=llvm-ir={}", raw.display()));
    cargo.env(
        "CARGO_ENCODED_RUSTFLAGS",
        ["-Cno-vectorize-loops", "-Cno-vectorize-slp", "-Crelocation-model=static"].join("\x1f"),
    );
    if !cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").status()?.success() {
        return Err("cannot build the portable maths library".into());
    }
    fs::write(out.join("libm.ll"), fs::read_to_string(raw)?.lines().filter_map(portable).collect::<String>())?;
    Ok(())
}

/// The line without what ties it to the host, or only serves to raise floating-point exceptions.
fn portable(line: &str) -> Option<String> {
    let dropped = [";", "target ", "source_filename", "!llvm.", "@llvm.used", "@llvm.compiler.used"];
    if dropped.iter().any(|start| line.starts_with(start)) || line.contains("@llvm.lifetime.") {
        return None;
    }
    let line = match line.split_once(" = {") {
        Some((group, _)) if group.starts_with("attributes ") => format!("{group} = {{ nounwind }}"),
        _ => line.replace(" volatile ", " ").replace(" personality ptr @rust_eh_personality", ""),
    };
    Some(line + "\n")
}
