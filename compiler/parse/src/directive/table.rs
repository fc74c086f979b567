//! Every clause, defined once: its spelling, the form of its argument and the constructs that take it.

use super::Leaf::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Flag,
    Value,
    OptionalValue,
    /// `(word, ...: items)`, where the words are optional and come from this list.
    List(&'static [&'static str]),
    /// Words from this list, parted by `,` or `:`, then perhaps a value.
    Words(&'static [&'static str]),
    /// Has a parser of its own.
    Special,
    /// Only its text is kept.
    Opaque,
}

use Form::*;

macro_rules! clauses {
    ($($variant:ident $spelling:literal $form:expr => [$($leaf:ident)*];)* @ $($acc:ident $acc_spelling:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ClauseKind { $($variant,)* $($acc,)* }

        impl ClauseKind {
            pub(super) const ALL: &[ClauseKind] = &[$(ClauseKind::$variant,)*];

            pub fn spelling(self) -> &'static str {
                match self { $(ClauseKind::$variant => $spelling,)* $(ClauseKind::$acc => $acc_spelling,)* }
            }

            /// OpenACC's own come first.
            pub(super) fn named(name: &str) -> Option<ClauseKind> {
                [$(ClauseKind::$acc),*].iter().chain(Self::ALL).copied().find(|kind| kind.spelling() == name)
            }

            pub(super) fn form(self) -> Form {
                match self { $(ClauseKind::$variant => $form,)* _ => Special }
            }

            pub(super) fn leaves(self) -> &'static [Leaf] {
                match self { $(ClauseKind::$variant => &[$($leaf),*],)* _ => &[] }
            }
        }
    };
}

const MAP_WORDS: &[&str] =
    &["always", "close", "present", "mapper", "iterator", "alloc", "tofrom", "to", "from", "release", "delete"];
const MOTION_WORDS: &[&str] = &["present", "mapper", "iterator"];
const SCHEDULE_WORDS: &[&str] =
    &["monotonic", "nonmonotonic", "simd", "static", "dynamic", "guided", "auto", "runtime"];
#[rustfmt::skip]
const DEFAULTMAP_WORDS: &[&str] = &[
    "alloc", "tofrom", "to", "from", "firstprivate", "none", "default", "present",
    "scalar", "aggregate", "allocatable", "pointer", "all",
];

clauses! {
    Map "map" List(MAP_WORDS) => [Target TargetData EnterData ExitData DeclareMapper];
    To "to" List(MOTION_WORDS) => [Update DeclareTarget];
    From "from" List(MOTION_WORDS) => [Update];
    Defaultmap "defaultmap" Words(DEFAULTMAP_WORDS) => [Target];
    Device "device" Special => [Target TargetData EnterData ExitData Update Interop];
    If "if" Special => [Target TargetData EnterData ExitData Update Teams Parallel Simd Task Taskloop];
    IsDevicePtr "is_device_ptr" List(&[]) => [Target];
    HasDeviceAddr "has_device_addr" List(&[]) => [Target];
    UseDevicePtr "use_device_ptr" List(&[]) => [TargetData];
    UseDeviceAddr "use_device_addr" List(&[]) => [TargetData];
    Nowait "nowait" Flag => [Target EnterData ExitData Update For Sections Single Scope Workshare Taskwait Interop];
    Depend "depend" Opaque => [Target EnterData ExitData Update Task Taskwait Ordered Interop];
    Init "init" Special => [Interop];
    Use "use" List(&[]) => [Interop];
    Destroy "destroy" List(&[]) => [Interop];
    UsesAllocators "uses_allocators" Opaque => [Target];
    Allocate "allocate" Special
        => [Target Teams Distribute Parallel For Sections Single Scope Task Taskloop Taskgroup Allocators];

    Private "private" List(&[]) => [Target Teams Distribute Parallel For Simd Loop Sections Single Scope Task Taskloop];
    Firstprivate "firstprivate" List(&[]) => [Target Teams Distribute Parallel For Sections Single Scope Task Taskloop];
    Lastprivate "lastprivate" List(&["conditional"]) => [Distribute For Simd Loop Sections Taskloop];
    Shared "shared" List(&[]) => [Teams Parallel Task Taskloop];
    Default "default" Words(&["shared", "none", "private", "firstprivate"]) => [Teams Parallel Task Taskloop];
    Linear "linear" Special => [For Simd];
    Reduction "reduction" Special => [Teams Parallel For Simd Loop Sections Scope Taskloop];
    InReduction "in_reduction" Special => [Target Task Taskloop];
    TaskReduction "task_reduction" Special => [Taskgroup];
    Copyin "copyin" List(&[]) => [Parallel];
    Copyprivate "copyprivate" List(&[]) => [Single];
    Inclusive "inclusive" List(&[]) => [Scan];
    Exclusive "exclusive" List(&[]) => [Scan];

    NumTeams "num_teams" Special => [Teams];
    ThreadLimit "thread_limit" Value => [Target Teams];
    NumThreads "num_threads" Value => [Parallel];
    ProcBind "proc_bind" Words(&["master", "primary", "close", "spread"]) => [Parallel];
    Filter "filter" Value => [Masked];
    Collapse "collapse" Value => [Distribute For Simd Loop Taskloop];
    Schedule "schedule" Words(SCHEDULE_WORDS) => [For];
    DistSchedule "dist_schedule" Words(&["static"]) => [Distribute];
    Ordered "ordered" OptionalValue => [For];
    Order "order" Words(&["reproducible", "unconstrained", "concurrent"]) => [Distribute For Simd Loop];
    Bind "bind" Words(&["teams", "parallel", "thread"]) => [Loop];
    Safelen "safelen" Value => [Simd];
    Simdlen "simdlen" Value => [Simd];
    Aligned "aligned" Opaque => [Simd];
    Nontemporal "nontemporal" Opaque => [Simd];
    Threads "threads" Flag => [Ordered];
    SimdOrder "simd" Flag => [Ordered];
    Sizes "sizes" Special => [Tile];
    Full "full" Flag => [Unroll];
    Partial "partial" OptionalValue => [Unroll];

    Final "final" Value => [Task Taskloop];
    Priority "priority" Value => [Task Taskloop];
    Untied "untied" Flag => [Task Taskloop];
    Mergeable "mergeable" Flag => [Task Taskloop];
    Affinity "affinity" Opaque => [Task];
    Detach "detach" Opaque => [Task];
    Grainsize "grainsize" Opaque => [Taskloop];
    NumTasks "num_tasks" Opaque => [Taskloop];
    Nogroup "nogroup" Flag => [Taskloop];

    Read "read" Flag => [Atomic];
    Write "write" Flag => [Atomic];
    AtomicUpdate "update" Flag => [Atomic];
    Capture "capture" Flag => [Atomic];
    Compare "compare" Flag => [Atomic];
    Weak "weak" Flag => [Atomic];
    Fail "fail" Opaque => [Atomic];
    SeqCst "seq_cst" Flag => [Atomic Flush];
    AcqRel "acq_rel" Flag => [Atomic Flush];
    Acquire "acquire" Flag => [Atomic Flush];
    Release "release" Flag => [Atomic Flush];
    Relaxed "relaxed" Flag => [Atomic];
    Hint "hint" Opaque => [Atomic Critical];

    Enter "enter" List(&[]) => [DeclareTarget];
    Link "link" List(&[]) => [DeclareTarget];
    DeviceType "device_type" Words(&["host", "nohost", "any"]) => [DeclareTarget BeginDeclareTarget];
    Indirect "indirect" OptionalValue => [DeclareTarget BeginDeclareTarget];
    Allocator "allocator" Value => [Allocate];
    Align "align" Value => [Allocate];
    UnifiedAddress "unified_address" Flag => [Requires];
    UnifiedSharedMemory "unified_shared_memory" Flag => [Requires];
    DynamicAllocators "dynamic_allocators" Flag => [Requires];
    ReverseOffload "reverse_offload" Flag => [Requires];
    AtomicDefaultMemOrder "atomic_default_mem_order" Words(&["seq_cst", "acq_rel", "relaxed"]) => [Requires];

    // Only OpenACC has these.
    @ Async "async" Wait "wait" AccDeviceType "device_type" DeviceNum "device_num" DefaultAsync "default_async"
    Gang "gang" Worker "worker" Vector "vector" Seq "seq" Independent "independent" Auto "auto" AccSelf "self"
}

impl ClauseKind {
    /// Whether a directive may have it only once.
    pub(super) fn is_unique(self) -> bool {
        use ClauseKind as C;
        matches!(self.form(), Value | OptionalValue | Words(_)) && self != C::Defaultmap
            || matches!(self, C::Device | C::NumTeams | C::Nowait)
    }
}
