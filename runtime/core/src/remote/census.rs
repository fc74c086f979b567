//! Which rank has which devices.

use ompc_abi::launch::Limits;

use super::channel::Address;
use super::device::Remote;
use crate::cluster::wire::{Reader, Writer};
use crate::cluster::{Cluster, Purpose, Rank};
use crate::device::discover::{self, Devices};
use crate::device::{Description, Device, Kind};
use crate::error::{Result, bail};
use crate::settings::{Offload, Settings, Wanted};

/// A device that a rank can see.
struct Offer {
    description: Description,
    /// Empty if no other rank can see the same.
    identity: Vec<u8>,
    threads: u64,
    /// The most of its kind that the rank may have.
    quota: u64,
}

fn offer(device: &dyn Device, settings: &Settings, message: &mut Writer) -> Result<()> {
    let Description { kind, name, memory_bytes, limits, .. } = device.description();
    let wanted = settings.devices.iter().flatten().find(|wanted| wanted.kind == *kind && *kind != Kind::Cpu);
    let quota = wanted.and_then(|wanted| wanted.count).map_or(u64::MAX, |count| count as u64);
    message.bytes(name.as_bytes()).bytes(&device.identity()?);
    message.words(&[*kind as u64, *memory_bytes, device.threads() as u64, quota]);
    let limits = limits.map(|it| [it.image_format, it.compute_units, it.lanes, it.max_threads, it.max_teams]);
    message.words(&limits.unwrap_or_default().map(u64::from));
    Ok(())
}

fn read_offers(message: &[u8], rank: Rank) -> Result<Vec<Offer>> {
    let (mut reader, mut offers) = (Reader(message), Vec::new());
    while !reader.0.is_empty() {
        let (name, identity) = (reader.text()?, reader.bytes()?.to_vec());
        let [kind, memory_bytes, threads, quota] = reader.words()?;
        let [image_format, compute_units, lanes, max_threads, max_teams] = reader.words()?.map(|word| word as u32);
        let kind = Kind::ALL[kind as usize % Kind::ALL.len()];
        let limits = Limits { image_format, compute_units, lanes, max_threads, max_teams, memory_bytes };
        let (limits, rank) = ((kind != Kind::Cpu).then_some(limits), Some(rank));
        let description = Description { kind, name, memory_bytes, reaches_host_memory: false, limits, rank };
        offers.push(Offer { description, identity, threads, quota });
    }
    Ok(offers)
}

/// Whether each rank keeps each of its offers. A GPU goes to whichever rank that sees it has the fewest so far.
fn share_out(offers: &[Vec<Offer>], machine_of: impl Fn(usize) -> Rank) -> Vec<Vec<bool>> {
    let mut seers = std::collections::BTreeMap::<_, Vec<(usize, usize)>>::new();
    let mut kept: Vec<Vec<bool>> =
        offers.iter().map(|own| own.iter().map(|it| it.identity.is_empty()).collect()).collect();
    for (rank, own) in offers.iter().enumerate() {
        for (index, offer) in own.iter().enumerate().filter(|(_, offer)| !offer.identity.is_empty()) {
            // Up to ROCm 6.1 a bus address leaves out the PCI function, and some OpenCL drivers have no UUIDs.
            let twins = own[..index].iter().filter(|earlier| earlier.identity == offer.identity).count();
            let gpu = (machine_of(rank), offer.description.kind as u8, &offer.identity, twins);
            seers.entry(gpu).or_default().push((rank, index));
        }
    }
    let mut gpus: Vec<_> = seers.into_values().collect();
    gpus.sort_by_key(|seers| (seers.len(), seers[0]));
    for seers in gpus {
        let held = |&(rank, index): &(usize, usize)| {
            let alike = offers[rank].iter().map(|it| it.description.kind == offers[rank][index].description.kind);
            alike.zip(&kept[rank]).filter(|&(is_alike, &is_kept)| is_alike && is_kept).count() as u64
        };
        let able = seers.into_iter().filter(|seer| held(seer) < offers[seer.0][seer.1].quota);
        if let Some((rank, index)) = able.min_by_key(held) {
            kept[rank][index] = true;
        }
    }
    kept
}

/// Every rank calls this. Rank 0 gets all the job's devices, in the order of their ranks, and the others their own.
pub fn devices(settings: &Settings, unified: bool) -> Result<Devices> {
    let cluster = Cluster::join()?;
    if !cluster.has_threads {
        bail!("OMPC_REMOTE needs an MPI that gives MPI_THREAD_MULTIPLE");
    }
    if settings.offload == Offload::Disabled {
        return Ok(Vec::new());
    }
    if unified && cluster.size > 1 {
        bail!("the program requires unified_shared_memory, which another rank's device cannot give; unset OMPC_REMOTE");
    }
    let own = match &settings.devices {
        Some(wanted) => {
            // A count of GPUs applies once they are shared out.
            let uncounted = |it: &Wanted| Wanted { count: it.count.filter(|_| it.kind == Kind::Cpu), ..*it };
            discover::named(&wanted.iter().map(uncounted).collect::<Vec<_>>(), settings, unified)?
        }
        None => {
            let (gpus, lack) = discover::every_gpu(settings, unified);
            let has_any = cluster.meet(Purpose::Start, gpus.len() as i64)? > 0;
            if has_any { gpus } else { discover::in_place_of_gpus(&lack, settings, cluster.rank == 0)? }
        }
    };
    let mut message = Writer::default();
    own.iter().try_for_each(|device| offer(&**device, settings, &mut message))?;
    let messages = cluster.exchange(Purpose::Start, &message.0)?;
    let offers: Vec<_> = messages.iter().zip(0..).map(|(it, rank)| read_offers(it, rank)).collect::<Result<_>>()?;
    let kept = share_out(&offers, |rank| cluster.machine_of(rank as Rank));
    let mut devices: Devices =
        own.into_iter().zip(&kept[cluster.rank as usize]).filter(|it| *it.1).map(|it| it.0).collect();
    if cluster.rank != 0 {
        return Ok(devices);
    }
    for ((offers, kept), rank) in offers.into_iter().zip(kept).zip(0..).skip(1) {
        for ((offer, _), index) in offers.into_iter().zip(kept).filter(|it| it.1).zip(0..) {
            devices.push(Box::new(Remote::new(
                cluster,
                Address { rank, index },
                offer.description,
                offer.threads as usize,
            )?));
        }
    }
    discover::chosen(devices, settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each rank sees the GPUs that its letters name, and the last is on a machine of its own.
    fn shares(seen: &[&str], quota: u64) -> Vec<String> {
        let offer = |letter: u8| {
            let (kind, name) = (Kind::Cuda, String::new());
            let description =
                Description { kind, name, memory_bytes: 0, reaches_host_memory: false, limits: None, rank: None };
            Offer { description, identity: vec![letter], threads: 0, quota }
        };
        let offers: Vec<Vec<Offer>> = seen.iter().map(|letters| letters.bytes().map(offer).collect()).collect();
        let kept = share_out(&offers, |rank| (rank + 1 == seen.len()).into());
        seen.iter()
            .zip(kept)
            .map(|(letters, kept)| letters.chars().zip(kept).filter(|it| it.1).map(|it| it.0).collect())
            .collect()
    }

    #[test]
    fn each_gpu_of_a_machine_goes_to_one_rank() {
        assert_eq!(shares(&["abcd", "abcd", "abcd", "ab"], u64::MAX), ["ad", "b", "c", "ab"]);
        assert_eq!(shares(&["abcd", "abcd", "ab"], 1), ["a", "b", "a"]);
        assert_eq!(shares(&["a", "a", "a"], u64::MAX), ["a", "", "a"]);
        assert_eq!(shares(&["ab", "a", ""], u64::MAX), ["b", "a", ""]);
        assert_eq!(shares(&["aaaa", "aaaa", "aa"], u64::MAX), ["aa", "aa", "aa"]);
    }
}
