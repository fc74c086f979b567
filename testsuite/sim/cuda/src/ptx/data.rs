//! Moves, loads, stores and atomics.

use ompc_sim::float::{Format, NEAREST};
use ompc_sim::{Order, Result, fault, require};

use super::body::Body;
use super::integer::combining;
use super::operands::{ZERO, formula};
use super::types::{PREDICATE, Type, U32, U64};
use crate::program::{Operation, SINK, Space};

const SPACES: [(&str, Space); 8] = [
    ("global", Space::Global),
    ("shared", Space::Shared),
    ("shared::cta", Space::Shared),
    ("local", Space::Local),
    ("const", Space::Constant),
    ("param", Space::Parameter),
    ("param::entry", Space::Parameter),
    ("param::func", Space::Parameter),
];

const SCOPES: &[&str] = &["cta", "cluster", "gpu", "sys", "gl"];
const CACHE_HINTS: &[&str] = &["nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt"];

impl Body<'_, '_> {
    pub fn data_movement(&mut self, name: &str) -> Result<bool> {
        let operation = match name {
            "mov" => return self.copy(),
            "cvt" => return self.conversion(),
            "setp" | "set" => return self.comparison(name == "set"),
            "selp" => {
                let ty = self.modifiers.take_type()?;
                return self.simple(&[ty, ty, PREDICATE], formula(|a, b, c, _| if c & 1 != 0 { a } else { b }));
            }
            "ld" | "ldu" | "st" => self.load_or_store(name == "st")?,
            "atom" | "red" => self.atomic(name == "atom")?,
            "cvta" => {
                let (is_from_generic, space) = (self.modifiers.take("to"), self.modifiers.require(&SPACES)?);
                self.modifiers.require(&[("u64", ())])?;
                match (self.result()?, is_from_generic) {
                    (result, true) => Operation::FromGeneric { result, address: self.value(U64)?, space },
                    (result, false) => Operation::ToGeneric { result, address: self.bare_address(space)? },
                }
            }
            "isspacep" => Operation::IsInSpace {
                space: self.modifiers.require(&SPACES[..4])?,
                result: self.result()?,
                address: self.value(U64)?,
            },
            "fence" | "membar" => {
                self.modifiers.take_any(&["sc", "acq_rel", "acquire", "release"]);
                self.modifiers.take_any(SCOPES);
                Operation::Fence
            }
            "alloca" => {
                let (ty, result) = (self.modifiers.take_type()?, self.result()?);
                let bytes = self.value(ty)?;
                let alignment = if self.parser.tokens.eat(",") { self.parser.tokens.natural()?.max(1) } else { 8 };
                Operation::Alloca { result, bytes, alignment: alignment.into() }
            }
            "stacksave" => self.modifiers.take_type().and(self.result()).map(Operation::SaveStack)?,
            "stackrestore" => self.modifiers.take_type().and(self.value(U32)).map(Operation::RestoreStack)?,
            _ => return Ok(false),
        };
        self.steps.push(operation);
        Ok(true)
    }

    /// `mov`, which also packs and unpacks.
    fn copy(&mut self) -> Result<bool> {
        let ty = self.modifiers.take_type()?;
        let results = self.vector(Self::result)?;
        let piece = if self.is_at_vector() { Type { bits: 8, ..ty } } else { ty };
        let sources = self.vector(|body| body.value(piece))?;
        let pieces = results.len() * sources.len();
        require!(
            [1, 2, 4].contains(&pieces) && pieces <= ty.bytes() as usize,
            BadImage,
            "the vector does not suit the type"
        );
        let bits = ty.bits / pieces as u32;
        let mask = u64::MAX >> (64 - bits);
        match results[..] {
            [result] if pieces == 1 => self.compute(result, &sources, formula(|a, _, _, _| a)),
            [result] => {
                let pack = move |a, b, c, d| {
                    [d, c, b, a].into_iter().fold(0u64, |whole, piece: u64| whole << bits | piece & mask)
                };
                self.compute(result, &sources, formula(pack));
            }
            _ => (0..).zip(results).for_each(|(index, result)| {
                self.compute(result, &sources, formula(move |a, _, _, _| a >> (index * bits)))
            }),
        }
        Ok(true)
    }

    fn load_or_store(&mut self, is_store: bool) -> Result<Operation> {
        let space = self.modifiers.choose(&SPACES).unwrap_or(Space::Generic);
        let is_atomic = self.modifiers.take_any(&["volatile", "relaxed", "acquire", "release"]).is_some();
        let order = if is_atomic { Order::Atomic } else { Order::Plain };
        self.modifiers.take_any(SCOPES);
        while self.modifiers.take_any(CACHE_HINTS).is_some() {}
        let (count, ty) = (self.modifiers.choose(&[("v2", 2), ("v4", 4)]).unwrap_or(1), self.modifiers.take_type()?);
        let bytes = ty.bytes() as u8;
        let (given, operation) = if is_store {
            let (address, values) = (self.address(space)?, self.vector(|body| body.value(ty))?);
            (values.len(), Operation::Store { values, address, bytes, order })
        } else {
            let (results, address) = (self.vector(Self::result)?, self.address(space)?);
            (results.len(), Operation::Load { results, address, bytes, is_signed: ty.is_signed(), order })
        };
        require!(given == count && count * usize::from(bytes) <= 16, BadImage, "the vector does not suit the type");
        Ok(operation)
    }

    fn atomic(&mut self, has_result: bool) -> Result<Operation> {
        let space = self.modifiers.choose(&SPACES[..3]).unwrap_or(Space::Generic);
        self.modifiers.take_any(&["relaxed", "acquire", "release", "acq_rel"]);
        self.modifiers.take_any(SCOPES);
        let names = ["add", "and", "or", "xor", "min", "max", "exch", "cas", "inc", "dec"];
        let (name, ty) = (self.modifiers.take_any(&names).unwrap_or_default(), self.modifiers.take_type()?);
        let formula = match (name, ty.format()) {
            // On global memory, single-precision additions flush subnormal numbers.
            ("add", Some(format @ Format::F32)) => Some(formula(move |old, b, _, is_global| {
                let flush = |bits| if is_global != 0 { format.flushed(bits) } else { bits };
                flush(format.add(NEAREST, flush(old), flush(b)))
            })),
            ("add", Some(format)) => Some(formula(move |old, b, _, _| format.add(NEAREST, old, b))),
            (_, Some(_)) => None,
            ("exch", _) => Some(formula(|_, b, _, _| b)),
            ("cas", _) => Some(formula(move |old, b, c, _| if old == b & ty.mask() { c } else { old })),
            ("inc", _) => Some(formula(move |old, b, _, _| if old >= b & ty.mask() { 0 } else { old + 1 })),
            ("dec", _) => Some(formula(move |old, b, _, _| if old == 0 || old > b & ty.mask() { b } else { old - 1 })),
            _ => combining(name, ty),
        };
        let formula = formula.ok_or_else(|| fault!(BadImage, "this atomic operation is an unknown instruction"))?;
        let (result, address) = (if has_result { self.result()? } else { SINK }, self.address(space)?);
        let operands = [self.value(ty)?, if name == "cas" { self.value(ty)? } else { ZERO }];
        Ok(Operation::Atomic { result, address, bytes: ty.bytes() as u8, operands, formula })
    }
}
