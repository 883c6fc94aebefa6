//! Finding the edited row that a cascade's group refers to.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::window::Context;
use crate::insight::Cascade;
use crate::insight::cascade::{SourceRow, WriteSigns};
use crate::model::{Arrival, Change, ColumnType, Fetch, History, Row, TrackerId, Verdict, Version};
use crate::session::{Result, Session, SessionError};

/// This many rows stand for the values that a column refers to.
const REFERRING_ROWS: u32 = 5000;

pub struct Finder<'a> {
    context: &'a Context<'a>,
    history: &'a History,
    /// Whether one of this table's columns refers to a column of another tracker.
    references: HashMap<(usize, TrackerId, usize), bool>,
}

impl<'a> Finder<'a> {
    pub fn new(context: &'a Context<'a>, history: &'a History) -> Self {
        Self { context, history, references: HashMap::default() }
    }

    /// A cascade gets a source only where exactly one row fits.
    pub fn name_sources(&mut self, fetch: &Fetch, cascades: &mut [Cascade]) -> Result<()> {
        let context = self.context;
        let layout = &self.history.tracker.layout;
        let marks = cascades.iter().enumerate().filter_map(|(index, cascade)| {
            let (column, value) = cascade.mark()?;
            let can_refer =
                matches!(layout.columns[column].kind, ColumnType::Text | ColumnType::Lookup | ColumnType::Guid);
            can_refer.then_some((value.text()?.to_lowercase(), (index, column)))
        });
        let by_value = marks.into_group_map();
        if by_value.is_empty() {
            return Ok(());
        }
        let seeks_a_key =
            by_value.values().flatten().any(|(_, column)| layout.columns[*column].kind == ColumnType::Text);
        let mut fitting = vec![Vec::new(); cascades.len()];
        for (other, its_fetch) in context.round_of(fetch)? {
            let its_layout = &other.tracker.layout;
            let is_looked_up =
                |cascade: &Cascade| cascade.table_to_track.as_ref() == Some(&its_layout.table.logical_name);
            if cascades.iter().all(|cascade| cascade.knows_its_table && !is_looked_up(cascade)) {
                continue;
            }
            let signs = WriteSigns::of(&other.tracker);
            let was_edited = |verdict: &Verdict<'_>| verdict.arrival == Arrival::Deleted || signs.was_written(verdict);
            context.session().for_each_change(other, its_fetch, was_edited, |change| {
                for (index, _) in by_value.get(&change.id.to_string()).into_iter().flatten() {
                    fitting[*index]
                        .push((its_layout.table.logical_name.clone(), SourceRow::of(&other.tracker, &change)));
                }
                if !seeks_a_key || its_layout.table.logical_name == layout.table.logical_name {
                    return Ok(());
                }
                for (key, text) in texts(other, &change) {
                    for &(index, column) in by_value.get(&text).into_iter().flatten() {
                        if is_in_company(other, &change, &cascades[index]) && self.refers(column, other, key)? {
                            fitting[index]
                                .push((its_layout.table.logical_name.clone(), SourceRow::of(&other.tracker, &change)));
                        }
                    }
                }
                Ok::<_, SessionError>(())
            })?;
        }
        let tracked = context.all_histories()?;
        for (cascade, rows) in cascades.iter_mut().zip(fitting) {
            // Two trackers of one table see the same row.
            cascade.source = rows
                .into_iter()
                .unique_by(|(table, row)| (table.clone(), row.id))
                .exactly_one()
                .ok()
                .map(|(_, row)| row);
            let is_tracked =
                |name: &String| tracked.iter().any(|history| history.tracker.layout.table.logical_name == *name);
            cascade.table_to_track.take_if(|name| cascade.source.is_some() || is_tracked(name));
        }
        Ok(())
    }

    /// An equal value alone is often a coincidence. So `key` must tell the other table's rows apart, within their
    /// companies, and hold most of the values that `column` has.
    fn refers(&mut self, column: usize, other: &History, key: usize) -> Result<bool> {
        if let Some(known) = self.references.get(&(column, other.tracker.id, key)) {
            return Ok(*known);
        }
        let session = self.context.session();
        let mut referring = HashSet::default();
        let first_rows = Version::FIRST..self.history.next_version().min(Version(REFERRING_ROWS));
        session.for_each_row(
            self.history.tracker.id,
            &first_rows,
            |_| true,
            |_, row| {
                referring.extend(text_at(row, column));
                Ok::<_, SessionError>(())
            },
        )?;
        let wanted = referring.len();

        let company = other.tracker.layout.company_column();
        let mut keys = HashSet::default();
        let mut is_unique = true;
        let live = session.snapshot(&other.tracker, Session::select_fetch(other, None)?)?;
        session.for_each_row(
            other.tracker.id,
            &(Version::FIRST..other.next_version()),
            |version| live.contains(version),
            |_, row| {
                if let Some(text) = text_at(row, key).filter(|_| is_unique) {
                    referring.remove(&text);
                    is_unique = keys.insert((text, company.and_then(|company| text_at(row, company))));
                }
                Ok::<_, SessionError>(())
            },
        )?;
        let refers = is_unique && referring.len() * 4 <= wanted;
        self.references.insert((column, other.tracker.id, key), refers);
        Ok(refers)
    }
}

/// F&O compares its keys without regard to letter case.
fn text_at(row: Row<'_>, column: usize) -> Option<String> {
    row.cell(column).value.text().filter(|text| !text.is_empty()).map(|text| text.to_lowercase())
}

fn texts(history: &History, change: &Change) -> Vec<(usize, String)> {
    let cells = change.record().into_iter().flat_map(Row::cells).zip(&history.tracker.layout.columns).enumerate();
    let texts = cells.filter(|(_, (_, column))| column.kind == ColumnType::Text);
    texts.filter_map(|(position, (cell, _))| Some((position, cell.value.text()?.to_lowercase()))).collect()
}

fn is_in_company(history: &History, change: &Change, cascade: &Cascade) -> bool {
    let own =
        history.tracker.layout.company_column().zip(change.record()).and_then(|(column, row)| text_at(row, column));
    own.zip(cascade.company.as_ref()).is_none_or(|(own, wanted)| own == wanted.to_lowercase())
}
