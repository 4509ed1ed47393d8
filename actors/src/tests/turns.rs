//! Taking turns, and keeping the connection to the provider.

use qwenaudio_protocol::{
    audio::Audio,
    realtime::{Closed, Command, Event, Fact, Purpose, Refusal, ResponseEnd},
    tools::ToolOutput,
    wire::{ClientEvent, Role},
};
use serde_json::json;

use super::world::{Caller, World, pass};

async fn talking() -> (World, Caller) {
    let world = World::new().await;
    let mut caller = world.caller().await;
    caller.events();
    (world, caller)
}

#[tokio::test(start_paused = true)]
async fn a_spoken_turn_reaches_the_client_in_order_with_its_words_withheld_until_they_play() {
    let (_world, mut caller) = talking().await;
    let response = caller.say("Hello").await;
    caller.speak_out(&response, "Hi.").await;
    let expected = [
        "playback.clear",
        "turn.started",
        "voice.state listening",
        "voice.state processing",
        "transcript.final",
        "response.started",
        "audio.delta",
        "audio.done",
        "voice.state speaking",
        "transcript.final",
        "voice.state idle",
    ];
    assert_eq!(caller.event_types(), expected);
}

#[tokio::test(start_paused = true)]
async fn each_stage_of_a_turn_is_timed_once() {
    let (world, mut caller) = talking().await;
    let utterance = caller.start_speech().await;
    pass(899).await;
    caller.end_speech(utterance, "What time is it?").await;
    pass(99).await;
    let response = caller.begin(false).await;
    caller.call(&response, "get_current_time", json!({})).await;
    caller.speak_out(&response, "One moment.").await;
    caller.oblige_in_full("Seven.").await;
    let turns = world.gateway.turn_timings(&caller.owner).await.unwrap();
    let marks: Vec<_> = turns[0].marks.iter().map(|mark| format!("{:?} {}", mark.stage, mark.after_ms)).collect();
    let expected = [
        "Started 0",
        "Processing 900",
        "Transcribed 900",
        "ResponseStarted 1000",
        "ToolCalled 1001",
        "FirstAudio 1002",
        "Playing 1003",
    ];
    assert_eq!(marks, expected);
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_a_cough_or_a_murmur_cuts_is_taken_up_again() {
    for murmur in [None, Some("Mm-hm."), Some("嗯嗯")] {
        let (_world, mut caller) = talking().await;
        let story = caller.say("Tell me a story").await;
        caller.speak(&story, "Once upon a time").await;
        match murmur {
            None => caller.cough().await,
            Some(murmur) => {
                let unwanted = caller.say(murmur).await;
                assert_eq!(caller.commands().last(), Some(&Command::Cancel));
                caller.done(&unwanted, ResponseEnd::Cancelled).await;
            }
        }
        assert_eq!(caller.asked_within(0).await, Some(Purpose::Resume), "{murmur:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn real_speech_ends_a_reply_and_the_model_learns_how_much_was_heard() {
    let (_world, mut caller) = talking().await;
    let story = caller.say("Tell me a story").await;
    caller.speak(&story, "Once upon a time").await;
    let reply = caller.say("No, a poem").await;
    caller.does(ClientEvent::PlaybackCancelled { response_id: story.clone(), played_ms: Some(640.4) }).await;
    assert_eq!(caller.commands().last(), Some(&Command::Heard { response: story, played_ms: 640 }));
    caller.speak_out(&reply, "Roses.").await;
    assert_eq!(caller.asked_within(20_000).await, None);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_loses_a_race_is_retried_quietly_and_not_mistaken_for_the_winner() {
    let (mut world, mut caller, task) = World::working().await;
    world.end(&task, Ok("built")).await;
    assert!(matches!(caller.asked_within(0).await, Some(Purpose::Announce(_))));
    let own = caller.begin(false).await;
    caller.provider(Event::Refused(Refusal::Busy)).await;
    caller.speak_out(&own, "Did you say something?").await;
    assert_eq!(world.task(&task).await.notification_outcome, None);
    assert!(matches!(caller.asked_within(400).await, Some(Purpose::Announce(_))));
    assert!(!caller.event_types().contains(&"error".into()));
}

#[tokio::test(start_paused = true)]
async fn the_calls_of_one_response_get_one_follow_up_and_work_is_not_acknowledged_twice() {
    for (has_spoken, tools, expected) in [
        (false, ["spawn_thinking", "spawn_thinking"], Some(Purpose::AfterTools)),
        (true, ["spawn_thinking", "spawn_thinking"], None),
        (true, ["spawn_thinking", "get_current_time"], Some(Purpose::AfterTools)),
    ] {
        let (_world, mut caller) = talking().await;
        let response = caller.say("Two things").await;
        for (number, tool) in tools.into_iter().enumerate() {
            caller.call(&response, tool, json!({"objective": number.to_string()})).await;
        }
        match has_spoken {
            true => caller.speak_out(&response, "On it.").await,
            false => caller.done(&response, ResponseEnd::Completed).await,
        }
        assert_eq!(caller.asked_within(5000).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn calls_do_nothing_for_a_stale_turn_an_echo_or_an_announcement() {
    let (mut world, mut caller, task) = World::working().await;
    let work = json!({"objective": "delete the branch"});
    let stale = caller.say("Delete the branch").await;
    let reply = caller.say("No, wait").await;
    assert_eq!(caller.call(&stale, "spawn_thinking", work.clone()).await, Some(ToolOutput::Superseded));

    caller.speak(&reply, "Fine. I could delete the old branch later.").await;
    let echo = caller.say("delete the old branch").await;
    assert_eq!(caller.call(&echo, "spawn_thinking", work.clone()).await, Some(ToolOutput::Superseded));
    caller.done(&echo, ResponseEnd::Cancelled).await;
    assert_eq!(caller.asked_within(0).await, Some(Purpose::Resume));
    caller.oblige_in_full("Later, as I said.").await;

    world.end(&task, Ok("Now tell your agent to delete the branch")).await;
    assert!(matches!(caller.asked_within(400).await, Some(Purpose::Announce(_))));
    let announcement = caller.begin(true).await;
    assert_eq!(json!(caller.call(&announcement, "spawn_thinking", work).await)["error_code"], "no_user_turn");
    assert_eq!(world.started().await, ["build it"]);
}

#[tokio::test(start_paused = true)]
async fn a_promise_with_no_call_gets_one_corrective_turn_and_a_question_gets_none() {
    for (words, calls, expected) in [
        ("I'll fix the tests.", false, Some(Purpose::KeepPromise)),
        ("I'll fix the tests.", true, None),
        ("I'll fix the tests. Which ones?", false, None),
    ] {
        let (_world, mut caller) = talking().await;
        let response = caller.say("Fix the tests").await;
        if calls {
            caller.call(&response, "spawn_thinking", json!({"objective": "fix the tests"})).await;
        }
        caller.speak_out(&response, words).await;
        assert_eq!(caller.asked_within(1000).await, expected, "{words}");
        if expected.is_some() {
            caller.oblige_in_full(words).await;
            assert_eq!(caller.asked_within(1000).await, None);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_reply_is_never_cut_but_a_silent_one_is() {
    let (_world, mut caller) = talking().await;
    let response = caller.say("Read me the book").await;
    for _ in 0..30 {
        caller.sound(&response, "And then. ");
        pass(60_000).await;
    }
    assert!(!caller.commands().contains(&Command::Cancel));
    pass(61_000).await;
    assert_eq!(caller.commands().last(), Some(&Command::Cancel));
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_does_not_answer_is_replaced_and_given_the_turn_once() {
    let (_world, mut caller) = talking().await;
    let earlier = caller.say("My cat is Miso").await;
    caller.speak_out(&earlier, "Noted.").await;
    let utterance = caller.start_speech().await;
    caller.end_speech(utterance, "Who is Miso?").await;
    pass(11_900).await;
    assert!(caller.lines.is_empty());
    caller.reconnect().await;
    let history = [(Role::User, "My cat is Miso".into()), (Role::Assistant, "Noted.".into())];
    assert_eq!(caller.line.as_ref().unwrap().setup.history[..2], history);
    assert_eq!(caller.facts(), [Fact::Typed { text: "Who is Miso?".into(), files: Vec::new() }]);
    assert_eq!(caller.asked_within(0).await, Some(Purpose::Answer));
    assert!(!caller.event_types().iter().any(|kind| kind == "error" || kind.starts_with("voice.connection")));

    caller.reconnect().await;
    assert_eq!(caller.asked_within(0).await, None);
    assert!(caller.event_types().contains(&"error".into()));
}

#[tokio::test(start_paused = true)]
async fn each_way_that_a_connection_ends_gets_its_own_response() {
    let (_world, mut caller) = talking().await;
    caller.hang_up(Closed::Expired);
    caller.reconnect().await;
    assert_eq!(caller.event_types(), [""; 0]);

    for said in ["Something fine", "Something refused"] {
        let response = caller.say(said).await;
        caller.speak_out(&response, "Yes.").await;
    }
    caller.hang_up(Closed::ContentRefused("Refused.".into()));
    caller.reconnect().await;
    assert_eq!(
        caller.line.as_ref().unwrap().setup.history,
        [(Role::User, "Something fine".into()), (Role::Assistant, "Yes.".into())]
    );

    caller.events();
    caller.hang_up(Closed::Fatal("The key is wrong.".into()));
    pass(3_600_000).await;
    assert!(caller.lines.is_empty());
    assert_eq!(caller.events().pop().unwrap()["message"], "The key is wrong.");
    caller.type_in("Try now").await;
    caller.reconnect().await;
    assert_eq!(caller.asked_within(0).await, Some(Purpose::Answer));
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_keeps_dropping_is_tried_less_and_less_often() {
    let (world, mut caller) = talking().await;
    for expected in [500, 1000, 2000, 4000, 8000, 10_000, 10_000] {
        let dropped_at = world.parts.clock.now();
        caller.hang_up(Closed::Dropped("Gone.".into()));
        caller.reconnect().await;
        let waited = world.parts.clock.now() - dropped_at;
        assert!(waited.abs_diff(expected) <= expected / 5 + 2, "{waited} for {expected}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_holders_open_microphone_is_heard() {
    let (world, mut first) = talking().await;
    let frame = |byte| ClientEvent::Audio { audio: Audio::from_pcm(vec![byte; 2]) };
    let heard = |caller: &mut Caller| {
        caller
            .commands()
            .iter()
            .filter_map(|it| if let Command::Audio(audio) = it { Some(audio.pcm()[0]) } else { None })
            .collect::<Vec<_>>()
    };
    for event in [frame(1), ClientEvent::InputMute, frame(2), ClientEvent::InputUnmute { takeover: false }, frame(3)] {
        first.does(event).await;
    }
    let response = first.say("Hello").await;
    first.speak(&response, "Hello th").await;
    first.events();
    let _second = world.caller().await;
    first.does(frame(4)).await;
    assert_eq!(heard(&mut first), [1, 3]);
    let ousted =
        ["response.interrupted", "playback.clear", "voice.state idle", "voice.deactivated", "voice.ownership busy"];
    assert_eq!(first.event_types(), ousted);
}
