//! A column as its metadata describes it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub logical_name: String,
    pub schema_name: String,
    pub display_name: String,
    /// The name in `$select` and in rows: `_ownerid_value` for the lookup `ownerid`.
    pub property: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
    pub computed: Option<Computed>,
    pub secured: bool,
    /// Labels from metadata, for rows that arrive without their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Choice>,
    /// The table lost this column after the baseline. It keeps its place in stored rows, and is no longer fetched.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dropped: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub value: i64,
    pub label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ColumnType {
    Text,
    Number,
    Money,
    YesNo,
    Choice,
    MultiSelect,
    Date,
    Guid,
    Lookup,
    /// The id of a file, not its content.
    File,
    /// An image's bytes or a whole file, as base64.
    Content,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Computed {
    Calculated,
    Rollup,
    Formula,
}

impl ColumnType {
    pub fn word(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Number => "number",
            Self::Money => "money",
            Self::YesNo => "yes/no",
            Self::Choice => "choice",
            Self::MultiSelect => "multi-select",
            Self::Date => "date",
            Self::Guid => "GUID",
            Self::Lookup => "lookup",
            Self::File => "file",
            Self::Content => "content",
            Self::Other => "other",
        }
    }
}

impl Computed {
    pub fn word(self) -> &'static str {
        match self {
            Self::Calculated => "calculated",
            Self::Rollup => "rollup",
            Self::Formula => "formula",
        }
    }
}

impl Column {
    /// Whether every write changes this column, so that comparing it would leave no row unchanged.
    pub fn is_bookkeeping(&self) -> bool {
        Self::is_bookkeeping_name(&self.logical_name)
    }

    pub(super) fn is_bookkeeping_name(logical_name: &str) -> bool {
        matches!(logical_name, "modifiedon" | "modifiedby" | "modifiedonbehalfby" | "versionnumber")
    }

    /// Whether it names the F&O company (legal entity) of its row.
    pub fn is_company(&self) -> bool {
        self.logical_name == "mserp_dataareaid"
    }

    /// Files and images are fetched only when asked for by name.
    pub fn is_among_all(&self) -> bool {
        !matches!(self.kind, ColumnType::Content | ColumnType::File)
    }

    /// "formula", "secured" and the like: what makes this column's values behave unusually.
    pub fn marks(&self) -> String {
        self.computed.map(Computed::word).into_iter().chain(self.secured.then_some("secured")).join(", ")
    }

    /// The metadata's label for one choice value, or for a comma-separated set of them.
    pub fn choice_label(&self, values: &str) -> Option<String> {
        let label = |value: &str| {
            let value: i64 = value.trim().parse().ok()?;
            self.choices.iter().find(|choice| choice.value == value).map(|choice| choice.label.as_str())
        };
        Some(values.split(',').map(label).collect::<Option<Vec<_>>>()?.join("; "))
    }
}
