//! The `scheduler` actor: admission across owners, and the times of reminders.

mod machine;

use std::collections::BTreeMap;

pub(crate) use machine::Demand;
use qwenaudio_config::Limits;
use qwenaudio_protocol::{Millis, ids::OwnerId};

use self::machine::Admission;
use crate::{
    lane,
    records::ActiveTask,
    store::Store,
    supervision::{Addr, Behavior, Context, Fault, Kind},
};

pub(crate) struct Msg {
    pub owner: OwnerId,
    pub demand: Demand,
    pub lane: Addr<lane::Msg>,
}

pub(crate) struct Scheduler {
    admission: Admission,
    store: Store,
    lanes: BTreeMap<OwnerId, Addr<lane::Msg>>,
}

impl Scheduler {
    pub fn new(limits: Limits, store: Store) -> Self {
        Self { admission: Admission::new(limits), store, lanes: BTreeMap::new() }
    }

    fn tell(&self, owner: &OwnerId, event: lane::Event) {
        if let Some(lane) = self.lanes.get(owner) {
            lane.send(lane::Msg::Event(event));
        }
    }
}

impl Behavior for Scheduler {
    type Msg = Msg;
    const KIND: Kind = Kind::Scheduler;

    /// Counts what already runs, so that the first lane to speak up is not let in past the limit.
    async fn start(&mut self, _: &mut Context<Self>) -> Result<(), Fault> {
        let mut holding = BTreeMap::<_, usize>::new();
        for task in self.store.load::<ActiveTask>(&[]).await? {
            *holding.entry(task.owner).or_default() += usize::from(lane::holds_a_slot(task.status));
        }
        for (owner, holding) in holding {
            self.admission.handle(owner, Demand { holding, ..Demand::default() });
        }
        Ok(())
    }

    async fn handle(&mut self, Msg { owner, demand, lane }: Msg, _: &mut Context<Self>) -> Result<(), Fault> {
        match demand == Demand::default() {
            true => self.lanes.remove(&owner),
            false => self.lanes.insert(owner.clone(), lane),
        };
        for (owner, task) in self.admission.handle(owner, demand) {
            self.tell(&owner, lane::Event::Admitted(task));
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Millis> {
        self.admission.deadline()
    }

    async fn timeout(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        self.admission.handle_timeout(ctx.now()).iter().for_each(|owner| self.tell(owner, lane::Event::Due));
        Ok(())
    }

    fn summary(&self) -> String {
        format!("{} running, {} waiting", self.admission.in_use(), self.admission.waiting())
    }
}
