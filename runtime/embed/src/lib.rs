//! The runtime as a static library. `cargo install` delivers only binaries, so the driver carries it.

/// Position-independent, with one member, and no global symbol but `ompc_*`.
pub const STATIC_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libompc_runtime.a"));

pub const LIBRARY_HASH: &str = env!("OMPC_RUNTIME_HASH");

/// What must follow it on the link line.
pub const LINK_LIBRARIES: &[&str] = &["-lgomp", "-ldl", "-lpthread", "-lm"];

#[cfg(test)]
mod tests {
    use object::read::archive::ArchiveFile;
    use ompc_abi::routines::{C_ROUTINES, FORTRAN_ROUTINES};

    #[test]
    fn exports_the_abi_and_nothing_else() {
        let symbols = ArchiveFile::parse(super::STATIC_LIBRARY).unwrap().symbols().unwrap().unwrap();
        let exported: Vec<_> = symbols.map(|symbol| String::from_utf8_lossy(symbol.unwrap().name())).collect();
        let entry_points =
            ompc_abi::GLUE_SOURCE.split("pub fn ompc_").skip(1).filter_map(|rest| rest.split('(').next());
        for name in entry_points.chain(C_ROUTINES.iter().chain(FORTRAN_ROUTINES).copied()) {
            assert!(exported.contains(&format!("ompc_{name}").into()), "{name} is missing");
        }
        assert!(exported.iter().all(|name| name.starts_with("ompc_")), "{exported:?}");
    }
}
