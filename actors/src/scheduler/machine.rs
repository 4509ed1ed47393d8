//! Which owner's next task may start: first come, first served, within the limits. And when to wake which lane.

use std::collections::BTreeMap;

use qwenaudio_config::Limits;
use qwenaudio_protocol::{
    Millis,
    ids::{OwnerId, TaskId},
};

/// A lane's whole position, so that a lost or repeated one does no harm.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Demand {
    /// Its tasks that count against the limits.
    pub holding: usize,
    /// The task that it could start now.
    pub next: Option<TaskId>,
    /// When its next reminder or scheduled task is due.
    pub due_at: Option<Millis>,
}

struct Position {
    demand: Demand,
    since: u64,
    admitted: bool,
}

pub(super) struct Admission {
    limits: Limits,
    lanes: BTreeMap<OwnerId, Position>,
    arrivals: u64,
}

impl Admission {
    pub fn new(limits: Limits) -> Self {
        Self { limits, lanes: BTreeMap::new(), arrivals: 0 }
    }

    pub fn in_use(&self) -> usize {
        self.lanes.values().map(|lane| lane.demand.holding + usize::from(lane.admitted)).sum()
    }

    pub fn waiting(&self) -> usize {
        self.lanes.values().filter(|lane| lane.demand.next.is_some() && !lane.admitted).count()
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.lanes.values().filter_map(|lane| lane.demand.due_at).min()
    }

    /// Gives the owners for whom a time has come.
    pub fn handle_timeout(&mut self, now: Millis) -> Vec<OwnerId> {
        let due = self
            .lanes
            .iter_mut()
            .filter_map(|(owner, lane)| lane.demand.due_at.take_if(|at| *at <= now).and(Some(owner)));
        due.cloned().collect()
    }

    /// Gives the tasks that may start.
    pub fn handle(&mut self, owner: OwnerId, demand: Demand) -> Vec<(OwnerId, TaskId)> {
        self.arrivals += 1;
        // A lane that asks again has missed its answer, and keeps its place in the line.
        let known = self.lanes.remove(&owner).filter(|lane| lane.demand.next == demand.next);
        if demand != Demand::default() {
            let since = known.map_or(self.arrivals, |lane| lane.since);
            self.lanes.insert(owner, Position { demand, since, admitted: false });
        }
        let room = self.limits.max_concurrent.saturating_sub(self.in_use());
        let mut line: Vec<_> = self.lanes.iter_mut().filter(|(_, lane)| !lane.admitted).collect();
        line.retain(|(_, lane)| lane.demand.holding < self.limits.max_concurrent_per_owner);
        line.sort_by_key(|(_, lane)| lane.since);
        let admit = |(owner, lane): (&OwnerId, &mut Position)| {
            let task = lane.demand.next.clone()?;
            lane.admitted = true;
            Some((owner.clone(), task))
        };
        line.into_iter().filter_map(admit).take(room).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn owners_are_admitted_in_order_of_arrival_within_both_limits() {
        let mut admission = Admission::new(Limits { max_concurrent: 3, ..Limits::default() });
        let steps: [(&str, usize, Option<&str>, &[&str]); 8] = [
            ("a", 2, Some("a3"), &[]),
            ("z", 0, Some("z1"), &["z1"]),
            ("z", 0, Some("z1"), &["z1"]),
            ("y", 0, Some("y1"), &[]),
            ("b", 0, Some("b1"), &[]),
            ("z", 1, None, &[]),
            ("z", 0, Some("z2"), &["y1"]),
            ("a", 0, None, &["b1", "z2"]),
        ];
        for (owner, holding, next, expected) in steps {
            let admitted = admission.handle(owner.into(), Demand { holding, next: next.map(Into::into), due_at: None });
            assert_eq!(admitted.iter().map(|(_, task)| task.as_str()).collect::<Vec<_>>(), expected);
        }
    }
}
