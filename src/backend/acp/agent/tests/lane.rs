use qwenaudio_protocol::backend::{CANCEL_TIMEOUT_MS, HealthCode};

use super::*;
use crate::backend::acp::prompts::RULES;

#[test]
fn tasks_take_turns_in_one_session_with_no_time_limit() {
    let mut world = World::of("opencode");
    world.submit("one");
    world.submit("two");
    world.wait(86_400_000);
    assert_eq!(world.prompts.len(), 1);
    world.end("one", said("1"));
    assert_eq!((world.turn("two").key, &world.endings["one"]), (world.turn("one").key, &said("1")));
}

#[test]
fn the_rules_are_in_the_prompt_only_where_instructions_do_not_reach_the_model() {
    for (agent, has_rules) in [("opencode", false), ("qwen", true)] {
        let mut world = World::of(agent);
        world.submit("one");
        assert_eq!(world.prompts[0].text.starts_with(RULES), has_rules);
        assert_eq!(world.prompts[0].text == "one", !has_rules);
    }
}

#[test]
fn a_cancel_waits_for_the_agent_unless_the_task_never_reached_it() {
    let mut world = World::of("acp");
    world.submit("one");
    world.submit("two");
    world.cancel("two");
    world.cancel("one");
    world.wait(CANCEL_TIMEOUT_MS - 1);
    assert!(world.turn("one").is_stopped && !world.endings.contains_key("one"));
    world.end("one", Err(BackendError::Cancelled));
    assert!(world.endings.values().eq(&[Err(BackendError::Cancelled), Err(BackendError::Cancelled)]));
    assert_eq!((world.prompts.len(), world.launches.len()), (1, 1));
}

#[test]
fn an_agent_that_does_not_stop_is_replaced_and_its_session_resumed() {
    let mut world = World::of("acp");
    world.submit("one");
    world.cancel("one");
    world.wait(CANCEL_TIMEOUT_MS);
    assert!(world.failure("one").contains("did not stop within 10 s"));
    world.submit("two");
    assert_eq!((world.launches.len(), world.turn("two").role), (2, Role::Coordinator));
}

#[test]
fn a_stuck_process_drains_its_other_work_while_a_stand_in_takes_the_lane() {
    let mut world = World::delegated();
    world.submit("stuck");
    world.cancel("stuck");
    world.wait(CANCEL_TIMEOUT_MS);
    world.submit("next");
    assert_eq!((world.launches.len(), world.turn("next").role), (1, Role::StandIn));
    world.end("next", said("ok"));
    world.end("project work", said("report"));
    assert_eq!((world.launches.len(), world.turn("report").role), (2, Role::Coordinator));
}

#[test]
fn a_stuck_turn_that_ends_after_all_gives_its_session_back() {
    let mut world = World::delegated();
    world.submit("stuck");
    world.cancel("stuck");
    world.wait(CANCEL_TIMEOUT_MS);
    world.end("stuck", said("late"));
    world.end("project work", said("report"));
    assert_eq!((world.launches.len(), world.turn("report").key), (1, world.turn("stuck").key));
}

#[test]
fn commands_left_running_are_ended_with_the_process() {
    let mut world = World::of("codex");
    world.submit("one");
    world.cancel("one");
    world.end_in(world.turn("one").key, Err(BackendError::Cancelled), Aftermath::CommandsLeft);
    assert_eq!((&world.endings["one"], world.launches.len()), (&Err(BackendError::Cancelled), 2));
}

#[test]
fn a_crash_fails_the_open_turn_and_runs_only_what_was_never_sent() {
    let mut world = World::of("acp");
    world.submit("one");
    world.submit("two");
    world.crash();
    assert!(world.failure("one").contains("stopped unexpectedly (signal 9)"));
    world.wait(250);
    assert_eq!((world.prompts.len(), world.turn("two").is_open), (2, true));
}

#[test]
fn a_crash_loop_backs_off_and_then_waits_for_a_task() {
    let mut world = World::of("opencode");
    world.submit("one");
    for _ in 0..3 {
        world.crash();
        world.wait(1000);
    }
    world.wait(3_600_000);
    assert_eq!(world.launches, [0, 250, 1500]);
    let health = world.health.clone().unwrap();
    assert_eq!(health.code, HealthCode::ProcessExited);
    assert!(health.error.unwrap().contains("keeps stopping (signal 9). Run `opencode acp`"));
    world.submit("two");
    assert!(world.turn("two").is_open);
}

#[test]
fn a_start_that_fails_names_the_next_command_and_is_tried_again_for_the_next_task() {
    for (start_fails, open_fails, code, command) in [
        (Some(Trouble::NotInstalled), None, HealthCode::NotInstalled, "`npm install -g opencode-ai`"),
        (Some(Trouble::Silent), None, HealthCode::StartTimeout, "`opencode acp`"),
        (Some(Trouble::Exited("exit status: 1".into())), None, HealthCode::StartFailed, "`opencode acp`"),
        (None, Some(Trouble::NeedsLogin), HealthCode::AuthRequired, "`opencode auth login`"),
    ] {
        let mut world = World { start_fails, open_fails, ..World::of("opencode") };
        world.submit("one");
        world.wait(60_000);
        assert!(world.failure("one").contains(command), "{}", world.failure("one"));
        assert_eq!(world.health, Some(Health { code, error: Some(world.failure("one")) }));
        (world.start_fails, world.open_fails) = (None, None);
        world.submit("two");
        assert_eq!((world.launches.len(), world.prompts.len()), (2, 1));
    }
}

#[test]
fn a_prompt_to_a_forgotten_session_goes_to_a_new_one_once() {
    let mut world = World::of("acp");
    world.submit("one");
    for _ in 0..2 {
        world.end_in(world.turn("one").key, Err(BackendError::Failed("lost".into())), Aftermath::Forgotten);
    }
    assert_eq!((world.prompts.len(), world.failure("one")), (2, "lost".into()));
    assert_ne!(world.prompts[0].key, world.prompts[1].key);
}

#[test]
fn a_process_that_made_room_stays_down_and_a_closed_agent_takes_no_work() {
    let mut world = World::of("acp");
    world.submit("one");
    assert!(!world.machine.is_idle());
    world.end("one", said("1"));
    world.feed(Event::Rest);
    world.wait(60_000);
    assert!(!world.is_up);
    world.submit("two");
    world.feed(Event::Close);
    world.submit("three");
    assert!(!world.is_up && ["two", "three"].iter().all(|task| world.failure(task).contains("shut down")));
}

#[test]
fn an_agent_may_leave_once_it_has_no_process_no_work_and_no_recent_failure() {
    let mut world = World::of("acp");
    assert_eq!(world.machine.leave_time(), Some(60_000), "its first task may still be on the way");
    world.submit("one");
    world.end("one", said("1"));
    assert_eq!(world.machine.leave_time(), None);
    world.feed(Event::Rest);
    assert_eq!(world.machine.leave_time(), Some(0));

    world.start_fails = Some(Trouble::NotInstalled);
    world.wait(1000);
    world.submit("two");
    assert_eq!(world.machine.leave_time(), Some(world.now + 60_000));
    world.submit("three");
    assert_eq!(world.machine.leave_time(), None, "a task waits out the back-off");
}
