//! The real models: what is said must be recognised again.
//!
//! Rounding differs between processors, so these ask for the telling words rather than for whole sentences.

use std::sync::LazyLock;

use futures::{TryStreamExt, executor::block_on};
use qwenaudio_speech::{Engines, Error, Heard, SAMPLE_RATE, hearing::Edge, models::Cache, router};

use crate::signals::{edges, noise, quiet};

static ENGINES: LazyLock<Engines> =
    LazyLock::new(|| Engines::load(&Cache::from_env().unwrap(), drop).unwrap_or_else(|error| panic!("{error}")));

fn say(text: &str) -> Vec<i16> {
    block_on(ENGINES.say(text.into(), SAMPLE_RATE).try_concat()).unwrap()
}

fn hear(sound: Vec<i16>) -> Result<Heard, Error> {
    block_on(ENGINES.recognise(sound, Heard::default()))
}

/// Each of `expected` lists the ways in which the recogniser may write one word.
#[track_caller]
fn check_heard(sound: Vec<i16>, expected: &[&str]) {
    let heard = router::words(&hear(sound).unwrap().text);
    for spellings in expected {
        assert!(spellings.split('|').any(|word| heard.contains(word)), "no {spellings} in: {heard}");
    }
}

#[test]
fn words_numbers_and_names_survive() {
    check_heard(say("I created the file, and 17 checks are green."), &["created", "file", "17|seventeen", "green"]);
    check_heard(say("The meeting is at 4:30 PM."), &["meeting", "4|four", "30|thirty"]);
    check_heard(say("Please change the maximum_window_size setting."), &["maximum", "window", "size"]);
}

#[test]
fn speech_in_noise_with_a_pause_is_one_utterance() {
    let clean =
        [quiet(1000), say("Open the project folder."), quiet(700), say("Delete the second paragraph."), quiet(600)]
            .concat();
    let room = noise(clean.len() / 16 + 1, 200.0, 0.7);
    let edges = edges(&clean.iter().zip(room).map(|(voice, room)| voice.saturating_add(room)).collect::<Vec<_>>());
    assert_eq!(edges.iter().filter(|edge| **edge == Edge::Began).count(), 1);
    let Some(Edge::Clip(clip)) = edges.last() else { panic!("the utterance gave no clip") };
    check_heard(clip.samples.clone(), &["open", "project", "second", "paragraph"]);
}

#[test]
fn an_earlier_guess_right_or_wrong_changes_no_words() {
    let sound = say("Open the project folder and print the first page.");
    let words = |heard: Heard| router::words(&heard.text);
    for earlier in [sound[..sound.len() / 2].to_vec(), sound.clone(), say("Open the window.")] {
        let helped = block_on(ENGINES.recognise(sound.clone(), hear(earlier).unwrap())).unwrap();
        assert_eq!(words(helped), "open the project folder and print the first page");
    }
}

#[test]
fn a_rehearsed_phrase_comes_whole_and_sounds_the_same() {
    let pieces =
        || block_on(ENGINES.say("Here it is, all at once.".into(), SAMPLE_RATE).try_collect::<Vec<_>>()).unwrap();
    let streamed = pieces();
    block_on(ENGINES.rehearse("Here it is, all at once.", SAMPLE_RATE)).unwrap();
    assert!(streamed.len() > 1 && pieces() == [streamed.concat()]);
}

#[test]
fn the_same_text_gives_the_same_sound() {
    assert!(say("Good morning.") == say("Good morning."));
}

#[test]
fn nothing_gives_nothing() {
    assert!(say(" ... ").is_empty());
    for ms in [0, 40, 2000] {
        assert_eq!(hear(vec![0; ms * 16]).unwrap().text, "", "{ms} ms");
    }
}

#[test]
fn oversized_input_is_refused() {
    let error = hear(quiet(60_001)).unwrap_err();
    assert!(error.to_string().contains("longer than 60 seconds"), "{error}");
    let error = block_on(ENGINES.say("a".repeat(10_001), SAMPLE_RATE).try_concat()).unwrap_err();
    assert!(error.to_string().contains("longer than 10000 characters"), "{error}");
}
