//! What the service told of the things that listen to a table, write to it, or ran at the time.
//!
//! Definitions can hold secrets, so nothing here has room for more than names, columns and times.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Layout;

/// What a session's changes leave open.
#[derive(Clone, Debug, Default)]
pub struct Question {
    pub tables: Vec<TableQuestion>,
    /// The times for which to ask what ran.
    pub periods: Vec<Period>,
    /// The writers, of whom to ask which are applications.
    pub users: Vec<Uuid>,
}

#[derive(Clone, Debug)]
pub struct TableQuestion {
    pub layout: Arc<Layout>,
    /// When its changes were made.
    pub period: Period,
    /// Each row's id and name, newest first.
    pub deleted: Vec<(Uuid, Option<String>)>,
    /// The same for rows that came back with no earlier copy.
    pub without_copy: Vec<(Uuid, Option<String>)>,
}

/// Every `table` and `column` here is a logical name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Causes {
    /// `None` until the service has been asked.
    pub asked_at: Option<Timestamp>,
    pub tables: BTreeSet<String>,
    pub listeners: Vec<Listener>,
    pub possible_writers: Vec<PossibleWriter>,
    pub relationships: Vec<Relationship>,
    pub runs: Vec<Run>,
    pub audit: Vec<AuditedWrite>,
    pub application_users: BTreeSet<Uuid>,
    pub gaps: Vec<Gap>,
}

/// A kind of thing that a customizer sets up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Automation {
    Plugin,
    Webhook,
    ServiceBus,
    /// A webhook or a Service Bus endpoint, where the service would not say which.
    Endpoint,
    Workflow,
    Flow,
    DualWrite,
}

/// Something that runs when a table is written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listener {
    pub table: String,
    pub kind: Automation,
    pub name: String,
    pub on: Triggers,
    /// The columns whose update sets it off. Empty for any column.
    pub columns: Vec<String>,
    /// It has a further condition, such as a row filter, that dvdelta does not evaluate.
    pub conditional: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Triggers {
    pub create: bool,
    pub update: bool,
    pub delete: bool,
}

/// A flow or a map whose definition writes these columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PossibleWriter {
    pub table: String,
    pub kind: Automation,
    pub name: String,
    pub columns: Vec<String>,
    pub only_in_new_rows: bool,
}

/// What Dataverse does to the rows of `table` when the row that `column` looks up is assigned or deleted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relationship {
    pub table: String,
    pub column: String,
    pub parent: String,
    pub behaviours: Vec<Behaviour>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Behaviour {
    Assign,
    Delete,
    RemoveLink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Period {
    pub from: Timestamp,
    pub to: Timestamp,
}

/// Jobs of one name that ran in one period.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub kind: RunKind,
    pub name: String,
    pub table: Option<String>,
    #[serde(flatten)]
    pub period: Period,
    pub times: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunKind {
    Import,
    BulkDeletion,
    SolutionImport,
    Rollup,
    Cascade,
    Job,
}

/// An audit entry for a row that was deleted, or that had no earlier copy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditedWrite {
    pub table: String,
    pub id: Uuid,
    pub name: Option<String>,
    pub at: Option<Timestamp>,
    pub by: Option<String>,
    pub deleted: bool,
    pub earlier: Vec<EarlierValue>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlierValue {
    pub column: String,
    pub value: Option<String>,
}

/// A source that gave no answer, or only part of one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gap {
    pub source: Source,
    pub why: Why,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Steps,
    Endpoints,
    Workflows,
    FlowTriggers,
    Flows,
    DualWrite,
    Relationships,
    Jobs,
    Imports,
    BulkDeletions,
    Solutions,
    Audit,
    Users,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Why {
    /// With the privilege that is lacking, where that is known.
    Forbidden(Option<String>),
    NotInstalled,
    /// With the HTTP status, if an answer came.
    Failed(Option<u16>),
    /// Only this many entries were read.
    CutShort(u64),
}

impl Causes {
    /// The key under which a session keeps it.
    pub const DOCUMENT: &str = "causes";

    /// Adds what was learnt earlier of other tables and times, and from sources that have now refused.
    pub fn keep_earlier(&mut self, earlier: Self) {
        let Self { tables, gaps, .. } = &*self;
        let failed = |source| gaps.iter().any(|gap| gap.source == source && !matches!(gap.why, Why::CutShort(_)));
        let stands = |table: &String, source| !tables.contains(table) || failed(source);
        let Self { mut listeners, mut possible_writers, mut relationships, mut runs, mut audit, .. } = earlier;
        listeners.retain(|old| stands(&old.table, old.kind.source()));
        listeners.retain(|old| !self.listeners.iter().any(|new| new.table == old.table && new.name == old.name));
        possible_writers.retain(|old| stands(&old.table, old.kind.source()) && !self.possible_writers.contains(old));
        relationships.retain(|old| stands(&old.table, Source::Relationships) && !self.relationships.contains(old));
        // The service forgets jobs and audit entries in time.
        runs.retain(|old| !self.runs.iter().any(|new| new.name == old.name && new.period.overlaps(old.period)));
        let audited: BTreeSet<_> = self.audit.iter().map(|new| (new.id, new.at)).collect();
        audit.retain(|old| !audited.contains(&(old.id, old.at)));

        self.listeners.extend(listeners);
        self.possible_writers.extend(possible_writers);
        self.relationships.extend(relationships);
        self.runs.extend(runs);
        self.audit.extend(audit);
        self.tables.extend(earlier.tables);
        self.application_users.extend(earlier.application_users);
    }
}

impl Automation {
    pub fn word(self) -> &'static str {
        match self {
            Self::Plugin => "plug-in step",
            Self::Webhook => "webhook",
            Self::ServiceBus => "Service Bus step",
            Self::Endpoint => "endpoint step",
            Self::Workflow => "workflow",
            Self::Flow => "flow",
            Self::DualWrite => "dual-write map",
        }
    }

    fn source(self) -> Source {
        match self {
            Self::Plugin | Self::Webhook | Self::ServiceBus | Self::Endpoint => Source::Steps,
            Self::Workflow => Source::Workflows,
            Self::Flow => Source::Flows,
            Self::DualWrite => Source::DualWrite,
        }
    }
}

impl Listener {
    pub fn fires_on_every_update(&self) -> bool {
        self.on.update && self.columns.is_empty()
    }
}

impl AuditedWrite {
    /// "Phone was 555-0100; Fax was null". `show` gives the words for a value.
    pub fn earlier_in_words(&self, layout: &Layout, show: impl Fn(&str) -> String) -> String {
        let words = self.earlier.iter().map(|EarlierValue { column, value }| {
            let name = layout.position(column).map_or(column, |position| &layout.columns[position].display_name);
            format!("{name} was {}", value.as_deref().map_or_else(|| "null".to_owned(), &show))
        });
        words.format("; ").to_string()
    }
}

impl Period {
    /// In order, with those that overlap made one.
    pub fn merged(periods: impl Iterator<Item = Self>) -> impl Iterator<Item = Self> {
        periods.sorted().coalesce(|a, b| if a.overlaps(b) { Ok(a.joined(b)) } else { Err((a, b)) })
    }
    pub fn overlaps(self, other: Self) -> bool {
        self.from <= other.to && other.from <= self.to
    }

    pub fn joined(self, other: Self) -> Self {
        Self { from: self.from.min(other.from), to: self.to.max(other.to) }
    }

    pub fn widened(self, by: jiff::SignedDuration) -> Self {
        Self { from: self.from.checked_sub(by).unwrap_or(self.from), to: self.to.checked_add(by).unwrap_or(self.to) }
    }
}

impl RunKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Import => "import",
            Self::BulkDeletion => "bulk deletion",
            Self::SolutionImport => "solution import",
            Self::Rollup => "rollup job",
            Self::Cascade => "cascade job",
            Self::Job => "system job",
        }
    }
}

impl Source {
    fn words(self) -> &'static str {
        match self {
            Self::Steps => "Plug-in, webhook and Service Bus steps",
            Self::Endpoints => "The kinds of service endpoints",
            Self::Workflows => "Classic workflows",
            Self::FlowTriggers => "The triggers of cloud flows",
            Self::Flows => "The definitions of cloud flows",
            Self::DualWrite => "Dual-write maps",
            Self::Relationships => "Relationships",
            Self::Jobs => "System jobs",
            Self::Imports => "Data imports",
            Self::BulkDeletions => "Bulk deletions",
            Self::Solutions => "Solution imports",
            Self::Audit => "Audit entries",
            Self::Users => "Application users",
        }
    }

    /// For a refusal that names none.
    pub fn privilege(self) -> Option<&'static str> {
        match self {
            Self::Steps => Some("prvReadSdkMessageProcessingStep"),
            Self::Endpoints => Some("prvReadServiceEndpoint"),
            Self::Workflows | Self::Flows => Some("prvReadWorkflow"),
            Self::Jobs => Some("prvReadAsyncOperation"),
            Self::Imports => Some("prvReadImportFile"),
            Self::Audit => Some("prvReadAuditSummary"),
            _ => None,
        }
    }
}

impl Gap {
    pub fn sentence(&self) -> String {
        let what = self.source.words();
        match &self.why {
            Why::Forbidden(Some(privilege)) => format!("{what} were refused: the user lacks {privilege}."),
            Why::Forbidden(None) => format!("{what} were refused: the user needs the Read privilege on their table."),
            Why::NotInstalled => format!("{what} were not read: the environment has no such table."),
            Why::Failed(Some(status)) => format!("{what} were not read: the service answered HTTP {status}."),
            Why::Failed(None) => format!("{what} were not read: the answer was not understood."),
            Why::CutShort(read) => format!("{what} were read only up to {} entries.", super::text::grouped(*read)),
        }
    }
}
