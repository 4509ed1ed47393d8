//! What a client has said of itself. It is kept with the socket, so that it outlives every actor.

use jiff::tz::TimeZone;
use qwenaudio_protocol::{
    presence::ENTER_SLEEP,
    text,
    wire::{Hello, Holder},
};

use crate::{
    locale::Locale,
    owner::{Claim, Wish},
    voice::SleepSupport,
};

#[derive(Clone, Debug, Default)]
pub(super) struct Presence {
    pub wish: Wish,
    pub locale: Locale,
}

pub(super) fn claim(takeover: bool) -> Claim {
    if takeover { Claim::Takeover } else { Claim::IfFree }
}

impl Presence {
    /// Also gives a complaint about whatever could not be used.
    pub fn from_hello(hello: &Hello) -> (Self, Option<String>) {
        let text_only = hello.text_only == Some(true);
        let output = hello.output_enabled.or(hello.voice_enabled.filter(|_| !text_only)).unwrap_or(text_only);
        let short = |name: &Option<String>, max| name.as_deref().map(|name| text::line(name, max));
        let declares = |list: &Option<Vec<String>>, name: &str| list.iter().flatten().any(|listed| listed == name);
        let wish = Wish {
            identity: Holder {
                client_type: short(&hello.client_type, 40).unwrap_or_else(|| "web".into()),
                label: short(&hello.client_label, 40),
                instance_id: short(&hello.client_instance_id, 80),
            },
            wants_voice: output && !text_only,
            microphone: hello.input_enabled.unwrap_or(output),
            reads: output && text_only,
            sleep: if declares(&hello.capabilities, &format!("client.actions.{ENTER_SLEEP}")) {
                SleepSupport::Action
            } else if declares(&hello.client_states, "sleeping") {
                SleepSupport::State
            } else {
                SleepSupport::None
            },
        };
        let is_tag =
            |tag: &String| tag.len() <= 35 && tag.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
        let zone = short(&hello.time_zone, 80).map(|name| TimeZone::get(&name).map_err(|_| name)).transpose();
        let complaint = zone.as_ref().err().map(|name| {
            format!(
                "The time zone \"{name}\" is unknown, so the gateway's is used. Send an IANA name such as Europe/Paris."
            )
        });
        let locale = Locale { zone: zone.ok().flatten(), language: hello.locale.clone().filter(is_tag) };
        (Self { wish, locale }, complaint)
    }
}
