//! The kinds of value that a setting can have.

use std::{
    fmt::Display,
    net::{IpAddr, Ipv4Addr},
    str::FromStr,
};

use url::Url;

use crate::Secret;

pub trait Kind: Sync {
    type Value;
    /// Whether the value must stay out of messages and logs.
    const SECRET: bool = false;

    /// `text` is trimmed, and empty only for a setting that is unset and has no default.
    fn parse(&self, text: &str) -> Option<Self::Value>;

    /// Completes "It must be …".
    fn expected(&self) -> String;
}

/// A setting that may be left unset.
pub struct Optional<K>(pub K);

impl<K: Kind> Kind for Optional<K> {
    type Value = Option<K::Value>;
    const SECRET: bool = K::SECRET;

    fn parse(&self, text: &str) -> Option<Self::Value> {
        if text.is_empty() { Some(None) } else { self.0.parse(text).map(Some) }
    }

    fn expected(&self) -> String {
        self.0.expected()
    }
}

/// Values with commas between them.
pub struct List<K>(pub K);

impl<K: Kind> Kind for List<K> {
    type Value = Vec<K::Value>;

    fn parse(&self, text: &str) -> Option<Self::Value> {
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(|item| self.0.parse(item)).collect()
    }

    fn expected(&self) -> String {
        format!("a comma-separated list, each item {}", self.0.expected())
    }
}

pub struct Text;

impl Kind for Text {
    type Value = String;

    fn parse(&self, text: &str) -> Option<String> {
        (!text.contains(char::is_control)).then(|| text.to_owned())
    }

    fn expected(&self) -> String {
        "one line of text".into()
    }
}

/// The name of a model, a voice or an owner.
pub struct Name;

impl Kind for Name {
    type Value = String;

    fn parse(&self, text: &str) -> Option<String> {
        let fits = text.len() <= 200 && text.chars().all(|c| c.is_alphanumeric() || "-_.:/@ ".contains(c));
        fits.then(|| text.to_owned())
    }

    fn expected(&self) -> String {
        "a name of up to 200 letters, digits, spaces and -_.:/@".into()
    }
}

/// One part of a host name.
pub struct HostLabel;

impl Kind for HostLabel {
    type Value = String;

    fn parse(&self, text: &str) -> Option<String> {
        (text.len() <= 63 && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')).then(|| text.to_owned())
    }

    fn expected(&self) -> String {
        "up to 63 letters, digits and hyphens".into()
    }
}

/// A credential that travels in an HTTP header.
pub struct Key;

impl Kind for Key {
    type Value = Secret;
    const SECRET: bool = true;

    fn parse(&self, text: &str) -> Option<Secret> {
        (text.len() <= 4096 && text.bytes().all(|b| b.is_ascii_graphic())).then(|| Secret::new(text))
    }

    fn expected(&self) -> String {
        "a key of up to 4096 ASCII characters with no spaces".into()
    }
}

/// A secret of at least this many characters.
pub struct Passphrase(pub usize);

impl Kind for Passphrase {
    type Value = Secret;
    const SECRET: bool = true;

    fn parse(&self, text: &str) -> Option<Secret> {
        (text.chars().count() >= self.0).then(|| Secret::new(text))
    }

    fn expected(&self) -> String {
        format!("a secret of at least {} characters", self.0)
    }
}

/// A whole number between two bounds, both included.
pub struct Whole<N>(pub N, pub N);

impl<N: FromStr + PartialOrd + Display + Sync> Kind for Whole<N> {
    type Value = N;

    fn parse(&self, text: &str) -> Option<N> {
        text.parse().ok().filter(|number| (&self.0..=&self.1).contains(&number))
    }

    fn expected(&self) -> String {
        format!("a whole number from {} to {}", self.0, self.1)
    }
}

/// One of a few words, in any case.
pub struct OneOf<T: 'static>(pub &'static [(&'static str, T)]);

impl<T: Copy + Sync> Kind for OneOf<T> {
    type Value = T;

    fn parse(&self, text: &str) -> Option<T> {
        self.0.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, value)| *value)
    }

    fn expected(&self) -> String {
        format!("one of {}", self.0.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", "))
    }
}

pub struct Switch;

impl Kind for Switch {
    type Value = bool;

    fn parse(&self, text: &str) -> Option<bool> {
        match text.to_ascii_lowercase().as_str() {
            "1" | "on" | "true" | "yes" => Some(true),
            "0" | "off" | "false" | "no" => Some(false),
            _ => None,
        }
    }

    fn expected(&self) -> String {
        "on or off (also 1 or 0, true or false, yes or no)".into()
    }
}

/// An address of this machine.
pub struct Address;

impl Kind for Address {
    type Value = IpAddr;

    fn parse(&self, text: &str) -> Option<IpAddr> {
        if text.eq_ignore_ascii_case("localhost") {
            return Some(Ipv4Addr::LOCALHOST.into());
        }
        text.trim_matches(['[', ']']).parse().ok()
    }

    fn expected(&self) -> String {
        "an IP address or localhost".into()
    }
}

pub struct WebSocketUrl;

impl Kind for WebSocketUrl {
    type Value = Url;

    fn parse(&self, text: &str) -> Option<Url> {
        Url::parse(text).ok().filter(|url| matches!(url.scheme(), "ws" | "wss"))
    }

    fn expected(&self) -> String {
        "a ws:// or wss:// address".into()
    }
}

pub struct HttpUrl;

impl Kind for HttpUrl {
    type Value = Url;

    fn parse(&self, text: &str) -> Option<Url> {
        Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    }

    fn expected(&self) -> String {
        "an http:// or https:// address".into()
    }
}

/// A scheme, a host and perhaps a port.
pub struct Origin;

impl Kind for Origin {
    type Value = Url;

    fn parse(&self, text: &str) -> Option<Url> {
        let url = HttpUrl.parse(text)?;
        let is_bare = url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization());
        (is_bare && !text.contains('*')).then_some(url)
    }

    fn expected(&self) -> String {
        "an http:// or https:// address with no path or wildcard".into()
    }
}
