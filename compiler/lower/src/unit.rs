//! The module under construction, and what has gone wrong so far.

use std::collections::HashMap;

use ompc_ir::{self as ir, FuncId, GlobalId, MessageId, Storage};
use ompc_source::{Diagnostic, Fault, Severity, SourceText, Span};

use crate::Lowered;
use crate::plan::HostPlan;

/// Real code takes well under one step for each byte of its text. Some inputs would take 2^n for n levels of nesting.
const FREE_STEPS: usize = 500_000;
const STEPS_PER_BYTE: usize = 10;

pub struct Unit<'a> {
    pub source: &'a SourceText,
    pub module: ir::Module,
    pub plan: HostPlan,
    pub summary: ompc_summary::Summary,
    /// Sets this unit's file-local names apart from every other's.
    pub tag: String,
    pub sanitize: bool,
    pub marks_lines: bool,
    functions: HashMap<String, FuncId>,
    globals: HashMap<String, GlobalId>,
    used_names: HashMap<String, u32>,
    faults: Vec<(Severity, Fault)>,
    steps_left: usize,
    exhaustion: Option<Fault>,
}

impl<'a> Unit<'a> {
    pub fn new(source: &'a SourceText) -> Unit<'a> {
        let file = source.locate(Span::default()).file;
        // Line markers name folders that differ from one machine to the next.
        let code: String = source.text().split_inclusive('\n').filter(|line| !line.starts_with("# ")).collect();
        let tag = format!("{:012x}", ir::stable_hash([&*file, &code].concat().as_bytes()) >> 16);
        let lower_case = code.to_ascii_lowercase().replace(' ', "");
        let mut prefix = "ompc_".to_string();
        for number in 1.. {
            if !lower_case.contains(&prefix) {
                break;
            }
            prefix = format!("ompc{number}_");
        }
        Unit {
            source,
            module: ir::Module::default(),
            plan: HostPlan { prefix, ..HostPlan::default() },
            summary: ompc_summary::Summary::default(),
            tag,
            sanitize: false,
            marks_lines: false,
            functions: HashMap::new(),
            globals: HashMap::new(),
            used_names: HashMap::new(),
            faults: Vec::new(),
            steps_left: FREE_STEPS + STEPS_PER_BYTE * code.len(),
            exhaustion: None,
        }
    }

    pub fn report(&mut self, severity: Severity, fault: Fault) {
        if !self.faults.iter().any(|(_, earlier)| earlier.span == fault.span && earlier.message == fault.message) {
            self.faults.push((severity, fault));
        }
    }

    pub fn error(&mut self, fault: Fault) {
        self.report(Severity::Error, fault);
    }

    /// Counts a step of lowering. Running out fails the file, even where a caller would pass over the fault.
    pub fn step(&mut self, span: Span) -> Result<(), Fault> {
        if let Some(left) = self.steps_left.checked_sub(1) {
            self.steps_left = left;
            return Ok(());
        }
        let fault = Fault::new("limit", span, "this expands to too much code").with_note("keep its parts in variables");
        let fault = self.exhaustion.get_or_insert(fault).clone();
        self.error(fault.clone());
        Err(fault)
    }

    /// Lets `survey` lower what it likes into a unit that is then dropped.
    pub fn on_scratch<'s, T>(&mut self, survey: impl FnOnce(&mut Unit<'s>) -> T) -> T
    where
        'a: 's,
    {
        let mut scratch = Unit::new(self.source);
        let result = survey(&mut scratch);
        scratch.exhaustion.into_iter().for_each(|fault| self.error(fault));
        result
    }

    pub fn has_errors(&self) -> bool {
        self.faults.iter().any(|(severity, _)| *severity == Severity::Error)
    }

    /// A symbol that says where it comes from, and that no other in the program has.
    pub fn unique_symbol(&mut self, owner: &str, span: Span) -> String {
        let owner: String = owner.chars().take(32).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        let stem = format!("ompc_{owner}_l{}", self.source.locate(span).line);
        let uses = self.used_names.entry(stem.clone()).or_default();
        *uses += 1;
        if *uses == 1 { format!("{stem}_{}", self.tag) } else { format!("{stem}_{uses}_{}", self.tag) }
    }

    pub fn find_function(&self, name: &str) -> Option<FuncId> {
        self.functions.get(name).copied()
    }

    /// Adds `function`, or puts it in the place of the one that has its name.
    pub fn add_function(&mut self, function: ir::Function) -> FuncId {
        if let Some(id) = self.find_function(&function.name) {
            self.module.functions[id] = function;
            return id;
        }
        self.functions.insert(function.name.clone(), self.module.functions.next_key());
        self.module.functions.push(function)
    }

    pub fn find_global(&self, name: &str) -> Option<GlobalId> {
        self.globals.get(name).copied()
    }

    pub fn add_global(&mut self, global: ir::Global) -> GlobalId {
        *self.globals.entry(global.name.clone()).or_insert_with(|| self.module.globals.push(global))
    }

    pub fn constant(&mut self, bytes: Vec<u8>, align: u32) -> GlobalId {
        let name = format!("constant.{:x}.{}.{align}", ir::stable_hash(&bytes), bytes.len());
        let (size, source_name) = (bytes.len() as u64, "constant".to_string());
        self.add_global(ir::Global { name, source_name, size, align, storage: Storage::Constant(bytes) })
    }

    /// Storage that starts as zero, of which a device has one however many units ask for it.
    pub fn zeroed_global(&mut self, name: &str, size: u64) -> GlobalId {
        let init = ir::Initializer::Data { bytes: Vec::new(), relocations: Vec::new() };
        let storage = Storage::Device { init, host: None, declared: None };
        self.add_global(ir::Global { name: name.into(), source_name: name.into(), size, align: 8, storage })
    }

    pub fn message(&mut self, kind: ir::MessageKind, span: Span) -> MessageId {
        self.module.messages.push(ir::Message { kind, location: self.source.locate(span) })
    }

    /// The marker to put before a statement, if one is wanted.
    pub fn line(&self, span: Span) -> Option<ir::Stmt> {
        (self.marks_lines && span != Span::default()).then(|| ir::Stmt::Line(self.source.locate(span)))
    }

    /// Hides from the host compiler each of `directives` that lies within `span`, past its start.
    pub fn hide_directives(&mut self, directives: &[Span], span: Span) {
        let first = directives.partition_point(|directive| directive.start <= span.start);
        let inside = directives[first..].iter().take_while(|directive| directive.end <= span.end);
        self.plan.replaced.extend(inside.map(|&directive| (directive, String::new())));
    }

    /// Lets `lower` add to this module from other source text, and gives back its faults.
    pub fn with_source<'s>(&mut self, source: &'s SourceText, lower: impl FnOnce(&mut Unit<'s>)) -> Vec<Fault> {
        let mut other = Unit::new(source);
        let mut swap = |other: &mut Unit| {
            std::mem::swap(&mut self.module, &mut other.module);
            std::mem::swap(&mut self.functions, &mut other.functions);
            std::mem::swap(&mut self.globals, &mut other.globals);
        };
        swap(&mut other);
        lower(&mut other);
        swap(&mut other);
        other.faults.into_iter().map(|(_, fault)| fault).collect()
    }

    pub fn finish(mut self) -> Lowered {
        if !self.has_errors() {
            crate::c::supply_library(&mut self);
            crate::writes::note_written_arguments(&mut self.module);
        }
        self.faults.sort_by_key(|(_, fault)| fault.span);
        let diagnostics = self.faults.into_iter().map(|(severity, fault)| fault.into_diagnostic(severity, self.source));
        let mut diagnostics: Vec<_> = diagnostics.collect();
        if !diagnostics.iter().any(Diagnostic::is_error) {
            diagnostics.extend(mismatched_calls(&self.module));
        }
        Lowered { diagnostics, module: self.module, plan: self.plan, summary: self.summary, nonstandard: Vec::new() }
    }
}

/// Without a prototype, or with a wrong one, a call is lowered before its callee's real signature is known.
fn mismatched_calls(module: &ir::Module) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for function in module.functions.values() {
        ir::walk(function.statements(), &mut |stmt| {
            let ir::Stmt::Call { result, callee: ir::Callee::Direct(callee), args, location } = stmt else { return };
            let (callee, types) = (&module.functions[*callee], args.iter().map(|&arg| function.type_of(arg)));
            if !types.eq(callee.signature().0)
                || result.is_some_and(|local| Some(function.local_type(local)) != callee.result)
            {
                let text = format!("this call does not match the parameters or result of `{}`", callee.source_name);
                errors.push(Diagnostic::new(Severity::Error, "signature-mismatch", location, text));
            }
        });
    }
    errors
}
