//! When each finding's changes were made.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::tz::TimeZone;

use super::candidates::Claimed;
use super::pace::usual_period;
use crate::insight::Insights;
use crate::model::text::count;

const BUCKETS: i64 = 60;
/// Fewer changes than this have no shape to show.
const FEWEST_CHANGES: u64 = 10;

#[derive(Clone, Debug)]
pub struct Timeline {
    /// The times at its start, middle and end.
    pub ticks: [String; 3],
    pub series: Vec<Series>,
    /// The largest count in any series. It is the scale of them all.
    pub peak: u64,
    pub caption: String,
}

#[derive(Clone, Debug)]
pub struct Series {
    /// `None` for the changes that no finding covers.
    pub finding: Option<usize>,
    pub counts: Vec<u64>,
}

impl Series {
    pub fn label(&self) -> String {
        self.finding.map_or_else(|| "The rest".to_owned(), |number| format!("Finding {number}"))
    }

    /// One character for each count. Anything above zero shows.
    fn sparkline(&self, peak: u64) -> String {
        const LEVELS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        self.counts.iter().map(|count| LEVELS[(count * 8).div_ceil(peak.max(1)).min(8) as usize]).collect()
    }
}

impl Timeline {
    pub(super) fn of(insights: &Insights, claimed: &Claimed<'_>, zone: &TimeZone) -> Option<Self> {
        let mut times =
            insights.tables.iter().flat_map(|table| &table.sorted.changes).map(|change| change.time).collect_vec();
        let period = usual_period(&mut times).filter(|_| insights.counts.total() >= FEWEST_CHANGES)?;
        let start = period.from.as_second();
        let length = Some(period.to.as_second() - start + 1).filter(|length| *length > 2 * BUCKETS)?;
        let mut by_finding = BTreeMap::new();
        for (index, table) in insights.tables.iter().enumerate() {
            for change in table.sorted.changes.iter().filter(|change| (0..length).contains(&(change.time - start))) {
                let finding = claimed.finding(index, change.group);
                let counts =
                    by_finding.entry((finding.is_none(), finding)).or_insert_with(|| vec![0; BUCKETS as usize]);
                counts[((change.time - start) * BUCKETS / length) as usize] += 1;
            }
        }
        let peak = by_finding.values().flatten().copied().max()?;
        let middle = period.from + jiff::SignedDuration::from_secs(length / 2);
        let ticks = [period.from, middle, period.to]
            .map(|time| time.to_zoned_datetime(zone.clone()).strftime("%-d %b %H:%M").to_string());
        let step = match length / BUCKETS {
            seconds @ ..60 => format!("{seconds} s"),
            seconds => crate::model::text::duration(jiff::SignedDuration::from_secs(seconds)),
        };
        Some(Self {
            ticks,
            series: by_finding.into_iter().map(|((_, finding), counts)| Series { finding, counts }).collect(),
            peak,
            caption: format!(
                "Each bar is about {step}, and the tallest is {}. A row with no new modifiedon counts at its fetch.",
                count(peak, "row")
            ),
        })
    }

    /// A sparkline for each series, and the ticks under them.
    pub fn lines(&self) -> Vec<String> {
        let third = BUCKETS as usize / 3;
        let [start, middle, end] = &self.ticks;
        let series = self.series.iter().map(|series| (series.label(), series.sparkline(self.peak)));
        let axis = (String::new(), format!("{start:<third$}{middle:^third$}{end:>third$}"));
        series.chain([axis]).map(|(label, line)| format!("{label:<10}{line}")).collect()
    }
}
