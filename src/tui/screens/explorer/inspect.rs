//! Closer looks: a row's history, a whole value, audit entries, requests, and copying any of it.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use ratatui::style::Style;

use super::changes::SelectedChange;
use super::current::{Current, Reply};
use super::row_history::RowFinder;
use crate::background::blocking;
use crate::dataverse::{Client, DeltaToken, curl_command};
use crate::export::row_json;
use crate::model::{Change, Row, text};
use crate::problem::Problem;
use crate::query::RowReference;
use crate::query::wording::local_time;
use crate::session::Session;
use crate::tui::kit::{Binding, Choice, Context, Field, Key, Menu, Outcome, Prompt, Reader, Theme, Ui, bind};
use crate::tui::screens::access::Access;
use crate::tui::screens::list::DETAIL;
use crate::tui::screens::list::diff::{self, styled};

const LONGEST_VALUE: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Open,
    FindRow,
    Copy,
    Requests,
    Audit,
    OpenInBrowser,
}

/// What the reader of a row's history can go on to.
enum Next {
    Export,
    Audit(SelectedChange),
    OpenInBrowser(SelectedChange),
}

pub fn keys() -> Vec<Binding<Action>> {
    use Action::*;
    vec![
        bind(&[Key::ENTER], Open, "history", "Show the row's history, or the column's whole value"),
        bind(&[Key::char('h')], FindRow, "was it sent?", "Was a row sent, and when? Give its id, name or address"),
        bind(&[Key::char('y')], Copy, "", "Copy a value, id, row, delta link, token or curl command"),
        bind(&[Key::char('t')], Requests, "", "Show the token and this fetch's requests"),
        bind(&[Key::char('u')], Audit, "", "Ask for the row's audit entries"),
        bind(&[Key::char('o')], OpenInBrowser, "", "Open the row in the browser"),
    ]
}

pub fn disabled_reason(action: Action, current: Current<'_>) -> Option<&'static str> {
    let lacks_row = current.row().is_none().then_some("no row is selected");
    match action {
        Action::FindRow => None,
        Action::Open => lacks_row,
        Action::Copy => current.lacks_table(),
        Action::Requests if current.fetch_number().is_none() => Some("the baseline is not finished"),
        Action::Requests => current.lacks_table(),
        Action::Audit => current.session.cannot_ask().or(lacks_row),
        Action::OpenInBrowser => {
            current.session.workspace.file().demo.then_some("the demo has no web pages").or(lacks_row)
        }
    }
}

pub fn act(action: Action, current: Current<'_>, cx: &Context<Reply>) {
    let access = current.session.access.clone();
    let finder = RowFinder::new(current);
    match (action, current.row().cloned(), current.list.selected_line()) {
        (Action::Open, Some(row), Some(line)) if current.list.focus == DETAIL => {
            cx.show(whole_value(&row, line.position, cx.theme()))
        }
        (Action::Open, Some(row), _) => {
            let is_ready = |action| disabled_reason(action, current).is_none();
            let offers = [
                is_ready(Action::Audit).then(|| ('u', "audit entries", Next::Audit(row.clone()))),
                is_ready(Action::OpenInBrowser).then(|| ('o', "open in the browser", Next::OpenInBrowser(row.clone()))),
            ];
            cx.run(async move |ui| {
                let offers = offers.into_iter().flatten().collect();
                show_history(ui, &access, finder, &row.change.id.to_string(), &row.name, offers).await
            });
        }
        (Action::FindRow, ..) => cx.run(async move |ui| {
            let prompt =
                Prompt::new("Find a row", "Its id, its name, or its address in the browser:", Field::default());
            ui.prompt(prompt, async |typed| show_history(ui, &access, finder.clone(), &typed, &typed, Vec::new()).await)
                .await
        }),
        (Action::Copy, ..) => copy(current, cx),
        (Action::Requests, ..) => show_requests(current, cx),
        (Action::Audit, Some(row), _) => cx.run(async move |ui| show_audit(ui, &access, &row).await),
        (Action::OpenInBrowser, Some(row), _) => cx.run(async move |ui| open_in_browser(ui, &access, &row).await),
        (_, None, _) => {}
    }
}

/// Shows the history of the row whose id or address `text` is. Returns false if it is neither.
pub fn paste(text: &str, current: Current<'_>, cx: &Context<Reply>) -> bool {
    let is_row = RowReference::parse(text).is_id();
    if is_row {
        let access = current.session.access.clone();
        let finder = RowFinder::new(current);
        let text = text.to_owned();
        cx.run(async move |ui| show_history(ui, &access, finder, &text, "the pasted row", Vec::new()).await);
    }
    is_row
}

async fn show_history(
    ui: &Ui,
    access: &Access,
    finder: RowFinder,
    row: &str,
    name: &str,
    offers: Vec<(char, &str, Next)>,
) -> Outcome {
    let (evidence, reader) = finder.find(ui, RowReference::parse(row), name).await?;
    let offers = offers.into_iter().chain([('x', "export", Next::Export)]);
    match ui
        .offer(offers.fold(reader, |reader, (key, label, next)| reader.offering(Key::char(key), label, next)))
        .await?
    {
        Next::Export => finder.export(ui, evidence).await,
        Next::Audit(row) => show_audit(ui, access, &row).await,
        Next::OpenInBrowser(row) => open_in_browser(ui, access, &row).await,
    }
}

fn whole_value(SelectedChange { history, change, .. }: &SelectedChange, position: usize, theme: Theme) -> Reader {
    let column = &history.tracker.layout.columns[position];
    let mut reader = Reader::new(format!("{} · {} · {}", column.display_name, column.property, column.kind.word()));
    let sides = match change.differences(&history.tracker).find(|difference| difference.position == position) {
        Some(it) => {
            let (old, new) = diff::contrast(&it, LONGEST_VALUE);
            vec![
                ("Before", it.old, styled(theme, &old, theme.bad())),
                ("After", it.new, styled(theme, &new, theme.good())),
            ]
        }
        None => {
            let cell = change.record().map(|row| row.cell(position)).unwrap_or_default();
            vec![("Value", cell, styled(theme, &diff::plain(cell, column, LONGEST_VALUE), Style::new()))]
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
    reader
}

async fn show_audit(ui: &Ui, access: &Access, row: &SelectedChange) -> Outcome {
    let layout = &row.history.tracker.layout;
    let id = row.change.id;
    let ask = |client: Client| {
        let layout = Arc::clone(layout);
        async move { client.audit(&layout, id).await }
    };
    let audit = access.ask(ui, "Asking for audit entries", ask).await?;
    let mut reader = Reader::new(format!("Audit entries of {}, newest first", row.name));
    for entry in &audit.entries {
        let time = entry.at.map_or("time not given".to_owned(), |time| local_time(time, &ui.platform().zone));
        reader.write(&format!("{time}  {}", entry.in_words(layout)), Style::new());
    }
    let more = audit.more.then(|| "There are older entries. The row's form in the browser has them all.".to_owned());
    audit.why_empty.into_iter().chain(more).for_each(|remark| reader.write(&remark, ui.theme().warning()));
    ui.show(reader);
    Ok(())
}

async fn open_in_browser(ui: &Ui, access: &Access, row: &SelectedChange) -> Outcome {
    let environment = &access.environment;
    let url = environment.record_url(&row.history.tracker.layout.table.logical_name, row.change.id);
    let open = Arc::clone(&ui.platform().open_url);
    if !access.is_trusted() {
        ui.toast(format!("Not opened, since {environment} is not a known Dataverse address. y copies the link."));
    } else if ui.background(blocking(move || open(&url))).await {
        ui.toast("Opened in the browser.");
    } else {
        ui.toast("No browser opened. y copies the row's link.");
    }
    Ok(())
}

fn show_requests(current: Current<'_>, cx: &Context<Reply>) {
    let Some((history, number)) = current.table().cloned().zip(current.fetch_number()) else { return };
    let Some(fetch) = history.as_of(number).cloned() else { return };
    let path = current.session.workspace.file().path.clone();
    cx.run(async move |ui| {
        let theme = ui.theme();
        let tracker = history.tracker.id;
        let read = move || Ok::<_, Problem>(Session::open(&path)?.requests(tracker, fetch.number)?);
        let requests = ui.wait_blocking("Reading the requests", read).await?;
        let mut reader = Reader::new(format!("Token and requests of {}", history.tracker.label()));
        if let Some((link, age)) = history.delta_link().zip(history.link_age(Timestamp::now())) {
            let token = DeltaToken::in_link(link).map(|token| token.to_string()).unwrap_or_default();
            reader.write(&format!("The next fetch starts from {token}"), theme.accent());
            let kept = text::count(age.retention_days.into(), "day");
            reader.write(&format!("{}; the service keeps changes for {kept}", age.in_words()), Style::new());
            reader.blank();
        }
        reader.write(&format!("{}: {}", fetch.title(), text::count(requests.len() as u64, "request")), theme.accent());
        for request in requests {
            let status = request.status.map_or("no answer".to_owned(), |status| status.to_string());
            let id = request.request_id.map(|id| format!(" · request id {id}")).unwrap_or_default();
            let time = local_time(request.sent_at, &ui.platform().zone);
            let size = text::size(request.bytes.into());
            let style = if request.status == Some(200) { Style::new() } else { theme.warning() };
            reader.write(&format!("{time} · {status} · {} ms · {size}{id}", request.millis), style);
            reader.write(&format!("GET {}", text::clip(&request.url, 1500)), theme.muted());
        }
        ui.show(reader);
        Ok(())
    });
}

fn copy(current: Current<'_>, cx: &Context<Reply>) {
    let Some(history) = current.table() else { return };
    let access = &current.session.access;
    let layout = &history.tracker.layout;
    let link = history.delta_link();
    let change = current.row().filter(|row| row.history.tracker.id == history.tracker.id).map(|row| &row.change);
    let column = change.and(current.list.selected_line()).map(|line| line.position);
    let value_in = |row: Option<Row<'_>>| Some(row?.cell(column?).value.text().unwrap_or_default().into_owned());
    let name = column.map_or("the selected column", |column| &layout.columns[column].display_name);
    let differs = change.zip(column).is_some_and(|(change, column)| change.differing.contains(column));
    // The command sends the user's token, so it obeys the rules that dvdelta's own requests do.
    let requestable = link.and_then(|link| access.environment.admit(link).ok()).filter(|_| access.is_trusted());
    let offers = [
        (format!("the value of {name}"), value_in(change.and_then(Change::record))),
        (format!("the earlier value of {name}"), value_in(change.and_then(Change::before)).filter(|_| differs)),
        ("the row's id".into(), change.map(|change| change.id.to_string())),
        ("the row as JSON".into(), change.and_then(Change::record).map(|row| row_json(layout, row))),
        ("the row's link".into(), change.map(|it| access.environment.record_url(&layout.table.logical_name, it.id))),
        ("the delta link".into(), link.map(str::to_owned)),
        ("the token, as the SDK's DataToken".into(), link.and_then(DeltaToken::in_link).map(|token| token.to_string())),
        ("a curl command for the next fetch".into(), requestable.map(|link| curl_command(&history.tracker, &link))),
    ];
    let choice = |(what, text): (String, Option<String>)| {
        let text = text?;
        let preview = text::clip(&text, 150);
        Some(Choice::new(format!("Copy {what}"), (what, text)).noting(preview))
    };
    match offers.into_iter().filter_map(choice).collect_vec() {
        choices if choices.is_empty() => cx.toast("There is nothing to copy here."),
        choices => {
            cx.run(async |ui| ui.choose(Menu::new("Copy", "", choices)).await.map(|(what, text)| ui.copy(&what, &text)))
        }
    }
}
