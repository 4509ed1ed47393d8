//! What really happened in a simulation, and the invariants that the gateway's behaviour is held to.

use std::collections::{BTreeMap, BTreeSet};

use qwenaudio_protocol::{
    backend::{Consent, TaskRef},
    ids::{OwnerId, QuestionId, TaskId},
    task::{Delivery, Task, TaskStatus},
};

use crate::tests::world::Run;

#[derive(Default)]
pub struct Ledger {
    seed: u64,
    steps: Vec<String>,
    /// Tasks that somebody has been told of.
    pub accepted: BTreeSet<TaskId>,
    pub delegated: BTreeSet<TaskId>,
    pub questions: BTreeMap<QuestionId, TaskRef>,
    /// Those to which their owner really said yes.
    pub allowed: BTreeSet<QuestionId>,
    /// Results that were played out or shown, in full or as a recap.
    pub received: BTreeSet<TaskId>,
    /// Results that had begun to play.
    pub begun: BTreeSet<TaskId>,
    /// A receipt that could not be written is lost with the power.
    pub disk_has_failed: bool,
    spoken_in_full: BTreeSet<TaskId>,
    ends: BTreeMap<TaskId, TaskStatus>,
    grants: usize,
}

impl Ledger {
    pub fn new(seed: u64) -> Self {
        let mut ledger = Self::default();
        ledger.seed = seed;
        ledger
    }

    pub fn note(&mut self, step: String) {
        self.steps.push(step);
    }

    pub fn coverage(&self) -> [usize; 3] {
        [self.ends.len(), self.received.len(), self.grants]
    }

    pub fn check_start(&mut self, runs: &[Run], new: usize) {
        let work = &runs[new].work;
        self.note(format!("{} starts", work.task.id));
        if work.reattach {
            return assert!(self.delegated.contains(&work.task.id), "{} was never delegated", work.task.id);
        }
        for earlier in runs[..new].iter().filter(|run| run.work.task.owner == work.task.owner) {
            let task = &earlier.work.task;
            assert_ne!(*task, work.task, "it runs twice");
            assert!(
                !earlier.is_open() || self.delegated.contains(&task.id),
                "{} starts beside {}",
                work.task.id,
                task.id
            );
        }
    }

    /// `listed` is one owner's tasks in the order in which they were accepted.
    pub fn check_order(runs: &[Run], listed: &[TaskId]) {
        let started = runs.iter().filter(|run| !run.work.reattach);
        let places = started.filter_map(|run| listed.iter().position(|task| *task == run.work.task.id));
        assert!(places.is_sorted(), "tasks start out of order");
    }

    pub fn check_consents(&mut self, consents: &[(QuestionId, Consent)]) {
        let mut answered = BTreeSet::new();
        for (id, consent) in consents {
            assert!(answered.insert(id), "{id} is answered twice");
            assert!(*consent != Consent::AllowOnce || self.allowed.contains(id), "{id} is granted without the user");
        }
        self.grants = consents.iter().filter(|(_, consent)| *consent == Consent::AllowOnce).count();
    }

    /// For each sight of a task, by a client or over the API.
    pub fn check_task(&mut self, viewer: &OwnerId, task: &Task) {
        assert_eq!(task.owner_id, *viewer, "one owner sees another's task");
        if task.status.has_ended() {
            assert_eq!(*self.ends.entry(task.id.clone()).or_insert(task.status), task.status, "{} ends twice", task.id);
        }
        match task.notification_outcome {
            Some(Delivery::Heard) => assert!(self.received.contains(&task.id), "{} counts as heard, unheard", task.id),
            Some(Delivery::Dismissed) => assert!(self.begun.contains(&task.id), "{} is dismissed unbegun", task.id),
            None => {}
        }
    }

    pub fn check_spoken_in_full(&mut self, task: &TaskId) {
        assert!(self.spoken_in_full.insert(task.clone()) || self.disk_has_failed, "{task} is spoken in full twice");
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let last = &self.steps[self.steps.len().saturating_sub(80)..];
            println!("{}\nRun this again with SIMULATION_SEEDS={}..{}", last.join("\n"), self.seed, self.seed + 1);
        }
    }
}
