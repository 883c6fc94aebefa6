//! Closer looks: a row's history, a whole value, audit entries, requests, and copying any of it.

use std::sync::Arc;

use crossterm::event::KeyCode;
use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Explorer;
use super::diff;
use super::draw_detail::spans;
use crate::dataverse::{Client, DeltaToken, curl_command};
use crate::export::row_json;
use crate::model::{Change, History, Kind, text};
use crate::session::{Result, Session};
use crate::tui::Theme;
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::overlay::{Choice, Menu, Reader};

const WHOLE_VALUE: usize = 20_000;
const VERSIONS_IN_HISTORY: usize = 200;
const VALUE_IN_HISTORY: usize = 100;

fn stamp(time: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(time).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

impl App {
    /// The selected row, with its tracker's history and its name.
    fn selected_row(&self) -> Option<(Arc<History>, Change, String)> {
        let explorer = self.explorer.as_ref()?;
        let detail = explorer.detail()?;
        Some((Arc::clone(&explorer.tab().history), detail.change.clone(), detail.summary.name.clone()))
    }

    /// A session file can name any host, and that alone is no reason to send anything there.
    fn trusts_session(&self) -> bool {
        self.connection.is_some() || self.explorer.as_ref().is_some_and(|it| it.file.environment.is_known())
    }

    /// Reads from the session off the loop, and shows the result.
    fn read_and_show<T: Send + 'static>(
        &mut self,
        read: impl FnOnce(&Session) -> Result<T> + Send + 'static,
        show: impl FnOnce(&Self, T) -> Reader + 'static,
    ) {
        let Some(path) = self.explorer.as_ref().map(|explorer| explorer.file.path.clone()) else { return };
        self.tasks.spawn_blocking(
            move || read(&Session::open(&path)?),
            |app, result| {
                if let Some(value) = app.checked(result).filter(|_| app.explorer.is_some()) {
                    app.open(show(app, value));
                }
            },
        );
    }

    pub(super) fn show_row_history(&mut self) {
        let Some((history, change, name)) = self.selected_row() else { return };
        let (asked, layout) = (Arc::clone(&history), Arc::clone(&history.tracker.layout));
        let read = move |session: &Session| {
            let events = session.events_of(&asked.tracker.layout.table.logical_name, change.id)?;
            let mut versions = session.row_history(&asked, change.key(&asked.tracker.layout))?;
            let older = versions.split_off(versions.len().min(VERSIONS_IN_HISTORY)).len();
            Ok((versions, older, events))
        };
        self.read_and_show(read, move |app, (versions, older, events)| {
            let (theme, zone) = (app.edges.theme, &app.edges.zone);
            let told = versions.iter().filter(|version| version.listed || version.before.is_none());
            let fetched = told.filter_map(|version| version_lines(theme, zone, &history, version));
            let written = events.iter().map(|event| {
                let words = format!("{}  message: {}", stamp(event.at, zone), event.in_words(&layout));
                (event.at, vec![Line::styled(text::visible(&words).into_owned(), theme.kind(Kind::Returned))])
            });
            let mut reader = Reader::new(format!("History of {name}, newest first"));
            let entries = fetched.chain(written).sorted_by_key(|(time, _)| std::cmp::Reverse(*time));
            entries.flat_map(|(_, lines)| lines).for_each(|line| reader.push(line));
            reader.blank();
            if older > 0 {
                reader.write(
                    &format!("An export has the {}.", text::count(older as u64, "older version")),
                    theme.warning(),
                );
            }
            reader.write("A fetch's time is when dvdelta asked, not when the row was written.", theme.muted());
            let offers = [(Action::Audit, 'u', "audit entries"), (Action::OpenInBrowser, 'o', "open in the browser")];
            let offers = offers.into_iter().filter(|(action, ..)| app.obstacle(*action).is_none());
            offers.fold(reader, |reader, (action, key, label)| {
                reader.offering(KeyCode::Char(key), label, move |app| app.act(action))
            })
        });
    }

    pub(super) fn show_whole_value(&mut self) {
        let Some(((history, change, _), position)) =
            self.selected_row().zip(self.explorer.as_ref().and_then(Explorer::selected_column))
        else {
            return;
        };
        let (theme, column) = (self.edges.theme, &history.tracker.layout.columns[position]);
        let mut reader = Reader::new(format!("{} · {} · {}", column.display_name, column.property, column.kind.word()));
        let sides = match change.differences(&history.tracker).find(|difference| difference.position == position) {
            Some(it) => {
                let (old, new) = diff::contrast(&it, WHOLE_VALUE);
                vec![
                    ("Before", it.old, spans(theme, &old, theme.bad())),
                    ("After", it.new, spans(theme, &new, theme.good())),
                ]
            }
            None => {
                let cell = change.record().map(|row| row.cell(position)).unwrap_or_default();
                vec![("Value", cell, spans(theme, &diff::plain(cell, column, WHOLE_VALUE), Style::new()))]
            }
        };
        for (title, cell, value) in sides {
            reader.write(title, theme.accent());
            reader.push(value.into());
            if cell.label_in(column).is_some() {
                let table = cell.table.text().map(|table| format!(" in {table}")).unwrap_or_default();
                reader.write(&format!("sent as {}{table}", text::clip(cell.value.json(), 200)), theme.muted());
            }
        }
        self.open(reader);
    }

    pub(super) fn show_audit(&mut self) {
        let Some((history, change, name)) = self.selected_row() else { return };
        self.connected(move |app, connection| {
            let (layout, id, name) = (Arc::clone(&history.tracker.layout), change.id, name.clone());
            let ask = |client: Client| async move { client.audit(&layout, id).await.map(|audit| (audit, layout)) };
            app.ask_dataverse("Asking for audit entries", &connection.client, ask, move |app, (audit, layout)| {
                let mut reader = Reader::new(format!("Audit entries of {name}, newest first"));
                for entry in &audit.entries {
                    let time = entry.at.map_or("time not given".to_owned(), |time| stamp(time, &app.edges.zone));
                    reader.write(&format!("{time}  {}", entry.in_words(&layout)), Style::new());
                }
                let more = audit
                    .more
                    .then(|| "There are older entries. The row's form in the browser has them all.".to_owned());
                audit
                    .why_empty
                    .into_iter()
                    .chain(more)
                    .for_each(|remark| reader.write(&remark, app.edges.theme.warning()));
                app.open(reader);
            });
        });
    }

    pub(super) fn open_in_browser(&mut self) {
        let Some(((history, change, _), explorer)) = self.selected_row().zip(self.explorer.as_ref()) else { return };
        let environment = &explorer.file.environment;
        let url = environment.record_url(&history.tracker.layout.table.logical_name, change.id);
        if !self.trusts_session() {
            return self
                .say(format!("Not opened, since {environment} is not a known Dataverse address. y copies the link."));
        }
        let open = Arc::clone(&self.edges.open_url);
        self.tasks.spawn_blocking(
            move || open(&url),
            |app, opened| {
                app.say(if opened { "Opened in the browser." } else { "No browser opened. y copies the row's link." });
            },
        );
    }

    pub(super) fn show_requests(&mut self) {
        let Some(tab) = self.explorer.as_ref().map(Explorer::tab) else { return };
        let Some(fetch) = tab.fetch().cloned() else { return };
        let history = Arc::clone(&tab.history);
        let (tracker, number) = (history.tracker.id, fetch.number);
        self.read_and_show(
            move |session| session.requests(tracker, number),
            move |app, requests| {
                let (theme, mut reader) = (app.edges.theme, Reader::new("Token and requests"));
                if let Some((link, age)) = history.delta_link().zip(history.link_age(Timestamp::now())) {
                    let token = DeltaToken::in_link(link).map(|token| token.to_string()).unwrap_or_default();
                    reader.write(&format!("The next fetch starts from {token}"), theme.accent());
                    let kept = text::count(age.retention_days.into(), "day");
                    reader.write(&format!("{}; the service keeps changes for {kept}", age.in_words()), Style::new());
                    reader.blank();
                }
                reader.write(
                    &format!("{}: {}", fetch.title(), text::count(requests.len() as u64, "request")),
                    theme.accent(),
                );
                for request in requests {
                    let status = request.status.map_or("no answer".to_owned(), |status| status.to_string());
                    let id = request.request_id.map(|id| format!(" · request id {id}")).unwrap_or_default();
                    let (time, size) = (stamp(request.sent_at, &app.edges.zone), text::size(request.bytes.into()));
                    let style = if request.status == Some(200) { Style::new() } else { theme.warning() };
                    reader.write(&format!("{time} · {status} · {} ms · {size}{id}", request.millis), style);
                    reader.write(&format!("GET {}", text::clip(&request.url, 1500)), theme.muted());
                }
                reader.offering(KeyCode::Char('c'), "copy more", Self::open_copy_menu)
            },
        );
    }

    pub(super) fn open_copy_menu(&mut self) {
        let Some(explorer) = &self.explorer else { return };
        let (history, change) = (&explorer.tab().history, explorer.detail().map(|detail| &detail.change));
        let (layout, link) = (&history.tracker.layout, history.delta_link());
        let column = change.and(explorer.selected_column());
        let value_in =
            |row: Option<crate::model::Row<'_>>| Some(row?.cell(column?).value.text().unwrap_or_default().into_owned());
        let name = column.map_or("the selected column", |column| &layout.columns[column].display_name);
        let differs = change.zip(column).is_some_and(|(change, column)| change.differing.contains(column));
        // The command sends the user's token, so it obeys the rules that dvdelta's own requests do.
        let requestable =
            link.and_then(|link| explorer.file.environment.admit(link).ok()).filter(|_| self.trusts_session());
        let offers = [
            (format!("the value of {name}"), value_in(change.and_then(Change::record))),
            (format!("the earlier value of {name}"), value_in(change.and_then(Change::before)).filter(|_| differs)),
            ("the row's id".into(), change.map(|change| change.id.to_string())),
            ("the row as JSON".into(), change.and_then(Change::record).map(|row| row_json(layout, row))),
            (
                "the row's link".into(),
                change.map(|it| explorer.file.environment.record_url(&layout.table.logical_name, it.id)),
            ),
            ("the delta link".into(), link.map(str::to_owned)),
            (
                "the token, as the SDK's DataToken".into(),
                link.and_then(DeltaToken::in_link).map(|token| token.to_string()),
            ),
            ("a curl command for the next fetch".into(), requestable.map(|link| curl_command(&history.tracker, &link))),
        ];
        let choice = |(what, text): (String, Option<String>)| {
            let (text, label) = (text?, format!("Copy {what}"));
            let preview = text::clip(&text, 150);
            Some(Choice::new(label, move |app| app.copy(&what, &text)).noting(preview))
        };
        match offers.into_iter().filter_map(choice).collect_vec() {
            choices if choices.is_empty() => self.say("There is nothing to copy here."),
            choices => self.open(Menu::new("Copy", "", choices)),
        }
    }
}

/// One stored version's heading and differences, with the time of its fetch.
fn version_lines(
    theme: Theme,
    zone: &TimeZone,
    history: &History,
    version: &Change,
) -> Option<(Timestamp, Vec<Line<'static>>)> {
    let fetch = history.fetch(version.fetch)?;
    let verdict = match version.detail {
        _ if !version.listed => Span::raw("first read"),
        Some(detail) => Span::styled(
            format!("{} {} ({})", version.kind.mark(), version.kind.word(), detail.word()),
            theme.kind(version.kind),
        ),
        None => Span::styled(format!("{} {}", version.kind.mark(), version.kind.word()), theme.kind(version.kind)),
    };
    let note = fetch.note.as_ref().map(|note| format!("  “{}”", text::clip(note, 60))).unwrap_or_default();
    let heading = Line::from(vec![
        Span::styled(format!("{}  {}  ", stamp(fetch.fetched_at, zone), fetch.title()), Style::new().bold()),
        verdict,
        Span::styled(if version.missed { " missed" } else { "" }, theme.bad()),
        Span::styled(note, theme.muted()),
    ]);
    let differences = version.differences(&history.tracker).sorted_by_key(|it| !it.compared).map(|it| {
        let (old, new) = diff::contrast(&it, VALUE_IN_HISTORY);
        let name =
            format!("  {}{}: ", text::visible(&it.column.display_name), if it.compared { "" } else { " (ignored)" });
        let name = Span::styled(name, if it.compared { Style::new() } else { theme.muted() });
        Line::from(
            [vec![name], spans(theme, &old, theme.bad()), vec![Span::raw(" → ")], spans(theme, &new, theme.good())]
                .concat(),
        )
    });
    Some((fetch.fetched_at, std::iter::once(heading).chain(differences).collect()))
}
