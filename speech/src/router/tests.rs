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
        | Um, how is that task coming along? | What's the status of the parser task? | Did it finish?
        | How much longer will it take? | Can I get a status update?",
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
        | Thanks, now commit that. | Yes, and add a test for it. | Don't forget the changelog. | Commit.
        | No, use the other library. | Help me rename this module. | Update the date. | Is the task queue thread safe? | 修复测试",
    );
}

#[test]
fn the_project_and_the_present_are_for_the_agent() {
    check(
        route,
        Intent::Work,
        "Why is the build slow? | Did you run the tests? | What does this function do? | Where is parse_args used?
        | What's the weather like? | Which files changed? | How do we log errors? | Explain the retry logic in the client.
        | What is a mutex? Add one to it. | Add localhost to the allow list. | Make the app remind me to save.
        | Remember to update the changelog. | Add a reminder feature. | Make the thread sleep. | Clear the cache.
        | Set a timer in the retry loop. | If a step fails, stop.",
    );
}

#[test]
fn general_questions_are_chat() {
    check(
        route,
        Intent::Chat,
        "What is a mutex? | Who wrote Hamlet? | Tell me a joke. | What's the difference between a test and a benchmark?
        | Can you explain how vaccines work? | I'm so tired. | Do you like music? | Remind me what a monad is.
        | Tell me about Saturn. | How many legs does a spider have?",
    );
    check(route, Intent::FollowUp, "Why is that? | And of Italy? | How does it work? | What about Spain?");
}

#[test]
fn a_request_can_be_taken_back_or_passed_on() {
    check(
        route,
        Intent::Retraction,
        "Delete the logs. No, wait. | Push it, actually never mind. | Fix it. Cancel that. | Delete it, no wait.",
    );
    check(route, Intent::More, "Tell me more. | Go on. | Read the rest, please.");
    check(route, Intent::AskAgent, "Ask the agent.");
    check(route, Intent::Sleep, "Go to sleep. | Okay, stop listening for now.");
}

#[test]
fn errands_keep_the_users_words() {
    let check = |errand, utterances| check(route, Intent::Errand(errand), utterances);
    let owned = |items: &[&str]| items.iter().map(ToString::to_string).collect();
    let remind = |when, what: Option<&str>| Errand::Remind {
        when: When::find(when).map(|found| found.0),
        what: what.map(Into::into),
    };
    check(
        remind("in 5 minutes", Some("call Ana")),
        "Remind me in five minutes to call Ana. | Can you remind me to call Ana in 5 minutes, please?
        | In five minutes, remind me to call Ana.",
    );
    check(remind("", Some("call Ana")), "Remind me to call Ana.");
    check(remind("at 4 pm", None), "Set a reminder for 4 p.m.");
    check(remind("in 10 minutes", Some("Your timer is up")), "Set a timer for ten minutes. | Start a 10-minute timer.");
    check(Errand::ListReminders, "What reminders do I have?");
    check(Errand::Cancel { name: "login".into(), kind: Cancellable::Work }, "Cancel the login task.");
    check(Errand::Cancel { name: "tea".into(), kind: Cancellable::Reminder }, "Delete the reminder about tea.");
    check(
        Errand::AddToList { list: "shopping".into(), items: owned(&["milk", "eggs", "Brie"]) },
        "Add milk, eggs, and Brie to my shopping list. | Put milk and eggs and Brie on the shopping list, please.",
    );
    check(Errand::AddToList { list: "notes".into(), items: owned(&["CI is slow"]) }, "Make a note that CI is slow.");
    check(Errand::RemoveFromList { list: "to-do".into(), items: owned(&["taxes"]) }, "Take taxes off my to do list.");
    check(Errand::ShowList("notes".into()), "Read my notes. | What’s on my list?");
    check(Errand::ClearList("reading".into()), "Clear my reading list.");
    check(Errand::ListLists, "What lists do I have?");
    check(Errand::Remember("I prefer tabs".into()), "Remember that I prefer tabs. | Please remember, I prefer tabs.");
    check(Errand::Forget("I prefer tabs".into()), "Forget that I prefer tabs.");
    check(Errand::Recall, "What do you know about me?");
}

#[test]
fn a_request_after_a_refusal_is_kept() {
    assert_eq!(after_refusal("No, don't do that. Use the other branch."), Some("Use the other branch."));
    for utterance in ["No.", "No, thanks.", "No, that's too risky.", "No, don't push it.", "Use the other branch."] {
        assert_eq!(after_refusal(utterance), None, "{utterance}");
    }
}

#[test]
fn a_doubtful_cancel_is_no_cancel() {
    check(
        route,
        Intent::UnsureCancel,
        "Stop. | Never mind. | Cancel it? | Don't cancel it. | Should I cancel the task? | Stop the login task? | Forget it.
        | Counsel everything. | Cancel a documentation task",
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
