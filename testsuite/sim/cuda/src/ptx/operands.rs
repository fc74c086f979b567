//! Operands. Each reader first takes the comma before it, if there is one.

use ompc_sim::{Result, fault, require};

use super::body::Body;
use super::module::Symbol;
use super::types::{Type, U64};
use crate::program::{
    Address, FUNCTION_ADDRESSES, Formula, Operation, Register, SINK, Slot, Source, Space, Special, TEMPORARY,
};

pub const ZERO: Source = Source::Constant(0);

pub fn formula(function: impl Fn(u64, u64, u64, u64) -> u64 + Send + Sync + 'static) -> Formula {
    Box::new(function)
}

fn special(name: &str) -> Option<Source> {
    let (name, axis) = name.split_once('.').unwrap_or((name, ""));
    let axis = ["x", "y", "z"].iter().position(|&known| known == axis).map(|axis| axis as u8);
    Some(Source::Special(match name {
        "WARP_SZ" => return Some(Source::Constant(32)),
        "%tid" => Special::Thread(axis?),
        "%ntid" => Special::Threads(axis?),
        "%ctaid" => Special::Block(axis?),
        "%nctaid" => Special::Blocks(axis?),
        "%laneid" => Special::Lane,
        "%warpid" => Special::Warp,
        "%lanemask_lt" => Special::LaneMask([true, false, false]),
        "%lanemask_le" => Special::LaneMask([true, true, false]),
        "%lanemask_eq" => Special::LaneMask([false, true, false]),
        "%lanemask_ge" => Special::LaneMask([false, true, true]),
        "%lanemask_gt" => Special::LaneMask([false, false, true]),
        "%dynamic_smem_size" => Special::DynamicSharedBytes,
        "%clock" | "%clock64" | "%globaltimer" => Special::Clock,
        _ => return None,
    }))
}

impl<'a> Body<'_, 'a> {
    pub fn word(&mut self) -> Result<&'a str> {
        self.parser.tokens.eat(",");
        self.parser.tokens.take()
    }

    /// With its width.
    fn register(&mut self, name: &'a str) -> Option<(Register, u32)> {
        for scope in self.scopes.iter_mut().rev() {
            if let Some(&known) = scope.registers.get(name) {
                return Some(known);
            }
            let is_member = |&&(prefix, count, _): &&(&str, u32, u32)| {
                name.strip_prefix(prefix)
                    .and_then(|number| number.parse::<u32>().ok())
                    .is_some_and(|number| number < count)
            };
            if let Some(&(_, _, width)) = scope.families.iter().find(is_member) {
                self.function.registers += 1;
                return Some(*scope.registers.entry(name).or_insert((self.function.registers - 1, width)));
            }
        }
        None
    }

    fn symbol(&mut self, name: &str) -> Result<Symbol> {
        let found =
            self.scopes.iter().rev().find_map(|scope| scope.variables.get(name)).or(self.parser.symbols.get(name));
        let symbol = *found.ok_or_else(|| fault!(BadImage, "`{name}` is not declared"))?;
        match symbol {
            Symbol::Function(index) => self.function.functions.push(index),
            Symbol::Variable { address: Source::Shared(index), .. } => self.function.shared.push(index),
            Symbol::Variable { .. } => {}
        }
        Ok(symbol)
    }

    pub fn result(&mut self) -> Result<Register> {
        match self.word()? {
            "_" => Ok(SINK),
            name => self
                .register(name)
                .map(|(register, _)| register)
                .ok_or_else(|| fault!(BadImage, "`{name}` is not a register")),
        }
    }

    /// The result after a `|`, or the sink.
    pub fn second_result(&mut self) -> Result<Register> {
        if self.parser.tokens.eat("|") { self.result() } else { Ok(SINK) }
    }

    pub fn value(&mut self, expected: Type) -> Result<Source> {
        self.parser.tokens.eat(",");
        if self.parser.tokens.is_at_number() {
            return expected.literal(&mut self.parser.tokens).map(Source::Constant);
        }
        if self.parser.tokens.eat("!") {
            return self.result().map(Source::Negated);
        }
        let name = self.word()?;
        if let Some((register, width)) = self.register(name) {
            require!(width >= expected.bits, BadImage, "`{name}` is too narrow for this operand");
            return Ok(Source::Register(register));
        }
        if let Some(special) = special(name) {
            return Ok(special);
        }
        let address = match self.symbol(name)? {
            Symbol::Variable { address, .. } => address,
            Symbol::Function(index) => Source::Constant(FUNCTION_ADDRESSES + index as u64),
        };
        Ok(match self.parser.tokens.offset()? {
            0 => address,
            offset => {
                self.compute(TEMPORARY, &[address], formula(move |a, _, _, _| a.wrapping_add_signed(offset)));
                Source::Register(TEMPORARY)
            }
        })
    }

    pub fn is_at_vector(&mut self) -> bool {
        self.parser.tokens.eat(",");
        self.parser.tokens.peek() == "{"
    }

    /// `{a, b}`, or one operand.
    pub fn vector<T>(&mut self, mut element: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !self.is_at_vector() {
            return Ok(vec![element(self)?]);
        }
        self.parser.tokens.take()?;
        let mut elements = vec![element(self)?];
        while !self.parser.tokens.eat("}") {
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    /// `[base+offset]`. A variable's own space takes the place of a generic or `.param` one.
    pub fn address(&mut self, space: Space) -> Result<Address> {
        self.parser.tokens.eat(",");
        self.parser.tokens.expect("[")?;
        let address = self.bare_address(space)?;
        self.parser.tokens.expect("]").map(|()| address)
    }

    pub fn bare_address(&mut self, stated: Space) -> Result<Address> {
        self.parser.tokens.eat(",");
        let (mut space, mut is_32_bit) = (stated, false);
        let base = if self.parser.tokens.is_at_number() {
            self.value(U64)?
        } else {
            let name = self.word()?;
            if let Some((register, width)) = self.register(name) {
                is_32_bit = width == 32;
                if space == Space::Parameter && self.function.is_kernel {
                    space = Space::Constant;
                }
                Source::Register(register)
            } else {
                let Symbol::Variable { space: own, address, .. } = self.symbol(name)? else {
                    return Err(fault!(BadImage, "`{name}` is not a variable"));
                };
                let agrees = [own, Space::Generic].contains(&stated) || matches!(address, Source::Argument(_));
                require!(
                    agrees || (own, stated) == (Space::Parameter, Space::Local),
                    BadImage,
                    "`{name}` is in another state space"
                );
                space = own;
                address
            }
        };
        Ok(Address { space, base, is_32_bit, offset: self.parser.tokens.offset()? })
    }

    /// `(param0, param1)`, or nothing.
    pub fn slots(&mut self) -> Result<Vec<Slot>> {
        self.parser.tokens.eat(",");
        let mut slots = Vec::new();
        if !self.parser.tokens.eat("(") {
            return Ok(slots);
        }
        while !self.parser.tokens.eat(")") {
            let name = self.word()?;
            let Symbol::Variable { space: Space::Parameter, address: Source::Frame(offset), bytes } =
                self.symbol(name)?
            else {
                return Err(fault!(BadImage, "`{name}` is not a .param variable"));
            };
            slots.push(Slot { offset, bytes });
        }
        Ok(slots)
    }

    pub fn compute(&mut self, result: Register, sources: &[Source], formula: Formula) {
        let operands = std::array::from_fn(|index| sources.get(index).copied().unwrap_or(ZERO));
        self.steps.push(Operation::Compute { result, operands, formula });
    }

    pub fn values(&mut self, types: &[Type]) -> Result<Vec<Source>> {
        types.iter().map(|&expected| self.value(expected)).collect()
    }

    /// The usual form: a result, and then one operand of each type.
    pub fn simple(&mut self, types: &[Type], formula: Formula) -> Result<bool> {
        let (result, sources) = (self.result()?, self.values(types)?);
        self.compute(result, &sources, formula);
        Ok(true)
    }
}
