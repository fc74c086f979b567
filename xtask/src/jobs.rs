//! Running a program as an MPI job on this machine, over loopback and shared memory only.

use std::ffi::OsStr;
use std::fmt;
use std::process::Command;
use std::str::FromStr;

use anyhow::{Context, Result, bail};

#[derive(Clone, Copy)]
pub enum Mpi {
    OpenMpi,
    Mpich,
}

impl Mpi {
    /// As Debian ends the names of its commands.
    pub fn name(self) -> &'static str {
        match self {
            Mpi::OpenMpi => "openmpi",
            Mpi::Mpich => "mpich",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Job {
    pub mpi: Mpi,
    pub ranks: u16,
}

impl FromStr for Job {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Job> {
        let (name, ranks) = text.split_once(':').unwrap_or((text, "2"));
        let Some(mpi) = [Mpi::OpenMpi, Mpi::Mpich].into_iter().find(|mpi| mpi.name() == name) else {
            bail!("after `@` comes openmpi or mpich");
        };
        Ok(Job { mpi, ranks: ranks.parse().context("a count of ranks must follow the colon")? })
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.mpi.name(), self.ranks)
    }
}

impl Job {
    pub fn command(&self, program: &OsStr) -> Command {
        let mut launcher = Command::new(format!("mpirun.{}", self.mpi.name()));
        launcher.envs(include_str!("../../testsuite/mpi.env").lines().filter_map(|line| line.split_once('=')));
        if let Mpi::OpenMpi = self.mpi {
            launcher.args(["--oversubscribe", "--bind-to", "none"]);
        }
        launcher.arg("-n").arg(self.ranks.to_string()).arg(program);
        launcher
    }
}
