//! Counting a query's rows by some fields.

use foldhash::HashMap;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tokio_util::sync::CancellationToken;

use super::field::Place;
use super::scan::{Visitor, scan};
use super::subject::{Subject, Unread};
use super::tables::Table;
use super::{Code, Counted, Counter, Field, Query};
use crate::filter::FieldValue;
use crate::session::{Result, Session};

/// Every zone's hours start on a multiple of this.
const QUARTER_HOUR: i64 = 900;

pub fn count(query: &Query, session: &Session, fields: &[Field], cancel: &CancellationToken) -> Result<Counted> {
    let mut all = Counter::new(fields);
    let start = |table: &Table| Counting {
        counter: Counter::new(fields),
        coders: fields.iter().map(|field| Coder::new(field.known_place_in(table.layout()))).collect(),
        codes: vec![Vec::new(); fields.len()],
        zone: query.tables.zone(),
    };
    scan(query, session, cancel, start, |counting| all.merge(counting.counter))?;
    Ok(all.finish())
}

struct Counting<'a> {
    counter: Counter,
    coders: Vec<Coder>,
    codes: Vec<Vec<Code>>,
    zone: &'a TimeZone,
}

impl Visitor for Counting<'_> {
    #[inline]
    fn visit(&mut self, subject: &Subject<'_>) -> Result<(), Unread> {
        for (coder, codes) in self.coders.iter_mut().zip(&mut self.codes) {
            codes.clear();
            coder.write_codes(subject, self.zone, &mut self.counter, codes)?;
        }
        self.counter.add(&self.codes, subject.kind);
        Ok(())
    }
}

/// Finds one field's codes within one table. Where a number tells the value, its text is made once.
struct Coder {
    place: Place,
    known: HashMap<i64, Code>,
}

impl Coder {
    fn new(place: Place) -> Self {
        Self { place, known: HashMap::default() }
    }

    #[inline]
    fn write_codes(
        &mut self,
        subject: &Subject<'_>,
        zone: &TimeZone,
        counter: &mut Counter,
        codes: &mut Vec<Code>,
    ) -> Result<(), Unread> {
        let place = self.place;
        let value = || Ok(subject.value(place)?.unwrap_or(FieldValue::Null));
        match place {
            Place::Table => codes.push(self.code(0, counter, value)?),
            Place::Kind => codes.push(self.code(subject.kind.map_or(-1, |kind| kind as i64), counter, value)?),
            Place::Fetch => codes.push(self.code(subject.fetch.number.into(), counter, value)?),
            Place::Time => {
                let time = subject.time()?;
                codes.push(self.code(time.as_second().div_euclid(QUARTER_HOUR), counter, || Ok(hour_of(time, zone)))?);
            }
            Place::Changed => {
                for position in subject.changed()? {
                    let name = || Ok(FieldValue::text(&subject.table.layout().columns[position].logical_name));
                    codes.push(self.code(position as i64, counter, name)?);
                }
                if codes.is_empty() {
                    codes.push(Code::default());
                }
            }
            _ => codes.push(counter.code(&value()?)),
        }
        Ok(())
    }

    #[inline]
    fn code<'a>(
        &mut self,
        number: i64,
        counter: &mut Counter,
        value: impl FnOnce() -> Result<FieldValue<'a>, Unread>,
    ) -> Result<Code, Unread> {
        match self.known.get(&number) {
            Some(code) => Ok(*code),
            None => Ok(*self.known.entry(number).or_insert(counter.code(&value()?))),
        }
    }
}

/// In the form that a filter reads as that whole hour.
fn hour_of(time: Timestamp, zone: &TimeZone) -> FieldValue<'static> {
    FieldValue::text(zone.to_datetime(time).strftime("%Y-%m-%dT%H").to_string())
}
