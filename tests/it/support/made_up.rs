//! Sessions of seeded rows, written straight into the file, for tests that need many fetches or many rows.

use std::collections::HashSet;
use std::sync::Arc;

use dvdelta::auth::Environment;
use dvdelta::model::{
    Arrival, Batch, Cell, Column, ColumnSet, ColumnType, Cursor, FetchKind, History, Layout, Mode, RowKey, Table,
    TableKind, TrackerId, Tracking, User, Value, Verdict, Version,
};
use dvdelta::session::{Lease, NewTracker, Presence, Publication, Session, Staging};
use itertools::Itertools;
use jiff::Timestamp;
use tempfile::TempDir;
use uuid::Uuid;

pub const COMPANY: usize = 0;
/// The column in which an updated row differs.
const EDITED: usize = 1;

/// How a column's values are spread.
#[derive(Clone, Copy)]
pub enum Spread {
    Even(u32),
    /// Low values are the most common.
    Skewed(u32),
    Unique,
    /// Each value of that column splits into this many.
    Within(usize, u32),
    /// This many consecutive rows share each value, as the lines of an order do.
    Runs(u32),
    /// That column's values under another name.
    Copy(usize),
}

pub struct MadeUp {
    pub session: Session,
    pub rows: Vec<Vec<u32>>,
    lease: Arc<Lease>,
    tracker: TrackerId,
    newest: Vec<Option<Version>>,
    _folder: TempDir,
}

pub fn column_name(column: usize) -> String {
    if column == COMPANY { "mserp_dataareaid".to_owned() } else { format!("c{column}") }
}

pub fn value_text(value: u32) -> String {
    format!("value {value}")
}

impl MadeUp {
    /// A session with a baseline of `count` rows.
    pub fn new(count: u32, spreads: &[Spread], dice: &mut fastrand::Rng) -> Self {
        let row = |number| {
            spreads.iter().fold(Vec::new(), |mut row: Vec<u32>, spread| {
                row.push(match *spread {
                    Spread::Even(values) => dice.u32(..values),
                    Spread::Skewed(values) => (dice.f64().powi(3) * f64::from(values)) as u32,
                    Spread::Unique => number,
                    Spread::Runs(length) => number / length,
                    Spread::Within(column, parts) => row[column] * parts + dice.u32(..parts),
                    Spread::Copy(column) => row[column],
                });
                row
            })
        };
        let rows = (0..count).map(row).collect_vec();
        let folder = TempDir::new().unwrap();
        let environment = Environment::parse("https://contoso.crm.dynamics.com").unwrap();
        let session = Session::create(&folder.path().join("made-up.dvdelta"), &environment, false).unwrap();
        let lease = Arc::new(Lease::take(&session).unwrap());
        let tracker = session.add_tracker(&lease, &new_tracker(spreads.len())).unwrap().id;
        let mut made_up = Self { session, newest: vec![None; rows.len()], rows, lease, tracker, _folder: folder };
        made_up.record(FetchKind::Baseline, &(0..count as usize).map(|row| (row, false)).collect_vec());
        made_up
    }

    /// Records a fetch that returns these rows, each with whether it was updated.
    pub fn fetch(&mut self, returned: &[(usize, bool)]) -> History {
        self.record(FetchKind::Delta, returned);
        self.session.select_histories(None).unwrap().remove(0)
    }

    fn record(&mut self, kind: FetchKind, returned: &[(usize, bool)]) {
        let mut staging = Staging::open(Arc::clone(&self.lease), self.tracker).unwrap();
        staging.restart().unwrap();
        for chunk in returned.chunks(5000) {
            let mut page = staging.new_page();
            for &(row, updated) in chunk {
                let mut differing = ColumnSet::empty(self.rows[row].len());
                differing.set(EDITED, updated);
                self.rows[row][EDITED] += u32::from(updated) * self.rows.len() as u32;
                let tokens = self.rows[row].iter().map(|value| format!("\"{}\"", value_text(*value))).collect_vec();
                let cells = tokens.iter().map(|token| Cell { value: Value::from_json(token), ..Cell::default() });
                let key = RowKey::new(Uuid::from_u128(row as u128 + 1), None);
                let mut batch = Batch::default();
                batch.push_row(key, Value::default(), cells);

                let previous = self.newest[row].replace(page.next_version());
                let arrival = if previous.is_some() { Arrival::Again } else { Arrival::New };
                let verdict = Verdict {
                    listed: previous.is_some(),
                    differing: differing.as_bytes(),
                    ..Verdict::new(page.next_version(), previous, arrival)
                };
                let text = batch.entries().next().unwrap().row.unwrap().as_text();
                page.push(key, &[text], &verdict, Presence::Live).unwrap();
            }
            staging.save(page, &[], None).unwrap();
        }
        let end = staging.next_version();
        let publication = Publication {
            number: self.session.last_fetch_number().unwrap() + 1,
            user: staging.history().fetched_by.clone(),
            cut_short: false,
            kind,
            fetched_at: Timestamp::now(),
            note: None,
            cursor: Cursor::Start,
            read_ahead_from: end,
            settled_from: end,
            reported: HashSet::new(),
            exchanges: Vec::new(),
        };
        staging.publish(publication).unwrap();
    }
}

fn new_tracker(columns: usize) -> NewTracker {
    let column = |name: String| Column {
        logical_name: name.clone(),
        schema_name: name.clone(),
        display_name: name.clone(),
        property: name,
        kind: ColumnType::Text,
        computed: None,
        secured: false,
        choices: Vec::new(),
        dropped: false,
    };
    let table = Table {
        logical_name: "mserp_item".into(),
        schema_name: "mserp_item".into(),
        display_name: "Items".into(),
        entity_set: "mserp_items".into(),
        key: "mserp_itemid".into(),
        primary_name: None,
        tracking: Tracking::On,
        kind: TableKind::FinanceAndOperations,
    };
    let mut compared = ColumnSet::empty(columns);
    (0..columns).for_each(|column| compared.set(column, true));
    NewTracker {
        layout: Layout { table, columns: (0..columns).map(column_name).map(column).collect() },
        compared,
        mode: Mode::Tracking,
        taken_by: User { id: Uuid::nil(), name: None },
        retention_days: 10,
        every_column: false,
        page_size: 5000,
    }
}
