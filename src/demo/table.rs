//! One table's rows, and the index by version that its change feed reads.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use uuid::Uuid;

use super::generated::Generated;
use super::json::{Cell, plain};
use super::schema::{Column, Definition, Kind, Storage};
use super::token::DeltaToken;

const FIRST_REC_ID: u64 = 5_637_144_617;

#[derive(Clone, Default, Eq, Ord, PartialEq, PartialOrd)]
pub struct Key {
    pub id: Uuid,
    pub partition: Option<String>,
}

impl Key {
    /// Reads `id` or `id/partition`.
    pub fn parse(text: &str) -> Option<Self> {
        let (id, partition) = text.split_once('/').map_or((text, None), |(id, rest)| (id, Some(rest.to_owned())));
        Some(Self { id: id.parse().ok()?, partition })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.partition {
            Some(partition) => write!(f, "{}/{partition}", self.id),
            None => write!(f, "{}", self.id),
        }
    }
}

#[derive(Clone)]
pub struct Row {
    pub version: u64,
    /// The version at which the row was created.
    pub born: u64,
    pub cells: Vec<Cell>,
    /// The cells before the last write, which a feed that repeats rows sends first.
    pub earlier: Option<Vec<Cell>>,
}

#[derive(Clone)]
pub struct Tombstone {
    pub version: u64,
    pub row: Row,
}

#[derive(Clone)]
pub struct Table {
    pub name: String,
    pub definition: Definition,
    /// The key comes first. A deleted column keeps its place as `None`, so that no row has to be rewritten.
    pub slots: Vec<Option<Arc<Column>>>,
    pub rows: BTreeMap<Key, Row>,
    /// Further rows. One that is written moves to `rows`.
    pub generated: Option<Generated>,
    /// The latest deletion of each key, kept even when the key is used again.
    pub tombstones: BTreeMap<Key, Tombstone>,
    /// Each key once, at the version of its latest write or deletion.
    pub feed: BTreeSet<(u64, Key)>,
    /// The seeded rows, which made-up rows are modelled on.
    pub models: Vec<Vec<Cell>>,
    pub ids_issued: u64,
    pub oldest_valid_version: u64,
    pub issued_versions: HashSet<u64>,
    pub last_token: Option<DeltaToken>,
    pub last_selected: Option<Vec<usize>>,
    /// A row that is saved again before each of so many deltas.
    pub repeated_save: Option<(Key, u32)>,
}

impl Table {
    pub fn new(mut definition: Definition, system_columns: &[Column]) -> Self {
        let key = Column {
            schema: definition.key_schema(),
            label: definition.label.clone(),
            kind: Kind::Uniqueidentifier,
            ..Column::default()
        };
        let system = if definition.is_operations() { &[] } else { system_columns };
        let is_intersect = definition.is_intersect();
        let system = system.iter().filter(|column| !is_intersect || column.schema == "VersionNumber");
        let columns = [key].into_iter().chain(definition.columns.drain(..)).chain(system.cloned());
        let slots = columns.map(|column| Some(Arc::new(column.named()))).collect();
        Self {
            name: definition.schema.to_lowercase(),
            definition,
            slots,
            rows: BTreeMap::new(),
            tombstones: BTreeMap::new(),
            feed: BTreeSet::new(),
            models: Vec::new(),
            ids_issued: 0,
            oldest_valid_version: 0,
            generated: None,
            issued_versions: HashSet::new(),
            last_token: None,
            last_selected: None,
            repeated_save: None,
        }
    }

    pub fn columns(&self) -> impl Iterator<Item = (usize, &Arc<Column>)> {
        self.slots.iter().enumerate().filter_map(|(slot, column)| Some((slot, column.as_ref()?)))
    }

    pub fn add_column(&mut self, column: Column) {
        self.slots.push(Some(Arc::new(column.named())));
        let rows = self.rows.values_mut().chain(self.tombstones.values_mut().map(|tombstone| &mut tombstone.row));
        for cells in rows.flat_map(|row| [&mut row.cells].into_iter().chain(&mut row.earlier)).chain(&mut self.models) {
            cells.push(None);
        }
    }

    /// Finds a column by its Web API name.
    pub fn slot(&self, property: &str) -> Option<usize> {
        self.columns().find(|(_, column)| column.property == property).map(|(slot, _)| slot)
    }

    pub fn row(&self, key: &Key) -> Option<Cow<'_, Row>> {
        let generated = || self.generated.as_ref().filter(|_| !self.tombstones.contains_key(key))?.row(self, key);
        self.rows.get(key).map(Cow::Borrowed).or_else(|| generated().map(Cow::Owned))
    }

    /// The generated rows with these versions that have not been written or deleted, in both key and version order.
    pub fn generated_rows(&self, versions: RangeInclusive<u64>) -> impl DoubleEndedIterator<Item = (u64, Key)> {
        let all = self.generated.as_ref().map_or(0..0, |generated| generated.versions.clone());
        (all.start.max(*versions.start())..all.end.min(versions.end().saturating_add(1)))
            .map(|version| (version, Generated::key(version)))
            .filter(|(_, key)| !self.rows.contains_key(key) && !self.tombstones.contains_key(key))
    }

    /// A generated row that has been written counts twice, which an approximate size allows.
    pub fn size(&self) -> u64 {
        self.rows.len() as u64 + self.generated.as_ref().map_or(0, |it| it.versions.end - it.versions.start)
    }

    pub fn text(&self, key: &Key, property: &str) -> Option<String> {
        self.row(key)?.cells[self.slot(property)?].as_deref().map(plain)
    }

    pub fn row_name(&self, key: &Key) -> String {
        self.text(key, &self.definition.name_column).unwrap_or_else(|| key.to_string())
    }

    pub fn oldest_first(&self) -> Vec<Key> {
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_key(|(_, row)| row.born);
        rows.into_iter().map(|(key, _)| key.clone()).collect()
    }

    /// The id of the table's `number`th row, the same on every run.
    pub fn id(&self, number: u64) -> Uuid {
        match self.definition.storage {
            Storage::Operations { entity_id, .. } => {
                Uuid::from_fields(entity_id, 0, 0, &(FIRST_REC_ID + number).to_le_bytes())
            }
            _ => stable_id(&self.name, number),
        }
    }

    pub fn next_id(&mut self) -> Uuid {
        self.ids_issued += 1;
        self.id(self.ids_issued)
    }

    pub fn put(&mut self, key: Key, row: Row) {
        self.take(&key);
        self.feed.insert((row.version, key.clone()));
        self.rows.insert(key, row);
    }

    /// Removes a row and its place in the feed, leaving no deletion.
    pub fn take(&mut self, key: &Key) -> Option<Row> {
        let row = self.rows.remove(key);
        let version = row.as_ref().map(|row| row.version).or_else(|| Some(self.tombstones.get(key)?.version))?;
        self.feed.remove(&(version, key.clone()));
        row
    }

    pub fn bury(&mut self, key: &Key, version: u64) {
        if let Some(row) = self.take(key) {
            self.feed.insert((version, key.clone()));
            self.tombstones.insert(key.clone(), Tombstone { version, row });
        }
    }
}

/// A GUID that looks random and depends only on its arguments.
pub fn stable_id(family: &str, number: u64) -> Uuid {
    let mut random = fastrand::Rng::with_seed(u64::from(crc32fast::hash(family.as_bytes())) << 32 ^ number);
    uuid::Builder::from_random_bytes(random.u128(..).to_le_bytes()).into_uuid()
}
