//! What a call to an internal procedure does to its host's variables.

use ompc_dependence::*;
use ompc_source::Span;

use super::Surveyor;
use crate::fortran::scope::ScopeId;

/// How often one call is followed into the same procedure. Calls may recur, or double at each level.
const MOST_VISITS: usize = 4;

impl Surveyor<'_, '_> {
    /// Records the body of `callee` as if it stood at the call. Host code needs no such record, since the variables
    /// that internal procedures use count as live anyway.
    pub(super) fn follow_call(&mut self, callee: ScopeId, span: Span) {
        let mut lifted = if self.is_in_compute_construct { self.lowering.lifted(callee) } else { return };
        let visits = |this: &Self, scope: ScopeId| this.followed.iter().filter(|&&it| it == scope).count();
        if lifted.is_empty() {
            return;
        }
        let is_outermost = self.followed.is_empty();
        self.followed.push(callee);
        if visits(self, callee) > MOST_VISITS {
            return;
        }
        let body = self.lowering.scopes[callee].body;
        let outer_targets = std::mem::replace(&mut self.targets, self.lowering.tree.jump_targets(body));
        let outer_loops = std::mem::take(&mut self.loops);
        let mut effects = self.captured(|this| this.within(callee, |this| this.block(body)));
        (self.targets, self.loops) = (outer_targets, outer_loops);

        let mut arms = Vec::from_iter(jump_out(&effects, None).map(|_| Vec::new()));
        if is_outermost {
            // A call that was not followed may have read any of these first.
            if self.followed.iter().any(|&scope| visits(self, scope) > MOST_VISITS) {
                let scalars = accesses(&effects).into_iter().filter(|it| it.path.is_empty());
                let reads = scalars.map(|it| Node::Access(Access { path: Vec::new(), mode: Mode::Read, ..*it }));
                effects = Vec::from_iter(reads).into_iter().chain(effects).collect();
            }
            self.followed.clear();
            // A clause cannot name one that the caller hides.
            lifted.retain(|&id| self.lowering.lookup(&self.lowering.entities[id].name) == Some(id));
        }
        let hosts: Vec<_> = lifted.iter().filter_map(|id| self.variables.get(id).copied()).collect();
        let is_seen = |access: &Access| {
            hosts.contains(&access.variable)
                && (access.writes() || self.record.survey.variables[access.variable].class.is_scalar())
        };
        arms.push(seen_by_caller(effects, &is_seen, span));
        self.record.block.push(Node::Branch(arms));
    }
}

/// Keeps the order and nesting of some accesses, and moves them to the call. Jumps stay within the procedure.
fn seen_by_caller(block: Block, is_seen: &dyn Fn(&Access) -> bool, span: Span) -> Block {
    let inner = |block| seen_by_caller(block, is_seen, span);
    let kept = |node| match node {
        Node::Access(access) if is_seen(&access) => vec![Node::Access(Access { span, ..access })],
        Node::Statement(_, body) => inner(body),
        Node::Branch(arms) => vec![Node::Branch(arms.into_iter().map(inner).collect())],
        Node::Loop(it) => vec![Node::Loop(Loop { body: inner(it.body), ..it })],
        Node::Label | Node::Leave { .. } => vec![node],
        _ => Vec::new(),
    };
    block.into_iter().flat_map(kept).collect()
}
