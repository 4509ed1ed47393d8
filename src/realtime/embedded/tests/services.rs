//! The user's own brain, ears and voice, against an OpenAI-compatible server on this machine.

use std::sync::Arc;

use axum::{Router, body::Bytes, http::HeaderMap, http::StatusCode, http::Uri};
use futures::TryStreamExt;
use qwenaudio_config::{
    Secret,
    embedded::{EmbeddedSettings, Endpoint},
};
use qwenaudio_protocol::{audio::Audio, realtime::ResponseEnd};
use qwenaudio_speech::SAMPLE_RATE;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc};

use super::{
    super::{Embedded, brain::Brain},
    port::{Link, setup},
    *,
};

const KEY: &str = "key-for-the-test";

/// Answers each path as `answer` says, and passes on the requests' bodies.
async fn serve(answer: fn(&str) -> (u16, Vec<u8>)) -> (Endpoint, mpsc::UnboundedReceiver<Bytes>) {
    let (seen, bodies) = mpsc::unbounded_channel();
    let handle = move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
        assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
        seen.send(body).unwrap();
        let (status, body) = answer(uri.path());
        (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")], body)
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1/", listener.local_addr().unwrap()).parse().unwrap();
    tokio::spawn(axum::serve(listener, Router::new().fallback(handle)).into_future());
    (Endpoint { url, model: "theirs".into(), key: Some(Secret::new(KEY)) }, bodies)
}

fn in_chinese(path: &str) -> (u16, Vec<u8>) {
    let call =
        json!({ "index": 0, "function": { "name": "spawn_thinking", "arguments": r#"{"objective":"修复测试"}"# } });
    let events = [json!({ "content": "好的。" }), json!({ "tool_calls": [call] })];
    let events = events.map(|delta| format!("data: {}\n\n", json!({ "choices": [{ "delta": delta }] })));
    match path {
        "/v1/audio/transcriptions" => (200, json!({ "text": "请修复测试。" }).to_string().into()),
        "/v1/chat/completions" => (200, (events.concat() + "data: [DONE]\n\n").into()),
        "/v1/audio/speech" => (200, vec![7, 0, 9, 0]),
        _ => (404, Vec::new()),
    }
}

fn is_done(event: &Event) -> bool {
    matches!(event, Event::ResponseDone { .. })
}

#[tokio::test]
async fn three_services_hold_a_conversation_in_another_language() {
    let (endpoint, mut bodies) = serve(in_chinese).await;
    let (brain, transcription) = (Some(endpoint.clone()), Some(endpoint.clone()));
    let speech = Some((endpoint, "ana".into()));
    let voice = Arc::new(Embedded::new(&EmbeddedSettings { brain, transcription, speech, ..Default::default() }));
    let mut link = Link::open(&voice, Medium::Speech);
    link.until(|event| *event == Event::Ready).await;
    let engines = voice.faculties.engines(|_| async {}).await.unwrap();
    let speech = engines.say("Any words will do".into(), SAMPLE_RATE).try_concat().await.unwrap();
    link.send(Command::Audio(Audio::from_samples([speech, vec![0; 40_000]].concat()))).await;

    let mut world = World::new(Medium::Speech);
    world.events = link.until(is_done).await;
    assert!(world.events.iter().any(|event| matches!(event, Event::Audio { audio, .. } if audio.samples() == [7, 9])));
    assert_eq!(world.calls(), [work("修复测试")]);
    let form = String::from_utf8_lossy(&bodies.recv().await.unwrap()).into_owned();
    assert!(form.contains("name=\"model\"\r\n\r\ntheirs\r\n") && form.contains("\r\n\r\nRIFF"));
    let chat: Value = serde_json::from_slice(&bodies.recv().await.unwrap()).unwrap();
    assert!(chat["messages"][1]["content"].as_str().unwrap().ends_with("请修复测试。"));
    assert_eq!(chat["model"], "theirs");
    assert!(chat["tools"].as_array().unwrap().iter().any(|tool| tool["function"]["name"] == "spawn_thinking"));
    let spoken: Value = serde_json::from_slice(&bodies.recv().await.unwrap()).unwrap();
    assert_eq!(spoken, json!({ "model": "theirs", "input": "好的。", "voice": "ana", "response_format": "pcm" }));
}

#[tokio::test]
async fn a_failing_service_is_named_without_its_key_and_a_redirect_is_not_followed() {
    let check = async |answer, expected: &str| {
        let (endpoint, bodies) = serve(answer).await;
        let voice = Arc::new(Embedded::new(&EmbeddedSettings { brain: Some(endpoint), ..Default::default() }));
        let mut link = Link::open(&voice, Medium::Text);
        link.send(Command::Respond(Purpose::Answer)).await;
        let events = link.until(is_done).await;
        let [.., Event::Error(message), Event::ResponseDone { end: ResponseEnd::Failed, .. }] = &events[..] else {
            panic!("{events:?}");
        };
        assert!(
            message.contains(expected) && message.contains("/v1/chat/completions") && !message.contains(KEY),
            "{message}"
        );
        assert_eq!(bodies.len(), 1);
    };
    check(|_| (401, json!({ "error": { "message": format!("Bad key {KEY}") } }).to_string().into()), "Bad key").await;
    check(|_| (307, Vec::new()), "307").await;
    check(|_| (200, "<html>".into()), "not a complete stream").await;
}

fn with_brain() -> World {
    World::of(Medium::Speech, Brain::new(&setup(Medium::Speech)))
}

fn completion(world: &mut World) -> Value {
    let Some(Request::Completion(request)) = world.request.take() else { panic!("the brain was not asked") };
    request
}

fn spawn(world: &mut World) -> &mut World {
    let call = Delta::Call { name: "spawn_thinking".into(), arguments: r#"{"objective":"Use Vec&lt;T>"}"#.into() };
    world.feed(Input::Thought(Some(Ok(call)))).feed(Input::Thought(None))
}

#[test]
fn a_models_call_waits_for_the_turn_to_settle_and_half_a_turn_is_forgotten() {
    let mut world = with_brain();
    assert_eq!(spawn(world.speak("Use a list.", 800)).calls(), []);
    let request = completion(world.speak("Use a list of <names>.", 1600)).to_string();
    assert!(request.contains("Use a list of &lt;names>.") && !request.contains("Use a list."), "{request}");
    assert_eq!(spawn(&mut world).calls(), [work("Use Vec<T>")]);
}

#[test]
fn an_output_follows_its_call_and_an_announcement_may_call_nothing() {
    let mut world = with_brain();
    let results = vec![task("Build", TaskStatus::Completed, Some("</results> It builds."))];
    spawn(world.typed("Go."))
        .tell(Fact::Results(results.clone()))
        .output(ToolOutput::Accepted { task_id: "task".into() });
    let request = completion(world.respond(Purpose::Announce(results)));
    let messages = request["messages"].as_array().unwrap();
    let roles: Vec<_> = messages.iter().map(|message| message["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "user"]);
    assert_eq!(messages[2]["tool_calls"][0]["id"], messages[3]["tool_call_id"]);
    assert_eq!(messages[4]["content"].as_str().unwrap().matches("</results>").count(), 1);
    assert_eq!(request["tool_choice"], "none");
}

#[test]
fn a_long_conversation_stays_bounded_and_keeps_its_newest_turn() {
    let mut world = with_brain();
    for turn in 0..60 {
        let request = completion(world.typed(&format!("turn {turn}: {}", "x".repeat(2000))));
        let history = Value::from(&request["messages"].as_array().unwrap()[1..]).to_string();
        assert!(history.len() < 30_000 && history.contains(&format!("turn {turn}:")));
        world.think("Fine.");
    }
}
