//! A kernel's entry point: its words, its prologue, and who runs its body.

use std::collections::HashMap;

use ompc_abi::launch::{HIDDEN_ARGUMENT_COPY, HIDDEN_VARIABLE};
use ompc_ir::*;

use super::Hidden;
use super::ambient::Ambient;
use super::body::{Lowerer, Place};
use crate::Kernel;
use crate::code::Var;
use crate::escape::Escapes;
use crate::rewrite::{addressed, any, expand, is_parallel, relocate, team_body, written};

/// So that no vector of a CPU straddles two cache lines.
fn align_arrays(kernel: &mut Function) {
    const LINE: u32 = 64;
    for (_, local) in kernel.locals.iter_mut() {
        if let Shape::Bytes { size, align } = &mut local.shape
            && *size >= 4 * u64::from(LINE)
        {
            *align = LINE.max(*align);
        }
    }
}

impl<'a> Lowerer<'a, '_> {
    pub fn kernel(mut self, kernel: &Kernel, escapes: &Escapes) -> Vec<Hidden> {
        let (code, source) = (self.code, self.source);
        let team = team_body(source);
        code.function_mut().params.clear();
        if self.gpu().is_none() {
            align_arrays(&mut code.function_mut());
        }
        let words = self.gpu().is_none().then(|| {
            let words = code.param(Type::Ptr);
            self.outermost.insert(Ambient::Thread, code.param(Type::Ptr));
            words
        });
        self.slot_bytes = kernel.plan.derives_slots.then(|| code.declare(Type::I64));
        let derived: Vec<_> = kernel.plan.derived.iter().map(|&ty| code.declare(ty)).collect();
        // A CPU thread works these out once for many iterations, and its optimiser gains from seeing how.
        if self.gpu().is_some() {
            self.derived.clone_from(&derived);
        }

        let changing = &written(team) | &addressed(source, team);
        let mut inputs = Vec::new();
        let mut homes = HashMap::new();
        let mut copies = Vec::new();
        for (index, &param) in source.params.iter().enumerate() {
            let input =
                if changing.contains(&param) { code.declare(source.local_type(param)) } else { code.local(param) };
            inputs.push(input);
            if kernel.copied_params.contains(&param) {
                homes.insert(param, self.ambient(Ambient::Word(HIDDEN_ARGUMENT_COPY)).offset(8 * index as i64));
            } else if input.local != param {
                copies.push(Stmt::Set(param, input.id));
            }
        }
        self.homes = homes;
        let body = code.capture(|| {
            code.extend(copies);
            if kernel.threads_as_teams && self.gpu().is_some() {
                self.threads_as_teams(team);
            } else {
                self.own_stop_flag(team);
                self.own_wanted_threads(team);
                self.scope(team);
            }
        });
        let homes = std::mem::take(&mut self.homes);
        let mut body = relocate(code, body, &homes);
        if self.gpu().is_some() {
            body = code.capture(|| {
                if any(team, &is_parallel) {
                    return self.run_on_all_threads(body, escapes);
                }
                expand(code, body, &mut |mut stmt| match is_parallel(&stmt) {
                    true => code.extend(std::mem::take(stmt.blocks_mut().swap_remove(0))),
                    false => code.push(stmt),
                });
            });
        }

        inputs.extend(self.slot_bytes.into_iter().chain(derived).chain(self.hidden.iter().map(|&(_, var)| var)));
        self.receive(&inputs, words);
        code.extend(std::mem::take(&mut self.prologue));
        code.extend(body);
        code.place(self.context.stop);
        let describe = |&(ambient, _): &(Ambient, Var)| match ambient {
            Ambient::Word(kind) => Some(Hidden { kind, name: None }),
            Ambient::Variable(global) => Some(Hidden {
                kind: HIDDEN_VARIABLE,
                name: Some(self.program.flat.module.globals[global].name.clone()),
            }),
            _ => None,
        };
        self.hidden.iter().filter_map(describe).collect()
    }

    /// Pointers are passed as such, which tells a GPU that they are in global memory.
    fn receive(&self, inputs: &[Var<'a>], words: Option<Var<'a>>) {
        let too_many = self.gpu().is_some_and(|gpu| inputs.len() > gpu.max_direct_words);
        let words = words.or_else(|| too_many.then(|| self.code.param(Type::Ptr)));
        for (index, input) in inputs.iter().enumerate() {
            input.set(match (words, input.ty()) {
                (Some(words), ty) => words.offset(8 * index as i64).load(ty),
                (None, Type::Ptr) => *self.code.param(Type::Ptr),
                (None, Type::I32) if self.gpu().is_some_and(|gpu| gpu.narrow_words) => *self.code.param(Type::I32),
                (None, ty) => self.code.param(Type::I64).read_as(ty),
            });
        }
    }

    fn threads_as_teams(&mut self, body: &[Stmt]) {
        self.on_gpu_threads(None, &[], body, |this, crew| {
            this.context.place = Place::ThreadAsTeam(crew);
            let team = this.ambient(Ambient::BlockId) * crew.size + crew.id;
            let teams = this.ambient(Ambient::GridSize) * crew.size;
            this.rebind(Ambient::TeamNum, team);
            this.rebind(Ambient::NumTeams, teams);
            this.rebind(Ambient::DefaultThreads, this.code.int(Type::I32, 1));
        });
    }
}
