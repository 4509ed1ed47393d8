//! One client's conversation, as a pure state machine.
//!
//! `turns` follows the user, `replies` the assistant, and `calls` its tools. `answers` and `questions` keep what is
//! still to be said, `presence` whether anything may be, and `floor` decides what is said next, and when.

use std::collections::VecDeque;

use qwenaudio_config::Limits;
use qwenaudio_protocol::{
    Millis,
    audio::Audio,
    realtime::{Command, Event, Medium, Provider},
    wire::{ConnectionState, ServerEvent, VoiceState},
};

use super::{
    answers::Answers,
    calls::Calls,
    floor::Floor,
    io::{Effect, Input, Part},
    presence::Presence,
    questions::Questions,
    replies::{Fate, Replies},
    turns::Turns,
};
use crate::link::{Downtime, LinkStatus};

/// Enough to end a turn under any provider's silence rule.
const CLOSING_SILENCE_MS: usize = 2000;
const SILENCE_CHUNK_MS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    Closed,
    Opening,
    Up,
}

pub(super) struct Voice {
    pub limits: Limits,
    pub provider: Provider,
    pub part: Part,
    pub link: Link,
    pub turns: Turns,
    pub replies: Replies,
    pub calls: Calls,
    pub answers: Answers,
    pub questions: Questions,
    pub floor: Floor,
    pub presence: Presence,
    /// The time of the input being handled.
    pub now: Millis,
    pub effects: VecDeque<Effect>,
    shown_state: Option<VoiceState>,
    shown_connected: bool,
}

impl Voice {
    pub fn new(limits: Limits, provider: Provider, rng: fastrand::Rng) -> Self {
        Self {
            limits,
            provider,
            part: Part::Observer,
            link: Link::Closed,
            turns: Turns::new(rng),
            replies: Replies::default(),
            calls: Calls::default(),
            answers: Answers::default(),
            questions: Questions::default(),
            floor: Floor::default(),
            presence: Presence::default(),
            now: 0,
            effects: VecDeque::new(),
            shown_state: None,
            shown_connected: false,
        }
    }

    pub fn handle(&mut self, input: Input, now: Millis) {
        self.now = now;
        match input {
            // Audio changes no decision, so it skips the rest.
            Input::Microphone(audio) => return self.hear(audio),
            Input::Provider(_) if self.link != Link::Up => return,
            Input::Provider(Event::Audio { response, audio }) => return self.reply_audio(response, audio),
            Input::Provider(event) => self.follow(event),
            Input::Part(part) => self.take_part(part),
            Input::Link(status) => self.follow_link(status),
            Input::Typed { text, files } => self.typed(text, files),
            Input::Staged(files) => self.stage(files),
            Input::Interrupt => self.interrupt(),
            Input::Playback(response, playback) => self.playback(&response, playback),
            Input::ToolDone(ticket, output) => self.tool_done(ticket, output),
            Input::ResultsDue => self.floor.results_due = true,
            Input::Offer(batch) => self.offered(batch),
            Input::LeaseEnded(lease) => self.lease_ended(lease),
            Input::Question { first, ask, settled } => self.set_question(first, ask, settled),
            Input::Progress(brief) => self.note_progress(brief),
            Input::SleepSupport(support) => self.presence.support = support,
            Input::Sleep => self.sleep(),
            Input::SleepRequested => self.request_sleep(),
            Input::Wake => self.wake(),
            Input::WakePhrase(heard) => self.wake_phrase(heard),
            Input::ActionDone(result) => self.action_done(&result),
            Input::Suspension(suspension) => self.suspend(&suspension),
        }
        self.settle();
    }

    pub fn deadline(&self) -> Option<Millis> {
        let parts = [
            self.turns.deadline(),
            self.replies.deadline(),
            self.calls.deadline(),
            self.answers.deadline(),
            self.floor.deadline(),
            self.presence.deadline(),
        ];
        parts.into_iter().flatten().min()
    }

    pub fn handle_timeout(&mut self, now: Millis) {
        self.now = now;
        self.turns_timeout();
        self.replies_timeout();
        self.answers_timeout();
        self.floor_timeout();
        self.settle();
    }

    fn settle(&mut self) {
        self.release_calls();
        self.finish_replies();
        self.settle_presence();
        self.take_floor();
        self.show_state();
    }

    fn follow(&mut self, event: Event) {
        match event {
            Event::SpeechStarted(utterance) => self.speech_started(utterance),
            Event::SpeechStopped(utterance) => self.speech_stopped(&utterance),
            Event::Noise(utterance) => self.noise(&utterance),
            Event::PartialTranscript { utterance, text } => self.partial_transcript(&utterance, text),
            Event::Transcript { utterance, text } => self.transcript(&utterance, text.trim()),
            Event::ResponseStarted { response, requested } => self.reply_started(response, requested),
            Event::Text { response, delta } => self.reply_text(&response, &delta),
            Event::ToolCall { response, id, call } => self.tool_called(response, id, call),
            Event::ResponseDone { response, end } => self.reply_generated(&response, end),
            Event::Refused(refusal) => self.refused(refusal),
            Event::Error(message) => self.complain(message),
            Event::Audio { .. } | Event::Ready | Event::Preparing(_) => {}
        }
    }

    fn hear(&mut self, audio: Audio) {
        if self.part != (Part::Holder { microphone: true }) || self.presence.is_suspended {
            return;
        }
        if self.presence.is_asleep() {
            return self.effects.push_back(Effect::ListenForWake(audio));
        }
        self.turns.note_sign_of_life(self.now);
        self.command(Command::Audio(audio));
    }

    fn take_part(&mut self, part: Part) {
        let before = std::mem::replace(&mut self.part, part);
        if before.medium() != part.medium() || (part == Part::Observer && before != part) {
            self.close_link();
        }
        if part == (Part::Holder { microphone: false }) {
            self.end_speech_with_silence();
        }
        if part != Part::Observer && self.link != Link::Up && !self.presence.is_asleep() {
            self.open_link();
        }
    }

    /// Without more audio the provider would never see the turn end.
    pub fn end_speech_with_silence(&mut self) {
        if self.turns.is_speaking() {
            let bytes = self.provider.input_sample_rate as usize * 2 * SILENCE_CHUNK_MS / 1000;
            let silence = Effect::Provider(Command::Audio(Audio::from_pcm(vec![0; bytes])));
            self.effects.extend(std::iter::repeat_n(silence, CLOSING_SILENCE_MS / SILENCE_CHUNK_MS));
        }
    }

    pub fn close_link(&mut self) {
        self.stop_replies(Fate::Lost, |_| true);
        self.lose_link(Downtime::Closed);
        (self.link, self.shown_connected) = (Link::Closed, false);
        self.effects.push_back(Effect::CloseLink);
    }

    /// Also makes a link that is backing off, or has given up, try again now.
    pub fn open_link(&mut self) {
        self.link = Link::Opening;
        self.effects.push_back(Effect::OpenLink(self.part.medium()));
    }

    fn follow_link(&mut self, status: LinkStatus) {
        match status {
            _ if self.link == Link::Closed => {}
            LinkStatus::Up(medium) if medium != self.part.medium() => {}
            LinkStatus::Up(_) => {
                self.link = Link::Up;
                self.tell_staged();
                if !std::mem::replace(&mut self.shown_connected, true) {
                    self.show_connection(ConnectionState::Connected, None);
                    let Provider { key, label, input_sample_rate, .. } = self.provider.clone();
                    self.tell(ServerEvent::Ready { input_sample_rate, provider: key, provider_label: label });
                }
            }
            LinkStatus::Connecting(message) if !self.shown_connected || message.is_some() => {
                self.shown_connected = false;
                self.show_connection(ConnectionState::Connecting, message);
            }
            LinkStatus::Connecting(_) => {}
            LinkStatus::Restarted => {
                self.reset_link();
                self.open_link();
            }
            LinkStatus::Down(downtime, message) => {
                self.link = Link::Opening;
                self.lose_link(downtime);
                if message.is_some() {
                    self.shown_connected = false;
                    self.show_connection(ConnectionState::Unavailable, message);
                }
            }
        }
    }

    /// The provider has forgotten everything. What is already with the client may still play.
    fn lose_link(&mut self, downtime: Downtime) {
        let unanswered = self.unanswered_turn();
        self.abandon_generation();
        self.abandon_speech();
        self.calls.clear();
        self.reset_floor();
        self.questions.forget_telling();
        self.carry_over(unanswered.filter(|_| downtime == Downtime::Passing));
    }

    pub fn reset_link(&mut self) {
        self.link = Link::Opening;
        self.effects.push_back(Effect::ResetLink);
        self.lose_link(Downtime::Passing);
    }

    pub fn show_connection(&mut self, state: ConnectionState, message: Option<String>) {
        self.tell(ServerEvent::Connection { state, provider: self.provider.key.clone(), message });
    }

    pub fn state(&self) -> VoiceState {
        if self.turns.is_speaking() {
            VoiceState::Listening
        } else if self.replies.playing().is_some() {
            VoiceState::Speaking
        } else if self.unanswered_turn().or(self.replies.live_turn()).is_some() {
            VoiceState::Processing
        } else {
            VoiceState::Idle
        }
    }

    pub fn show_state(&mut self) {
        let state = self.state();
        if self.shown_state.replace(state) != Some(state) {
            let origin = self.replies.playing().map(|context| context.origin);
            let turn_id = match self.replies.playing() {
                Some(context) => context.turn_id.clone(),
                None => self.turns.latest().filter(|_| state != VoiceState::Idle).map(|turn| turn.id.clone()),
            };
            self.tell(ServerEvent::State { state, turn_id, origin });
        }
    }

    pub fn speaks(&self) -> bool {
        self.part.medium() == Medium::Speech
    }

    pub fn tell(&mut self, event: ServerEvent) {
        self.effects.push_back(Effect::Client(event));
    }

    pub fn complain(&mut self, message: impl Into<String>) {
        self.tell(ServerEvent::Error { message: message.into() });
    }

    pub fn command(&mut self, command: Command) {
        self.effects.push_back(Effect::Provider(command));
    }
}
