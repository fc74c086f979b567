//! Rewriting preprocessed C and C++.
//!
//! A region's body stays, under `if (0)`, so that the host compiler still checks it and still sees
//! its variables and functions used.

use std::fmt::Write;

use ompc_ir::{Directive, DirectiveKind, Type};
use ompc_lower::Lowered;
use ompc_lower::plan::{
    Export, HostInput, HostLoop, HostMapper, HostPlan, HostSite, HostValue, LoopVariable, ViewKind,
};
use ompc_source::{SourceText, Span, line_marker};

use crate::edits::Edits;

/// The rewritten source calls these by names with its own prefix, which none of the user's can hide.
const RUNTIME_FUNCTIONS: [(&str, &str, &str); 5] = [
    ("void", "data_end", "void"),
    ("void", "join", "void"),
    ("void", "capture_dependences", "void"),
    ("long long", "interop", "long long, long long, long long, const char *"),
    ("void", "interop_end", "long long"),
];

pub fn rewrite_c(source: &SourceText, lowered: &Lowered) -> String {
    let plan = &lowered.plan;
    let mut edits = Edits::new(source);
    let (mut mappers, mut openings) = (Vec::new(), Vec::new());
    edits.insert(0, prelude(lowered));
    // Inner sites come later, and must close first.
    for site in plan.sites.iter().rev() {
        let directive = &lowered.module.directives[site.directive];
        // Marked as a system header, so that no warning option objects to it.
        let marker = line_marker(&source.locate(site.directive_span)) + " 3";
        if let Some(mapper) = &site.mapper {
            mappers.push((mapper.offset, mapper_function(plan, site, mapper, &directive.name, &marker)));
            continue;
        }
        let mut text = format!("{marker}\n{{\n");
        for line in site_lines(plan, site, directive) {
            let _ = writeln!(text, "{marker}\n{}{line}", if line.starts_with('#') { "" } else { "  " });
        }
        match directive.kind {
            DirectiveKind::Target(_) => {
                text += "  if (0) {";
                edits.insert(site.span.end, " } }".into());
            }
            DirectiveKind::Data if site.ends_with_block => {
                let _ = write!(text, "{marker}\n}} {}", guard(plan, site));
            }
            // An exception ends it too.
            DirectiveKind::Data if plan.is_cxx => {
                let _ = write!(text, "{marker}\n  {} {{ {}", guard(plan, site), device_views(plan, site));
                edits.insert(site.span.end, " } }".into());
            }
            DirectiveKind::Data => {
                let _ = write!(text, "{marker}\n  {{ {}", device_views(plan, site));
                edits.insert(site.span.end, format!(" }} {}data_end(); }}", plan.prefix));
            }
            _ => text += "}",
        }
        match site.directive_span {
            Span { start, end } if start == end => openings.push((start, format!("\n{text}"))),
            span => edits.replace(span, text),
        }
        if let Some(end) = site.chain_end {
            edits.insert(end, format!("\n{marker}\n{{ {}join(); }}", plan.prefix));
        }
    }
    // These come after whatever ends at the same place.
    mappers.into_iter().rev().chain(openings.into_iter().rev()).for_each(|(offset, text)| edits.insert(offset, text));
    for interop in &plan.interops {
        let marker = line_marker(&source.locate(interop.span)) + " 3";
        let lines = crate::interop::c_lines(source, interop, plan);
        edits.replace(interop.span, lines.iter().map(|line| format!("{marker}\n{line}\n")).collect());
    }
    for (span, text) in &plan.replaced {
        edits.replace(*span, text.clone());
    }
    let output = edits.apply(|offset, text| rename_views(plan, offset, text));
    let mut ending = String::new();
    for Export { variable, local_symbol, symbol } in &plan.exports {
        let attributes = format!("__attribute__((alias(\"{local_symbol}\"), visibility(\"hidden\")))");
        let _ = writeln!(ending, "extern __typeof__({variable}) {symbol} {attributes};");
    }
    plan.appendix.iter().for_each(|definition| _ = writeln!(ending, "{definition}"));
    output + &own_code(plan, &ending)
}

/// With C linkage, and marked as a system header.
fn own_code(plan: &HostPlan, text: &str) -> String {
    let (opening, closing) = if plan.is_cxx { ("extern \"C\" {\n", "}\n") } else { ("", "") };
    format!("# 1 \"<ompc>\" 3\n{opening}{text}{closing}")
}

/// Declares what the rewritten directives call.
fn prelude(Lowered { plan, module, .. }: &Lowered) -> String {
    let prefix = &plan.prefix;
    let mut declarations = format!("extern void {prefix}end(char *) __asm__(\"ompc_data_end\");\n");
    for (result, name, params) in RUNTIME_FUNCTIONS {
        let _ = writeln!(declarations, "extern {result} {prefix}{name}({params}) __asm__(\"ompc_{name}\");");
    }
    for site in &plan.sites {
        let context = if site.mapper.is_some() { "void *, " } else { "" };
        let _ = writeln!(declarations, "extern void {}({context}long long *);", module.directives[site.directive].name);
    }
    own_code(plan, &declarations) + &if plan.is_cxx { crate::cxx::prelude(plan) } else { String::new() }
}

/// Ends the data region when its block is left.
fn guard(HostPlan { prefix, .. }: &HostPlan, site: &HostSite) -> String {
    format!("char {prefix}guard{} __attribute__((cleanup({prefix}end), unused));", site.directive)
}

fn mapper_function(plan: &HostPlan, site: &HostSite, mapper: &HostMapper, glue: &str, marker: &str) -> String {
    let (prefix, inputs) = (&plan.prefix, plan.inputs_name());
    let (HostMapper { function, type_name, variable, .. }, count) = (mapper, site.inputs.len().max(1));
    let call = format!("{glue}({prefix}context, {inputs});");
    let body = replace_word(&evaluated_call(plan, site, call).join(" "), variable, &format!("(*{prefix}element)"));
    format!(
        "\n{marker}\n__attribute__((unused)) static void {function}(void *{prefix}context, {type_name} *{prefix}element) {{ \
         long long {inputs}[{count}]; {body} }}"
    )
}

/// Fills the inputs, and then makes `call`.
fn evaluated_call(plan: &HostPlan, site: &HostSite, call: String) -> Vec<String> {
    let inputs = plan.inputs_name();
    let line = |(index, input): (u32, &HostInput)| {
        let (value, own) = (render(&input.value, plan), format!("{inputs}[{index}]"));
        match (site.loops.iter().find(|it| it.counter == index || it.table == index), input.guard) {
            (Some(HostLoop { counter, table, trips, variables }), _) if *counter == index => {
                let (trips, row) = (render(trips, plan), 8 * table);
                let declare = |LoopVariable { type_name, name, value }: &LoopVariable| {
                    let type_name = if type_name.is_empty() { "int" } else { type_name };
                    format!(" {type_name} {name} = {};", render(value, plan))
                };
                format!(
                    "{inputs}[{table}] = (long long)__builtin_malloc({row} * {trips}); \
                     for ({own} = 0; {own} < {trips}; {own}++) {{{}",
                    variables.iter().map(declare).collect::<String>()
                )
            }
            (Some(HostLoop { counter, .. }), _) => {
                format!("__builtin_memcpy((char *){own} + {0} * {inputs}[{counter}], {inputs}, {0}); }}", 8 * index)
            }
            (None, Some(guard)) => format!("{own} = {inputs}[{guard}] ? {value} : 0;"),
            (None, None) => format!("{own} = {value};"),
        }
    };
    let frees = site.loops.iter().map(|it| format!("__builtin_free((void *){inputs}[{}]);", it.table));
    (0..).zip(&site.inputs).map(line).chain([call]).chain(frees).collect()
}

pub fn static_assert(plan: &HostPlan, condition: &str, message: &str) -> String {
    let keyword = if plan.is_cxx { "static_assert" } else { "_Static_assert" };
    format!("{keyword}({condition}, \"{}\");", message.replace('\\', "\\\\").replace('"', "\\\""))
}

fn site_lines(plan: &HostPlan, site: &HostSite, directive: &Directive) -> Vec<String> {
    let (inputs, function) = (plan.inputs_name(), &directive.name);
    let mut lines = vec![format!("long long {inputs}[{}];", site.inputs.len().max(1))];
    lines.extend(site.type_checks.iter().map(|check| crate::cxx::assertion(check, plan)));
    for check in &site.layout_checks {
        let (object, bytes) = (&check.object, check.bytes);
        let measure = match &check.member {
            Some(member) => format!("__builtin_offsetof(__typeof__({object}), {member})"),
            None => format!("sizeof({object})"),
        };
        lines.push(static_assert(
            plan,
            &format!("{measure} == {bytes}"),
            &format!("ompc lays out {object} differently"),
        ));
    }
    if !site.dependences.is_empty() {
        lines.extend(directive.nowait.then(|| format!("{}capture_dependences();", plan.prefix)));
        lines.extend([format!("#pragma omp task if(0) {}", site.dependences.join(" ")), "{}".into()]);
    }
    let call = evaluated_call(plan, site, format!("{function}({inputs});"));
    if site.task_reductions.is_empty() {
        lines.extend(call);
    } else {
        lines.push(format!("#pragma omp task if(0) default(shared) {}", site.task_reductions.join(" ")));
        lines.push(format!("{{ {} }}", call.join(" ")));
    }
    lines
}

fn render(value: &HostValue, plan: &HostPlan) -> String {
    match value {
        HostValue::Const(value) => format!("{value}LL"),
        HostValue::Input(index) => format!("{}[{index}]", plan.inputs_name()),
        HostValue::Integer(text) => format!("(long long)({text})"),
        HostValue::Truth(text) => format!("!!({text})"),
        HostValue::Bits(text, _) if plan.is_cxx => format!("{}bits({text})", plan.prefix),
        HostValue::Bits(text, ty) => {
            let (real, bits) = if *ty == Type::F32 { ("float", "unsigned") } else { ("double", "long long") };
            format!("(union {{ {real} real; {bits} bits; }}){{ {text} }}.bits")
        }
        HostValue::Address(text) if plan.is_cxx => format!("(long long)__builtin_addressof({text})"),
        HostValue::Address(text) => format!("(long long)&({text})"),
        HostValue::SizeOf(text) => format!("(long long)sizeof({text})"),
        HostValue::Binary(operator, left, right) => {
            format!("({} {operator} {})", render(left, plan), render(right, plan))
        }
        HostValue::Symbol(_) | HostValue::ElementAddress(..) | HostValue::Inquiry(..) | HostValue::DeviceKind(_) => {
            "ompc_fortran_only".into()
        }
    }
}

/// Declarations that make variables stand for device memory within a data region.
fn device_views(plan: &HostPlan, site: &HostSite) -> String {
    let declare = |view: &ompc_lower::plan::DeviceView| {
        let (name, address) = (&view.variable, format!("(void *){}[{}]", plan.inputs_name(), view.address));
        match view.kind {
            ViewKind::Object if plan.is_cxx => {
                format!("__typeof__({name}) &{name} = *(__typeof__({name}) *){address}; ")
            }
            ViewKind::Object => {
                format!("__typeof__({name}) *{}view{}_{name} = {address}; ", plan.prefix, site.directive)
            }
            _ => format!("__typeof__({name}) {name} = (__typeof__({name})){address}; "),
        }
    };
    site.device_views.iter().map(declare).collect()
}

/// C has no references, so within `use_device_addr` each use of the name becomes a dereference.
fn rename_views(plan: &HostPlan, offset: usize, text: &str) -> String {
    let is_inside =
        |site: &&HostSite| Span::new(site.directive_span.end, site.span.end).contains(Span::new(offset, offset + 1));
    let mut text = text.to_string();
    for site in plan.sites.iter().rev().filter(|site| !site.device_views.is_empty() && !plan.is_cxx).filter(is_inside) {
        for view in site.device_views.iter().filter(|view| matches!(view.kind, ViewKind::Object)) {
            text = replace_word(
                &text,
                &view.variable,
                &format!("(*{}view{}_{})", plan.prefix, site.directive, view.variable),
            );
        }
    }
    text
}

/// Leaves literals and member names alone.
fn replace_word(text: &str, word: &str, replacement: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let (mut output, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' | '\'' => {
                let mut escaped = true;
                let mut closes = |c: char| {
                    !std::mem::replace(&mut escaped, false)
                        && (c == first || {
                            escaped = c == '\\';
                            false
                        })
                };
                rest.find(&mut closes).map_or(rest.len(), |end| end + 1)
            }
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let is_member = output.trim_end().ends_with('.') || output.trim_end().ends_with("->");
        output += if rest[..length] == *word && !is_member { replacement } else { &rest[..length] };
        rest = &rest[length..];
    }
    output
}

#[cfg(test)]
mod tests {
    #[test]
    fn renaming_skips_members_and_literals() {
        assert_eq!(
            super::replace_word(r#"f(h, s.h, p -> h, "\"h", hh, h[1])"#, "h", "X"),
            r#"f(X, s.h, p -> h, "\"h", hh, X[1])"#
        );
    }
}
