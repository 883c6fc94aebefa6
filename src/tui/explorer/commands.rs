//! What the explorer's keys do, when they can, and what to suggest next.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::tab::Scope;
use super::{Explorer, Pane};
use crate::background::blocking;
use crate::insight;
use crate::model::{FetchKind, KindSet};
use crate::problem::Problem;
use crate::session::{self, Session};
use crate::tracking::Operation;
use crate::tui::actions::{Action, Screen};
use crate::tui::app::App;
use crate::tui::errands::Work;
use crate::tui::overlay::Prompt;
use crate::tui::screens::typed_path;
use crate::tui::widgets::{Field, Motion};

impl Explorer {
    fn is_narrowed(&self) -> bool {
        let tab = self.tab();
        self.filtering || !self.filter.text().is_empty() || tab.kinds != KindSet::ALL || tab.focus.is_some()
    }

    pub fn hint_for(&self, action: Action) -> Option<&'static str> {
        let column = self.detail().and(self.selected_column());
        match action {
            Action::Confirm if self.filtering => Some("keep the filter"),
            Action::Back if self.tab().focus.is_some() => Some("insights"),
            Action::Back if self.is_narrowed() => Some("show all"),
            _ if self.filtering && action != Action::Help => Some(""),
            Action::Confirm if self.pane == Pane::Detail => Some("whole value"),
            Action::Confirm if self.pane == Pane::Fetches => Some("its rows"),
            Action::ToggleCompared if self.pane != Pane::Detail => Some(""),
            Action::ToggleCompared if column.is_some_and(|it| !self.tab().history.tracker.compared.contains(it)) => {
                Some("compare column")
            }
            Action::Export if self.tab().history.fetches.len() < 2 => Some(""),
            Action::Watch if self.watch.is_some() => Some("stop watching"),
            _ => None,
        }
    }

    /// Undoes [`Explorer::focus_on`], if that is the last thing that narrowed the list.
    fn leave_focus(&mut self) -> bool {
        let is_last = self.tab().focus.is_some() && !self.filtering && self.filter.text().is_empty();
        let tab = self.tab_mut();
        if is_last {
            tab.focus = None;
            tab.show(tab.scope_before_focus);
        }
        is_last
    }

    /// Esc undoes one layer at a time. Returns false when none is left.
    fn step_back(&mut self) -> bool {
        if self.filtering || !self.filter.text().is_empty() {
            (self.filtering, self.filter) = (false, Field::default());
        } else if self.is_narrowed() {
            self.tab_mut().kinds = KindSet::ALL;
        } else if !matches!(self.tab().scope, Scope::Fetch(_)) {
            self.toggle_scope(self.tab().scope);
        } else if self.pane == Pane::Detail {
            self.pane = Pane::Changes;
        } else {
            return false;
        }
        true
    }

    fn toggle_scope(&mut self, scope: Scope) {
        let tab = self.tab_mut();
        let fetch = Scope::Fetch(tab.fetch().map_or(0, |fetch| fetch.number));
        tab.show(if tab.scope == scope { fetch } else { scope });
    }
}

impl App {
    pub(in crate::tui) fn explorer_obstacle(&self, action: Action) -> Option<&'static str> {
        use Action::*;
        let explorer = self.explorer.as_ref()?;
        let (tab, file) = (explorer.tab(), &explorer.file);
        let fetches = matches!(action, Fetch | Resync | AddTable | ChangeColumns | FetchAllColumns)
            || (action == Watch && explorer.watch.is_none());
        let asks = fetches || matches!(action, Pending | Audit | SwitchAccount);
        let needs_row = matches!(action, Audit | OpenInBrowser)
            || (action == Confirm && !explorer.filtering && explorer.pane != Pane::Fetches);
        Some(match action {
            _ if asks && file.demo && !self.is_in_demo() => "this demo has ended, and e starts a new one",
            Fetch if self.fetching.is_some() => "a fetch is running, and Esc cancels it",
            Experiments if !file.demo => "experiments belong to the demo",
            OpenInBrowser | SwitchAccount if file.demo => "the demo has no web pages",
            _ if file.read_only && (fetches || matches!(action, Note | Pause | ImportMessages)) => {
                "the file is read-only, and Ctrl+S saves a copy"
            }
            Fetch | Watch if fetches && explorer.histories().all(|it| it.tracker.paused) => {
                "every tracker is paused, and Shift+P resumes one"
            }
            _ if needs_row && explorer.list.selected().is_none() => "no row is selected",
            ToggleCompared if explorer.detail().and(explorer.selected_column()).is_none() => {
                "no column is selected, and Space shows them all"
            }
            ToggleCompared if explorer.pane != Pane::Detail && !explorer.selects_a_difference() => {
                "no column is selected, and Tab goes to them"
            }
            ToggleKind(kind)
                if tab.kinds.contains(kind) && explorer.listing().is_none_or(|it| it.counts[kind] == 0) =>
            {
                "the list has no such row"
            }
            OlderFetch if tab.fetch().is_none_or(|fetch| fetch.number == 0) => "this is the baseline",
            NewerFetch if tab.fetch() == tab.history.latest() && matches!(tab.scope, Scope::Fetch(_)) => {
                "this is the latest fetch"
            }
            Pending if tab.history.delta_link().is_none() => "this tracker has no delta link",
            Insights | NetDifference | AllFetches if explorer.histories().all(|it| it.fetches.len() < 2) => {
                "nothing has been fetched yet"
            }
            Snapshot | Note | Export | Requests | NetDifference if tab.history.fetches.is_empty() => {
                "the baseline is not finished"
            }
            NextTable | PreviousTable if explorer.tabs.len() < 2 => "this session has one table, and a adds another",
            _ => return None,
        })
    }

    pub(in crate::tui) fn explorer_guidance(&self) -> Option<String> {
        let explorer = self.explorer.as_ref()?;
        let history = &explorer.tab().history;
        let age = history.link_age(Timestamp::now()).filter(|age| age.runs_out_soon() && !history.tracker.paused);
        let watching = explorer.watch.as_ref().map(super::Watch::in_words);
        [watching, explorer.banner.clone()].into_iter().flatten().reduce(|first, second| first + " " + &second).or_else(
            || {
                Some(match history.latest()?.kind {
                    _ if explorer.file.demo && !self.is_in_demo() => {
                        "This is a saved demo, which you can browse. Press e to start a new one.".into()
                    }
                    _ if explorer.file.read_only => {
                        "This file is read-only. You can browse it, and Ctrl+S saves a copy.".into()
                    }
                    _ if explorer.tab().link_refused => {
                        "The service refuses this delta link. Shift+R resyncs, and takes a new one.".into()
                    }
                    _ if let Some(age) = age => {
                        format!(
                            "The {}. Fetch soon, or a resync will be needed.",
                            age.in_words().replacen(' ', " is ", 1)
                        )
                    }
                    _ if history.tracker.paused => return None,
                    FetchKind::Baseline if explorer.file.demo => {
                        "The baseline is saved. Next: press e to change something in the demo environment.".into()
                    }
                    FetchKind::Baseline => {
                        "The baseline is saved. Next: change something in Dataverse, then press F5.".into()
                    }
                    _ => return None,
                })
            },
        )
    }

    pub(in crate::tui) fn act_in_explorer(&mut self, action: Action) {
        let (in_demo, is_working) = (self.is_in_demo(), self.is_working());
        let Some(explorer) = &mut self.explorer else { return };
        let (tracker, tabs) = (explorer.tab().history.tracker.clone(), explorer.tabs.len());
        let number = explorer.tab().fetch().map_or(0, |fetch| fetch.number);
        let panes = [Pane::Fetches, Pane::Changes, Pane::Detail];
        match action {
            Action::Back if explorer.leave_focus() => self.show(Screen::Insights),
            Action::Back if explorer.step_back() => {}
            Action::Back if is_working || explorer.watch.is_some() => {
                self.toast = explorer.watch.take().map(|_| "Stopped watching.".to_owned());
                self.cancel_work();
            }
            Action::Back => self.go_home(),
            Action::Filter => (explorer.filtering, explorer.pane) = (true, Pane::Changes),
            Action::Confirm if explorer.filtering => explorer.filtering = false,
            Action::Confirm => match explorer.pane {
                Pane::Fetches => explorer.pane = Pane::Changes,
                Pane::Changes => self.show_row_history(),
                Pane::Detail => self.show_whole_value(),
            },
            Action::NextPane | Action::PreviousPane => {
                let step = if action == Action::NextPane { 1 } else { 2 };
                (explorer.pane, explorer.filtering) = (panes[(explorer.pane as usize + step) % 3], false);
            }
            Action::NextTable => explorer.switch_to((explorer.current + 1) % tabs),
            Action::PreviousTable => explorer.switch_to((explorer.current + tabs - 1) % tabs),
            Action::OlderFetch => explorer.go(Pane::Fetches, Motion::By(1)),
            Action::NewerFetch => explorer.go(Pane::Fetches, Motion::By(-1)),
            Action::ToggleKind(kind) => explorer.tab_mut().kinds.toggle(kind),
            Action::Unfold => explorer.unfolded = !explorer.unfolded,
            Action::Snapshot => explorer.toggle_scope(Scope::Snapshot(number)),
            Action::AllFetches => explorer.toggle_scope(Scope::AllFetches),
            Action::NetDifference => self.ask_for_two_fetches(number),
            Action::ToggleCompared => self.toggle_compared(),
            Action::Note => self.ask_for_note(number),
            Action::Pause => {
                Arc::make_mut(&mut explorer.tab_mut().history).tracker.paused = !tracker.paused;
                self.save(move |session| session.set_paused(tracker.id, !tracker.paused));
            }
            Action::Fetch => {
                let note = explorer.next_note.clone();
                self.perform(Operation::Fetch { note }, None);
            }
            Action::Resync => self.confirm_resync(),
            Action::Watch => self.toggle_watch(),
            Action::Pending => self.count_pending(),
            Action::Experiments if in_demo => self.open_experiments(),
            Action::Experiments => self.start_demo(),
            Action::Insights => self.open_insights(None),
            Action::Export => self.open_export_menu(),
            Action::Copy => self.open_copy_menu(),
            Action::Requests => self.show_requests(),
            Action::Audit => self.show_audit(),
            Action::OpenInBrowser => self.open_in_browser(),
            Action::AddTable => self.pick_table(),
            Action::ChangeColumns | Action::FetchAllColumns => {
                self.change_columns(tracker, action == Action::FetchAllColumns)
            }
            Action::ImportMessages => {
                let intro = "A file or folder of RemoteExecutionContext JSON, as saved from Service Bus or a webhook:";
                self.open(Prompt::new("Import messages", intro, Field::default(), |app, typed| {
                    typed_path(typed).map(|path| app.import_messages(path))
                }));
            }
            Action::SaveCopy => {
                let path = explorer.file.path.clone();
                self.ask_where_to_copy(path);
            }
            Action::SwitchAccount => {
                self.errand = None;
                self.sign_in_again();
            }
            _ => {}
        }
    }

    /// Writes to the session off the loop, then reads the present tab's fetches again.
    fn save(&mut self, write: impl FnOnce(&Session) -> session::Result<()> + Send + 'static) {
        let Some(path) = self.explorer.as_ref().map(|explorer| explorer.file.path.clone()) else { return };
        self.saves_running += 1;
        self.tasks.spawn_blocking(
            move || write(&Session::open(&path)?),
            |app, saved| {
                app.saves_running -= 1;
                app.checked(saved);
                app.explorer.iter_mut().flat_map(|explorer| &mut explorer.tabs).for_each(|tab| tab.counts_stale = true);
            },
        );
    }

    fn ask_for_note(&mut self, number: u32) {
        let Some(tab) = self.explorer.as_ref().map(Explorer::tab) else { return };
        let (tracker, note) = (tab.history.tracker.id, tab.fetch().and_then(|fetch| fetch.note.clone()));
        let prompt = Prompt::new(
            format!("Note on fetch {number}"),
            "What did you do before this fetch?",
            Field::with(note.unwrap_or_default()),
            move |app, typed| {
                let note = typed.to_owned();
                app.save(move |session| session.set_note(tracker, number, &note));
                Ok(())
            },
        );
        self.open(prompt.joining_lines_with(" "));
    }

    fn ask_for_two_fetches(&mut self, selected: u32) {
        let Some(latest) = self.explorer.as_ref().and_then(|it| it.tab().history.latest()).map(|fetch| fetch.number)
        else {
            return;
        };
        let suggestion = format!("{} {latest}", if selected < latest { selected } else { 0 });
        let intro = "Two fetch numbers. The list then shows how the later snapshot differs from the earlier. 0 \
            is the baseline.";
        self.open(Prompt::new("Net difference", intro, Field::suggesting(suggestion), move |app, typed| {
            let numbers = typed.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse::<u32>().ok());
            let pair = numbers.sorted().collect_tuple().filter(|(from, to)| from < to && *to <= latest);
            let (from, to) = pair.ok_or_else(|| {
                Problem::new("Those are not two different fetches.", format!("Give two numbers from 0 to {latest}."))
            })?;
            app.explorer.iter_mut().for_each(|explorer| explorer.tab_mut().show(Scope::Net { from, to }));
            Ok(())
        }));
    }

    pub(in crate::tui) fn import_messages(&mut self, messages: PathBuf) {
        let Some(path) = self.explorer.as_ref().map(|explorer| explorer.file.path.clone()) else { return };
        let import = blocking(move || {
            Ok::<_, Problem>(insight::import_events(&Session::open(&path)?, &[messages], &Default::default())?)
        });
        self.begin(Work::holding("Importing the messages"), import, |app, imported| {
            app.toast = app
                .checked(imported)
                .map(|imported| format!("{} Enter on a row shows its messages.", imported.in_words()));
            // Messages explain unchanged rows, so the reasons are worked out again.
            if let Some(explorer) = &mut app.explorer {
                explorer.tabs.iter_mut().for_each(|tab| tab.explainers.clear());
                explorer.list.summaries.clear();
                explorer.detail = None;
            }
        });
    }
}
