//! Finds the wake phrase in recognised words. A name is seldom spelled as its owner would, so sounds are compared.

use super::words;

/// Spellings that sound alike, in order.
const ALIKE: [(&str, &str); 9] =
    [("ph", "f"), ("qu", "kw"), ("wh", "w"), ("ck", "k"), ("c", "k"), ("q", "k"), ("g", "k"), ("z", "s"), ("y", "i")];
/// One letter in this many may differ.
const LETTERS_PER_SLIP: usize = 7;

pub fn has_phrase(utterance: &str, phrase: &str) -> bool {
    let (said, wanted) = (words(utterance), sound(&words(phrase)));
    let said: Vec<_> = said.split(' ').collect();
    let is_like = |run: &[&str]| strsim::levenshtein(&sound(&run.concat()), &wanted) <= wanted.len() / LETTERS_PER_SLIP;
    !wanted.is_empty() && (1..=phrase.split(' ').count() + 1).any(|length| said.windows(length).any(is_like))
}

fn sound(words: &str) -> String {
    let spelled = ALIKE.iter().fold(words.replace(' ', ""), |text, (from, to)| text.replace(from, to));
    let mut sounds: Vec<_> = spelled.chars().map(|letter| if "ei".contains(letter) { 'e' } else { letter }).collect();
    sounds.dedup();
    sounds.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_phrase_is_found_however_it_is_spelled_and_only_then() {
        for heard in ["Hey, Qwen!", "Hey Gwen.", "Okay. Hey Quinn, are you there?", "Hey, Quen"] {
            assert!(has_phrase(heard, "hey qwen"), "{heard}");
        }
        for heard in ["Hey, when is it?", "Hey Ken.", "Gwen", "They went home.", ""] {
            assert!(!has_phrase(heard, "hey qwen"), "{heard}");
        }
        assert!(has_phrase("Wakeup, computers.", "Wake up computer"));
        assert!(!has_phrase("", "..."));
    }
}
