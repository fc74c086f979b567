//! The `OMPC_SIM_*` environment variables.

use std::str::FromStr;

use crate::{Result, fault, require};

/// Which operation of each kind fails, counting from one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Injection {
    /// This one and all later ones.
    pub allocation: Option<u64>,
    pub launch: Option<u64>,
    pub copy: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Config {
    pub devices: usize,
    pub seed: u64,
    pub memory_bytes: u64,
    pub has_peer_access: bool,
    pub checks_races: bool,
    pub injection: Injection,
    /// Where a line about each launch and copy goes: `1` for stderr, or a file to append to.
    pub counters: Option<String>,
    /// Where the name of each driver call goes, in the same way.
    pub calls: Option<String>,
}

pub const MAX_DEVICES: usize = 64;

impl Default for Config {
    fn default() -> Config {
        Config {
            devices: 1,
            seed: 1,
            memory_bytes: 4 << 30,
            has_peer_access: true,
            checks_races: true,
            injection: Injection::default(),
            counters: None,
            calls: None,
        }
    }
}

fn number<T: FromStr>(name: &str) -> Result<Option<T>> {
    let parse =
        |text: String| text.parse().map_err(|_| fault!(InvalidValue, "{name} is `{text}`, which is not a number"));
    std::env::var(name).ok().map(parse).transpose()
}

fn destination(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !["", "0"].contains(&value.as_str()))
}

impl Config {
    pub fn from_environment(device_count_variable: &str) -> Result<Config> {
        let usual = Config::default();
        let config = Config {
            devices: number(device_count_variable)?.unwrap_or(usual.devices),
            seed: number("OMPC_SIM_SEED")?.unwrap_or(usual.seed),
            memory_bytes: number::<u16>("OMPC_SIM_MEMORY_MIB")?.map_or(usual.memory_bytes, |mib| u64::from(mib) << 20),
            has_peer_access: number("OMPC_SIM_PEER_ACCESS")? != Some(0u8),
            checks_races: number("OMPC_SIM_RACES")? != Some(0u8),
            injection: Injection {
                allocation: number("OMPC_SIM_FAIL_ALLOCATION")?,
                launch: number("OMPC_SIM_FAIL_LAUNCH")?,
                copy: number("OMPC_SIM_FAIL_COPY")?,
            },
            counters: destination("OMPC_SIM_COUNTERS"),
            calls: destination("OMPC_SIM_CALLS"),
        };
        require!(config.devices <= MAX_DEVICES, InvalidValue, "{device_count_variable} may be at most {MAX_DEVICES}");
        Ok(config)
    }
}
