//! The words for a change, shared by the text listing and the report. Texts from here are not yet made visible.

use itertools::Itertools;

use super::{Part, Source};
use crate::model::{Cell, Change, Column, Difference, Kind, Mode, text};

/// How many characters of a value are shown, and how many of them come before the first difference.
const SHOWN: usize = 60;
const LEAD: usize = 20;

/// Old and new, worded so that they look different. Text is in quotes, so null and empty text can be told apart.
pub fn old_and_new(difference: &Difference<'_>) -> [String; 2] {
    let (&Difference { column, old, new, .. }, shown) = (difference, difference.shown());
    let alike = match &shown {
        [Some(old), Some(new)] => old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count(),
        _ => 0,
    };
    let is_long = shown.iter().flatten().any(|text| text.chars().nth(SHOWN).is_some());
    let skipped = if is_long { alike.saturating_sub(LEAD) } else { 0 };
    [(old, &shown[0]), (new, &shown[1])].map(|(cell, shown)| excerpt(column, cell, shown.as_deref(), skipped))
}

pub fn value(column: &Column, cell: Cell<'_>) -> String {
    excerpt(column, cell, cell.shown_in(column).as_deref(), 0)
}

fn excerpt(column: &Column, cell: Cell<'_>, shown: Option<&str>, skipped: usize) -> String {
    let Some(shown) = shown else { return "null".to_owned() };
    let mut rest = shown.chars().skip(skipped);
    let middle: String = rest.by_ref().take(SHOWN).collect();
    let [start, end] = [skipped > 0, rest.next().is_some()].map(|cut| if cut { "…" } else { "" });
    let quote = if cell.value.is_string() && cell.label_in(column).is_none() { "\"" } else { "" };
    format!("{quote}{start}{middle}{end}{quote}")
}

/// What there is to say about a change beside its values and its reason.
pub fn remarks(change: &Change) -> Vec<String> {
    let repeats = (change.repeats > 0).then(|| format!("arrived {} times", u32::from(change.repeats) + 1));
    let missed = change.missed.then(|| "missed by the feed".to_owned());
    [change.about_deletion(), repeats, missed].into_iter().flatten().collect()
}

/// What a reader could wrongly conclude from this source.
pub fn caution(Source { history, part }: &Source) -> Option<String> {
    let name = &history.tracker.name;
    match part {
        Part::Snapshot { fetch, .. } if history.fetch(*fetch).is_some_and(|fetch| !fetch.whole) => {
            Some(format!("{name} was started from a token, so this snapshot has only the rows that arrived since."))
        }
        _ if history.tracker.mode == Mode::Modifiedon => {
            Some(format!("{name} polls modifiedon, so it cannot see deletions."))
        }
        _ => None,
    }
}

/// "account: fetch 3, only updated, deleted".
pub fn scope(Source { history, part }: &Source) -> String {
    let extent = match part {
        Part::Snapshot { fetch, .. } => format!("the snapshot after fetch {fetch}"),
        Part::Net { from, to, .. } => format!("the net changes from fetch {from} to {to}"),
        Part::Changes { fetches, .. } => match fetches.iter().filter(|number| **number > 0).collect_vec()[..] {
            [] => "no fetch after the baseline".to_owned(),
            [only] => format!("fetch {only}"),
            ref several => text::count(several.len() as u64, "fetch"),
        },
    };
    let kinds = Kind::ALL.into_iter().filter(|kind| part.kinds().contains(*kind)).map(Kind::word).collect_vec();
    let filter = match kinds.len() {
        _ if !part.is_filtered() => String::new(),
        count if count == Kind::ALL.len() => ", filtered".to_owned(),
        _ => format!(", filtered ({})", kinds.join(", ")),
    };
    format!("{}: {extent}{filter}", history.tracker.name)
}
