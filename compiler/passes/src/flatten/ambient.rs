//! Values that come from the launch or from the construct around a statement.
//!
//! A kernel works them out, and a function gets those that it needs as extra parameters.

use std::mem::offset_of;

use ompc_abi::device_kind;
use ompc_abi::launch::*;
use ompc_abi::team::Thread;
use ompc_ir::*;

use super::Machine;
use super::body::Lowerer;
use crate::code::{Value, Var};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Ambient {
    ThreadNum,
    NumThreads,
    Level,
    ActiveLevel,
    /// What `omp_set_num_threads` last gave, or zero.
    WantedThreads,
    DefaultThreads,
    TeamNum,
    NumTeams,
    ThreadLimit,
    NumProcs,
    ArenaTop,
    ArenaEnd,
    /// The address of a word that a callee sets when the thread must stop.
    Stopped,
    Counters,
    /// On the CPU, the pool's `Thread`.
    Thread,
    /// On a GPU, what the hardware reports.
    ThreadId,
    BlockSize,
    BlockId,
    GridSize,
    /// `HIDDEN_*`
    Word(u32),
    Variable(GlobalId),
}

impl Ambient {
    pub fn ty(self) -> Type {
        use Ambient::*;
        match self {
            Word(HIDDEN_DEVICE_NUM | HIDDEN_NUM_DEVICES | HIDDEN_THREAD_LIMIT) => Type::I32,
            Word(HIDDEN_TEAM_BYTES | HIDDEN_THREAD_BYTES) => Type::I64,
            Word(kind) if ompc_abi::nest::is_hidden_word(kind) => Type::I32,
            ArenaTop | ArenaEnd | Stopped | Counters | Thread | Word(_) | Variable(_) => Type::Ptr,
            _ => Type::I32,
        }
    }
}

impl<'a> Lowerer<'a, '_> {
    pub fn ambient(&mut self, ambient: Ambient) -> Value<'a> {
        *self.ambient_var(ambient)
    }

    pub fn ambient_var(&mut self, ambient: Ambient) -> Var<'a> {
        if let Some(&var) = self.context.values.get(&ambient).or(self.outermost.get(&ambient)) {
            return var;
        }
        let var = self.code.declare(ambient.ty());
        self.outermost.insert(ambient, var);
        if self.kernel.is_some() {
            let inner = std::mem::take(&mut self.context.values);
            let definition = self.code.capture(|| self.define(ambient, var));
            self.prologue.extend(definition);
            self.context.values = inner;
        }
        var
    }

    /// Gives the ambient a new value for the rest of the current context.
    pub fn rebind(&mut self, ambient: Ambient, value: Value<'a>) {
        self.context.values.insert(ambient, value.var());
    }

    pub fn thread_field(&mut self, offset: usize, ty: Type) -> Value<'a> {
        self.ambient(Ambient::Thread).offset(offset as i64).load(ty)
    }

    /// The start of this team's scratch. Those of the threads follow the last team's.
    pub fn team_scratch(&mut self, team: Value<'a>) -> Value<'a> {
        let bytes = self.ambient(Ambient::Word(HIDDEN_TEAM_BYTES));
        self.ambient(Ambient::Word(HIDDEN_SCRATCH)).offset(team.wide() * bytes)
    }

    /// The value that a team's sequential code sees.
    fn define(&mut self, ambient: Ambient, var: Var<'a>) {
        use Ambient::*;
        let (code, ty) = (self.code, ambient.ty());
        let value = match (ambient, self.program.machine) {
            (ThreadNum | Level | ActiveLevel | WantedThreads, _) => code.int(ty, 0),
            (NumThreads, _) => code.int(ty, 1),
            (Word(_) | Variable(_), _) => return self.hidden.push((ambient, var)),
            // These are bound before they are used.
            (Thread | Stopped, _) => return,
            (ThreadId, _) => return self.primitive(Primitive::ThreadId, &[], Some(var)),
            (BlockSize, _) => return self.primitive(Primitive::BlockSize, &[], Some(var)),
            (BlockId, _) => return self.primitive(Primitive::BlockId, &[], Some(var)),
            (GridSize, _) => return self.primitive(Primitive::GridSize, &[], Some(var)),

            (DefaultThreads, Machine::Cpu) => self.thread_field(offset_of!(self::Thread, default_threads), ty),
            (TeamNum, Machine::Cpu) => self.thread_field(offset_of!(self::Thread, team_num), ty),
            (NumTeams, Machine::Cpu) => self.thread_field(offset_of!(self::Thread, num_teams), ty),
            (ThreadLimit, Machine::Cpu) => self.thread_field(offset_of!(self::Thread, thread_limit), ty),
            (NumProcs, Machine::Cpu) => self.thread_field(offset_of!(self::Thread, num_procs), ty),
            (ArenaTop, Machine::Cpu) => self.thread_field(offset_of!(self::Thread, arena_top), ty),
            (ArenaEnd, Machine::Cpu) => self.thread_field(offset_of!(self::Thread, arena_end), ty),
            (Counters, Machine::Cpu) => self.thread_field(offset_of!(self::Thread, counters), ty),

            (DefaultThreads | NumProcs, _) => self.ambient(BlockSize),
            (TeamNum, _) => self.ambient(BlockId),
            (NumTeams, _) => self.ambient(GridSize),
            (ThreadLimit, _) => self.ambient(Word(HIDDEN_THREAD_LIMIT)),
            (Counters, _) => self.ambient(Word(HIDDEN_COUNTERS)),
            (ArenaTop, _) => {
                let team = self.ambient(BlockId);
                self.team_scratch(team).offset(self.slot_bytes.map_or(code.int(Type::I64, 0), |bytes| *bytes))
            }
            (ArenaEnd, _) => {
                let next = self.ambient(BlockId) + 1;
                self.team_scratch(next)
            }
        };
        var.set(value);
    }

    pub fn query(&mut self, query: Query) -> Value<'a> {
        let ambient = match query {
            Query::ThreadNum => Ambient::ThreadNum,
            Query::NumThreads => Ambient::NumThreads,
            Query::ThreadLimit => Ambient::ThreadLimit,
            Query::TeamNum => Ambient::TeamNum,
            Query::NumTeams => Ambient::NumTeams,
            Query::NumProcs => Ambient::NumProcs,
            Query::Level => Ambient::Level,
            Query::ActiveLevel => Ambient::ActiveLevel,
            Query::DeviceNum => Ambient::Word(HIDDEN_DEVICE_NUM),
            Query::NumDevices => Ambient::Word(HIDDEN_NUM_DEVICES),
            Query::MaxThreads => {
                let wanted = self.ambient(Ambient::WantedThreads);
                return wanted.ne(0).select(wanted, self.ambient(Ambient::DefaultThreads));
            }
            Query::IsInitialDevice if self.program.machine == Machine::Cpu => {
                return self.query(Query::DeviceNum).eq(self.query(Query::NumDevices)).to(Type::I32);
            }
            Query::IsInitialDevice => return self.code.int(Type::I32, 0),
            Query::DeviceKind if let Some(gpu) = self.gpu() => return self.code.int(Type::I32, gpu.kind.into()),
            Query::DeviceKind => {
                let host = self.code.int(Type::I32, device_kind::HOST.into());
                return self.query(Query::IsInitialDevice).ne(0).select(host, i64::from(device_kind::CPU));
            }
        };
        self.ambient(ambient)
    }
}
