//! The filter, and the lists and counts that it chooses rows for.

mod commands;
mod language;
mod naive;
mod random;
mod timeline;

use dvdelta::filter::Filter;
use dvdelta::query::{DisplayRow, Field, Names, Query, Scope, Sort, Tables, Timeline};
use dvdelta::session::Session;
use tokio_util::sync::CancellationToken;

/// A session, with short ways to ask it things.
struct Asker {
    session: Session,
    tables: Tables,
    cancel: CancellationToken,
}

impl Asker {
    fn new(session: Session) -> Self {
        Self { tables: Tables::new(session.histories().unwrap()), session, cancel: CancellationToken::new() }
    }

    #[track_caller]
    fn query(&self, scope: Scope, filter: &str) -> Query {
        let query = Filter::parse(filter).and_then(|filter| Query::new(&self.tables, scope).filtered(&filter));
        query.unwrap_or_else(|error| panic!("{filter}: {error}"))
    }

    #[track_caller]
    fn list(&self, filter: &str) -> Timeline {
        self.query(Scope::All, filter).timeline(&self.session, None, &self.cancel).unwrap()
    }

    fn sorted(&self, scope: Scope, filter: &str, field: &str, descending: bool) -> Timeline {
        let sort = Sort { field: self.tables.field(field).unwrap(), descending };
        self.query(scope, filter).timeline(&self.session, Some(&sort), &self.cancel).unwrap()
    }

    /// With every reason known.
    fn rows(&self, timeline: &Timeline, fields: &[Field]) -> Vec<DisplayRow> {
        let read = || timeline.rows(&self.session, timeline.entries(), fields, Names::Display).unwrap();
        for row in read().into_iter().filter(|row| row.awaits_reason) {
            self.tables.explain(&self.session, row.entry.tracker(), row.fetch, &self.cancel).unwrap();
        }
        read()
    }

    #[track_caller]
    fn names(&self, filter: &str) -> Vec<String> {
        self.rows(&self.list(filter), &[]).into_iter().map(|row| row.name).collect()
    }
}
