//! The smaller observations, and what was not seen.

use itertools::Itertools;

use super::candidates::Candidate;
use super::pace::dated;
use super::{Section, Wording};
use crate::model::causes::Period;
use crate::model::text::{count, few, grouped};
use crate::model::{Kind, Mode};

const NAMED: usize = 5;

impl Wording<'_> {
    pub(super) fn notes(self, left_out: &[Candidate<'_>]) -> Vec<Section> {
        let largest = left_out.iter().sorted_by_key(|candidate| std::cmp::Reverse(candidate.changes));
        let mut also = largest.take(NAMED).map(|candidate| self.finding(candidate).title).collect_vec();
        also.extend(self.poll_misses());
        let sections = [("Also", also), ("Not seen", self.blind_spots())];
        sections
            .into_iter()
            .filter(|(_, lines)| !lines.is_empty())
            .map(|(title, lines)| Section { title, lines })
            .collect()
    }

    fn poll_misses(self) -> Option<String> {
        let misses = &self.insights.modifiedon_poll_would_miss;
        let which = misses.iter().map(|entry| entry.subject.because.words()).unique().join(", and ");
        let pollable =
            self.insights.tables.iter().filter(|table| table.history.tracker.layout.position("modifiedon").is_some());
        let real = pollable.flat_map(|table| &table.sorted.groups).filter(|group| group.kind != Kind::Unchanged);
        let missed: u64 = misses.iter().map(|entry| entry.changes).sum();
        (missed > 0).then(|| {
            let real = count(real.map(|group| group.changes).sum(), "real change");
            format!("A modifiedon poll would have missed {} of {real}: {which}.", grouped(missed))
        })
    }

    fn blind_spots(self) -> Vec<String> {
        let histories = self.insights.tables.iter().map(|table| &table.history);
        let sentence = |labels: Vec<String>, what: &str| {
            (!labels.is_empty()).then(|| format!("{}: {what}.", few(&labels.iter().map(String::as_str).collect_vec())))
        };
        let partial = self.insights.partial.iter().map(|tracker| self.label(tracker)).collect();
        let polled = histories.clone().filter(|it| !matches!(it.tracker.mode, Mode::Tracking | Mode::Compare));
        let mut lines = Vec::new();
        if let Some(coverage) = &self.insights.coverage {
            // Why a proof failed may quote the service.
            let proof = Some(format!(" {}", coverage.proof)).filter(|_| !self.mask.hides()).unwrap_or_default();
            lines.push(format!("The recording covers {}.{proof}", coverage.in_words()));
        }
        lines.extend(sentence(partial, "not read in full, so cascades and missed rows cannot show"));
        lines.extend(sentence(polled.map(|it| it.tracker.label()).collect(), "polled, so deletions cannot show"));

        for tracker in
            histories.clone().map(|history| &history.tracker).filter(|it| !it.new_columns.is_empty()).take(NAMED)
        {
            let names = tracker.new_columns.iter().map(|column| column.display_name.as_str()).collect_vec();
            lines.push(format!(
                "{} has gained {}, which is not fetched, so a write to it shows no difference.",
                tracker.label(),
                few(&names)
            ));
        }

        let failures =
            histories.flat_map(|history| &history.failures).map(|it| Period { from: it.first_at, to: it.last_at });
        let longest = Period::merged(failures).k_largest_by_key(NAMED, |it| it.to.duration_since(it.from));
        lines.extend(longest.sorted().map(|period| {
            format!("Fetching failed {}. A row written several times meanwhile counts once.", dated(period, self.zone))
        }));
        lines
    }
}
