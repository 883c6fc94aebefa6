//! The environment's data, its clock, and every kind of write.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use uuid::Uuid;

use super::json::{Cell, plain, text_cell};
use super::schema::Column;
use super::table::{Key, Row, Table, stable_id};
use super::token::DeltaToken;

pub const RETENTION_DAYS: i64 = 14;
const JOURNAL_LIMIT: usize = 10_000;
/// Elastic tables count versions past 2^53.
const ELASTIC_VERSION_BASE: u64 = 638_000_000_000_000_000;

/// Who writes, and when. The rows of one batch share a stamp.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub user: Uuid,
    pub at: Timestamp,
}

/// The numbers are the audit table's `operation`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Create = 1,
    Update = 2,
    Delete = 3,
}

pub struct Written {
    pub column: Arc<Column>,
    pub old: Cell,
    pub new: Cell,
}

/// One write to a Dataverse table, from which audit entries and webhook messages are made.
pub struct Event {
    pub number: u64,
    pub table: String,
    pub id: Uuid,
    pub operation: Operation,
    pub stamp: Stamp,
    pub written: Vec<Written>,
}

/// The tables and the version counter at one moment.
#[derive(Clone)]
pub struct Backup {
    tables: BTreeMap<String, Table>,
    version: u64,
}

pub struct Environment {
    pub organization: Uuid,
    pub tables: BTreeMap<String, Table>,
    pub system_columns: Vec<Column>,
    pub journal: VecDeque<Event>,
    /// System jobs that have run, as the Web API lists them.
    pub jobs: Vec<serde_json::Value>,
    /// How many more times two systems will overwrite each other.
    pub loop_rounds: u32,
    pub user: Uuid,
    pub version: u64,
    pub clock_offset: SignedDuration,
    last_write: Timestamp,
}

/// The id of a seeded user, counting from 1.
pub fn user(number: u64) -> Uuid {
    stable_id("systemuser", number)
}

impl Environment {
    pub fn empty(system_columns: Vec<Column>) -> Self {
        Self {
            organization: stable_id("organization", 0),
            tables: BTreeMap::new(),
            system_columns,
            journal: VecDeque::new(),
            jobs: Vec::new(),
            loop_rounds: 0,
            user: user(1),
            version: 5_120_000,
            clock_offset: SignedDuration::ZERO,
            last_write: Timestamp::UNIX_EPOCH,
        }
    }

    pub fn backup(&self) -> Backup {
        Backup { tables: self.tables.clone(), version: self.version }
    }

    pub fn restore(&mut self, backup: Backup) {
        self.tables = backup.tables;
        self.version = backup.version;
        self.journal.retain(|event| event.number <= backup.version);
    }

    /// Panics on an unknown name. Names that arrive over HTTP are looked up in `tables` first.
    pub fn table(&self, name: &str) -> &Table {
        self.tables.get(name).unwrap_or_else(|| panic!("the demo has no table {name}"))
    }

    pub fn table_mut(&mut self, name: &str) -> &mut Table {
        self.tables.get_mut(name).unwrap_or_else(|| panic!("the demo has no table {name}"))
    }

    pub fn table_of_set(&self, set: &str) -> Option<&Table> {
        self.tables.values().find(|table| table.definition.set == set)
    }

    /// The table and row that a lookup's value points at.
    pub fn looked_up(&self, column: &Column, raw: &str) -> Option<(&Table, Key)> {
        let key = Key::parse(raw.trim_matches('"'))?;
        let table = column.targets.iter().map(|name| self.table(name)).find(|table| table.rows.contains_key(&key))?;
        Some((table, key))
    }

    pub fn now(&self) -> Timestamp {
        let now = Timestamp::now() + self.clock_offset;
        now - SignedDuration::from_nanos(now.subsec_nanosecond().into())
    }

    pub fn set_clock(&mut self, time: Timestamp) {
        self.clock_offset = time.duration_since(Timestamp::now());
        self.last_write = Timestamp::UNIX_EPOCH;
    }

    /// The time that answers carry. A burst of writes takes it ahead of the clock, a second for each.
    pub fn date(&self) -> Timestamp {
        self.now().max(self.last_write)
    }

    /// A stamp at least a second after the one before, so that `modifiedon` always moves.
    pub fn stamp(&mut self) -> Stamp {
        self.last_write = self.now().max(self.last_write + SignedDuration::from_secs(1));
        Stamp { user: self.user, at: self.last_write }
    }

    pub fn next_version(&mut self) -> u64 {
        self.version += 1;
        self.version
    }

    /// Leaves the version below the token unused, for a transaction that commits late.
    pub fn issue_token(&mut self, table: &str) -> DeltaToken {
        self.version += 2;
        let token = DeltaToken { version: self.version, issued: self.now() };
        self.last_write = self.date();
        let table = self.table_mut(table);
        table.last_token = Some(token);
        table.issued_versions.insert(token.version);
        token
    }

    pub fn expire_tokens(&mut self, table: &str) {
        self.table_mut(table).oldest_valid_version = self.next_version();
    }

    pub fn create(&mut self, name: &str, id: Uuid, mut cells: Vec<Cell>, stamp: Stamp) -> Key {
        let version = self.next_version();
        let table = self.table_mut(name);
        let partition = table.slot("partitionid").and_then(|slot| cells[slot].as_deref()).map(plain);
        let key = Key { id, partition };
        cells[0] = text_cell(&id.to_string());
        if let Some(slot) = table.slot("createdon") {
            cells[slot] = text_cell(&stamp.at.to_string());
        }
        for (slot, cell) in system_cells(table, stamp, version) {
            cells[slot] = cell;
        }
        let filled = table.columns().filter(|(slot, _)| cells[*slot].is_some());
        let written = filled
            .map(|(slot, column)| Written { column: column.clone(), old: None, new: cells[slot].clone() })
            .collect();
        table.put(key.clone(), Row { version, born: version, cells, earlier: None });
        self.record(name, id, Operation::Create, stamp, written);
        key
    }

    pub fn update(&mut self, name: &str, key: &Key, changes: Vec<(usize, Cell)>, stamp: Stamp) {
        let version = self.next_version();
        self.update_as_version(name, key, changes, stamp, version);
    }

    pub fn update_as_version(
        &mut self,
        name: &str,
        key: &Key,
        changes: Vec<(usize, Cell)>,
        stamp: Stamp,
        version: u64,
    ) {
        let table = self.table_mut(name);
        let Some(before) = table.rows.get(key) else { return };
        let mut row =
            Row { version, born: before.born, cells: before.cells.clone(), earlier: Some(before.cells.clone()) };
        // The caller's values come last, so that an import can set its own `modifiedon`.
        let cells: BTreeMap<usize, Cell> = system_cells(table, stamp, version).chain(changes).collect();
        let mut written = Vec::new();
        for (slot, new) in cells {
            let old = std::mem::replace(&mut row.cells[slot], new.clone());
            written.extend(table.slots[slot].clone().map(|column| Written { column, old, new }));
        }
        table.put(key.clone(), row);
        self.record(name, key.id, Operation::Update, stamp, written);
    }

    /// Saves a row with the name that it already has.
    pub fn touch(&mut self, name: &str, key: &Key, stamp: Stamp) {
        let table = self.table(name);
        let same_name = table.slot(&table.definition.name_column).zip(table.rows.get(key));
        let changes = same_name.map(|(slot, row)| (slot, row.cells[slot].clone())).into_iter().collect();
        self.update(name, key, changes, stamp);
    }

    /// Changes values with no new version, as happens to a formula column.
    pub fn drift(&mut self, name: &str, key: &Key, changes: Vec<(usize, Cell)>) {
        if let Some(row) = self.table_mut(name).rows.get_mut(key) {
            for (slot, cell) in changes {
                row.cells[slot] = cell;
            }
        }
    }

    pub fn delete(&mut self, name: &str, key: &Key, stamp: Stamp) {
        let version = self.next_version();
        self.table_mut(name).bury(key, version);
        self.record(name, key.id, Operation::Delete, stamp, Vec::new());
    }

    /// The entity rows that are joined to one row of a joined table.
    pub fn joined_rows(&self, name: &str, join: &str, joined_key: &str) -> Vec<Key> {
        let table = self.table(name);
        let on = &table.definition.joins[join].on;
        let is_joined = |key: &Key| {
            on.iter().zip(joined_key.split('|')).all(|(column, part)| table.text(key, column).as_deref() == Some(part))
        };
        table.oldest_first().into_iter().filter(is_joined).collect()
    }

    /// Writes a joined table's row. An entity's version covers all its sources, so each row joined to it gets a new
    /// one.
    pub fn update_joined(&mut self, name: &str, join: &str, joined_key: &str, text: String) -> Vec<Key> {
        if let Some(join) = self.table_mut(name).definition.joins.get_mut(join) {
            join.rows.insert(joined_key.to_owned(), text);
        }
        let keys = self.joined_rows(name, join, joined_key);
        let stamp = self.stamp();
        for key in &keys {
            self.update(name, key, Vec::new(), stamp);
        }
        keys
    }

    fn record(&mut self, table: &str, id: Uuid, operation: Operation, stamp: Stamp, written: Vec<Written>) {
        if self.table(table).definition.is_operations() {
            return;
        }
        if self.journal.len() == JOURNAL_LIMIT {
            self.journal.pop_front();
        }
        let number = self.next_version();
        self.journal.push_back(Event { number, table: table.to_owned(), id, operation, stamp, written });
    }
}

/// What the platform adds to every write, where the table has the columns.
fn system_cells(table: &Table, stamp: Stamp, version: u64) -> impl Iterator<Item = (usize, Cell)> + use<> {
    let version = if table.definition.is_elastic() { ELASTIC_VERSION_BASE + version } else { version };
    [
        table.slot("modifiedon").map(|slot| (slot, text_cell(&stamp.at.to_string()))),
        table.slot("_modifiedby_value").map(|slot| (slot, text_cell(&stamp.user.to_string()))),
        table.slot("versionnumber").map(|slot| (slot, Some(version.to_string().into()))),
    ]
    .into_iter()
    .flatten()
}
