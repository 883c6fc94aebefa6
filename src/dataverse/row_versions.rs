//! Requests by `versionnumber`, and small looks at a feed: what a recording asks before it reads any columns.

use std::sync::Arc;

use uuid::Uuid;

use super::metadata::List;
use super::query::escaped;
use super::{Client, DataverseError, DeltaToken, PageParser, Query, Reading, Result};
use crate::model::{Column, ColumnType, Layout, Table, VersionRange};

/// A service may send pages with nothing on them, but not without end.
const MOST_PAGES: usize = 20;

/// The first few entries of a read.
#[derive(Debug, Default)]
pub struct Sample {
    pub entries: Vec<SampleEntry>,
    /// Whether the read came to its end.
    pub complete: bool,
    /// From the delta link at that end.
    pub token: Option<DeltaToken>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleEntry {
    pub id: Uuid,
    /// `None` for a deletion, and where only keys were asked for.
    pub version: Option<u64>,
}

impl Sample {
    pub fn versions(&self) -> impl Iterator<Item = u64> {
        self.entries.iter().filter_map(|entry| entry.version)
    }

    pub fn is_empty(&self) -> bool {
        self.complete && self.entries.is_empty()
    }
}

fn keys_only(table: &Table) -> Layout {
    Layout { table: table.clone(), columns: Vec::new() }
}

fn keys_and_versions(table: &Table) -> Layout {
    let name = || "versionnumber".to_owned();
    let column = Column {
        logical_name: name(),
        schema_name: name(),
        display_name: name(),
        property: name(),
        kind: ColumnType::Number,
        computed: None,
        secured: false,
        choices: Vec::new(),
        dropped: false,
    };
    Layout { table: table.clone(), columns: vec![column] }
}

impl Client {
    /// The rows above a version, oldest first.
    pub fn versions_above_link(&self, layout: &Layout, above: u64) -> String {
        format!("{}&$filter=versionnumber%20gt%20{above}&$orderby=versionnumber%20asc", self.table_link(layout))
    }

    pub fn version_range_link(&self, layout: &Layout, VersionRange { above, up_to }: VersionRange) -> String {
        let filter = format!("versionnumber%20gt%20{above}%20and%20versionnumber%20le%20{up_to}");
        format!("{}&$filter={filter}&$orderby=versionnumber%20asc", self.table_link(layout))
    }

    /// The rows that were written last, newest first.
    pub async fn newest_rows(&self, table: &Table, count: u32) -> Result<Sample> {
        let layout = keys_and_versions(table);
        let link = format!("{}&$orderby=versionnumber%20desc&$top={count}", self.table_link(&layout));
        self.sample(layout, Reading::Plain, link, count).await
    }

    /// At most one of the rows above a version.
    pub async fn peek_above(&self, table: &Table, version: u64) -> Result<Sample> {
        let layout = keys_only(table);
        let link = format!("{}&$top=1", self.versions_above_link(&layout, version));
        self.sample(layout, Reading::Plain, link, 1).await
    }

    /// The first entry that waits behind a token. Asking does not use the token up.
    pub async fn peek_at_feed(&self, table: &Table, token: &DeltaToken) -> Result<Sample> {
        self.peek_with_columns(keys_only(table), token).await
    }

    pub async fn peek_with_columns(&self, layout: Layout, token: &DeltaToken) -> Result<Sample> {
        let link = self.token_link(&layout, token);
        self.sample(layout, Reading::Delta, link, 1).await
    }

    /// About `count` entries of the feed with their versions, from a token or else from the first row.
    pub async fn sample_feed(&self, table: &Table, token: Option<&DeltaToken>, count: u32) -> Result<Sample> {
        let layout = keys_and_versions(table);
        let link = token.map_or_else(|| self.table_link(&layout), |token| self.token_link(&layout, token));
        self.sample(layout, Reading::Delta, link, count).await
    }

    async fn sample(&self, layout: Layout, reading: Reading, mut link: String, count: u32) -> Result<Sample> {
        let parser = PageParser::new(&layout);
        let query = Query { layout: Arc::new(layout), reading, page_size: count, labels: false };
        let prefer = query.prefer();
        let mut sample = Sample::default();
        for _ in 0..MOST_PAGES {
            let page = self.read_link(&link, Some(&prefer), |reply| {
                let parsed = parser.parse(reply.json_text()?, Default::default());
                parsed.map_err(|error| DataverseError::from_json(&error, reply.request_id.clone()))
            });
            let page = page.await?;
            sample.entries.extend(page.batch.entries().map(|entry| SampleEntry {
                id: entry.key.id,
                version: entry.row.and_then(|row| query.layout.version_of(row)),
            }));
            sample.token = page.delta_link.as_deref().and_then(DeltaToken::in_link);
            sample.complete = page.next_link.is_none();
            match page.next_link {
                Some(next) if sample.entries.len() < count as usize => link = next,
                _ => break,
            }
        }
        Ok(sample)
    }

    /// The ids of up to two rows with this id, or else with this primary name.
    pub async fn find_rows(&self, table: &Table, id: Option<Uuid>, name: &str) -> Result<Vec<Uuid>> {
        let filter = match (id, &table.primary_name) {
            (Some(id), _) => format!("{} eq {id}", table.key),
            (None, Some(column)) => format!("{column} eq '{}'", name.replace('\'', "''")),
            (None, None) => return Ok(Vec::new()),
        };
        let layout = keys_only(table);
        let link = format!("{}&$filter={}&$top=2", self.table_link(&layout), escaped(&filter));
        Ok(self.sample(layout, Reading::Plain, link, 2).await?.entries.iter().map(|entry| entry.id).collect())
    }

    /// The logical names of the tables whose rows are solution components.
    pub async fn component_tables(&self) -> Result<Vec<String>> {
        #[derive(serde::Deserialize)]
        struct Named {
            #[serde(rename = "LogicalName")]
            name: String,
        }
        let path = "EntityDefinitions?$select=LogicalName&$filter=IsSolutionAware%20eq%20true";
        Ok(self.json::<List<Named>>(path, None).await?.value.into_iter().map(|table| table.name).collect())
    }
}
