//! Times as people say them: "in half an hour", "tomorrow at nine thirty", "every weekday at 8 a.m.".

use std::sync::LazyLock;

use jiff::{
    SignedDuration, ToSpan, Zoned,
    civil::{Time, Weekday},
};
use regex::{Captures, Regex};

use super::number;

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const SMALL: &str = "one|two|three|four|five|six|seven|eight|nine";
const TEENS: &str = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen";
const TENS: &str = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety";
const MAX_DELAY_SECONDS: f64 = 366.0 * 86_400.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct When {
    moment: Moment,
    pub repeat: Repeat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    Never,
    Daily,
    Weekdays,
    Weekly,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Moment {
    After(SignedDuration),
    /// The time, and the other one that it may mean if no half of the day was named.
    At(Day, Time, Option<Time>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Day {
    Soonest,
    Tomorrow,
    Next(Weekday),
}

struct Patterns {
    delay: Regex,
    span: Regex,
    clock: Regex,
    day: Regex,
    part: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern: String| {
        let pattern: String = pattern.lines().map(str::trim_start).collect();
        Regex::new(&format!(r"(?i)\b(?:{pattern})")).expect("the pattern is well formed")
    };
    let count = format!(r"\d+(?:\.\d+)?|(?:{TENS})(?:[ -](?:{SMALL}))?|{TEENS}|{SMALL}");
    let span = format!(
        r"(?:(half an?|a quarter of an|a couple(?: of)?|an?|{count})( and a half)?)[ -](second|minute|hour|day|week)s?\b( and a half)?"
    );
    let weekdays = WEEKDAYS.join("|");
    Patterns {
        delay: compile(format!("(?:in|after) (?:about )?{span}(?: (?:and )?{span})?(?: from now)?|{span} from now")),
        span: compile(span),
        clock: compile(format!(
            r"(?:at|for|by) (?:(?<named>noon|midday|midnight)|(?:(?<offset>half|(?:a )?quarter|{count}) (?<side>past|to) )?
            (?<hour>[012]?\d|{TEENS}|{SMALL})(?:[:. -]?(?<minute>[0-5]\d|oh (?:{SMALL})|(?:{TENS})(?:[ -](?:{SMALL}))?|{TEENS}))?
            (?: o'?clock)?(?: ?(?<half>[ap])\.? ?m)?)\b\.?"
        )),
        day: compile(format!(
            r"(?:for )?(?:(?:(?<every>every|each) |on |next |this )?(?<day>{weekdays}|weekday|tomorrow|today)s?|(?<daily>every ?day|each day|daily))\b"
        )),
        part: compile(
            r"(?:in the |this |at |(?<every>every|each) )(?<a>morning|afternoon|evening|night)\b|(?<b>tonight)\b"
                .into(),
        ),
    }
});

impl When {
    /// The time that a text names, and the text without it.
    pub fn find(text: &str) -> Option<(Self, String)> {
        let tidy =
            |rest: &str| rest.split_whitespace().collect::<Vec<_>>().join(" ").trim_matches([' ', ',', '.']).into();
        if let Some(found) = PATTERNS.delay.find(text) {
            let seconds: f64 =
                PATTERNS.span.captures_iter(found.as_str()).map(|span| seconds(&span)).sum::<Option<_>>()?;
            let delay = (1.0..=MAX_DELAY_SECONDS).contains(&seconds).then(|| SignedDuration::from_secs_f64(seconds))?;
            let rest = text.replacen(found.as_str(), "", 1);
            return Some((Self { moment: Moment::After(delay), repeat: Repeat::Never }, tidy(&rest)));
        }
        let lower = |found: &Option<Captures>, group| Some(found.as_ref()?.name(group)?.as_str().to_lowercase());
        // "Tomorrow morning" is "tomorrow, in the morning".
        let marked = PATTERNS.day.replace(text, "$0 in the\u{0}").replace("\u{0} ", "\u{0}");
        let spelled = ["morning", "afternoon", "evening", "night"]
            .into_iter()
            .fold(marked, |text, part| text.replace(&format!("\u{0}{part}"), &format!(" {part}")))
            .replace(" in the\u{0}", " ");
        let [clock, day, part] =
            [&PATTERNS.clock, &PATTERNS.day, &PATTERNS.part].map(|pattern| pattern.captures(&spelled));
        let part_of_day = lower(&part, "a").or(lower(&part, "b"));
        let (time, other) = match (&clock, part_of_day.as_deref()) {
            (Some(clock), part) => time_of_day(clock, part)?,
            (None, None) if day.is_none() => return None,
            (None, Some("afternoon")) => (Time::constant(15, 0, 0, 0), None),
            (None, Some("evening" | "night" | "tonight")) => (Time::constant(19, 0, 0, 0), None),
            (None, _) => (Time::constant(9, 0, 0, 0), None),
        };
        let name = lower(&day, "day").unwrap_or_default();
        let weekday = (0..).zip(WEEKDAYS).find(|(_, weekday)| *weekday == name);
        let weekday = weekday.and_then(|(offset, _)| Weekday::from_monday_zero_offset(offset).ok());
        let repeat = match name.as_str() {
            "weekday" => Repeat::Weekdays,
            _ if weekday.is_some() && lower(&day, "every").is_some() => Repeat::Weekly,
            _ if lower(&day, "daily").or(lower(&part, "every")).is_some() => Repeat::Daily,
            _ => Repeat::Never,
        };
        let on = weekday.map_or(if name == "tomorrow" { Day::Tomorrow } else { Day::Soonest }, Day::Next);
        let rest =
            [clock, day, part].iter().flatten().fold(spelled.clone(), |rest, found| rest.replacen(&found[0], "", 1));
        Some((Self { moment: Moment::At(on, time, other), repeat }, tidy(&rest)))
    }

    /// The first such time after `now`. With no half of the day named, that is the sooner one today, and on any other
    /// day the one in working hours.
    pub fn resolve(self, now: &Zoned) -> Option<Zoned> {
        let (day, time, other) = match self.moment {
            Moment::After(delay) => return now.checked_add(delay).ok(),
            Moment::At(day, time, other) => (day, time, other),
        };
        let on = |days: i32, time| {
            now.date().checked_add(days.days()).ok()?.to_datetime(time).to_zoned(now.time_zone().clone()).ok()
        };
        let is_loose = day == Day::Soonest && self.repeat == Repeat::Never;
        let today = other.filter(|_| is_loose).and_then(|other| on(0, other));
        let fits = |at: &Zoned| match day {
            Day::Soonest => self.repeat != Repeat::Weekdays || at.weekday().to_monday_one_offset() <= 5,
            Day::Tomorrow => at.date() > now.date(),
            Day::Next(weekday) => at.weekday() == weekday,
        };
        (0..=7).filter_map(|days| on(days, time)).chain(today).filter(|at| at > now && fits(at)).min()
    }
}

fn seconds(span: &Captures) -> Option<f64> {
    let count = match span[1].to_lowercase().as_str() {
        "a" | "an" => 1.0,
        "half a" | "half an" => 0.5,
        "a quarter of an" => 0.25,
        "a couple" | "a couple of" => 2.0,
        count => number(count)?,
    };
    let unit = match span[3].to_lowercase().as_str() {
        "second" => 1.0,
        "minute" => 60.0,
        "hour" => 3600.0,
        "day" => 86_400.0,
        _ => 604_800.0,
    };
    Some((count + if span.get(2).or(span.get(4)).is_some() { 0.5 } else { 0.0 }) * unit)
}

fn time_of_day(clock: &Captures, part_of_day: Option<&str>) -> Option<(Time, Option<Time>)> {
    let text = |group| clock.name(group).map(|found| found.as_str().to_lowercase());
    if let Some(named) = text("named") {
        return Some((if named == "midnight" { Time::midnight() } else { Time::constant(12, 0, 0, 0) }, None));
    }
    let whole = |text: &str| number(text.trim_start_matches("oh ")).map(|number| number as i64);
    let (hour, minute) = (whole(&text("hour")?)?, text("minute").map_or(Some(0), |minute| whole(&minute))?);
    let offset = match text("offset").as_deref() {
        None => 0,
        Some("half") => 30,
        Some("quarter" | "a quarter") => 15,
        Some(count) => whole(count).filter(|minutes| *minutes < 60)?,
    };
    let offset = if text("side").as_deref() == Some("to") { -offset } else { offset };
    let at = |hour: i64| {
        Some(Time::new(hour.try_into().ok()?, minute.try_into().ok()?, 0, 0).ok()?.wrapping_add(offset.minutes()))
    };
    let (morning, later) = (at(hour % 12)?, at(hour % 12 + 12)?);
    Some(match (text("half").as_deref(), part_of_day) {
        _ if hour == 0 || hour > 12 => (at(hour)?, None),
        (Some("a"), _) | (None, Some("morning")) => (morning, None),
        (None, Some("night" | "tonight")) if hour == 12 => (morning, None),
        (Some(_), _) | (None, Some(_)) => (later, None),
        (None, None) if (7..12).contains(&hour) => (morning, Some(later)),
        (None, None) => (later, None),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It is Friday, and the clocks go forward on Sunday.
    #[track_caller]
    fn check(text: &str, expected: &str) {
        let now: Zoned = "2026-03-06T14:10:00[America/New_York]".parse().unwrap();
        let describe = |(when, rest): (When, String)| {
            format!("{} {:?} {rest}", when.resolve(&now).unwrap().strftime("%a %H:%M"), when.repeat)
        };
        assert_eq!(When::find(text).map(describe).unwrap_or_default().trim(), expected, "{text}");
    }

    #[test]
    fn delays() {
        check("in 10 minutes to stretch", "Fri 14:20 Never to stretch");
        check("to eat in half an hour", "Fri 14:40 Never to eat");
        check("in an hour and a half", "Fri 15:40 Never");
        check("in two hours and twenty-five minutes", "Fri 16:35 Never");
        check("in 99999999999999999999 weeks", "");
    }

    #[test]
    fn times_of_day() {
        check("at 3:45 p.m. to call Ana", "Fri 15:45 Never to call Ana");
        check("at nine", "Fri 21:00 Never");
        check("at 930 AM", "Sat 09:30 Never");
        check("at one", "Sat 13:00 Never");
        check("at a quarter to five", "Fri 16:45 Never");
        check("at 17.05", "Fri 17:05 Never");
        check("tonight at eight oh five", "Fri 20:05 Never");
        check("at 27", "");
        check("to look at the logs", "");
    }

    #[test]
    fn days_and_repeats() {
        check("tomorrow at nine thirty to ship", "Sat 09:30 Never to ship");
        check("to ship tomorrow afternoon", "Sat 15:00 Never to ship");
        check("on Monday at noon", "Mon 12:00 Never");
        check("every weekday at 8", "Mon 08:00 Weekdays");
        check("every Friday at 10 am", "Fri 10:00 Weekly");
        check("every evening at six", "Fri 18:00 Daily");
    }
}
