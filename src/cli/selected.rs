//! The session and the trackers that an offline command works on.

use std::sync::Arc;

use itertools::Itertools;

use super::Outcome;
use super::arguments::{Trackers, Where};
use super::console::say;
use crate::model::{History, text};
use crate::problem::Problem;
use crate::query::{Field, Query, Scope, Tables};
use crate::session::{Session, SessionError};

pub struct Selected {
    pub session: Session,
    pub tables: Tables,
}

impl Selected {
    /// Refuses a scope with a fetch that none of the trackers has, and says which of them had no part in it.
    pub fn open(trackers: &Trackers, scope: &Scope) -> Outcome<Self> {
        let session = Session::open(&trackers.session.path)?;
        let mut histories = match session.select_histories(trackers.table.as_deref()) {
            // A recording has no tracker until the first write.
            Err(SessionError::NoTracker) if session.trackers()?.is_empty() => Vec::new(),
            histories => histories?,
        };
        if trackers.table.is_none() && *scope == Scope::All {
            say_what_is_paused(&session)?;
        }
        let number = match scope {
            Scope::Fetches(numbers) => Some(*numbers.end()),
            Scope::Snapshot(number) => *number,
            _ => None,
        };
        let last_number = session.last_fetch_number()?;
        // A table has a state after each of the session's fetches, whether it took part or not.
        let has_state = |history: &History| {
            scope.is_snapshot() && number.is_some_and(|it| it <= last_number && history.as_of(it).is_some())
        };
        let lacking = histories.iter().filter(|history| !has_state(history));
        let mut lacking = lacking.filter_map(|history| Session::select_fetch(history, number).err()).collect_vec();
        match (lacking.len(), number) {
            (0, _) => {}
            (all, _) if all == histories.len() => return Err(lacking.swap_remove(0).into()),
            (several @ 2.., Some(number)) => {
                say(&format!("{} had no part in fetch {number}.", text::count(several as u64, "table")));
            }
            _ => lacking.iter().for_each(|error| say(&error.to_string())),
        }
        for history in &mut histories {
            let asked = number.or(history.latest().map(|latest| latest.number)).filter(|_| *scope != Scope::All);
            asked.map(|number| session.single_out(history, number)).transpose()?;
        }
        let tables = Tables::new(histories).with_quiet(session.quiet_tables()?.into_iter().map(|it| it.table));
        Ok(Self { session, tables })
    }

    pub fn histories(&self) -> impl Iterator<Item = &History> {
        self.tables.histories().map(Arc::as_ref)
    }

    pub fn query(&self, scope: Scope, filter: &Where) -> Outcome<Query> {
        Ok(filter.applied_to(Query::new(&self.tables, scope))?)
    }

    pub fn field(&self, typed: &str) -> Outcome<Field> {
        Ok(self.tables.field(typed).map_err(|error| Problem::usage(error.message, error.hint))?)
    }
}

fn say_what_is_paused(session: &Session) -> Outcome {
    let paused = session.trackers()?.into_iter().filter(|tracker| tracker.paused);
    let paused: Vec<History> = paused.map(|tracker| session.history(tracker)).try_collect()?;
    let with_changes = paused.iter().filter(|history| history.fetches.iter().any(|fetch| fetch.counts.total() > 0));
    let names = with_changes.map(|history| &history.tracker.name).join(", ");
    if !names.is_empty() {
        say(&format!(
            "The changes of paused trackers are left out: {}. Name one with --table.",
            text::clip(&names, 200)
        ));
    }
    Ok(())
}
