//! A session's changes and snapshots as rows of the list.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use itertools::Itertools;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::change_detail;
use super::selection::{Selection, clock};
use super::session::OpenSession;
use crate::filter::{Filter, FilterError};
use crate::model::{Change, History, Kind, Stamps, TrackerId, Version};
use crate::problem::Problem;
use crate::query::wording::local_time;
use crate::query::{self, Completion, Counted, DisplayRow, Entry, Field, Names, Query, Sort, Tables, Timeline};
use crate::session::{Session, SessionError, VersionsByTracker};
use crate::tui::kit::{GridCell, GridColumn, Sizing, Tone};
use crate::tui::screens::list::{Groups, Order, RowSource, Rows, Selected};

/// Up to this many changes are put in order of time, which reads them all. More stay in the order of their fetches.
const MOST_SORTED_UNASKED: usize = 5000;
/// So many rows are read within a frame or two.
const LOOKED_AT_FIRST: usize = 20_000;

#[derive(Clone)]
pub struct Changes {
    path: PathBuf,
    reader: Arc<Mutex<Session>>,
    tables: Tables,
    rows_revision: u64,
    pub selection: Selection,
    /// The values that were last counted for a completion.
    values: Arc<Mutex<Option<(Field, Counted)>>>,
}

impl PartialEq for Changes {
    fn eq(&self, other: &Self) -> bool {
        self.rows_revision == other.rows_revision && self.selection == other.selection
    }
}

impl Changes {
    pub fn new(session: &OpenSession, selection: &Selection) -> Self {
        Self {
            path: session.workspace.file().path.clone(),
            reader: Arc::clone(&session.reader),
            tables: session.tables.clone(),
            rows_revision: session.rows_revision,
            selection: selection.clone(),
            values: Arc::default(),
        }
    }

    pub fn is_of(&self, session: &OpenSession, selection: &Selection) -> bool {
        self.rows_revision == session.rows_revision && self.selection == *selection
    }

    fn query(&self, filter: &Filter) -> Result<Query, Problem> {
        self.selection.query(&self.tables).filtered(filter).map_err(|error| error.into_problem(filter.text()))
    }

    fn histories(&self) -> impl Iterator<Item = &Arc<History>> {
        self.selection.histories(&self.tables)
    }

    fn rows(&self, timeline: Timeline) -> ChangeRows {
        ChangeRows { timeline, reader: Arc::clone(&self.reader), unexplained: Mutex::default() }
    }

    fn is_snapshot(&self) -> bool {
        self.selection.period.scope().is_snapshot()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl RowSource for Changes {
    type Field = Field;
    type Rows = ChangeRows;

    fn default_fields(&self) -> Vec<Field> {
        use Field::*;
        let has_writers = self.histories().any(|history| Stamps::of(&history.tracker.layout).by.is_some());
        match self.histories().at_most_one() {
            Ok(Some(history)) if self.is_snapshot() => {
                let tracker = &history.tracker;
                let columns = tracker.layout.columns.iter().enumerate();
                let others = columns.filter(|(position, _)| Some(*position) != tracker.layout.name_column());
                let compared_first = others.sorted_by_key(|(position, _)| !tracker.compared.contains(*position));
                std::iter::once(Row).chain(compared_first.map(|(_, column)| Field::column(column))).collect()
            }
            _ if self.is_snapshot() => vec![Table, Row, Changed],
            one => {
                let fields = [Some(Time), one.is_err().then_some(Table), Some(Kind), Some(Row), Some(Changed)];
                fields.into_iter().flatten().chain(has_writers.then_some(By)).collect()
            }
        }
    }

    fn all_fields(&self) -> Vec<Field> {
        use Field::*;
        let own = if self.is_snapshot() {
            vec![Table, Row, Id]
        } else {
            vec![Table, Kind, Changed, By, Reason, Time, Fetch, Row, Id]
        };
        [own, self.selection.query(&self.tables).columns()].concat()
    }

    fn column(&self, field: &Field, names: Names) -> GridColumn {
        let (title, sizing) = match field {
            Field::Changed => (if self.is_snapshot() { "Values" } else { "Change" }.to_owned(), Sizing::Fill),
            Field::Time | Field::Kind => (self.tables.title(field, names), Sizing::Abbreviate),
            // The table on screen knows its own columns' titles, and is quicker to ask than all of them.
            Field::Column { name, .. }
                if let Ok(history) = self.histories().exactly_one()
                    && let Some(position) = history.tracker.layout.position(name) =>
            {
                (names.of(&history.tracker.layout.columns[position]).to_owned(), Sizing::Fit)
            }
            _ => (self.tables.title(field, names), Sizing::Fit),
        };
        GridColumn { title, sizing }
    }

    fn check(&self, filter: &Filter) -> Result<(), FilterError> {
        self.selection.query(&self.tables).filtered(filter).map(drop)
    }

    fn complete(&self, text: &str, caret: usize, cancel: &CancellationToken) -> Result<Completion, Problem> {
        let mut completion = query::complete(&self.tables, text, caret);
        let Some(field) = completion.values_of.clone() else { return Ok(completion) };
        let mut values = locked(&self.values);
        if values.as_ref().is_none_or(|(counted_by, _)| *counted_by != field) {
            let counted = self.selection.query(&self.tables).count(
                &Session::open(&self.path)?,
                std::slice::from_ref(&field),
                cancel,
            )?;
            *values = Some((field, counted));
        }
        values.iter().for_each(|(_, counted)| completion.add_values(counted));
        Ok(completion)
    }

    fn select(
        &self,
        filter: &Filter,
        order: Option<&Order<Field>>,
        cancel: &CancellationToken,
    ) -> Result<ChangeRows, Problem> {
        let session = Session::open(&self.path)?;
        let sort = order.map(|order| Sort { field: order.field.clone(), descending: order.descending });
        let mut timeline = self.query(filter)?.timeline(&session, sort.as_ref(), cancel)?;
        let has_times = self.histories().any(|history| Stamps::of(&history.tracker.layout).on.is_some());
        if sort.is_none()
            && has_times
            && !self.is_snapshot()
            && (2..=MOST_SORTED_UNASKED).contains(&timeline.entries().len())
        {
            let listed = timeline.query().clone().within(Arc::new(timeline.versions()));
            timeline = listed.timeline(&session, Some(&Sort { field: Field::Time, descending: false }), cancel)?;
        }
        Ok(self.rows(timeline))
    }

    fn first_matches(&self, filter: &Filter, cancel: &CancellationToken) -> Result<Option<ChangeRows>, Problem> {
        let scope = self.selection.period.scope();
        let fetches = self.histories().flat_map(|it| scope.fetches_of(it).iter().map(|fetch| (it.tracker.id, fetch)));
        let mut versions = VersionsByTracker::new();
        let mut left = LOOKED_AT_FIRST;
        for (tracker, fetch) in fetches.sorted_by_key(|(tracker, fetch)| (fetch.number, *tracker)) {
            for version in (fetch.versions.start.0..fetch.versions.end.0).take(left) {
                versions.entry(tracker).or_default().put(Version(version));
                left -= 1;
            }
        }
        if left > 0 {
            return Ok(None);
        }
        let timeline =
            self.query(filter)?.within(Arc::new(versions)).timeline(&Session::open(&self.path)?, None, cancel)?;
        Ok(Some(self.rows(timeline)))
    }

    fn count(
        &self,
        filter: &Filter,
        fields: &[Field],
        names: Names,
        cancel: &CancellationToken,
    ) -> Result<Groups, Problem> {
        let counted = self.query(filter)?.count(&Session::open(&self.path)?, fields, cancel)?;
        let titles = fields.iter().map(|field| self.column(field, names).title).collect();
        Ok(Groups::new(&counted, titles, |at, value| self.tables.label(&fields[at], value, names)))
    }
}

pub struct ChangeRows {
    pub timeline: Timeline,
    reader: Arc<Mutex<Session>>,
    /// The fetches of rows that were shown before their cascades had been looked for.
    unexplained: Mutex<Vec<(TrackerId, u32)>>,
}

#[derive(Clone)]
pub struct SelectedChange {
    pub history: Arc<History>,
    pub change: Change,
    pub name: String,
    pub time: Timestamp,
}

impl ChangeRows {
    /// A fetch whose cascades would let a row on screen say more.
    pub fn next_to_explain(&self) -> Option<(TrackerId, u32)> {
        locked(&self.unexplained).first().copied()
    }

    pub fn pop_explained(&self) {
        let tables = self.timeline.query().tables();
        locked(&self.unexplained).retain(|(tracker, fetch)| tables.explainer(*tracker, *fetch).is_none());
    }

    fn cell(&self, row: &DisplayRow, field: &Field, value: Option<&str>) -> GridCell {
        let zone = self.timeline.query().tables().zone();
        match (field, row.entry.kind) {
            (Field::Time, _) => {
                let brief = clock(row.time, zone, "%H:%M:%S");
                let whole = local_time(row.time, zone);
                GridCell::new(if whole.ends_with(&brief) { &brief } else { &whole }, Tone::Muted)
                    .or_briefly(Some(brief))
            }
            (Field::Kind, Some(kind)) => GridCell::new(&format!("{} {}", kind.mark(), kind.word()), Tone::Kind(kind))
                .or_briefly(Some(kind.mark().into())),
            (Field::Row, _) => GridCell::new(&row.name, Tone::Plain),
            (Field::Changed, _) if row.missed => GridCell::new(&format!("missed {}", row.change), Tone::Alarm),
            (Field::Changed, Some(kind @ (Kind::Updated | Kind::Unchanged))) => {
                GridCell::new(&row.change, Tone::Kind(kind)).or_briefly(row.brief.clone())
            }
            (Field::Changed, _) => GridCell::new(&row.change, Tone::Muted),
            _ => GridCell::new(value.unwrap_or_default(), Tone::Plain),
        }
    }
}

impl Rows for ChangeRows {
    type Field = Field;
    type Key = Entry;
    type Row = SelectedChange;

    fn len(&self) -> usize {
        self.timeline.entries().len()
    }

    fn key(&self, index: usize) -> Entry {
        self.timeline.entries()[index]
    }

    fn position(&self, entry: &Entry) -> Option<usize> {
        self.timeline.position(*entry)
    }

    fn cells(&self, rows: &[usize], fields: &[Field], names: Names) -> Result<Vec<Vec<GridCell>>, Problem> {
        let entries = rows.iter().map(|index| self.key(*index)).collect_vec();
        let rows = self.timeline.rows(&locked(&self.reader), &entries, fields, names)?;
        let waiting = rows.iter().filter(|row| row.awaits_reason).map(|row| (row.entry.tracker(), row.fetch));
        let mut unexplained = locked(&self.unexplained);
        *unexplained = unexplained.drain(..).chain(waiting).unique().collect();
        let cells = |row: &DisplayRow| {
            fields.iter().zip(&row.cells).map(|(field, it)| self.cell(row, field, it.as_deref())).collect()
        };
        Ok(rows.iter().map(cells).collect())
    }

    fn selected(&self, index: usize, fields: &[Field], names: Names) -> Result<Selected<SelectedChange>, Problem> {
        let session = locked(&self.reader);
        let entry = self.key(index);
        let query = self.timeline.query();
        let history = Arc::clone(query.tables().get(entry.tracker()).ok_or(SessionError::NoTracker)?);
        let change = self.timeline.change(&session, entry)?;
        let all_columns = history.tracker.layout.columns.iter().map(Field::column);
        let asked = fields.iter().cloned().chain(all_columns).collect_vec();
        let row = self.timeline.rows(&session, &[entry], &asked, names)?.pop().ok_or(SessionError::NoTracker)?;
        Ok(Selected {
            detail: change_detail::read(&session, query, &history, &change, &row, names)?,
            conditions: fields.iter().map(|field| row.condition(field)).collect(),
            row: SelectedChange { history, change, name: row.name, time: row.time },
        })
    }
}
