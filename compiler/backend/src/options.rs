//! What to compile for, and how.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// CPU code is always made.
    pub targets: Vec<Target>,
    pub optimize: bool,
    /// CPU loops are neither unrolled nor vectorised, since a debugger stops in only one copy of a line.
    pub keeps_cpu_loops: bool,
    pub fast_math: bool,
    pub fp_contract: bool,
    pub device_libm: DeviceLibm,
    /// The CPU code has each access checked. There can then be no other target.
    pub sanitize: bool,
    pub line_tables: Option<LineTables>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineTables {
    /// What relative file names start from.
    pub folder: String,
    /// Old and new starts of paths. The last that fits is used.
    pub prefix_maps: Vec<(String, String)>,
}

impl Default for Options {
    fn default() -> Options {
        let amdgcn = |gfx: &str| Target::Amdgcn { gfx: gfx.into() };
        Options {
            targets: vec![Target::Ptx { sm: 70 }, amdgcn("gfx90a"), amdgcn("gfx942"), Target::Spirv],
            optimize: true,
            keeps_cpu_loops: false,
            fast_math: false,
            fp_contract: true,
            device_libm: DeviceLibm::Auto,
            sanitize: false,
            line_tables: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Ptx { sm: u32 },
    Amdgcn { gfx: String },
    Spirv,
}

const SM_VERSIONS: &[u32] = &[70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 120, 121];
const GFX_NAMES: &[&str] = &[
    "gfx900", "gfx906", "gfx908", "gfx90a", "gfx90c", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1031", "gfx1032",
    "gfx1035", "gfx1036", "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1200", "gfx1201",
];

impl Target {
    pub fn parse(name: &str) -> Option<Target> {
        if let Some(number) = name.strip_prefix("sm_") {
            number.parse().ok().filter(|sm| SM_VERSIONS.contains(sm)).map(|sm| Target::Ptx { sm })
        } else if GFX_NAMES.contains(&name) {
            Some(Target::Amdgcn { gfx: name.into() })
        } else {
            (name == "spirv64").then_some(Target::Spirv)
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Ptx { sm } => write!(f, "sm_{sm}"),
            Target::Amdgcn { gfx } => f.write_str(gfx),
            Target::Spirv => f.write_str("spirv64"),
        }
    }
}

/// Where `sin`, `exp` and the rest come from on NVIDIA and AMD GPUs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceLibm {
    /// The vendor's library where it is installed, else the portable one.
    #[default]
    Auto,
    Portable,
    Vendor,
}

impl FromStr for DeviceLibm {
    type Err = String;

    fn from_str(name: &str) -> Result<DeviceLibm, String> {
        match name {
            "auto" => Ok(DeviceLibm::Auto),
            "portable" => Ok(DeviceLibm::Portable),
            "vendor" => Ok(DeviceLibm::Vendor),
            _ => Err(format!("`{name}` is not one of auto, portable and vendor")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Ptx,
    /// The code object.
    Amdgcn,
    AmdgcnAsm,
    Spirv,
    Llvm,
}
