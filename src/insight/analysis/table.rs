//! Analysing one tracker.

use std::ops::Range;

use itertools::Itertools;

use super::children::{self, ParentCascade};
use super::groups::{Explanation, Groups};
use super::loops::{self, Loop};
use super::row_facts::{RowFacts, Writer};
use super::window::{Context, Window};
use super::{Insights, listeners, messages, returning, sources, totals};
use crate::insight::cascade::CascadeIndex;
use crate::insight::{Cascade, SmallGroups, cascades_of_each};
use crate::model::{History, Kind, Version};
use crate::session::{Result, SessionError};

/// What the findings are drawn from.
#[derive(Debug)]
pub struct TableAnalysis {
    pub history: History,
    pub versions: Range<Version>,
    pub writers: Vec<Writer>,
    pub sorted: Groups,
    /// These three also hold what a filter hides, since an [`Explanation`] indexes them.
    pub cascades: Vec<Cascade>,
    pub parents: Vec<ParentCascade>,
    pub loops: Vec<Loop>,
}

impl TableAnalysis {
    /// Also adds the tracker's entries to the lists of `insights`.
    pub(super) fn of<'a>(context: &mut Context<'a>, history: &'a History, insights: &mut Insights) -> Result<Self> {
        context.check()?;
        let window = Window::open(context.session(), history, context.extent)?;
        let facts = RowFacts::read(context, &window)?;
        let mut explanations = vec![Explanation::None; window.len()];
        let (cascades, small_groups) = find_cascades(context, &window, &mut explanations)?;
        let parents = children::find(context, &window, &mut explanations)?;
        let loops = loops::find(context, &window, &facts, &mut explanations)?;
        context.check()?;
        let sorted = Groups::of(&window, &facts, &explanations);

        totals::add_fetches(&window, insights);
        totals::add_poll_misses(context, &window, &facts, insights)?;
        returning::add(context.session(), &window, insights)?;
        insights.messages.extend(messages::compare(context, &window, &facts)?);
        let has_unchanged = |number| {
            let mut verdicts = history.fetch(number).into_iter().flat_map(|fetch| window.verdicts_of(fetch));
            verdicts.any(|(_, verdict)| {
                window.counts(&verdict) && verdict.kind(&history.tracker.compared) == Kind::Unchanged
            })
        };
        insights.small_groups.extend(small_groups.into_iter().filter(|groups| has_unchanged(groups.fetch)));

        let shown: foldhash::HashSet<_> = sorted.groups.iter().map(|group| group.explanation).collect();
        let is_shown = |explanation| !window.is_filtered() || shown.contains(&explanation);
        insights.cascades.extend(those(&cascades, |index| is_shown(Explanation::Cascade(index))));
        insights.parent_cascades.extend(those(&parents, |index| is_shown(Explanation::Parent(index))));
        insights.loops.extend(those(&loops, |index| is_shown(Explanation::Loop(index))));

        let table = Self {
            history: history.clone(),
            versions: window.versions,
            writers: facts.writers,
            sorted,
            cascades,
            parents,
            loops,
        };
        totals::add_columns(&table, insights);
        totals::add_writers(&table, context.causes, insights);
        insights.listeners.extend(listeners::firings(&table, context.causes));
        Ok(table)
    }

    pub fn writer(&self, number: Option<u32>) -> Option<&Writer> {
        number.map(|number| &self.writers[number as usize])
    }
}

fn those<T: Clone>(all: &[T], wanted: impl Fn(u32) -> bool) -> impl Iterator<Item = T> {
    all.iter().zip(0..).filter(move |(_, index)| wanted(*index)).map(|(one, _)| one.clone())
}

/// Also finds their sources, and marks their unchanged rows.
fn find_cascades(
    context: &Context<'_>,
    window: &Window<'_>,
    explanations: &mut [Explanation],
) -> Result<(Vec<Cascade>, Vec<SmallGroups>)> {
    let session = context.session();
    let tracker = &window.history.tracker;
    let fetches = window.fetches.iter().collect_vec();
    let mut all = Vec::new();
    let mut small_groups = Vec::new();
    let mut finder = sources::Finder::new(context, window.history);
    for (fetch, found) in fetches.iter().zip(cascades_of_each(session, window.history, &fetches, context.cancel)) {
        let mut found = found?;
        small_groups.extend(found.small_groups);
        if found.cascades.is_empty() {
            continue;
        }
        finder.name_sources(fetch, &mut found.cascades)?;
        let index = CascadeIndex::new(found.cascades);
        let is_unchanged =
            |version| window.verdicts.get(version).is_some_and(|it| it.kind(&tracker.compared) == Kind::Unchanged);
        session.for_each_row(tracker.id, &fetch.versions, is_unchanged, |version, row| {
            if let Some((place, number)) = window.place(version).zip(index.holding(row)) {
                explanations[place] = Explanation::Cascade((all.len() + number) as u32);
            }
            Ok::<_, SessionError>(())
        })?;
        all.extend(index.cascades);
    }
    Ok((all, small_groups))
}
