//! Rows that followed their parent, as Dataverse makes them when it is assigned or deleted.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;
use itertools::Itertools;
use serde::Serialize;

use super::groups::Explanation;
use super::window::{Context, Window};
use crate::insight::cascade::SourceRow;
use crate::model::causes::Behaviour;
use crate::model::{Arrival, Cell, Change, Column, ColumnType, Fetch, History, Kind, Layout, Verdict, Version};
use crate::session::{Result, SessionError};

/// One child is too easily written by the same hand as its parent, unless the relationship is known to cascade.
const FEWEST_CHILDREN: usize = 2;

#[derive(Clone, Debug, Serialize)]
pub struct ParentCascade {
    /// The children's tracker.
    pub table: String,
    pub fetch: u32,
    /// The Web API name of their lookup to the parent.
    pub column: String,
    pub behaviour: Behaviour,
    pub source: SourceRow,
    pub changes: u64,
    /// The service has said that the relationship does this.
    pub confirmed: bool,
    #[serde(skip)]
    pub position: usize,
}

/// For each round, the rows that were deleted or got a new owner, by id. Every table's search needs them.
#[derive(Default)]
pub struct Parents(RefCell<HashMap<(u32, i64), Rc<ParentsById>>>);

type ParentsById = HashMap<String, Parent>;

struct Parent {
    row: SourceRow,
    table: String,
    /// `None` for a deleted one.
    new_owner: Option<String>,
}

/// One parent's children under one lookup.
struct Family<'a> {
    cascade: ParentCascade,
    fetch: &'a Fetch,
    new_owner: Option<String>,
    followers: Vec<Version>,
    left_behind: usize,
}

pub fn find(
    context: &Context<'_>,
    window: &Window<'_>,
    explanations: &mut [Explanation],
) -> Result<Vec<ParentCascade>> {
    let layout = &window.history.tracker.layout;
    let lookups = layout.columns.iter().positions(can_point_to_a_parent).collect_vec();
    if lookups.is_empty() || window.len() == 0 || context.all_histories()?.len() < 2 {
        return Ok(Vec::new());
    }
    let mut families = Vec::new();
    for fetch in window.fetches {
        context.check()?;
        families.extend(families_in(context, window, fetch, &lookups)?);
    }
    count_left_behind(context, window.history, &mut families)?;

    let mut cascades = Vec::new();
    families.sort_by_key(|family| std::cmp::Reverse(family.followers.len()));
    for Family { cascade, followers, left_behind, .. } in families {
        let places = followers.into_iter().filter_map(|version| window.place(version));
        let places = places.filter(|place| !matches!(explanations[*place], Explanation::Parent(_))).collect_vec();
        // A relationship may pass an owner on to only the active children, or only those with the same owner.
        let may_leave_some = cascade.confirmed && cascade.behaviour == Behaviour::Assign;
        let fewest = if cascade.confirmed { 1 } else { FEWEST_CHILDREN };
        if places.len() >= fewest && (may_leave_some || left_behind * 10 <= places.len()) {
            places.iter().for_each(|place| explanations[*place] = Explanation::Parent(cascades.len() as u32));
            cascades.push(ParentCascade { changes: places.len() as u64, ..cascade });
        }
    }
    Ok(cascades)
}

fn can_point_to_a_parent(column: &Column) -> bool {
    let is_about_a_user =
        ["owner", "owning", "createdby", "createdonbehalfby"].iter().any(|it| column.logical_name.starts_with(it));
    column.kind == ColumnType::Lookup && !column.is_bookkeeping() && !is_about_a_user
}

fn id_in(cell: Cell<'_>) -> Option<String> {
    cell.value.text().map(|id| id.to_lowercase())
}

fn is_gone(verdict: &Verdict<'_>) -> bool {
    matches!(verdict.arrival, Arrival::Deleted | Arrival::NotInRead)
}

fn families_in<'a>(
    context: &Context<'_>,
    window: &Window<'_>,
    fetch: &'a Fetch,
    lookups: &[usize],
) -> Result<Vec<Family<'a>>> {
    let tracker = &window.history.tracker;
    let owner = tracker.layout.position("ownerid");
    let may_follow =
        |verdict: &Verdict<'_>| is_gone(verdict) || lookups.iter().chain(&owner).any(|it| verdict.differs_in(*it));
    if !window.verdicts_of(fetch).any(|(_, verdict)| may_follow(&verdict)) {
        return Ok(Vec::new());
    }
    let parents = context.parents.in_round(context, fetch)?;
    if parents.is_empty() {
        return Ok(Vec::new());
    }
    let mut followers = BTreeMap::<_, Vec<_>>::new();
    context.session().for_each_change(window.history, fetch, may_follow, |change| {
        for &lookup in lookups {
            if let Some((parent, behaviour)) = followed(&change, &tracker.layout, lookup, &parents) {
                followers.entry((parent, lookup, behaviour)).or_default().push(change.version);
            }
        }
        Ok::<_, SessionError>(())
    })?;
    let family = |((id, position, behaviour), followers): ((String, usize, Behaviour), _)| {
        let parent = &parents[&id];
        let column = &tracker.layout.columns[position];
        let relationship = context.causes.relationships.iter().find(|it| {
            it.table == tracker.layout.table.logical_name
                && it.column == column.logical_name
                && it.parent == parent.table
        });
        let confirmed = relationship.is_some_and(|it| it.behaviours.contains(&behaviour));
        let cascade = ParentCascade {
            table: tracker.name.clone(),
            fetch: fetch.number,
            column: column.property.clone(),
            behaviour,
            source: parent.row.clone(),
            changes: 0,
            confirmed,
            position,
        };
        let new_owner = parent.new_owner.clone();
        (confirmed || relationship.is_none()).then_some(Family { cascade, fetch, new_owner, followers, left_behind: 0 })
    };
    Ok(followers.into_iter().filter_map(family).collect())
}

impl Parents {
    fn in_round(&self, context: &Context<'_>, fetch: &Fetch) -> Result<Rc<ParentsById>> {
        // The hour tells apart the fetches of format 1 that only share a number.
        let round = (fetch.number, fetch.fetched_at.as_second() / 3600);
        Ok(match self.0.borrow_mut().entry(round) {
            Entry::Occupied(known) => Rc::clone(known.get()),
            Entry::Vacant(unknown) => Rc::clone(unknown.insert(Rc::new(read_parents(context, fetch)?))),
        })
    }
}

fn read_parents(context: &Context<'_>, fetch: &Fetch) -> Result<ParentsById> {
    let mut parents = HashMap::default();
    for (other, its_fetch) in context.round_of(fetch)? {
        let layout = &other.tracker.layout;
        let owner = layout.position("ownerid");
        let leads = |verdict: &Verdict<'_>| is_gone(verdict) || owner.is_some_and(|owner| verdict.differs_in(owner));
        context.session().for_each_change(other, its_fetch, leads, |change| {
            let new_owner = change.after().zip(owner).map(|(row, owner)| id_in(row.cell(owner)).unwrap_or_default());
            let row = SourceRow::of(&other.tracker, &change);
            parents.insert(change.id.to_string(), Parent { row, table: layout.table.logical_name.clone(), new_owner });
            Ok::<_, SessionError>(())
        })?;
    }
    Ok(parents)
}

/// The id of the parent under this lookup whose fate the change shares, and how.
fn followed(change: &Change, layout: &Layout, lookup: usize, parents: &ParentsById) -> Option<(String, Behaviour)> {
    let now = id_in(change.record()?.cell(lookup));
    let (id, behaviour) = match now {
        _ if change.kind == Kind::Deleted => (now?, Behaviour::Delete),
        None if change.differing.contains(lookup) => (id_in(change.before()?.cell(lookup))?, Behaviour::RemoveLink),
        _ if change.differing.contains(lookup) => return None,
        _ => (now?, Behaviour::Assign),
    };
    let new_owner = match behaviour {
        Behaviour::Assign => {
            let owner = layout.position("ownerid").filter(|owner| change.differing.contains(*owner))?;
            Some(id_in(change.after()?.cell(owner))?)
        }
        Behaviour::Delete | Behaviour::RemoveLink => None,
    };
    let parent = parents.get(&id)?;
    (parent.new_owner == new_owner && parent.table != layout.table.logical_name).then_some((id, behaviour))
}

/// Counts the children that each fetch did not return, although they would have had to follow.
fn count_left_behind(context: &Context<'_>, history: &History, families: &mut [Family<'_>]) -> Result<()> {
    let Some(end) = families.iter().map(|family| family.fetch.versions.end).max() else { return Ok(()) };
    let tracker = &history.tracker;
    let mut replaced_at = vec![Version(u32::MAX); end.index()];
    context.session().for_each_verdict(tracker, &(Version::FIRST..end), |verdict| {
        if let Some(previous) = verdict.previous {
            replaced_at[previous.index()] = replaced_at[previous.index()].min(verdict.version);
        }
        if !verdict.enters_snapshot() {
            replaced_at[verdict.version.index()] = verdict.version;
        }
    })?;
    let owner = tracker.layout.position("ownerid");
    let lookups = families.iter().map(|family| family.cascade.position).unique().collect_vec();
    let mut by_parent =
        families.iter_mut().into_group_map_by(|it| (it.cascade.position, it.cascade.source.id.to_string()));
    context.session().for_each_row(
        tracker.id,
        &(Version::FIRST..end),
        |_| true,
        |version, row| {
            let parents = lookups.iter().filter_map(|lookup| Some((*lookup, id_in(row.cell(*lookup))?)));
            for parent in parents {
                for family in by_parent.get_mut(&parent).into_iter().flatten() {
                    let passed_over = version < family.fetch.versions.start
                        && replaced_at[version.index()] >= family.fetch.versions.end;
                    let had_the_owner =
                        family.new_owner.is_some() && family.new_owner == owner.and_then(|it| id_in(row.cell(it)));
                    family.left_behind += usize::from(passed_over && !had_the_owner);
                }
            }
            Ok::<_, SessionError>(())
        },
    )
}
