//! The record of what a file's procedures read and write, which the rewriting consults by span.

use std::collections::{BTreeSet, HashMap};

use ompc_dependence::*;
use ompc_parse::directive::{ClauseKind, Directive, Leaf};
use ompc_source::Span;

#[derive(Default)]
pub struct Survey {
    pub variables: Vec<Variable>,
    /// Each with the variables whose values may be needed after a loop.
    procedures: Vec<(Block, BTreeSet<VariableId>)>,
    /// For each statement, its procedure and the way to it there.
    statements: HashMap<Span, (usize, Vec<usize>)>,
}

impl Survey {
    pub fn add_procedure(&mut self, body: Block) {
        fn index(block: &[Node], way: &mut Vec<usize>, found: &mut impl FnMut(Span, &[usize])) {
            for (position, node) in block.iter().enumerate() {
                way.push(position);
                if let Node::Statement(span, _) = node {
                    found(*span, way);
                }
                for (number, inner) in blocks(node).into_iter().enumerate() {
                    way.push(number);
                    index(inner, way, found);
                    way.pop();
                }
                way.pop();
            }
        }
        let number = self.procedures.len();
        index(&body, &mut Vec::new(), &mut |span, way| {
            _ = self.statements.entry(span).or_insert((number, way.to_vec()))
        });
        let live = live(&body, &self.variables);
        self.procedures.push((body, live));
    }

    /// Empty for a statement that the rewriting made.
    pub fn statement(&self, span: Span) -> &[Node] {
        let Some((procedure, way)) = self.statements.get(&span) else { return &[] };
        let steps = way.chunks(2).map(|step| (step[0], step.get(1).copied().unwrap_or(0)));
        steps.fold(&self.procedures[*procedure].0[..], |block, (position, number)| blocks(&block[position])[number])
    }

    pub fn any_loop(&self, span: Span) -> Option<&Loop> {
        self.statement(span).iter().find_map(|node| if let Node::Loop(found) = node { Some(found) } else { None })
    }

    pub fn counted_loop(&self, span: Span) -> Option<&Loop> {
        self.any_loop(span).filter(|found| !found.counters.is_empty())
    }

    /// A place after the statement at `span` where the variable's value may be read before it is set again.
    pub fn later_read(&self, variable: VariableId, span: Span) -> Option<Span> {
        let all = accesses(&self.procedures[self.statements.get(&span)?.0].0);
        let next = all.into_iter().find(|it| it.variable == variable && it.span.start >= span.end)?;
        (!matches!(next.mode, Mode::Write(_))).then_some(next.span)
    }

    /// Whether other procedures have the variable, or this one plainly reads it outside the statement at `span`.
    pub fn is_read_elsewhere(&self, variable: VariableId, span: Span) -> bool {
        let reads = |it: &&Access| it.variable == variable && it.mode == Mode::Read && !span.contains(it.span);
        !self.variables[variable].is_local
            || self.statements.get(&span).is_none_or(|at| accesses(&self.procedures[at.0].0).iter().any(reads))
    }

    /// Whether only this procedure has the variable, and every loop that reads it has written it first.
    pub fn is_scratch(&self, variable: VariableId, span: Span) -> bool {
        let Some((procedure, _)) = self.statements.get(&span) else { return false };
        let (own, body) = (&self.variables[variable], &self.procedures[*procedure].0);
        if own.class == Class::Scalar {
            return !self.is_live(variable, span);
        }
        let mut covered = Vec::new();
        walk(body, &mut |node| {
            if let Node::Loop(Loop { body, .. }) = node {
                let uses: Vec<_> = accesses(body).into_iter().filter(|access| access.variable == variable).collect();
                let is_written_first = uses.first().is_some_and(|first| matches!(first.mode, Mode::Write(_)));
                covered.extend(uses.iter().filter(|_| is_written_first).map(|access| access.span));
            }
        });
        let is_read_later = |access: &&Access| {
            access.variable == variable && !matches!(access.mode, Mode::Write(_)) && !covered.contains(&access.span)
        };
        let mut is_in_outer_loop = false;
        walk(body, &mut |node| {
            is_in_outer_loop |= matches!(node, Node::Loop(it) if it.span != span && it.span.contains(span))
        });
        let is_only_here =
            || accesses(body).iter().all(|access| access.variable != variable || span.contains(access.span));
        own.is_local
            && own.alias == Alias::Nothing
            && !accesses(body).iter().any(is_read_later)
            && (!is_in_outer_loop || is_only_here())
    }

    /// Whether the variable's value may be needed after the statement at `span`.
    pub fn is_live(&self, variable: VariableId, span: Span) -> bool {
        self.statements.get(&span).is_none_or(|(procedure, _)| self.procedures[*procedure].1.contains(&variable))
    }
}

fn blocks(node: &Node) -> Vec<&[Node]> {
    match node {
        Node::Branch(arms) => arms.iter().map(Vec::as_slice).collect(),
        Node::Loop(Loop { body, .. }) | Node::Statement(_, body) => vec![body],
        _ => Vec::new(),
    }
}

/// The expressions of a directive that the host evaluates, or whose storage it hands over.
pub fn host_operands<E>(directive: &Directive<E>) -> impl Iterator<Item = &E> {
    let is_hosts = directive.is_device_directive() || directive.has(Leaf::AccCompute);
    directive
        .clauses
        .iter()
        .filter(move |it| is_hosts && it.kind != ClauseKind::Private)
        .flat_map(|it| it.items.iter().chain(&it.value))
}

/// What both languages need to make a survey.
#[derive(Default)]
pub struct Recorder {
    pub survey: Survey,
    pub block: Block,
    pub is_atomic: bool,
}

impl Recorder {
    pub fn add(&mut self, variable: Variable) -> VariableId {
        self.survey.variables.push(variable);
        self.survey.variables.len() - 1
    }

    pub fn access(&mut self, root: (VariableId, Span), path: Vec<Step>, mode: Mode, span: Span) {
        let number = self.survey.variables[root.0].number.filter(|_| path.is_empty());
        self.typed_access(root, path, number, mode, span);
    }

    pub fn typed_access(
        &mut self,
        root: (VariableId, Span),
        path: Vec<Step>,
        number: Option<Number>,
        mode: Mode,
        span: Span,
    ) {
        let ((variable, name_span), is_atomic) = (root, self.is_atomic);
        let access = Access { variable, path, mode, number, is_passed: false, is_atomic, name_span, span };
        self.block.push(Node::Access(access));
    }

    pub fn mark_last_as_passed(&mut self) {
        if let Some(Node::Access(access)) = self.block.last_mut() {
            access.is_passed = true;
        }
    }

    /// The value of an expression whose accesses are those from `first` on, if it has no effects.
    pub fn atom(&self, text: String, first: usize) -> Option<Polynomial> {
        let (nodes, mut is_plain) = (&self.block[first..], true);
        walk(nodes, &mut |node| is_plain &= !matches!(node, Node::Opaque(_)));
        let read = accesses(nodes);
        (is_plain && !read.iter().any(|access| access.writes()))
            .then(|| Atom::Other(text, read.iter().map(|access| access.variable).collect()).into())
    }

    /// The variables read from `first` on.
    pub fn read_since(&self, first: usize) -> BTreeSet<VariableId> {
        accesses(&self.block[first..]).iter().map(|access| access.variable).collect()
    }
}
