//! One JSON object for each mismatch.

use super::Rows;
use crate::export::Result;
use crate::export::json::Line;
use crate::filter::FieldValue;
use crate::model::ColumnType;

pub fn write(rows: Rows<'_>, out: &mut Vec<u8>) -> Result<()> {
    let mut line = Line::default();
    rows.for_each(|row| {
        line.raw(r#"{"key":"#).value(&row.key()).raw(r#","status":""#).raw(row.mismatch.status.word());
        line.raw(r#"","id":"#).value(&row.id()).raw(r#","changes":{"#);
        for (index, values) in row.differences().enumerate() {
            line.raw(if index == 0 { "" } else { "," }).value(&values.pair.column.property);
            write_side(line.raw(r#":{"dataverse":"#), r#","dataverse_label":"#, values.dataverse.as_ref());
            write_side(line.raw(r#","target":"#), r#","target_label":"#, values.target.as_ref());
            line.raw("}");
        }
        line.raw(r#"},"cause":"#).value(&row.mismatch.cause().map(|cause| cause.word()));
        line.raw(r#","fetch":"#).value(&row.fetch().map(|fetch| fetch.number)).raw("}");
        line.write_to(out)
    })
}

fn write_side(line: &mut Line, label_key: &str, value: Option<&FieldValue<'_>>) {
    let Some(FieldValue::Typed { kind, value, label }) = value else {
        line.raw("null");
        return;
    };
    let is_token = match kind {
        ColumnType::Number | ColumnType::Money | ColumnType::Choice => value.parse::<serde_json::Number>().is_ok(),
        ColumnType::YesNo => matches!(&**value, "true" | "false"),
        _ => false,
    };
    if is_token {
        line.raw(value)
    } else {
        line.value(value)
    };
    if let Some(label) = label {
        line.raw(label_key).value(label);
    }
}
