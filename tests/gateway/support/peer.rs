//! The test's end of a stream of JSON messages.

use futures::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    net::TcpStream,
    sync::mpsc,
};
use tokio_tungstenite::{WebSocketStream, tungstenite::Message};

use super::PATIENCE;

pub struct Peer {
    outgoing: mpsc::UnboundedSender<Message>,
    incoming: mpsc::UnboundedReceiver<Value>,
    /// All that has been received, each with whether a wait has taken it.
    seen: Vec<(Value, bool)>,
}

/// What a peer answers by itself, without the test's help.
pub trait Reflex: FnMut(&Value) -> Vec<Value> + Send + 'static {}
impl<F: FnMut(&Value) -> Vec<Value> + Send + 'static> Reflex for F {}

impl Peer {
    fn over(
        mut frames: impl futures::Stream<Item = Message> + Unpin + Send + 'static,
        mut write: impl futures::Sink<Message> + Unpin + Send + 'static,
        mut reflex: impl Reflex,
    ) -> Self {
        let ((outgoing, mut to_write), (received, incoming)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let answers = outgoing.downgrade();
        let reader = tokio::spawn(async move {
            while let Some(frame) = frames.next().await {
                let message = match frame {
                    Message::Text(json) => json.parse().unwrap(),
                    Message::Binary(bytes) => serde_json::json!({"type": "binary", "bytes": bytes.to_vec()}),
                    _ => continue,
                };
                for answer in reflex(&message) {
                    answers.upgrade().map(|answers| answers.send(Message::text(answer.to_string())));
                }
                let _ = received.send(message);
            }
        });
        tokio::spawn(async move {
            while let Some(frame) = to_write.recv().await {
                let _ = write.send(frame).await;
            }
            reader.abort();
        });
        Self { outgoing, incoming, seen: Vec::new() }
    }

    pub fn on_socket<S>(socket: WebSocketStream<S>, reflex: impl Reflex) -> Self
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let (write, frames) = socket.split();
        Self::over(frames.scan((), |(), frame| std::future::ready(frame.ok())), write, reflex)
    }

    /// One message a line.
    pub fn on_lines(socket: TcpStream, reflex: impl Reflex) -> Self {
        let (read, write) = socket.into_split();
        let lines = futures::stream::unfold(BufReader::new(read).lines(), async |mut lines| {
            Some((Message::text(lines.next_line().await.ok()??), lines))
        });
        let write = futures::sink::unfold(write, async |mut write, line: Message| {
            write.write_all(format!("{line}\n").as_bytes()).await.map(|()| write)
        });
        Self::over(Box::pin(lines), Box::pin(write), reflex)
    }

    pub fn send(&self, message: Value) {
        self.send_raw(Message::text(message.to_string()));
    }

    pub fn send_raw(&self, frame: Message) {
        self.outgoing.send(frame).unwrap();
    }

    pub fn sender(&self) -> mpsc::UnboundedSender<Message> {
        self.outgoing.clone()
    }

    /// The first message that matches and that no earlier wait has taken.
    pub async fn wait(&mut self, what: &str, matches: impl Fn(&Value) -> bool) -> Value {
        let (deadline, mut checked) = (tokio::time::Instant::now() + PATIENCE, 0);
        loop {
            if let Some((message, taken)) = self.seen[checked..].iter_mut().find(|(it, taken)| !taken && matches(it)) {
                *taken = true;
                return message.clone();
            }
            checked = self.seen.len();
            let Ok(Some(message)) = tokio::time::timeout_at(deadline, self.incoming.recv()).await else {
                let notable = self.seen().filter(|it| !it["type"].as_str().is_some_and(|kind| kind.contains("audio")));
                panic!(
                    "never saw {what}, after:\n{}",
                    notable.map(|it| format!("{:.300}\n", it.to_string())).collect::<String>()
                );
            };
            self.seen.push((message, false));
        }
    }

    /// The next message of this `type`, or JSON-RPC `method`.
    pub async fn next(&mut self, kind: &str) -> Value {
        self.wait(kind, |message| message["type"] == kind || message["method"] == kind).await
    }

    /// The next message that has `text` anywhere in it.
    pub async fn mention(&mut self, text: &str) -> Value {
        self.wait(text, |message| message.to_string().contains(text)).await
    }

    pub fn seen(&self) -> impl Iterator<Item = &Value> {
        self.seen.iter().map(|(message, _)| message)
    }

    /// Waits until the other side has hung up.
    pub async fn closed(&mut self) {
        while let Some(message) = super::patiently("the end of the connection", self.incoming.recv()).await {
            self.seen.push((message, false));
        }
    }
}
