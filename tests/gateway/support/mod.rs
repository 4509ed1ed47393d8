//! A gateway process with a home of its own, and everything that it talks to, all on loopback.

pub mod agent;
pub mod microphone;
pub mod model;
pub mod peer;
pub mod provider;

use std::{collections::BTreeMap, path::PathBuf, process::Stdio, time::Duration};

pub use peer::Peer;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};
use tokio_tungstenite::tungstenite::{self, client::IntoClientRequest};

/// Only a test that is about to fail waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub async fn patiently<T>(what: &str, work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.unwrap_or_else(|_| panic!("never saw {what}"))
}

/// Polls what has no event of its own, such as another process's exit.
pub async fn until<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let mut tick = tokio::time::interval(Duration::from_millis(10));
    let found = async {
        loop {
            tick.tick().await;
            if let Some(found) = probe().await {
                return found;
            }
        }
    };
    patiently(what, found).await
}

pub fn is_running(pid: i32) -> bool {
    let status = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    status.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

pub struct World {
    /// First, so that it ends before its home is removed.
    process: Option<Child>,
    pub home: TempDir,
    pub env: BTreeMap<String, String>,
    pub args: Vec<String>,
    pub origin: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    /// A body that is not JSON is a string.
    pub body: Value,
}

impl World {
    /// With no key and no agent. It shares only the model cache and the trust store with whoever runs the tests.
    pub fn new() -> Self {
        let home = TempDir::new().unwrap();
        let is_shared = |name: &str| name == "PATH" || name.starts_with("HF_") || name.starts_with("SSL_CERT_");
        let mut env: BTreeMap<_, _> = std::env::vars().filter(|(name, _)| is_shared(name)).collect();
        let cache =
            std::env::var_os("XDG_CACHE_HOME").map_or(std::env::home_dir().unwrap().join(".cache"), PathBuf::from);
        env.entry("HF_HOME".into()).or_insert(cache.join("huggingface").display().to_string());
        let mut world = Self { process: None, env, args: Vec::new(), origin: String::new(), home };
        world.set("HOME", world.home.path().display().to_string());
        world.set("PORT", "0");
        world.set("QWEN_AUDIO_EMBEDDED_CHAT", "off");
        world
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.into(), value.to_string());
    }

    pub fn config_dir(&self) -> PathBuf {
        self.home.path().join(".config/qwaudio")
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_qwenaudio"));
        command.env_clear().envs(&self.env).current_dir(&self.home).stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// Starts the gateway, and waits until it has printed its address.
    pub async fn start(&mut self) {
        let mut process = self.command().args(&self.args).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let ready = patiently("its address", lines.next_line()).await.unwrap().expect("the gateway did not start");
        self.origin = ready.split_whitespace().last().unwrap().into();
        self.process = Some(process);
    }

    /// Whether it then ended with success.
    pub async fn signal(&mut self, signal: Signal) -> bool {
        let mut process = self.process.take().unwrap();
        kill_process(Pid::from_raw(process.id().unwrap().cast_signed()).unwrap(), signal).unwrap();
        patiently("the gateway's exit", process.wait()).await.unwrap().success()
    }

    pub async fn crash_and_restart(&mut self) {
        self.signal(Signal::KILL).await;
        self.start().await;
    }

    pub async fn http(&self, method: &str, path: &str, headers: &[(&str, &str)], body: Option<Value>) -> Reply {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.origin));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let request = request.header("content-type", "application/json");
        let request = request.body(body.map(|body| body.to_string()).unwrap_or_default()).unwrap();
        let send = move || {
            let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
            let (head, mut body) =
                config.timeout_global(Some(PATIENCE)).build().new_agent().run(request).unwrap().into_parts();
            let text = body.with_config().limit(u64::MAX).read_to_string().unwrap();
            Reply { status: head.status.as_u16(), headers: head.headers, body: text.parse().unwrap_or(text.into()) }
        };
        tokio::task::spawn_blocking(send).await.unwrap()
    }

    pub async fn get(&self, path: &str) -> Value {
        self.http("GET", path, &[], None).await.body
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.http("POST", path, &[], Some(body)).await
    }

    /// A socket that has not said `connect` yet, or the status with which it was refused.
    pub async fn socket(&self, headers: &[(&'static str, &str)]) -> Result<Peer, u16> {
        let mut request = format!("{}/api/realtime", self.origin.replace("http", "ws")).into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        match tokio_tungstenite::connect_async(request).await {
            Ok((socket, _)) => Ok(Peer::on_socket(socket, play_at_once)),
            Err(tungstenite::Error::Http(refusal)) => Err(refusal.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    /// A client that holds the voice. It "plays" each reply in no time.
    pub async fn client(&self) -> Peer {
        let client = self.socket(&[]).await.unwrap();
        client.send(json!({"type": "connect", "voiceEnabled": true, "timeZone": "Europe/Lisbon", "locale": "en-GB"}));
        client
    }
}

fn play_at_once(event: &Value) -> Vec<Value> {
    let receipt = |kind| json!({"type": kind, "responseId": event["responseId"]});
    match event["type"].as_str() {
        Some("audio.delta") => vec![receipt("playback.started")],
        Some("audio.done") => vec![receipt("playback.ended")],
        _ => Vec::new(),
    }
}
