//! Turns the user's words into the answer to an agent's request for input.

use qwenaudio_protocol::question::{Field, FieldKind, InputAction, InputAnswer, InputMode, InputRequest};
use qwenaudio_speech::router::{self, Intent, Verdict};
use serde_json::{Map, Value};

const DECLINES: [&str; 5] = ["skip", "skip it", "skip that", "skip the question", "decline"];
const COMPLETIONS: [&str; 5] = ["done", "im done", "its done", "finished", "i did it"];

/// The one field that a form needs. A form that needs more is for the screen.
pub fn spoken_field(fields: &[Field]) -> Option<&Field> {
    only(fields.iter()).or_else(|| only(fields.iter().filter(|field| field.required)))
}

/// `None` if the words do not answer the request.
pub fn answer(request: &InputRequest, said: &str, intent: &Intent) -> Option<InputAnswer> {
    let bare = |action| InputAnswer { action, text: None, values: None };
    let words = router::words(said);
    if DECLINES.contains(&words.as_str()) {
        return Some(bare(InputAction::Decline));
    }
    let accepted = bare(InputAction::Accept);
    match &request.mode {
        InputMode::Text => Some(InputAnswer { text: Some(free_text(said, intent)?), ..accepted }),
        InputMode::Url { .. } if COMPLETIONS.contains(&words.as_str()) || yes_or_no(said)? => Some(accepted),
        InputMode::Url { .. } => Some(bare(InputAction::Decline)),
        InputMode::Form { fields } => {
            let field = spoken_field(fields)?;
            Some(InputAnswer {
                values: Some(Map::from_iter([(field.name.clone(), value(field, said, intent)?)])),
                ..accepted
            })
        }
    }
}

fn value(field: &Field, said: &str, intent: &Intent) -> Option<Value> {
    Some(match field.kind {
        FieldKind::Boolean => yes_or_no(said)?.into(),
        FieldKind::Number => router::number(said)?.into(),
        FieldKind::Integer => router::number(said)?.to_string().parse::<i64>().ok()?.into(),
        FieldKind::Text if field.choices.is_empty() => free_text(said, intent)?.trim_end_matches('.').into(),
        FieldKind::Text => only(named_choices(field, said).into_iter())?.into(),
        FieldKind::List if field.choices.is_empty() => {
            let text = free_text(said, intent)?.replace(" and ", ",");
            text.trim_end_matches('.').split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
        }
        FieldKind::List => Some(named_choices(field, said)).filter(|choices| !choices.is_empty())?.into(),
    })
}

/// Words such as "hold on" are not.
pub fn is_meant_as_answer(intent: &Intent) -> bool {
    matches!(intent, Intent::Work | Intent::Chat | Intent::FollowUp | Intent::YesOrNo | Intent::Fragment)
}

fn free_text(said: &str, intent: &Intent) -> Option<String> {
    is_meant_as_answer(intent).then(|| said.into())
}

/// The choice that the words are, or else those that they mention, unless they rule any out.
fn named_choices<'a>(field: &'a Field, said: &str) -> Vec<&'a str> {
    let words = router::words(said);
    let choices = field.choices.iter().map(String::as_str);
    if let Some(exact) = choices.clone().find(|choice| router::words(choice) == words) {
        return vec![exact];
    }
    let mentions = |phrase: &str| format!(" {words} ").contains(&format!(" {} ", router::words(phrase)));
    let is_negative = ["not", "dont", "except", "but", "without"].into_iter().any(mentions);
    choices.filter(|choice| !is_negative && mentions(choice)).collect()
}

fn yes_or_no(said: &str) -> Option<bool> {
    match router::verdict(said)? {
        Verdict::Once | Verdict::Always => Some(true),
        Verdict::Refuse => Some(false),
        Verdict::Unsure => None,
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
