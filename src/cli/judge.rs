//! `judge`: moving fetched columns between compared and ignored.

use itertools::Itertools;

use super::Outcome;
use super::arguments::Judge;
use super::console;
use crate::model::{Column, Counts, Tracker, names, text};
use crate::problem::{Hinted, Problem};
use crate::session::{Session, SessionError};

pub fn judge(asked: &Judge) -> Outcome {
    let session = Session::open(&asked.trackers.session.path)?;
    let trackers = session.select_trackers(asked.trackers.table.as_deref())?;
    let fetched = trackers.iter().flat_map(|tracker| &tracker.layout.columns).filter(|column| !column.dropped);
    let fetched = fetched.unique_by(|it| (&it.logical_name, &it.display_name)).cloned().collect_vec();
    let compare = logical_names(&fetched, asked.compare.as_deref())?;
    let ignore = logical_names(&fetched, asked.ignore.as_deref())?;
    if let Some(both) = compare.iter().find(|name| ignore.contains(name)) {
        return Err(Problem::usage(format!("{both} is in both lists."), "Leave it in one of them.").into());
    }

    let mut lines = Vec::new();
    session.edit(|| {
        for tracker in &trackers {
            let mut compared = tracker.compared.clone();
            for (names, is_compared) in [(&compare, true), (&ignore, false)] {
                names
                    .iter()
                    .filter_map(|name| tracker.layout.position(name))
                    .for_each(|at| compared.set(at, is_compared));
            }
            if compared != tracker.compared {
                let before = all_counts(&session, tracker)?;
                session.set_compared(tracker.id, &compared)?;
                let after = all_counts(&session, &Tracker { compared, ..tracker.clone() })?;
                lines.push(format!("{}: now {}; before, {}.", tracker.name, after.in_words(), before.in_words()));
            }
        }
        Ok::<_, SessionError>(())
    })?;
    lines.push(match lines.is_empty() {
        true => "Those columns already have those roles, so nothing was changed.".to_owned(),
        false => "Every fetch was judged again. To undo it, swap --compare and --ignore.".to_owned(),
    });
    console::print(&lines.iter().map(|line| format!("{}\n", text::visible(line))).join(""))
}

/// A logical name stands for the column in every table that fetches it, whatever each calls it.
fn logical_names(fetched: &[Column], list: Option<&str>) -> Outcome<Vec<String>> {
    let Some(list) = list else { return Ok(Vec::new()) };
    let once_each = fetched.iter().unique_by(|column| &column.logical_name).cloned().collect_vec();
    let found = names::find_columns(&once_each, list).or_else(|_| names::find_columns(fetched, list));
    let found = found.map_err(|error| {
        Problem::usage(error.to_string(), format!("Only a fetched column can be judged. {}", error.hint()))
    })?;
    Ok(found.into_iter().map(|column| column.logical_name.clone()).collect())
}

fn all_counts(session: &Session, tracker: &Tracker) -> Result<Counts, SessionError> {
    let mut counts = Counts::default();
    session.history(tracker.clone())?.fetches.iter().for_each(|fetch| counts += fetch.counts);
    Ok(counts)
}
