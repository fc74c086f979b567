//! The CPU device's own `exp`, `log`, `sin` and `cos`. Each is written out as a scalar function and as vector ones with
//! the same operations, so a call gives the same bits whether or not LLVM vectorises its loop.

mod formulas;
mod lanes;

use std::collections::BTreeSet;
use std::fmt::Write;

use lanes::{Lanes, Value};
use ompc_ir::{MathFn, Type};
use ompc_llvm::c_math_name;

use crate::Level;

/// Takes whether the result will be rounded to single precision.
type Formula = fn(Value, bool) -> Value;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Routine {
    function: MathFn,
    ty: Type,
    level: &'static Level,
}

fn formula(function: MathFn) -> Option<Formula> {
    match function {
        MathFn::Exp => Some(formulas::exp),
        MathFn::Log => Some(formulas::log),
        MathFn::Sin => Some(formulas::sin),
        MathFn::Cos => Some(formulas::cos),
        _ => None,
    }
}

pub fn is_own(function: MathFn) -> bool {
    formula(function).is_some()
}

/// The routines' definitions. Nothing calls a vector one until LLVM has vectorised, so all are marked as used.
pub fn define(routines: &BTreeSet<Routine>) -> String {
    let (mut text, mut kept, mut declarations) = (String::new(), Vec::new(), BTreeSet::new());
    for routine in routines {
        let (element, library) = (routine.element(), routine.in_library());
        declarations.insert(format!("declare {element} @{library}({element}) nounwind willreturn memory(none)\n"));
        text += &routine.for_one_lane();
        for width in routine.vector_widths().chain([1]) {
            text.extend(routine.plain(width));
            kept.push(format!("ptr @{}", routine.symbol(width)));
        }
        for width in routine.vector_widths() {
            text += &routine.masked(width);
            kept.push(format!("ptr @{}.masked", routine.symbol(width)));
        }
    }
    text.extend(declarations);
    if !kept.is_empty() {
        let (count, kept) = (kept.len(), kept.join(", "));
        let _ = writeln!(
            text,
            "@llvm.compiler.used = appending global [{count} x ptr] [{kept}], section \"llvm.metadata\""
        );
    }
    text
}

impl Routine {
    pub fn new(function: MathFn, ty: Type, level: &'static Level) -> Routine {
        Routine { function, ty, level }
    }

    pub fn symbol(&self, width: u32) -> String {
        format!("ompc.{}.level{}.x{width}", self.in_library(), self.level.number)
    }

    fn in_library(&self) -> String {
        c_math_name("", self.function, self.ty)
    }

    fn element(&self) -> &'static str {
        if self.ty == Type::F32 { "float" } else { "double" }
    }

    /// A loop that also has doubles takes as few floats at a time.
    fn vector_widths(&self) -> impl Iterator<Item = u32> {
        let doubles = self.level.vector_bytes / 8;
        [doubles, 2 * doubles].into_iter().take(if self.ty == Type::F32 { 2 } else { 1 }).filter(|&width| width > 1)
    }

    fn attributes(&self) -> String {
        format!("noinline nounwind willreturn uwtable memory(none) {}", self.level.attributes)
    }

    fn plain(&self, width: u32) -> Option<String> {
        let (lanes, element, is_single) = (Lanes::new(width), self.element(), self.ty == Type::F32);
        let (ty, scalar) = (lanes.of(element), self.symbol(1));
        // The first name, `%v0`. A lane that the program does not use may hold poison.
        let x = lanes.instruction(element, &format!("freeze {ty} %x"));
        let result = formula(self.function)?(if is_single { x.cast("fpext", "double") } else { x }, is_single);
        let result = if is_single { result.cast("fptrunc", "float") } else { result };
        lanes.line(&format!("ret {}\nrare:", result.typed()));
        let mut attributes = self.attributes();
        if width == 1 {
            lanes.line(&format!("%all = call {ty} @{}({ty} %v0)", self.in_library()));
            let variants = self.vector_widths().map(|width| {
                let vector = self.symbol(width);
                format!("_ZGV_LLVM_N{width}v_{scalar}({vector}),_ZGV_LLVM_M{width}v_{scalar}({vector}.masked)")
            });
            let variants = variants.collect::<Vec<_>>().join(",");
            if !variants.is_empty() {
                let _ = write!(attributes, " \"vector-function-abi-variant\"=\"{variants}\"");
            }
        } else {
            lanes.line(&format!(
                "br label %each
each:
  %lane = phi i32 [0, %rare], [%next, %each]
  %so_far = phi {ty} [%v0, %rare], [%all, %each]
  %argument = extractelement {ty} %so_far, i32 %lane
  %one = call {element} @{scalar}.lane({element} %argument)
  %all = insertelement {ty} %so_far, {element} %one, i32 %lane
  %next = add i32 %lane, 1
  %more = icmp ult i32 %next, {width}
  br i1 %more, label %each, label %done
done:"
            ));
        }
        let (symbol, body) = (self.symbol(width), lanes.finish());
        Some(format!("define internal {ty} @{symbol}({ty} %x) {attributes} {{\n{body}  ret {ty} %all\n}}\n"))
    }

    /// The scalar form under a name that has no vector forms. LLVM would otherwise make one of those call itself.
    fn for_one_lane(&self) -> String {
        let (ty, symbol, attributes) = (self.element(), self.symbol(1), self.attributes());
        format!(
            "define internal {ty} @{symbol}.lane({ty} %x) {attributes} {{
  %result = tail call {ty} @{symbol}({ty} %x)
  ret {ty} %result
}}\n"
        )
    }

    /// For a call under a condition. Idle lanes get an argument that is not rare and raises no exception.
    fn masked(&self, width: u32) -> String {
        let (element, symbol, attributes) = (self.element(), self.symbol(width), self.attributes());
        let (ty, mask) = (format!("<{width} x {element}>"), format!("<{width} x i1>"));
        format!(
            "define internal {ty} @{symbol}.masked({ty} %x, {mask} %mask) {attributes} {{
  %safe = select {mask} %mask, {ty} %x, {ty} splat ({element} 1.0)
  %result = tail call {ty} @{symbol}({ty} %safe)
  ret {ty} %result
}}\n"
        )
    }
}
