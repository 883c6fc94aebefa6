//! Asking what listens to some tables, what may write to them, and what ran at the time.
//!
//! Each source is optional: one that is refused leaves a [`Gap`], and the others go on.

mod audit;
mod dual_write;
mod flows;
mod runs;
mod steps;

use std::sync::Mutex;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::metadata::definition_path;
use super::query::escaped;
use super::{Client, DataverseError, Reason, Result};
use crate::model::causes::{Behaviour, Causes, Gap, Question, Relationship, Source, Why};
use crate::model::{Table, TableKind};

const AT_ONCE: usize = 4;
/// No list costs more requests than this.
const MOST_PAGES: usize = 10;
const USERS_IN_A_REQUEST: usize = 25;

/// Gathers the answers to all parts of a question.
struct Asker<'a> {
    client: &'a Client,
    found: &'a Mutex<Causes>,
}

/// A list's query, and how much of it to read.
struct List<'a> {
    source: Source,
    path: &'a str,
    select: &'a str,
    filter: &'a str,
    expand: &'a str,
    page_size: usize,
    pages: usize,
}

impl<'a> List<'a> {
    fn new(source: Source, path: &'a str, select: &'a str, filter: &'a str) -> Self {
        Self { source, path, select, filter, expand: "", page_size: 1000, pages: MOST_PAGES }
    }

    fn first_page(&self) -> String {
        let options = [("$select", self.select), ("$filter", self.filter), ("$expand", self.expand)];
        let mut given = options
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!("{name}={}", escaped(value)));
        format!("{}?{}", self.path, given.join("&"))
    }
}

#[derive(Deserialize)]
struct ListPage<T> {
    value: Vec<T>,
    #[serde(rename = "@odata.nextLink")]
    next: Option<String>,
}

impl Client {
    /// `progress` hears how many parts are done, and of how many. Only a failure that no source would escape is an error.
    pub async fn causes(&self, question: &Question, progress: impl Fn(usize, usize)) -> Result<Causes> {
        let tables = question.tables.iter().map(|asked| &asked.layout.table).collect_vec();
        let found = Mutex::new(Causes {
            asked_at: Some(Timestamp::now()),
            tables: tables.iter().map(|table| table.logical_name.clone()).collect(),
            ..Causes::default()
        });
        let asker = Asker { client: self, found: &found };
        let mut parts: Vec<BoxFuture<'_, Result<()>>> = vec![
            asker.steps(&tables).boxed(),
            asker.flows(&tables).boxed(),
            asker.dual_write(&tables).boxed(),
            asker.runs(&question.periods).boxed(),
        ];
        for users in question.users.chunks(USERS_IN_A_REQUEST) {
            parts.push(asker.application_users(users).boxed());
        }
        for asked in &question.tables {
            parts.push(asker.workflows(&asked.layout.table).boxed());
            parts.push(asker.relationships(&asked.layout.table).boxed());
            parts.push(asker.audit(asked).boxed());
        }
        let total = parts.len();
        let mut answers = stream::iter(parts).buffer_unordered(AT_ONCE);
        for done in 0..total {
            progress(done, total);
            answers.next().await.transpose()?;
        }
        let mut causes = asker.keep(std::mem::take);
        // The parts end in any order.
        causes.gaps = causes.gaps.into_iter().sorted().dedup().collect();
        causes.listeners.sort_by_key(|listener| (listener.table.clone(), listener.kind, listener.name.clone()));
        causes.possible_writers.sort_by_key(|writer| (writer.table.clone(), writer.kind, writer.name.clone()));
        causes.audit.sort_by_key(|write| (write.at, write.id));
        Ok(causes)
    }
}

impl Asker<'_> {
    fn keep<T>(&self, add: impl FnOnce(&mut Causes) -> T) -> T {
        add(&mut self.found.lock().unwrap_or_else(std::sync::PoisonError::into_inner))
    }

    /// As much of the list as could be read. What is missing is noted as a gap.
    async fn list<T: DeserializeOwned>(&self, list: List<'_>) -> Result<Vec<T>> {
        let mut entries = Vec::new();
        if let Err(error) = self.read_into(&mut entries, &list).await {
            self.note_failure(list.source, error)?;
        }
        Ok(entries)
    }

    async fn read_into<T: DeserializeOwned>(&self, entries: &mut Vec<T>, list: &List<'_>) -> Result<()> {
        let prefer = format!("odata.maxpagesize={},odata.include-annotations=\"*\"", list.page_size);
        let mut path = list.first_page();
        for _ in 0..list.pages {
            let page: ListPage<T> = self.client.json(&path, Some(&prefer)).await?;
            entries.extend(page.value);
            // Only its query is taken, so the next request goes where the first went.
            let Some((_, query)) = page.next.as_deref().and_then(|link| link.split_once('?')) else { return Ok(()) };
            path = format!("{}?{query}", list.path);
        }
        self.note_cut(list.source, entries.len());
        Ok(())
    }

    fn note_cut(&self, source: Source, read: usize) {
        self.keep(|causes| causes.gaps.push(Gap { source, why: Why::CutShort(read as u64) }));
    }

    /// The service's own words are not kept: they name users, and may quote a definition.
    fn note_failure(&self, source: Source, error: DataverseError) -> Result<()> {
        let needed = source.privilege().map(str::to_owned);
        let why = match &error {
            DataverseError::SignIn(_) | DataverseError::Unreachable { .. } => return Err(error),
            DataverseError::Refused(refusal) => match refusal.reason() {
                Reason::Unauthenticated
                | Reason::NotAMember
                | Reason::UserDisabled
                | Reason::AdminMode
                | Reason::IpBlocked => return Err(error),
                Reason::Privilege(named) => Why::Forbidden(named.or(needed)),
                Reason::Forbidden => Why::Forbidden(needed),
                Reason::NotFound => Why::NotInstalled,
                _ => Why::Failed(Some(refusal.status)),
            },
            _ => Why::Failed(None),
        };
        self.keep(|causes| causes.gaps.push(Gap { source, why }));
        Ok(())
    }

    async fn application_users(&self, users: &[Uuid]) -> Result<()> {
        #[derive(Deserialize)]
        struct User {
            systemuserid: Option<Uuid>,
            applicationid: Option<Uuid>,
        }
        let filter = users.iter().map(|id| format!("systemuserid eq {id}")).join(" or ");
        let found =
            self.list::<User>(List::new(Source::Users, "systemusers", "systemuserid,applicationid", &filter)).await?;
        let applications =
            found.into_iter().filter_map(|user| user.applicationid.filter(|id| !id.is_nil()).and(user.systemuserid));
        self.keep(|causes| causes.application_users.extend(applications));
        Ok(())
    }

    async fn relationships(&self, table: &Table) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Definition {
            referenced_entity: String,
            referencing_attribute: String,
            cascade_configuration: Option<Configuration>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Configuration {
            assign: Option<String>,
            delete: Option<String>,
        }
        let path = format!("{}/ManyToOneRelationships", definition_path(table));
        let select = "ReferencedEntity,ReferencingAttribute,CascadeConfiguration";
        let definitions = self.list::<Definition>(List::new(Source::Relationships, &path, select, "")).await?;
        let relationship = |definition: Definition| {
            let Configuration { assign, delete } = definition.cascade_configuration?;
            let assigns = matches!(assign.as_deref(), Some("Cascade" | "Active" | "UserOwned"));
            let on_delete = match delete.as_deref() {
                Some("Cascade") => Some(Behaviour::Delete),
                Some("RemoveLink") => Some(Behaviour::RemoveLink),
                _ => None,
            };
            Some(Relationship {
                table: table.logical_name.clone(),
                column: definition.referencing_attribute,
                parent: definition.referenced_entity,
                behaviours: assigns.then_some(Behaviour::Assign).into_iter().chain(on_delete).collect(),
            })
        };
        self.keep(|causes| causes.relationships.extend(definitions.into_iter().filter_map(relationship)));
        Ok(())
    }
}

/// A write that is made in the other system raises no ordinary message in Dataverse.
fn is_written_elsewhere(table: &Table) -> bool {
    matches!(table.kind, TableKind::Virtual | TableKind::FinanceAndOperations)
}

/// A table's logical name as OData writes text.
fn literal(table: &Table) -> String {
    format!("'{}'", table.logical_name.replace('\'', "''"))
}

/// The names in a comma-separated list, which may be null or empty.
fn column_list(list: Option<&str>) -> Vec<String> {
    let names = list.unwrap_or_default().split(',').map(|name| name.trim().to_lowercase());
    names.filter(|name| !name.is_empty()).unique().collect()
}

fn name_or_unnamed(name: Option<String>) -> String {
    name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| "(no name)".to_owned())
}
