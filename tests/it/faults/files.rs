//! Files that are read-only, foreign, newer or damaged.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use dvdelta::model::{Change, History, Version};
use dvdelta::session::{Lease, Session, SessionError};
use dvdelta::tracking::{FetchJob, Operation};
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::support::{Rig, Start};

#[tokio::test]
async fn a_read_only_session_can_be_browsed_and_not_fetched_into() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    let writable = fs::metadata(&rig.path).unwrap().permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    fs::set_permissions(&rig.path, read_only).unwrap();
    let bytes = fs::read(&rig.path).unwrap();
    rig.assert_snapshot_equals_service("account");
    assert!(matches!(Lease::take(&rig.session()), Err(SessionError::ReadOnly)));
    assert!(fs::read(&rig.path).unwrap() == bytes);
    assert_eq!(fs::read_dir(&rig.folder).unwrap().count(), 1);
    fs::set_permissions(&rig.path, writable).unwrap();
}

#[tokio::test]
async fn the_file_alone_holds_every_finished_fetch() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    let _still_open = rig.session();
    rig.service.add_rows("account", 3);
    rig.fetch("account").await;
    let copy = rig.folder.path().join("copy.dvdelta");
    let bytes = fs::read(&rig.path).unwrap();
    fs::write(&copy, &bytes).unwrap();
    assert_eq!(Session::open(&copy).unwrap().histories().unwrap(), [rig.history("account")]);
    assert_eq!(memchr::memmem::find(&bytes, rig.service.token().as_bytes()), None);
}

#[tokio::test]
async fn a_foreign_or_newer_file_is_left_byte_for_byte() {
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    Connection::open(&rig.path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let [text, database] = ["notes.dvdelta", "other.db"].map(|name| rig.folder.path().join(name));
    fs::write(&text, "id,name\n".repeat(200)).unwrap();
    // As a program that crashed leaves it, with its last writes still in the log.
    let other = Connection::open(&database).unwrap();
    other.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    other.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (x)").unwrap();
    drop(other);

    for (path, cause) in [(&rig.path, "newer"), (&text, "not a dvdelta session"), (&database, "not a dvdelta session")]
    {
        let bytes = fs::read(path).unwrap();
        assert!(Session::open(path).unwrap_err().to_string().contains(cause));
        assert!(matches!(Session::create(path, &rig.environment(), false), Err(SessionError::Exists(_))));
        assert!(fs::read(path).unwrap() == bytes, "{}", path.display());
    }
}

/// Every change, and the rows of the latest snapshot.
fn contents(path: &Path) -> Result<(History, Vec<Change>, Vec<String>), SessionError> {
    let session = Session::open(path)?;
    let history = session.select_histories(None)?.remove(0);
    let mut changes = Vec::new();
    let mut rows = Vec::new();
    for fetch in &history.fetches {
        session.for_each_change(
            &history,
            fetch,
            |_| true,
            |change| {
                changes.push(change);
                Ok::<_, SessionError>(())
            },
        )?;
    }
    let live = session.snapshot(&history.tracker, Session::select_fetch(&history, None)?)?;
    let versions = Version::FIRST..history.next_version();
    session.for_each_row(
        history.tracker.id,
        &versions,
        |version| live.contains(version),
        |_, row| {
            rows.push(row.as_text().to_owned());
            Ok::<_, SessionError>(())
        },
    )?;
    Ok((history, changes, rows))
}

/// Flips a bit or cuts the file short. SQLite keeps what matters most at both ends of each page.
fn damage(intact: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    const PAGE: usize = 8192;
    let mut bytes = intact.to_vec();
    let page = random.usize(..bytes.len() / PAGE) * PAGE;
    let within =
        [random.usize(..24), random.usize(..PAGE), PAGE - 1 - random.usize(..64), PAGE - 1 - random.usize(..2000)];
    let place = page + within[random.usize(..4)];
    match random.u8(..10) {
        0 => bytes.truncate(place),
        _ => bytes[place] ^= 1 << random.u8(..8),
    }
    bytes
}

/// `DVDELTA_DAMAGES=5000` tries more.
#[tokio::test]
async fn a_damaged_file_gives_an_error_or_the_right_answer() {
    let rig = Rig::new();
    let ids = rig.service.add_rows("account", 130);
    rig.start(Start::new("account", &["fax"]).pages_of(100)).await;
    let write = |fax| ids.iter().step_by(9).for_each(|id| rig.service.update("account", id, &[("fax", fax)]));
    write(r#""first""#);
    rig.service.delete("account", &ids[1]);
    rig.fetch("account").await;
    let intact = fs::read(&rig.path).unwrap();
    let before = contents(&rig.path).unwrap();
    write(r#""second""#);
    rig.fetch("account").await;
    let after = contents(&rig.path).unwrap();
    let job = rig.job().await;

    let mut refused = 0;
    let tries = std::env::var("DVDELTA_DAMAGES").map_or(120, |count| count.parse().unwrap());
    for seed in 0..tries {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.dvdelta");
        let bytes = damage(&intact, &mut fastrand::Rng::with_seed(seed));
        fs::write(&path, &bytes).unwrap();
        let found = contents(&path);
        assert!(fs::read(&path).unwrap() == bytes, "seed {seed} changed the file");
        match found {
            Ok(found) => assert!(found == before, "seed {seed} reads wrongly"),
            Err(_) => refused += 1,
        }
        let Ok(Ok(lease)) = Session::open(&path).map(|session| Lease::take(&session)) else { continue };
        let job = FetchJob::new(job.client.clone(), job.user.clone(), Arc::new(lease));
        let fetched = job
            .perform(&Operation::Fetch { note: None }, vec![before.0.tracker.clone()])
            .await
            .and_then(|mut it| it.remove(0).outcome);
        if let Ok((_, changes, rows)) = contents(&path) {
            let (_, right_changes, right_rows) = if fetched.is_ok() { &after } else { &before };
            assert!(changes == *right_changes && rows == *right_rows, "seed {seed} fetches wrongly");
        }
    }
    assert!(refused > tries / 10 && refused < tries, "{refused} refused");
}

#[tokio::test]
async fn a_part_that_is_lost_or_moved_is_noticed() {
    let rig = Rig::new();
    rig.service.add_rows("account", 300);
    rig.start(Start::new("account", &["fax"]).pages_of(100)).await;
    rig.fetch("account").await;
    rig.service.ids("account").iter().for_each(|id| rig.service.touch("account", id));
    let intact = fs::read(&rig.path).unwrap();
    for damage in [
        "UPDATE trackers SET record = CAST(replace(record, 'fax', 'fix') AS BLOB)",
        "DELETE FROM trackers",
        "DELETE FROM positions",
        "DELETE FROM fetches WHERE slot = (SELECT max(slot) FROM fetches)",
        "UPDATE fetches SET slot = slot + 1 WHERE slot = (SELECT max(slot) FROM fetches)",
        "DELETE FROM heads WHERE rowid = (SELECT max(rowid) FROM heads)",
        "DELETE FROM row_blocks WHERE slot = (SELECT max(slot) FROM row_blocks)",
        "UPDATE row_blocks SET slot = slot - 1 WHERE slot = (SELECT max(slot) FROM row_blocks)",
        "DROP TABLE staged_heads",
    ] {
        fs::write(&rig.path, &intact).unwrap();
        Connection::open(&rig.path).unwrap().execute_batch(damage).unwrap();
        let said = match contents(&rig.path) {
            Err(error) => error.to_string(),
            Ok(_) => rig.try_fetch("account").await.unwrap_err().to_string(),
        };
        assert!(said.contains("damaged"), "{damage}: {said}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_session_is_its_owners_alone_and_a_copy_takes_its_folders_rights() {
    use std::os::unix::fs::PermissionsExt;
    let rig = Rig::new();
    rig.baseline("account", &["fax"]).await;
    let others_may = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o077;
    assert_eq!(others_may(&rig.path), 0);
    for (name, mode) in [("private", 0o700), ("shared", 0o777)] {
        let folder = rig.folder.path().join(name);
        fs::create_dir(&folder).unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(mode)).unwrap();
        rig.session().save_copy(&folder.join("copy.dvdelta")).unwrap();
        fs::write(folder.join("any other file"), "").unwrap();
        assert_eq!(others_may(&folder.join("copy.dvdelta")), others_may(&folder.join("any other file")) & mode);
    }
}

#[test]
fn fetching_into_onedrive_says_so_and_only_reading_does_not() {
    let rig = Rig::new();
    rig.succeeds("baseline account --env ENV");
    let said = |command: &str| {
        let output =
            rig.command([command, "--session", "test.dvdelta"]).env("OneDriveCommercial", rig.folder.path()).output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    assert!(said("fetch").contains("lies in OneDrive") && said("show").is_empty());
}
