//! A choice of rows, which can then be listed or counted.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::predicate::{self, Predicate};
use super::scope::fetches_up_to;
use super::tables::{Table, locked};
use super::{Counted, Field, Scope, Sort, Tables, Timeline, count};
use crate::filter::{Filter, FilterError};
use crate::insight::{NetChange, net_changes};
use crate::model::{History, KindSet, TrackerId};
use crate::session::{Result, Session, VersionsByTracker};

/// Making one reads nothing, and it is cheap to clone.
#[derive(Clone, Debug)]
pub struct Query {
    pub(super) tables: Tables,
    pub(super) scope: Scope,
    table: Option<TrackerId>,
    pub(super) kinds: KindSet,
    pub(super) within: Option<Arc<VersionsByTracker>>,
    pub(super) predicates: Arc<BTreeMap<TrackerId, Predicate>>,
    /// Kept, because a net change cannot be read from its version alone.
    net: Arc<Mutex<BTreeMap<TrackerId, Arc<[NetChange]>>>>,
}

impl Query {
    pub fn new(tables: &Tables, scope: Scope) -> Self {
        Self {
            tables: tables.clone(),
            scope,
            table: None,
            kinds: KindSet::ALL,
            within: None,
            predicates: Arc::default(),
            net: Arc::default(),
        }
    }

    #[must_use]
    pub fn of_table(self, table: TrackerId) -> Self {
        Self { table: Some(table), ..self }
    }

    #[must_use]
    pub fn of_kinds(self, kinds: KindSet) -> Self {
        Self { kinds, ..self }
    }

    #[must_use]
    pub fn within(self, versions: Arc<VersionsByTracker>) -> Self {
        Self { within: Some(versions), ..self }
    }

    /// Takes the place of any earlier filter. Names are checked against all tables, also after [`Query::of_table`], so
    /// that a filter can stay while the user moves between them.
    pub fn filtered(self, filter: &Filter) -> Result<Self, FilterError> {
        if filter.is_empty() {
            return Ok(Self { predicates: Arc::default(), ..self });
        }
        let predicates = predicate::bind(filter, &self.tables, &self.chosen_tables().collect_vec())?;
        Ok(Self { predicates: Arc::new(predicates), ..self })
    }

    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn kinds(&self) -> KindSet {
        self.kinds
    }

    /// Whether more than the scope and the kinds decides which rows it has.
    pub fn is_narrowed(&self) -> bool {
        self.within.is_some() || !self.predicates.is_empty()
    }

    pub fn histories(&self) -> impl Iterator<Item = &Arc<History>> {
        self.chosen_tables().map(|table| &table.history)
    }

    /// The fetched columns of the chosen tables, each once.
    pub fn columns(&self) -> Vec<Field> {
        self.chosen_tables().flat_map(|table| &table.layout().columns).map(Field::column).unique().collect()
    }

    /// Without `sort` the order is by fetch, then by table, then as the rows arrived, which takes no row to tell.
    pub fn timeline(&self, session: &Session, sort: Option<&Sort>, cancel: &CancellationToken) -> Result<Timeline> {
        Timeline::read(self, session, sort, cancel)
    }

    /// By at most [`super::MOST_FIELDS`] fields. A change counts once for each of its `changed` columns, and `time`
    /// counts by the hour.
    pub fn count(&self, session: &Session, fields: &[Field], cancel: &CancellationToken) -> Result<Counted> {
        count::count(self, session, fields, cancel)
    }

    /// The same rows without the filter's work, given the versions that it left.
    pub(super) fn narrowed_to(&self, versions: VersionsByTracker) -> Self {
        Self { predicates: Arc::default(), within: Some(Arc::new(versions)), ..self.clone() }
    }

    pub(super) fn chosen_tables(&self) -> impl Iterator<Item = &Table> {
        self.tables.iter().filter(|table| self.table.is_none_or(|id| id == table.id()))
    }

    /// In order of [`NetChange::after`]. `None` unless the scope is a net difference.
    pub(super) fn net_changes(&self, session: &Session, table: &Table) -> Result<Option<Arc<[NetChange]>>> {
        let Scope::Net { from, to } = self.scope else { return Ok(None) };
        if let Some(known) = locked(&self.net).get(&table.id()) {
            return Ok(Some(Arc::clone(known)));
        }
        let [from, to] = [from, to].map(|number| fetches_up_to(&table.history, number).last());
        let mut changes = match from.zip(to) {
            Some((from, to)) => net_changes(session, &table.history, from.number, to.number)?,
            None => Vec::new(),
        };
        changes.sort_unstable_by_key(|change| change.after);
        Ok(Some(Arc::clone(locked(&self.net).entry(table.id()).or_insert(changes.into()))))
    }
}
