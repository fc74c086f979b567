//! Work happens as late as the APIs allow, so that a missing synchronisation shows.

use ompc_sim::{Config, FaultKind, Injection, Side, Transfer};

use crate::rig::{Gpu, Rig};

const ONE_THREAD: [[u32; 3]; 2] = [[1; 3]; 2];

fn rig(config: Config) -> (Rig, u64) {
    let mut rig = Rig::new(Gpu::Nvidia, "faults", config);
    let word = rig.upload(&[0]);
    (rig, word)
}

fn copy_word(rig: &mut Rig, stream: usize, to: u64, from: u64) -> ompc_sim::Result<()> {
    // SAFETY: neither side is the host's.
    unsafe { rig.driver.copy(0, stream, Transfer::run((Side::Device, to), (Side::Device, from), 8)) }
}

#[test]
fn only_an_event_orders_two_streams() {
    for waits in [false, true] {
        let (mut rig, word) = rig(Config::default());
        let (copy, event) = (rig.upload(&[9]), rig.driver.create_event());
        let [producer, consumer] = [(); 2].map(|()| rig.driver.create_stream(0, false));
        rig.enqueue(producer, "store", ONE_THREAD, &[word, 1]).unwrap();
        rig.driver.record_event(0, event, producer).unwrap();
        rig.enqueue(producer, "store", ONE_THREAD, &[word, 2]).unwrap();
        if waits {
            rig.driver.wait_for_event(0, consumer, event).unwrap();
        }
        copy_word(&mut rig, consumer, copy, word).unwrap();
        assert_eq!(rig.peek(copy, 1), [9]);
        rig.driver.synchronize_stream(0, consumer).unwrap();
        assert_eq!(rig.peek(copy, 1), [u64::from(waits)]);
    }
}

#[test]
fn the_default_stream_waits_only_for_blocking_streams() {
    for is_blocking in [false, true] {
        let (mut rig, word) = rig(Config::default());
        let (copy, stream) = (rig.upload(&[9]), rig.driver.create_stream(0, is_blocking));
        rig.enqueue(stream, "store", ONE_THREAD, &[word, 1]).unwrap();
        copy_word(&mut rig, 0, copy, word).and_then(|()| rig.driver.synchronize_stream(0, 0)).unwrap();
        assert_eq!(rig.peek(copy, 1), [u64::from(is_blocking)]);
    }
}

#[test]
fn an_upload_reads_the_host_when_it_is_waited_for() {
    let (mut rig, word) = rig(Config::default());
    let (host, event) = (std::cell::Cell::new(1u64), rig.driver.create_event());
    // SAFETY: `host` outlives the wait.
    unsafe { rig.driver.copy(0, 0, Transfer::run((Side::Device, word), (Side::Host, host.as_ptr() as u64), 8)) }
        .unwrap();
    rig.driver.record_event(0, event, 0).unwrap();
    host.set(2);
    assert_eq!(rig.driver.query_event(event).unwrap_err().kind, FaultKind::NotReady);
    rig.driver.query_event(event).unwrap();
    assert_eq!(rig.peek(word, 1), [2]);
}

#[test]
fn a_copy_may_not_overlap_itself_or_leave_pinned_memory() {
    let ((mut rig, word), host) = (rig(Config::default()), [0u64; 2]);
    assert_eq!(copy_word(&mut rig, 0, word, word).unwrap_err().kind, FaultKind::InvalidValue);
    let start = host.as_ptr() as u64;
    rig.driver.pin(start, 12).unwrap();
    // SAFETY: `host` outlives the driver's work, since nothing waits for that.
    let mut upload =
        |from| unsafe { rig.driver.copy(0, 0, Transfer::run((Side::Device, word), (Side::Host, from), 8)) };
    assert_eq!([start, start + 8].map(|from| upload(from).is_ok()), [true, false]);
}

#[test]
fn copies_between_devices_are_checked_and_can_fail() {
    let (mut rig, word) =
        rig(Config { devices: 2, injection: Injection { copy: Some(3), ..Injection::default() }, ..Config::default() });
    let theirs = rig.driver.allocate(1, 8).unwrap();
    assert_eq!(copy_word(&mut rig, 0, theirs + 1, word).unwrap_err().kind, FaultKind::InvalidValue);
    copy_word(&mut rig, 0, theirs, word).and_then(|()| rig.driver.synchronize_device(0)).unwrap();
    assert_eq!(rig.peek(theirs, 1), [0]);
    copy_word(&mut rig, 0, word, theirs).unwrap();
    assert_eq!(rig.driver.synchronize_device(0).unwrap_err().kind, FaultKind::Failed);
}
