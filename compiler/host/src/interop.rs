//! What an `interop` directive becomes, in either language.

use ompc_abi::DEFAULT_DEVICE;
use ompc_abi::interop::{DESTROY, USE};
use ompc_lower::plan::{HostInterop, HostPlan, InteropAction};
use ompc_source::SourceText;

/// The file's own name and the line, short and plain enough for any literal.
fn place(source: &SourceText, interop: &HostInterop) -> String {
    let location = source.locate(interop.span);
    let name = location.file.rsplit('/').next().unwrap_or_default().chars().take(48);
    let name: String = name.map(|c| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '_' }).collect();
    format!("{name}:{}", location.line)
}

/// Neither language has a literal for the most negative integer.
fn device(interop: &HostInterop, suffix: &str) -> String {
    interop.device.clone().unwrap_or(format!("{}{suffix} - 1", DEFAULT_DEVICE + 1))
}

pub fn c_lines(source: &SourceText, interop: &HostInterop, plan: &HostPlan) -> Vec<String> {
    let (place, device, prefix) = (place(source, interop), device(interop, "LL"), &plan.prefix);
    let mut lines = vec![format!("{{ long long {prefix}device = ({device});")];
    if !interop.dependences.is_empty() {
        lines.extend(interop.nowait.then(|| format!("{prefix}capture_dependences();")));
        lines.extend([format!("#pragma omp task if(0) {}", interop.dependences.join(" ")), "{}".into()]);
    }
    for InteropAction { variable, code } in &interop.actions {
        let call = |handle: &str| format!("{prefix}interop({handle}, {code}, {prefix}device, \"{place}\")");
        let old = format!("(long long)({variable})");
        lines.push(crate::c::static_assert(plan, &format!("sizeof({variable}) == 8"), "expected an omp_interop_t"));
        lines.push(match *code {
            USE => format!("{};", call(&old)),
            DESTROY => format!("{variable} = (__typeof__({variable})){};", call(&old)),
            _ => format!("{variable} = (__typeof__({variable})){};", call("0")),
        });
    }
    lines.push(format!("{prefix}interop_end({}); }}", u8::from(interop.nowait)));
    lines
}

pub fn fortran_lines(source: &SourceText, interop: &HostInterop, prefix: &str) -> Vec<String> {
    let (place, device) = (place(source, interop), device(interop, "_8"));
    let imports =
        ["interop", "interop_end", "capture_dependences", "c_null_char"].map(|it| format!("{prefix}{it} => {it}"));
    let uses = interop.actions.iter().any(|action| action.code == USE);
    let mut lines = vec![
        "continue".into(),
        "block".into(),
        format!("use ompc_host, only: {}", imports.join(", ")),
        format!("integer(8) :: {prefix}device{}", if uses { format!(", {prefix}used") } else { String::new() }),
        format!("{prefix}device = {device}"),
    ];
    if !interop.dependences.is_empty() {
        lines.extend(interop.nowait.then(|| format!("call {prefix}capture_dependences()")));
        lines.extend([format!("!$omp task if(.false.) {}", interop.dependences.join(" ")), "!$omp end task".into()]);
    }
    for InteropAction { variable, code } in &interop.actions {
        let result = if *code == USE { &format!("{prefix}used") } else { variable };
        let old = if matches!(*code, USE | DESTROY) { variable } else { "0_8" };
        lines.push(format!(
            "{result} = {prefix}interop({old}, {code}_8, {prefix}device, '{place}' // {prefix}c_null_char)"
        ));
    }
    lines.extend([format!("call {prefix}interop_end({}_8)", u8::from(interop.nowait)), "end block".into()]);
    lines
}
