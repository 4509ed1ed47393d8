//! Keeps keys and passwords out of what is remembered, since all of that is sent to a voice model.
//!
//! Masking a command may err towards hiding. This may not: a sentence about passwords is no password.

use std::sync::LazyLock;

use qwenaudio_protocol::tools::{ErrorCode, ToolError};
use regex::Regex;

/// What follows "the password is" when it is being talked about, not given.
#[rustfmt::skip]
const DESCRIPTIONS: &[&str] = &[
    "a", "an", "the", "my", "in", "on", "at", "with", "under", "not", "never", "always", "too", "very", "stored", "kept",
    "saved", "written", "managed", "changed", "rotated", "reset", "required", "needed", "expired", "due", "wrong",
    "weak", "strong", "long", "short", "private", "secret", "shared", "same", "different", "ask", "see",
];

/// Each pattern's first group is the supposed secret, which the function beside it confirms.
type Rule<Pattern = Regex> = (Pattern, fn(&str) -> bool);

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let (edge, value) = (r"(?:^|[^a-z])", r#"["'“‘`*]*([!-~]+)"#);
    let is = r#"(?: (?:for|to|of|on|at)(?: [^ ]+){1,4}?)?["'*]*(?: (?:is|was)(?: now)?:? | *(?:[:=：]|是|为) *)"#;
    let password = "(?:password|passwd|passphrase|passcode)";
    let key = "(?:key|token|secret|credential|密钥|令牌)";
    let rules: [Rule<String>; 8] = [
        (format!("(?:{password}|密码|口令){is}{value}"), |value| {
            !DESCRIPTIONS.contains(&value.trim_end_matches(['.', ',']).to_lowercase().as_str())
        }),
        (format!("(?:{password} |密码 ?){value}"), |value| value.len() >= 6 && has_digit(value)),
        (format!("(?:{edge}(?:pin|pin code|cvv|security code)|验证码)(?:{is}| ?)([0-9][0-9 -]+[0-9])"), |_| true),
        (format!("(?:{key}{is}|bearer ){value}"), |value| value.len() >= 8 && has_digit(value) && !value.contains('/')),
        (
            format!(r"{edge}(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|AKIA|AIza|eyJ)([!-~]{{16,}})"),
            has_digit,
        ),
        ("://[^ /:@]*:([^ /@]+)@".into(), |_| true),
        ("(BEGIN [a-z ]*PRIVATE KEY)".into(), |_| true),
        // A commit's hash has one case, and an id in an address has a slash before it.
        ("(?:^|[^!-~])([a-z0-9]{32,})".into(), |value| {
            has_digit(value) && value.contains(char::is_uppercase) && value.contains(char::is_lowercase)
        }),
    ];
    rules.map(|(pattern, confirms)| (Regex::new(&format!("(?i){pattern}")).expect("a constant"), confirms)).into()
});

fn has_digit(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit())
}

pub(super) fn refuse(text: &str) -> Result<(), ToolError> {
    if RULES.iter().any(|(pattern, confirms)| pattern.captures_iter(text).any(|found| confirms(&found[1]))) {
        let message = "That looks like a key or a password, so it was not saved. Keep it in a password manager.";
        return Err(ToolError::new(ErrorCode::Sensitive, message));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::refuse;

    #[test]
    fn keys_and_passwords_are_refused() {
        for secret in [
            "My password is swordfish",
            "The password for the office wifi is Tr0ub4dor",
            "wifi password hunter22",
            "**Password**: correct horse",
            "DB_PASSWORD=abc",
            "我的密码是abc123",
            "The card's PIN is 4 8 2 1",
            "API key: 9f8e7d6c5b4a",
            "use sk-abcdefghij0123456789",
            "postgres://me:pw@db.example/x",
            "-----BEGIN OPENSSH PRIVATE KEY-----",
            "it is Zx81kQp0Lm3nB7vC2xZ9aS4dF6gH1jK5",
        ] {
            assert!(refuse(secret).is_err(), "{secret}");
        }
    }

    #[test]
    fn ordinary_words_are_not() {
        for ordinary in [
            "Her password manager is Bitwarden",
            "The password is stored in the team vault",
            "Reset my password tomorrow",
            "The spare key is under the mat",
            "The secret is patience",
            "Works on the token parser; the token limit is 128000",
            "The SSH key is ~/.ssh/id_ed25519",
            "Dislikes being the bearer of bad news",
            "Buy a rolling pin",
            "Uses sk-learn-and-friends-every-day on task-runner-2024-edition-notes",
            "The bad commit is 9e2bc1f31a6171b72a66401015dc52846ff00aa1",
            "密码保存在保险箱里",
        ] {
            assert_eq!(refuse(ordinary), Ok(()), "{ordinary}");
        }
    }
}
