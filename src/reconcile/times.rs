//! Dates and times as other systems and spreadsheets write them.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
/// Excel counts days from here.
const EXCEL_EPOCH: DateTime = DateTime::constant(1899, 12, 30, 0, 0, 0, 0);
/// Excel reads a year of two digits from this one on as 19xx.
const FIRST_SHORT_YEAR: i32 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Day,
    Minute,
    Second,
}

/// What one date shows of its notation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrderShown {
    /// The order is not in question, as with the year first.
    None,
    Only(DateOrder),
    Ambiguous,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WrittenTime {
    pub civil: DateTime,
    pub offset: Option<Offset>,
    pub precision: Precision,
    pub order: OrderShown,
}

impl WrittenTime {
    /// `order` settles a date that is ambiguous by itself.
    pub fn parse(text: &str, order: DateOrder) -> Option<Self> {
        if let Some(milliseconds) = text.strip_prefix("/Date(").and_then(|rest| rest.strip_suffix(")/")) {
            let time = Timestamp::from_millisecond(milliseconds.parse().ok()?).ok()?;
            return Some(Self { offset: Some(Offset::UTC), ..Self::exact(Offset::UTC.to_datetime(time)) });
        }
        let mut scanner = Scanner(text.as_bytes());
        let (date, order) = scanner.date(order)?;
        scanner.skip(b" ,T");
        let (time, precision) =
            if scanner.0.is_empty() { (Time::midnight(), Precision::Day) } else { scanner.time()? };
        scanner.skip(b" ");
        let offset = if scanner.0.is_empty() { None } else { Some(scanner.offset()?) };
        Some(Self { civil: date.to_datetime(time), offset, precision, order })
    }

    /// A date in a cell that lost its date format.
    pub fn from_excel_serial(days: f64) -> Option<Self> {
        let seconds = SignedDuration::try_from_secs_f64((days * 86_400.0).round()).ok()?;
        EXCEL_EPOCH.checked_add(seconds).ok().map(Self::exact)
    }

    fn exact(civil: DateTime) -> Self {
        Self { civil, offset: None, precision: Precision::Second, order: OrderShown::None }
    }

    /// What a clock in `zone` showed. A time without an offset is taken to be that already.
    pub fn in_zone(self, zone: &TimeZone) -> DateTime {
        let instant = self.offset.and_then(|offset| offset.to_timestamp(self.civil).ok());
        instant.map_or(self.civil, |instant| zone.to_datetime(instant))
    }

    /// [`Self::in_zone`], without what a column of that `precision` cannot hold.
    pub fn truncated(self, zone: &TimeZone, precision: Precision) -> DateTime {
        let time = self.in_zone(zone);
        match precision {
            Precision::Day => time.start_of_day(),
            Precision::Minute => time.date().at(time.hour(), time.minute(), 0, 0),
            Precision::Second => time.date().at(time.hour(), time.minute(), time.second(), 0),
        }
    }

    /// As Dataverse would send it.
    pub fn to_iso(self, zone: &TimeZone) -> String {
        let instant = match self.offset {
            _ if self.precision == Precision::Day => None,
            Some(offset) => offset.to_timestamp(self.civil).ok(),
            None => zone.to_timestamp(self.civil).ok(),
        };
        instant.map_or_else(|| self.civil.date().to_string(), |instant| format!("{instant:.0}"))
    }

    /// Whether `theirs` is this time of Dataverse's, as far as a column of that `precision` can tell.
    pub fn is_same(self, theirs: Self, zone: &TimeZone, precision: Precision) -> bool {
        if self.precision == Precision::Day {
            // A date has no zone, but a system that stores it as midnight may give it one.
            return [theirs.civil, theirs.in_zone(zone)].contains(&self.civil);
        }
        // Comparing clock times leaves nothing to guess in the hour that a zone repeats.
        let own_zone = theirs.offset.map(TimeZone::fixed);
        let ours = self.in_zone(own_zone.as_ref().unwrap_or(zone));
        let ahead = ours.duration_since(theirs.civil);
        match precision {
            Precision::Day => ours.date() == theirs.civil.date(),
            Precision::Minute => (0..60).contains(&ahead.as_secs()) && !ahead.is_negative(),
            // Dataverse keeps whole seconds.
            Precision::Second => ahead.as_secs() == 0,
        }
    }
}

/// A number or a month's name.
#[derive(Clone, Copy)]
enum DatePart {
    Number { value: i32, digits: usize },
    Month(i32),
}

struct Scanner<'a>(&'a [u8]);

impl<'a> Scanner<'a> {
    #[inline]
    fn take_while(&mut self, belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(self.0.iter().position(|byte| !belongs(byte)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    #[inline]
    fn skip(&mut self, bytes: &[u8]) -> &'a [u8] {
        // What is not ASCII here is one of the no-break spaces that some locales write.
        self.take_while(|byte| bytes.contains(byte) || !byte.is_ascii())
    }

    #[inline]
    fn eat(&mut self, bytes: &[u8]) -> bool {
        let is_next = self.0.first().is_some_and(|next| bytes.contains(next));
        self.0 = &self.0[usize::from(is_next)..];
        is_next
    }

    #[inline]
    fn number(&mut self) -> Option<(i32, usize)> {
        let digits = self.take_while(u8::is_ascii_digit);
        let value = || digits.iter().fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0'));
        (1..=9).contains(&digits.len()).then(|| (value(), digits.len()))
    }

    #[inline]
    fn small_number(&mut self) -> Option<i8> {
        self.number()?.0.try_into().ok()
    }

    #[inline]
    fn date_part(&mut self) -> Option<DatePart> {
        if self.0.first()?.is_ascii_digit() {
            return self.number().map(|(value, digits)| DatePart::Number { value, digits });
        }
        let start = self.take_while(u8::is_ascii_alphabetic).get(..3)?;
        let is_it = |name: &&str| name.as_bytes().eq_ignore_ascii_case(start);
        MONTHS.iter().position(is_it).map(|index| DatePart::Month(index as i32 + 1))
    }

    fn skip_weekday(&mut self) {
        let start = self.0.get(..3).filter(|start| start[0].is_ascii_alphabetic());
        if start.is_some_and(|start| WEEKDAYS.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(start))) {
            self.take_while(u8::is_ascii_alphabetic);
            self.skip(b"., ");
        }
    }

    fn date(&mut self, order: DateOrder) -> Option<(Date, OrderShown)> {
        use DatePart::{Month, Number};
        self.skip_weekday();
        let first = self.date_part()?;
        if let Number { value, digits: 8 } = first {
            return Some((date(value / 10_000, value / 100 % 100, value % 100)?, OrderShown::None));
        }
        let separator = self.skip(b"-/., ");
        let second = self.date_part()?;
        self.skip(b"-/., ");
        let Number { value: last, digits } = self.date_part()? else { return None };
        let year = if digits <= 2 { full_year(last) } else { last };
        let (first, second) = match (first, second) {
            (Number { value: year, digits: 4 }, Number { value: month, .. } | Month(month)) => {
                return Some((date(year, month, last)?, OrderShown::None));
            }
            (Number { value: day, .. }, Month(month)) | (Month(month), Number { value: day, .. }) => {
                return Some((date(year, month, day)?, OrderShown::None));
            }
            (Number { value: first, .. }, Number { value: second, .. }) => (first, second),
            (Month(_), Month(_)) => return None,
        };
        let shown = match (first, second) {
            // With dashes, a short year may as well come first.
            _ if digits <= 2 && separator.starts_with(b"-") => OrderShown::Ambiguous,
            (13.., _) => OrderShown::Only(DateOrder::DayFirst),
            (_, 13..) => OrderShown::Only(DateOrder::MonthFirst),
            _ if first == second => OrderShown::None,
            // No locale puts the month first with dots.
            _ if separator.starts_with(b".") => OrderShown::Only(DateOrder::DayFirst),
            _ => OrderShown::Ambiguous,
        };
        let order = if let OrderShown::Only(own) = shown { own } else { order };
        let date = match order {
            DateOrder::DayFirst => date(year, second, first),
            DateOrder::MonthFirst => date(year, first, second),
            DateOrder::YearFirst => date(full_year(first), second, last),
        };
        Some((date?, shown))
    }

    fn time(&mut self) -> Option<(Time, Precision)> {
        let mut hour = self.small_number()?;
        let minute = self.eat(b":.").then(|| self.small_number())??;
        let second = if self.eat(b":.") { Some(self.small_number()?) } else { None };
        let mut nanoseconds = 0;
        if self.eat(b".,:") {
            let (fraction, digits) = self.number()?;
            nanoseconds = fraction * 10_i32.pow(9 - digits as u32);
        }
        self.skip(b" ");
        if let [half @ (b'a' | b'A' | b'p' | b'P'), ..] = self.0 {
            self.take_while(|byte| b"aApPmM.".contains(byte));
            hour = hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 };
        }
        let precision = if second.is_some() { Precision::Second } else { Precision::Minute };
        Some((Time::new(hour, minute, second.unwrap_or(0), nanoseconds).ok()?, precision))
    }

    /// It has to end the text.
    fn offset(&mut self) -> Option<Offset> {
        let name = self.take_while(u8::is_ascii_alphabetic);
        if !matches!(name, b"" | b"Z" | b"z" | b"UTC" | b"GMT") {
            return None;
        }
        if self.0.is_empty() {
            return Some(Offset::UTC);
        }
        let sign = if self.0[0] == b'-' { -1 } else { 1 };
        let minutes = match self.eat(b"+-").then(|| self.number())?? {
            (both, 4) => both / 100 * 60 + both % 100,
            (hours, ..=2) if self.eat(b":") => hours * 60 + i32::from(self.small_number()?),
            (hours, ..=2) => hours * 60,
            _ => return None,
        };
        Offset::from_seconds(sign * minutes * 60).ok().filter(|_| self.0.is_empty())
    }
}

fn full_year(short: i32) -> i32 {
    short + if short < FIRST_SHORT_YEAR { 2000 } else { 1900 }
}

fn date(year: i32, month: i32, day: i32) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<WrittenTime> {
        WrittenTime::parse(text, DateOrder::DayFirst)
    }

    #[test]
    fn every_notation_gives_one_time() {
        for text in [
            "2026-01-02T20:05:00Z",
            "2026-01-02 20:05:00.0000000",
            "2026-01-02 21:05:00.0000000 +01:00",
            "2026/1/2 14:35:00-0530",
            "20260102 20:05",
            "02/01/2026 8:05:00\u{202f}PM",
            "2.1.26 20.05",
            "Jan  2 2026  8:05PM",
            "Friday, 2 January 2026 20:05:00 GMT",
            "02-Jan-26 8:05 p.m.",
            "/Date(1767384300000)/",
        ] {
            assert_eq!(
                read(text).map(|it| it.to_iso(&TimeZone::UTC)).as_deref(),
                Some("2026-01-02T20:05:00Z"),
                "{text}"
            );
        }
        assert_eq!(WrittenTime::from_excel_serial(46024.5).unwrap().civil.to_string(), "2026-01-02T12:00:00");
        for text in ["", "soon", "2026-02-30", "13/13/2026", "2026-01-02 25:00", "2026-01-02 08:00 CET", "12345"] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn the_repeated_hour_of_a_zone_matches_both_of_its_instants() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let theirs = read("2026-10-25 02:30:00").unwrap();
        let is_same = |ours| read(ours).unwrap().is_same(theirs, &zone, Precision::Second);
        assert!(is_same("2026-10-25T00:30:00Z") && is_same("2026-10-25T01:30:00Z"));
        assert!(!is_same("2026-10-25T02:30:00Z") && !is_same("2026-10-25T00:30:01Z"));
    }
}
