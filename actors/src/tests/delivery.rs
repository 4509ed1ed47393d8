//! A result counts as delivered only when it has been heard.

use std::sync::atomic::Ordering::Relaxed;

use qwenaudio_config::Limits;
use qwenaudio_protocol::{
    ids::TaskId,
    realtime::{Event, Fact, Purpose, ResponseEnd},
    task::{Delivery, NotificationStatus},
    wire::ClientEvent,
};

use super::world::{Caller, World, pass};

/// "announce" or "recap", and the results, or "" for anything else.
fn gist(purpose: Option<Purpose>) -> String {
    let (verb, results) = match purpose {
        Some(Purpose::Announce(results)) => ("announce", results),
        Some(Purpose::Recap(results)) => ("recap", results),
        other => return other.map(|other| format!("{other:?}")).unwrap_or_default(),
    };
    results
        .into_iter()
        .filter_map(|result| result.outcome)
        .fold(verb.into(), |gist, outcome| format!("{gist} {outcome}"))
}

async fn announcing() -> (World, Caller, TaskId) {
    let (mut world, mut caller, task) = World::working().await;
    world.end(&task, Ok("built")).await;
    assert_eq!(gist(caller.asked_within(0).await), "announce built", "with no delay on a free floor");
    (world, caller, task)
}

#[tokio::test(start_paused = true)]
async fn only_the_end_of_playback_delivers_however_long_it_takes() {
    let (world, mut caller, task) = announcing().await;
    let response = caller.begin(true).await;
    let minutes = qwenaudio_protocol::audio::Audio::from_pcm(vec![0; 48_000 * 200]);
    caller.emit(Event::Audio { response: response.clone(), audio: minutes });
    caller.speak(&response, "It is built.").await;
    pass(200_000).await;
    assert_eq!(world.task(&task).await.notification_status, NotificationStatus::Delivering);
    caller.played(&response).await;
    assert_eq!(world.task(&task).await.notification_outcome, Some(Delivery::Heard));
}

#[tokio::test(start_paused = true)]
async fn results_wait_for_the_quiet_gap_and_go_as_one_batch() {
    let (mut world, mut caller, first) = World::working().await;
    let second = caller.request("test it").await;
    let story = caller.say("Tell me a story").await;
    caller.speak(&story, "Once upon a time.").await;
    world.end(&first, Ok("built")).await;
    world.end(&second, Ok("tested")).await;
    assert_eq!(caller.asked_within(5000).await, None);
    caller.played(&story).await;
    assert_eq!(caller.asked_within(340).await, None);
    assert_eq!(gist(caller.asked_within(20).await), "announce built tested");

    // Whoever interrupts a batch has not heard all that it is about.
    caller.oblige("It is built, and").await;
    let reply = caller.say("What was that?").await;
    caller.speak_out(&reply, "Sorry.").await;
    assert_eq!(gist(caller.asked_within(400).await), "recap built tested");
}

#[tokio::test(start_paused = true)]
async fn a_result_that_waited_for_empty_speech_is_spoken_unprompted() {
    let (mut world, mut caller, task) = World::working().await;
    let utterance = caller.start_speech().await;
    world.end(&task, Ok("built")).await;
    assert_eq!(caller.asked_within(5000).await, None);
    caller.end_speech(utterance, "").await;
    assert_eq!(gist(caller.asked_within(0).await), "announce built");
}

#[tokio::test(start_paused = true)]
async fn speaking_typing_or_pressing_interrupt_dismisses_a_result_for_good() {
    for how in 0..3 {
        let (world, mut caller, task) = announcing().await;
        caller.oblige("It is bui").await;
        match how {
            0 => drop(caller.say("Got it, thanks").await),
            1 => caller.type_in("got it").await,
            _ => caller.does(ClientEvent::Interrupt).await,
        }
        assert_eq!(world.task(&task).await.notification_outcome, Some(Delivery::Dismissed), "{how}");
    }
}

#[tokio::test(start_paused = true)]
async fn noise_does_not_dismiss_it_and_the_model_is_given_it_only_once() {
    let (_world, mut caller, _) = announcing().await;
    caller.oblige("It is bui").await;
    caller.cough().await;
    assert_eq!(gist(caller.asked_within(400).await), "announce built");
    assert_eq!(caller.facts().iter().filter(|fact| matches!(fact, Fact::Results(_))).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn losing_the_socket_the_floor_or_the_process_earns_one_recap() {
    for loss in 0..3 {
        let (mut world, mut caller, task) = announcing().await;
        for next in ["recap built", ""] {
            caller.oblige("It is bui").await;
            match loss {
                0 => drop(caller),
                1 => {}
                _ => world.cut_power(0).await,
            }
            caller = world.caller().await;
            assert_eq!(gist(caller.asked_within(20_000).await), next, "{loss}");
        }
        assert_eq!(world.task(&task).await.notification_status, NotificationStatus::Unheard);
    }
}

#[tokio::test(start_paused = true)]
async fn an_announcement_stops_when_nobody_is_left_to_record_it() {
    for kind in ["lease", "outbox"] {
        let (mut world, mut caller, _) = announcing().await;
        caller.oblige("It is bui").await;
        caller.events();
        world.crash(kind).await;
        assert!(caller.event_types().contains(&"playback.clear".into()), "{kind}");
        assert_eq!(gist(caller.asked_within(400).await), "recap built", "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_that_cannot_be_spoken_is_given_up_and_takes_no_other_with_it() {
    let mut world = World::with(Limits { max_retries: 3, ..Limits::default() }).await;
    let mut caller = world.caller().await;
    let (bad, good) = (caller.request("one").await, caller.request("two").await);
    world.end(&bad, Ok("bad")).await;
    world.end(&good, Ok("good")).await;
    let mut attempts = Vec::new();
    for _ in 0..30 {
        match gist(caller.asked_within(1000).await) {
            gist if gist.is_empty() => continue,
            gist => attempts.push(gist),
        }
        if attempts.last().is_some_and(|gist| gist.contains("bad")) {
            let response = caller.begin(true).await;
            caller.done(&response, ResponseEnd::Failed).await;
        } else {
            caller.oblige_in_full("Good.").await;
        }
    }
    assert_eq!(attempts, ["announce bad good", "announce bad good", "announce bad", "announce good", "announce bad"]);
    assert_eq!(world.task(&bad).await.notification_status, NotificationStatus::Unheard);
    assert_eq!(world.task(&good).await.notification_outcome, Some(Delivery::Heard));
}

#[tokio::test(start_paused = true)]
async fn an_announcement_that_never_plays_is_tried_again() {
    let (_world, mut caller, _) = announcing().await;
    let response = caller.begin(true).await;
    caller.sound(&response, "It is built.");
    caller.done(&response, ResponseEnd::Completed).await;
    assert_eq!(caller.asked_within(119_000).await, None);
    assert_eq!(gist(caller.asked_within(3000).await), "announce built");
}

#[tokio::test(start_paused = true)]
async fn a_text_client_gets_the_results_of_its_own_conversation_as_text() {
    let mut world = World::new().await;
    let (mut holder, mut reader) = (world.caller().await, world.reader("desk").await);
    reader.type_in("build it").await;
    let response = reader.begin(true).await;
    reader.call(&response, "spawn_thinking", serde_json::json!({"objective": "build it"})).await;
    reader.speak(&response, "On it.").await;
    assert_eq!(reader.asked_within(0).await, Some(Purpose::Answer));
    world.settle().await;
    let task = world.runs[0].work.task.id.clone();
    world.end(&task, Ok("built")).await;
    assert_eq!((gist(reader.asked_within(0).await), holder.asked_within(0).await), ("announce built".into(), None));

    let response = reader.begin(true).await;
    reader.sound(&response, "It is built.");
    reader.done(&response, ResponseEnd::Completed).await;
    assert_eq!(world.task(&task).await.notification_outcome, Some(Delivery::Heard));
    let events = reader.events();
    assert!(events.iter().any(|event| event["type"] == "transcript.final" && event["content"] == "It is built."));
    assert!(events.iter().all(|event| event["type"] != "audio.delta"));
}

#[tokio::test(start_paused = true)]
async fn a_receipt_is_told_only_once_stored_and_is_not_lost_meanwhile() {
    let (mut world, mut caller, task) = announcing().await;
    world.disk.is_full.store(true, Relaxed);
    caller.oblige_in_full("It is built.").await;
    assert_eq!(caller.asked_within(30_000).await, None);
    assert_eq!(world.task(&task).await.notification_outcome, None);
    world.disk.is_full.store(false, Relaxed);
    pass(1000).await;
    world.cut_power(0).await;
    assert_eq!(world.task(&task).await.notification_outcome, Some(Delivery::Heard));
}
