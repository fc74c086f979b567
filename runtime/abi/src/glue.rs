// What glue hands to the runtime. Each glue file holds a copy of this text, so it uses only `core`.

use core::ffi::{c_char, c_void};

pub const VERSION: u32 = 1;

/// A C string, or null.
pub type Text = *const c_char;

#[repr(C)]
pub struct List<T> {
    pub items: *const T,
    pub len: usize,
}

impl<T> List<T> {
    #[inline(always)]
    pub const fn of(items: &[T]) -> List<T> {
        List { items: items.as_ptr(), len: items.len() }
    }
}

/// The device code and variables of one object file, or of one device link.
#[repr(C)]
pub struct Unit {
    pub version: u32,
    /// `REQUIRES_*`
    pub requires: u32,
    pub file: Text,
    pub images: List<Image>,
    pub kernels: List<Kernel>,
    pub variables: List<Variable>,
    /// Indexed by the console records of this unit's kernels.
    pub messages: List<Message>,
}

pub const REQUIRES_UNIFIED_SHARED_MEMORY: u32 = 1;

#[repr(C)]
pub struct Image {
    /// `IMAGE_*`
    pub format: u32,
    /// The oldest `sm_NN` for PTX, the exact `gfxNNN` for a code object, or `spirv64`.
    pub arch: Text,
    /// PTX has no trailing NUL.
    pub bytes: List<u8>,
}

pub const IMAGE_PTX: u32 = 0;
pub const IMAGE_AMDGCN: u32 = 1;
pub const IMAGE_SPIRV: u32 = 2;

/// A kernel takes 64-bit words: the region's arguments, then `derived` words from `plan`, then `hidden`.
#[repr(C)]
pub struct Kernel {
    /// Unique in the program; also the entry point in each image.
    pub name: Text,
    /// `launch::KERNEL_*`
    pub flags: u32,
    pub derived: u32,
    /// Host code that reads the arguments, and writes the derived words and a zeroed `launch::Request`.
    pub plan: unsafe extern "C" fn(words: *mut u64, request: *mut c_void),
    /// The hidden words on a GPU.
    pub hidden: List<Hidden>,
    /// The hidden words on the CPU.
    pub cpu_hidden: List<Hidden>,
    /// From the baseline instruction set upwards.
    pub cpu: List<CpuEntry>,
    /// By image format: why the images of that format lack this kernel, or null.
    pub missing: [Text; 3],
}

#[repr(C)]
pub struct CpuEntry {
    /// On x86-64, the micro-architecture level that it needs: 1 to 4.
    pub level: u32,
    pub run: unsafe extern "C" fn(words: *const u64, team: *mut c_void),
}

#[repr(C)]
pub struct Hidden {
    /// `launch::HIDDEN_*`
    pub kind: u32,
    /// The variable's name, for `HIDDEN_VARIABLE`.
    pub name: Text,
}

/// Static device data. Units may repeat a name: the largest, and an initialised one, wins.
#[repr(C)]
pub struct Variable {
    pub name: Text,
    pub source_name: Text,
    /// What mapped it and where, for errors; or null.
    pub declared: Text,
    /// `VARIABLE_*`
    pub kind: u32,
    /// The host's copy, or null.
    pub host: *const u8,
    pub size: usize,
    /// The rest is zero.
    pub data: List<u8>,
    pub relocations: List<Relocation>,
}

/// Starts as `data`.
pub const VARIABLE_DATA: u32 = 0;
/// Starts as what the host's copy held at registration.
pub const VARIABLE_HOST_VALUE: u32 = 1;
/// Has no storage until the program maps it.
pub const VARIABLE_LINK: u32 = 2;

/// At `offset`, the device address of `variable` plus `addend`.
#[repr(C)]
pub struct Relocation {
    pub offset: usize,
    pub variable: Text,
    pub addend: isize,
}

#[repr(C)]
pub struct Message {
    /// `MESSAGE_*`
    pub kind: u32,
    pub line: u32,
    pub file: Text,
    pub text: Text,
    /// Gets one pointer per item, to its word or bytes, and each item's length in bytes.
    pub callback: Option<unsafe extern "C" fn(items: *const *const u8, lengths: *const i64)>,
}

/// The first item is a printf format. Integers are extended to words, floats are doubles, `%s` are bytes.
pub const MESSAGE_PRINTF: u32 = 0;
pub const MESSAGE_CALLBACK: u32 = 1;
/// Print the location, `text` and any byte items, and fail.
pub const MESSAGE_FAILURE: u32 = 2;
/// Exit with the first item as status.
pub const MESSAGE_EXIT: u32 = 3;

/// One directive in the user's source.
#[repr(C)]
pub struct Site {
    pub file: Text,
    pub line: u32,
    /// `SITE_*`
    pub flags: u32,
    /// The kernel's name, or null. Any unit may hold it; none does if a device link was skipped.
    pub kernel: Text,
    /// Zero at first; the runtime's to use, atomically.
    pub cache: usize,
}

pub const SITE_NOWAIT: u32 = 1;
/// The host has just met an undeferred task with the directive's `depend` clauses.
pub const SITE_DEPENDS: u32 = 2;
/// Until its next region or `ompc_join`, the host does nothing that could tell whether this region has ended.
pub const SITE_CHAINED: u32 = 4;
/// The region writes mapped data only through the arguments that say `is_written`.
pub const SITE_WRITES_KNOWN: u32 = 8;

/// One execution of a directive.
#[repr(C)]
pub struct Call {
    pub site: *mut Site,
    /// A device number, or `DEFAULT_DEVICE`.
    pub device: i64,
    /// Zero when the `if` clause is false.
    pub condition: i64,
    pub maps: List<Map>,
    pub args: List<Arg>,
    /// Null for an OpenMP directive.
    pub openacc: *const AccClauses,
}

#[repr(C)]
pub struct AccClauses {
    /// A number from zero, or `ASYNC_*`.
    pub queue: i64,
    /// `queue` is that of `set default_async`.
    pub sets_default_queue: bool,
    pub waits_for_all: bool,
    pub waits: List<i64>,
    /// Among the devices of a type: that of `devnum` or `device_num`, or `DEFAULT_DEVICE`.
    pub device_number: i64,
    pub scalars: List<Scalar>,
}

pub const ASYNC_NOVAL: i64 = -1;
pub const ASYNC_SYNC: i64 = -2;
pub const ASYNC_DEFAULT: i64 = -3;

/// An argument that takes the device's value of the host's variable, if that is present.
#[repr(C)]
pub struct Scalar {
    pub arg: usize,
    pub host: i64,
    pub size: usize,
}

pub const ACC_WAIT: u32 = 0;
pub const ACC_INIT: u32 = 1;
pub const ACC_SHUTDOWN: u32 = 2;
pub const ACC_SET: u32 = 3;

pub const DEFAULT_DEVICE: i64 = i64::MIN;

/// The item is `element_size` bytes at `begin`, repeated along `dimensions`. It need not be contiguous:
/// the device holds its whole extent, and only its elements are copied. A null `begin` maps nothing.
#[repr(C)]
pub struct Map {
    pub item: Text,
    /// Where the item is written.
    pub line: u32,
    pub column: u32,
    /// `TO`, `FROM` and the rest.
    pub flags: u32,
    /// Items with the same non-zero group are members of one structure and share an allocation.
    pub group: u32,
    pub begin: i64,
    pub element_size: i64,
    pub dimensions: List<Dimension>,
    /// The pointer through which the item is reached. Looking it up later finds this mapping, even from outside.
    pub base: i64,
    /// The address of a host pointer (or descriptor) to attach if it is on the device, or zero.
    pub attach: i64,
    pub attach_size: i64,
    /// Zero, or a `Mapper`, which is then called for each element in place of mapping it.
    pub mapper: i64,
    /// Allocatable components of each element, which are mapped and attached along with it.
    pub owned: List<OwnedPart>,
}

/// Calls `ompc_mapper_maps` with `context`.
pub type Mapper = unsafe extern "C" fn(context: *mut c_void, element: *mut c_void);

pub const ALLOC: u32 = 0;
pub const TO: u32 = 1;
pub const FROM: u32 = 2;
pub const DELETE: u32 = 4;
pub const ALWAYS: u32 = 8;
pub const PRESENT: u32 = 16;
/// No clause asked for it: if only part of the item is on the device, that part serves.
pub const IMPLICIT: u32 = 32;
/// A copy for this region alone, outside the mapping table.
pub const FIRSTPRIVATE: u32 = 64;
/// OpenACC's rules hold: two separate counts, of which `DELETE` ends only the dynamic one, and counted attachments.
pub const OPENACC: u32 = 128;
/// New storage starts as zeros.
pub const ZERO: u32 = 256;
/// If the item is absent, it stays so.
pub const NO_CREATE: u32 = 512;
/// There is no item: only `attach` is attached, or at the end detached.
pub const ATTACH: u32 = 1024;
/// The item is empty, and stands for the mapping that holds `attach` or else the one that `begin` leads to.
/// It can only be checked with `PRESENT`, or released by `exit data`.
pub const POINTEE: u32 = 2048;

/// Fastest first. A count below one makes the item empty; a stride is in bytes and may be negative.
#[repr(C)]
pub struct Dimension {
    pub count: i64,
    pub stride: i64,
}

/// A gfortran descriptor, or at rank 0 a pointer, within an element.
#[repr(C)]
pub struct OwnedPart {
    pub name: Text,
    pub offset: usize,
    pub rank: usize,
    pub element_size: usize,
    pub parts: List<OwnedPart>,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Arg {
    pub word: i64,
    /// `BY_VALUE`, `LOOK_UP`, or the index of the map whose translation this address follows.
    /// An address that follows an empty map is looked up, and one that is not found stays as it is.
    pub map: i32,
    /// See `SITE_WRITES_KNOWN`.
    pub is_written: bool,
}

pub const BY_VALUE: i32 = -1;
pub const LOOK_UP: i32 = -2;

unsafe extern "C" {
    /// Called from `.init_array`.
    pub fn ompc_register(unit: *const Unit);
    pub fn ompc_target(call: *const Call);
    /// Writes the translation of each argument to `translated`. Regions nest per host thread.
    pub fn ompc_data_begin(call: *const Call, translated: *mut i64);
    pub fn ompc_data_end();
    /// Waits for the calling thread's `SITE_CHAINED` regions.
    pub fn ompc_join();
    pub fn ompc_enter_data(call: *const Call);
    pub fn ompc_exit_data(call: *const Call);
    pub fn ompc_update(call: *const Call);
    /// `action` is `ACC_*`, and `types` are the numbers of its `device_type` clause.
    pub fn ompc_acc_control(call: *const Call, action: u32, types: *const i32, len: usize);
    /// A mapper's maps for one element. Their types decay by the type of the map that invoked it.
    pub fn ompc_mapper_maps(context: *mut c_void, maps: *const Map, len: usize);
}
