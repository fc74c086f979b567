//! Memory that every rank can reach: an allocation, or mapped data that has been shared.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use ompc_abi::DEFAULT_DEVICE;

use crate::cluster::{Cluster, Purpose, Turn, Window};
use crate::error::{Result, bail, error, lock};
use crate::foreign::Place;
use crate::node::Node;
use crate::pool::Block;
use crate::stream::on_stream;
use crate::target::Target;

pub struct Object {
    /// The same on every rank.
    pub number: u64,
    /// The address by which the program knows it: the device's for an allocation, and the host's for mapped data.
    pub name: u64,
    pub target: &'static Target,
    pub address: u64,
    /// Of each rank's part.
    pub sizes: Vec<u64>,
    /// Only where MPI can reach every part.
    pub window: Option<Window>,
    /// How far into its window each rank's part starts.
    pub leads: Vec<u64>,
    /// Its end here, by name. An empty part still has an address of its own.
    end: u64,
    block: Mutex<Option<Block>>,
}

/// By name.
static OBJECTS: Mutex<BTreeMap<u64, Arc<Object>>> = Mutex::new(BTreeMap::new());

pub fn holding(name: u64) -> Option<Arc<Object>> {
    lock(&OBJECTS).range(..=name).next_back().map(|(_, object)| object).filter(|object| name < object.end).cloned()
}

pub fn numbered(number: u64) -> Result<Arc<Object>> {
    let found = lock(&OBJECTS).values().find(|object| object.number == number).cloned();
    found.ok_or_else(|| error!("another rank uses global memory that has been freed"))
}

/// In the order of their making.
pub fn all() -> Vec<Arc<Object>> {
    let mut all: Vec<_> = lock(&OBJECTS).values().cloned().collect();
    all.sort_by_key(|object| object.number);
    all
}

pub fn allocate(cluster: &'static Cluster, place: Place, bytes: u64, is_symmetric: bool) -> Result<u64> {
    let target = Node::get()?.target(DEFAULT_DEVICE)?;
    let block = on_stream(target, place, |stream| stream.allocate(bytes, &"the request"))?;
    let object = publish(cluster, target, block.address..block.address + bytes, block.address, Some(block))?;
    match object.sizes.iter().position(|&other| is_symmetric && other != bytes) {
        Some(rank) => bail!("rank {rank} asks for {} bytes, and this one for {bytes}", object.sizes[rank]),
        None => Ok(object.name),
    }
}

pub fn share(cluster: &'static Cluster, place: Place, host: u64, bytes: u64) -> Result<()> {
    let target = Node::get()?.target(DEFAULT_DEVICE)?;
    let names =
        host..host.checked_add(bytes.max(1)).filter(|_| host != 0).ok_or_else(|| error!("the address is not valid"))?;
    if lock(&OBJECTS).range(..names.end).next_back().is_some_and(|(_, other)| other.end > host) {
        bail!("some of these bytes are global memory already");
    }
    let address = match target.shares_host_memory || bytes == 0 {
        true => host,
        false => on_stream(target, place, |stream| target.with_data(stream, |data, _| data.table.share(names)))?,
    };
    publish(cluster, target, host..host + bytes, address, None).map(drop)
}

fn publish(
    cluster: &'static Cluster,
    target: &'static Target,
    names: Range<u64>,
    address: u64,
    block: Option<Block>,
) -> Result<Arc<Object>> {
    static MADE: AtomicU64 = AtomicU64::new(0);
    let _turn = Turn::take()?;
    let (purpose, bytes) = (if block.is_some() { Purpose::Allocate } else { Purpose::Share }, names.end - names.start);
    let parts = cluster.exchange_words(purpose, [bytes, cluster.takes_memory_of(target)?.into()])?;
    let (mut window, mut leads) = (None, Vec::new());
    if cluster.size > 1 && parts.iter().all(|part| part[1] != 0) {
        // SAFETY: the memory stays until `withdraw` has closed the window.
        let (own, lead) = unsafe { cluster.mpi.open_window(address, bytes) }.ok().unzip();
        let opened = cluster.exchange_words(purpose, [own.is_some().into(), lead.unwrap_or(0)])?;
        // Some MPIs have no windows on some networks, or at some thread levels.
        window = own.filter(|_| opened.iter().all(|it| it[0] != 0));
        leads.extend(opened.iter().map(|it| it[1]));
    }
    let object = Arc::new(Object {
        number: MADE.fetch_add(1, Ordering::Relaxed),
        name: names.start,
        target,
        address,
        sizes: parts.iter().map(|part| part[0]).collect(),
        window,
        leads,
        end: names.start + bytes.max(1),
        block: Mutex::new(block),
    });
    lock(&OBJECTS).insert(object.name, object.clone());
    super::messages::start_service(cluster)?;
    // No rank may use it before all know it.
    cluster.meet(purpose, 0).map(|_| object)
}

/// Frees an allocation, or ends a sharing, as `purpose` says. This rank's accesses have ended.
pub fn withdraw(cluster: &Cluster, place: Place, name: u64, purpose: Purpose) -> Result<()> {
    let _turn = Turn::take()?;
    let is_wanted =
        |object: &Arc<Object>| object.name == name && lock(&object.block).is_some() == (purpose == Purpose::Free);
    let maker = if purpose == Purpose::Free { "come from a global allocation" } else { "start shared data" };
    let object = holding(name).filter(is_wanted).ok_or_else(|| error!("{name:#x} does not {maker}"))?;
    // A destructor may come after MPI's end, when the ranks have met and the windows are closed.
    if cluster.mpi.is_open() {
        let named = cluster.exchange_words(purpose, [object.number])?;
        if let Some(rank) = named.iter().position(|other| other[0] != object.number) {
            bail!("rank {rank} names other memory than this one");
        }
        // SAFETY: every rank has ended its accesses, and the object is forgotten next.
        object.window.iter().try_for_each(|window| unsafe { cluster.mpi.close_window(window) })?;
    }
    lock(&OBJECTS).remove(&name);
    if lock(&OBJECTS).is_empty() {
        // No other thread should be in MPI when the program finalizes it.
        super::messages::end_service();
    }
    let target = object.target;
    crate::deferred::wait_for_users(target, None);
    on_stream(target, place, |stream| match lock(&object.block).take() {
        Some(block) => Ok(_ = stream.keep_until_finished(block)),
        None if object.sizes[cluster.rank as usize] == 0 => Ok(()),
        None => target.with_data(stream, |data, _| {
            data.table.unshare(name);
            Ok(())
        }),
    })
}
