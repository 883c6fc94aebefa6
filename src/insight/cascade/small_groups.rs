//! Groups that came back whole, but that point to a cause outside the fetched columns.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::candidates::Group;
use crate::model::text::count;
use crate::model::{Fetch, Tracker};

/// Many small groups in one column, or groups in a column on which nothing is joined.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SmallGroups {
    /// The tracker's name.
    pub table: String,
    pub fetch: u32,
    /// The Web API name of the column that groups most of the rows.
    pub column: String,
    pub groups: u64,
    /// The rows in them that came back with no sign of a write.
    pub changes: u64,
    #[serde(skip)]
    column_label: String,
}

impl SmallGroups {
    pub(super) fn of(tracker: &Tracker, fetch: &Fetch, parts: &[&Group]) -> Option<Self> {
        let rows = |groups: &[&Group]| groups.iter().map(|group| group.seen.tally.unchanged).sum::<u64>();
        let by_column = parts.iter().copied().into_group_map_by(|group| group.column);
        let (position, groups) = by_column.iter().max_by_key(|(column, groups)| (rows(groups), Reverse(**column)))?;
        let column = &tracker.layout.columns[*position];
        Some(Self {
            table: tracker.name.clone(),
            fetch: fetch.number,
            column: column.property.clone(),
            groups: groups.len() as u64,
            changes: rows(groups),
            column_label: column.display_name.clone(),
        })
    }

    pub fn sentence(&self) -> String {
        format!(
            "{} came back unchanged, in {} by {}. The cause is probably something that they share in a column which \
             is not fetched.",
            count(self.changes, "row"),
            count(self.groups, "whole group"),
            self.column_label
        )
    }
}
