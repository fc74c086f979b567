//! Running other programs.

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

/// A runaway program's output is read only this far.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(status.success(), "{command:?} failed with {status}");
    Ok(())
}

pub fn succeeds(command: &mut Command) -> bool {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status().is_ok_and(|it| it.success())
}

pub struct Finished {
    /// None if it ran out of time.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

/// At the time limit, ends the program and whatever it started.
pub fn capture(command: &mut Command, limit: Duration) -> Result<Finished> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
    // SAFETY: `prctl` is safe between fork and exec. In its own group, the child would miss an interrupt.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        })
    };
    let mut child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let group = child.id() as libc::pid_t;
    let (done, waiting) = mpsc::channel::<()>();
    let watchdog = std::thread::spawn(move || {
        let expired = waiting.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout);
        // SAFETY: the group is the child's own.
        expired && unsafe { libc::kill(-group, libc::SIGKILL) } == 0
    });
    let status = child.wait()?;
    drop(done);
    let timed_out = watchdog.join().unwrap_or(false);
    let read = |mut file: std::fs::File| -> Result<String> {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(Finished { status: (!timed_out).then_some(status), stdout: read(stdout)?, stderr: read(stderr)? })
}

/// How many jobs to run at once. Each compile and each test program starts threads of its own.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(2, usize::from).min(8)
}

/// The results are in the order of the inputs.
pub fn in_parallel<T: Sync, R: Send>(inputs: &[T], jobs: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        for _ in 0..jobs.max(1) {
            scope.spawn(|| {
                let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                indices.map_while(|index| sender.send((index, work(inputs.get(index)?))).ok()).count()
            });
        }
    });
    let mut results: Vec<_> = receiver.try_iter().collect();
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
