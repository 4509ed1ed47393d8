//! The assistant's side: each response, from its first token until it has been played or cut.

use qwenaudio_protocol::{
    Millis,
    audio::{Audio, OUTPUT_SAMPLE_RATE},
    ids::{QuestionId, ResponseId, TaskId},
    realtime::{Command, ResponseEnd},
    text,
    wire::{ClearReason, HistoryMessage, Origin, ReplyContext, Role, ServerEvent, Transcript},
};

use super::{
    io::{Effect, Playback},
    machine::Voice,
    promises::promises_action,
    turns::Generation,
};
use crate::outbox::{LeaseId, Receipt};

/// A response that has sent nothing for this long is cancelled.
const SILENCE_LIMIT_MS: Millis = 120_000;
/// How long a provider has to confirm a cancel.
const CANCEL_LIMIT_MS: Millis = 12_000;
/// How long past the end of its audio a reply may go without a receipt.
const RECEIPT_GRACE_MS: Millis = 10_000;
/// The news that a reply has stopped can come just before the news that the user stopped it.
const EXPLANATION_MS: Millis = 500;
const MAX_TEXT_BYTES: usize = 1 << 20;
const LAST_WORDS_CHARS: usize = 1000;

/// Why a response exists.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Cause {
    Turn(Generation, Origin),
    Announcement(LeaseId, Vec<TaskId>),
    Question(QuestionId, TaskId),
    Progress(TaskId),
    /// The provider spoke of its own accord.
    Unprompted,
}

impl Cause {
    pub fn turn(&self) -> Option<Generation> {
        if let Self::Turn(turn, _) = self { Some(*turn) } else { None }
    }
}

/// How a response ended for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Complete,
    Dismissed,
    Noise,
    Failed,
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Live,
    /// Stopped at this time, with no reason known yet.
    Broken(Millis, Fate),
    /// Cut by a turn that may yet prove to be noise.
    Cut,
}

pub(super) struct Reply {
    pub context: ReplyContext,
    pub cause: Cause,
    phase: Phase,
    /// The provider has completed it.
    pub is_generated: bool,
    text: String,
    /// Its words are shown only once they can be heard, or if there is nothing to hear.
    is_shown: bool,
    /// When the audio sent so far will have been played, while a receipt for it is due.
    plays_until: Option<Millis>,
    has_audio: bool,
    pub has_begun: bool,
    stamp: Millis,
}

impl Reply {
    pub fn is_live(&self) -> bool {
        self.phase == Phase::Live
    }

    pub fn has_words(&self) -> bool {
        !self.text.trim().is_empty()
    }

    fn deadline(&self) -> Option<Millis> {
        // The lease times the start of an announcement.
        let is_timed = self.is_generated && (self.has_begun || !matches!(self.cause, Cause::Announcement(..)));
        match self.phase {
            Phase::Live => self.plays_until.filter(|_| is_timed).map(|until| until + RECEIPT_GRACE_MS),
            Phase::Broken(since, _) => Some(since + EXPLANATION_MS),
            Phase::Cut => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Replies {
    open: Vec<Reply>,
    /// The response that the provider is generating, wanted or not, and when it is overdue.
    generating: Option<(ResponseId, Millis)>,
    /// Those whose `playback.cancelled` is still to come.
    cleared: Vec<ResponseId>,
    last_words: String,
    pub quiet_since: Millis,
}

impl Replies {
    pub fn get(&self, id: &ResponseId) -> Option<&Reply> {
        self.open.iter().find(|reply| reply.context.response_id == *id)
    }

    fn index(&self, id: &ResponseId) -> Option<usize> {
        self.open.iter().position(|reply| reply.context.response_id == *id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Reply> {
        self.open.iter()
    }

    /// The turn whose answer is still being generated or played.
    pub fn live_turn(&self) -> Option<Generation> {
        self.open.iter().filter(|reply| reply.is_live()).find_map(|reply| reply.cause.turn())
    }

    pub fn is_generating(&self) -> bool {
        self.generating.is_some()
    }

    pub fn playing(&self) -> Option<&ReplyContext> {
        let is_playing = |reply: &&Reply| reply.is_live() && reply.has_begun && reply.plays_until.is_some();
        self.open.iter().find(is_playing).map(|reply| &reply.context)
    }

    pub fn sounded_since(&self, time: Millis) -> bool {
        self.playing().is_some() || self.quiet_since > time
    }

    pub fn last_words(&self) -> &str {
        let sounding = self.open.iter().rfind(|reply| reply.has_audio && reply.has_words());
        sounding.map_or(&self.last_words, |reply| text::tail(&reply.text, LAST_WORDS_CHARS))
    }

    pub fn has_undecided_cut(&self) -> bool {
        self.open.iter().any(|reply| reply.phase == Phase::Cut)
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.open.iter().filter_map(Reply::deadline).chain(self.generating.as_ref().map(|(_, due)| *due)).min()
    }

    /// The reply to which more output belongs, unless it is no longer wanted.
    fn growing(&mut self, id: &ResponseId, now: Millis) -> Option<&mut Reply> {
        let reply = self.open.iter_mut().rfind(|reply| reply.context.response_id == *id)?;
        let (_, due) = self.generating.as_mut().filter(|_| reply.is_live() && !reply.is_generated)?;
        *due = now + SILENCE_LIMIT_MS;
        Some(reply)
    }
}

impl Voice {
    pub fn reply_started(&mut self, id: ResponseId, requested: bool) {
        if let Some((earlier, _)) = self.replies.generating.clone() {
            self.reply_generated(&earlier, ResponseEnd::Cancelled);
        }
        self.replies.generating = Some((id.clone(), self.now + SILENCE_LIMIT_MS));
        let cause = if requested { self.floor.granted() } else { self.cause_of_own_response() };
        let Some(cause) = cause else { return self.cancel_generation() };
        let (origin, turn, task_ids) = match &cause {
            Cause::Turn(generation, origin) => (*origin, self.turns.get(*generation), Vec::new()),
            Cause::Announcement(_, tasks) => (Origin::Announcement, None, tasks.clone()),
            Cause::Question(_, task) => (Origin::Permission, None, vec![task.clone()]),
            Cause::Progress(task) => (Origin::Progress, None, vec![task.clone()]),
            Cause::Unprompted => (Origin::Model, None, Vec::new()),
        };
        let context = ReplyContext {
            response_id: id,
            origin,
            turn_id: turn.map(|turn| turn.id.clone()),
            turn_generation: turn.map_or(self.turns.generation(), |turn| turn.generation).0,
            task_id: task_ids.first().cloned(),
            task_ids,
        };
        self.tell(ServerEvent::ResponseStarted(context.clone()));
        self.replies.open.push(Reply {
            context,
            cause,
            phase: Phase::Live,
            is_generated: false,
            text: String::new(),
            is_shown: !self.speaks(),
            plays_until: None,
            has_audio: false,
            has_begun: false,
            stamp: self.turns.stamp(self.now),
        });
    }

    pub fn reply_audio(&mut self, response_id: ResponseId, audio: Audio) {
        let (now, speaks) = (self.now, self.speaks());
        let queued_until = self.replies.open.iter().filter_map(|reply| reply.plays_until).fold(now, Millis::max);
        let Some(reply) = self.replies.growing(&response_id, now).filter(|_| speaks) else { return };
        let length = (audio.byte_len() as Millis * 500).div_ceil(OUTPUT_SAMPLE_RATE.into());
        (reply.plays_until, reply.has_audio) = (Some(queued_until + length), true);
        let turn_id = reply.context.turn_id.clone();
        self.tell(ServerEvent::Audio { audio, sample_rate: OUTPUT_SAMPLE_RATE, response_id, turn_id });
    }

    pub fn reply_text(&mut self, id: &ResponseId, delta: &str) {
        let Some(reply) = self.replies.growing(id, self.now).filter(|reply| reply.text.len() < MAX_TEXT_BYTES) else {
            return;
        };
        reply.text.push_str(delta);
        if reply.is_shown {
            let context = reply.context.clone();
            self.tell(ServerEvent::TranscriptDelta(Transcript::Assistant { content: delta.into(), context }));
        }
    }

    pub fn reply_generated(&mut self, id: &ResponseId, end: ResponseEnd) {
        self.replies.generating.take_if(|(generating, _)| generating == id);
        let Some(index) = self.replies.index(id) else { return };
        let reply = &mut self.replies.open[index];
        if reply.is_generated || reply.phase == Phase::Cut {
            return;
        }
        reply.is_generated = end == ResponseEnd::Completed;
        if end == ResponseEnd::Cancelled && reply.is_live() {
            reply.phase = Phase::Broken(self.now, Fate::Failed);
        }
        reply.is_shown |= !reply.has_audio;
        let done = ServerEvent::AudioDone { response_id: id.clone(), turn_id: reply.context.turn_id.clone() };
        if end == ResponseEnd::Completed {
            if let Some(turn) = reply.cause.turn().filter(|_| promises_action(&reply.text) && !self.calls.are_open(id))
            {
                self.hold_to_promise(turn);
            }
            self.show_final(index);
        }
        self.tell(done);
        if end == ResponseEnd::Failed {
            self.stop_replies_where(Fate::Failed, |reply| reply.context.response_id == *id);
        }
    }

    pub fn playback(&mut self, id: &ResponseId, playback: Playback) {
        if let Playback::Cancelled { played_ms } = playback
            && self.replies.cleared.extract_if(.., |cleared| cleared == id).count() > 0
        {
            let heard = played_ms.map(|played_ms| Command::Heard { response: id.clone(), played_ms });
            return self.effects.extend(heard.map(Effect::Provider));
        }
        let Some(index) = self.replies.index(id).filter(|index| self.replies.open[*index].has_audio) else { return };
        let reply = &mut self.replies.open[index];
        match playback {
            Playback::Started => self.begin_playing(index),
            Playback::Ended => {
                (reply.plays_until, self.replies.quiet_since) = (None, self.now);
                // It may have ended just before our cut reached the client.
                if reply.is_generated && reply.phase == Phase::Cut {
                    reply.phase = Phase::Live;
                }
                self.begin_playing(index);
            }
            Playback::Cancelled { played_ms } if reply.is_live() => {
                (reply.phase, reply.plays_until) = (Phase::Broken(self.now, Fate::Lost), None);
                self.replies.quiet_since = self.now;
                let heard = played_ms.map(|played_ms| Command::Heard { response: id.clone(), played_ms });
                self.effects.extend(heard.map(Effect::Provider));
            }
            Playback::Cancelled { .. } => {}
        }
    }

    fn begin_playing(&mut self, index: usize) {
        let reply = &mut self.replies.open[index];
        if std::mem::replace(&mut reply.has_begun, true) {
            return;
        }
        let (cause, is_live) = (reply.cause.clone(), reply.is_live());
        match cause {
            Cause::Announcement(lease, _) => self.report(lease, Receipt::Started),
            Cause::Question(question, _) => self.questions.put = Some(question),
            _ => {}
        }
        if is_live {
            self.show_state();
            let reply = &mut self.replies.open[index];
            reply.is_shown = true;
            if reply.is_generated {
                self.show_final(index);
            } else if reply.has_words() {
                let (content, context) = (reply.text.clone(), reply.context.clone());
                self.tell(ServerEvent::TranscriptDelta(Transcript::Assistant { content, context }));
            }
        }
    }

    fn show_final(&mut self, index: usize) {
        let reply = &self.replies.open[index];
        if reply.is_shown && reply.has_words() {
            let (content, context) = (reply.text.clone(), reply.context.clone());
            self.effects.push_back(record(reply, false));
            self.tell(ServerEvent::TranscriptFinal(Transcript::Assistant { content, context }));
        }
    }

    fn cancel_generation(&mut self) {
        if let Some((_, due)) = &mut self.replies.generating {
            *due = self.now + CANCEL_LIMIT_MS;
            self.command(Command::Cancel);
        }
    }

    /// Stops one reply's output and leaves it in the list. True if the client may still be playing it.
    fn silence(&mut self, index: usize) -> bool {
        let reply = &mut self.replies.open[index];
        if reply.phase == Phase::Cut {
            return false;
        }
        reply.phase = Phase::Cut;
        let (id, is_sounding) = (reply.context.response_id.clone(), reply.plays_until.is_some());
        if reply.is_shown && (is_sounding || !reply.is_generated || reply.has_begun) {
            self.effects.extend(reply.has_words().then(|| record(reply, true)));
            self.effects.push_back(Effect::Client(ServerEvent::ResponseInterrupted(reply.context.clone())));
        }
        if self.replies.generating.as_ref().is_some_and(|(generating, _)| *generating == id) {
            self.cancel_generation();
        }
        if is_sounding {
            self.replies.cleared.truncate(7);
            self.replies.cleared.insert(0, id);
            self.replies.quiet_since = self.now;
        }
        is_sounding
    }

    /// The user has begun a turn: everything stops, and what becomes of it depends on that turn.
    pub fn barge_in(&mut self) {
        self.tell(ServerEvent::PlaybackClear { reason: Some(ClearReason::UserInterruption) });
        self.suspend_turn_in_hand();
        for index in 0..self.replies.open.len() {
            self.silence(index);
        }
    }

    pub fn interrupt(&mut self) {
        self.drop_turn_in_hand();
        self.stop_replies(Fate::Dismissed, |_| true);
    }

    /// It is now known whether the user really spoke.
    pub fn decide_cuts(&mut self, fate: Fate) {
        self.stop_replies_where(fate, |reply| reply.phase == Phase::Cut);
    }

    pub fn stop_replies(&mut self, fate: Fate, which: impl Fn(&Cause) -> bool) {
        self.stop_replies_where(fate, |reply| which(&reply.cause));
    }

    fn stop_replies_where(&mut self, fate: Fate, which: impl Fn(&Reply) -> bool) {
        let mut is_sounding = false;
        while let Some(index) = self.replies.open.iter().position(&which) {
            is_sounding |= self.silence(index);
            self.conclude(index, fate);
        }
        if is_sounding {
            self.tell(ServerEvent::PlaybackClear { reason: None });
        }
    }

    /// The connection is gone, and with it whatever was being generated.
    pub fn abandon_generation(&mut self) {
        self.replies.generating = None;
        self.replies.cleared.clear();
        self.stop_replies_where(Fate::Lost, |reply| !reply.is_generated);
    }

    /// Ends the replies that have been generated and played, and whose tool calls have been answered.
    pub fn finish_replies(&mut self) {
        let is_done = |reply: &Reply, calls: &super::calls::Calls| {
            reply.is_live()
                && reply.is_generated
                && reply.plays_until.is_none()
                && !calls.are_open(&reply.context.response_id)
        };
        while let Some(index) = self.replies.open.iter().position(|reply| is_done(reply, &self.calls)) {
            let reply = &self.replies.open[index];
            let reached_user = if self.speaks() { reply.has_audio } else { reply.has_words() };
            let fate =
                if reached_user || matches!(reply.cause, Cause::Turn(..)) { Fate::Complete } else { Fate::Failed };
            self.conclude(index, fate);
        }
    }

    fn conclude(&mut self, index: usize, fate: Fate) {
        let reply = self.replies.open.remove(index);
        if reply.has_audio && reply.has_words() {
            self.replies.last_words = text::tail(&reply.text, LAST_WORDS_CHARS).into();
        }
        self.account_for(reply.cause, fate, reply.has_begun);
    }

    pub fn replies_timeout(&mut self) {
        let now = self.now;
        if let Some((id, _)) = self.replies.generating.clone().filter(|(_, due)| *due <= now) {
            match self.replies.get(&id).filter(|reply| reply.is_live()) {
                Some(_) => self.stop_replies_where(Fate::Failed, |reply| reply.context.response_id == id),
                None => self.reset_link(),
            }
        }
        while let Some(reply) = self.replies.open.iter().find(|reply| reply.deadline().is_some_and(|due| due <= now)) {
            let fate = if let Phase::Broken(_, fate) = reply.phase { fate } else { Fate::Lost };
            let id = reply.context.response_id.clone();
            self.stop_replies_where(fate, |reply| reply.context.response_id == id);
        }
    }
}

fn record(reply: &Reply, interrupted: bool) -> Effect {
    Effect::Record(HistoryMessage {
        id: reply.context.response_id.to_string(),
        role: Role::Assistant,
        content: reply.text.clone(),
        origin: Some(reply.context.origin),
        interrupted,
        created_at: reply.stamp,
    })
}
