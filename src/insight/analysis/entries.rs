//! The entries of the lists in the insights' JSON.

use jiff::Timestamp;
use serde::Serialize;
use uuid::Uuid;

use crate::insight::Private;

/// A number of one tracker's changes that have something in common.
#[derive(Clone, Debug, Serialize)]
pub struct Counted<T> {
    pub table: String,
    #[serde(flatten)]
    pub subject: T,
    pub changes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct FetchShare {
    pub fetch: u32,
    pub fetched_at: Timestamp,
    pub unchanged: u64,
    pub percent_unchanged: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct InFetch {
    pub fetch: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct ColumnName {
    pub column: String,
    #[serde(skip)]
    pub is_bookkeeping: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ColumnNames {
    pub columns: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ReturningRow {
    pub id: Uuid,
    pub name: Option<Private>,
    pub unchanged: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Modifier {
    pub user: Uuid,
    pub name: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Writes {
    pub by: Option<Private>,
    /// Who really made the calls, under impersonation.
    pub caller: Option<Private>,
    pub application: bool,
    pub columns: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Because {
    pub because: PollMiss,
}

/// Why a poll for a newer `modifiedon` would not have found a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PollMiss {
    Deleted,
    /// Than the newest that was known before the fetch.
    NotNewer,
    NoModifiedon,
}

impl PollMiss {
    pub fn words(self) -> &'static str {
        match self {
            Self::Deleted => "deletions",
            Self::NotNewer => "rows whose modifiedon is not newer",
            Self::NoModifiedon => "rows with no modifiedon",
        }
    }
}
