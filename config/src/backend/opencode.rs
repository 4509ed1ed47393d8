//! Makes OpenCode ask, without undoing what its user has denied.
//!
//! OpenCode obeys the last rule that matches, and merges its configuration files key by key. Setting `bash` to
//! `ask` would therefore replace a user's `deny`. So the user's merged rules are read first, and repeated with each
//! `allow` tightened, under a key of our own that matches the same tool and comes last.

use serde_json::{Map, Value, json};
use wildmatch::WildMatch;

use super::{BackendSettings, ModeRule, Variables};

pub(super) const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";

/// The arguments with which OpenCode prints its merged configuration.
pub const SHOW_CONFIG: [&str; 2] = ["debug", "config"];

/// Each guarded tool, and our key for it.
const SHELL: (&str, &str) = ("bash", "bas?");
const OUTSIDE: (&str, &str) = ("external_directory", "external_director?");

/// The settings' variables, with rules that tighten the `merged` configuration.
pub fn tightened(settings: &BackendSettings, merged: &Value) -> Variables {
    let chosen = [&settings.coordinator_mode, &settings.project_mode];
    let leads_a_session = |name: &str| match merged["agent"][name]["mode"].as_str() {
        Some("primary") => true,
        Some("subagent") => false,
        _ => {
            ["build", "plan"].contains(&name)
                || merged["default_agent"] == name
                || chosen.iter().any(|rule| matches!(rule, ModeRule::Set(mode) if mode == name))
        }
    };
    let mut content = settings.variables.object(CONTENT).unwrap_or_default();
    append(&mut content, asking(&[&merged["permission"]]));
    let configured = merged["agent"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    for name in ["build", "plan", "general", "explore"].into_iter().chain(configured) {
        let rules = if leads_a_session(name) {
            asking(&[&merged["permission"], &merged["agent"][name]["permission"]])
        } else {
            // A sub-agent's request is never passed to the ACP client, so its turn would wait for ever.
            [SHELL, OUTSIDE].map(|(_, key)| (key.to_owned(), json!("deny"))).into_iter().collect()
        };
        append(object_at(object_at(&mut content, "agent"), name), rules);
    }
    let mut variables = settings.variables.clone();
    variables.set(CONTENT, Value::Object(content).to_string());
    variables
}

/// Our rules, given the user's `permission` objects from the widest scope to the narrowest.
fn asking(scopes: &[&Value]) -> Map<String, Value> {
    let mut ours = Map::new();
    for guarded @ (tool, key) in [SHELL, OUTSIDE] {
        let theirs: Vec<_> = scopes.iter().flat_map(|scope| rules_for(tool, scope)).collect();
        // Leaving the workspace asks by default, with exceptions for OpenCode's own folders that are worth keeping.
        if guarded == OUTSIDE && theirs.iter().all(|(_, action)| *action != "allow") {
            continue;
        }
        let mut rules = Map::new();
        for (pattern, action) in [("*", &json!("ask"))].into_iter().chain(theirs) {
            rules.shift_remove(pattern);
            rules.insert(pattern.into(), json!(if action == "deny" { "deny" } else { "ask" }));
        }
        ours.insert(key.into(), rules.into());
    }
    ours
}

/// The patterns and actions that apply to `tool`, in order.
fn rules_for<'a>(tool: &str, permission: &'a Value) -> Vec<(&'a str, &'a Value)> {
    let matching = entries(permission).into_iter().filter(|(name, _)| WildMatch::new(name).matches(tool));
    matching.flat_map(|(_, rules)| entries(rules)).collect()
}

/// A bare action stands for `{"*": action}`.
fn entries(rules: &Value) -> Vec<(&str, &Value)> {
    match rules {
        Value::Object(rules) => rules.iter().map(|(key, value)| (key.as_str(), value)).collect(),
        Value::String(_) => vec![("*", rules)],
        _ => Vec::new(),
    }
}

fn append(scope: &mut Map<String, Value>, rules: Map<String, Value>) {
    let theirs = scope.get("permission").map(entries).unwrap_or_default();
    let all: Map<_, _> = theirs.into_iter().map(|(key, value)| (key.to_owned(), value.clone())).chain(rules).collect();
    scope.insert("permission".into(), all.into());
}

pub(super) fn object_at<'a>(parent: &'a mut Map<String, Value>, key: &str) -> &'a mut Map<String, Value> {
    let value = parent.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = json!({});
    }
    value.as_object_mut().expect("it was just made an object")
}
