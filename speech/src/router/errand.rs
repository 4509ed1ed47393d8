//! Commands that carry the user's own words: reminders, lists, memory, and cancelling by name.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{phrases::OPENERS, when::When, words};

/// Where a note goes when no list is named.
const NOTES: &str = "notes";

#[derive(Clone, Debug, PartialEq)]
pub enum Errand {
    /// Either part may be missing, and must then be asked for.
    Remind {
        when: Option<When>,
        what: Option<String>,
    },
    ListReminders,
    /// The words that name a task, which may be none.
    Cancel {
        name: String,
        kind: Cancellable,
    },
    AddToList {
        list: String,
        items: Vec<String>,
    },
    RemoveFromList {
        list: String,
        items: Vec<String>,
    },
    ShowList(String),
    ClearList(String),
    ListLists,
    Remember(String),
    Forget(String),
    Recall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancellable {
    Work,
    Reminder,
}

type Reading = fn(&Captures) -> Option<Errand>;

/// "The allow list" is in the code; only "my" list, or an everyday one, is the user's.
const LIST: &str = "(?:my (?<mine>[a-z-]+(?: [a-z]+)?) list|(?:my|the) (?<notes>notes)|my list
    |(?:the )?(?<usual>shopping|grocery|groceries|to[ -]?do|reading|packing|wish|ideas) ?list)";

/// Over the words as they were written, in any case. The first to give an errand wins.
const FORMS: &[(&str, Reading)] = &[
    (
        "(?:what|which) (?:reminders|timers) (?:do i have|are (?:there|set))(?: .+)?|do i have any (?:reminders|timers)(?: .+)?
        |(?:list|show(?: me)?|read(?: me)?|what are) (?:all )?my reminders",
        |_| Some(Errand::ListReminders),
    ),
    (
        "(?:cancel|delete|remove) (?:the|my|that) (?<a>(?:[^ ]+ ){0,3})(?:reminder|timer|alarm)(?: (?:about|to|for) (?<b>.+))?",
        |found| Some(Errand::Cancel { name: words(&part(found, &["a", "b"])), kind: Cancellable::Reminder }),
    ),
    (
        "(?:cancel|abort|stop|kill) (?:(?:the|that|my) (?<a>(?:[^ ]+ ){1,4})(?:task|job|work|request)
        |(?:the|that|my) (?:task|job|work) (?:about|on|for) (?<b>.+)|working on (?<c>.+))",
        |found| Some(Errand::Cancel { name: words(&part(found, &["a", "b", "c"])), kind: Cancellable::Work }),
    ),
    ("(?:set|start) (?:a|an) (?<a>.+?)[ -]timer|(?:set|start) (?:a|an|the) (?:timer|alarm)(?: for (?<b>.+))?", |found| {
        let span = part(found, &["a", "b"]);
        let when = ["in", "at"].into_iter().find_map(|word| When::find(&format!("{word} {span}")));
        (when.is_some() || span.is_empty())
            .then(|| Errand::Remind { when: when.map(|(when, _)| when), what: Some("Your timer is up".into()) })
    }),
    (
        "(?:(?<a>.+?),? )?(?:remind me|(?:set|create|add|schedule|give|send)(?: me)? a reminder|(?<firm>ping me|wake me(?: up)?|don'?t let me forget))
        (?:,? (?<b>.+))?",
        reminder,
    ),
    ("(?:add|put) (?<items>.+) (?:to|on|onto|in) LIST", |found| {
        Some(Errand::AddToList { list: list(found), items: items(found) })
    }),
    (
        "(?:(?:make|take) a note|note to self|(?:note|write|jot) (?:this )?down)[,:.]? (?:that |to |of )?(?<a>.+)",
        |found| Some(Errand::AddToList { list: NOTES.into(), items: vec![part(found, &["a"])] }),
    ),
    ("(?:remove|delete|take|cross|strike) (?:off )?(?<items>.+?) (?:from|off(?: of)?) LIST", |found| {
        Some(Errand::RemoveFromList { list: list(found), items: items(found) })
    }),
    ("(?:clear|empty|wipe|erase|delete)(?: out| everything (?:on|from|in))? LIST", |found| Some(Errand::ClearList(list(found)))),
    (
        "(?:what(?:'?s| is| do i have) (?:on|in)|what are|(?:read|show|tell)(?: me| out| back)?) LIST(?: back)?(?: to me)?",
        |found| Some(Errand::ShowList(list(found))),
    ),
    ("(?:what|which) lists do i have|(?:show(?: me)?|list|what are) (?:all )?my lists", |_| Some(Errand::ListLists)),
    ("what (?:do )?you (?:remember|know) about me|what do you remember|what have i (?:asked|told) you to remember", |_| {
        Some(Errand::Recall)
    }),
    ("(?:remember|keep in mind|bear in mind)[,:]? (?:that (?<a>.+ .+)|(?<b>(?:i|my|we|our)\\b.+))|(?<c>(?:my name is|call me) [^ ]+(?: [^ ]+)?)", |found| {
        Some(Errand::Remember(part(found, &["a", "b", "c"])))
    }),
    ("forget (?:that (?<a>(?:i|my|we|our)\\b.+)|what i (?:said|told you) about (?<b>.+)|(?:about )?(?<c>my .+))", |found| {
        Some(Errand::Forget(part(found, &["a", "b", "c"])))
    }),
];

pub fn find(utterance: &str) -> Option<Errand> {
    static COMPILED: LazyLock<Vec<(Regex, Reading)>> = LazyLock::new(|| {
        let polite = |form: &str| {
            let form = form.replace("LIST", LIST);
            super::whole(&format!(
                "(?i)(?:(?:{OPENERS}|um|uh)[,.]? )*(?:{form})(?:,? (?:please|thanks|for me))??[.?!]*"
            ))
        };
        FORMS.iter().map(|(form, reading)| (polite(&form.replace(".+)", ".+?)")), *reading)).collect()
    });
    let text = utterance.replace('’', "'").split_whitespace().collect::<Vec<_>>().join(" ");
    COMPILED.iter().find_map(|(form, reading)| reading(&form.captures(&text)?))
}

fn reminder(found: &Captures) -> Option<Errand> {
    let (before, after) = (part(found, &["a"]), part(found, &["b"]));
    // Only a time may come first: "make the app remind me" is work.
    if !before.is_empty() && !When::find(&before).is_some_and(|(_, rest)| rest.is_empty()) {
        return None;
    }
    let whole = format!("{before} {after}");
    let (when, rest) = When::find(&whole).map_or((None, after), |(when, rest)| (Some(when), rest));
    let subject = ["to ", "about ", "that ", "of "].into_iter().find_map(|word| rest.strip_prefix(word));
    // "Remind me what a mutex is", and "add a reminder feature", have neither a time nor a subject.
    if when.is_none()
        && !rest.is_empty()
        && (subject.is_none() || found.name("firm").is_some() || rest.starts_with("to the "))
    {
        return None;
    }
    Some(Errand::Remind { when, what: Some(subject.unwrap_or(&rest).to_owned()).filter(|what| !what.is_empty()) })
}

/// The groups that matched.
fn part(found: &Captures, groups: &[&str]) -> String {
    let parts: Vec<_> = groups.iter().filter_map(|group| found.name(group)).map(|part| part.as_str().trim()).collect();
    parts.join(" ").trim().into()
}

fn list(found: &Captures) -> String {
    match words(&part(found, &["mine", "usual"])).as_str() {
        "" => NOTES.into(),
        "to do" | "todo" => "to-do".into(),
        name => name.into(),
    }
}

fn items(found: &Captures) -> Vec<String> {
    let items = part(found, &["items"]).replace(" and ", ",");
    items.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}
