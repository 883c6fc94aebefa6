//! Ordering a query's rows by one field.

use std::cmp::Ordering;
use std::thread;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use tokio_util::sync::CancellationToken;

use super::field::Place;
use super::scan::{Visitor, scan};
use super::subject::{Subject, Unread};
use super::tables::Table;
use super::{Entry, Field, Query};
use crate::filter::FieldValue;
use crate::model::ColumnType;
use crate::session::{Result, Session};

/// Most keys fit in this, and so are compared without a look elsewhere.
const HEAD_BYTES: usize = 16;
/// Text that is alike for this much longer counts as equal, so that a million long notes fit in memory.
const TAIL_BYTES: usize = 80;
const WORTH_A_THREAD: usize = 20_000;

/// Rows without a value come last in both directions. Equal rows stay in the order of their fetches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sort {
    pub field: Field,
    pub descending: bool,
}

struct Keyed {
    head: [u64; 2],
    /// Where the key's length and remaining bytes are in [`Keys::tails`]. 0 for none.
    tail: u32,
    fetch: u32,
    entry: Entry,
}

/// Keys are bytes that sort as the values do, whatever their type.
struct Keys {
    place: Place,
    descending: bool,
    keyed: Vec<Keyed>,
    tails: Vec<u8>,
    key: Vec<u8>,
}

impl Keys {
    fn new(place: Place, descending: bool) -> Self {
        Self { place, descending, keyed: Vec::new(), tails: vec![0], key: Vec::new() }
    }

    fn append(&mut self, other: Self) {
        let offset = u32::try_from(self.tails.len()).unwrap_or(u32::MAX);
        let moved = |it: Keyed| Keyed { tail: it.tail.checked_add(offset).filter(|_| it.tail > 0).unwrap_or(0), ..it };
        self.keyed.extend(other.keyed.into_iter().map(moved));
        self.tails.extend(other.tails);
    }
}

impl Visitor for Keys {
    fn visit(&mut self, subject: &Subject<'_>) -> Result<(), Unread> {
        let value = subject.value(self.place)?.unwrap_or(FieldValue::Null);
        self.key.clear();
        write_sort_key(&value, self.descending, &mut self.key);
        self.key.resize(self.key.len().clamp(HEAD_BYTES, HEAD_BYTES + TAIL_BYTES), 0);
        let (head, rest) = self.key.split_first_chunk::<HEAD_BYTES>().expect("it was padded");
        let head = u128::from_be_bytes(*head);
        let tail = if rest.is_empty() { 0 } else { self.tails.len() as u32 };
        if !rest.is_empty() {
            self.tails.push(rest.len() as u8);
            self.tails.extend_from_slice(rest);
        }
        let head = [(head >> 64) as u64, head as u64];
        self.keyed.push(Keyed { head, tail, fetch: subject.fetch.number, entry: Entry::of(subject) });
        Ok(())
    }
}

/// The first byte keeps the types apart, for a column whose type differs between tables.
pub fn write_sort_key(value: &FieldValue<'_>, descending: bool, key: &mut Vec<u8>) {
    let number = match value {
        FieldValue::Null => return key.push(if descending { 0 } else { u8::MAX }),
        FieldValue::Integer(integer) => Some(f64::from(*integer)),
        FieldValue::Time(time) => Some(time.as_second() as f64),
        FieldValue::Typed { kind: ColumnType::Number | ColumnType::Money, value, .. } => value.parse().ok(),
        FieldValue::Typed { kind: ColumnType::Date, value, .. } => {
            let zoneless = || TimeZone::UTC.to_timestamp(value.parse::<DateTime>().ok()?).ok();
            value.parse::<Timestamp>().ok().or_else(zoneless).map(|time| time.as_second() as f64)
        }
        FieldValue::Typed { .. } => None,
    };
    if let Some(number) = number {
        key.push(1);
        let bits = number.to_bits();
        return key.extend(if number.is_sign_negative() { !bits } else { bits | 1 << 63 }.to_be_bytes());
    }
    key.push(2);
    let shown = value.shown().unwrap_or_default();
    let shown = &shown[..shown.floor_char_boundary(HEAD_BYTES + TAIL_BYTES)];
    if shown.is_ascii() {
        key.extend(shown.bytes().map(|byte| byte.to_ascii_lowercase()));
    } else {
        key.extend(shown.to_lowercase().bytes());
    }
}

pub fn sorted(query: &Query, session: &Session, sort: &Sort, cancel: &CancellationToken) -> Result<Vec<Entry>> {
    let mut all = Keys::new(Place::Nowhere, sort.descending);
    let start = |table: &Table| Keys::new(sort.field.known_place_in(table.layout()), sort.descending);
    scan(query, session, cancel, start, |keys| all.append(keys))?;
    let Keys { mut keyed, tails, .. } = all;
    let tail = |it: &Keyed| &tails[it.tail as usize + 1..][..usize::from(tails[it.tail as usize])];
    let arrival = |it: &Keyed| (it.fetch, it.entry.tracker(), it.entry.version);
    let order = |left: &Keyed, right: &Keyed| -> Ordering {
        let by_tail = || if left.tail | right.tail == 0 { Ordering::Equal } else { tail(left).cmp(tail(right)) };
        let by_key = left.head.cmp(&right.head).then_with(by_tail);
        (if sort.descending { by_key.reverse() } else { by_key }).then_with(|| arrival(left).cmp(&arrival(right)))
    };
    if keyed.len() < WORTH_A_THREAD {
        keyed.sort_unstable_by(order);
    } else {
        let middle = keyed.len() / 2;
        let (lower, _, upper) = keyed.select_nth_unstable_by(middle, order);
        thread::scope(|scope| {
            scope.spawn(|| lower.sort_unstable_by(order));
            upper.sort_unstable_by(order);
        });
    }
    Ok(keyed.iter().map(|it| it.entry).collect())
}
