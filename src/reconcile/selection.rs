//! The mismatches that a filter leaves, and their order and counts.

use std::sync::Arc;

use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::halves::in_halves;
use super::{Field, Mismatch, MismatchReader, MismatchRow, ReconcileError, Reconciliation, Result, check};
use crate::filter::{Comparison, Expression, FieldValue, Filter, FilterError, Search, Term};
use crate::model::{Row, names};
use crate::query::{Counted, Counter, write_sort_key};
use crate::session::Session;

enum Test {
    Search(Search),
    Comparison(Field, Comparison),
}

impl Test {
    fn bind(reconciliation: &Reconciliation, term: &Term) -> Result<Self, FilterError> {
        let mut comparison = match term {
            Term::Search(search) => return Ok(Self::Search(search.clone())),
            Term::Comparison(comparison) => comparison.clone(),
        };
        let field = Field::named(reconciliation, &comparison.field)?;
        let columns = &reconciliation.history.tracker.layout.columns;
        match (field, comparison.value.as_ref().filter(|_| !comparison.operator.is_containment())) {
            (Field::Column { position, .. }, _) => comparison.check_order(columns[position].kind)?,
            // A mistyped word would match nothing, and a script would take that for a pass.
            (Field::Status | Field::Cause, Some(typed)) => {
                let words = field.known_values(reconciliation).into_iter().map(|(word, _)| word).collect_vec();
                if !words.iter().any(|word| word.eq_ignore_ascii_case(typed)) {
                    return Err(comparison
                        .wrong_value(&field.name(reconciliation), format!("Use one of: {}.", words.join(", "))));
                }
            }
            (Field::Changed, Some(typed))
                if !typed.eq_ignore_ascii_case(&reconciliation.history.tracker.layout.table.key) =>
            {
                let column = names::find(columns, typed)
                    .map_err(|error| FilterError::of_name(comparison.value_span.clone(), &error))?;
                comparison.value = Some(column.logical_name.clone());
            }
            _ => {}
        }
        Ok(Self::Comparison(field, comparison))
    }

    fn needs_rows(&self) -> bool {
        !matches!(self, Self::Comparison(field, _) if !field.needs_rows())
    }

    fn passes(&self, row: &MismatchRow<'_>) -> bool {
        match self {
            Self::Comparison(Field::Changed, comparison) => {
                comparison.matches_any(row.differing_columns().map(|column| FieldValue::text(&column.logical_name)))
            }
            Self::Comparison(field, comparison) => comparison.matches(&field.value(row)),
            Self::Search(search) => {
                let words =
                    [row.mismatch.status.word()].into_iter().chain(row.mismatch.cause().map(|cause| cause.word()));
                let mut shown = words.chain(row.differing_columns().map(|column| column.display_name.as_str()));
                let in_dataverse = |stored: Row<'_>| {
                    let mut texts = stored.cells().flat_map(|cell| [cell.value, cell.label]).filter_map(|it| it.text());
                    search.may_be_in_json(stored.as_text())
                        && (search.is_match(stored.id()) || texts.any(|text| search.is_match(&text)))
                };
                shown.any(|text| search.is_match(text))
                    || row.row.is_some_and(in_dataverse)
                    || row.record.is_some_and(|record| {
                        search.is_match(record.all_text()) && record.texts().any(|text| search.is_match(text))
                    })
            }
        }
    }
}

/// Some of a reconciliation's mismatches, in some order.
#[derive(Clone, Debug)]
pub struct Selection {
    pub reconciliation: Arc<Reconciliation>,
    /// The text of the filter.
    pub filter: String,
    /// Into the reconciliation's mismatches.
    pub indices: Vec<u32>,
}

impl Selection {
    pub fn all(reconciliation: &Arc<Reconciliation>) -> Self {
        let indices = (0..reconciliation.mismatches.len() as u32).collect();
        Self { reconciliation: Arc::clone(reconciliation), filter: String::new(), indices }
    }

    /// Whether the filter's names and values suit these mismatches. It reads nothing.
    pub fn check(reconciliation: &Reconciliation, filter: &Filter) -> Result<(), FilterError> {
        filter.bind(|term| Test::bind(reconciliation, term)).map(drop)
    }

    pub fn new(reconciliation: &Arc<Reconciliation>, filter: &Filter, cancel: &CancellationToken) -> Result<Self> {
        let all = Self::all(reconciliation);
        if filter.is_empty() {
            return Ok(all);
        }
        let mut needs_rows = false;
        let bound =
            filter.bind(|term| Test::bind(reconciliation, term).inspect(|test| needs_rows |= test.needs_rows()));
        let tests: Expression<Test> =
            bound.map_err(|error| error.into_problem(filter.text())).map_err(ReconcileError::Filter)?;
        let halves = all.fold(needs_rows, cancel, Vec::new, |kept, index, row| {
            kept.extend(tests.matches(|test| test.passes(row)).then_some(index));
        })?;
        Ok(Self { filter: filter.text().trim().to_owned(), indices: halves.concat(), ..all })
    }

    pub fn mismatches(&self) -> impl Iterator<Item = &Mismatch> {
        self.indices.iter().map(|index| &self.reconciliation.mismatches[*index as usize])
    }

    pub fn sort(&mut self, field: Field, descending: bool, cancel: &CancellationToken) -> Result<()> {
        let halves = self.fold(field.needs_rows(), cancel, Vec::new, |keyed, index, row| {
            let mut key = Vec::new();
            write_sort_key(&field.value(row), descending, &mut key);
            keyed.push((key, index));
        })?;
        let mut keyed = halves.into_iter().flatten().collect_vec();
        keyed.sort_by(|(left, _), (right, _)| if descending { right.cmp(left) } else { left.cmp(right) });
        self.indices = keyed.into_iter().map(|(_, index)| index).collect();
        Ok(())
    }

    pub fn count(&self, fields: &[Field], cancel: &CancellationToken) -> Result<Counted> {
        let new_counter = || Counter::new(fields.iter().map(|field| field.name(&self.reconciliation)));
        let needs_rows = fields.iter().any(|field| field.needs_rows());
        let halves = self.fold(needs_rows, cancel, new_counter, |counter, _, row| {
            let codes = |field: &Field| match field {
                Field::Changed if row.mismatch.differing().next().is_some() => row
                    .differing_columns()
                    .map(|column| counter.code(&FieldValue::text(&column.logical_name)))
                    .collect(),
                field => vec![counter.code(&field.value(row))],
            };
            let codes = fields.iter().map(codes).collect_vec();
            counter.add(&codes, None);
        })?;
        let mut all = new_counter();
        halves.into_iter().for_each(|half| all.merge(half));
        Ok(all.finish())
    }

    /// Visits each mismatch, with one state for each thread.
    fn fold<T: Send>(
        &self,
        needs_rows: bool,
        cancel: &CancellationToken,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, u32, &MismatchRow<'_>) + Sync,
    ) -> Result<Vec<T>> {
        let reconciliation = &*self.reconciliation;
        in_halves(0..self.indices.len(), |share| {
            let session = Session::open(&reconciliation.session)?;
            let mut reader = MismatchReader::new(&session, reconciliation)?;
            let mut state = start();
            for chunk in self.indices[share].chunks(1024) {
                check(cancel)?;
                session.reading(|| {
                    for &index in chunk {
                        let mismatch = &reconciliation.mismatches[index as usize];
                        let bare = MismatchRow { reconciliation, mismatch, row: None, record: None };
                        visit(&mut state, index, &if needs_rows { reader.read(mismatch)? } else { bare });
                    }
                    Ok::<_, ReconcileError>(())
                })?;
            }
            Ok(state)
        })
    }
}
