//! Cuts text into pieces that can be spoken one at a time.

/// A clause shorter than this sounds clipped on its own, so a comma does not end it.
const MIN_CLAUSE_BYTES: usize = 40;
/// The time to the first sound, and the model's memory, grow with a clause's length.
const MAX_CLAUSE_BYTES: usize = 160;
const MIN_OPENING_WORDS: usize = 4;
/// Words that open a phrase.
const JOINTS: &str = "that which who where when while because and but or so if by for with in from between used";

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

/// Gathers words that come a few at a time into clauses.
#[derive(Default)]
pub struct Phraser {
    pending: String,
    has_begun: bool,
}

impl Phraser {
    /// The clauses that `words` complete.
    pub fn push(&mut self, words: &str) -> Vec<String> {
        self.pending.push_str(words);
        let mut complete = Vec::new();
        while let Some(end) = self.complete_clause() {
            complete.push(self.pending.drain(..end).collect());
            self.has_begun = true;
        }
        complete
    }

    /// What is left when no more words will come.
    pub fn finish(self) -> Option<String> {
        Some(self.pending).filter(|rest| !rest.is_empty())
    }

    fn complete_clause(&self) -> Option<usize> {
        let end = first_clause_end(&self.pending);
        let early = early_cut(&self.pending[..end]).filter(|_| !self.has_begun);
        early.or((end < self.pending.len()).then_some(end))
    }
}

/// The listener is waiting for the first clause, so that one also ends where a speaker might draw breath.
fn early_cut(text: &str) -> Option<usize> {
    let mut end = 0;
    for (count, word) in text.split_inclusive(' ').enumerate() {
        let is_joint = word.strip_suffix(' ').is_some_and(|word| JOINTS.split(' ').any(|joint| joint == word));
        if count >= MIN_OPENING_WORDS && (is_joint || text[..end].ends_with(", ")) {
            return Some(end);
        }
        end += word.len();
    }
    None
}

fn first_clause_end(text: &str) -> usize {
    let mut end = 0;
    // Chinese has no spaces.
    for word in text.split_inclusive(|c: char| c.is_whitespace() || "。？！，；".contains(c)) {
        if end + word.len() > MAX_CLAUSE_BYTES {
            return if end > 0 { end } else { text.floor_char_boundary(MAX_CLAUSE_BYTES) };
        }
        end += word.len();
        if crate::speakable::ends_sentence(word)
            || end >= MIN_CLAUSE_BYTES && word.trim_end().ends_with([',', ';', ':', '，', '；'])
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
            "做完了。|还有别的吗？",
            "Well, version 1.2.3 of main.rs is out, e.g. today.",
            "I moved the parser into a module of its own, |and then, at last, ran the tests.",
        ] {
            assert_eq!(clauses(&marked.replace('|', "")).join("|"), marked);
        }
    }

    #[test]
    fn words_are_gathered_with_an_early_first_cut() {
        let marked = "A mutex is a lock |that guards data in version 1.2 or later. |It is a tool that helps.";
        let mut phraser = Phraser::default();
        let mut pieces: Vec<_> = marked.replace('|', "").chars().flat_map(|c| phraser.push(&c.to_string())).collect();
        pieces.extend(phraser.finish());
        assert_eq!(pieces.join("|"), marked);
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
