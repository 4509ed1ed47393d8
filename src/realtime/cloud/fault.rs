//! What a provider's error means for the connection, and what the user is told of it.

use qwenaudio_config::table;
use qwenaudio_protocol::{realtime::Closed, text};
use serde_json::Value;

use super::Service;

const MAX_DETAIL_CHARS: usize = 240;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The user is speaking, or a response is under way.
    Busy,
    /// The response that we cancelled had just ended.
    CancelRace,
    Expired,
    Content,
    Quota,
    Model,
    Key,
    /// No room for another session just now.
    Full,
    Server,
    /// Too many requests just now.
    Throttled,
    /// One frame of ours was refused, and the connection stands.
    Other,
}

/// Words of an error's type, code or message, with case and punctuation left out. The first match counts.
const SIGNS: &[(Class, &[&str])] = &[
    (Class::Busy, &["anotherresponseis", "alreadyhasanactiveresponse", "alreadyhasactiveresponse", "userisspeaking"]),
    (Class::CancelRace, &["noactiveresponse", "responsecancelnotactive"]),
    (Class::Expired, &["responseidletimeout", "noresponsewasgenerated", "nouserinputwasreceived", "sessionexpired"]),
    (Class::Content, &["datainspectionfailed", "ipinfringementsuspect", "inappropriatecontent", "datamaycontain"]),
    (Class::Quota, &["arrearage", "notingoodstanding", "freetier", "freeallocatedquotaexceeded", "insufficientquota"]),
    (Class::Model, &["modelaccessdenied", "modelnotfound"]),
    (Class::Key, &["invalidapikey", "incorrectapikey", "authenticationfailed", "unauthorized"]),
    (Class::Full, &["sessionlimitreached", "sessionslotsareinuse"]),
    (Class::Throttled, &["ratelimit", "throttling", "toomanyrequests"]),
    (Class::Server, &["servererror", "internalerror"]),
];

pub struct Fault<'a> {
    pub class: Class,
    /// The provider's own words: one bounded line, with no key.
    detail: String,
    service: &'a Service,
}

impl<'a> Fault<'a> {
    pub fn of_text(service: &'a Service, said: &str) -> Self {
        let letters: String = said.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase();
        let found = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| letters.contains(sign)));
        let said = service.key.as_ref().map_or_else(|| said.to_owned(), |key| said.replace(key.expose(), "***"));
        let detail = text::line(&text::mask_secrets(&said), MAX_DETAIL_CHARS).trim_end_matches('.').to_owned();
        Self { class: found.map_or(Class::Other, |(class, _)| *class), detail, service }
    }

    /// From an error object, or a bare message.
    pub fn of_error(service: &'a Service, error: &Value) -> Self {
        let parts = [&error["type"], &error["code"], &error["message"], error];
        Self::of_text(service, &parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(", "))
    }

    /// The end of the connection, if the fault means that.
    pub fn closing(&self) -> Option<Closed> {
        let Service { key_name, model, .. } = self.service;
        Some(match self.class {
            Class::Busy | Class::CancelRace | Class::Throttled | Class::Other => return None,
            Class::Expired => Closed::Expired,
            Class::Content => {
                Closed::ContentRefused(self.message("filtered out the last turn", "Put it in other words"))
            }
            Class::Quota => Closed::Fatal(self.message(
                "has no quota or credit left for this account",
                "Add some in its console, or set QWEN_AUDIO_REALTIME_PROVIDER=embedded",
            )),
            Class::Model => Closed::Fatal(self.message(
                &format!("does not offer {model} to this account"),
                &format!("Check {}", table::REALTIME_MODEL.names[0]),
            )),
            Class::Key => Closed::Fatal(
                self.message("refused the key", &format!("Check {key_name}, and that it is meant for this endpoint")),
            ),
            Class::Full => Closed::Dropped(self.message("has no free session", "Close another client, or wait")),
            Class::Server => self.dropped("had an internal error"),
        })
    }

    /// The end of a connection whose `session.update` was refused.
    pub fn at_opening(&self) -> Closed {
        if self.class == Class::Throttled {
            return self.dropped("is limiting this account's requests");
        }
        let (model, voice) = (table::REALTIME_MODEL.names[0], table::REALTIME_VOICE.names[0]);
        let omni_voice = table::OMNI_VOICE.names[0];
        Closed::Fatal(self.message("refused the session", &format!("Check {model}, and {voice} or {omni_voice}")))
    }

    /// From an HTTP answer that is no WebSocket upgrade.
    pub fn of_refused_upgrade(service: &'a Service, status: u16, body: &str) -> Closed {
        let mut fault = Self::of_text(service, &format!("HTTP {status} {body}"));
        if fault.class == Class::Other && matches!(status, 401 | 403) {
            fault.class = Class::Key;
        }
        fault.closing().unwrap_or_else(|| match status {
            408 | 425 | 429 | 500.. => fault.dropped("cannot take a connection just now"),
            _ => Closed::Fatal(fault.message("opened no realtime session", &format!("Check {}", service.url_name))),
        })
    }

    pub fn dropped(&self, what: &str) -> Closed {
        Closed::Dropped(self.message(what, "The gateway will connect again"))
    }

    /// "DashScope `what` (its own words). `next_step`."
    pub fn message(&self, what: &str, next_step: &str) -> String {
        let detail = if self.detail.is_empty() { String::new() } else { format!(" ({})", self.detail) };
        format!("{} {what}{detail}. {next_step}.", self.service.dialect.label)
    }
}
