//! The bounded queue of events for one client.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use qwenaudio_protocol::wire::ServerEvent;
use tokio::sync::{Notify, mpsc};

/// About four minutes of speech, which a provider may well send faster than it plays.
const MAX_QUEUED_AUDIO_BYTES: usize = 12 << 20;
/// Results are shared with the lane rather than copied, so a backlog of them costs far less than this.
const MAX_QUEUED_TEXT_BYTES: usize = 128 << 20;
const MAX_QUEUED_EVENTS: usize = 16_384;

#[derive(Default)]
struct Backlog {
    audio: AtomicUsize,
    text: AtomicUsize,
    events: AtomicUsize,
    overflow: Notify,
}

impl Backlog {
    /// The counter that an event weighs on, that counter's limit, and the weight.
    fn account(&self, event: &ServerEvent) -> (&AtomicUsize, usize, usize) {
        match event {
            ServerEvent::Audio { .. } => (&self.audio, MAX_QUEUED_AUDIO_BYTES, event.payload_bytes()),
            _ => (&self.text, MAX_QUEUED_TEXT_BYTES, event.payload_bytes()),
        }
    }
}

/// Never waits: a client that falls too far behind is cut off instead.
#[derive(Clone)]
pub struct Sink {
    queue: mpsc::UnboundedSender<ServerEvent>,
    backlog: Arc<Backlog>,
}

pub struct Outgoing {
    queue: mpsc::UnboundedReceiver<ServerEvent>,
    backlog: Arc<Backlog>,
}

pub fn channel() -> (Sink, Outgoing) {
    let ((sender, receiver), backlog) = (mpsc::unbounded_channel(), Arc::<Backlog>::default());
    (Sink { queue: sender, backlog: backlog.clone() }, Outgoing { queue: receiver, backlog })
}

impl Sink {
    pub fn send(&self, event: ServerEvent) {
        let (queued, limit, bytes) = self.backlog.account(&event);
        if queued.fetch_add(bytes, Relaxed) > limit || self.backlog.events.fetch_add(1, Relaxed) >= MAX_QUEUED_EVENTS {
            // For good: a client must never get a stream with a hole in it.
            self.backlog.events.store(usize::MAX / 2, Relaxed);
            self.backlog.overflow.notify_one();
        } else {
            let _ = self.queue.send(event);
        }
    }

    pub fn error(&self, message: impl ToString) {
        self.send(ServerEvent::Error { message: message.to_string() });
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.queue.is_closed()
    }
}

impl Outgoing {
    pub async fn recv(&mut self) -> Option<ServerEvent> {
        self.queue.recv().await.inspect(|event| self.took(event))
    }

    pub fn try_recv(&mut self) -> Option<ServerEvent> {
        self.queue.try_recv().ok().inspect(|event| self.took(event))
    }

    fn took(&self, event: &ServerEvent) {
        let (queued, _, bytes) = self.backlog.account(event);
        queued.fetch_sub(bytes, Relaxed);
        self.backlog.events.fetch_sub(1, Relaxed);
    }

    /// Ends when the client has fallen too far behind, and must be disconnected.
    pub fn overflowed(&self) -> impl Future<Output = ()> + use<> {
        let backlog = self.backlog.clone();
        async move { backlog.overflow.notified().await }
    }
}
