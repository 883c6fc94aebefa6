//! The requests that read a table's rows.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use uuid::Uuid;

use super::client::{HEADERS, without_bom};
use super::page::{LABEL, LOOKUP_TABLE};
use super::{Client, DataverseError, DeltaToken, PageParser, Reason, Result};
use crate::model::{Batch, Layout, RowKey, Table, TableKind, Tracker, text};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.').remove(b',');

/// Makes text safe as one piece of a URL.
pub(super) fn escaped(text: &str) -> impl std::fmt::Display + '_ {
    utf8_percent_encode(text, RESERVED)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// Every row, ending in a delta link.
    Tracked,
    Delta,
    /// Without change tracking.
    Plain,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub layout: Arc<Layout>,
    pub reading: Reading,
    pub page_size: u32,
    pub labels: bool,
}

impl Query {
    pub fn new(tracker: &Tracker, reading: Reading) -> Self {
        Self { layout: Arc::clone(&tracker.layout), reading, page_size: tracker.page_size, labels: tracker.labels }
    }

    /// One header, and the same on every page: the service may need each part of it on next links too.
    pub(super) fn prefer(&self) -> String {
        let tracking = (self.reading != Reading::Plain).then(|| "odata.track-changes".to_owned());
        let size = format!("odata.maxpagesize={}", self.page_size);
        tracking.into_iter().chain([size]).chain(self.annotations()).join(",")
    }

    fn annotations(&self) -> Option<String> {
        self.labels.then(|| format!("odata.include-annotations=\"{LABEL},{LOOKUP_TABLE}\""))
    }
}

/// "3 changes", or "at least 5,000 changes" where the service may have stopped counting.
pub fn pending_in_words(pending: u64, table: &Table) -> String {
    let most_counted = if table.kind == TableKind::Elastic { 500 } else { 5000 };
    format!("{}{}", if pending == most_counted { "at least " } else { "" }, text::count(pending, "change"))
}

/// A command that repeats a delta request in a POSIX shell or PowerShell 7. It names the token and does not hold it.
pub fn curl_command(tracker: &Tracker, link: &str) -> String {
    // With every kind of quote percent-encoded, single quotes are safe in both shells.
    const UNQUOTABLE: &AsciiSet = &percent_encoding::CONTROLS.add(b'\'').add(b'"').add(b' ');
    let prefer = Query::new(tracker, Reading::Delta).prefer();
    let headers = HEADERS.into_iter().chain([("Prefer", prefer.as_str())]);
    let headers = headers.map(|(name, value)| format!("-H '{name}: {value}'")).join(" ");
    format!("curl -g -H \"Authorization: Bearer $TOKEN\" {headers} --url '{}'", utf8_percent_encode(link, UNQUOTABLE))
}

impl Client {
    /// The first link of a read of every row.
    pub fn table_link(&self, layout: &Layout) -> String {
        self.url(&format!("{}?$select={}", escaped(&layout.table.entity_set), escaped(&layout.select())))
    }

    pub fn modified_since_link(&self, layout: &Layout, since: Timestamp) -> String {
        format!("{}&$filter=modifiedon%20ge%20{since:.0}", self.table_link(layout))
    }

    pub fn token_link(&self, layout: &Layout, token: &DeltaToken) -> String {
        format!("{}&$deltatoken={}", self.table_link(layout), token.encoded())
    }

    /// The row as it is now, or its deletion.
    pub async fn look_up(&self, query: &Query, id: Uuid, partition: Option<&str>) -> Result<Batch> {
        let Query { layout, .. } = query;
        let within = partition.map(|name| format!("&partitionId={}", escaped(name))).unwrap_or_default();
        let path = format!("{}({id})?$select={}{within}", escaped(&layout.table.entity_set), escaped(&layout.select()));
        let parser = PageParser::new(layout);
        let prefer = query.annotations();
        let found = self.read(&path, prefer.as_deref(), |reply| {
            let mut batch = Batch::default();
            let parsed = parser.parse_row(reply.json_text()?, &mut batch);
            parsed.map(|()| batch).map_err(|error| DataverseError::from_json(&error, reply.request_id.clone()))
        });
        match found.await {
            Err(error) if error.reason() == Some(Reason::NotFound) => {
                let mut batch = Batch::default();
                batch.push_deletion(RowKey::new(id, partition));
                Ok(batch)
            }
            found => found,
        }
    }

    /// Whether the service refuses to select this column, because the table no longer has it.
    pub async fn lacks_property(&self, table: &Table, property: &str) -> Result<bool> {
        let path = format!("{}?$select={}&$top=1", escaped(&table.entity_set), escaped(property));
        match self.read(&path, None, |_| Ok(())).await {
            Err(error) if matches!(error.reason(), Some(Reason::UnknownProperty(_))) => Ok(true),
            answered => answered.map(|()| false),
        }
    }

    /// How many changes wait behind a token. Only a hint: the service may stop counting, or leave deletions out.
    pub async fn pending(&self, layout: &Layout, token: &DeltaToken) -> Result<u64> {
        let path = format!("{}/$count?$deltatoken={}", escaped(&layout.table.entity_set), token.encoded());
        self.read(&path, None, |reply| {
            let number = serde_json::from_slice(without_bom(&reply.body));
            number.map_err(|error| DataverseError::from_json(&error, reply.request_id.clone()))
        })
        .await
    }
}
