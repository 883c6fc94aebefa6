//! A reconciliation's mismatches as rows of the list.

use std::sync::Arc;

use itertools::Itertools;
use jiff::tz::TimeZone;
use tokio_util::sync::CancellationToken;

use crate::filter::{Condition, FieldValue, Filter, FilterError};
use crate::model::text;
use crate::problem::Problem;
use crate::query::{self, Completion, GroupValue, Names};
use crate::reconcile::{Cause, ColumnValues, Field, MismatchReader, MismatchRow, Origin, Reconciliation, Selection};
use crate::session::Session;
use crate::tui::kit::{GridCell, GridColumn, Sizing, Tone};
use crate::tui::screens::list::diff::{self, Emphasis};
use crate::tui::screens::list::{ColumnLine, Groups, Order, RowDetail, RowSource, Rows, Selected};

/// More than any terminal is wide.
const SHOWN: usize = 400;
const COLUMNS_IN_A_LINE: usize = 6;

#[derive(Clone)]
pub struct Mismatches {
    pub reconciliation: Arc<Reconciliation>,
    pub zone: TimeZone,
}

impl PartialEq for Mismatches {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.reconciliation, &other.reconciliation)
    }
}

impl RowSource for Mismatches {
    type Field = Field;
    type Rows = MismatchRows;

    fn default_fields(&self) -> Vec<Field> {
        // An id says nothing to a reader, and the detail pane has it.
        let is_by_id = self.reconciliation.plan.key.iter().all(|pair| pair.position.is_none());
        let key = (!is_by_id).then_some(Field::Key);
        [Field::Status].into_iter().chain(key).chain([Field::Row, Field::Changed, Field::Cause]).collect()
    }

    fn all_fields(&self) -> Vec<Field> {
        Field::own().filter(|field| *field != Field::Table).chain(Field::columns(&self.reconciliation)).collect()
    }

    fn column(&self, field: &Field, names: Names) -> GridColumn {
        let sizing = match field {
            Field::Changed => Sizing::Fill,
            Field::Status | Field::Cause => Sizing::Abbreviate,
            _ => Sizing::Fit,
        };
        GridColumn { title: field.title(&self.reconciliation, names), sizing }
    }

    fn check(&self, filter: &Filter) -> Result<(), FilterError> {
        Selection::check(&self.reconciliation, filter)
    }

    fn complete(&self, text: &str, caret: usize, _: &CancellationToken) -> Result<Completion, Problem> {
        Ok(Field::complete(&self.reconciliation, text, caret))
    }

    fn select(
        &self,
        filter: &Filter,
        order: Option<&Order<Field>>,
        cancel: &CancellationToken,
    ) -> Result<MismatchRows, Problem> {
        let mut selection = Selection::new(&self.reconciliation, filter, cancel)?;
        if let Some(order) = order {
            selection.sort(order.field, order.descending, cancel)?;
        }
        Ok(MismatchRows { selection, zone: self.zone.clone() })
    }

    fn count(
        &self,
        filter: &Filter,
        fields: &[Field],
        names: Names,
        cancel: &CancellationToken,
    ) -> Result<Groups, Problem> {
        let counted = Selection::new(&self.reconciliation, filter, cancel)?.count(fields, cancel)?;
        let titles = fields.iter().map(|field| field.title(&self.reconciliation, names)).collect();
        let columns = || self.reconciliation.plan.compared.iter().map(|pair| &pair.column);
        let label = |at: usize, value: &GroupValue| match (fields[at], value.text()) {
            (Field::Changed, Some(name)) => {
                columns().find(|it| it.logical_name == name).map_or(name, |it| names.of(it)).to_owned()
            }
            (Field::Cause, None) => "unexplained".to_owned(),
            (_, text) => text.unwrap_or("(none)").to_owned(),
        };
        Ok(Groups::new(&counted, titles, label))
    }
}

pub struct MismatchRows {
    pub selection: Selection,
    zone: TimeZone,
}

impl MismatchRows {
    fn read<T>(&self, rows: &[usize], mut visit: impl FnMut(&MismatchRow<'_>) -> T) -> Result<Vec<T>, Problem> {
        let reconciliation = &self.selection.reconciliation;
        let session = Session::open(&reconciliation.session)?;
        let mut reader = MismatchReader::new(&session, reconciliation)?;
        rows.iter().map(|row| Ok(visit(&reader.read(&reconciliation.mismatches[self.key(*row) as usize])?))).collect()
    }

    /// The whole of one column's values, for a reader.
    pub fn values_at(&self, row: usize, column: usize, limit: usize) -> Result<Option<ColumnLine>, Problem> {
        let line =
            |row: &MismatchRow<'_>| Some(column_line(row, column, &row.columns().nth(column)?, Names::Display, limit));
        Ok(self.read(&[row], line)?.pop().flatten())
    }
}

impl Rows for MismatchRows {
    type Field = Field;
    type Key = u32;
    /// The key.
    type Row = Option<String>;

    fn len(&self) -> usize {
        self.selection.indices.len()
    }

    fn key(&self, index: usize) -> u32 {
        self.selection.indices[index]
    }

    fn position(&self, key: &u32) -> Option<usize> {
        self.selection.indices.iter().position(|index| index == key)
    }

    fn cells(&self, rows: &[usize], fields: &[Field], names: Names) -> Result<Vec<Vec<GridCell>>, Problem> {
        self.read(rows, |row| fields.iter().map(|field| cell(row, *field, names)).collect())
    }

    fn selected(&self, index: usize, fields: &[Field], names: Names) -> Result<Selected<Option<String>>, Problem> {
        let selected = |row: &MismatchRow<'_>| Selected {
            row: row.key().map(String::from),
            detail: detail(row, names, &self.zone),
            conditions: fields.iter().map(|field| condition(row, *field)).collect(),
        };
        Ok(self.read(&[index], selected)?.remove(0))
    }
}

fn cell(row: &MismatchRow<'_>, field: Field, names: Names) -> GridCell {
    let status = row.mismatch.status;
    let kind = status.kind();
    match field {
        Field::Status => GridCell::new(&format!("{} {}", kind.mark(), status.word()), Tone::Kind(kind))
            .or_briefly(Some(kind.mark().into())),
        Field::Row => GridCell::new(&row.name().or_else(|| row.key()).unwrap_or("(no key)".into()), Tone::Plain),
        Field::Cause => match row.mismatch.cause().zip(row.fetch()) {
            Some((cause, fetch)) => {
                let tone = if cause == Cause::MissedByFeed { Tone::Alarm } else { Tone::Plain };
                GridCell::new(&format!("{}, fetch {}", cause.word(), fetch.number), tone)
                    .or_briefly(Some(cause.word().into()))
            }
            None => GridCell::default(),
        },
        Field::Changed if row.differing_columns().next().is_none() => GridCell::new(status.meaning(), Tone::Muted),
        Field::Changed => {
            let in_words =
                |values: ColumnValues<'_>| format!("{}: {}", names.of(&values.pair.column), values.in_words());
            let brief = row.differing_columns().map(|column| names.of(column)).join(", ");
            GridCell::new(&row.differences().take(COLUMNS_IN_A_LINE).map(in_words).join(" · "), Tone::Kind(kind))
                .or_briefly(Some(text::clip(&brief, SHOWN)))
        }
        _ => GridCell::new(&field.value(row).shown().unwrap_or_default(), Tone::Plain),
    }
}

/// What keeps the mismatches that are like this one in a field.
fn condition(row: &MismatchRow<'_>, field: Field) -> Option<Condition> {
    match field {
        Field::Changed => {
            let changed =
                row.differing_columns().map(|column| Condition::equals("changed", Some(&column.logical_name)));
            changed.reduce(Condition::and).or_else(|| condition(row, Field::Status))
        }
        // Names repeat.
        Field::Row => condition(row, Field::Key),
        _ => Some(query::condition_like(&field.name(row.reconciliation), &field.value(row))),
    }
}

fn detail(row: &MismatchRow<'_>, names: Names, zone: &TimeZone) -> RowDetail {
    let line = row.line().map(|line| format!("line {line} of the target").into());
    let heading = [row.name(), row.key(), row.id(), line].into_iter().flatten().unique().join(" · ");
    let columns = row.columns().enumerate().map(|(at, values)| column_line(row, at, &values, names, SHOWN));
    let is_in_dataverse = row.columns().any(|values| values.dataverse.is_some());
    let unexplained = || format!("{}. The history does not explain it.", row.mismatch.status.meaning());
    RowDetail {
        heading: text::clip(&heading, SHOWN),
        notes: vec![row.explanation(zone).unwrap_or_else(unexplained)],
        is_alarming: row.mismatch.cause() == Some(Cause::MissedByFeed),
        old_title: row.differing_columns().next().map(|_| "Target"),
        new_title: if is_in_dataverse { "Dataverse" } else { "Target" },
        columns: columns.sorted_by_key(|line| line.old.is_none()).collect(),
    }
}

fn column_line(
    row: &MismatchRow<'_>,
    position: usize,
    values: &ColumnValues<'_>,
    names: Names,
    limit: usize,
) -> ColumnLine {
    let column = &values.pair.column;
    let ours = values.dataverse.as_ref().or(values.target.as_ref()).unwrap_or(&FieldValue::Null);
    let (old, new, condition) = match values.target.as_ref().filter(|_| values.differs) {
        Some(theirs) => {
            let [ours, theirs] = query::wording::told_apart([ours, theirs]);
            let (old, new) = diff::contrast_texts(theirs.as_deref(), ours.as_deref(), column, limit);
            (Some(old), new, Some(Condition::equals("changed", Some(&column.logical_name))))
        }
        None => {
            let field =
                values.pair.position.map_or(Field::Id, |position| Field::Column { position, origin: Origin::Either });
            (None, diff::whole(ours.shown().as_deref(), Emphasis::Same, limit), condition(row, field))
        }
    };
    ColumnLine { position, name: names.of(column).to_owned(), is_ignored: false, old, new, condition }
}
