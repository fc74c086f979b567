//! `-fsanitize=offload` for host code.
//!
//! gcc's thread sanitizer puts a call before each access. Those calls, and calls of the library functions that touch
//! the program's memory, are pointed at small stubs, which are added to the object and lead to ompc's sanitizer.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, bail};
use object::{Object, ObjectSymbol};
use ompc_abi::sanitizer::{ACCESS_MOVES, ACCESS_WRITES};
use ompc_intercepts::{BUILT_INS, effects_of};

use crate::flags::{Flags, Language, Stage};
use crate::tools;

/// gcc turns atomic operations into calls too.
pub const LINK_LIBRARIES: &[&str] = &["-Wl,--push-state,--as-needed", "-latomic", "-Wl,--pop-state"];

/// Each access must keep its line, and each variable its own place in a frame that can be found.
#[rustfmt::skip]
const HOST_FLAGS: &[&str] = &[
    "-fsanitize=thread", "-g", "-gz=none", "-gno-split-dwarf", "-fno-lto", "-fno-omit-frame-pointer",
    "-fno-optimize-sibling-calls", "-fstack-reuse=none", "-mstringop-strategy=libcall", "-Wno-tsan",
];

/// These would make a load that the program does not, or merge accesses from different lines.
#[rustfmt::skip]
const MISLEADING_OPTIMISATIONS: &[&str] = &[
    "tree-loop-im", "tree-pre", "code-hoisting", "hoist-adjacent-loads", "tree-cselim", "ipa-sra", "ipa-icf",
    "tree-tail-merge", "crossjumping",
];

pub fn check_flags(flags: &Flags) -> Result<()> {
    if !flags.sanitize {
        return Ok(());
    }
    if !cfg!(target_arch = "x86_64") {
        bail!("`-fsanitize=offload` needs an x86-64 host");
    }
    if matches!(flags.stage, Stage::Assembly) {
        bail!("`-fsanitize=offload` works on object files, so it cannot be used with `-S`");
    }
    let mut others =
        flags.host_texts().filter_map(|flag| flag.strip_prefix("-fsanitize=")).flat_map(|it| it.split(','));
    match others.find(|kind| ["thread", "address", "leak"].contains(kind)) {
        Some(kind) => bail!("`-fsanitize=offload` cannot be used with `-fsanitize={kind}`"),
        None => Ok(()),
    }
}

/// For the run of the host compiler that makes an object file.
pub fn host_flags(flags: &Flags, language: Language) -> Vec<String> {
    let mut added = Vec::new();
    if flags.sanitize {
        added.extend(HOST_FLAGS.iter().map(|flag| flag.to_string()));
        added.extend(MISLEADING_OPTIMISATIONS.iter().map(|name| format!("-fno-{name}")));
    }
    if flags.sanitize && language != Language::Fortran {
        added.extend(BUILT_INS.iter().map(|name| format!("-fno-builtin-{name}")));
        added.extend(["-U__SANITIZE_THREAD__", "-U_FORTIFY_SOURCE"].map(String::from));
    }
    added
}

/// `work` is a folder for this file alone.
pub fn add_stubs(path: &Path, work: &Path) -> Result<()> {
    let bytes = tools::read(path)?;
    let Ok(object) = object::File::parse(&*bytes) else { return Ok(()) };
    let (mut assembly, mut renames) = (String::new(), Vec::new());
    for name in object.symbols().filter(|symbol| symbol.is_undefined()).filter_map(|symbol| symbol.name().ok()) {
        let body = match name.strip_prefix("__tsan_") {
            Some(event) => event_stub(event),
            None => call_stub(name),
        };
        if let Some(body) = body {
            let stub = format!("ompc_watched_{name}");
            let _ = writeln!(assembly, ".text\n.weak {stub}\n.hidden {stub}\n.type {stub}, @function\n{stub}:");
            let _ = writeln!(assembly, ".cfi_startproc\n{body}\n.cfi_endproc");
            renames.push(format!("--redefine-sym={name}={stub}"));
        }
    }
    if renames.is_empty() {
        return Ok(());
    }
    let [source, stubs, renamed, joined] = ["stubs.s", "stubs.o", "renamed.o", "joined.o"].map(|name| work.join(name));
    tools::write(&source, assembly.as_bytes())?;
    let [assembler, objcopy, linker] = ["as", "objcopy", "ld"].map(tools::binutil);
    assembler.run(assembler.command().arg("--noexecstack").arg(&source).arg("-o").arg(&stubs))?;
    objcopy.run(objcopy.command().args(renames).arg(path).arg(&renamed))?;
    linker.run(linker.command().args(["-r", "-o"]).args([&joined, &renamed, &stubs]))?;
    tools::write(path, &tools::read(&joined)?)
}

fn jump(setup: &str, entry: &str) -> String {
    format!("{setup}; jmp *ompc_sanitizer_{entry}@GOTPCREL(%rip)")
}

/// For `__tsan_EVENT`.
fn event_stub(event: &str) -> Option<String> {
    let access = |size: &str, flags: u32| jump(&format!("{size}; mov ${flags}, %edx; mov (%rsp), %rcx"), "access");
    let event = event.trim_start_matches("volatile_").trim_start_matches("unaligned_");
    Some(match event {
        "init" | "vptr_update" | "atomic_signal_fence" => "ret".into(),
        "atomic_thread_fence" => "mfence; ret".into(),
        "func_entry" => jump("mov %rbp, %rdi; mov (%rsp), %rsi", "enter"),
        "func_exit" => jump("mov %rbp, %rdi; mov %rsp, %rsi; mov (%rsp), %rdx", "leave"),
        "read_range" => access("", ACCESS_MOVES),
        "write_range" => access("", ACCESS_MOVES | ACCESS_WRITES),
        _ if let Some(bytes) = event.strip_prefix("read") => access(&format!("mov ${bytes}, %esi"), 0),
        _ if let Some(bytes) = event.strip_prefix("write") => access(&format!("mov ${bytes}, %esi"), ACCESS_WRITES),
        _ => {
            let (bits, operation) = event.strip_prefix("atomic")?.split_once('_')?;
            let bytes = bits.parse::<u32>().ok()? / 8;
            let flags = [(operation != "store", 0), (operation != "load", ACCESS_WRITES)];
            let checks = flags.iter().filter(|(is_made, _)| *is_made).map(|(_, flags)| {
                let arguments = format!("mov (%rsp), %rdi; mov ${bytes}, %esi; mov ${flags}, %edx; mov 8(%rbp), %rcx");
                format!("{arguments}; call *ompc_sanitizer_access@GOTPCREL(%rip)\n")
            });
            // libatomic's functions take the same arguments.
            let operation = operation.trim_end_matches("_strong").trim_end_matches("_weak");
            let (save, restore) = (save(), restore());
            format!("{save}{}{restore}{LEAVE}; jmp __atomic_{operation}_{bytes}@PLT", checks.collect::<String>())
        }
    })
}

/// Those that carry arguments, with their places in the frame that the sanitizer is shown.
fn registers() -> impl Iterator<Item = (&'static str, String, usize)> {
    let words = ["rdi", "rsi", "rdx", "rcx", "r8", "r9", "rax"].into_iter().enumerate();
    let floats = (0..8).map(|index| ("movaps", format!("xmm{index}"), 64 + 16 * index));
    words.map(|(index, name)| ("mov", name.to_string(), 8 * index)).chain(floats)
}

const LEAVE: &str = "leave; .cfi_def_cfa %rsp, 8; .cfi_restore %rbp";

fn save() -> String {
    let frame = "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16; mov %rsp, %rbp; .cfi_def_cfa_register %rbp";
    let moves = registers().map(|(how, name, offset)| format!("{how} %{name}, {offset}(%rsp)\n"));
    format!("{frame}; sub $192, %rsp\n{}", moves.collect::<String>())
}

fn restore() -> String {
    registers().map(|(how, name, offset)| format!("{how} {offset}(%rsp), %{name}\n")).collect()
}

fn call_stub(name: &str) -> Option<String> {
    let effects = Some(effects_of(name)).filter(|effects| !effects.is_empty())?;
    let tell = |when: &str| format!("lea 1f(%rip), %rdi; mov %rsp, %rsi; call *ompc_sanitizer_{when}@GOTPCREL(%rip)\n");
    let call = match effects.iter().any(|effect| effect.needs_return()) {
        true => format!("call {name}@PLT; mov %rax, 48(%rsp)\n{}mov 48(%rsp), %rax; {LEAVE}; ret", tell("after")),
        false => format!("{LEAVE}; jmp {name}@PLT"),
    };
    let data = format!(".pushsection .data; .balign 8\n1: .quad 0, 2f\n2: .asciz \"{name}\"\n.popsection");
    Some(format!("{}{}{}{call}\n{data}", save(), tell("before"), restore()))
}
