//! Rewriting Fortran, in its own source form.
//!
//! Each directive becomes a BLOCK. A region's body stays, under `if (.false.)`, so that the host compiler
//! still checks it, and its labels, FORMATs and implicitly typed names still exist.

use std::collections::BTreeSet;

use ompc_ir::{Directive, DirectiveKind};
use ompc_lower::Lowered;
use ompc_lower::plan::{
    HostLoop, HostPlan, HostSite, HostValue, LoopVariable, PrintedItem, Printer, PrinterAction, ViewKind,
};
use ompc_parse::fortran::Form;
use ompc_source::{SourceText, Span, line_marker};

use crate::edits::Edits;

pub const FORTRAN_MODULE: &str = include_str!("ompc_host.f90");

/// The last column of a generated line, which suits either form at its standard width.
const WIDTH: usize = 70;

/// The statements that replace one directive.
struct Writer<'a> {
    plan: &'a HostPlan,
    /// What they use of [`FORTRAN_MODULE`].
    imports: BTreeSet<&'static str>,
}

pub fn rewrite_fortran(source: &SourceText, lowered: &Lowered, form: Form) -> String {
    let plan = &lowered.plan;
    let mut edits = Edits::new(source);
    let layout = |span: Span, statements: &[String]| {
        let marker = line_marker(&source.locate(span));
        statements.iter().map(|statement| format!("{marker}\n{}\n", wrap(statement, form))).collect::<String>()
    };
    let end_of_line = |offset: usize| offset + source.text()[offset..].find('\n').unwrap_or(0);
    let mut openings = Vec::new();
    // Inner sites come later, and must close first.
    for site in plan.sites.iter().rev() {
        let directive = &lowered.module.directives[site.directive];
        let (mut opening, mut closing) = Writer { plan, imports: BTreeSet::new() }.site(site, directive);
        let labelled = |labels: &[(Span, u32)], at: Span| {
            labels.iter().find(|it| it.0 == at).map(|(_, label)| format!("{label} continue"))
        };
        match directive.kind {
            DirectiveKind::Target(_) => _ = opening.splice(0..0, labelled(&plan.start_labels, site.directive_span)),
            DirectiveKind::Data => _ = closing.splice(0..0, labelled(&plan.end_labels, site.span)),
            _ => {}
        }
        let line_end = end_of_line(site.span.end);
        let mut replaced = site.directive_span;
        if let Some(label) = site.shared_label {
            // No block can close between the ends of two loops that share a label, so this body has to go.
            opening.splice(opening.len() - 1.., [format!("{label} continue")]);
            (replaced, closing) = (Span::new(site.span.start, line_end), Vec::new());
        }
        openings.push((replaced, layout(site.directive_span, &opening)));
        if !closing.is_empty() {
            edits.insert(line_end, format!("\n{}", layout(Span::new(line_end, line_end), &closing)));
        }
        if let Some(end) = site.chain_end.map(end_of_line) {
            edits.insert(end, format!("\n{}", layout(Span::new(end, end), &plain_call(plan, "join"))));
        }
    }
    // Several may stand before one line.
    openings.into_iter().rev().for_each(|(span, text)| edits.replace(span, text));
    for interop in &plan.interops {
        edits
            .replace(interop.span, layout(interop.span, &crate::interop::fortran_lines(source, interop, &plan.prefix)));
    }
    for (span, text) in &plan.replaced {
        edits.replace(*span, layout(*span, &text.lines().map(String::from).collect::<Vec<_>>()));
    }
    let printers = plan.printers.iter().map(|printer| layout(printer.span, &printer_procedure(printer)));
    edits.apply(|_, text| text.to_string()) + &printers.collect::<String>()
}

/// Calls a procedure of [`FORTRAN_MODULE`] that takes nothing.
fn plain_call(plan: &HostPlan, name: &str) -> [String; 4] {
    let local = format!("{}{name}", plan.prefix);
    ["block".into(), format!("use ompc_host, only: {local} => {name}"), format!("call {local}()"), "end block".into()]
}

impl Writer<'_> {
    fn import(&mut self, name: &'static str) -> String {
        self.imports.insert(name);
        format!("{}{name}", self.plan.prefix)
    }

    fn input(&self, index: u32) -> String {
        format!("{}({})", self.plan.inputs_name(), index + 1)
    }

    /// What goes before the directive's body, and what after.
    fn site(mut self, site: &HostSite, directive: &Directive) -> (Vec<String>, Vec<String>) {
        let (function, kind) = (&directive.name, directive.kind);
        let (inputs, call) = (self.plan.inputs_name(), format!("{}call{}", self.plan.prefix, site.directive));
        let mut lines = vec![
            // Only a TARGET in an interface body tells gfortran that later calls may use the addresses passed here.
            "interface".into(),
            format!("subroutine {call}(inputs) bind(c, name='{function}')"),
            "use, intrinsic :: iso_c_binding, only: c_int64_t".into(),
            "integer(c_int64_t), target :: inputs(*)".into(),
            "end subroutine".into(),
            "end interface".into(),
            format!("integer(8) :: {inputs}({})", site.inputs.len().max(1)),
        ];
        lines
            .extend(site.loops.iter().map(|it| format!("integer(8), allocatable, target :: {}(:, :)", self.table(it))));
        for check in &site.layout_checks {
            let size = format!("{}({}, 8)", self.import("storage_size"), check.object);
            lines
                .push(format!("if ({size} /= {}_8) error stop 'ompc lays out this type differently'", 8 * check.bytes));
        }
        if !site.dependences.is_empty() {
            lines.extend(directive.nowait.then(|| format!("call {}()", self.import("capture_dependences"))));
            lines.extend([format!("!$omp task if(.false.) {}", site.dependences.join(" ")), "!$omp end task".into()]);
        }
        if !site.task_reductions.is_empty() {
            lines.push(format!("!$omp task if(.false.) default(shared) {}", site.task_reductions.join(" ")));
        }
        for (index, input) in (0..).zip(&site.inputs) {
            if let Some(found) = site.loops.iter().find(|it| it.counter == index || it.table == index) {
                lines.extend(if found.counter == index { self.open_loop(found) } else { self.close_loop(found) });
                continue;
            }
            let assignment = format!("{} = {}", self.input(index), self.render(&input.value));
            match input.guard {
                Some(guard) => lines.extend([
                    format!("{} = 0", self.input(index)),
                    format!("if ({} /= 0) {assignment}", self.input(guard)),
                ]),
                None => lines.push(assignment),
            }
        }
        lines.push(format!("call {call}({inputs})"));
        lines.extend(site.task_reductions.first().map(|_| "!$omp end task".into()));
        let mut closing = Vec::new();
        match kind {
            DirectiveKind::Target(_) => {
                lines.extend(["end block".into(), "if (.false.) then".into()]);
                closing.push("end if".into());
            }
            DirectiveKind::Data if !site.device_views.is_empty() => {
                lines.extend(self.device_views(site));
                closing.extend(["end block".into(), format!("call {}()", self.import("data_end")), "end block".into()]);
            }
            DirectiveKind::Data => {
                lines.push("end block".into());
                closing.extend(plain_call(self.plan, "data_end"));
            }
            _ => lines.push("end block".into()),
        }
        let renames: Vec<String> =
            self.imports.iter().map(|name| format!("{}{name} => {name}", self.plan.prefix)).collect();
        // A BLOCK that comes first in a host construct would be taken for all of its body.
        lines.splice(0..0, ["continue".into(), "block".into(), format!("use ompc_host, only: {}", renames.join(", "))]);
        (lines, closing)
    }

    fn table(&self, HostLoop { table, .. }: &HostLoop) -> String {
        format!("{}table{table}", self.plan.prefix)
    }

    fn open_loop(&mut self, host_loop: &HostLoop) -> Vec<String> {
        let (counter, trips) = (self.input(host_loop.counter), self.render(&host_loop.trips));
        let mut lines = vec![
            format!("allocate({}({}, 0:{trips} - 1))", self.table(host_loop), host_loop.table),
            format!("{counter} = 0"),
            format!("do while ({counter} < {trips})"),
            "block".into(),
        ];
        for LoopVariable { type_name, name, .. } in &host_loop.variables {
            lines.push(format!("{} :: {name}", if type_name.is_empty() { "integer" } else { type_name }));
        }
        for LoopVariable { name, value, .. } in &host_loop.variables {
            lines.push(format!(
                "{name} = {}({}, {}({name}))",
                self.import("int"),
                self.render(value),
                self.import("kind")
            ));
        }
        lines
    }

    fn close_loop(&mut self, host_loop: &HostLoop) -> Vec<String> {
        let (counter, table) = (self.input(host_loop.counter), self.table(host_loop));
        vec![
            "end block".into(),
            format!("{table}(:, {counter}) = {}(:{})", self.plan.inputs_name(), host_loop.table),
            format!("{counter} = {counter} + 1"),
            "end do".into(),
            format!("{} = {}({table})", self.input(host_loop.table), self.import("loc")),
        ]
    }

    /// Opens a block in which variables stand for device memory.
    fn device_views(&mut self, site: &HostSite) -> Vec<String> {
        let (mut declarations, mut statements) = (vec!["block".to_string()], Vec::new());
        for (index, view) in site.device_views.iter().enumerate() {
            let (name, flat) = (&view.variable, format!("{}view{index}", self.plan.prefix));
            let address =
                format!("{}({}, {})", self.import("transfer"), self.input(view.address), self.import("c_null_ptr"));
            let ViewKind::Array { type_spec, bounds } = &view.kind else {
                declarations.push(format!("type({}) :: {name}", self.import("c_ptr")));
                statements.push(format!("{name} = {address}"));
                continue;
            };
            let to_pointer = self.import("c_f_pointer");
            if bounds.is_empty() {
                declarations.push(format!("{type_spec}, pointer :: {name}"));
                statements.push(format!("call {to_pointer}({address}, {name})"));
                continue;
            }
            let (lowers, extents): (Vec<_>, Vec<_>) =
                bounds.iter().map(|(lower, extent)| (self.render(lower) + ":", self.render(extent))).unzip();
            declarations.push(format!(
                "{type_spec}, pointer, contiguous, dimension({}) :: {name}, {flat}",
                vec![":"; bounds.len()].join(",")
            ));
            statements.push(format!("call {to_pointer}({address}, {flat}, [{}])", extents.join(", ")));
            statements.push(format!("{name}({}) => {flat}", lowers.join(", ")));
        }
        [declarations, statements].concat()
    }

    fn flag(&mut self, condition: String) -> String {
        format!("{}(1_8, 0_8, {condition})", self.import("merge"))
    }

    fn render(&mut self, value: &HostValue) -> String {
        match value {
            HostValue::Const(value @ ..0) => format!("({value}_8)"),
            HostValue::Const(value) => format!("{value}_8"),
            HostValue::Input(index) => self.input(*index),
            HostValue::Integer(text) => format!("{}({text}, 8)", self.import("int")),
            HostValue::Truth(text) => self.flag(text.clone()),
            HostValue::Bits(text, ty) => format!("{}({text}, 0_{})", self.import("transfer"), ty.size()),
            HostValue::Address(text) => format!("{}({text})", self.import("loc")),
            HostValue::ElementAddress(text, subscripts) => {
                let subscripts: Vec<String> = subscripts.iter().map(|subscript| self.render(subscript)).collect();
                format!("{}({text}({}))", self.import("loc"), subscripts.join(", "))
            }
            HostValue::Inquiry(function @ ("allocated" | "associated" | "present"), text, _) => {
                let inquiry = format!("{}({text})", self.import(function));
                self.flag(inquiry)
            }
            HostValue::Inquiry(function, text, dim) => {
                format!(
                    "{}({text}{}, kind=8)",
                    self.import(function),
                    dim.map_or(String::new(), |dim| format!(", {}", dim + 1))
                )
            }
            HostValue::Binary('>', left, right) => {
                let comparison = format!("{} > {}", self.render(left), self.render(right));
                self.flag(comparison)
            }
            HostValue::Binary(operator, left, right) => {
                format!("({} {operator} {})", self.render(left), self.render(right))
            }
            HostValue::DeviceKind(device) => {
                let device = device.clone().unwrap_or_else(|| format!("{}()", self.import("default_device")));
                format!("{}({}({device}, 4))", self.import("device_kind"), self.import("int"))
            }
            HostValue::SizeOf(_) | HostValue::Symbol(_) => "ompc_c_only".into(),
        }
    }
}

/// An external procedure that the runtime calls with the items of a kernel's output statement.
fn printer_procedure(printer: &Printer) -> Vec<String> {
    let Printer { symbol, action, items, .. } = printer;
    let mut lines =
        vec![format!("subroutine {symbol}(items, lengths) bind(c)"), "use, intrinsic :: iso_c_binding".into()];
    lines.extend(["type(c_ptr) :: items(*)".into(), "integer(c_int64_t) :: lengths(*)".into()]);
    let (mut statements, mut names) = (Vec::new(), Vec::new());
    for (number, item) in (1..).zip(items) {
        let (declaration, shape) = match item {
            PrintedItem::Text => (format!("character(len=lengths({number})), pointer :: item{number}"), String::new()),
            PrintedItem::Values { type_spec, size } => {
                (format!("{type_spec}, pointer :: item{number}(:)"), format!(", [lengths({number})/{size}]"))
            }
        };
        lines.push(declaration);
        statements.push(format!("call c_f_pointer(items({number}), item{number}{shape})"));
        names.push(format!("item{number}"));
    }
    statements.push(match *action {
        PrinterAction::Write { unit, formatted, advance } => {
            let format = if formatted { names.remove(0) } else { "*".into() };
            format!(
                "write({}, {format}{}) {}",
                unit.map_or("*".into(), |unit| unit.to_string()),
                if advance { "" } else { ", advance='no'" },
                names.join(", ")
            )
        }
        PrinterAction::Stop { is_error } => {
            let code = items
                .first()
                .map_or("", |item| if matches!(item, PrintedItem::Text) { "item1" } else { "int(item1(1), 4)" });
            format!("{}stop {code}", if is_error { "error " } else { "" })
        }
    });
    [lines, statements, vec!["end subroutine".into()]].concat()
}

/// A statement or directive as continued lines. A literal is split only if it cannot fit a line.
fn wrap(statement: &str, form: Form) -> String {
    let digits = statement.bytes().take_while(u8::is_ascii_digit).count();
    let (start, mut rest) = match statement.strip_prefix("!$omp ") {
        Some(rest) => ("!$omp", rest),
        None => (&statement[..digits], statement[digits..].trim_start()),
    };
    let mut text = format!("{start:6}");
    loop {
        let mut end = rest.floor_char_boundary(WIDTH - 6);
        if end < rest.len() {
            let in_literal = rest[..end].matches('\'').count() % 2 == 1;
            end = rest[..end].rfind(if in_literal { '\'' } else { ' ' }).filter(|&gap| gap > 0).unwrap_or(end);
        }
        text += &rest[..end];
        rest = &rest[end..];
        if rest.is_empty() {
            return text;
        }
        text += &format!("{}\n{:5}&", if form == Form::Free { "&" } else { "" }, if digits > 0 { "" } else { start });
    }
}
