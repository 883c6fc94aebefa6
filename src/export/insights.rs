//! The insights and the causes as the commands print them.

use itertools::Itertools;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::json::one_safe_line;
use crate::insight::{Finding, Firing, Insights, Mask, Summary};
use crate::model::causes::{AuditedWrite, PossibleWriter, Run};
use crate::model::text;

pub fn insights_json(insights: &Insights, zone: &TimeZone) -> String {
    #[derive(Serialize)]
    struct Whole<'a> {
        #[serde(flatten)]
        insights: &'a Insights,
        #[serde(flatten)]
        summary: Summary,
    }
    one_safe_line(&Whole { insights, summary: insights.summary(&Mask::off(), zone) }) + "\n"
}

pub fn insights_text(insights: &Insights, zone: &TimeZone) -> String {
    let summary = insights.summary(&Mask::off(), zone);
    let mut blocks = vec![vec![summary.headline.clone()]];
    blocks.extend(summary.findings.iter().zip(1..).map(|(finding, number)| finding_lines(finding, number)));
    blocks.extend(summary.timeline.iter().map(|it| titled(&format!("Timeline. {}", it.caption), it.lines())));
    if !summary.rest.is_empty() {
        blocks.push(titled(Summary::title_of_the_rest(&summary.findings), summary.lines_of_the_rest()));
    }
    blocks.extend(summary.suggestions.iter().map(|it| titled(&format!("To paste. {}", it.explanation), it.lines())));
    blocks.extend(summary.sections.into_iter().map(|section| titled(section.title, section.lines)));
    paragraphs(blocks)
}

pub fn causes_json(insights: &Insights) -> String {
    #[derive(Serialize)]
    struct Told<'a> {
        listeners: &'a [Firing],
        possible_writers: &'a [PossibleWriter],
        runs: &'a [Run],
        audit: &'a [AuditedWrite],
        gaps: Vec<String>,
    }
    let causes = &insights.causes;
    let told = Told {
        listeners: &insights.listeners,
        possible_writers: &causes.possible_writers,
        runs: &causes.runs,
        audit: &causes.audit,
        gaps: causes.gaps.iter().map(|gap| gap.sentence()).collect(),
    };
    one_safe_line(&told) + "\n"
}

pub fn causes_text(insights: &Insights, zone: &TimeZone) -> String {
    paragraphs(insights.cause_sections(zone).into_iter().map(|section| titled(section.title, section.lines)).collect())
}

fn finding_lines(finding: &Finding, number: usize) -> Vec<String> {
    let mut lines = vec![format!("{number}. {}", finding.heading())];
    lines.extend(finding.evidence.iter().map(|sentence| format!("   {sentence}")));
    lines.push(format!("   Do: {}", finding.action));
    lines.extend(finding.filter.iter().map(|filter| format!("   Rows: {filter}")));
    lines
}

fn titled(title: &str, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    [title.to_owned()].into_iter().chain(lines.into_iter().map(|line| format!("  {line}"))).collect()
}

fn paragraphs(blocks: Vec<Vec<String>>) -> String {
    blocks.iter().map(|lines| lines.iter().map(|line| text::visible(line) + "\n").join("")).join("\n")
}
