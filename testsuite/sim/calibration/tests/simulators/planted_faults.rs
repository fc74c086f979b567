//! Each check catches its fault, and lets the nearest correct kernel pass.

use ompc_sim::{Config, FaultKind, Injection, Result};
use ompc_sim_hip::Arch;

use crate::rig::{GPUS, Gpu, Rig};

/// On each GPU, `action` gets a new rig with two devices, and 128 zeroed words on the first.
#[track_caller]
fn assert_caught(kind: FaultKind, text: &str, action: impl Fn(&mut Rig, u64) -> Result<()>) {
    for gpu in GPUS {
        let mut rig = Rig::new(gpu, "faults", Config { devices: 2, ..Config::default() });
        let out = rig.upload(&[0; 128]);
        let fault = action(&mut rig, out).expect_err(&format!("{gpu:?} misses `{text}`"));
        assert!(fault.kind == kind && fault.text.contains(text), "{gpu:?}: {fault:?}");
    }
}

#[test]
fn global_accesses_out_of_bounds() {
    assert_caught(FaultKind::IllegalAddress, "8 bytes at offset 1024 are out of bounds", |rig, out| {
        rig.run("store", 2, 64, &[out, 1]).unwrap();
        rig.run("store", 1, 129, &[out, 1])
    });
    assert_caught(FaultKind::IllegalAddress, "offset -8", |rig, out| rig.run("store", 1, 1, &[out - 8, 1]));
    assert_caught(FaultKind::IllegalAddress, "freed", |rig, out| {
        rig.driver.memory.free(out, false).unwrap();
        rig.run("store", 1, 1, &[out, 1])
    });
}

#[test]
fn shared_and_local_accesses_out_of_bounds() {
    for (kernel, space) in [("shared_at", "shared memory"), ("local_at", "local memory")] {
        assert_caught(FaultKind::IllegalAddress, space, |rig, out| {
            rig.run(kernel, 1, 1, &[out, 15]).unwrap();
            rig.run(kernel, 1, 1, &[out, 18])
        });
    }
}

#[test]
fn a_pointer_to_another_threads_variable() {
    assert_caught(FaultKind::IllegalAddress, "local memory", |rig, out| {
        rig.run("share_local_address", 1, 1, &[out]).unwrap();
        rig.run("share_local_address", 1, 128, &[out])
    });
}

#[test]
fn misaligned_accesses() {
    assert_caught(FaultKind::Misaligned, "misaligned", |rig, out| rig.run("add_atomically", 1, 1, &[out + 4]));
    let mut rig = Rig::new(Gpu::Nvidia, "faults", Config::default());
    let out = rig.upload(&[0; 2]);
    assert_eq!(rig.run("store", 1, 1, &[out + 4, 1]).unwrap_err().kind, FaultKind::Misaligned);
}

#[test]
fn host_memory_and_null() {
    let host = [0u64];
    assert_caught(FaultKind::IllegalAddress, "host memory", |rig, _| {
        rig.run("store", 1, 1, &[host.as_ptr() as u64, 1])
    });
    assert_caught(FaultKind::IllegalAddress, "null", |rig, _| rig.run("store", 1, 1, &[0, 1]));
}

#[test]
fn another_devices_memory_needs_peer_access() {
    assert_caught(FaultKind::IllegalAddress, "another device", |rig, _| {
        let theirs = rig.driver.allocate(1, 8).unwrap();
        rig.run("store", 1, 1, &[theirs, 7])
    });
    for has_peer_access in [true, false] {
        let mut rig = Rig::new(Gpu::Nvidia, "faults", Config { devices: 2, has_peer_access, ..Config::default() });
        let theirs = rig.driver.allocate(1, 8).unwrap();
        let stored = rig.driver.enable_peer_access(0, 1, 0).and_then(|()| rig.run("store", 1, 1, &[theirs, 7]));
        assert_eq!((stored.is_ok(), rig.peek(theirs, 1) == [7]), (has_peer_access, has_peer_access));
    }
}

#[test]
fn divergent_barriers_within_and_between_warps() {
    for split in [5, 64] {
        assert_caught(FaultKind::DivergentBarrier, "divergent barrier", |rig, out| {
            rig.run("two_barriers", 1, 128, &[out, 128]).unwrap();
            rig.run("two_barriers", 1, 128, &[out, split])
        });
    }
}

#[test]
fn races_on_shared_memory() {
    for barriers in [0, 1, 2] {
        assert_caught(FaultKind::Race, "race on shared memory", |rig, out| {
            rig.run("reverse_twice", 3, 128, &[out, 3]).unwrap();
            assert_eq!(rig.peek(out, 128), Vec::from_iter(2000..2128));
            rig.run("reverse_twice", 1, 128, &[out, barriers])
        });
    }
}

#[test]
fn launches_beyond_the_limits() {
    for shape in
        [[[1, 1, 1], [1025, 1, 1]], [[1, 1, 1], [64, 32, 1]], [[0, 1, 1], [1, 1, 1]], [[1 << 31, 1, 1], [2, 1, 1]]]
    {
        assert_caught(FaultKind::LaunchLimits, "beyond", |rig, out| rig.enqueue(0, "store", shape, &[out, 1]));
    }
    assert_caught(FaultKind::LaunchLimits, "shared memory", |rig, _| {
        let function = rig.driver.function(rig.module, "give_up")?;
        rig.driver.launch(0, 0, function, [[1; 3]; 2], 65537, Vec::new())
    });
}

#[test]
fn wrong_argument_sizes() {
    assert_caught(FaultKind::InvalidValue, "takes 16 bytes of arguments, but gets 8", |rig, out| {
        rig.run("store", 1, 1, &[out])
    });
    assert_caught(FaultKind::InvalidValue, "but gets 24", |rig, out| rig.run("store", 1, 1, &[out, 1, 2]));
}

#[test]
fn bad_handles() {
    assert_caught(FaultKind::BadHandle, "not a live stream", |rig, _| {
        let stream = rig.driver.create_stream(0, false);
        rig.driver.destroy_stream(0, stream).unwrap();
        rig.driver.synchronize_stream(0, stream)
    });
    assert_caught(FaultKind::BadHandle, "device 1's", |rig, _| {
        let stream = rig.driver.create_stream(1, false);
        rig.enqueue(stream, "give_up", [[1; 3]; 2], &[])
    });
    assert_caught(FaultKind::BadHandle, "loaded on device 0", |rig, _| {
        let function = rig.driver.function(rig.module, "give_up")?;
        rig.driver.launch(1, 0, function, [[1; 3]; 2], 0, Vec::new())
    });
    assert_caught(FaultKind::BadHandle, "not a live function", |rig, _| rig.driver.kernel(rig.module).map(drop));
    assert_caught(FaultKind::InvalidValue, "live allocation", |rig, out| {
        rig.driver.memory.free(out, false).unwrap();
        rig.driver.memory.free(out, false)
    });
}

#[test]
fn deep_recursion_needs_a_larger_stack() {
    for gpu in GPUS {
        for (stack_bytes, fits) in [(1024, false), (32 << 10, true)] {
            let mut rig = Rig::new(gpu, "faults", Config::default());
            let out = rig.upload(&[0]);
            rig.driver.set_stack_bytes(0, stack_bytes).unwrap();
            let result = rig.run("recurse", 1, 1, &[out, 200]).map(|()| rig.peek(out, 1)[0]);
            assert_eq!(result.ok(), fits.then_some(100), "{gpu:?}");
        }
    }
}

#[test]
fn a_failed_device_stays_failed() {
    assert_caught(FaultKind::Failed, "trap", |rig, _| {
        rig.run("give_up", 1, 1, &[]).unwrap_err();
        rig.driver.allocate(1, 8).unwrap();
        rig.driver.allocate(0, 8).map(drop)
    });
}

#[test]
fn fresh_memory_holds_garbage() {
    for gpu in GPUS {
        let mut rig = Rig::new(gpu, "faults", Config::default());
        let (fresh, out) = (rig.driver.allocate(0, 80).unwrap(), rig.upload(&[0]));
        rig.run("shared_at", 1, 1, &[out, 3]).unwrap();
        assert!(!rig.peek(fresh, 10).contains(&0) && rig.peek(out, 1) != [0]);
    }
}

#[test]
fn blocks_run_in_an_order_that_the_seed_sets() {
    for gpu in GPUS {
        let order =
            |seed| Rig::new(gpu, "faults", Config { seed, ..Config::default() }).results("take_tickets", 40, 1, 41);
        assert!(!order(1)[1..].is_sorted() && order(1) == order(1) && order(1) != order(2));
    }
}

#[test]
fn injected_faults() {
    let rig =
        |injection| Rig::new(Gpu::Nvidia, "faults", Config { injection, memory_bytes: 1 << 20, ..Config::default() });
    let mut limited = rig(Injection { allocation: Some(3), ..Injection::default() });
    let outcomes = [2 << 20, 8, 8].map(|bytes| limited.driver.allocate(0, bytes).err().map(|fault| fault.kind));
    assert_eq!(outcomes, [Some(FaultKind::OutOfMemory), None, Some(FaultKind::OutOfMemory)]);

    let mut failing = rig(Injection { launch: Some(2), ..Injection::default() });
    let out = failing.upload(&[0]);
    assert_eq!([1, 2].map(|value| failing.run("store", 1, 1, &[out, value]).is_ok()), [true, false]);
}

#[test]
fn unknown_ptx_instructions_fail_the_load() {
    let ptx = String::from_utf8(Gpu::Nvidia.image("faults", true)).unwrap();
    for unknown in ["brkpt;", "tex.1d.v4.s32.s32;", "trap.softly;"] {
        let fault =
            Rig::with_image(Gpu::Nvidia, ptx.replace("trap;", unknown).as_bytes(), Config::default()).err().unwrap();
        assert!(fault.text.contains("unknown instruction") && fault.text.contains(unknown), "{fault:?}");
    }
}

#[test]
fn unknown_amd_instructions_and_foreign_code_objects_fail_the_load() {
    const S_TRAP_2: [u8; 4] = 0xbf92_0002u32.to_le_bytes();
    const S_SETHALT_2: [u8; 4] = 0xbf8d_0002u32.to_le_bytes();
    let gpu = Gpu::Amd(Arch::Gfx942);
    let mut image = gpu.image("faults", true);
    let foreign = Rig::with_image(Gpu::Amd(Arch::Gfx90a), &image, Config::default()).err().unwrap();
    assert!(foreign.text.contains("not for gfx90a"), "{foreign:?}");
    *image.as_chunks_mut().0.iter_mut().find(|word| **word == S_TRAP_2).unwrap() = S_SETHALT_2;
    let fault = Rig::with_image(gpu, &image, Config::default()).err().unwrap();
    assert!(fault.text.contains("unknown instructions: s_sethalt"), "{fault:?}");
}
