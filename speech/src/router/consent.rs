//! Answers to a request for permission. No model decides these, and every doubt leaves the request open.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    MAX_COMMAND_BYTES,
    phrases::{AFFIRMATIVES, COURTESIES, REACTIONS, REFUSALS, REMARKS, STANDING},
    whole, words,
};

const CLAUSE_ENDS: [char; 4] = [',', '.', '!', ';'];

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
    let first_clause = words(utterance_start.split(CLAUSE_ENDS).next().unwrap_or_default());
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

/// The request that follows a refusal, as in "No, use the other branch".
pub fn after_refusal(utterance: &str) -> Option<&str> {
    let mut rest = utterance;
    while let Some((_, after)) = rest.split_once(CLAUSE_ENDS).filter(|(clause, _)| is_only_refusal(&words(clause))) {
        rest = after.trim_start();
    }
    let is_request = rest.len() < utterance.len() && rest.contains(' ') && super::route(rest) == super::Intent::Work;
    // "No, that's too risky" and "No, don't push" only give the reason, or say it again.
    let is_remark = REMARKS.split(' ').any(|remark| words(rest).split(' ').next() == Some(remark));
    (is_request && !is_remark).then_some(rest)
}

pub fn is_only_refusal(words: &str) -> bool {
    PATTERNS.refusal.is_match(words)
}
