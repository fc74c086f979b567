//! OpenACC directives. Each clause is read as the OpenMP clause that means the same, where there is one.

use ompc_source::{Fault, Span};

use super::clause::{list, reduction, suggest};
use super::{Clause, ClauseKind, Directive, Leaf, Scanner};
use crate::Result;

/// What a directive was before it took OpenMP's form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acc {
    Parallel,
    Serial,
    Kernels,
    Loop,
    Data,
    HostData,
    EnterData,
    ExitData,
    Update,
    Wait,
    Init,
    Shutdown,
    Set,
    Atomic,
    Cache,
    Routine,
    Declare,
    /// No directive, but an offloaded `do concurrent`.
    Concurrent,
}

const DATA: &str = "copy copyin copyout create no_create present deviceptr attach";

/// Each directive with its spelling, its leaf and the clauses that it takes.
#[rustfmt::skip]
const DIRECTIVES: &[(Acc, &str, Leaf, &[&str])] = &[
    (Acc::Parallel, "parallel", Leaf::AccCompute,
        &[DATA, "async wait if self default device_type num_gangs num_workers vector_length reduction private firstprivate"]),
    (Acc::Serial, "serial", Leaf::AccCompute,
        &[DATA, "async wait if self default device_type reduction private firstprivate"]),
    (Acc::Kernels, "kernels", Leaf::AccCompute,
        &[DATA, "async wait if self default device_type num_gangs num_workers vector_length"]),
    (Acc::Loop, "loop", Leaf::AccLoop, &["collapse gang worker vector seq independent auto tile device_type private reduction"]),
    (Acc::Data, "data", Leaf::TargetData, &[DATA, "async wait if default device_type"]),
    (Acc::HostData, "host_data", Leaf::TargetData, &["use_device if if_present"]),
    (Acc::EnterData, "enter data", Leaf::EnterData, &["copyin create attach async wait if"]),
    (Acc::ExitData, "exit data", Leaf::ExitData, &["copyout delete detach finalize async wait if"]),
    (Acc::Update, "update", Leaf::Update, &["self host device if_present async wait if device_type"]),
    (Acc::Wait, "wait", Leaf::AccWait, &["async if"]),
    (Acc::Init, "init", Leaf::AccInit, &["device_type device_num if"]),
    (Acc::Shutdown, "shutdown", Leaf::AccShutdown, &["device_type device_num if"]),
    (Acc::Set, "set", Leaf::AccSet, &["device_type device_num default_async if"]),
    (Acc::Atomic, "atomic", Leaf::Atomic, &["read write update capture if"]),
    (Acc::Cache, "cache", Leaf::Nothing, &[]),
    (Acc::Routine, "routine", Leaf::AccRoutine, &["gang worker vector seq bind nohost device_type"]),
    (Acc::Declare, "declare", Leaf::AccDeclare, &["copy copyin copyout create present deviceptr device_resident link"]),
];

/// Older spellings.
#[rustfmt::skip]
const ALIASES: &[(&str, &str)] = &[
    ("present_or_copy", "copy"), ("pcopy", "copy"), ("present_or_copyin", "copyin"), ("pcopyin", "copyin"),
    ("present_or_copyout", "copyout"), ("pcopyout", "copyout"), ("present_or_create", "create"), ("pcreate", "create"),
    ("dtype", "device_type"),
];

impl Acc {
    pub fn spelling(self) -> &'static str {
        DIRECTIVES.iter().find(|entry| entry.0 == self).map_or("do concurrent", |entry| entry.1)
    }

    fn clauses(self) -> impl Iterator<Item = &'static str> {
        DIRECTIVES
            .iter()
            .filter(move |entry| entry.0 == self)
            .flat_map(|entry| entry.3)
            .flat_map(|list| list.split(' '))
    }
}

/// Parses what follows the `acc` sentinel.
pub(crate) fn parse<S: Scanner>(scanner: &mut S, span: Span) -> Directive<S::Expr> {
    let mut directive = Directive { is_end: scanner.eat_keyword("end"), ..Directive::new(Vec::new(), span) };
    let start = scanner.position();
    let found = DIRECTIVES.iter().find(|entry| {
        scanner.rewind(start);
        entry.1.split(' ').all(|word| scanner.eat_keyword(word))
    });
    let Some(&(acc, _, leaf, _)) = found else {
        scanner.rewind(start);
        let fault = Fault::new("unknown-directive", scanner.next_span(), "unknown OpenACC directive");
        let typed = scanner.eat_name().unwrap_or_default();
        return Directive { fault: Some(suggest(fault, &typed, DIRECTIVES.iter().map(|entry| entry.1))), ..directive };
    };
    (directive.acc, directive.leaves) = (Some(acc), vec![leaf]);
    directive.leaves.extend((leaf == Leaf::AccCompute && scanner.eat_keyword("loop")).then_some(Leaf::AccLoop));
    directive.fault = Reader { scanner, directive: &mut directive, acc, flags: Vec::new() }.rest().err();
    directive
}

struct Reader<'r, S: Scanner> {
    scanner: &'r mut S,
    directive: &'r mut Directive<S::Expr>,
    acc: Acc,
    /// The clauses that change others.
    flags: Vec<&'static str>,
}

impl<S: Scanner> Reader<'_, S> {
    fn rest(mut self) -> Result<()> {
        self.argument_of_directive()?;
        // No tuning is meant for our devices in particular.
        let mut is_for_others = false;
        while !self.scanner.at_end() {
            let start = self.scanner.position();
            let name = self.clause_name()?;
            let mut clause = Clause::new(ClauseKind::Map, self.scanner.span_from(start));
            let is_kept = self.clause(name, &mut clause)?;
            let selects = name == "device_type" && !matches!(self.acc, Acc::Init | Acc::Shutdown | Acc::Set);
            if selects {
                is_for_others = clause.identifier.as_deref() != Some("*");
            } else if is_kept
                && !(is_for_others
                    && matches!(name, "async" | "collapse" | "tile" | "num_gangs" | "gang" | "worker" | "vector"))
            {
                let (span, text) = (self.scanner.span_from(start), self.scanner.text_from(start));
                self.directive.clauses.push(Clause { span, text, ..clause });
            }
            self.scanner.eat(",");
        }
        for clause in &mut self.directive.clauses {
            match clause.kind {
                ClauseKind::To | ClauseKind::From | ClauseKind::UseDeviceAddr
                    if !self.flags.contains(&"if_present") =>
                {
                    clause.words.push("present");
                }
                ClauseKind::Map if self.flags.contains(&"finalize") => clause.words.push("delete"),
                _ => {}
            }
        }
        Ok(())
    }

    fn argument_of_directive(&mut self) -> Result<()> {
        let mut clause = Clause::new(ClauseKind::Wait, self.scanner.next_span());
        match self.acc {
            Acc::Wait => self.queues(&mut clause)?,
            Acc::Routine if self.scanner.eat("(") => {
                (clause.kind, clause.items) = (ClauseKind::Enter, vec![self.scanner.list_item()?]);
                self.scanner.expect(")")?;
            }
            Acc::Cache => return self.scanner.expect("(").and_then(|()| self.scanner.skip_to_close()),
            _ => return Ok(()),
        }
        self.directive.clauses.push(clause);
        self.scanner.eat(",");
        Ok(())
    }

    fn clause_name(&mut self) -> Result<&'static str> {
        let (start, scanner) = (self.scanner.position(), &mut *self.scanner);
        let Some(typed) = scanner.eat_name() else {
            return Err(Fault::syntax(scanner.next_span(), "expected a clause"));
        };
        let (span, joins) = (scanner.span_from(start), scanner.words_join());
        let of_loop = Acc::Loop.clauses().filter(|_| self.directive.has(Leaf::AccLoop));
        let allowed: Vec<_> = self.acc.clauses().chain(of_loop).collect();
        let spellings = allowed.iter().map(|&name| (name, name)).chain(ALIASES.iter().copied());
        let matches = |&(spelling, name): &(&str, &str)| {
            allowed.contains(&name) && if joins { typed.starts_with(spelling) } else { *typed == *spelling }
        };
        if let Some((spelling, name)) = spellings.filter(matches).max_by_key(|(spelling, _)| spelling.len()) {
            scanner.rewind(start);
            scanner.eat_keyword(spelling);
            return Ok(name);
        }
        let directive = self.directive.spelling();
        if DIRECTIVES.iter().any(|entry| entry.0.clauses().any(|name| *typed == *name)) {
            return Err(Fault::new("misplaced-clause", span, format!("`{typed}` is not a clause of `{directive}`")));
        }
        let fault = Fault::new("unknown-clause", span, format!("unknown clause `{typed}` on `{directive}`"));
        Err(suggest(fault, &typed, allowed.into_iter()))
    }

    /// Takes `word:` if it is next.
    fn modifier(&mut self, word: &str) -> bool {
        let start = self.scanner.position();
        self.scanner.eat_keyword(word) && self.scanner.eat(":") || {
            self.scanner.rewind(start);
            false
        }
    }

    fn values(&mut self) -> Result<Vec<S::Expr>> {
        let mut values = vec![self.scanner.expr()?];
        while self.scanner.eat(",") {
            values.push(self.scanner.expr()?);
        }
        Ok(values)
    }

    fn queues(&mut self, clause: &mut Clause<S::Expr>) -> Result<()> {
        if !self.scanner.eat("(") {
            return Ok(());
        }
        if self.modifier("devnum") {
            clause.value = Some(self.scanner.expr()?);
            self.scanner.expect(":")?;
        }
        self.modifier("queues");
        clause.items = self.values()?;
        self.scanner.expect(")")
    }

    /// Gives whether anything is left of it.
    fn clause(&mut self, name: &'static str, clause: &mut Clause<S::Expr>) -> Result<bool> {
        use ClauseKind::*;
        let (kind, words): (_, &[_]) = match name {
            "finalize" | "if_present" | "nohost" => {
                self.flags.push(name);
                return Ok(false);
            }
            "self" if self.acc != Acc::Update => (AccSelf, &[]),
            "bind" => return Err(Fault::unsupported(clause.span, "`bind`")),
            "copy" => (Map, &["tofrom"]),
            "copyin" => (Map, &["to"]),
            "copyout" => (Map, &["from"]),
            "create" | "device_resident" => (Map, &["alloc"]),
            "delete" => (Map, &["release"]),
            "present" => (Map, &["present", "alloc"]),
            "no_create" => (Map, &["no_create", "alloc"]),
            "attach" => (Map, &["attach", "alloc"]),
            "detach" => (Map, &["detach", "release"]),
            "self" | "host" => (From, &[]),
            "device" => (To, &[]),
            "deviceptr" => (HasDeviceAddr, &[]),
            "use_device" => (UseDeviceAddr, &[]),
            "num_gangs" => (NumTeams, &[]),
            "num_workers" | "vector_length" => (ThreadLimit, &[]),
            "tile" => (Sizes, &[]),
            "update" => (AtomicUpdate, &[]),
            "device_type" => (AccDeviceType, &[]),
            _ => (ClauseKind::named(name).ok_or_else(|| Fault::unsupported(clause.span, format!("`{name}`")))?, &[]),
        };
        (clause.kind, clause.words) = (kind, words.to_vec());
        match kind {
            Wait => self.queues(clause)?,
            Seq | Independent | Auto | Read | Write | AtomicUpdate | Capture => {}
            Async | AccSelf | Gang | Worker | Vector if !self.scanner.eat("(") => {}
            Gang | Worker | Vector => self.scanner.skip_to_close()?,
            _ => {
                if !matches!(kind, Async | AccSelf) {
                    self.scanner.expect("(")?;
                }
                self.argument(clause)?;
                self.scanner.expect(")")?;
            }
        }
        // Sizes tuned for another compiler's layout would only get in the way, and an atomic is always right.
        Ok(kind != ThreadLimit && !(kind == If && self.acc == Acc::Atomic))
    }

    fn argument(&mut self, clause: &mut Clause<S::Expr>) -> Result<()> {
        use ClauseKind::*;
        match clause.kind {
            Reduction => reduction(self.scanner, clause)?,
            Default => {
                let word = ["none", "present"].into_iter().find(|word| self.scanner.eat_keyword(word));
                let span = self.scanner.next_span();
                clause.words.push(word.ok_or_else(|| Fault::syntax(span, "expected `none` or `present`"))?);
            }
            AccDeviceType => {
                let mut names = Vec::new();
                while names.is_empty() || self.scanner.eat(",") {
                    names.push(if self.scanner.eat("*") { "*".into() } else { self.scanner.expect_name()? });
                }
                clause.identifier = Some(names.join(",").into());
            }
            // Only the number of loops matters.
            Sizes => {
                while clause.words.is_empty() || self.scanner.eat(",") {
                    clause.words.push("*");
                    if !self.scanner.eat("*") {
                        self.scanner.expr()?;
                    }
                }
            }
            If | AccSelf | Async | Collapse | NumTeams | ThreadLimit | DeviceNum | DefaultAsync => {
                self.modifier("force");
                clause.value = Some(self.scanner.expr()?);
                if clause.kind == NumTeams && self.scanner.eat(",") {
                    self.values()?;
                }
            }
            _ => {
                self.modifier("readonly");
                clause.words.extend(self.modifier("zero").then_some("zero"));
                clause.items = list(self.scanner)?;
            }
        }
        Ok(())
    }
}
