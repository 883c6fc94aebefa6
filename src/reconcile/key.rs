//! A row's key on either side, reduced to one spelling and then to a digest.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;

use super::DecimalMark;
use super::comparer::{Comparer, composed, guid, yes_or_no};
use super::numbers::canonical;
use super::target::Record;
use super::times::{DateOrder, WrittenTime};
use crate::model::{ColumnType, Row, spreadsheet};

/// No text holds this byte, so parts cannot run together.
const PART_END: u8 = 0xff;

/// 96 bits. Among the most rows allowed, the chance that two keys share one is below one in 10^13.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeyDigest([u32; 3]);

impl KeyDigest {
    /// 0 or 1, with half of all keys in each.
    pub fn half(self) -> usize {
        self.0[0] as usize & 1
    }
}

#[derive(Clone)]
pub struct KeyHasher<'a> {
    parts: &'a [Comparer],
    states: [RandomState; 2],
    spelling: Vec<u8>,
}

impl<'a> KeyHasher<'a> {
    /// Only a hasher and its clones give the same digests.
    pub fn new(parts: &'a [Comparer]) -> Self {
        Self { parts, states: Default::default(), spelling: Vec::new() }
    }

    /// `None` where every part is empty.
    pub fn of_row(&mut self, row: Row<'_>) -> Option<KeyDigest> {
        self.spelling.clear();
        for part in self.parts {
            let cell = part.pair.cell_in(row);
            let column = &part.pair.column;
            let by_label = part.notation.is_label && matches!(column.kind, ColumnType::Choice | ColumnType::Lookup);
            let value = if by_label { cell.shown_in(column) } else { cell.value.text() };
            let text = value.as_deref().unwrap_or_default().trim();
            match column.kind {
                ColumnType::Number | ColumnType::Money => {
                    self.push(part, canonical(text, DecimalMark::Point).as_deref().unwrap_or(text))
                }
                ColumnType::Date => self.push_time(part, WrittenTime::parse(text, DateOrder::DayFirst), text),
                _ => self.push(part, text),
            }
        }
        self.digest()
    }

    pub fn of_record(&mut self, record: Record<'_>) -> Option<KeyDigest> {
        self.spelling.clear();
        for part in self.parts {
            let cell = record.cell(part.pair.target);
            let text = cell.filled().unwrap_or_default();
            match part.pair.column.kind {
                ColumnType::Number | ColumnType::Money => self.push(part, part.number(cell).as_deref().unwrap_or(text)),
                ColumnType::Date => self.push_time(part, part.time(cell), text),
                _ => self.push(part, text),
            }
        }
        self.digest()
    }

    /// Dataverse's keys ignore letter case, as those of SQL Server and F&O do.
    fn push(&mut self, part: &Comparer, text: &str) {
        let text = spreadsheet::unguarded(text);
        match part.pair.column.kind {
            ColumnType::Guid | ColumnType::Lookup if let Some(id) = guid(text) => self.spelling.extend(id.as_bytes()),
            ColumnType::YesNo if let Some(value) = yes_or_no(text) => self.spelling.push(u8::from(value)),
            _ if text.is_ascii() => self.spelling.extend(text.bytes().map(|byte| byte.to_ascii_lowercase())),
            _ => self.spelling.extend(composed(text).to_lowercase().bytes()),
        }
        self.spelling.push(PART_END);
    }

    fn push_time(&mut self, part: &Comparer, time: Option<WrittenTime>, text: &str) {
        let spelling = time.map(|time| time.truncated(&part.zone, part.notation.precision).to_string());
        self.push(part, spelling.as_deref().unwrap_or(text));
    }

    fn digest(&self) -> Option<KeyDigest> {
        let [first, second] = self.states.each_ref().map(|state| state.hash_one(&self.spelling));
        (self.spelling.len() > self.parts.len()).then_some(KeyDigest([
            first as u32,
            (first >> 32) as u32,
            second as u32,
        ]))
    }
}
