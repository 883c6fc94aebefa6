//! The options that several commands take.

use std::path::PathBuf;

use clap::Args;

use crate::export::OutputFormat;
use crate::filter::Filter;
use crate::model::{Kind, KindSet, names};
use crate::problem::Problem;
use crate::query::{Query, Scope};

#[derive(Debug, Args)]
pub struct Env {
    /// The environment's address, or a profile's name
    #[arg(long = "env", id = "env", value_name = "URL")]
    pub name: Option<String>,
}

#[derive(Debug, Args)]
pub struct SessionFile {
    /// The session file
    #[arg(long = "session", id = "session", value_name = "FILE", value_parser = path)]
    pub path: PathBuf,
}

#[derive(Debug, Args)]
pub struct Trackers {
    #[command(flatten)]
    pub session: SessionFile,
    /// A tracker's name [default: all active trackers]
    #[arg(long, value_name = "T")]
    pub table: Option<String>,
}

#[derive(Debug, Args)]
pub struct Fetching {
    #[command(flatten)]
    pub trackers: Trackers,
    #[command(flatten)]
    pub env: Env,
    /// Go on from someone else's fetches, though they may have seen other rows or values
    #[arg(long)]
    pub accept_user: bool,
}

#[derive(Debug, Args)]
pub struct Format {
    /// How to print the rows
    #[arg(long = "format", id = "format", value_name = "FORMAT", value_enum, default_value_t, ignore_case = true)]
    pub listing: OutputFormat,
}

#[derive(Debug, Args)]
pub struct Only {
    /// Only changes of these kinds
    #[arg(long, value_name = "KIND,...", value_enum, value_delimiter = ',', ignore_case = true)]
    only: Vec<Kind>,
}

impl Only {
    pub fn kinds(&self) -> KindSet {
        if self.only.is_empty() { KindSet::ALL } else { self.only.iter().copied().collect() }
    }
}

#[derive(Debug, Args)]
pub struct Output {
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub only: Only,
}

#[derive(Debug, Args)]
pub struct Where {
    /// Only what matches, such as "kind = unchanged and by = 'ERP Sync'", or holds this text
    #[arg(long = "where", id = "where", value_name = "FILTER", allow_hyphen_values = true)]
    text: Option<String>,
}

impl Where {
    pub fn is_given(&self) -> bool {
        self.text.is_some()
    }

    pub fn parsed(&self) -> Result<Filter, Problem> {
        let text = self.text.as_deref().unwrap_or_default();
        Filter::parse(text).map_err(|error| error.into_problem(text))
    }

    pub fn applied_to(&self, query: Query) -> Result<Query, Problem> {
        let filter = self.parsed()?;
        query.filtered(&filter).map_err(|error| error.into_problem(filter.text()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FetchChoice {
    All,
    One(u32),
}

impl FetchChoice {
    pub fn parse(typed: &str) -> Result<Self, &'static str> {
        if typed.trim().eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        typed.trim().parse().map(Self::One).or(Err("give a fetch's number, or all"))
    }

    pub fn scope(self) -> Scope {
        match self {
            Self::All => Scope::All,
            Self::One(number) => Scope::Fetches(number..=number),
        }
    }
}

/// The changes of some fetches, or a snapshot.
#[derive(Debug, Args)]
pub struct Extent {
    /// Only this fetch [default: all]
    #[arg(long, value_name = "N", value_parser = FetchChoice::parse)]
    fetch: Option<FetchChoice>,
    /// Every row as known after the fetch, instead of changes
    #[arg(long, conflicts_with = "only")]
    snapshot: bool,
    #[command(flatten)]
    pub only: Only,
}

impl Extent {
    pub fn scope(&self) -> Scope {
        match self.fetch.unwrap_or(FetchChoice::All) {
            FetchChoice::All if self.snapshot => Scope::Snapshot(None),
            FetchChoice::One(number) if self.snapshot => Scope::Snapshot(Some(number)),
            choice => choice.scope(),
        }
    }
}

pub fn path(typed: &str) -> Result<PathBuf, &'static str> {
    names::pasted_path(typed).ok_or("the path is empty")
}
