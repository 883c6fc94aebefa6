//! Writing to disk on a thread of its own, since the disk can take as long as the formatting.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::{mem, thread};

use super::Result;

const PIECE_BYTES: usize = 512 << 10;
const PIECES_AHEAD: usize = 8;

/// Gathers what is written into pieces for the disk's thread.
pub struct Handover {
    piece: Vec<u8>,
    full: SyncSender<Vec<u8>>,
    emptied: Receiver<Vec<u8>>,
}

/// On success, all that `write` wrote has been passed to `out`.
pub fn write_behind<T>(out: &mut (impl Write + Send), write: impl FnOnce(&mut Handover) -> Result<T>) -> Result<T> {
    let (full, pieces) = sync_channel::<Vec<u8>>(PIECES_AHEAD);
    let (written, emptied) = channel();
    thread::scope(|scope| {
        let disk = scope.spawn(move || {
            for mut piece in pieces {
                out.write_all(&piece)?;
                piece.clear();
                let _ = written.send(piece);
            }
            Ok::<_, io::Error>(())
        });
        let mut handover = Handover { piece: Vec::new(), full, emptied };
        let result = write(&mut handover).and_then(|result| Ok(handover.flush().map(|()| result)?));
        drop(handover);
        // The writer only learns that the disk's thread has gone, so that thread's error comes first.
        disk.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        result
    })
}

impl Write for Handover {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.piece.len() == PIECE_BYTES {
            self.flush()?;
        }
        let taken = bytes.len().min(PIECE_BYTES - self.piece.len());
        self.piece.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        let piece = mem::replace(&mut self.piece, self.emptied.try_recv().unwrap_or_default());
        self.full.send(piece).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
