//! Fits an answer to the input request that it is for.

use qwenaudio_protocol::{
    input::MAX_TEXT_CHARS,
    question::{Field, FieldKind, InputAction, InputAnswer, InputMode},
};
use serde_json::{Map, Value};

/// The answer with each value in its field's type, or what is wrong with it.
pub(super) fn fit(mode: &InputMode, answer: InputAnswer) -> Result<InputAnswer, String> {
    let bare = InputAnswer { action: answer.action, text: None, values: None };
    let text = answer.text.filter(|text| !text.trim().is_empty());
    if text.as_ref().is_some_and(|text| text.chars().nth(MAX_TEXT_CHARS).is_some()) {
        return Err(format!("An answer may have {MAX_TEXT_CHARS} characters."));
    }
    match mode {
        _ if answer.action != InputAction::Accept => Ok(bare),
        InputMode::Url { .. } => Ok(bare),
        InputMode::Text => Ok(InputAnswer { text: Some(text.ok_or("The answer needs `text`.")?), ..bare }),
        InputMode::Form { fields } => {
            let mut given = answer.values.unwrap_or_default();
            // Bare words go to the first field that they fit.
            if let Some(text) = text.filter(|_| given.is_empty()).map(Value::from) {
                let field = fields.iter().find(|field| cast(field, text.clone()).is_some()).or(fields.first());
                given.extend(field.map(|field| (field.name.clone(), text)));
            }
            if let Some(name) = given.keys().find(|name| fields.iter().all(|field| field.name != **name)) {
                let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
                let name = qwenaudio_protocol::text::line(name, 80);
                return Err(format!("There is no field `{name}`. The fields are: {}.", names.join(", ")));
            }
            let mut values = Map::new();
            for field in fields {
                match given.remove(&field.name).filter(|value| !value.is_null() && value != "") {
                    Some(value) => {
                        let value = cast(field, value).ok_or_else(|| need(field))?;
                        check_bounds(field, &value)?;
                        values.insert(field.name.clone(), value);
                    }
                    None if field.required => return Err(need(field)),
                    None => {}
                }
            }
            Ok(InputAnswer { values: Some(values), ..bare })
        }
    }
}

fn need(field: &Field) -> String {
    let kind = match field.kind {
        FieldKind::Text => "text",
        FieldKind::Number => "a number",
        FieldKind::Integer => "a whole number",
        FieldKind::Boolean => "true or false",
        FieldKind::List => "a list",
    };
    match field.choices.as_slice() {
        [] => format!("`{}` needs {kind}.", field.name),
        choices => format!("`{}` needs {kind}, from: {}.", field.name, choices.join(", ")),
    }
}

fn check_bounds(field: &Field, value: &Value) -> Result<(), String> {
    let (size, subject) = match value {
        Value::String(text) => (text.chars().count() as f64, "The number of characters in "),
        Value::Array(items) => (items.len() as f64, "The number of items in "),
        number => (number.as_f64().unwrap_or_default(), ""),
    };
    match (field.min, field.max) {
        (Some(min), _) if size < min => Err(format!("{subject}`{}` must be at least {min}.", field.name)),
        (_, Some(max)) if size > max => Err(format!("{subject}`{}` must be at most {max}.", field.name)),
        _ => Ok(()),
    }
}

/// Spoken answers arrive as text, in any case.
fn cast(field: &Field, value: Value) -> Option<Value> {
    let choose = |value: &Value| {
        let text = value.as_str()?;
        let chosen = field.choices.iter().find(|choice| *choice == text);
        let chosen = chosen.or(field.choices.iter().find(|choice| choice.to_lowercase() == text.trim().to_lowercase()));
        if field.choices.is_empty() { Some(value.clone()) } else { chosen.cloned().map(Value::String) }
    };
    let parsed = || value.as_str().map_or(Some(value.clone()), |text| text.trim().to_lowercase().parse().ok());
    match field.kind {
        FieldKind::Text => choose(&value),
        FieldKind::Number => parsed().filter(Value::is_number),
        FieldKind::Integer => parsed().filter(Value::is_i64),
        FieldKind::Boolean => parsed().filter(Value::is_boolean),
        FieldKind::List => {
            value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice).iter().map(choose).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_cast_or_refused_by_name() {
        let field = |name: &str, kind, required, choices: &[&str]| Field {
            name: name.into(),
            label: name.into(),
            kind,
            required,
            choices: choices.iter().map(|choice| choice.to_string()).collect(),
            min: None,
            max: None,
        };
        let fields = vec![
            field("branch", FieldKind::Text, true, &["Main", "Dev"]),
            Field { min: Some(1.0), max: Some(80.0), ..field("port", FieldKind::Integer, false, &[]) },
            field("force", FieldKind::Boolean, false, &[]),
            Field { min: Some(2.0), ..field("note", FieldKind::Text, false, &[]) },
            Field { max: Some(1.0), ..field("tags", FieldKind::List, false, &[]) },
        ];
        for (given, expected) in [
            (
                json!({"branch": " dev", "port": "80", "force": "True"}),
                Ok(json!({"branch": "Dev", "port": 80, "force": true})),
            ),
            (json!({"port": 80}), Err("`branch` needs text, from: Main, Dev.")),
            (json!({"branch": "Main", "port": 1.5}), Err("`port` needs a whole number.")),
            (json!({"branch": "Main", "port": "81"}), Err("`port` must be at most 80.")),
            (json!({"branch": "Main", "port": 0}), Err("`port` must be at least 1.")),
            (json!({"branch": "Main", "note": "字"}), Err("The number of characters in `note` must be at least 2.")),
            (json!({"branch": "Main", "tags": ["a", "b"]}), Err("The number of items in `tags` must be at most 1.")),
            (json!({"colour": 1}), Err("There is no field `colour`. The fields are: branch, port, force, note, tags.")),
        ] {
            let answer = InputAnswer { action: InputAction::Accept, text: None, values: given.as_object().cloned() };
            let fitted = fit(&InputMode::Form { fields: fields.clone() }, answer);
            assert_eq!(fitted.map(|answer| json!(answer.values)), expected.map_err(String::from));
        }
    }
}
