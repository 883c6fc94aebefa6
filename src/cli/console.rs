//! A command's dealings with its user: messages, progress and Ctrl+C.

use std::collections::HashSet;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::path::Path;
use std::time::Duration;

use crossterm::cursor::MoveToColumn;
use crossterm::terminal::{Clear, ClearType};

use tokio::time::{Instant, interval_at};
use tokio_util::sync::CancellationToken;

use super::{Failure, Outcome};
use crate::dataverse::Connector;
use crate::export::{ExportError, Exported, OutputFormat, Printer};
use crate::model::text;
use crate::problem::{Problem, Remedy};
use crate::tracking::ProgressSet;
use crate::workspace::{Command, Event, Events, Workspace};

/// Quick work shows no progress at all.
const QUIET_START: Duration = Duration::from_millis(250);
const REFRESH: Duration = Duration::from_millis(100);

pub struct Console {
    pub connector: Connector,
    pub progress_set: ProgressSet,
    cancel: std::sync::OnceLock<CancellationToken>,
}

impl Console {
    pub fn new(connector: Connector) -> Self {
        Self { connector, progress_set: ProgressSet::default(), cancel: Default::default() }
    }

    /// From the first call on, Ctrl+C cancels this token, and a second one ends the process.
    pub fn cancel(&self) -> &CancellationToken {
        self.cancel.get_or_init(|| {
            let cancel = CancellationToken::new();
            let on_signal = cancel.clone();
            tokio::spawn(async move {
                while tokio::signal::ctrl_c().await.is_ok() {
                    if on_signal.is_cancelled() {
                        std::process::exit(1);
                    }
                    on_signal.cancel();
                }
            });
            cancel
        })
    }

    /// Sends one command and returns its events, of which the last is its outcome.
    pub async fn perform(&self, workspace: &Workspace, events: &mut Events, command: Command) -> Vec<Event> {
        let progress = workspace.status().progress;
        let last = showing(&progress, || None, workspace.perform(command, self.cancel())).await;
        std::iter::from_fn(|| events.try_recv().ok()).chain([last]).collect()
    }

    /// Waits for work that can be dropped at any point.
    pub async fn ask<T, E: Into<Problem>>(&self, work: impl Future<Output = Result<T, E>>) -> Result<T, Problem> {
        let answer = self.showing_progress(self.cancel().run_until_cancelled(work)).await;
        answer.ok_or_else(Problem::cancelled)?.map_err(Into::into)
    }

    pub async fn showing_progress<T>(&self, work: impl Future<Output = T>) -> T {
        showing(&self.progress_set, || None, work).await
    }
}

/// Waits for `work`. A terminal shows one line of progress, or else `between`; a log gets a line for each retry.
pub async fn showing<T>(
    progress: &ProgressSet,
    between: impl Fn() -> Option<String>,
    work: impl Future<Output = T>,
) -> T {
    let mut announced = HashSet::new();
    let line = || {
        for task in progress.progress().iter().filter(|_| !io::stderr().is_terminal()) {
            if task.waiting.as_ref().is_some_and(|pause| announced.insert(pause.until)) {
                say_with_time(&task.in_words());
            }
        }
        between().unwrap_or_else(|| progress.in_words().join(" | "))
    };
    with_status_line(work, line).await
}

pub async fn with_status_line<T>(work: impl Future<Output = T>, mut line: impl FnMut() -> String) -> T {
    let draw = |line: &str| {
        let width = crossterm::terminal::size().map_or(80, |(width, _)| usize::from(width));
        let line = crossterm::style::Print(text::clip(line, width.saturating_sub(1)));
        let _ = crossterm::execute!(io::stderr(), MoveToColumn(0), Clear(ClearType::CurrentLine), line);
    };
    let mut work = std::pin::pin!(work);
    let mut ticks = interval_at(Instant::now() + QUIET_START, REFRESH);
    let mut shown = String::new();
    let result = loop {
        tokio::select! {
            result = &mut work => break result,
            _ = ticks.tick() => {
                let line = line();
                if line != shown && io::stderr().is_terminal() {
                    draw(&line);
                    shown = line;
                }
            }
        }
    };
    if !shown.is_empty() {
        draw("");
    }
    result
}

/// Whether someone is there to answer a question or finish a sign-in.
pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn say(message: &str) {
    let _ = writeln!(io::stderr(), "{}", text::visible(message));
}

/// For what someone may read the next morning.
pub fn say_with_time(message: &str) {
    say(&format!("{} {message}", jiff::ZonedDateTime::now().strftime("%F %T")));
}

/// `tracker` is the one that the problem is about.
pub fn complain(tracker: Option<&str>, problem: &Problem) {
    say(&format!("error: {}{}", tracker.map(|name| format!("{name}: ")).unwrap_or_default(), problem.cause));
    let table = tracker.map(|name| format!(" --table {name}")).unwrap_or_default();
    let resync = |options: &str| format!(" Run `dvdelta resync{table}{options}` with the same --session.");
    let command = match &problem.remedy {
        Some(Remedy::Resync) => resync(""),
        Some(Remedy::TryResync) => format!(" To replace it:{}", resync(" --replace-link")),
        Some(Remedy::DropColumn(name)) => resync(&format!(" --drop {name}")),
        Some(Remedy::AcceptUser) => " --env names a profile, and --accept-user confirms.".to_owned(),
        _ => String::new(),
    };
    say(&format!("hint: {}{command}", problem.hint));
}

pub fn say_exported(exported: &Exported, path: &Path) {
    exported.notices.iter().for_each(|notice| say(notice));
    say(&format!("Wrote {} to {}.", text::count(exported.rows, "row"), path.display()));
}

pub fn printer(listing: OutputFormat) -> Printer<BufWriter<Stdout>> {
    let colour = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    Printer::new(listing, BufWriter::with_capacity(1 << 16, io::stdout()), colour)
}

pub fn printed(result: Result<(), ExportError>) -> Outcome {
    result.map_err(|error| if error.is_closed_pipe() { Failure::ClosedPipe } else { error.into() })
}

/// Writes text that is already safe for a terminal.
pub fn print(text: &str) -> Outcome {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Problem::new(format!("Cannot write the output: {error}."), "Check where it is redirected to.").into(),
    })
}
