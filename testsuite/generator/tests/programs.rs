use std::process::Command;

use ompc_generator::{Language, Program, source};

/// The serial build is the truth only if the program is well defined.
#[test]
fn programs_pass_the_host_compilers_run_time_checks() {
    for (language, compiler, file, flags) in [
        (Language::C, "gcc", "batch.c", ["-fsanitize=float-cast-overflow", "-lm"]),
        (Language::Fortran, "gfortran", "batch.f90", ["-fcheck=bounds,do", "-ffree-line-length-none"]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let programs: Vec<_> = (0..20).map(|seed| Program::new(language, seed)).collect();
        std::fs::write(folder.path().join(file), source(language, &programs)).unwrap();
        let mut build = Command::new(compiler);
        build.current_dir(&folder).args(["-w", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error", file]);
        assert!(build.args(flags).status().unwrap().success(), "{language:?}");
        let output = Command::new(folder.path().join("a.out")).output().unwrap();
        assert!(output.status.success(), "{language:?}: {output:?}");
        assert_eq!(String::from_utf8_lossy(&output.stdout).lines().count(), programs.len());
    }
}

#[test]
fn shrinking_keeps_the_fault_and_little_else() {
    let text = |program: &Program| source(Language::C, std::slice::from_ref(program));
    let is_faulty = |program: &Program| text(program).contains("omp atomic");
    let fixed = source(Language::C, &[]).len();
    let faulty: Vec<_> = (0..200).map(|seed| Program::new(Language::C, seed)).filter(is_faulty).take(10).collect();
    let shrunk: Vec<_> = faulty.iter().map(|program| program.shrink(is_faulty)).collect();
    let size = |programs: &[Program]| programs.iter().map(|program| text(program).len() - fixed).sum::<usize>();
    assert!(shrunk.len() == 10 && shrunk.iter().all(is_faulty));
    assert!(size(&shrunk) < size(&faulty) / 2, "{} of {}", size(&shrunk), size(&faulty));
}
