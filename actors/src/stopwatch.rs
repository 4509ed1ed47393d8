//! Where each turn's time goes. It only watches: nothing is decided by it.

use std::collections::VecDeque;

use qwenaudio_protocol::{
    Millis,
    debug::{Mark, Stage, TurnTiming},
    ids::TurnId,
    wire::{ServerEvent, Transcript, VoiceState},
};

const KEPT: usize = 50;

/// Reads stages off a client's events.
#[derive(Default)]
pub(crate) struct Spotter {
    sounding: Option<TurnId>,
}

impl Spotter {
    pub fn spot(&mut self, event: &ServerEvent) -> Option<(TurnId, Stage)> {
        let (turn, stage) = match event {
            ServerEvent::Audio { turn_id, .. } if *turn_id != self.sounding => {
                self.sounding.clone_from(turn_id);
                (turn_id.as_ref(), Stage::FirstAudio)
            }
            ServerEvent::TurnStarted { turn_id } => (Some(turn_id), Stage::Started),
            ServerEvent::State { state: VoiceState::Processing, turn_id, .. } => (turn_id.as_ref(), Stage::Processing),
            ServerEvent::State { state: VoiceState::Speaking, turn_id, .. } => (turn_id.as_ref(), Stage::Playing),
            ServerEvent::TranscriptFinal(Transcript::User { turn_id, .. }) => (Some(turn_id), Stage::Transcribed),
            ServerEvent::ResponseStarted(context) => (context.turn_id.as_ref(), Stage::ResponseStarted),
            _ => return None,
        };
        Some((turn?.clone(), stage))
    }
}

/// An owner's latest turns.
#[derive(Default)]
pub(crate) struct Timings(pub VecDeque<TurnTiming>);

impl Timings {
    pub fn mark(&mut self, turn_id: TurnId, stage: Stage, at: Millis) {
        if stage == Stage::Started {
            self.0.drain(..self.0.len().saturating_sub(KEPT - 1));
            self.0.push_back(TurnTiming { turn_id: turn_id.clone(), started_at: at, marks: Vec::new() });
        }
        let turn = self.0.iter_mut().rfind(|turn| turn.turn_id == turn_id);
        if let Some(turn) = turn.filter(|turn| turn.marks.iter().all(|mark| mark.stage != stage)) {
            turn.marks.push(Mark { stage, after_ms: at.saturating_sub(turn.started_at) });
        }
    }
}
