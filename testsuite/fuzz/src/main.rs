//! libFuzzer's entry. `OMPC_FUZZ` names the parser.
#![no_main]

use std::sync::LazyLock;

static PARSER: LazyLock<ompc_fuzz::Parser> = LazyLock::new(|| {
    let name = std::env::var("OMPC_FUZZ").unwrap_or_default();
    ompc_fuzz::PARSERS.iter().find(|parser| parser.0 == name).expect("OMPC_FUZZ names a parser").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    PARSER(input);
});

// Most changes to bytes stop at the first syntax error, and most changes to words reach further.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    if size == 0 || random.u8(..4) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    }
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut words: Vec<&[u8]> = data[..size].chunk_by(|a, b| is_word(a) && is_word(b)).collect();
    let (at, other) = (random.usize(..words.len()), random.usize(..words.len()));
    let alike = |word: &&[u8]| is_word(&word[0]) == is_word(&words[at][0]) && word[0] != b' ';
    let (like, length) = (words[other..].iter().copied().find(alike), random.usize(1..12));
    match random.u8(..8) {
        0 => drop(words.drain(at..words.len().min(at + length))),
        1 => drop(words.splice(at..at, words[other..].iter().copied().take(length).collect::<Vec<_>>())),
        2 | 3 => {
            let number = words[at..].iter().position(|word| word[0].is_ascii_digit()).unwrap_or(0);
            words[at + number] = EXTREMES[random.usize(..EXTREMES.len())].as_bytes();
        }
        _ => words[at] = like.unwrap_or(b"()"),
    }
    let changed = words.concat();
    let size = changed.len().min(most);
    data[..size].copy_from_slice(&changed[..size]);
    size
});

const EXTREMES: [&str; 10] = [
    "0",
    "-1",
    "64",
    "2147483647",
    "4294967296",
    "9223372036854775807",
    "9223372036854775807_8",
    "18446744073709551615",
    "1e999",
    "1/0",
];
