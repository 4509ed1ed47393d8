//! The utterances here are model-labelled.

use std::fmt::Debug;

use proptest::prelude::*;

use super::*;

/// `utterances` are separated by bars.
#[track_caller]
fn check<T: PartialEq + Debug>(judge: fn(&str) -> T, expected: T, utterances: &str) {
    let judged = utterances.split('|').map(str::trim).map(|utterance| (utterance, judge(utterance)));
    let wrong: Vec<_> = judged.filter(|(_, actual)| *actual != expected).collect();
    assert!(wrong.is_empty(), "expected {expected:?}: {wrong:#?}");
}

#[test]
fn commands() {
    check(
        route,
        Intent::Time,
        "What time is it? | Hey, what's the time now? | Could you tell me what time it is, please?",
    );
    check(route, Intent::Date, "What day is it today? | What’s today's date?");
    check(
        route,
        Intent::Status,
        "Status. | How's it going? | Is it done yet? | Any progress? | What are you working on? | Are you still working on it?
        | Um, how is that task coming along? | What's the status of the parser task? | Did it finish?",
    );
    check(
        route,
        Intent::Cancel,
        "Cancel. | Cancel that, please. | Stop the task. | Can you cancel it? | Never mind, cancel that job",
    );
    check(route, Intent::CancelAll, "Cancel everything. | Stop all the tasks.");
    check(route, Intent::Repeat, "Say that again. | Sorry, what?");
    check(route, Intent::Help, "What can you do?");
}

#[test]
fn work_may_mention_any_command_word() {
    check(
        route,
        Intent::Work,
        "Add a cancel button. | Cancel the subscription when a payment fails. | Stop the dev server. | Run git status.
        | What time does the nightly build start? | Show the time in the status bar. | Say hello in the README.
        | Thanks, now commit that. | Yes, and add a test for it. | Don't forget the changelog. | What is a mutex? | Commit.
        | No, use the other library. | Help me rename this module. | Update the date. | Is the task queue thread safe? | 修复测试",
    );
}

#[test]
fn a_doubtful_cancel_is_no_cancel() {
    check(
        route,
        Intent::UnsureCancel,
        "Stop. | Never mind. | Cancel it? | Don't cancel it. | Should I cancel the task? | Cancel the login task. | Forget it.",
    );
}

#[test]
fn small_talk_is_never_work() {
    check(route, Intent::Greeting, "Hello! | Hi there. | Good morning. | Can you hear me? | Hey, how are you?");
    check(route, Intent::Thanks, "Thanks. | Okay, thank you very much. | Great job!");
    check(route, Intent::Farewell, "Goodbye.");
    check(route, Intent::Acknowledgement, "Okay. | Got it. | Hold on. | Stop talking. | That's great.");
    check(route, Intent::Hesitation, "Um... | Hmm, uh | . | ");
    check(route, Intent::Fragment, "You | The. | I want to");
    check(route, Intent::YesOrNo, "Yes. | No. | Go ahead. | No thanks.");
}

#[test]
fn consent_is_a_plain_affirmative() {
    check(
        verdict,
        Some(Verdict::Once),
        "Yes. | Yeah, go ahead. | Okay | Sure, no problem. | Yes please, run it! | Allow it, just this once. | That's fine.",
    );
    check(
        verdict,
        Some(Verdict::Always),
        "Always. | Yes, always allow that. | Sure, and don't ask me again. | Yes, stop asking.",
    );
}

#[test]
fn a_refusal_needs_little() {
    check(
        verdict,
        Some(Verdict::Refuse),
        "No. | No, don't do that. | Don't go ahead. | Stop! | Absolutely not. | Okay, no. | No, use the other branch.
        | Not now, thanks. | No, problem.",
    );
}

#[test]
fn a_hedge_or_a_question_settles_nothing() {
    check(
        verdict,
        Some(Verdict::Unsure),
        "Yes? | Okay... | Okay… what would that do? | Yes, but not on main. | Maybe. | I guess so. | Yes, no. | Is that safe?
        | Sure, if the tests pass. | Go ahead and | Always ask me. | No idea. | Yes, wait. | Why? | Don't ask me again.",
    );
    check(
        verdict,
        None,
        "What time is it? | Thanks. | Please. | Yesterday's build failed. | Don't forget the docs. | ",
    );
}

#[test]
fn a_sentence_left_hanging_is_noticed() {
    check(sounds_unfinished, true, "Open the file and | Rename it to. | First the tests, | Well... | Add a, um");
    check(sounds_unfinished, false, "Run the tests. | What is it for? | Yes | ");
}

#[test]
fn numbers_come_as_digits_or_words() {
    check(number, Some(42.0), "42 | 42. | Forty-two. | um, forty two");
    check(number, None, "many | inf | 4 or 2 | ");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn one_doubt_anywhere_spoils_consent_and_cancel(
        phrase in "(yes|okay|go ahead|always|please|do it)( (yes|sure|allow it|thanks)){0,3}|cancel (it|the task|everything)",
        doubt in r"not|don't|never|maybe|but|if|unless|why|later|\?",
        place: prop::sample::Index,
    ) {
        let mut words: Vec<_> = phrase.split(' ').collect();
        words.insert(place.index(words.len() + 1), &doubt);
        let utterance = words.join(" ");
        prop_assert!(!matches!(verdict(&utterance), Some(Verdict::Once | Verdict::Always)), "{utterance}");
        prop_assert!(!matches!(route(&utterance), Intent::Cancel | Intent::CancelAll), "{utterance}");
    }

    #[test]
    fn a_long_text_is_work_and_no_consent(text in "(yes |cancel |[ -~字]){201,210}") {
        prop_assert_eq!(route(&text), Intent::Work);
        prop_assert!(!matches!(verdict(&text), Some(Verdict::Once | Verdict::Always)));
    }
}
