//! The edited row that sent other rows back.

use itertools::Itertools;
use serde::Serialize;
use uuid::Uuid;

use crate::insight::{Mask, Private};
use crate::model::{Change, Kind, Tracker, TrackerId, Version, text};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SourceRow {
    /// The tracker's name.
    pub table: String,
    pub id: Uuid,
    #[serde(skip)]
    pub change: (TrackerId, Version),
    #[serde(skip)]
    table_label: String,
    #[serde(skip)]
    name: Private,
    /// "was edited (Description)".
    #[serde(skip)]
    fate: String,
}

impl SourceRow {
    pub fn of(tracker: &Tracker, change: &Change) -> Self {
        let columns = change.differing.iter().filter_map(|position| tracker.layout.columns.get(position));
        let edited = columns.filter(|column| !column.is_bookkeeping()).map(|it| it.display_name.as_str()).collect_vec();
        let name = change.name(&tracker.layout);
        Self {
            table: tracker.name.clone(),
            id: change.id,
            change: (tracker.id, change.version),
            table_label: tracker.label(),
            name: name.map_or_else(|| Private::new("Row", &change.id.to_string()), |name| Private::new("Name", &name)),
            fate: match change.kind {
                Kind::Deleted => "was deleted".to_owned(),
                _ if edited.is_empty() => "was saved".to_owned(),
                _ => format!("was edited ({})", text::few(&edited)),
            },
        }
    }

    /// "Customer group Gold was edited (Description)".
    pub fn in_words(&self, mask: &Mask) -> String {
        format!("{} {} {}", self.table_label, mask.show(&self.name), self.fate)
    }
}
