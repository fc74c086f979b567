//! Builds the runtime and the sanitizer with a nested cargo, and reduces each to one object that exports only `ompc_*`.

use std::hash::{DefaultHasher, Hasher};
use std::mem::offset_of;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use object::elf::{ELFOSABI_GNU, Ident, STB_GNU_UNIQUE, Sym64};
use object::{Endianness, Object, ObjectSection, ObjectSymbol};

const PROFILE: &str = "embedded-runtime";

fn main() -> Result<()> {
    let workspace = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let crates = ["abi", "cache", "core", "cpu-pool", "intercepts", "sanitizer"].map(|name| format!("runtime/{name}"));
    for input in crates.iter().map(String::as_str).chain(["Cargo.toml", "Cargo.lock"]) {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for name in ["ompc_runtime", "ompc_sanitizer"] {
        let library = isolate(name, &build(name, &workspace, &out)?, &out)?;
        let mut hasher = DefaultHasher::new();
        hasher.write(&fs::read(&library)?);
        println!("cargo::rustc-env={name}_hash={:016x}", hasher.finish());
    }
    Ok(())
}

fn build(name: &str, workspace: &Path, out: &Path) -> Result<PathBuf> {
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. Beside the profiles, one build serves them all and clippy too.
    let shared = out.ancestors().nth(4).filter(|_| out.ancestors().nth(2).is_some_and(|it| it.ends_with("build")));
    let target_dir = shared.unwrap_or(out).join("nested");
    let triple = env::var("TARGET")?;
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(workspace).args(["rustc", "--package", &name.replace('_', "-"), "--crate-type", "staticlib"]);
    cargo.args(["--profile", PROFILE, "--target", &triple, "--target-dir"]).arg(&target_dir);
    // Flags meant for the compiler itself, such as target-cpu=native, must not reach users' programs.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "").env("CARGO_BUILD_BUILD_DIR", &target_dir);
    run(cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CLIPPY_ARGS"))?;
    Ok(target_dir.join(triple).join(PROFILE).join(format!("lib{name}.a")))
}

/// A Rust static library also exports `rust_eh_personality`, which clashes with any other, and its own `sqrt`,
/// `fma` and more, which the user's code would get in place of libm's.
fn isolate(name: &str, archive: &Path, out: &Path) -> Result<PathBuf> {
    let (object, library) = (out.join(format!("{name}.o")), out.join(format!("lib{name}.a")));
    run(Command::new("ld")
        .args(["-r", "--force-group-allocation", "-u", "ompc_register", "-o"])
        .args([&object, archive]))?;
    let trim = ["--wildcard", "--keep-global-symbol=ompc_*", "--strip-debug", "--remove-section=.llvm*"];
    run(Command::new("objcopy").args(trim).arg(&object))?;
    make_exports_unique(&object)?;
    run(Command::new("ar").arg("rcsD").args([&library, &object]))?;
    Ok(library)
}

/// The loader keeps one definition of a unique symbol in a process, even among libraries that are opened with
/// RTLD_LOCAL. So each program and library can carry the runtime, and all use the first.
fn make_exports_unique(path: &Path) -> Result<()> {
    let bytes = fs::read(path)?;
    let file = object::File::parse(&*bytes)?;
    let exports = file.symbols().filter(|symbol| symbol.is_global() && symbol.is_definition());
    let exports: Vec<&str> = exports.map(|symbol| symbol.name()).collect::<Result<_, _>>()?;
    // A definition is chosen when it is first looked up, so each copy refers to all of its own.
    let words: String = exports.iter().map(|name| format!(".quad {name}\n")).collect();
    let [source, table, joined] = ["s", "table", "joined"].map(|ending| path.with_extension(ending));
    fs::write(&source, format!(".section .data.ompc_exports, \"awR\"\n.balign 8\n{words}"))?;
    run(Command::new("as").args(["--noexecstack", "-o"]).args([&table, &source]))?;
    run(Command::new("ld").args(["-r", "-o"]).args([&joined, path, &table]))?;

    let mut bytes = fs::read(joined)?;
    let file = object::File::parse(&*bytes)?;
    let (symbols, _) = file.section_by_name(".symtab").and_then(|table| table.file_range()).context("no symbols")?;
    let exports = file.symbols().filter(|symbol| symbol.is_global() && symbol.is_definition());
    for index in exports.map(|symbol| symbol.index().0).collect::<Vec<_>>() {
        let info = symbols as usize + index * size_of::<Sym64<Endianness>>() + offset_of!(Sym64<Endianness>, st_info);
        bytes[info] = STB_GNU_UNIQUE << 4 | bytes[info] & 0xf;
    }
    bytes[offset_of!(Ident, os_abi)] = ELFOSABI_GNU;
    Ok(fs::write(path, bytes)?)
}

fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot run {:?}; install gcc and binutils", command.get_program()))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}
