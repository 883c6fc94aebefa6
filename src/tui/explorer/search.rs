//! The text filter, which runs behind the list and hands over its hits as it finds them.

use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::list::{Listing, Source};
use crate::model::Version;
use crate::session::{Result, Session, TextFilter, VersionSet};
use crate::tui::tasks::Tasks;

const REPORT_EVERY: Duration = Duration::from_millis(30);

/// Dropping it stops the search.
pub struct Search {
    pub text: String,
    pub source: Source,
    pub hits: VersionSet,
    pub running: bool,
    found: Receiver<Vec<Version>>,
}

impl Search {
    pub fn start(tasks: &Tasks, path: &Path, listing: &Arc<Listing>, text: &str, filter: &TextFilter) -> Self {
        let (sender, found) = mpsc::channel();
        // Two halves, because unpacking the rows is the whole cost and most machines have a core to spare.
        let half = listing.items.len().div_ceil(2);
        for part in [0..half, half..listing.items.len()] {
            let (path, listing, filter) = (path.to_owned(), Arc::clone(listing), filter.clone());
            let (sender, redraw) = (sender.clone(), Arc::clone(&tasks.redraw));
            let search = move || scan(&Session::open(&path)?, &listing, part, &filter, &sender, &redraw);
            tasks.spawn_blocking(search, |app, outcome| app.checked(outcome).unwrap_or_default());
        }
        Self {
            text: text.to_owned(),
            source: listing.source.clone(),
            hits: VersionSet::default(),
            running: true,
            found,
        }
    }

    /// Returns whether there were new hits.
    pub fn collect(&mut self) -> bool {
        let mut grew = false;
        loop {
            match self.found.try_recv() {
                Ok(versions) => versions.into_iter().for_each(|version| grew |= !self.hits.put(version)),
                Err(ended) => {
                    self.running = ended == mpsc::TryRecvError::Empty;
                    return grew;
                }
            }
        }
    }
}

fn scan(
    session: &Session,
    listing: &Listing,
    part: Range<usize>,
    filter: &TextFilter,
    sender: &Sender<Vec<Version>>,
    redraw: &Notify,
) -> Result<()> {
    let items = &listing.items[part];
    let Some((first, last)) = items.first().zip(items.last()) else { return Ok(()) };
    let members: VersionSet = items.iter().map(|item| item.version).collect();
    let (mut found, mut reported, mut any_yet) = (Vec::new(), Instant::now(), false);
    let report = |hits: &[Version]| {
        found.extend_from_slice(hits);
        if reported.elapsed() < REPORT_EVERY && (any_yet || found.is_empty()) {
            return ControlFlow::Continue(());
        }
        (reported, any_yet) = (Instant::now(), any_yet || !found.is_empty());
        let has_news = !found.is_empty();
        if sender.send(std::mem::take(&mut found)).is_err() {
            return ControlFlow::Break(());
        }
        if has_news {
            redraw.notify_one();
        }
        ControlFlow::Continue(())
    };
    let versions = first.version..Version(last.version.0 + 1);
    session.search(listing.source.tracker, &versions, filter, |version| members.contains(version), report)?;
    let _ = sender.send(found);
    Ok(())
}
