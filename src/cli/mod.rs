//! The commands. Data goes to stdout; progress and messages go to stderr.

mod arguments;
mod baseline;
mod console;
mod fetch;
mod fetch_output;
mod insights;
mod judge;
mod listing;
mod log;
mod metadata;
mod offline;
mod reconcile;
mod record;
mod selected;
mod serve;
mod sign_in;
mod watch_lines;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

pub use arguments::Arguments;
use arguments::Command;
use console::Console;

use crate::dataverse::Connector;
use crate::home::Home;
use crate::problem::{Problem, Remedy};
use crate::tui::{self, Start};
use crate::workspace::{self, ResyncOptions, WatchOptions};

/// Why a command did not succeed.
enum Failure {
    Problem(Problem),
    /// Already on stderr. It holds the exit code.
    Reported(u8),
    /// Whoever read the output has seen enough, which is no failure.
    ClosedPipe,
}

impl<E: Into<Problem>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Problem(error.into())
    }
}

/// The exit code for a check that did not hold.
const CHECK_FAILED: u8 = 4;

type Outcome<T = ()> = Result<T, Failure>;

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = match tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build() {
        Ok(runtime) => {
            let outcome = runtime.block_on(run(arguments));
            // Whatever still runs was abandoned, such as a search or a wait for the key store.
            runtime.shutdown_background();
            outcome
        }
        Err(error) => {
            Err(Problem::new(format!("Cannot start: {error}."), "Close other programs and try again.").into())
        }
    };
    ExitCode::from(match outcome {
        Ok(()) | Err(Failure::ClosedPipe) => 0,
        Err(Failure::Reported(code)) => code,
        Err(Failure::Problem(problem)) => {
            tracing::error!(remedy = ?problem.remedy, "failed");
            console::complain(None, &problem);
            exit_code(&problem)
        }
    })
}

fn exit_code(problem: &Problem) -> u8 {
    match problem.remedy {
        Some(Remedy::FixUsage) => 2,
        Some(Remedy::Resync) => 3,
        _ => 1,
    }
}

async fn run(arguments: Arguments) -> Outcome {
    log::start(arguments.log)?;
    let connector = Connector::from_environment(Home::locate()?);
    let command = match (arguments.command, arguments.file) {
        (Some(_), Some(file)) => {
            let cause = format!("{} stands before the command.", file.display());
            return Err(Problem::usage(cause, "Put the command first, and name a session with --session.").into());
        }
        (Some(Command::Demo { serve: false }), _) => return Ok(tui::run(connector, Start::Demo).await?),
        (None, Some(file)) if let Some(command) = mistyped_command(&file) => {
            let cause = format!("There is no command or file named {}.", file.display());
            return Err(Problem::usage(cause, format!("The nearest command is `dvdelta {command}`.")).into());
        }
        (None, file) => return Ok(tui::run(connector, file.map_or(Start::Home, Start::Session)).await?),
        (Some(command), _) => command,
    };
    let console = &Console::new(connector);
    match command {
        Command::Demo { .. } => serve::serve(console).await,
        Command::Login(login) => sign_in::login(console, login).await,
        Command::Logout { env } => sign_in::logout(console, env.as_deref()).await,
        Command::Environments(environments) => sign_in::environments(console, environments).await,
        Command::Tables { env, format } => metadata::tables(console, &env, format.listing).await,
        Command::Columns { table, env, format } => metadata::columns(console, &table, &env, format.listing).await,
        Command::Record(record) => record::record(console, record).await,
        Command::Baseline(baseline) => baseline::baseline(console, baseline).await,
        Command::Fetch { target, note, watch, filter, wait, budget, output } => {
            let target = fetch::Target::open(&target)?.filtered(&filter)?;
            let only = target.only();
            let Some(interval) = watch.or(wait.map(|_| fetch::WAITING_INTERVAL)) else {
                let fetcher = target.unless_busy()?.sign_in(console, &output).await?;
                return fetcher.once(workspace::Command::Fetch { note, only }).await;
            };
            let fetcher = target.sign_in(console, &output).await?;
            let options = WatchOptions { interval, budget, only, note };
            match wait {
                Some(patience) => fetcher.wait(options, patience).await,
                None => fetcher.watch(options).await,
            }
        }
        Command::Resync { target, drop, replace_link, output } => {
            let target = fetch::Target::open(&target)?.unless_busy()?;
            let options = ResyncOptions { drop: target.properties_named(drop.as_deref())?, replace_link };
            let resync = workspace::Command::Resync { only: target.only(), options };
            target.sign_in(console, &output).await?.once(resync).await
        }
        Command::Show(show) => listing::show(&show),
        Command::Count(count) => listing::count(&count),
        Command::History(history) => listing::history(&history),
        Command::Judge(judge) => judge::judge(&judge),
        Command::Insights { trackers, fetch, filter, format } => insights::insights(&trackers, fetch, &filter, format),
        Command::Causes { trackers, env, format } => insights::causes(console, &trackers, &env, format).await,
        Command::Events { paths, session } => offline::events(&paths, &session.path),
        Command::Export(export) => offline::export(console, export).await,
        Command::Reconcile(asked) => reconcile::reconcile(console, asked).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "dvdelta", &mut script);
            console::print(&String::from_utf8_lossy(&script))
        }
    }
}

/// Any word that is no command is taken for a file, so clap's own suggestions never show.
fn mistyped_command(file: &Path) -> Option<String> {
    let typed = file.to_str().filter(|_| !file.exists())?.to_lowercase();
    let commands = Arguments::command();
    let mut names = commands.get_subcommands().map(clap::Command::get_name);
    names.find(|name| strsim::damerau_levenshtein(name, &typed) <= 2).map(str::to_owned)
}
