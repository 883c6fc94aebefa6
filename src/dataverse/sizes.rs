//! Roughly how many rows tables have.

use std::collections::HashMap;

use futures_util::future::join_all;
use serde::Deserialize;

use super::query::escaped;
use super::{Client, Reason, Result};
use crate::model::{Table, TableKind};

const NAMES_IN_A_REQUEST: usize = 50;
/// One name that cannot be counted fails its whole request, and halving to find it is worth only so many more.
const FURTHER_REQUESTS: usize = 40;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    entity_record_count_collection: Counts,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Counts {
    keys: Vec<String>,
    values: Vec<i64>,
}

impl Client {
    /// By logical name, from a count that can be a day old. A table that could not be counted is left out, and so is
    /// one with a count of zero, which is also what the service says before it has counted.
    pub async fn table_sizes(&self, tables: &[Table]) -> HashMap<String, u64> {
        let client = self.without_retries();
        let countable = tables.iter().filter(|table| matches!(table.kind, TableKind::Standard | TableKind::Elastic));
        let names: Vec<_> = countable.map(|table| table.logical_name.as_str()).collect();
        let mut groups: Vec<_> = names.chunks(NAMES_IN_A_REQUEST).collect();
        let mut requests_left = FURTHER_REQUESTS;
        let mut sizes = HashMap::new();
        while !groups.is_empty() {
            let answers = join_all(groups.iter().map(|group| client.count_rows(group))).await;
            for (group, answer) in std::mem::take(&mut groups).into_iter().zip(answers) {
                match answer {
                    Ok(Counts { keys, values }) => {
                        let known = keys.into_iter().zip(values).filter(|(_, rows)| *rows > 0);
                        sizes.extend(known.map(|(name, rows)| (name, rows.unsigned_abs())));
                    }
                    Err(error)
                        if error.reason() == Some(Reason::InvalidArgument) && group.len() > 1 && requests_left > 0 =>
                    {
                        requests_left -= 2;
                        groups.extend(group.chunks(group.len().div_ceil(2)));
                    }
                    Err(_) => {}
                }
            }
        }
        sizes
    }

    async fn count_rows(&self, names: &[&str]) -> Result<Counts> {
        let names = serde_json::Value::from(names).to_string();
        let path = format!("RetrieveTotalRecordCount(EntityNames=@p)?@p={}", escaped(&names));
        Ok(self.json::<Answer>(&path, None).await?.entity_record_count_collection)
    }
}
