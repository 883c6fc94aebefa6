//! Writes rows and deletions as Web API JSON.

use std::borrow::Cow;

use itertools::Itertools;
use jiff::{Timestamp, civil::Date};

use super::call::Call;
use crate::demo::controls::State;
use crate::demo::json::{Cell, Object, plain};
use crate::demo::quirks::{NumberForm, Quirks};
use crate::demo::schema::{Column, Kind};
use crate::demo::table::{Key, Table, stable_id};

const FORMATTED: &str = "OData.Community.Display.V1.FormattedValue";
const LOOKUP_TABLE: &str = "Microsoft.Dynamics.CRM.lookuplogicalname";
const NAVIGATION: &str = "Microsoft.Dynamics.CRM.associatednavigationproperty";

pub struct Renderer<'a> {
    state: &'a State,
    call: &'a Call<'a>,
    table: &'a Table,
    formatted: bool,
    lookup_table: bool,
    navigation: bool,
    pub omit_nulls: bool,
}

impl<'a> Renderer<'a> {
    pub fn new(state: &'a State, call: &'a Call<'a>, table: &'a Table) -> Self {
        let wants = |annotation| call.wants(annotation) && !state.quirks.no_annotations;
        let formatted = wants(FORMATTED);
        let lookup_table = wants(LOOKUP_TABLE);
        let navigation = wants(NAVIGATION);
        Self { state, call, table, formatted, lookup_table, navigation, omit_nulls: false }
    }

    pub fn row(&self, object: &mut Object, version: u64, cells: &[Cell], slots: &[usize]) -> String {
        let definition = &self.table.definition;
        let quirks = &self.state.quirks;
        if definition.is_elastic() {
            object.text("@odata.etag", &format!("W/\"{}\"", stable_id("etag", version)));
        } else if !definition.is_operations() || quirks.etag_on_operations_rows {
            object.text("@odata.etag", &format!("W/\"{version}\""));
        }
        for slot in slots {
            let Some(column) = &self.table.slots[*slot] else { continue };
            match cells[*slot].as_deref().filter(|_| !(column.secured && quirks.secured_columns_hidden)) {
                Some(raw) => self.property(object, column, raw),
                None if self.omit_nulls => {}
                None => drop(object.raw(&column.property, "null")),
            }
        }
        object.finish()
    }

    pub fn deletion(&self, key: &Key) -> String {
        let quirks = &self.state.quirks;
        let id = key.id.to_string();
        let mut object = Object::default();
        object
            .text("@odata.context", &self.call.context(&format!("{}/$deletedEntity", self.table.definition.set)))
            .text("id", &if quirks.upper_case_guids { id.to_uppercase() } else { id })
            .text("reason", "deleted");
        if let Some(partition) = key.partition.as_ref().filter(|_| quirks.elastic_deletions_have_partition) {
            object.text("partitionid", partition);
        }
        object.finish()
    }

    /// Writes a value, after its annotations.
    pub fn property(&self, object: &mut Object, column: &Column, raw: &str) {
        let mut annotate = |wanted: bool, annotation: &str, text: &str| {
            if wanted {
                object.text(&format!("{}@{annotation}", column.property), text);
            }
        };
        if column.kind.is_lookup() && (self.formatted || self.lookup_table || self.navigation) {
            if let Some((table, key)) = self.state.environment.looked_up(column, raw) {
                annotate(self.formatted, FORMATTED, &table.row_name(&key));
                annotate(self.navigation, NAVIGATION, &column.name);
                annotate(self.lookup_table, LOOKUP_TABLE, &table.name);
            }
        } else if let Some(label) = self.formatted.then(|| formatted(column, raw)).flatten() {
            annotate(true, FORMATTED, &label);
        }
        object.raw(&column.property, &respelled(&self.state.quirks, column.kind, raw));
    }
}

fn formatted(column: &Column, raw: &str) -> Option<String> {
    let option = |raw: &str| {
        let wanted: i64 = raw.trim().parse().ok()?;
        column.options.iter().find(|(value, _)| *value == wanted).map(|(_, label)| label.clone())
    };
    let text = raw.trim_matches('"');
    match column.kind {
        Kind::Boolean => Some(if raw == "true" { "Yes" } else { "No" }.to_owned()),
        Kind::MultiSelectPicklist => Some(text.split(',').filter_map(option).join("; ")),
        Kind::Date => Some(text.parse::<Date>().ok()?.strftime("%-m/%-d/%Y").to_string()),
        Kind::DateTime => Some(text.parse::<Timestamp>().ok()?.strftime("%-m/%-d/%Y %-I:%M %p").to_string()),
        Kind::Money => Some(format!("${}", grouped(raw, 2)?)),
        Kind::Decimal | Kind::Double => grouped(raw, 2),
        Kind::Integer | Kind::BigInt => grouped(raw, 0),
        kind if kind.is_choice() => option(raw),
        _ => None,
    }
}

/// `1250.5000` as `1,250.50`.
fn grouped(raw: &str, places: usize) -> Option<String> {
    let (whole, fraction) = number_parts(raw)?;
    let mut text = whole.to_owned();
    let first_digit = usize::from(whole.starts_with('-'));
    for at in (first_digit + 1..whole.len()).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    Some(if places == 0 { text } else { format!("{text}.{fraction:0<places$.places$}") })
}

/// The digits before and after the point of a number that has no exponent.
fn number_parts(raw: &str) -> Option<(&str, &str)> {
    raw.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-')).then(|| raw.split_once('.').unwrap_or((raw, "")))
}

/// The same value, written another way.
fn respelled<'a>(quirks: &Quirks, kind: Kind, raw: &'a str) -> Cow<'a, str> {
    match kind {
        Kind::MultiSelectPicklist if quirks.multi_select_reversed => {
            format!("\"{}\"", raw.trim_matches('"').rsplit(',').join(",")).into()
        }
        Kind::String | Kind::Memo if quirks.unicode_escapes => {
            let escape = |unit: u16| match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
                _ => format!("\\u{unit:04x}"),
            };
            format!("\"{}\"", plain(raw).encode_utf16().map(escape).collect::<String>()).into()
        }
        _ if quirks.upper_case_guids && kind.is_guid() => raw.to_uppercase().into(),
        _ if kind.is_fractional() => respelled_number(quirks.number_form, raw).map_or(raw.into(), Cow::Owned),
        _ => raw.into(),
    }
}

fn respelled_number(form: NumberForm, raw: &str) -> Option<String> {
    let (whole, fraction) = number_parts(raw)?;
    match form {
        NumberForm::AsWritten => None,
        NumberForm::Trimmed => {
            Some(format!("{whole}.{}", fraction.trim_end_matches('0')).trim_end_matches('.').to_owned())
        }
        NumberForm::Padded => Some(format!("{whole}.{fraction}00")),
        NumberForm::Exponent => {
            Some(format!("{}E-{}", format!("{whole}{fraction}").parse::<i128>().ok()?, fraction.len()))
        }
    }
}
