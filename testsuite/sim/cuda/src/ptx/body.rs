//! A function's declarations, labels and statements.

use std::collections::HashMap;

use ompc_sim::{Result, fault, require};

use super::module::{Declaration, Parser, Symbol};
use super::types::{Modifiers, PREDICATE, Type};
use crate::program::{
    Control, FIRST_DECLARED_REGISTER, Function, Instruction, Operation, Register, Slot, Source, Space,
};

const UNDEFINED: usize = usize::MAX;

#[derive(Default)]
pub struct Scope<'a> {
    pub variables: HashMap<&'a str, Symbol>,
    /// With their widths.
    pub registers: HashMap<&'a str, (Register, u32)>,
    /// `%r<9>` as its prefix, count and width. Its members become registers when they are first used.
    pub families: Vec<(&'a str, u32, u32)>,
    /// Where the frame ended when the scope began.
    frame_start: u32,
}

pub struct Body<'p, 'a> {
    pub parser: &'p mut Parser<'a>,
    pub function: Function,
    pub scopes: Vec<Scope<'a>>,
    pub branch_tables: HashMap<&'a str, Vec<u32>>,
    labels: HashMap<&'a str, u32>,
    frame_end: u32,
    /// Of the instruction being decoded.
    pub modifiers: Modifiers<'a>,
    pub steps: Vec<Operation>,
}

impl<'p, 'a> Body<'p, 'a> {
    pub fn parse(
        parser: &'p mut Parser<'a>,
        mut function: Function,
        parameters: &[(&'a str, Slot)],
    ) -> Result<Function> {
        let parameter = |&(name, Slot { offset, bytes }): &(&'a str, Slot)| match function.is_kernel {
            true => (name, Symbol::Variable { space: Space::Constant, address: Source::Argument(offset), bytes }),
            false => (name, Symbol::Variable { space: Space::Parameter, address: Source::Frame(offset), bytes }),
        };
        let outermost = Scope { variables: parameters.iter().map(parameter).collect(), ..Scope::default() };
        (function.entry, function.registers) = (Some(parser.program.code.len()), FIRST_DECLARED_REGISTER);
        parser.tokens.expect("{")?;
        let mut body = Body {
            parser,
            frame_end: function.frame_bytes,
            function,
            scopes: vec![outermost],
            branch_tables: HashMap::new(),
            labels: HashMap::new(),
            modifiers: Modifiers(Vec::new()),
            steps: Vec::new(),
        };
        while !body.scopes.is_empty() {
            body.statement()?;
        }
        body.finish()
    }

    fn finish(mut self) -> Result<Function> {
        self.steps.push(Operation::Control(Control::Return));
        self.emit(None, self.parser.tokens.line());
        let program = &mut self.parser.program;
        for (name, &label) in &self.labels {
            let target = program.code.get_mut(program.labels[label as usize]);
            target.ok_or_else(|| fault!(BadImage, "the label `{name}` is not defined"))?.is_branch_target = true;
        }
        Ok(self.function)
    }

    pub fn label(&mut self, name: &'a str) -> u32 {
        let labels = &mut self.parser.program.labels;
        *self.labels.entry(name).or_insert_with(|| {
            labels.push(UNDEFINED);
            labels.len() as u32 - 1
        })
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        let innermost = self.scopes.len() - 1;
        &mut self.scopes[innermost]
    }

    fn statement(&mut self) -> Result<()> {
        match self.parser.tokens.take()? {
            "{" => self.scopes.push(Scope { frame_start: self.frame_end, ..Scope::default() }),
            "}" => self.frame_end = self.scopes.pop().map_or(0, |scope| scope.frame_start),
            ";" => {}
            ".loc" => self.parser.tokens.skip_line(),
            ".pragma" => self.parser.tokens.skip_past(";")?,
            ".reg" => self.registers()?,
            ".local" => self.frame_variable(Space::Local)?,
            ".param" => self.frame_variable(Space::Parameter)?,
            space if space.starts_with('.') => {
                let (name, symbol) = self.parser.static_variable(space)?;
                self.scope().variables.insert(name, symbol);
            }
            name if self.parser.tokens.eat(":") => self.labelled(name)?,
            "@" => {
                let (guard, opcode) = (self.value(PREDICATE)?, self.parser.tokens.take()?);
                self.instruction(opcode, Some(guard))?;
            }
            opcode => self.instruction(opcode, None)?,
        }
        Ok(())
    }

    fn registers(&mut self) -> Result<()> {
        let name = self.parser.tokens.take()?;
        let width =
            name.strip_prefix('.').and_then(Type::named).ok_or_else(|| fault!(BadImage, "`{name}` is unknown"))?.bits;
        loop {
            let name = self.parser.tokens.take()?;
            if self.parser.tokens.eat("<") {
                let count = self.parser.tokens.natural()?;
                self.parser.tokens.expect(">")?;
                self.scope().families.push((name, count, width));
            } else {
                let register = self.function.registers;
                self.function.registers += 1;
                self.scope().registers.insert(name, (register, width));
            }
            if !self.parser.tokens.eat(",") {
                return self.parser.tokens.expect(";");
            }
        }
    }

    fn frame_variable(&mut self, space: Space) -> Result<()> {
        let declaration = Declaration::parse(&mut self.parser.tokens)?;
        let Slot { offset, bytes } = declaration.place(&mut self.frame_end)?;
        self.function.frame_bytes = self.function.frame_bytes.max(self.frame_end);
        self.function.frame_alignment = self.function.frame_alignment.max(declaration.alignment);
        self.scope()
            .variables
            .insert(declaration.name, Symbol::Variable { space, address: Source::Frame(offset), bytes });
        self.parser.tokens.expect(";")
    }

    fn labelled(&mut self, name: &'a str) -> Result<()> {
        if self.parser.tokens.eat(".callprototype") {
            return self.parser.tokens.skip_past(";");
        }
        if self.parser.tokens.eat(".branchtargets") {
            let mut labels = Vec::new();
            while labels.is_empty() || self.parser.tokens.eat(",") {
                let target = self.parser.tokens.take()?;
                labels.push(self.label(target));
            }
            self.branch_tables.insert(name, labels);
            return self.parser.tokens.expect(";");
        }
        let label = self.label(name) as usize;
        let program = &mut self.parser.program;
        require!(program.labels[label] == UNDEFINED, BadImage, "the label `{name}` is defined twice");
        program.labels[label] = program.code.len();
        Ok(())
    }

    fn instruction(&mut self, opcode: &'a str, guard: Option<Source>) -> Result<()> {
        let line = self.parser.tokens.line();
        let mut parts = opcode.split('.');
        let name = parts.next().unwrap_or_default();
        self.modifiers = Modifiers(parts.collect());
        if !(self.control(name)? || self.data_movement(name)?) {
            let first_type =
                self.modifiers.take_type().map_err(|_| fault!(BadImage, "`{opcode}` is an unknown instruction"))?;
            let is_known = match first_type.format() {
                Some(format) => self.floating(name, first_type, format)?,
                None => self.integer(name, first_type)?,
            };
            require!(is_known, BadImage, "`{opcode}` is an unknown instruction");
        }
        let left = &self.modifiers.0;
        require!(left.is_empty(), BadImage, "`{opcode}` is an unknown instruction, because of `.{}`", left.join("."));
        self.parser.tokens.expect(";")?;
        self.emit(guard, line);
        Ok(())
    }

    fn emit(&mut self, guard: Option<Source>, line: u32) {
        let instruction =
            |(step, operation)| Instruction { operation, guard, line, is_counted: step == 0, is_branch_target: false };
        self.parser.program.code.extend(self.steps.drain(..).enumerate().map(instruction));
    }
}
