//! The report's findings, charts and reasons.
//!
//! The sentences of the insights quote values and names. Without the data they are not scrubbed but left behind, and
//! others are made from the counts, so that a new kind of insight cannot leak.

use itertools::Itertools;

use super::percent;
use crate::insight::Mask;

use crate::export::{ExportProgress, Part, Result, Source};
use crate::insight::{Cascade, Insights, Section, Topic};
use crate::model::text::{clip, count, grouped};
use crate::model::{Counts, History};
use crate::session::Session;

const SENTENCE_WIDTH: usize = 600;
const LABEL_WIDTH: usize = 200;
const CASCADES_SHOWN: usize = 10;

pub struct Findings {
    pub sentences: Vec<String>,
    pub charts: Vec<Chart>,
    pub counts: Counts,
}

pub struct Chart {
    pub title: String,
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub label: String,
    pub width: String,
    pub figure: String,
}

impl Bar {
    fn new(label: &str, part: u64, whole: u64) -> Self {
        let figure = format!("{} of {}", grouped(part), grouped(whole));
        Self { label: clip(label, LABEL_WIDTH), width: percent(part, whole), figure }
    }
}

pub fn gather(session: &Session, sources: &[Source], mask: &Mask, progress: &ExportProgress) -> Result<Findings> {
    let histories = sources.iter().map(|source| source.history.clone()).unique_by(|it| it.tracker.id).collect_vec();
    let only_fetch = |source: &Source| match &source.part {
        Part::Changes { fetches, .. } => fetches.iter().copied().exactly_one().ok(),
        _ => None,
    };
    let fetch = sources.iter().map(only_fetch).all_equal_value().ok().flatten();
    let insights = Insights::gather(session, &histories, fetch, &progress.cancel)?;

    let mut sections = insights.sections();
    // The tiles and the bars of the fetches show these already.
    sections.retain(|section| !matches!(section.topic, Topic::Kinds | Topic::Fetches));
    let mut findings = match mask.hides() {
        true => without_data(&insights, sections, &histories, mask),
        false => Findings {
            sentences: insights.findings(),
            charts: sections.into_iter().map(chart).collect(),
            counts: insights.counts,
        },
    };
    let is_whole = |Source { history, part }: &Source| match part {
        Part::Changes { fetches, .. } if !part.is_filtered() => {
            fetch.is_some() || fetches.iter().filter(|number| **number > 0).count() + 1 >= history.fetches.len()
        }
        _ => false,
    };
    if !sources.iter().all(is_whole) {
        let extent = fetch.map_or_else(|| "all fetches".to_owned(), |number| format!("fetch {number}"));
        findings.sentences.push(format!("These findings count every change in {extent}, not only the rows listed."));
    }
    findings.sentences.iter_mut().for_each(|sentence| *sentence = clip(sentence, SENTENCE_WIDTH));
    Ok(findings)
}

fn chart(Section { title, lines, .. }: Section) -> Chart {
    Chart { title, bars: lines.iter().map(|line| Bar::new(&line.label, line.count, line.of)).collect() }
}

fn without_data(insights: &Insights, sections: Vec<Section>, histories: &[History], mask: &Mask) -> Findings {
    let (counts, mut sentences) = (insights.counts, insights.headlines());
    let mut bars = Vec::new();
    for cascade in &insights.cascades {
        let Cascade { table, fetch, returned, total, others_returned, others_total, .. } = cascade;
        let short = cascade.short(mask);
        if bars.len() < CASCADES_SHOWN {
            let label = format!("Fetch {fetch} of {table}, {short}");
            let [part, whole, others_part, others] =
                [returned, total, others_returned, others_total].map(|n| grouped(*n));
            let others = cascade.column.as_ref().map(|_| format!(", and {others_part} of {others} others"));
            sentences.push(format!("{label} ({part} of {whole} such rows came back{}).", others.unwrap_or_default()));
            bars.push(Bar::new(&label, *returned, *total));
        }
    }
    if let more @ 1.. = insights.cascades.len() - bars.len() {
        sentences.push(format!("{} came back together too.", count(more as u64, "more group")));
    }

    let mut charts = Vec::from_iter((!bars.is_empty()).then(|| Chart { title: "Cascades".to_owned(), bars }));
    for mut section in sections {
        let noun = match section.topic {
            // These name only tables, columns and fetches.
            Topic::Missed | Topic::Columns | Topic::Polling => None,
            Topic::ReturningRows => Some("Name"),
            Topic::Users => Some("User"),
            Topic::Kinds | Topic::Fetches | Topic::Cascades | Topic::Messages => continue,
        };
        for (line, noun) in section.lines.iter_mut().filter_map(|line| Some((line, noun?))) {
            let mut tables = histories.iter().map(|history| format!("{}: ", history.tracker.label()));
            let table = tables.find(|table| line.label.starts_with(table)).unwrap_or_default();
            line.label = format!("{table}{}", mask.text(noun, &line.label[table.len()..]));
        }
        charts.push(chart(section));
    }
    Findings { sentences, charts, counts }
}
