//! An agent's request for input: what the user is asked, and the check of their answer.

use agent_client_protocol::v1::schema::{CreateElicitationRequest, ElicitationId, ElicitationMode, ElicitationSchema};
use qwenaudio_protocol::{
    ids::{QuestionId, TaskId},
    question::{Field, FieldKind, InputAction, InputAnswer, InputMode, InputRequest, QuestionStatus},
    text,
};
use serde_json::{Map, Value, json};
use url::Url;

use crate::backend::acp::observation::shown;

const MAX_PROMPT_CHARS: usize = 2000;
const MAX_LABEL_CHARS: usize = 300;
const MAX_FIELDS: usize = 32;
const MAX_CHOICES: usize = 100;
const MAX_URL_BYTES: usize = 8192;

pub struct Elicitation {
    prompt: String,
    wanted: Wanted,
}

enum Wanted {
    Form(Vec<Slot>),
    Visit(ElicitationId, Url),
}

/// A field, with what the user is not shown of it.
struct Slot {
    field: Field,
    key: String,
    schema: Value,
    /// The agent's value for each of the field's choices.
    values: Vec<String>,
}

impl Elicitation {
    /// The error is for the agent.
    pub fn new(request: CreateElicitationRequest) -> Result<Self, &'static str> {
        let wanted = match request.mode {
            ElicitationMode::Form(form) => Wanted::Form(slots(form.requested_schema)?),
            ElicitationMode::Url(page) => {
                let is_fit =
                    |url: &Url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_BYTES;
                let url = Url::parse(&page.url).ok().filter(is_fit);
                Wanted::Visit(page.elicitation_id, url.ok_or("the address must be http(s), of at most 8 KiB")?)
            }
            _ => return Err("only the form and url modes are supported"),
        };
        let prompt = text::printable(&text::excerpt(&text::mask_secrets(&request.message), MAX_PROMPT_CHARS));
        Ok(Self { prompt, wanted })
    }

    pub fn is_page(&self, id: &ElicitationId) -> bool {
        matches!(&self.wanted, Wanted::Visit(own, _) if own == id)
    }

    pub fn describe(&self, id: QuestionId, task_id: TaskId) -> InputRequest {
        let mut prompt = self.prompt.clone();
        let mode = match &self.wanted {
            Wanted::Visit(_, url) => InputMode::Url { url: url.to_string() },
            Wanted::Form(slots) => match &slots[..] {
                [Slot { field, .. }] if field.kind == FieldKind::Text && field.choices.is_empty() => {
                    if field.label != field.name && !prompt.contains(&field.label) {
                        prompt = format!("{prompt}\n{}", field.label);
                    }
                    InputMode::Text
                }
                _ => InputMode::Form { fields: slots.iter().map(|slot| slot.field.clone()).collect() },
            },
        };
        InputRequest { id, task_id, status: QuestionStatus::Pending, prompt, mode }
    }

    /// The response for the agent, or what the user must put right.
    pub fn response(&self, answer: InputAnswer) -> Result<Value, String> {
        let (Wanted::Form(slots), InputAction::Accept) = (&self.wanted, answer.action) else {
            return Ok(json!({ "action": answer.action }));
        };
        let mut given = answer.values.unwrap_or_default();
        given.retain(|_, value| !value.is_null() && value != "");
        if let Some(words) =
            answer.text.filter(|words| given.is_empty() && !slots.is_empty() && !words.trim().is_empty())
        {
            // Spoken answers come as words: they go to the first field that they fit.
            let words = Value::from(words);
            let slot = slots.iter().find(|slot| slot.check(&words).is_ok()).unwrap_or(&slots[0]);
            given.insert(slot.field.name.clone(), words);
        }
        let mut content = Map::new();
        for slot in slots {
            let value = match given.remove(&slot.field.name) {
                Some(value) => slot.check(&value)?,
                None if !slot.field.required => continue,
                None => slot
                    .schema
                    .get("default")
                    .cloned()
                    .ok_or_else(|| format!("\"{}\" needs an answer.", slot.field.label))?,
            };
            content.insert(slot.key.clone(), value);
        }
        match given.keys().next() {
            Some(name) => {
                Err(format!("The form has no field \"{}\". Use the names that it lists.", text::line(name, 80)))
            }
            None => Ok(json!({ "action": "accept", "content": content })),
        }
    }
}

fn slots(form: ElicitationSchema) -> Result<Vec<Slot>, &'static str> {
    if form.properties.len() > MAX_FIELDS {
        return Err("a form may have 32 fields");
    }
    let required = form.required.unwrap_or_default();
    let mut slots = Vec::new();
    for (key, schema) in form.properties {
        let (is_required, schema) = (required.contains(&key), json!(schema));
        let kind = match schema["type"].as_str() {
            Some("string") => FieldKind::Text,
            Some("number") => FieldKind::Number,
            Some("integer") => FieldKind::Integer,
            Some("boolean") => FieldKind::Boolean,
            Some("array") => FieldKind::List,
            _ if is_required => return Err("a required field has an unknown type"),
            _ => continue,
        };
        let (values, choices) = choices(if kind == FieldKind::List { &schema["items"] } else { &schema })?;
        let name = text::line(&key, MAX_LABEL_CHARS);
        let words: Vec<_> = ["title", "description"].iter().filter_map(|part| schema[part].as_str()).collect();
        let label = if words.is_empty() { name.clone() } else { shown(&words.join(": "), MAX_LABEL_CHARS) };
        slots.push(Slot { field: Field { name, label, kind, required: is_required, choices }, key, schema, values });
    }
    Ok(slots)
}

/// The allowed values, and the words for each.
fn choices(schema: &Value) -> Result<(Vec<String>, Vec<String>), &'static str> {
    let listed =
        ["oneOf", "anyOf", "enum"].iter().find_map(|key| schema[key].as_array()).map_or(&[][..], Vec::as_slice);
    if listed.len() > MAX_CHOICES {
        return Err("a field may have 100 choices");
    }
    let pairs = listed.iter().filter_map(|choice| {
        let value = choice.as_str().or(choice["const"].as_str())?;
        Some((value.to_owned(), shown(choice["title"].as_str().unwrap_or(value), MAX_LABEL_CHARS)))
    });
    Ok(pairs.unzip())
}

impl Slot {
    /// `given` as the type that the agent asked for. Numbers, yes and no, and lists may come as words.
    fn check(&self, given: &Value) -> Result<Value, String> {
        let must = |what: String| format!("\"{}\" must be {what}.", self.field.label);
        let words = given.as_str().map_or_else(|| given.to_string(), String::from);
        let plain = words.trim().trim_end_matches(['.', '!', '。']).to_lowercase();
        let one_of = || must(format!("one of: {}", text::clip(&self.field.choices.join(", "), MAX_LABEL_CHARS)));
        let (value, size, [least, most], unit) = match self.field.kind {
            FieldKind::Boolean => {
                return match plain.as_str() {
                    "true" | "yes" | "是" => Ok(true.into()),
                    "false" | "no" | "否" => Ok(false.into()),
                    _ => Err(must("yes or no".into())),
                };
            }
            FieldKind::Integer => {
                let number: i64 = plain.parse().map_err(|_| must("a whole number".into()))?;
                (number.into(), number as f64, ["minimum", "maximum"], "")
            }
            FieldKind::Number => {
                let number = plain.parse().ok().filter(|number: &f64| number.is_finite());
                let number = number.ok_or_else(|| must("a number".into()))?;
                (number.into(), number, ["minimum", "maximum"], "")
            }
            FieldKind::Text => {
                let text = self.choose(&words).ok_or_else(one_of)?;
                (json!(text), text.chars().count() as f64, ["minLength", "maxLength"], " characters long")
            }
            FieldKind::List => {
                let items: Option<Vec<_>> = match given.as_array() {
                    Some(items) => items.iter().map(|item| self.choose(item.as_str()?)).collect(),
                    None => words.split([',', '，', '、']).map(|item| self.choose(item.trim())).collect(),
                };
                let items = items.ok_or_else(one_of)?;
                (json!(items), items.len() as f64, ["minItems", "maxItems"], " items")
            }
        };
        match (self.schema[least].as_f64(), self.schema[most].as_f64()) {
            (Some(least), _) if size < least => Err(must(format!("at least {least}{unit}"))),
            (_, Some(most)) if size > most => Err(must(format!("at most {most}{unit}"))),
            _ => Ok(value),
        }
    }

    fn choose<'a>(&'a self, words: &'a str) -> Option<&'a str> {
        if self.values.is_empty() {
            return Some(words);
        }
        let plain = |words: &str| words.trim().trim_end_matches(['.', '!', '。']).to_lowercase();
        let pairs = || self.field.choices.iter().zip(&self.values);
        let exact = pairs().find(|(choice, _)| *choice == words);
        let found =
            exact.or_else(|| pairs().find(|(choice, value)| [plain(choice), plain(value)].contains(&plain(words))));
        found.map(|(_, value)| value.as_str())
    }
}
