//! Executable statements that fit one line.

use ompc_source::Fault;

use super::ast::*;
use super::cursor::Cursor;
use crate::Result;
use crate::directive::{Clause, ClauseKind, Scanner, clause};

#[rustfmt::skip]
const FILE_STATEMENTS: &[&str] = &["read", "open", "close", "inquire", "rewind", "backspace", "end file", "flush", "wait"];
const COARRAY_STATEMENTS: &[&str] = &["sync", "lock", "unlock", "event", "form team", "fail image"];

impl Cursor<'_> {
    /// Keywords are not reserved, so this comes first: `if(i) = 1` and `do10k=1.5` are assignments.
    pub fn is_assignment(&self) -> bool {
        let mut cursor = self.clone();
        if cursor.eat_name().is_none() {
            return false;
        }
        while cursor.skip_group() || cursor.eat("%") && cursor.eat_name().is_some() {}
        if !cursor.eat("=") {
            return false;
        }
        let mut brackets = 0;
        while !cursor.at_end() && (brackets > 0 || !cursor.at(",")) {
            brackets += i32::from(cursor.at("[")) - i32::from(cursor.at("]"));
            if !cursor.skip_group() {
                cursor.skip_token();
            }
        }
        cursor.at_end()
    }

    /// The rest of the statement; an error node if it cannot be read.
    pub fn action(&mut self) -> StmtKind {
        let kind = self.action_kind().and_then(|kind| self.expect_end().map(|()| kind));
        kind.unwrap_or_else(|fault| StmtKind::HostOnly { fault, names: Vec::new(), body: Vec::new() })
    }

    fn action_kind(&mut self) -> Result<StmtKind> {
        let span = self.next_span();
        let optional = |cursor: &mut Self| (!cursor.at_end()).then(|| cursor.expression()).transpose();
        Ok(if self.is_assignment() {
            let target = self.designator()?;
            match self.eat("=>") {
                true => StmtKind::PointerAssign(target, self.expression()?),
                false => self.expect("=").and_then(|()| Ok(StmtKind::Assign(target, self.expression()?)))?,
            }
        } else if self.keyword("call") {
            match self.designator()? {
                Expr { kind: ExprKind::Apply(callee, args), .. } => StmtKind::Call(*callee, args),
                callee => StmtKind::Call(callee, Vec::new()),
            }
        } else if self.keyword("go to") {
            if self.at("(") {
                let labels = self.parenthesized(|cursor| cursor.separated(Self::label))?;
                self.eat(",");
                StmtKind::ComputedGoto(labels, self.expression()?)
            } else {
                StmtKind::Goto(self.label()?)
            }
        } else if self.keyword("continue") {
            StmtKind::Continue
        } else if self.keyword("cycle") {
            StmtKind::Cycle(self.eat_name())
        } else if self.keyword("exit") {
            StmtKind::Exit(self.eat_name())
        } else if self.keyword("return") {
            StmtKind::Return(optional(self)?)
        } else if self.keyword("stop") {
            StmtKind::Stop { is_error: false, code: optional(self)? }
        } else if self.keyword("error stop") {
            StmtKind::Stop { is_error: true, code: optional(self)? }
        } else if self.keyword("print") {
            let format = if self.eat("*") { None } else { Some(self.expression()?) };
            StmtKind::Write(Box::new(Write { unit: None, format, advance: None, items: self.output_items()? }))
        } else if self.keyword("write") {
            StmtKind::Write(Box::new(self.write()?))
        } else if self.keyword("allocate") {
            StmtKind::Allocate(self.arguments()?)
        } else if self.keyword("deallocate") {
            StmtKind::Deallocate(self.arguments()?)
        } else if self.keyword("nullify") {
            StmtKind::Nullify(self.arguments()?)
        } else if FILE_STATEMENTS.iter().any(|word| self.keyword(word)) {
            return Err(Fault::unsupported(span, "file input and output in device code"));
        } else if COARRAY_STATEMENTS.iter().any(|word| self.keyword(word)) {
            return Err(Fault::unsupported(span, "a coarray statement in device code"));
        } else {
            return Err(Fault::syntax(span, "this is not a statement that ompc knows"));
        })
    }

    fn output_items(&mut self) -> Result<Vec<Expr>> {
        self.eat(",");
        if self.at_end() { Ok(Vec::new()) } else { self.separated(Self::expression) }
    }

    fn write(&mut self) -> Result<Write> {
        let start = self.position();
        let mut write = Write { unit: None, format: None, advance: None, items: Vec::new() };
        let mut is_formatted = false;
        for (index, Argument { keyword, value }) in self.arguments()?.into_iter().enumerate() {
            let span = value.span;
            let value = Some(value).filter(|value| !matches!(value.kind, ExprKind::Star));
            match (keyword.as_deref(), index) {
                (Some("unit"), _) | (None, 0) => write.unit = value,
                (Some("fmt"), _) | (None, 1) => (write.format, is_formatted) = (value, true),
                (Some("advance"), _) => write.advance = value,
                _ => return Err(Fault::unsupported(span, "this WRITE specifier in device code")),
            }
        }
        if !is_formatted {
            return Err(Fault::unsupported(self.span_from(start), "unformatted output in device code"));
        }
        Ok(Write { items: self.output_items()?, ..write })
    }

    /// The header of FORALL or DO CONCURRENT.
    pub fn concurrent_header(&mut self) -> Result<Concurrent> {
        let (type_spec, ranges, mask) = self.parenthesized(|cursor| {
            let type_spec = cursor.attempt(|cursor| cursor.type_spec(false).ok()?.filter(|_| cursor.eat("::")));
            let mut ranges = vec![cursor.loop_range(":")?];
            while cursor.eat(",") {
                if cursor.clone().keyword_name().is_none() {
                    return Ok((type_spec, ranges, Some(cursor.expression()?)));
                }
                ranges.push(cursor.loop_range(":")?);
            }
            Ok((type_spec, ranges, None))
        })?;
        Ok(Concurrent { type_spec, ranges, mask, locality: Vec::new(), header: self.span_from(0) })
    }

    /// One locality specifier, as the clause that means the same.
    fn locality(&mut self) -> Result<Clause<Expr>> {
        use ClauseKind::*;
        let start = self.position();
        let kinds = [
            ("local_init", Firstprivate),
            ("local", Private),
            ("shared", Shared),
            ("reduce", Reduction),
            ("default", Default),
        ];
        let Some((_, kind)) = kinds.into_iter().find(|(word, _)| self.keyword(word)) else {
            return self.unexpected("a locality specifier");
        };
        let mut found = Clause::new(kind, self.span_from(start));
        self.parenthesized(|cursor| match kind {
            Default => cursor.expect("none"),
            Reduction => clause::reduction(cursor, &mut found),
            _ => clause::list(cursor).map(|items| found.items = items),
        })?;
        Ok(Clause { span: self.span_from(start), text: self.text_from(start), ..found })
    }

    pub fn loop_control(&mut self) -> Result<LoopControl> {
        self.eat(",");
        let control = if self.at_end() {
            LoopControl::Forever
        } else if self.clone().keyword_name().is_some() {
            LoopControl::Counted(Box::new(self.loop_range(",")?))
        } else if self.keyword("while") {
            LoopControl::While(self.condition())
        } else if self.keyword("concurrent") {
            let mut header = self.concurrent_header()?;
            while !self.at_end() {
                header.locality.push(self.locality()?);
            }
            LoopControl::Concurrent(Box::new(header))
        } else {
            return self.unexpected("a loop variable");
        };
        self.expect_end().map(|()| control)
    }
}
