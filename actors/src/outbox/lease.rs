//! The `lease` actor: one attempt to announce one batch. It turns what a voice saw into a verdict.

use qwenaudio_protocol::{Millis, task::Delivery};

use super::{Event, LeaseId};
use crate::supervision::{Addr, Behavior, Context, Fault, Kind};

/// What happened to an announcement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Receipt {
    Started,
    /// Played to its end, or sent as text to a client with no sound.
    Ended,
    /// The user really spoke, typed or pressed interrupt.
    Interrupted,
    Noise,
    Failed,
    /// The socket, the floor or the provider went away.
    Lost,
    /// The floor was taken before anything was asked of the provider.
    Unused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// Not the end: but if the process dies now, the next one owes a recap.
    Begun,
    Delivered(Delivery),
    /// Say it again from the start when the floor is next free.
    Again,
    /// Say it again after a pause.
    Failed,
    /// Some of it was heard, and the rest never will be.
    CutShort,
    Unused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Waiting { until: Millis },
    Playing,
    Over,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Lease {
    phase: Phase,
    /// Whether whoever interrupts it has heard what it is about: true of one result, and of a recap.
    dismissible: bool,
}

impl Lease {
    pub fn new(dismissible: bool, until: Millis) -> Self {
        Self { phase: Phase::Waiting { until }, dismissible }
    }

    fn handle(&mut self, receipt: Receipt) -> Option<Verdict> {
        let verdict = match (self.phase, receipt) {
            (Phase::Over, _) | (Phase::Playing, Receipt::Started) => return None,
            (_, Receipt::Started) => Verdict::Begun,
            (_, Receipt::Ended) => Verdict::Delivered(Delivery::Heard),
            (Phase::Playing, Receipt::Interrupted) if self.dismissible => Verdict::Delivered(Delivery::Dismissed),
            (Phase::Playing, Receipt::Interrupted | Receipt::Lost) => Verdict::CutShort,
            (_, Receipt::Interrupted | Receipt::Noise) => Verdict::Again,
            (_, Receipt::Failed | Receipt::Lost) => Verdict::Failed,
            (_, Receipt::Unused) => Verdict::Unused,
        };
        self.phase = if verdict == Verdict::Begun { Phase::Playing } else { Phase::Over };
        Some(verdict)
    }
}

pub(super) struct LeaseActor {
    pub id: LeaseId,
    pub lease: Lease,
    pub outbox: Addr<super::Msg>,
}

impl Behavior for LeaseActor {
    type Msg = Receipt;
    const KIND: Kind = Kind::Lease;

    async fn handle(&mut self, receipt: Receipt, _: &mut Context<Self>) -> Result<(), Fault> {
        if let Some(verdict) = self.lease.handle(receipt) {
            self.outbox.send(super::Msg::Event(Event::Verdict(self.id, verdict)));
        }
        Ok(())
    }

    /// Only the start is timed. Once it plays, it may be as long as it likes.
    fn deadline(&self) -> Option<Millis> {
        if let Phase::Waiting { until } = self.lease.phase { Some(until) } else { None }
    }

    async fn timeout(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        self.handle(Receipt::Failed, ctx).await
    }

    fn summary(&self) -> String {
        match self.lease.phase {
            Phase::Waiting { .. } => "awaiting playback",
            Phase::Playing => "playing",
            Phase::Over => "over",
        }
        .into()
    }
}

#[cfg(test)]
mod tests {
    use Receipt::*;

    use super::*;

    #[test]
    fn receipts_decide_delivery() {
        let cases: [(bool, &[Receipt], Verdict); 9] = [
            (true, &[Started, Ended, Lost], Verdict::Delivered(Delivery::Heard)),
            (true, &[Started, Interrupted], Verdict::Delivered(Delivery::Dismissed)),
            (false, &[Started, Interrupted], Verdict::CutShort),
            (true, &[Interrupted], Verdict::Again),
            (true, &[Started, Noise], Verdict::Again),
            (true, &[Started, Failed, Ended], Verdict::Failed),
            (true, &[Started, Lost], Verdict::CutShort),
            (true, &[Lost], Verdict::Failed),
            (true, &[Started, Started], Verdict::Begun),
        ];
        for (dismissible, receipts, expected) in cases {
            let mut lease = Lease::new(dismissible, 0);
            assert_eq!(
                receipts.iter().filter_map(|receipt| lease.handle(*receipt)).last(),
                Some(expected),
                "{receipts:?}"
            );
        }
    }
}
