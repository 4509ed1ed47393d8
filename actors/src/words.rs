//! Speech as a list of words, whatever its case, spacing and punctuation.

/// Lower-case words without apostrophes. Each Chinese character is a word.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Words(Vec<String>);

fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}')
}

impl Words {
    pub fn of(text: &str) -> Self {
        let mut spaced = String::new();
        for c in text.chars().filter(|c| !matches!(c, '\'' | '’')).flat_map(char::to_lowercase) {
            match c {
                _ if is_ideograph(c) => spaced.extend([' ', c, ' ']),
                _ if c.is_alphanumeric() => spaced.push(c),
                _ => spaced.push(' '),
            }
        }
        Self(spaced.split_whitespace().map(Into::into).collect())
    }

    /// Whether two texts differ only in case, spacing and a closing stop. Other punctuation may be code.
    pub fn same_text(a: &str, b: &str) -> bool {
        let plain = |text: &str| text.trim_end_matches(['.', '!', '。', '！']).to_lowercase();
        plain(a).split_whitespace().eq(plain(b).split_whitespace())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Its length in English words, or in pairs of Chinese characters.
    pub fn weight(&self) -> usize {
        self.0.iter().map(|word| if word.starts_with(is_ideograph) { 1 } else { 2 }).sum::<usize>() / 2
    }

    pub fn joined(&self) -> String {
        self.0.concat()
    }

    pub fn contains(&self, phrase: &Self) -> bool {
        !phrase.is_empty() && self.0.windows(phrase.0.len()).any(|window| window == phrase.0)
    }

    pub fn has_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.contains(&Self::of(phrase)))
    }

    pub fn starts_with_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.0.starts_with(&Self::of(phrase).0))
    }

    pub fn without(&self, phrases: &[&str]) -> Self {
        let phrases: Vec<_> = phrases.iter().map(|phrase| Self::of(phrase).0).collect();
        let (mut kept, mut rest) = (Vec::new(), self.0.as_slice());
        while let Some((word, after)) = rest.split_first() {
            match phrases.iter().filter(|phrase| rest.starts_with(phrase)).map(Vec::len).max() {
                Some(length) => rest = &rest[length..],
                None => {
                    kept.push(word.clone());
                    rest = after;
                }
            }
        }
        Self(kept)
    }
}
