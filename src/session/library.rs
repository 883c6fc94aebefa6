//! The sessions that Home lists: those in the data folder, and those opened from elsewhere.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::file::sidecar;
use super::{EXTENSION, Lease, Result, Session, SessionError};
use crate::auth::Environment;
use crate::home::Home;
use crate::model::{History, names};
use crate::problem::Problem;

#[derive(Clone, Debug)]
pub struct SessionSummary {
    pub path: PathBuf,
    pub last_used: Timestamp,
    pub bytes: u64,
    pub content: Result<Content, Problem>,
}

#[derive(Clone, Debug)]
pub struct Content {
    pub environment: Environment,
    pub demo: bool,
    pub histories: Vec<History>,
}

/// A session's name is its file's.
pub fn name_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The most recently used first.
pub fn list(home: &Home) -> Vec<SessionSummary> {
    let mut opened = last_opened(home);
    for entry in fs::read_dir(folder(home)).into_iter().flatten().flatten() {
        if entry.path().extension().is_some_and(|extension| extension == EXTENSION) {
            opened.entry(entry.path()).or_default();
        }
    }
    let describe = |(path, opened): (PathBuf, Timestamp)| {
        let file = fs::metadata(&path).ok()?;
        let written = file.modified().ok().and_then(|time| Timestamp::try_from(time).ok()).unwrap_or_default();
        let content = Session::open(&path).and_then(|session| {
            let histories = session.histories()?;
            Ok(Content { environment: session.environment().clone(), demo: session.is_demo(), histories })
        });
        Some(SessionSummary {
            last_used: opened.max(written),
            bytes: file.len(),
            content: content.map_err(Into::into),
            path,
        })
    };
    let mut listings: Vec<SessionSummary> = opened.into_iter().filter_map(describe).collect();
    listings.sort_by_key(|listing| std::cmp::Reverse(listing.last_used));
    listings
}

/// Puts a session on the list. The list is a convenience, so failing to save it stops nothing.
pub fn note_use(home: &Home, session: &Path) {
    let mut opened = last_opened(home);
    opened.insert(session.to_owned(), Timestamp::now());
    let _ = Home::save_json(&home.data.join("recent.json"), &opened);
}

/// A free path in the data folder, such as `contoso.crm4 account 2027-01-02.dvdelta`.
pub fn new_path(home: &Home, description: &str) -> PathBuf {
    let stem = format!("{} {}", file_name(description), jiff::ZonedDateTime::now().date());
    let stems = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem} ({number})")));
    let mut paths = stems.map(|stem| folder(home).join(format!("{stem}.{EXTENSION}")));
    paths.find(|path| !path.exists()).unwrap_or_default()
}

pub fn rename(home: &Home, path: &Path, name: &str) -> Result<PathBuf> {
    let name = file_name(names::tidy(name).trim_end_matches(&format!(".{EXTENSION}")));
    let target = path.with_file_name(format!("{name}.{EXTENSION}"));
    if target.exists() && !same_file::is_same_file(path, &target).unwrap_or(false) {
        return Err(SessionError::Exists(target));
    }
    let _lease = claim(path)?;
    fs::rename(path, &target).map_err(SessionError::io(&target))?;
    note_use(home, &target);
    Ok(target)
}

/// Makes sure that nobody has the session open.
fn claim(path: &Path) -> Result<Lease> {
    // Opening and closing folds the log into the file. If the log is still there, someone else has the session open.
    let is_session = Session::open(path).is_ok_and(|session| !session.is_read_only());
    let lease = Lease::take_at(path)?;
    if is_session && sidecar(path, "-wal").exists() { Err(SessionError::InUse) } else { Ok(lease) }
}

pub fn delete(path: &Path) -> Result<()> {
    let _lease = claim(path)?;
    fs::remove_file(path).map_err(SessionError::io(path))?;
    for suffix in ["-wal", "-shm"] {
        let _ = fs::remove_file(sidecar(path, suffix));
    }
    Ok(())
}

fn folder(home: &Home) -> PathBuf {
    let folder = home.data.join("sessions");
    std::path::absolute(&folder).unwrap_or(folder)
}

fn last_opened(home: &Home) -> BTreeMap<PathBuf, Timestamp> {
    Home::load_json(&home.data.join("recent.json")).unwrap_or_default()
}

/// Text as a file name that Windows accepts too.
pub fn file_name(text: &str) -> String {
    let safe = text.chars().take(100).map(|c| if c.is_control() || r#"<>:"/\|?*"#.contains(c) { '-' } else { c });
    let name = safe.collect::<String>().trim_matches([' ', '.']).to_owned();
    if name.is_empty() { "session".to_owned() } else { name }
}
