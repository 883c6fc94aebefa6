//! The insights for people: sentences, and lines with bars.

use itertools::Itertools;

use super::{Counted, Focus, Insights, TOP};
use crate::insight::{Mask, SmallGroups};
use crate::model::text::{count, grouped};

const CASCADES_IN_WORDS: usize = 5;
const LINES_IN_A_SECTION: usize = 2 * TOP;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub topic: Topic,
    pub title: String,
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Kinds,
    Missed,
    Cascades,
    Fetches,
    Columns,
    ReturningRows,
    Users,
    Polling,
    Messages,
}

/// Its bar is `count` out of `of`, which is never 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub label: String,
    pub count: u64,
    pub of: u64,
    pub focus: Option<Focus>,
}

fn lines<T>(entries: &[Counted<T>]) -> Vec<Line> {
    entries.iter().map(|entry| entry.line.clone()).collect()
}

fn sum<T>(entries: &[Counted<T>]) -> u64 {
    entries.iter().map(|entry| entry.changes).sum()
}

fn section(topic: Topic, title: &str, mut lines: Vec<Line>) -> Option<Section> {
    let title = match lines.len() {
        0 => return None,
        1..=LINES_IN_A_SECTION => title.to_owned(),
        all => format!("{title} ({LINES_IN_A_SECTION} of {})", grouped(all as u64)),
    };
    lines.truncate(LINES_IN_A_SECTION);
    Some(Section { topic, title, lines })
}

impl Insights {
    /// Empty sections are left out.
    pub fn sections(&self) -> Vec<Section> {
        let newest_first = lines(&self.fetches).into_iter().filter(|line| line.of > 0).rev().collect();
        let sections = [
            (Topic::Kinds, "Changes by kind", self.kind_lines.clone()),
            (Topic::Missed, "Missed by the feed", lines(&self.missed_by_feed)),
            (Topic::Cascades, "Cascades", self.cascade_lines.clone()),
            (Topic::Fetches, "Unchanged rows by fetch", newest_first),
            (Topic::Columns, "Busiest columns", lines(&self.columns)),
            (Topic::Columns, "Common sets of changed columns", lines(&self.column_sets)),
            (Topic::Columns, "Ignored columns that differ in unchanged rows", lines(&self.ignored_columns)),
            (Topic::ReturningRows, "Rows that keep returning", lines(&self.returning_rows)),
            (Topic::Users, "Changes by modifying user", lines(&self.users)),
            (Topic::Polling, "A modifiedon poll would have missed", lines(&self.modifiedon_poll_would_miss)),
            (
                Topic::Messages,
                "Imported messages",
                self.messages.iter().flat_map(|messages| messages.lines.clone()).collect(),
            ),
        ];
        sections.into_iter().filter_map(|(topic, title, lines)| section(topic, title, lines)).collect()
    }

    /// The first findings, which quote no value or name.
    pub fn headlines(&self) -> Vec<String> {
        let missed = sum(&self.missed_by_feed);
        let missed = (missed > 0)
            .then(|| format!("A resync found {} that the feed never reported.", count(missed, "difference")));
        missed.into_iter().chain([self.headline()]).collect()
    }

    /// Plain sentences, most important first. There is always one.
    pub fn findings(&self) -> Vec<String> {
        let mut findings = self.headlines();
        let label = |tracker| self.table_labels.get(tracker).unwrap_or(tracker);
        let has_several_tables = !self.fetches.iter().map(|entry| &entry.table).all_equal();
        for cascade in self.cascades.iter().take(CASCADES_IN_WORDS) {
            let of = if has_several_tables { format!(" of {}", label(&cascade.table)) } else { String::new() };
            findings.push(format!("Fetch {}{of}: {}", cascade.fetch, cascade.sentence(&Mask::off())));
        }
        findings.extend(self.small_groups.iter().take(CASCADES_IN_WORDS).map(SmallGroups::sentence));
        if let Some(more) = self.cascades.get(CASCADES_IN_WORDS..).filter(|more| !more.is_empty()) {
            findings.push(format!("{} came back together too.", count(more.len() as u64, "more group")));
        }
        if let Some(Counted { line, .. }) = self.ignored_columns.iter().find(|entry| !entry.subject.is_bookkeeping) {
            let rows = count(line.of, "unchanged row");
            findings.push(format!("The ignored column {} differs in {} of {rows}.", line.label, grouped(line.count)));
        }
        if self.rewritten > 0 {
            findings.push(format!(
                "{} had been written to, with no difference beyond who and when. The likely cause is a save with the \
                 same values, or a column that is not fetched.",
                count(self.rewritten, "unchanged row")
            ));
        }
        for messages in &self.messages {
            if messages.events_not_returned > 0 {
                let events = count(messages.events_not_returned, "imported event");
                findings.push(format!("No fetch of {} returned the row of {events}.", label(&messages.table)));
            }
            if messages.rows_without_event > 0 {
                let rows = count(messages.rows_without_event, "row");
                findings.push(format!("{rows} of {} came back with no imported event.", label(&messages.table)));
            }
        }
        let poll_misses = sum(&self.modifiedon_poll_would_miss);
        if poll_misses > 0 {
            let changes = count(self.pollable, "real change");
            let which = self
                .modifiedon_poll_would_miss
                .iter()
                .map(|entry| entry.subject.because.words())
                .unique()
                .join(", and ");
            findings
                .push(format!("A modifiedon poll would have missed {} of {changes}: {which}.", grouped(poll_misses)));
        }
        if let Some(Counted { line, subject, .. }) = self.returning_rows.first().filter(|entry| entry.changes > 2) {
            let (fetches, unchanged) = (count(line.count, "fetch"), grouped(subject.unchanged));
            findings.push(format!("{} came back in {fetches}, unchanged in {unchanged} of them.", line.label));
        }
        if let Some(Counted { line, .. }) = self.columns.first() {
            let rows = count(line.of, "updated row");
            findings.push(format!("The busiest column ({}) differs in {} of {rows}.", line.label, grouped(line.count)));
        }
        if self.counts.unchanged > 0 {
            findings.push(
                "The feed cannot leave unchanged rows out. An integration can, by comparing each with its own copy."
                    .to_owned(),
            );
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
                "{} of {} ({}%) had no difference in the compared columns.",
                grouped(unchanged),
                count(self.counts.total(), "returned row"),
                self.counts.percent_unchanged()
            ),
        }
    }
}
