//! The runtime as a static library. `cargo install` delivers only binaries, so the driver carries it.

/// Position-independent, with one member, and no global symbol but `ompc_*`.
pub struct Library {
    pub bytes: &'static [u8],
    pub hash: &'static str,
}

pub static RUNTIME: Library =
    Library { bytes: include_bytes!(concat!(env!("OUT_DIR"), "/libompc_runtime.a")), hash: env!("ompc_runtime_hash") };

/// The runtime with the checks of `-fsanitize=offload` in it.
pub static SANITIZER: Library = Library {
    bytes: include_bytes!(concat!(env!("OUT_DIR"), "/libompc_sanitizer.a")),
    hash: env!("ompc_sanitizer_hash"),
};

/// What must follow it on the link line.
pub const LINK_LIBRARIES: &[&str] = &["-lgomp", "-ldl", "-lpthread", "-lm"];

#[cfg(test)]
mod tests {
    use object::read::archive::ArchiveFile;
    use ompc_abi::routines::{C_ROUTINES, FORTRAN_ROUTINES};

    #[test]
    fn exports_the_abi_and_nothing_else() {
        let symbols = ArchiveFile::parse(super::RUNTIME.bytes).unwrap().symbols().unwrap().unwrap();
        let exported: Vec<_> = symbols.map(|symbol| String::from_utf8_lossy(symbol.unwrap().name())).collect();
        let entry_points =
            ompc_abi::GLUE_SOURCE.split("pub fn ompc_").skip(1).filter_map(|rest| rest.split('(').next());
        for name in entry_points.chain(C_ROUTINES.iter().chain(FORTRAN_ROUTINES).copied()) {
            assert!(exported.contains(&format!("ompc_{name}").into()), "{name} is missing");
        }
        assert!(exported.iter().all(|name| name.starts_with("ompc_")), "{exported:?}");
        assert!(!exported.iter().any(|name| name.contains("sanitizer")), "{exported:?}");
    }
}
