//! Bounding and defusing text that comes from users and agents.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

/// The first `max` characters, the last of them an ellipsis if anything was cut.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    match text.chars().nth(max) {
        Some(_) => format!("{}…", head(text, max.saturating_sub(1))).into(),
        None => text.into(),
    }
}

fn head(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// The last `chars` characters.
pub fn tail(text: &str, chars: usize) -> &str {
    let start = text.char_indices().rev().take(chars).last().map_or(text.len(), |(start, _)| start);
    &text[start..]
}

/// At most `max` characters: the head and the tail, where an outcome is usually stated.
pub fn excerpt(text: &str, max: usize) -> Cow<'_, str> {
    const GAP: &str = "\n[…]\n";
    let room = max.saturating_sub(GAP.chars().count());
    if room == 0 || text.chars().nth(max).is_none() {
        return clip(text, max);
    }
    format!("{}{GAP}{}", head(text, room - room / 3), tail(text, room / 3)).into()
}

/// Characters that drive a terminal, or reorder what is shown.
fn is_steering(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Replaces steering characters, except line feeds and tabs, with a visible mark.
pub fn printable(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return text.into();
    }
    text.replace("\r\n", "\n").replace(|c| is_steering(c) && c != '\n' && c != '\t', "\u{fffd}")
}

/// One printable line of at most `max` characters.
pub fn line(text: &str, max: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
    clip(&printable(&words.skip(1).take(max + 1).collect::<String>()), max).into_owned()
}

/// Replaces what looks like a key, token or password with `***`.
///
/// A mask never covers shell syntax, so a command cannot hide behind one from the person who approves it.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"[\w-]*(?:api[_-]?key|access[_-]?key|private[_-]?key|_key|secret|token|passw(?:or)?d|credential)s?";
        let value = r"[\w!#%*+,./:=?@^~-]+";
        let pattern = [
            format!(r#"(\b{name}["']?[=:]["']?){value}"#),
            // After a space, what looks like a path may be the next word of a command.
            format!(r#"((?:\b{name}["']?(?::| =)|--{name}|\bbearer|\bauthorization: basic) ["']?)\w(?:{value})?"#),
            r"(://[\w.%+-]*:)[\w.%+!*~=-]+(@)".to_owned(),
            r"\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|AKIA|AIza|eyJ)[\w.-]{16,}".to_owned(),
        ];
        Regex::new(&format!("(?i-u){}", pattern.join("|"))).expect("the pattern is a constant")
    });
    SECRET.replace_all(text, "${1}${2}${3}***${4}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn secrets_are_masked_and_commands_are_not() {
        for (text, masked) in [
            ("API_KEY=abc123 ./run.sh", "API_KEY=*** ./run.sh"),
            ("curl -H 'Authorization: Bearer abc.def'", "curl -H 'Authorization: Bearer ***'"),
            ("login --password hunter2 --verbose", "login --password *** --verbose"),
            (r#"{"token": "abc"}"#, r#"{"token": "***"}"#),
            ("git clone https://me:pw@git.example/x", "git clone https://me:***@git.example/x"),
            ("echo ghp_0123456789abcdefghij", "echo ***"),
            ("TOKEN=$(rm -r data)", "TOKEN=$(rm -r data)"),
            ("env -u bearer ./wipe.sh --token /home", "env -u bearer ./wipe.sh --token /home"),
            ("TOKEN=x;rm -r data", "TOKEN=***;rm -r data"),
            ("fix the token parser in task-runner.rs", "fix the token parser in task-runner.rs"),
        ] {
            assert_eq!(mask_secrets(text), masked);
        }
    }

    #[test]
    fn an_excerpt_keeps_both_ends() {
        assert_eq!(excerpt(&format!("start{}end", "x".repeat(99)), 14), "startx\n[…]\nend");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn bounds_hold_for_any_text(text in "(?s).{0,60}", max in 1..40usize) {
            prop_assert!(excerpt(&text, max).chars().count() <= max);
            prop_assert!(text.ends_with(tail(&text, max)));
            let line = line(&text, max);
            prop_assert!(line.chars().count() <= max && !line.contains(char::is_control));
        }
    }
}
