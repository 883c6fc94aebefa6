//! One whole comparison, from a plan to explained mismatches.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::causes::{Lineage, Past, explain};
use super::comparer::Comparer;
use super::join::{Joined, Sides, join};
use super::notation::find_notations;
use super::target::TargetKind;
use super::{Mismatch, Pair, Plan, ReconcileError, Result, Status, Target};
use crate::model::{Fetch, History};
use crate::session::Session;

/// A column is suspect where it differs in this share of the paired rows, and there are at least this many.
const SUSPECT_PERCENT: u64 = 90;
const SUSPECT_MIN_ROWS: u64 = 10;
/// How many of a suspect column's rows are looked up in the history, and how far back.
const SAMPLED_ROWS: usize = 20;
const SAMPLED_VERSIONS: usize = 200;

/// A column that differs in nearly every row, and whose differences are therefore not listed.
#[derive(Clone, Debug)]
pub struct SuspectColumn {
    /// Among the plan's compared columns.
    pub index: usize,
    pub rows: u64,
    pub example: Mismatch,
}

#[derive(Debug)]
pub struct Reconciliation {
    pub session: PathBuf,
    pub history: Arc<History>,
    /// The fetch after which the snapshot was compared.
    pub fetch: Fetch,
    pub target: Arc<Target>,
    pub plan: Plan,
    /// In the snapshot's order, and then the target's.
    pub mismatches: Vec<Mismatch>,
    pub(super) key: Vec<Comparer>,
    pub(super) compared: Vec<Comparer>,
    pub(super) suspects: Vec<SuspectColumn>,
    pub(super) snapshot_rows: u64,
    /// The keys that occur once on each side.
    pub(super) paired: u64,
    /// Rows on one side only, where the other is a partial snapshot and so proves nothing.
    pub(super) unjudged: u64,
}

/// Compares the latest snapshot with the target. Neither is written to.
pub fn reconcile(
    session: &Session,
    history: Arc<History>,
    target: Arc<Target>,
    plan: Plan,
    cancel: &CancellationToken,
) -> Result<Reconciliation> {
    let fetch = Session::select_fetch(&history, None)?.clone();
    if plan.key.is_empty() {
        let key = history.tracker.layout.table.key.clone();
        return Err(ReconcileError::NoKey {
            key,
            suggestion: plan.suggest_key(&target)?,
            header: target.header_in_words(),
        });
    }
    let mut key = comparers(&target, &plan, cancel)?;
    let compared = key.split_off(plan.key.len());
    let live = session.snapshot(&history.tracker, &fetch)?;
    let sides = Sides {
        session: session.path(),
        history: &history,
        live: &live,
        target: &target,
        key: &key,
        compared: &compared,
        cancel,
    };
    let Joined { mut mismatches, snapshot_rows, paired } = join(sides)?;

    let is_target_whole = !matches!(target.kind, TargetKind::Session { whole: false, .. });
    let found = mismatches.len();
    mismatches.retain(|mismatch| match mismatch.status {
        Status::Extra => fetch.whole,
        Status::Missing => is_target_whole,
        Status::Different | Status::Duplicate => true,
    });
    let unjudged = (found - mismatches.len()) as u64;
    let lineage = Lineage::load(session, sides)?;
    let suspects = find_suspects(session, sides, &lineage, &mismatches, paired)?;
    mismatches.retain_mut(|mismatch| {
        let is_different = mismatch.status == Status::Different;
        suspects.iter().filter(|_| is_different).for_each(|suspect| mismatch.differing.set(suspect.index, false));
        !is_different || !mismatch.differing.is_empty()
    });
    explain(session, sides, &lineage, &suspects.iter().map(|suspect| suspect.index).collect_vec(), &mut mismatches)?;
    Ok(Reconciliation {
        session: session.path().to_owned(),
        history,
        fetch,
        target,
        plan,
        mismatches,
        key,
        compared,
        suspects,
        snapshot_rows,
        paired,
        unjudged,
    })
}

impl Reconciliation {
    /// For a column of the layout that is compared, or is part of the key.
    pub(super) fn comparer_at(&self, position: usize) -> Option<&Comparer> {
        self.key.iter().chain(&self.compared).find(|comparer| comparer.pair.position == Some(position))
    }

    /// Whether a column differs in nearly every row, which `mismatches` leaves out.
    pub fn has_suspect_columns(&self) -> bool {
        !self.suspects.is_empty()
    }
}

/// For the key's columns, and then the compared ones.
fn comparers(target: &Target, plan: &Plan, cancel: &CancellationToken) -> Result<Vec<Comparer>> {
    let pairs = plan.key.iter().chain(&plan.compared).collect_vec();
    let notations = find_notations(target, plan, &pairs, cancel)?;
    let comparer = |(pair, notation): (&Pair, _)| Comparer {
        pair: pair.clone(),
        notation,
        kind: target.kind,
        zone: plan.zone.clone(),
    };
    Ok(pairs.into_iter().zip(notations).map(comparer).collect())
}

/// A bulk update that was never applied also differs in every row. The history tells the two apart.
fn find_suspects(
    session: &Session,
    sides: Sides<'_>,
    lineage: &Lineage,
    mismatches: &[Mismatch],
    paired: u64,
) -> Result<Vec<SuspectColumn>> {
    let mut counts = vec![0; sides.compared.len()];
    mismatches.iter().flat_map(Mismatch::differing).for_each(|index| counts[index] += 1);
    let mut past = Past::new(session, sides)?;
    let mut suspects = Vec::new();
    for (index, rows) in counts.into_iter().enumerate() {
        if rows < SUSPECT_MIN_ROWS || rows * 100 < paired * SUSPECT_PERCENT || sides.compared[index].pair.is_confirmed {
            continue;
        }
        let differing = mismatches.iter().filter(|mismatch| mismatch.differing.contains(index));
        let sample = differing.step_by((rows as usize).div_ceil(SAMPLED_ROWS)).collect_vec();
        let mut once_equal = 0;
        for (version, target_row) in sample.iter().filter_map(|mismatch| mismatch.version.zip(mismatch.target_row)) {
            for earlier in lineage.back_from(version).skip(1).take(SAMPLED_VERSIONS) {
                if past.has_value_of(earlier, target_row, index)? {
                    once_equal += 1;
                    break;
                }
            }
        }
        if once_equal * 2 < sample.len() {
            suspects.push(SuspectColumn { index, rows, example: sample[0].clone() });
        }
    }
    Ok(suspects)
}
