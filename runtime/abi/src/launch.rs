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

pub fn gpu_geometry(flags: u32, request: &Request, limits: &Limits) -> Geometry {
    let or = |value: u64, default: u64| if value == 0 { default } else { value };
    let thread_limit = or(request.thread_limit, u64::MAX).min(limits.max_threads.into());
    let threads = if flags & KERNEL_PARALLEL == 0 { 1 } else { or(request.num_threads, 256).min(thread_limit) };
    let wanted = or(request.trip_count.div_ceil(threads), u64::from(limits.compute_units) * 4);
    let teams = if flags & KERNEL_TEAMS == 0 { 1 } else { or(request.num_teams, wanted).min(limits.max_teams.into()) };
    let Request { team_bytes, thread_bytes, .. } = *request;
    Geometry {
        teams: teams as u32,
        threads: threads as u32,
        thread_limit: thread_limit as u32,
        team_bytes,
        thread_bytes,
        scratch_bytes: teams.saturating_mul(team_bytes.saturating_add(threads.saturating_mul(thread_bytes))),
    }
}
