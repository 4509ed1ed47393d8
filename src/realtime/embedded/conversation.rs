//! One connection as a pure state machine: who has the floor, and the events that the port promises.

use std::collections::VecDeque;

use qwenaudio_protocol::{
    audio::{Audio, OUTPUT_SAMPLE_RATE},
    ids::{CallId, ResponseId, UtteranceId},
    realtime::{Command, Event, Medium, Purpose, Refusal, ResponseEnd},
    tools::{ToolCall, ToolError},
};
use qwenaudio_speech::{
    Error, Phraser, clauses,
    hearing::{Frame, Pace},
    remote::Delta,
    speakable::Narrator,
};

use super::{
    listener::{Ending, Listener, Opening},
    mind::{self, Mind, Move, Request, Vetted},
    wording,
};

/// Half a second.
const SAMPLES_PER_EVENT: usize = OUTPUT_SAMPLE_RATE as usize / 2;

pub enum Input {
    Command(Command),
    Frames(Vec<Frame>),
    Recognised(Result<String, Error>),
    /// `None` ends what [`Effect::Say`] began.
    Sound(Option<Result<Vec<i16>, Error>>),
    /// `None` ends what [`Effect::Think`] began.
    Thought(Option<Result<Delta, Error>>),
    /// The model cannot think yet, and this says why.
    Excuse(String),
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Emit(Event),
    /// Answered by [`Input::Recognised`], unless another replaces it first.
    Recognise(Vec<i16>),
    Say(String),
    Think(Request),
    StopThinking,
    /// Stops the speaking too.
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
    mind: Box<dyn Mind>,
    reply: Option<Reply>,
    effects: Vec<Effect>,
}

/// A response under way. It says all its clauses, makes all its calls, and ends.
struct Reply {
    response: ResponseId,
    /// There for as long as a model may add to the response.
    phraser: Option<Phraser>,
    narrator: Narrator,
    clauses: VecDeque<Clause>,
    is_speaking: bool,
    calls: Vec<(CallId, Result<ToolCall, ToolError>)>,
}

struct Clause {
    shown: String,
    spoken: String,
}

impl Reply {
    fn say(&mut self, text: &str, medium: Medium) {
        let pieces = if medium == Medium::Text { vec![text] } else { clauses(text) };
        self.clauses.extend(pieces.into_iter().map(|clause| Clause { shown: clause.into(), spoken: clause.into() }));
    }
}

impl Conversation {
    pub fn new(medium: Medium, name: String, mind: Box<dyn Mind>, pace: Pace) -> Self {
        let listener = Listener::new(pace);
        Self { medium, name, serial: 0, listener, utterance: None, mind, reply: None, effects: Vec::new() }
    }

    pub fn handle(&mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::Command(command) => self.obey(command),
            Input::Frames(frames) => frames.iter().for_each(|frame| self.hear(frame)),
            Input::Recognised(words) => self.recognised(words),
            Input::Sound(Some(Err(error))) | Input::Thought(Some(Err(error))) => {
                self.emit(Event::Error(error.to_string()));
                self.end_reply(ResponseEnd::Failed);
            }
            Input::Sound(sound) => self.sound(sound.and_then(Result::ok)),
            Input::Thought(delta) => self.thought(delta.and_then(Result::ok)),
            Input::Excuse(text) => self.reply.iter_mut().for_each(|reply| {
                reply.phraser = None;
                reply.say(&text, self.medium);
            }),
        }
        self.advance_reply();
        std::mem::take(&mut self.effects)
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Tell(fact) => self.mind.learn(fact),
            Command::Respond(_) if self.utterance.is_some() || self.reply.is_some() => {
                self.emit(Event::Refused(Refusal::Busy));
            }
            Command::Respond(purpose) => {
                // Speech after a new subject is about that subject.
                if !mind::is_about_the_turn(&purpose) {
                    self.listener.settle();
                }
                let next = self.mind.serve(purpose);
                self.respond(next, |response| Event::ResponseStarted { response, requested: true });
            }
            Command::Cancel => {
                self.listener.settle();
                self.end_reply(ResponseEnd::Cancelled);
            }
            Command::Heard { played_ms, .. } => self.mind.interrupted(played_ms),
            // Sound arrives as frames.
            Command::Audio(_) => {}
        }
    }

    fn hear(&mut self, frame: &Frame) {
        if let Some(opening) = self.listener.push(frame) {
            let utterance: UtteranceId = self.new_id("utterance");
            self.utterance = Some(utterance.clone());
            self.emit(Event::SpeechStarted(utterance));
            self.end_reply(ResponseEnd::Cancelled);
            if matches!(opening, Opening::Reopened) {
                self.mind.retract();
            }
        }
        self.advance_turn();
        self.advance_reply();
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
        let Some(ending) = self.listener.take_ending(|words| self.mind.patience(words)) else { return };
        let Some(utterance) = self.utterance.take() else { return };
        let (next, text) = match ending {
            Ending::Noise => return self.emit(Event::Noise(utterance)),
            Ending::Words(text) => {
                self.mind.hear(&text);
                (self.mind.serve(Purpose::Answer), text)
            }
            Ending::Flawed(text, flaw) => (Move::Say(wording::flaw(flaw)), text),
        };
        self.emit(Event::SpeechStopped(utterance.clone()));
        self.emit(Event::Transcript { utterance, text });
        self.respond(next, |response| Event::ResponseStarted { response, requested: false });
    }

    fn respond(&mut self, next: Move, started: fn(ResponseId) -> Event) {
        let response: ResponseId = self.new_id("response");
        self.emit(started(response.clone()));
        let (narrator, clauses) = Default::default();
        let mut reply = Reply { response, phraser: None, narrator, clauses, is_speaking: false, calls: Vec::new() };
        match next {
            Move::Pass => {}
            Move::Say(text) => reply.say(&text, self.medium),
            Move::Call(calls) => {
                let held = calls.first().filter(|_| self.listener.is_unsettled());
                if let Some(acknowledgement) = held.and_then(|call| self.mind.acknowledge(call)) {
                    reply.say(acknowledgement, self.medium);
                }
                reply.calls = calls.into_iter().map(|call| (self.new_id("call"), Ok(call))).collect();
            }
            Move::Think(request) => {
                reply.phraser = Some(Phraser::default());
                self.effects.push(Effect::Think(request));
            }
        }
        self.reply = Some(reply);
    }

    fn thought(&mut self, delta: Option<Delta>) {
        let id: CallId = self.new_id("call");
        let Some(reply) = &mut self.reply else { return };
        let Some(phraser) = &mut reply.phraser else { return };
        let complete = match delta {
            Some(Delta::Words(words)) => phraser.push(&words),
            Some(Delta::Call { name, arguments }) => {
                let call = self.mind.parse(&id, &name, &arguments);
                return reply.calls.push((id, call));
            }
            None => reply.phraser.take().and_then(Phraser::finish).into_iter().collect(),
        };
        for clause in complete {
            let vetted = self.mind.vet(clause);
            let (Vetted::More(shown) | Vetted::Last(shown)) = &vetted;
            reply.clauses.push_back(Clause { spoken: reply.narrator.narrate(shown), shown: shown.clone() });
            if matches!(vetted, Vetted::Last(_)) {
                reply.phraser = None;
                return self.effects.push(Effect::StopThinking);
            }
        }
    }

    fn sound(&mut self, samples: Option<Vec<i16>>) {
        let Some(reply) = &mut self.reply else { return };
        reply.is_speaking &= samples.is_some();
        for piece in samples.unwrap_or_default().chunks(SAMPLES_PER_EVENT) {
            let audio = Audio::from_samples(piece.iter().copied());
            self.effects.push(Effect::Emit(Event::Audio { response: reply.response.clone(), audio }));
        }
    }

    fn advance_reply(&mut self) {
        let Some(reply) = self.reply.as_mut().filter(|reply| !reply.is_speaking) else { return };
        while let Some(Clause { shown, spoken }) = reply.clauses.pop_front() {
            self.effects.push(Effect::Emit(Event::Text { response: reply.response.clone(), delta: shown }));
            if self.medium == Medium::Speech && spoken.contains(char::is_alphanumeric) {
                reply.is_speaking = true;
                return self.effects.push(Effect::Say(spoken));
            }
        }
        let has_deeds = reply.calls.iter().any(|(_, call)| call.as_ref().is_ok_and(|call| !only_looks(call)));
        if reply.phraser.is_some() || has_deeds && self.listener.is_unsettled() {
            return;
        }
        for (id, call) in reply.calls.drain(..) {
            call.iter().for_each(|call| self.mind.called(&id, call));
            self.effects.push(Effect::Emit(Event::ToolCall { response: reply.response.clone(), id, call }));
        }
        self.end_reply(ResponseEnd::Completed);
    }

    fn end_reply(&mut self, end: ResponseEnd) {
        let Some(reply) = self.reply.take() else { return };
        if reply.is_speaking || reply.phraser.is_some() {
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

/// Whether a call changes nothing, and so need not wait for its turn to settle.
fn only_looks(call: &ToolCall) -> bool {
    matches!(call, ToolCall::GetCurrentTime {} | ToolCall::GetAgentTaskStatus { .. })
}
