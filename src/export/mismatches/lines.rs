//! Mismatches as lines of fields, for CSV and for workbooks alike.

use std::borrow::Cow;

use super::Rows;
use crate::export::Result;
use crate::export::grid::{Field, Grid};
use crate::filter::FieldValue;
use crate::model::ColumnType;
use crate::reconcile::Summary;

const HEADER: [&str; 14] = [
    "key",
    "status",
    "id",
    "name",
    "cause",
    "fetch",
    "fetched_at",
    "target_line",
    "column",
    "column_label",
    "dataverse",
    "target",
    "dataverse_label",
    "target_label",
];
/// Where `column` and the fields after it start.
const DIFFERENCE_FIELDS: usize = 8;

pub fn header() -> Vec<String> {
    HEADER.map(str::to_owned).into()
}

/// One line for each column that differs, and one for a mismatch that has none.
pub fn write(rows: Rows<'_>, grid: &mut dyn Grid) -> Result<()> {
    rows.for_each(|row| {
        let kind = Some(row.mismatch.status.kind());
        let mut fields = vec![
            text(row.key()),
            Field::text(row.mismatch.status.word()),
            text(row.id()),
            text(row.name()),
            text(row.mismatch.cause().map(|cause| cause.word().into())),
            number(row.fetch().map(|fetch| fetch.number)),
            text(row.fetch().map(|fetch| format!("{:.0}", fetch.fetched_at).into())),
            number(row.line()),
        ];
        for values in row.differences() {
            let column = &values.pair.column;
            let [ours, our_label] = value_and_label(values.dataverse);
            let [theirs, their_label] = value_and_label(values.target);
            fields.truncate(DIFFERENCE_FIELDS);
            fields.extend([
                Field::text(&column.property),
                Field::text(&column.display_name),
                ours,
                theirs,
                our_label,
                their_label,
            ]);
            grid.line(kind, &fields)?;
        }
        if fields.len() == DIFFERENCE_FIELDS {
            fields.resize(HEADER.len(), Field::text(""));
            grid.line(kind, &fields)?;
        }
        Ok(())
    })
}

pub fn of_summary(summary: &Summary) -> Vec<Vec<Field<'_>>> {
    let sentences =
        std::iter::once(&summary.headline).chain(summary.cautions.iter().map(|it| &it.text)).chain(&summary.facts);
    let mut lines: Vec<Vec<Field<'_>>> = sentences.map(|sentence| vec![Field::text(sentence)]).collect();
    for breakdown in &summary.breakdowns {
        lines.extend([Vec::new(), vec![Field::text(breakdown.title)]]);
        let shares = breakdown.shares.iter();
        lines.extend(
            shares.map(|share| vec![Field::text(&share.name), number(Some(share.count)), Field::text(share.meaning)]),
        );
    }
    lines
}

fn text(text: Option<Cow<'_, str>>) -> Field<'_> {
    Field::Text(text.unwrap_or_default())
}

fn number(number: Option<impl ToString>) -> Field<'static> {
    number.map_or(Field::text(""), |number| Field::Number(number.to_string().into()))
}

fn value_and_label(value: Option<FieldValue<'_>>) -> [Field<'_>; 2] {
    let Some(FieldValue::Typed { kind, value, label }) = value else { return [text(None), text(None)] };
    let is_number = matches!(kind, ColumnType::Number | ColumnType::Money | ColumnType::Choice)
        && value.parse::<serde_json::Number>().is_ok();
    [if is_number { Field::Number(value) } else { Field::Text(value) }, text(label)]
}
