//! The task state machine, its limits, and what survives which failure.

use std::sync::atomic::Ordering::Relaxed;

use qwenaudio_config::Limits;
use qwenaudio_protocol::{
    backend::{BackendError, Update},
    realtime::Purpose,
    task::{Activity, ActivityKind, NotificationStatus, Progress, TaskStatus},
    tools::ToolOutput,
    wire::{ClientEvent, Hello},
};
use serde_json::json;

use super::world::{OWNER, World, pass};

#[tokio::test(start_paused = true)]
async fn delegating_frees_the_lane_and_nothing_else_does() {
    let (mut world, mut caller, first) = World::working().await;
    caller.request("second").await;
    caller.request("third").await;
    assert_eq!(world.started().await, ["build it"]);
    caller.events();
    world.publish(&first, Update::Delegated { title: "Build".into() }).await;
    assert_eq!(world.started().await, ["build it", "second"]);
    world.publish(&first, Update::Finalizing).await;
    world.end(&first, Ok("built")).await;
    assert_eq!(world.started().await, ["build it", "second"]);
    let changes: Vec<_> = caller.events().into_iter().filter(|event| event["task"]["id"] == json!(first)).collect();
    assert_eq!(
        changes.iter().map(|event| &event["type"]).collect::<Vec<_>>(),
        ["task.delegated", "task.finalizing", "task.completed"]
    );
}

#[tokio::test(start_paused = true)]
async fn owners_share_the_gateways_limit_even_across_a_schedulers_failure() {
    let mut world = World::with(Limits { max_concurrent: 1, ..Limits::default() }).await;
    let mut mine = world.caller().await;
    let mut theirs = world.dial("other", "main", Hello { voice_enabled: Some(true), ..Hello::default() });
    theirs.reconnect().await;
    let task = mine.request("mine").await;
    theirs.request("theirs").await;
    world.crash("scheduler").await;
    assert_eq!(world.started().await, ["mine"]);
    world.end(&task, Ok("done")).await;
    assert_eq!(world.started().await, ["mine", "theirs"]);
}

#[tokio::test(start_paused = true)]
async fn each_distinct_objective_of_a_turn_is_one_task() {
    let world = World::new().await;
    let mut caller = world.caller().await;
    let response = caller.say("Do both").await;
    for (objective, status) in
        [("Port it to C", "accepted"), ("Port it to C++", "accepted"), ("port it  to c.", "duplicate"), (" ", "failed")]
    {
        let output = caller.call(&response, "spawn_thinking", json!({"objective": objective})).await;
        assert_eq!(json!(output)["status"], status, "{objective}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_is_confirmed_or_else_fails_and_the_lane_moves_on() {
    for (confirms, status) in [(true, TaskStatus::Cancelled), (false, TaskStatus::Failed)] {
        let (mut world, mut caller, task) = World::working().await;
        caller.request("next").await;
        let output = caller.use_tool("Stop the build", "cancel_agent_task", json!({"task_id": task})).await;
        assert_eq!(output["tasks"][0]["task_status"], "cancelling");
        assert_eq!(world.started().await, ["build it"]);
        assert!(world.runs[0].is_told_to_stop);
        match confirms {
            true => world.end(&task, Err(BackendError::Cancelled)).await,
            false => pass(21_000).await,
        }
        let ended = world.task(&task).await;
        assert_eq!((ended.status, ended.notification_status == NotificationStatus::None), (status, confirms));
        assert_eq!(world.started().await, ["build it", "next"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_panicking_adapter_fails_only_its_task() {
    let (mut world, mut caller, task) = World::working().await;
    caller.request("next").await;
    world.runs[0].finish = None;
    assert_eq!(world.started().await, ["build it", "next"]);
    assert!(world.task(&task).await.error.unwrap().contains("adapter crashed"));
}

#[tokio::test(start_paused = true)]
async fn a_full_disk_refuses_new_work_and_loses_no_result() {
    let (mut world, mut caller, task) = World::working().await;
    world.disk.is_full.store(true, Relaxed);
    let output = caller.use_tool("More", "spawn_thinking", json!({"objective": "more"})).await;
    assert!(output["user_message"].as_str().unwrap().contains("free space"), "{output}");
    world.end(&task, Ok("built")).await;
    world.crash("lane").await;
    assert_eq!((world.task(&task).await.status, caller.asked_within(5000).await), (TaskStatus::Running, None));
    world.disk.is_full.store(false, Relaxed);
    pass(1000).await;
    assert_eq!(world.task(&task).await.result.as_deref(), Some("built"));
    assert_eq!(world.started().await, ["build it"]);
}

#[tokio::test(start_paused = true)]
async fn after_a_restart_only_delegated_work_that_the_backend_vouches_for_goes_on() {
    for (remembers, status) in [(true, TaskStatus::Delegated), (false, TaskStatus::Failed)] {
        let (mut world, mut caller, delegated) = World::working().await;
        world.publish(&delegated, Update::Delegated { title: "Build".into() }).await;
        let others = [caller.request("running").await, caller.request("queued").await];
        world.agent.remembers.store(remembers, Relaxed);
        world.cut_power(0).await;
        assert_eq!(world.task(&delegated).await.status, status);
        for task in &others {
            assert!(world.task(task).await.error.unwrap().contains("restarted"));
        }
        assert_eq!(
            world.runs[2..].iter().map(|run| run.work.reattach).collect::<Vec<_>>(),
            vec![true; remembers.into()]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_chatty_agent_costs_ten_events_a_second_and_is_spoken_of_only_rarely() {
    let (mut world, mut caller, task) = World::working().await;
    caller.events();
    for step in 0..1000 {
        let activity = Activity { id: step.to_string(), status: Progress::Running, kind: ActivityKind::Thinking };
        world.publish(&task, Update::Activity(activity)).await;
    }
    assert_eq!(caller.events().len(), 10);
    assert_eq!(world.task(&task).await.activity.len(), 20);
    assert_eq!(caller.asked_within(295_000).await, None);
    assert!(matches!(caller.asked_within(5000).await, Some(Purpose::Progress(_))));
}

#[tokio::test(start_paused = true)]
async fn an_earlier_file_goes_along_only_when_it_is_named() {
    let mut world = World::new().await;
    let mut caller = world.caller().await;
    let parts =
        serde_json::from_value(json!([{"type": "file", "mime": "text/plain", "url": "https://a.example/a"}])).unwrap();
    caller.does(ClientEvent::Stage { parts }).await;
    let look = caller.say("Look at this").await;
    caller.speak_out(&look, "I see.").await;
    for (refs, files) in [(json!([]), Some(0)), (json!(["input_1", "input_1"]), Some(1)), (json!(["input_2"]), None)] {
        let response = caller.say("Use it").await;
        let output = caller.call(&response, "spawn_thinking", json!({"objective": "use it", "input_refs": refs})).await;
        world.settle().await;
        let run = world.runs.last_mut().filter(|_| matches!(output, Some(ToolOutput::Accepted { .. })));
        assert_eq!(run.as_ref().map(|run| run.work.attachments.len()), files);
        run.into_iter().for_each(|run| run.end(Ok("used")));
    }
}

#[tokio::test(start_paused = true)]
async fn old_tasks_go_but_an_unheard_result_stays_a_week_and_an_idle_owner_leaves_no_actor() {
    const HOUR: u64 = 3_600_000;
    let mut world = World::with(Limits { max_terminal_tasks_per_owner: 2, ..Limits::default() }).await;
    let mut caller = world.caller().await;
    let unheard = caller.request("unheard").await;
    for objective in ["a", "b", "c"] {
        let task = caller.request(objective).await;
        world.gateway.cancel(&OWNER.into(), &task).await.unwrap();
    }
    drop(caller);
    world.end(&unheard, Ok("done")).await;
    for (hours, kept) in [(0, vec!["c", "unheard"]), (25, vec!["unheard"]), (6 * 24, vec![])] {
        pass(hours * HOUR).await;
        let tasks = world.gateway.tasks(&OWNER.into()).await.unwrap();
        assert_eq!(tasks.iter().map(|task| &*task.objective).collect::<Vec<_>>(), kept);
    }
    pass(HOUR).await;
    assert_eq!(world.gateway.actors().await.actors.len(), 4);
    assert_eq!(crate::store::Storage::keys(&*world.disk, "").await, Ok(Vec::new()));
}
