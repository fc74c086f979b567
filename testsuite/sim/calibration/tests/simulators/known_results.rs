//! Correct kernels give the results that they must, and raise no fault.

use std::collections::BTreeMap;
use std::process::Command;

use ompc_sim::Config;

use crate::rig::{GPUS, Gpu, Rig, kernels, succeed};

/// Edge cases of every width and of both floating-point formats, mixed with random bits.
fn operands(count: usize) -> Vec<u64> {
    let reals =
        [0.0, 0.5, 1.0, 1.5, 2.5, 3e9, 1e19, 1e-40, 1e-38, 3e38, 5e-324, 1e-308, 1e308, f64::INFINITY, f64::NAN];
    let mut random = fastrand::Rng::with_seed(3);
    let operand = |_| {
        let sign = if random.bool() { -1.0 } else { 1.0 };
        let real = sign
            * if random.bool() {
                reals[random.usize(..reals.len())]
            } else {
                random.f64() * 2f64.powi(random.i32(-8..66))
            };
        match random.u8(..6) {
            0 => real.to_bits(),
            1 => u64::from((real as f32).to_bits()) << 32 | u64::from(random.u32(..)),
            2 => (1u64 << random.u32(..64)).wrapping_sub(random.u64(..2)),
            3 => (random.i64(..) >> random.u32(..64)) as u64,
            _ => random.u64(..),
        }
    };
    (0..count).map(operand).collect()
}

fn results_on_the_host(operands: &[u64]) -> Vec<u64> {
    let folder = tempfile::tempdir().unwrap();
    let (program, input) = (folder.path().join("reference"), folder.path().join("input"));
    succeed(
        Command::new("g++")
            .args(["-w", "-ffp-contract=off", "-o"])
            .arg(&program)
            .arg(kernels().join("scalar_reference.cpp")),
    );
    std::fs::write(&input, operands.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    let output = succeed(Command::new(program).stdin(std::fs::File::open(input).unwrap()));
    output.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
}

#[test]
fn arithmetic_matches_the_host_bit_for_bit() {
    const CASES: usize = 2000;
    let operands = operands(3 * CASES);
    let expected = results_on_the_host(&operands);
    let words = expected.len() / CASES;
    for mut rig in Rig::every("scalar") {
        for (kernel, blocks, threads) in [("each_thread", 20, 100), ("each_block", 400, 1)] {
            let (input, out) = (rig.upload(&operands), rig.upload(&vec![0; expected.len()]));
            rig.run(kernel, blocks, threads, &[input, out, words as u64]).unwrap();
            let mut wrong = BTreeMap::new();
            for (index, (got, want)) in
                rig.peek(out, words * (blocks * threads) as usize).into_iter().zip(&expected).enumerate()
            {
                if got != *want {
                    let (line, case) = (expected[index & !1], &operands[index / words * 3..][..3]);
                    wrong
                        .insert(index % words / 2, format!("scalar.h:{line}: {case:x?} gives {got:#x}, not {want:#x}"));
                }
            }
            assert!(wrong.is_empty(), "{kernel}: {wrong:#?}");
        }
    }
}

#[test]
fn threads_know_their_position_in_three_dimensions() {
    let mut expected = vec![0; 7];
    for linear in 0..3 * 4 * 7 * 2 * 3 * 2 {
        let digits =
            [3, 4, 7, 2, 3, 2].iter().scan(linear, |rest, size| Some(std::mem::replace(rest, *rest / size) % size));
        let position: u64 = digits.zip(0..).map(|(digit, place)| digit * 10u64.pow(place)).sum();
        expected[position as usize % 7] += position;
    }
    for mut rig in Rig::every("parallel") {
        let out = rig.upload(&[0; 7]);
        rig.enqueue(0, "positions", [[2, 3, 2], [3, 4, 7]], &[out]).unwrap();
        rig.driver.synchronize_device(0).unwrap();
        assert_eq!(rig.peek(out, 7), expected);
    }
}

#[test]
fn shuffles_and_ballots() {
    for mut rig in Rig::every("parallel") {
        let lanes = rig.gpu.lanes();
        let thirds = (0..lanes).step_by(3).map(|lane| 1 << lane).sum();
        let of = |thread: u64| {
            let (first, lane) = (thread / lanes * lanes, thread % lanes);
            [(first..first + lanes).sum(), (0..=lane).sum(), (0..lanes).sum(), thirds]
        };
        assert_eq!(rig.results("shuffles", 1, 128, 512), (0..128).flat_map(of).collect::<Vec<_>>());
    }
}

#[test]
fn atomics_on_global_and_shared_memory() {
    let (count, sum) = (200u64, 199 * 100u64);
    let pair = |low: u64, high: u64| high << 32 | low & 0xffff_ffff;
    let expected = [
        sum << 24,
        199 << 40,
        (1 << 61) - 1,
        (sum as f64 / 2.0).to_bits(),
        -199i64 as u64,
        pair(count, (0..count).fold(0, |all, value| all ^ (value * value))),
        pair(-194i64 as u64, 194),
        pair(50f32.to_bits().into(), sum + count),
    ];
    for mut rig in Rig::every("parallel") {
        assert_eq!(rig.results("global_atomics", 2, 100, 8), expected);
        assert_eq!(rig.results("shared_atomics", 1, 200, 8), expected);
    }
}

#[test]
fn barriers_and_locks_order_shared_memory() {
    for mut rig in Rig::every("parallel") {
        let (input, out) = (rig.upload(&Vec::from_iter(0..1280)), rig.upload(&[0; 12]));
        rig.run("reduce", 10, 128, &[input, out]).unwrap();
        assert_eq!((rig.peek(out, 1)[0], rig.driver.last_counters.barriers), ((0..1280).sum(), 70));
        assert_eq!(rig.results("locked", 1, 150, 1), [(0..150).sum()]);
    }
}

#[test]
fn calls_of_every_kind() {
    let of = |n: u64| {
        let fibonacci = (0..n % 12).fold((0, 1), |(a, b), _| (b, a + b)).0;
        let collatz = std::iter::successors(Some(n + 1), |&it| {
            (it != 1).then_some(if it % 2 == 1 { 3 * it + 1 } else { it / 2 })
        });
        let by_pointer = if n.is_multiple_of(2) { fibonacci } else { 2 * (n % 12) };
        let locals = (n % 16 + (n + 1) % 16) * n + 1;
        [1, locals + n + 1, by_pointer, 44 - 10 + 3 * n + n % 9 + 1001, (n % 8).pow(2), collatz.count() as u64 - 1]
    };
    for mut rig in Rig::every("parallel") {
        assert_eq!(rig.results("calls", 1, 96, 6 * 96), (0..96).flat_map(of).collect::<Vec<_>>());
    }
}

#[test]
fn nvidias_maths_library_keeps_its_error_bounds() {
    let mut random = fastrand::Rng::with_seed(5);
    let inputs: Vec<f64> = (0..2048).map(|_| 2f64.powf(random.f64() * 32.0 - 10.0)).collect();
    let mut rig = Rig::new(Gpu::Nvidia, "parallel", Config::default());
    let (input, out) =
        (rig.upload(&inputs.iter().map(|x| x.to_bits()).collect::<Vec<_>>()), rig.upload(&[0; 18 * 2048]));
    rig.run("maths", 8, 256, &[input, out]).unwrap();
    for (&x, results) in inputs.iter().zip(rig.peek(out, 18 * 2048).chunks(18)) {
        let of = |x: f64, round: fn(f64) -> f64| {
            [
                x.sin(),
                x.cos(),
                round(x / 1e5).exp(),
                x.ln(),
                x.powf(round(1.7)),
                x.atan(),
                x.cbrt(),
                x.tanh(),
                x % round(1.3),
            ]
        };
        let single = |x: f64| f64::from(x as f32);
        for (index, (want, &got)) in of(x, |x| x).into_iter().chain(of(single(x), single)).zip(results).enumerate() {
            let epsilon = if index < 9 { f64::EPSILON } else { f32::EPSILON.into() };
            assert!((f64::from_bits(got) - want).abs() <= 4.0 * epsilon * want.abs(), "function {index} of {x}");
        }
    }
}

#[test]
fn counters_show_coalescing() {
    const COUNT: u64 = 1 << 14;
    for gpu in GPUS {
        let mut rig = Rig::new(gpu, "parallel", Config::default());
        let [a, b, c] = [4, 1, 1].map(|size| rig.upload(&vec![2f64.to_bits(); size * COUNT as usize]));
        for (stride, sectors_written) in [(1, COUNT / 4), (4, COUNT)] {
            rig.run("triad", COUNT as u32 / 256, 256, &[a, b, c, stride]).unwrap();
            let counters = rig.driver.last_counters;
            assert_eq!((counters.sectors_read, counters.sectors_written), (COUNT / 2, sectors_written), "{gpu:?}");
            assert_eq!((counters.local_bytes, counters.barriers), (0, 0));
            assert!((10..40).contains(&(counters.warp_instructions * gpu.lanes() / COUNT)), "{counters}");
        }
        assert_eq!(rig.peek(a, COUNT as usize), vec![8f64.to_bits(); COUNT as usize]);
    }
}
