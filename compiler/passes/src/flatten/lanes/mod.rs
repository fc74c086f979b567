//! On the CPU, runs a strip of a shared loop's iterations side by side, so that it is vectorised although it holds
//! inner loops. Those become the outer ones, and each variable that outlives a run of statements becomes an array.

mod search;

use std::collections::{BTreeSet, HashMap, HashSet};

use ompc_ir::*;

use super::body::{Lowerer, Place};
use crate::code::Value;
use crate::rewrite::{relocate, substitute};

enum Part<'s> {
    /// Run by each lane, after it has worked out these copies of the loop's variable again.
    Each {
        copies: Vec<&'s Stmt>,
        body: &'s [Stmt],
    },
    /// Run once for all lanes.
    Once(&'s Stmt),
    Loop(Vec<Part<'s>>),
}

pub struct Lanes<'s> {
    pub width: i64,
    parts: Vec<Part<'s>>,
    scalars: BTreeSet<LocalId>,
    /// With the size of their elements, which are interleaved.
    arrays: Vec<(LocalId, u32)>,
}

impl<'a> Lowerer<'a, '_> {
    pub fn lanes_for<'s>(&self, shared: &'s SharedLoop) -> Option<Lanes<'s>> {
        let shape = self.kernel.filter(|_| self.gpu().is_none())?.plan.shape;
        let is_spread = shared.workshare.is_none() || matches!(self.context.place, Place::Region(_));
        (is_spread && shape.frees_order_of(shared)).then(|| search::lanes(self.source, shared)).flatten()
    }

    /// `enter` sets the loop's variable for a lane.
    pub fn run_lanes(&mut self, lanes: &Lanes, count: Value<'a>, enter: &dyn Fn(Value<'a>)) {
        let room = |local: LocalId| self.code.bytes(search::size(self.source, local) * lanes.width as u64, 64);
        let scalars = lanes.scalars.iter().map(|&local| (local, room(local), self.source.local_type(local).size()));
        let arrays = lanes.arrays.iter().map(|&(local, element)| (local, room(local), element));
        let strip = Strip { width: lanes.width, count, enter, scalars: scalars.collect(), arrays: arrays.collect() };
        self.run_parts(&lanes.parts, &strip);
    }

    fn run_parts(&mut self, parts: &[Part], strip: &Strip<'a, '_>) {
        let code = self.code;
        for part in parts {
            match part {
                Part::Once(stmt) => self.block(std::slice::from_ref(stmt)),
                Part::Loop(parts) => code.push(Stmt::Loop(code.capture(|| self.run_parts(parts, strip)))),
                Part::Each { copies, body } => code.count(0, strip.count, 1, |lane| {
                    (strip.enter)(lane);
                    copies.iter().for_each(|copy| self.block(std::slice::from_ref(copy)));
                    let home = |&(local, room, size): &Room<'a>| (local, room.offset(lane * i64::from(size)));
                    let mut body = self.captured(body);
                    let (arrays, mut moved): (HashMap<_, _>, _) =
                        (strip.arrays.iter().map(home).collect(), HashSet::new());
                    substitute(code, &mut body, &mut |expr| {
                        let address = match *expr {
                            Expr::Address(local) => *arrays.get(&local)?,
                            Expr::Offset(base, bytes) if moved.contains(&base) => {
                                code.value(base).offset(code.value(bytes).binary(BinaryOp::MulExact, strip.width))
                            }
                            _ => return None,
                        };
                        moved.insert(address.id);
                        Some(address.id)
                    });
                    code.extend(relocate(code, body, &strip.scalars.iter().map(home).collect()));
                }),
            }
        }
    }
}

/// A variable, the storage for all lanes' copies, and the distance between two lanes.
type Room<'a> = (LocalId, Value<'a>, u32);

struct Strip<'a, 'e> {
    width: i64,
    count: Value<'a>,
    enter: &'e dyn Fn(Value<'a>),
    scalars: Vec<Room<'a>>,
    arrays: Vec<Room<'a>>,
}
