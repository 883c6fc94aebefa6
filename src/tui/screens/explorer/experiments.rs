//! The demo's menu of experiments.

use std::rc::Rc;

use itertools::Itertools;

use super::current::{Current, Reply};
use super::{reconciling, trackers};
use crate::atomic_file;
use crate::demo::Experiment;
use crate::model::{Mode, names};
use crate::problem::Problem;
use crate::tui::kit::{Choice, Context, Menu, Outcome, Stop, Ui};
use crate::tui::screens::access::Access;
use crate::tui::screens::baselines;
use crate::tui::screens::demo::Demo;
use crate::tui::screens::night_watch;
use crate::tui::screens::reconcile::Subject;
use crate::tui::screens::starting::Wanted;
use crate::tui::screens::tables::Opening;
use crate::workspace::Workspace;

enum Chosen {
    /// With the tables that must be tracked before it can show anything.
    Experiment(Experiment, Vec<&'static str>),
    Messages,
    Staging,
    Token,
    NightWatch,
}

pub fn offer(demo: Rc<Demo>, current: Current<'_>, cx: &Context<Reply>) {
    let active = current.session.tables.histories().filter(|history| !history.tracker.paused).collect_vec();
    let table = current.table().or(active.first().copied()).map(|it| it.tracker.layout.table.logical_name.clone());
    let choice = |experiment: &Experiment| {
        let suits = table.as_ref().is_some_and(|table| experiment.suits(table));
        let needed = if suits && experiment.tables().len() <= 1 { &[] } else { experiment.tables() };
        let quiet = current.session.coverage.iter().flat_map(|it| &it.tables).filter(|it| it.quiet).map(|it| &it.table);
        let followed = active.iter().map(|it| &it.tracker.layout.table).chain(quiet).collect_vec();
        let is_tracked = |table: &str| followed.iter().any(|it| it.logical_name == table);
        let missing = needed.iter().copied().filter(|table| !is_tracked(table)).collect_vec();
        let adds = match experiment {
            _ if missing.is_empty() => String::new(),
            Experiment::QualifyLead => " It starts to record every table first.".to_owned(),
            _ => format!(" It adds {} first.", missing.join(" and ")),
        };
        let note = format!("{} Expect: {}{adds}", experiment.does(), experiment.expect());
        Choice::new(experiment.title(), Chosen::Experiment(*experiment, missing)).noting(note)
    };
    let messages = Choice::new("Import the environment's Service Bus messages", Chosen::Messages).noting(
        "Attaches a message for each write so far to its row. F&O tables send none. Expect: row history shows who \
         wrote which columns.",
    );
    let staging = Choice::new("Reconcile with a staging table", Chosen::Staging).noting(
        "Exports another system's copy of the accounts, changes three of them, and resyncs. Expect: a stale row, a \
         deletion that was not applied, and a change that the feed missed.",
    );
    let accounts = active.iter().map(|it| &it.tracker).find(|it| reconciling::suits_staging(it)).map(|it| it.id);
    let token = Choice::new("Start from an integration's token", Chosen::Token).noting(
        "Tracks a table from a token that was issued before the demo began. Expect: the next fetch lists what that \
         integration would receive.",
    );
    let night = Choice::new(night_watch::TITLE, Chosen::NightWatch).noting(night_watch::DESCRIPTION);
    let choices = Experiment::ALL.iter().map(choice).chain([night, messages, staging, token]);
    let menu = Menu::new("Experiments", "Each one changes the simulated environment, as a user of it would.", choices);
    let access = current.session.access.clone();
    let workspace = current.session.workspace.clone();
    cx.spawn(async move |ui| match ui.choose(menu).await? {
        Chosen::Experiment(experiment, missing) => {
            let added = match experiment {
                _ if missing.is_empty() => Vec::new(),
                Experiment::QualifyLead => {
                    let everything = Wanted::business_tables(baselines::all_tables(ui, &access).await?.into());
                    everything.start(ui, &access, &workspace).await?.trackers
                }
                _ => track(ui, &access, &workspace, &missing).await?,
            };
            let did = demo.service.run(experiment, table.as_deref());
            let what_to_expect = format!("{did} Next: press F5. Expect: {}", experiment.expect());
            Ok(Reply::Experimented { added, what_to_expect, note: experiment.title().to_owned() })
        }
        Chosen::Messages => {
            trackers::import(ui, &workspace, save(ui, "demo-messages.jsonl", demo.service.messages()).await?).await
        }
        Chosen::Staging => {
            let tracker = match accounts {
                Some(tracker) => tracker,
                None => *track(ui, &access, &workspace, &["account"]).await?.first().ok_or(Stop::Dismissed)?,
            };
            let export = save(ui, "staging.csv", demo.service.staging_export()).await?;
            reconciling::after_resync(ui, Subject { access, workspace, tracker, cannot_fetch: None }, export).await
        }
        Chosen::NightWatch => Ok(Reply::NightWatch),
        Chosen::Token => {
            trackers::add_tables(ui, &access, &workspace, Opening { asks_for_token: true, ..Opening::default() }).await
        }
    });
}

async fn track(
    ui: &Ui,
    access: &Access,
    workspace: &Workspace,
    wanted: &[&str],
) -> Outcome<Vec<crate::model::TrackerId>> {
    let all = baselines::all_tables(ui, access).await?;
    let tables: Vec<_> = wanted.iter().map(|name| names::find(&all, name).cloned()).try_collect()?;
    let plans = baselines::plan_all_columns(ui, access, &tables, Mode::Compare).await?;
    let started = baselines::take(ui, access, workspace, plans, None).await?;
    if started.are_all_finished { Ok(started.trackers) } else { Err(Stop::Dismissed) }
}

/// Puts something that the demo environment made into a file of the cache.
async fn save(ui: &Ui, name: &str, content: String) -> Outcome<std::path::PathBuf> {
    let path = ui.home().cache.join(name);
    let save = move || match atomic_file::replace(&path, content.as_bytes()) {
        Ok(()) => Ok(path),
        Err(error) => Err(Problem::new(format!("Cannot write {}: {error}.", path.display()), "Free some space.")),
    };
    ui.wait_blocking("Saving the file", save).await
}
