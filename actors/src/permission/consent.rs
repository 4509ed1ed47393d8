//! Whether a user's words bear out a model's claim that they consented. No model has a say here.

use qwenaudio_protocol::{ids::QuestionId, question::Decision};

use super::vocabulary::{IDIOMS, NOT_STANDING, QUESTION_PARTICLES, REFUSALS, STANDING, STOP_ASKING};
use crate::words::Words;

/// An answer is short. A longer turn is something else, and is not searched for one.
pub(crate) const MAX_ANSWER_CHARS: usize = 2000;

/// What the voice session witnessed of the turn that a model's call answers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Testimony {
    /// The question that had last been put to the user when the turn began.
    pub question: Option<QuestionId>,
    pub transcript: Option<String>,
    /// The microphone may have picked up the assistant.
    pub is_echo: bool,
}

/// Each message is for the model, and says what to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Doubt {
    #[error("The user had not been asked this when they spoke. Ask them, and wait for their answer.")]
    NotAsked,
    #[error("The user's answer was not made out. Ask them again.")]
    NoTranscript,
    #[error("That may have been an echo of the question. Ask the user for a plain yes or no.")]
    Echo,
    #[error("The evidence must be whole clauses of what the user has just said. Quote them exactly, or ask again.")]
    NotQuoted,
    #[error("The user's words hold a refusal or a doubt. Ask them for a plain yes or no.")]
    Refusal,
    #[error("The user asked a question. Answer it, then ask for a plain yes or no.")]
    Question,
}

impl Testimony {
    pub(super) fn answers(&self, question: &QuestionId) -> Result<(), Doubt> {
        if self.question.as_ref() == Some(question) { Ok(()) } else { Err(Doubt::NotAsked) }
    }

    /// The decision that these words support: the one claimed, or a narrower one.
    pub(super) fn weigh(&self, question: &QuestionId, claimed: Decision, evidence: &str) -> Result<Decision, Doubt> {
        if claimed == Decision::Reject {
            return Ok(claimed);
        }
        self.answers(question)?;
        let transcript = self.transcript.as_deref().filter(|said| said.chars().nth(MAX_ANSWER_CHARS).is_none());
        let clauses: Vec<_> = transcript.ok_or(Doubt::NoTranscript)?.split_inclusive(ends_clause).collect();
        if self.is_echo {
            return Err(Doubt::Echo);
        }
        // Clause by clause, so that "No. Problem is…" does not read as "no problem".
        let plain: Vec<_> = clauses.iter().map(|said| Words::of(said).without(IDIOMS)).collect();
        let bare: Vec<_> = plain.iter().map(|words| words.without(STOP_ASKING)).collect();
        let any = |clauses: &[Words], phrases| clauses.iter().any(|words| words.has_any(phrases));
        if any(&bare, REFUSALS) {
            return Err(Doubt::Refusal);
        }
        let asks = |(said, words): (&&str, &Words)| said.ends_with(['?', '？']) && !words.is_empty();
        if clauses.iter().zip(&plain).any(asks) || any(&plain, QUESTION_PARTICLES) {
            return Err(Doubt::Question);
        }
        if !is_whole_clauses(evidence, &clauses) {
            return Err(Doubt::NotQuoted);
        }
        let is_standing = (any(&plain, STOP_ASKING) || any(&bare, STANDING)) && !any(&bare, NOT_STANDING);
        Ok(if is_standing { claimed } else { Decision::Once })
    }
}

pub(crate) fn ends_clause(c: char) -> bool {
    ",.;:!?…—\n，。；：！？、".contains(c)
}

fn is_whole_clauses(evidence: &str, clauses: &[&str]) -> bool {
    let evidence = Words::of(evidence).joined();
    let clauses: Vec<_> = clauses.iter().map(|clause| Words::of(clause).joined()).collect();
    let starts_at = |first: usize| {
        let mut rest = evidence.as_str();
        clauses[first..]
            .iter()
            .map_while(|clause| rest.strip_prefix(clause).inspect(|left| rest = left))
            .any(str::is_empty)
    };
    !evidence.is_empty() && (0..clauses.len()).any(starts_at)
}

#[cfg(test)]
mod tests {
    use Decision::{Always, Once, Reject};
    use proptest::prelude::*;

    use super::*;

    fn heard(transcript: &str) -> Testimony {
        Testimony { question: Some("q".into()), transcript: Some(transcript.into()), is_echo: false }
    }

    #[test]
    fn words_are_weighed() {
        for (transcript, claimed, evidence, expected) in [
            ("Sure, push it.", Once, "SURE push  it", Ok(Once)),
            ("Hmm, okay, do that.", Once, "okay", Ok(Once)),
            ("No problem, go on", Once, "no problem", Ok(Once)),
            ("Sure, why not?", Once, "sure", Ok(Once)),
            ("行，没问题。", Once, "没问题", Ok(Once)),
            ("Yes, and stop asking.", Always, "Yes", Ok(Always)),
            ("Yes, and stop asking.", Once, "Yes", Ok(Once)),
            ("好的，不用问我了", Always, "好的", Ok(Always)),
            ("Fine.", Always, "Fine", Ok(Once)),
            ("Yes, but always ask me first.", Always, "Yes", Ok(Once)),
            ("可以，以后都要先问我", Always, "可以", Ok(Once)),
            ("Please don’t, thanks", Once, "thanks", Err(Doubt::Refusal)),
            ("No. Problem is the tests.", Once, "Problem is the tests", Err(Doubt::Refusal)),
            ("Yes, wait", Once, "Yes", Err(Doubt::Refusal)),
            ("不可以", Once, "可以", Err(Doubt::Refusal)),
            ("Okay… what would that do?", Once, "Okay", Err(Doubt::Question)),
            ("可以吗", Once, "可以吗", Err(Doubt::Question)),
            ("I said yes yesterday", Once, "yes", Err(Doubt::NotQuoted)),
            ("Tell me more.", Once, "yes", Err(Doubt::NotQuoted)),
            ("Yes.", Once, "…", Err(Doubt::NotQuoted)),
            ("Whatever", Reject, "", Ok(Reject)),
        ] {
            assert_eq!(heard(transcript).weigh(&"q".into(), claimed, evidence), expected, "{transcript}");
        }
    }

    #[test]
    fn a_yes_counts_only_for_the_question_that_was_put_and_only_from_the_user() {
        for (testimony, doubt) in [
            (Testimony { question: None, ..heard("Yes") }, Doubt::NotAsked),
            (Testimony { question: Some("other".into()), ..heard("Yes") }, Doubt::NotAsked),
            (Testimony { transcript: None, ..heard("Yes") }, Doubt::NoTranscript),
            (Testimony { is_echo: true, ..heard("Yes") }, Doubt::Echo),
        ] {
            assert_eq!(testimony.weigh(&"q".into(), Once, "Yes"), Err(doubt));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_words_around_a_refusal_make_it_consent(
            before in "\\PC{0,30}",
            refusal in proptest::sample::select(REFUSALS),
            after in "\\PC{0,30}",
        ) {
            let transcript = format!("Yes, {before}, {refusal}, {after}");
            prop_assert_eq!(heard(&transcript).weigh(&"q".into(), Always, "Yes"), Err(Doubt::Refusal));
        }
    }
}
