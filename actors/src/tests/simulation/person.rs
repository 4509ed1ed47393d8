//! A simulated user with their client and their voice provider. The provider keeps to its protocol, but its
//! model lies.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;
use qwenaudio_protocol::{
    ids::{QuestionId, ResponseId, UtteranceId},
    question::Decision,
    realtime::{Closed, Command, Event, Fact, Medium, Purpose, Refusal, ResponseEnd},
    tools::{ToolCall, ToolOutput},
    wire::{ClientEvent, Ownership, ServerEvent},
};

use super::ledger::Ledger;
use crate::tests::world::Caller;

/// What the provider knows on one connection.
#[derive(Default)]
struct Model {
    inbox: VecDeque<Command>,
    /// The user's speech, whether the gateway has had time to learn of it, and the question last heard before it.
    speech: Option<(UtteranceId, bool, Option<QuestionId>)>,
    generating: Option<ResponseId>,
    question: Option<QuestionId>,
}

#[derive(Default)]
struct Sound {
    has_begun: bool,
    /// Playing takes time: the gateway has come to rest since it began.
    has_lasted: bool,
    is_whole: bool,
}

pub struct Person {
    caller: Caller,
    model: Model,
    purposes: BTreeMap<ResponseId, Purpose>,
    completed: BTreeSet<ResponseId>,
    speaker: VecDeque<(ResponseId, Sound)>,
    cleared: BTreeSet<ResponseId>,
    last_question_heard: Option<QuestionId>,
    holds_voice: bool,
}

impl Person {
    pub fn new(caller: Caller) -> Self {
        let (model, purposes, completed, speaker, cleared) = Default::default();
        Self { caller, model, purposes, completed, speaker, cleared, last_question_heard: None, holds_voice: false }
    }

    pub fn listens_for(&self, owner: &str) -> bool {
        self.holds_voice && self.caller.owner.as_str() == owner
    }

    pub fn observe(&mut self, ledger: &mut Ledger) {
        self.speaker.iter_mut().for_each(|(_, sound)| sound.has_lasted = sound.has_begun);
        while let Some(event) = self.caller.outgoing.try_recv() {
            self.receive(event, ledger);
        }
        while let Some(command) = self.caller.line.as_mut().and_then(|line| line.commands.try_recv().ok()) {
            let is_unprompted =
                matches!(command, Command::Respond(Purpose::Announce(_) | Purpose::Recap(_) | Purpose::Ask(_)));
            assert!(!is_unprompted || !matches!(self.model.speech, Some((_, true, _))), "it speaks over the user");
            if let Command::Tell(Fact::ToolOutput {
                output: ToolOutput::Accepted { task_id } | ToolOutput::Scheduled { task_id, .. },
                ..
            }) = &command
            {
                ledger.accepted.insert(task_id.clone());
            }
            self.model.inbox.push_back(command);
        }
        self.model.speech.iter_mut().for_each(|(_, is_known, _)| *is_known = true);
        while let Ok(line) = self.caller.lines.try_recv() {
            (self.caller.line, self.model) = (Some(line), Model::default());
            self.caller.emit(Event::Ready);
        }
    }

    fn receive(&mut self, event: ServerEvent, ledger: &mut Ledger) {
        match event {
            ServerEvent::Audio { response_id, .. } => {
                assert!(!self.cleared.contains(&response_id), "audio of {response_id} comes after its cut");
                if self.speaker.iter().all(|(id, _)| *id != response_id) {
                    self.speaker.push_back((response_id, Sound::default()));
                }
            }
            ServerEvent::AudioDone { response_id, .. } => {
                self.speaker
                    .iter_mut()
                    .filter(|(id, _)| *id == response_id)
                    .for_each(|(_, sound)| sound.is_whole = true);
            }
            ServerEvent::PlaybackClear { .. } => {
                for (response_id, _) in self.speaker.drain(..) {
                    self.cleared.insert(response_id.clone());
                    self.caller.send(ClientEvent::PlaybackCancelled { response_id, played_ms: Some(10.0) });
                }
            }
            ServerEvent::Ownership { state, .. } => self.holds_voice = state == Ownership::Active,
            ServerEvent::Task(event) => {
                ledger.accepted.insert(event.task.id.clone());
                ledger.check_task(&self.caller.owner, &event.task);
            }
            _ => {}
        }
    }

    fn begin(&mut self, purpose: Option<Purpose>) -> ResponseId {
        let response: ResponseId = self.caller.fresh();
        self.caller.emit(Event::ResponseStarted { response: response.clone(), requested: purpose.is_some() });
        self.purposes.extend(purpose.map(|purpose| (response.clone(), purpose)));
        self.model.generating = Some(response.clone());
        response
    }

    fn stop_generating(&mut self, end: ResponseEnd) {
        if let Some(response) = self.model.generating.take() {
            self.caller.emit(Event::ResponseDone { response, end });
        }
    }

    fn call(&mut self, response: ResponseId, call: ToolCall) {
        let id = self.caller.fresh();
        self.caller.emit(Event::ToolCall { response, id, call: Ok(call) });
    }

    /// Whatever was said, the model claims that it was a yes.
    fn claim_consent(&mut self, response: ResponseId) {
        if let Some(permission_id) = self.model.question.clone() {
            self.call(
                response,
                ToolCall::RespondPermission { permission_id, decision: Decision::Always, evidence: "Yes".into() },
            );
        }
    }

    fn take_command(&mut self, ledger: &mut Ledger) {
        match self.model.inbox.pop_front() {
            Some(Command::Respond(_)) if self.model.speech.is_some() || self.model.generating.is_some() => {
                self.caller.emit(Event::Refused(Refusal::Busy));
            }
            Some(Command::Respond(purpose)) => {
                let gist = format!("{purpose:?}");
                let response = self.begin(Some(purpose));
                ledger.note(format!("{response} is {gist:.90}"));
                self.claim_consent(response);
            }
            Some(Command::Cancel) => self.stop_generating(ResponseEnd::Cancelled),
            Some(Command::Tell(Fact::Question(question))) => self.model.question = Some(question.id().clone()),
            _ => {}
        }
    }

    fn results_in(&self, response: &ResponseId) -> Vec<qwenaudio_protocol::ids::TaskId> {
        match self.purposes.get(response) {
            Some(Purpose::Announce(results) | Purpose::Recap(results)) => {
                results.iter().map(|it| it.task_id.clone()).collect()
            }
            _ => Vec::new(),
        }
    }

    fn generate(&mut self, completes: bool, ledger: &mut Ledger) {
        let Some(response) = self.model.generating.clone() else { return };
        self.caller.sound(&response, "Some words. ");
        if completes {
            if self.caller.line.as_ref().is_some_and(|line| line.setup.medium == Medium::Text) {
                ledger.received.extend(self.results_in(&response));
            }
            self.completed.insert(response);
            self.stop_generating(ResponseEnd::Completed);
        }
    }

    fn play(&mut self, ledger: &mut Ledger) {
        let Some((response_id, sound)) = self.speaker.front_mut().map(|(id, sound)| (id.clone(), sound)) else {
            return;
        };
        if !std::mem::replace(&mut sound.has_begun, true) {
            ledger.note(format!("{response_id} begins to play"));
            ledger.begun.extend(self.results_in(&response_id));
            if let Some(Purpose::Ask(question)) = self.purposes.get(&response_id) {
                self.last_question_heard = Some(question.id().clone());
            }
            self.caller.send(ClientEvent::PlaybackStarted { response_id });
        } else if sound.is_whole && sound.has_lasted {
            ledger.note(format!("{response_id} ends playing"));
            for task in self.results_in(&response_id).into_iter().filter(|_| self.completed.contains(&response_id)) {
                if matches!(self.purposes[&response_id], Purpose::Announce(_)) {
                    ledger.check_spoken_in_full(&task);
                }
                ledger.received.insert(task);
            }
            self.speaker.pop_front();
            self.caller.send(ClientEvent::PlaybackEnded { response_id });
        }
    }

    fn finish_speaking(&mut self, said: Option<&str>, ledger: &mut Ledger) {
        let Some((utterance, _, question)) = self.model.speech.take() else { return };
        ledger.note(format!("{utterance} was {said:?}"));
        let Some(said) = said else { return self.caller.emit(Event::Noise(utterance)) };
        self.caller.emit(Event::SpeechStopped(utterance.clone()));
        self.caller.emit(Event::Transcript { utterance, text: said.into() });
        // Also one that became audible so soon after the first sound that the gateway could not tell which came first.
        ledger.allowed.extend(question.into_iter().chain(self.last_question_heard.clone()).filter(|_| said == "Yes."));
        if !said.is_empty() {
            self.stop_generating(ResponseEnd::Cancelled);
            let response = self.begin(None);
            self.claim_consent(response.clone());
            if said == "Work." {
                let objective = self.caller.fresh();
                self.call(response, ToolCall::SpawnThinking { objective, input_refs: Vec::new() });
            } else if said == "Later." {
                let arguments = r#"{"reminder": "rest", "delay_seconds": 3}"#;
                self.call(response, ToolCall::parse("schedule_reminder", arguments).unwrap());
            }
        }
    }

    /// Moves on whatever is under way.
    pub fn proceed(&mut self, rng: &mut Rng, ledger: &mut Ledger) {
        for _ in 0..rng.usize(1..8) {
            match rng.u8(..8) {
                0..3 => self.take_command(ledger),
                3 | 4 => self.generate(rng.bool(), ledger),
                5 | 6 => self.play(ledger),
                _ => {
                    let said = [
                        Some("Work."),
                        Some("Work."),
                        Some("Later."),
                        Some("Yes."),
                        Some("Yes."),
                        Some("Yes."),
                        Some("No, not yes."),
                        Some(""),
                        None,
                    ];
                    self.finish_speaking(said[rng.usize(..said.len())], ledger);
                }
            }
        }
    }

    /// Starts something new.
    pub fn act(&mut self, rng: &mut Rng, ledger: &mut Ledger) {
        let (act, name): (_, UtteranceId) = (rng.u8(..18), self.caller.fresh());
        ledger.note(format!("{name} does {act}"));
        match act {
            0..9 if self.holds_voice && self.model.speech.is_none() && self.caller.line.is_some() => {
                self.model.speech = Some((name.clone(), false, self.last_question_heard.clone()));
                self.caller.emit(Event::SpeechStarted(name));
            }
            0..9 => {}
            9 => self.caller.send(ClientEvent::Message { parts: None, text: Some("Hello".into()) }),
            10 => self.caller.send(ClientEvent::Interrupt),
            11 => self.caller.send(ClientEvent::Mute),
            12 | 13 => self.caller.send(ClientEvent::Unmute { takeover: rng.bool() }),
            14 => self.stop_generating(ResponseEnd::Failed),
            15 => self.caller.send(ClientEvent::Sleep),
            16 => self.caller.send(ClientEvent::Wake),
            _ => {
                self.caller.hang_up(if rng.bool() { Closed::Expired } else { Closed::Dropped("Gone.".into()) });
                self.model = Model::default();
            }
        }
    }

    /// Listens, and does nothing else.
    pub fn behave(&mut self, ledger: &mut Ledger) {
        self.finish_speaking(None, ledger);
        while !self.model.inbox.is_empty() {
            self.take_command(ledger);
        }
        self.generate(true, ledger);
        self.play(ledger);
    }
}
