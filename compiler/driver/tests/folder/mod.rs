//! A temporary folder to run commands in.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

pub const OMPC: &str = env!("CARGO_BIN_EXE_ompc");
pub const OMPFC: &str = env!("CARGO_BIN_EXE_ompfc");

pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| std::fs::write(folder.0.path().join(name), text).unwrap());
        folder
    }

    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command =
            Command::new(if program.starts_with("./") { self.0.path().join(program) } else { program.into() });
        command.current_dir(&self.0).args(arguments.split_whitespace()).env("OMPC_DEVICES", "cpu");
        command
    }

    /// Standard output of a command that must succeed.
    pub fn run(&self, program: &str, arguments: &str) -> String {
        let output = self.command(program, arguments).output().unwrap();
        assert!(output.status.success(), "{program} {arguments}: {}", stderr(&output));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// The top of the repository.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}
