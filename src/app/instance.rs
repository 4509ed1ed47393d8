//! One gateway for each config folder.
//!
//! The lock is the operating system's, so it ends with the process however that ends. The lease beside it
//! tells others where the gateway is.

use std::{
    fs::{self, File, TryLockError},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use jiff::Timestamp;
use qwenaudio_config::{Paths, private_file};
use serde::{Deserialize, Serialize};

const PROGRAM: &str = "qwenaudio";

/// The content of `gateway.lock`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Lease {
    schema: String,
    /// Empty if qwen-audio-agent wrote it.
    program: String,
    pub instance_id: String,
    pid: i32,
    owner: String,
    state: String,
    /// Empty until the port is open.
    pub origin: String,
    pub started_at: String,
    heartbeat_at: String,
}

impl Lease {
    /// The lease of the gateway that runs in this config folder, if its process is alive.
    pub fn read(paths: &Paths) -> Option<Self> {
        serde_json::from_slice::<Self>(&fs::read(paths.lease()).ok()?).ok().filter(|lease| is_alive(lease.pid))
    }
}

#[cfg(unix)]
fn is_alive(pid: i32) -> bool {
    use rustix::process::{Pid, test_kill_process};
    pid > 0 && Pid::from_raw(pid).is_some_and(|pid| test_kill_process(pid).is_ok())
}

#[cfg(not(unix))]
fn is_alive(_: i32) -> bool {
    true
}

fn create(path: &Path) -> std::io::Result<File> {
    private_file().write(true).create(true).truncate(true).open(path)
}

pub(super) struct Instance {
    lease: Lease,
    path: PathBuf,
    _lock: File,
}

fn now() -> String {
    format!("{:.3}", Timestamp::now())
}

impl Instance {
    pub fn claim(paths: &Paths) -> anyhow::Result<Self> {
        let lock = create(&paths.lock()).with_context(|| format!("Cannot write {}", paths.lock().display()))?;
        let is_locked = match lock.try_lock() {
            Err(TryLockError::Error(error)) => bail!("Cannot lock {}: {error}", paths.lock().display()),
            locked => locked.is_err(),
        };
        let other = Lease::read(paths).filter(|lease| is_locked || lease.program != PROGRAM);
        if is_locked || other.is_some() {
            let at = other.map(|lease| format!(" at {} (process {})", lease.origin, lease.pid)).unwrap_or_default();
            bail!(
                "A gateway is already running{at} with {}. Use it, stop it, or set QWAUDIO_CONFIG_DIR to another folder.",
                paths.config_dir.display()
            );
        }
        let lease = Lease {
            schema: "qwaudio.gateway-lock/v1".into(),
            program: PROGRAM.into(),
            instance_id: uuid::Uuid::new_v4().to_string(),
            pid: std::process::id().cast_signed(),
            owner: "cli".into(),
            state: "starting".into(),
            started_at: now(),
            ..Lease::default()
        };
        let mut instance = Self { lease, path: paths.lease(), _lock: lock };
        instance.announce(None)?;
        Ok(instance)
    }

    pub fn lease(&self) -> &Lease {
        &self.lease
    }

    /// Rewrites the lease; with an origin, as ready.
    pub fn announce(&mut self, origin: Option<&str>) -> anyhow::Result<()> {
        if let Some(origin) = origin {
            (self.lease.origin, self.lease.state) = (origin.into(), "ready".into());
        }
        self.lease.heartbeat_at = now();
        let (json, draft) = (serde_json::to_vec(&self.lease)?, self.path.with_extension("lock.new"));
        let written = create(&draft).and_then(|mut file| file.write_all(&json));
        written
            .and_then(|()| fs::rename(&draft, &self.path))
            .with_context(|| format!("Cannot write {}", self.path.display()))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
