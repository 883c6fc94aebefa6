//! What one Service Bus or webhook message says about a row.

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Column, Layout, User};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// The table's logical name.
    pub table: String,
    pub id: Uuid,
    /// By the service's clock.
    pub at: Timestamp,
    /// `Create`, `Update`, `Delete` and so on.
    pub message: String,
    pub user: Option<User>,
    /// The logical names of the written columns. `None` where the message lost its parameters for being too large.
    pub columns: Option<Vec<String>>,
    /// The `modifiedon` that it wrote, which ties it to a row's version whatever the local clock says.
    pub modified: Option<Timestamp>,
}

impl Event {
    /// False for reads, sharing and custom actions, which need not make a new version of the row.
    pub fn is_write(&self) -> bool {
        ["Create", "Update", "Upsert", "Delete", "Assign", "Merge", "SetState", "SetStateDynamicEntity"]
            .iter()
            .any(|write| write.eq_ignore_ascii_case(&self.message))
    }

    /// The written columns, less the key and those that every write sets.
    pub fn written(&self, layout: &Layout) -> impl Iterator<Item = &str> {
        let is_telling = |name: &&str| *name != layout.table.key && !Column::is_bookkeeping_name(name);
        self.columns.iter().flatten().map(String::as_str).filter(is_telling)
    }

    /// "Update by Dana Ruiz wrote Phone, fax (not fetched)".
    pub fn in_words(&self, layout: &Layout) -> String {
        let by = self.user.as_ref().map(|user| format!(" by {}", user.label())).unwrap_or_default();
        let name = |name: &str| match layout.position(name) {
            Some(position) => layout.columns[position].display_name.clone(),
            None => format!("{name} (not fetched)"),
        };
        let what = match self.written(layout).map(name).join(", ") {
            _ if !matches!(self.message.as_str(), "Create" | "Update") && self.columns.is_none() => String::new(),
            _ if self.columns.is_none() => "; the message does not list its columns".to_owned(),
            written if written.is_empty() => " wrote no column but those that every write sets".to_owned(),
            written => format!(" wrote {written}"),
        };
        format!("{}{by}{what}", self.message)
    }
}
