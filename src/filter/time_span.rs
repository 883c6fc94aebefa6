//! A time as typed in a filter.

use std::cmp::Ordering;
use std::ops::Range;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

/// A date stands for its whole day, `2027-01-03T22` for that hour, and any other time for its second.
#[derive(Clone, Debug)]
pub(super) struct TimeSpan {
    span: Range<Timestamp>,
    zone: TimeZone,
}

impl TimeSpan {
    /// With `whole_minute`, so does `22:00` for its minute. That suits `=`, while `> 22:00` is to include 22:00:30.
    pub fn parse(typed: &str, now: &ZonedDateTime, whole_minute: bool) -> Option<Self> {
        let zone = now.time_zone().clone();
        let typed = typed.to_uppercase();
        let local = |time: DateTime| Some(time.to_zoned_datetime(zone.clone()).ok()?.timestamp());
        let day = |date: Date| Some(local(date.into())?..local(date.tomorrow().ok()?.into())?);
        let lasting =
            |seconds, start: Timestamp| Some(start..start.checked_add(SignedDuration::from_secs(seconds)).ok()?);
        let length = if whole_minute && typed.matches(':').count() == 1 { 60 } else { 1 };
        let span = match typed.as_str() {
            "NOW" => lasting(1, now.timestamp()),
            "TODAY" => day(now.date()),
            "YESTERDAY" => day(now.date().yesterday().ok()?),
            _ if let Some(ago) = typed.strip_prefix('-') => {
                let ago = SignedDuration::try_from(humantime::parse_duration(&ago.to_lowercase()).ok()?).ok()?;
                lasting(1, now.timestamp().checked_sub(ago).ok()?)
            }
            _ if let Ok(time) = typed.parse::<Timestamp>() => lasting(length, time),
            _ if let Ok(time) = typed.parse::<DateTime>() => match typed.split_once(['T', ' ']) {
                None => day(time.date()),
                Some((_, clock)) => lasting(if clock.len() == 2 { 3600 } else { length }, local(time)?),
            },
            // The last time that the clock showed it, so that `22:00` in the morning is last night.
            _ if typed.contains(':') => {
                let padding = if typed.find(':') == Some(1) { "0" } else { "" };
                let clock: Time = format!("{padding}{typed}").parse().ok()?;
                let date = if clock <= now.time() { now.date() } else { now.date().yesterday().ok()? };
                lasting(length, local(date.to_datetime(clock))?)
            }
            _ => None,
        };
        Some(Self { span: span?, zone })
    }

    /// Whether `time` is before, within or after the span.
    pub fn place(&self, time: Timestamp) -> Ordering {
        match time {
            _ if time < self.span.start => Ordering::Less,
            _ if time < self.span.end => Ordering::Equal,
            _ => Ordering::Greater,
        }
    }

    /// The same for a column's value. One without a zone, such as a birthday, is local.
    pub fn place_text(&self, value: &str) -> Option<Ordering> {
        let local = || Some(value.parse::<DateTime>().ok()?.to_zoned_datetime(self.zone.clone()).ok()?.timestamp());
        value.parse().ok().or_else(local).map(|time| self.place(time))
    }
}
