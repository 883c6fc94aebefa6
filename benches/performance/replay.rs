//! A loopback server that replays rendered rows. It streams each page without a length, as Dataverse does.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::columns::Column;
use crate::metadata;
use crate::table::{Delta, Entries, Table};

const MAX_PAGE_SIZE: usize = 5000;

#[derive(Default)]
pub struct Service {
    url: String,
    feeds: BTreeMap<String, Feed>,
    /// Before each page of rows.
    pub page_delay: Duration,
    /// Before the list of tables.
    pub list_delay: Duration,
}

/// Token `n` gives delta `n`, and so the same token always gives the same answer.
struct Feed {
    columns: Arc<[Column]>,
    whole: Entries,
    deltas: Vec<Entries>,
}

pub struct Replay {
    pub url: String,
    service: Arc<Mutex<Service>>,
    _runtime: Runtime,
}

impl Replay {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let service = Arc::new(Mutex::new(Service { url: url.clone(), ..Service::default() }));
        let router = Router::new().route("/api/data/v9.2/{*path}", get(answer)).with_state(Arc::clone(&service));
        runtime.spawn(axum::serve(listener.tap_io(|stream| stream.set_nodelay(true).unwrap()), router).into_future());
        Self { url, service, _runtime: runtime }
    }

    pub fn service(&self) -> MutexGuard<'_, Service> {
        self.service.lock().unwrap()
    }

    /// Serves the table as it is now, with no delta, and returns its rows.
    pub fn serve(&self, name: &str, table: &Table) -> Entries {
        let feed = Feed { columns: Arc::clone(&table.columns), whole: table.whole(), deltas: Vec::new() };
        self.service().feeds.entry(name.to_owned()).insert_entry(feed).get().whole.clone()
    }

    /// Adds rows to the table and to its feed. What the feed held before is let go of, so it must have been fetched.
    pub fn grow(&self, name: &str, table: &mut Table, rows: usize) {
        let mut service = self.service();
        let feed = service.feeds.get_mut(name).unwrap();
        feed.whole = Entries::default();
        feed.deltas.fill(Entries::default());
        feed.deltas.push(table.grow(rows));
    }

    /// Changes the table, and adds that to the end of its feed. A read of the whole table stays as it was.
    pub fn change(&self, name: &str, table: &mut Table, total: usize) -> Delta {
        let delta = table.change(total);
        self.service().feeds.get_mut(name).unwrap().deltas.push(delta.entries.clone());
        delta
    }
}

async fn answer(
    State(service): State<Arc<Mutex<Service>>>,
    Path(path): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Response {
    let prefer = headers.get("prefer").and_then(|value| value.to_str().ok()).unwrap_or_default();
    let Some((delay, body)) = service.lock().unwrap().answer(&path, &query, prefer) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}

impl Service {
    fn answer(&self, path: &str, query: &HashMap<String, String>, prefer: &str) -> Option<(Duration, Body)> {
        let at_once = |value: Value| Some((Duration::ZERO, value.to_string().into()));
        let number = |name: &str| query.get(name).and_then(|value| value.split('!').next()?.parse::<usize>().ok());
        match path.split(['(', '/', '\'']).collect::<Vec<_>>()[..] {
            ["WhoAmI"] => at_once(json!({"UserId": metadata::USER})),
            ["systemusers", ..] => at_once(json!({"fullname": "Benchmark"})),
            ["organizations"] | ["EntityDefinitions", .., "Attributes", _] => at_once(json!({"value": []})),
            ["EntityDefinitions"] => Some((self.list_delay, metadata::tables(self.feeds.keys()).to_string().into())),
            ["EntityDefinitions", _, name, .., "Attributes"] => {
                at_once(metadata::columns(&self.feeds.get(name)?.columns))
            }
            [set, "$count"] => {
                at_once(self.feed(set)?.deltas.get(number("$deltatoken")?).map_or(0, Entries::len).into())
            }
            [set] => Some((self.page_delay, self.page(set, number("$deltatoken"), number("$skiptoken"), prefer)?)),
            _ => None,
        }
    }

    fn feed(&self, set: &str) -> Option<&Feed> {
        self.feeds.get(set.strip_suffix('s')?)
    }

    fn page(&self, set: &str, token: Option<usize>, skip: Option<usize>, prefer: &str) -> Option<Body> {
        let feed = self.feed(set)?;
        let none = Entries::default();
        let (entries, next_token) = match token {
            None => (&feed.whole, 0),
            Some(token) => feed.deltas.get(token).map_or((&none, token), |delta| (delta, token + 1)),
        };
        let size = prefer.split(',').find_map(|part| part.trim().strip_prefix("odata.maxpagesize=")?.parse().ok());
        let start = skip.unwrap_or(0);
        let end = entries.len().min(start + size.unwrap_or(MAX_PAGE_SIZE).min(MAX_PAGE_SIZE));

        let root = format!("{}/api/data/v9.2", self.url);
        let with_token = |token| format!("$deltatoken={token}%2101%2f01%2f2026%2000%3a00%3a00");
        let link = if end < entries.len() {
            let token = token.map(|token| with_token(token) + "&").unwrap_or_default();
            format!(r#","@odata.nextLink":"{root}/{set}?{token}$skiptoken={end}""#)
        } else if prefer.contains("odata.track-changes") {
            format!(r#","@odata.deltaLink":"{root}/{set}?{}""#, with_token(next_token))
        } else {
            String::new()
        };
        let head = format!(r#"{{"@odata.context":"{root}/$metadata#{set}","value":["#);
        let pieces: [Bytes; 3] = [head.into(), entries.slice(start..end), format!("]{link}}}").into()];
        Some(Body::from_stream(futures_util::stream::iter(pieces.map(Ok::<_, Infallible>))))
    }
}
