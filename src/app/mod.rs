//! The composition root: settings in, a running gateway out. Building one opens no port.

mod desktop;
mod instance;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use axum::serve::ListenerExt;
pub use instance::Lease;
use qwenaudio_actors::{Clock, Gateway, Ids, Parts, store::Disk};
use qwenaudio_config::{Identity, Settings, backend::BackendSettings};
use tokio::net::TcpListener;

use self::instance::Instance;
use crate::{
    http,
    memory::{ChatModel, Files},
    realtime,
    toolbox::McpToolbox,
};

const HEARTBEAT: Duration = Duration::from_secs(15);

pub struct App {
    gateway: Gateway,
    settings: Settings,
    instance: Instance,
    toolbox: Arc<McpToolbox>,
}

impl App {
    /// Takes the config folder for itself, opens the store, and starts the actors.
    pub async fn build(settings: Settings, agent: Option<BackendSettings>) -> anyhow::Result<Self> {
        settings.paths.create()?;
        let instance = Instance::claim(&settings.paths)?;
        let folder = settings.paths.store();
        let storage = Disk::open(&folder).with_context(|| format!("Cannot open {}", folder.display()))?;
        let is_at_this_desktop = settings.desktop_notifications && matches!(settings.identity, Identity::Personal(_));
        let toolbox = Arc::new(McpToolbox::start(&settings.mcp_servers));
        let embedded = Arc::new(realtime::embedded::Embedded::new(&settings.embedded));
        let gateway = Gateway::start(Parts {
            limits: settings.limits,
            storage: Arc::new(storage),
            realtime: realtime::provider(&settings, embedded.clone()),
            backend: agent.map(crate::backend::factory),
            wake: settings.embedded.wake_phrase.is_some().then_some(embedded),
            notify: is_at_this_desktop.then(|| Arc::new(desktop::notify) as _),
            documents: Arc::new(Files::open(&settings)),
            extractor: settings.memory.extractor.clone().map(|endpoint| Arc::new(ChatModel(endpoint)) as _),
            toolbox: toolbox.clone(),
            clock: Clock::System,
            ids: Ids::Random,
        });
        Ok(Self { gateway: gateway.await?, settings, instance, toolbox })
    }

    pub fn gateway(&self) -> &Gateway {
        &self.gateway
    }

    /// Opens the port, and gives the address at which this machine reaches it.
    pub async fn listen(&mut self) -> anyhow::Result<(TcpListener, String)> {
        let wanted = SocketAddr::new(self.settings.host, self.settings.port);
        let listener = TcpListener::bind(wanted).await.map_err(|error| match error.kind() {
            std::io::ErrorKind::AddrInUse => {
                anyhow::anyhow!("Port {} is taken. Stop what is using it, or set PORT to another.", wanted.port())
            }
            _ => anyhow::anyhow!("Cannot listen on {wanted}: {error}. Check HOST and PORT."),
        })?;
        let bound = listener.local_addr()?;
        let origin = match bound.ip().is_unspecified() {
            true => format!("http://localhost:{}", bound.port()),
            false => format!("http://{bound}"),
        };
        self.instance.announce(Some(&origin))?;
        Ok((listener, origin))
    }

    /// Serves until `stop` ends, then shuts down, leaving no child process.
    pub async fn serve(mut self, listener: TcpListener, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let router = http::router(self.gateway.clone(), self.toolbox.clone(), &self.settings, self.instance.lease());
        let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
        let heartbeat = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                // Only readers that look at its age care, and the next beat tries again.
                let _ = self.instance.announce(None);
            }
        };
        tokio::select! {
            served = axum::serve(listener, router).into_future() => served?,
            () = self.gateway.ended() => bail!("The gateway has failed. Its log has the cause; nothing stored is lost."),
            () = heartbeat => {}
            () = stop => {}
        }
        self.gateway.shutdown().await;
        Ok(())
    }
}
