//! The library functions whose calls the sanitizer watches, and what each does to the caller's memory.
//!
//! The driver puts a stub before each such function that an object file calls. The stub hands the arguments to the
//! sanitizer, which looks the function up here too. A write that is missing here causes no false report.

/// The position of an argument among those that are integers or pointers.
pub type Arg = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Bytes(Arg),
    Product(Arg, Arg),
    /// An `int`, times this.
    Kind(Arg, u64),
    /// The function's result, times this argument.
    ResultTimes(Arg),
    /// A count and an MPI datatype, and whether Fortran passes them.
    Mpi(Arg, Arg, bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Block(Arg, Size),
    /// A C string.
    Text(Arg),
    /// The elements of a gfortran descriptor.
    Array(Arg),
    /// The strings that this printf format prints.
    Formatted(Arg),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads(Memory),
    /// Reads bytes without regard to their type, so padding may be among them.
    Moves(Memory),
    Writes(Memory),
    /// The root, which the first argument names within the second, reads. The others write.
    Broadcasts(Memory, Arg, Arg),
    /// Reads this if the first argument is `MPI_IN_PLACE`.
    MovesInPlace(Memory),
    Allocates(Size),
    /// Through its first argument.
    AllocatesInto(Size),
    Frees,
    /// Like `Frees`, but the call cannot be made to do nothing.
    GivesUp,
    /// Waits for the current task's children.
    Taskwait,
    TaskgroupEnd,
    Barrier,
    Parallel,
    /// Starts a task, whose flags say whether the next argument lists dependences.
    Task(Arg),
    /// Waits for the dependences that the first argument lists.
    Depends,
    /// Starts tasks and waits for them out of sight.
    HidesWaits,
    /// Ends the program without its exit handlers.
    Aborts,
}

use Effect::*;
use Memory::*;
use Size::*;

impl Effect {
    /// Whether the sanitizer must also run after the call. Such a function has no arguments on the stack.
    pub fn needs_return(self) -> bool {
        matches!(
            self,
            Allocates(_) | AllocatesInto(_) | Taskwait | TaskgroupEnd | Barrier | Writes(Block(_, ResultTimes(_)))
        )
    }
}

/// Empty for a function that is not watched.
pub fn effects_of(symbol: &str) -> Vec<Effect> {
    if let Some(name) = symbol.strip_prefix("_gfortran_") {
        gfortran(name)
    } else if let Some(name) = symbol.strip_prefix("GOMP_") {
        gomp(name).into_iter().collect()
    } else if let Some(name) = symbol.strip_prefix("MPI_") {
        mpi(&name.to_ascii_lowercase(), false)
    } else if let Some(name) = symbol.strip_prefix("mpi_").and_then(|name| name.strip_suffix('_')) {
        mpi(name.strip_suffix("_f08").unwrap_or(name), true)
    } else {
        libc(symbol)
    }
}

/// gcc would expand these in line, where nothing sees their accesses.
pub const BUILT_INS: &[&str] =
    &["memcpy", "memmove", "mempcpy", "memset", "memcmp", "bcopy", "bzero", "strcpy", "strncpy", "strcmp", "strlen"];

fn libc(name: &str) -> Vec<Effect> {
    let counted = |at| Block(at, Bytes(2));
    match name {
        "memcpy" | "memmove" | "mempcpy" => vec![Moves(counted(1)), Writes(counted(0))],
        "bcopy" => vec![Moves(counted(0)), Writes(counted(1))],
        "memset" | "strncpy" => vec![Writes(counted(0))],
        "bzero" => vec![Writes(Block(0, Bytes(1)))],
        "memcmp" | "bcmp" => vec![Moves(counted(0)), Moves(counted(1))],
        "strlen" | "puts" | "fputs" | "strdup" | "atoi" | "strtol" | "strtod" => vec![Reads(Text(0))],
        "strcpy" | "stpcpy" | "strcat" => vec![Reads(Text(1))],
        "strcmp" => vec![Reads(Text(0)), Reads(Text(1))],
        "printf" => vec![Reads(Formatted(0))],
        "fprintf" | "sprintf" => vec![Reads(Formatted(1))],
        "snprintf" => vec![Reads(Formatted(2))],
        "fwrite" | "fwrite_unlocked" => vec![Moves(Block(0, Product(1, 2)))],
        "fread" | "fread_unlocked" => vec![Writes(Block(0, ResultTimes(1)))],
        "write" | "pwrite" | "pwrite64" => vec![Moves(counted(1))],
        "qsort" => vec![Moves(Block(0, Product(1, 2))), Writes(Block(0, Product(1, 2)))],
        "malloc" | "valloc" | "_Znwm" | "_Znam" | "_ZnwmSt11align_val_t" | "_ZnamSt11align_val_t" => {
            vec![Allocates(Bytes(0))]
        }
        "calloc" => vec![Allocates(Product(0, 1))],
        "aligned_alloc" | "memalign" | "mmap" | "mmap64" => vec![Allocates(Bytes(1))],
        "posix_memalign" => vec![AllocatesInto(Bytes(2))],
        "realloc" => vec![GivesUp, Allocates(Bytes(1))],
        "reallocarray" => vec![GivesUp, Allocates(Product(1, 2))],
        "munmap" => vec![GivesUp],
        "omp_alloc" => vec![Allocates(Bytes(0))],
        "free" | "omp_free" => vec![Frees],
        _ if name.starts_with("_ZdlPv") || name.starts_with("_ZdaPv") => vec![Frees],
        "abort" | "__assert_fail" | "_exit" | "_Exit" => vec![Aborts],
        _ => Vec::new(),
    }
}

/// Each takes the descriptors of its result and then of its array.
#[rustfmt::skip]
const ARRAY_INTRINSICS: &[&str] = &[
    "sum", "product", "maxval", "minval", "maxloc0", "maxloc1", "minloc0", "minloc1", "findloc0", "findloc1", "any",
    "all", "count", "iall", "iany", "iparity", "parity", "norm2", "cshift0", "cshift1", "eoshift0", "eoshift1",
    "eoshift2", "eoshift3", "reshape", "spread", "pack", "unpack0", "unpack1", "transpose",
];

fn gfortran(name: &str) -> Vec<Effect> {
    if let Some(what) = name.strip_prefix("transfer_") {
        let memory = match what.trim_end_matches("_write") {
            "integer" | "unsigned" | "real" | "real128" | "logical" => Block(1, Kind(2, 1)),
            "complex" | "complex128" => Block(1, Kind(2, 2)),
            "character" => Block(1, Bytes(2)),
            "array" => Array(1),
            _ => return Vec::new(),
        };
        return vec![if what.ends_with("_write") { Reads(memory) } else { Writes(memory) }];
    }
    let string = |at: Arg| Reads(Block(at, Bytes(at - 1)));
    let (stem, kinds) = name.split_once('_').unwrap_or((name, ""));
    // These take a length or a scalar where the others take the array.
    let is_irregular = ["char", "scalar", "s1", "s4"].iter().any(|word| kinds.contains(word));
    let unmasked = stem.strip_prefix(['m', 's']).unwrap_or(stem);
    match name {
        "compare_string" | "string_index" | "string_scan" | "string_verify" => vec![string(1), string(3)],
        "string_len_trim" => vec![string(1)],
        "string_trim" => vec![string(3)],
        "concat_string" => vec![string(3), string(5)],
        "abort" => vec![Aborts],
        _ if stem == "arandom" => vec![Writes(Array(0))],
        _ if stem == "matmul" => vec![Reads(Array(1)), Reads(Array(2)), Writes(Array(0))],
        _ if !is_irregular && (ARRAY_INTRINSICS.contains(&stem) || ARRAY_INTRINSICS.contains(&unmasked)) => {
            vec![Reads(Array(1)), Writes(Array(0))]
        }
        _ => Vec::new(),
    }
}

fn gomp(name: &str) -> Option<Effect> {
    Some(match name.trim_end_matches("_cancel") {
        "taskwait" => Taskwait,
        "taskgroup_end" => TaskgroupEnd,
        "barrier" | "loop_end" | "sections_end" => Barrier,
        "task" => Task(6),
        "taskwait_depend" => Depends,
        "taskloop" | "taskloop_ull" | "teams_reg" => HidesWaits,
        _ if name.starts_with("parallel") => Parallel,
        _ => return None,
    })
}

fn mpi(name: &str, is_fortran: bool) -> Vec<Effect> {
    let buffer = |at, count, datatype| Block(at, Mpi(count, datatype, is_fortran));
    let (first, second) = (buffer(0, 1, 2), buffer(1, 2, 3));
    match name.strip_prefix('i').unwrap_or(name) {
        "send" | "ssend" | "bsend" | "rsend" | "put" | "accumulate" | "pack" => vec![Moves(first)],
        "gather" | "gatherv" | "allgather" | "allgatherv" | "alltoall" => vec![Moves(first)],
        "recv" | "get" => vec![Writes(first)],
        "sendrecv" => vec![Moves(first), Writes(buffer(5, 6, 7))],
        "sendrecv_replace" => vec![Moves(first), Writes(first)],
        "bcast" => vec![Broadcasts(first, 3, 4)],
        "reduce" => vec![Moves(buffer(0, 2, 3)), MovesInPlace(second)],
        "allreduce" | "scan" => vec![Moves(buffer(0, 2, 3)), MovesInPlace(second), Writes(second)],
        "file_write" | "file_write_all" => vec![Moves(second)],
        "file_read" | "file_read_all" => vec![Writes(second)],
        "file_write_at" | "file_write_at_all" => vec![Moves(buffer(2, 3, 4))],
        "abort" => vec![Aborts],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_intrinsics_that_take_two_descriptors_are_watched() {
        for name in ["maxloc0_4_r8", "msum_r8", "sum_i4", "spread", "count_4_l", "cshift0_4"] {
            assert_eq!(gfortran(name), [Reads(Array(1)), Writes(Array(0))], "{name}");
        }
        for name in ["spread_scalar", "cshift0_4_char", "maxval1_s1", "maxloc2_4_s1", "st_write", "stop_string"] {
            assert_eq!(gfortran(name), [], "{name}");
        }
    }
}
