//! The open session as the explorer knows it: the file's histories, under the user's edits that are still on their way.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use itertools::Itertools;

use crate::model::{ColumnSet, Coverage, History, Tracker, TrackerId};
use crate::query::Tables;
use crate::session::Session;
use crate::tui::kit::{Latest, Ui};
use crate::tui::screens::access::Access;
use crate::workspace::{Command, Edit, Workspace};

pub struct OpenSession {
    pub workspace: Workspace,
    pub access: Access,
    /// For reading the rows on screen. Longer reads open their own.
    pub reader: Arc<Mutex<Session>>,
    pub tables: Tables,
    /// Set in a session that records.
    pub coverage: Option<Arc<Coverage>>,
    /// Changes whenever `tables` does.
    pub revision: u64,
    /// Changes only when some row or verdict does, which an empty fetch leaves alone.
    pub rows_revision: u64,
    edits: Edits,
    times_outdated: u64,
    load: Latest<u64, (Vec<History>, Option<Coverage>)>,
}

/// They outrank the file until it is known to hold them. A read-only file never does.
#[derive(Clone, Default)]
struct Edits(HashMap<TrackerId, (ColumnSet, bool)>);

impl Edits {
    fn applied_to(&self, mut tracker: Tracker) -> Tracker {
        if let Some((compared, paused)) = self.0.get(&tracker.id) {
            tracker.compared = compared.clone();
            tracker.paused = *paused;
        }
        tracker
    }
}

impl OpenSession {
    pub fn new(
        workspace: Workspace,
        access: Access,
        reader: Session,
        tables: Tables,
        coverage: Option<Coverage>,
    ) -> Self {
        Self {
            workspace,
            access,
            reader: Arc::new(Mutex::new(reader)),
            tables: with_quiet(tables, coverage.as_ref()),
            coverage: coverage.map(Arc::new),
            revision: 0,
            rows_revision: 0,
            edits: Edits::default(),
            times_outdated: 0,
            load: Latest::urgent(),
        }
    }

    pub fn has_several_tables(&self) -> bool {
        self.tables.histories().count() as u64 + self.quiet_tables() > 1
    }

    /// Those of a recording that have no tracker yet.
    pub fn quiet_tables(&self) -> u64 {
        self.coverage.as_deref().map_or(0, Coverage::quiet)
    }

    pub fn is_ended_demo(&self) -> bool {
        self.workspace.file().demo && self.access.demo.is_none()
    }

    /// Why nothing can be saved.
    pub fn cannot_write(&self) -> Option<&'static str> {
        self.workspace.file().read_only.then_some("the file is read-only, and Ctrl+S saves a copy")
    }

    pub fn cannot_ask(&self) -> Option<&'static str> {
        self.is_ended_demo().then_some("this demo has ended, and e starts a new one")
    }

    pub fn cannot_fetch(&self) -> Option<&'static str> {
        self.cannot_ask().or(self.cannot_write())
    }

    pub fn reload(&mut self) {
        if self.workspace.is_idle() && !self.workspace.file().read_only {
            self.edits.0.clear();
        }
        self.times_outdated += 1;
    }

    /// For after an import, since messages explain unchanged rows.
    pub fn forget_reasons(&mut self) {
        let afresh = Tables::new(self.tables.histories().cloned()).in_zone(self.tables.zone().clone());
        self.tables = with_quiet(afresh, self.coverage.as_deref());
        self.rows_revision += 1;
    }

    /// Returns whether the histories have just been read again.
    pub fn update(&mut self, ui: &Ui) -> bool {
        let path = self.workspace.file().path.clone();
        let edits = self.edits.clone();
        let read = move |_: &_| {
            let session = Session::open(&path)?;
            let history = |tracker| session.history(edits.applied_to(tracker));
            let histories =
                session.reading(|| session.trackers()?.into_iter().map(history).collect::<Result<Vec<_>, _>>())?;
            Ok((histories, session.coverage()?))
        };
        let loaded = self.load.request(ui, Some(self.times_outdated).filter(|times| *times > 0), read);
        let Some((histories, coverage)) = loaded else { return false };
        self.tables = with_quiet(self.tables.clone(), coverage.as_ref());
        self.coverage = coverage.map(Arc::new);
        self.take(histories.into_iter().map(Arc::new).collect());
        true
    }

    fn take(&mut self, histories: Vec<Arc<History>>) {
        let rows_of = |it: &Arc<History>| (it.tracker.id, it.next_version(), it.tracker.compared.clone());
        if !self.tables.histories().map(rows_of).eq(histories.iter().map(rows_of)) {
            self.rows_revision += 1;
        }
        self.tables = self.tables.updated(histories);
        self.revision += 1;
    }

    /// Shows at once, and is saved behind.
    pub fn toggle_compared(&mut self, tracker: &Tracker, column: usize) {
        let mut compared = tracker.compared.clone();
        compared.set(column, !compared.contains(column));
        self.edit(tracker.id, compared.clone(), tracker.paused, Edit::Compared { tracker: tracker.id, compared });
    }

    pub fn ignore(&mut self, tracker: &Tracker, columns: &[usize]) {
        let mut compared = tracker.compared.clone();
        columns.iter().for_each(|column| compared.set(*column, false));
        self.edit(tracker.id, compared.clone(), tracker.paused, Edit::Compared { tracker: tracker.id, compared });
    }

    pub fn toggle_paused(&mut self, tracker: &Tracker) {
        let paused = !tracker.paused;
        self.edit(tracker.id, tracker.compared.clone(), paused, Edit::Pause { trackers: vec![tracker.id], paused });
    }

    fn edit(&mut self, id: TrackerId, compared: ColumnSet, paused: bool, edit: Edit) {
        self.edits.0.insert(id, (compared, paused));
        let mut histories = self.tables.histories().cloned().collect_vec();
        for history in histories.iter_mut().filter(|history| history.tracker.id == id) {
            Arc::make_mut(history).tracker = self.edits.applied_to(history.tracker.clone());
        }
        self.take(histories);
        self.times_outdated += 1;
        if !self.workspace.file().read_only {
            self.workspace.send(Command::Edit(edit));
        }
    }
}

fn with_quiet(tables: Tables, coverage: Option<&Coverage>) -> Tables {
    tables.with_quiet(coverage.into_iter().flat_map(Coverage::quiet_tables).cloned())
}
