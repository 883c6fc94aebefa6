//! The Fetches pane, newest first. A run of empty fetches is one line, and so is a run of failed ones.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::model::{Counts, Failure, Fetch, FetchKind, History, Kind, Round, TrackerId, text};
use crate::session::Session;
use crate::tui::kit::{Canvas, Cursor, Latest, Motion, Pane, Ui, clipped};
use crate::tui::screens::explorer::memory::Marks;
use crate::tui::screens::explorer::selection::{Period, Selection, clock};
use crate::tui::screens::explorer::session::OpenSession;

pub const FETCHES: Pane = Pane("fetches");

pub struct FetchesPanel {
    lines: Vec<FetchLine>,
    cursor: Cursor,
    load: Latest<(u64, Option<TrackerId>, Marks), Vec<FetchLine>>,
}

struct FetchLine {
    period: Period,
    time: Option<Timestamp>,
    words: String,
    counts: Counts,
    note: Option<String>,
}

impl FetchLine {
    fn new(period: Period, time: Option<Timestamp>, words: &str) -> Self {
        Self { period, time, words: words.to_owned(), counts: Counts::default(), note: None }
    }

    fn add(&mut self, fetch: &Fetch) {
        self.time = self.time.max(Some(fetch.fetched_at));
        self.counts += fetch.counts;
        self.note = self.note.take().or(fetch.note.clone());
        self.words = match fetch.kind {
            FetchKind::Baseline => "baseline",
            FetchKind::Recording => "start",
            FetchKind::Token => "from a token",
            _ if fetch.kind.is_resync() || self.words == "resync" => "resync",
            _ if self.counts.total() == 0 => "no changes",
            _ => "",
        }
        .to_owned();
    }

    fn stands_for(&self, period: &Period) -> bool {
        match (&self.period, period) {
            (Period::Since(_), Period::Since(_)) => true,
            (Period::Gap(own), Period::Gap(other)) => own.first_at == other.first_at,
            (Period::Fetches(numbers), _) => period.number().is_some_and(|number| numbers.contains(&number)),
            (own, _) => own == period,
        }
    }
}

impl FetchesPanel {
    pub fn new() -> Self {
        Self { lines: Vec::new(), cursor: Cursor::default(), load: Latest::urgent() }
    }

    pub fn update(&mut self, ui: &Ui, session: &OpenSession, selection: &Selection, since: &Marks) {
        let key = (session.revision, selection.table, since.clone());
        let tables = session.tables.clone();
        let path = session.workspace.file().path.clone();
        let asked = Selection { table: selection.table, period: Period::Since(since.clone()) };
        let read =
            move |_: &_| Ok(lines(&asked, &asked.histories(&tables).collect_vec(), &Session::open(&path)?.rounds()?));
        if let Some(lines) = self.load.request(ui, Some(key), read) {
            self.lines = lines;
        }
        self.cursor.index = self.lines.iter().position(|line| line.stands_for(&selection.period)).unwrap_or(0);
    }

    /// Returns the period that is then selected. Someone who browses snapshots goes on doing so.
    pub fn go(&mut self, motion: Motion, present: &Period) -> Option<Period> {
        self.cursor.go(motion, self.lines.len());
        let period = &self.lines.get(self.cursor.index)?.period;
        Some(match (present, period.number()) {
            (Period::Snapshot(1..), Some(number)) => Period::Snapshot(number),
            _ => period.clone(),
        })
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let theme = canvas.theme;
        let zone = canvas.zone;
        let inside = canvas.pane(area, "Fetches", FETCHES);
        let room = usize::from(inside.width).saturating_sub(2);
        canvas.list(inside, &mut self.cursor, self.lines.len(), Some(FETCHES), |index| {
            let line = &self.lines[index];
            let time = |time| clock(time, zone, "%H:%M");
            let mut spans = match &line.period {
                Period::Fetches(numbers) if numbers.start() < numbers.end() => {
                    vec![Span::styled(format!("{}–{} {}", numbers.start(), numbers.end(), line.words), theme.muted())]
                }
                Period::Gap(Failure { first_at, last_at, .. }) => {
                    let end = zone.to_datetime(*last_at).strftime("–%H:%M").to_string();
                    let span = time(*first_at) + if time(*first_at) == time(*last_at) { "" } else { &end };
                    vec![Span::styled(format!("failed {span}"), theme.bad())]
                }
                period => {
                    let number = period.number().map(|number| Span::raw(number.to_string()));
                    let time = line.time.map(|at| Span::styled(time(at), theme.muted()));
                    let words = (!line.words.is_empty()).then(|| Span::raw(line.words.clone()));
                    [number, time, words].into_iter().flatten().collect()
                }
            };
            let present = Kind::ALL.into_iter().filter(|kind| line.counts[*kind] > 0);
            spans.extend(
                present.map(|kind| {
                    Span::styled(format!("{}{}", kind.mark(), compact(line.counts[kind])), theme.kind(kind))
                }),
            );
            spans.extend(
                line.note.as_ref().filter(|_| room > 24).map(|note| Span::styled(text::clip(note, 40), theme.muted())),
            );
            clipped(Itertools::intersperse(spans.into_iter(), Span::raw(" ")).collect(), room)
        });
    }
}

fn compact(count: u64) -> String {
    match count {
        1_000_000.. => format!("{}M", count / 1_000_000),
        1000.. => format!("{}k", count / 1000),
        _ => count.to_string(),
    }
}

/// `unread` is the selection that the line for what is new stands for.
fn lines(unread: &Selection, histories: &[&Arc<History>], rounds: &[Round]) -> Vec<FetchLine> {
    let mut notable = BTreeMap::new();
    for fetch in histories.iter().flat_map(|history| &history.fetches).filter(|fetch| !fetch.is_empty()) {
        notable.entry(fetch.number).or_insert_with(|| FetchLine::new(Period::fetch(fetch.number), None, "")).add(fetch);
    }
    let mut failures = failures(histories).into_iter().peekable();
    let gap = |failure| FetchLine::new(Period::Gap(failure), None, "");
    let mut lines = Vec::from_iter(notable.remove(&0));
    let mut quiet_from = None;
    let took_part =
        |round: &&Round| unread.table.is_none() || histories.iter().any(|it| it.fetch(round.number).is_some());
    for round in rounds.iter().filter(took_part) {
        while let Some(failure) = failures.next_if(|failure| failure.first_at <= round.fetched_at) {
            lines.push(gap(failure));
            quiet_from = None;
        }
        if let Some(line) = notable.remove(&round.number) {
            lines.push(line);
            quiet_from = None;
        } else {
            lines.truncate(lines.len() - usize::from(quiet_from.is_some()));
            let numbers = *quiet_from.get_or_insert(round.number)..=round.number;
            lines.push(FetchLine::new(Period::Fetches(numbers), Some(round.fetched_at), "no changes"));
        }
    }
    lines.extend(failures.map(gap));
    if rounds.len() > 1 {
        lines.push(FetchLine::new(Period::All, None, "All fetches"));
        lines.push(FetchLine::new(unread.period.clone(), None, "Since last looked"));
    }
    lines.reverse();
    lines
}

/// Oldest first. The tables' failures that overlap in time are one.
fn failures(histories: &[&Arc<History>]) -> Vec<Failure> {
    let all = histories.iter().flat_map(|history| {
        let named = |failure: &Failure| Failure {
            cause: format!("{}: {}", history.tracker.label(), failure.cause),
            ..failure.clone()
        };
        history.failures.iter().map(named)
    });
    let mut joined: Vec<Failure> = Vec::new();
    for failure in all.sorted_by_key(|failure| failure.first_at) {
        match joined.last_mut() {
            Some(last) if failure.first_at.duration_since(last.last_at).as_mins() < 1 => {
                last.last_at = last.last_at.max(failure.last_at);
            }
            _ => joined.push(failure),
        }
    }
    joined
}
