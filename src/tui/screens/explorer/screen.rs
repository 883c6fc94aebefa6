//! The explorer as a screen: it hands each key and each event to the part that owns it.

use ratatui::layout::{Constraint, Layout, Rect};
use tokio::sync::oneshot;

use super::actions::{self, Action};
use super::changes::Changes;
use super::current::{Current, Reply};
use super::fetching::Fetching;
use super::memory::{Marks, Memory};
use super::navigation::Navigation;
use super::panels::fetches::FETCHES;
use super::panels::summary::{HISTOGRAM, Summary};
use super::panels::tables::TABLES;
use super::selection::{Period, Selection};
use super::session::OpenSession;
use super::{experiments, exports, inspect, recording, trackers, views};
use crate::filter::Filter;
use crate::model::TrackerId;
use crate::session::Session;
use crate::tui::kit::{
    Answer, Binding, Canvas, Chrome, Context, Field, Latest, Motion, Pace, Pane, Pointer, Screen, Ui,
};
use crate::tui::screens::findings::Next;
use crate::tui::screens::list::{self, DETAIL, LIST, RowList, Rows};
use crate::workspace::{Activity, Event, Events};

pub enum Exit {
    Home,
    NewDemo,
    NightWatch,
}

pub struct Explorer {
    session: OpenSession,
    /// Until the screen starts to listen.
    events: Option<Events>,
    navigation: Navigation,
    list: RowList<Changes>,
    summary: Summary,
    fetching: Fetching,
    /// The search for the cascades of a fetch on screen, with the number of the rows that it is for.
    explaining: Latest<(u64, TrackerId, u32), ()>,
    /// What `c` has just changed, and so changes back even if the row has left the list.
    just_toggled: Option<(TrackerId, usize)>,
    before_findings: Option<(Selection, Filter)>,
    /// Saves it as it changes, since a closed window leaves no time for that.
    remembering: Latest<Memory, ()>,
    memory_on_opening: Memory,
    /// Takes what is to be remembered, when the screen closes.
    on_close: Option<oneshot::Sender<Memory>>,
    answer: Answer<Exit>,
}

impl Screen for Explorer {
    type Action = Action;
    type Reply = Reply;

    fn keys() -> Vec<Binding<Action>> {
        actions::keys()
    }

    fn disabled_reason(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::ToggleCompared if self.column_to_toggle().is_none() => {
                Some("no column is selected, and Tab goes to them")
            }
            Action::Earlier | Action::Later if !self.summary.can_jump() => {
                Some("only a list of several fetches has a histogram")
            }
            _ => actions::disabled_reason(action, self.current()),
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        actions::hint(action, self.current())
    }

    fn act(&mut self, action: Action, cx: &Context<Reply>) {
        self.note_what_was_read();
        let to_toggle = self.column_to_toggle();
        self.just_toggled = None;
        let current = Current { session: &self.session, selection: &self.navigation.selection, list: &self.list };
        match action {
            Action::Inspect(inspect::Action::Open) | Action::List(list::Action::Unfold)
                if self.list.focus == TABLES && self.navigation.is_on_quiet_tables() =>
            {
                self.navigation.unfold_quiet_tables();
            }
            Action::Inspect(inspect::Action::Open) if self.current().is_beside_list() => self.list.focus = LIST,
            Action::List(action) => self.list.act(action, cx),
            Action::Fetching(action) => self.fetching.act(action, current, cx),
            Action::Inspect(action) => inspect::act(action, current, cx),
            Action::Recording(action) => recording::act(action, current, cx),
            Action::Trackers(action) => trackers::act(action, current, cx),
            Action::Experiments => match self.session.access.demo.clone() {
                Some(demo) => experiments::offer(demo, current, cx),
                None => self.answer.send(Exit::NewDemo),
            },
            Action::Findings => views::open_findings(current, cx),
            Action::Export => exports::offer(current, cx),
            Action::NetDifference => views::ask_for_net_difference(current, cx),
            Action::Snapshot if self.navigation.is_visiting() => self.navigation.end_visit(),
            Action::Snapshot => views::snapshot(current).into_iter().for_each(|it| self.navigation.visit(it)),
            Action::OlderFetch => self.navigation.go(FETCHES, Motion::By(1)),
            Action::NewerFetch => self.navigation.go(FETCHES, Motion::By(-1)),
            Action::Earlier | Action::Later => {
                let row = current.row().and_then(|row| self.summary.row_beside(row.time, action == Action::Later));
                row.into_iter().for_each(|row| self.list.go(LIST, Motion::To(row)));
            }
            Action::ToggleCompared => {
                to_toggle.into_iter().for_each(|(table, column)| self.toggle_compared(table, column, cx))
            }
            Action::Pause => {
                let Some(history) = current.table().cloned() else { return };
                self.session.toggle_paused(&history.tracker);
                let state = if history.tracker.paused { "fetched again" } else { "paused" };
                cx.toast(format!("{} is {state}. Shift+P undoes it.", history.tracker.label()));
            }
            Action::MarkRead => {
                self.navigation.last_read = Marks::at_latest(self.session.tables.histories().map(AsRef::as_ref));
                cx.toast("Every change is marked as read.");
            }
            Action::Close => self.answer.send(Exit::Home),
        }
    }

    fn reply(&mut self, reply: Reply, cx: &Context<Reply>) {
        match reply {
            Reply::List(reply) => self.list.reply(reply, cx),
            Reply::Workspace(event) => self.take_event(event, cx),
            Reply::SignInEnded => self.fetching.is_signing_in = false,
            Reply::Visit(selection) => self.navigation.visit(selection),
            Reply::FromFindings(Next::Export) => exports::offer(self.current(), cx),
            Reply::FromFindings(Next::AddTable(search)) => trackers::add_table_named(search, self.current(), cx),
            Reply::FromFindings(Next::Ignore(tracker, columns)) => {
                let Some(history) = self.session.tables.get(tracker).cloned() else { return };
                self.session.ignore(&history.tracker, &columns);
                let names = columns
                    .iter()
                    .map(|it| history.tracker.layout.columns[*it].display_name.as_str())
                    .collect::<Vec<_>>();
                cx.toast(format!(
                    "Now ignored: {}. Those rows count as unchanged, and c on a column compares it again.",
                    crate::model::text::few(&names)
                ));
            }
            Reply::FromFindings(Next::List(text)) => {
                let Some(filter) = cx.ok_or_show(Filter::parse(&text).map_err(|error| error.into_problem(&text)))
                else {
                    return;
                };
                self.before_findings = Some((self.navigation.selection.clone(), self.list.filter().clone()));
                self.navigation.select(Selection { table: None, period: Period::All });
                self.list.set_filter(filter);
                self.list.focus = LIST;
            }
            Reply::Added(tables) => self.show_added(&tables),
            Reply::NightWatch => self.answer.send(Exit::NightWatch),
            Reply::Experimented { added, what_to_expect, note } => {
                self.show_added(&added);
                self.fetching.announce(what_to_expect, note);
            }
        }
    }

    fn update(&mut self, cx: &Context<Reply>) {
        if let Some(mut events) = self.events.take() {
            cx.listen(futures_util::stream::poll_fn(move |task| {
                events.poll_recv(task).map(|it| it.map(Reply::Workspace))
            }));
        }
        let has_reloaded = self.session.update(cx);
        if has_reloaded {
            self.navigation.arrive();
        }
        let selection = &self.navigation.selection;
        if has_reloaded || !self.list.source().is_of(&self.session, selection) {
            if self.list.source().selection != *selection {
                self.list.forget_place();
            }
            self.list.set_source(Changes::new(&self.session, selection));
        }
        self.list.panes = [Navigation::panes(&self.session), vec![LIST, DETAIL]].concat();
        self.list.update(cx);
        self.navigation.update(cx, &self.session);
        self.fetching.update(cx, &self.session);
        self.summary
            .update(cx, Current { session: &self.session, selection: &self.navigation.selection, list: &self.list });
        self.explain(cx);
        self.remember(cx);
    }

    /// One step at a time. It never closes the session, and never stops a watch.
    fn back(&mut self, cx: &Context<Reply>) {
        self.note_what_was_read();
        if self.list.back(cx) {
        } else if let Some((selection, filter)) = self.before_findings.take() {
            self.navigation.select(selection);
            self.list.set_filter(filter);
            views::open_findings(self.current(), cx);
        } else if self.navigation.is_visiting() {
            self.navigation.end_visit();
        } else if !matches!(self.session.workspace.status().activity, None | Some(Activity::Watch)) {
            self.cancel();
        } else if !self.list.filter().is_empty() {
            self.list.set_filter(Filter::default());
        } else if self.list.focus != LIST {
            self.list.focus = LIST;
        } else {
            cx.toast("Shift+H closes the session, and q quits.");
        }
    }

    fn back_hint(&self) -> &'static str {
        self.list.back_hint().unwrap_or(match self.before_findings {
            Some(_) => "findings",
            None if self.navigation.is_visiting() => "back",
            None => "",
        })
    }

    fn go(&mut self, motion: Motion) {
        self.go_in(self.list.focus, motion);
    }

    fn point(&mut self, pane: Option<Pane>, pointer: Pointer) {
        match (pane.unwrap_or(self.list.focus), pointer) {
            (HISTOGRAM, Pointer::Click(bar)) => {
                bar.and_then(|bar| self.summary.row_at(bar))
                    .into_iter()
                    .for_each(|row| self.go_in(LIST, Motion::To(row)));
            }
            (HISTOGRAM, Pointer::Wheel(motion)) => self.go_in(LIST, motion),
            (pane, Pointer::Wheel(motion)) => self.go_in(pane, motion),
            (pane, Pointer::Click(row)) => {
                self.list.focus = pane;
                row.into_iter().for_each(|row| self.go_in(pane, Motion::To(row)));
            }
        }
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.list.field()
    }

    fn paste(&mut self, text: &str, cx: &Context<Reply>) {
        if self.list.is_typing()
            || !(recording::paste(text, &self.session, cx) || inspect::paste(text, self.current(), cx))
        {
            self.list.paste(text);
        }
    }

    fn chrome(&self, ui: &Ui) -> Chrome {
        self.fetching.chrome(self.current(), ui)
    }

    fn pace(&self) -> Pace {
        match self.session.workspace.status().watch {
            _ if !self.session.workspace.is_idle() => Pace::Working,
            Some(_) => Pace::Countdown,
            None if self.session.workspace.status().is_filling => Pace::Countdown,
            None => Pace::Still,
        }
    }

    fn cancel(&mut self) {
        self.session.workspace.cancel();
    }

    fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let side_width = match area.width {
            ..70 if self.current().is_beside_list() => area.width,
            ..70 => 0,
            70..110 => 23,
            110..140 => 28,
            _ => 32,
        };
        let [side, main] = Layout::horizontal([Constraint::Length(side_width), Constraint::Fill(1)]).areas(area);
        let selection = &self.navigation.selection;
        let mut frames =
            self.list.draw_panes(canvas, main, &selection.title(&self.session.tables), self.summary.height());
        self.summary.draw(canvas, &mut frames.inside, self.list.selected().map(|selected| selected.row.time));
        self.list.draw_rows(canvas, frames, &selection.why_empty(&self.session.tables), self.summary.unchanged_share());
        self.navigation.draw(canvas, side, &self.session, self.list.names);
    }
}

impl Explorer {
    pub(super) fn new(
        session: OpenSession,
        events: Events,
        memory: Memory,
        on_close: oneshot::Sender<Memory>,
        answer: Answer<Exit>,
    ) -> Self {
        let Memory { last_read, recent_filters } = memory.clone();
        let navigation = Navigation::new(&session.tables, last_read);
        Self {
            list: RowList::new(Changes::new(&session, &navigation.selection), recent_filters),
            session,
            events: Some(events),
            navigation,
            summary: Summary::default(),
            fetching: Fetching::default(),
            explaining: Latest::default(),
            just_toggled: None,
            before_findings: None,
            remembering: Latest::default(),
            memory_on_opening: memory,
            on_close: Some(on_close),
            answer,
        }
    }

    fn current(&self) -> Current<'_> {
        Current { session: &self.session, selection: &self.navigation.selection, list: &self.list }
    }

    fn go_in(&mut self, pane: Pane, motion: Motion) {
        self.note_what_was_read();
        self.just_toggled = None;
        match pane {
            TABLES | FETCHES => self.navigation.go(pane, motion),
            _ => self.list.go(pane, motion),
        }
    }

    /// Changes count as read when the user presses a key while the end of their list is on screen, or while in the
    /// list of their one table. A watch that runs unattended therefore marks nothing.
    fn note_what_was_read(&mut self) {
        let selection = &self.navigation.selection;
        let Some((_, rows)) = self.list.rows().filter(|_| self.list.filter().is_empty()) else { return };
        let is_in_one_table = selection.table.is_some() && !self.current().is_beside_list();
        let lists_changes = !matches!(selection.period, Period::Snapshot(_) | Period::Net { .. });
        if lists_changes && (is_in_one_table || self.list.on_screen().end == rows.len()) {
            self.navigation.mark_read(rows.timeline.query().tables());
        }
    }

    fn take_event(&mut self, event: Event, cx: &Context<Reply>) {
        match event {
            Event::Finished { activity, reports } => {
                let is_looking =
                    self.list.selected().is_some() && self.navigation.selection.period != Period::Snapshot(0);
                let fetched = self.fetching.finish(activity, reports, &self.session, cx);
                self.navigation.follow(&fetched, is_looking);
                self.session.reload();
            }
            Event::Imported(imported) => {
                cx.toast(format!("{} Enter on a row shows its messages.", imported.in_words()));
                self.session.forget_reasons();
            }
            Event::Changed => self.session.reload(),
            Event::NeedsSignIn(problem) => self.fetching.sign_in(problem, &self.session, cx),
            Event::Failed(problem) => {
                self.fetching.fail(problem, &self.session, cx);
                self.session.reload();
            }
            Event::Notice(notice) if self.session.workspace.status().watch.is_none() => {
                self.fetching.notice = Some(notice)
            }
            Event::Started(_) => self.fetching.notice = None,
            // The status line has a watch's pace for as long as that holds.
            Event::Notice(_) | Event::Idle => {}
        }
    }

    fn show_added(&mut self, tables: &[TrackerId]) {
        if let Some(first) = tables.first() {
            self.navigation.show_baseline(*first);
            self.list.set_filter(Filter::default());
        }
        self.session.reload();
    }

    /// Outside the detail pane, only a column that differs counts as selected.
    fn column_to_toggle(&self) -> Option<(TrackerId, usize)> {
        let line = self.list.selected_line().filter(|line| line.old.is_some() || self.list.focus == DETAIL);
        self.just_toggled.or(self.current().row().zip(line).map(|(row, line)| (row.history.tracker.id, line.position)))
    }

    fn toggle_compared(&mut self, table: TrackerId, column: usize, ui: &Ui) {
        let Some(tracker) = self.session.tables.get(table).map(|history| history.tracker.clone()) else { return };
        // The row may change its kind, and the cursor should stay on it.
        self.list.go(LIST, Motion::By(0));
        self.session.toggle_compared(&tracker, column);
        self.just_toggled = Some((table, column));
        let name = self.list.names.of(&tracker.layout.columns[column]);
        let (role, kind) =
            if tracker.compared.contains(column) { ("ignored", "unchanged") } else { ("compared", "updated") };
        let table = tracker.label();
        ui.toast(format!(
            "{name} is now {role}: in every fetch of {table}, a row that differs only there is {kind}. c undoes it."
        ));
    }

    fn memory(&self) -> Memory {
        Memory { last_read: self.navigation.last_read.clone(), recent_filters: self.list.recent_filters().to_vec() }
    }

    fn remember(&mut self, ui: &Ui) {
        let memory = self.memory();
        let file = self.session.workspace.file().clone();
        let key = (memory != self.memory_on_opening).then(|| memory.clone());
        self.remembering.request(ui, key, move |_| {
            memory.save(&file);
            Ok(())
        });
    }

    fn explain(&mut self, ui: &Ui) {
        let wanted = self.list.rows().and_then(|(serial, rows)| Some((serial, rows.next_to_explain()?)));
        let tables = self.list.rows().map(|(_, rows)| rows.timeline.query().tables().clone());
        let path = self.session.workspace.file().path.clone();
        let explain = move |cancel: &_| match tables.zip(wanted) {
            Some((tables, (_, (table, fetch)))) => Ok(tables.explain(&Session::open(&path)?, table, fetch, cancel)?),
            None => Ok(()),
        };
        if self.explaining.request(ui, wanted.map(|(serial, (table, fetch))| (serial, table, fetch)), explain).is_some()
        {
            self.list.rows().into_iter().for_each(|(_, rows)| rows.pop_explained());
            self.list.reread_text();
        }
    }
}

impl Drop for Explorer {
    fn drop(&mut self) {
        self.note_what_was_read();
        let _ = self.on_close.take().map(|on_close| on_close.send(self.memory()));
    }
}
