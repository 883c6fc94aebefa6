//! Why an unchanged row came back, from the best evidence there is.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;

use super::messages::Span;
use super::stamps::Stamps;
use super::{Cascade, find_cascades};
use crate::model::{Change, Detail, Event, Fetch, History, Kind, Layout, Row, text};
use crate::session::{Result, Session};

const NAMES_IN_SHORT: usize = 3;
const FETCH_ALL: &str = "To see whether another column sends it, fetch every column as ignored.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    short: String,
    brief: Option<String>,
    sentence: String,
    suggests_all_columns: bool,
}

impl Reason {
    pub fn short(&self) -> String {
        self.short.clone()
    }

    /// Shorter still, where there is such a form.
    pub fn brief(&self) -> Option<String> {
        self.brief.clone()
    }

    pub fn sentence(&self) -> String {
        self.sentence.clone()
    }

    /// Whether fetching every column as ignored is the step that would tell more.
    pub fn suggests_all_columns(&self) -> bool {
        self.suggests_all_columns
    }

    fn known(short: String, sentence: String) -> Self {
        Self { short, brief: None, sentence, suggests_all_columns: false }
    }

    fn open(short: impl Into<String>, sentence: &str) -> Self {
        Self {
            short: short.into(),
            brief: None,
            sentence: format!("{sentence} {FETCH_ALL}"),
            suggests_all_columns: true,
        }
    }
}

/// Gives the reasons for one fetch. Make a new one after re-judging or importing messages.
#[derive(Clone, Debug, Default)]
pub struct Explainer {
    cascades: Vec<Cascade>,
    /// Indexes into `cascades` by column and JSON token, since a fetch can hold thousands.
    marked: BTreeMap<usize, HashMap<String, Vec<usize>>>,
    /// The table has none, which saves a query for each row.
    skips_messages: bool,
}

impl Explainer {
    /// Finds the fetch's cascades, which can take a second on a large snapshot.
    pub fn new(session: &Session, history: &History, fetch: &Fetch) -> Result<Self> {
        Self::knowing(session, history, find_cascades(session, history, fetch)?)
    }

    /// For the fetch that has these cascades.
    pub fn knowing(session: &Session, history: &History, cascades: Vec<Cascade>) -> Result<Self> {
        let mut marked: BTreeMap<usize, HashMap<String, Vec<usize>>> = BTreeMap::new();
        for (index, cascade) in cascades.iter().enumerate() {
            if let Some((column, value)) = cascade.mark() {
                marked.entry(column).or_default().entry(value.json().to_owned()).or_default().push(index);
            }
        }
        let table = &history.tracker.layout.table.logical_name;
        Ok(Self { cascades, marked, skips_messages: !session.has_events(table)? })
    }

    /// Knows of no cascade.
    pub fn quick() -> Self {
        Self::default()
    }

    /// `Some` for every unchanged row, and for no other.
    pub fn reason(&self, session: &Session, history: &History, change: &Change) -> Result<Option<Reason>> {
        let Some(row) = change.after().filter(|_| change.kind == Kind::Unchanged) else { return Ok(None) };
        if change.already_read {
            return Ok(Some(already_read(change)));
        }
        let layout = &history.tracker.layout;
        let differing = change.differing.iter().filter_map(|position| layout.columns.get(position));
        let (bookkeeping, ignored): (Vec<_>, Vec<_>) = differing.partition(|column| column.is_bookkeeping());
        let [bookkeeping, ignored] = [bookkeeping, ignored]
            .map(|columns| columns.into_iter().map(|column| column.display_name.as_str()).collect_vec());
        let stamps = Stamps::of(layout);
        let writer = stamps.moved(|column| change.differing.contains(column)).then(|| stamps.user(row)).flatten();
        let by = writer.map(|user| format!(" by {}", user.label())).unwrap_or_default();

        let ignored = (!ignored.is_empty()).then(|| {
            let verb = if ignored.len() == 1 { "column differs" } else { "columns differ" };
            Reason::known(format!("ignored: {}", few(&ignored)), format!("Ignored {verb}: {}.", ignored.join(", ")))
        });
        let write = (!bookkeeping.is_empty()).then(|| format!("The row was written{by} ({}).", bookkeeping.join(", ")));
        let message = by_messages(&self.messages_behind(session, history, change, row)?, layout);
        let cascade = self.cascade_of(change, row).map(|cascade| Reason {
            brief: Some(cascade.brief()),
            ..Reason::known(cascade.short(), cascade.sentence())
        });

        // A write alone does not say what was written, so a message or a cascade makes the better headline.
        let headline = [&ignored, &message, &cascade].into_iter().flatten().next().map(|it| (it.short(), it.brief()));
        let sentence = |reason: Option<Reason>| reason.map(|reason| reason.sentence);
        let mut evidence = [sentence(ignored), write, sentence(message), sentence(cascade)].into_iter().flatten();
        Ok(Some(match (headline, evidence.join(" ")) {
            (Some((short, brief)), sentence) => Reason { brief, ..Reason::known(short, sentence) },
            (None, nothing) if nothing.is_empty() => by_version(change.detail),
            (None, write) => Reason::open(
                format!("written{by}; no other difference"),
                &format!("{write} No other fetched column differs, so it may have been saved with the same values."),
            ),
        }))
    }

    fn cascade_of(&self, change: &Change, row: Row<'_>) -> Option<&Cascade> {
        let first = self.cascades.first().filter(|first| first.fetch == change.fetch)?;
        if first.mark().is_none() {
            return Some(first);
        }
        let marked = self.marked.iter().filter_map(|(column, by_value)| by_value.get(row.cell(*column).value.json()));
        marked.flatten().filter(|index| self.cascades[**index].holds(row)).min().map(|index| &self.cascades[*index])
    }

    /// The imported messages that wrote the row since the fetch before, oldest first.
    fn messages_behind(
        &self,
        session: &Session,
        history: &History,
        change: &Change,
        row: Row<'_>,
    ) -> Result<Vec<Event>> {
        let Some(span) = Span::before(history, change.fetch).filter(|_| !self.skips_messages) else {
            return Ok(Vec::new());
        };
        let layout = &history.tracker.layout;
        let (stamps, mut events) = (Stamps::of(layout), session.events_of(&layout.table.logical_name, change.id)?);
        let moved = stamps.on.is_some_and(|on| change.differing.contains(on));
        let time_of = |row: Option<Row<'_>>| stamps.time(row.filter(|_| moved)?);
        let (old, new) = (time_of(change.before()), time_of(Some(row)));
        // The service's own times come first, since they hold whatever the local clock says.
        let is_behind = |event: &Event| match (old, event.modified, new) {
            (_, Some(written), Some(new)) if written == new => true,
            (Some(old), Some(written), Some(new)) if old < new && written >= old => old < written && written < new,
            _ => span.holds(event.at),
        };
        events.retain(|event| event.is_write() && is_behind(event));
        for user in events.iter_mut().filter_map(|event| event.user.as_mut()).filter(|user| user.name.is_none()) {
            user.name = stamps.user(row).filter(|writer| writer.id == user.id).and_then(|writer| writer.name);
        }
        Ok(events)
    }
}

fn already_read(change: &Change) -> Reason {
    let reader = match change.before_fetch {
        Some(0) => "the baseline".to_owned(),
        Some(number) => format!("fetch {number}"),
        None => "an earlier fetch".to_owned(),
    };
    Reason::known(
        format!("already read by {reader}"),
        format!("This is likely a write that {reader} already read: that read was newer than the saved delta link."),
    )
}

fn by_messages(events: &[Event], layout: &Layout) -> Option<Reason> {
    let last = events.last()?;
    let name = |name| layout.position(name).map_or(name, |position| layout.columns[position].display_name.as_str());
    let written = events.iter().flat_map(|event| event.written(layout)).unique().map(name).collect_vec();
    let by = last.user.as_ref().and_then(|user| user.name.as_ref()).map(|name| format!(" by {name}"));
    let what = if written.is_empty() { last.message.clone() } else { format!("{} written", few(&written)) };
    let which = match events.len() {
        1 => "An imported message".to_owned(),
        several => format!("The last of {}", text::count(several as u64, "imported message")),
    };
    Some(Reason::known(
        format!("message: {what}{}", by.unwrap_or_default()),
        format!("{which} since the fetch before, at {:.0}: {}.", last.at, last.in_words(layout)),
    ))
}

fn by_version(detail: Option<Detail>) -> Reason {
    match detail {
        Some(Detail::NewVersion) => Reason::open(
            "newer version, no visible difference",
            "The row has a newer version, and no fetched column differs. It was saved with the same values, changed \
             and changed back, or changed where dvdelta does not look.",
        ),
        Some(Detail::SameVersion) => Reason::known(
            "same version sent again".to_owned(),
            "The service sent the version that the snapshot already holds: its etag and every fetched column are \
             the same."
                .to_owned(),
        ),
        _ => Reason::open(
            "cause unknown, no fetched column differs",
            "No fetched column differs, and the row has no etag to say whether it was written.",
        ),
    }
}

/// "Fax, Phone, City +2".
fn few(names: &[&str]) -> String {
    let (named, rest) = names.split_at(names.len().min(NAMES_IN_SHORT));
    if rest.is_empty() { named.join(", ") } else { format!("{} +{}", named.join(", "), rest.len()) }
}
