//! The arguments of `reconcile`.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;

use super::shared::{Format, SessionFile, Where, path};
use crate::reconcile::{DateOrder, DecimalMark, Mapping, Options, ReconcileError};

#[derive(Debug, Args)]
pub struct Reconcile {
    /// The other system's rows as CSV, text, .xlsx or .jsonl, or another session
    #[arg(value_parser = path)]
    pub target: PathBuf,
    #[command(flatten)]
    pub session: SessionFile,
    /// A tracker's name [default: the only active one]
    #[arg(long, value_name = "T")]
    pub table: Option<String>,
    /// The columns that identify a row on both sides [default: the primary key]
    #[arg(long, value_name = "LIST")]
    pub key: Option<String>,
    /// Columns whose names differ
    #[arg(long, value_name = "THEIRS=OURS,...")]
    pub map: Vec<String>,
    /// Do not compare these columns
    #[arg(long, value_name = "LIST")]
    pub ignore: Vec<String>,
    /// List these columns' differences even if they are in nearly every row
    #[arg(long, value_name = "LIST")]
    pub compare: Vec<String>,
    /// The zone of times that name none, such as Europe/Berlin, +01:00 or local [default: UTC]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub zone: Option<String>,
    /// How to read a date such as 01/05/2026, where its column does not show it
    #[arg(long, value_name = "ORDER", value_enum, ignore_case = true)]
    pub dates: Option<DateOrder>,
    /// The mark before decimals, where the file does not show it
    #[arg(long, value_name = "MARK", value_enum, ignore_case = true)]
    pub decimal: Option<DecimalMark>,
    /// A workbook's sheet [default: the one with the table's columns]
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    #[command(flatten)]
    pub filter: Where,
    #[command(flatten)]
    pub format: Format,
    /// Also write the mismatches to a .csv, .xlsx or .jsonl file, or a report to .html
    #[arg(long, value_name = "PATH", value_parser = path)]
    pub out: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "out")]
    pub force: bool,
}

impl Reconcile {
    pub fn options(&self) -> Result<Options, ReconcileError> {
        Ok(Options {
            key: self.key.clone(),
            map: self.map.iter().map(|list| Mapping::parse_list(list)).flatten_ok().try_collect()?,
            ignore: self.ignore.clone(),
            compare: self.compare.clone(),
            zone: self.zone.clone(),
            dates: self.dates,
            decimal: self.decimal,
            sheet: self.sheet.clone(),
        })
    }
}
