//! Markdown to a few sentences that are worth hearing. Code, tables and addresses stay on the screen.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

/// Only this much of a text is looked at.
const MAX_MARKDOWN_BYTES: usize = 64 << 10;
/// Longer code, or a longer word, is for reading rather than for hearing.
const MAX_NAME_CHARS: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// Plain sentences; empty if there is no prose at all.
    pub text: String,
    pub coverage: Coverage,
    /// The prose that did not fit, for [`opening`].
    pub rest: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    Whole,
    /// The screen has more.
    Partial,
}

/// The [`opening`] of a text's prose.
pub fn summary(markdown: &str, max_chars: usize) -> Summary {
    let (prose, coverage) = prose(&markdown[..markdown.floor_char_boundary(MAX_MARKDOWN_BYTES)]);
    let (text, rest) = opening(&prose, max_chars);
    Summary { text, coverage: if rest.is_empty() { coverage } else { Coverage::Partial }, rest: rest.into() }
}

/// A result's [`summary`]. If that would leave out the sentence that tells how the work ended, which agents often put
/// last, that sentence comes first.
pub fn outcome(markdown: &str, max_chars: usize) -> Summary {
    static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)\b(pass(es|ed|ing)?|fail(s|ed)|succe(eds|eded|ssful(ly)?)|fixed|resolved|green|done|complete[d]?|could(n't| not)|unable|in summary)\b";
        Regex::new(pattern).expect("the pattern is well formed")
    });
    let plain = summary(markdown, max_chars);
    let rest = sentences(&plain.rest);
    let verdict = rest.iter().rposition(|sentence| sentence.chars().count() < max_chars && VERDICT.is_match(sentence));
    let Some(at) = verdict.filter(|_| !VERDICT.is_match(&plain.text)) else { return plain };
    let others = [std::slice::from_ref(&plain.text), &rest[..at], &rest[at + 1..]].concat().join(" ");
    Summary { text: rest[at].clone(), coverage: Coverage::Partial, rest: others }
}

fn sentences(prose: &str) -> Vec<String> {
    let words: Vec<_> = prose.split_whitespace().collect();
    words.split_inclusive(|word| ends_sentence(word)).map(|sentence| sentence.join(" ")).collect()
}

/// The first sentences of plain prose that fit in `max_chars`, or as many words of the first as do, and the rest.
pub fn opening(prose: &str, max_chars: usize) -> (String, &str) {
    let (mut chars, mut end, mut sentence_end) = (0, 0, None);
    for word in prose.split_inclusive(' ') {
        chars += word.trim_end().chars().count() + 1;
        if chars > max_chars {
            // A word that could never fit is passed over.
            let (said, rest) = prose.split_at(sentence_end.unwrap_or(end));
            let mut text = said.to_owned();
            end_sentence(&mut text);
            return (text, if said.is_empty() { &rest[word.len()..] } else { rest });
        }
        end += word.len();
        if ends_sentence(word) {
            sentence_end = Some(end);
        }
    }
    (prose.into(), "")
}

/// Picks what is worth hearing from Markdown that comes a clause at a time.
#[derive(Default)]
pub struct Narrator {
    fences: usize,
}

impl Narrator {
    pub fn narrate(&mut self, clause: &str) -> String {
        let pieces = (self.fences..).zip(clause.split("```"));
        let outside: String = pieces.filter(|(fences, _)| fences % 2 == 0).map(|(_, piece)| piece).collect();
        self.fences += clause.matches("```").count();
        let lines = outside.lines().filter(|line| !line.contains('|'));
        let words = lines
            .flat_map(str::split_whitespace)
            .map(|word| shorten(&word.chars().filter(|c| is_sayable(*c) && !"*`#".contains(*c)).collect::<String>()));
        words.collect::<Vec<_>>().join(" ")
    }
}

pub fn ends_sentence(word: &str) -> bool {
    let word = word.trim_end().trim_end_matches(['"', '\'', '”', ')']);
    word.ends_with(['.', '?', '!', '。', '？', '！'])
        && !matches!(word.trim_start_matches('('), "e.g." | "i.e." | "vs.")
}

fn end_sentence(text: &mut String) {
    text.truncate(text.trim_end_matches(|c: char| c.is_whitespace() || ",;:".contains(c)).len());
    if !text.is_empty() && !ends_sentence(text) {
        text.push('.');
    }
}

fn prose(markdown: &str) -> (String, Coverage) {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut events = Parser::new_ext(markdown, options);
    let mut text = String::new();
    let mut coverage = Coverage::Whole;
    while let Some(event) = events.next() {
        match event {
            Event::Start(
                tag @ (Tag::CodeBlock(_) | Tag::Table(_) | Tag::HtmlBlock | Tag::Image { .. } | Tag::Strikethrough),
            ) => {
                events.find(|event| *event == Event::End(tag.to_end()));
                coverage = Coverage::Partial;
            }
            Event::Code(code) if code.chars().count() > MAX_NAME_CHARS && code.contains(' ') => {
                text.push_str("some code");
                coverage = Coverage::Partial;
            }
            Event::Text(words) | Event::Code(words) => text.extend(words.chars().filter(|&c| is_sayable(c))),
            Event::SoftBreak | Event::HardBreak | Event::InlineHtml(_) => text.push(' '),
            Event::Start(Tag::Item) | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => {
                end_sentence(&mut text);
                text.push(' ');
            }
            _ => {}
        }
    }
    (text.split_whitespace().map(shorten).collect::<Vec<_>>().join(" "), coverage)
}

fn is_sayable(c: char) -> bool {
    let is_emoji = matches!(c, '\u{2600}'..='\u{27bf}' | '\u{fe0f}' | '\u{200d}' | '\u{1f000}'..='\u{1faff}');
    c.is_whitespace() || !(is_emoji || c.is_control())
}

/// A word as it is worth hearing: an address as "a link", a long path as its last name.
fn shorten(word: &str) -> String {
    let name = word.trim_end_matches(['.', ',', ';', ':', '?', '!', ')']);
    let is_long = |name: &str| name.is_ascii() && name.len() > MAX_NAME_CHARS;
    let short = match name.rsplit('/').find(|part| !part.is_empty()) {
        _ if name.contains("://") => "a link",
        Some(last) if is_long(last) => "a long name",
        Some(last) if is_long(name) || name.matches('/').count() > 2 => last,
        _ => name,
    };
    [short, &word[name.len()..]].concat()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Coverage::*, *};

    #[track_caller]
    fn check(markdown: &str, text: &str, coverage: Coverage) {
        let summary = summary(markdown, 60);
        assert_eq!((summary.text.as_str(), summary.coverage), (text, coverage));
    }

    #[test]
    fn a_long_result_leads_with_how_it_ended_and_keeps_the_rest() {
        let told = outcome("I read the parser first. Then I traced the crash. All 9 tests pass now. Ask away.", 30);
        assert_eq!(told.text, "All 9 tests pass now.");
        assert_eq!(opening(&told.rest, 30), ("I read the parser first.".into(), "Then I traced the crash. Ask away."));
        assert_eq!(outcome("The build failed. It had passed on Monday, though.", 30).text, "The build failed.");
    }

    #[test]
    fn streamed_code_and_tables_are_not_narrated() {
        let mut narrator = Narrator::default();
        let clauses = ["**Try** this:\n```sh\nls. ", "pwd\n```\nSee https://a.example. ", "| a | b |\n"];
        assert_eq!(clauses.map(|clause| narrator.narrate(clause)), ["Try this:", "See a link.", ""]);
    }

    #[test]
    fn markup_goes_and_digits_stay() {
        check("## Done ✅\n**3 files** changed in `src/db`", "Done. 3 files changed in src/db.", Whole);
        check("Changes:\n- one\n  - two\n- [x] three", "Changes. one. two. three.", Whole);
    }

    #[test]
    fn code_tables_and_addresses_stay_on_the_screen() {
        check("Fixed:\n```rust\nlet x = 1;\n```\n|a|b|\n|-|-|\n|1|2|", "Fixed.", Partial);
        check("```\nonly code\n```", "", Partial);
        check("See [the docs](https://a.example) or https://b.example/c.", "See the docs or a link.", Whole);
        check("Wrote /home/me/app/src/notes.txt.", "Wrote notes.txt.", Whole);
    }

    #[test]
    fn a_long_text_is_cut_at_a_sentence_or_else_a_word() {
        check("The build passes. I also rewrote the whole of the configuration loader.", "The build passes.", Partial);
        check(&"word ".repeat(50), &format!("{}word.", "word ".repeat(11)), Partial);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_gives_one_bounded_line(markdown in r"(\PC{0,9}|[\n\x1b`*|#>. ]|```){0,40}", max in 0..200usize) {
            let text = summary(&markdown, max).text;
            prop_assert!(text.chars().count() <= max && !text.contains(char::is_control), "{text}");
        }
    }
}
