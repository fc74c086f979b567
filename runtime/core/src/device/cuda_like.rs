//! What CUDA's and HIP's APIs have in common.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;

use super::{Kind, Peer};
use crate::error::{Result, lock};

pub const LAUNCH_PARAM_BUFFER_POINTER: usize = 1;
pub const LAUNCH_PARAM_BUFFER_SIZE: usize = 2;

/// Gives `action` the words as a launch's `extra` list, whose last entry is `end`.
pub fn with_parameters<T>(words: &[u64], end: usize, action: impl FnOnce(*mut *mut c_void) -> T) -> T {
    let bytes = size_of_val(words);
    let mut list = [
        LAUNCH_PARAM_BUFFER_POINTER,
        words.as_ptr() as usize,
        LAUNCH_PARAM_BUFFER_SIZE,
        &raw const bytes as usize,
        end,
    ];
    action(if words.is_empty() { std::ptr::null_mut() } else { list.as_mut_ptr().cast() })
}

/// Whether a device reaches each other one that was asked about, by ordinal.
#[derive(Default)]
pub struct Peers(Mutex<BTreeMap<i32, bool>>);

impl Peers {
    /// Calls `enable` the first time that a device of this process and this kind is named.
    pub fn reaches(&self, kind: Kind, peer: Peer, enable: impl FnOnce() -> Result<bool>) -> Result<bool> {
        if peer.kind != kind || peer.rank.is_some() {
            return Ok(false);
        }
        let mut known = lock(&self.0);
        match known.get(&peer.ordinal) {
            Some(&reaches) => Ok(reaches),
            None => enable().inspect(|&reaches| _ = known.insert(peer.ordinal, reaches)),
        }
    }
}
