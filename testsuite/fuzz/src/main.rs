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
