//! Printing what a fetch brought.

use std::io::{BufWriter, Stdout};

use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::Outcome;
use super::arguments::Output;
use super::console::{self, say};
use crate::export::{Part, Printer, Source};
use crate::filter::Filter;
use crate::model::{History, How, Kind, KindSet};
use crate::query::{Query, Scope, Tables};
use crate::session::Session;
use crate::tracking::Report;

pub struct FetchOutput {
    session: Session,
    printer: Printer<BufWriter<Stdout>>,
    kinds: KindSet,
    filter: Filter,
    /// Whether a change has passed the kinds and the filter.
    pub has_matched: bool,
}

impl FetchOutput {
    pub fn new(session: Session, output: &Output, filter: Filter) -> Self {
        let printer = console::printer(output.format.listing);
        Self { session, printer, kinds: output.only.kinds(), filter, has_matched: false }
    }

    pub fn is_filtered(&self) -> bool {
        !self.filter.is_empty()
    }

    pub fn uncovered_tables(&self) -> Outcome<u64> {
        Ok(self.session.coverage()?.map_or(0, |coverage| coverage.count(How::None)))
    }

    /// In a recording, a column's name cannot be checked before its table has shown a write.
    pub fn unknown_name(&self) -> Outcome<Option<String>> {
        let quiet = self.session.quiet_tables()?.into_iter().map(|it| it.table);
        let tables = Tables::new(self.session.histories()?).with_quiet(quiet);
        let error = Query::new(&tables, Scope::All).filtered(&self.filter).err();
        Ok(error.map(|error| format!("Check the filter. {} {}", error.message, error.hint)))
    }

    pub fn print(&mut self, reports: &[&Report]) -> Outcome {
        let reports = reports.iter().copied().filter(|report| !report.fetches.is_empty()).collect_vec();
        if self.is_filtered() {
            self.print_matches(&reports)?;
        } else {
            let sources: Vec<Source> = reports.iter().map(|report| self.source(report)).try_collect()?;
            let fetches = reports.iter().flat_map(|report| &report.fetches);
            self.has_matched |=
                fetches.cartesian_product(Kind::ALL).any(|(it, kind)| self.kinds.contains(kind) && it.counts[kind] > 0);
            console::printed(self.printer.print_all(&self.session, &sources))?;
        }
        self.printer.notices().iter().for_each(|notice| say(notice));
        Ok(())
    }

    fn print_matches(&mut self, reports: &[&Report]) -> Outcome {
        let changed = reports.iter().filter(|report| report.has_changes());
        let histories: Vec<History> = changed.clone().map(|report| self.history(report)).try_collect()?;
        let before = changed.map(|report| (report.tracker.id, report.fetches[0].number.saturating_sub(1)));
        // The names were checked before the sign-in, and may be those of a table that has no change in this fetch.
        let query = Query::new(&Tables::new(histories).among_others(), Scope::After(before.collect()));
        let query =
            query.of_kinds(self.kinds).filtered(&self.filter).map_err(|it| it.into_problem(self.filter.text()))?;
        let timeline = query.timeline(&self.session, None, &CancellationToken::new())?;
        self.has_matched |= !timeline.entries().is_empty();
        console::printed(self.printer.print_timeline(&self.session, &timeline))
    }

    fn source(&self, report: &Report) -> Outcome<Source> {
        let fetches = report.fetches.iter().map(|fetch| fetch.number).collect();
        Ok(Source { history: self.history(report)?, part: Part::Changes { fetches, kinds: self.kinds, only: None } })
    }

    fn history(&self, report: &Report) -> Outcome<History> {
        if !report.has_changes() {
            return Ok(History {
                fetches: report.fetches.clone(),
                ..self.session.latest_history(report.tracker.clone())?
            });
        }
        let mut history = self.session.history(self.session.tracker(report.tracker.id)?)?;
        report.fetches.iter().try_for_each(|fetch| self.session.single_out(&mut history, fetch.number))?;
        Ok(history)
    }
}
