//! The user's own tools, on MCP servers that are connected in the background and kept connected.

mod connection;
mod offer;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use qwenaudio_actors::{Toolbox, backoff};
use qwenaudio_config::mcp::{EnabledTool, Server};
use qwenaudio_protocol::{
    external::{ExternalCall, ExternalTool},
    text,
};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, watch},
    task::JoinSet,
    time::Instant,
};

use self::{connection::Connection, offer::Offer};

const FIRST_RETRY_MS: u64 = 500;
const MAX_RETRY_MS: u64 = 60_000;
/// A server that stayed up this long starts its back-off anew.
const STEADY: Duration = Duration::from_secs(30);

#[derive(Default)]
enum Link {
    #[default]
    Starting,
    Up(Peer<RoleClient>),
    Down(String),
}

#[derive(Default)]
struct State {
    link: Link,
    /// Kept while the server is down, so that a call is told why it cannot be made.
    offer: Offer,
}

struct Watched {
    settings: Server,
    state: watch::Sender<State>,
    /// A call has found the connection dead, which HTTP does not show by itself.
    broken: Notify,
}

/// Dropping it ends every connection, and every process that it started.
pub struct McpToolbox {
    servers: Vec<Arc<Watched>>,
    _keepers: JoinSet<()>,
}

impl McpToolbox {
    pub fn start(servers: &[Server]) -> Self {
        let watched = |settings: &Server| Watched {
            settings: settings.clone(),
            state: Default::default(),
            broken: Notify::new(),
        };
        let servers: Vec<_> = servers.iter().map(watched).map(Arc::new).collect();
        Self { _keepers: servers.iter().map(|server| server.clone().keep_connected()).collect(), servers }
    }

    fn find(&self, name: &str) -> Option<(&Watched, &EnabledTool)> {
        let mut tools = self.servers.iter().flat_map(|it| it.settings.tools.iter().map(move |tool| (&**it, tool)));
        tools.find(|(_, tool)| tool.offered_as == name)
    }

    fn share_budget(&self) -> (Vec<ExternalTool>, Vec<ExternalTool>) {
        offer::share_budget(self.servers.iter().flat_map(|server| server.state.borrow().offer.tools.clone()))
    }

    /// How each server stands, for the person who set it up.
    pub fn report(&self) -> Value {
        let (_, crowded_out) = self.share_budget();
        let report = |server: &Arc<Watched>| {
            let State { link, offer } = &*server.state.borrow();
            let (status, error) = match link {
                Link::Starting => ("starting", None),
                Link::Up(_) => ("ready", None),
                Link::Down(cause) => ("unavailable", Some(cause)),
            };
            let tool = |tool: &ExternalTool| json!({ "name": tool.manual.name, "approval": tool.policy.approval });
            let (left_out, offered): (Vec<_>, Vec<_>) = offer.tools.iter().partition(|it| crowded_out.contains(it));
            let tools: Value = offered.into_iter().map(tool).collect();
            let why =
                |it: &ExternalTool| format!("The tools are too long together for {} to fit. Enable fewer.", it.label);
            let notices: Value = offer.notices.iter().cloned().chain(left_out.into_iter().map(why)).collect();
            json!({ "name": server.settings.name, "status": status, "error": error, "tools": tools, "notices": notices })
        };
        self.servers.iter().map(report).collect()
    }
}

impl Watched {
    async fn keep_connected(self: Arc<Self>) {
        let (server, mut failures) = (self.settings.name.as_str(), 0);
        loop {
            let began = Instant::now();
            let cause = self.connect_once().await;
            let cause = text::line(&text::mask_secrets(&self.scrub(&cause)), 400);
            failures = if began.elapsed() > STEADY && matches!(self.state.borrow().link, Link::Up(_)) {
                1
            } else {
                failures + 1
            };
            if !matches!(&self.state.borrow().link, Link::Down(known) if *known == cause) {
                tracing::warn!(server, cause, "an MCP server is unavailable");
            }
            self.state.send_modify(|state| state.link = Link::Down(cause));
            tokio::time::sleep(Duration::from_millis(backoff(failures, FIRST_RETRY_MS, MAX_RETRY_MS))).await;
        }
    }

    /// Gives the reason for its end.
    async fn connect_once(&self) -> String {
        let (connection, listed) = match Connection::open(&self.settings).await {
            Ok(opened) => opened,
            Err(cause) => return cause,
        };
        let offer = Offer::of(&self.settings, &listed);
        offer
            .notices
            .iter()
            .for_each(|notice| tracing::warn!(server = self.settings.name, notice, "a tool is left out"));
        self.state.send_replace(State { link: Link::Up(connection.peer()), offer });
        tokio::select! {
            cause = connection.ended() => cause,
            () = self.broken.notified() => "it stopped answering".into(),
        }
    }

    /// Errors often quote the address or the command line, and with it a credential.
    fn scrub(&self, message: &str) -> String {
        let secrets = self.settings.secrets.iter().filter(|secret| secret.is_distinctive());
        secrets.fold(message.into(), |message, secret| message.replace(secret.expose(), "***"))
    }

    async fn call(&self, tool: &str, call: &ExternalCall) -> Result<String, String> {
        let peer = match &self.state.borrow().link {
            Link::Up(peer) => Ok(peer.clone()),
            Link::Starting => Err("its server is still starting. Try again in a moment.".to_owned()),
            Link::Down(cause) => Err(format!("its server is unavailable, because {cause}. It is being tried again.")),
        }?;
        match connection::call(peer, tool, call.arguments.clone()).await {
            Ok(result) => offer::output(result),
            Err(ServiceError::McpError(error)) => Err(error.message.into()),
            Err(error) => {
                if matches!(error, ServiceError::TransportSend(_)) {
                    self.broken.notify_waiters();
                }
                Err(format!("{error}. It may still have acted, so check before trying again."))
            }
        }
    }
}

#[async_trait]
impl Toolbox for McpToolbox {
    fn tools(&self) -> Vec<ExternalTool> {
        self.share_budget().0
    }

    async fn started(&self) {
        for server in &self.servers {
            let _ = server.state.subscribe().wait_for(|state| !matches!(state.link, Link::Starting)).await;
        }
    }

    async fn call(&self, call: &ExternalCall) -> Result<String, String> {
        let (server, tool) = self.find(&call.name).ok_or("it is not enabled.")?;
        server.call(&tool.name, call).await.map_err(|problem| server.scrub(&problem))
    }
}
