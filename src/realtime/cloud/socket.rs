//! The WebSocket around a [`Session`].

use std::{pin::pin, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::{SinkExt, StreamExt};
use qwenaudio_protocol::{
    Millis,
    realtime::{Closed, Command, Event, Provider, RealtimePort, Setup},
};
use rustls::ClientConfig;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::{
    net::TcpStream,
    sync::{OnceCell, mpsc},
    time::{Instant, sleep_until, timeout},
};
use tokio_tungstenite::{
    Connector, MaybeTlsStream, WebSocketStream, connect_async_tls_with_config,
    tungstenite::{
        self, ClientRequestBuilder, Message,
        protocol::{CloseFrame, WebSocketConfig},
    },
};

use super::{
    Effects, Service,
    fault::Fault,
    session::{OPENING_MS, Session},
};

/// Holds an ordinary audio frame. The default, 128 KiB, would be most of a connection's memory.
const READ_BUFFER_BYTES: usize = 8 << 10;
const MAX_FRAME_BYTES: usize = 4 << 20;
/// How long the provider may leave what we write unread.
const WRITE_PATIENCE: Duration = Duration::from_secs(10);

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub struct Cloud {
    service: Service,
    tls: OnceCell<Arc<ClientConfig>>,
}

#[async_trait]
impl RealtimePort for Cloud {
    fn describe(&self) -> Provider {
        let dialect = self.service.dialect;
        Provider {
            key: dialect.key.into(),
            label: dialect.label.into(),
            model: self.service.model.clone(),
            input_sample_rate: dialect.input_sample_rate,
            patience_ms: dialect.patience_ms,
        }
    }

    async fn converse(&self, setup: Setup, commands: mpsc::Receiver<Command>, events: mpsc::Sender<Event>) -> Closed {
        let began = Instant::now();
        let session = Session::new(&self.service, &setup);
        // Boxed, or the handshake's state would stay part of every connection.
        match timeout(Duration::from_millis(OPENING_MS), Box::pin(self.connect())).await {
            Ok(Ok(socket)) => self.relay(socket, session, began, commands, events).await,
            Ok(Err(closed)) => closed,
            Err(_) => self.unreachable("no answer in time"),
        }
    }
}

impl Cloud {
    pub fn new(service: Service) -> Self {
        Self { service, tls: OnceCell::new() }
    }

    async fn connect(&self) -> Result<Socket, Closed> {
        let Service { url, key, url_name, .. } = &self.service;
        let bad_address = |_| Closed::Fatal(format!("The voice provider's address cannot be used. Check {url_name}."));
        let mut request = ClientRequestBuilder::new(url.as_str().parse().map_err(bad_address)?);
        if let Some(key) = key {
            request = request.with_header("Authorization", format!("Bearer {}", key.expose()));
        }
        let connector = match url.scheme() {
            "wss" => Connector::Rustls(self.tls.get_or_try_init(system_trust).await?.clone()),
            _ => Connector::Plain,
        };
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER_BYTES)
            .max_frame_size(Some(MAX_FRAME_BYTES))
            .max_message_size(Some(MAX_FRAME_BYTES));
        let no_delay = true;
        match connect_async_tls_with_config(request, Some(config), no_delay, Some(connector)).await {
            Ok((socket, _)) => Ok(socket),
            Err(tungstenite::Error::Http(answer)) => {
                let body = String::from_utf8_lossy(answer.body().as_deref().unwrap_or_default());
                Err(Fault::of_refused_upgrade(&self.service, answer.status().as_u16(), &body))
            }
            Err(error) => Err(self.unreachable(&error.to_string())),
        }
    }

    async fn relay(
        &self,
        mut socket: Socket,
        mut session: Session<'_>,
        began: Instant,
        mut commands: mpsc::Receiver<Command>,
        events: mpsc::Sender<Event>,
    ) -> Closed {
        let now = || began.elapsed().as_millis() as Millis;
        let hung_up = || Closed::Dropped("The gateway ended the voice connection.".into());
        let mut effects = Effects::default();
        let mut timer = pin!(sleep_until(began));
        let mut armed = None;
        loop {
            let deadline = session.deadline();
            if let Some(at) = deadline.filter(|_| deadline != armed) {
                timer.as_mut().reset(began + Duration::from_millis(at));
            }
            armed = deadline;
            let step = tokio::select! {
                command = commands.recv() => match command {
                    Some(command) => session.handle_command(command, now(), &mut effects),
                    None => Err(hung_up()),
                },
                message = socket.next() => match message {
                    Some(Ok(Message::Text(text))) => session.handle_frame(&text, &mut effects),
                    Some(Ok(Message::Close(frame))) => Err(self.closed(frame)),
                    Some(Ok(_)) => Ok(()),
                    Some(Err(error)) => Err(self.lost(&error)),
                    None => Err(self.closed(None)),
                },
                () = &mut timer, if armed.is_some() => session.handle_timeout(now()),
            };
            for event in effects.events.drain(..) {
                if events.send(event).await.is_err() {
                    return hung_up();
                }
            }
            if let Err(closed) = step {
                return closed;
            }
            if !effects.frames.is_empty() {
                // A write that completes at once, as nearly all do, never registers this timer.
                match timeout(WRITE_PATIENCE, write(&mut socket, &mut effects.frames)).await {
                    Ok(Ok(())) => {}
                    // The provider's reason for closing may be waiting to be read, and the next read ends us anyway.
                    Ok(Err(error)) => tracing::debug!(%error, "could not write to the voice provider"),
                    Err(_) => return session.stalled(),
                }
            }
        }
    }

    fn closed(&self, frame: Option<CloseFrame>) -> Closed {
        let reason = frame.map(|frame| format!("code {} {}", frame.code, frame.reason)).unwrap_or_default();
        let fault = Fault::of_text(&self.service, &reason);
        fault.closing().unwrap_or_else(|| fault.dropped("closed the connection"))
    }

    fn lost(&self, error: &tungstenite::Error) -> Closed {
        Fault::of_text(&self.service, &error.to_string()).dropped("lost the connection")
    }

    fn unreachable(&self, cause: &str) -> Closed {
        let Service { url, url_name, .. } = &self.service;
        // Only the origin: the rest of an address may hold a credential.
        let what = format!("cannot be reached at {}", url.origin().ascii_serialization());
        Closed::Dropped(
            Fault::of_text(&self.service, cause).message(&what, &format!("Check the network and {url_name}")),
        )
    }
}

/// All the frames of one step leave in one write.
async fn write(socket: &mut Socket, frames: &mut Vec<String>) -> tungstenite::Result<()> {
    for frame in frames.drain(..) {
        socket.feed(Message::text(frame)).await?;
    }
    socket.flush().await
}

/// Reading the system's certificates takes long enough to be heard, so it is done once, on another thread.
async fn system_trust() -> Result<Arc<ClientConfig>, Closed> {
    let failed = |error: &dyn std::error::Error| {
        Closed::Fatal(format!("The system's certificates cannot be read ({error}). Install ca-certificates."))
    };
    let loaded = tokio::task::spawn_blocking(ClientConfig::with_platform_verifier).await;
    loaded.map_err(|error| failed(&error))?.map(Arc::new).map_err(|error| failed(&error))
}
