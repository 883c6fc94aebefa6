//! Reading changes ahead of the writer. Looking up each row's earlier copy is most of an export's work.

use std::mem;
use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::Scope;

use itertools::Itertools;

use super::{ExportError, Result, Source};
use crate::model::{Change, Fetch, Verdict};
use crate::session::Session;

const READERS: u32 = 2;
/// The readers take turns at runs of this many versions.
const RUN: u32 = 256;
const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 64;

/// Some changes in order, or `None` after a fetch's last.
type Chunk = Result<Option<Vec<Change>>>;

/// Dropping it stops the threads.
pub struct Readers(Vec<Receiver<Chunk>>);

impl Readers {
    pub fn start<'s>(scope: &'s Scope<'s, '_>, session: &'s Path, source: &'s Source, fetches: &'s [&Fetch]) -> Self {
        let start = |turn| {
            let (sender, receiver) = sync_channel(CHUNKS_AHEAD);
            scope.spawn(move || {
                if let Err(error) = read(session, source, fetches, turn, &sender) {
                    // Nobody listens once the writer has failed, and its error is the one to report.
                    let _ = sender.send(Err(error));
                }
            });
            receiver
        };
        Self((0..READERS).map(start).collect())
    }

    /// The next fetch's changes, in order of arrival. An error comes as soon as it is known.
    pub fn next_fetch(&self) -> impl Iterator<Item = Result<Change>> {
        let streams = self.0.iter().map(|chunks| chunks.iter().map_while(Result::transpose).flatten_ok());
        let place = |change: &Result<Change>| change.as_ref().ok().map(|change| change.version);
        streams.kmerge_by(move |a, b| place(a) < place(b))
    }
}

fn read(session: &Path, source: &Source, fetches: &[&Fetch], turn: u32, sender: &SyncSender<Chunk>) -> Result<()> {
    let session = Session::open(session)?;
    let send = |chunk| sender.send(Ok(chunk)).map_err(|_| ExportError::Cancelled);
    let wanted = |verdict: &Verdict<'_>| verdict.version.0 / RUN % READERS == turn && source.wants(verdict);
    for fetch in fetches {
        let (mut chunk, mut bytes) = (Vec::new(), 0);
        if fetch.counts.total() > 0 {
            session.for_each_change(&source.history, fetch, wanted, |change| {
                let texts = change.before.iter().chain(&change.after);
                bytes += size_of::<Change>() + texts.map(String::len).sum::<usize>();
                chunk.push(change);
                if bytes >= CHUNK_BYTES {
                    bytes = 0;
                    send(Some(mem::take(&mut chunk)))?;
                }
                Ok::<_, ExportError>(())
            })?;
        }
        send(Some(chunk))?;
        send(None)?;
    }
    Ok(())
}
