//! Sleep, other programs' claims on the microphone, and news with nobody listening.

use std::sync::Arc;

use qwenaudio_protocol::{
    audio::Audio,
    backend::Update,
    presence::SuspendRequest,
    realtime::{Command, Purpose},
    wire::ClientEvent,
};
use serde_json::{Value, json};

use super::world::{Caller, World, fakes::KeenEar, pass, permission};
use crate::HoldChange;

fn frame(byte: u8) -> ClientEvent {
    ClientEvent::Audio { audio: Audio::from_pcm(vec![byte; 2]) }
}

fn event(json: Value) -> ClientEvent {
    serde_json::from_value(json).unwrap()
}

fn is_connected(caller: &Caller) -> bool {
    caller.line.as_ref().is_some_and(|line| !line.close.is_closed()) || !caller.lines.is_empty()
}

#[tokio::test(start_paused = true)]
async fn sleep_closes_the_link_and_keeps_tasks_until_a_result_or_a_question_wakes_it() {
    for asks in [false, true] {
        let (mut world, mut caller, task) = World::working().await;
        caller.does(ClientEvent::Sleep).await;
        for kind in ["voice", "owner"] {
            world.crash(kind).await;
            caller.does(frame(1)).await;
            pass(400_000).await;
            assert!(!is_connected(&caller), "{kind}");
        }
        match asks {
            true => world.publish(&task, Update::Asked(permission(&task, "p"))).await,
            false => world.end(&task, Ok("built")).await,
        }
        caller.reconnect().await;
        assert!(matches!(
            (asks, caller.asked_within(0).await),
            (true, Some(Purpose::Ask(_))) | (false, Some(Purpose::Announce(_)))
        ));
    }
}

#[tokio::test(start_paused = true)]
async fn the_model_may_choose_sleep_only_where_something_can_wake_it() {
    let mut world = World::new().await;
    let output = world.caller().await.use_tool("Go to sleep", "enter_sleep", json!({})).await;
    assert_eq!(output["error_code"], "cannot_sleep");

    world.parts.wake = Some(Arc::new(KeenEar));
    world.cut_power(0).await;
    let mut caller = world.caller().await;
    let response = caller.say("Go to sleep").await;
    caller.call(&response, "enter_sleep", json!({})).await;
    caller.speak(&response, "Good night.").await;
    assert!(is_connected(&caller), "its last words are played out");
    caller.played(&response).await;
    caller.does(frame(0)).await;
    assert!(!is_connected(&caller));
    caller.events();
    caller.does(frame(1)).await;
    caller.reconnect().await;
    let woken = [
        "voice.sleep detected",
        "voice.sleep awake",
        "voice.connection connecting",
        "voice.connection connected",
        "voice.ready",
    ];
    assert_eq!(caller.event_types(), woken);
    assert!(!caller.commands().iter().any(|command| matches!(command, Command::Audio(_) | Command::Respond(_))));
}

#[tokio::test(start_paused = true)]
async fn a_client_with_the_action_sleeps_only_once_it_has_performed_it() {
    for status in [Some("completed"), Some("failed"), None] {
        let hello = json!({"voiceEnabled": true, "capabilities": ["client.actions.desktop.presence.enter_sleep"]});
        let world = World::new().await;
        let mut caller = world.connect("main", serde_json::from_value(hello).unwrap()).await;
        caller.events();
        for id in ["a", "b"] {
            caller
                .does(event(
                    json!({"type": "client.event.publish", "event_id": id, "name": "desktop.presence.sleep_requested"}),
                ))
                .await;
        }
        let requests: Vec<_> =
            caller.events().into_iter().filter(|event| event["type"] == "client.action.request").collect();
        assert!(requests.len() == 1 && is_connected(&caller));
        if let Some(status) = status {
            caller.does(event(json!({"type": "client.action.result", "request_event_id": requests[0]["event_id"], "status": status}))).await;
        }
        pass(5000).await;
        assert_eq!(is_connected(&caller), status != Some("completed"));
        assert_eq!(caller.event_types().contains(&"voice.sleep awake".into()), status != Some("completed"));
    }
}

#[tokio::test(start_paused = true)]
async fn only_registered_events_are_taken_and_each_only_once() {
    let world = World::new().await;
    let mut caller = world.caller().await;
    caller.events();
    for (name, data, expected) in [
        ("desktop.presence.wake_requested", json!({}), json!([true, false, null])),
        ("desktop.presence.wake_requested", json!({}), json!([true, true, null])),
        ("desktop.presence.wake_requested", json!("now"), json!([false, false, "client_event_invalid"])),
        ("desktop.unheard_of", json!({}), json!([false, false, "client_event_unsupported"])),
    ] {
        caller.does(event(json!({"type": "client.event.publish", "event_id": "a", "name": name, "data": data}))).await;
        let result = caller.events().remove(0);
        assert_eq!(json!([result["accepted"], result["duplicate"], result["error"]["code"]]), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn suspension_holds_back_audio_and_results_until_the_last_hold_ends() {
    let (mut world, mut caller, task) = World::working().await;
    let by = |owner: &str, ttl_ms| SuspendRequest { owner: owner.into(), reason: String::new(), ttl_ms };
    for request in [by("dictation", None), by("meeting", Some(u64::MAX))] {
        world.gateway.hold_input(HoldChange::Take, request).await.unwrap();
    }
    world.crash("voice").await;
    caller.reconnect().await;
    world.end(&task, Ok("built")).await;
    let left = world.gateway.hold_input(HoldChange::Release, by("dictation", None)).await.unwrap();
    assert_eq!((left.owner.as_deref(), left.holders[0].ttl_ms), (Some("meeting"), 300_000));
    caller.does(frame(1)).await;
    assert_eq!(caller.asked_within(299_000).await, None);
    assert!(!caller.commands().iter().any(|command| matches!(command, Command::Audio(_))));
    assert!(matches!(caller.asked_within(1000).await, Some(Purpose::Announce(_))));
    assert_eq!(caller.event_types().iter().rfind(|kind| kind.starts_with("input.")).unwrap(), "input.resume");
}

#[tokio::test(start_paused = true)]
async fn the_desktop_is_told_only_of_news_that_nobody_is_listening_for() {
    let (mut world, caller, task) = World::working().await;
    world.publish(&task, Update::Asked(permission(&task, "p1"))).await;
    pass(10_000).await;
    assert!(world.notifications.is_empty());
    caller.does(ClientEvent::Mute).await;
    world.publish(&task, Update::Withdrawn("p1".into())).await;
    world.publish(&task, Update::Asked(permission(&task, "p2"))).await;
    pass(10_000).await;
    world.end(&task, Ok("built")).await;
    pass(10_000).await;
    let told: Vec<_> = std::iter::from_fn(|| world.notifications.try_recv().ok())
        .map(|it| format!("{}: {}", it.title, it.body))
        .collect();
    assert_eq!(told, ["Your permission is needed: build it", "A task is done: build it"]);
}
