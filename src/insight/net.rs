//! The net difference between two snapshots.

use uuid::Uuid;

use crate::model::{Arrival, Change, ColumnSet, Detail, History, Kind, Stored, Verdict, Version};
use crate::session::{Result, RowReader, Session, SessionError};

/// How many rows are compared under one lock.
const CHUNK: usize = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NetChange {
    /// The row in the earlier snapshot.
    pub before: Option<Version>,
    /// The row in the later snapshot, or its deletion.
    pub after: Version,
    pub kind: Kind,
}

impl NetChange {
    pub fn read(&self, session: &Session, history: &History) -> Result<Change> {
        let tracker = &history.tracker;
        let fetch_of = |version| history.fetch_of(version).map(|fetch| fetch.number);
        session.reading(|| {
            let mut rows = session.rows(tracker.id)?;
            let before =
                self.before.map(|version| rows.row(version).map(|row| row.as_text().to_owned())).transpose()?;
            let stored = rows.get(self.after)?;
            let mut change = Change {
                version: self.after,
                fetch: fetch_of(self.after).ok_or_else(|| SessionError::Damaged("a fetch is missing".into()))?,
                id: Uuid::try_parse(stored.id()).map_err(|_| SessionError::Damaged("a row has no id".into()))?,
                kind: self.kind,
                detail: match self.kind {
                    Kind::Unchanged => Some(Detail::IgnoredOnly),
                    Kind::Deleted if before.is_none() => Some(Detail::NeverSeen),
                    _ => None,
                },
                before,
                before_fetch: self.before.and_then(fetch_of),
                after: if let Stored::Row(row) = stored { Some(row.as_text().to_owned()) } else { None },
                differing: ColumnSet::empty(tracker.layout.columns.len()),
                repeats: 0,
                missed: false,
                already_read: false,
                listed: true,
            };
            if let Some((old, new)) = change.before().zip(change.after()) {
                change.differing = old.differing(new, &tracker.layout);
            }
            Ok(change)
        })
    }
}

/// What one row went through between the two snapshots.
#[derive(Clone, Copy, Default)]
struct Trail {
    before: Option<Version>,
    /// A partial snapshot cannot say that the row did not exist.
    unplaced: bool,
    alteration: Alteration,
    is_row: bool,
}

/// How many of its steps can have altered the row.
#[derive(Clone, Copy, Default)]
enum Alteration {
    #[default]
    None,
    Once(Kind),
    /// A later step may have undone an earlier one, so only the rows can tell.
    Several,
}

/// How the snapshot after the later of two fetches differs from that after the earlier, in order of arrival.
pub fn net_changes(session: &Session, history: &History, from: u32, to: u32) -> Result<Vec<NetChange>> {
    let earlier = Session::select_fetch(history, Some(from.min(to)))?;
    let later = Session::select_fetch(history, Some(from.max(to)))?;
    let tracker = &history.tracker;
    let start = earlier.versions.end;
    let held = session.snapshot(tracker, earlier)?;

    // One place for each version in between. A trail moves on to its row's newest.
    let mut trails: Vec<Option<Trail>> = Vec::new();
    session.for_each_verdict(tracker, &(start..later.versions.end), |verdict| {
        let trail = (!verdict.superseded).then(|| {
            let place = verdict.previous.and_then(|previous| previous.index().checked_sub(start.index()));
            let trail = place.and_then(|place| trails.get_mut(place)?.take()).unwrap_or(Trail {
                before: verdict.previous.filter(|previous| held.contains(*previous)),
                unplaced: !earlier.whole && verdict.previous.is_none() && !is_known_new(&verdict),
                ..Trail::default()
            });
            let alters = verdict.listed && (verdict.arrival != Arrival::Again || verdict.differs_anywhere());
            let alteration = match trail.alteration {
                so_far if !alters => so_far,
                Alteration::None => Alteration::Once(verdict.kind(&tracker.compared)),
                _ => Alteration::Several,
            };
            Trail { alteration, is_row: verdict.arrival.is_row(), ..trail }
        });
        trails.push(trail);
    })?;

    let mut old_rows = session.rows(tracker.id)?;
    let mut new_rows = session.rows(tracker.id)?;
    let mut changes = Vec::new();
    let mut versions = (start.0..).map(Version);
    for chunk in trails.chunks(CHUNK) {
        session.reading(|| {
            for (trail, after) in chunk.iter().zip(&mut versions) {
                let Some(Trail { before, unplaced, alteration, is_row }) = *trail else { continue };
                let kind = match (alteration, before, is_row) {
                    (Alteration::None, ..) => None,
                    (_, None, true) => Some(if unplaced { Kind::Returned } else { Kind::Created }),
                    (_, _, false) => (before.is_some() || unplaced).then_some(Kind::Deleted),
                    (Alteration::Once(kind), ..) => Some(kind),
                    (_, Some(before), true) => compare(history, (&mut old_rows, before), (&mut new_rows, after))?,
                };
                changes.extend(kind.map(|kind| NetChange { before, after, kind }));
            }
            Ok::<_, SessionError>(())
        })?;
    }
    Ok(changes)
}

fn is_known_new(verdict: &Verdict<'_>) -> bool {
    verdict.arrival == Arrival::New && verdict.listed
}

fn compare(
    history: &History,
    (old_rows, old): (&mut RowReader<'_>, Version),
    (new_rows, new): (&mut RowReader<'_>, Version),
) -> Result<Option<Kind>> {
    let differing = old_rows.row(old)?.differing(new_rows.row(new)?, &history.tracker.layout);
    let verdict = Verdict { differing: differing.as_bytes(), ..Verdict::new(new, Some(old), Arrival::Again) };
    Ok(verdict.differs_anywhere().then(|| verdict.kind(&history.tracker.compared)))
}
