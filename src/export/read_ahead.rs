//! Reading changes ahead of the writer, on a thread of their own.

use std::mem;
use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::thread::Scope;

use super::{ExportError, Result, Source};
use crate::model::{Change, Fetch};
use crate::session::Session;

const CHUNK_BYTES: usize = 256 << 10;
/// Few, so that a chunk is still in the processor's cache when it is written.
const CHUNKS_AHEAD: usize = 4;

/// Some changes in order, or `None` after a fetch's last.
type Chunk = Result<Option<Vec<Change>>>;

/// Dropping it stops the thread.
pub struct ReadAhead {
    chunks: Receiver<Chunk>,
    /// Chunks go back to be freed by the thread that made them. Otherwise the two contend for the allocator.
    spent: Sender<Vec<Change>>,
}

impl ReadAhead {
    pub fn start<'s>(scope: &'s Scope<'s, '_>, session: &'s Path, source: &'s Source, fetches: &'s [&Fetch]) -> Self {
        let (sender, chunks) = sync_channel(CHUNKS_AHEAD);
        let (spent, returned) = channel();
        scope.spawn(move || {
            if let Err(error) = read(session, source, fetches, &sender, &returned) {
                // Nobody listens once the writer has failed, and its error is the one to report.
                let _ = sender.send(Err(error));
            }
        });
        Self { chunks, spent }
    }

    /// Visits the next fetch's changes, some at a time, in order of arrival.
    pub fn next_fetch(&self, mut visit: impl FnMut(&[Change]) -> Result<()>) -> Result<()> {
        for chunk in self.chunks.iter().map_while(Result::transpose) {
            let chunk = chunk?;
            visit(&chunk)?;
            let _ = self.spent.send(chunk);
        }
        Ok(())
    }
}

fn read(
    session: &Path,
    source: &Source,
    fetches: &[&Fetch],
    sender: &SyncSender<Chunk>,
    returned: &Receiver<Vec<Change>>,
) -> Result<()> {
    let session = Session::open(session)?;
    let send = |chunk| {
        returned.try_iter().for_each(drop);
        sender.send(Ok(chunk)).map_err(|_| ExportError::Cancelled)
    };
    for fetch in fetches {
        let mut chunk = Vec::new();
        let mut bytes = 0;
        let gather = |change: Change| {
            let texts = change.before.iter().chain(&change.after);
            bytes += size_of::<Change>() + texts.map(String::len).sum::<usize>();
            chunk.push(change);
            if bytes >= CHUNK_BYTES {
                bytes = 0;
                send(Some(mem::take(&mut chunk)))?;
            }
            Ok::<_, ExportError>(())
        };
        if fetch.counts.total() > 0 {
            session.for_each_change(&source.history, fetch, |verdict| source.wants(verdict), gather)?;
        }
        send(Some(chunk))?;
        send(None)?;
    }
    Ok(())
}
