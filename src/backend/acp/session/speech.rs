//! The words of one turn: all of them, within a bound, for the result; and a masked stream to show meanwhile.

use qwenaudio_protocol::text;

/// A longer answer keeps this much of its start, and as much of its end.
pub const END_BYTES: usize = 2 << 20;
const GAP: &str = "\n\n[… part of this answer was left out …]\n\n";
/// Clients show only the end of what is being written.
const MAX_UNSHOWN_BYTES: usize = 8 << 10;
/// Enough of what was shown to know the rest of a secret when it comes.
const CONTEXT_CHARS: usize = 256;

#[derive(Default)]
pub struct Speech {
    head: String,
    /// What came after the head was full.
    tail: String,
    has_gap: bool,
    wants_break: bool,
    shown: String,
    unshown: String,
}

/// Lets `text` grow to twice `keep`, so that cutting it back is rare. True if it was cut.
fn trim_start_to(text: &mut String, keep: usize) -> bool {
    let is_over = text.len() > 2 * keep;
    if is_over {
        text.drain(..text.ceil_char_boundary(text.len() - keep));
    }
    is_over
}

impl Speech {
    /// What is said next is a new paragraph.
    pub fn pause(&mut self) {
        self.wants_break = !self.head.is_empty();
    }

    pub fn say(&mut self, words: &str) {
        if std::mem::take(&mut self.wants_break) {
            let last = if self.tail.is_empty() { &self.head } else { &self.tail };
            let missing = 2 - last.bytes().rev().take(2).take_while(|byte| *byte == b'\n').count();
            self.say(&"\n".repeat(missing));
        }
        let room = if self.tail.is_empty() { END_BYTES - self.head.len() } else { 0 };
        let (head, tail) = words.split_at(words.floor_char_boundary(room));
        self.head.push_str(head);
        self.tail.push_str(tail);
        self.has_gap |= trim_start_to(&mut self.tail, END_BYTES);
        self.unshown.push_str(words);
        trim_start_to(&mut self.unshown, MAX_UNSHOWN_BYTES);
    }

    pub fn has_unshown(&self) -> bool {
        !self.unshown.is_empty()
    }

    /// What has not been shown, less a last word that may be the start of a secret, unless that is all there is.
    pub fn take_settled(&mut self) -> String {
        let settled = self.unshown.trim_end_matches(|c: char| c.is_ascii_graphic()).len();
        self.take(if settled == 0 { self.unshown.len() } else { settled })
    }

    pub fn take_rest(&mut self) -> String {
        self.take(self.unshown.len())
    }

    fn take(&mut self, bytes: usize) -> String {
        let before = text::mask_secrets(&self.shown).into_owned();
        self.shown.extend(self.unshown.drain(..bytes));
        let after = text::mask_secrets(&self.shown);
        let same: usize =
            before.chars().zip(after.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
        let fresh = after[same..].to_owned();
        self.shown = text::tail(&self.shown, CONTEXT_CHARS).to_owned();
        fresh
    }

    pub fn whole(&self) -> String {
        let gap = if self.has_gap { GAP } else { "" };
        [&self.head, gap, &self.tail].concat().trim().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_long_answer_keeps_both_ends_within_the_bound() {
        let mut speech = Speech::default();
        speech.say("start");
        (0..1000).for_each(|_| speech.say(&"字".repeat(3000)));
        speech.say("end");
        let whole = speech.whole();
        assert!(whole.starts_with("start") && whole.contains(GAP) && whole.ends_with("end"));
        assert!(whole.len() <= 3 * END_BYTES + GAP.len());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_secret_is_masked_however_the_text_is_cut(cuts in prop::collection::vec(1..9usize, 60)) {
            let (mut speech, mut shown) = (Speech::default(), String::new());
            let mut rest = "Send Authorization: Bearer QQQQQQQQ and set API_KEY=QQQQ, then go.";
            for cut in cuts.into_iter().chain([usize::MAX]) {
                let piece;
                (piece, rest) = rest.split_at(cut.min(rest.len()));
                speech.say(piece);
                shown += &speech.take_settled();
            }
            shown += &speech.take_rest();
            prop_assert_eq!(shown, "Send Authorization: Bearer *** and set API_KEY=*** then go.");
        }
    }
}
