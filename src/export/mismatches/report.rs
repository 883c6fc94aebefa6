//! A reconciliation as one page without scripts, for whoever owns the other system.

use std::io::Write;

use askama::Template;
use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Rows;
use crate::export::Result;
use crate::model::text::{clip, grouped, visible};
use crate::reconcile::{MismatchReader, Status, Summary};

const ROWS_SHOWN: usize = 200;
const COLUMNS_SHOWN: usize = 8;

#[derive(Template)]
#[template(path = "reconciliation.html")]
struct Page<'a> {
    environment: &'a str,
    written: String,
    summary: &'a Summary,
    items: Vec<Item>,
}

struct Item {
    status: Status,
    name: String,
    key: String,
    /// Each column's name, and its value in Dataverse and in the target.
    differences: Vec<[String; 3]>,
    more_differences: usize,
    explanation: String,
}

pub fn write(rows: Rows<'_>, summary: &Summary, out: &mut impl Write) -> Result<()> {
    // Each status and cause takes its turn, so that one unapplied deletion is not lost among a million differences.
    let groups = rows.mismatches().enumerate().into_group_map_by(|(_, it)| (it.status, it.cause()));
    let turns = groups.into_values().flat_map(|group| group.into_iter().take(ROWS_SHOWN).enumerate());
    let sample = turns.sorted_by_key(|(turn, (place, _))| (*turn, *place)).take(ROWS_SHOWN);
    let sample =
        sample.map(|(_, placed)| placed).sorted_by_key(|(place, it)| (it.cause().is_none(), it.status.word(), *place));

    let mut reader = MismatchReader::new(rows.session, rows.reconciliation)?;
    let mut items = Vec::new();
    for (_, mismatch) in sample {
        let row = reader.read(mismatch)?;
        let differences = row.differences().take(COLUMNS_SHOWN).map(|values| {
            let [ours, theirs] = values.contrasted();
            [&values.pair.column.display_name, &ours, &theirs].map(|text| visible(text).into_owned())
        });
        items.push(Item {
            status: mismatch.status,
            name: clip(&row.name().unwrap_or_default(), 120),
            key: clip(&row.key().unwrap_or("(no key)".into()), 120),
            differences: differences.collect(),
            more_differences: mismatch.differing().count().saturating_sub(COLUMNS_SHOWN),
            explanation: row.explanation(&TimeZone::UTC).unwrap_or_default(),
        });
    }
    let written = Timestamp::now().strftime("%Y-%m-%d %H:%M").to_string();
    Ok(Page { environment: rows.session.environment().origin(), written, summary, items }.write_into(out)?)
}

impl Page<'_> {
    fn width(&self, count: &u64) -> String {
        format!("{:.1}%", *count as f64 * 100.0 / self.summary.total.max(1) as f64)
    }
}
