//! Reminders and scheduled tasks: reading a time, finding the next one, and firing.

use jiff::{
    Timestamp, ToSpan, Zoned,
    civil::{Date, DateTime, Weekday},
    tz::TimeZone,
};
use qwenaudio_protocol::{
    Millis,
    ids::TaskId,
    task::{Recurrence, TaskStatus},
    tools::{ErrorCode, Timed, Timing, ToolError},
};

use super::machine::Lane;
use crate::{
    locale::{Locale, rfc3339},
    records::{Plan, TaskRecord},
};

const HORIZON_MS: Millis = 10 * 366 * 86_400_000;
/// A model takes a moment to work out "now".
const SLACK_MS: Millis = 5000;
const SKIPPED: &str = "This run was skipped, because the one before it has not finished.";

/// A time as a model gives it.
pub(crate) struct When {
    pub execute_at: Option<String>,
    pub delay_seconds: Option<u32>,
    pub recurrence: Recurrence,
}

fn millis(time: &Zoned) -> Millis {
    time.timestamp().as_millisecond().try_into().unwrap_or_default()
}

impl When {
    fn first(&self, zone: &TimeZone, now: Millis) -> Option<Zoned> {
        match (self.execute_at.as_deref().map(str::trim), self.delay_seconds) {
            (Some(text), None | Some(0)) => match text.parse::<Timestamp>() {
                Ok(instant) => Some(instant.to_zoned(zone.clone())),
                // A bare date would be read as midnight, which nobody means.
                Err(_) => text.parse::<DateTime>().ok().filter(|_| text.contains(':'))?.to_zoned(zone.clone()).ok(),
            },
            (None, Some(seconds)) => {
                let at = i64::try_from(now + Millis::from(seconds) * 1000).ok()?;
                Some(Timestamp::from_millisecond(at).ok()?.to_zoned(zone.clone()))
            }
            _ => None,
        }
    }
}

impl Plan {
    pub fn new(when: &When, action: Timed, series: TaskId, locale: &Locale, now: Millis) -> Result<Self, ToolError> {
        let invalid = |problem: &str| {
            let message = format!("{problem} It is now {}.", rfc3339(&locale.local_time(now)));
            ToolError::new(ErrorCode::InvalidTime, message)
        };
        let zone = locale.time_zone();
        let first = when.first(&zone, now);
        let first =
            first.ok_or_else(|| invalid("Give either execute_at, as an ISO 8601 date and time, or delay_seconds."))?;
        let (at, time, zone) = (millis(&first), first.time(), zone.iana_name().map(Into::into));
        let plan = Self { action, at, recurrence: when.recurrence, time, zone, series };
        if at > now + HORIZON_MS {
            return Err(invalid("That time is more than ten years away."));
        }
        if at + SLACK_MS >= now && plan.falls_on(first.date(), first.date()) {
            return Ok(plan);
        }
        plan.next(now).ok_or_else(|| invalid("That time has already passed."))
    }

    fn local(&self, time: Millis) -> Zoned {
        let zone = self.zone.as_deref().and_then(|name| TimeZone::get(name).ok());
        Locale { zone, language: None }.local_time(time)
    }

    fn falls_on(&self, day: Date, first: Date) -> bool {
        match self.recurrence {
            Recurrence::Once => day == first,
            Recurrence::Daily => true,
            Recurrence::Weekly => day.weekday() == first.weekday(),
            Recurrence::Weekdays => !matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday),
        }
    }

    /// The first occurrence after this one and after `now`. Those that were missed are not made up for.
    fn next(&self, now: Millis) -> Option<Self> {
        let (this, after) = (self.local(self.at), now.max(self.at));
        let days = self.local(after).date().series(1.day()).take(8);
        let days = days.filter(|day| *day != this.date() && self.falls_on(*day, this.date()));
        let times = days.filter_map(|day| day.to_datetime(self.time).to_zoned(this.time_zone().clone()).ok());
        times.map(|time| millis(&time)).find(|at| *at > after).map(|at| Self { at, ..self.clone() })
    }

    pub fn timing(&self) -> Timing {
        Timing { action: self.action, execute_at: rfc3339(&self.local(self.at)), recurrence: self.recurrence }
    }
}

impl TaskRecord {
    pub(super) fn due_at(&self) -> Option<Millis> {
        self.plan.as_ref().filter(|_| self.status == TaskStatus::Scheduled).map(|plan| plan.at)
    }

    pub(super) fn series(&self) -> Option<&TaskId> {
        self.plan.as_ref().map(|plan| &plan.series)
    }
}

impl Lane {
    /// Each firing and its next occurrence are one write, so a series neither breaks off nor doubles.
    pub fn fire(&mut self, now: Millis) {
        let records = || self.entries.iter().map(|entry| entry.intended());
        let mut due: Vec<_> = records().filter(|record| record.due_at().is_some_and(|at| at <= now)).cloned().collect();
        due.sort_by_key(TaskRecord::due_at);
        for record in due {
            let Some(plan) = &record.plan else { continue };
            let is_behind =
                self.entries.iter().any(|entry| entry.is_active() && entry.record.series() == record.series());
            let status = match plan.action {
                Timed::Reminder => TaskStatus::Completed,
                Timed::Task if is_behind => TaskStatus::Failed,
                Timed::Task => TaskStatus::Queued,
            };
            let (place, boot) = (self.next_place(), self.boot.clone());
            let successor = plan.next(now).map(|plan| TaskRecord {
                id: format!("{}_{}", plan.series, plan.at / 1000).into(),
                plan: Some(plan),
                turn: None,
                created_at: now,
                ..record.clone()
            });
            self.change_with(&record.id, status, successor, |record| {
                (record.place, record.boot, record.started_at) = (place, boot, status.has_ended().then_some(now));
                record.ended_at = record.started_at;
                record.result = (status == TaskStatus::Completed).then(|| record.objective.clone());
                record.error = (status == TaskStatus::Failed).then(|| SKIPPED.into());
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first three times, for a user in New York on Friday 8 March 2030 at 07:00. Clocks go forward that Sunday.
    fn times(execute_at: &str, recurrence: Recurrence) -> Result<Vec<String>, String> {
        let locale = Locale { zone: TimeZone::get("America/New_York").ok(), language: None };
        let when = When { execute_at: Some(execute_at.into()), delay_seconds: None, recurrence };
        let first = Plan::new(&when, Timed::Reminder, "a".into(), &locale, 1_899_201_600_000);
        let plans = std::iter::successors(Some(first.map_err(|error| error.user_message)?), |plan| plan.next(plan.at));
        Ok(plans.take(3).map(|plan| plan.timing().execute_at[5..].replace(":00-0", " -").replace(":00", "")).collect())
    }

    #[test]
    fn a_series_keeps_to_the_users_clock() {
        use Recurrence::*;
        let cases: [(&str, Recurrence, &[&str]); 7] = [
            ("2030-03-09T14:30:00Z", Once, &["03-09T09:30 -5"]),
            ("2030-03-09T09:30", Daily, &["03-09T09:30 -5", "03-10T09:30 -4", "03-11T09:30 -4"]),
            ("2030-03-09T02:30", Daily, &["03-09T02:30 -5", "03-10T03:30 -4", "03-11T02:30 -4"]),
            ("2030-11-02T01:30", Daily, &["11-02T01:30 -4", "11-03T01:30 -4", "11-04T01:30 -5"]),
            ("2030-03-08T06:30", Weekly, &["03-15T06:30 -4", "03-22T06:30 -4", "03-29T06:30 -4"]),
            ("2030-03-08 09:30", Weekdays, &["03-08T09:30 -5", "03-11T09:30 -4", "03-12T09:30 -4"]),
            ("2030-03-09T09:30", Weekdays, &["03-11T09:30 -4", "03-12T09:30 -4", "03-13T09:30 -4"]),
        ];
        for (execute_at, recurrence, expected) in cases {
            assert_eq!(times(execute_at, recurrence).unwrap(), expected, "{execute_at} {recurrence:?}");
        }
    }

    #[test]
    fn a_bad_time_is_refused_with_the_present_one() {
        for (execute_at, problem) in [
            ("tomorrow", "ISO 8601"),
            ("2030-03-09", "ISO 8601"),
            ("2030-03-08T06:00", "passed"),
            ("2050-01-01T09:00", "ten years"),
        ] {
            let message = times(execute_at, Recurrence::Once).unwrap_err();
            assert!(message.contains(problem) && message.contains("2030-03-08T07:00:00-05:00"), "{message}");
        }
    }
}
