//! One connection as a pure state machine: who has the floor, and the events that the port promises.

use std::collections::VecDeque;

use qwenaudio_protocol::{
    audio::{Audio, OUTPUT_SAMPLE_RATE},
    ids::{CallId, ResponseId, UtteranceId},
    realtime::{Command, Event, Medium, Refusal, ResponseEnd},
};
use qwenaudio_speech::{Error, clauses, hearing::Frame};

use super::{
    dialogue::{Dialogue, Move},
    listener::{Ending, Listener},
};

/// Half a second.
const SAMPLES_PER_EVENT: usize = OUTPUT_SAMPLE_RATE as usize / 2;

pub enum Input {
    Command(Command),
    Frames(Vec<Frame>),
    Recognised(Result<String, Error>),
    Said(Result<Vec<i16>, Error>),
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Emit(Event),
    /// Answered by [`Input::Recognised`], before which no other is asked for.
    Recognise(Vec<i16>),
    /// Answered by [`Input::Said`], unless [`Effect::Hush`] comes first.
    Say(String),
    Hush,
}

pub struct Conversation {
    medium: Medium,
    /// Makes this connection's ids unlike any other's.
    name: String,
    serial: u64,
    listener: Listener,
    /// The user's open turn.
    utterance: Option<UtteranceId>,
    dialogue: Dialogue,
    reply: Option<Reply>,
    effects: Vec<Effect>,
}

/// A response that is being spoken. Its first clause is with the synthesiser.
struct Reply {
    response: ResponseId,
    clauses: VecDeque<String>,
}

impl Conversation {
    pub fn new(medium: Medium, name: String) -> Self {
        Self {
            medium,
            name,
            serial: 0,
            listener: Listener::default(),
            utterance: None,
            dialogue: Dialogue::new(medium),
            reply: None,
            effects: Vec::new(),
        }
    }

    pub fn handle(&mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::Command(command) => self.obey(command),
            Input::Frames(frames) => frames.iter().for_each(|frame| self.hear(frame)),
            Input::Recognised(words) => self.recognised(words),
            Input::Said(sound) => self.said(sound),
        }
        std::mem::take(&mut self.effects)
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Tell(fact) => self.dialogue.learn(fact),
            Command::Respond(_) if self.utterance.is_some() || self.reply.is_some() => {
                self.emit(Event::Refused(Refusal::Busy));
            }
            Command::Respond(purpose) => {
                let next = self.dialogue.serve(purpose);
                self.respond(next, |response| Event::ResponseStarted { response, requested: true });
            }
            Command::Cancel => self.end_reply(ResponseEnd::Cancelled),
            // Sound arrives as frames, and nothing here depends on how much of a reply was played.
            Command::Audio(_) | Command::Heard { .. } => {}
        }
    }

    fn hear(&mut self, frame: &Frame) {
        self.listener.push(frame);
        if self.listener.has_turn() && self.utterance.is_none() {
            let utterance: UtteranceId = self.new_id("utterance");
            self.utterance = Some(utterance.clone());
            self.emit(Event::SpeechStarted(utterance));
            self.end_reply(ResponseEnd::Cancelled);
        }
        self.advance_turn();
    }

    fn recognised(&mut self, words: Result<String, Error>) {
        let words = words.map_err(|error| self.emit(Event::Error(error.to_string()))).ok();
        if let Some((text, utterance)) = self.listener.recognised(words).zip(self.utterance.clone()) {
            self.emit(Event::PartialTranscript { utterance, text });
        }
        self.advance_turn();
    }

    fn advance_turn(&mut self) {
        self.effects.extend(self.listener.next_clip().map(Effect::Recognise));
        let Some(ending) = self.listener.take_ending() else { return };
        let Some(utterance) = self.utterance.take() else { return };
        let (next, text) = match ending {
            Ending::Noise => return self.emit(Event::Noise(utterance)),
            Ending::Words(text) => (self.dialogue.answer(&text), text),
            Ending::Flawed(text, flaw) => (self.dialogue.decline(flaw), text),
        };
        self.emit(Event::SpeechStopped(utterance.clone()));
        self.emit(Event::Transcript { utterance, text });
        self.respond(next, |response| Event::ResponseStarted { response, requested: false });
    }

    fn respond(&mut self, next: Move, started: fn(ResponseId) -> Event) {
        let response: ResponseId = self.new_id("response");
        self.emit(started(response.clone()));
        let mut to_speak = VecDeque::new();
        match next {
            Move::Pass => {}
            Move::Call(call) => {
                let id: CallId = self.new_id("call");
                self.dialogue.called(id.clone(), call.clone());
                self.emit(Event::ToolCall { response: response.clone(), id, call: Ok(call) });
            }
            Move::Say(text) => match self.medium {
                Medium::Text => self.emit(Event::Text { response: response.clone(), delta: text }),
                Medium::Speech => to_speak.extend(clauses(&text).into_iter().map(String::from)),
            },
        }
        self.reply = Some(Reply { response, clauses: to_speak });
        self.speak_on();
    }

    fn speak_on(&mut self) {
        match self.reply.as_ref().and_then(|reply| reply.clauses.front()) {
            Some(clause) => self.effects.push(Effect::Say(clause.clone())),
            None => self.end_reply(ResponseEnd::Completed),
        }
    }

    fn said(&mut self, sound: Result<Vec<i16>, Error>) {
        let Some(reply) = &mut self.reply else { return };
        let response = reply.response.clone();
        let delta = reply.clauses.pop_front().unwrap_or_default();
        match sound {
            Ok(samples) => {
                self.emit(Event::Text { response: response.clone(), delta });
                for piece in samples.chunks(SAMPLES_PER_EVENT) {
                    let audio = Audio::from_samples(piece.iter().copied());
                    self.emit(Event::Audio { response: response.clone(), audio });
                }
                self.speak_on();
            }
            Err(error) => {
                self.emit(Event::Error(error.to_string()));
                self.end_reply(ResponseEnd::Failed);
            }
        }
    }

    fn end_reply(&mut self, end: ResponseEnd) {
        let Some(reply) = self.reply.take() else { return };
        if !reply.clauses.is_empty() {
            self.effects.push(Effect::Hush);
        }
        self.emit(Event::ResponseDone { response: reply.response, end });
    }

    fn new_id<Id: From<String>>(&mut self, kind: &str) -> Id {
        self.serial += 1;
        format!("{kind}_{}_{}", self.name, self.serial).into()
    }

    fn emit(&mut self, event: Event) {
        self.effects.push(Effect::Emit(event));
    }
}
