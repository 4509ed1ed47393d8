//! The `outbox` actor: results not yet heard. It leases one batch at a time to a voice.

mod lease;
mod machine;

pub(crate) use lease::Receipt;
pub(crate) use machine::{Batch, Event, LeaseId};
use qwenaudio_protocol::{
    Millis,
    ids::{OwnerId, TaskId},
};

use self::{
    lease::{Lease, LeaseActor},
    machine::{Effect, Outbox},
};
use crate::{
    gateway::Services,
    lane, owner,
    records::Notice,
    store::{Durability, Write},
    supervision::{ActorId, Addr, Behavior, Context, Exit, Fault, Kind, Reply},
    voice,
};

pub(crate) enum Msg {
    Event(Event),
    Reload,
    Claim {
        voice: Addr<voice::Msg>,
        heard: Vec<TaskId>,
        reply: Reply<Option<Offer>>,
    },
    /// This voice session has ended or restarted.
    VoiceLost(ActorId),
    LeaseFailed(ActorId),
}

pub(crate) struct Offer {
    pub batch: Batch,
    /// Where receipts go.
    pub lease: Addr<Receipt>,
}

struct Held {
    id: LeaseId,
    lease: Addr<Receipt>,
    voice: Addr<voice::Msg>,
}

/// However a lease ends, even with the outbox, the voice must not go on saying what nobody will record.
impl Drop for Held {
    fn drop(&mut self) {
        self.voice.send(voice::Msg::Input(voice::Input::LeaseEnded(self.id)));
    }
}

pub(crate) struct OutboxActor {
    id: OwnerId,
    outbox: Outbox,
    services: Services,
    owner: Addr<owner::Msg>,
    held: Option<Held>,
}

impl OutboxActor {
    pub fn new(id: OwnerId, services: Services, owner: Addr<owner::Msg>) -> Self {
        Self { id, outbox: Outbox::new(services.limits), services, owner, held: None }
    }

    fn lease(&mut self, voice: Addr<voice::Msg>, heard: &[TaskId], ctx: &mut Context<Self>) -> Option<Offer> {
        let id = LeaseId(self.services.ids.number());
        let batch = self.outbox.claim(id, heard, ctx.now())?;
        let until = ctx.now().saturating_add(self.services.limits.ack_timeout_ms);
        let (lease, outbox) = (Lease::new(batch.is_recap || batch.results.len() == 1, until), ctx.addr().clone());
        let name = format!("{} of {}", if batch.is_recap { "recap" } else { "batch" }, batch.results.len());
        let lease = ctx.supervise(name, move || LeaseActor { id, lease, outbox: outbox.clone() });
        self.held = Some(Held { id, lease: lease.clone(), voice });
        Some(Offer { batch, lease })
    }

    async fn perform(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        while let Some(effect) = self.outbox.poll() {
            match effect {
                Effect::Save(notices) => {
                    let put = |notice: &Notice| Write::put(&[self.id.as_str(), notice.task.as_str()], notice.clone());
                    match self.services.store.commit(notices.iter().map(put).collect(), Durability::Synced).await {
                        Ok(()) => self.outbox.saved(),
                        Err(_) => self.outbox.not_saved(ctx.now()),
                    }
                }
                Effect::Show(task, state) => {
                    self.owner.send(owner::Msg::Lane(lane::Msg::Event(lane::Event::Notice(task, state))));
                }
                Effect::Nudge(session) => self.owner.send(owner::Msg::ResultsDue(session)),
                Effect::EndLease => {
                    if let Some(held) = self.held.take() {
                        ctx.stop(held.lease.id());
                    }
                }
            }
        }
        Ok(())
    }
}

impl Behavior for OutboxActor {
    type Msg = Msg;
    const KIND: Kind = Kind::Outbox;

    async fn start(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        self.handle(Msg::Reload, ctx).await
    }

    async fn handle(&mut self, msg: Msg, ctx: &mut Context<Self>) -> Result<(), Fault> {
        match msg {
            Msg::Event(event) => self.outbox.handle(event, ctx.now()),
            Msg::Reload => {
                for notice in self.services.store.load::<Notice>(&[self.id.as_str()]).await? {
                    self.outbox.add(notice);
                }
                self.outbox.handle(Event::AudienceChanged, ctx.now());
            }
            Msg::Claim { voice, heard, reply } => {
                if let Err(Some(offer)) = reply.send(self.lease(voice, &heard, ctx)) {
                    offer.lease.send(Receipt::Unused);
                }
            }
            // Through the lease, behind the receipts that the voice sent before it went.
            Msg::VoiceLost(voice) => {
                if let Some(held) = self.held.as_ref().filter(|held| held.voice.id() == voice) {
                    held.lease.send(Receipt::Lost);
                }
            }
            // Through the mailbox, behind the verdicts that the lease sent before it failed.
            Msg::LeaseFailed(lease) => {
                if let Some(held) = self.held.as_ref().filter(|held| held.lease.id() == lease) {
                    ctx.addr().send(Msg::Event(Event::LeaseLost(held.id)));
                }
            }
        }
        self.perform(ctx).await
    }

    fn deadline(&self) -> Option<Millis> {
        self.outbox.deadline()
    }

    async fn timeout(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        self.outbox.handle_timeout(ctx.now());
        self.perform(ctx).await
    }

    fn child_exited(child: ActorId, exit: Exit) -> Option<Msg> {
        (exit == Exit::Abandoned).then_some(Msg::LeaseFailed(child))
    }

    fn summary(&self) -> String {
        format!("{} unheard", self.outbox.len())
    }
}
