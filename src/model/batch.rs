//! The rows and deletions of one page, in the order in which they arrived.

use super::{Cell, Row, RowKey, Value};

/// Ends each row where several share one text. Like the separators within a row, no JSON token can hold it.
pub const ROW_SEPARATOR: u8 = 0x1d;

#[derive(Debug, Default)]
pub struct Batch {
    text: String,
    /// Each entry's key, and where its text ends. A deletion has no text.
    ends: Vec<(RowKey, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub struct BatchEntry<'a> {
    pub key: RowKey,
    /// `None` for a deletion.
    pub row: Option<Row<'a>>,
}

impl Batch {
    /// Empties it, and makes room for `bytes` of rows.
    pub fn reset(&mut self, bytes: usize) {
        self.text.clear();
        self.ends.clear();
        self.text.reserve(bytes);
    }

    pub fn push_row<'c>(&mut self, key: RowKey, etag: Value<'_>, cells: impl Iterator<Item = Cell<'c>>) {
        Row::write(&mut self.text, key.id, etag, cells);
        self.ends.push((key, self.text.len()));
    }

    pub fn push_deletion(&mut self, key: RowKey) {
        self.ends.push((key, self.text.len()));
    }

    /// Puts a deletion for each of some keys in the place of each deletion.
    pub fn replace_deletions<E>(
        &mut self,
        mut keys_for: impl FnMut(RowKey) -> Result<Vec<RowKey>, E>,
    ) -> Result<(), E> {
        let mut start = 0;
        for (key, end) in std::mem::take(&mut self.ends) {
            if std::mem::replace(&mut start, end) == end {
                self.ends.extend(keys_for(key)?.into_iter().map(|key| (key, end)));
            } else {
                self.ends.push((key, end));
            }
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn entries(&self) -> impl Iterator<Item = BatchEntry<'_>> {
        let mut start = 0;
        self.ends.iter().map(move |&(key, end)| {
            let text = &self.text[std::mem::replace(&mut start, end)..end];
            BatchEntry { key, row: (!text.is_empty()).then(|| Row::from_text(text)) }
        })
    }
}
