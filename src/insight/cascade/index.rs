//! Finding the cascade that a row belongs to.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Cascade;
use crate::model::Row;

/// One fetch's cascades, of which there can be thousands.
#[derive(Clone, Debug, Default)]
pub struct CascadeIndex {
    pub cascades: Vec<Cascade>,
    /// Indexes into `cascades` by column and JSON token.
    marked: BTreeMap<usize, HashMap<String, Vec<usize>>>,
}

impl CascadeIndex {
    pub fn new(cascades: Vec<Cascade>) -> Self {
        let mut marked: BTreeMap<usize, HashMap<String, Vec<usize>>> = BTreeMap::new();
        for (index, cascade) in cascades.iter().enumerate() {
            if let Some((column, value)) = cascade.mark() {
                marked.entry(column).or_default().entry(value.json().to_owned()).or_default().push(index);
            }
        }
        Self { cascades, marked }
    }

    /// The index of the strongest one that holds the row.
    pub fn holding(&self, row: Row<'_>) -> Option<usize> {
        if self.cascades.first()?.mark().is_none() {
            return Some(0);
        }
        let marked = self.marked.iter().filter_map(|(column, by_value)| by_value.get(row.cell(*column).value.json()));
        marked.flatten().copied().filter(|index| self.cascades[*index].holds(row)).min()
    }
}
