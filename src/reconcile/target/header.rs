//! Recognising the table's columns among a file's headings, and so the header among its first lines.

use std::collections::HashMap;

use crate::model::Layout;
use crate::model::names::{self, Named};
use crate::reconcile::Options;
use crate::reconcile::comparer::has_labels;

/// A title, a date and some remarks may stand above the header.
pub const LINES_SEARCHED: usize = 50;

/// How well a heading names a column. Less is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(usize);

/// Every name by which a heading can mean a column, without case, spaces or punctuation.
pub struct Names {
    /// The column's position, or `None` for the primary key. Several columns can share a name.
    columns: HashMap<String, Vec<(Rank, Option<usize>)>>,
    mapped: Vec<String>,
    pub key: String,
    pub table: Vec<String>,
}

impl Names {
    pub fn new(layout: &Layout, options: &Options) -> Self {
        let mut columns: HashMap<String, Vec<_>> = HashMap::new();
        let mut add =
            |name: &str, rank, position| columns.entry(simplified(name)).or_default().push((Rank(rank), position));
        let table = &layout.table;
        add(&table.key, 0, None);
        add("id", 4, None);
        // As Dynamics 365 heads the id when it exports to Excel.
        add(&format!("(Do Not Modify) {}", table.display_name), 4, None);
        for (position, column) in layout.columns.iter().enumerate().filter(|(_, column)| !column.dropped) {
            for (rank, name) in column.names().into_iter().enumerate() {
                add(name, rank, Some(position));
            }
            if has_labels(column.kind) {
                add(&format!("{}name", column.logical_name), 5, Some(position));
            }
        }
        columns.remove("");
        let mapped = options.map.iter().map(|mapping| simplified(&mapping.theirs)).collect();
        Self { columns, mapped, key: table.key.clone(), table: table.names().map(simplified).into() }
    }

    /// The one column that a heading names.
    pub fn find(&self, heading: &str) -> Option<(Rank, Option<usize>)> {
        let candidates = self.columns.get(&simplified(heading)).filter(|_| !is_annotation(heading))?;
        let best = *candidates.iter().min()?;
        candidates.iter().all(|other| other.0 > best.0 || *other == best).then_some(best)
    }

    /// More is likelier to be the header: first by the names that are known, then by the cells that are filled.
    pub fn score<'a>(&self, cells: impl Iterator<Item = &'a str>) -> (usize, usize) {
        let filled: Vec<&str> = cells.filter(|cell| !cell.trim().is_empty()).collect();
        let is_known = |cell: &&&str| self.find(cell).is_some() || self.mapped.contains(&simplified(cell));
        (filled.iter().filter(is_known).count(), filled.len())
    }
}

/// A heading without the quotes, brackets and padding around it.
pub fn heading(cell: &str) -> String {
    names::tidy(cell).to_owned()
}

/// Whether this column only says more about another, as `ownerid@label` and `@odata.etag` do.
pub fn is_annotation(heading: &str) -> bool {
    heading.contains('@')
}

pub fn simplified(name: &str) -> String {
    name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
