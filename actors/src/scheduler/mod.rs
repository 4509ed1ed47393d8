//! The `scheduler` actor: admission across owners.

mod machine;

use std::collections::BTreeMap;

pub(crate) use machine::Demand;
use qwenaudio_config::Limits;
use qwenaudio_protocol::ids::OwnerId;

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
    waiting: BTreeMap<OwnerId, Addr<lane::Msg>>,
}

impl Scheduler {
    pub fn new(limits: Limits, store: Store) -> Self {
        Self { admission: Admission::new(limits), store, waiting: BTreeMap::new() }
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
            self.admission.handle(owner, Demand { holding, next: None });
        }
        Ok(())
    }

    async fn handle(&mut self, Msg { owner, demand, lane }: Msg, _: &mut Context<Self>) -> Result<(), Fault> {
        match demand.next {
            Some(_) => self.waiting.insert(owner.clone(), lane),
            None => self.waiting.remove(&owner),
        };
        for (owner, task) in self.admission.handle(owner, demand) {
            if let Some(lane) = self.waiting.remove(&owner) {
                lane.send(lane::Msg::Event(lane::Event::Admitted(task)));
            }
        }
        Ok(())
    }

    fn summary(&self) -> String {
        format!("{} running, {} waiting", self.admission.in_use(), self.admission.waiting())
    }
}
