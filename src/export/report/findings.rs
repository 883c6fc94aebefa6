//! The report's findings. Their words come from the insights, through the mask.

use itertools::Itertools;
use jiff::tz::TimeZone;

use super::mask::visible;
use super::percent;
use super::rows::{Item, item_of};
use crate::export::{ExportProgress, Part, Result, Source};
use crate::insight::{Extent, Finding, Insights, Mask, Summary};
use crate::model::text::{clip, grouped};
use crate::model::{Counts, History, TrackerId, Version};
use crate::session::{Session, VersionSet, VersionsByTracker};

const SENTENCE_WIDTH: usize = 600;
const SAMPLES_SHOWN: usize = 3;

pub struct Findings {
    pub headline: String,
    /// Set where the findings are not about just the rows that the report lists.
    pub caveat: Option<&'static str>,
    pub counts: Counts,
    pub cards: Vec<Card>,
    pub timeline: Option<Timeline>,
    pub rest_title: &'static str,
    pub rest: Vec<Bar>,
    pub suggestions: Vec<Suggestion>,
    pub sections: Vec<Section>,
    /// Changes that no finding covers, which the list of rows must not lose among the others.
    pub uncovered: Vec<(TrackerId, Version)>,
}

pub struct Card {
    pub title: String,
    pub remainder: Option<String>,
    pub evidence: Vec<String>,
    pub action: String,
    pub filter: Option<String>,
    pub samples: Vec<Item>,
}

pub struct Timeline {
    pub caption: String,
    pub ticks: [String; 3],
    /// Each label with its bars' heights in CSS.
    pub series: Vec<(String, Vec<Option<String>>)>,
}

pub struct Bar {
    pub label: String,
    pub width: String,
    pub figure: String,
}

pub struct Suggestion {
    pub explanation: String,
    pub lists: Vec<(&'static str, String)>,
}

pub struct Section {
    pub title: &'static str,
    pub lines: Vec<String>,
}

fn sentence(text: &str) -> String {
    clip(text, SENTENCE_WIDTH)
}

pub fn gather(
    session: &Session,
    sources: &[Source],
    mask: &Mask,
    zone: &TimeZone,
    progress: &ExportProgress,
) -> Result<Findings> {
    let histories = sources.iter().map(|source| source.history.clone()).unique_by(|it| it.tracker.id).collect_vec();
    let lists_changes = sources.iter().all(|source| matches!(source.part, Part::Changes { .. }));
    let only = if lists_changes { narrowed(session, sources)? } else { None };
    let extent = Extent { only: only.as_ref(), ..Extent::default() };
    let insights = Insights::gather(session, &histories, extent, &progress.cancel)?;
    let Summary { headline, findings, suggestions, timeline, rest, sections, uncovered } = insights.summary(mask, zone);

    let rest_title = Summary::title_of_the_rest(&findings);
    // A finding's filter would also list rows that the report's own filter hides.
    let findings = findings.into_iter().map(|it| Finding { filter: it.filter.filter(|_| only.is_none()), ..it });
    let longest = rest.first().map_or(0, |bar| bar.changes);
    Ok(Findings {
        headline: sentence(&headline),
        caveat: (!lists_changes)
            .then_some("These findings count every change in all fetches, not only the rows listed."),
        counts: insights.counts,
        cards: findings.map(|finding| card(session, &histories, finding, mask)).try_collect()?,
        timeline: timeline.map(|timeline| {
            let heights =
                |counts: &[u64]| counts.iter().map(|it| (*it > 0).then(|| percent(*it, timeline.peak))).collect();
            let series = timeline.series.iter().map(|series| (series.label(), heights(&series.counts))).collect();
            Timeline { caption: timeline.caption, ticks: timeline.ticks, series }
        }),
        rest_title,
        rest: rest
            .iter()
            .map(|bar| Bar {
                label: sentence(&bar.label),
                width: percent(bar.changes, longest),
                figure: grouped(bar.changes),
            })
            .collect(),
        suggestions: suggestions
            .iter()
            .map(|it| Suggestion {
                explanation: sentence(&it.explanation),
                lists: it.lists().into_iter().map(|(name, list)| (name, visible(list))).collect(),
            })
            .collect(),
        sections: sections
            .iter()
            .map(|it| Section { title: it.title, lines: it.lines.iter().map(|line| sentence(line)).collect() })
            .collect(),
        uncovered,
    })
}

/// The changes that the sources list, unless that is all of them.
fn narrowed(session: &Session, sources: &[Source]) -> Result<Option<VersionsByTracker>> {
    let mut only = VersionsByTracker::default();
    let mut left_out = 0;
    for source in sources {
        let tracker = &source.history.tracker;
        let listed: &mut VersionSet = only.entry(tracker.id).or_default();
        for fetch in source.fetches()?.into_iter().filter(|fetch| fetch.counts.total() > 0) {
            session.for_each_verdict(tracker, &fetch.versions, |verdict| {
                if source.wants(&verdict) {
                    listed.put(verdict.version);
                }
            })?;
        }
        let all: u64 = source.history.fetches.iter().map(|fetch| fetch.counts.total()).sum();
        left_out += all.saturating_sub(listed.iter().count() as u64);
    }
    Ok((left_out > 0).then_some(only))
}

fn card(session: &Session, histories: &[History], finding: Finding, mask: &Mask) -> Result<Card> {
    let mut samples = Vec::new();
    for (tracker, version) in finding.samples.iter().take(SAMPLES_SHOWN) {
        // A cascade's source may be in a table that the report does not cover.
        if let Some(history) = histories.iter().find(|history| history.tracker.id == *tracker) {
            samples.push(item_of(mask, &history.tracker, &session.change(history, *version)?, None));
        }
    }
    Ok(Card {
        title: sentence(&finding.title),
        remainder: finding.remainder(),
        evidence: finding.evidence.iter().map(|line| sentence(line)).collect(),
        action: sentence(&finding.action),
        filter: finding.filter.as_deref().map(visible),
        samples,
    })
}
