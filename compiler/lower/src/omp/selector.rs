//! Context selectors. A region is lowered once for all devices, so what depends on the device is a mask of kinds.

use ompc_abi::device_kind::*;
use ompc_parse::directive::{Leaf, Trait};

pub struct Match<'a, E> {
    /// The kinds of device on which the code must be running.
    pub kinds: u32,
    /// For `target_device`: the kinds that it must be one of, and its number unless it is the default one.
    pub target: Option<(u32, Option<&'a E>)>,
    pub conditions: Vec<&'a E>,
    /// The score that the traits imply, and those that the user gave.
    pub score: i64,
    pub scores: Vec<&'a E>,
}

fn kinds_with(name: &str, property: &str) -> u32 {
    match (name, property) {
        ("kind", "any") | ("vendor", "ompc") => ANY,
        ("kind", "host") | ("vendor", "gnu") => HOST,
        ("kind", "nohost") => ANY & !HOST,
        ("kind", "cpu") => HOST | CPU,
        ("kind", "gpu") => GPU,
        ("arch", "nvptx" | "nvptx64") => NVIDIA,
        ("arch", "amdgcn" | "gcn") => AMD,
        ("arch", "spirv64" | "spir64" | "gen") => OPENCL,
        ("arch", "x86") if cfg!(target_arch = "x86_64") => HOST | CPU,
        ("arch", arch) if arch == std::env::consts::ARCH => HOST | CPU,
        _ => 0,
    }
}

/// `None` if it never matches. `nesting` is the constructs around the place, outermost first.
pub fn evaluate<'a, E>(
    text: impl Fn(&E) -> String,
    selector: &'a [Trait<E>],
    nesting: &[Leaf],
) -> Option<Match<'a, E>> {
    let mut found = Match { kinds: ANY, target: None, conditions: Vec::new(), score: 0, scores: Vec::new() };
    let weight = |position: usize| 1i64 << position.min(40);
    let mut around = (1..).zip(nesting);
    for Trait { set, name, score, properties } in selector {
        let kinds = properties
            .iter()
            .fold(ANY, |kinds, property| kinds & kinds_with(name, text(property).trim_matches(['"', '\''])));
        found.scores.extend(score);
        match (&**set, &**name) {
            // The device's version of a function counts as within `target`.
            ("construct", "target") if !nesting.contains(&Leaf::Target) => {
                found.kinds &= !HOST;
                found.score += 1;
            }
            ("construct", _) => found.score += weight(around.find(|(_, leaf)| leaf.spelling() == &**name)?.0),
            ("user", "condition") => found.conditions.extend(properties),
            ("target_device", "device_num") => found.target.get_or_insert((ANY, None)).1 = properties.first(),
            ("target_device", _) => found.target.get_or_insert((ANY, None)).0 &= kinds,
            ("device", _) | ("implementation", "vendor") => found.kinds &= kinds,
            _ => return None,
        }
        if let Some(rank) = ["kind", "arch", "isa"].iter().position(|known| *known == &**name) {
            found.score += weight(nesting.len() + 1 + rank);
        }
    }
    (found.kinds != 0 && found.target.is_none_or(|(kinds, _)| kinds != 0)).then_some(found)
}
