//! Fetching and resyncing from the explorer.

use crossterm::event::KeyCode;
use itertools::Itertools;

use super::Explorer;
use super::tab::Scope;
use crate::background::blocking;
use crate::dataverse::{Client, Connection, DeltaToken, Reason};
use crate::model::{Fetch, Tracker, TrackerId, text};
use crate::problem::{Problem, Remedy};
use crate::session::{Lease, Session, SessionError};
use crate::tracking::{Operation, Report, TrackingError};
use crate::tui::app::App;
use crate::tui::errands::Work;
use crate::tui::overlay::{Choice, Menu, Reader};

impl App {
    /// Fetches or resyncs one tracker, or all that are active.
    pub(super) fn perform(&mut self, step: Operation, only: Option<TrackerId>) {
        if self.fetching.is_some() {
            return self.after_the_fetch(move |app| app.perform(step, only));
        }
        self.connected(move |app, connection| app.run_step(connection, step.clone(), only));
    }

    pub(super) fn run_step(&mut self, connection: Connection, step: Operation, only: Option<TrackerId>) {
        let Some(explorer) = &self.explorer else { return };
        let trackers = explorer.histories().map(|history| history.tracker.clone());
        let trackers = trackers.filter(|it| only.map_or(explorer.is_fetched(it), |only| it.id == only)).collect_vec();
        let (path, work) = (explorer.file.path.clone(), Work::behind("Fetching"));
        let (crew, asked_for) = (work.crew(connection), path.clone());
        let task = async move {
            let open = move || Session::open(&path).and_then(|session| Ok((Lease::take(&session)?, session)));
            let (lease, session) = blocking(open).await?;
            let reports = crew.perform(lease, &step, trackers).await?;
            Ok::<_, TrackingError>((blocking(move || session.histories()).await?, reports))
        };
        self.begin(work, task, move |app, outcome| {
            let Some(explorer) = app.explorer.as_mut().filter(|it| it.file.path == asked_for) else { return };
            match (outcome, &mut explorer.watch) {
                (Err(busy @ TrackingError::Session(SessionError::Busy)), Some(watch)) => {
                    watch.rest_after(busy.to_string())
                }
                (Err(error), watch) => {
                    *watch = None;
                    app.complain(error);
                }
                (Ok((histories, reports)), _) => {
                    explorer.take_histories(histories);
                    app.take_reports(reports);
                }
            }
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
        explorer.banner = reports.iter().find_map(|report| report.warning.clone());
        if reports.iter().any(|report| !report.fetches.is_empty()) {
            explorer.next_note = None;
        }
        let mut failures = Vec::new();
        for Report { tracker, outcome, .. } in reports {
            match (outcome, &mut explorer.watch) {
                (Ok(()), _) => {}
                (Err(TrackingError::Cancelled), _) => {
                    said = "Cancelled. Every finished fetch and the delta link are intact.".into()
                }
                (Err(error), Some(_)) if error.is_transient() => said = format!("{}: {error}", tracker.label()),
                (Err(error), watch) => {
                    let problem = Problem::from(error);
                    if let Some(watch) = watch.as_mut().filter(|_| problem.remedy != Some(Remedy::SignIn)) {
                        watch.given_up.push(tracker.id);
                    }
                    failures.push((tracker, problem));
                }
            }
        }
        if !explorer.histories().any(|history| explorer.is_fetched(&history.tracker)) {
            explorer.watch = None;
        }
        // One sign-in cures every table that needs it.
        let signed_out = failures.iter().find(|(_, problem)| problem.remedy == Some(Remedy::SignIn));
        match &mut explorer.watch {
            Some(watch) if signed_out.is_some() => (watch.due, self.errand) = (None, None),
            Some(watch) => watch.rest_after(said),
            None => self.toast = Some(said).filter(|said| !said.is_empty() && explorer.banner.is_none()),
        }
        if let Some((_, problem)) = signed_out {
            return self.fail(problem.clone());
        }
        for (tracker, problem) in failures.into_iter().rev() {
            self.offer_recovery(&tracker, problem);
        }
    }

    fn offer_recovery(&mut self, tracker: &Tracker, problem: Problem) {
        let (id, title) = (tracker.id, format!("{} was not fetched", tracker.label()));
        let reader = Reader::of_problem(&problem, self.edges.theme).titled(title);
        let (label, drop) = match problem.remedy {
            Some(Remedy::Resync | Remedy::TryResync) => ("resync now".to_owned(), Vec::new()),
            Some(Remedy::DropColumn(name)) => (format!("drop {name} and resync"), vec![name]),
            _ => return self.open(reader),
        };
        for tab in self.explorer.iter_mut().flat_map(|explorer| &mut explorer.tabs) {
            tab.link_refused |= tab.history.tracker.id == id && drop.is_empty();
        }
        self.open(reader.offering(KeyCode::Enter, label, move |app| app.resync(drop.clone(), id)));
    }

    fn resync(&mut self, drop: Vec<String>, tracker: TrackerId) {
        if let Some(explorer) = &mut self.explorer {
            explorer.switch_to(explorer.tab_of(tracker).unwrap_or(explorer.current));
            explorer.watch.iter_mut().for_each(|watch| watch.given_up.retain(|it| *it != tracker));
        }
        self.perform(Operation::Resync { drop }, Some(tracker));
    }

    pub(super) fn confirm_resync(&mut self) {
        let Some(history) = self.explorer.as_ref().map(|explorer| &explorer.tab().history) else { return };
        let (tracker, rows) =
            (history.tracker.id, history.latest().filter(|fetch| fetch.whole).map(|fetch| fetch.rows));
        let size = rows.map(|rows| format!(" (about {})", text::count(rows, "row"))).unwrap_or_default();
        let intro = format!(
            "A resync reads the whole table again{size}, and lists how it differs from the snapshot. What an \
             ordinary fetch would never have reported is marked missed."
        );
        let choices = vec![Choice::new("Resync now", move |app| app.resync(Vec::new(), tracker))];
        self.open(Menu::new(format!("Resync {}", history.tracker.label()), intro, choices));
    }

    pub(super) fn count_pending(&mut self) {
        self.connected(|app, connection| {
            let Some(history) = app.explorer.as_ref().map(|explorer| explorer.tab().history.clone()) else { return };
            let Some(token) = history.delta_link().and_then(DeltaToken::in_link) else {
                return app.say("This delta link has no $deltatoken to count with.");
            };
            let (tracker, age) = (history.tracker.clone(), history.link_age(jiff::Timestamp::now()));
            let count = |client: Client| async move {
                match client.pending(&history.tracker.layout, &token).await {
                    Err(error) if error.reason() == Some(Reason::LinkExpired) => {
                        Ok(Err(TrackingError::from(error).explained(age)))
                    }
                    answer => answer.map(Ok),
                }
            };
            app.ask_dataverse("Counting", &connection.client, count, move |app, pending| match pending {
                Ok(pending) => app.say(format!(
                    "The service counts {} pending. The link has not moved.",
                    text::count(pending, "change")
                )),
                Err(dead) => app.offer_recovery(&tracker, dead.into()),
            });
        });
    }
}

impl Explorer {
    /// Whether a fetch of all tables includes this one.
    fn is_fetched(&self, tracker: &Tracker) -> bool {
        !tracker.paused && self.watch.as_ref().is_none_or(|watch| !watch.given_up.contains(&tracker.id))
    }

    /// Goes to the new fetches. A watch does so only where the user is not looking at any change.
    fn follow(&mut self, reports: &[Report]) {
        let watching = self.watch.is_some();
        let has_changes = |fetch: &Fetch| fetch.counts.total() > 0;
        for report in reports.iter().filter(|report| !report.fetches.is_empty()) {
            let Some(index) = self.tab_of(report.tracker.id) else { continue };
            let tab = &mut self.tabs[index];
            tab.link_refused = false;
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
