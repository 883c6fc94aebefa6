//! Fetching and watching: their keys, and what is said about how they went.

use std::collections::HashMap;
use std::time::Instant;

use itertools::Itertools;
use jiff::Timestamp;
use ratatui::text::Span;

use super::bell::Bell;
use super::current::{Current, Reply};
use super::failures::{self, TableFailure};
use super::recording;
use super::session::OpenSession;
use crate::model::{FetchKind, History, Mode, TrackerId, text};
use crate::problem::Problem;
use crate::tracking::{Report, TrackingError};
use crate::tui::kit::{Binding, Chrome, Context, Field, Key, Prompt, Ui, bind};
use crate::workspace::{Activity, Command, WatchOptions, WatchStatus};

/// Beyond this many tables, a fetch's outcome is told as a sum.
const TABLES_TOLD: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Fetch,
    Watch,
    Bell,
    SwitchAccount,
}

#[derive(Default)]
pub struct Fetching {
    /// Stays in the status line until the next fetch.
    banner: Option<String>,
    /// From a recording or a fill. It stays until the workspace starts something else.
    pub notice: Option<String>,
    next_note: Option<String>,
    /// How the watch's last fetch went.
    last_outcome: String,
    bell: Option<Bell>,
    pub is_signing_in: bool,
}

/// What a fetch has saved.
pub struct Fetched {
    /// The number that it has in each table that took part. A baseline that it finished has 0.
    pub numbers: HashMap<TrackerId, u32>,
    pub with_changes: Vec<TrackerId>,
    pub by_watch: bool,
}

pub fn keys() -> Vec<Binding<Action>> {
    vec![
        bind(&[Key::f(5), Key::char('r')], Action::Fetch, "fetch", "Fetch the changes of every active table"),
        bind(&[Key::char('w')], Action::Watch, "watch", "Start or stop watching: fetch on an interval"),
        bind(&[Key::char('b')], Action::Bell, "", "Ring the bell when a new change matches the filter, or stop that"),
        bind(&[], Action::SwitchAccount, "", "Sign in again, or as someone else"),
    ]
}

pub fn disabled_reason(action: Action, session: &OpenSession) -> Option<&'static str> {
    let status = session.workspace.status();
    let is_all_paused = session.tables.histories().map(|history| history.tracker.paused).all_equal_value() == Ok(true)
        && session.quiet_tables() == 0;
    match action {
        Action::Bell => None,
        Action::Watch if status.watch.is_some() => None,
        Action::SwitchAccount => session.workspace.file().demo.then_some("the demo has no sign-in"),
        Action::Fetch if status.activity == Some(Activity::Fetch) => Some("a fetch is running, and Esc cancels it"),
        _ => session.cannot_fetch().or(is_all_paused.then_some("every table is paused, and Shift+P resumes one")),
    }
}

impl Fetching {
    pub fn act(&mut self, action: Action, current: Current<'_>, cx: &Context<Reply>) {
        let workspace = current.session.workspace.clone();
        let access = current.session.access.clone();
        let note = self.next_note.clone();
        match action {
            Action::Fetch => workspace.send(Command::Fetch { note, only: None }),
            Action::Watch if workspace.status().watch.is_some() => {
                workspace.send(Command::Watch(None));
                cx.toast("Stopped watching.");
            }
            Action::Watch => {
                self.last_outcome.clear();
                cx.run(async move |ui| {
                    let intro = "Fetch again and again, with this pause in between:";
                    let refuse = |hint| Problem::new("That is no interval:", format!("{hint}."));
                    let check = async |typed: String| Ok(text::interval(&typed).map_err(refuse)?);
                    let interval = ui.prompt(Prompt::new("Watch", intro, Field::suggesting("30s")), check).await?;
                    access.connect(ui).await?;
                    workspace.send(Command::Watch(Some(WatchOptions { note, ..WatchOptions::every(interval) })));
                    Ok(())
                });
            }
            Action::Bell if self.bell.take().is_some() => cx.toast("The bell is off."),
            Action::Bell => {
                self.bell = Some(Bell::new(current));
                let watch = if workspace.status().watch.is_some() { "" } else { " w starts a watch." };
                cx.toast(format!(
                    "The bell rings when a new change matches this table and filter. b stops that.{watch}"
                ));
            }
            Action::SwitchAccount => cx.run(async move |ui| access.sign_in(ui).await.map(drop)),
        }
    }

    pub fn update(&mut self, ui: &Ui, session: &OpenSession) {
        if let Some(rang) = self.bell.as_mut().and_then(|bell| bell.update(ui, session)) {
            ui.toast(rang);
        }
    }

    /// `banner` says what to expect of the next fetch, which gets `note`.
    pub fn announce(&mut self, banner: String, note: String) {
        self.banner = Some(banner);
        self.next_note = Some(self.next_note.take().into_iter().chain([note]).unique().join("; "));
    }

    /// The commands that wait for a sign-in go on after it, and are dropped without one.
    pub fn sign_in(&mut self, problem: Problem, session: &OpenSession, cx: &Context<Reply>) {
        if std::mem::replace(&mut self.is_signing_in, true) {
            return;
        }
        let access = session.access.clone();
        let workspace = session.workspace.clone();
        cx.spawn(async move |ui| {
            let was_signed_in = access.connection().is_some();
            let outcome =
                if was_signed_in { access.recover(ui, problem.into()).await } else { access.connect(ui).await };
            if ui.ok_or_show(outcome).is_none() {
                workspace.cancel();
            }
            Ok(Reply::SignInEnded)
        });
    }

    /// A watch goes on after most failures, so they wait in its status line.
    pub fn fail(&mut self, problem: Problem, session: &OpenSession, ui: &Ui) {
        match session.workspace.status().watch {
            Some(_) if problem.remedy.is_none() => self.last_outcome = problem.cause,
            _ => ui.show_error(problem),
        }
    }

    pub fn finish(
        &mut self,
        activity: Activity,
        reports: Vec<Report>,
        session: &OpenSession,
        cx: &Context<Reply>,
    ) -> Fetched {
        let by_watch = activity == Activity::Watch;
        let numbers: HashMap<_, _> =
            reports.iter().filter_map(|it| Some((it.tracker.id, it.fetches.last()?.number))).collect();
        let with_changes = reports.iter().filter(|it| it.has_changes()).map(|it| it.tracker.id).collect();
        let is_quiet = session.quiet_tables() > 0 && reports.iter().all(|it| it.outcome.is_ok() && !it.has_changes());
        let mut said = if is_quiet { "No recorded table has changes.".to_owned() } else { outcome(&reports) };
        self.banner = reports.iter().find_map(|report| report.warning.clone());
        self.next_note.take_if(|_| is_quiet || !numbers.is_empty());
        let mut failures = Vec::new();
        for Report { tracker, outcome, .. } in reports {
            match outcome {
                Ok(()) => {}
                Err(TrackingError::Cancelled) => {
                    said = "Cancelled. Every finished fetch and the delta link are intact.".into()
                }
                Err(error) if by_watch && !error.needs_a_person() => said = format!("{}: {error}", tracker.label()),
                Err(error) => failures.push(TableFailure { tracker, problem: error.into() }),
            }
        }
        if !by_watch && self.banner.is_none() {
            cx.toast(&said);
        }
        self.last_outcome = said;
        if !failures.is_empty() {
            let access = session.access.clone();
            let workspace = session.workspace.clone();
            cx.run(async |ui| failures::show(ui, access, workspace, failures).await);
        }
        Fetched { numbers, with_changes, by_watch }
    }

    pub fn chrome(&self, current: Current<'_>, ui: &Ui) -> Chrome {
        let theme = ui.theme();
        let session = current.session;
        let status = session.workspace.status();
        let histories = current.selection.histories(&session.tables).filter(|it| !it.tracker.paused).collect_vec();
        let ages = histories.iter().filter_map(|history| history.link_age(Timestamp::now()));
        let age = ages.min_by_key(|age| age.left()).filter(|_| !session.is_ended_demo());
        let mode = current.table().and_then(|history| match history.tracker.mode {
            Mode::Tracking => None,
            Mode::Compare => Some("compares whole reads"),
            _ => Some("polls, and cannot see deletions"),
        });
        let badges = [
            status.watch.as_ref().map(|watch| Span::styled(watch.in_words(), theme.accent())),
            status
                .watch
                .as_ref()
                .map(|_| Span::raw(format!("{} today", text::count(status.requests_today, "request")))),
            self.bell.as_ref().map(|bell| Span::styled(text::clip(&bell.in_words(), 30), theme.accent())),
            mode.map(|mode| Span::styled(mode, theme.muted())),
            age.map(|age| {
                Span::styled(age.in_words(), if age.runs_out_soon() { theme.warning().bold() } else { theme.muted() })
            }),
        ];
        let activity = status.activity.map(|activity| match status.progress.in_words().join(" | ") {
            _ if status.is_cancelling => "Cancelling…".to_owned(),
            progress if progress.is_empty() => "Fetching…".to_owned(),
            progress if activity == Activity::Watch => format!("Watching: {progress}"),
            progress => format!("{progress} (Esc cancels)"),
        });
        let watching = status.watch.as_ref().map(|watch| self.about_watch(watch, status.needs_sign_in));
        let news = [watching, self.banner.clone(), self.notice.clone(), recording::fill_progress(&status)]
            .into_iter()
            .flatten()
            .reduce(|first, second| first + " " + &second);
        Chrome {
            place: Some(session.access.place()),
            badges: recording::badges(session, ui).into_iter().chain(badges.into_iter().flatten()).collect(),
            activity,
            guidance: news.or_else(|| next_step(session, &histories.into_iter().map(AsRef::as_ref).collect_vec())),
        }
    }

    fn about_watch(&self, watch: &WatchStatus, needs_sign_in: bool) -> String {
        if needs_sign_in {
            return "Watching goes on after a sign-in (F5 signs in, w stops).".into();
        }
        let seconds = watch.due.saturating_duration_since(Instant::now()).as_secs_f64().ceil();
        let slowed = watch.quiet_interval.map(|interval| {
            let budget = text::count(watch.budget.into(), "request");
            format!(
                "Quiet tables are asked every {}, to stay within {budget} a day. ",
                text::interval_in_words(interval)
            )
        });
        let stopped = (watch.stopped > 0)
            .then(|| format!("It leaves out {}: F5 says why. ", text::count(watch.stopped as u64, "table")));
        let remarks: String = slowed.into_iter().chain(stopped).collect();
        format!("Watching: next fetch in {seconds} s (w stops). {remarks}{}", self.last_outcome)
    }
}

fn outcome(reports: &[Report]) -> String {
    let fetched = reports.iter().filter_map(|report| Some((report, report.fetches.last()?))).collect_vec();
    let (changed, quiet): (Vec<_>, Vec<_>) = fetched.iter().partition(|(report, _)| report.has_changes());
    match (fetched.as_slice(), changed.len()) {
        ([], _) => String::new(),
        ([(_, fetch)], _) if reports.len() == 1 => format!("{}: {}.", fetch.title(), fetch.outcome()),
        (_, ..=TABLES_TOLD) => {
            let each =
                changed.iter().map(|(report, fetch)| format!("{}: {}.", report.tracker.label(), fetch.outcome()));
            each.chain(
                (!quiet.is_empty()).then(|| format!("No changes in {}.", text::count(quiet.len() as u64, "table"))),
            )
            .join(" ")
        }
        (_, tables) => {
            let changes = changed.iter().map(|(_, fetch)| fetch.counts.total()).sum();
            format!("{} in {tables} of {} tables.", text::count(changes, "change"), fetched.len())
        }
    }
}

/// `histories` are the active ones among the selected tables.
fn next_step(session: &OpenSession, histories: &[&History]) -> Option<String> {
    let about_one = |history: &&History| {
        let label = history.tracker.label();
        let new_columns = history.tracker.new_columns.iter().map(|column| &column.display_name).join(", ");
        Some(match (history.failures.last(), history.link_age(Timestamp::now())) {
            _ if history.maybe_restored => {
                format!("The environment may have been restored from a backup. Shift+R resyncs {label}.")
            }
            (Some(failure), _) if history.is_failing => {
                format!("{label} was not fetched. {} F5 tries again, and Shift+R resyncs.", failure.cause)
            }
            (_, Some(age)) if age.runs_out_soon() => {
                format!("{label}: {}. Fetch soon, or a resync will be needed.", age.in_words())
            }
            _ if !new_columns.is_empty() => {
                format!("{label} has gained {new_columns}, which is not fetched. F4 fetches it.")
            }
            _ => return None,
        })
    };
    let is_at_baseline = |history: &&History| history.latest().is_some_and(|fetch| fetch.kind == FetchKind::Baseline);
    let words = match histories.iter().find_map(about_one) {
        _ if session.is_ended_demo() => "This is a saved demo, which you can browse. Press e to start a new one.",
        _ if session.cannot_write().is_some() => "This file is read-only. You can browse it, and Ctrl+S saves a copy.",
        Some(words) => return Some(words),
        None if let Some(words) = recording::next_step(session) => words,
        None if histories.is_empty() || !histories.iter().all(is_at_baseline) => return None,
        None if session.workspace.file().demo => {
            "The baseline is saved. Next: press e to change something in the demo environment."
        }
        None => "The baseline is saved. Next: change something in Dataverse, then press F5.",
    };
    Some(words.to_owned())
}
