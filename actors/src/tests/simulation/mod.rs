//! Seeded simulation: people, providers and an agent do things at random while actors, disks and power fail.
//!
//! `SIMULATION_SEEDS=1000..5000` picks other seeds. A failure prints its seed and its last steps.

mod ledger;
mod person;

use std::{collections::BTreeSet, sync::atomic::Ordering::Relaxed};

use fastrand::Rng;
use qwenaudio_config::Limits;
use qwenaudio_protocol::{
    backend::{BackendError, Update},
    question::Decision,
    task::NotificationStatus,
    wire::Hello,
};

use self::{ledger::Ledger, person::Person};
use super::world::{World, pass, permission, settle};

const OWNERS: [&str; 2] = ["ann", "bob"];
const STEPS: usize = 800;

struct Simulation {
    rng: Rng,
    world: World,
    people: Vec<Person>,
    ledger: Ledger,
}

impl Simulation {
    async fn step(&mut self) {
        match self.rng.u32(..100) {
            0..52 => {
                self.rng.choice(&mut self.people).into_iter().for_each(|it| it.proceed(&mut self.rng, &mut self.ledger))
            }
            52..66 => {
                self.rng.choice(&mut self.people).into_iter().for_each(|it| it.act(&mut self.rng, &mut self.ledger))
            }
            66..74 => self.agent_acts(),
            74..76 => self.press_a_button(),
            76 => self.come_or_go(),
            77..81 => self.fail().await,
            _ => {
                let ms = if self.rng.u8(..20) == 0 { 13_000 } else { [10, 400, 400, 1500][self.rng.usize(..4)] };
                self.ledger.note(format!("{ms} ms pass"));
                self.run_for(ms).await;
            }
        }
        // Often the next step comes while the actors are still busy with this one.
        if self.rng.bool() {
            self.run_for(1).await;
        } else {
            for _ in 0..self.rng.usize(..6) {
                tokio::task::yield_now().await;
            }
        }
    }

    async fn run_for(&mut self, ms: u64) {
        settle().await;
        self.observe();
        if ms > 1 {
            pass(ms).await;
            self.observe();
        }
    }

    /// Only when the actors are at rest.
    fn observe(&mut self) {
        while let Some(call) = self.world.take_call() {
            call.into_iter().for_each(|run| self.ledger.check_start(&self.world.runs, run));
        }
        self.ledger.check_consents(&self.world.consents);
        self.people.iter_mut().for_each(|person| person.observe(&mut self.ledger));
    }

    fn agent_acts(&mut self) {
        let open: Vec<_> = self.world.runs.iter_mut().filter(|run| run.is_open()).collect();
        let Some(run) = self.rng.choice(open) else { return };
        let (task, act) = (run.work.task.clone(), self.rng.u32(..10));
        self.ledger.note(format!("the agent does {act} on {}", task.id));
        let publish = |update| self.world.agent.listeners.publish(&task, update);
        match act {
            _ if run.is_told_to_stop && act < 4 => run.end(Err(BackendError::Cancelled)),
            0 | 1 => run.end(Ok("done")),
            2 => run.end(Err(BackendError::Failed("broken".into()))),
            3..9 => {
                let id = format!("p{}", self.ledger.questions.len());
                self.ledger.questions.insert(id.as_str().into(), task.clone());
                publish(Update::Asked(permission(&task.id, &id)));
            }
            _ if self.ledger.delegated.insert(task.id.clone()) => publish(Update::Delegated { title: "far".into() }),
            _ => publish(Update::Finalizing),
        }
    }

    fn press_a_button(&mut self) {
        let (gateway, owner) = (self.world.gateway.clone(), OWNERS[self.rng.usize(..OWNERS.len())].into());
        if self.rng.bool() {
            let Some((id, task)) = self.rng.choice(self.ledger.questions.clone()) else { return };
            self.ledger.note(format!("{owner} allows {id}"));
            self.ledger.allowed.extend((task.owner == owner).then(|| id.clone()));
            tokio::spawn(async move { gateway.decide(&owner, &id, Decision::Once).await });
        } else if let Some(task) = self.rng.choice(&self.ledger.accepted).cloned() {
            self.ledger.note(format!("{owner} cancels {task}"));
            tokio::spawn(async move { gateway.cancel(&owner, &task).await });
        }
    }

    fn come_or_go(&mut self) {
        if self.people.len() > 3 || (self.people.len() > 1 && self.rng.u8(..3) == 0) {
            self.ledger.note("someone vanishes".into());
            self.people.swap_remove(self.rng.usize(..self.people.len()));
        } else {
            let (owner, text_only) = (OWNERS[self.rng.usize(..OWNERS.len())], self.rng.u8(..4) == 0);
            self.join(owner, text_only);
        }
    }

    fn join(&mut self, owner: &str, text_only: bool) {
        self.ledger.note(format!("{owner} joins, text only: {text_only}"));
        let hello =
            Hello { voice_enabled: Some(true), takeover: Some(true), text_only: Some(text_only), ..Hello::default() };
        self.people.push(Person::new(self.world.dial(owner, ["main", "other"][self.rng.usize(..2)], hello)));
    }

    async fn fail(&mut self) {
        match self.rng.u32(..30) {
            0 => {
                self.ledger.note("the power fails".into());
                self.people.clear();
                self.world.agent.remembers.store(self.rng.bool(), Relaxed);
                self.world.cut_power(0).await;
                OWNERS.iter().for_each(|owner| self.join(owner, false));
            }
            _ if self.world.disk.is_full.swap(false, Relaxed) => self.ledger.note("the disk has room again".into()),
            1 | 2 => {
                self.world.disk.is_full.store(true, Relaxed);
                self.ledger.note("the disk is full".into());
                self.ledger.disk_has_failed = true;
            }
            _ => {
                let actors = self.world.gateway.actor_ids();
                let actor = &actors[self.rng.usize(1..actors.len())];
                self.ledger.note(format!("{actor} crashes"));
                self.world.gateway.crash(actor);
            }
        }
    }

    /// Once nothing fails and someone listens, all work ends, all is told, and no actor is left over.
    async fn drain(&mut self) {
        self.ledger.note("all is well again".into());
        self.world.disk.is_full.store(false, Relaxed);
        self.run_for(5000).await;
        for owner in OWNERS {
            if !self.people.iter().any(|person| person.listens_for(owner)) {
                self.join(owner, false);
            }
        }
        for _ in 0..300 {
            self.world.runs.iter_mut().for_each(|run| run.end(Ok("done")));
            for _ in 0..3 {
                self.people.iter_mut().for_each(|person| person.behave(&mut self.ledger));
                self.run_for(1).await;
            }
            self.run_for(500).await;
        }
        let mut listed = BTreeSet::new();
        for owner in OWNERS {
            let tasks = self.world.gateway.tasks(&owner.into()).await.unwrap();
            Ledger::check_order(&self.world.runs, &tasks.iter().rev().map(|task| task.id.clone()).collect::<Vec<_>>());
            for task in tasks {
                self.ledger.check_task(&owner.into(), &task);
                let is_told =
                    !matches!(task.notification_status, NotificationStatus::Pending | NotificationStatus::Delivering);
                assert!(
                    task.status.has_ended() && is_told,
                    "{} is stuck: {:?}, {:?}",
                    task.id,
                    task.status,
                    task.notification_status
                );
                listed.insert(task.id);
            }
        }
        assert!(self.ledger.accepted.iter().all(|task| listed.contains(task)), "an accepted task is lost");
        let actors = self.world.gateway.actors().await.actors;
        assert_eq!(actors.len(), 4 + 4 * OWNERS.len() + 2 * self.people.len(), "{actors:#?}");
    }
}

/// Gives how many tasks, deliveries and grants it got to check.
fn simulate(seed: u64) -> [usize; 3] {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let mut rng = Rng::with_seed(seed);
        let world = World::with(Limits { max_concurrent: rng.usize(1..4), ..Limits::default() }).await;
        let mut simulation = Simulation { rng, world, people: Vec::new(), ledger: Ledger::new(seed) };
        OWNERS.iter().for_each(|owner| simulation.join(owner, false));
        for _ in 0..STEPS {
            simulation.step().await;
        }
        simulation.drain().await;
        simulation.ledger.coverage()
    })
}

#[test]
fn every_invariant_holds_whatever_fails() {
    let seeds = std::env::var("SIMULATION_SEEDS").unwrap_or("0..200".into());
    let (first, end) = seeds.split_once("..").expect("SIMULATION_SEEDS is a range such as 7..8");
    let seeds = first.parse().unwrap()..end.parse().unwrap();
    let checked = seeds.map(simulate).fold([0; 3], |sum, run| std::array::from_fn(|kind| sum[kind] + run[kind]));
    println!("tasks, deliveries and grants checked: {checked:?}");
    assert!(checked[0] > 0, "nothing happened");
}

#[test]
fn a_seed_always_gives_the_same_run() {
    (0..5).for_each(|seed| assert_eq!(simulate(seed), simulate(seed)));
}
