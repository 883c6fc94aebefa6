//! Where dvdelta keeps its own files.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::atomic_file;
use crate::problem::Problem;

/// The config, data and cache folders. They may not exist yet.
#[derive(Clone, Debug)]
pub struct Home {
    pub config: PathBuf,
    pub data: PathBuf,
    pub cache: PathBuf,
}

impl Home {
    /// `DVDELTA_HOME` when it is set, else the platform's folders.
    pub fn locate() -> Result<Self, Problem> {
        if let Some(folder) = std::env::var_os("DVDELTA_HOME").filter(|folder| !folder.is_empty()) {
            return Ok(Self::within(Path::new(&folder)));
        }
        let platform = directories::ProjectDirs::from("", "", "dvdelta").ok_or_else(|| {
            Problem::new("This account has no home folder.", "Set DVDELTA_HOME to a folder that dvdelta may use.")
        })?;
        Ok(Self {
            config: platform.config_dir().to_owned(),
            // Not the roaming folder: customer data should stay on the machine that fetched it.
            data: platform.data_local_dir().to_owned(),
            cache: platform.cache_dir().to_owned(),
        })
    }

    /// Reads a list or a cache that can be done without.
    pub fn load_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    /// Replaces the file in one step, so that another dvdelta never reads half of it.
    pub fn save_json(path: &Path, content: &impl Serialize) -> io::Result<()> {
        atomic_file::replace(path, &serde_json::to_vec(content)?)
    }

    pub fn within(folder: &Path) -> Self {
        Self { config: folder.to_owned(), data: folder.to_owned(), cache: folder.join("cache") }
    }
}
