//! The CPU as a device with its own memory. Its queues do their work at once.

use std::ffi::{CStr, c_void};

use ompc_abi::launch::{Geometry, Request};
use ompc_abi::{Image, Kernel};
use ompc_cpu_pool::Pool;

use super::{ALIGNMENT, Description, Device, Function, Kind, Module, Queue, Transfer};
use crate::error::{Result, bail};
use crate::watch::watcher;

const HUGE_PAGE: u64 = 2 << 20;

pub struct Cpu {
    description: Description,
    pool: Pool,
    threads: usize,
}

impl Cpu {
    pub fn new(threads: usize) -> Cpu {
        // SAFETY: `sysconf` has no preconditions.
        let (pages, page_bytes) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
        let description = Description {
            kind: Kind::Cpu,
            name: format!("{threads} thread{}", if threads == 1 { "" } else { "s" }),
            memory_bytes: pages.max(0) as u64 * page_bytes.max(0) as u64,
            reaches_host_memory: true,
            limits: None,
            rank: None,
        };
        Cpu { description, pool: Pool::new(threads), threads }
    }
}

impl Device for Cpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn allocate(&self, bytes: u64) -> Result<Option<u64>> {
        if let Some(watcher) = watcher() {
            return Ok(watcher.allocate(bytes));
        }
        let mut memory = std::ptr::null_mut();
        // SAFETY: the alignment is a power of two.
        if unsafe { libc::posix_memalign(&mut memory, ALIGNMENT as usize, bytes as usize) } != 0 {
            return Ok(None);
        }
        let address = memory as u64;
        if bytes >= 2 * HUGE_PAGE {
            let start = address.next_multiple_of(HUGE_PAGE);
            let length = (address + bytes - start) / HUGE_PAGE * HUGE_PAGE;
            // SAFETY: the range is inside the allocation, and this is only advice.
            unsafe { libc::madvise(start as *mut c_void, length as usize, libc::MADV_HUGEPAGE) };
        }
        Ok(Some(address))
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        match watcher() {
            Some(watcher) => watcher.free(address),
            // SAFETY: the caller's contract.
            None => unsafe { libc::free(address as *mut c_void) },
        }
        Ok(())
    }

    fn new_queue(&self) -> Result<Queue> {
        Ok(Queue(0))
    }

    unsafe fn copy(&self, _: Queue, transfer: &Transfer) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { transfer.copy_on_host() };
        Ok(())
    }

    unsafe fn fill(&self, _: Queue, address: u64, value: u8, bytes: u64) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { std::ptr::write_bytes(address as *mut u8, value, bytes as usize) };
        Ok(())
    }

    fn load(&self, _: &'static [Image]) -> Result<Module> {
        Ok(Module(0))
    }

    fn function(&self, _: Module, _: &CStr, kernel: &'static Kernel) -> Result<Function> {
        if kernel.cpu.len == 0 {
            bail!("the program has no CPU code for this region; add `cpu` to --offload-arch");
        }
        Ok(Function { handle: std::ptr::from_ref(kernel) as usize, max_threads: u32::MAX })
    }

    fn geometry(&self, _: Function, flags: u32, request: &Request) -> Geometry {
        self.pool.geometry(flags, request)
    }

    unsafe fn launch(&self, _: Queue, function: Function, words: &[u64], geometry: &Geometry) -> Result<()> {
        // SAFETY: the handle is the static kernel that `function` was given; the words are the caller's contract.
        unsafe { self.pool.run(&*(function.handle as *const Kernel), words, geometry) };
        Ok(())
    }

    fn synchronize(&self, _: Queue) -> Result<()> {
        Ok(())
    }
}
