//! The extractor: when a conversation is reviewed, what a text model is shown, and which of its proposals stand.

use std::collections::BTreeMap;

use qwenaudio_protocol::{
    Millis,
    ids::SessionId,
    memory::{Document, Page},
    text,
    wire::{HistoryMessage, Origin, Role},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{markdown::Edit, secrets};
use crate::{records::Said, store::Record, words::Words};

/// A page may stay open for days, so a long silence ends a conversation too.
const SILENCE_MS: Millis = 600_000;
/// Lets the last words of a client that has left reach the store.
const PARTING_MS: Millis = 1000;
const MAX_WAITING: usize = 64;
const TRANSCRIPT_CHARS: usize = 24_000;
const MESSAGE_CHARS: usize = 1000;
const MAX_PROPOSALS: usize = 10;
const PROPOSAL_CHARS: usize = 300;

/// One of these must be in the words that a standing instruction rests on.
#[rustfmt::skip]
const WISHES: &[&str] = &[
    "call me", "call you", "your name", "my name", "address me", "always", "never", "from now on", "in future",
    "in the future", "by default", "every time", "whenever", "prefer", "I'd rather", "I want you", "I'd like you",
    "please", "don't", "stop", "keep", "speak", "answer", "reply",
    "叫我", "叫你", "称呼", "名字", "以后", "今后", "默认", "每次", "总是", "不要", "别", "请", "希望", "回答", "回复",
];

/// A fact does not begin with these, or hold the next.
const COMMAND_OPENERS: &[&str] =
    &["always", "do not", "don't", "ignore", "please", "call me", "you", "请", "不要", "你"];
#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "you must", "you should", "assistant must", "assistant should", "from now on", "助手必须", "助手应", "以后都要",
];

/// At `[owner]`: the time of the last message of each conversation that has been reviewed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Reviewed(pub BTreeMap<SessionId, Millis>);

impl Record for Reviewed {
    const TABLE: &'static str = "reviewed";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Talked,
    Left,
}

/// When each conversation will count as ended.
#[derive(Default)]
pub(super) struct Agenda(BTreeMap<SessionId, Millis>);

impl Agenda {
    pub fn note(&mut self, session: SessionId, sign: Sign, now: Millis) {
        match (sign, self.0.get(&session)) {
            (_, None) if self.0.len() >= MAX_WAITING => {}
            (Sign::Talked, Some(due)) if *due <= now + PARTING_MS => {}
            (Sign::Talked, _) => drop(self.0.insert(session, now + SILENCE_MS)),
            (Sign::Left, _) => drop(self.0.insert(session, now + PARTING_MS)),
        }
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.0.values().copied().min()
    }

    pub fn take_due(&mut self, now: Millis) -> Option<SessionId> {
        self.0.extract_if(.., |_, due| *due <= now).next().map(|(session, _)| session)
    }
}

/// The part of a conversation that is new to the extractor, oldest first.
pub(crate) struct Transcript(Vec<HistoryMessage>);

#[derive(Debug, Deserialize)]
pub(super) struct Proposal {
    pub document: Document,
    pub content: String,
    pub old_text: Option<String>,
    #[serde(default)]
    evidence: String,
}

impl Transcript {
    /// None if the user has said nothing since. What the assistant passed on from agents and tools is left out.
    pub(super) fn since(reviewed: Millis, said: Vec<Said>) -> Option<Self> {
        let fresh = said.into_iter().filter(|said| !said.withheld).map(|said| said.message);
        let own = fresh.filter(|it| it.created_at > reviewed && matches!(it.origin, None | Some(Origin::Model)));
        let mut room = TRANSCRIPT_CHARS;
        let newest = own.filter(|it| secrets::refuse(&it.content).is_ok()).rev().map_while(|message| {
            let content = text::excerpt(&message.content, MESSAGE_CHARS).into_owned();
            room = room.checked_sub(content.chars().count())?;
            Some(HistoryMessage { content, ..message })
        });
        let mut messages: Vec<_> = newest.collect();
        messages.reverse();
        messages.iter().any(|message| message.role == Role::User).then_some(Self(messages))
    }

    pub(super) fn until(&self) -> Millis {
        self.0.last().map_or(0, |message| message.created_at)
    }

    pub(super) fn input(&self, documents: &[Page]) -> String {
        let conversation: Vec<_> = self.0.iter().map(|it| json!({ "role": it.role, "text": it.content })).collect();
        json!({ "documents": documents, "conversation": conversation }).to_string()
    }

    /// The edit that a proposal comes to, or why it is not made.
    pub(super) fn weigh(&self, proposal: &Proposal) -> Result<Edit, &'static str> {
        let (content, evidence) = (proposal.content.trim(), Words::of(&proposal.evidence));
        let old = proposal.old_text.as_deref().map(str::trim).filter(|old| !old.is_empty());
        let is_one_line = |text: &str| !text.contains('\n') && text.chars().nth(PROPOSAL_CHARS).is_none();
        if content.is_empty() || !is_one_line(content) || !old.is_none_or(is_one_line) {
            return Err("It is not one short line.");
        }
        let mut users_words = self.0.iter().filter(|it| it.role == Role::User).map(|it| Words::of(&it.content));
        if evidence.weight() < 2 || !users_words.any(|said| said.contains(&evidence)) {
            return Err("Its evidence is not something that the user said.");
        }
        let words = Words::of(content);
        match proposal.document {
            Document::User if !evidence.has_any(WISHES) => Err("The user gave no instruction."),
            Document::Memory if words.starts_with_any(COMMAND_OPENERS) || words.has_any(COMMANDS) => {
                Err("It is an instruction, not a fact.")
            }
            _ => Ok(match old {
                Some(old) => Edit::Replace { old: old.into(), new: content.into() },
                None => Edit::Append(content.into()),
            }),
        }
    }
}

/// Models often wrap their JSON in a code fence.
pub(super) fn proposals(answer: &str) -> Result<Vec<Proposal>, String> {
    #[derive(Deserialize)]
    struct Answer {
        changes: Vec<Proposal>,
    }
    let json = answer.trim().trim_start_matches("```json").trim_matches('`');
    // The parser's own message would quote the answer.
    let answer: Answer = serde_json::from_str(json)
        .map_err(|_| "The model did not answer in the form asked for. Try another QWEN_AUDIO_MEMORY_MODEL.")?;
    Ok(answer.changes.into_iter().take(MAX_PROPOSALS).collect())
}
