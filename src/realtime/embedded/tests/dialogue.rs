//! What is done and said, whatever the timing.

use qwenaudio_protocol::{
    question::{Decision, Field, FieldKind, InputAction, InputMode, InputRequest},
    tools::{ErrorCode, ToolError},
};
use serde_json::{Value, json};

use super::*;

fn world() -> World {
    World::new(Medium::Speech)
}

#[track_caller]
fn check_exchange(words: &str, call: ToolCall, output: ToolOutput, reply: &str) {
    let mut world = world();
    assert_eq!(world.typed(words).calls(), [call]);
    assert_eq!(world.output(output).respond(Purpose::AfterTools).said(), reply);
}

fn decision(id: &str, decision: Decision, evidence: &str) -> [ToolCall; 1] {
    [ToolCall::RespondPermission { permission_id: id.into(), decision, evidence: evidence.into() }]
}

#[test]
fn time_and_date_are_the_users_own() {
    let now = ToolOutput::Time {
        iso_utc: "2026-03-01T23:05:00Z".into(),
        local_time: "2026-03-02T00:05:00+01:00".into(),
        weekday: "Monday".into(),
        time_zone: "Europe/Paris".into(),
        locale: "en".into(),
    };
    check_exchange("What time is it?", ToolCall::GetCurrentTime {}, now.clone(), "It's 12:05 AM.");
    check_exchange("What's the date?", ToolCall::GetCurrentTime {}, now, "It's Monday, March 2.");
}

#[test]
fn status_tells_of_active_work_or_else_the_latest() {
    let check = |tasks, reply| {
        let call = ToolCall::GetAgentTaskStatus { task_id: None, list_all: true };
        check_exchange("Status?", call, ToolOutput::Tasks { tasks }, reply);
    };
    let failed = task("Deploy.", TaskStatus::Failed, None);
    let running =
        TaskBrief { recent_updates: vec!["Reading `a.rs`".into()], ..task("Lint", TaskStatus::Running, None) };
    check(vec![], "There are no tasks yet.");
    check(vec![failed.clone()], r#"Nothing is running. The task "Deploy" failed."#);
    check(
        vec![task("Test", TaskStatus::Queued, None), running, failed],
        r#"The task "Lint" has been running for 2 minutes. Latest: Reading a.rs. The task "Test" is waiting its turn."#,
    );
}

#[test]
fn a_cancel_claims_no_more_than_has_happened() {
    let cancel = |all| ToolCall::CancelAgentTask { task_id: None, all };
    let stopping = ToolOutput::CancelRequested { tasks: vec![task("Lint", TaskStatus::Cancelling, None)] };
    check_exchange("Cancel that.", cancel(false), stopping, r#"The task "Lint" is being stopped."#);
    let none = ToolOutput::CancelRequested { tasks: vec![] };
    check_exchange("Cancel everything.", cancel(true), none, "There is nothing to cancel.");
}

#[test]
fn a_failed_call_is_explained_and_a_superseded_one_can_be_resumed() {
    let error = ToolError::new(ErrorCode::BackendUnavailable, "No agent is set up.");
    check_exchange("Fix it.", work("Fix it."), ToolOutput::Failed(error), "No agent is set up.");
    let mut world = world();
    world.typed("Fix it.").output(ToolOutput::Superseded).events.clear();
    assert_eq!(world.respond(Purpose::Resume).calls(), [work("Fix it.")]);
    assert_eq!(world.respond(Purpose::Resume).calls(), []);
}

#[test]
fn small_talk_and_stray_answers_call_nothing() {
    for words in ["Hello.", "Thanks!", "Okay.", "Yes.", "No.", "Stop.", "Um", "Help"] {
        assert_eq!(world().typed(words).calls(), [], "{words}");
    }
}

#[test]
fn results_are_short_aloud_and_whole_in_text() {
    let built = task("Build", TaskStatus::Completed, Some("**3 crates** build.\n```\nlog\n```"));
    let failed = task("Deploy", TaskStatus::Failed, Some("No access"));
    let said = |medium, purpose| World::new(medium).respond(purpose).said();
    assert_eq!(
        said(Medium::Speech, Purpose::Announce(vec![built.clone(), failed.clone()])),
        r#"The task "Build" has finished. 3 crates build. The details are on the screen. The task "Deploy" failed. No access."#
    );
    assert!(said(Medium::Text, Purpose::Announce(vec![built])).ends_with("**3 crates** build.\n```\nlog\n```"));
    assert_eq!(
        said(Medium::Speech, Purpose::Recap(vec![failed])),
        r#"The task "Deploy" failed, and the details are on the screen."#
    );
}

#[test]
fn an_answer_goes_to_the_permission_last_asked() {
    for (words, expected) in
        [("Yes.", Decision::Once), ("Always allow it.", Decision::Always), ("No.", Decision::Reject)]
    {
        let mut world = world();
        world.tell(Fact::Question(permission("older")));
        assert_eq!(world.ask(permission("rm *.o")).said(), "The agent wants to run: rm *.o. Shall I let it?");
        assert_eq!(world.typed(words).calls(), decision("rm *.o", expected, words));
    }
}

#[test]
fn a_permission_stays_open_through_doubt_and_other_talk() {
    let mut world = world();
    assert!(world.ask(permission("ls")).typed("Maybe.").said().ends_with("ls. Shall I let it?"));
    assert_eq!(world.typed("What time is it?").calls(), [ToolCall::GetCurrentTime {}]);
    assert_eq!(world.typed("Update the docs.").calls(), [work("Update the docs.")]);
    world.output(ToolOutput::Accepted { task_id: "task".into() }).respond(Purpose::AfterTools);
    assert_eq!(world.typed("Okay, thanks.").calls(), []);
    world.typed("Yes.").output(ToolOutput::Failed(ToolError::new(ErrorCode::ConsentNotShown, "Ask them.")));
    assert!(world.respond(Purpose::AfterTools).said().ends_with("ls. Shall I let it?"));
    assert_eq!(world.typed("Go ahead.").calls(), decision("ls", Decision::Once, "Go ahead."));
}

#[test]
fn a_settled_permission_takes_no_more_answers() {
    let mut world = world();
    world
        .ask(permission("ls"))
        .typed("Yes.")
        .output(ToolOutput::Decided { task_id: "task".into(), decision: Decision::Once });
    assert_eq!(world.typed("Yes.").calls(), []);
    world.ask(permission("pwd")).tell(Fact::Question(permission("pwd").with_status(QuestionStatus::Cancelled)));
    assert_eq!(world.typed("Yes.").calls(), []);
}

#[test]
fn a_command_too_long_to_say_is_not_passed_off_as_whole() {
    assert!(world().ask(permission(&"make && ".repeat(50))).said().contains("There is more"));
}

/// `expected` is the answer's text or values, or else its action; null if the question is still open.
#[track_caller]
fn check_input(mode: &InputMode, words: &str, expected: Value) {
    let (id, task_id, prompt) = ("ask".into(), "task".into(), "Which?".into());
    let request = InputRequest { id, task_id, status: QuestionStatus::Pending, prompt, mode: mode.clone() };
    let actual = match world().ask(Question::Input(request)).typed(words).calls().pop() {
        Some(ToolCall::RespondAgentInput { answer, .. }) => {
            answer.text.map(Value::from).or(answer.values.map(Value::from)).unwrap_or(json!(answer.action))
        }
        None => Value::Null,
        Some(call) => panic!("{call:?}"),
    };
    assert_eq!(actual, expected, "{words}");
}

#[test]
fn an_agents_question_is_answered_in_its_own_terms() {
    let field = |kind, choices: &[&str]| Field {
        name: "x".into(),
        label: "X".into(),
        kind,
        required: true,
        choices: choices.iter().map(ToString::to_string).collect(),
        min: None,
        max: None,
    };
    let form = |kind, choices| InputMode::Form { fields: vec![field(kind, choices)] };
    check_input(&InputMode::Text, "Use port 80.", json!("Use port 80."));
    check_input(&InputMode::Text, "Hold on.", Value::Null);
    check_input(&InputMode::Text, "Skip it.", json!(InputAction::Decline));
    check_input(&InputMode::Url { url: "https://a.example".into() }, "Done.", json!(InputAction::Accept));
    check_input(&form(FieldKind::Boolean, &[]), "No.", json!({ "x": false }));
    check_input(&form(FieldKind::Integer, &[]), "Three.", json!({ "x": 3 }));
    check_input(&form(FieldKind::Integer, &[]), "2.5", Value::Null);
    check_input(&form(FieldKind::Text, &["Red", "Blue"]), "The blue one.", json!({ "x": "Blue" }));
    check_input(&form(FieldKind::Text, &["Red", "Blue"]), "Not blue.", Value::Null);
    check_input(&form(FieldKind::List, &["Red", "Blue"]), "Blue and red.", json!({ "x": ["Red", "Blue"] }));
    check_input(&InputMode::Form { fields: vec![field(FieldKind::Text, &[]); 2] }, "Anything.", Value::Null);
}
