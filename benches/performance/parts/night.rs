//! A session as a watch leaves it: several tables, each changed in every one of many fetches.

use itertools::Itertools;

use crate::columns::Shape;
use crate::command::Session;
use crate::counts::{Counts, count};
use crate::replay::Replay;
use crate::table::{Table, group_of};

#[derive(Clone, Copy)]
pub struct Size {
    pub shape: Shape,
    pub tables: usize,
    pub fetches: usize,
    /// Of all tables in all fetches.
    pub changes: usize,
}

pub struct Night {
    pub session: Session,
    pub counts: Counts,
    /// The updates that changed the first edited column and no other.
    pub only_in_first: usize,
    /// The changes of the rows in [`Night::GROUP`].
    pub in_group: usize,
    replay: Replay,
    tables: Vec<Table>,
    size: Size,
}

impl Size {
    pub fn in_words(self) -> String {
        let tables = format!("{} of {}", count(self.tables, "table"), self.shape.in_words());
        format!(
            "{} over {tables}, from {} fetches",
            count(self.changes, "change"),
            crate::counts::grouped(self.fetches)
        )
    }
}

impl Night {
    pub const GROUP: usize = 7;

    pub fn table_name(number: usize) -> String {
        format!("account{number:02}")
    }

    pub fn new(size: Size) -> Self {
        let replay = Replay::start();
        let session = Session::new(&replay);
        let rows = (size.changes / size.tables / size.fetches * 2).max(100);
        let tables = (0..size.tables).map(|_| Table::new(size.shape, rows)).collect_vec();
        for (number, table) in tables.iter().enumerate() {
            replay.serve(&Self::table_name(number), table);
            session.baseline(&Self::table_name(number), rows);
        }
        let counts = Counts { created: 0, updated: 0, deleted: 0, unchanged: 0 };
        let mut night = Self { session, counts, only_in_first: 0, in_group: 0, replay, tables, size };
        for _ in 0..size.fetches {
            night.change_every_table();
            night.session.run("fetch --format summary");
        }
        assert_eq!(night.counts.total(), size.changes);
        night
    }

    /// Makes as many changes as one fetch brings.
    pub fn change_every_table(&mut self) {
        for (number, table) in self.tables.iter_mut().enumerate() {
            let each = self.size.changes / self.size.tables / self.size.fetches;
            let delta = self.replay.change(&Self::table_name(number), table, each);
            self.counts = self.counts + delta.counts;
            self.only_in_first += delta.only_in[0];
            self.in_group += delta.rows.iter().filter(|row| group_of(**row) == Self::GROUP).count();
        }
    }

    pub fn slow_down(&self, page_delay: std::time::Duration) {
        self.replay.service().page_delay = page_delay;
    }
}
