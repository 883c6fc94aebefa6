//! A row as dvdelta holds it: the service's JSON tokens by position, without their names.
//!
//! The text is `id RS etag RS cell RS cell…`, and a cell is `value [US label [US table]]`. JSON tokens cannot hold
//! these control characters, so nothing needs escaping, and a search can run over the text as it is.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashSet;

use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::field_splitter::FieldSplitter;
use super::{Column, ColumnSet, Layout, Table, TableKind, Value, same_value};

const CELL_SEPARATOR: u8 = 0x1e;
const REPLACED_SEPARATOR: u8 = 0x1c;
/// Past this, looking the earlier row up costs less than storing its cells twice.
const REPLACED_BYTES: usize = 2048;
const PART_SEPARATOR: u8 = 0x1f;
const ID_LENGTH: usize = 36;

/// The number of one stored copy of a row, or of one deletion. Each tracker counts its own from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u32);

impl Version {
    pub const FIRST: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A row's identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowKey {
    pub id: Uuid,
    /// A digest of an elastic row's `partitionid`, else 0.
    pub partition: u64,
}

/// The order of the bytes. Comparing them as numbers is several times quicker.
impl Ord for RowKey {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (self.id.as_u128(), self.partition).cmp(&(other.id.as_u128(), other.partition))
    }
}

impl PartialOrd for RowKey {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl RowKey {
    pub fn new(id: Uuid, partition: Option<&str>) -> Self {
        let digest = |name| Sha256::digest(name).iter().take(8).fold(0, |sum, byte| sum << 8 | u64::from(*byte));
        Self { id, partition: partition.map_or(0, digest) }
    }

    /// A key without a partition, as an elastic deletion may come, stands for every partition.
    pub fn is_among(self, keys: &HashSet<Self>) -> bool {
        !keys.is_empty() && (keys.contains(&self) || keys.contains(&Self { partition: 0, ..self }))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell<'a> {
    pub value: Value<'a>,
    /// The formatted value. It is shown and never compared.
    pub label: Value<'a>,
    /// The table that a lookup points to.
    pub table: Value<'a>,
}

impl<'a> Cell<'a> {
    fn read(text: &'a str) -> Self {
        Self::take(&mut parts(text)).unwrap_or_default()
    }

    #[inline]
    fn take(parts: &mut FieldSplitter<'a>) -> Option<Self> {
        let value = Value::from_json(parts.next()?);
        let mut next = || parts.next_after(PART_SEPARATOR).map(Value::from_json).unwrap_or_default();
        Some(Self { value, label: next(), table: next() })
    }

    /// The service's label, else the metadata's.
    pub fn label_in(self, column: &Column) -> Option<Cow<'a, str>> {
        self.label.text().or_else(|| {
            let values = self.value.text().filter(|_| !column.choices.is_empty())?;
            column.choice_label(&values).map(Cow::Owned)
        })
    }

    /// What a person would call this value. `None` for null.
    pub fn shown_in(self, column: &Column) -> Option<Cow<'a, str>> {
        let value = self.value.text()?;
        Some(self.label_in(column).unwrap_or(value))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row<'a>(&'a str);

impl<'a> Row<'a> {
    /// `text` must come from [`Row::as_text`].
    pub fn from_text(text: &'a str) -> Self {
        Self(text)
    }

    pub fn as_text(self) -> &'a str {
        self.0
    }

    pub(super) fn write<'c>(out: &mut String, id: Uuid, etag: Value<'_>, cells: impl Iterator<Item = Cell<'c>>) {
        out.push_str(id.hyphenated().encode_lower(&mut Uuid::encode_buffer()));
        out.push(CELL_SEPARATOR.into());
        out.push_str(etag.token());
        for cell in cells {
            out.push(CELL_SEPARATOR.into());
            out.push_str(cell.value.token());
            if !(cell.label.is_null() && cell.table.is_null()) {
                out.push(PART_SEPARATOR.into());
                out.push_str(cell.label.token());
            }
            if !cell.table.is_null() {
                out.push(PART_SEPARATOR.into());
                out.push_str(cell.table.token());
            }
        }
    }

    /// A lower-case GUID.
    pub fn id(self) -> &'a str {
        self.0.get(..ID_LENGTH).unwrap_or_default()
    }

    pub fn etag(self) -> Value<'a> {
        Value::from_json(whole_cells(self.0).nth(1).unwrap_or_default())
    }

    fn cell_texts(self) -> impl Iterator<Item = &'a str> {
        whole_cells(self.0).skip(2)
    }

    /// One for each column of the layout.
    pub fn cells(self) -> impl Iterator<Item = Cell<'a>> {
        let mut parts = parts(self.0);
        let _id_and_etag = parts.nth(1);
        std::iter::from_fn(move || Cell::take(&mut parts))
    }

    /// The cells of some columns, which must be in ascending order. The others are not decoded.
    pub fn cells_at(self, columns: impl Iterator<Item = usize>) -> impl Iterator<Item = Cell<'a>> {
        let mut texts = self.cell_texts();
        let mut next = 0;
        columns.map_while(move |column| texts.nth(column - std::mem::replace(&mut next, column + 1)).map(Cell::read))
    }

    /// Walks the row up to that column, so use [`Row::cells`] for many.
    pub fn cell(self, column: usize) -> Cell<'a> {
        self.cell_texts().nth(column).map(Cell::read).unwrap_or_default()
    }

    /// What to store after a newer row: `FS cell RS cell…`, this row's cells in the columns that differ. It spares
    /// an export one scattered read for each change. Empty where there are none, or where they are long.
    pub fn replaced_cells(self, differing: &ColumnSet) -> String {
        let mut replaced = String::new();
        for (_, cell) in self.cell_texts().enumerate().filter(|(position, _)| differing.contains(*position)) {
            if replaced.len() + cell.len() > REPLACED_BYTES {
                return String::new();
            }
            replaced.push(if replaced.is_empty() { REPLACED_SEPARATOR } else { CELL_SEPARATOR }.into());
            replaced.push_str(cell);
        }
        replaced
    }

    /// The columns in which `newer` has another value.
    pub fn differing(self, newer: Row<'_>, layout: &Layout) -> ColumnSet {
        let mut differing = ColumnSet::empty(layout.columns.len());
        for (position, ((old, new), column)) in
            self.cell_texts().zip(newer.cell_texts()).zip(&layout.columns).enumerate()
        {
            if old != new && !column.dropped && !same_value(column.kind, Cell::read(old).value, Cell::read(new).value) {
                differing.set(position, true);
            }
        }
        differing
    }
}

/// What a version holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored<'a> {
    Row(Row<'a>),
    /// Written as `id US version`, where the version holds the last known values, or is left out.
    Deletion {
        id: &'a str,
        last_known: Option<Version>,
    },
}

impl<'a> Stored<'a> {
    pub fn read(text: &'a str) -> Self {
        match text.split_at_checked(ID_LENGTH) {
            Some((id, rest)) if Self::is_deletion(text.as_bytes()) => {
                Self::Deletion { id, last_known: rest[1..].parse().ok().map(Version) }
            }
            _ => Self::Row(Row(memchr::memchr(REPLACED_SEPARATOR, text.as_bytes()).map_or(text, |end| &text[..end]))),
        }
    }

    /// The text of the earlier row as far as [`Row::replaced_cells`] kept it: its other cells are null.
    pub fn replaced_row(text: &str, differing: &ColumnSet) -> Option<String> {
        let (row, replaced) = text.split_at(memchr::memrchr(REPLACED_SEPARATOR, text.as_bytes())?);
        let mut earlier = String::with_capacity(ID_LENGTH + replaced.len() + differing.as_bytes().len() * 8 + 1);
        earlier.push_str(Row(row).id());
        // The etag's place comes before the first column's.
        let mut separators = 0;
        for (position, cell) in differing.iter().zip(whole_cells(&replaced[1..])) {
            earlier.extend(std::iter::repeat_n(char::from(CELL_SEPARATOR), position + 2 - separators));
            earlier.push_str(cell);
            separators = position + 2;
        }
        Some(earlier)
    }

    pub fn is_deletion(text: &[u8]) -> bool {
        text.get(ID_LENGTH) == Some(&PART_SEPARATOR)
    }

    pub fn deletion_text(id: Uuid, last_known: Option<Version>) -> String {
        let version = last_known.map(|Version(number)| number.to_string()).unwrap_or_default();
        format!("{id}{}{version}", char::from(PART_SEPARATOR))
    }

    pub fn id(self) -> &'a str {
        match self {
            Self::Row(row) => row.id(),
            Self::Deletion { id, .. } => id,
        }
    }
}

/// The RecId that an F&O row's GUID likely encodes: its last eight bytes, little-endian.
pub fn rec_id(table: &Table, id: Uuid) -> Option<i64> {
    let (_, second, third, last) = id.as_fields();
    (table.kind == TableKind::FinanceAndOperations && second == 0 && third == 0).then(|| i64::from_le_bytes(*last))
}

fn whole_cells(text: &str) -> FieldSplitter<'_> {
    FieldSplitter::new(text, [CELL_SEPARATOR; 2])
}

fn parts(text: &str) -> FieldSplitter<'_> {
    FieldSplitter::new(text, [CELL_SEPARATOR, PART_SEPARATOR])
}
