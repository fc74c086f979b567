//! Branches, calls, barriers and the instructions that span a warp.

use ompc_sim::{Result, fault, require};

use super::body::Body;
use super::integer::combining;
use super::types::{PREDICATE, U32, U64};
use crate::program::{Collective, Control, Operation, Shuffle, Tally};

impl Body<'_, '_> {
    pub fn control(&mut self, name: &str) -> Result<bool> {
        if ["bra", "brx", "call", "ret"].contains(&name) {
            self.modifiers.take("uni");
        }
        let control = match name {
            "bra" => {
                let label = self.word()?;
                Control::Branch(self.label(label))
            }
            "brx" => {
                self.modifiers.require(&[("idx", ())])?;
                let (index, table) = (self.value(U32)?, self.word()?);
                let labels = self
                    .branch_tables
                    .get(table)
                    .ok_or_else(|| fault!(BadImage, "`{table}` is not a list of targets"))?;
                Control::BranchTable { index, labels: labels.clone() }
            }
            "call" => {
                let (results, function, arguments) = (self.slots()?, self.value(U64)?, self.slots()?);
                if self.parser.tokens.peek() != ";" {
                    // An indirect call's prototype. The callee's own is checked when it is called.
                    self.word()?;
                }
                Control::Call { function, arguments, results }
            }
            "ret" => Control::Return,
            "exit" => Control::Exit,
            "trap" => Control::Trap,
            "bar" if self.modifiers.take("warp") => self.collective(name)?,
            "bar" | "barrier" => self.barrier(name == "bar")?,
            "shfl" | "vote" | "match" | "redux" => self.collective(name)?,
            "activemask" => {
                let result = self.modifiers.take_type().and(self.result())?;
                self.steps.push(Operation::ActiveMask(result));
                return Ok(true);
            }
            "nanosleep" => {
                self.modifiers.take_type().and(self.value(U32))?;
                self.steps.push(Operation::Sleep);
                return Ok(true);
            }
            _ => return Ok(false),
        };
        self.steps.push(Operation::Control(control));
        Ok(true)
    }

    /// Only barriers of the whole block.
    fn barrier(&mut self, is_bar: bool) -> Result<Control> {
        self.modifiers.take("cta");
        let is_aligned = is_bar || self.modifiers.take("aligned");
        let tally = match self.modifiers.require(&[("sync", false), ("red", true)])? {
            true => Some(self.modifiers.require(&[("and", Tally::All), ("or", Tally::Any), ("popc", Tally::Count)])?),
            false => None,
        };
        let result = tally.map(|_| self.modifiers.take_type().and(self.result())).transpose()?;
        self.parser.tokens.eat(",");
        let number = self.parser.tokens.natural()?.into();
        require!(number < 16, BadImage, "a block has 16 barriers");
        let vote = result.zip(tally).map(|(result, tally)| Ok((result, tally, self.value(PREDICATE)?))).transpose()?;
        Ok(Control::Barrier { number, is_aligned, vote })
    }

    fn collective(&mut self, name: &str) -> Result<Control> {
        self.modifiers.require(&[("sync", ())])?;
        let what = if name == "bar" { Collective::Synchronise } else { self.exchange(name)? };
        Ok(Control::Collective { members: self.value(U32)?, what })
    }

    fn exchange(&mut self, name: &str) -> Result<Collective> {
        let (ty, result) = (self.modifiers.take_type()?, self.result()?);
        Ok(match name {
            "shfl" => Collective::Shuffle {
                mode: self.modifiers.require(&[
                    ("up", Shuffle::Up),
                    ("down", Shuffle::Down),
                    ("bfly", Shuffle::Butterfly),
                    ("idx", Shuffle::Index),
                ])?,
                result,
                in_range: self.second_result()?,
                value: self.value(ty)?,
                lane: self.value(U32)?,
                clamp: self.value(U32)?,
            },
            "vote" => {
                let tallies =
                    [("all", Tally::All), ("any", Tally::Any), ("uni", Tally::Uniform), ("ballot", Tally::Ballot)];
                Collective::Vote { tally: self.modifiers.require(&tallies)?, result, value: self.value(PREDICATE)? }
            }
            "match" => {
                self.modifiers.require(&[("any", ())])?;
                Collective::MatchAny { result, value: self.value(ty)?, mask: ty.mask() }
            }
            _ => {
                let operation = self
                    .modifiers
                    .take_any(&["add", "min", "max", "and", "or", "xor"])
                    .filter(|_| ty.format().is_none());
                let formula = operation.and_then(|name| combining(name, ty));
                let formula = formula.ok_or_else(|| fault!(BadImage, "this reduction is an unknown instruction"))?;
                Collective::Reduce { result, value: self.value(ty)?, formula }
            }
        })
    }
}
