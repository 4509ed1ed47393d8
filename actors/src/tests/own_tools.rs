//! The user's own tools: bounded, and never called without the approval that they need.

use qwenaudio_protocol::{
    ids::{QuestionId, TaskId},
    question::Decision,
    realtime::Purpose,
    task::{TaskKind, TaskStatus},
};
use serde_json::{Value, json};

use super::world::{Caller, OWNER, World, pass};

/// The agent is busy with other work, and the user has been asked about a call.
async fn asking(arguments: Value) -> (World, Caller, TaskId, QuestionId) {
    let (world, mut caller, _) = World::working().await;
    let output = caller.use_tool("Lights on.", "mcp__home__switch", arguments).await;
    assert_eq!(output["status"], "authorization_pending");
    let Some(Purpose::Ask(question)) = caller.asked_within(400).await else { panic!("it did not ask") };
    caller.oblige_in_full("Shall I switch it?").await;
    pass(500).await;
    (world, caller, question.task().clone(), question.id().clone())
}

#[tokio::test(start_paused = true)]
async fn a_call_is_bounded_in_form_time_size_and_number() {
    let world = World::new().await;
    let mut caller = world.caller().await;
    let mut look = async |arguments| caller.use_tool("Look.", "mcp__home__look", arguments).await;
    assert_eq!(look(json!({"text": ""})).await, json!({"status": "ok", "content": ""}));
    assert_eq!(look(json!({"text": "\u{1b}[2J token=abc"})).await["content"], "\u{fffd}[2J token=***");
    assert_eq!(look(json!({"text": "猫".repeat(500)})).await["content"], "猫".repeat(21) + "\n[The rest was cut.]");
    assert_eq!(look(json!({"text": "late", "ms": 5000})).await["error_code"], "tool_failed");
    for bad in [json!({}), json!({"text": 1}), json!({"text": "a", "more": 1}), json!({"text": "x".repeat(9000)})] {
        assert_eq!(look(bad).await["error_code"], "invalid_call");
    }
    assert_eq!(caller.use_tool("Go.", "mcp__home__other", json!({})).await["error_code"], "not_found");
    assert_eq!(world.tools.calls.load().len(), 4);

    let response = caller.say("Look again.").await;
    for expected in [Value::Null, Value::Null, json!("too_many_calls")] {
        assert_eq!(
            json!(caller.call(&response, "mcp__home__look", json!({"text": "a"})).await)["error_code"],
            expected
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_for_real_consent_but_not_for_the_agent_and_its_result_is_announced() {
    let (mut world, mut caller, task, question) = asking(json!({"text": "on"})).await;
    let shown = world.task(&task).await;
    assert_eq!(shown.kind, TaskKind::ToolCall);
    assert_eq!(shown.authorization.unwrap().summary, r#"Use switch of home with text: "on""#);
    let allow = json!({"permission_id": question, "decision": "once", "evidence": "go ahead"});
    let doubted = caller.use_tool("No, don't, go ahead", "respond_permission", allow.clone()).await;
    assert_eq!((&doubted["error_code"], world.tools.calls.load().len()), (&json!("consent_not_shown"), 0));

    pass(500).await;
    assert_eq!(caller.use_tool("Yes, go ahead.", "respond_permission", allow).await["status"], "submitted");
    let Some(Purpose::Announce(results)) = caller.asked_within(400).await else { panic!("it was not announced") };
    assert_eq!(results[0].outcome.as_deref(), Some("on"));
    assert_eq!(world.tools.calls.load().len(), 1);
    assert_eq!(world.started().await, ["build it"]);
}

#[tokio::test(start_paused = true)]
async fn any_end_but_an_approval_leaves_the_tool_uncalled() {
    for end in ["reject", "cancel", "silence", "permission", "lane", "owner", "power"] {
        let (mut world, _caller, task, question) = asking(json!({"text": "on"})).await;
        match end {
            "reject" => drop(world.gateway.decide(&OWNER.into(), &question, Decision::Reject).await.unwrap()),
            "cancel" => drop(world.gateway.cancel(&OWNER.into(), &task).await.unwrap()),
            "silence" => pass(600_000).await,
            "power" => world.cut_power(0).await,
            actor => world.crash(actor).await,
        }
        pass(1100).await;
        let _ = world.gateway.decide(&OWNER.into(), &question, Decision::Once).await;
        world.settle().await;
        let expected = if ["reject", "cancel"].contains(&end) { TaskStatus::Cancelled } else { TaskStatus::Failed };
        assert_eq!((world.task(&task).await.status, world.tools.calls.load().len()), (expected, 0), "{end}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_was_made_is_not_said_to_be_cancelled_nor_lost_with_the_backend() {
    let (mut world, _caller, task, question) = asking(json!({"text": "on", "ms": 500})).await;
    world.crash("backend").await;
    world.gateway.decide(&OWNER.into(), &question, Decision::Once).await.unwrap();
    assert_eq!(world.gateway.cancel(&OWNER.into(), &task).await.unwrap().status, TaskStatus::Completed);
}

#[tokio::test(start_paused = true)]
async fn always_spares_later_calls_the_question_until_it_is_revoked() {
    let (world, mut caller, _, question) = asking(json!({"text": "on"})).await;
    world.gateway.decide(&OWNER.into(), &question, Decision::Always).await.unwrap();
    assert!(matches!(caller.asked_within(400).await, Some(Purpose::Announce(_))));
    caller.oblige_in_full("It is on.").await;
    let mut switch = async || caller.use_tool("Lights off.", "mcp__home__switch", json!({"text": "off"})).await;
    assert_eq!(switch().await["content"], "off");
    world.gateway.grants(&OWNER.into(), Some("main".into())).await.unwrap();
    assert_eq!(switch().await["status"], "authorization_pending");
}
