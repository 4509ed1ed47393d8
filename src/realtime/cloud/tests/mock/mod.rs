//! A provider with each vendor's habits, as a state machine. Its model repeats the last item, or looks up the time.

mod rules;

use std::collections::{HashMap, HashSet, VecDeque};

use qwenaudio_protocol::audio::Audio;
use serde_json::{Value, json};

use super::{super::frame::string, DASHSCOPE, Vendor};

const REPLY_MS: usize = 400;

pub struct Mock {
    vendor: Vendor,
    /// What it has to send.
    pub outbox: VecDeque<Value>,
    /// The responses that a `response.create` began.
    pub requested: HashSet<String>,
    /// Keeps ids apart between connections.
    connection: usize,
    serial: usize,
    session: Value,
    turn: Turn,
    response: Option<Response>,
    item_ids: HashSet<String>,
    last_item: Value,
    /// Calls that have no output yet.
    open_calls: HashSet<String>,
    audio_ms: HashMap<String, usize>,
}

#[derive(PartialEq)]
enum Turn {
    Quiet,
    Speaking(String),
    Unanswered,
}

struct Response {
    id: String,
    asked: Value,
}

impl Mock {
    pub fn new(vendor: Vendor, connection: usize) -> Self {
        let mut mock = Self {
            vendor,
            outbox: VecDeque::new(),
            requested: HashSet::new(),
            connection,
            serial: 0,
            session: Value::Null,
            turn: Turn::Quiet,
            response: None,
            item_ids: HashSet::new(),
            last_item: Value::Null,
            open_calls: HashSet::new(),
            audio_ms: HashMap::new(),
        };
        mock.send("session.created", json!({ "session": { "type": "realtime" } }));
        mock
    }

    pub fn handle(&mut self, frame: &Value) {
        rules::check(self.vendor, frame);
        let kind = string(&frame["type"]);
        assert_eq!(self.session.is_null(), kind == "session.update", "the session is set up first, and once");
        match kind {
            "session.update" => {
                self.session = frame["session"].clone();
                if self.vendor != Vendor::SpeechToSpeech {
                    self.send("session.updated", json!({ "session": { "type": "realtime" } }));
                }
            }
            "input_audio_buffer.append" => {
                let samples = Audio::try_from(string(&frame["audio"]).to_owned()).unwrap().samples();
                if samples.iter().any(|sample| *sample != 0) { self.speech_starts() } else { self.speech_stops() }
            }
            "conversation.item.create" => self.add_item(frame["item"].clone()),
            "conversation.item.truncate" => {
                let end_ms = frame["audio_end_ms"].as_u64().unwrap() as usize;
                let length_ms = self.audio_ms.insert(string(&frame["item_id"]).into(), end_ms).unwrap();
                assert!((1..=length_ms).contains(&end_ms), "truncated outside the audio");
            }
            "response.create" => self.handle_request(frame),
            _ if self.response.is_some() => self.end_response("cancelled"),
            _ => self.refuse(frame, "response_cancel_not_active", "Conversation has no active response"),
        }
    }

    fn add_item(&mut self, mut item: Value) {
        assert!(self.item_ids.insert(string(&item["id"]).into()), "the item's id was used before");
        assert!(item["type"] == "message" || self.open_calls.remove(string(&item["call_id"])), "no such call");
        if self.vendor == Vendor::Omni {
            item["id"] = json!(self.id("item"));
        }
        self.last_item = item.clone();
        self.announce_item(item);
    }

    fn announce_item(&mut self, item: Value) {
        let kinds: &[_] = if self.vendor == Vendor::OpenAi { &["added", "done"] } else { &["created"] };
        for kind in kinds {
            self.send(&format!("conversation.item.{kind}"), json!({ "item": item }));
        }
    }

    fn handle_request(&mut self, frame: &Value) {
        if self.response.is_some() {
            let code = self.pick("invalid_value", "conversation_already_has_active_response");
            return self.refuse(frame, code, "Cannot create a response while another response is in progress");
        }
        if self.vendor == Vendor::Audio && self.turn != Turn::Quiet {
            return self.refuse(frame, "invalid_value", "Cannot create a response while the user is speaking");
        }
        assert!(self.open_calls.is_empty(), "a call has no output");
        let id = self.start_response(frame["response"].clone());
        self.requested.insert(id);
    }

    pub fn speech_starts(&mut self) {
        if !matches!(self.turn, Turn::Speaking(_)) {
            let id = self.id("item");
            self.end_response("cancelled");
            self.send("input_audio_buffer.speech_started", json!({ "item_id": id, "audio_start_ms": 0 }));
            self.turn = Turn::Speaking(id);
        }
    }

    pub fn speech_stops(&mut self) {
        let Turn::Speaking(id) = &self.turn else { return };
        let id = id.clone();
        self.turn = Turn::Unanswered;
        self.send("input_audio_buffer.speech_stopped", json!({ "item_id": id, "audio_end_ms": 900 }));
        self.announce_item(
            json!({ "id": id, "type": "message", "role": "user", "content": [{ "type": "input_audio" }] }),
        );
        let usage = json!({ "type": "duration", "seconds": 1 });
        let fields = json!({ "item_id": id, "content_index": 0, "transcript": "Hello.", "usage": usage });
        self.send("conversation.item.input_audio_transcription.completed", fields);
    }

    /// Answers the user's speech by itself, if that is due and it is free to.
    pub fn answer_speech(&mut self) {
        if self.turn == Turn::Unanswered && self.response.is_none() {
            self.start_response(Value::Null);
        }
    }

    fn start_response(&mut self, asked: Value) -> String {
        let id = self.id("resp");
        if self.turn == Turn::Unanswered {
            self.turn = Turn::Quiet;
        }
        let response = json!({ "id": id, "status": "in_progress", "metadata": asked["metadata"] });
        self.send("response.created", json!({ "response": response }));
        self.response = Some(Response { id: id.clone(), asked });
        id
    }

    /// Generates all of the response that has been started, if any.
    pub fn generate(&mut self) {
        let Some(Response { id, asked }) = &self.response else { return };
        let (id, may_call) = (id.clone(), asked["tool_choice"] != "none");
        let said = [&self.last_item["content"][0]["text"], &self.last_item["output"]].map(string).concat();
        let item_id = self.id("item");
        let mut part = json!({ "response_id": id, "item_id": item_id, "output_index": 0 });
        let with = |part: &Value, fields: Value| {
            let fields = part.as_object().unwrap().iter().chain(fields.as_object().unwrap());
            Value::Object(fields.map(|(name, value)| (name.clone(), value.clone())).collect())
        };
        if may_call && said.contains("What time") {
            let call_id = self.id("call");
            let call = json!({ "call_id": call_id, "name": "get_current_time", "arguments": "{}" });
            self.send("response.function_call_arguments.done", with(&part, call));
            self.open_calls.insert(call_id);
            return self.end_response("completed");
        }
        part["content_index"] = json!(0);
        let prefix = self.pick("response.", "response.output_");
        let is_spoken = self.session[self.pick("modalities", "output_modalities")] != json!(["text"]);
        let (words, field) = if is_spoken { ("audio_transcript", "transcript") } else { ("text", "text") };
        if self.vendor != Vendor::SpeechToSpeech {
            self.send(&format!("{prefix}{words}.delta"), with(&part, json!({ "delta": said })));
        }
        if is_spoken {
            let delta = Audio::from_samples(vec![9; REPLY_MS * 24]);
            self.send(&format!("{prefix}audio.delta"), with(&part, json!({ "delta": delta })));
            self.audio_ms.insert(item_id, REPLY_MS);
        }
        self.send(&format!("{prefix}{words}.done"), with(&part, json!({ field: said })));
        self.end_response("completed");
    }

    fn end_response(&mut self, status: &str) {
        if let Some(Response { id, asked }) = self.response.take() {
            let response = json!({ "id": id, "status": status, "metadata": asked["metadata"] });
            self.send("response.done", json!({ "response": response }));
        }
    }

    fn refuse(&mut self, frame: &Value, code: &str, message: &str) {
        let mut error = json!({ "type": "invalid_request_error", "code": code, "message": message });
        if self.vendor == Vendor::OpenAi {
            error["event_id"] = frame["event_id"].clone();
        }
        self.send("error", json!({ "error": error }));
    }

    fn pick(&self, dashscope: &'static str, ga: &'static str) -> &'static str {
        if DASHSCOPE.contains(&self.vendor) { dashscope } else { ga }
    }

    fn id(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}_{}_{}", self.connection, self.serial)
    }

    fn send(&mut self, kind: &str, mut fields: Value) {
        fields["type"] = json!(kind);
        fields["event_id"] = json!(self.id("event"));
        self.outbox.push_back(fields);
    }
}
