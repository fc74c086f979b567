//! The types and operators, numbered as in `ompx.h`. The two ranges are apart, so swapped arguments are noticed.

use std::ffi::c_int;

use crate::error::{Result, bail, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Int8 = 101,
    Uint8,
    Int16,
    Uint16,
    Int32,
    Uint32,
    Int64,
    Uint64,
    Float,
    Double,
    FloatComplex,
    DoubleComplex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Sum = 201,
    Product,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Xor,
}

use Element::*;
use Operator::*;

impl Element {
    pub fn numbered(number: c_int) -> Result<Element> {
        let all =
            [Int8, Uint8, Int16, Uint16, Int32, Uint32, Int64, Uint64, Float, Double, FloatComplex, DoubleComplex];
        let found = all.into_iter().find(|&element| element as c_int == number);
        found.ok_or_else(|| error!("{number} is not a type such as ompx_double; check the order of the arguments"))
    }

    pub fn bytes(self) -> u64 {
        match self {
            Int8 | Uint8 => 1,
            Int16 | Uint16 => 2,
            Int32 | Uint32 | Float => 4,
            Int64 | Uint64 | Double | FloatComplex => 8,
            DoubleComplex => 16,
        }
    }
}

impl Operator {
    pub fn numbered(number: c_int, element: Element) -> Result<Operator> {
        let all = [Sum, Product, Min, Max, BitAnd, BitOr, BitXor, And, Or, Xor];
        match (all.into_iter().find(|&operator| operator as c_int == number), element) {
            (None, _) => bail!("{number} is not an operator such as ompx_sum; check the order of the arguments"),
            (Some(operator @ (Sum | Product)), _) | (Some(operator @ (Min | Max)), Float | Double) => Ok(operator),
            (_, Float | Double) => bail!("bitwise and logical operators need an integer type"),
            (_, FloatComplex | DoubleComplex) => bail!("complex types have only ompx_sum and ompx_prod"),
            (Some(operator), _) => Ok(operator),
        }
    }
}
