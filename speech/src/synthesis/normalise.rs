//! Rewrites text as a person would read it aloud, leaving only words and the punctuation that shapes a sentence.

use std::sync::LazyLock;

use num2words::Num2Words;
use regex::{Captures, Regex};

type Rewrite = fn(&Captures) -> String;

/// In order: each rule sees what those before it have left.
const RULES: &[(&str, Rewrite)] = &[
    (r"(?i)\be\.g\.", |_| "for example".into()),
    (r"(?i)\bi\.e\.", |_| "that is".into()),
    (r"\betc\.", |_| "et cetera.".into()),
    (r"\bvs\b\.?", |_| "versus".into()),
    (r"\b[a-z]+://", |_| " ".into()),
    (r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b", date),
    (r"(?i)\b([01]?\d|2[0-3]):([0-5]\d)\b(?: ?([ap])(?:\.m\.|m\b))?", time),
    (r"\b\d{1,3}(?:,\d{3})+\b", |found| found[0].replace(',', "")),
    (r"\bv(\d)", |found| format!("version {}", &found[1])),
    (r"\$(\d+(?:\.\d+)?)", |found| quantity(&found[1], "dollar")),
    (r"\b(\d+(?:\.\d+)?) ?(ms|s|min|[KkMGT]i?B)\b", |found| quantity(&found[1], unit(&found[2]))),
    (r"\b\d+(?:\.\d+){2,}\b", |found| found[0].replace('.', " point ")),
    (r"(\d)\.(\d+)", |found| format!("{} point {} ", &found[1], digits(&found[2]))),
    (r"\b(\d{1,9})(?:st|nd|rd|th)\b", |found| number(&found[1], Num2Words::ordinal)),
    (r"#(\d)", |found| format!(" number {}", &found[1])),
    (r"\b(\d+)-(\d+)\b", |found| format!("{} to {}", &found[1], &found[2])),
    (r"\b(\d+)/(\d+)\b", |found| format!("{} of {}", &found[1], &found[2])),
    (r"(^|\s)-(\d)", |found| format!("{}minus {}", &found[1], &found[2])),
    (r"(^|\s)(--?)([A-Za-z])", |found| format!("{}{}{}", &found[1], found[2].replace('-', "dash "), &found[3])),
    (r"\d+", |found| format!(" {} ", number(&found[0], Num2Words::cardinal))),
    (r"([a-z])([A-Z])", |found| format!("{} {}", &found[1], &found[2])),
    (r"([A-Z])([A-Z][a-z]{2})", |found| format!("{} {}", &found[1], &found[2])),
    (r"\.+/", |found| found[0].replace('.', " dot ")),
    (r"\.{2,}", |_| ", ".into()),
    (r"\.([A-Za-z])", |found| format!(" dot {}", &found[1])),
    (r"[-=]>|&&|::|\s-+\s|--|[/\\&%+=@~*<>|$()]", |found| symbol(&found[0]).into()),
    (r"\B'|'\B|[^A-Za-z'.,;:?!]", |_| " ".into()),
    // Capitals are read as letters, which suits only short words.
    (r"[A-Z]{5,}", |found| found[0].to_lowercase()),
    (r"\s*([.,;:?!])[\s.,;:?!]*", |found| format!("{} ", &found[1])),
    (r"^[\s.,;:?!]+|\s+$", |_| String::new()),
    (r"\s+", |_| " ".into()),
];

static COMPILED: LazyLock<Vec<(Regex, Rewrite)>> = LazyLock::new(|| {
    RULES.iter().map(|(pattern, rewrite)| (Regex::new(pattern).expect("the rule is well formed"), *rewrite)).collect()
});

/// Text as it is read aloud.
pub fn spell_out(text: &str) -> String {
    let ascii = deunicode::deunicode(text);
    COMPILED.iter().fold(ascii, |text, (pattern, rewrite)| pattern.replace_all(&text, rewrite).into_owned())
}

/// A number that is long, or starts with a zero, is a name rather than an amount, and is read digit by digit.
fn number(text: &str, form: fn(Num2Words) -> Num2Words) -> String {
    let amount = text.parse::<i64>().ok().filter(|_| text.len() <= 9 && !text.starts_with('0'));
    amount.and_then(|amount| form(Num2Words::new(amount)).to_words().ok()).unwrap_or_else(|| digits(text))
}

fn digits(text: &str) -> String {
    const NAMES: [&str; 10] = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];
    text.chars().filter_map(|digit| Some(NAMES[digit.to_digit(10)? as usize])).collect::<Vec<_>>().join(" ")
}

fn date(found: &Captures) -> String {
    const MONTHS: &str = "January February March April May June July August September October November December";
    let month = found[2].parse().ok().and_then(|month: usize| MONTHS.split(' ').nth(month - 1)).unwrap_or_default();
    let day = number(found[3].trim_start_matches('0'), Num2Words::ordinal);
    format!("{month} {day}, {}", number(&found[1], Num2Words::year))
}

fn time(found: &Captures) -> String {
    let hour = found[1].strip_prefix('0').filter(|hour| !hour.is_empty()).unwrap_or(&found[1]);
    let half = found.get(3).map(|half| format!(" {}M", half.as_str().to_uppercase()));
    let minutes = match found[2].strip_prefix('0') {
        Some("0") if half.is_some() => String::new(),
        Some("0") => "o'clock".into(),
        Some(minute) => format!("oh {minute}"),
        None => found[2].into(),
    };
    format!("{hour} {minutes}{}", half.unwrap_or_default())
}

fn quantity(amount: &str, unit: &str) -> String {
    format!("{amount} {unit}{}", if amount == "1" { "" } else { "s" })
}

fn unit(short: &str) -> &'static str {
    match short.as_bytes() {
        b"ms" => "millisecond",
        b"s" => "second",
        b"min" => "minute",
        [b'M', ..] => "megabyte",
        [b'G', ..] => "gigabyte",
        [b'T', ..] => "terabyte",
        _ => "kilobyte",
    }
}

fn symbol(symbol: &str) -> &'static str {
    match symbol {
        "->" | "=>" => " to ",
        "&" | "&&" => " and ",
        "/" => " slash ",
        "\\" => " backslash ",
        "%" => " percent ",
        "+" => " plus ",
        "=" => " equals ",
        "@" => " at ",
        "~" => " tilde ",
        "*" => " star ",
        "<" => " less than ",
        ">" => " greater than ",
        "|" => " pipe ",
        "$" => " dollar ",
        "::" => " ",
        _ => ", ",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[track_caller]
    fn check(cases: &[(&str, &str)]) {
        for (written, spoken) in cases {
            assert_eq!(spell_out(written), *spoken, "{written}");
        }
    }

    #[test]
    fn numbers() {
        check(&[
            ("All 12 tests pass.", "All twelve tests pass."),
            ("2,000 rows, 0 errors", "two thousand rows, zero errors"),
            ("3.14 or -5", "three point one four or minus five"),
            ("the 21st try", "the twenty first try"),
            ("85% in 1.5s", "eighty five percent in one point five seconds"),
            ("1 MB for $20", "one megabyte for twenty dollars"),
            ("#42, lines 3-9, 7/8", "number forty two, lines three to nine, seven of eight"),
            ("agent 007", "agent zero zero seven"),
        ]);
    }

    #[test]
    fn times_dates_and_versions() {
        check(&[
            ("It's 3:45 PM.", "It's three forty five PM."),
            ("09:05, 14:00 or 7:00 a.m. sharp", "nine oh five, fourteen o'clock or seven AM sharp"),
            ("on 2024-03-01", "on March first, twenty twenty four"),
            ("v1.12.0", "version one point twelve point zero"),
        ]);
    }

    #[test]
    fn code() {
        check(&[
            ("src/main.rs", "src slash main dot rs"),
            ("../.env", "dot dot slash dot env"),
            ("max_retry_count", "max retry count"),
            ("parseHTTPResponse(), APIs", "parse HTTP Response, APIs"),
            ("rm -rf * && git push --force", "rm dash rf star and git push dash dash force"),
            ("CHANGELOG.md", "changelog dot md"),
            ("std::fs", "std fs"),
            ("https://example.com/a", "example dot com slash a"),
        ]);
    }

    #[test]
    fn prose() {
        check(&[
            ("It’s “done” — e.g. the café's menu…", "It's done, for example the cafe's menu,"),
            ("'quoted' (aside).", "quoted, aside,"),
        ]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_words_and_punctuation_are_left(text in r"(\PC|[0-9]{1,25}|[-:.,$ ]|th|ms){0,20}") {
            let spoken = spell_out(&text);
            prop_assert!(spoken.chars().all(|c| c.is_ascii_alphabetic() || " '.,;:?!".contains(c)), "{spoken}");
            prop_assert!(spoken.contains(char::is_alphabetic) || !text.contains(|c: char| c.is_ascii_digit()));
        }
    }
}
