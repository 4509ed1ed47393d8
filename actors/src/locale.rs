//! Where a client says that its user is.

use jiff::{Timestamp, Zoned, tz::TimeZone};
use qwenaudio_protocol::Millis;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Locale {
    /// By default the machine's.
    pub zone: Option<TimeZone>,
    /// A BCP 47 tag.
    pub language: Option<String>,
}

impl Locale {
    pub fn time_zone(&self) -> TimeZone {
        self.zone.clone().unwrap_or_else(TimeZone::system)
    }

    pub fn zone_name(&self) -> String {
        self.time_zone().iana_name().unwrap_or("local time").into()
    }

    pub fn local_time(&self, now: Millis) -> Zoned {
        Timestamp::from_second((now / 1000) as i64).unwrap_or_default().to_zoned(self.time_zone())
    }
}

pub(crate) fn rfc3339(time: &Zoned) -> String {
    time.timestamp().display_with_offset(time.offset()).to_string()
}
