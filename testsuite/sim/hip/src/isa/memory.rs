//! Vector memory instructions: flat, global, scratch, the scratch buffer, and the local data share.

use ompc_sim::Order;
use ompc_sim::float::NEAREST;

use super::integer::logic;
use super::syntax::Line;
use super::types::{B32, B64, Type, plain};
use crate::program::{Address, Formula, Operation, Piece, Registers, Source, ZERO};

pub fn decode(unit: &str, name: &str, line: &mut Line) -> Option<Operation> {
    if unit == "buffer" && ["wbl2", "inv", "invl2", "wbinvl1", "wbinvl1_vol"].contains(&name) {
        // With no operand, the first of its flags is in an operand's place.
        line.word();
        cache_flags(line);
        return Some(Operation::Fence);
    }
    if unit == "ds" {
        return data_share(name, line);
    }
    let (action, what) = name.split_once('_')?;
    let (returns, order) = cache_flags(line);
    let offset = line.number("offset")?;
    if action == "atomic" {
        return atomic(unit, what, returns, offset, line);
    }
    let (what, from_high_half) =
        what.strip_suffix("_d16_hi").filter(|_| action == "store").map_or((what, false), |what| (what, true));
    let (bytes, is_signed) = match what {
        "byte" | "ubyte" | "sbyte" => (1, what == "sbyte"),
        "short" | "ushort" | "sshort" => (2, what == "sshort"),
        "dword" => (4, false),
        _ => (4 * what.strip_prefix("dwordx")?.parse::<usize>().ok().filter(|&words| words <= 4)?, false),
    };
    // Buffer stores name their data first, and other stores name it after the lane's address.
    let early = if action == "load" || unit == "buffer" { Some(line.vectors()?) } else { None };
    let lane = line.address_part()?;
    let data = early.or_else(|| line.vectors()).filter(|data| data.count == bytes.div_ceil(4))?;
    let (address, pieces) = (address(unit, lane, line)?, vec![Piece { offset, register: data.first, bytes }]);
    match action {
        "load" => Some(Operation::Load { address, pieces, is_signed, order }),
        "store" => Some(Operation::Store { address, pieces, from_high_half, order }),
        _ => None,
    }
}

/// Whether an atomic returns its old value, and whether a load or store is coherent.
fn cache_flags(line: &mut Line) -> (bool, Order) {
    let [glc, sc0, sc1, _, _] = ["glc", "sc0", "sc1", "slc", "nt"].map(|flag| line.flag(flag));
    (glc || sc0, if glc || sc0 || sc1 { Order::Atomic } else { Order::Plain })
}

/// Reads the operands that follow the lane's address and the data.
fn address(unit: &str, lane: Source, line: &mut Line) -> Option<Address> {
    Some(match unit {
        "flat" => Address::Flat(lane),
        "global" => match line.address_part()? {
            ZERO => Address::Global(lane, ZERO),
            base => Address::Global(base, lane),
        },
        "scratch" => Address::Scratch(lane, line.address_part()?),
        "buffer" if line.flag("offen") == (lane != ZERO) => {
            Address::Buffer { descriptor: line.scalars()?.first, wave: line.source32()?, lane }
        }
        _ => return None,
    })
}

fn vector_source(first: usize, ty: Type) -> Source {
    if ty.bits == 64 { Source::VectorPair(first) } else { Source::Vector(first) }
}

fn atomic_formula(name: &str, ty: Type) -> Option<Formula> {
    let value = move |bits| ty.value(bits);
    Some(match (name, ty.format) {
        ("add", Some(format)) => plain(move |old, data, _| format.add(NEAREST, old, data)),
        ("min" | "max", Some(format)) => {
            let is_max = name == "max";
            plain(move |old, data, _| format.extreme(is_max, old, data))
        }
        (_, Some(_)) => return None,
        ("add", _) => plain(|old, data, _| old.wrapping_add(data)),
        ("sub", _) => plain(|old, data, _| old.wrapping_sub(data)),
        ("min", _) => plain(move |old, data, _| value(old).min(value(data)) as u64),
        ("max", _) => plain(move |old, data, _| value(old).max(value(data)) as u64),
        ("inc", _) => plain(move |old, data, _| if value(old) >= value(data) { 0 } else { old + 1 }),
        ("dec", _) => plain(move |old, data, _| if old == 0 || value(old) > value(data) { data } else { old - 1 }),
        ("swap" | "wrxchg", _) => plain(|_, data, _| data),
        ("cmpswap" | "cmpst", _) => {
            plain(move |old, data, expected| if value(old) == value(expected) { data } else { old })
        }
        _ => logic(name)?,
    })
}

fn atomic(unit: &str, what: &str, returns: bool, offset: i64, line: &mut Line) -> Option<Operation> {
    let (name, ty) = match (what.strip_suffix("_x2"), Type::split(what)) {
        (Some(name), _) => (name, B64),
        (_, Some((name, _, ty))) => (name, ty),
        _ => (what, B32),
    };
    let ty = Type { is_signed: ["smin", "smax"].contains(&name), ..ty };
    let name = if ["smin", "smax", "umin", "umax"].contains(&name) { &name[1..] } else { name };
    let result = if returns { line.vectors()? } else { Registers::default() };
    let (lane, data, bytes) = (line.address_part()?, line.vectors()?.first, ty.bits as usize / 8);
    let operands =
        [vector_source(data, ty), if name == "cmpswap" { vector_source(data + bytes / 4, ty) } else { ZERO }];
    Some(Operation::Atomic {
        address: address(unit, lane, line)?,
        offset,
        bytes,
        result,
        operands,
        formula: atomic_formula(name, ty)?,
    })
}

fn data_share(name: &str, line: &mut Line) -> Option<Operation> {
    if name == "bpermute_b32" {
        return Some(Operation::Gather {
            result: line.vectors()?.first,
            address: line.source32()?,
            value: line.vectors()?.first,
            offset: line.number("offset")?,
        });
    }
    let (name, from_high_half) =
        name.strip_suffix("_d16_hi").filter(|_| name.starts_with("write")).map_or((name, false), |name| (name, true));
    let (action, size) = name.rsplit_once('_')?;
    let Some(form) = action.strip_prefix("read").or(action.strip_prefix("write")) else {
        return data_share_atomic(action, Type::named(size)?, line);
    };
    let bytes = size.get(1..)?.parse::<usize>().ok().filter(|bits| (8..=128).contains(bits))? / 8;
    let offsets = match form {
        "" => vec![line.number("offset")?],
        "2" | "2st64" => {
            let step = bytes as i64 * if form == "2" { 1 } else { 64 };
            vec![step * line.number("offset0")?, step * line.number("offset1")?]
        }
        _ => return None,
    };
    if action.starts_with("read") {
        let result = line.vectors().filter(|result| result.count == offsets.len() * bytes.div_ceil(4))?;
        let pieces = offsets.into_iter().enumerate().map(|(index, offset)| Piece {
            offset,
            register: result.first + index * bytes / 4,
            bytes,
        });
        return Some(Operation::Load {
            address: Address::Shared(line.source32()?),
            pieces: pieces.collect(),
            is_signed: size.starts_with('i'),
            order: Order::Plain,
        });
    }
    let address = Address::Shared(line.source32()?);
    let pieces = offsets
        .into_iter()
        .map(|offset| Some(Piece { offset, register: line.vectors()?.first, bytes }))
        .collect::<Option<_>>()?;
    Some(Operation::Store { address, pieces, from_high_half, order: Order::Plain })
}

fn data_share_atomic(action: &str, ty: Type, line: &mut Line) -> Option<Operation> {
    let name = action.trim_end_matches("_rtn");
    let result = if name != action { line.vectors()? } else { Registers::default() };
    let (address, first) = (Address::Shared(line.source32()?), line.source(ty)?);
    // Unlike the others, this one names the expected value first.
    let operands = if name == "cmpst" { [line.source(ty)?, first] } else { [first, ZERO] };
    Some(Operation::Atomic {
        address,
        offset: line.number("offset")?,
        bytes: ty.bits as usize / 8,
        result,
        operands,
        formula: atomic_formula(name, ty)?,
    })
}
