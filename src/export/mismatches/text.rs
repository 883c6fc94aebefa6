//! The summary and the mismatches, for people at a terminal.

use std::io::Write;

use itertools::Itertools;
use jiff::tz::TimeZone;

use super::Rows;
use crate::export::Result;
use crate::model::text::{clip, visible};
use crate::reconcile::{Breakdown, Summary};

const NAME_WIDTH: usize = 80;

/// Whole lines, safe for a terminal.
pub fn summary_text(summary: &Summary) -> String {
    // The headline has the counts by status.
    let details = summary.facts.iter().cloned().chain(summary.breakdowns.iter().skip(1).map(Breakdown::in_words));
    let cautions =
        summary.cautions.iter().map(|it| format!("! {}", std::iter::once(&it.text).chain(&it.advice).join(" ")));
    let lines =
        std::iter::once(summary.headline.clone()).chain(details.map(|line| format!("  {line}"))).chain(cautions);
    lines.map(|line| format!("{}\n", visible(&line))).collect()
}

pub fn write(rows: Rows<'_>, summary: &Summary, out: &mut impl Write) -> Result<()> {
    write!(out, "{}{}", summary_text(summary), if summary.total > 0 { "\n" } else { "" })?;
    rows.write_chunks(out, write_rows)
}

fn write_rows(rows: Rows<'_>, out: &mut Vec<u8>) -> Result<()> {
    let zone = TimeZone::system();
    rows.for_each(|row| {
        let status = row.mismatch.status;
        let key = row.key().unwrap_or("(no key)".into());
        let line = row.line().map(|line| format!("line {line}").into());
        let names = [row.name().filter(|name| *name != key), Some(key), line];
        let names = names.iter().flatten().map(|name| clip(name, NAME_WIDTH)).join("  ");
        writeln!(out, "{} {:<10} {names}", status.kind().mark(), status.word())?;
        let differences =
            row.differences().map(|values| format!("{}: {}", values.pair.column.display_name, values.in_words()));
        for line in differences.chain(row.explanation(&zone)) {
            writeln!(out, "    {}", visible(&line))?;
        }
        Ok(())
    })
}
