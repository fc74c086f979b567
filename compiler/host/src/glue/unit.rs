//! The tables that an object file registers with the runtime when the program starts.

use std::fmt::Write;

use ompc_backend::{Hidden, KernelInfo};
use ompc_ir::{Global, Initializer, Message, MessageKind, Module, RelocationTarget, Storage, function_token};

use super::{CATALOGUE_FILE, CATALOGUE_SECTION, Externs, Glue, IR_FILE, IR_SECTION, image_file, list, text};

pub(super) fn unit(glue: &Glue, externs: &mut Externs) -> String {
    let mut out = String::new();
    let mut table = |name: &str, ty: &str, rows: Vec<String>| {
        let body: String = rows.iter().map(|row| format!("    {row},\n")).collect();
        let _ = writeln!(out, "\nstatic mut {name}: [{ty}; {}] = [\n{body}];", rows.len());
        format!("List {{ items: (&raw const {name}).cast(), len: {} }}", rows.len())
    };
    let images = glue.code.images.iter().map(|image| {
        let format = ["IMAGE_PTX", "IMAGE_AMDGCN", "IMAGE_SPIRV"][image.format as usize];
        let bytes = format!("List::of(&const {{ Aligned(*include_bytes!({:?})) }}.0)", image_file(image));
        format!("Image {{ format: {format}, arch: {}, bytes: {bytes} }}", text(&image.arch))
    });
    let images = table("IMAGES", "Image", images.collect());
    let kernels = table("KERNELS", "Kernel", glue.code.kernels.iter().map(|info| kernel(info, externs)).collect());
    let globals = glue.module.globals.values().filter(|_| glue.ir_size.is_some());
    let variables =
        table("VARIABLES", "Variable", globals.filter_map(|global| variable(glue.module, global, externs)).collect());
    let messages = table("MESSAGES", "Message", glue.code.messages.iter().map(|each| message(each, externs)).collect());
    let requires = if glue.requires_unified_memory { "REQUIRES_UNIFIED_SHARED_MEMORY" } else { "0" };
    let _ = write!(
        out,
        "\n#[repr(C, align(64))]\nstruct Aligned<T>(T);\n\n\
         static mut UNIT: Unit = Unit {{\n    version: VERSION,\n    requires: {requires},\n    file: {},\n    \
         images: {images},\n    kernels: {kernels},\n    variables: {variables},\n    messages: {messages},\n}};\n\n\
         extern \"C\" fn register() {{\n    unsafe {{ ompc_register(&raw const UNIT) }}\n}}\n\n\
         // Before the program's own constructors, which may offload.\n\
         #[used]\n#[unsafe(link_section = \".init_array.00100\")]\nstatic REGISTER: extern \"C\" fn() = register;\n",
        text(glue.file),
    );
    if let Some(symbol) = &glue.fingerprint {
        let _ = writeln!(out, "\n#[unsafe(export_name = {symbol:?})]\nstatic FINGERPRINT: u8 = 0;");
    }
    if let Some(size) = glue.ir_size {
        let _ = writeln!(
            out,
            "\n#[used]\n#[unsafe(link_section = {IR_SECTION:?})]\nstatic IR: [u8; {size}] = *include_bytes!({IR_FILE:?});"
        );
    }
    let _ = writeln!(
        out,
        "\n#[used]\n#[unsafe(link_section = {CATALOGUE_SECTION:?})]\n\
         static CATALOGUE: [u8; {}] = *include_bytes!({CATALOGUE_FILE:?});",
        glue.catalogue_size
    );
    out
}

fn optional_text(value: &Option<String>) -> String {
    value.as_deref().map_or("null()".into(), text)
}

fn kernel(info: &KernelInfo, externs: &mut Externs) -> String {
    let hidden = |words: &[Hidden]| {
        list(words.iter().map(|word| format!("Hidden {{ kind: {}, name: {} }}", word.kind, optional_text(&word.name))))
    };
    let plan = externs.declare(&info.plan_symbol, "fn NAME(words: *mut u64, request: *mut core::ffi::c_void)");
    let cpu = list(info.cpu.iter().map(|(level, symbol)| {
        let run = externs.declare(symbol, "fn NAME(words: *const u64, team: *mut core::ffi::c_void)");
        format!("CpuEntry {{ level: {level}, run: {run} }}")
    }));
    format!(
        "Kernel {{\n        name: {}, flags: {}, derived: {},\n        plan: {plan},\n        hidden: {},\n        \
         cpu_hidden: {},\n        cpu: {cpu},\n        missing: [{}],\n    }}",
        text(&info.name),
        info.flags,
        info.derived,
        hidden(&info.hidden),
        hidden(&info.cpu_hidden),
        info.missing.iter().map(optional_text).collect::<Vec<_>>().join(", "),
    )
}

fn variable(module: &Module, global: &Global, externs: &mut Externs) -> Option<String> {
    let (mut data, mut pointers) = (Vec::new(), Vec::new());
    let (kind, host) = match &global.storage {
        Storage::Constant(_) | Storage::External => return None,
        Storage::Link { host } => ("VARIABLE_LINK", Some(host)),
        Storage::Device { init: Initializer::HostValue, host, .. } => ("VARIABLE_HOST_VALUE", host.as_ref()),
        Storage::Device { init: Initializer::Data { bytes, relocations }, host, .. } => {
            data = bytes.clone();
            for relocation in relocations {
                let offset = relocation.offset as usize;
                match relocation.target {
                    RelocationTarget::Global { global, addend } => {
                        let variable = text(&module.globals[global].name);
                        pointers
                            .push(format!("Relocation {{ offset: {offset}, variable: {variable}, addend: {addend} }}"));
                    }
                    RelocationTarget::Function(function) => {
                        data.resize(data.len().max(offset + 8), 0);
                        data[offset..offset + 8]
                            .copy_from_slice(&function_token(&module.functions[function].name).to_le_bytes());
                    }
                }
            }
            ("VARIABLE_DATA", host.as_ref())
        }
    };
    let declared = match &global.storage {
        Storage::Device { declared: Some(location), .. } => text(&format!("`declare target` (declared at {location})")),
        _ => "null()".into(),
    };
    Some(format!(
        "Variable {{\n        name: {}, source_name: {}, declared: {declared}, kind: {kind}, host: {}, size: {},\n        \
         data: List::of(b\"{}\"),\n        relocations: {},\n    }}",
        text(&global.name),
        text(&global.source_name),
        host.map_or("null()".into(), |host| externs.address(host)),
        global.size,
        data.escape_ascii(),
        list(pointers),
    ))
}

fn message(message: &Message, externs: &mut Externs) -> String {
    let (kind, words, callback) = match &message.kind {
        MessageKind::Printf => ("MESSAGE_PRINTF", "", None),
        MessageKind::Callback(symbol) => ("MESSAGE_CALLBACK", "", Some(symbol)),
        MessageKind::Failure(words) => ("MESSAGE_FAILURE", words.as_str(), None),
        MessageKind::Exit => ("MESSAGE_EXIT", "", None),
    };
    let declare = |symbol: &String| {
        format!("Some({})", externs.declare(symbol, "fn NAME(items: *const *const u8, lengths: *const i64)"))
    };
    let (file, line, callback) =
        (text(&message.location.file), message.location.line, callback.map_or("None".into(), declare));
    format!("Message {{ kind: {kind}, file: {file}, line: {line}, text: {}, callback: {callback} }}", text(words))
}
