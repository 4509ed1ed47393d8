//! The mock behind a loopback socket, and the gateway's end of a connection.

use std::sync::Arc;

use futures::{SinkExt, StreamExt};
use qwenaudio_protocol::realtime::{Closed, Command, Event, Medium, RealtimePort};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::mpsc,
    task::JoinHandle,
};
use tokio_tungstenite::{
    WebSocketStream, accept_hdr_async,
    tungstenite::{Message, handshake::server::Request},
};

use super::{super::Cloud, KEY, Vendor, mock::Mock, setup};

/// A free loopback port, and a provider that is pointed at it.
pub(super) async fn listen(vendor: Vendor, scheme: &str) -> (TcpListener, Arc<dyn RealtimePort>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("{scheme}://{}/realtime", listener.local_addr().unwrap());
    (listener, Arc::new(Cloud::new(vendor.service_at(&url))))
}

pub(super) async fn accept(vendor: Vendor, listener: &TcpListener) -> WebSocketStream<TcpStream> {
    let check = |request: &Request, response| {
        assert_eq!(request.headers()["authorization"], format!("Bearer {KEY}"));
        let model = (vendor != Vendor::SpeechToSpeech).then(|| format!("model={}", vendor.service().model));
        assert_eq!(request.uri().query(), model.as_deref());
        Ok(response)
    };
    accept_hdr_async(listener.accept().await.unwrap().0, check).await.unwrap()
}

/// A provider whose mock serves any number of connections.
pub async fn mocked(vendor: Vendor) -> Arc<dyn RealtimePort> {
    let (listener, provider) = listen(vendor, "ws").await;
    tokio::spawn(async move {
        for connection in 1.. {
            tokio::spawn(serve(accept(vendor, &listener).await, Mock::new(vendor, connection)));
        }
    });
    provider
}

async fn serve(mut socket: WebSocketStream<TcpStream>, mut mock: Mock) -> Option<()> {
    loop {
        mock.answer_speech();
        mock.generate();
        while let Some(frame) = mock.outbox.pop_front() {
            socket.feed(Message::text(frame.to_string())).await.ok()?;
        }
        socket.flush().await.ok()?;
        mock.handle(&serde_json::from_str(socket.next().await?.ok()?.to_text().unwrap()).unwrap());
    }
}

pub struct Link {
    pub commands: mpsc::Sender<Command>,
    pub events: mpsc::Receiver<Event>,
    pub closed: JoinHandle<Closed>,
}

impl Link {
    pub fn open(provider: &Arc<dyn RealtimePort>, medium: Medium) -> Self {
        // Roomy, since a test sends a whole turn before it reads.
        let ((commands, orders), (reports, events)) = (mpsc::channel(1024), mpsc::channel(1024));
        let provider = provider.clone();
        let closed = tokio::spawn(async move { provider.converse(setup(medium), orders, reports).await });
        Self { commands, events, closed }
    }

    pub async fn send(&self, commands: impl IntoIterator<Item = Command>) {
        for command in commands {
            self.commands.send(command).await.expect("the connection stays open");
        }
    }

    /// The events up to and including the first that `is_last`.
    pub async fn until(&mut self, is_last: impl Fn(&Event) -> bool) -> Vec<Event> {
        let mut events = Vec::new();
        while !events.last().is_some_and(&is_last) {
            match self.events.recv().await {
                Some(event) => events.push(event),
                None => panic!("the connection ended: {:?}", (&mut self.closed).await),
            }
        }
        events
    }
}
