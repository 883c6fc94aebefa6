//! Turning a recorded table into a tracker.

use futures_util::future::join_all;
use itertools::Itertools;
use jiff::Timestamp;

use super::NamedTable;
use crate::dataverse::{self, Client, DataverseError, DeltaToken};
use crate::model::{ChangeSource, Cursor, Mode, NotCovered, RecordedTable, Role, Selection, VersionCursor};
use crate::session::{NewTracker, RecordedTracker};
use crate::tracking::{FetchJob, Result, TrackingError};

/// Gives a tracker to each of these that is quiet. Returns those whose columns could not be read, which stay quiet.
pub async fn add_trackers(job: &FetchJob, wanted: Vec<NamedTable>) -> Result<Vec<(String, DataverseError)>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let quiet = job.with_session(|session, _| session.quiet_tables()).await?;
    let with_place = |named: NamedTable| {
        Some((quiet.iter().find(|it| it.table.logical_name == named.table.logical_name)?.clone(), named))
    };
    let wanted = wanted.into_iter().filter_map(with_place).collect_vec();
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let client = &job.client;
    let describing = join_all(wanted.iter().map(|(recorded, named)| describe(job, recorded, named)));
    let asking = async { Ok::<_, TrackingError>(tokio::join!(client.retention(), describing)) };
    let (retention, described) = job.cancellable(asking).await?;

    let mut trackers = Vec::new();
    let mut unversioned = Vec::new();
    let mut failures = Vec::new();
    for ((recorded, _), described) in wanted.into_iter().zip(described) {
        match described.map(|new| NewTracker { retention_days: retention.days_for(&recorded.table), ..new }) {
            Ok(new) if new.mode == Mode::Versions && new.layout.position("versionnumber").is_none() => {
                unversioned.push((recorded, ChangeSource::None(NotCovered::NoVersionNumber)));
            }
            Ok(new) => trackers.extend(at_its_place(client, new, recorded.source)),
            Err(error) => failures.push((recorded.table.logical_name, error)),
        }
    }
    job.with_session(move |session, lease| {
        if !unversioned.is_empty() {
            session.change_recording(|recording| recording.move_tables(unversioned))?;
        }
        session.add_recorded_trackers(lease, trackers)
    })
    .await?;
    Ok(failures)
}

/// All but its retention.
async fn describe(job: &FetchJob, recorded: &RecordedTable, named: &NamedTable) -> dataverse::Result<NewTracker> {
    let mut selection = match &named.selection {
        Some(selection) => selection.clone(),
        None => {
            let mut selection = Selection::new(recorded.table.clone(), job.client.columns(&recorded.table).await?);
            selection.choose_all();
            selection
        }
    };
    // Only this column can tell a new row from one that has no earlier copy.
    if let Some(index) = selection.position("createdon").filter(|index| selection.columns()[*index].1 == Role::Off) {
        selection.set(index, Role::Ignored);
    }
    let (mut layout, compared) = selection.finish();
    job.client.add_choices(&mut layout).await;
    Ok(NewTracker {
        mode: if matches!(recorded.source, ChangeSource::Feed { .. }) { Mode::Tracking } else { Mode::Versions },
        page_size: named.page_size.unwrap_or_else(|| dataverse::default_page_size(&layout)),
        every_column: selection.has_every_column(),
        taken_by: job.user.clone(),
        retention_days: 0,
        layout,
        compared,
    })
}

fn at_its_place(client: &Client, tracker: NewTracker, source: ChangeSource) -> Option<RecordedTracker> {
    let start = source.start()?;
    let cursor = match source {
        ChangeSource::Feed { token, .. } => {
            let token = DeltaToken::from_saved(token);
            Cursor::DeltaLink {
                link: client.token_link(&tracker.layout, &token),
                issued: token.issued_by(Timestamp::now()),
            }
        }
        _ => Cursor::AboveVersion(VersionCursor::above(start.version)),
    };
    Some(RecordedTracker { tracker, start, cursor })
}
