//! What a reader should know before the list: sizes, counts, and what was not compared.

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::comparer::Comparer;
use super::target::{TargetKind, list_in_words};
use super::times::Precision;
use super::{Cause, MismatchReader, Pair, Plan, Reconciliation, Result, Selection, Status};
use crate::model::text::{clip, count, duration, grouped};
use crate::model::{ColumnSet, ColumnType, Mode};
use crate::query::wording::local_time;
use crate::session::Session;

/// Its texts are not yet made visible.
#[derive(Clone, Debug)]
pub struct Summary {
    /// "account against staging.csv: 3 mismatches (1 extra, 2 different)".
    pub headline: String,
    /// What was compared.
    pub facts: Vec<String>,
    pub cautions: Vec<Caution>,
    pub total: u64,
    /// By status, by cause and by column. None is empty.
    pub breakdowns: Vec<Breakdown>,
}

/// What a reader could wrongly conclude.
#[derive(Clone, Debug)]
pub struct Caution {
    pub text: String,
    /// Which of the command's options would help, as a sentence.
    pub advice: Option<String>,
}

impl From<String> for Caution {
    fn from(text: String) -> Self {
        Self { text, advice: None }
    }
}

#[derive(Clone, Debug)]
pub struct Breakdown {
    pub title: &'static str,
    pub shares: Vec<Share>,
}

impl Breakdown {
    /// "By cause: not-applied 2, missed-by-feed 1."
    pub fn in_words(&self) -> String {
        let mut shares = self.shares.iter().map(|share| format!("{} {}", share.name, grouped(share.count)));
        format!("{}: {}.", self.title, shares.join(", "))
    }
}

#[derive(Clone, Debug)]
pub struct Share {
    pub name: String,
    pub meaning: &'static str,
    pub count: u64,
}

impl Summary {
    pub fn new(session: &Session, selection: &Selection, zone: &TimeZone) -> Result<Self> {
        let reconciliation = &*selection.reconciliation;
        let total = selection.indices.len() as u64;
        let breakdowns = breakdowns(selection);
        let statuses = breakdowns.iter().take(1).flat_map(|by_status| &by_status.shares);
        let statuses = statuses.map(|share| format!("{} {}", grouped(share.count), share.name)).join(", ");
        let mut outcome = match total {
            0 if reconciliation.has_suspect_columns() => "no other mismatches".to_owned(),
            0 => "no mismatches".to_owned(),
            _ => format!("{} ({statuses})", count(total, "mismatch")),
        };
        if !selection.filter.is_empty() {
            outcome +=
                &format!(" where {}, of {} in all", selection.filter, grouped(reconciliation.mismatches.len() as u64));
        }
        if reconciliation.compared.is_empty() {
            outcome += ", but only keys were compared";
        }
        if reconciliation.has_suspect_columns() {
            let columns = count(reconciliation.suspects.len() as u64, "column");
            outcome = format!("{columns} with differences in nearly every row, and {outcome}");
        }
        Ok(Self {
            headline: format!(
                "{} against {}: {outcome}",
                reconciliation.history.tracker.name,
                reconciliation.target.name()
            ),
            facts: facts(reconciliation, zone),
            cautions: cautions(session, reconciliation)?,
            total,
            breakdowns,
        })
    }
}

fn breakdowns(selection: &Selection) -> Vec<Breakdown> {
    let reconciliation = &*selection.reconciliation;
    let share = |name: &str, meaning, count: usize| Share { name: name.to_owned(), meaning, count: count as u64 };
    let by_status = Status::ALL.map(|status| {
        let rows = selection.mismatches().filter(|mismatch| mismatch.status == status).count();
        share(status.word(), status.meaning(), rows)
    });
    let by_cause = Cause::ALL.map(Some).into_iter().chain([None]).map(|cause| {
        let rows = selection.mismatches().filter(|mismatch| mismatch.cause() == cause).count();
        let word = cause.map(Cause::word);
        share(word.unwrap_or("unexplained"), cause.map_or("The history does not explain it", Cause::meaning), rows)
    });
    let mut differences = vec![0; reconciliation.compared.len()];
    selection.mismatches().flat_map(|mismatch| mismatch.differing()).for_each(|index| differences[index] += 1);
    let by_column = reconciliation
        .plan
        .compared
        .iter()
        .zip(differences)
        .map(|(Pair { column, .. }, rows)| share(&column.display_name, "", rows));
    let by_column = by_column.sorted_by_key(|share| std::cmp::Reverse(share.count)).collect();
    let all = [("By status", by_status.into()), ("By cause", by_cause.collect()), ("By column", by_column)];
    let breakdown = |(title, mut shares): (_, Vec<Share>)| {
        shares.retain(|share| share.count > 0);
        (!shares.is_empty()).then_some(Breakdown { title, shares })
    };
    all.into_iter().filter_map(breakdown).collect()
}

fn facts(reconciliation: &Reconciliation, zone: &TimeZone) -> Vec<String> {
    let Reconciliation { history, fetch, target, plan, .. } = reconciliation;
    let as_of = |time| format!("{}, {} ago", local_time(time, zone), duration(Timestamp::now().duration_since(time)));
    let target_age = match target.kind {
        TargetKind::Session { fetched_at, .. } => format!(", as of {}", as_of(fetched_at)),
        _ => String::new(),
    };
    let named = |pairs: &[Pair]| list_in_words(pairs.iter().map(|pair| &pair.column.logical_name));
    let mut facts = vec![
        format!(
            "Dataverse has {}, as of fetch {} at {}.",
            count(reconciliation.snapshot_rows, "row"),
            fetch.number,
            as_of(fetch.fetched_at)
        ),
        format!("The target has {}{target_age}.", count(target.rows() as u64, "row")),
        format!(
            "The key {} pairs {}, compared in {}.",
            plan.key.iter().map(|pair| &pair.column.logical_name).join(" + "),
            count(reconciliation.paired, "row"),
            count(plan.compared.len() as u64, "column")
        ),
    ];
    let only_theirs = list_in_words(plan.unmatched(target).into_iter().map(|index| &target.header[index]));
    let is_paired = |name: &String| plan.pairs().any(|pair| pair.column.logical_name == *name);
    let ours = Plan::columns(&history.tracker.layout).into_iter().filter(|it| !it.dropped).map(|it| it.logical_name);
    let only_ours = list_in_words(ours.filter(|name| !is_paired(name)));
    let coarse = |precision| {
        let is_that = |comparer: &&Comparer| comparer.notation.precision == precision;
        list_in_words(reconciliation.compared.iter().filter(is_that).map(|it| &it.pair.column.logical_name))
    };
    let lists = [
        ("Columns only in the target, and not compared", only_theirs),
        ("Columns only in Dataverse, and not compared", only_ours),
        ("Columns left out", named(&plan.left_out)),
        ("Compared by date, since the target has no time of day", coarse(Precision::Day)),
        ("Compared to the minute, since the target has no seconds", coarse(Precision::Minute)),
    ];
    facts.extend(
        lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(title, list)| format!("{title}: {list}.")),
    );
    facts
}

fn cautions(session: &Session, reconciliation: &Reconciliation) -> Result<Vec<Caution>> {
    let target = &reconciliation.target;
    let mut reader = MismatchReader::new(session, reconciliation)?;
    let mut cautions = Vec::new();
    for suspect in &reconciliation.suspects {
        let Pair { column, target: heading, .. } = &reconciliation.plan.compared[suspect.index];
        let mut example = suspect.example.clone();
        example.differing = ColumnSet::empty(reconciliation.compared.len());
        example.differing.set(suspect.index, true);
        let values = reader.read(&example)?.differences().map(|values| values.in_words()).join("");
        let zone = if column.kind == ColumnType::Date { "Check --zone, correct" } else { "Correct" };
        let name = &column.logical_name;
        let text = format!(
            "{name} differs from the target's {} in {} of {} (such as {values}), so it is likely a wrong match, and \
             these differences are not listed.",
            clip(&target.header[*heading], 60),
            grouped(suspect.rows),
            count(reconciliation.paired, "row"),
        );
        let advice =
            format!("{zone} it with --map, leave it out with --ignore {name}, or list them with --compare {name}.");
        cautions.push(Caution { text, advice: Some(advice) });
    }
    if reconciliation.compared.is_empty() && !reconciliation.plan.unmatched(target).is_empty() {
        let text =
            "No column of the target but the key matches one of the table's, so no value was compared.".to_owned();
        cautions.push(Caution { text, advice: Some("--map THEIRS=OURS matches them.".to_owned()) });
    }
    let first = |status| reconciliation.mismatches.iter().find(|mismatch| mismatch.status == status);
    if let (0, Some(missing), Some(extra)) = (reconciliation.paired, first(Status::Missing), first(Status::Extra)) {
        let mut key_of = |mismatch| reader.read(mismatch).map(|row| clip(row.key().as_deref().unwrap_or("null"), 60));
        let text = format!(
            "No key is on both sides, so the key or the table is likely wrong. Dataverse has keys such as {}, and the \
             target such as {}.",
            key_of(missing)?,
            key_of(extra)?
        );
        cautions.push(Caution { text, advice: Some("--key chooses another.".to_owned()) });
    }
    cautions.extend(blind_spots(reconciliation).chain(target.notes.iter().cloned()).map(Caution::from));
    Ok(cautions)
}

fn blind_spots(reconciliation: &Reconciliation) -> impl Iterator<Item = String> {
    let Reconciliation { history, fetch, target, .. } = reconciliation;
    let unjudged = format!("{} could not be judged", count(reconciliation.unjudged, "row"));
    let partial = match target.kind {
        _ if !fetch.whole => Some(format!(
            "The snapshot is partial, so no row is called extra, and {unjudged}. A resync reads the whole table."
        )),
        TargetKind::Session { whole: false, .. } => {
            Some(format!("The target's snapshot is partial, so no row is called missing, and {unjudged}."))
        }
        _ => None,
    };
    let sees_deletions = matches!(history.tracker.mode, Mode::Tracking | Mode::Compare);
    let deletions =
        format!("{} sees no deletions, so a missing row may be one that was deleted.", history.tracker.name);
    partial.into_iter().chain((!sees_deletions).then_some(deletions))
}
