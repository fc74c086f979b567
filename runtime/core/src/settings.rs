//! The environment variables.

use crate::device::Kind;
use crate::device::selector::{self, Selector};
use crate::error::{Result, bail, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offload {
    Default,
    Mandatory,
    Disabled,
}

/// One entry of `OMPC_DEVICES`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wanted {
    pub kind: Kind,
    pub count: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub devices: Option<Vec<Wanted>>,
    pub available: Option<Vec<Selector>>,
    pub most_devices: Option<usize>,
    pub offload: Offload,
    pub cpu_threads: Option<usize>,
    pub heap_bytes: u64,
    pub stack_bytes: u64,
    pub pool: bool,
    pub opencl_usm: bool,
    pub trace: bool,
    pub remote: bool,
    pub ranks_per_node: Option<u32>,
    /// Unset, MPI is asked.
    pub gpu_aware_mpi: Option<bool>,
    pub mpi_counts: bool,
}

const MAX_DEVICES_OF_A_KIND: usize = 1024;
const MAX_CPU_THREADS: usize = 1 << 14;

impl Settings {
    pub fn from_environment() -> Result<Settings> {
        Settings::read(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    }

    /// A CPU device stands in for each one that is asked for, and the sanitizer sees every allocation.
    pub fn suit_sanitizer(&mut self) {
        let wanted = self.devices.get_or_insert_with(|| vec![Wanted { kind: Kind::Cpu, count: None }]);
        wanted.iter_mut().for_each(|entry| entry.kind = Kind::Cpu);
        self.pool = false;
    }

    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Settings> {
        fn parse<T>(
            value: Option<String>,
            name: &str,
            expected: &str,
            parse: fn(&str) -> Option<T>,
        ) -> Result<Option<T>> {
            let Some(value) = value.filter(|value| !value.trim().is_empty()) else { return Ok(None) };
            let parsed = parse(&value.trim().to_ascii_lowercase());
            parsed.map(Some).ok_or_else(|| error!("{name} is `{value}`, but must be {expected}"))
        }
        macro_rules! setting {
            ($name:literal, $expected:expr, $parse:expr) => {
                parse(variable($name), $name, $expected, $parse)?
            };
        }
        let size = "a size such as 65536, 64K, 256M or 2G";
        let settings = Settings {
            devices: setting!("OMPC_DEVICES", "a list of cuda, hip, opencl and cpu, such as `cuda,cpu:2`", device_list),
            available: setting!(
                "OMP_AVAILABLE_DEVICES",
                "a list such as `0,2`, `kind(gpu)`, `vendor(nvidia)[0:2]` or `*`",
                selector::list
            ),
            most_devices: setting!("OMP_NUM_DEVICES", "a number", |text| text.parse().ok()),
            offload: setting!("OMP_TARGET_OFFLOAD", "MANDATORY, DISABLED or DEFAULT", offload)
                .unwrap_or(Offload::Default),
            cpu_threads: setting!("OMPC_CPU_THREADS", "a number from 1 to 16384", |text| count(text, MAX_CPU_THREADS)),
            heap_bytes: setting!("OMPC_HEAP_SIZE", size, bytes).unwrap_or(64 << 20),
            stack_bytes: setting!("OMPC_STACK_SIZE", size, bytes).unwrap_or(16 << 10),
            pool: setting!("OMPC_POOL", "0 or 1", switch).unwrap_or(true),
            opencl_usm: setting!("OMPC_OPENCL_USM", "0 or 1", switch).unwrap_or(true),
            remote: setting!("OMPC_REMOTE", "mpi", |text| (text == "mpi").then_some(())).is_some(),
            ranks_per_node: setting!("OMPC_RANKS_PER_NODE", "a number from 1", |text| text
                .parse()
                .ok()
                .filter(|&it| it > 0)),
            gpu_aware_mpi: setting!("OMPC_MPI_GPU_AWARE", "0 or 1", switch),
            mpi_counts: setting!("OMPC_MPI_COUNTS", "0 or 1", switch).unwrap_or(false),
            trace: setting!("OMPC_TRACE", "0 or 1", switch).unwrap_or_else(|| {
                // These are another runtime's, so no value is an error.
                let is_on = |value: String| !value.trim().is_empty() && switch(value.trim()) != Some(false);
                ["LIBOMPTARGET_KERNEL_TRACE", "LIBOMPTARGET_INFO"].into_iter().filter_map(&variable).any(is_on)
            }),
        };
        let wanted = settings.devices.as_deref().unwrap_or_default();
        for (index, entry) in wanted.iter().enumerate() {
            if entry.kind != Kind::Cpu && wanted[..index].iter().any(|earlier| earlier.kind == entry.kind) {
                bail!("OMPC_DEVICES names `{}` twice", entry.kind);
            }
        }
        Ok(settings)
    }
}

fn device_list(text: &str) -> Option<Vec<Wanted>> {
    let entry = |entry: &str| {
        let (name, count) = match entry.split_once(':') {
            Some((name, number)) => (name, Some(count(number, MAX_DEVICES_OF_A_KIND)?)),
            None => (entry, None),
        };
        let kind = Kind::ALL.into_iter().find(|kind| kind.to_string() == name.trim())?;
        Some(Wanted { kind, count })
    };
    text.split(',').map(entry).collect()
}

fn offload(text: &str) -> Option<Offload> {
    match text {
        "default" => Some(Offload::Default),
        "mandatory" => Some(Offload::Mandatory),
        "disabled" => Some(Offload::Disabled),
        _ => None,
    }
}

fn count(text: &str, most: usize) -> Option<usize> {
    text.trim().parse().ok().filter(|count| (1..=most).contains(count))
}

fn bytes(text: &str) -> Option<u64> {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let shift = match &text[digits.len()..] {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    digits.trim().parse::<u64>().ok()?.checked_mul(1 << shift).filter(|&bytes| bytes > 0)
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "1" | "true" | "on" => Some(true),
        "0" | "false" | "off" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Settings> {
        Settings::read(|asked| (asked == name).then(|| value.to_owned()))
    }

    #[test]
    fn reads_device_lists_and_sizes() {
        let wanted = [Wanted { kind: Kind::Cuda, count: None }, Wanted { kind: Kind::Cpu, count: Some(2) }];
        assert_eq!(with("OMPC_DEVICES", "CUDA, cpu:2").unwrap().devices.unwrap(), wanted);
        assert_eq!(with("OMPC_HEAP_SIZE", "3M").unwrap().heap_bytes, 3 << 20);
        assert_eq!(with("OMP_TARGET_OFFLOAD", "Disabled").unwrap().offload, Offload::Disabled);
        for name in ["LIBOMPTARGET_KERNEL_TRACE", "LIBOMPTARGET_INFO"] {
            assert_eq!(["0", "1", "-1"].map(|value| with(name, value).unwrap().trace), [false, true, true]);
        }
        assert!(with("OMPC_DEVICES", "").unwrap().devices.is_none());
    }

    #[test]
    fn a_bad_value_names_its_variable() {
        for (name, value) in [
            ("OMPC_DEVICES", "gpu"),
            ("OMPC_DEVICES", "cpu:0"),
            ("OMPC_DEVICES", "cpu,"),
            ("OMPC_DEVICES", "hip,hip"),
            ("OMP_AVAILABLE_DEVICES", "kind(gpu"),
            ("OMP_NUM_DEVICES", "all"),
            ("OMPC_CPU_THREADS", "-1"),
            ("OMPC_HEAP_SIZE", "99999999999999G"),
            ("OMP_TARGET_OFFLOAD", "yes"),
        ] {
            assert!(with(name, value).unwrap_err().0.contains(name), "{name}={value}");
        }
    }
}
