//! Nothing is approved by accident, and no agent is left waiting.

use qwenaudio_protocol::{
    backend::{Consent, Update},
    ids::TaskId,
    question::{Decision, InputMode, InputRequest, Question, QuestionStatus},
    realtime::{Event, Fact, Purpose},
};
use serde_json::{Value, json};

use super::world::{Caller, OWNER, World, pass, permission};

fn allow(id: &str, evidence: &str) -> Value {
    json!({"permission_id": id, "decision": "once", "evidence": evidence})
}

async fn asking() -> (World, Caller, TaskId) {
    let (mut world, mut caller, task) = World::working().await;
    world.publish(&task, Update::Asked(permission(&task, "p1"))).await;
    assert_eq!(caller.asked_within(0).await, Some(Purpose::Ask(permission(&task, "p1"))));
    (world, caller, task)
}

async fn consents(world: &mut World) -> Vec<(&str, Consent)> {
    world.settle().await;
    world.consents.iter().map(|(id, consent)| (id.as_str(), *consent)).collect()
}

#[tokio::test(start_paused = true)]
async fn a_yes_that_began_before_the_question_was_audible_grants_nothing() {
    let (mut world, mut caller, _) = asking().await;
    let question = caller.begin(true).await;
    caller.sound(&question, "May it run make?");
    let output = caller.use_tool("Yes.", "respond_permission", allow("p1", "Yes")).await;
    assert_eq!(output["error_code"], "consent_not_shown");
    assert_eq!(consents(&mut world).await, []);
    assert!(matches!(caller.asked_within(400).await, Some(Purpose::Ask(_))), "it is asked again");
}

#[tokio::test(start_paused = true)]
async fn the_assistants_own_words_are_no_consent() {
    let (mut world, mut caller, _) = asking().await;
    caller.oblige("It wants to run make. Okay? Say yes or no.").await;
    for echo in ["Okay.", "Right."] {
        let output = caller.use_tool(echo, "respond_permission", allow("p1", echo)).await;
        assert_eq!(output["error_code"], "consent_not_shown", "{echo}");
        let again = caller.say("Pardon?").await;
        caller.speak(&again, "Right. May it?").await;
    }
    assert_eq!(consents(&mut world).await, []);
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_800_ms_for_its_transcript_and_not_past_more_speech() {
    for (delay, goes_on, granted) in [(700, false, true), (900, false, false), (300, true, false)] {
        let (mut world, mut caller, _) = asking().await;
        caller.oblige_in_full("May it run make?").await;
        pass(500).await;
        let utterance = caller.start_speech().await;
        caller.provider(Event::SpeechStopped(utterance.clone())).await;
        let (response, id) = (caller.begin(false).await, caller.fresh());
        let call = qwenaudio_protocol::tools::ToolCall::parse("respond_permission", &allow("p1", "okay").to_string());
        caller.emit(Event::ToolCall { response, id, call });
        pass(delay).await;
        if goes_on {
            caller.start_speech().await;
        }
        caller.provider(Event::Transcript { utterance, text: "Okay".into() }).await;
        assert_eq!(consents(&mut world).await, vec![("p1", Consent::AllowOnce); granted.into()], "{delay}");
    }
}

#[tokio::test(start_paused = true)]
async fn requests_are_asked_one_at_a_time_and_one_yes_answers_one() {
    let (mut world, mut caller, task) = asking().await;
    world.publish(&task, Update::Asked(permission(&task, "p2"))).await;
    caller.oblige_in_full("May it run make?").await;
    assert_eq!(caller.asked_within(5000).await, None);
    let response = caller.say("Yes.").await;
    for id in ["p2", "p1", "p2"] {
        caller.call(&response, "respond_permission", allow(id, "Yes")).await;
    }
    caller.speak_out(&response, "Allowed.").await;
    assert_eq!(consents(&mut world).await, [("p1", Consent::AllowOnce)]);
    assert_eq!(caller.asked_within(0).await, Some(Purpose::AfterTools));
    caller.oblige_in_full("There is another.").await;
    assert_eq!(caller.asked_within(400).await, Some(Purpose::Ask(permission(&task, "p2"))));
}

#[tokio::test(start_paused = true)]
async fn a_question_that_goes_unanswered_is_asked_again_after_five_minutes() {
    let (_world, mut caller, task) = asking().await;
    caller.oblige_in_full("May it run make?").await;
    assert_eq!(caller.asked_within(295_000).await, None);
    assert_eq!(caller.asked_within(6000).await, Some(Purpose::Ask(permission(&task, "p1"))));
}

#[tokio::test(start_paused = true)]
async fn a_typed_yes_answers_what_is_on_screen() {
    let (mut world, _holder, _) = asking().await;
    let mut reader = world.reader("main").await;
    reader.type_in("yes").await;
    let response = reader.begin(true).await;
    reader.call(&response, "respond_permission", allow("p1", "yes")).await;
    assert_eq!(consents(&mut world).await, [("p1", Consent::AllowOnce)]);
}

#[tokio::test(start_paused = true)]
async fn a_button_withdraws_the_spoken_question_and_the_model_is_told_silently() {
    let (mut world, mut caller, task) = asking().await;
    caller.oblige("May it r").await;
    caller.events();
    assert!(world.gateway.decide(&"stranger".into(), &"p1".into(), Decision::Once).await.is_err());
    world.gateway.decide(&OWNER.into(), &"p1".into(), Decision::Reject).await.unwrap();
    assert_eq!(consents(&mut world).await, [("p1", Consent::RejectOnce)]);
    assert!(caller.event_types().contains(&"playback.clear".into()));
    assert_eq!(caller.facts().pop(), Some(Fact::Question(permission(&task, "p1").with_status(QuestionStatus::Denied))));
    assert_eq!(caller.asked_within(5000).await, None);
}

#[tokio::test(start_paused = true)]
async fn whichever_actor_fails_the_agent_is_answered_cancelled_once() {
    for kind in ["permission", "lane", "owner"] {
        let (mut world, _caller, task) = asking().await;
        world.crash(kind).await;
        assert_eq!(consents(&mut world).await, [("p1", Consent::Cancelled)], "{kind}");
        assert_eq!(world.task(&task).await.authorization, None, "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn always_covers_one_conversation_for_six_hours() {
    let (mut world, _caller, task) = asking().await;
    world.gateway.decide(&OWNER.into(), &"p1".into(), Decision::Always).await.unwrap();
    world.publish(&task, Update::Delegated { title: "Build".into() }).await;
    let mut elsewhere = world.reader("elsewhere").await;
    elsewhere.type_in("other").await;
    let response = elsewhere.begin(true).await;
    let other = json!(elsewhere.call(&response, "spawn_thinking", json!({"objective": "other"})).await);
    let other = other["task_id"].as_str().unwrap().into();
    world.settle().await;
    world.publish(&other, Update::Asked(permission(&other, "p2"))).await;
    world.publish(&task, Update::Asked(permission(&task, "p3"))).await;
    pass(6 * 3_600_000).await;
    world.publish(&task, Update::Asked(permission(&task, "p4"))).await;
    assert_eq!(consents(&mut world).await, [("p1", Consent::AllowOnce), ("p3", Consent::AllowOnce)]);
}

#[tokio::test(start_paused = true)]
async fn an_input_request_is_asked_aloud_and_answered_on_the_same_task() {
    let (mut world, mut caller, task) = World::working().await;
    let (id, status, prompt) = ("ask".into(), QuestionStatus::Pending, "Which branch?".into());
    let request = InputRequest { id, task_id: task.clone(), status, prompt, mode: InputMode::Text };
    world.publish(&task, Update::Asked(Question::Input(request.clone()))).await;
    assert_eq!(caller.asked_within(0).await, Some(Purpose::Ask(Question::Input(request))));
    caller.oblige_in_full("Which branch?").await;
    for (text, status) in [("", "failed"), ("main", "submitted")] {
        let output = caller
            .use_tool("The main one", "respond_agent_input", json!({"task_id": task, "action": "accept", "text": text}))
            .await;
        assert_eq!(output["status"], status);
    }
    world.settle().await;
    assert_eq!(world.inputs.iter().map(|(_, answer)| answer.text.as_deref()).collect::<Vec<_>>(), [Some("main")]);
    assert_eq!((world.runs.len(), world.task(&task).await.input_request), (1, None));
}
