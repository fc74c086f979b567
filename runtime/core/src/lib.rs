//! The runtime that compiled programs link.
//!
//! From the top: [`entry`] and [`routines`] are the C ABI; [`directive`] and [`launch`] run one directive on a
//! [`target::Target`], which is a [`device::Device`] with its mapping table, memory pool and queues. [`remote`]
//! devices and [`global`] memory reach other ranks through [`cluster`].

mod chain;
mod cluster;
mod collectives;
mod console;
mod deferred;
mod device;
mod directive;
mod entry;
mod error;
mod foreign;
mod global;
mod gomp;
mod launch;
mod mapping;
mod node;
mod openacc;
mod pinned;
mod pool;
mod printf;
mod profile;
mod registry;
mod remote;
mod route;
mod routines;
mod settings;
mod shutdown;
mod stream;
mod target;
mod variables;
mod vendor_code;
pub mod watch;
