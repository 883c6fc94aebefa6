//! The insights for people: what causes the traffic, what it sets off, and what to do.
//!
//! Every name and value passes through a [`Mask`], so the same findings serve a report without the data.

mod candidates;
mod causes;
mod checks;
mod filters;
mod notes;
mod pace;
mod rest;
mod suggestions;
mod timeline;
mod words;

use itertools::Itertools;
use jiff::tz::TimeZone;
use serde::Serialize;

use self::candidates::{Claimed, Survey};
pub use self::suggestions::Suggestion;
pub use self::timeline::{Series, Timeline};
use super::analysis::TableAnalysis;
use super::{Insights, Mask};
use crate::filter::Condition;
use crate::model::causes::Period;
use crate::model::text::{self, count, grouped};
use crate::model::{TrackerId, Version};

const MOST_FINDINGS: usize = 5;

/// Its texts are not yet made visible.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    pub headline: String,
    pub findings: Vec<Finding>,
    pub suggestions: Vec<Suggestion>,
    #[serde(skip)]
    pub timeline: Option<Timeline>,
    /// The busiest of what no finding covers. Empty where one bar would say it all.
    #[serde(skip)]
    pub rest: Vec<Bar>,
    #[serde(skip)]
    pub sections: Vec<Section>,
    /// A few changes of each sort that no finding covers.
    #[serde(skip)]
    pub uncovered: Vec<(TrackerId, Version)>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Finding {
    /// One sentence, with the number.
    pub title: String,
    pub changes: u64,
    /// How many changes are left without those of this finding and the ones before it.
    pub remaining: Option<u64>,
    pub evidence: Vec<String>,
    pub action: String,
    /// The filter that lists its rows. `None` without the data, and where no row shows it.
    pub filter: Option<String>,
    /// A few of those rows.
    #[serde(skip)]
    pub samples: Vec<(TrackerId, Version)>,
    /// Compared columns that nothing else writes, by position.
    #[serde(skip)]
    pub ignorable: Option<(TrackerId, Vec<usize>)>,
    /// The logical name of an untracked table that would show the source, or else a word to search for it.
    #[serde(skip)]
    pub table_to_add: Option<String>,
    #[serde(skip)]
    pub burst: Option<Period>,
}

#[derive(Clone, Debug)]
pub struct Bar {
    pub label: String,
    pub changes: u64,
    pub filter: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub title: &'static str,
    pub lines: Vec<String>,
}

/// What every sentence needs.
#[derive(Clone, Copy)]
struct Wording<'a> {
    insights: &'a Insights,
    mask: &'a Mask,
    zone: &'a TimeZone,
}

impl Summary {
    /// The bars as text, all to one scale.
    pub fn lines_of_the_rest(&self) -> impl Iterator<Item = String> {
        const CELLS: u64 = 12;
        let longest = self.rest.first().map_or(0, |bar| bar.changes);
        let digits = grouped(longest).len();
        self.rest.iter().map(move |bar| {
            let cells = text::pad(&text::bar(bar.changes, longest, CELLS), CELLS as usize);
            format!("{:>digits$} {cells} {}", grouped(bar.changes), bar.label)
        })
    }
    pub fn title_of_the_rest(findings: &[Finding]) -> &'static str {
        if findings.is_empty() { "What changed, and by whom" } else { "The rest: what changed, and by whom" }
    }
}

impl Finding {
    /// The title and what remains.
    pub fn heading(&self) -> String {
        [self.title.clone()].into_iter().chain(self.remainder()).join(" ")
    }
    /// "Without these, 12,000 remain."
    pub fn remainder(&self) -> Option<String> {
        self.remaining.map(|remaining| match remaining {
            0 => "Without these, none remain.".to_owned(),
            1 => "Without these, 1 remains.".to_owned(),
            _ => format!("Without these, {} remain.", grouped(remaining)),
        })
    }
}

impl Insights {
    pub fn summary(&self, mask: &Mask, zone: &TimeZone) -> Summary {
        let wording = Wording { insights: self, mask, zone };
        let mut findings = wording.failed_checks();
        let survey = Survey::of(self);
        let (shown, left_out) = survey.choose(MOST_FINDINGS - findings.len());

        let mut claimed = Claimed::nothing(self);
        let mut remaining = self.counts.total();
        for (candidate, number) in shown.iter().zip(findings.len() + 1..) {
            remaining -= claimed.claim(candidate.index, &candidate.groups, number);
            findings.push(Finding { remaining: Some(remaining), ..wording.finding(candidate) });
        }
        if findings.len() < MOST_FINDINGS {
            let number = findings.len() + 1;
            let unchanged = wording.other_unchanged(&shown, &mut claimed, number);
            findings
                .extend(unchanged.map(|finding| Finding { remaining: Some(remaining - finding.changes), ..finding }));
        }
        let mut sections = wording.cause_sections();
        sections.extend(wording.notes(&left_out));
        Summary {
            headline: wording.headline(&survey),
            findings,
            suggestions: suggestions::of(&shown),
            timeline: Timeline::of(self, &claimed, zone),
            rest: wording.rest(&claimed),
            uncovered: wording.uncovered(&claimed),
            sections,
        }
    }

    /// Only what the service told, as `causes` prints it.
    pub fn cause_sections(&self, zone: &TimeZone) -> Vec<Section> {
        Wording { insights: self, mask: &Mask::off(), zone }.cause_sections()
    }
}

impl Wording<'_> {
    fn headline(self, survey: &Survey<'_>) -> String {
        let Insights { counts, tables, is_filtered, .. } = self.insights;
        let times = tables.iter().flat_map(|table| &table.sorted.changes).map(|change| change.time);
        let Some(period) = pace::usual_period(&mut times.collect_vec()) else {
            return match self.insights.coverage.is_some() || tables.iter().any(|table| table.history.fetches.len() > 1)
            {
                _ if *is_filtered => "No change was selected.".to_owned(),
                true => "No row came back.".to_owned(),
                false => "There is only a baseline here. Change something, then fetch.".to_owned(),
            };
        };
        let noun = if *is_filtered { "selected row" } else { "row" };
        let came_back = format!("{} came back {}", count(counts.total(), noun), pace::dated(period, self.zone));
        match (survey.edits_by_people(), counts.unchanged) {
            (Some(0), _) => format!("{came_back}, and none of them was an edit by a person."),
            (Some(1), _) => format!("{came_back}, and 1 of them was an edit by a person."),
            (Some(edits), _) => format!("{came_back}, and {} of them were edits by people.", grouped(edits)),
            (None, 0) => format!("{came_back}: {}.", counts.in_words()),
            (None, unchanged) => format!(
                "{came_back}, and {} of them ({}%) had no difference in the compared columns.",
                grouped(unchanged),
                counts.percent_unchanged()
            ),
        }
    }

    /// The text of a filter for these changes, within what the insights are about.
    fn filter(self, condition: Option<Condition>) -> Option<String> {
        let Insights { fetch, filter, .. } = self.insights;
        let condition = condition.filter(|_| !self.mask.hides())?;
        let condition = fetch.iter().fold(condition, |all, number| filters::fetch(*number).and(all));
        Some(if filter.is_empty() { condition.to_string() } else { format!("({filter}) and {condition}") })
    }

    /// "28,000 rows of Account (70% of all)".
    fn share(self, table: &TableAnalysis, changes: u64) -> String {
        format!("{} of {} ({}% of all)", count(changes, "row"), table.history.tracker.label(), self.percent(changes))
    }

    fn percent(self, changes: u64) -> u64 {
        text::percent(changes, self.insights.counts.total())
    }

    fn label(self, tracker: &str) -> String {
        let mut trackers = self.insights.tables.iter().map(|table| &table.history.tracker);
        trackers.find(|it| it.name == tracker).map_or_else(|| tracker.to_owned(), |it| it.label())
    }
}

/// The newest few changes of some groups.
fn samples(table: &TableAnalysis, groups: &[u32]) -> Vec<(TrackerId, Version)> {
    const SAMPLES: usize = 4;
    table.sorted.members(groups).rev().take(SAMPLES).map(|change| (table.history.tracker.id, change.version)).collect()
}
