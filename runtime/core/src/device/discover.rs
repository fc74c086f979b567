//! Which devices a program gets.

use super::cpu::Cpu;
use super::{Device, Kind, cuda, hip, opencl, selector};
use crate::cluster::Cluster;
use crate::error::{Result, bail, error, say};
use crate::settings::{Offload, Settings, Wanted};

pub type Devices = Vec<Box<dyn Device>>;

/// `unified` is whether the program requires unified shared memory.
pub fn devices(settings: &Settings, unified: bool) -> Result<Devices> {
    let devices = match &settings.devices {
        _ if settings.offload == Offload::Disabled => return Ok(Vec::new()),
        Some(wanted) => named(wanted, settings, unified)?,
        None => match every_gpu(settings, unified) {
            (gpus, lack) if gpus.is_empty() => in_place_of_gpus(&lack, settings, true)?,
            (gpus, _) => gpus,
        },
    };
    chosen(devices, settings)
}

/// Those that OpenMP's variables leave.
pub fn chosen(mut devices: Devices, settings: &Settings) -> Result<Devices> {
    // The sanitizer's devices stand for whichever were meant.
    if let Some(selectors) = settings.available.as_ref().filter(|_| crate::watch::watcher().is_none()) {
        let kinds: Vec<Kind> = devices.iter().map(|device| device.description().kind).collect();
        let mut found: Vec<_> = devices.into_iter().map(Some).collect();
        devices = selector::choose(selectors, &kinds).into_iter().filter_map(|index| found[index].take()).collect();
    }
    devices.truncate(settings.most_devices.unwrap_or(usize::MAX));
    if devices.is_empty() && settings.offload == Offload::Mandatory {
        bail!("OMP_TARGET_OFFLOAD is MANDATORY, but OMP_AVAILABLE_DEVICES or OMP_NUM_DEVICES leaves no device");
    }
    Ok(devices)
}

/// The threads of each of `sharers` CPU devices.
pub fn cpu_threads(settings: &Settings, sharers: usize) -> usize {
    let ranks = Cluster::running().map_or(1, |cluster| cluster.cpu_sharers);
    settings.cpu_threads.unwrap_or_else(|| (available_cpus() / sharers.max(1) / ranks).max(1))
}

fn available_cpus() -> usize {
    unsafe extern "C" {
        safe fn omp_get_num_procs() -> std::ffi::c_int;
    }
    // Under OMP_PROC_BIND, libgomp has narrowed this thread's affinity mask, and only it knows the first one.
    omp_get_num_procs().max(1) as usize
}

fn boxed<T: Device + 'static>(devices: Vec<T>) -> Devices {
    devices.into_iter().map(|device| Box::new(device) as Box<dyn Device>).collect()
}

pub fn named(wanted: &[Wanted], settings: &Settings, unified: bool) -> Result<Devices> {
    let cpus = wanted.iter().filter(|entry| entry.kind == Kind::Cpu).map(|entry| entry.count.unwrap_or(1)).sum();
    let kinds: Vec<Kind> = wanted.iter().map(|entry| entry.kind).collect();
    let mut devices = Devices::new();
    for &Wanted { kind, count } in wanted {
        let found = match kind {
            Kind::Cuda => cuda::devices().map(boxed),
            Kind::Hip => hip::devices().map(boxed),
            Kind::OpenCl => opencl::gpus_or_others(&kinds, count.unwrap_or(1), settings.opencl_usm).map(boxed),
            Kind::Cpu => Ok(boxed((0..count.unwrap_or(1)).map(|_| Cpu::new(cpu_threads(settings, cpus))).collect())),
        };
        let mut found = found.map_err(|cause| error!("OMPC_DEVICES asks for {kind}, but {cause}"))?;
        if found.len() < count.unwrap_or(1) {
            bail!("OMPC_DEVICES asks for {} of kind {kind}, but its driver finds {}", count.unwrap_or(1), found.len());
        }
        found.truncate(count.unwrap_or(usize::MAX));
        devices.append(&mut found);
    }
    if let Some(unable) =
        devices.iter().map(|device| device.description()).find(|it| unified && !it.reaches_host_memory)
    {
        let (kind, name) = (unable.kind, &unable.name);
        bail!(
            "the program requires unified_shared_memory, which the {kind} device ({name}) cannot give; try OMPC_DEVICES=cpu"
        );
    }
    Ok(devices)
}

/// What to say if there is no GPU.
pub struct Lack {
    summary: &'static str,
    reasons: String,
}

pub fn every_gpu(settings: &Settings, unified: bool) -> (Devices, Lack) {
    let mut devices = Devices::new();
    let mut reasons = String::new();
    for kind in [Kind::Cuda, Kind::Hip, Kind::OpenCl] {
        let served: Vec<Kind> = devices.iter().map(|device| device.description().kind).collect();
        let found = match kind {
            Kind::Cuda => cuda::devices().map(boxed),
            Kind::Hip => hip::devices().map(boxed),
            _ => opencl::gpus(&served, settings.opencl_usm).map(boxed),
        };
        match found {
            Ok(found) if found.is_empty() => reasons += &format!("\n  {kind}: its driver finds no GPU"),
            Ok(mut found) => devices.append(&mut found),
            Err(cause) => reasons += &format!("\n  {kind}: {cause}"),
        }
    }
    let summary = if devices.is_empty() { "no GPU was found" } else { "no GPU here offers unified_shared_memory" };
    devices.retain(|device| !unified || device.description().reaches_host_memory);
    (devices, Lack { summary, reasons })
}

pub fn in_place_of_gpus(Lack { summary: lack, reasons }: &Lack, settings: &Settings, says_so: bool) -> Result<Devices> {
    if settings.offload == Offload::Mandatory {
        bail!("OMP_TARGET_OFFLOAD is MANDATORY, but {lack}; set OMPC_DEVICES=cpu to use the CPU device{reasons}");
    }
    if says_so {
        say(format_args!("{lack}, so regions run on the CPU device (OMPC_DEVICES=cpu silences this)"));
    }
    Ok(boxed(vec![Cpu::new(cpu_threads(settings, 1))]))
}
