use qwenaudio_protocol::backend::CANCEL_TIMEOUT_MS;

use super::*;
use crate::backend::acp::{
    agent::delegation::{MAX_PROJECTS, RECALL_MS, WITNESS_MS},
    tools::Which,
};

const RECALL: &str = "end your turn.";

fn send(session: &str) -> ToolCall {
    ToolCall::Send { session_id: session.into(), prompt: "more work".into() }
}

/// How many of the next two tasks' prompts mention the cancelled project.
fn times_told(world: &mut World) -> usize {
    let told = ["a-task", "b-task"].map(|task| {
        world.submit(task);
        world.end(task, said("ok"));
        world.turn(task).text.contains("cancelled the delegated work \"Port\"")
    });
    told.into_iter().filter(|told| *told).count()
}

#[test]
fn the_lane_is_freed_when_the_turn_ends_and_the_result_waits_for_the_coordinator() {
    let mut world = World::of("acp");
    world.submit("port");
    assert_eq!(world.result_of(start("project work")).unwrap()["status"], "started");
    assert_eq!(world.updates, []);
    world.end("port", Err(BackendError::Failed("no answer".into())));
    assert_eq!(world.updates, [Update::Delegated { title: "Port".into() }]);
    world.submit("other");
    world.end("project work", said("report"));
    assert_eq!((world.prompts.len(), world.updates.last()), (3, Some(&Update::Finalizing)));
    world.end("other", said("ok"));
    assert!(world.result_of(start("again")).is_err());
    world.end("report", said("Ported in native-2."));
    assert_eq!((&world.endings["port"], world.kept.len()), (&said("Ported in …."), 0));
}

#[test]
fn a_project_may_finish_before_the_turn_that_started_it() {
    let mut world = World::of("acp");
    world.submit("port");
    world.result_of(start("project work")).unwrap();
    world.end("project work", said("report"));
    world.end("port", said("Started."));
    assert_eq!(world.updates, [Update::Delegated { title: "Port".into() }, Update::Finalizing]);
}

#[test]
fn a_finished_project_is_delivered_whatever_happens_to_its_last_step() {
    let finalizing = || {
        let mut world = World::delegated();
        world.end("project work", said("report"));
        world
    };
    let (mut refused, mut crashed, mut closed) = (finalizing(), finalizing(), finalizing());
    refused.end("report", Err(BackendError::Failed("no".into())));
    crashed.crash();
    closed.feed(Event::Close);
    assert_eq!(
        [&refused.endings["port"], &crashed.endings["port"], &Ok(closed.kept["port"].clone())],
        [&said("report"); 3]
    );
}

#[test]
fn a_failed_project_fails_its_task() {
    let mut world = World::delegated();
    world.end("project work", Err(BackendError::Failed("no answer".into())));
    assert_eq!((world.failure("port"), world.prompts.len()), ("no answer".into(), 2));
}

#[test]
fn an_idle_coordinator_cancels_the_project_itself() {
    let mut world = World::delegated();
    world.cancel("port");
    assert!(!world.turn("project work").is_stopped);
    let delegation_id = world.turn(RECALL).text.split('"').nth(3).map(String::from);
    world.result_of(ToolCall::Cancel(Which { delegation_id, session_id: None })).unwrap();
    world.end(RECALL, said("Stopped."));
    assert!(world.turn("project work").is_stopped && world.endings.is_empty());
    world.end("project work", Err(BackendError::Cancelled));
    assert_eq!((world.endings["port"].clone(), times_told(&mut world)), (Err(BackendError::Cancelled), 0));
}

#[test]
fn the_gateway_cancels_when_the_coordinator_is_slow_unwilling_or_busy_and_tells_it_once() {
    let ways: [fn(&mut World); 3] = [
        |world| {
            world.cancel("port");
            world.wait(RECALL_MS);
            world.end(RECALL, Err(BackendError::Cancelled));
        },
        |world| {
            world.cancel("port");
            world.end(RECALL, said("No."));
        },
        |world| {
            world.submit("busy");
            world.cancel("port");
            world.end("busy", said("ok"));
        },
    ];
    for way in ways {
        let mut world = World::delegated();
        way(&mut world);
        assert!(world.turn("project work").is_stopped);
        world.end("project work", Err(BackendError::Cancelled));
        assert_eq!((world.endings["port"].clone(), times_told(&mut world)), (Err(BackendError::Cancelled), 1));
    }
}

#[test]
fn a_project_that_does_not_stop_fails_ten_seconds_after_the_cancel() {
    let mut world = World::delegated();
    world.cancel("port");
    world.wait(CANCEL_TIMEOUT_MS);
    assert!(world.failure("port").contains("did not stop"));
}

#[test]
fn a_coordinator_that_takes_back_its_own_hand_over_answers_the_request() {
    let mut world = World::of("acp");
    world.submit("port");
    world.result_of(start("project work")).unwrap();
    world.result_of(ToolCall::Cancel(Which::default())).unwrap();
    world.end("project work", Err(BackendError::Cancelled));
    world.end("port", said("Did it myself."));
    assert_eq!((&world.endings["port"], world.updates.len()), (&said("Did it myself."), 0));
}

#[test]
fn a_busy_session_takes_no_more_and_an_idle_one_is_continued() {
    let mut world = World::delegated();
    assert!(world.result_of(start("x")).unwrap_err().contains("not the coordinator"));
    world.submit("go on");
    let status = |world: &mut World| {
        world.result_of(ToolCall::Status(Which { session_id: Some("native-2".into()), delegation_id: None })).unwrap()
    };
    assert_eq!(status(&mut world)["status"], "running");
    for busy in ["native-2", "coordinator-1"] {
        assert!(world.result_of(send(busy)).unwrap_err().contains("busy"));
    }
    world.end("project work", Err(BackendError::Failed("no".into())));
    assert_eq!(status(&mut world)["status"], "failed");
    world.result_of(send("native-2")).unwrap();
    assert_eq!(world.turn("more work").key, world.turn("project work").key);
    assert!(world.result_of(start("x")).unwrap_err().contains("already"));
}

#[test]
fn a_session_that_cannot_be_opened_leaves_the_task_with_the_coordinator() {
    let mut world = World::of("acp");
    world.submit("port");
    world.open_fails = Some(Trouble::UnknownSession);
    assert!(world.result_of(send("invented")).unwrap_err().contains("no project session"));
    world.end("port", said("There is none."));
    assert_eq!((&world.endings["port"], world.updates.len()), (&said("There is none."), 0));
}

#[test]
fn running_projects_and_idle_sessions_are_bounded() {
    let mut world = World::of("acp");
    for n in 0..=MAX_PROJECTS {
        world.submit(&format!("task {n}"));
        assert_eq!(world.result_of(start(&format!("project {n}"))).is_ok(), n < MAX_PROJECTS);
        world.end(&format!("task {n}"), said("ok"));
    }
    (0..MAX_PROJECTS).for_each(|n| world.end(&format!("project {n}"), Err(BackendError::Failed("no".into()))));
    assert_eq!(world.sessions.len(), 3);
}

#[test]
fn where_sessions_share_tools_a_call_counts_only_if_the_coordinators_turn_shows_it() {
    let mut world = World::of("opencode");
    world.submit("port");
    let (ours, foreign) = (world.call(start("project work")), world.call(start("from elsewhere")));
    assert_eq!(world.replies[&ours], None);
    world.feed(Event::Report(world.turn("port").key, Report::Calling(start("project work"))));
    world.feed(Event::Report(world.turn("project work").key, Report::Calling(start("from elsewhere"))));
    world.wait(WITNESS_MS);
    assert!(matches!(world.replies[&ours], Some(Ok(_))));
    assert!(matches!(&world.replies[&foreign], Some(Err(why)) if why.contains("not the coordinator")));
}
