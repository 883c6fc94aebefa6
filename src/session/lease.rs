//! The right to fetch into a session, which one process holds at a time.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use same_file::Handle;

use super::file::sidecar;
use super::{Result, Session, SessionError};
use crate::model::History;

const FILL_WAIT: Duration = Duration::from_secs(10);

/// An operating-system lock, so a killed process cannot leave it behind. It is on a file beside the session, because
/// a second handle on the session itself would disturb SQLite's own locks.
#[derive(Debug)]
pub struct Lease {
    session: PathBuf,
    lock_path: PathBuf,
    _lock: Handle,
    turn: Mutex<()>,
}

impl Lease {
    pub fn take(session: &Session) -> Result<Self> {
        session.check_writable()?;
        Self::take_at(session.path())
    }

    /// A fill in another process holds the lease for moments at a time, which are worth waiting out.
    pub fn take_beside_a_fill(session: &Session) -> Result<Self> {
        let taken = Self::take(session);
        if !matches!(taken, Err(SessionError::Busy))
            || !session.recorded_histories()?.iter().any(History::can_be_filled)
        {
            return taken;
        }
        let give_up = Instant::now() + FILL_WAIT;
        loop {
            std::thread::sleep(Duration::from_millis(1));
            match Self::take(session) {
                Err(SessionError::Busy) if Instant::now() < give_up => {}
                taken => return taken,
            }
        }
    }

    pub(super) fn take_at(session: &Path) -> Result<Self> {
        let lock_path = sidecar(&fs::canonicalize(session).map_err(SessionError::io(session))?, "-lock");
        let failed = || SessionError::io(&lock_path);
        let file = File::options().create(true).truncate(false).read(true).write(true).open(&lock_path);
        let file = file.map_err(failed())?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => SessionError::Busy,
            TryLockError::Error(error) => failed()(error),
        })?;
        let lock = Handle::from_file(file).map_err(failed())?;
        // The last holder may have removed the file between our opening and our locking it.
        if !Handle::from_path(&lock_path).is_ok_and(|named| named == lock) {
            return Err(SessionError::Busy);
        }
        Ok(Self { session: session.to_owned(), lock_path, _lock: lock, turn: Mutex::default() })
    }

    pub fn open_session(&self) -> Result<Session> {
        Session::open(&self.session)
    }

    /// Queues the writes of trackers that fetch side by side. SQLite would do it too, but by sleeping.
    pub(super) fn turn(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.lock_path);
    }
}
