//! Counts by some fields, in each output format.

use std::io::Write;

use itertools::Itertools;

use super::Result;
use super::grid::Field;
use super::json::one_safe_line;
use crate::model::text;
use crate::query::{Counted, Group, GroupValue};

const COUNT: &str = "count";
const BAR_CELLS: u64 = 20;
const VALUE_WIDTH: usize = 200;

pub fn in_words(counted: &Counted) -> String {
    format!("{} in {}", text::count(counted.total, "row"), text::count(counted.groups.len() as u64, "group"))
}

pub fn header(fields: &[String]) -> Vec<String> {
    fields.iter().cloned().chain([COUNT.to_owned()]).collect()
}

/// Numbers are copied as they are, so that no digit is lost.
pub fn write_json_lines(out: &mut impl Write, fields: &[String], counted: &Counted) -> Result<()> {
    let keys = fields.iter().map(one_safe_line).collect_vec();
    for group in &counted.groups {
        write!(out, "{{")?;
        for (key, value) in keys.iter().zip(&group.values) {
            match value {
                GroupValue::Token(token) => write!(out, "{key}:{},", token.trim())?,
                other => write!(out, "{key}:{},", one_safe_line(&other.text()))?,
            }
        }
        writeln!(out, "\"{COUNT}\":{}}}", group.count)?;
    }
    Ok(())
}

pub fn csv_fields(group: &Group) -> Vec<Field<'_>> {
    let values = group.values.iter().map(|value| match value {
        GroupValue::Token(token) => Field::Number((&**token).into()),
        other => Field::text(other.text().unwrap_or_default()),
    });
    values.chain([Field::Number(group.count.to_string().into())]).collect()
}

/// A header, then each group's values, count, share, bar and kinds.
pub fn text_lines(
    fields: &[String],
    counted: &Counted,
    label: impl Fn(usize, &GroupValue) -> String,
) -> Vec<Vec<String>> {
    let largest = counted.groups.first().map_or(0, |group| group.count);
    let width = text::grouped(largest).len().max(COUNT.len());
    let line = |group: &Group| {
        let values =
            group.values.iter().enumerate().map(|(field, value)| text::clip(&label(field, value), VALUE_WIDTH));
        let figures = [
            format!("{:>width$}", text::grouped(group.count)),
            format!("{:>5.1}%", 100.0 * group.count as f64 / counted.total as f64),
            text::bar(group.count, largest, BAR_CELLS),
            if group.kinds.total() > 0 { group.kinds.in_words() } else { String::new() },
        ];
        values.chain(figures).collect()
    };
    let names = fields.iter().map(|field| text::visible(field).into_owned());
    let header = names.chain([format!("{COUNT:>width$}"), " share".to_owned(), String::new(), String::new()]).collect();
    std::iter::once(header).chain(counted.groups.iter().map(line)).collect()
}
