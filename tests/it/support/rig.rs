//! A demo environment, a session in a temporary folder, and the engine between them.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use dvdelta::auth::{Credential, Environment, Network};
use dvdelta::dataverse::{Client, PastedToken, RetryPolicy};
use dvdelta::demo::Service;
use dvdelta::model::{Change, Cursor, Fetch, History, Mode, Role, Selection, names};
use dvdelta::session::{Lease, Session};
use dvdelta::tracking::{self, Consent, FetchJob, Operation, Plan, Report};
use tempfile::TempDir;

/// Trackers go by name, which for a table's first is its logical name. Between calls the rig holds no lock, so the
/// binary can use the same session.
pub struct Rig {
    pub service: Service,
    pub folder: TempDir,
    /// The first baseline creates it.
    pub path: PathBuf,
    pub retry_policy: RetryPolicy,
    pub(super) origin: String,
    pub(super) http: reqwest::Client,
}

/// How a tracker starts, as in `Start { mode: Mode::Compare, ..Start::new("account", &["fax"]) }`.
#[derive(Clone, Copy, Default)]
pub struct Start<'a> {
    pub table: &'a str,
    pub columns: &'a [&'a str],
    pub ignored: &'a [&'a str],
    /// Fetches every other column as ignored.
    pub all_columns: bool,
    pub mode: Mode,
    pub page_size: Option<u32>,
    /// A token or a delta link, as pasted.
    pub token: Option<&'a str>,
}

impl<'a> Start<'a> {
    pub fn new(table: &'a str, columns: &'a [&'a str]) -> Self {
        Self { table, columns, ..Self::default() }
    }

    pub fn pages_of(self, rows: u32) -> Self {
        Self { page_size: Some(rows), ..self }
    }
}

impl Rig {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let service = Service::start_sync().unwrap();
        Self {
            origin: service.url().to_owned(),
            service,
            path: folder.path().join("test.dvdelta"),
            folder,
            retry_policy: RetryPolicy { first_pause: Duration::ZERO, ..RetryPolicy::default() },
            http: Network::default().client().unwrap(),
        }
    }

    pub fn environment(&self) -> Environment {
        Environment::parse(&self.origin).unwrap()
    }

    /// Signed in with the service's current token.
    pub fn client(&self) -> Client {
        let credential = Credential::fixed(&self.service.token());
        Client::new(self.http.clone(), self.environment(), credential).with_retry_policy(self.retry_policy)
    }

    /// Holds the session's lease until it is dropped.
    pub async fn job(&self) -> FetchJob {
        if Session::is_vacant(&self.path) {
            Session::create(&self.path, &self.environment(), false).unwrap();
        }
        let client = self.client();
        let lease = Arc::new(Lease::take(&self.session()).unwrap());
        let user = client.who_am_i().await.unwrap();
        FetchJob::new(client, user, lease)
    }

    pub async fn plan(&self, start: Start<'_>) -> tracking::Result<Plan> {
        let client = self.client();
        let table = names::find(&client.tables().await?, start.table).unwrap().clone();
        let columns = client.columns(&table).await?;
        let token = start.token.map(|pasted| PastedToken::parse(pasted).unwrap());
        let mut selection = match token.as_ref().and_then(|token| token.link.as_ref()) {
            Some(link) => Plan::columns_of_link(link, table, columns.clone()).unwrap(),
            None => Selection::new(table, columns.clone()),
        };
        let column = |name: &&str| names::find(&columns, name).unwrap();
        selection.choose_listed(&start.columns.iter().map(column).collect::<Vec<_>>());
        for ignored in start.ignored.iter().map(column) {
            selection.set(selection.position(&ignored.logical_name).unwrap(), Role::Ignored);
        }
        if start.all_columns {
            selection.ignore_the_rest();
        }
        let mut plan = Plan::new(&selection, start.mode, token)?;
        plan.page_size = start.page_size;
        Ok(plan)
    }

    pub async fn baseline(&self, table: &str, columns: &[&str]) -> History {
        self.start(Start::new(table, columns)).await
    }

    pub async fn start(&self, start: Start<'_>) -> History {
        self.try_start(start).await.unwrap()
    }

    pub async fn try_start(&self, start: Start<'_>) -> tracking::Result<History> {
        let plan = self.plan(start).await?;
        let job = self.job().await;
        let report = job.start_all(vec![plan]).await?.remove(0);
        job.finish().await?;
        report.outcome.map(|()| self.history(&report.tracker.name))
    }

    pub async fn perform(&self, tracker: &str, step: Operation) -> Report {
        self.perform_with(Consent::default(), tracker, step).await
    }

    pub async fn perform_with(&self, consent: Consent, tracker: &str, step: Operation) -> Report {
        let mut job = self.job().await;
        job.consent = consent;
        let report = job.perform(&step, vec![self.history(tracker).tracker]).await.unwrap().remove(0);
        job.finish().await.unwrap();
        report
    }

    /// One round over every table.
    pub async fn fetch_all(&self) {
        let job = self.job().await;
        let reports =
            job.perform(&Operation::Fetch { note: None }, self.session().select_trackers(None).unwrap()).await;
        reports.unwrap().into_iter().for_each(|report| report.outcome.unwrap());
        job.finish().await.unwrap();
    }

    pub async fn fetch(&self, tracker: &str) -> Fetch {
        self.try_fetch(tracker).await.unwrap()
    }

    pub async fn try_fetch(&self, tracker: &str) -> tracking::Result<Fetch> {
        let mut report = self.perform(tracker, Operation::Fetch { note: None }).await;
        report.outcome.map(|()| report.fetches.remove(0))
    }

    /// The pending delta where the link still works, then the resync itself.
    pub async fn resync(&self, tracker: &str) -> Vec<Fetch> {
        let report = self.perform(tracker, Operation::Resync { drop: Vec::new() }).await;
        report.outcome.unwrap();
        report.fetches
    }

    pub fn session(&self) -> Session {
        Session::open(&self.path).unwrap()
    }

    pub fn history(&self, tracker: &str) -> History {
        self.session().select_histories(Some(tracker)).unwrap().remove(0)
    }

    /// All that a failed fetch must leave as it was.
    pub fn fetches_and_cursor(&self, tracker: &str) -> (Vec<Fetch>, Cursor) {
        let History { fetches, cursor, .. } = self.history(tracker);
        (fetches, cursor)
    }

    /// In order of arrival.
    pub fn changes(&self, tracker: &str, fetch: u32) -> Vec<Change> {
        let session = self.session();
        let history = self.history(tracker);
        let verdicts = session.verdicts(&history.tracker, history.fetch(fetch).unwrap()).unwrap();
        let mut reader = session.changes(&history).unwrap();
        let read_both_ways = |verdict| {
            let whole = reader.read(&verdict).unwrap();
            let brief = reader.read_briefly(&verdict).unwrap();
            let cells = |change: &Change| format!("{:?}", change.differences(&history.tracker).collect::<Vec<_>>());
            assert_eq!(cells(&brief), cells(&whole), "a bulk read gives other differences");
            whole
        };
        verdicts.changes().map(read_both_ways).collect()
    }

    pub async fn fetch_changes(&self, tracker: &str) -> Vec<Change> {
        self.changes(tracker, self.fetch(tracker).await.number)
    }

    /// Moves a fetched column between compared and ignored.
    pub fn set_compared(&self, tracker: &str, column: &str, compared: bool) {
        let mut tracker = self.history(tracker).tracker;
        tracker.compared.set(tracker.layout.position(column).unwrap(), compared);
        self.session().set_compared(tracker.id, &tracker.compared).unwrap();
    }

    /// The binary, signed in to the service and working in the rig's folder, where the session is `test.dvdelta`.
    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dvdelta"));
        command.args(args).current_dir(&self.folder).stdin(Stdio::null()).env_remove("DVDELTA_CONNECTION");
        command.env("DVDELTA_HOME", self.folder.path().join("home")).env("DVDELTA_TOKEN", self.service.token());
        command
    }
}

/// Each change as `kind` or `kind detail`.
pub fn verdicts(changes: &[Change]) -> Vec<String> {
    let words = |change: &Change| match change.detail {
        Some(detail) => format!("{} {}", change.kind.word(), detail.word()),
        None => change.kind.word().to_owned(),
    };
    changes.iter().map(words).collect()
}
