//! An agent's process group, which cannot outlive the gateway.
//!
//! The group is led by a guard: a shell that waits for its input to close, and then ends the group. Only the gateway
//! holds the other end of that pipe, so the kernel closes it however the gateway or this value comes to an end.

use std::{
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use qwenaudio_config::backend::Variables;
use rustix::process::{Pid, Signal, getpriority_process, kill_process_group, setpriority_pgrp};
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};

/// `$0` is the mark that all of the program's descendants inherit. Agents put commands in groups of their own, and
/// do not always end them before they go, so where there is a `/proc` the mark finds those.
const GUARD: &str = r#"trap '' HUP INT TERM; read _; kill -TERM 0; sleep 1
for marked in $(grep -slxzF "$0" /proc/[0-9]*/environ); do marked=${marked%/*}; kill -KILL "${marked##*/}"; done
kill -KILL 0"#;
const MARK: &str = "QWENAUDIO_PROCESS_GROUP";
/// How long an agent has to tidy up.
const GRACE: Duration = Duration::from_secs(1);
/// A compiling agent must not make the voice stutter.
const NICENESS: i32 = 10;
const LAST_WORDS_BYTES: usize = 1024;

pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<String>,
    pub variables: Variables,
    pub directory: PathBuf,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

pub struct Group {
    guard: Child,
    id: Pid,
    child: Child,
}

impl Group {
    /// Starts `program`, away from the thread that carries audio.
    pub async fn start(program: Program) -> io::Result<(Self, Pipes)> {
        tokio::task::spawn_blocking(move || Self::start_blocking(&program)).await?
    }

    fn start_blocking(program: &Program) -> io::Result<(Self, Pipes)> {
        let mark = uuid::Uuid::new_v4().to_string();
        let mut guard = command(Path::new("/bin/sh"), program, 0);
        let guard = guard
            .args(["-c", GUARD, &format!("{MARK}={mark}")])
            .env("PATH", "/bin:/usr/bin")
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let guard = guard.spawn()?;
        let id = guard.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).ok_or(io::ErrorKind::NotFound)?;
        let mut child = command(&program.path, program, id.as_raw_nonzero().get());
        let child = child.args(&program.arguments).envs(program.variables.iter()).env(MARK, mark);
        let mut child = child.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if let Err(error) = getpriority_process(None).and_then(|own| setpriority_pgrp(Some(id), own + NICENESS)) {
            tracing::warn!(%error, "the agent runs at the gateway's own priority");
        }
        match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => {
                Ok((Self { guard, id, child }, Pipes { stdin, stdout, stderr }))
            }
            _ => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    /// Waits for the program to exit, and says how it did.
    pub async fn exited(&mut self) -> String {
        self.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string())
    }

    /// Asks, and then forces, every process of the group to end. Says how the program did.
    pub async fn end(mut self) -> String {
        // The guard is not yet reaped, so its id cannot have passed to another process.
        let _ = kill_process_group(self.id, Signal::TERM);
        let _ = timeout(GRACE, self.child.wait()).await;
        let _ = kill_process_group(self.id, Signal::KILL);
        let _ = self.child.start_kill();
        let _ = self.guard.kill().await;
        self.exited().await
    }
}

fn command(path: &Path, program: &Program, group: i32) -> Command {
    let mut command = Command::new(path);
    command.env_clear().current_dir(&program.directory).process_group(group).stdin(Stdio::piped());
    command
}

/// The end of what a process writes to its standard error, which must be read or the process stalls.
#[derive(Default)]
pub struct LastWords(Vec<u8>);

impl LastWords {
    pub async fn follow(&mut self, stderr: &mut ChildStderr) {
        let mut chunk = vec![0; 8192];
        while let Ok(read @ 1..) = stderr.read(&mut chunk).await {
            self.0.extend(&chunk[..read]);
            self.0.drain(..self.0.len().saturating_sub(LAST_WORDS_BYTES));
        }
    }

    /// The last three lines, without colour.
    pub fn text(&self) -> String {
        let all = String::from_utf8_lossy(&self.0);
        let lines: Vec<_> = all.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = lines[lines.len().saturating_sub(3)..].join(" ");
        let mut pieces = last.split("\u{1b}[");
        let first = pieces.next();
        let rest = pieces.filter_map(|piece| Some(piece.split_once(|c: char| c.is_ascii_alphabetic())?.1));
        first.into_iter().chain(rest).collect()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_command_that_has_left_the_group_ends_with_it() {
        let script = "PATH=/bin:/usr/bin; setsid sh -c 'echo; exec /bin/sleep 120' & wait";
        let arguments = vec!["-c".into(), script.into()];
        let program =
            Program { path: "/bin/sh".into(), arguments, variables: Default::default(), directory: "/".into() };
        let (group, mut pipes) = Group::start(program).await.unwrap();
        pipes.stdout.read_u8().await.unwrap();
        drop(group);
        // The command holds the pipe open for as long as it lives.
        assert!(timeout(Duration::from_secs(60), pipes.stdout.read_u8()).await.unwrap().is_err());
    }
}
