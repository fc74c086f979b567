//! A module's header, variables and function signatures.

use std::collections::HashMap;

use ompc_sim::{Memory, Result, fault, require};

use super::body::Body;
use super::tokens::Tokens;
use super::types::Type;
use crate::CAPABILITY;
use crate::program::{FUNCTION_ADDRESSES, Function, Program, SharedVariable, Slot, Source, Space};

/// What a variable's or function's name stands for.
#[derive(Clone, Copy)]
pub enum Symbol {
    Variable { space: Space, address: Source, bytes: u32 },
    Function(usize),
}

/// What follows a state space: `.align 8 .b8 name[16]`.
pub struct Declaration<'a> {
    pub name: &'a str,
    pub element: Type,
    pub alignment: u32,
    /// Zero for `name[]`.
    pub bytes: u32,
}

impl<'a> Declaration<'a> {
    pub fn parse(tokens: &mut Tokens<'a>) -> Result<Declaration<'a>> {
        let (mut alignment, mut element, mut count, mut is_pointer) = (None, None, 1u32, false);
        while let Some(word) = tokens.peek().strip_prefix('.') {
            tokens.take()?;
            match word {
                "align" if is_pointer => drop(tokens.natural()?),
                "align" => alignment = Some(tokens.natural()?),
                "v2" => count = 2,
                "v4" => count = 4,
                "ptr" => is_pointer = true,
                "global" | "shared" | "const" | "local" if is_pointer => {}
                _ => element = Some(Type::named(word).ok_or_else(|| fault!(BadImage, "`.{word}` is unknown"))?),
            }
        }
        let element = element.ok_or_else(|| fault!(BadImage, "a declaration has no type"))?;
        let (name, mut bytes) = (tokens.take()?, element.bytes() * count);
        let alignment = alignment.unwrap_or(bytes);
        while tokens.eat("[") {
            bytes = bytes.saturating_mul(if tokens.peek() == "]" { 0 } else { tokens.natural()? });
            tokens.expect("]")?;
        }
        require!(alignment.is_power_of_two() && bytes <= 1 << 30, BadImage, "`{name}` has a bad size or alignment");
        Ok(Declaration { name, element, alignment, bytes })
    }

    /// Gives it the next place in a frame that is `end` bytes long.
    pub fn place(&self, end: &mut u32) -> Result<Slot> {
        let offset = end.next_multiple_of(self.alignment);
        *end = offset + self.bytes;
        require!(*end <= 1 << 30, BadImage, "`{}` makes the frame too large", self.name);
        Ok(Slot { offset, bytes: self.bytes })
    }
}

pub struct Parser<'a> {
    pub tokens: Tokens<'a>,
    pub program: Program,
    pub symbols: HashMap<&'a str, Symbol>,
    memory: &'a mut Memory,
    device: usize,
}

pub fn parse(text: &str, memory: &mut Memory, device: usize) -> Result<Program> {
    let program = Program { text: text.to_owned(), ..Program::default() };
    let mut parser = Parser { tokens: Tokens::new(text), program, symbols: HashMap::new(), memory, device };
    parser.module().map_err(|fault| {
        let line = parser.tokens.line();
        fault.within(format_args!(
            "PTX line {line} `{}`",
            text.lines().nth(line as usize - 1).unwrap_or_default().trim()
        ))
    })?;
    Ok(parser.program)
}

impl<'a> Parser<'a> {
    fn module(&mut self) -> Result<()> {
        self.header()?;
        while !self.tokens.peek().is_empty() {
            match self.tokens.take()? {
                ".visible" | ".weak" | ".extern" | ".common" => {}
                ".file" => self.tokens.skip_line(),
                ".section" => self.tokens.skip_past("}")?,
                ".pragma" => self.tokens.skip_past(";")?,
                ".entry" => self.function(true)?,
                ".func" => self.function(false)?,
                space => {
                    let (name, symbol) = self.static_variable(space)?;
                    self.symbols.insert(name, symbol);
                }
            }
        }
        Ok(())
    }

    fn header(&mut self) -> Result<()> {
        self.tokens.expect(".version")?;
        self.tokens.take()?;
        self.tokens.expect(".target")?;
        let target = self.tokens.take()?;
        let capability = target.strip_prefix("sm_").and_then(|number| number.parse::<u32>().ok());
        require!(
            capability.is_some_and(|it| it <= CAPABILITY),
            BadImage,
            "the device is sm_{CAPABILITY}, not {target}"
        );
        while self.tokens.eat(",") {
            self.tokens.take()?;
        }
        self.tokens.expect(".address_size")?;
        self.tokens.expect("64")
    }

    pub fn static_variable(&mut self, space: &str) -> Result<(&'a str, Symbol)> {
        require!([".shared", ".global", ".const"].contains(&space), BadImage, "`{space}` is unknown here");
        let Declaration { name, element, alignment, bytes } = Declaration::parse(&mut self.tokens)?;
        let (space, address) = if space == ".shared" {
            self.program.shared.push(SharedVariable { bytes, alignment });
            (Space::Shared, Source::Shared(self.program.shared.len() as u32 - 1))
        } else {
            let mut data = Vec::new();
            if self.tokens.eat("=") {
                self.initialiser(element, &mut data)?;
            }
            require!(bytes == 0 || data.len() <= bytes as usize, BadImage, "`{name}` has too many initial values");
            data.resize(data.len().max(bytes as usize), 0);
            let address = self.memory.add_internal(self.device, data, space == ".global");
            (if space == ".global" { Space::Global } else { Space::Constant }, Source::Constant(address))
        };
        self.tokens.expect(";")?;
        Ok((name, Symbol::Variable { space, address, bytes }))
    }

    fn initialiser(&mut self, element: Type, data: &mut Vec<u8>) -> Result<()> {
        while self.tokens.peek() != ";" {
            if ["{", ",", "}"].iter().any(|punctuation| self.tokens.eat(punctuation)) {
                continue;
            }
            let value =
                if self.tokens.is_at_number() { element.literal(&mut self.tokens)? } else { self.initial_address()? };
            data.extend(&value.to_le_bytes()[..element.bytes() as usize]);
        }
        Ok(())
    }

    /// Global and constant addresses are generic ones too.
    fn initial_address(&mut self) -> Result<u64> {
        let is_wrapped = self.tokens.eat("generic") && self.tokens.eat("(");
        let name = self.tokens.take()?;
        if is_wrapped {
            self.tokens.expect(")")?;
        }
        let address = match self.symbols.get(name) {
            Some(&Symbol::Variable { address: Source::Constant(address), .. }) => address,
            Some(&Symbol::Function(index)) => {
                self.program.escaped_functions.push(index);
                FUNCTION_ADDRESSES + index as u64
            }
            _ => return Err(fault!(BadImage, "`{name}` has no constant address")),
        };
        Ok(address.wrapping_add_signed(self.tokens.offset()?))
    }

    fn parameters(&mut self, end: &mut u32, named: &mut Vec<(&'a str, Slot)>) -> Result<Vec<Slot>> {
        let mut slots = Vec::new();
        if !self.tokens.eat("(") {
            return Ok(slots);
        }
        while !self.tokens.eat(")") {
            self.tokens.expect(".param")?;
            let declaration = Declaration::parse(&mut self.tokens)?;
            let slot = declaration.place(end)?;
            named.push((declaration.name, slot));
            slots.push(slot);
            self.tokens.eat(",");
        }
        Ok(slots)
    }

    fn function(&mut self, is_kernel: bool) -> Result<()> {
        let (mut end, mut named) = (0, Vec::new());
        let results = self.parameters(&mut end, &mut named)?;
        let name = self.tokens.take()?;
        let parameters = self.parameters(&mut end, &mut named)?;
        let frame_bytes = if is_kernel { 0 } else { end };
        let mut function =
            Function { name: name.to_owned(), is_kernel, parameters, results, frame_bytes, ..Function::default() };
        self.directives(&mut function)?;
        let index = match self.symbols.get(name) {
            Some(&Symbol::Function(index)) => index,
            _ => {
                self.program.functions.push(function.clone());
                self.program.functions.len() - 1
            }
        };
        self.symbols.insert(name, Symbol::Function(index));
        if !self.tokens.eat(";") {
            self.program.functions[index] = Body::parse(self, function, &named)?;
        }
        Ok(())
    }

    fn directives(&mut self, function: &mut Function) -> Result<()> {
        while self.tokens.peek().starts_with('.') {
            match self.tokens.take()? {
                ".maxntid" => {
                    let mut threads = self.tokens.natural()?;
                    while self.tokens.eat(",") {
                        threads = threads.saturating_mul(self.tokens.natural()?);
                    }
                    function.max_threads = Some(threads);
                }
                ".minnctapersm" | ".maxnreg" => drop(self.tokens.natural()?),
                ".noreturn" => {}
                other => return Err(fault!(BadImage, "`{other}` is unknown")),
            }
        }
        Ok(())
    }
}
