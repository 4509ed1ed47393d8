//! Chat, and the commands that take several steps.

use qwenaudio_protocol::{
    memory::{Document, MemoryOutput, Page},
    notes::{NotesAction, NotesCall, NotesOutput},
    question::Decision,
    task::Recurrence,
    tools::{Timed, Timing},
};

use super::*;

fn world() -> World {
    World::new(Medium::Speech)
}

fn cancel(id: Option<&str>) -> [ToolCall; 1] {
    [ToolCall::CancelAgentTask { task_id: id.map(Into::into), all: false }]
}

/// Its id is its objective.
fn running(objective: &str) -> TaskBrief {
    TaskBrief { task_id: objective.into(), ..task(objective, TaskStatus::Running, None) }
}

fn timing(execute_at: &str, recurrence: Recurrence) -> Timing {
    Timing { action: Timed::Reminder, execute_at: execute_at.into(), recurrence }
}

fn reminder(words: &str) -> TaskBrief {
    let timing = Some(timing("2026-03-02T16:00:00+01:00", Recurrence::Once));
    TaskBrief { task_status: TaskStatus::Scheduled, timing, ..running(words) }
}

fn now() -> ToolOutput {
    ToolOutput::Time {
        iso_utc: "2026-03-02T09:00:00Z".into(),
        local_time: "2026-03-02T10:00:00+01:00".into(),
        weekday: "Monday".into(),
        time_zone: "Europe/Paris".into(),
        locale: "en".into(),
    }
}

#[test]
fn a_name_cancels_only_the_one_task_that_it_fits() {
    let after = |words| {
        let tasks = vec![running("Fix the login tests"), running("Test the parser"), reminder("log in")];
        let mut world = world();
        world.typed(words).after(ToolOutput::Tasks { tasks });
        world
    };
    assert_eq!(after("Cancel the login task.").calls(), cancel(Some("Fix the login tests")));
    assert_eq!(after("Cancel my reminder.").calls(), cancel(Some("log in")));
    assert!(after("Cancel the testing task.").said().starts_with("That fits several"));
    let mut world = after("Stop the cron job.");
    assert_eq!(world.calls(), []);
    assert_eq!(world.typed("Ask the agent.").calls(), [work("Stop the cron job.")]);
}

#[test]
fn an_unsure_cancel_needs_a_plain_yes_at_once() {
    assert_eq!(world().ask(permission("ls")).typed("Never mind.").typed("Yes.").calls(), cancel(None));
    assert_eq!(world().typed("Never mind.").typed("Maybe.").calls(), []);
    assert_eq!(world().typed("Never mind.").typed("Hello.").typed("Yes.").calls(), []);
    let progress = Purpose::Progress(running("Lint"));
    assert_eq!(world().typed("Never mind.").respond(progress).typed("Yes.").calls(), []);
}

#[test]
fn stop_over_a_reply_only_stops_the_reply() {
    let mut world = world();
    world.typed("Help.").feed(Input::Command(Command::Heard { response: "reply".into(), played_ms: 900 }));
    assert_eq!(world.typed("Stop.").said(), "");
    assert_eq!(world.typed("Stop.").said(), "Do you want the latest task cancelled?");
}

#[test]
fn a_request_after_a_refusal_reaches_the_agent() {
    let (words, decision) = ("No, use the other branch.", Decision::Reject);
    let refusal = ToolCall::RespondPermission { permission_id: "ls".into(), decision, evidence: words.into() };
    assert_eq!(world().ask(permission("ls")).typed(words).calls(), [refusal, work("use the other branch.")]);
}

#[test]
fn a_reminder_is_set_on_the_users_clock_and_what_it_lacks_is_asked_for() {
    let execute_at = "2026-03-02T16:00:00+01:00";
    let expected = |recurrence| ToolCall::ScheduleReminder {
        reminder: "call Ana".into(),
        execute_at: Some(execute_at.into()),
        delay_seconds: None,
        action: Timed::Reminder,
        recurrence,
    };
    let mut world = world();
    assert_eq!(world.typed("Remind me to call Ana.").said(), "When should I remind you?");
    assert_eq!(world.typed("Four p.m.").after(now()).calls(), [expected(Recurrence::Once)]);
    world.typed("Set a reminder for 4 pm.").typed("To call Ana.");
    assert_eq!(world.after(now()).calls(), [expected(Recurrence::Once)]);
    assert_eq!(world.typed("Remind me every day at 4 to call Ana").after(now()).calls(), [expected(Recurrence::Daily)]);
    let scheduled = ToolOutput::Scheduled { task_id: "task".into(), timing: timing(execute_at, Recurrence::Daily) };
    assert_eq!(world.after(scheduled).said(), "The reminder is set for 4:00 PM every day.");
    let tasks = vec![running("Lint"), reminder("call Ana")];
    let listed = world.typed("What are my reminders?").after(ToolOutput::Tasks { tasks }).said();
    assert_eq!(listed, r#"The reminder "call Ana" is set for Monday, March 2, at 4:00 PM."#);
}

#[test]
fn lists_are_kept_and_an_unsure_clear_never_happens() {
    let (list, items) = ("shopping".to_owned(), ["tea", "jam", "eggs"].map(String::from).to_vec());
    let add = NotesCall { action: NotesAction::Add, list: Some(list.clone()), items: items.clone() };
    let mut world = world();
    assert_eq!(world.typed("Add tea, jam and eggs to my shopping list.").calls(), [ToolCall::Notes(add)]);
    let added = NotesOutput::Added { list, added: items[..2].into(), duplicates: items[2..].into() };
    let said = world.after(ToolOutput::Notes(added)).said();
    assert_eq!(said, "I've added tea and jam to your shopping list. It already had eggs.");
    assert_eq!(world.typed("Clear my shopping list?").calls(), []);
}

#[test]
fn only_the_one_line_that_fits_is_forgotten() {
    let after = |words| {
        let page = Page { document: Document::Memory, content: "# Memory\n\n- I like tea\n- I like Rust\n".into() };
        let mut world = world();
        world.typed(words).after(ToolOutput::Memory(MemoryOutput::Read { documents: vec![page] }));
        world
    };
    let [ToolCall::Memory(edit)] = &after("Forget that I like tea.").calls()[..] else { panic!("no edit") };
    assert_eq!((edit.old_text.as_deref(), edit.new_text.as_deref()), (Some("- I like tea"), Some("")));
    assert!(after("Forget that I like.").said().starts_with("That fits 2"));
    assert_eq!(after("Forget what I said about that.").said(), "I don't have that in my memory.");
    assert_eq!(after("What do you know about me?").said(), "You've told me: I like tea. I like Rust.");
}

#[test]
fn a_long_result_is_read_on_request() {
    let outcome = format!("The tests pass. {}The end.", "This sentence is only here to take up room. ".repeat(12));
    let mut world = world();
    let told = world.respond(Purpose::Announce(vec![task("Test", TaskStatus::Completed, Some(&outcome))])).said();
    assert!(told.contains("The tests pass.") && told.ends_with("say: tell me more."), "{told}");
    assert!(world.typed("Tell me more.").said().ends_with("room. The end."));
    assert!(world.typed("Tell me more.").said().starts_with("There is no more"));
}

#[test]
fn a_follow_up_goes_to_whoever_answered_last() {
    let mut world = world();
    assert_eq!(world.typed("Why is that?").calls(), [work("Why is that?")]);
    assert_eq!(
        world.typed("What is a mutex?").think("A lock. It guards data. And so on. And on.").said(),
        "A lock. It guards data. "
    );
    let Some(Request::Chat(prompt)) = &world.typed("Why is that?").request else { panic!("no chat") };
    assert_eq!(prompt.earlier, [("What is a mutex?".into(), "A lock. It guards data. ".into())]);
}

#[test]
fn chat_claims_no_work_and_starts_none() {
    let mut world = world();
    assert!(world.typed("Is Rust fast?").think("I have fixed it for you.").said().starts_with("I can't do or check"));
    assert_eq!(
        world.typed("Is Go fast?").feed(Input::Excuse("Not yet.".into())).trace(),
        "ResponseStarted Text Audio Completed"
    );
    assert_eq!(world.typed("Ask the agent.").calls(), [work("Is Go fast?")]);
}

#[test]
fn with_chat_off_a_general_question_is_work() {
    let mut world = World::of(Medium::Text, Dialogue::new(Medium::Text, Helpers { agent: true, chat: false }));
    assert_eq!(world.typed("What is a mutex?").calls(), [work("What is a mutex?")]);
}
