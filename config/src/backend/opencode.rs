//! Makes OpenCode ask, without undoing what its user has denied.
//!
//! OpenCode obeys the last rule that matches, and merges its configuration files key by key. Setting `bash` to
//! `ask` would therefore replace a user's `deny`. So the user's merged rules are read first, and repeated with each
//! `allow` tightened, under a key of our own that matches the same tool and comes last.
//!
//! Those rules are fixed when the process starts, and hold in every folder. So before a session opens in another
//! folder, they are compared with the rules that folder would have been given.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use wildmatch::WildMatch;

use super::{BackendSettings, ModeRule, Variables};

pub(super) const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";

/// The arguments with which OpenCode prints its merged configuration.
pub const SHOW_CONFIG: [&str; 2] = ["debug", "config"];

const SHELL: &str = "bash";
const OUTSIDE: &str = "external_directory";

/// The rules that we lay over one folder's merged configuration.
pub struct Overlay {
    general: [Guard; 2],
    by_agent: BTreeMap<String, [Guard; 2]>,
}

/// Our rules for one tool.
struct Guard {
    tool: &'static str,
    /// Patterns and actions, in order. None of them allows.
    rules: Value,
    /// False where OpenCode's own rules are as strict, and are left in force.
    is_laid: bool,
}

impl Overlay {
    pub fn over(settings: &BackendSettings, merged: &Value) -> Self {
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
        let asking = |scopes: &[&Value]| [SHELL, OUTSIDE].map(|tool| Guard::asking(tool, scopes));
        let guards = |name: &str| match leads_a_session(name) {
            true => asking(&[&merged["permission"], &merged["agent"][name]["permission"]]),
            // A sub-agent's request is never passed to the ACP client, so its turn would wait for ever.
            false => [SHELL, OUTSIDE].map(|tool| Guard { tool, rules: json!("deny"), is_laid: true }),
        };
        let configured = merged["agent"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        let names = ["build", "plan", "general", "explore"].into_iter().chain(configured);
        Self {
            general: asking(&[&merged["permission"]]),
            by_agent: names.map(|name| (name.to_owned(), guards(name))).collect(),
        }
    }

    /// The settings' variables, with these rules added.
    pub fn variables(&self, settings: &BackendSettings) -> Variables {
        let mut content = settings.variables.object(CONTENT).unwrap_or_default();
        append(&mut content, &self.general);
        for (name, guards) in &self.by_agent {
            append(object_at(object_at(&mut content, "agent"), name), guards);
        }
        let mut variables = settings.variables.clone();
        variables.set(CONTENT, Value::Object(content).to_string());
        variables
    }

    /// How these rules would be too loose in the folder that needs `other`. Goes on from "its settings".
    pub fn shortfall(&self, other: &Self) -> Option<String> {
        if let Some(name) = other.by_agent.keys().find(|name| !self.by_agent.contains_key(*name)) {
            return Some(format!("define the agent `{name}`"));
        }
        let needed = |name| other.by_agent.get(name).unwrap_or(&other.general);
        let mut pairs = self.by_agent.iter().flat_map(|(name, guards)| guards.iter().zip(needed(name)));
        pairs.find_map(|(ours, needed)| ours.shortfall(needed))
    }
}

impl Guard {
    /// From the user's `permission` objects, the widest scope first.
    fn asking(tool: &'static str, scopes: &[&Value]) -> Self {
        let theirs: Vec<_> = scopes.iter().flat_map(|scope| rules_for(tool, scope)).collect();
        // Leaving the workspace asks by default, with exceptions for OpenCode's own folders that are worth keeping.
        let is_laid = tool != OUTSIDE || theirs.iter().any(|(_, action)| *action == "allow");
        let mut rules = Map::new();
        for (pattern, action) in [("*", &json!("ask"))].into_iter().chain(theirs) {
            rules.shift_remove(pattern);
            rules.insert(pattern.into(), json!(if action == "deny" { "deny" } else { "ask" }));
        }
        Self { tool, rules: rules.into(), is_laid }
    }

    /// A pattern that matches only the tool, and that no file of the user's is likely to hold.
    fn key(&self) -> String {
        format!("{}?", &self.tool[..self.tool.len() - 1])
    }

    /// Patterns are compared as written, so a denial that is only implied by another counts as missing.
    fn shortfall(&self, needed: &Self) -> Option<String> {
        let tool = self.tool;
        if !self.is_laid {
            return needed.is_laid.then(|| format!("have their own rules for {tool}"));
        }
        let (ours, needed) = (entries(&self.rules), entries(&needed.rules));
        let is_kept = |pattern: &str, exceptions: &[(&str, &Value)]| {
            let denial = ours.iter().rposition(|(own, action)| [pattern, "*"].contains(own) && *action == "deny");
            denial.is_some_and(|at| ours[at..].iter().all(|rule| rule.1 == "deny" || exceptions.contains(rule)))
        };
        let mut denials = needed.iter().enumerate().filter(|(_, (_, action))| *action == "deny");
        let (_, (pattern, _)) = denials.find(|(at, (pattern, _))| !is_kept(pattern, &needed[*at..]))?;
        Some(format!("deny `{pattern}` for {tool}"))
    }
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

fn append(scope: &mut Map<String, Value>, guards: &[Guard]) {
    let rules = guards.iter().filter(|guard| guard.is_laid).map(|guard| (guard.key(), guard.rules.clone()));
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
