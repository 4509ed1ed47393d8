//! The user's side: each time that they speak or type is a turn, and each turn cuts what came before it.

use std::collections::VecDeque;

use qwenaudio_protocol::{
    Millis,
    ids::{QuestionId, TurnId, UtteranceId},
    input::FileInfo,
    realtime::{Command, Fact, Purpose},
    text,
    wire::{DiscardReason, HistoryMessage, Role, ServerEvent, Transcript},
};

use super::{
    io::Effect,
    machine::{Link, Voice},
    replies::{Cause, Fate},
};
use crate::{permission::Testimony, words::Words};

const REMEMBERED: usize = 100;
/// How long a provider may take over a transcript, or go without news of speech that has begun.
const PATIENCE_MS: Millis = 12_000;
const MAX_UNTOLD: usize = 8;
/// Speech that begins this soon after playback may be the room's echo of it.
const ECHO_TAIL_MS: Millis = 300;
/// A user may well repeat a few of the assistant's words; so many, and nothing else, are its echo.
const ECHO_WORDS: usize = 4;
#[rustfmt::skip]
const MURMURS: &[&str] = &[
    "mm", "mmm", "hm", "hmm", "mhm", "mmhmm", "uh", "huh", "um", "umm", "er", "erm", "ah", "oh", "ahem",
    "嗯", "呃", "哦", "啊", "唔", "哼", "咳",
];

/// A turn's number in its session. Later turns have higher ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Generation(pub u64);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content {
    /// Still being spoken. The time is that of the last sign of life.
    Speaking(Millis),
    /// Over since this time, with its transcript to come.
    Awaited(Millis),
    Said(String),
    /// No words were recognised, but a model that hears audio may still have understood.
    Unintelligible,
    /// Nothing may come of it.
    Noise,
}

pub(super) struct Turn {
    pub id: TurnId,
    pub generation: Generation,
    pub content: Content,
    /// None if it was typed.
    pub utterance: Option<UtteranceId>,
    pub files: Vec<FileInfo>,
    began_at: Millis,
    question: Option<QuestionId>,
    /// What the assistant had last said aloud.
    assistant_words: String,
    pub began_over_playback: bool,
    /// Responses asked for on its behalf.
    pub requests: u32,
    pub has_acted: bool,
    /// Whether this connection's model has it.
    pub is_told: bool,
}

impl Turn {
    pub fn said(&self) -> Option<&str> {
        if let Content::Said(text) = &self.content { Some(text) } else { None }
    }

    pub fn is_undecided(&self) -> bool {
        matches!(self.content, Content::Speaking(_) | Content::Awaited(_))
    }

    fn repeats_assistant(&self, said: &Words) -> bool {
        Words::of(&self.assistant_words).contains(said)
    }

    pub fn testimony(&self) -> Testimony {
        let said = Words::of(self.said().unwrap_or_default());
        Testimony {
            question: self.question.clone(),
            transcript: self.said().map(Into::into),
            is_echo: self.repeats_assistant(&said) && (self.began_over_playback || said.weight() > 1),
        }
    }
}

pub(super) struct Turns {
    recent: VecDeque<Turn>,
    staged: Vec<FileInfo>,
    last_stamp: Millis,
    rng: fastrand::Rng,
}

impl Turns {
    pub fn new(rng: fastrand::Rng) -> Self {
        Self { recent: VecDeque::new(), staged: Vec::new(), last_stamp: 0, rng }
    }

    pub fn latest(&self) -> Option<&Turn> {
        self.recent.back()
    }

    pub fn generation(&self) -> Generation {
        self.latest().map(|turn| turn.generation).unwrap_or_default()
    }

    pub fn get(&self, generation: Generation) -> Option<&Turn> {
        self.recent.iter().rfind(|turn| turn.generation == generation)
    }

    pub fn get_mut(&mut self, generation: Generation) -> Option<&mut Turn> {
        self.recent.iter_mut().rfind(|turn| turn.generation == generation)
    }

    fn of(&mut self, utterance: &UtteranceId) -> Option<&mut Turn> {
        self.recent.iter_mut().rfind(|turn| turn.utterance.as_ref() == Some(utterance))
    }

    /// Only the last few can be undecided, and this runs for every audio frame.
    fn newest(&self) -> impl Iterator<Item = &Turn> {
        self.recent.iter().rev().take(4)
    }

    pub fn is_speaking(&self) -> bool {
        self.newest().any(|turn| matches!(turn.content, Content::Speaking(_)))
    }

    pub fn note_sign_of_life(&mut self, now: Millis) {
        for turn in self.recent.iter_mut().rev().take(4) {
            if let Content::Speaking(since) = &mut turn.content {
                *since = now;
            }
        }
    }

    /// A time for the history, later than all before it, so that messages keep their order.
    pub fn stamp(&mut self, now: Millis) -> Millis {
        self.last_stamp = now.max(self.last_stamp + 1);
        self.last_stamp
    }

    pub fn deadline(&self) -> Option<Millis> {
        let since = |turn: &Turn| match turn.content {
            Content::Speaking(since) | Content::Awaited(since) => Some(since + PATIENCE_MS),
            _ => None,
        };
        self.newest().filter_map(since).min()
    }
}

impl Voice {
    fn begin_turn(&mut self, utterance: Option<UtteranceId>, content: Content, files: Vec<FileInfo>) -> Generation {
        let generation = Generation(self.turns.generation().0 + 1);
        let is_spoken = utterance.is_some();
        let id = match is_spoken {
            true => format!("voice-{}-{}", self.now, generation.0),
            false => format!("text_{:032x}", self.turns.rng.u128(..)),
        };
        let turn = Turn {
            id: id.into(),
            generation,
            content,
            utterance,
            files,
            began_at: self.turns.stamp(self.now),
            question: if is_spoken { self.questions.put.clone() } else { self.questions.on_screen() },
            assistant_words: if is_spoken { self.replies.last_words().into() } else { String::new() },
            began_over_playback: is_spoken && self.replies.sounded_since(self.now.saturating_sub(ECHO_TAIL_MS)),
            requests: 0,
            has_acted: false,
            is_told: is_spoken,
        };
        self.barge_in();
        self.presence.stay_awake();
        self.tell(ServerEvent::TurnStarted { turn_id: turn.id.clone() });
        self.turns.recent.drain(..self.turns.recent.len().saturating_sub(REMEMBERED - 1));
        self.turns.recent.push_back(turn);
        generation
    }

    pub fn speech_started(&mut self, utterance: UtteranceId) {
        let now = self.now;
        match self.turns.of(&utterance).filter(|turn| turn.is_undecided()) {
            Some(turn) => {
                turn.content = Content::Speaking(now);
                self.barge_in();
            }
            None => {
                // A provider follows one utterance at a time.
                for turn in self.turns.recent.iter_mut().filter(|turn| matches!(turn.content, Content::Speaking(_))) {
                    turn.content = Content::Awaited(now);
                }
                let files = self.turns.staged.clone();
                self.begin_turn(Some(utterance), Content::Speaking(now), files);
            }
        }
    }

    pub fn speech_stopped(&mut self, utterance: &UtteranceId) {
        let (now, latest) = (self.now, self.turns.generation());
        let Some(turn) = self.turns.of(utterance) else { return };
        match turn.content {
            Content::Speaking(_) => turn.content = Content::Awaited(now),
            _ => return,
        }
        if turn.generation == latest {
            self.answers.expect(latest, now + self.provider.patience_ms);
        }
    }

    pub fn noise(&mut self, utterance: &UtteranceId) {
        if let Some(turn) = self.turns.of(utterance).filter(|turn| turn.is_undecided()) {
            let generation = turn.generation;
            self.answers.expect_none(generation);
            self.void(generation, Content::Noise, Some(DiscardReason::TurnInvalid));
        }
    }

    pub fn partial_transcript(&mut self, utterance: &UtteranceId, content: String) {
        self.turns.note_sign_of_life(self.now);
        if let Some(turn) = self.turns.of(utterance).filter(|turn| turn.is_undecided()) {
            let turn_id = turn.id.clone();
            self.tell(ServerEvent::TranscriptDelta(Transcript::User { content, turn_id, replace: true }));
        }
    }

    pub fn transcript(&mut self, utterance: &UtteranceId, said: &str) {
        // A transcript may come before the news that the speech has stopped.
        self.speech_stopped(utterance);
        let has_cut = self.replies.has_undecided_cut();
        let Some(turn) = self.turns.of(utterance).filter(|turn| turn.is_undecided()) else { return };
        let (generation, words) = (turn.generation, Words::of(said));
        let is_echo = turn.began_over_playback && words.weight() >= ECHO_WORDS && turn.repeats_assistant(&words);
        if words.is_empty() {
            // A model that hears audio may be answering all the same.
            if turn.requests > 0 {
                self.answers.forget_turns_before(generation);
            }
            self.answers.expect_none(generation);
            self.void(generation, Content::Unintelligible, None);
        } else if is_echo || (has_cut && words.without(MURMURS).is_empty()) {
            self.stop_replies(Fate::Dismissed, |cause| matches!(cause, Cause::Turn(turn, _) if *turn == generation));
            self.void(generation, Content::Noise, Some(DiscardReason::TurnInvalid));
        } else {
            turn.content = Content::Said(text::clip(said, qwenaudio_protocol::input::MAX_TEXT_CHARS).into());
            self.turns.staged.clear();
            self.commit(generation);
        }
    }

    pub fn typed(&mut self, text: String, files: Vec<FileInfo>) {
        if self.untold_turns().count() >= MAX_UNTOLD {
            return self.complain("The voice is not connected yet, and earlier messages are still waiting for it.");
        }
        self.wake();
        let generation = self.begin_turn(None, Content::Said(text), files);
        self.owe(generation, Purpose::Answer);
        self.show_state();
        self.commit(generation);
        if self.link != Link::Up {
            self.open_link();
        }
    }

    pub fn stage(&mut self, files: Vec<FileInfo>) {
        self.turns.staged = files;
        self.tell_staged();
    }

    pub fn tell_staged(&mut self) {
        if self.link == Link::Up && !self.turns.staged.is_empty() {
            self.command(Command::Tell(Fact::Staged(self.turns.staged.clone())));
        }
    }

    fn untold_turns(&self) -> impl Iterator<Item = &Turn> {
        self.turns.recent.iter().filter(|turn| !turn.is_told)
    }

    /// Gives the model each turn that it does not have, or with `send` off, gives up on them.
    pub fn flush_untold(&mut self, send: bool) {
        for turn in self.turns.recent.iter_mut().filter(|turn| !turn.is_told) {
            turn.is_told = true;
            let fact =
                turn.said().filter(|_| send).map(|text| Fact::Typed { text: text.into(), files: turn.files.clone() });
            self.effects.extend(fact.map(|fact| Effect::Provider(Command::Tell(fact))));
        }
    }

    /// The user really said something.
    fn commit(&mut self, generation: Generation) {
        let Some(turn) = self.turns.get(generation) else { return };
        let (content, turn_id) = (turn.said().unwrap_or_default().to_owned(), turn.id.clone());
        self.effects.push_back(Effect::Record(HistoryMessage {
            id: turn_id.to_string(),
            role: Role::User,
            content: content.clone(),
            origin: None,
            interrupted: false,
            created_at: turn.began_at,
        }));
        self.tell(ServerEvent::TranscriptFinal(Transcript::User { content, turn_id, replace: true }));
        self.answers.forget_turns_before(generation);
        // A late transcript says nothing about what a later turn has cut.
        if generation == self.turns.generation() {
            self.decide_cuts(Fate::Dismissed);
        }
    }

    /// It was no turn after all, so what it cut is taken up again.
    fn void(&mut self, generation: Generation, content: Content, reason: Option<DiscardReason>) {
        let Some(turn) = self.turns.get_mut(generation) else { return };
        turn.content = content;
        let turn_id = turn.id.clone();
        self.tell(ServerEvent::TranscriptDiscard { role: Role::User, turn_id, reason });
        if !self.turns.newest().any(Turn::is_undecided) {
            self.decide_cuts(Fate::Noise);
        }
    }

    /// No more will be heard of any speech that is under way.
    pub fn abandon_speech(&mut self) {
        while let Some(turn) = self.turns.recent.iter().find(|turn| turn.is_undecided()) {
            self.void(turn.generation, Content::Unintelligible, None);
        }
        self.turns.recent.iter_mut().for_each(|turn| turn.utterance = None);
    }

    pub fn turns_timeout(&mut self) {
        let now = self.now;
        let is_overdue = |turn: &&Turn| matches!(turn.content, Content::Speaking(since) | Content::Awaited(since) if since + PATIENCE_MS <= now);
        while let Some(turn) = self.turns.recent.iter().find(is_overdue) {
            match turn.content {
                Content::Speaking(_) => self.reset_link(),
                _ => self.void(turn.generation, Content::Unintelligible, None),
            }
        }
    }
}
