//! A table as its metadata describes it.

use serde::{Deserialize, Serialize};

pub const ENABLE_STEPS: &str = "To turn it on, open the table at make.powerapps.com, then Properties > Advanced \
    options > Track changes. That cannot be undone, so dvdelta never does it for you.";

pub const ENABLE_FNO_STEPS: &str = "For a finance and operations table: 1. allow row version change tracking (the \
    configuration key, every source table and the data entity); 2. make the table visible in Dataverse (Available \
    finance and operations entities); 3. turn on Track changes for it in Dataverse.";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub logical_name: String,
    pub schema_name: String,
    pub display_name: String,
    /// The table's name in Web API URLs.
    pub entity_set: String,
    /// The primary key column.
    pub key: String,
    pub primary_name: Option<String>,
    pub tracking: Tracking,
    pub kind: TableKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tracking {
    On,
    Off,
    /// Off, and it cannot be turned on.
    Locked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TableKind {
    Standard,
    Elastic,
    Virtual,
    FinanceAndOperations,
}

impl Tracking {
    pub fn word(self) -> &'static str {
        match self {
            Self::On => "on",
            Self::Off => "off",
            Self::Locked => "locked",
        }
    }
}

impl TableKind {
    /// Empty for a standard table.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Standard => "",
            Self::Elastic => "elastic",
            Self::Virtual => "virtual",
            Self::FinanceAndOperations => "F&O",
        }
    }
}

impl Table {
    /// A virtual table's provider need not give its rows one.
    pub fn may_lack_etags(&self) -> bool {
        matches!(self.kind, TableKind::Virtual | TableKind::FinanceAndOperations)
    }

    /// Why the table cannot be tracked, and what would change that.
    pub fn tracking_advice(&self) -> Option<&'static str> {
        match (self.tracking, self.kind) {
            (Tracking::On, _) => None,
            (_, TableKind::FinanceAndOperations) => Some(ENABLE_FNO_STEPS),
            (Tracking::Off, _) => Some(ENABLE_STEPS),
            (Tracking::Locked, _) => Some("The table's definition does not allow change tracking to be turned on."),
        }
    }
}
