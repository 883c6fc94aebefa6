//! Table and column definitions, as `assets/demo/tables.toml` gives them.

use std::collections::BTreeMap;

use serde::Deserialize;

pub const SYSTEM_COLUMNS: [&str; 5] = ["createdon", "modifiedon", "modifiedby", "modifiedonbehalfby", "versionnumber"];

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub enum Kind {
    #[default]
    String,
    Memo,
    Lookup,
    Customer,
    Owner,
    Uniqueidentifier,
    Boolean,
    Integer,
    BigInt,
    Money,
    Decimal,
    Double,
    Picklist,
    State,
    Status,
    MultiSelectPicklist,
    Date,
    DateTime,
    EntityName,
    File,
    Image,
    Virtual,
}

impl Kind {
    pub fn is_lookup(self) -> bool {
        matches!(self, Self::Lookup | Self::Customer | Self::Owner)
    }

    pub fn is_guid(self) -> bool {
        self.is_lookup() || matches!(self, Self::Uniqueidentifier | Self::File)
    }

    pub fn is_choice(self) -> bool {
        matches!(self, Self::Picklist | Self::State | Self::Status)
    }

    pub fn is_fractional(self) -> bool {
        matches!(self, Self::Money | Self::Decimal | Self::Double)
    }

    pub fn is_number(self) -> bool {
        self.is_fractional() || matches!(self, Self::Integer | Self::BigInt)
    }

    pub fn is_quoted(self) -> bool {
        !(self.is_number() || self.is_choice() || self == Self::Boolean)
    }
}

/// The numbers are the metadata's `SourceType`.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
pub enum Source {
    #[default]
    Stored = 0,
    Rollup = 2,
    Formula = 3,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Column {
    pub schema: String,
    pub label: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub options: Vec<(i64, String)>,
    pub targets: Vec<String>,
    pub source: Source,
    pub secured: bool,
    /// The value belongs to one row: experiments neither copy nor change it.
    pub unique: bool,
    pub of: Option<String>,
    #[serde(skip)]
    pub name: String,
    /// The name in the Web API.
    #[serde(skip)]
    pub property: String,
}

impl Column {
    pub fn named(mut self) -> Self {
        self.name = self.schema.to_lowercase();
        self.property = if self.kind.is_lookup() { format!("_{}_value", self.name) } else { self.name.clone() };
        self
    }

    pub fn is_system(&self) -> bool {
        SYSTEM_COLUMNS.contains(&self.name.as_str())
    }
}

#[derive(Clone, Default, Deserialize, PartialEq)]
pub enum Storage {
    #[default]
    Standard,
    Elastic,
    /// A finance and operations data entity, seen as a virtual table.
    Operations {
        entity_id: u32,
        external_name: String,
    },
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
pub enum Shape {
    #[default]
    Ordinary,
    /// Its key is `activityid`.
    Activity,
    /// The links of a many-to-many relationship, with no name, no dates and no writer.
    Intersect,
}

/// A table that a finance and operations entity joins.
#[derive(Clone, Deserialize)]
pub struct Join {
    pub on: Vec<String>,
    pub rows: BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Definition {
    pub schema: String,
    pub label: String,
    pub set: String,
    pub name_column: String,
    pub storage: Storage,
    pub shape: Shape,
    /// On unless the file says otherwise.
    pub tracked: Option<bool>,
    pub locked: bool,
    pub private: bool,
    /// Its rows are components of solutions.
    pub solution_aware: bool,
    pub audited: bool,
    pub edits: Vec<String>,
    pub new_names: Vec<String>,
    pub columns: Vec<Column>,
    pub joins: BTreeMap<String, Join>,
}

impl Definition {
    pub fn is_tracked(&self) -> bool {
        self.tracked.unwrap_or(true)
    }

    pub fn is_operations(&self) -> bool {
        matches!(self.storage, Storage::Operations { .. })
    }

    pub fn is_intersect(&self) -> bool {
        self.shape == Shape::Intersect
    }

    pub fn key_schema(&self) -> String {
        if self.shape == Shape::Activity { "ActivityId".to_owned() } else { format!("{}Id", self.schema) }
    }

    pub fn key_name(&self) -> String {
        self.key_schema().to_lowercase()
    }

    pub fn is_elastic(&self) -> bool {
        self.storage == Storage::Elastic
    }
}
