//! Finds the OpenCL devices that take SPIR-V and can hold pointers in memory.

use cl3::device::*;
use cl3::ext::{CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL, CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL};
use cl3::types::{cl_device_id, cl_platform_id};
use ompc_abi::IMAGE_SPIRV;
use ompc_abi::launch::Limits;

use super::OpenCl;
use crate::device::{Description, Kind, text_before_nul};
use crate::error::{Result, bail};

const NVIDIA: u64 = 0x10de;
const AMD: u64 = 0x1002;
const INTEL: u64 = 0x8086;

#[derive(Clone, Copy)]
pub struct Found {
    pub platform: usize,
    pub device: usize,
    allows_usm: bool,
}

impl Found {
    /// Zero where the device does not know the query.
    fn number(self, query: u32) -> u64 {
        let bytes = get_device_data(self.device as cl_device_id, query).unwrap_or_default();
        bytes.iter().take(8).rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    pub fn text(self, query: u32) -> String {
        text_before_nul(&get_device_data(self.device as cl_device_id, query).unwrap_or_default())
    }

    pub fn has_usm(self) -> bool {
        self.allows_usm && self.number(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL) != 0
    }

    pub fn has_doubles(self) -> bool {
        self.number(CL_DEVICE_DOUBLE_FP_CONFIG) != 0
    }

    pub fn largest_allocation(self) -> u64 {
        self.number(CL_DEVICE_MAX_MEM_ALLOC_SIZE)
    }

    /// Their driver allocates no more than 4 GiB in one piece, unless it is asked both then and when it compiles.
    pub fn is_intel_gpu(self) -> bool {
        self.number(CL_DEVICE_VENDOR_ID) == INTEL && self.number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU != 0
    }

    pub fn build_options(self) -> String {
        // Atomics on generic pointers need OpenCL C 2.0 or later, and an OpenCL 3 driver may not take 2.0.
        let is_second = self.text(CL_DEVICE_VERSION).starts_with("OpenCL 2");
        let mut options = vec![if is_second { "-cl-std=CL2.0" } else { "-cl-std=CL3.0" }];
        // Otherwise a `float` quotient may be off in its last bits, even one that is a whole number.
        if self.number(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0 {
            options.push("-cl-fp32-correctly-rounded-divide-sqrt");
        }
        if self.is_intel_gpu() {
            options.push("-cl-intel-greater-than-4GB-buffer-required");
        }
        options.join(" ")
    }

    fn is_usable(self) -> bool {
        self.text(CL_DEVICE_IL_VERSION).contains("SPIR-V")
            && self.number(CL_DEVICE_ADDRESS_BITS) == 64
            && (self.has_usm() || self.number(CL_DEVICE_SVM_CAPABILITIES) != 0)
    }

    fn open(self) -> OpenCl {
        let max_threads = self.number(CL_DEVICE_MAX_WORK_GROUP_SIZE).min(self.number(CL_DEVICE_MAX_WORK_ITEM_SIZES));
        let limits = Limits {
            image_format: IMAGE_SPIRV,
            compute_units: self.number(CL_DEVICE_MAX_COMPUTE_UNITS) as u32,
            lanes: self.number(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE).clamp(1, 64) as u32,
            max_threads: max_threads.min(u32::MAX.into()) as u32,
            max_teams: i32::MAX as u32,
            memory_bytes: self.number(CL_DEVICE_GLOBAL_MEM_SIZE),
        };
        let description = Description {
            kind: Kind::OpenCl,
            name: self.text(CL_DEVICE_NAME),
            memory_bytes: limits.memory_bytes,
            reaches_host_memory: self.number(CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL) != 0
                || self.number(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0,
            limits: Some(limits),
            rank: None,
        };
        OpenCl::new(self, description, limits)
    }
}

/// Leaves out vendors whose own driver is in `served`, and takes each vendor's devices from one platform only.
fn usable(device_type: u64, served: &[Kind], allows_usm: bool) -> Result<Vec<Found>> {
    if !cl3::is_opencl_runtime_available() {
        bail!("libOpenCL.so.1 was not found; install an OpenCL loader (ocl-icd) and the vendor's driver");
    }
    let mut chosen: Vec<(u64, Found)> = Vec::new();
    for platform in cl3::platform::get_platform_ids().unwrap_or_default() {
        for device in get_device_ids(platform as cl_platform_id, device_type).unwrap_or_default() {
            let found = Found { platform: platform as usize, device: device as usize, allows_usm };
            let vendor = found.number(CL_DEVICE_VENDOR_ID);
            let is_listed = (vendor == NVIDIA && served.contains(&Kind::Cuda))
                || (vendor == AMD && served.contains(&Kind::Hip))
                || chosen.iter().any(|(other, earlier)| *other == vendor && earlier.platform != found.platform);
            if !is_listed && found.is_usable() {
                chosen.push((vendor, found));
            }
        }
    }
    Ok(chosen.into_iter().map(|(_, found)| found).collect())
}

pub fn gpus(served: &[Kind], allows_usm: bool) -> Result<Vec<OpenCl>> {
    Ok(usable(CL_DEVICE_TYPE_GPU, served, allows_usm)?.into_iter().map(Found::open).collect())
}

/// With no GPU, `copies` contexts on an OpenCL CPU device.
pub fn gpus_or_others(served: &[Kind], copies: usize, allows_usm: bool) -> Result<Vec<OpenCl>> {
    let gpus = gpus(served, allows_usm)?;
    if !gpus.is_empty() {
        return Ok(gpus);
    }
    let Some(&cpu) = usable(CL_DEVICE_TYPE_CPU, served, allows_usm)?.first() else {
        bail!(
            "no OpenCL device takes SPIR-V and has USM or SVM; install Intel's compute runtime, and check with clinfo"
        );
    };
    Ok((0..copies).map(|_| cpu.open()).collect())
}
