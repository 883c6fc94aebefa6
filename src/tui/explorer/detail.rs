//! What the list and the detail pane say about one change.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::Explorer;
use super::diff::{self, Pieces};
use super::list::Listing;
use super::tab::Scope;
use crate::insight::Explainer;
use crate::model::{Change, Detail as Nuance, History, Kind, Version, rec_id, text};
use crate::session::{Result, Session};

/// More than any terminal is wide.
const SHOWN: usize = 400;

pub type Explainers = HashMap<u32, Arc<Explainer>>;

/// A change's line in the list.
pub struct Summary {
    pub name: String,
    pub gist: String,
    /// For where the gist does not fit.
    pub brief: Option<String>,
    /// The same at length, for the detail pane.
    explanation: Option<String>,
    /// The fetch whose explainer will have more to say.
    pub awaits: Option<u32>,
    pub fetch: u32,
    pub missed: bool,
}

impl Summary {
    pub fn read(session: &Session, listing: &Listing, explainers: &Explainers, change: &Change) -> Result<Self> {
        let (history, scope) = (&listing.history, listing.source.scope);
        let (tracker, mut awaits, mut brief) = (&history.tracker, None, None);
        let differing = |compared| {
            change
                .differences(tracker)
                .filter(|it| it.compared == compared)
                .map(|it| &it.column.display_name)
                .join(", ")
        };
        let (gist, explanation) = match change.kind {
            _ if scope.snapshot().is_some() => (preview(history, change), None),
            Kind::Created => (preview(history, change), None),
            Kind::Returned => (preview(history, change), Some(format!("{}.", Kind::Returned.meaning()))),
            Kind::Updated => (differing(true), None),
            Kind::Deleted => (change.about_deletion().unwrap_or_default(), explain_deletion(change.detail)),
            Kind::Unchanged if matches!(scope, Scope::Net { .. }) => (format!("ignored: {}", differing(false)), None),
            Kind::Unchanged => match explainers.get(&change.fetch) {
                Some(explainer) => {
                    explainer.reason(session, history, change)?.map_or_else(Default::default, |reason| {
                        brief = reason.brief().map(|brief| text::clip(&brief, SHOWN));
                        let offer = if reason.suggests_all_columns() { " F4 does that." } else { "" };
                        (reason.short(), Some(format!("{}. {}{offer}", Kind::Unchanged.meaning(), reason.sentence())))
                    })
                }
                None => {
                    awaits = Some(change.fetch);
                    ("looking for the cause…".to_owned(), None)
                }
            },
        };
        let name = change.name(&tracker.layout).filter(|name| !name.trim().is_empty());
        let name = name.map_or_else(|| change.id.to_string(), |name| text::clip(&name, SHOWN));
        let repeats = if change.repeats > 0 && scope.snapshot().is_none() {
            format!("×{} ", u32::from(change.repeats) + 1)
        } else {
            String::new()
        };
        let missed = change.missed && scope.snapshot().is_none();
        Ok(Self {
            name,
            gist: text::clip(&(repeats + &gist), SHOWN),
            brief,
            explanation,
            awaits,
            fetch: change.fetch,
            missed,
        })
    }
}

/// The first few compared values, to tell rows of the same name apart.
fn preview(history: &History, change: &Change) -> String {
    let (tracker, name) = (&history.tracker, history.tracker.layout.name_column());
    let cells = change.record().into_iter().flat_map(|row| row.cells()).zip(&tracker.layout.columns).enumerate();
    let telling = cells.filter(|(position, _)| tracker.compared.contains(*position) && Some(*position) != name);
    telling
        .filter_map(|(_, (cell, column))| cell.shown_in(column))
        .take(6)
        .map(|value| text::clip(&value, 30))
        .join(" · ")
}

fn explain_deletion(nuance: Option<Nuance>) -> Option<String> {
    let explanation = match nuance? {
        Nuance::NeverSeen => {
            "This tracker never held the row, so its values are not known. It may have been created and deleted \
             between two fetches."
        }
        Nuance::AlreadyDeleted => "An earlier fetch already recorded this deletion.",
        _ => "The read lacks this row: it was deleted, or is no longer visible to you.",
    };
    Some(explanation.to_owned())
}

pub struct ColumnLine {
    pub position: usize,
    /// Only where the column differs.
    pub old: Option<Pieces>,
    pub new: Pieces,
}

pub struct Detail {
    /// Of the listing that it was read for.
    pub serial: u64,
    pub history: Arc<History>,
    pub change: Change,
    pub summary: Summary,
    pub heading: String,
    pub notes: Vec<String>,
    /// Whether there is a before and an after.
    pub contrasts: bool,
    /// Compared differences first, then ignored ones, then the rest in the same order.
    pub columns: Vec<ColumnLine>,
}

impl Detail {
    pub fn read(
        session: &Session,
        listing: &Listing,
        explainers: &Explainers,
        version: Version,
        serial: u64,
    ) -> Result<Self> {
        let (change, tracker) = (listing.change(session, version)?, &listing.history.tracker);
        let summary = Summary::read(session, listing, explainers, &change)?;
        let is_change = listing.source.scope.snapshot().is_none();
        let contrasts = is_change && matches!(change.kind, Kind::Updated | Kind::Unchanged);

        let differences = change
            .differences(tracker)
            .filter(|_| contrasts)
            .sorted_by_key(|it| (!it.compared, it.column.is_bookkeeping()));
        let differences = differences.map(|it| {
            let (old, new) = diff::contrast(&it, SHOWN);
            ColumnLine { position: it.position, old: Some(old), new }
        });
        let cells = change.record().into_iter().flat_map(|row| row.cells()).zip(&tracker.layout.columns).enumerate();
        let rest = cells.filter(|(position, _)| !(contrasts && change.differing.contains(*position)));
        let rest = rest.sorted_by_key(|(position, _)| !tracker.compared.contains(*position)).map(
            |(position, (cell, column))| ColumnLine { position, old: None, new: diff::plain(cell, column, SHOWN) },
        );
        let columns = differences.chain(rest).collect();

        let partition =
            change.record().and_then(|row| tracker.layout.partition_of(row)).map(|name| format!("partition {name}"));
        let record = rec_id(&tracker.layout.table, change.id).map(|number| format!("RecId {number}"));
        let heading = [Some(summary.name.clone()), partition, record, Some(change.id.to_string())]
            .into_iter()
            .flatten()
            .dedup()
            .join(" · ");
        let missed = summary
            .missed
            .then(|| "Missed: a resync found this difference, and the feed never reported it.".to_owned());
        let repeats = (is_change && change.repeats > 0).then(|| {
            format!("It arrived {} times in this fetch. The last copy counts.", u32::from(change.repeats) + 1)
        });
        let notes = [missed, summary.explanation.clone(), repeats].into_iter().flatten().collect();
        Ok(Self { serial, history: Arc::clone(&listing.history), change, summary, heading, notes, contrasts, columns })
    }
}

impl Explorer {
    /// The detail of the selected row, once it has loaded.
    pub(super) fn detail(&self) -> Option<&Detail> {
        let selected = self.listing().and(self.list.selected())?;
        let tracker = self.tab().history.tracker.id;
        self.detail.as_ref().filter(|it| it.change.version == selected.version && it.history.tracker.id == tracker)
    }

    pub(super) fn shown_columns(&self) -> &[ColumnLine] {
        let Some(detail) = &self.detail else { return &[] };
        let differing = detail.columns.partition_point(|line| line.old.is_some());
        &detail.columns[..if detail.contrasts && !self.unfolded { differing } else { detail.columns.len() }]
    }

    pub(super) fn selects_a_difference(&self) -> bool {
        self.shown_columns().get(self.column_cursor.index).is_some_and(|line| line.old.is_some())
    }

    pub(super) fn selected_column(&self) -> Option<usize> {
        self.shown_columns().get(self.column_cursor.index).map(|line| line.position)
    }
}
