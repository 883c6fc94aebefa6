//! Drawing the tabs, the fetch pane and the change list.

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::tab::{Scope, Tab};
use super::{Explorer, Pane};
use crate::model::{Counts, Fetch, FetchKind, Kind, Mode, text};
use crate::tui::Theme;
use crate::tui::actions::Action;
use crate::tui::widgets::{Canvas, Target, cell, cell_width, wrapped};

pub fn draw(explorer: &mut Explorer, canvas: &mut Canvas<'_, '_>, mut area: Rect, zone: &TimeZone) {
    canvas.focus = Some(explorer.pane);
    draw_tabs(explorer, canvas, Canvas::take_line(&mut area).inner(Margin::new(1, 0)));
    if area.width < 70 || area.height < 14 {
        return match explorer.pane {
            Pane::Fetches => draw_fetches(explorer.tab_mut(), canvas, area, zone),
            Pane::Changes => draw_changes(explorer, canvas, area, zone),
            Pane::Detail => explorer.draw_detail(canvas, area),
        };
    }
    let fetches_width = if area.width >= 140 {
        36
    } else if area.width >= 110 {
        32
    } else {
        17
    };
    let [fetches, right] = Layout::horizontal([Constraint::Length(fetches_width), Constraint::Fill(1)]).areas(area);
    // A short list leaves its room to the detail pane.
    let list_height = (explorer.list.total().clamp(5, 1000) as u16 + 3 + u16::from(explorer.shows_filter()))
        .min(right.height / 2 + 1);
    let [changes, detail] = Layout::vertical([Constraint::Length(list_height), Constraint::Fill(1)]).areas(right);
    draw_fetches(explorer.tab_mut(), canvas, fetches, zone);
    draw_changes(explorer, canvas, changes, zone);
    explorer.draw_detail(canvas, detail);
}

impl Explorer {
    fn shows_filter(&self) -> bool {
        self.filtering || !self.filter.text().is_empty()
    }
}

pub(super) fn pane(canvas: &mut Canvas<'_, '_>, area: Rect, title: &str, pane: Pane) -> Rect {
    canvas.target(area, Target::Pane(pane));
    canvas.panel(area, title, canvas.focus == Some(pane))
}

/// `+1 ~2 =3`, each in its colour.
fn marks(theme: Theme, counts: &Counts, compact: bool) -> Vec<Span<'static>> {
    let figure = |count: u64| match count {
        1_000_000.. if compact => format!("{}M", count / 1_000_000),
        1000.. if compact => format!("{}k", count / 1000),
        _ => text::grouped(count),
    };
    let present = Kind::ALL.into_iter().filter(|kind| counts[*kind] > 0);
    present.map(|kind| Span::styled(format!(" {}{}", kind.mark(), figure(counts[kind])), theme.kind(kind))).collect()
}

fn draw_tabs(explorer: &Explorer, canvas: &mut Canvas<'_, '_>, area: Rect) {
    let (theme, several) = (canvas.theme, explorer.tabs.len() > 1);
    let piece = |(index, tab): (usize, &Tab)| {
        let tracker = &tab.history.tracker;
        let label = text::clip(&tracker.label(), 30);
        let mut spans = vec![match index == explorer.current {
            true => Span::styled(format!("[{label}]"), Style::new().bold()),
            false => Span::raw(format!(" {label}")),
        }];
        match tab.history.latest() {
            _ if tracker.paused => spans.push(Span::styled(" paused", theme.muted())),
            Some(latest) if several => spans.extend(marks(theme, &latest.counts, true)),
            _ => {}
        }
        (Line::from(spans), Some(Target::Tab(index)))
    };
    let mut pieces = explorer.tabs.iter().enumerate().map(piece).collect_vec();
    let reach =
        |pieces: &[(Line<'_>, _)], last: usize| pieces[..=last].iter().map(|(line, _)| line.width() + 2).sum::<usize>();
    let mut current = explorer.current;
    while current > 0 && reach(&pieces, current) > usize::from(area.width) {
        pieces.remove(0);
        current -= 1;
    }
    let remark = match explorer.tab().history.tracker.mode {
        Mode::Modifiedon => "polls modifiedon: cannot see deletions",
        Mode::Compare => "compares whole reads",
        Mode::Tracking if several => "←→ tables",
        Mode::Tracking => "",
    };
    canvas.pieces(area, 2, pieces.into_iter().chain([(Line::styled(remark, theme.muted()), None)]));
}

pub(super) fn clock(time: Timestamp, zone: &TimeZone, today: &str, other_day: &str) -> String {
    let time = zone.to_datetime(time);
    time.strftime(if time.date() == zone.to_datetime(Timestamp::now()).date() { today } else { other_day }).to_string()
}

fn draw_fetches(tab: &mut Tab, canvas: &mut Canvas<'_, '_>, area: Rect, zone: &TimeZone) {
    let (theme, inside) = (canvas.theme, pane(canvas, area, "Fetches", Pane::Fetches));
    let wide = inside.width >= 28;
    tab.point_at_fetch();
    let (lines, fetches) = (&tab.lines, &tab.history.fetches);
    canvas.list(inside, &mut tab.fetch_cursor, lines.len(), Some(Pane::Fetches), |index| {
        let line = &lines[index];
        let fetch = &fetches[fetches.partition_point(|fetch| fetch.number < *line.end())];
        let number = if line.start() == line.end() {
            fetch.number.to_string()
        } else {
            format!("{}-{}", line.start(), line.end())
        };
        let mut spans = vec![Span::raw(number)];
        if wide {
            spans.push(Span::styled(clock(fetch.fetched_at, zone, " %H:%M", " %b %d"), theme.muted()));
        }
        let word = match fetch.kind {
            FetchKind::Baseline => " baseline",
            FetchKind::Token => " from a token",
            kind if kind.is_resync() => " resync",
            _ if fetch.counts.total() == 0 => " no changes",
            _ => "",
        };
        spans.push(Span::raw(word));
        spans.extend((wide && fetch.kind == FetchKind::Baseline).then(|| Span::raw(format!(", {}", fetch.outcome()))));
        spans.extend(marks(theme, &fetch.counts, true));
        spans.extend(
            fetch
                .note
                .as_ref()
                .filter(|_| wide)
                .map(|note| Span::styled(format!(" {}", text::clip(note, 40)), theme.muted())),
        );
        super::draw_detail::clipped(spans, usize::from(inside.width).saturating_sub(2))
    });
}

fn title(tab: &Tab, zone: &TimeZone) -> String {
    let Some(fetch) = tab.fetch() else { return "Baseline".to_owned() };
    let time = clock(fetch.fetched_at, zone, "%H:%M:%S", "%Y-%m-%d %H:%M");
    let note = fetch.note.as_ref().map(|note| format!(" · “{note}”")).unwrap_or_default();
    let subject = match tab.scope {
        Scope::Fetch(_) => format!("{} · {time}{note}", fetch.title()),
        Scope::Snapshot(number) if fetch.whole => format!("Snapshot after fetch {number}"),
        Scope::Snapshot(number) => format!("Partial snapshot after fetch {number}"),
        Scope::AllFetches => "All fetches".to_owned(),
        Scope::Net { from, to } => format!("Net difference from fetch {from} to fetch {to}"),
    };
    tab.focus.as_ref().map(|focus| format!("Only: {} · ", focus.label())).unwrap_or_default() + &subject
}

fn draw_changes(explorer: &mut Explorer, canvas: &mut Canvas<'_, '_>, area: Rect, zone: &TimeZone) {
    let theme = canvas.theme;
    let mut inside = pane(canvas, area, &title(explorer.tab(), zone), Pane::Changes);
    let Some(listing) = explorer.listing().cloned() else {
        return canvas.line(inside, Span::styled("  Reading…", theme.muted()));
    };
    let (scope, total, shown) = (listing.source.scope, listing.items.len(), explorer.list.shown.len());
    if scope.snapshot().is_none() && total > 0 {
        draw_kinds(explorer.tab(), &listing.counts, canvas, Canvas::take_line(&mut inside).inner(Margin::new(1, 0)));
    }
    if explorer.shows_filter() {
        let line = Canvas::take_line(&mut inside);
        canvas.line(line, Span::styled("/", theme.accent()));
        explorer.filter.draw(canvas, line.inner(Margin::new(2, 0)), "Any value, label or id", explorer.filtering);
    }
    let searching = explorer.list.search.as_ref().is_some_and(|search| search.running);
    let place = (shown > 0).then(|| {
        format!("{} of {}", text::grouped(explorer.list.cursor.index as u64 + 1), text::count(shown as u64, "row"))
    });
    let hidden = (shown < total && !searching).then(|| format!("{} hidden", text::grouped((total - shown) as u64)));
    let share = (listing.counts.unchanged > 0).then(|| format!("{}% unchanged", listing.counts.percent_unchanged()));
    canvas.footnote(
        area,
        &[searching.then(|| "searching…".to_owned()), share, hidden, place].into_iter().flatten().join(" · "),
    );
    if shown == 0 && !searching {
        let words = if total > 0 {
            "Every row is hidden. Esc shows them all again."
        } else {
            why_empty(scope, explorer.tab().fetch())
        };
        return canvas.frame.render_widget(wrapped(words).style(theme.muted()), inside.inner(Margin::new(2, 0)));
    }

    let list = &mut explorer.list;
    let on_screen = &list.shown[list.cursor.fit(shown, inside.height)];
    let names =
        on_screen.iter().filter_map(|item| list.summaries.get(&item.version)).map(|summary| summary.name.as_str());
    let name_width = cell_width(names, 14, usize::from(inside.width) / 3) + 2;
    let (items, summaries) = (&list.shown, &list.summaries);
    canvas.list(inside, &mut list.cursor, shown, Some(Pane::Changes), |index| {
        let (item, mut spans) = (items[index], Vec::new());
        spans.extend(item.kind.map(|kind| cell(&format!("{} {}", kind.mark(), kind.word()), 12, theme.kind(kind))));
        if let Some(summary) = summaries.get(&item.version) {
            spans.extend((scope == Scope::AllFetches).then(|| cell(&format!("#{}", summary.fetch), 5, theme.muted())));
            spans.extend([cell(&text::clip(&summary.name, name_width - 2), name_width, Style::new())]);
            spans.extend(summary.missed.then(|| Span::styled("missed ", theme.bad().bold())));
            let style = match item.kind {
                Some(kind @ (Kind::Unchanged | Kind::Updated)) => theme.kind(kind).not_bold(),
                _ => theme.muted(),
            };
            let room = usize::from(inside.width).saturating_sub(2 + spans.iter().map(Span::width).sum::<usize>());
            let gist =
                summary.brief.as_ref().filter(|_| Span::raw(&summary.gist).width() > room).unwrap_or(&summary.gist);
            spans.push(Span::styled(gist.clone(), style));
        }
        super::draw_detail::clipped(spans, usize::from(inside.width).saturating_sub(2))
    });
}

fn why_empty(scope: Scope, fetch: Option<&Fetch>) -> &'static str {
    match (scope, fetch.map(|fetch| fetch.kind)) {
        (_, None) => "The baseline is not finished. F5 goes on from its last page.",
        (_, Some(FetchKind::Token)) => "No rows were read. F5 shows what the token's owner would receive.",
        _ if scope.snapshot().is_some() => "There are no rows.",
        (Scope::Net { .. }, _) => "The two snapshots have no difference in the fetched columns.",
        (Scope::Fetch(_), Some(kind)) if kind.reads_whole_table() => "The table has no difference from the snapshot.",
        _ => "The service returned no rows.",
    }
}

/// Each kind's count, which is also its toggle. The fullest wording that fits is used.
fn draw_kinds(tab: &Tab, counts: &Counts, canvas: &mut Canvas<'_, '_>, area: Rect) {
    let theme = canvas.theme;
    let pieces = |room: u8| {
        let offered =
            (1..).zip(Kind::ALL).filter(|(_, kind)| counts[*kind] > 0 || (room == 2 && *kind != Kind::Returned));
        let piece = |(key, kind): (u8, Kind)| {
            let (mark, count) = (kind.mark(), text::grouped(counts[kind]));
            let words = match room {
                _ if !tab.kinds.contains(kind) => format!("{count} hidden"),
                2 => format!("{mark} {count} {}", kind.word()),
                1 => format!("{count} {}", kind.word()),
                _ => format!("{mark}{count}"),
            };
            let (key, style) = match tab.kinds.contains(kind) {
                true => (format!("[{key}]"), if counts[kind] > 0 { theme.kind(kind) } else { theme.muted() }),
                false => (format!("[{key}]"), theme.muted()),
            };
            let line = Line::from(vec![Span::styled(key + " ", theme.muted()), Span::styled(words, style)]);
            (line, Some(Target::Action(Action::ToggleKind(kind))))
        };
        offered.map(piece).collect_vec()
    };
    let fitting = [(2, 2), (1, 2), (1, 1)].into_iter().map(|(room, gap)| (pieces(room), gap)).find(|(pieces, gap)| {
        pieces.iter().map(|(line, _)| line.width() as u16 + gap).sum::<u16>() <= area.width + gap
    });
    let (pieces, gap) = fitting.unwrap_or_else(|| (pieces(0), 2));
    canvas.pieces(area, gap, pieces);
}
