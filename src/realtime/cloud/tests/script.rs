//! Plays a ready session one step at a time, and compares a line of text with what each step brings about.

use qwenaudio_protocol::{
    Millis,
    realtime::{Closed, Command, Event, Medium, Purpose, Refusal},
};
use serde_json::{Value, json};

use super::{
    super::{Effects, Service, frame::string, session::Session},
    Vendor, setup,
};

#[derive(Clone, Debug)]
pub enum Step {
    Gateway(Command),
    Provider(Value),
    At(Millis),
}

pub const ANSWER: Step = Step::Gateway(Command::Respond(Purpose::Answer));

pub fn frame(kind: &str, mut fields: Value) -> Step {
    fields["type"] = json!(kind);
    Step::Provider(fields)
}

pub fn ack() -> Step {
    let item = json!({ "id": "item_9", "role": "user", "content": [{ "type": "input_text" }] });
    frame("conversation.item.created", json!({ "item": item }))
}

pub fn created(id: &str) -> Step {
    frame("response.created", json!({ "response": { "id": id } }))
}

/// As providers that echo metadata answer the `nth` request.
pub fn created_for(id: &str, nth: u32) -> Step {
    let metadata = json!({ "qwenaudio_request": format!("event_request_{nth}") });
    frame("response.created", json!({ "response": { "id": id, "metadata": metadata } }))
}

pub fn done(id: &str, status: &str) -> Step {
    frame("response.done", json!({ "response": { "id": id, "status": status } }))
}

pub fn error(code: &str, message: &str) -> Step {
    frame("error", json!({ "error": { "type": "invalid_request_error", "code": code, "message": message } }))
}

pub fn started(id: &str) -> Step {
    frame("input_audio_buffer.speech_started", json!({ "item_id": id }))
}

pub fn stopped(id: &str) -> Step {
    frame("input_audio_buffer.speech_stopped", json!({ "item_id": id }))
}

pub struct Player<'a> {
    pub session: Session<'a>,
    now: Millis,
}

impl<'a> Player<'a> {
    pub fn opening(service: &'a Service) -> Self {
        Self { session: Session::new(service, &setup(Medium::Speech)), now: 0 }
    }

    pub fn ready(service: &'a Service) -> Self {
        let mut player = Self::opening(service);
        for step in [frame("session.created", json!({})), frame("session.updated", json!({})), ack()] {
            assert_eq!(player.play(step).1, Ok(()));
        }
        player
    }

    pub fn play(&mut self, step: Step) -> (Effects, Result<(), Closed>) {
        let mut effects = Effects::default();
        let outcome = match step {
            Step::Gateway(command) => self.session.handle_command(command, self.now, &mut effects),
            Step::Provider(frame) => self.session.handle_frame(&frame.to_string(), &mut effects),
            Step::At(now) => {
                self.now = now;
                self.session.handle_timeout(now)
            }
        };
        (effects, outcome)
    }

    /// Events, then frames with a `>` before each, then any end of the connection.
    pub fn summary(&mut self, step: Step) -> String {
        let (effects, outcome) = self.play(step);
        let closed = outcome.err().map(|closed| format!("{closed:?}").split('(').take(1).collect());
        let frames = effects.frames.iter().map(|text| frame_summary(&serde_json::from_str(text).unwrap()));
        effects.events.iter().map(event_summary).chain(frames).chain(closed).collect::<Vec<_>>().join(", ")
    }
}

#[track_caller]
pub fn check(vendors: &[Vendor], script: &[(Step, &str)]) {
    for vendor in vendors {
        let service = vendor.service();
        let mut player = Player::ready(&service);
        for (place, (step, expected)) in script.iter().enumerate() {
            assert_eq!(player.summary(step.clone()), *expected, "{vendor:?}, step {place}: {step:?}");
        }
    }
}

fn event_summary(event: &Event) -> String {
    match event {
        Event::SpeechStarted(id) => format!("speech {id}"),
        Event::SpeechStopped(id) => format!("stopped {id}"),
        Event::Noise(id) => format!("noise {id}"),
        Event::PartialTranscript { utterance, text } => format!("partial {utterance} '{text}'"),
        Event::Transcript { utterance, text } => format!("transcript {utterance} '{text}'"),
        Event::ResponseStarted { response, requested: true } => format!("requested {response}"),
        Event::ResponseStarted { response, requested: false } => format!("own {response}"),
        Event::Audio { response, .. } => format!("audio {response}"),
        Event::Text { delta, .. } => format!("text '{delta}'"),
        Event::ToolCall { call: Ok(call), .. } => format!("{call:?}"),
        Event::ToolCall { call: Err(error), .. } => format!("{:?}", error.error_code),
        Event::ResponseDone { response, end } => format!("{end:?} {response}"),
        Event::Refused(Refusal::Busy) => "busy".into(),
        Event::Refused(Refusal::Failed(_)) => "refused".into(),
        Event::Error(_) => "error".into(),
        Event::Ready | Event::Preparing(_) => format!("{event:?}"),
    }
}

fn frame_summary(frame: &Value) -> String {
    let text = string(&frame["item"]["content"][0]["text"]);
    match string(&frame["type"]) {
        "conversation.item.create" if text.starts_with("<interrupted>") => format!("> {text}"),
        "conversation.item.create" => format!("> item {}", text.split_inclusive('>').next().unwrap_or("output")),
        "conversation.item.truncate" => format!("> truncate {} {}", string(&frame["item_id"]), frame["audio_end_ms"]),
        "response.create" if frame["response"]["tool_choice"] == "none" => "> request without tools".into(),
        "response.create" => "> request".into(),
        kind => format!("> {kind}"),
    }
}
