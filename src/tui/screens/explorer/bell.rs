//! Ringing when a new change matches a filter.

use super::current::Current;
use super::memory::Marks;
use super::selection::{Period, Selection};
use super::session::OpenSession;
use crate::filter::Filter;
use crate::model::text;
use crate::session::Session;
use crate::tui::kit::{Latest, Ui};

pub struct Bell {
    filter: Filter,
    /// The table that it listens to, and what has already been looked at.
    unchecked: Selection,
    check: Latest<u64, usize>,
}

fn from_now(session: &OpenSession) -> Period {
    Period::Since(Marks::at_latest(session.tables.histories().map(AsRef::as_ref)))
}

impl Bell {
    /// For the table and the filter of this moment, whatever the user looks at later.
    pub fn new(current: Current<'_>) -> Self {
        let unchecked = Selection { table: current.selection.table, period: from_now(current.session) };
        Self { filter: current.list.filter().clone(), unchecked, check: Latest::default() }
    }

    pub fn in_words(&self) -> String {
        format!("bell on {}", if self.filter.is_empty() { "any change" } else { self.filter.text().trim() })
    }

    /// Returns what to tell the user, if it has rung.
    pub fn update(&mut self, ui: &Ui, session: &OpenSession) -> Option<String> {
        let query = self.unchecked.query(&session.tables);
        let filter = self.filter.clone();
        let path = session.workspace.file().path.clone();
        let count = move |cancel: &_| {
            let query = query.filtered(&filter).map_err(|error| error.into_problem(filter.text()))?;
            Ok(query.timeline(&Session::open(&path)?, None, cancel)?.entries().len())
        };
        let matches = self.check.request(ui, Some(session.rows_revision), count)?;
        self.unchecked.period = from_now(session);
        (matches > 0).then(|| {
            (ui.platform().ring_bell)();
            format!("The bell rang for {}.", text::count(matches as u64, "new change"))
        })
    }
}
