//! Finding out whether this environment's feed can be started from now.
//!
//! Microsoft documents no way to get a delta link without reading every row. A token's number appears to be the
//! database-wide row version, so one is made from a real version, and the service has to answer as predicted.

use std::cmp::Reverse;
use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use itertools::Itertools;
use jiff::Timestamp;

use crate::dataverse::{Client, DeltaToken, Reason, Result, Sample};
use crate::model::{Proof, Table, TableKind, Tracking};

/// Tables that are in most environments and are often written.
const USUALLY_BUSY: [&str; 8] = ["account", "contact", "systemuser", "task", "email", "lead", "incident", "annotation"];
const USUALLY_SMALL: [&str; 3] = ["transactioncurrency", "businessunit", "team"];
const CANDIDATES_AT_ONCE: usize = 8;
const MOST_CANDIDATES: usize = 24;
const MOST_TRIALS: usize = 3;
/// Beside the one row that is expected, there is room for deletions and for writes made meanwhile.
const SAMPLE_SIZE: u32 = 200;

/// The present moment, in the terms that the environment allows.
#[derive(Clone, Debug)]
pub struct Now {
    pub proof: Proof,
    /// The service's own token, where the proof held.
    pub token: Option<DeltaToken>,
    /// `None` where only each table's own highest version can say.
    pub version: Option<u64>,
    pub time: Timestamp,
}

/// A table with its two newest rows.
struct Candidate<'a> {
    table: &'a Table,
    newest: Sample,
    lower: u64,
}

enum Trial {
    Held(DeltaToken),
    Failed(String),
    /// It says nothing about made tokens, so another table may be tried.
    Inconclusive(String),
}

/// The test runs on several tables, the `preferred` ones first, and must fail on none. An error that may pass is
/// evidence of nothing, and is returned.
pub async fn find_now(client: &Client, tables: &[Table], preferred: &[&str]) -> Result<Now> {
    let tracked = tables.iter().filter(|table| table.kind == TableKind::Standard && table.tracking == Tracking::On);
    let rank = |table: &Table| {
        let usual =
            preferred.iter().chain(&USUALLY_BUSY).chain(&USUALLY_SMALL).position(|name| *name == table.logical_name);
        usual.unwrap_or(usize::MAX)
    };
    let tracked = tracked.sorted_by_key(|table| rank(table)).take(MOST_CANDIDATES).collect_vec();
    let asking = with_own_log(client);
    let candidates = find_candidates(&asking, &tracked).await?;
    let highest = candidates.iter().flat_map(|candidate| candidate.newest.versions()).max();
    let (first, others): (Vec<_>, Vec<_>) =
        candidates.iter().partition(|it| preferred.contains(&it.table.logical_name.as_str()));
    let tried = first.into_iter().chain(others.into_iter().take(MOST_TRIALS)).collect_vec();
    let trying = with_own_log(client);
    let trials = tried.iter().map(|candidate| try_made_token(&trying, candidate, service_time(&asking), highest));
    let mut held = None;
    let mut why =
        "No tracked table has two rows that this user can read, so there was nothing to test with.".to_owned();
    for (candidate, trial) in tried.iter().zip(try_join_all(trials).await?) {
        match trial {
            Trial::Held(token) => held = held.or(Some((candidate.table.clone(), token))),
            Trial::Inconclusive(reason) => why = reason,
            Trial::Failed(reason) => {
                why = reason;
                held = None;
                break;
            }
        }
    }
    if let Some((table, token)) = held {
        return Ok(Now {
            proof: Proof::Held { table },
            version: token.version(),
            token: Some(token),
            time: service_time(&trying),
        });
    }
    let asking = with_own_log(client);
    // A token below a version that was just read is no database-wide present.
    let version = version_of_small_baseline(&asking, &tracked).await?.filter(|version| Some(*version) >= highest);
    Ok(Now { proof: Proof::Failed { why }, token: None, version, time: service_time(&asking) })
}

/// So that the log's first answer is the next one.
pub(super) fn with_own_log(client: &Client) -> Client {
    client.logging_to(Arc::default())
}

pub(super) fn service_time(client: &Client) -> Timestamp {
    client.request_log().first_answered().unwrap_or_else(Timestamp::now)
}

/// `None` for a lasting refusal of this one table.
pub(super) fn unless_refused<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.is_about_the_table() => Ok(None),
        answer => answer.map(Some),
    }
}

/// Most recently written first, since an old version may be refused as an expired token.
async fn find_candidates<'a>(client: &Client, tracked: &[&'a Table]) -> Result<Vec<Candidate<'a>>> {
    let mut candidates = Vec::new();
    for group in tracked.chunks(CANDIDATES_AT_ONCE) {
        let answers = join_all(group.iter().map(|table| client.newest_rows(table, 2))).await;
        for (table, answer) in group.iter().zip(answers) {
            let Some(newest) = unless_refused(answer)? else { continue };
            if let Some((_, lower)) = newest.versions().collect_tuple().filter(|(higher, lower)| higher > lower) {
                candidates.push(Candidate { table, newest, lower });
            }
        }
        if !candidates.is_empty() {
            break;
        }
    }
    candidates.sort_by_key(|candidate| Reverse(candidate.lower));
    Ok(candidates)
}

async fn try_made_token(
    client: &Client,
    candidate: &Candidate<'_>,
    time: Timestamp,
    highest: Option<u64>,
) -> Result<Trial> {
    let Candidate { table, newest, lower } = candidate;
    let name = &table.display_name;
    let answer = match client.sample_feed(table, Some(&DeltaToken::made(*lower, time)), SAMPLE_SIZE).await {
        Ok(answer) => answer,
        Err(error) if !error.is_about_the_table() => return Err(error),
        Err(error) if matches!(error.reason(), Some(Reason::InvalidArgument | Reason::Other)) => {
            return Ok(Trial::Failed(format!("The service refused a made token on {name}. {error}")));
        }
        Err(error) => return Ok(Trial::Inconclusive(format!("The feed of {name} was refused. {error}"))),
    };
    if answer.versions().any(|version| version <= *lower) {
        return Ok(Trial::Failed(format!("From a made token, the feed of {name} sent rows that are older than it.")));
    }
    if !answer.complete {
        return Ok(Trial::Inconclusive(format!("{name} was written too often during the test.")));
    }
    if !answer.entries.iter().any(|entry| entry.id == newest.entries[0].id) {
        return Ok(Trial::Failed(format!("From a made token, the feed of {name} left out its newest row.")));
    }
    Ok(match answer.token.filter(|token| token.version() >= highest) {
        Some(token) => Trial::Held(token),
        None => Trial::Failed(format!("From a made token, the feed of {name} gave no token that stands for now.")),
    })
}

async fn version_of_small_baseline(client: &Client, tracked: &[&Table]) -> Result<Option<u64>> {
    let small_first = tracked.iter().sorted_by_key(|table| !USUALLY_SMALL.contains(&table.logical_name.as_str()));
    for table in small_first.take(MOST_TRIALS) {
        let baseline = unless_refused(client.sample_feed(table, None, SAMPLE_SIZE).await)?;
        if let Some(version) = baseline.and_then(|baseline| baseline.token?.version()) {
            return Ok(Some(version));
        }
    }
    Ok(None)
}
