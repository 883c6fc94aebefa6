//! Writing a file so that it appears whole or not at all, even across a power cut.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use tempfile::TempPath;

const SYNC_EVERY: Duration = Duration::from_millis(100);

/// A temporary file that is to become `target`. It is removed when dropped.
pub struct Draft {
    path: TempPath,
    target: PathBuf,
}

impl Draft {
    /// An empty file in the target's folder, since a rename cannot cross disks. On Unix only its owner can read it.
    pub fn beside(target: &Path) -> io::Result<Self> {
        Self::made_by(&mut tempfile::Builder::new(), target)
    }

    /// For whoever may use the folder, as any new file is on Windows.
    pub fn shared_beside(target: &Path) -> io::Result<Self> {
        let builder = &mut tempfile::Builder::new();
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            let folder = fs::metadata(folder_of(&std::path::absolute(target)?))?;
            builder.permissions(fs::Permissions::from_mode(folder.permissions().mode() & 0o666));
        }
        Self::made_by(builder, target)
    }

    fn made_by(builder: &mut tempfile::Builder<'_, '_>, target: &Path) -> io::Result<Self> {
        let target = std::path::absolute(target)?;
        let file = builder.prefix(".dvdelta-").tempfile_in(folder_of(&target));
        // The library's error names the draft, which means nothing to the user.
        let file = file.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("its folder does not exist"),
            kind => kind.into(),
        })?;
        Ok(Self { path: file.into_temp_path(), target })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn folder(&self) -> &Path {
        folder_of(&self.target)
    }

    pub fn open(&self) -> io::Result<File> {
        File::options().write(true).open(self.path())
    }

    /// Sends what `write` writes to the disk meanwhile, so that [`Draft::place`] has little left to wait for.
    pub fn syncing_during<T>(&self, write: impl FnOnce() -> T) -> io::Result<T> {
        let file = self.open()?;
        let (writing, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let syncing = scope.spawn(move || {
                while ended.recv_timeout(SYNC_EVERY) == Err(RecvTimeoutError::Timeout) {
                    file.sync_data()?;
                }
                Ok(())
            });
            let written = write();
            drop(writing);
            syncing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| written)
        })
    }

    /// Waits until the content is on the disk, then gives it the target's name.
    pub fn place(self, overwrite: bool) -> io::Result<()> {
        self.open()?.sync_all()?;
        let placed =
            if overwrite { self.path.persist(&self.target) } else { self.path.persist_noclobber(&self.target) };
        placed.map_err(|failure| failure.error)
    }
}

/// Replaces a small file, making its folder if need be. A symbolic link stays a link.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
    fs::create_dir_all(folder_of(&path))?;
    let draft = Draft::beside(&path)?;
    draft.open()?.write_all(bytes)?;
    draft.place(true)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
