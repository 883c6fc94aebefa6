//! Turning a recorded table into a tracker.

use futures_util::future::join_all;
use itertools::Itertools;
use jiff::Timestamp;

use super::NamedTable;
use crate::dataverse::{self, Client, DataverseError, DeltaToken, Reason};
use crate::model::{
    ChangeSource, Cursor, Layout, Mode, NoFeed, NotCovered, RecordedTable, Role, Selection, VersionCursor,
};
use crate::session::{NewTracker, RecordedTracker};
use crate::tracking::{FetchJob, Result, TrackingError};

/// Whether a look at their keys has just shown that the tables were written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum News {
    Waiting,
    Unknown,
}

/// Gives a tracker to each of these that is quiet. Returns those whose columns could not be read, which stay quiet.
pub async fn add_trackers(
    job: &FetchJob,
    wanted: Vec<NamedTable>,
    news: News,
) -> Result<Vec<(String, DataverseError)>> {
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
    let describing = join_all(wanted.iter().map(|(recorded, named)| describe(job, recorded, named, news)));
    let asking = async { Ok::<_, TrackingError>(tokio::join!(client.retention(), describing)) };
    let (retention, described) = job.cancellable(asking).await?;

    let mut trackers = Vec::new();
    let mut moves = Vec::new();
    let mut failures = Vec::new();
    for ((recorded, _), described) in wanted.into_iter().zip(described) {
        match described {
            Ok((new, _)) if new.mode == Mode::Versions && new.layout.position("versionnumber").is_none() => {
                moves.push((recorded, ChangeSource::None(NotCovered::NoVersionNumber)));
            }
            Ok((new, source)) => {
                let new = NewTracker { retention_days: retention.days_for(&recorded.table), ..new };
                trackers.extend(at_its_place(client, new, source.clone()));
                moves.extend((source != recorded.source).then_some((recorded, source)));
            }
            Err(error) => failures.push((recorded.table.logical_name, error)),
        }
    }
    job.with_session(move |session, lease| {
        if !moves.is_empty() {
            session.change_recording(|recording| recording.move_tables(moves))?;
        }
        session.add_recorded_trackers(lease, trackers)
    })
    .await?;
    Ok(failures)
}

/// All but its retention, and the source that works with its columns.
async fn describe(
    job: &FetchJob,
    recorded: &RecordedTable,
    named: &NamedTable,
    news: News,
) -> dataverse::Result<(NewTracker, ChangeSource)> {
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
    let checking = source_for_columns(&job.client, layout.clone(), &recorded.source, news);
    let source = tokio::join!(checking, job.client.add_choices(&mut layout)).0;
    let tracker = NewTracker {
        mode: if matches!(source, ChangeSource::Feed { .. }) { Mode::Tracking } else { Mode::Versions },
        page_size: named.page_size.unwrap_or_else(|| dataverse::default_page_size(&layout)),
        every_column: selection.has_every_column(),
        taken_by: job.user.clone(),
        retention_days: 0,
        layout,
        compared,
    };
    Ok((tracker, source))
}

/// The token was issued for keys alone, and whether the service takes it with more columns is not documented.
async fn source_for_columns(client: &Client, layout: Layout, source: &ChangeSource, news: News) -> ChangeSource {
    let ChangeSource::Feed { start, token } = source else { return source.clone() };
    let why = match client.peek_with_columns(layout, &DeltaToken::from_saved(token.clone())).await {
        Ok(sample) if sample.is_empty() && news == News::Waiting => "With columns, it left out a write.".to_owned(),
        Err(error) if matches!(error.reason(), Some(Reason::InvalidArgument | Reason::LinkExpired)) => {
            error.to_string()
        }
        // Any other failure is the tracker's to meet and explain.
        _ => return source.clone(),
    };
    ChangeSource::Versions { start: *start, why: NoFeed::Refused(why) }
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
