//! The kernels and variables of every unit that has registered.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use ompc_abi::{Kernel, REQUIRES_UNIFIED_SHARED_MEMORY, Site, Unit, VERSION};

use crate::error::{Result, bail, lock};
use crate::foreign::{Name, items};
use crate::launch::Loaded;
use crate::variables::Definition;

pub struct Registered {
    pub name: &'static CStr,
    pub kernel: &'static Kernel,
    pub unit: &'static Unit,
    /// By device number, with the host last.
    pub loaded: OnceLock<Box<[OnceLock<Result<Loaded>>]>>,
}

// SAFETY: units and kernels are constant.
unsafe impl Sync for Registered {}

static KERNELS: Mutex<BTreeMap<CString, &'static Registered>> = Mutex::new(BTreeMap::new());
static VARIABLES: Mutex<Vec<&'static Definition>> = Mutex::new(Vec::new());
static VARIABLE_COUNT: AtomicUsize = AtomicUsize::new(0);
static UNIFIED: AtomicBool = AtomicBool::new(false);

/// # Safety
/// `unit` comes from glue.
pub unsafe fn register(unit: &'static Unit) -> Result<()> {
    if unit.version != VERSION {
        bail!(
            "an object file has ABI version {}, and this runtime has {VERSION}; link with a newer ompc",
            unit.version
        );
    }
    UNIFIED.fetch_or(unit.requires & REQUIRES_UNIFIED_SHARED_MEMORY != 0, Ordering::SeqCst);
    // SAFETY: all that a unit points to is static.
    unsafe {
        let mut variables = lock(&VARIABLES);
        variables.extend(items(&unit.variables).iter().map(|variable| &*Box::leak(Box::new(Definition::of(variable)))));
        VARIABLE_COUNT.store(variables.len(), Ordering::Release);
        for kernel in items(&unit.kernels) {
            let name = CStr::from_ptr(kernel.name);
            let registered = Box::leak(Box::new(Registered { name, kernel, unit, loaded: OnceLock::new() }));
            lock(&KERNELS).insert(name.to_owned(), registered);
        }
    }
    Ok(())
}

pub fn requires_unified_memory() -> bool {
    UNIFIED.load(Ordering::SeqCst)
}

/// The variables registered after the first `seen`. Takes no lock when there are none.
pub fn variables_after(seen: usize) -> Vec<&'static Definition> {
    if VARIABLE_COUNT.load(Ordering::Acquire) == seen { Vec::new() } else { lock(&VARIABLES)[seen..].to_vec() }
}

pub fn kernel_named(name: &CStr) -> Option<&'static Registered> {
    lock(&KERNELS).get(name).copied()
}

/// # Safety
/// `site` comes from glue.
pub unsafe fn kernel_at(site: *mut Site) -> Result<&'static Registered> {
    // SAFETY: the cache is ours, and holds zero or a leaked `Registered`.
    let (cache, name) = unsafe {
        let cache = AtomicUsize::from_ptr(&raw mut (*site).cache);
        if let Some(cached) = (cache.load(Ordering::Acquire) as *const Registered).as_ref() {
            return Ok(cached);
        }
        (cache, Name::new((*site).kernel))
    };
    let Some(registered) = name.get().and_then(kernel_named) else {
        bail!(
            "this region has no device code, because it uses procedures or variables of other files and the program \
             was linked without a device link; link with ompc, ompfc or ompcxx, or add the object that \
             `ompc --device-link` writes (kernel {name})"
        );
    };
    cache.store(std::ptr::from_ref(registered) as usize, Ordering::Release);
    Ok(registered)
}
