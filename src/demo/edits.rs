//! Chooses the columns that an experiment changes, and their new values.

use super::json::{Cell, plain, text_cell};
use super::schema::{Column, Kind, Source};
use super::table::{Key, Table};

/// The columns that an experiment may change or delete: nothing that identifies, names or joins a row.
pub fn editable(table: &Table) -> Vec<usize> {
    let definition = &table.definition;
    let is_free = |column: &Column| {
        let joins = definition.joins.values().any(|join| join.on.contains(&column.name));
        let names = column.name == definition.name_column || column.name == "partitionid";
        let simple = column.kind.is_number()
            || matches!(column.kind, Kind::String | Kind::Memo | Kind::Boolean | Kind::Picklist);
        simple && column.source == Source::Stored && !(joins || names || column.unique || column.is_system())
    };
    table.columns().filter(|(_, column)| is_free(column)).map(|(slot, _)| slot).collect()
}

pub fn is_selected(table: &Table, slot: usize) -> bool {
    table.last_selected.as_ref().is_none_or(|selected| selected.contains(&slot))
}

pub fn favourites(table: &Table) -> Vec<usize> {
    table.definition.edits.iter().filter_map(|property| table.slot(property)).collect()
}

/// Columns whose change the last reader of the table will see.
pub fn visible(table: &Table) -> Vec<usize> {
    let selected = |slots: Vec<usize>| slots.into_iter().filter(|slot| is_selected(table, *slot));
    let favourites: Vec<_> = selected(favourites(table)).collect();
    if !favourites.is_empty() {
        return favourites;
    }
    selected(editable(table)).next().or_else(|| table.slot(&table.definition.name_column)).into_iter().collect()
}

pub fn labels(table: &Table, slots: &[usize]) -> String {
    let labels: Vec<_> = slots.iter().filter_map(|slot| Some(table.slots[*slot].as_ref()?.label.as_str())).collect();
    labels.join(" and ")
}

/// A different value for each of these columns.
pub fn changes(table: &Table, key: &Key, slots: &[usize]) -> Vec<(usize, Cell)> {
    let change = |slot: &usize| {
        let old = table.rows.get(key)?.cells[*slot].as_deref();
        Some((*slot, next_value(table.slots[*slot].as_ref()?, old)))
    };
    slots.iter().filter_map(change).collect()
}

fn next_value(column: &Column, old: Option<&str>) -> Cell {
    let raw = match column.kind {
        Kind::Boolean => (old != Some("true")).to_string(),
        Kind::Picklist => {
            let current = column.options.iter().position(|(value, _)| Some(value.to_string().as_str()) == old);
            column.options[current.map_or(0, |index| (index + 1) % column.options.len())].0.to_string()
        }
        kind if kind.is_number() => {
            let old = old.unwrap_or("0");
            let (whole, fraction) = old.split_at(old.find('.').unwrap_or(old.len()));
            let step = if column.name.ends_with("creditlimit") { 1500 } else { 1 };
            format!("{}{fraction}", whole.parse::<i128>().unwrap_or(0) + step)
        }
        _ => {
            let first = if column.name == "fax" { "555-0142" } else { "To be confirmed" };
            return text_cell(&old.map_or_else(|| first.to_owned(), |old| next_text(&plain(old))));
        }
    };
    Some(raw.into())
}

/// Raises the number that ends a text, or adds one.
pub fn next_text(old: &str) -> String {
    let (stem, digits) = old.split_at(old.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let step = if stem == "555-" { 42 } else { 1 };
    match digits.parse::<u64>() {
        Ok(number) => format!("{stem}{:0width$}", u128::from(number) + step, width = digits.len()),
        Err(_) => format!("{old} 2"),
    }
}
