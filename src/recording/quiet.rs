//! Asking the tables that have no tracker yet whether anything was written to them.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use itertools::Itertools;

use super::NamedTable;
use super::proof::find_now;
use super::trackers::{News, add_trackers};
use crate::dataverse::{self, Client, DataverseError, DeltaToken, Reason};
use crate::model::{ChangeSource, NoFeed, NotCovered, Proof, RecordedTable, Recording, text};
use crate::problem::{Hinted, Remedy};
use crate::tracking::{FetchJob, Result, TrackingError};

/// A few more than the scheduler lets ask at once, so that it is never idle.
const ASKED_AT_ONCE: usize = 32;
/// With this many failures and no answer between them, it is the connection that fails, and the rest need not be asked.
const FAILURES_IN_A_ROW: usize = 24;
/// A refusal that is not understood is taken for a lasting one only when so many fetches in a row have met it.
const UNEXPLAINED_REFUSALS: u32 = 3;
const GAPS_NAMED: usize = 3;

#[derive(Debug, Default)]
pub struct QuietRound {
    /// Logical names.
    pub answered: Vec<String>,
    /// They keep their place, and are asked again by the next fetch.
    pub failed: Vec<String>,
    pub error: Option<TrackingError>,
    /// Says which tables have just turned out to be covered less.
    pub notice: Option<String>,
}

pub(super) struct Answer {
    /// Where the table stands now. One that has news stays where it was, for its tracker to go on from.
    pub source: ChangeSource,
    has_news: bool,
    lacks_link: bool,
}

/// Makes a tracker of each that has news, for the caller to fetch.
pub async fn ask_quiet_tables(job: &FetchJob, recording: &Recording, tables: Vec<RecordedTable>) -> Result<QuietRound> {
    let task = job.progress_set.task("quiet tables");
    let client = &job.client.logging_to(task.request_log.clone());
    // Taken before any table is asked, so that nothing can lie between a table's answer and this token.
    let fresh_token = job.cancellable(async { Ok::<_, TrackingError>(fresh_token(client, recording).await) }).await?;
    job.progress_set.expect_tables(tables.len());
    let mut unanswered = tables.iter().map(|recorded| recorded.table.logical_name.clone()).collect::<BTreeSet<_>>();
    let asking = stream::iter(tables).map(|recorded| async move { (peek(client, &recorded).await, recorded) });
    let mut asking = asking.buffer_unordered(ASKED_AT_ONCE);
    let mut answers = Vec::new();
    let mut failures = Vec::new();
    let mut failures_in_a_row = 0;
    while failures_in_a_row < FAILURES_IN_A_ROW
        && let Some((answer, recorded)) = job.cancellable(async { Ok::<_, TrackingError>(asking.next().await) }).await?
    {
        job.progress_set.finish_table();
        task.request_log.take_exchanges();
        failures_in_a_row = if answer.is_ok() { 0 } else { failures_in_a_row + 1 };
        match answer {
            Ok(answer) => answers.push((recorded, answer)),
            Err(error) if error.remedy() == Some(Remedy::SignIn) => return Err(error.into()),
            Err(error) => failures.push((recorded.table.logical_name, error)),
        }
    }
    drop(asking);

    let notice = describe_new_gaps(&answers);
    let mut answered = answers.iter().map(|(recorded, _)| recorded.table.logical_name.clone()).collect_vec();
    let written = answers.iter().filter(|(_, answer)| answer.has_news);
    let written = written.map(|(recorded, _)| NamedTable::with_every_column(recorded.table.clone())).collect_vec();
    let refused = failures.iter().filter(|(_, error)| error.is_about_the_table()).map(|(table, _)| table.clone());
    save_places(job, answers, refused.collect(), fresh_token).await?;
    failures.extend(add_trackers(job, written, News::Waiting).await?);
    answered.retain(|name| !failures.iter().any(|(failed, _)| failed == name));
    for name in &answered {
        unanswered.remove(name);
    }
    if !unanswered.is_empty() {
        let failed = unanswered.clone();
        let mark = move |recording: &mut Recording| {
            recording.tables.iter_mut().for_each(|it| it.is_failing |= failed.contains(&it.table.logical_name));
        };
        job.with_session(move |session, _| session.change_recording(mark)).await?;
    }
    let error = failures.into_iter().next().map(|(table, source)| TrackingError::QuietTables {
        table,
        others: unanswered.len().saturating_sub(1) as u64,
        source,
    });
    Ok(QuietRound { answered, failed: unanswered.into_iter().collect(), error, notice })
}

/// Without one the old tokens stay, which is no worse than not asking.
async fn fresh_token(client: &Client, recording: &Recording) -> Option<DeltaToken> {
    let Proof::Held { table } = &recording.proof else { return None };
    let tables = recording.needs_fresh_tokens.then(|| std::slice::from_ref(table))?;
    find_now(client, tables, &[]).await.ok()?.token
}

/// One light request, or two if the table's feed is refused.
pub(super) async fn peek(client: &Client, recorded: &RecordedTable) -> dataverse::Result<Answer> {
    let table = &recorded.table;
    let quiet = |source| Answer { source, has_news: false, lacks_link: false };
    let has_persisted = recorded.unexplained_refusals + 1 >= UNEXPLAINED_REFUSALS;
    let is_lasting = |error: &DataverseError| {
        let is_vague =
            error.is_unexplained() || matches!(error.reason(), Some(Reason::Forbidden | Reason::InvalidArgument));
        error.is_about_the_table() && (has_persisted || !is_vague)
    };
    let (start, why) = match recorded.source.clone() {
        ChangeSource::None(why) => return Ok(quiet(ChangeSource::None(why))),
        ChangeSource::Versions { start, why } => (start, why),
        ChangeSource::Feed { start, token } => {
            let old = DeltaToken::from_saved(token);
            let restored = || Ok(quiet(ChangeSource::None(NotCovered::Restored)));
            match client.peek_at_feed(table, &old).await {
                Ok(sample) if !sample.is_empty() => {
                    return Ok(Answer { has_news: true, ..quiet(recorded.source.clone()) });
                }
                Ok(sample) => {
                    return match sample.token {
                        Some(new) if new.version().zip(old.version()).is_some_and(|(new, old)| new < old) => restored(),
                        Some(new) if new != old => Ok(quiet(ChangeSource::Feed { start, token: new.to_string() })),
                        _ => Ok(Answer { lacks_link: true, ..quiet(recorded.source.clone()) }),
                    };
                }
                Err(error)
                    if error.reason() == Some(Reason::InvalidArgument) && old.version() == Some(start.version) =>
                {
                    (start, NoFeed::Refused(error.to_string()))
                }
                // The service itself issued this token for this table, so its versions cannot be trusted either.
                Err(error) if is_lasting(&error) && error.reason() == Some(Reason::InvalidArgument) => {
                    return restored();
                }
                Err(error) if is_lasting(&error) => (start, NoFeed::Refused(error.to_string())),
                Err(error) => return Err(error),
            }
        }
    };
    match client.peek_above(table, start.version).await {
        Ok(sample) => Ok(Answer { has_news: !sample.is_empty(), ..quiet(ChangeSource::Versions { start, why }) }),
        Err(error) if is_lasting(&error) => Ok(quiet(refused_source(&error))),
        Err(error) => Err(error),
    }
}

pub(super) fn refused_source(error: &DataverseError) -> ChangeSource {
    ChangeSource::None(match error.reason() {
        Some(Reason::UnknownProperty(name)) if name == "versionnumber" => NotCovered::NoVersionNumber,
        _ => NotCovered::Refused(error.to_string()),
    })
}

async fn save_places(
    job: &FetchJob,
    answers: Vec<(RecordedTable, Answer)>,
    refused: Vec<String>,
    fresh: Option<DeltaToken>,
) -> Result<()> {
    let needs_fresh_tokens = answers.iter().any(|(_, answer)| answer.lacks_link);
    let moves = answers.into_iter().map(|(recorded, mut answer)| {
        if let (ChangeSource::Feed { token, .. }, Some(fresh), true) = (&mut answer.source, &fresh, answer.lacks_link) {
            *token = fresh.to_string();
        }
        (recorded, answer.source)
    });
    let moves = moves.collect_vec();
    job.with_session(move |session, _| {
        session.change_recording(|recording| {
            recording.needs_fresh_tokens |= needs_fresh_tokens;
            recording.move_tables(moves);
            for recorded in recording.tables.iter_mut().filter(|it| refused.contains(&it.table.logical_name)) {
                recorded.unexplained_refusals += 1;
            }
        })
    })
    .await
}

fn describe_new_gaps(answers: &[(RecordedTable, Answer)]) -> Option<String> {
    let describe = |(RecordedTable { table, source, .. }, answer): &(RecordedTable, Answer)| match &answer.source {
        after if after == source => None,
        ChangeSource::Feed { .. } => None,
        ChangeSource::Versions { why, .. } => {
            Some(format!("{} is now followed without deletions. {why}", table.logical_name))
        }
        ChangeSource::None(why) => Some(format!("{} is not covered. {why}", table.logical_name)),
    };
    let gaps = answers.iter().filter_map(describe).collect_vec();
    let others = gaps.len().saturating_sub(GAPS_NAMED) as u64;
    let more = (others > 0).then(|| format!("Coverage also fell for {}.", text::count(others, "other table")));
    (!gaps.is_empty()).then(|| gaps.into_iter().take(GAPS_NAMED).chain(more).join(" "))
}
