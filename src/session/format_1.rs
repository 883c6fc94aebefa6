//! Opening a session of format 1, whose catalogue differs from today's. Its rows need no change.
//!
//! To be read, the catalogue is converted into temporary tables, which hide the file's own. So looking at a session
//! never changes it. The first write converts it in the file, in one transaction.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};

use super::encoding::{Json, json_column};
use super::fetch_record::{FetchRecord, Nanoseconds};
use super::header::Header;
use super::position::Position;
use super::records::Record;
use super::{Result, SessionError};
use crate::model::{ColumnSet, Cursor, Fetch, Layout, Tracker, TrackerId, Version};

const CATALOGUE: &str = include_str!("catalogue.sql");

struct Catalogue {
    header: Header,
    trackers: Vec<(Tracker, Position)>,
    /// Each with the columns that it was counted under.
    fetches: Vec<(TrackerId, Fetch, ColumnSet)>,
}

pub fn convert_in_memory(connection: &Connection) -> Result<()> {
    connection.pragma_update(None, "temp_store", "MEMORY")?;
    let transaction = connection.unchecked_transaction()?;
    let catalogue = Catalogue::read(connection)?;
    connection.execute_batch(&CATALOGUE.replace("CREATE TABLE", "CREATE TEMP TABLE"))?;
    catalogue.write(connection)?;
    Ok(transaction.commit()?)
}

pub fn drop_conversion(connection: &Connection) -> Result<()> {
    let tables = CATALOGUE.lines().filter_map(|line| line.strip_prefix("CREATE TABLE ")?.split(' ').next());
    for table in tables {
        connection.execute_batch(&format!("DROP TABLE IF EXISTS temp.{table}"))?;
    }
    Ok(())
}

/// Call it within a write, after [`drop_conversion`].
pub fn convert_in_file(connection: &Connection) -> Result<()> {
    let catalogue = Catalogue::read(connection)?;
    connection.execute_batch(
        "UPDATE requests SET fetch = -1
         WHERE NOT EXISTS (SELECT 1 FROM fetches WHERE tracker = requests.tracker AND number = requests.fetch);
         DROP TABLE session; DROP TABLE trackers; DROP TABLE fetches",
    )?;
    connection.execute_batch(CATALOGUE)?;
    catalogue.write(connection)
}

impl Catalogue {
    fn read(connection: &Connection) -> Result<Self> {
        let (mut header, saved_checksum) = connection.query_row("SELECT * FROM main.session", (), |row| {
            Ok((Header::new(json_column(row, "environment")?, row.get("demo")?), row.get::<_, u32>("checksum")?))
        })?;
        if saved_checksum != checksum(connection)? {
            return Err(SessionError::damaged("its list of trackers and fetches does not match its checksum"));
        }
        let mut query = connection.prepare("SELECT * FROM main.trackers ORDER BY id")?;
        let mut trackers: Vec<_> = query.query_map((), read_tracker)?.collect::<rusqlite::Result<_>>()?;
        let mut query = connection.prepare("SELECT * FROM main.fetches WHERE tracker = ? ORDER BY number")?;
        let mut fetches = Vec::new();
        for (tracker, position) in &mut trackers {
            for row in query.query_map([tracker.id.0], read_fetch)? {
                let (fetch, counted_under, cursor) = row?;
                header.last_fetch = header.last_fetch.max(fetch.number);
                position.cursor = cursor;
                position.latest = Some(fetch.number);
                position.fetch_records += 1;
                fetches.push((tracker.id, fetch, counted_under));
            }
        }
        header.trackers = trackers.len() as u32;
        header.last_user = trackers.last().map(|(tracker, _)| tracker.taken_by.clone());
        Ok(Self { header, trackers, fetches })
    }

    fn write(self, connection: &Connection) -> Result<()> {
        self.header.save(connection, 0)?;
        for (tracker, position) in &self.trackers {
            tracker.save(connection, tracker.id.0.into())?;
            position.save(connection, tracker.id.0.into())?;
        }
        // Each tracker counted its own fetches, so a number's time is when it was first used.
        let mut rounds = BTreeMap::<u32, Timestamp>::new();
        for (tracker, fetch, counted_under) in &self.fetches {
            FetchRecord::store(connection, *tracker, fetch, counted_under)?;
            let time = rounds.entry(fetch.number).or_insert(fetch.fetched_at);
            *time = fetch.fetched_at.min(*time);
        }
        rounds.range(1..).try_for_each(|(number, time)| Nanoseconds::from(*time).save(connection, (*number).into()))
    }
}

fn read_tracker(row: &Row<'_>) -> rusqlite::Result<(Tracker, Position)> {
    let layout: Layout = json_column(row, "layout")?;
    let mut compared: Vec<u8> = row.get("compared")?;
    compared.resize(layout.columns.len().div_ceil(8), 0);
    let tracker = Tracker {
        id: TrackerId(row.get("id")?),
        name: row.get("name")?,
        layout: Arc::new(layout),
        mode: json_column(row, "mode")?,
        compared: ColumnSet::from_bytes(&compared),
        paused: row.get("paused")?,
        taken_by: json_column(row, "taken_by")?,
        retention_days: row.get("retention_days")?,
        page_size: row.get("page_size")?,
        labels: row.get("labels")?,
        every_column: None,
        new_columns: Vec::new(),
    };
    let bookmark = row.get::<_, Option<Json<_>>>("bookmark")?.map(|Json(bookmark)| bookmark);
    let position = Position { bookmark, ..Position::at_start(tracker.taken_by.clone()) };
    Ok((tracker, position))
}

fn read_fetch(row: &Row<'_>) -> rusqlite::Result<(Fetch, ColumnSet, Cursor)> {
    let fetch = Fetch {
        number: row.get("number")?,
        kind: json_column(row, "kind")?,
        fetched_at: json_column(row, "fetched_at")?,
        note: row.get("note")?,
        counts: json_column(row, "counts")?,
        missed: row.get::<_, u32>("missed")?.into(),
        rows: row.get::<_, u32>("row_count")?.into(),
        whole: row.get("whole")?,
        versions: Version(row.get("first_version")?)..Version(row.get("end_version")?),
        read_ahead_from: Version(row.get("read_ahead_from")?),
        new_user: None,
        run: None,
    };
    Ok((fetch, ColumnSet::from_bytes(&row.get::<_, Vec<u8>>("counted_under")?), json_column(row, "cursor")?))
}

/// Format 1 has one checksum for its whole catalogue.
fn checksum(connection: &Connection) -> rusqlite::Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    for statement in [
        "SELECT environment, demo FROM main.session",
        "SELECT * FROM main.trackers ORDER BY id",
        "SELECT * FROM main.fetches ORDER BY tracker, number",
    ] {
        let mut query = connection.prepare(statement)?;
        let columns = query.column_count();
        let mut rows = query.query(())?;
        while let Some(row) = rows.next()? {
            for column in 0..columns {
                match row.get_ref(column)? {
                    ValueRef::Integer(number) => hasher.update(&number.to_le_bytes()),
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes) => hasher.update(bytes),
                    ValueRef::Null | ValueRef::Real(_) => {}
                }
                hasher.update(&[0x1f]);
            }
        }
    }
    Ok(hasher.finalize())
}
