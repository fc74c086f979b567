//! Directive names, and how they combine.

use super::Scanner;

macro_rules! leaves {
    ($($variant:ident $spelling:literal,)* ; $($acc:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Leaf { $($variant,)* $($acc,)* Unknown }

        impl Leaf {
            const ALL: &[Leaf] = &[$(Leaf::$variant,)*];

            pub fn spelling(self) -> &'static str {
                match self { $(Leaf::$variant => $spelling,)* _ => "" }
            }
        }
    };
}

// A name comes before any that is a prefix of it.
leaves! {
    TargetData "target data", EnterData "target enter data", ExitData "target exit data", Update "target update",
    Target "target", Teams "teams", Distribute "distribute", Parallel "parallel", For "for", Simd "simd", Loop "loop",
    Sections "sections", Section "section", Single "single", Masked "masked", Master "master", Scope "scope",
    Workshare "workshare", Workdistribute "workdistribute",
    Taskloop "taskloop", Taskgroup "taskgroup", Taskwait "taskwait", Taskyield "taskyield", Task "task",
    Barrier "barrier", Flush "flush", Critical "critical", Ordered "ordered", Atomic "atomic", Scan "scan",
    Tile "tile", Unroll "unroll",
    DeclareTarget "declare target", BeginDeclareTarget "begin declare target", DeclareMapper "declare mapper",
    DeclareReduction "declare reduction", DeclareVariant "declare variant",
    BeginDeclareVariant "begin declare variant", DeclareSimd "declare simd",
    Requires "requires", Allocators "allocators", Allocate "allocate", Threadprivate "threadprivate",
    Metadirective "metadirective", BeginMetadirective "begin metadirective", Nothing "nothing",
    Assumes "assumes", BeginAssumes "begin assumes", Assume "assume", Error "error",
    CancellationPoint "cancellation point", Cancel "cancel", Depobj "depobj", Dispatch "dispatch", Interop "interop",
    // OpenACC's own. The last four are rewritten before lowering.
    ; AccWait AccInit AccShutdown AccSet AccCompute AccLoop AccRoutine AccDeclare
}

use Leaf::*;

impl Leaf {
    fn successors(self) -> &'static [Leaf] {
        match self {
            Target => &[Teams, Parallel, Simd, Loop],
            Teams => &[Distribute, Loop, Workdistribute],
            Distribute => &[Parallel, Simd],
            Parallel => &[For, Loop, Sections, Workshare, Masked, Master],
            Masked | Master => &[Taskloop],
            For | Taskloop => &[Simd],
            _ => &[],
        }
    }

    pub(super) fn stands_alone(self) -> bool {
        let executable = [EnterData, ExitData, Update, Taskwait, Taskyield, Barrier, Flush, Scan, Section, Nothing];
        let other = [Error, Cancel, CancellationPoint, Depobj, Interop, BeginMetadirective, Metadirective, Unknown];
        let acc = [AccWait, AccInit, AccShutdown, AccSet, AccRoutine, AccDeclare];
        executable.contains(&self) || other.contains(&self) || acc.contains(&self) || self.is_declarative()
    }

    pub fn is_declarative(self) -> bool {
        let declare = [DeclareTarget, DeclareMapper, DeclareReduction, DeclareVariant, DeclareSimd];
        let other = [BeginDeclareTarget, BeginDeclareVariant, BeginAssumes, Assumes, Requires, Allocate, Threadprivate];
        declare.contains(&self) || other.contains(&self)
    }

    /// Whether what follows the name is left unparsed.
    pub(super) fn has_own_syntax(self) -> bool {
        let declare = [DeclareMapper, DeclareReduction, DeclareVariant, BeginDeclareVariant, DeclareSimd];
        let choice = [Metadirective, BeginMetadirective, Dispatch, Assume, Assumes, BeginAssumes];
        let other = [Error, Cancel, CancellationPoint, Depobj];
        declare.contains(&self) || choice.contains(&self) || other.contains(&self)
    }
}

pub(super) fn eat_leaf<S: Scanner>(scanner: &mut S, candidates: &[Leaf]) -> Option<Leaf> {
    let start = scanner.position();
    candidates.iter().copied().find(|&leaf| {
        let spelling = if leaf == For { S::LOOP_KEYWORD } else { leaf.spelling() };
        scanner.rewind(start);
        spelling.split(' ').all(|word| scanner.eat_keyword(word)) || {
            scanner.rewind(start);
            false
        }
    })
}

pub(super) fn parse_leaves<S: Scanner>(scanner: &mut S) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    let mut candidates = Leaf::ALL;
    while let Some(leaf) = eat_leaf(scanner, candidates) {
        leaves.push(leaf);
        candidates = leaf.successors();
    }
    leaves
}
