//! The insights for people: sentences, and lines with bars.

use itertools::Itertools;

use super::{Entry, Focus, Insights, TOP};
use crate::model::text::{count, grouped};

const CASCADES_IN_WORDS: usize = 5;
const LINES_IN_A_SECTION: usize = 2 * TOP;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub title: String,
    pub lines: Vec<Line>,
}

/// Its bar is `count` out of `of`, which is never 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub label: String,
    pub count: u64,
    pub of: u64,
    pub focus: Option<Focus>,
}

fn lines<T>(entries: &[Entry<T>]) -> Vec<Line> {
    entries.iter().map(|entry| entry.line.clone()).collect()
}

fn sum<T>(entries: &[Entry<T>]) -> u64 {
    entries.iter().map(|entry| entry.changes).sum()
}

fn section(title: &str, mut lines: Vec<Line>) -> Option<Section> {
    let title = match lines.len() {
        0 => return None,
        1..=LINES_IN_A_SECTION => title.to_owned(),
        all => format!("{title} ({LINES_IN_A_SECTION} of {})", grouped(all as u64)),
    };
    lines.truncate(LINES_IN_A_SECTION);
    Some(Section { title, lines })
}

impl Insights {
    /// Empty sections are left out.
    pub fn sections(&self) -> Vec<Section> {
        let newest_first = lines(&self.fetches).into_iter().filter(|line| line.of > 0).rev().collect();
        let sections = [
            ("Changes by kind", self.kind_lines.clone()),
            ("Missed by the feed", lines(&self.missed_by_feed)),
            ("Cascades", self.cascade_lines.clone()),
            ("Unchanged rows by fetch", newest_first),
            ("Busiest columns", lines(&self.columns)),
            ("Common sets of changed columns", lines(&self.column_sets)),
            ("Ignored columns that differ in unchanged rows", lines(&self.ignored_columns)),
            ("Rows that keep returning", lines(&self.returning_rows)),
            ("Changes by modifying user", lines(&self.users)),
            ("A modifiedon poll would have missed", lines(&self.modifiedon_poll_would_miss)),
            ("Imported messages", self.messages.iter().flat_map(|messages| messages.lines.clone()).collect()),
        ];
        sections.into_iter().filter_map(|(title, lines)| section(title, lines)).collect()
    }

    /// Plain sentences, most important first. There is always one.
    pub fn findings(&self) -> Vec<String> {
        let mut findings = Vec::new();
        let missed = sum(&self.missed_by_feed);
        if missed > 0 {
            findings.push(format!("A resync found {} that the feed never reported.", count(missed, "difference")));
        }
        findings.push(self.headline());
        let has_several_tables = !self.fetches.iter().map(|entry| &entry.table).all_equal();
        for cascade in self.cascades.iter().take(CASCADES_IN_WORDS) {
            let of = if has_several_tables { format!(" of {}", cascade.table) } else { String::new() };
            findings.push(format!("Fetch {}{of}: {}", cascade.fetch, cascade.sentence()));
        }
        if let Some(more) = self.cascades.get(CASCADES_IN_WORDS..).filter(|more| !more.is_empty()) {
            findings.push(format!("{} came back together too.", count(more.len() as u64, "more group")));
        }
        if let Some(Entry { line, .. }) = self.ignored_columns.iter().find(|entry| !entry.subject.is_bookkeeping) {
            let rows = count(line.of, "unchanged row");
            findings.push(format!("The ignored column {} differs in {} of {rows}.", line.label, grouped(line.count)));
        }
        for messages in &self.messages {
            if messages.events_not_returned > 0 {
                let events = count(messages.events_not_returned, "imported event");
                findings.push(format!("No fetch of {} returned the row of {events}.", messages.table));
            }
            if messages.rows_without_event > 0 {
                let rows = count(messages.rows_without_event, "row");
                findings.push(format!("{rows} of {} came back with no imported event.", messages.table));
            }
        }
        let poll_misses = sum(&self.modifiedon_poll_would_miss);
        if poll_misses > 0 {
            let changes = count(self.counts.total(), "change");
            findings.push(format!("A modifiedon poll would have missed {} of {changes}.", grouped(poll_misses)));
        }
        if let Some(Entry { line, subject, .. }) = self.returning_rows.first().filter(|entry| entry.changes > 2) {
            let (fetches, unchanged) = (count(line.count, "fetch"), grouped(subject.unchanged));
            findings.push(format!("{} came back in {fetches}, unchanged in {unchanged} of them.", line.label));
        }
        if let Some(Entry { line, .. }) = self.columns.first() {
            let rows = count(line.of, "updated row");
            findings.push(format!("The busiest column ({}) differs in {} of {rows}.", line.label, grouped(line.count)));
        }
        findings.extend(self.partial.iter().map(|table| {
            format!("{table} started from a token, so cascades and missed rows show only in fetches after a resync.")
        }));
        findings
    }

    fn headline(&self) -> String {
        let changes = count(self.counts.total(), "change");
        match (self.counts.total(), self.counts.unchanged) {
            _ if self.fetches.is_empty() => "There is only a baseline here. Change something, then fetch.".to_owned(),
            (0, _) => format!("No changes in {}.", count(self.fetches.len() as u64, "fetch")),
            (_, 0) => format!("{changes}: {}.", self.counts.in_words()),
            (_, unchanged) => format!(
                "{} of {changes} ({}%) came back with no difference in the compared columns.",
                grouped(unchanged),
                self.counts.percent_unchanged()
            ),
        }
    }
}
