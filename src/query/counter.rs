//! Counting rows by the values of some fields, whatever their source.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use crate::filter::{Condition, FIELDS, FieldValue, Operator};
use crate::model::{ColumnType, Counts, Kind};

pub const MOST_FIELDS: usize = 4;

/// Stands for one value, so that a row is counted without hashing text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Code(u32);

/// A label, else a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GroupValue {
    /// A number, `true` or `false`, as JSON spells it.
    Token(Arc<str>),
    Text(Arc<str>),
    Null,
}

impl GroupValue {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Token(text) | Self::Text(text) => Some(text),
            Self::Null => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// One for each field.
    pub values: Vec<GroupValue>,
    pub count: u64,
    /// All zero for rows that have no kind.
    pub kinds: Counts,
}

#[derive(Clone, Debug, Default)]
pub struct Counted {
    /// The rows counted. The groups add up to more where a row has several values in a field.
    pub total: u64,
    /// Largest first, then in order of their values.
    pub groups: Vec<Group>,
    fields: Vec<String>,
}

impl Counted {
    /// What leaves the rows of this group.
    pub fn condition(&self, group: &Group) -> Condition {
        let condition = |(field, value): (&String, &GroupValue)| match value.text() {
            // The rows of a table that lacks the column are in this group too.
            None if !FIELDS.iter().any(|(name, _)| name == field) => {
                Condition::new(field, Operator::NotEqual, None).negated()
            }
            value => Condition::equals(field, value),
        };
        let conditions = self.fields.iter().zip(&group.values).map(condition);
        conditions.reduce(Condition::and).unwrap_or_else(|| Condition::new("id", Operator::NotEqual, None))
    }
}

/// By kind, with the rows that have none last. A tracker holds at most `u32::MAX` versions.
type Tally = [u32; Kind::ALL.len() + 1];

#[derive(Debug)]
pub struct Counter {
    fields: Vec<String>,
    /// By code. The first is null.
    values: Vec<GroupValue>,
    codes: HashMap<Arc<str>, Code>,
    tallies: HashMap<[Code; MOST_FIELDS], Tally>,
    total: u64,
}

impl Counter {
    /// `fields` are named as a filter names them. Any past [`MOST_FIELDS`] are left out.
    pub fn new(fields: impl IntoIterator<Item = impl ToString>) -> Self {
        Self {
            fields: fields.into_iter().take(MOST_FIELDS).map(|field| field.to_string()).collect(),
            values: vec![GroupValue::Null],
            codes: HashMap::default(),
            tallies: HashMap::default(),
            total: 0,
        }
    }

    pub fn code(&mut self, value: &FieldValue<'_>) -> Code {
        use ColumnType::{Choice, Money, Number, YesNo};
        let Some(shown) = value.shown() else { return Code::default() };
        self.code_of(&shown, || {
            let is_token = match value {
                FieldValue::Typed { kind: Number | Money | Choice | YesNo, label: None, .. } => {
                    serde_json::from_str(&shown).is_ok_and(|it: serde_json::Value| it.is_number() || it.is_boolean())
                }
                other => matches!(other, FieldValue::Integer(_)),
            };
            if is_token { GroupValue::Token(Arc::from(&*shown)) } else { GroupValue::Text(Arc::from(&*shown)) }
        })
    }

    fn code_of(&mut self, text: &str, new: impl FnOnce() -> GroupValue) -> Code {
        if let Some(code) = self.codes.get(text) {
            return *code;
        }
        let code = Code(self.values.len() as u32);
        let value = new();
        if let GroupValue::Token(text) | GroupValue::Text(text) = &value {
            self.codes.insert(Arc::clone(text), code);
        }
        self.values.push(value);
        code
    }

    /// Counts one row. `codes` has its values in each field, and the row counts once in each combination of them.
    #[inline]
    pub fn add(&mut self, codes: &[impl AsRef<[Code]>], kind: Option<Kind>) {
        self.total += 1;
        let slot = Kind::ALL.iter().position(|it| Some(*it) == kind).unwrap_or(Kind::ALL.len());
        self.add_combinations(&codes[..self.fields.len()], [Code::default(); MOST_FIELDS], slot);
    }

    fn add_combinations(&mut self, codes: &[impl AsRef<[Code]>], mut key: [Code; MOST_FIELDS], slot: usize) {
        let Some((last, earlier)) = codes.split_last() else {
            return self.tallies.entry(key).or_default()[slot] += 1;
        };
        for code in last.as_ref() {
            key[earlier.len()] = *code;
            self.add_combinations(earlier, key, slot);
        }
    }

    /// Adds what another counter of the same fields has counted.
    pub fn merge(&mut self, other: Self) {
        let own_code =
            |value: &GroupValue| value.text().map_or(Code::default(), |it| self.code_of(it, || value.clone()));
        let codes = other.values.iter().map(own_code).collect_vec();
        for (key, tally) in other.tallies {
            let sum = self.tallies.entry(key.map(|code| codes[code.0 as usize])).or_default();
            sum.iter_mut().zip(tally).for_each(|(sum, count)| *sum += count);
        }
        self.total += other.total;
    }

    pub fn finish(self) -> Counted {
        let Self { fields, values, codes, tallies, total } = self;
        drop(codes);
        let group = |(key, tally): ([Code; MOST_FIELDS], Tally)| {
            let mut kinds = Counts::default();
            Kind::ALL.into_iter().zip(tally).for_each(|(kind, count)| kinds[kind] = count.into());
            let values = key[..fields.len()].iter().map(|code| values[code.0 as usize].clone()).collect();
            Group { values, count: tally.into_iter().map(u64::from).sum(), kinds }
        };
        let mut groups = tallies.into_iter().map(group).collect_vec();
        groups
            .sort_unstable_by(|left, right| right.count.cmp(&left.count).then_with(|| left.values.cmp(&right.values)));
        Counted { total, groups, fields }
    }
}
