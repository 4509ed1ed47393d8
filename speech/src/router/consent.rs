//! Answers to a request for permission. No model decides these, and every doubt leaves the request open.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    MAX_COMMAND_BYTES,
    phrases::{AFFIRMATIVES, COURTESIES, REACTIONS, REFUSALS, STANDING},
    whole, words,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Once,
    Always,
    Refuse,
    /// About the request, but hedged, questioning or at odds with itself.
    Unsure,
}

struct Patterns {
    consent: Regex,
    affirmative: Regex,
    standing: Regex,
    refusal: Regex,
    reaction: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let run_of = |phrases: &str| whole(&format!("({phrases})( ({phrases}))*"));
    let containing = |phrases: &str| whole(&format!("(.* )?({phrases})( .*)?"));
    let polite = "please|thanks|thank you|oh|wait|actually|well|sorry|ok|okay";
    Patterns {
        consent: run_of(&format!("{AFFIRMATIVES}|{STANDING}|{COURTESIES}")),
        affirmative: containing(&format!("{AFFIRMATIVES}|always")),
        standing: containing(STANDING),
        refusal: whole(&format!("(({polite}) )*({REFUSALS})( ({REFUSALS}|{polite}))*")),
        reaction: whole(&format!("(well )?({AFFIRMATIVES}|{REACTIONS}|always|no)( .*)?")),
    }
});

/// What an utterance says to a pending request; `None` if it is about something else.
pub fn verdict(utterance: &str) -> Option<Verdict> {
    let utterance_start = &utterance[..utterance.floor_char_boundary(MAX_COMMAND_BYTES)];
    let said = words(utterance_start);
    let is_whole = utterance_start.len() == utterance.len();
    let is_plain = is_whole && !utterance.contains(['?', '…']) && !utterance.contains("...") && !said.ends_with(" and");
    let first_clause = words(utterance_start.split([',', '.', '!', ';']).next().unwrap_or_default());
    if is_only_refusal(&said) || is_only_refusal(&first_clause) {
        return Some(Verdict::Refuse);
    }
    let is_agreeable = PATTERNS.consent.is_match(&said);
    let is_standing = PATTERNS.standing.is_match(&said);
    if is_plain && is_agreeable && PATTERNS.affirmative.is_match(&said) {
        let is_limited = said.contains("once") || said.contains("this time");
        return Some(if is_standing && !is_limited { Verdict::Always } else { Verdict::Once });
    }
    (PATTERNS.reaction.is_match(&said) || is_agreeable && is_standing).then_some(Verdict::Unsure)
}

pub fn is_only_refusal(words: &str) -> bool {
    PATTERNS.refusal.is_match(words)
}
