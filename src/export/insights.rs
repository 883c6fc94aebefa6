//! The insights as a command prints them.

use std::fmt::Write;

use super::json::one_safe_line;
use crate::insight::Insights;
use crate::model::text;

const BAR_CELLS: u64 = 20;

pub fn insights_json(insights: &Insights) -> String {
    one_safe_line(insights) + "\n"
}

pub fn insights_text(insights: &Insights) -> String {
    let mut out = String::new();
    for finding in insights.findings() {
        let _ = writeln!(out, "{}", text::visible(&finding));
    }
    for section in insights.sections() {
        let _ = writeln!(out, "\n{}", section.title);
        for line in section.lines {
            let bar = text::pad(&text::bar(line.count, line.of, BAR_CELLS), BAR_CELLS as usize);
            let _ = writeln!(out, "  {:>9} {bar} {}", text::grouped(line.count), text::visible(&line.label));
        }
    }
    out
}
