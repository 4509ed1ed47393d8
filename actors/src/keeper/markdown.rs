//! Reading and changing the text of a memory document. What a change does not name stays as it was.

use std::{collections::BTreeSet, ops::Range};

use qwenaudio_protocol::{
    memory::{Document, MemoryAction, MemoryCall, Scope},
    text,
    tools::{ErrorCode, ToolError},
};
use sha2::{Digest, Sha256};

use super::secrets;

/// With its comments, a document may be this many times what a model is shown.
const COMMENT_ALLOWANCE: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Edit {
    Append(String),
    Replace {
        old: String,
        new: String,
    },
    /// The whole text, from an editor that had read `revision`.
    Rewrite {
        content: String,
        revision: String,
    },
}

pub(super) fn revision(text: &str) -> String {
    format!("{:.16x}", Sha256::digest(text))
}

/// The stretches outside HTML comments, which are for people only.
fn prose(text: &str) -> Vec<Range<usize>> {
    let (mut stretches, mut from) = (Vec::new(), 0);
    while let Some((before, opened)) = text[from..].split_once("<!--")
        && let Some((_, after)) = opened.split_once("-->")
    {
        stretches.push(from..from + before.len());
        from = text.len() - after.len();
    }
    stretches.push(from..text.len());
    stretches
}

fn uncommented(text: &str) -> String {
    prose(text).into_iter().map(|stretch| &text[stretch]).collect()
}

/// What a model is shown. None if it has no more than a title.
pub(super) fn shown(text: &str, max_chars: usize) -> Option<String> {
    let prose = uncommented(text);
    let prose = prose.trim();
    let is_bare_title = prose.starts_with("# ") && !prose.contains('\n');
    (!prose.is_empty() && !is_bare_title).then(|| text::printable(&text::clip(prose, max_chars)))
}

/// A line without its bullet, case and closing stop.
fn gist(line: &str) -> String {
    let line = line.trim();
    let words = line.strip_prefix(['-', '*', '+']).filter(|rest| rest.is_empty() || rest.starts_with(' '));
    words.unwrap_or(line).trim().trim_end_matches(['.', '。']).to_lowercase()
}

fn invalid(message: &str) -> ToolError {
    ToolError::new(ErrorCode::InvalidCall, message)
}

impl Edit {
    /// None for a read.
    pub fn of(call: &MemoryCall) -> Result<Option<(Document, Self)>, ToolError> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let edit = match (call.action, given(&call.content), given(&call.old_text), call.new_text.clone()) {
            (MemoryAction::Read, ..) => return Ok(None),
            (MemoryAction::Append, Some(content), None, _) => Self::Append(content),
            (MemoryAction::Append, ..) => return Err(invalid("Append needs content, and takes no old_text.")),
            (MemoryAction::Replace, None, Some(old), Some(new)) => Self::Replace { old, new },
            (MemoryAction::Replace, ..) => {
                return Err(invalid(
                    "Replace needs old_text and new_text, which is empty to delete. It takes no content.",
                ));
            }
        };
        let document = call.document.and_then(Scope::only);
        Ok(Some((document.ok_or_else(|| invalid("A change needs one document: user or memory."))?, edit)))
    }

    pub fn apply(&self, document: Document, before: &str) -> Result<String, ToolError> {
        let (name, max) = (document.file_name(), document.max_chars());
        let after = match self {
            Self::Append(content) => append(before, text::printable(content.trim()).as_str())?,
            Self::Replace { old, new } => replace(before, &old.replace("\r\n", "\n"), &text::printable(new))?,
            Self::Rewrite { content, revision: read } if *read == revision(before) => text::printable(content),
            Self::Rewrite { .. } => {
                let message = format!("{name} has changed since it was read. Read it again, and redo the change.");
                return Err(ToolError::new(ErrorCode::StaleDocument, message));
            }
        };
        // One that has outgrown its limit by hand can still be corrected and shortened.
        let outgrows = |size: fn(&str) -> usize, max| size(&after) > size(before).max(max);
        if outgrows(|text| text.chars().count(), max * COMMENT_ALLOWANCE)
            || outgrows(|text| uncommented(text).trim().chars().count(), max)
        {
            let message =
                format!("{name} holds {max} characters, so nothing was saved. Shorten or remove something first.");
            return Err(ToolError::new(ErrorCode::Full, message));
        }
        let known: BTreeSet<_> = before.lines().collect();
        after.lines().filter(|line| !known.contains(line)).try_for_each(secrets::refuse)?;
        Ok(after)
    }
}

fn append(before: &str, content: &str) -> Result<String, ToolError> {
    let known: BTreeSet<_> = uncommented(before).lines().map(gist).collect();
    if content.lines().map(gist).all(|line| line.is_empty() || known.contains(&line)) {
        return Ok(before.into());
    }
    let gap = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
    // Bare lines would run together as one paragraph.
    let bullet = if content.contains('\n') || content.starts_with(['-', '*', '+', '#']) { "" } else { "- " };
    let addition = format!("{gap}{bullet}{content}\n");
    let after = format!("{before}{addition}");
    match uncommented(&after) == uncommented(before) + &addition {
        true => Ok(after),
        false => Err(invalid("The text cannot hold the marks of an HTML comment.")),
    }
}

fn replace(before: &str, old: &str, new: &str) -> Result<String, ToolError> {
    if new.contains("<!--") {
        return Err(invalid("The text cannot hold the marks of an HTML comment."));
    }
    let mut places = prose(before).into_iter().filter_map(|stretch| {
        let text = &before[stretch.clone()];
        Some([stretch.start + text.find(old)?, stretch.start + text.rfind(old)?])
    });
    let start = match (places.next(), places.next()) {
        (Some([first, last]), None) if first == last => first,
        (None, _) => {
            let message = "That text is not in the document. Read it, and quote it exactly.";
            return Err(ToolError::new(ErrorCode::EditNotFound, message));
        }
        _ => {
            let message = "That text occurs more than once, so nothing was changed. Quote more of it.";
            return Err(ToolError::new(ErrorCode::AmbiguousEdit, message));
        }
    };
    let (head, tail) = (&before[..start], &before[start + old.len()..]);
    let line_start = head.rfind('\n').map_or(0, |at| at + 1);
    let line_end = tail.find('\n').map_or(tail.len(), |at| at + 1);
    let left = [&head[line_start..], new, &tail[..line_end]].concat();
    Ok(match gist(&left).is_empty() {
        true => [&head[..line_start], &tail[line_end..]].concat(),
        false => [head, new, tail].concat(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TEXT: &str = "# Memory\n<!-- For example: tea -->\n- Likes tea.\n- Has a cat\n- Has a canary";

    fn replaced(old: &str, new: &str) -> Result<String, ErrorCode> {
        let edit = Edit::Replace { old: old.into(), new: new.into() };
        edit.apply(Document::Memory, TEXT).map_err(|error| error.error_code)
    }

    #[test]
    fn a_replacement_needs_exactly_one_match_outside_comments() {
        assert_eq!(replaced("tea", "coffee"), Ok(TEXT.replace("Likes tea", "Likes coffee")));
        assert_eq!(replaced("Likes tea", ""), Ok(TEXT.replace("- Likes tea.\n", "")));
        assert_eq!(replaced("Has a ca", "x"), Err(ErrorCode::AmbiguousEdit));
        assert_eq!(replaced("For example", "x"), Err(ErrorCode::EditNotFound));
        assert_eq!(replace("ha ha ha", "ha ha", "").unwrap_err().error_code, ErrorCode::AmbiguousEdit);
        assert_eq!(replaced("a cat", "a password: abc"), Err(ErrorCode::Sensitive));
    }

    #[test]
    fn an_append_adds_one_line_once_and_cannot_hide_others() {
        assert_eq!(append(TEXT, "Rows"), Ok(format!("{TEXT}\n- Rows\n")));
        assert_eq!(append(TEXT, "likes TEA"), Ok(TEXT.into()));
        assert!(append("<!-- open\n- Rows\n", "a --> b").is_err());
    }

    #[test]
    fn a_document_that_is_too_long_can_only_shrink() {
        let long = format!("{}\n- Rows\n", "x".repeat(9000));
        let error = Edit::Append("Swims".into()).apply(Document::Memory, &long).unwrap_err();
        assert_eq!(error.error_code, ErrorCode::Full);
        let shorter = Edit::Replace { old: "Rows".into(), new: String::new() }.apply(Document::Memory, &long);
        assert_eq!(shorter.unwrap().len(), 9001);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn lines_that_an_edit_does_not_name_survive_it(
            before in "(<!--|-->|[-ab猫 \n]){0,30}",
            old in "[ab猫]{1,3}",
            new in "(-->|[ab猫\n]){0,4}",
        ) {
            for after in [append(&before, &new), replace(&before, &old, &new)].into_iter().flatten() {
                for line in before.lines().filter(|line| !line.contains(&old)) {
                    prop_assert!(after.contains(line), "{line:?} is not in {after:?}");
                }
            }
        }
    }
}
