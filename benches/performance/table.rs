//! A generated table: its rows, and deltas whose verdicts are known.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use axum::body::Bytes;
use fastrand::Rng;
use itertools::Itertools;
use uuid::Uuid;

use crate::columns::{Column, EDITED, KEY, Shape};
use crate::counts::Counts;
use crate::values::{Origin, guid};

const GROUPS: usize = 50;
/// The group whose rows all come back in a large delta.
pub const CASCADE_GROUP: usize = 20;

/// Rendered entries, with a comma before each.
#[derive(Clone, Default)]
pub struct Entries {
    json: Bytes,
    ends: Arc<[usize]>,
}

impl Entries {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn bytes(&self) -> u64 {
        self.json.len() as u64
    }

    /// The inside of a JSON array. Nothing is copied.
    pub fn slice(&self, entries: Range<usize>) -> Bytes {
        if entries.is_empty() {
            return Bytes::new();
        }
        let start = entries.start.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.json.slice(start + 1..self.ends[entries.end - 1])
    }
}

pub struct Delta {
    pub entries: Entries,
    /// The numbers of its rows, in the order in which they are sent.
    pub rows: Vec<usize>,
    pub counts: Counts,
    /// For each edited column, the updates that changed no other.
    pub only_in: [usize; EDITED],
}

#[derive(Clone, Copy, Default)]
struct RowState {
    version: u64,
    /// The version of its last write, which a cascade leaves alone.
    written: u64,
    edits: [u8; EDITED],
    deleted: bool,
}

pub struct Table {
    pub columns: Arc<[Column]>,
    rows: Vec<RowState>,
    last_version: u64,
    dice: Rng,
}

fn dice_of(row: usize) -> Rng {
    Rng::with_seed(row as u64).fork()
}

pub fn id_of(row: usize) -> Uuid {
    guid(&mut dice_of(row))
}

pub fn group_of(row: usize) -> usize {
    id_of(row).as_fields().0 as usize % GROUPS
}

impl Table {
    pub fn new(shape: Shape, rows: usize) -> Self {
        let mut table = Self {
            columns: shape.columns().into(),
            rows: Vec::new(),
            last_version: 15_000_000,
            dice: Rng::with_seed(1),
        };
        for _ in 0..rows {
            table.create();
        }
        table
    }

    pub fn whole(&self) -> Entries {
        self.render(&self.live().collect_vec())
    }

    /// Changes `total` rows: a tenth are created, a twentieth deleted, some saved again as they were, and most updated.
    /// One whole group comes back unchanged, if it is a small enough part of them.
    pub fn change(&mut self, total: usize) -> Delta {
        let (mut cascade, mut others): (Vec<_>, Vec<_>) = self.live().partition(|row| group_of(*row) == CASCADE_GROUP);
        if cascade.len() > total / 3 || total < 100 {
            cascade.clear();
        }
        let created = total.div_ceil(10);
        let deleted = total.div_ceil(20);
        let touched = total.div_ceil(8);
        let updated = total - created - deleted - touched - cascade.len();
        self.dice.shuffle(&mut others);
        others.truncate(deleted + updated + touched);

        let mut only_in = [0; EDITED];
        others[..deleted].iter().for_each(|row| self.rows[*row].deleted = true);
        for row in &others[deleted..deleted + updated] {
            let edited = self.dice.u8(1..1 << EDITED);
            for column in (0..EDITED).filter(|column| edited & 1 << column != 0) {
                self.rows[*row].edits[column] += 1;
                only_in[column] += usize::from(edited.is_power_of_two());
            }
        }
        others[deleted..].iter().for_each(|row| self.touch(*row));
        cascade.iter().for_each(|row| self.send_again(*row));

        let counts = Counts { created, updated, deleted, unchanged: touched + cascade.len() };
        let mut rows = (0..created).map(|_| self.create()).chain(others).chain(cascade).collect_vec();
        self.dice.shuffle(&mut rows);
        Delta { entries: self.render(&rows), rows, counts, only_in }
    }

    pub fn grow(&mut self, rows: usize) -> Entries {
        let created = (0..rows).map(|_| self.create()).collect_vec();
        self.render(&created)
    }

    fn live(&self) -> impl Iterator<Item = usize> {
        self.rows.iter().positions(|row| !row.deleted)
    }

    fn create(&mut self) -> usize {
        self.rows.push(RowState::default());
        self.touch(self.rows.len() - 1);
        self.rows.len() - 1
    }

    fn touch(&mut self, row: usize) {
        self.send_again(row);
        self.rows[row].written = self.last_version;
    }

    fn send_again(&mut self, row: usize) {
        self.last_version += self.dice.u64(1..40);
        self.rows[row].version = self.last_version;
    }

    fn render(&self, rows: &[usize]) -> Entries {
        let mut json = String::new();
        let write = |row: &usize| {
            self.write_entry(&mut json, *row).expect("writing to memory");
            json.len()
        };
        Entries { ends: rows.iter().map(write).collect(), json: json.into() }
    }

    fn write_entry(&self, out: &mut String, row: usize) -> std::fmt::Result {
        let RowState { version, written, edits, deleted } = self.rows[row];
        let mut dice = dice_of(row);
        let id = guid(&mut dice);
        let group = group_of(row);
        if deleted {
            let context = "https://bench.example/api/data/v9.2/$metadata#accounts/$deletedEntity";
            return write!(out, r#",{{"@odata.context":"{context}","id":"{id}","reason":"deleted"}}"#);
        }
        write!(out, r#",{{"@odata.etag":"W/\"{version}\"","{KEY}":"{id}""#)?;
        for (position, column) in self.columns.iter().enumerate() {
            let edits = edits.get(position).map_or(0, |edits| u32::from(*edits));
            column.content.write(
                out,
                &column.property,
                &Origin { seed: dice.u64(..), edits, group, version, written },
            )?;
        }
        out.write_char('}')
    }
}
