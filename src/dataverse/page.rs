//! Parsing one page of rows. This is the hot path: values are borrowed from the body and copied once.

use std::borrow::Cow;
use std::fmt;

use foldhash::HashMap;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::model::{Batch, Cell, Column, Layout, RowKey, Value};

pub(super) const LABEL: &str = "OData.Community.Display.V1.FormattedValue";
pub(super) const LOOKUP_TABLE: &str = "Microsoft.Dynamics.CRM.lookuplogicalname";
/// Dataverse sends at most 5,000.
const MAX_ROWS: usize = 100_000;
const MAX_NESTING: usize = 64;

/// The names under which a row carries a column's value, its label and a lookup's table.
pub fn cell_properties(column: &Column) -> [String; 3] {
    let name = &column.property;
    [name.clone(), format!("{name}@{LABEL}"), format!("{name}@{LOOKUP_TABLE}")]
}

#[derive(Debug, Default)]
pub struct Page {
    pub batch: Batch,
    /// False when the page has no `value` at all, which only an empty delta may.
    pub has_rows_array: bool,
    pub next_link: Option<String>,
    pub delta_link: Option<String>,
}

/// Knows which slot each wanted property goes to. Every other property is dropped.
#[derive(Debug)]
pub struct PageParser {
    slots: HashMap<String, usize>,
    slot_count: usize,
    columns: usize,
    partition: Option<usize>,
    /// A table may have its own column named `id`, so that one can share a slot.
    deleted_id: usize,
}

/// Each column takes three slots after these: value, label and lookup table.
const KEY: usize = 0;
const ETAG: usize = 1;
const CONTEXT: usize = 2;
const REMOVED: usize = 3;
const ODATA_ID: usize = 4;
const PLAIN_ID: usize = 5;
const COLUMNS: usize = 6;

impl PageParser {
    pub fn new(layout: &Layout) -> Self {
        let control = [
            ("id", PLAIN_ID),
            ("@odata.etag", ETAG),
            ("@etag", ETAG),
            ("@odata.context", CONTEXT),
            ("@context", CONTEXT),
            ("@odata.removed", REMOVED),
            ("@removed", REMOVED),
            ("@odata.id", ODATA_ID),
            ("@id", ODATA_ID),
            (&layout.table.key, KEY),
        ];
        let mut slots: HashMap<_, _> = control.into_iter().map(|(name, slot)| (name.to_owned(), slot)).collect();
        for (position, column) in layout.columns.iter().enumerate().filter(|(_, column)| !column.dropped) {
            slots.extend(cell_properties(column).into_iter().zip(COLUMNS + 3 * position..));
        }
        Self {
            deleted_id: slots["id"],
            slots,
            slot_count: COLUMNS + 3 * layout.columns.len(),
            columns: layout.columns.len(),
            partition: layout.partition_column().map(|position| COLUMNS + 3 * position),
        }
    }

    /// The rows take the place of whatever `batch` held.
    pub fn parse(&self, json: &str, mut batch: Batch) -> serde_json::Result<Page> {
        batch.reset(json.len() / 2);
        let mut page = Page { batch, ..Page::default() };
        let mut deserializer = serde_json::Deserializer::from_str(json);
        deserializer.deserialize_map(PageVisitor { parser: self, page: &mut page })?;
        deserializer.end()?;
        Ok(page)
    }

    /// Adds a row that was asked for by its id.
    pub(super) fn parse_row(&self, json: &str, batch: &mut Batch) -> serde_json::Result<()> {
        let mut rows = Rows { parser: self, batch, values: vec![Value::default(); self.slot_count] };
        serde_json::Deserializer::from_str(json).deserialize_map(&mut rows)
    }
}

struct PageVisitor<'a> {
    parser: &'a PageParser,
    page: &'a mut Page,
}

impl<'de> Visitor<'de> for PageVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a page of rows")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(Name(name)) = map.next_key()? {
            match &*name {
                "value" => {
                    let values = vec![Value::default(); self.parser.slot_count];
                    map.next_value_seed(Rows { parser: self.parser, batch: &mut self.page.batch, values })?;
                    self.page.has_rows_array = true;
                }
                "@odata.nextLink" | "@nextLink" => self.page.next_link = map.next_value()?,
                "@odata.deltaLink" | "@deltaLink" => self.page.delta_link = map.next_value()?,
                "error" => return Err(Error::custom("it holds an error under a success status")),
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

struct Rows<'a, 'de> {
    parser: &'a PageParser,
    batch: &'a mut Batch,
    values: Vec<Value<'de>>,
}

impl<'de> DeserializeSeed<'de> for Rows<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Rows<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> Result<(), A::Error> {
        while rows.next_element_seed(&mut self)?.is_some() {
            if self.batch.len() > MAX_ROWS {
                return Err(Error::custom(format_args!("a page has more than the limit of {MAX_ROWS} rows")));
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Rows<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for &mut Rows<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a row")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut row: A) -> Result<(), A::Error> {
        let Rows { parser, batch, values } = self;
        values.fill(Value::default());
        while let Some(Name(name)) = row.next_key()? {
            let token = row.next_value::<&RawValue>()?.get();
            if token.starts_with(['{', '[']) && nests_too_deep(token) {
                return Err(Error::custom(format_args!("a value nests deeper than the limit of {MAX_NESTING}")));
            }
            if let Some(slot) = parser.slots.get(&*name) {
                values[*slot] = Value::from_json(token);
            }
        }

        let deleted = !values[REMOVED].is_null()
            || values[CONTEXT].text().is_some_and(|context| context.ends_with("/$deletedEntity"));
        let id_slots: &[usize] = if deleted { &[KEY, ODATA_ID, parser.deleted_id] } else { &[KEY, ODATA_ID] };
        let id = id_slots.iter().find_map(|slot| guid_in(&values[*slot].text()?));
        let id = id.ok_or_else(|| Error::custom("a row has no GUID for its key"))?;
        let key = RowKey::new(id, parser.partition.and_then(|slot| values[slot].text()).as_deref());
        if deleted {
            batch.push_deletion(key);
        } else {
            let cells = values[COLUMNS..].as_chunks().0.iter().take(parser.columns);
            batch.push_row(key, values[ETAG], cells.map(|&[value, label, table]| Cell { value, label, table }));
        }
        Ok(())
    }
}

/// A bare GUID, or the one in a row's URL such as `…/accounts(<guid>)`.
fn guid_in(id: &str) -> Option<Uuid> {
    Uuid::try_parse(id).ok().or_else(|| {
        let key = id.rsplit_once('(')?.1;
        key.split([',', '=', '\'', ')']).find_map(|part| Uuid::try_parse(part).ok())
    })
}

/// Raw values escape serde_json's own depth limit, and whoever loads an export of them would hit theirs.
fn nests_too_deep(token: &str) -> bool {
    let mut depth = 0usize;
    let mut in_string = false;
    let mut bytes = token.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'\\', true) => drop(bytes.next()),
            (b'"', _) => in_string = !in_string,
            (b'{' | b'[', false) if depth == MAX_NESTING => return true,
            (b'{' | b'[', false) => depth += 1,
            (b'}' | b']', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}
