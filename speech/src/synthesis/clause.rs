//! Cuts text into pieces that can be spoken one at a time.

/// A clause shorter than this sounds clipped on its own, so a comma does not end it.
const MIN_CLAUSE_BYTES: usize = 40;
/// The time to the first sound, and the model's memory, grow with a clause's length.
const MAX_CLAUSE_BYTES: usize = 160;

/// Sentences, with long ones cut at a comma or, failing that, a space. Joined, they are `text` again.
pub fn clauses(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (clause, after) = rest.split_at(first_clause_end(rest));
        pieces.push(clause);
        rest = after;
    }
    pieces
}

fn first_clause_end(text: &str) -> usize {
    let mut end = 0;
    for word in text.split_inclusive(char::is_whitespace) {
        if end + word.len() > MAX_CLAUSE_BYTES {
            return if end > 0 { end } else { text.floor_char_boundary(MAX_CLAUSE_BYTES) };
        }
        end += word.len();
        if crate::speakable::ends_sentence(word)
            || end >= MIN_CLAUSE_BYTES && word.trim_end().ends_with([',', ';', ':'])
        {
            break;
        }
    }
    end
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn cuts_fall_between_sentences_and_after_long_clauses() {
        for marked in [
            "Done. |All 12 tests pass! |Anything else?",
            "Well, version 1.2.3 of main.rs is out, e.g. today.",
            "I moved the parser into a module of its own, |and then, at last, ran the tests.",
        ] {
            assert_eq!(clauses(&marked.replace('|', "")).join("|"), marked);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn nothing_is_lost_and_nothing_is_long(text in "([a-z字]{0,90}[ .,\n]{0,2}){0,8}") {
            let pieces = clauses(&text);
            prop_assert!(pieces.iter().all(|piece| (1..=MAX_CLAUSE_BYTES).contains(&piece.len())));
            prop_assert_eq!(pieces.concat(), text.as_str());
        }
    }
}
