//! One owner's lists, and how spoken words find a list or an item.

use qwenaudio_protocol::{
    Millis,
    notes::{Ambiguity, ListSummary, NotesAction, NotesCall, NotesOutput},
    text,
    tools::{ErrorCode, ToolError},
};
use serde::{Deserialize, Serialize};

use super::{Warrant, intent, secrets};
use crate::store::Record;

const MAX_LISTS: usize = 20;
const MAX_ITEMS: usize = 100;
const MAX_ITEMS_PER_CALL: usize = 20;
const NAME_CHARS: usize = 30;
const ITEM_CHARS: usize = 100;

/// At `[owner]`. Only the owner's keeper writes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Notebook {
    pub lists: Vec<List>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct List {
    pub name: String,
    pub items: Vec<String>,
    pub updated_at: Millis,
}

impl Record for Notebook {
    const TABLE: &'static str = "notes";
}

/// The places of the best matches: the exact text, or else the same but for case, or else whatever `holds` it.
fn matches(wanted: &str, texts: &[String], fold: fn(&str) -> String, holds: fn(&str, &str) -> bool) -> Vec<usize> {
    let folded = fold(wanted);
    let tests: [&dyn Fn(&str) -> bool; 3] =
        [&|text| text == wanted, &|text| fold(text) == folded, &|text| holds(&fold(text), &folded)];
    let mut found = tests.iter().map(|fits| (0..texts.len()).filter(|at| fits(&texts[*at])).collect::<Vec<_>>());
    found.find(|places| !places.is_empty()).unwrap_or_default()
}

/// "Shopping list" and "shopping" are one list.
pub(super) fn fold_name(name: &str) -> String {
    let name = name.to_lowercase();
    let bare = [" list", "清单", "列表"].iter().find_map(|ending| name.strip_suffix(ending));
    bare.filter(|bare| !bare.is_empty()).unwrap_or(&name).into()
}

fn holds_anywhere(text: &str, part: &str) -> bool {
    text.contains(part)
}

/// So that there can be a list called "work" beside "homework".
fn holds_from_word_start(text: &str, part: &str) -> bool {
    text.match_indices(part).any(|(at, _)| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric()))
}

fn tidy(words: &str, what: &str, max: usize) -> Result<String, ToolError> {
    let line = text::line(words, max + 1);
    if line.is_empty() || line.chars().count() > max {
        return Err(ToolError::new(ErrorCode::InvalidCall, format!("{what} must have 1 to {max} characters.")));
    }
    Ok(line)
}

fn tidy_items(items: &[String]) -> Result<Vec<String>, ToolError> {
    if !(1..=MAX_ITEMS_PER_CALL).contains(&items.len()) {
        return Err(ToolError::new(ErrorCode::InvalidCall, format!("Give 1 to {MAX_ITEMS_PER_CALL} items.")));
    }
    items.iter().map(|item| tidy(item, "Each item", ITEM_CHARS)).collect()
}

impl List {
    fn add(&mut self, items: Vec<String>) -> Result<NotesOutput, ToolError> {
        let (mut added, mut duplicates) = (Vec::new(), Vec::new());
        for item in items {
            secrets::refuse(&item)?;
            if self.items.iter().any(|known| known.to_lowercase() == item.to_lowercase()) {
                duplicates.push(item);
            } else {
                self.items.push(item.clone());
                added.push(item);
            }
        }
        if self.items.len() > MAX_ITEMS {
            let message = format!("A list holds {MAX_ITEMS} items, so nothing was added. Remove some first.");
            return Err(ToolError::new(ErrorCode::Full, message));
        }
        Ok(NotesOutput::Added { list: self.name.clone(), added, duplicates })
    }

    /// All are matched against the list as it was, so that removing one cannot settle another's ambiguity.
    fn remove(&mut self, items: Vec<String>) -> NotesOutput {
        let (mut places, mut not_found, mut ambiguous) = (Vec::new(), Vec::new(), Vec::new());
        for item in items {
            match &matches(&item, &self.items, str::to_lowercase, holds_anywhere)[..] {
                [] => not_found.push(item),
                [place] => places.push(*place),
                several => {
                    let candidates = several.iter().map(|at| self.items[*at].clone()).collect();
                    ambiguous.push(Ambiguity { item, candidates });
                }
            }
        }
        let mut is_removed = (0..).map(|at| places.contains(&at));
        let removed = self.items.extract_if(.., |_| is_removed.next() == Some(true)).collect();
        NotesOutput::Removed { list: self.name.clone(), removed, not_found, ambiguous }
    }
}

impl Notebook {
    /// The notebook as the call leaves it. This one is untouched, so a call that fails changes nothing.
    pub fn after(&self, call: &NotesCall, warrant: &Warrant, now: Millis) -> Result<(Self, NotesOutput), ToolError> {
        let mut next = self.clone();
        let output = next.apply(call, warrant, now)?;
        for list in next.lists.iter_mut().filter(|list| !self.lists.contains(list)) {
            list.updated_at = now;
        }
        Ok((next, output))
    }

    fn summaries(&self) -> NotesOutput {
        let summary =
            |list: &List| ListSummary { list: list.name.clone(), count: list.items.len(), updated_at: list.updated_at };
        NotesOutput::Lists { lists: self.lists.iter().map(summary).collect() }
    }

    fn apply(&mut self, call: &NotesCall, warrant: &Warrant, now: Millis) -> Result<NotesOutput, ToolError> {
        if call.action == NotesAction::Lists {
            return Ok(self.summaries());
        }
        let name = tidy(call.list.as_deref().unwrap_or_default(), "The list's name", NAME_CHARS)?;
        let names: Vec<_> = self.lists.iter().map(|list| list.name.clone()).collect();
        let is_adding = call.action == NotesAction::Add;
        let holds = if is_adding { holds_from_word_start } else { holds_anywhere };
        let place = match &matches(&name, &names, fold_name, holds)[..] {
            [place] => *place,
            [] if is_adding => self.start(name, now)?,
            [] => return Ok(NotesOutput::NotFound { candidates: names }),
            several => {
                return Ok(NotesOutput::Ambiguous {
                    candidates: several.iter().map(|at| names[*at].clone()).collect(),
                });
            }
        };
        if call.action.is_destructive() {
            if !call.items.is_empty() {
                let message = "Clear and drop take no items. To take some off the list, use remove.";
                return Err(ToolError::new(ErrorCode::InvalidCall, message));
            }
            if let Warrant::Relayed(testimony) = warrant {
                intent::to_destroy(testimony, &self.lists[place], &names)?;
            }
        }
        let list = &mut self.lists[place];
        Ok(match call.action {
            NotesAction::Lists => self.summaries(),
            NotesAction::Show => NotesOutput::Shown { list: list.name.clone(), items: list.items.clone() },
            NotesAction::Add => list.add(tidy_items(&call.items)?)?,
            NotesAction::Remove => list.remove(tidy_items(&call.items)?),
            NotesAction::Clear => {
                NotesOutput::Cleared { list: list.name.clone(), removed: list.items.drain(..).count() }
            }
            NotesAction::Drop => NotesOutput::Dropped { list: self.lists.remove(place).name },
        })
    }

    fn start(&mut self, name: String, now: Millis) -> Result<usize, ToolError> {
        secrets::refuse(&name)?;
        if self.lists.len() >= MAX_LISTS {
            return Err(ToolError::new(
                ErrorCode::Full,
                format!("There are already {MAX_LISTS} lists. Delete one first."),
            ));
        }
        self.lists.push(List { name, items: Vec::new(), updated_at: now });
        Ok(self.lists.len() - 1)
    }
}
