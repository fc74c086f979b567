//! Straight-line LLVM IR that reads the same for one number and for a vector of them.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::ops;

pub struct Lanes {
    /// One means a scalar.
    pub width: u32,
    text: RefCell<String>,
    names: Cell<u32>,
}

/// The same value in each lane, or the result of an instruction.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    lanes: &'a Lanes,
    element: &'static str,
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    Bits(u64),
    Named(u32),
}

impl Lanes {
    pub fn new(width: u32) -> Lanes {
        Lanes { width, text: RefCell::default(), names: Cell::new(0) }
    }

    pub fn of(&self, element: &str) -> String {
        if self.width == 1 { element.into() } else { format!("<{} x {element}>", self.width) }
    }

    pub fn line(&self, line: &str) {
        let _ = writeln!(self.text.borrow_mut(), "  {line}");
    }

    pub fn instruction(&self, element: &'static str, text: &str) -> Value<'_> {
        let name = self.names.replace(self.names.get() + 1);
        self.line(&format!("%v{name} = {text}"));
        Value { lanes: self, element, source: Source::Named(name) }
    }

    pub fn finish(self) -> String {
        self.text.into_inner()
    }
}

pub trait Operand<'a>: Copy {
    fn beside(self, other: Value<'a>) -> Value<'a>;
}

impl<'a> Operand<'a> for Value<'a> {
    fn beside(self, _: Value<'a>) -> Value<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Value<'a>) -> Value<'a> {
        Value { element: "double", source: Source::Bits(self.to_bits()), ..other }
    }
}

impl<'a> Operand<'a> for u64 {
    fn beside(self, other: Value<'a>) -> Value<'a> {
        Value { element: "i64", source: Source::Bits(self), ..other }
    }
}

impl<'a> Value<'a> {
    fn name(self) -> String {
        let constant = match self.source {
            Source::Named(name) => return format!("%v{name}"),
            Source::Bits(bits) if self.element == "double" => format!("0x{bits:016X}"),
            Source::Bits(bits) => (bits as i64).to_string(),
        };
        if self.lanes.width == 1 { constant } else { format!("splat ({} {constant})", self.element) }
    }

    pub fn typed(self) -> String {
        format!("{} {}", self.lanes.of(self.element), self.name())
    }

    fn apply(self, op: &str, result: &'static str, other: impl Operand<'a>) -> Value<'a> {
        self.lanes.instruction(result, &format!("{op} {}, {}", self.typed(), other.beside(self).name()))
    }

    pub fn cast(self, op: &str, to: &'static str) -> Value<'a> {
        self.lanes.instruction(to, &format!("{op} {} to {}", self.typed(), self.lanes.of(to)))
    }

    pub fn bits(self) -> Value<'a> {
        self.cast("bitcast", "i64")
    }

    pub fn as_double(self) -> Value<'a> {
        self.cast("bitcast", "double")
    }

    pub fn magnitude(self) -> Value<'a> {
        (self.bits() & (u64::MAX >> 1)).as_double()
    }

    /// Compares bits as signed numbers, which orders doubles that are not negative and raises no exception.
    pub fn is_below(self, other: impl Operand<'a>) -> Value<'a> {
        self.bits().apply("icmp slt", "i1", other.beside(self).bits())
    }

    pub fn select(self, then: Value<'a>, otherwise: Value<'a>) -> Value<'a> {
        self.lanes
            .instruction(then.element, &format!("select {}, {}, {}", self.typed(), then.typed(), otherwise.typed()))
    }

    /// Goes on only if this holds in every lane.
    pub fn or_go_to(self, label: &str) {
        let (lanes, mut all) = (self.lanes, self.name());
        if lanes.width > 1 {
            let reduce = format!("call i1 @llvm.vector.reduce.and.v{}i1({})", lanes.width, self.typed());
            all = lanes.instruction("i1", &reduce).name();
        }
        let next = format!("after{}", lanes.names.get());
        lanes.line(&format!("br i1 {all}, label %{next}, label %{label}\n{next}:"));
    }
}

/// No operation has a flag, so LLVM may neither fuse nor reorder them.
macro_rules! operators {
    ($($trait:ident $method:ident $float:literal $integer:literal,)*) => {$(
        impl<'a, T: Operand<'a>> ops::$trait<T> for Value<'a> {
            type Output = Value<'a>;

            fn $method(self, other: T) -> Value<'a> {
                self.apply(if self.element == "double" { $float } else { $integer }, self.element, other)
            }
        }
    )*};
}

operators! {
    Add add "fadd" "add", Sub sub "fsub" "sub", Mul mul "fmul" "mul", Div div "fdiv" "udiv",
    BitAnd bitand "and" "and", BitOr bitor "or" "or", BitXor bitxor "xor" "xor", Shl shl "shl" "shl", Shr shr "lshr" "lshr",
}
