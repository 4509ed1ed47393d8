//! Who has the floor, and the order of events.

use proptest::prelude::*;
use qwenaudio_speech::Error;

use super::*;

fn broken<T>() -> Result<T, Error> {
    Err(Error::Engine { doing: "work", cause: "on purpose".into() })
}

fn announcing() -> World {
    let mut world = World::new(Medium::Speech);
    world.synthesiser = Synthesiser::Slow;
    world.respond(Purpose::Announce(vec![task("Build", TaskStatus::Completed, Some("It builds."))]));
    assert_eq!(world.finish_clause().trace(), "ResponseStarted Text Audio Text");
    world
}

#[test]
fn a_request_is_acknowledged_early_and_handed_over_late() {
    let mut world = World::new(Medium::Speech);
    assert_eq!(
        world.speak("Run the tests.", 256).trace(),
        "SpeechStarted PartialTranscript SpeechStopped Transcript ResponseStarted Text Audio"
    );
    assert_eq!(world.sound(Sound::Background, 1232).trace(), "");
    assert_eq!(world.sound(Sound::Background, FRAME_MS).trace(), "ToolCall Completed");
}

#[test]
fn with_no_agent_nothing_is_acknowledged() {
    let mut world = World::of(Medium::Speech, Dialogue::new(Medium::Speech, Helpers { agent: false, chat: true }));
    assert_eq!(world.speak("Run the tests.", 2000).said(), "");
}

#[test]
fn the_silence_that_ends_a_turn_depends_on_its_words() {
    for (words, ms) in
        [("What time is it?", 256), ("Hey there.", 560), ("Yes.", 800), ("Cancel it.", 1200), ("Rename the", 2208)]
    {
        let mut world = World::new(Medium::Speech);
        world.ask(permission("ls")).events.clear();
        assert_eq!(world.speak(words, ms - FRAME_MS).trace(), "SpeechStarted PartialTranscript", "{words}");
        assert!(world.sound(Sound::Background, FRAME_MS).trace().starts_with("SpeechStopped"), "{words}");
    }
}

#[test]
fn words_are_shown_while_they_are_spoken() {
    let mut world = World::new(Medium::Speech);
    world.words = Some("Move the".into());
    assert_eq!(world.sound(Sound::Pitched, 1600).trace(), "SpeechStarted PartialTranscript PartialTranscript");
}

#[test]
fn an_acknowledged_request_can_be_extended_or_taken_back() {
    let mut world = World::new(Medium::Speech);
    world.speak("Delete the logs.", 1400).events.clear();
    let trace = world.speak("Delete the logs older than May.", 1400).trace();
    assert_eq!(trace.trim_end_matches(" PartialTranscript"), "SpeechStarted Cancelled");
    assert_eq!(world.sound(Sound::Background, 200).calls(), [work("Delete the logs older than May.")]);
    world.speak("Delete the logs.", 1400).speak("Delete the logs. No, wait.", 3000);
    assert_eq!(world.calls(), []);
    world.speak("Delete the logs.", 1000).feed(Input::Command(Command::Cancel));
    assert_eq!(world.sound(Sound::Background, 3000).calls(), []);
}

#[test]
fn a_pause_for_thought_does_not_split_a_request() {
    let mut world = World::new(Medium::Speech);
    world.speak("Move the", 2000).speak("Move the parser.", 1000).speak("Move the parser to its own file.", 3000);
    assert_eq!(world.calls(), [work("Move the parser to its own file.")]);
}

#[test]
fn a_question_soon_after_okay_is_no_consent() {
    let mut world = World::new(Medium::Speech);
    world.ask(permission("ls")).speak("Okay.", 750).speak("Okay. What would that do?", 3000);
    assert_eq!(world.calls(), []);
}

#[test]
fn a_slow_recogniser_never_leaves_stale_words_in_charge() {
    let mut world = World::new(Medium::Speech);
    world.sound(Sound::Pitched, 320).sound(Sound::Background, 3000).sound(Sound::Pitched, 320);
    assert_eq!(world.feed(Input::Recognised(Ok("Cancel.".into()))).sound(Sound::Background, 3000).calls(), []);
    assert_eq!(world.feed(Input::Recognised(Ok("Cancel buttons need a label.".into()))).calls().len(), 1);
}

#[test]
fn the_parts_of_a_long_request_are_joined() {
    let mut world = World::new(Medium::Speech);
    world.sound(Sound::Pitched, 11_000).speak("Write the docs.", 500).speak("Keep them short.", 1600);
    assert_eq!(world.calls(), [work("Write the docs. Keep them short.")]);
}

#[test]
fn a_monologue_or_a_failed_recognition_starts_no_work() {
    let mut world = World::new(Medium::Speech);
    world.speak("Delete it.", 100).sound(Sound::Pitched, 600_000).sound(Sound::Background, 3000);
    assert!(world.said().starts_with("That was over 2 minutes"));
    world.speak("Delete it.", 300).words = None;
    world.sound(Sound::Pitched, 320).sound(Sound::Background, 3000).feed(Input::Recognised(broken()));
    assert_eq!(world.said(), "Sorry, I didn't catch that.");
    assert_eq!(world.latest_call, None);
}

#[test]
fn speech_cuts_a_reply_and_noise_does_not() {
    let mut world = announcing();
    assert_eq!(world.sound(Sound::Unpitched, 3000).sound(Sound::Background, 500).trace(), "");
    assert_eq!(world.sound(Sound::Pitched, 160).trace(), "SpeechStarted Cancelled");
    assert_eq!(world.synthesiser, Synthesiser::Hushed);
}

#[test]
fn a_reply_cut_by_a_cough_can_be_resumed() {
    let mut world = announcing();
    assert_eq!(world.speak("", 500).trace(), "SpeechStarted Cancelled Noise");
    world.synthesiser = Synthesiser::Instant;
    assert_eq!(world.respond(Purpose::Resume).said(), "The agent has finished. It builds.");
}

#[test]
fn a_reply_ends_when_cancelled_or_when_synthesis_fails() {
    assert_eq!(announcing().feed(Input::Command(Command::Cancel)).trace(), "Cancelled");
    assert_eq!(announcing().feed(Input::Sound(Some(broken()))).trace(), "Error Failed");
}

#[test]
fn nothing_is_said_over_the_user_or_another_reply() {
    assert_eq!(announcing().respond(Purpose::Answer).trace(), "Refused");
    let mut world = World::new(Medium::Speech);
    assert_eq!(world.sound(Sound::Pitched, 300).respond(Purpose::Answer).trace(), "SpeechStarted Refused");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn turns_and_responses_never_overlap_and_always_end(steps in prop::collection::vec((0..8, 0..2500u32), 0..25)) {
        let mut world = World::new(Medium::Speech);
        world.synthesiser = Synthesiser::Slow;
        for (step, ms) in steps {
            match step {
                0..4 => world.speak(["", "Hello.", "Yes.", "Fix it."][step as usize], ms),
                4 => world.sound(Sound::Unpitched, ms),
                5 => world.ask(permission("ls")),
                6 => world.finish_clause(),
                _ => world.respond(Purpose::Resume),
            };
        }
        let trace = world.sound(Sound::Background, 3000).feed(Input::Command(Command::Cancel)).trace() + " ";
        let turn = "(PartialTranscript )*(Noise |SpeechStopped Transcript )";
        let response = "ResponseStarted (ToolCall |Text |Audio )*";
        let grammar = format!("^({response}(Completed |Cancelled |SpeechStarted Cancelled {turn})|SpeechStarted {turn})* ?$");
        prop_assert!(regex::Regex::new(&grammar).unwrap().is_match(&trace.replace("Refused ", "")), "{trace}");
    }
}
