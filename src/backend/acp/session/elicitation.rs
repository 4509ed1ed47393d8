//! An agent's request for input: what the user is asked, and their answer in the agent's terms.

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
                [Slot { field: field @ Field { kind: FieldKind::Text, min: None, max: None, .. }, .. }]
                    if field.choices.is_empty() =>
                {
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

    /// The response for the agent. The gateway has fitted `answer` to what [`describe`](Self::describe) gave.
    pub fn response(&self, answer: InputAnswer) -> Value {
        let (Wanted::Form(slots), InputAction::Accept) = (&self.wanted, answer.action) else {
            return json!({ "action": answer.action });
        };
        let mut given = answer.values.unwrap_or_default();
        if let ([only], Some(text)) = (&slots[..], answer.text) {
            given.insert(only.field.name.clone(), text.into());
        }
        let filled = |slot: &Slot| Some((slot.key.clone(), slot.value_of(given.remove(&slot.field.name)?)));
        json!({ "action": "accept", "content": slots.iter().filter_map(filled).collect::<Map<_, _>>() })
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
        let [min, max] = match kind {
            // The user gives a choice's words, whose length is not its value's.
            FieldKind::Text if !choices.is_empty() => [None; 2],
            FieldKind::Text => ["minLength", "maxLength"].map(|bound| schema[bound].as_f64()),
            FieldKind::List => ["minItems", "maxItems"].map(|bound| schema[bound].as_f64()),
            _ => ["minimum", "maximum"].map(|bound| schema[bound].as_f64()),
        };
        if slots.iter().any(|slot: &Slot| slot.field.name == name) {
            return Err("two fields' names would look the same");
        }
        slots.push(Slot { field: Field { name, label, kind, required: is_required, choices, min, max }, key, values });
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
    /// `given` in the agent's terms.
    fn value_of(&self, given: Value) -> Value {
        if let Value::Array(items) = given {
            return items.into_iter().map(|item| self.value_of(item)).collect();
        }
        let chosen = self.field.choices.iter().zip(&self.values).find(|(choice, _)| given == **choice);
        chosen.map_or(given, |(_, value)| value.as_str().into())
    }
}
