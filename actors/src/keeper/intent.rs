//! Whether a user's words ask for a whole list to be emptied or deleted. No model has a say here.

use qwenaudio_protocol::tools::{ErrorCode, ToolError};

use super::notebook::{List, fold_name};
use crate::{
    permission::{MAX_ANSWER_CHARS, Testimony, ends_clause},
    words::Words,
};

#[rustfmt::skip]
const DESTROYING: &[&str] = &[
    "clear", "empty", "wipe", "reset", "delete", "remove", "drop", "erase", "discard", "scrap", "trash", "get rid of",
    "throw away", "throw out", "清空", "清除", "清掉", "删", "去掉", "移除", "扔掉", "丢掉",
];

/// In the same clause, these undo it.
const NEGATIONS: &[&str] =
    &["don't", "not", "never", "didn't", "won't", "shouldn't", "without", "不", "别", "没", "勿"];

/// In the same clause or a later one, these take it back or narrow it.
#[rustfmt::skip]
const RETRACTIONS: &[&str] = &[
    "no wait", "wait", "never mind", "hold on", "actually no", "actually don't", "except", "but keep", "but leave",
    "算了", "等等", "等一下", "除了", "保留",
];

/// "Did you clear it?" asks about the list; "Can you clear it?" asks for the deed.
const INQUIRY_OPENERS: &[&str] = &["is", "was", "are", "did", "have", "has", "who", "why", "what", "how", "should"];
const INQUIRIES: &[&str] = &["了吗", "为什么", "怎么", "是不是"];

/// `names` are those of all the owner's lists.
pub(super) fn to_destroy(testimony: &Testimony, list: &List, names: &[String]) -> Result<(), ToolError> {
    let said = testimony.transcript.as_deref().filter(|said| said.chars().nth(MAX_ANSWER_CHARS).is_none());
    if said.is_some_and(|said| !testimony.is_echo && asks_for_it(said, list, names)) {
        return Ok(());
    }
    let name = &list.name;
    let message = format!("Nothing was removed. To lose all of it, say in so many words: clear, or delete, {name}.");
    Err(ToolError::new(ErrorCode::IntentNotShown, message))
}

fn asks_for_it(said: &str, list: &List, names: &[String]) -> bool {
    let clauses: Vec<_> = said.split(ends_clause).map(Words::of).collect();
    let own_name = fold_name(&list.name);
    let asks = |(at, clause): (usize, &Words)| {
        let rest = clause.without(&[&own_name]);
        let names_an_item = list.items.iter().any(|item| rest.contains(&Words::of(item)));
        let names_another = rest == *clause && names.iter().any(|name| rest.contains(&Words::of(&fold_name(name))));
        let inquires = clause.starts_with_any(INQUIRY_OPENERS) || clause.has_any(INQUIRIES);
        let is_undone = rest.has_any(NEGATIONS) || clauses[at..].iter().any(|later| later.has_any(RETRACTIONS));
        rest.has_any(DESTROYING) && !(names_an_item || names_another || inquires || is_undone)
    };
    clauses.iter().enumerate().any(asks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_request_for_this_whole_list_counts() {
        let list = List { name: "Shopping list".into(), items: vec!["milk".into(), "鸡蛋".into()], updated_at: 0 };
        for (said, expected) in [
            ("Clear my shopping list.", true),
            ("Can you empty it?", true),
            ("No, delete the whole list, I don't need it.", true),
            ("Keep books, and get rid of shopping", true),
            ("把购物清单清空", true),
            ("Yes.", false),
            ("What's on the list?", false),
            ("Don't clear the list", false),
            ("Clear it. No wait.", false),
            ("Clear everything except the bread", false),
            ("Is the list empty?", false),
            ("Remove milk from the shopping list", false),
            ("Delete the books list", false),
            ("别清空", false),
            ("把鸡蛋删掉", false),
            ("清单清空了吗", false),
        ] {
            assert_eq!(asks_for_it(said, &list, &[list.name.clone(), "books".into()]), expected, "{said}");
        }
    }
}
