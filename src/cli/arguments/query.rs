//! The arguments of the commands that ask questions of a session.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::shared::{Extent, FetchChoice, Format, Output, Trackers, Where, path};

#[derive(Debug, Args)]
pub struct Show {
    #[command(flatten)]
    pub trackers: Trackers,
    #[command(flatten)]
    pub filter: Where,
    /// A fetch's number, or all [default: the latest, or with --where, all]
    #[arg(long, value_name = "N|all", value_parser = FetchChoice::parse)]
    pub fetch: Option<FetchChoice>,
    /// Order by this field or column. A - before it turns the order round
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true)]
    pub sort: Option<String>,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Args)]
pub struct Count {
    /// Any of table, kind, fetch, time, by, reason, changed, id and row, or columns
    #[arg(required = true, value_name = "FIELD,...")]
    pub fields: Vec<String>,
    #[command(flatten)]
    pub trackers: Trackers,
    #[command(flatten)]
    pub filter: Where,
    #[command(flatten)]
    pub extent: Extent,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Debug, Args)]
pub struct RowHistory {
    /// Its id, its name, or the address of its form, in quotes
    #[arg(required = true)]
    pub row: Vec<String>,
    #[command(flatten)]
    pub trackers: Trackers,
    /// Write it to this .html, .xlsx, .csv or .jsonl file
    #[arg(long, value_name = "PATH", value_parser = path)]
    pub out: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long, requires = "out")]
    pub force: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("roles").required(true).multiple(true))]
pub struct Judge {
    #[command(flatten)]
    pub trackers: Trackers,
    /// Fetched columns whose differences make a row updated
    #[arg(long, value_name = "LIST", group = "roles")]
    pub compare: Option<String>,
    /// Fetched columns whose differences leave a row unchanged
    #[arg(long, value_name = "LIST", group = "roles")]
    pub ignore: Option<String>,
}
