//! The trackers that queries draw on, and what has been worked out about them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use foldhash::HashMap;
use itertools::Itertools;
use jiff::tz::TimeZone;
use tokio_util::sync::CancellationToken;

use super::field::Place;
use super::wording::depends_on_cascades;
use super::{Field, GroupValue, Names};
use crate::filter::{FIELDS, FieldName, FilterError, Side};
use crate::insight::{Explainer, cascades_of_each};
use crate::model::names::{self, NameError};
use crate::model::{self, Change, Column, Fetch, History, Layout, Stamps, TrackerId, text};
use crate::session::{Result, Session};

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Tables {
    tables: Arc<BTreeMap<TrackerId, Table>>,
    zone: TimeZone,
    knows_all_names: bool,
    pub(super) quiet: Arc<[model::Table]>,
}

#[derive(Debug)]
pub(super) struct Table {
    pub history: Arc<History>,
    pub stamps: Stamps,
    pub name_column: Option<usize>,
    under_logical_names: OnceLock<History>,
    explainers: Arc<Explainers>,
}

/// By fetch. Finding a fetch's cascades can take a second, so it is done once.
#[derive(Debug, Default)]
struct Explainers {
    found: Mutex<HashMap<u32, Arc<Explainer>>>,
    searching: Mutex<()>,
    without_cascades: OnceLock<Arc<Explainer>>,
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Table {
    fn new(history: Arc<History>, explainers: Arc<Explainers>) -> Self {
        let stamps = Stamps::of(&history.tracker.layout);
        let name_column = history.tracker.layout.name_column();
        Self { history, stamps, name_column, under_logical_names: OnceLock::new(), explainers }
    }

    pub fn id(&self) -> TrackerId {
        self.history.tracker.id
    }

    pub fn layout(&self) -> &Layout {
        &self.history.tracker.layout
    }

    /// All wording uses display names, so for logical names it is given a history in which the two are the same.
    pub fn history_named(&self, names: Names) -> &History {
        match names {
            Names::Display => &self.history,
            Names::Logical => self.under_logical_names.get_or_init(|| {
                let mut history = History::clone(&self.history);
                let layout = Arc::make_mut(&mut history.tracker.layout);
                layout.table.display_name.clone_from(&layout.table.logical_name);
                layout.columns.iter_mut().for_each(|column| column.display_name.clone_from(&column.logical_name));
                history
            }),
        }
    }

    pub fn explainer(&self, fetch: u32) -> Option<Arc<Explainer>> {
        locked(&self.explainers.found).get(&fetch).cloned()
    }

    /// Enough for a reason that does not [depend on cascades](depends_on_cascades).
    pub fn plain_explainer(&self, session: &Session) -> Result<Arc<Explainer>> {
        let cached = &self.explainers.without_cascades;
        if let Some(explainer) = cached.get() {
            return Ok(Arc::clone(explainer));
        }
        let explainer = Explainer::knowing(session, &self.history, Default::default())?;
        Ok(Arc::clone(cached.get_or_init(|| Arc::new(explainer))))
    }

    /// One that gives this change's reason in short. If that takes a search for cascades, it covers all of `fetches`,
    /// which must include the change's.
    pub fn explainer_for<'a>(
        &self,
        session: &Session,
        change: &Change,
        fetches: impl IntoIterator<Item = &'a Fetch>,
        cancel: &CancellationToken,
    ) -> Result<Arc<Explainer>> {
        if !depends_on_cascades(self.layout(), change) {
            return self.plain_explainer(session);
        }
        if self.explainer(change.fetch).is_none() {
            self.explain(session, fetches, cancel)?;
        }
        Ok(self.explainer(change.fetch).unwrap_or_default())
    }

    /// Finds the cascades of those of `fetches` that have no explainer yet. They share their passes over the table.
    fn explain<'a>(
        &self,
        session: &Session,
        fetches: impl IntoIterator<Item = &'a Fetch>,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let _turn = locked(&self.explainers.searching);
        let lacking = fetches.into_iter().filter(|it| !it.versions.is_empty() && self.explainer(it.number).is_none());
        let lacking = lacking.collect_vec();
        for (fetch, cascades) in lacking.iter().zip(cascades_of_each(session, &self.history, &lacking, cancel)) {
            let explainer = Explainer::knowing(session, &self.history, cascades?)?;
            locked(&self.explainers.found).insert(fetch.number, Arc::new(explainer));
        }
        Ok(())
    }
}

impl Tables {
    pub fn new(histories: impl IntoIterator<Item = impl Into<Arc<History>>>) -> Self {
        Self { tables: Arc::default(), zone: TimeZone::system(), knows_all_names: true, quiet: Arc::default() }
            .updated(histories)
    }

    /// The zone in which times are worded and counted by the hour.
    #[must_use]
    pub fn in_zone(self, zone: TimeZone) -> Self {
        Self { zone, ..self }
    }

    /// Says that there are, or will be, other tables than these. A name that none of these has is then no error.
    #[must_use]
    pub fn among_others(self) -> Self {
        Self { knows_all_names: false, ..self }
    }

    /// Lets a filter name the tables that a recording follows and that have no tracker yet.
    #[must_use]
    pub fn with_quiet(self, tables: impl IntoIterator<Item = model::Table>) -> Self {
        Self { quiet: tables.into_iter().collect(), ..self }
    }

    /// A recording has no table until the first write, and so cannot yet tell a wrong name.
    pub(super) fn can_refuse_names(&self) -> bool {
        self.knows_all_names && !self.tables.is_empty()
    }

    /// Keeps the cascades found so far, for each tracker that compares the same columns as before. After an import of
    /// messages, use [`Tables::new`].
    #[must_use]
    pub fn updated(&self, histories: impl IntoIterator<Item = impl Into<Arc<History>>>) -> Self {
        let tables = histories.into_iter().map(Into::into).map(|history: Arc<History>| {
            let id = history.tracker.id;
            let earlier = self.table(id).filter(|it| it.history.tracker.compared == history.tracker.compared);
            (id, Table::new(history, earlier.map(|it| Arc::clone(&it.explainers)).unwrap_or_default()))
        });
        Self { tables: Arc::new(tables.collect()), ..self.clone() }
    }

    pub fn get(&self, id: TrackerId) -> Option<&Arc<History>> {
        self.table(id).map(|table| &table.history)
    }

    pub fn histories(&self) -> impl Iterator<Item = &Arc<History>> {
        self.iter().map(|table| &table.history)
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    pub(super) fn table(&self, id: TrackerId) -> Option<&Table> {
        self.tables.get(&id)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Table> {
        self.tables.values()
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = &Column> {
        self.iter().flat_map(|table| &table.layout().columns)
    }

    /// `None` until [`Tables::explain`] or a query has looked for the fetch's cascades.
    pub fn explainer(&self, id: TrackerId, fetch: u32) -> Option<Arc<Explainer>> {
        self.table(id)?.explainer(fetch)
    }

    pub fn explain(&self, session: &Session, id: TrackerId, fetch: u32, cancel: &CancellationToken) -> Result<()> {
        let Some(table) = self.table(id) else { return Ok(()) };
        table.explain(session, [Session::select_fetch(&table.history, Some(fetch))?], cancel)
    }

    /// The field or column with this name, as a filter would have it.
    pub fn field(&self, typed: &str) -> Result<Field, FilterError> {
        self.resolve(&FieldName::new(names::tidy(typed), 0..typed.len()))
    }

    pub(super) fn resolve(&self, typed: &FieldName) -> Result<Field, FilterError> {
        let field = Field::named(typed);
        let places: Vec<Place> = (self.iter().map(|table| field.place_in(table.layout())).try_collect())
            .map_err(|error| FilterError::of_name(typed.span.clone(), &error))?;
        if !self.can_refuse_names() || places.iter().any(|place| *place != Place::Nowhere) {
            return Ok(field);
        }
        let is_near = |field: &&str| strsim::jaro_winkler(field, &typed.name.to_lowercase()) > 0.8;
        let nearest = FIELDS.iter().map(|(field, _)| *field).filter(is_near).map(str::to_owned);
        let hint = match nearest.chain(self.nearest_columns(&typed.name)).join(", ") {
            nearest if !nearest.is_empty() => format!("The nearest are: {nearest}."),
            _ => format!("Name a fetched column, or one of {}.", FIELDS.iter().map(|(field, _)| field).join(", ")),
        };
        let message = format!("There is no field or fetched column named \"{}\".", text::clip(&typed.name, 80));
        Err(FilterError::new(typed.span.clone(), message, hint))
    }

    pub(super) fn nearest_columns(&self, name: &str) -> Vec<String> {
        let columns = self.columns().unique_by(|column| &column.logical_name).cloned().collect_vec();
        match names::find(&columns, name) {
            Err(NameError::Unknown { nearest, .. }) => nearest,
            _ => Vec::new(),
        }
    }

    /// The column that a field names, in each table that has it.
    pub(super) fn columns_of(&self, field: &Field) -> impl Iterator<Item = &Column> {
        self.iter().filter_map(|table| field.known_place_in(table.layout()).column(table.layout()))
    }

    /// A heading for the field.
    pub fn title(&self, field: &Field, names: Names) -> String {
        match (field, self.columns_of(field).next()) {
            (Field::Column { side: Side::Old, .. }, Some(column)) => format!("{} before", names.of(column)),
            (_, Some(column)) => names.of(column).to_owned(),
            (Field::Column { name, .. }, None) => name.clone(),
            _ => {
                let mut title = field.to_string();
                title[..1].make_ascii_uppercase();
                title
            }
        }
    }

    /// What to show for one of a group's values. Tables and columns are counted under their logical names.
    pub fn label(&self, field: &Field, value: &GroupValue, names: Names) -> String {
        let Some(value) = value.text() else { return "(none)".to_owned() };
        let label = match (field, names) {
            (Field::Table, Names::Display) => {
                self.histories().find(|it| it.tracker.name == value).map(|it| it.tracker.label())
            }
            (Field::Changed, Names::Display) => {
                self.columns().find(|it| it.logical_name == value).map(|it| it.display_name.clone())
            }
            (Field::Time, _) => Some(format!("{}:00", value.replace('T', " "))),
            _ => None,
        };
        label.unwrap_or_else(|| value.to_owned())
    }
}
