//! Fetching, resyncing and watching from the explorer.

use std::time::{Duration, Instant};

use crossterm::event::KeyCode;
use itertools::Itertools;

use super::Explorer;
use super::tab::Scope;
use crate::background::blocking;
use crate::dataverse::DeltaToken;
use crate::model::{Fetch, TrackerId, text};
use crate::problem::{Problem, Remedy};
use crate::session::{Lease, Session, SessionError};
use crate::tracking::{Report, Step, TrackingError};
use crate::tui::actions::Screen;
use crate::tui::app::App;
use crate::tui::errands::Work;
use crate::tui::overlay::{Choice, Menu, Prompt, Reader};
use crate::tui::widgets::Field;

pub struct Watch {
    interval: Duration,
    pub due: Instant,
    /// Trackers that failed for a reason that waiting does not cure.
    given_up: Vec<TrackerId>,
    last_word: String,
}

impl Watch {
    pub fn in_words(&self) -> String {
        let seconds = self.due.saturating_duration_since(Instant::now()).as_secs_f64().ceil();
        format!("Watching: next fetch in {seconds} s (w stops). {}", self.last_word)
    }
}

impl App {
    /// Fetches or resyncs one tracker, or all that are active.
    pub(super) fn perform(&mut self, step: Step, only: Option<TrackerId>) {
        self.connected(move |app, connection| {
            let Some(explorer) = &app.explorer else { return };
            let given_up = explorer.watch.as_ref().map_or(&[][..], |watch| &watch.given_up);
            let trackers = explorer.histories().map(|history| history.tracker.clone());
            let trackers = trackers
                .filter(|it| only.map_or(!it.paused && !given_up.contains(&it.id), |only| it.id == only))
                .collect_vec();
            let (path, step, work) = (explorer.file.path.clone(), step.clone(), Work::behind("Fetching"));
            let job = work.job(connection);
            let task = async move {
                let (lease, session) =
                    blocking(move || Session::open(&path).and_then(|it| Ok((Lease::take(&it)?, it)))).await?;
                let reports = job(lease).perform(&step, trackers).await;
                Ok::<_, SessionError>((blocking(move || session.histories()).await?, reports))
            };
            let asked_for = explorer.file.path.clone();
            app.begin(work, task, move |app, outcome| {
                let Some(explorer) = app.explorer.as_mut().filter(|explorer| explorer.file.path == asked_for) else {
                    return;
                };
                match (outcome, &mut explorer.watch) {
                    (Err(busy @ SessionError::Busy), Some(watch)) => {
                        (watch.last_word, watch.due) = (busy.to_string(), Instant::now() + watch.interval)
                    }
                    (Err(error), _) => app.fail(error.into()),
                    (Ok((histories, reports)), _) => {
                        explorer.take_histories(histories);
                        app.take_reports(reports);
                    }
                }
            });
        });
    }

    fn take_reports(&mut self, reports: Vec<Report>) {
        let Some(explorer) = &mut self.explorer else { return };
        explorer.follow(&reports);
        let several = reports.len() > 1;
        let outcome = |report: &Report| {
            let subject = if several { report.tracker.label() } else { report.fetches.last()?.title() };
            Some(format!("{subject}: {}.", report.fetches.last()?.outcome()))
        };
        let mut said = reports.iter().filter_map(outcome).join(" ");
        if reports.iter().any(|report| !report.fetches.is_empty()) {
            explorer.next_note = None;
            explorer.banner = reports.iter().find_map(|report| report.warning.clone());
        }
        let mut failures = Vec::new();
        for Report { tracker, outcome, .. } in reports {
            match (outcome, &mut explorer.watch) {
                (Ok(()), _) => {}
                (Err(TrackingError::Cancelled), _) => {
                    said = "Cancelled. Every finished fetch and the delta link are intact.".into()
                }
                (Err(error), Some(_)) if error.is_passing() => said = format!("{}: {error}", tracker.label()),
                (Err(error), watch) => {
                    watch.iter_mut().for_each(|watch| watch.given_up.push(tracker.id));
                    failures.push((tracker, Problem::from(error)));
                }
            }
        }
        let watch = explorer.watch.take();
        let remaining = |watch: &Watch| {
            explorer.histories().any(|it| !it.tracker.paused && !watch.given_up.contains(&it.tracker.id))
        };
        match watch.filter(remaining) {
            Some(watch) => {
                explorer.watch = Some(Watch { due: Instant::now() + watch.interval, last_word: said, ..watch })
            }
            None => self.toast = Some(said).filter(|said| !said.is_empty() && explorer.banner.is_none()),
        }
        // One sign-in cures every table that needs it.
        if let Some((_, problem)) = failures.iter().find(|(_, problem)| problem.remedy == Some(Remedy::SignIn)) {
            return self.fail(problem.clone());
        }
        for (tracker, problem) in failures.into_iter().rev() {
            let reader =
                Reader::of_problem(&problem, self.edges.theme).titled(format!("{} was not fetched", tracker.label()));
            let resync = |reader: Reader, label: String, drop: Vec<String>| {
                reader.offering(KeyCode::Enter, label, move |app| app.resync(drop.clone(), tracker.id))
            };
            self.open(match problem.remedy {
                Some(Remedy::Resync | Remedy::TryResync) => resync(reader, "resync now".into(), Vec::new()),
                Some(Remedy::DropColumn(name)) => resync(reader, format!("drop {name} and resync"), vec![name]),
                _ => reader,
            });
        }
    }

    fn resync(&mut self, drop: Vec<String>, tracker: TrackerId) {
        if let Some(explorer) = &mut self.explorer {
            explorer.switch_to(explorer.tab_of(tracker).unwrap_or(explorer.current));
            explorer.watch.iter_mut().for_each(|watch| watch.given_up.retain(|it| *it != tracker));
        }
        self.perform(Step::Resync { drop }, Some(tracker));
    }

    pub(super) fn confirm_resync(&mut self) {
        let Some(history) = self.explorer.as_ref().map(|explorer| &explorer.tab().history) else { return };
        let (tracker, rows) =
            (history.tracker.id, history.latest().filter(|fetch| fetch.whole).map(|fetch| fetch.rows));
        let size = rows.map(|rows| format!(" (about {})", text::count(rows, "row"))).unwrap_or_default();
        let intro = format!(
            "A resync fetches what is pending, reads the whole table again{size}, and lists how it differs from the snapshot. What the feed never reported is marked missed."
        );
        let choices = vec![Choice::new("Resync now", move |app| app.resync(Vec::new(), tracker))];
        self.open(Menu::new(format!("Resync {}", history.tracker.label()), intro, choices));
    }

    pub(super) fn toggle_watch(&mut self) {
        if self.explorer.as_ref().is_some_and(|explorer| explorer.watch.is_some()) {
            self.stop_watching();
            return self.say("Stopped watching.");
        }
        self.open(Prompt::new(
            "Watch",
            "Fetch again and again, with this pause in between:",
            Field::suggesting("30s"),
            |app, typed| {
                let interval = text::interval(typed)
                    .map_err(|hint| Problem::new("That is not an interval:", format!("{hint}.")))?;
                // Signing in comes first, so that the watch starts, or starts again, once that is done.
                app.connected(move |app, _| {
                    if let Some(explorer) = &mut app.explorer {
                        explorer.watch = Some(Watch {
                            interval,
                            due: Instant::now(),
                            given_up: Vec::new(),
                            last_word: String::new(),
                        });
                    }
                });
                Ok(())
            },
        ));
    }

    pub fn stop_watching(&mut self) {
        self.explorer.iter_mut().for_each(|explorer| explorer.watch = None);
    }

    pub(in crate::tui) fn fetch_if_due(&mut self) {
        // A fetch would be in the way of whatever a picker or a question is about to start.
        let is_free = !self.is_working()
            && matches!(self.screen(), Screen::Explorer | Screen::Insights)
            && self.overlays.iter().all(|it| it.is_passive());
        let Some(explorer) = self.explorer.as_ref().filter(|_| is_free) else { return };
        if explorer.watch.as_ref().is_some_and(|watch| watch.due <= Instant::now()) {
            self.perform(Step::Fetch { note: explorer.next_note.clone() }, None);
        }
    }

    pub(super) fn count_pending(&mut self) {
        self.connected(|app, connection| {
            let Some(history) = app.explorer.as_ref().map(|explorer| explorer.tab().history.clone()) else { return };
            let Some(token) = history.delta_link().and_then(DeltaToken::in_link) else {
                return app.say("This delta link has no $deltatoken to count with.");
            };
            let count =
                |client: crate::dataverse::Client| async move { client.pending(&history.tracker.layout, &token).await };
            app.ask_dataverse("Counting", &connection.client, count, |app, pending| {
                app.say(format!(
                    "The service counts {} pending. The link has not moved.",
                    text::count(pending, "change")
                ));
            });
        });
    }
}

impl Explorer {
    /// Goes to the new fetches. A watch does so only where the user is not looking at any change.
    fn follow(&mut self, reports: &[Report]) {
        let watching = self.watch.is_some();
        let has_changes = |fetch: &Fetch| fetch.counts.total() > 0;
        for report in reports.iter().filter(|report| !report.fetches.is_empty()) {
            let Some(index) = self.tab_of(report.tracker.id) else { continue };
            let tab = &mut self.tabs[index];
            let is_waiting = matches!(tab.scope, Scope::Fetch(shown) if shown + 1 == report.fetches[0].number)
                && tab.selected.is_none()
                && !tab.fetch().is_some_and(has_changes);
            if !watching || is_waiting {
                tab.show_latest();
            }
        }
        let with_news = reports
            .iter()
            .filter(|it| it.fetches.iter().any(has_changes))
            .filter_map(|it| self.tab_of(it.tracker.id))
            .collect_vec();
        if !watching && !with_news.contains(&self.current) {
            self.switch_to(with_news.first().copied().unwrap_or(self.current));
        }
    }
}
