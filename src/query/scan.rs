//! The one pass over a query's rows, shared between threads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use tokio_util::sync::CancellationToken;

use super::Query;
use super::predicate::Predicate;
use super::subject::{Read, Subject, Unread};
use super::tables::{Table, locked};
use crate::insight::NetChange;
use crate::model::{Change, Fetch, Kind, Stored, Verdict, Version};
use crate::session::{Result, Session, SessionError, VersionSet};

/// A thread takes this many versions at a time. It bounds memory, the wait for a cancellation, and a lock's life.
const VERSIONS_IN_A_BATCH: u32 = 16_384;
/// The disk and the memory bus gain little from more.
const MOST_THREADS: usize = 6;

/// Takes the matching subjects of one batch, in no particular order.
pub trait Visitor: Send {
    /// After [`Unread`] it is offered the subject again with more read, so it must have kept nothing of it.
    fn visit(&mut self, subject: &Subject<'_>) -> Result<(), Unread>;
}

/// Which of a table's versions are in scope.
enum Members {
    Changes,
    Snapshot(VersionSet),
    Net(Arc<[NetChange]>),
}

/// Consecutive versions of one table.
struct Batch<'a> {
    table: &'a Table,
    members: Arc<Members>,
    fetches: &'a [Fetch],
    versions: Range<Version>,
}

/// Gives each batch a visitor from `start`, and hands that to `finish` afterwards.
pub fn scan<V: Visitor>(
    query: &Query,
    session: &Session,
    cancel: &CancellationToken,
    start: impl Fn(&Table) -> V + Sync,
    finish: impl FnMut(V) + Send,
) -> Result<()> {
    let mut batches = Vec::new();
    for table in query.chosen_tables() {
        stop_if_cancelled(cancel)?;
        plan(query, session, table, &mut batches)?;
    }
    let next = AtomicUsize::new(0);
    let finish = Mutex::new(finish);
    let work = |session: &Session| {
        while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
            let mut visitor = start(batch.table);
            let predicate = query.predicates.get(&batch.table.id());
            let mut pass = Pass { query, session, cancel, batch, predicate, visitor: &mut visitor };
            let passed = stop_if_cancelled(cancel).and_then(|()| session.reading(|| pass.run()));
            passed.inspect_err(|_| next.store(batches.len(), Ordering::Relaxed))?;
            locked(&finish)(visitor);
        }
        Ok(())
    };
    let versions: usize = batches.iter().map(|batch| batch.versions.end.index() - batch.versions.start.index()).sum();
    let cores = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let threads = cores.min(versions / VERSIONS_IN_A_BATCH as usize);
    let path = session.path();
    thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(|| work(&Session::open(path)?))).collect();
        work(session)?;
        helpers.into_iter().try_for_each(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

pub fn stop_if_cancelled(cancel: &CancellationToken) -> Result<()> {
    if cancel.is_cancelled() { Err(SessionError::Cancelled) } else { Ok(()) }
}

/// Adds batches for those of the table's fetches that can hold a match.
fn plan<'a>(query: &Query, session: &Session, table: &'a Table, batches: &mut Vec<Batch<'a>>) -> Result<()> {
    if query.within.as_ref().is_some_and(|within| !within.contains_key(&table.id())) {
        return Ok(());
    }
    let fetches = query.scope.fetches_of(&table.history);
    let predicate = query.predicates.get(&table.id());
    let net = query.net_changes(session, table)?;
    let lists_changes = net.is_none() && !query.scope.is_snapshot();
    let is_wanted = |fetch: &Fetch| {
        (!lists_changes || fetch.counts.total() > 0) && predicate.is_none_or(|predicate| predicate.may_match(fetch))
    };
    let Some(last) = fetches.last().filter(|_| fetches.iter().any(is_wanted)) else { return Ok(()) };
    let members = Arc::new(match net {
        Some(changes) => Members::Net(changes),
        None if lists_changes => Members::Changes,
        None => Members::Snapshot(session.snapshot(&table.history.tracker, last)?),
    });
    for run in fetches.split(|fetch| !fetch.versions.is_empty() && !is_wanted(fetch)) {
        let Some((first, last)) = run.first().zip(run.last()) else { continue };
        for start in (first.versions.start.0..last.versions.end.0).step_by(VERSIONS_IN_A_BATCH as usize) {
            let versions = Version(start)..last.versions.end.min(Version(start.saturating_add(VERSIONS_IN_A_BATCH)));
            let from = run.partition_point(|fetch| fetch.versions.end <= versions.start);
            let to = run.partition_point(|fetch| fetch.versions.start < versions.end);
            batches.push(Batch { table, members: Arc::clone(&members), fetches: &run[from..to], versions });
        }
    }
    Ok(())
}

struct Pass<'a, V> {
    query: &'a Query,
    session: &'a Session,
    cancel: &'a CancellationToken,
    batch: &'a Batch<'a>,
    predicate: Option<&'a Predicate>,
    visitor: &'a mut V,
}

impl<'a, V: Visitor> Pass<'a, V> {
    fn run(&mut self) -> Result<()> {
        let Batch { table, members, fetches, versions } = self.batch;
        let within = self.query.within.as_ref().and_then(|within| within.get(&table.id()));
        let kinds = self.query.kinds;
        let is_chosen = |subject: &Subject<'_>| {
            subject.kind.is_none_or(|kind| kinds.contains(kind)) && within.is_none_or(|it| it.contains(subject.version))
        };
        let snapshot = match &**members {
            Members::Net(changes) => return self.run_net(changes, is_chosen),
            Members::Snapshot(rows) => Some(rows),
            Members::Changes => None,
        };
        let verdicts = self.session.verdicts_around(&table.history.tracker, versions)?;
        let mut undecided = Vec::new();
        for fetch in *fetches {
            let share = fetch.versions.start.max(versions.start)..fetch.versions.end.min(versions.end);
            for verdict in verdicts.among(&share) {
                if snapshot.map_or(verdict.is_change(), |rows| rows.contains(verdict.version)) {
                    let subject = self.subject(fetch, &verdict);
                    if is_chosen(&subject) && self.offer(&subject).is_err() {
                        undecided.push(verdict.version);
                    }
                }
            }
        }
        let mut changes = self.session.changes(&table.history)?;
        let session = self.session;
        session.for_each_stored(table.id(), &undecided, |version, text| {
            let verdict = verdicts.get(version).expect("it was read above");
            let subject = self.subject(self.fetch_of(version), &verdict);
            match self.offer(&Subject { read: Read::Stored(Stored::read(text), text), ..subject }) {
                Ok(()) => Ok(()),
                Err(Unread) => self.offer_change(subject, &changes.read_from(&verdict, text)?),
            }
        })
    }

    fn run_net(&mut self, changes: &[NetChange], is_chosen: impl Fn(&Subject<'_>) -> bool) -> Result<()> {
        let Batch { table, versions, .. } = self.batch;
        let from_start = &changes[changes.partition_point(|net| net.after < versions.start)..];
        for net in from_start.iter().take_while(|net| net.after < versions.end) {
            let subject = Subject {
                table,
                fetch: self.fetch_of(net.after),
                version: net.after,
                kind: Some(net.kind),
                differing: Err(Unread),
                read: Read::Verdict,
            };
            if is_chosen(&subject) && self.offer(&subject).is_err() {
                let change = net.read(self.session, &table.history)?;
                self.offer_change(Subject { differing: Ok(change.differing.as_bytes()), ..subject }, &change)?;
            }
        }
        Ok(())
    }

    fn fetch_of(&self, version: Version) -> &'a Fetch {
        let fetches = self.batch.fetches;
        &fetches[fetches.partition_point(|fetch| fetch.versions.end <= version)]
    }

    #[inline]
    fn subject<'v>(&self, fetch: &'a Fetch, verdict: &Verdict<'v>) -> Subject<'v>
    where
        'a: 'v,
    {
        let table = self.batch.table;
        let is_change = !self.query.scope.is_snapshot();
        Subject {
            table,
            fetch,
            version: verdict.version,
            kind: is_change.then(|| verdict.kind(&table.history.tracker.compared)),
            differing: Ok(if is_change { verdict.differing } else { &[] }),
            read: Read::Verdict,
        }
    }

    #[inline]
    fn offer(&mut self, subject: &Subject<'_>) -> Result<(), Unread> {
        let matches = self.predicate.map_or(Ok(true), |predicate| predicate.matches(subject))?;
        if matches { self.visitor.visit(subject) } else { Ok(()) }
    }

    fn offer_change(&mut self, subject: Subject<'_>, change: &Change) -> Result<()> {
        if self.offer(&Subject { read: Read::Change(change), ..subject }).is_ok() {
            return Ok(());
        }
        debug_assert_eq!(change.kind, Kind::Unchanged, "only a reason is left to read");
        let explainer = subject.table.explainer_for(self.session, change, self.batch.fetches, self.cancel)?;
        let reason = explainer.reason(self.session, &subject.table.history, change)?.map(|reason| reason.short());
        let offered = self.offer(&Subject { read: Read::Explained(change, reason.as_deref()), ..subject });
        debug_assert!(offered.is_ok(), "nothing is left to read");
        Ok(())
    }
}
