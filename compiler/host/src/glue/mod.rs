//! The Rust glue of one object file: `no_std`, data and calls only, so it needs nothing from `core` at link time.

mod openacc;
mod sites;
mod unit;

use std::collections::BTreeMap;
use std::fmt::Write;

use ompc_backend::{DeviceCode, Image};
use ompc_ir::Module;

/// The section that holds a unit's IR for the device link, and the file that glue includes it from.
pub const IR_SECTION: &str = ".ompc.ir";
pub const IR_FILE: &str = "module.ir";
/// The same for the list of its kernels, which `ompc inspect` reads.
pub const CATALOGUE_SECTION: &str = ".ompc.kernels";
pub const CATALOGUE_FILE: &str = "kernels.list";

/// The file that glue includes an image from.
pub fn image_file(image: &Image) -> String {
    format!("{}.image", image.arch)
}

pub struct Glue<'a> {
    pub file: &'a str,
    pub module: &'a Module,
    pub code: &'a DeviceCode,
    pub requires_unified_memory: bool,
    /// The size of [`IR_FILE`]. A device link has none, and defines no variables either.
    pub ir_size: Option<usize>,
    pub catalogue_size: usize,
    /// A symbol to define, whose name changes with the IR.
    pub fingerprint: Option<String>,
}

/// The host symbols that glue refers to, and their Rust declarations.
#[derive(Default)]
struct Externs(BTreeMap<String, (String, String)>);

impl Externs {
    /// The Rust name of `symbol`. `declaration` has `NAME` where that goes.
    fn declare(&mut self, symbol: &str, declaration: &str) -> String {
        let name = format!("{}_{}", identifier(symbol), self.0.len());
        self.0.entry(symbol.to_string()).or_insert_with(|| (name.clone(), declaration.replace("NAME", &name))).0.clone()
    }

    fn address(&mut self, symbol: &str) -> String {
        format!("(&raw const {})", self.declare(symbol, "static NAME: u8"))
    }
}

impl Glue<'_> {
    pub fn source(&self) -> String {
        let mut externs = Externs::default();
        let mut text = format!("//! Host glue for {:?}, written by ompc.\n\n", self.file);
        text += "#![no_std]\n#![allow(warnings)]\n\nuse abi::*;\nuse core::ptr::null;\n";
        for directive in &self.module.directives {
            text += &sites::site(self.module, directive, &mut externs);
        }
        text += &unit::unit(self, &mut externs);
        text += "\nunsafe extern \"C\" {\n";
        for (symbol, (_, declaration)) in &externs.0 {
            let _ = writeln!(text, "    #[link_name = {symbol:?}]\n    {declaration};");
        }
        text + "}\n\nmod abi {\n" + ompc_abi::GLUE_SOURCE + "}\n"
    }
}

/// Callers add a number, so that it is unique and no keyword.
fn identifier(name: &str) -> String {
    let name: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("_{name}") } else { name }
}

/// A C string that holds any text but NUL.
fn text(value: &str) -> String {
    let bytes: Vec<u8> = ompc_source::encode(value).into_iter().filter(|&byte| byte != 0).collect();
    format!("c\"{}\".as_ptr()", bytes.escape_ascii())
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("List::of(&[{}])", items.into_iter().collect::<Vec<_>>().join(", "))
}
