//! Whether the assistant is attending: sleep, and other programs' claims on the microphone.
//!
//! Asleep, a session has no connection to its provider, and its audio stays on this machine.

use qwenaudio_protocol::{
    Millis,
    presence::{ActionRequest, ActionResult, ActionStatus, ENTER_SLEEP, Suspension},
    wire::{ClearReason, ConnectionState, ServerEvent, SleepState},
};

use super::{
    io::{Effect, Part},
    machine::Voice,
    replies::Fate,
};

const ACTION_LIMIT_MS: Millis = 5000;

/// What a client can do about sleep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SleepSupport {
    #[default]
    None,
    /// It shows that it is asleep, and can send `wake`.
    State,
    /// It must first agree, by performing an action.
    Action,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Attention {
    #[default]
    Awake,
    /// Sleep begins when the reply in hand is over.
    Drowsy,
    Requested {
        action: String,
        until: Millis,
    },
    Asleep,
}

#[derive(Default)]
pub(super) struct Presence {
    attention: Attention,
    pub support: SleepSupport,
    pub wake_phrase: Option<String>,
    pub is_suspended: bool,
    actions: u64,
}

impl Presence {
    pub fn is_asleep(&self) -> bool {
        self.attention == Attention::Asleep
    }

    pub fn is_attentive(&self) -> bool {
        self.attention == Attention::Awake && !self.is_suspended
    }

    /// The model may not put a session to sleep that nothing would wake.
    pub fn doze(&mut self) -> bool {
        let can_wake = self.wake_phrase.is_some() || self.support != SleepSupport::None;
        if can_wake && self.attention == Attention::Awake {
            self.attention = Attention::Drowsy;
        }
        can_wake
    }

    pub fn stay_awake(&mut self) {
        if self.attention == Attention::Drowsy {
            self.attention = Attention::Awake;
        }
    }

    pub fn deadline(&self) -> Option<Millis> {
        if let Attention::Requested { until, .. } = self.attention { Some(until) } else { None }
    }
}

impl Voice {
    /// Someone other than the client's own controls wants sleep. Asking twice is asking once.
    pub fn request_sleep(&mut self) {
        match self.presence.attention {
            Attention::Requested { .. } | Attention::Asleep => {}
            _ if self.presence.support == SleepSupport::Action => {
                self.presence.actions += 1;
                let action = format!("action_{}_{}", self.now, self.presence.actions);
                let arguments = serde_json::json!({});
                self.tell(ServerEvent::Action(ActionRequest {
                    event_id: action.clone(),
                    name: ENTER_SLEEP.into(),
                    arguments,
                }));
                self.presence.attention = Attention::Requested { action, until: self.now + ACTION_LIMIT_MS };
            }
            _ => self.sleep(),
        }
    }

    pub fn action_done(&mut self, result: &ActionResult) {
        if matches!(&self.presence.attention, Attention::Requested { action, .. } if *action == result.request_event_id)
        {
            if result.status == ActionStatus::Completed { self.sleep() } else { self.fail_to_sleep() }
        }
    }

    fn fail_to_sleep(&mut self) {
        self.presence.attention = Attention::Awake;
        self.show_sleep(
            SleepState::Awake,
            Some("The client did not go to sleep, so the assistant is still listening.".into()),
        );
    }

    pub fn sleep(&mut self) {
        if std::mem::replace(&mut self.presence.attention, Attention::Asleep) == Attention::Asleep {
            return;
        }
        // Whoever sends the assistant to sleep has had enough of what it is saying.
        self.interrupt();
        self.close_link();
        self.effects.push_back(Effect::Asleep(true));
        if self.presence.support == SleepSupport::State {
            self.tell(ServerEvent::ClientState { state: SleepState::Sleeping });
        }
        self.show_connection(ConnectionState::Sleeping, None);
        self.show_sleep(SleepState::Sleeping, None);
    }

    pub fn wake(&mut self) {
        if std::mem::take(&mut self.presence.attention) == Attention::Asleep {
            self.effects.push_back(Effect::Asleep(false));
            self.show_sleep(SleepState::Awake, None);
            if self.part != Part::Observer {
                self.open_link();
            }
        }
    }

    pub fn wake_phrase(&mut self, heard: Result<(), String>) {
        match heard {
            _ if !self.presence.is_asleep() => {}
            Ok(()) => {
                self.show_sleep(SleepState::Detected, None);
                self.wake();
            }
            Err(why) => self.show_sleep(SleepState::Sleeping, Some(why)),
        }
    }

    fn show_sleep(&mut self, state: SleepState, message: Option<String>) {
        self.tell(ServerEvent::Sleep { state, wake_word: self.presence.wake_phrase.clone(), message });
    }

    pub fn suspend(&mut self, suspension: &Suspension) {
        if std::mem::replace(&mut self.presence.is_suspended, suspension.suspended) == suspension.suspended {
            return;
        }
        let Suspension { owner: Some(owner), reason: Some(reason), expires_at: Some(expires_at), .. } =
            suspension.clone()
        else {
            return self.tell(ServerEvent::Resume);
        };
        if self.speaks() {
            self.tell(ServerEvent::PlaybackClear { reason: Some(ClearReason::InputSuspended) });
            self.drop_turn_in_hand();
            self.stop_replies(Fate::Lost, |_| true);
            self.end_speech_with_silence();
        }
        self.tell(ServerEvent::Suspend { owner, reason, expires_at });
    }

    pub fn settle_presence(&mut self) {
        match self.presence.attention {
            Attention::Drowsy if self.replies.iter().next().is_none() && self.unanswered_turn().is_none() => {
                self.request_sleep()
            }
            Attention::Requested { until, .. } if until <= self.now => self.fail_to_sleep(),
            Attention::Asleep if self.has_news() && self.part != Part::Observer && !self.presence.is_suspended => {
                self.wake()
            }
            _ => {}
        }
    }
}
