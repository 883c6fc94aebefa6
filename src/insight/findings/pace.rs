//! When some writes were made, and whether a person could have made them so fast.

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::model::causes::Period;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// Nobody saves this many rows by hand within these times.
const BEYOND_A_PERSON: [(usize, i64); 3] = [(20, MINUTE), (300, HOUR), (1000, DAY)];
/// A pause this long ends a burst.
const LULL: i64 = 10 * MINUTE;
const FEWEST_IN_A_BURST: usize = 20;

/// Times in seconds, in order.
pub struct Pace(Vec<i64>);

impl Pace {
    pub fn of(mut times: Vec<i64>) -> Self {
        times.sort_unstable();
        Self(times)
    }

    pub fn is_beyond_a_person(&self) -> bool {
        BEYOND_A_PERSON
            .into_iter()
            .any(|(writes, time)| self.0.windows(writes).any(|run| run[writes - 1] - run[0] < time))
    }

    /// The largest run of writes without a lull, unless it is so long that anything would coincide with it.
    pub fn burst(&self) -> Option<Period> {
        let largest = self.0.chunk_by(|earlier, later| later - earlier < LULL).max_by_key(|run| run.len())?;
        let [first, last] = [largest[0], largest[largest.len() - 1]];
        period(first, last).filter(|_| largest.len() >= FEWEST_IN_A_BURST && last - first <= 6 * HOUR)
    }

    /// "between 02:00 and 02:40", "on 3 days, each time between 02:00 and 02:40" or "at all hours".
    pub fn in_words(&self, zone: &TimeZone) -> Option<String> {
        let whole = period(*self.0.first()?, *self.0.last()?)?;
        let [from, to] =
            [whole.from, whole.to].map(|time| time.to_zoned_datetime(zone.clone()).strftime("%H:%M").to_string());
        if whole.to.as_second() - whole.from.as_second() < 18 * HOUR {
            return Some(if from == to { format!("at {from}") } else { format!("between {from} and {to}") });
        }
        let minutes = self.0.iter().map(|time| time.div_euclid(MINUTE)).dedup();
        let local = minutes.filter_map(|minute| Some(zone.to_datetime(Timestamp::from_second(minute * MINUTE).ok()?)));
        let of_day = local
            .map(|time| i64::from(time.hour()) * 60 + i64::from(time.minute()))
            .sorted_unstable()
            .dedup()
            .collect_vec();
        // The hours of work are what the longest silence leaves, and may run past midnight.
        let silence = |(last, first): &(&i64, &i64)| (*first - *last - 1).rem_euclid(24 * 60);
        let longest = of_day.iter().circular_tuple_windows().max_by_key(silence)?;
        let [from, to] = [longest.1, longest.0].map(|minute| format!("{:02}:{:02}", minute / 60, minute % 60));
        Some(match silence(&longest) {
            ..240 => "at all hours".to_owned(),
            _ if from == to => format!("always at {from}"),
            _ => format!("always between {from} and {to}"),
        })
    }
}

fn period(from: i64, to: i64) -> Option<Period> {
    Some(Period { from: Timestamp::from_second(from).ok()?, to: Timestamp::from_second(to).ok()? })
}

/// From the first time to the last, without the few that an import dated far back or ahead.
pub fn usual_period(times: &mut [i64]) -> Option<Period> {
    let outliers = times.len() / 100;
    let last = times.len().checked_sub(outliers + 1)?;
    let low = *times.select_nth_unstable(outliers).1;
    let high = *times.select_nth_unstable(last).1;
    let reach = (high - low).max(DAY);
    let usual = times.iter().filter(|time| (low - reach..=high + reach).contains(*time));
    let (from, to) = usual.minmax().into_option()?;
    period(*from, *to)
}

/// "on 3 Jan between 02:00 and 08:10", or "between 2 Jan 18:00 and 3 Jan 08:10".
pub fn dated(period: Period, zone: &TimeZone) -> String {
    let [from, to] = [period.from, period.to].map(|time| time.to_zoned_datetime(zone.clone()));
    let [first_day, last_day] = [&from, &to]
        .map(|time| time.strftime(if from.year() == to.year() { "%-d %b" } else { "%-d %b %Y" }).to_string());
    let [start, end] = [&from, &to].map(|time| time.strftime("%H:%M").to_string());
    match first_day == last_day {
        true if start == end => format!("on {first_day} at {start}"),
        true => format!("on {first_day} between {start} and {end}"),
        false => format!("between {first_day} {start} and {last_day} {end}"),
    }
}
