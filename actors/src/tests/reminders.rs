//! Reminders and scheduled tasks.

use qwenaudio_config::Limits;
use qwenaudio_protocol::{
    realtime::Purpose,
    task::{Schedule, TaskStatus},
};
use serde_json::{Value, json};

use super::world::{Caller, EPOCH, OWNER, World, pass};

const HOUR: u64 = 3_600_000;

async fn schedule(caller: &mut Caller, arguments: Value) -> Value {
    caller.use_tool("Later, please", "schedule_reminder", arguments).await
}

/// Each task's status and the hours from the start to its time, in order of time.
async fn agenda(world: &World) -> Vec<(u64, TaskStatus)> {
    let tasks = world.gateway.tasks(&OWNER.into()).await.unwrap();
    let timed =
        tasks.iter().filter_map(|task| task.schedule.map(|Schedule::At { at, .. }| ((at - EPOCH) / HOUR, task.status)));
    let mut agenda: Vec<_> = timed.collect();
    agenda.sort_by_key(|(hours, _)| *hours);
    agenda
}

#[tokio::test(start_paused = true)]
async fn a_reminder_is_said_on_time_whatever_fails_and_needs_no_agent() {
    for failure in ["scheduler", "lane", "owner", "power"] {
        let mut world = World::new().await;
        world.parts.backend = None;
        world.cut_power(0).await;
        let output =
            schedule(&mut world.caller().await, json!({"reminder": "tea", "execute_at": "2030-03-08T08:00"})).await;
        assert_eq!(output["execute_at"], "2030-03-08T08:00:00-05:00");
        if failure == "power" {
            world.cut_power(0).await
        } else {
            world.crash(failure).await
        }
        let mut caller = world.caller().await;
        assert_eq!(caller.asked_within(EPOCH + HOUR - world.parts.clock.now() - 10).await, None, "{failure}");
        let Some(Purpose::Announce(said)) = caller.asked_within(20).await else { panic!("{failure}") };
        assert_eq!(said[0].outcome.as_deref(), Some("tea"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_series_recurs_across_daylight_saving_fires_once_when_overdue_and_is_cancelled_by_its_first_id() {
    let mut world = World::new().await;
    let daily = json!({"reminder": "stretch", "execute_at": "2030-03-08T08:00", "recurrence": "daily"});
    let first = schedule(&mut world.caller().await, daily).await["task_id"].take();
    pass(2 * HOUR).await;
    assert_eq!(agenda(&world).await, [(1, TaskStatus::Completed), (25, TaskStatus::Scheduled)]);
    world.cut_power(80 * HOUR).await;
    assert_eq!(
        agenda(&world).await,
        [(1, TaskStatus::Completed), (25, TaskStatus::Completed), (96, TaskStatus::Scheduled)]
    );

    let mut caller = world.caller().await;
    assert!(matches!(caller.asked_within(10).await, Some(Purpose::Announce(said)) if said.len() == 2));
    caller.oblige_in_full("Stretch.").await;
    assert_eq!(caller.use_tool("Stop all", "cancel_agent_task", json!({"all": true})).await["tasks"], json!([]));
    let listed = caller.use_tool("What is set?", "get_agent_task_status", json!({"list_all": true})).await;
    assert_eq!(listed["tasks"][0]["execute_at"], "2030-03-12T08:00:00-04:00");
    let cancelled = caller.use_tool("No more", "cancel_agent_task", json!({"task_id": first})).await;
    assert_eq!(cancelled["tasks"][0]["task_status"], "cancelled");
    assert_eq!(caller.asked_within(48 * HOUR).await, None);
}

#[tokio::test(start_paused = true)]
async fn a_scheduled_task_joins_the_back_of_the_queue_and_its_runs_do_not_pile_up() {
    let mut world = World::with(Limits { progress_check_ms: 0, ..Limits::default() }).await;
    let mut caller = world.caller().await;
    schedule(&mut caller, json!({"reminder": "nightly", "type": "task", "delay_seconds": 3600, "recurrence": "daily"}))
        .await;
    let (first, second) = (caller.request("first").await, caller.request("second").await);
    drop(caller);
    pass(HOUR).await;
    world.end(&first, Ok("done")).await;
    world.end(&second, Ok("done")).await;
    assert_eq!(world.started().await, ["first", "second", "nightly"]);
    pass(24 * HOUR).await;
    assert_eq!(agenda(&world).await, [(1, TaskStatus::Running), (25, TaskStatus::Failed), (48, TaskStatus::Scheduled)]);
}

#[tokio::test(start_paused = true)]
async fn reminders_are_capped_and_a_bad_one_changes_nothing() {
    let world = World::with(Limits { max_scheduled_per_owner: 2, ..Limits::default() }).await;
    let mut caller = world.caller().await;
    let response = caller.say("Remind me a few times").await;
    for (arguments, expected) in [
        (json!({"reminder": "water"}), "invalid_time"),
        (json!({"reminder": "water", "delay_seconds": 60, "recurrence": "hourly"}), "invalid_call"),
        (json!({"reminder": "water", "execute_at": "2030-03-08T09:00"}), "scheduled"),
        (json!({"reminder": "water", "execute_at": "2030-03-08T09:00"}), "duplicate"),
        (json!({"reminder": "water", "execute_at": "2030-03-08T10:00"}), "scheduled"),
        (json!({"reminder": "water", "execute_at": "2030-03-08T11:00"}), "queue_full"),
    ] {
        let output = json!(caller.call(&response, "schedule_reminder", arguments).await);
        assert_eq!(output.get("error_code").unwrap_or(&output["status"]), expected);
    }
    assert_eq!(agenda(&world).await.len(), 2);
}
