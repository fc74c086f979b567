//! How a kernel is launched: what it asks for, what it gets, and its hidden arguments.

/// The device address of a `Variable`; for a link variable, where it is mapped now (a poison address if nowhere).
pub const HIDDEN_VARIABLE: u32 = 0;
/// The console buffer, which the runtime drains after the launch.
pub const HIDDEN_CONSOLE: u32 = 1;
/// `Geometry::scratch_bytes` of uninitialised memory for this launch alone, aligned to 256.
pub const HIDDEN_SCRATCH: u32 = 2;
/// [`COUNTER_BYTES`] for this launch alone, zero at its start. The kernel leaves them zero.
pub const HIDDEN_COUNTERS: u32 = 3;
/// The device's heap for `malloc`. Its first word is its size; the rest of its first [`HEAP_HEADER_BYTES`] start zero.
pub const HIDDEN_HEAP: u32 = 4;
/// A writable device copy of the region's arguments and derived words.
pub const HIDDEN_ARGUMENT_COPY: u32 = 5;
pub const HIDDEN_DEVICE_NUM: u32 = 6;
pub const HIDDEN_NUM_DEVICES: u32 = 7;
pub const HIDDEN_THREAD_LIMIT: u32 = 8;
/// Bytes of scratch that each team has, and each thread.
pub const HIDDEN_TEAM_BYTES: u32 = 9;
pub const HIDDEN_THREAD_BYTES: u32 = 10;

pub const COUNTER_BYTES: usize = 256;
pub const HEAP_HEADER_BYTES: usize = 4096;

/// The region has a `teams` construct. Without one, it runs as one team.
pub const KERNEL_TEAMS: u32 = 1;
/// Some `parallel` needs more than one thread.
pub const KERNEL_PARALLEL: u32 = 2;
/// Some function calls itself, so the stack's depth is unknown.
pub const KERNEL_RECURSIVE: u32 = 4;
/// The shared loop gives iterations to each thread of each team, rather than to each team.
pub const KERNEL_SPREAD: u32 = 8;
/// Each further team costs something (a partial result, a contender for a lock), so launch only what fits at once.
pub const KERNEL_FEW_TEAMS: u32 = 16;
/// The plan could not size every array, so each team and thread gets spare scratch.
pub const KERNEL_OPEN_ARENA: u32 = 32;
/// Threads wait for each other's locks, which those that run in lock step cannot do.
pub const KERNEL_LOCKS: u32 = 64;
/// Its accesses are checked, as [`crate::sanitizer`] describes.
pub const KERNEL_SANITIZED: u32 = 128;
/// Each thread or team runs one iteration and no more, so the launch must cover the loop, or a slice of `Request::nest`.
pub const KERNEL_DIRECT: u32 = 1 << 12;
/// The loops within a team have lengths that depend on data, like the rows of a sparse matrix.
pub const KERNEL_RAGGED: u32 = 1 << 13;

/// No team is larger, unless a clause or a routine asks.
pub const USUAL_THREADS: u32 = 256;
/// The largest team that kernels are compiled for.
pub const MAX_THREADS: u32 = 1024;

/// Each word is one 8-byte kernel parameter, up to this many. Past it the only parameter is the
/// address of a device copy of all the words.
pub const fn max_direct_words(image_format: u32) -> usize {
    if image_format == crate::IMAGE_SPIRV { 120 } else { 480 }
}

/// What a kernel's `plan` asks for. Zero means no preference.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub num_teams: u64,
    pub thread_limit: u64,
    pub num_threads: u64,
    /// Iterations of the loop that is shared among the teams.
    pub trip_count: u64,
    pub team_bytes: u64,
    pub thread_bytes: u64,
    /// More CPU threads than this would cost more than they save.
    pub useful_threads: u64,
    /// Has no levels unless the kernel takes its loops from hidden words.
    pub nest: crate::nest::Nest,
}

/// What a GPU offers this kernel.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub image_format: u32,
    pub compute_units: u32,
    pub lanes: u32,
    pub max_threads: u32,
    pub max_teams: u32,
    pub memory_bytes: u64,
}

/// A one-dimensional launch. Shared memory is static in the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub teams: u32,
    pub threads: u32,
    pub thread_limit: u32,
    pub team_bytes: u64,
    pub thread_bytes: u64,
    pub scratch_bytes: u64,
}

/// Spare scratch for each thread; a team gets [`TEAM_ARENA_FACTOR`] times as much.
fn spare_arena_bytes() -> u64 {
    static BYTES: std::sync::LazyLock<u64> = std::sync::LazyLock::new(|| {
        let asked = std::env::var("OMPC_ARENA_BYTES").ok().and_then(|text| text.parse::<u32>().ok());
        asked.map_or(32 << 10, u64::from)
    });
    *BYTES
}

const TEAM_ARENA_FACTOR: u64 = 32;

pub fn gpu_geometry(flags: u32, request: &Request, limits: &Limits) -> Geometry {
    let has = |flag: u32| flags & flag != 0;
    let or = |value: u64, default: u64| if value == 0 { default } else { value };
    let spare = if has(KERNEL_OPEN_ARENA) { spare_arena_bytes() } else { 0 };
    let team_bytes = request.team_bytes.saturating_add(spare * TEAM_ARENA_FACTOR).saturating_add(15) & !15;
    let thread_bytes = request.thread_bytes.saturating_add(spare).saturating_add(15) & !15;
    let budget = (limits.memory_bytes / 16).max(64 << 20);

    let thread_limit = or(request.thread_limit, u64::MAX).min(limits.max_threads.clamp(1, MAX_THREADS).into());
    let lock_step = has(KERNEL_LOCKS) && limits.image_format != crate::IMAGE_PTX;
    let threads = if has(KERNEL_PARALLEL) && !lock_step {
        let fills_device_with_warps = request.trip_count >= 32 * u64::from(limits.compute_units);
        let usual = match () {
            () if has(KERNEL_SPREAD) || !has(KERNEL_TEAMS) => USUAL_THREADS.into(),
            () if has(KERNEL_RAGGED) && fills_device_with_warps => limits.lanes.max(32).into(),
            () => 128,
        };
        let affordable = budget.checked_div(thread_bytes).unwrap_or(u64::MAX).max(1);
        or(request.num_threads, usual).min(thread_limit).min(affordable)
    } else {
        1
    };

    let bytes_per_team = team_bytes.saturating_add(threads.saturating_mul(thread_bytes));
    let teams = if has(KERNEL_DIRECT) {
        let iterations = request.trip_count.min(i32::MAX as u64);
        if has(KERNEL_SPREAD) { iterations.div_ceil(threads).max(1) } else { iterations }
    } else if has(KERNEL_TEAMS) {
        let units = u64::from(limits.compute_units.max(1));
        let resident = units * (2048 / threads).min(if thread_bytes == 0 { 16 } else { 2 });
        let needed = if has(KERNEL_SPREAD) { request.trip_count.div_ceil(threads) } else { request.trip_count };
        let few = has(KERNEL_FEW_TEAMS) || bytes_per_team != 0;
        let unknown = if has(KERNEL_SPREAD) { resident } else { units * 2 };
        let wanted = or(needed, unknown).min(if few { resident } else { u64::MAX });
        let affordable = budget.checked_div(bytes_per_team).unwrap_or(u64::MAX);
        // Thread numbers across the grid must fit 31 bits.
        let most = u64::from(limits.max_teams).min(i32::MAX as u64 / threads);
        or(request.num_teams, wanted).min(affordable).min(most).max(1)
    } else {
        1
    };
    Geometry {
        teams: teams as u32,
        threads: threads as u32,
        thread_limit: thread_limit as u32,
        team_bytes,
        thread_bytes,
        scratch_bytes: teams.saturating_mul(bytes_per_team),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GPU: Limits = Limits {
        image_format: crate::IMAGE_AMDGCN,
        compute_units: 100,
        lanes: 64,
        max_threads: 1024,
        max_teams: u32::MAX,
        memory_bytes: 16 << 30,
    };
    const COMBINED: u32 = KERNEL_TEAMS | KERNEL_PARALLEL | KERNEL_SPREAD;

    fn shape(flags: u32, request: Request) -> (u32, u32) {
        let geometry = gpu_geometry(flags, &request, &GPU);
        (geometry.teams, geometry.threads)
    }

    #[test]
    fn the_grid_follows_the_loop() {
        let request = Request { trip_count: 1 << 20, ..Request::default() };
        assert_eq!(shape(COMBINED, request), (4096, 256));
        assert_eq!(shape(COMBINED | KERNEL_FEW_TEAMS, request), (800, 256));
        assert_eq!(shape(KERNEL_TEAMS | KERNEL_PARALLEL, request), (1 << 20, 128));
        assert_eq!(shape(KERNEL_TEAMS | KERNEL_PARALLEL | KERNEL_RAGGED, request), (1 << 20, 64));
        assert_eq!(shape(COMBINED | KERNEL_DIRECT, Request { trip_count: (1 << 31) - 1, ..request }), (1 << 23, 256));
        assert_eq!(shape(KERNEL_PARALLEL | KERNEL_LOCKS, request), (1, 1));
        assert_eq!(shape(COMBINED, Request { num_teams: 3, thread_limit: 7, ..request }), (3, 7));
    }

    #[test]
    fn scratch_stays_within_the_device() {
        let request = Request { trip_count: 1 << 30, thread_bytes: 64 << 20, ..Request::default() };
        assert_eq!(gpu_geometry(COMBINED, &request, &GPU).scratch_bytes, 1 << 30);
    }
}
