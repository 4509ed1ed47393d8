//! One connection's protocol: commands, frames and time in; frames and events out.

use qwenaudio_config::prompt::Cue;
use qwenaudio_protocol::{
    Millis,
    audio::Audio,
    realtime::{Closed, Command, Event, Fact, Medium, Purpose, Refusal, ResponseEnd, Setup},
    tools::ToolCall,
};
use serde_json::{Value, json};

use super::{
    Correlation, Effects, ReadyOn, Service,
    briefing::Briefing,
    fault::{Class, Fault},
    frame::{Frame, Kind, string},
    hearing::Hearing,
    items::Items,
    render,
    replies::{Replies, Reply},
};

/// From the first attempt to connect until the session is ready.
pub const OPENING_MS: Millis = 25_000;
/// A multiple of 8, so that each piece is whole base64 and whole samples.
const MAX_APPEND_CHARS: usize = 64 << 10;
const MAX_UNACKNOWLEDGED_ITEMS: usize = 256;
const REQUEST_KEY: &str = "qwenaudio_request";

/// Times count from the first attempt to connect. An `Err` is the end of the connection.
pub struct Session<'a> {
    service: &'a Service,
    medium: Medium,
    briefing: Briefing,
    stage: Stage,
    hearing: Hearing,
    replies: Replies,
    items: Items,
    request: Option<Request>,
    requests_made: u64,
    /// Once an item has been refused, the model cannot be trusted to know what it was told.
    has_lost_an_item: bool,
}

enum Stage {
    Opening { context: Vec<Value> },
    Ready,
}

/// A [`Command::Respond`] that has not been answered.
struct Request {
    id: String,
    answer_by: Millis,
    /// Its frame, while that waits for the items before it to be acknowledged.
    unsent: Option<Value>,
}

impl<'a> Session<'a> {
    pub fn new(service: &'a Service, setup: &Setup) -> Self {
        Self {
            service,
            medium: setup.medium,
            briefing: Briefing::of(setup),
            stage: Stage::Opening { context: render::context(setup) },
            hearing: Hearing::default(),
            replies: Replies::default(),
            items: Items::new(service.dialect.items_in_flight),
            request: None,
            requests_made: 0,
            has_lost_an_item: false,
        }
    }

    /// When [`Self::handle_timeout`] is next due. `None` while only audio flows.
    pub fn deadline(&self) -> Option<Millis> {
        match self.stage {
            Stage::Opening { .. } => Some(OPENING_MS),
            Stage::Ready => self.request.iter().map(|request| request.answer_by).chain(self.replies.cancel_by()).min(),
        }
    }

    /// After a silence there is no knowing what the provider has done, so only a new connection is safe.
    pub fn handle_timeout(&self, now: Millis) -> Result<(), Closed> {
        match self.deadline() {
            Some(deadline) if deadline <= now => Err(self.stalled()),
            _ => Ok(()),
        }
    }

    pub fn stalled(&self) -> Closed {
        Fault::of_text(self.service, "").dropped("did not answer in time")
    }

    pub fn handle_command(&mut self, command: Command, now: Millis, effects: &mut Effects) -> Result<(), Closed> {
        match command {
            Command::Audio(audio) => append(&audio, effects),
            Command::Tell(fact) => self.items.add(render::fact(&fact), effects),
            Command::Respond(purpose) => self.respond(purpose, now, effects),
            Command::Cancel => self.cancel(now, effects),
            Command::Heard { response, played_ms } => {
                let note = self.replies.cut(&response, played_ms, self.service.dialect.cut, effects);
                self.items.add(note, effects);
            }
        }
        if self.items.unacknowledged() > MAX_UNACKNOWLEDGED_ITEMS { Err(self.stalled()) } else { Ok(()) }
    }

    pub fn handle_frame(&mut self, text: &str, effects: &mut Effects) -> Result<(), Closed> {
        let Ok(frame) = serde_json::from_str::<Frame>(text) else { return self.handle_untyped(text) };
        match frame.kind {
            Kind::Audio | Kind::Words | Kind::WordsDone | Kind::ToolCall => self.handle_output(&frame, effects),
            Kind::ResponseCreated => {
                self.reply(string(&frame.response["id"]), Some(&frame.response), effects);
            }
            Kind::ResponseDone => self.handle_done(&frame.response, effects)?,
            Kind::SpeechStarted => {
                self.hearing.started(&frame.item_id, effects);
                // One that has been sent may yet be granted, so the provider's answer decides it.
                self.refuse_if(|request| request.unsent.is_some(), Refusal::Busy, effects);
            }
            Kind::SpeechStopped if &*frame.reason == "turn_invalid" => self.hearing.noise(&frame.item_id, effects),
            Kind::SpeechStopped => self.hearing.stopped(&frame.item_id, effects),
            Kind::PartialTranscript => {
                let whole = [&*frame.text, &*frame.stash].concat();
                self.hearing.partial(&frame.item_id, &whole, &frame.delta, effects);
            }
            Kind::Transcript => self.hearing.transcript(&frame.item_id, &frame.transcript, effects),
            Kind::TranscriptFailed => {
                self.hearing.transcript(&frame.item_id, "", effects);
                self.report(&frame.error, "could not transcribe that", effects)?;
            }
            Kind::ItemAdded => {
                self.items.handle_added(&frame.item, effects);
                self.send_request(effects);
            }
            Kind::SessionCreated => {
                self.configure(effects);
                self.reached(ReadyOn::Created, effects);
            }
            Kind::SessionUpdated => self.reached(ReadyOn::Updated, effects),
            Kind::Error => self.handle_error(&frame.error, effects)?,
            Kind::Other => {}
        }
        Ok(())
    }

    /// A gateway in front of the provider reports errors as a bare code and message. Anything else is skipped.
    fn handle_untyped(&self, text: &str) -> Result<(), Closed> {
        tracing::debug!(bytes = text.len(), "the voice provider sent a frame that is no event");
        let error = serde_json::from_str(text).unwrap_or_default();
        Fault::of_error(self.service, &error).closing().map_or(Ok(()), Err)
    }

    fn configure(&self, effects: &mut Effects) {
        let mut session = (self.service.dialect.session)(self.service, &self.briefing.tools);
        session["instructions"] = json!(self.briefing.instructions);
        effects.send(
            json!({ "type": "session.update", "event_id": "event_session", "session": self.with_output(session) }),
        );
    }

    fn with_output(&self, mut body: Value) -> Value {
        let (field, modalities) = (self.service.dialect.output)(self.medium);
        body[field] = json!(modalities);
        body
    }

    fn reached(&mut self, step: ReadyOn, effects: &mut Effects) {
        if step == self.service.dialect.ready_on
            && let Stage::Opening { context } = std::mem::replace(&mut self.stage, Stage::Ready)
        {
            self.items.add(context, effects);
            effects.emit(Event::Ready);
        }
    }

    fn respond(&mut self, purpose: Purpose, now: Millis, effects: &mut Effects) {
        if self.hearing.is_speaking() || self.replies.current().is_some() || self.request.is_some() {
            return effects.emit(Event::Refused(Refusal::Busy));
        }
        self.requests_made += 1;
        let id = format!("event_request_{}", self.requests_made);
        let mut response = self.with_output(json!({}));
        if let Some((cue, ids)) = render::cue(&purpose) {
            response["instructions"] = json!(cue.instructions(&self.briefing.instructions, &ids));
            if cue != Cue::Resume {
                response["tool_choice"] = json!("none");
            }
        }
        if self.service.dialect.correlation == Correlation::Metadata {
            response["metadata"] = json!({ REQUEST_KEY: id });
        }
        let material = match purpose {
            Purpose::Progress(task) => render::progress(&task),
            Purpose::Announce(tasks) | Purpose::Recap(tasks) if self.has_lost_an_item => {
                render::fact(&Fact::Results(tasks))
            }
            Purpose::Ask(question) if self.has_lost_an_item => render::fact(&Fact::Question(question)),
            _ => Vec::new(),
        };
        self.items.add(material, effects);
        let unsent = Some(json!({ "type": "response.create", "event_id": id, "response": response }));
        self.request = Some(Request { id, answer_by: now + self.service.dialect.patience_ms, unsent });
        self.send_request(effects);
    }

    fn send_request(&mut self, effects: &mut Effects) {
        if self.items.unacknowledged() == 0
            && let Some(frame) = self.request.as_mut().and_then(|request| request.unsent.take())
        {
            effects.send(frame);
        }
    }

    /// False if there was no such request.
    fn refuse_if(&mut self, is_it: impl Fn(&Request) -> bool, refusal: Refusal, effects: &mut Effects) -> bool {
        self.request.take_if(|request| is_it(request)).map(|_| effects.emit(Event::Refused(refusal))).is_some()
    }

    fn cancel(&mut self, now: Millis, effects: &mut Effects) {
        if let Some(reply) = self.replies.current().filter(|reply| reply.cancel_by.is_none()) {
            reply.cancel_by = Some(now + self.service.dialect.patience_ms);
            effects.send(json!({ "type": "response.cancel", "event_id": "event_cancel" }));
        }
    }

    /// The response `id`, unless it has ended. Whichever of its frames comes first starts it, because
    /// speech-to-speech may leave out `response.created`.
    fn reply(&mut self, id: &str, body: Option<&Value>, effects: &mut Effects) -> Option<&mut Reply> {
        if !id.is_empty() && !self.replies.is_known(id) {
            let requested = self.claim_request(body);
            self.replies.start(id, requested, effects);
            // The provider is about to refuse it, or has taken it for the user's turn. The gateway asks again.
            self.refuse_if(|_| true, Refusal::Busy, effects);
        }
        self.replies.current().filter(|reply| id.is_empty() || reply.id.as_str() == id)
    }

    /// Whether a new response answers our request. In doubt it does not: a result said twice is better than one
    /// that is taken for said.
    fn claim_request(&mut self, body: Option<&Value>) -> bool {
        let is_ours = match body.filter(|_| self.service.dialect.correlation == Correlation::Metadata) {
            Some(body) => {
                let is_ours = self.request.as_ref().is_some_and(|request| body["metadata"][REQUEST_KEY] == request.id);
                if !is_ours {
                    self.hearing.take_answer_due();
                }
                is_ours
            }
            None => !self.hearing.take_answer_due(),
        };
        self.request.take_if(|request| is_ours && request.unsent.is_none()).is_some()
    }

    fn handle_output(&mut self, frame: &Frame, effects: &mut Effects) {
        let Some(reply) = self.reply(&frame.response_id, None, effects) else { return };
        match frame.kind {
            Kind::Audio => match Audio::try_from(frame.delta.to_string()) {
                Ok(audio) => reply.audio(&frame.item_id, audio, effects),
                Err(error) => tracing::debug!(%error, "skipped a frame of the voice provider"),
            },
            Kind::Words => reply.words(&frame.delta, effects),
            Kind::WordsDone => reply.passage_done(&[&*frame.transcript, &*frame.text].concat(), effects),
            _ => {
                let call = ToolCall::parse(&frame.name, &render::unescape(&frame.arguments));
                effects.emit(Event::ToolCall { response: reply.id.clone(), id: (*frame.call_id).into(), call });
            }
        }
    }

    fn handle_done(&mut self, body: &Value, effects: &mut Effects) -> Result<(), Closed> {
        if self.reply(string(&body["id"]), Some(body), effects).is_none() {
            return Ok(());
        }
        let details = &body["status_details"];
        let end = match string(&body["status"]) {
            "cancelled" => ResponseEnd::Cancelled,
            "failed" => ResponseEnd::Failed,
            "incomplete" if details["reason"] != "max_output_tokens" => ResponseEnd::Failed,
            _ => ResponseEnd::Completed,
        };
        self.replies.end(end, effects);
        match [&details["error"], &details["reason"]].into_iter().find(|cause| !cause.is_null()) {
            Some(cause) if end == ResponseEnd::Failed => self.report(cause, "could not finish its reply", effects),
            _ => Ok(()),
        }
    }

    fn report(&self, error: &Value, what: &str, effects: &mut Effects) -> Result<(), Closed> {
        let fault = Fault::of_error(self.service, error);
        // One turn's failure inside the provider leaves the connection sound.
        if let Some(closed) = fault.closing().filter(|_| fault.class != Class::Server) {
            return Err(closed);
        }
        effects.emit(Event::Error(fault.message(what, "Try again")));
        Ok(())
    }

    fn handle_error(&mut self, error: &Value, effects: &mut Effects) -> Result<(), Closed> {
        let fault = Fault::of_error(self.service, error);
        if let Some(closed) = fault.closing() {
            return Err(closed);
        }
        if let Stage::Opening { .. } = self.stage {
            return Err(fault.at_opening());
        }
        // Frames are answered in order, and a request is sent only when no item is in flight. So an error that
        // names no frame is about the request, or else about the oldest item.
        let named = error["event_id"].as_str();
        let is_request = |request: &Request| request.unsent.is_none() && named.is_none_or(|id| id == request.id);
        let message = fault.message("refused a request", "Try again");
        let failed = || Refusal::Failed(message.clone());
        match fault.class {
            Class::CancelRace => {}
            Class::Busy => {
                self.refuse_if(is_request, Refusal::Busy, effects);
            }
            _ if self.refuse_if(is_request, failed(), effects) => {}
            _ if self.items.handle_error(named, effects) => {
                self.has_lost_an_item = true;
                if !self.refuse_if(|request| request.unsent.is_some(), failed(), effects) {
                    effects.emit(Event::Error(message));
                }
            }
            _ => effects.emit(Event::Error(message)),
        }
        Ok(())
    }
}

/// Base64 needs no escaping, so the frame is put together without a JSON writer.
fn append(audio: &Audio, effects: &mut Effects) {
    let base64 = audio.base64();
    let mut rest = &*base64;
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.len().min(MAX_APPEND_CHARS));
        effects.frames.push([r#"{"type":"input_audio_buffer.append","audio":""#, piece, r#""}"#].concat());
    }
}
