//! When to connect to the voice provider, and what to do when that ends.

use std::collections::VecDeque;

use qwenaudio_protocol::{
    Millis,
    audio::Audio,
    realtime::{Closed, Command, Event, Medium},
};

use crate::backoff;

const CONNECT_LIMIT_MS: Millis = 25_000;
/// How long a provider that is preparing, say by downloading a model, may go without news.
const PREPARE_LIMIT_MS: Millis = 300_000;
const FIRST_BACKOFF_MS: Millis = 500;
const MAX_BACKOFF_MS: Millis = 10_000;
/// A connection that lasts this long forgives the failures before it.
const STABLE_MS: Millis = 10_000;
/// Microphone chunks kept while connecting, so that the first word is not lost.
const EARLY_AUDIO: usize = 30;

/// Names one connection, so that nothing meant for it reaches the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Serial(u64);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum LinkStatus {
    Connecting(Option<String>),
    Up(Medium),
    /// With a message if the user should know.
    Down(Downtime, Option<String>),
    /// The link's actor has failed, and the new one knows nothing.
    Restarted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Downtime {
    /// The next connection may take up the turn in hand.
    Passing,
    Closed,
}

#[derive(Debug, PartialEq)]
pub(super) enum Effect {
    Connect { serial: Serial, medium: Medium, withhold_latest_turn: bool },
    Disconnect,
    Send(Command),
    Status(Serial, LinkStatus),
    Pass(Event),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Off,
    Connecting {
        until: Millis,
    },
    Up {
        since: Millis,
    },
    Waiting {
        until: Millis,
    },
    /// Only the user can mend it, so only their next act tries again.
    Halted,
}

pub(super) struct Link {
    pub phase: Phase,
    pub effects: VecDeque<Effect>,
    medium: Medium,
    serial: Serial,
    failures: u32,
    withhold_latest_turn: bool,
    early_audio: VecDeque<Audio>,
    rng: fastrand::Rng,
}

impl Link {
    pub fn new(mut rng: fastrand::Rng) -> Self {
        Self {
            phase: Phase::Off,
            effects: VecDeque::new(),
            medium: Medium::Text,
            serial: Serial(rng.u64(..)),
            failures: 0,
            withhold_latest_turn: false,
            early_audio: VecDeque::new(),
            rng,
        }
    }

    fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Connecting { .. } | Phase::Up { .. })
    }

    pub fn open(&mut self, medium: Medium, now: Millis) {
        if !self.is_open() || medium != self.medium {
            self.medium = medium;
            self.connect(now);
        }
    }

    pub fn close(&mut self) {
        (self.phase, self.failures) = (Phase::Off, 0);
        self.early_audio.clear();
        self.effects.push_back(Effect::Disconnect);
    }

    fn connect(&mut self, now: Millis) {
        self.serial = Serial(self.serial.0.wrapping_add(1));
        self.phase = Phase::Connecting { until: now + CONNECT_LIMIT_MS };
        let withhold_latest_turn = std::mem::take(&mut self.withhold_latest_turn);
        self.effects.push_back(Effect::Connect { serial: self.serial, medium: self.medium, withhold_latest_turn });
        self.report(LinkStatus::Connecting(None));
    }

    fn report(&mut self, status: LinkStatus) {
        self.effects.push_back(Effect::Status(self.serial, status));
    }

    pub fn command(&mut self, serial: Option<Serial>, command: Command) {
        match (self.phase, command) {
            (Phase::Connecting { .. }, Command::Audio(audio)) => {
                self.early_audio.drain(..self.early_audio.len().saturating_sub(EARLY_AUDIO - 1));
                self.early_audio.push_back(audio);
            }
            (Phase::Up { .. }, command) if serial == Some(self.serial) || matches!(command, Command::Audio(_)) => {
                self.effects.push_back(Effect::Send(command));
            }
            _ => {}
        }
    }

    pub fn event(&mut self, serial: Serial, event: Event, now: Millis) {
        match (self.phase, event) {
            _ if serial != self.serial => {}
            (Phase::Connecting { .. }, Event::Ready) => {
                self.phase = Phase::Up { since: now };
                self.effects.extend(self.early_audio.drain(..).map(|audio| Effect::Send(Command::Audio(audio))));
                self.report(LinkStatus::Up(self.medium));
            }
            (Phase::Connecting { .. }, Event::Preparing(message) | Event::Error(message)) => {
                self.phase = Phase::Connecting { until: now + PREPARE_LIMIT_MS };
                self.report(LinkStatus::Connecting(Some(message)));
            }
            (Phase::Up { .. }, event) => self.effects.push_back(Effect::Pass(event)),
            _ => {}
        }
    }

    /// Ends the connection from our side.
    pub fn abort(&mut self, why: Closed, now: Millis) {
        self.closed(self.serial, why, now);
    }

    pub fn closed(&mut self, serial: Serial, why: Closed, now: Millis) {
        if serial != self.serial || !self.is_open() {
            return;
        }
        let was_stable = matches!(self.phase, Phase::Up { since } if since + STABLE_MS <= now);
        self.failures = if was_stable { 1 } else { self.failures + 1 };
        let pause = backoff(self.failures, FIRST_BACKOFF_MS, MAX_BACKOFF_MS) * self.rng.u64(80..=120) / 100;
        let after = |pause| Phase::Waiting { until: now + pause };
        self.withhold_latest_turn = matches!(why, Closed::ContentRefused(_));
        let (phase, status) = match why {
            Closed::Expired => {
                (after(if self.failures == 1 { 0 } else { pause }), LinkStatus::Down(Downtime::Passing, None))
            }
            Closed::Dropped(message) => (after(pause), LinkStatus::Down(Downtime::Passing, Some(message))),
            Closed::ContentRefused(message) => (after(pause), LinkStatus::Down(Downtime::Closed, Some(message))),
            Closed::Fatal(message) => (Phase::Halted, LinkStatus::Down(Downtime::Closed, Some(message))),
        };
        self.phase = phase;
        self.early_audio.clear();
        self.effects.push_back(Effect::Disconnect);
        self.report(status);
    }

    pub fn deadline(&self) -> Option<Millis> {
        if let Phase::Connecting { until } | Phase::Waiting { until } = self.phase { Some(until) } else { None }
    }

    pub fn handle_timeout(&mut self, now: Millis) {
        match self.phase {
            Phase::Waiting { .. } => self.connect(now),
            _ => self.abort(Closed::Dropped("The voice service did not answer in time. Trying again.".into()), now),
        }
    }
}
