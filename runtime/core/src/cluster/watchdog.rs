//! Names a rank that dies. A killed process can say nothing, and not every launcher tells which rank it was.

use std::io::Write;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Mutex;

use super::Rank;
use crate::error::lock;

/// It goes into the background, so that the program's own `wait` never meets it.
const SCRIPT: &str = r#"exec 3<&0
(read -r word <&3 || echo "ompc: error: rank $1 (process $2 on $(uname -n)) has died, so the job ends" >&2) &"#;

static LEASH: Mutex<Option<ChildStdin>> = Mutex::new(None);

/// Starts a shell that speaks when its pipe closes unannounced. Without one, only the launcher reports.
pub fn start(rank: Rank) {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "ompc-watchdog"]).args([rank, std::process::id()].map(|number| number.to_string()));
    if let Ok(mut child) = shell.stdin(Stdio::piped()).stdout(Stdio::null()).spawn() {
        *lock(&LEASH) = child.stdin.take();
        _ = child.wait();
    }
}

pub fn dismiss() {
    if let Some(mut leash) = lock(&LEASH).take() {
        _ = leash.write_all(b"done\n");
    }
}
