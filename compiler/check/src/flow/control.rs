//! Statements, branches and jumps.

use std::rc::Rc;

use ompc_summary::{Expr, Operator, ScopeId, Stmt, Storage};

use super::memory::{Changes, HazardKind, Mark, Value, View};
use super::{Exit, Machine};

fn tests_equality(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(Operator::And | Operator::Or, left, right) => tests_equality(left) || tests_equality(right),
        Expr::Binary(Operator::Equal, left, right) => [left, right].iter().any(|side| match &***side {
            Expr::Load(access) => matches!(access.place, ompc_summary::Place::Variable(_)),
            side => matches!(side, Expr::Call(_)),
        }),
        _ => false,
    }
}

impl<'a> Machine<'a, '_> {
    pub fn block(&mut self, block: &'a [Stmt]) {
        for stmt in block {
            if self.fuel > 0 && (self.is_reachable || matches!(stmt, Stmt::Label)) {
                self.fuel -= 1;
                self.statement(stmt);
            }
        }
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::Declare(id) if self.variable(*id).storage == Storage::Reference => self.reshape(*id),
            Stmt::Declare(id) => self.declare(*id),
            Stmt::Bind(id, place) => {
                let view = self.view(place);
                self.bind(*id, view);
            }
            Stmt::Evaluate(expr) => _ = self.value(expr),
            Stmt::If(condition, then, otherwise) => {
                self.branch(condition, |this, holds| this.block(if holds { then } else { otherwise }))
            }
            Stmt::Loop(body) => self.run_loop(body),
            Stmt::Scope(scope, body) => _ = self.until_exit(Some(*scope), |this| this.block(body)),
            Stmt::Leave(scope) => self.leave(Some(*scope), None),
            Stmt::Return(value) => {
                let value = value.as_ref().map(|value| self.value(value));
                self.leave(None, value);
            }
            Stmt::Stop => self.is_reachable = false,
            Stmt::Goto => {
                self.probe.iter_mut().for_each(|probe| probe.jumps = true);
                self.is_reachable = false;
            }
            Stmt::Label => self.label(),
            Stmt::Allocate { slot, layout } => {
                let data = Value::Pointer(Rc::new(self.allocate(layout)));
                self.view(&slot.place).into_iter().for_each(|view| self.store(&view, slot.class, data.clone()));
            }
            Stmt::Reallocate { slot } => self.view(&slot.place).into_iter().for_each(|view| self.reallocate(&view)),
            Stmt::Free { pointer, span } => {
                let pointer = self.value(pointer);
                self.free(&pointer, *span);
            }
            Stmt::Blur(place) => self.view(place).into_iter().for_each(|view| self.blur(&view)),
            Stmt::Device(device) => self.directive(device),
            Stmt::Private(variables, body) => self.with_private(variables, body),
            Stmt::Fork(level, body) => self.fork(*level, body),
            Stmt::Share(sharing, body) => self.share(*sharing, body),
            Stmt::Exclusive(body) => self.exclusively(body),
            Stmt::Wait => self.wait(),
        }
    }

    /// Runs `arm` for each value that the condition may have.
    pub fn branch(&mut self, condition: &'a Expr, mut arm: impl FnMut(&mut Self, bool)) {
        if let Some(value) = self.integer(condition).constant() {
            return arm(self, value != 0);
        }
        if !self.is_reachable {
            return;
        }
        let (mark, mut paths) = (self.memory.mark(), Vec::new());
        for holds in [true, false] {
            self.branches.push(holds && tests_equality(condition));
            self.is_reachable = true;
            arm(self, holds);
            self.branches.pop();
            paths.extend(self.is_reachable.then(|| self.memory.changes_since(mark)));
            self.memory.go_back(mark);
        }
        self.join(mark, &paths);
    }

    fn join(&mut self, mark: Mark, paths: &[Changes<'a>]) {
        let objects = &self.objects;
        let own = |object: usize| object >= mark.objects && !objects[object].is_older;
        self.memory.join(paths, own, self.branches.len(), &mut self.symbols);
        self.is_reachable = !paths.is_empty();
    }

    /// Runs `body`, and joins the paths that leave it early. Gives the values that they return.
    pub fn until_exit(&mut self, scope: Option<ScopeId>, body: impl FnOnce(&mut Self)) -> Vec<Value<'a>> {
        let depth = self.branches.len();
        self.exits.push(Exit { scope, mark: self.memory.mark(), paths: Vec::new(), results: Vec::new() });
        body(self);
        self.branches.truncate(depth);
        let Some(Exit { mark, mut paths, results, .. }) = self.exits.pop() else { return Vec::new() };
        if !paths.is_empty() {
            paths.extend(self.is_reachable.then(|| self.memory.changes_since(mark)));
            self.memory.go_back(mark);
            self.join(mark, &paths);
        }
        results
    }

    fn leave(&mut self, scope: Option<ScopeId>, result: Option<Value<'a>>) {
        if let Some(index) = self.exits.iter().rposition(|exit| exit.scope == scope).filter(|_| self.is_reachable) {
            let changes = self.memory.changes_since(self.exits[index].mark);
            // The end of a called procedure's own code is no way out of a loop around the call.
            self.probe.iter_mut().for_each(|probe| probe.jumps |= scope.is_some() || index < probe.exits);
            self.exits[index].paths.push(changes);
            self.exits[index].results.extend(result);
        }
        self.is_reachable = false;
    }

    /// Control may come from anywhere in the procedure, so whatever that changes is forgotten.
    fn label(&mut self) {
        self.is_reachable = true;
        let Some(effects) = self.frames.last().and_then(|frame| frame.effects.clone()) else { return };
        self.widen(&effects);
        // The procedure's own objects are made anew on each run of it, so the probe cannot name them.
        let Some(frame) = self.frames.last() else { return };
        let own =
            self.memory.states_at(frame.mark).into_keys().chain(frame.bound.iter().filter_map(|&(_, object)| object));
        let own: Vec<_> = own.filter(|&object| object >= frame.mark.objects).collect();
        for object in own.into_iter().chain(effects.written.iter().chain(&effects.mapped).copied()) {
            self.forget_values(&View::of(object, 1.into()), false);
            let state = self.memory.change(object);
            state.hazards.clear();
            if effects.has_directives {
                state.forget_mappings();
            }
        }
    }

    pub fn wait(&mut self) {
        for object in self.in_flight.clone() {
            if self.memory.get(object).hazards.iter().any(|hazard| matches!(hazard.kind, HazardKind::InFlight(_))) {
                self.memory.change(object).hazards.retain(|hazard| !matches!(hazard.kind, HazardKind::InFlight(_)));
            }
        }
    }
}
