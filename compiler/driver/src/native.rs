//! What `--offload-arch=native` means on this machine.

use std::fs;
use std::path::{Path, PathBuf};

const INTEL_VENDOR: &str = "0x8086";

pub fn architectures() -> Vec<String> {
    let mut names = Vec::new();
    // The driver compiles PTX for whichever card it has.
    if Path::new("/proc/driver/nvidia").exists() || Path::new("/dev/nvidiactl").exists() {
        names.push("sm_70".to_string());
    }
    for properties in read_each("/sys/class/kfd/kfd/topology/nodes", "properties") {
        let version = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version ")?.parse::<u32>().ok());
        names.extend(version.filter(|&version| version != 0).map(amd_name));
    }
    if read_each("/sys/class/drm", "device/vendor").iter().any(|vendor| vendor.trim() == INTEL_VENDOR) {
        names.push("spirv64".to_string());
    }
    names.dedup();
    names.push("cpu".to_string());
    names
}

fn amd_name(version: u32) -> String {
    format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100)
}

/// The file `name` of each entry of `folder` that has one.
fn read_each(folder: &str, name: &str) -> Vec<String> {
    let mut entries: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries.iter().filter_map(|entry| fs::read_to_string(entry.join(name)).ok()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn amd_versions_have_hexadecimal_digits() {
        assert_eq!([90010, 90402, 110000].map(super::amd_name), ["gfx90a", "gfx942", "gfx1100"]);
    }
}
