use proptest::prelude::*;
use qwenaudio_protocol::backend::CANCEL_TIMEOUT_MS;

use super::*;
use crate::backend::acp::tools::Which;

fn open_turn(world: &World, pick: usize) -> Option<Key> {
    let open: Vec<_> = world.prompts.iter().filter(|sent| sent.is_open).collect();
    open.get(pick % open.len().max(1)).map(|sent| sent.key)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 400, ..Default::default() })]

    #[test]
    fn whatever_happens_each_task_runs_at_most_once_and_ends(steps in prop::collection::vec((0..24u8, 0..60usize), 1..120)) {
        let mut world = World { is_held: true, ..World::of("acp") };
        let (mut tasks, mut cancelled) = (Vec::new(), Vec::new());
        for (action, pick) in steps {
            let turn = open_turn(&world, pick);
            match (action, turn) {
                (0..=2, _) => {
                    tasks.push(format!("task {};", tasks.len()));
                    world.submit(&tasks[tasks.len() - 1]);
                }
                (3 | 4, _) if !tasks.is_empty() => {
                    let task = tasks[pick % tasks.len()].clone();
                    world.cancel(&task);
                    cancelled.push((task, world.now + CANCEL_TIMEOUT_MS));
                }
                (5..=7, Some(key)) => world.end_in(key, said("fine"), Aftermath::None),
                (8, Some(key)) => {
                    let aftermath = [Aftermath::None, Aftermath::NeedsLogin, Aftermath::CommandsLeft][pick % 3];
                    world.end_in(key, Err(BackendError::Failed("no".into())), aftermath);
                }
                (9..=11, _) => drop(world.call(start("project"))),
                (12, _) => drop(world.call(ToolCall::Send { session_id: format!("native-{}", pick % 4), prompt: "more".into() })),
                (13, _) => drop(world.call(ToolCall::Cancel(Which::default()))),
                (14, _) if world.is_up && pick < 20 => world.crash(),
                (15, Some(key)) if pick < 20 && world.sessions.contains_key(&key) => {
                    // A session that fails cancels its turn as it is dropped.
                    world.perform(Effect::Stop(key));
                    world.feed(Event::SessionFailed(key));
                }
                (16 | 17, _) => world.wait(pick as Millis * 150),
                _ => world.step(),
            }
            for (task, by) in &cancelled {
                prop_assert!(world.now < *by || world.endings.contains_key(task), "{task} outlived its cancellation");
            }
        }
        world.is_held = false;
        for _ in 0..4 * tasks.len() + 4 {
            world.step();
            world.wait(CANCEL_TIMEOUT_MS);
            open_turn(&world, 0).into_iter().for_each(|key| world.end_in(key, said("fine"), Aftermath::None));
        }
        prop_assert_eq!(world.endings.len(), tasks.len());
        prop_assert!(world.kept.is_empty() && world.replies.values().all(Option::is_some));
        for task in &tasks {
            prop_assert!(world.prompts.iter().filter(|sent| sent.text.ends_with(task)).count() <= 1, "{task} ran twice");
        }
    }
}
