//! `WS /api/realtime`: frames in, events to the actors, and back.

use std::time::Duration;

use axum::{
    Extension,
    extract::{
        WebSocketUpgrade,
        ws::{Message, Utf8Bytes, WebSocket},
    },
    http::StatusCode,
    response::Response,
};
use bytes::Bytes;
use futures::{
    SinkExt, StreamExt,
    stream::{self, SplitSink, SplitStream},
};
use qwenaudio_actors::client::{self, Outgoing, Sink};
use qwenaudio_protocol::{
    audio::Audio,
    ids::{OwnerId, SessionId},
    text,
    wire::{ClientEvent, MAX_FRAME_BYTES, ServerEvent},
};
use tokio::{task::spawn_blocking, time::Instant};

use super::{Refusal, State, api::Filter, error::Query};

/// The default of 128 KiB would be most of a call's memory.
const READ_BUFFER_BYTES: usize = 4096;
/// Anything larger is parsed and written off the thread that carries audio.
const INLINE_BYTES: usize = 128 << 10;
const MAX_FRAMES_A_SECOND: u32 = 2000;
const MAX_COMMANDS_A_SECOND: u32 = 200;
/// A ping makes TCP notice a peer that has vanished, which would otherwise hold the voice for ever.
const PING_INTERVAL: Duration = Duration::from_secs(30);
const FAREWELL: Duration = Duration::from_secs(1);

pub async fn upgrade(
    site: State,
    Extension(owner): Extension<OwnerId>,
    Query(filter): Query<Filter>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Refusal> {
    let session = filter.session()?;
    let full = |_| Refusal::new(StatusCode::TOO_MANY_REQUESTS, "Too many sockets are open. Close one first.");
    let permit = site.sockets.clone().try_acquire_owned().map_err(full)?;
    let upgrade =
        upgrade.read_buffer_size(READ_BUFFER_BYTES).max_frame_size(MAX_FRAME_BYTES).max_message_size(MAX_FRAME_BYTES);
    Ok(upgrade.on_upgrade(async move |socket| {
        converse(site, owner, session, socket).await;
        drop(permit);
    }))
}

async fn converse(site: State, owner: OwnerId, session: SessionId, socket: WebSocket) {
    let (frames_out, frames_in) = socket.split();
    let (sink, outgoing) = client::channel();
    let overflowed = outgoing.overflowed();
    let (wants_binary, binary) = tokio::sync::watch::channel(false);
    let mut writer = tokio::spawn(write(frames_out, outgoing, binary));
    let reader = Reader { frames: frames_in, sink: sink.clone(), wants_binary, pace: Pace::new() };
    let events = stream::unfold(reader, async |mut reader| Some((reader.next().await?, reader)));
    let serving = tokio::spawn(async move { site.gateway.serve(owner, session, events, &sink).await });
    let stop_serving = serving.abort_handle();
    tokio::select! {
        // The writer ends by itself once the last words are out and every sender is gone.
        _ = serving => drop(tokio::time::timeout(FAREWELL, &mut writer).await),
        _ = &mut writer => {}
        () = overflowed => tracing::warn!("a client stopped reading, and was disconnected"),
    }
    stop_serving.abort();
    writer.abort();
}

/// Slows a client that sends too fast. Nothing is dropped: it just waits for the next second.
struct Pace {
    second: Instant,
    spent: u32,
}

impl Pace {
    fn new() -> Self {
        Self { second: Instant::now(), spent: 0 }
    }

    async fn spend(&mut self, is_audio: bool) {
        self.spent += if is_audio { 1 } else { MAX_FRAMES_A_SECOND / MAX_COMMANDS_A_SECOND };
        if self.spent >= MAX_FRAMES_A_SECOND {
            tokio::time::sleep_until(self.second + Duration::from_secs(1)).await;
            *self = Self::new();
        }
    }
}

struct Reader {
    frames: SplitStream<WebSocket>,
    sink: Sink,
    wants_binary: tokio::sync::watch::Sender<bool>,
    pace: Pace,
}

impl Reader {
    async fn next(&mut self) -> Option<ClientEvent> {
        loop {
            let event = match self.frames.next().await? {
                Ok(Message::Text(json)) if json.len() > INLINE_BYTES => {
                    spawn_blocking(move || parse(&json)).await.ok()?
                }
                Ok(Message::Text(json)) => parse(&json),
                Ok(Message::Binary(pcm)) if pcm.len() % 2 == 0 => {
                    Ok(ClientEvent::Audio { audio: Audio::from_pcm(pcm) })
                }
                Ok(Message::Binary(_)) => Err("A binary frame must be whole 16-bit samples.".into()),
                Ok(Message::Ping(_) | Message::Pong(_)) => {
                    self.pace.spend(false).await;
                    continue;
                }
                Ok(Message::Close(_)) => return None,
                Err(error) => {
                    self.sink
                        .error(format!("A frame could not be read ({error}). Frames may hold 20 MiB. Connect again."));
                    return None;
                }
            };
            self.pace.spend(matches!(event, Ok(ClientEvent::Audio { .. }))).await;
            if let Ok(ClientEvent::Connect(hello)) = &event {
                self.wants_binary.send_replace(hello.binary_audio == Some(true));
            }
            match event {
                Ok(event) => return Some(event),
                Err(problem) => self.sink.error(problem),
            }
        }
    }
}

fn parse(json: &Utf8Bytes) -> Result<ClientEvent, String> {
    serde_json::from_str(json).map_err(|error| format!("A frame was ignored: {}.", text::line(&error.to_string(), 400)))
}

async fn write(
    mut frames: SplitSink<WebSocket, Message>,
    mut events: Outgoing,
    binary: tokio::sync::watch::Receiver<bool>,
) {
    let mut ping = tokio::time::interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
    let mut write_more = async || -> Option<()> {
        let mut next = tokio::select! {
            biased;
            event = events.recv() => Some(event?),
            _ = ping.tick() => return frames.send(Message::Ping(Bytes::new())).await.ok(),
        };
        // Whatever is already queued goes out in one write.
        while let Some(event) = next {
            let is_binary = *binary.borrow();
            frames.feed(frame(event, is_binary).await?).await.ok()?;
            next = events.try_recv();
        }
        frames.flush().await.ok()
    };
    while write_more().await.is_some() {}
    let _ = frames.close().await;
}

async fn frame(event: ServerEvent, is_binary: bool) -> Option<Message> {
    if is_binary
        && let ServerEvent::Audio { audio, response_id, .. } = &event
        && let Ok(length) = u8::try_from(response_id.as_str().len())
    {
        return Some(Message::binary([&[length], response_id.as_str().as_bytes(), &audio.pcm()].concat()));
    }
    let bytes = event.payload_bytes();
    let encode = move || {
        let mut json = Vec::with_capacity(bytes * 4 / 3 + 256);
        serde_json::to_writer(&mut json, &event).ok()?;
        Utf8Bytes::try_from(json).ok().map(Message::Text)
    };
    if bytes > INLINE_BYTES { spawn_blocking(encode).await.ok()? } else { encode() }
}
