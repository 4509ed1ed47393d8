//! The `gateway` actor, at the top of the tree. It starts owners when they are wanted and stops idle ones.

use std::collections::{BTreeMap, BTreeSet};

use qwenaudio_protocol::{Millis, ids::OwnerId, presence::SuspendRequest};

use super::{
    Parts, Services,
    holds::{HoldChange, Holds},
};
use crate::{
    backend::{self, Backend},
    history, lane,
    owner::{self, OwnerActor},
    records::{ActiveTask, TaskRecord},
    scheduler::Scheduler,
    store::{Durability, Record, Store},
    supervision::{ActorId, Addr, Behavior, Context, Exit, Fault, Kind, Reply},
};

const MAX_OWNERS: usize = 4096;
const FIRST_SWEEP_MS: Millis = 60_000;
const SWEEP_MS: Millis = 600_000;
/// Owners who stay away are started this often, so that their tasks expire too.
const SWEEPS_PER_RETENTION: u64 = 6;

pub(super) enum Msg {
    Services(Reply<Services>),
    /// None if there are too many.
    Owner(OwnerId, Reply<Option<Addr<owner::Msg>>>),
    Wake(BTreeSet<OwnerId>),
    Idle(OwnerId),
    Hold(HoldChange, SuspendRequest, lane::Outcome<()>),
    ChildExited(ActorId, Exit),
    Shutdown,
    Quit,
}

struct Resident {
    addr: Addr<owner::Msg>,
    wanted_at: Millis,
}

pub(super) struct Root {
    parts: Parts,
    services: Option<Services>,
    owners: BTreeMap<OwnerId, Resident>,
    holds: Holds,
    sweeps: u64,
    sweep_at: Millis,
}

async fn owners_of<R: Record>(store: &Store) -> BTreeSet<OwnerId> {
    let paths = store.paths::<R>(&[]).await.unwrap_or_default();
    paths.into_iter().filter_map(|path| path.into_iter().next()).map(Into::into).collect()
}

impl Root {
    pub fn new(parts: Parts) -> Self {
        let sweep_at = parts.clock.now() + FIRST_SWEEP_MS;
        Self { parts, services: None, owners: BTreeMap::new(), holds: Holds::default(), sweeps: 0, sweep_at }
    }

    fn owner(&mut self, id: OwnerId, ctx: &mut Context<Self>) -> Option<&mut Resident> {
        let has_room = self.owners.len() < MAX_OWNERS || self.owners.contains_key(&id);
        let services = self.services.clone().filter(|_| has_room)?;
        Some(self.owners.entry(id.clone()).or_insert_with(|| {
            let addr = ctx.supervise(id.to_string(), move || OwnerActor::new(id.clone(), services.clone()));
            Resident { addr, wanted_at: 0 }
        }))
    }

    fn publish_holds(&self) {
        if let Some(services) = &self.services {
            services.suspension.store(self.holds.view().into());
            self.owners.values().for_each(|resident| resident.addr.send(owner::Msg::SuspensionChanged));
        }
    }

    fn child_exited(&mut self, child: ActorId, exit: Exit, now: Millis) {
        let Some(services) = &self.services else { return };
        if [services.scheduler.id(), services.backend.id()].contains(&child) {
            for Resident { addr, .. } in self.owners.values() {
                addr.send(owner::Msg::Lane(lane::Msg::Event(lane::Event::Resync)));
            }
        } else if exit == Exit::Abandoned {
            self.owners.retain(|_, resident| resident.addr.id() != child);
            self.sweep_at = self.sweep_at.min(now + FIRST_SWEEP_MS);
        }
    }
}

impl Behavior for Root {
    type Msg = Msg;
    const KIND: Kind = Kind::Gateway;

    async fn start(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let Parts {
            limits,
            storage,
            realtime,
            wake,
            notify,
            backend: factory,
            documents,
            extractor,
            toolbox,
            clock,
            ids,
        } = self.parts.clone();
        let (store, has_agent) = (Store::start(ctx, storage), factory.is_some());
        let lent = store.clone();
        let scheduler = ctx.supervise("scheduler", move || Scheduler::new(limits, lent.clone()));
        let lent = (store.clone(), ids.clone());
        let backend =
            ctx.supervise("backend", move || Backend::new(factory.clone(), lent.0.clone(), clock, lent.1.clone()));
        let (boot, lent) = (ids.next().to_string(), store.clone());
        self.services = Some(Services {
            limits,
            clock,
            ids,
            boot,
            store,
            realtime,
            wake,
            notify,
            suspension: Default::default(),
            documents,
            extractor,
            toolbox,
            has_agent,
            backend,
            scheduler,
        });
        ctx.spawn(async move { Some(Msg::Wake(owners_of::<ActiveTask>(&lent).await)) });
        Ok(())
    }

    async fn handle(&mut self, msg: Msg, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let now = ctx.now();
        match msg {
            Msg::Services(reply) => drop(reply.send(self.services.clone().ok_or("it has not started")?)),
            Msg::Owner(id, reply) => {
                let addr = self.owner(id, ctx).map(|resident| {
                    resident.wanted_at = now;
                    resident.addr.clone()
                });
                let _ = reply.send(addr);
            }
            Msg::Wake(owners) => owners.into_iter().for_each(|id| _ = self.owner(id, ctx)),
            // Every way in leads through here, so an owner that nobody has wanted lately is still idle.
            Msg::Idle(id) if self.owners.get(&id).is_some_and(|it| it.wanted_at + FIRST_SWEEP_MS <= now) => {
                self.owners.remove(&id).into_iter().for_each(|resident| ctx.stop(resident.addr.id()));
            }
            Msg::Idle(_) => {}
            Msg::Hold(change, request, reply) => {
                let changed = self.holds.change(change, &request, now);
                self.publish_holds();
                let _ = reply.send(changed);
            }
            Msg::ChildExited(child, exit) => self.child_exited(child, exit, now),
            Msg::Shutdown => {
                let Services { backend, store, .. } = self.services.clone().ok_or("it has not started")?;
                ctx.spawn(async move {
                    let _ = backend.ask(backend::Msg::Close).await;
                    let _ = store.commit(Vec::new(), Durability::Synced).await;
                    Some(Msg::Quit)
                });
            }
            Msg::Quit => ctx.quit(),
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Millis> {
        Some(self.holds.deadline().map_or(self.sweep_at, |expiry| expiry.min(self.sweep_at)))
    }

    async fn timeout(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        if self.holds.deadline().is_some_and(|expiry| expiry <= ctx.now()) {
            self.holds.expire(ctx.now());
            self.publish_holds();
            return Ok(());
        }
        let Services { store, limits, .. } = self.services.clone().ok_or("it has not started")?;
        let (now, wakes_all) = (ctx.now(), self.sweeps.is_multiple_of(SWEEPS_PER_RETENTION));
        (self.sweep_at, self.sweeps) = (now + SWEEP_MS, self.sweeps + 1);
        for (id, resident) in &self.owners {
            let (id, is_idle) = (id.clone(), resident.addr.request(owner::Msg::IsIdle));
            ctx.spawn(async { (is_idle.await == Ok(true)).then_some(Msg::Idle(id)) });
        }
        ctx.spawn(async move {
            // The store logs a failure, and the next sweep tries again.
            let _ = history::sweep(&store, &limits, now).await;
            let owners =
                if wakes_all { owners_of::<TaskRecord>(&store).await } else { owners_of::<ActiveTask>(&store).await };
            Some(Msg::Wake(owners))
        });
        Ok(())
    }

    fn child_exited(child: ActorId, exit: Exit) -> Option<Msg> {
        Some(Msg::ChildExited(child, exit))
    }

    fn summary(&self) -> String {
        format!("{} owners", self.owners.len())
    }
}
