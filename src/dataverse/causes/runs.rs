//! What ran in some periods: system jobs, imports, bulk deletions and solution imports.

use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;

use super::{Asker, List, name_or_unnamed};
use crate::dataverse::Result;
use crate::model::causes::{Period, Run, RunKind, Source};

/// The most that are kept for one period, rarest kind first.
const RUNS_KEPT: usize = 30;

/// The four sources have the same facts under different names.
#[derive(Deserialize)]
struct Entry {
    #[serde(alias = "msdyn_name")]
    name: Option<String>,
    operationtype: Option<i64>,
    msdyn_operation: Option<i64>,
    #[serde(alias = "targetentityname")]
    primaryentitytype: Option<String>,
    #[serde(alias = "msdyn_starttime")]
    startedon: Option<Timestamp>,
    createdon: Option<Timestamp>,
    #[serde(alias = "msdyn_endtime")]
    completedon: Option<Timestamp>,
}

impl Entry {
    fn run(self, kind: RunKind) -> Option<Run> {
        let from = self.startedon.or(self.createdon).or(self.completedon)?;
        Some(Run {
            kind,
            name: name_or_unnamed(self.name),
            table: self.primaryentitytype.filter(|table| !table.is_empty() && table != "none"),
            period: Period { from, to: self.completedon.unwrap_or(from).max(from) },
            times: 1,
        })
    }

    fn job(self) -> Option<Run> {
        let kind = match self.operationtype {
            Some(5) => RunKind::Import,
            Some(13 | 23) => RunKind::BulkDeletion,
            Some(57 | 58) => RunKind::Rollup,
            Some(89..=91) => RunKind::Cascade,
            Some(203) => RunKind::SolutionImport,
            _ => RunKind::Job,
        };
        self.run(kind)
    }
}

impl Asker<'_> {
    pub(super) async fn runs(&self, periods: &[Period]) -> Result<()> {
        let Some(whole) = periods.iter().copied().reduce(Period::joined) else { return Ok(()) };
        let within = |column: &str, Period { from, to }| format!("{column} ge {from:.0} and {column} le {to:.0}");
        let mut runs = Vec::new();
        for period in periods {
            let select = "name,operationtype,primaryentitytype,startedon,completedon";
            let filter = within("startedon", *period);
            let list = List { pages: 2, ..List::new(Source::Jobs, "asyncoperations", select, &filter) };
            runs.extend(self.list::<Entry>(list).await?.into_iter().filter_map(Entry::job));
        }

        let filter = format!("completedon ge {:.0}", whole.from);
        let list = List::new(Source::Imports, "importfiles", "name,targetentityname,createdon,completedon", &filter);
        runs.extend(self.list::<Entry>(list).await?.into_iter().filter_map(|entry| entry.run(RunKind::Import)));

        let filter = within("createdon", whole);
        let list = List::new(Source::BulkDeletions, "bulkdeleteoperations", "name,createdon", &filter);
        runs.extend(self.list::<Entry>(list).await?.into_iter().filter_map(|entry| entry.run(RunKind::BulkDeletion)));

        // Which filters this table takes is not documented.
        let select = "msdyn_name,msdyn_operation,msdyn_starttime,msdyn_endtime";
        let history = self.list::<Entry>(List::new(Source::Solutions, "msdyn_solutionhistories", select, "")).await?;
        let imports = history.into_iter().filter(|entry| entry.msdyn_operation == Some(0));
        runs.extend(imports.filter_map(|entry| entry.run(RunKind::SolutionImport)));

        for period in periods {
            let during = runs.extract_if(.., |run| run.period.overlaps(*period));
            let merged = during.into_grouping_map_by(|run| (run.kind, run.name.clone())).reduce(|all, _, run| Run {
                period: all.period.joined(run.period),
                times: all.times + 1,
                table: all.table.or(run.table),
                ..all
            });
            let kept =
                merged.into_values().k_smallest_by_key(RUNS_KEPT, |run| (run.kind, run.period, run.name.clone()));
            self.keep(|causes| causes.runs.extend(kept));
        }
        Ok(())
    }
}
