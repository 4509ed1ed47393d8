//! What the user means, decided by rules.
//!
//! A command must be the whole utterance, give or take politeness, so work that only mentions a command's word is
//! still work. What is no command is work, unless it is plainly a general question or small talk.

mod consent;
mod errand;
mod phrases;
mod topic;
mod wake;
mod when;

use std::sync::LazyLock;

pub use consent::{Verdict, after_refusal, verdict};
pub use errand::{Cancellable, Errand};
use num2words::Num2Words;
use regex::Regex;
pub use wake::has_phrase;
pub use when::{Repeat, When};

/// No command or verdict is longer.
const MAX_COMMAND_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    Work,
    /// A general question, or small talk.
    Chat,
    /// "Why is that?": it is for whoever gave the last answer.
    FollowUp,
    Errand(Errand),
    /// A request, and then "never mind".
    Retraction,
    /// "Ask the agent": the last question is for the agent after all.
    AskAgent,
    /// "Tell me more."
    More,
    Sleep,
    Time,
    Date,
    Status,
    Cancel,
    CancelAll,
    /// Perhaps a cancel, perhaps not: it is never acted on.
    UnsureCancel,
    /// "Say that again."
    Repeat,
    Help,
    Greeting,
    Thanks,
    Farewell,
    /// "Okay", "hold on", "be quiet": it needs no reply.
    Acknowledgement,
    /// "Um", or no words at all.
    Hesitation,
    /// A yes or a no; [`verdict`] tells whether it settles anything.
    YesOrNo,
    /// Too little to be a request.
    Fragment,
}

pub fn route(utterance: &str) -> Intent {
    static COMMANDS: LazyLock<Vec<(Intent, Regex)>> = LazyLock::new(|| {
        let polite = |phrase| whole(&format!("(({}) )*({phrase})( ({}))*", phrases::OPENERS, phrases::CLOSERS));
        phrases::COMMANDS.iter().map(|(intent, phrase)| (intent.clone(), polite(phrase))).collect()
    });
    if utterance.len() > MAX_COMMAND_BYTES {
        return if is_retracted(utterance) { Intent::Retraction } else { Intent::Work };
    }
    let words = words(utterance);
    if words.is_empty() {
        return Intent::Hesitation;
    }
    let command = COMMANDS.iter().find(|(_, pattern)| pattern.is_match(&words)).map(|(intent, _)| intent.clone());
    let intent = match command {
        // The pattern for near misses also fits a clear cancel by name.
        Some(Intent::UnsureCancel) => errand::find(utterance).map_or(Intent::UnsureCancel, Intent::Errand),
        Some(intent) => intent,
        None if matches!(verdict(utterance), Some(Verdict::Once | Verdict::Always)) => Intent::YesOrNo,
        None if consent::is_only_refusal(&words) => Intent::YesOrNo,
        None if is_retracted(utterance) => Intent::Retraction,
        None => errand::find(utterance).map_or_else(|| topic::of(utterance, &words), Intent::Errand),
    };
    // "Cancel it?" wonders; "Can you cancel it?" asks.
    let wonders = utterance.contains('?') && !words.contains("you");
    match intent {
        Intent::Cancel | Intent::CancelAll | Intent::Errand(Errand::Cancel { .. }) if wonders => Intent::UnsureCancel,
        Intent::Errand(Errand::ClearList(_) | Errand::RemoveFromList { .. } | Errand::Forget(_)) if wonders => {
            Intent::Fragment
        }
        intent => intent,
    }
}

/// Compiles every rule, which is otherwise done on first use.
pub fn prepare() {
    for utterance in ["Remind me at six.", "What is a rule? Nothing."] {
        route(utterance);
    }
    crate::chat::oversteps("");
}

fn is_retracted(utterance: &str) -> bool {
    static RETRACTION: LazyLock<Regex> = LazyLock::new(|| whole(phrases::RETRACTIONS));
    let ending = &utterance[utterance.ceil_char_boundary(utterance.len().saturating_sub(MAX_COMMAND_BYTES))..];
    let ends_with_one = |last: &str| RETRACTION.is_match(&words(last));
    [" never mind", " no wait", " wait no", " scratch that"].iter().any(|last| words(ending).ends_with(last))
        || sentences(ending).skip(1).last().is_some_and(ends_with_one)
}

fn sentences(utterance: &str) -> impl Iterator<Item = &str> {
    utterance
        .split_inclusive(['.', '?', '!'])
        .map(str::trim)
        .filter(|sentence| sentence.contains(char::is_alphanumeric))
}

/// Whether the speaker seems to have stopped in mid-sentence.
pub fn sounds_unfinished(utterance: &str) -> bool {
    let last_word = utterance.split_whitespace().next_back().unwrap_or_default();
    let dangles = |word: &str| phrases::DANGLING.split(' ').any(|dangling| dangling == word);
    last_word.ends_with([',', '-', '…'])
        || last_word.ends_with("...")
        || !last_word.ends_with('?') && dangles(&bare(last_word))
}

/// The number that an utterance is: in digits, or in words up to a hundred.
pub fn number(utterance: &str) -> Option<f64> {
    let in_digits = utterance.trim().trim_end_matches('.').parse().ok().filter(|number: &f64| number.is_finite());
    let said = words(utterance);
    let is_said = |number: &i32| Num2Words::new(*number).to_words().is_ok_and(|name| words(&name) == said);
    in_digits.or_else(|| (0..=100).find(is_said).map(f64::from))
}

/// Lower-case words with single spaces, and no punctuation or hesitations.
pub fn words(utterance: &str) -> String {
    let is_hesitation = |word: &str| phrases::HESITATIONS.split(' ').any(|hesitation| hesitation == word);
    let pieces = utterance.split(|c: char| !c.is_alphanumeric() && !"'’".contains(c)).map(bare);
    pieces.filter(|word| !word.is_empty() && !is_hesitation(word)).collect::<Vec<_>>().join(" ")
}

fn bare(word: &str) -> String {
    word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Matches all of a text. Line breaks and indentation in `pattern` are only layout.
fn whole(pattern: &str) -> Regex {
    let pattern: String = pattern.lines().map(str::trim_start).collect();
    Regex::new(&format!("^(?:{pattern})$")).expect("the phrase is well formed")
}

#[cfg(test)]
mod tests;
