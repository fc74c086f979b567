//! What the host source must do in place of its device directives.
//!
//! Strings here are fragments of the user's own source, which the host compiler will evaluate.

use ompc_ir::Type;
use ompc_source::Span;

#[derive(Debug, Default)]
pub struct HostPlan {
    /// Starts every name that ompc adds to the source, and none of the user's.
    pub prefix: String,
    pub is_cxx: bool,
    pub sites: Vec<HostSite>,
    pub interops: Vec<HostInterop>,
    /// Directives that the host compiler must not see, and what it sees instead.
    pub replaced: Vec<(Span, String)>,
    /// Labels that move from a Fortran statement to just before the region that starts at this gap.
    pub start_labels: Vec<(Span, u32)>,
    /// Labels that Fortran's jumps need just before the ends of the data regions at these spans.
    pub end_labels: Vec<(Span, u32)>,
    pub exports: Vec<Export>,
    /// Definitions to add at the end of a C file.
    pub appendix: Vec<String>,
    pub printers: Vec<Printer>,
    pub requires_unified_memory: bool,
}

impl HostPlan {
    /// Whether the host compiler is already kept from seeing this directive.
    pub fn hides(&self, directive: Span) -> bool {
        let sites = self.sites.iter().map(|site| site.directive_span).chain(self.interops.iter().map(|it| it.span));
        sites.chain(self.replaced.iter().map(|&(span, _)| span)).any(|span| span.contains(directive))
    }

    /// The array that holds a site's inputs.
    pub fn inputs_name(&self) -> String {
        format!("{}in", self.prefix)
    }
}

/// A file-local variable that glue must reach.
#[derive(Debug)]
pub struct Export {
    pub variable: String,
    pub local_symbol: String,
    pub symbol: String,
}

/// One device directive.
#[derive(Debug, Default)]
pub struct HostSite {
    /// Index into the module's directives.
    pub directive: usize,
    /// Empty where the source has no directive for it.
    pub directive_span: Span,
    /// From the directive to the end of the construct.
    pub span: Span,
    pub inputs: Vec<HostInput>,
    pub loops: Vec<HostLoop>,
    /// `depend` clauses to wait for first.
    pub dependences: Vec<String>,
    /// Sizes and offsets that ompc assumed, for the host compiler to confirm.
    pub layout_checks: Vec<LayoutCheck>,
    /// In C++, what else ompc assumed.
    pub type_checks: Vec<TypeCheck>,
    pub device_views: Vec<DeviceView>,
    /// The label on which a Fortran region's loop ends, if a host loop around it ends there too.
    pub shared_label: Option<u32>,
    /// `in_reduction` clauses, for a task around the directive.
    pub task_reductions: Vec<String>,
    pub mapper: Option<HostMapper>,
    /// A C data region that ends with the block around it, however that is left.
    pub ends_with_block: bool,
    /// On the first region of a chain: where its last statement ends, and the host must wait.
    pub chain_end: Option<usize>,
}

/// One `interop` directive.
#[derive(Debug)]
pub struct HostInterop {
    pub span: Span,
    pub device: Option<String>,
    pub dependences: Vec<String>,
    pub nowait: bool,
    pub actions: Vec<InteropAction>,
}

#[derive(Debug)]
pub struct InteropAction {
    pub variable: String,
    /// As [`ompc_abi::interop`] has it.
    pub code: u32,
}

/// Evaluates the inputs between `counter` and `table` once for each trip, and copies all those before `table` to a
/// new row each time. `table` gets the address of the rows.
#[derive(Debug)]
pub struct HostLoop {
    pub counter: u32,
    pub table: u32,
    pub trips: HostValue,
    pub variables: Vec<LoopVariable>,
}

/// An iterator, which the inputs of its loop may name.
#[derive(Debug)]
pub struct LoopVariable {
    /// Empty for the default integer.
    pub type_name: String,
    pub name: String,
    pub value: HostValue,
}

/// The host function that a `declare mapper` becomes.
#[derive(Debug)]
pub struct HostMapper {
    pub function: String,
    pub type_name: String,
    pub variable: String,
    /// Where in the source the function goes.
    pub offset: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HostInput {
    pub value: HostValue,
    /// The input is zero, and `value` is not evaluated, unless this earlier input is non-zero.
    pub guard: Option<u32>,
}

/// A 64-bit word.
#[derive(Clone, Debug, PartialEq)]
pub enum HostValue {
    Const(i64),
    Input(u32),
    /// An integer or pointer expression.
    Integer(String),
    /// One or zero.
    Truth(String),
    /// A scalar's representation, in the word's low bytes.
    Bits(String, Type),
    Address(String),
    /// The address of a linker symbol, which only glue evaluates.
    Symbol(String),
    /// The address of an array's element.
    ElementAddress(String, Vec<HostValue>),
    SizeOf(String),
    /// A Fortran inquiry function of a variable, perhaps along a dimension.
    Inquiry(&'static str, String, Option<usize>),
    /// The bit of `device_kind` for the device with this number, or else for the default one.
    DeviceKind(Option<String>),
    /// One of `+ - * /`, or `>` for one or zero.
    Binary(char, Box<HostValue>, Box<HostValue>),
}

impl HostValue {
    pub fn with(self, operator: char, right: HostValue) -> HostValue {
        use HostValue::Const;
        match (self, operator, right) {
            (Const(a), '+', Const(b)) => Const(a.wrapping_add(b)),
            (Const(a), '-', Const(b)) => Const(a.wrapping_sub(b)),
            (Const(a), '*', Const(b)) => Const(a.wrapping_mul(b)),
            (Const(a), '/', Const(b)) if b != 0 => Const(a.wrapping_div(b)),
            (Const(a), '>', Const(b)) => Const(i64::from(a > b)),
            (Const(0), '*', _) | (_, '*', Const(0)) => Const(0),
            (value, '+' | '-', Const(0)) | (value, '*' | '/', Const(1)) => value,
            (Const(0), '+', value) | (Const(1), '*', value) => value,
            (left, _, right) => HostValue::Binary(operator, Box::new(left), Box::new(right)),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct LayoutCheck {
    pub object: String,
    /// With a member, `bytes` is its offset; without, the object's size.
    pub member: Option<String>,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TypeCheck {
    pub object: String,
    pub assumption: Assumption,
}

/// Qualifiers and references are left out.
#[derive(Clone, Debug, PartialEq)]
pub enum Assumption {
    /// A fundamental type, as C++ spells it.
    Exactly(String),
    Enum,
    Pointer,
    Array(u64),
    /// With whether it is free of constructors and the like.
    Record {
        is_plain: bool,
    },
    /// An integer constant.
    Value(i64),
    /// The object is a word that names no member of this class.
    NoMemberOf(String),
}

/// Within a data region, `variable` stands for device memory at the address left in an input.
#[derive(Clone, Debug)]
pub struct DeviceView {
    pub variable: String,
    pub address: u32,
    pub kind: ViewKind,
}

#[derive(Clone, Debug)]
pub enum ViewKind {
    /// The variable is a C pointer or `c_ptr` with this value.
    Pointer,
    /// A C variable lives there.
    Object,
    /// A Fortran variable of this declared type lives there, with these lower bounds and extents.
    Array { type_spec: String, bounds: Vec<(HostValue, HostValue)> },
}

/// A host procedure that carries out a Fortran output statement for a kernel.
#[derive(Clone, Debug)]
pub struct Printer {
    pub symbol: String,
    pub action: PrinterAction,
    pub items: Vec<PrintedItem>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PrinterAction {
    /// With `formatted`, the first item is the format.
    Write {
        unit: Option<i64>,
        formatted: bool,
        advance: bool,
    },
    Stop {
        is_error: bool,
    },
}

#[derive(Clone, Debug)]
pub enum PrintedItem {
    Text,
    /// Any number of values of this declared type and size.
    Values {
        type_spec: String,
        size: u64,
    },
}
