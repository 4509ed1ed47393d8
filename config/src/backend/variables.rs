//! The environment of an agent's process: what any program needs, and that agent's own credentials.

use std::{collections::BTreeMap, fmt};

use serde_json::{Map, Value};

use super::profile::{Profile, covers, reaches_gateway};
use crate::{ConfigError, Environment, table};

#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE", "LC_", "TMPDIR", "TMP", "TEMP", "XDG_",
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
    "npm_config_", "NPM_CONFIG_", "CARGO_HOME", "RUSTUP_HOME", "JAVA_HOME", "GOPATH", "VIRTUAL_ENV",
];

/// Names that qwen-audio-agent accepted, and what the agent itself calls them.
const RENAMED: &[(&str, &str)] = &[("CLAUDE_API_KEY", "ANTHROPIC_API_KEY"), ("PI_BIN", "PI_ACP_PI_COMMAND")];

#[derive(Clone, Default, PartialEq)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    pub(super) fn select(environment: &Environment, profile: &Profile) -> Result<Self, ConfigError> {
        let forwarded = environment.read(&table::FORWARD_ENV)?;
        if let Some(own) = forwarded.iter().find(|listed| reaches_gateway(listed)) {
            let problem = format!("lists {own}, which is the gateway's own. Take it out");
            return Err(environment.invalid(table::FORWARD_ENV.names[0], problem));
        }
        let listed = || SYSTEM.iter().chain(profile.credentials).copied().chain(forwarded.iter().map(String::as_str));
        let passed = environment.iter().filter(|(name, _)| listed().any(|listed| covers(listed, name)));
        let all = profile.presets.iter().copied().chain(passed);
        let mut variables = Self(all.map(|(name, value)| (name.to_owned(), value.to_owned())).collect());
        for (former, name) in RENAMED {
            if let (Some(value), None) = (variables.get(former), variables.get(name)) {
                variables.set(name, value.to_owned());
            }
        }
        variables.keep_loopback_direct();
        Ok(variables)
    }

    /// What any program needs, and no credential.
    pub(crate) fn of_system(environment: &Environment) -> Self {
        let passed = environment.iter().filter(|(name, _)| SYSTEM.iter().any(|listed| covers(listed, name)));
        Self(passed.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    /// A proxy could not reach the gateway's MCP server, and would be sent its credential.
    fn keep_loopback_direct(&mut self) {
        if ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"].iter().any(|name| self.get(name).is_some()) {
            let direct = match self.get("no_proxy").or(self.get("NO_PROXY")) {
                Some("*") => "*".to_owned(),
                Some(hosts) => format!("{hosts},127.0.0.1"),
                None => "127.0.0.1".to_owned(),
            };
            self.set("NO_PROXY", direct.clone());
            self.set("no_proxy", direct);
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.insert(name.to_owned(), value.into());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    /// The JSON object in a variable; an empty one if it is unset, and None if it holds anything else.
    pub(super) fn object(&self, name: &str) -> Option<Map<String, Value>> {
        serde_json::from_str(self.get(name).unwrap_or("{}")).ok()
    }
}

/// Names only: any value may be a secret.
impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
