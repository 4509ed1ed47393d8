//! The connection to one process: lines of JSON-RPC, among whatever else the agent prints.
//!
//! Calls in both directions go through the ACP library. Updates, which can come by the thousand, are decoded here
//! straight from the line, and a long line is decoded away from the thread that carries audio.

use std::{borrow::Cow, future::pending};

use agent_client_protocol::{
    Agent, Channel, Client, Error, RequestCancellation, TransportFrame, UntypedMessage,
    v1::{
        ConnectionTo, Dispatch, Responder,
        schema::{
            CLIENT_METHOD_NAMES as METHOD, CompleteElicitationNotification, CreateElicitationRequest, ElicitationId,
            ElicitationScope, RequestPermissionRequest, SessionId, SessionUpdate,
        },
    },
};
use futures::{Stream, StreamExt, channel::mpsc::UnboundedSender};
use qwenaudio_actors::supervision::Addr;
use qwenaudio_config::backend::Proof;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    task::{spawn_blocking, yield_now},
};

use super::{
    agent::Msg,
    observation::Observation,
    peer::{PromptEnd, ignore_disconnection},
    session::Request,
    trouble::Trouble,
};

pub const MAX_LINE_BYTES: usize = 32 << 20;
const SHORT_LINE_BYTES: usize = 8 << 10;
const MAX_BATCH: usize = 32;

/// Something from the agent for one of its sessions.
pub enum Inbound {
    /// Updates that arrived together.
    Observed(Vec<Observation>),
    Asked(Box<(Request, Waiting)>),
    PromptEnded(PromptEnd),
    /// The user has finished with the page of a URL request.
    Visited(ElicitationId),
}

/// An agent that waits for an answer. However this is lost, the agent is told that its request was cancelled.
pub struct Waiting {
    responder: Option<Responder>,
    cancelled: Value,
}

impl Waiting {
    pub fn answer(mut self, response: Value) {
        self.cancelled = response;
    }

    /// Tells when the agent takes its request back.
    pub fn cancellation(&self) -> Option<RequestCancellation> {
        self.responder.as_ref().map(Responder::cancellation)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if let Some(responder) = self.responder.take() {
            ignore_disconnection(responder.respond(self.cancelled.take()));
        }
    }
}

/// Runs the connection until the agent's output ends, or there is trouble. `greet` is given it first.
pub async fn connect(
    input: impl AsyncWrite + Unpin,
    output: impl AsyncRead + Unpin,
    proof: Proof,
    agent: &Addr<Msg>,
    greet: impl AsyncFnOnce(ConnectionTo<Agent>) -> Result<(), Trouble>,
) -> Option<Trouble> {
    let (ours, library) = Channel::duplex();
    let (outgoing, incoming) = ours.into_parts();
    let inbox = agent.clone();
    let calls = Client
        .v1()
        .on_receive_dispatch(
            async move |message: Dispatch, _| dispatch(message, proof, &inbox),
            agent_client_protocol::on_receive_dispatch!(),
        )
        .connect_with(library, async |connection| match greet(connection).await {
            Ok(()) => pending().await,
            Err(trouble) => Ok(trouble),
        });
    tokio::select! {
        // The calls come first, so that an answer on the agent's very last line is not lost.
        biased;
        ended = calls => ended.ok(),
        () = write(outgoing, input) => None,
        trouble = read(output, proof, agent, incoming) => trouble,
    }
}

fn dispatch(message: Dispatch, proof: Proof, agent: &Addr<Msg>) -> Result<(), Error> {
    match message {
        Dispatch::Response(result, router) => router.route_with_result(result),
        Dispatch::Request(message, responder) => match request_of(message, proof) {
            Ok((session, request)) => {
                let waiting = Waiting { responder: Some(responder), cancelled: request.cancelled() };
                // A request outside any session has no task in which to be asked.
                if let Some(session) = session {
                    agent.send(Msg::Inbound(session, Inbound::Asked(Box::new((request, waiting)))));
                }
                Ok(())
            }
            Err(error) => responder.respond_with_error(error),
        },
        Dispatch::Notification(message) => {
            if message.method == METHOD.elicitation_complete
                && let Ok(done) = serde_json::from_value::<CompleteElicitationNotification>(message.params)
            {
                agent.send(Msg::Visited(done.elicitation_id));
            }
            Ok(())
        }
    }
}

fn request_of(message: UntypedMessage, proof: Proof) -> Result<(Option<SessionId>, Request), Error> {
    let invalid = |error: serde_json::Error| Error::invalid_params().data(error.to_string());
    if message.method == METHOD.session_request_permission {
        let request: RequestPermissionRequest = serde_json::from_value(message.params).map_err(invalid)?;
        Ok((Some(request.session_id.clone()), Request::permission(request, proof)))
    } else if message.method == METHOD.elicitation_create {
        let request: CreateElicitationRequest = serde_json::from_value(message.params).map_err(invalid)?;
        let session = match request.scope() {
            ElicitationScope::Session(scope) => Some(scope.session_id.clone()),
            _ => None,
        };
        Ok((session, Request::input(request).map_err(|why| Error::invalid_params().data(why))?))
    } else {
        Err(Error::method_not_found())
    }
}

/// Never returns: if the agent stops reading, its output tells the rest.
async fn write(mut frames: impl Stream<Item = TransportFrame> + Unpin, mut input: impl AsyncWrite + Unpin) {
    while let Some(frame) = frames.next().await {
        // A prompt can carry megabytes of attachments.
        let Ok(Ok(line)) = spawn_blocking(move || frame.to_json().map(|json| json + "\n")).await else { continue };
        if input.write_all(line.as_bytes()).await.is_err() {
            break;
        }
    }
    pending().await
}

async fn read(
    output: impl AsyncRead + Unpin,
    proof: Proof,
    agent: &Addr<Msg>,
    library: UnboundedSender<TransportFrame>,
) -> Option<Trouble> {
    let mut output = BufReader::with_capacity(64 << 10, output);
    let (mut line, mut skipping, mut batch) = (Vec::new(), false, Batch { agent, gathered: None });
    loop {
        // Only lines that have already arrived are gathered, so no update waits for another.
        if !output.buffer().contains(&b'\n') {
            batch.send().await;
        }
        line.clear();
        line.shrink_to(SHORT_LINE_BYTES);
        let length = (&mut output).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line).await.ok()?;
        let is_cut = length == MAX_LINE_BYTES && !line.ends_with(b"\n");
        let decoded = match length {
            0 => return None,
            _ if std::mem::replace(&mut skipping, is_cut) => continue,
            // A lost call or answer would leave a turn open for ever.
            _ if is_cut && may_be_call(&line) => return Some(Trouble::OverlongLine),
            _ if is_cut => Line::Noise,
            1..=SHORT_LINE_BYTES => decode(&line, proof),
            _ => {
                let line = std::mem::take(&mut line);
                spawn_blocking(move || decode(&line, proof)).await.ok()?
            }
        };
        match decoded {
            Line::Update(session, observation) => batch.add(session, observation).await,
            Line::Call(frame) => {
                batch.send().await;
                library.unbounded_send(frame).ok()?;
                // Lets the library pass it on before a later update can overtake it.
                yield_now().await;
            }
            Line::Noise => tracing::trace!(length, "a line from the agent was ignored"),
        }
        // Lines that are already buffered never wait, so a flood would otherwise keep the thread.
        tokio::task::consume_budget().await;
    }
}

/// One session's consecutive updates, which go through the mailboxes as one message.
struct Batch<'a> {
    agent: &'a Addr<Msg>,
    gathered: Option<(SessionId, Vec<Observation>)>,
}

impl Batch<'_> {
    async fn add(&mut self, session: SessionId, observation: Observation) {
        match &mut self.gathered {
            Some((same, gathered)) if *same == session && gathered.len() < MAX_BATCH => gathered.push(observation),
            _ => {
                self.send().await;
                self.gathered = Some((session, vec![observation]));
            }
        }
    }

    async fn send(&mut self) {
        if let Some((session, observations)) = self.gathered.take() {
            self.agent.room().await;
            self.agent.send(Msg::Inbound(session, Inbound::Observed(observations)));
        }
    }
}

fn may_be_call(start_of_line: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&start_of_line[..start_of_line.len().min(256)]);
    start.starts_with('{') && !start.contains(METHOD.session_update)
}

enum Line {
    Update(SessionId, Observation),
    Call(TransportFrame),
    /// Not JSON-RPC, or an update of no interest.
    Noise,
}

fn decode(line: &[u8], proof: Proof) -> Line {
    #[derive(Deserialize)]
    struct Envelope<'a> {
        #[serde(borrow, default)]
        method: Cow<'a, str>,
        #[serde(borrow)]
        params: Option<&'a RawValue>,
    }
    // The strict check is much the faster.
    let line = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
    match serde_json::from_str::<Envelope>(&line) {
        Ok(Envelope { method, params: Some(params) }) if method == METHOD.session_update => {
            decode_update(params.get(), proof).unwrap_or(Line::Noise)
        }
        Ok(_) => match TransportFrame::parse_json(&line) {
            frame @ TransportFrame::Single(_) => Line::Call(frame),
            _ => Line::Noise,
        },
        Err(_) => Line::Noise,
    }
}

/// Decoding a tagged enum first copies all of it into a tree, so the kinds that come in floods are told apart here.
fn decode_update(params: &str, proof: Proof) -> Option<Line> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params<'a> {
        session_id: SessionId,
        #[serde(borrow)]
        update: &'a RawValue,
    }
    #[derive(Deserialize)]
    struct Tag<'a> {
        #[serde(borrow, rename = "sessionUpdate")]
        kind: Cow<'a, str>,
    }
    let Params { session_id, update } = serde_json::from_str(params).ok()?;
    let update = update.get();
    let update = match &*serde_json::from_str::<Tag>(update).ok()?.kind {
        "agent_thought_chunk" => return Some(Line::Update(session_id, Observation::Thought)),
        "agent_message_chunk" => serde_json::from_str(update).map(SessionUpdate::AgentMessageChunk),
        "tool_call" => serde_json::from_str(update).map(SessionUpdate::ToolCall),
        "tool_call_update" => serde_json::from_str(update).map(SessionUpdate::ToolCallUpdate),
        _ => serde_json::from_str(update),
    };
    Some(Line::Update(session_id, Observation::of(update.ok()?, proof)?))
}
