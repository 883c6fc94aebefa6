//! The parts of the benchmark. Each prints its own tables.

pub mod commands;
pub mod explorer;
pub mod filter;
pub mod findings;
pub mod many_tables;
pub mod night;
pub mod picker;
pub mod reconcile;
pub mod recording;
pub mod scale;
pub mod speed;
pub mod timeline;

use crate::columns::Shape;
use crate::command::Session;
use crate::counts::count;
use crate::replay::Replay;
use crate::table::{Delta, Table};

const TABLE: &str = "account";

fn in_rows(rows: usize) -> String {
    count(rows, "row")
}

fn with_baseline(rows: usize) -> (Replay, Table, Session) {
    let replay = Replay::start();
    let table = Table::new(Shape::Mixed, rows);
    let session = Session::new(&replay);
    replay.serve(TABLE, &table);
    session.baseline(TABLE, rows);
    (replay, table, session)
}

/// A session with a baseline, a fetch of a fifth of the rows, and a fetch with as many changes as there were rows.
struct Investigation {
    replay: Replay,
    table: Table,
    session: Session,
    fifth: Delta,
    latest: Delta,
}

impl Investigation {
    fn new(rows: usize) -> Self {
        let (replay, mut table, session) = with_baseline(rows);
        let [fifth, latest] = [rows / 5, rows].map(|total| {
            let delta = replay.change(TABLE, &mut table, total);
            session.fetch(&delta.counts);
            delta
        });
        Self { replay, table, session, fifth, latest }
    }
}
