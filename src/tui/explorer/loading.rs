//! Keeping what the explorer shows in step with what the user asked for. Each kind of load runs one at a time, and
//! the newest wish wins.

use std::sync::{Arc, PoisonError};

use itertools::Itertools;

use super::detail::{Detail, Summary};
use super::list::{Listing, Source};
use super::search::Search;
use super::{Explorer, Pane};
use crate::insight::Explainer;
use crate::model::{ColumnSet, Kind, TrackerId, Version};
use crate::session::{Result, Session, TextFilter};
use crate::tui::app::App;
use crate::tui::tasks::Tasks;

const SUMMARIES_KEPT: usize = 2000;

/// One kind of load. A wish that failed is not made again, so an error shows once.
struct Load<W> {
    wish: Option<W>,
    running: bool,
}

impl<W> Default for Load<W> {
    fn default() -> Self {
        Self { wish: None, running: false }
    }
}

impl<W: PartialEq> Load<W> {
    fn starts_for(&mut self, wish: W) -> bool {
        let starts = !self.running && self.wish.as_ref() != Some(&wish);
        if starts {
            *self = Self { wish: Some(wish), running: true };
        }
        starts
    }
}

#[derive(Default)]
pub struct Loads {
    listing: Load<(Source, ColumnSet)>,
    /// The listing's serial, how many explainers there are, the rows without a summary, and the selected row.
    rows: Load<(u64, usize, Vec<Version>, Option<Version>)>,
    explainer: Load<(TrackerId, u32, ColumnSet)>,
    counting: bool,
}

impl App {
    pub fn awaits_rows(&self) -> bool {
        self.explorer.as_ref().is_some_and(|explorer| explorer.loads.listing.running || explorer.loads.rows.running)
    }

    pub(in crate::tui) fn load_for_explorer(&mut self) {
        let Some(explorer) = &mut self.explorer else { return };
        explorer.load_listing(&self.tasks);
        explorer.run_search(&self.tasks);
        explorer.load_rows(&self.tasks);
        explorer.load_explainer(&self.tasks);
        explorer.recount(&self.tasks);
    }
}

impl Explorer {
    /// Runs `read` off the loop. `then` runs if this explorer is still open, with `None` after an error was shown.
    fn load<T: Send + 'static>(
        &self,
        tasks: &Tasks,
        read: impl FnOnce() -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut Self, Option<T>) + 'static,
    ) {
        let identity = Arc::downgrade(&self.session);
        tasks.spawn_blocking(read, move |app, result| {
            if app.explorer.as_ref().is_some_and(|it| Arc::as_ptr(&it.session) == identity.as_ptr()) {
                let value = app.checked(result);
                if let Some(explorer) = &mut app.explorer {
                    then(explorer, value);
                }
            }
        });
    }

    fn load_listing(&mut self, tasks: &Tasks) {
        let wish = Source::of(self.tab());
        let (source, history, path) = (wish.0.clone(), Arc::clone(&self.tab().history), self.file.path.clone());
        if self.loads.listing.starts_for(wish) {
            self.load(
                tasks,
                move || Listing::read(&Session::open(&path)?, history, source),
                |explorer, listing| {
                    explorer.loads.listing.running = false;
                    match listing {
                        Some(listing) => explorer.list.take(listing),
                        None => explorer.list = Default::default(),
                    }
                },
            );
        }
    }

    /// The listing, once it is the one for the present tab and scope.
    pub(super) fn listing(&self) -> Option<&Arc<Listing>> {
        self.list.listing.as_ref().filter(|listing| listing.source == Source::of(self.tab()).0)
    }

    fn run_search(&mut self, tasks: &Tasks) {
        let Some(listing) = self.listing().cloned() else { return };
        let text = self.filter.text().trim();
        let is_current =
            self.list.search.as_ref().map_or(text.is_empty(), |it| it.text == text && it.source == listing.source);
        if !is_current {
            self.list.search =
                TextFilter::new(text).map(|filter| Search::start(tasks, &self.file.path, &listing, text, &filter));
        }
        if self.list.search.as_mut().is_some_and(Search::collect) || !is_current {
            self.list.invalidate();
        }
        self.list.sift(self.tab().kinds, self.tab().selected);
    }

    fn load_rows(&mut self, tasks: &Tasks) {
        let Some(listing) = self.listing().cloned() else { return };
        let explainers = self.tab().explainers.clone();
        if self.list.summaries.len() > SUMMARIES_KEPT {
            self.list.summaries.clear();
        }
        let (serial, selected) = (self.list.serial, self.list.selected().map(|item| item.version));
        let on_screen = self.list.on_screen().iter().map(|item| item.version).collect_vec();
        let is_done = |summary: &Summary| summary.awaits.is_none_or(|fetch| !explainers.contains_key(&fetch));
        let lacking =
            on_screen.into_iter().filter(|it| !self.list.summaries.get(it).is_some_and(is_done)).collect_vec();
        let has_detail =
            self.detail.as_ref().filter(|it| it.serial == serial && is_done(&it.summary)).map(|it| it.change.version);
        if lacking.is_empty() && has_detail == selected {
            self.loads.rows.wish = None;
            return;
        }
        if !self.loads.rows.starts_for((serial, explainers.len(), lacking.clone(), selected)) {
            return;
        }
        let session = Arc::clone(&self.session);
        let read = move || {
            let session = session.lock().unwrap_or_else(PoisonError::into_inner);
            session.reading(|| {
                let summarise =
                    |version| Summary::read(&session, &listing, &explainers, &listing.change(&session, version)?);
                let summaries: Vec<_> =
                    lacking.into_iter().map(|it| summarise(it).map(|summary| (it, summary))).try_collect()?;
                let detail = selected.map(|version| Detail::read(&session, &listing, &explainers, version, serial));
                Ok((summaries, detail.transpose()?))
            })
        };
        self.load(tasks, read, move |explorer, loaded| {
            explorer.loads.rows.running = false;
            if let Some((summaries, detail)) = loaded.filter(|_| explorer.list.serial == serial) {
                explorer.list.summaries.extend(summaries);
                explorer.take_detail(detail);
            }
        });
    }

    /// The column cursor stays on its column while the row is the same, or while the user is among the columns.
    fn take_detail(&mut self, detail: Option<Detail>) {
        let row_of = |detail: &Option<Detail>| detail.as_ref().map(|it| it.change.version);
        let column =
            self.selected_column().filter(|_| self.pane == Pane::Detail || row_of(&self.detail) == row_of(&detail));
        self.detail = detail;
        self.column_cursor.index = self.shown_columns().iter().position(|it| Some(it.position) == column).unwrap_or(0);
    }

    /// Looks for cascades in the first fetch on screen that has unchanged rows and no explainer.
    fn load_explainer(&mut self, tasks: &Tasks) {
        let Some(history) = self.listing().map(|listing| Arc::clone(&listing.history)) else { return };
        let unchanged = self.list.on_screen().iter().filter(|item| item.kind == Some(Kind::Unchanged));
        let fetches =
            unchanged.filter_map(|item| history.fetch_of(item.version)).map(|fetch| fetch.number).collect_vec();
        let Some(number) = fetches.into_iter().find(|number| !self.tab().explainers.contains_key(number)) else {
            self.loads.explainer.wish = None;
            return;
        };
        let (tracker, path) = (self.tab().history.tracker.clone(), self.file.path.clone());
        if !self.loads.explainer.starts_for((tracker.id, number, tracker.compared.clone())) {
            return;
        }
        let judged = tracker.clone();
        let explain = move || {
            let session = Session::open(&path)?;
            let history = session.history(judged)?;
            Explainer::new(&session, &history, Session::select_fetch(&history, Some(number))?)
        };
        self.load(tasks, explain, move |explorer, explainer| {
            explorer.loads.explainer.running = false;
            let is_asker = |tab: &&mut super::Tab| {
                (tab.history.tracker.id, &tab.history.tracker.compared) == (tracker.id, &tracker.compared)
            };
            if let Some(tab) = explorer.tabs.iter_mut().find(is_asker) {
                tab.explainers.insert(number, Arc::new(explainer.unwrap_or_else(Explainer::quick)));
            }
        });
    }

    /// Reads a tab's fetches again, after their counts or notes have changed.
    fn recount(&mut self, tasks: &Tasks) {
        let Some(tab) = self.tabs.iter_mut().find(|tab| tab.counts_stale).filter(|_| !self.loads.counting) else {
            return;
        };
        (tab.counts_stale, self.loads.counting) = (false, true);
        let (tracker, path) = (tab.history.tracker.clone(), self.file.path.clone());
        self.load(
            tasks,
            move || Session::open(&path)?.history(tracker),
            |explorer, history| {
                explorer.loads.counting = false;
                let Some((index, mut history)) = history.and_then(|it| Some((explorer.tab_of(it.tracker.id)?, it)))
                else {
                    return;
                };
                let tab = explorer.tabs.remove(index);
                // A fetch or a pause may have come in between.
                history.tracker.paused = tab.history.tracker.paused;
                let is_behind = history.fetches.len() < tab.history.fetches.len();
                explorer.tabs.insert(
                    index,
                    if is_behind { super::Tab { counts_stale: true, ..tab } } else { tab.refreshed(history) },
                );
            },
        );
    }
}
