//! One authenticated GET, within limits of time and size.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use reqwest::Response;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use tokio::sync::SemaphorePermit;
use tokio::time::timeout;
use uuid::Uuid;

use super::retry::Retries;
use super::{DataverseError, ReaderSlot, Reason, Refusal, RequestLog, Result, RetryPolicy, Scheduler, Weight};
use crate::auth::{Credential, Environment, explain_transport};
use crate::model::Exchange;

pub(super) const REPLY_LIMIT: usize = 100 << 20;
const WITHOUT_A_SLOT: usize = 256 << 10;
const ERROR_LIMIT: usize = 64 << 10;
/// The most that Dataverse takes.
const URL_LIMIT: usize = 32_768;
/// Next and delta links repeat the request and add a token, so a request without one must leave room for it.
const TOKEN_ROOM: usize = 2048;

pub(super) const HEADERS: [(&str, &str); 4] =
    [("Accept", "application/json"), ("OData-MaxVersion", "4.0"), ("OData-Version", "4.0"), ("If-None-Match", "null")];

#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    environment: Environment,
    credential: Credential,
    retry_policy: RetryPolicy,
    request_log: Arc<RequestLog>,
    scheduler: Arc<Scheduler>,
    reached: Arc<AtomicBool>,
    /// Known once `WhoAmI` has answered.
    pub(super) organization: Arc<OnceLock<Uuid>>,
}

/// What to ask for, and how much of the answer to take.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub link: &'a str,
    pub prefer: Option<&'a str>,
    pub limit: usize,
    pub weight: Weight,
    /// To be taken before more than a little of the answer is read.
    pub slot: Option<&'a ReaderSlot>,
}

pub(super) struct Reply {
    pub body: Vec<u8>,
    /// False when the body went on past the limit.
    pub complete: bool,
    pub request_id: Option<String>,
}

impl Reply {
    pub fn json_text(&self) -> Result<&str> {
        let request_id = || self.request_id.clone();
        let body = without_bom(&self.body);
        match (body.trim_ascii_start().first(), str::from_utf8(body)) {
            (Some(b'{'), Ok(text)) => Ok(text),
            (Some(b'{'), Err(error)) if error.error_len().is_some() => {
                Err(DataverseError::Unreadable { why: error.to_string(), request_id: request_id() })
            }
            (Some(b'{') | None, _) => Err(DataverseError::BrokenOff { request_id: request_id() }),
            _ => Err(DataverseError::NotJson { request_id: request_id() }),
        }
    }
}

pub(super) fn without_bom(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}

impl Client {
    pub fn new(http: reqwest::Client, environment: Environment, credential: Credential) -> Self {
        Self {
            http,
            environment,
            credential,
            retry_policy: RetryPolicy::default(),
            request_log: Arc::default(),
            scheduler: Arc::default(),
            reached: Arc::default(),
            organization: Arc::default(),
        }
    }

    pub fn with_retry_policy(self, retry_policy: RetryPolicy) -> Self {
        Self { retry_policy, ..self }
    }

    /// For answers that are nice to have, and must not hold anything up.
    pub fn without_retries(&self) -> Self {
        self.clone().with_retry_policy(RetryPolicy::NONE)
    }

    pub fn with_scheduler(self, scheduler: Scheduler) -> Self {
        Self { scheduler: Arc::new(scheduler), ..self }
    }

    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    pub fn organization(&self) -> Option<Uuid> {
        self.organization.get().copied()
    }

    /// The same client, reporting to another log.
    pub fn logging_to(&self, request_log: Arc<RequestLog>) -> Self {
        Self { request_log, ..self.clone() }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn request_log(&self) -> &Arc<RequestLog> {
        &self.request_log
    }

    pub(super) fn retry_policy(&self) -> RetryPolicy {
        self.retry_policy
    }

    pub(super) fn has_reached(&self) -> bool {
        self.reached.load(Ordering::Relaxed)
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("{}/api/data/v9.2/{path}", self.environment.origin())
    }

    /// A JSON answer from `path`, which is relative to the Web API's root.
    pub(super) async fn json<T: DeserializeOwned>(&self, path: &str, prefer: Option<&str>) -> Result<T> {
        self.json_at(&self.url(path), prefer).await
    }

    pub(super) async fn json_at<T: DeserializeOwned>(&self, link: &str, prefer: Option<&str>) -> Result<T> {
        self.read_link(link, prefer, |reply| {
            let parsed = serde_json::from_str(reply.json_text()?);
            parsed.map_err(|error| DataverseError::from_json(&error, reply.request_id.clone()))
        })
        .await
    }

    pub(super) async fn read<T>(
        &self,
        path: &str,
        prefer: Option<&str>,
        parse: impl Fn(&Reply) -> Result<T>,
    ) -> Result<T> {
        self.read_link(&self.url(path), prefer, parse).await
    }

    /// Asks until `parse` accepts an answer or the retries are spent.
    pub(super) async fn read_link<T>(
        &self,
        link: &str,
        prefer: Option<&str>,
        parse: impl Fn(&Reply) -> Result<T>,
    ) -> Result<T> {
        let request = Request { link, prefer, limit: REPLY_LIMIT, weight: Weight::Light, slot: None };
        let mut retries = Retries::default();
        loop {
            let parsed = self.attempt(request, Vec::new()).await.and_then(|reply| match reply.complete {
                true => parse(&reply),
                false => Err(DataverseError::TooLarge { limit: REPLY_LIMIT, rows: 0, request_id: reply.request_id }),
            });
            match parsed {
                Err(error) => retries.pause(self, error).await?,
                done => return done,
            }
        }
    }

    /// One try. After a 401 it renews the token once and asks once more. The body goes into `buffer`.
    pub(super) async fn attempt(&self, request: Request<'_>, buffer: Vec<u8>) -> Result<Reply> {
        let url = self.environment.admit(request.link)?;
        let request = Request { link: &url, ..request };
        let room = if url.contains("token=") { 0 } else { TOKEN_ROOM };
        if url.len() + room > URL_LIMIT {
            return Err(DataverseError::Refused(Refusal::read(414, b"")));
        }
        let token = {
            let turn = self.scheduler.admit(request.weight, &self.request_log).await;
            // Taken after the wait, which can be long.
            let token = self.credential.token().await?;
            match self.exchange(request, turn, &token, buffer).await {
                Err(error) if error.reason() == Some(Reason::Unauthenticated) => self.credential.renew(&token).await?,
                answered => return answered,
            }
        };
        let turn = self.scheduler.admit(request.weight, &self.request_log).await;
        self.exchange(request, turn, &token, Vec::new()).await
    }

    async fn exchange(
        &self,
        request: Request<'_>,
        turn: SemaphorePermit<'_>,
        token: &SecretString,
        buffer: Vec<u8>,
    ) -> Result<Reply> {
        let Request { link: url, prefer, .. } = request;
        let headers = HEADERS.into_iter().chain(prefer.map(|prefer| ("Prefer", prefer)));
        let get = self.http.get(url).bearer_auth(token.expose_secret());
        let get = headers.fold(get, |get, (name, value)| get.header(name, value));
        let mut record = Exchange {
            url: url.to_owned(),
            status: None,
            sent_at: Timestamp::now(),
            millis: 0,
            bytes: 0,
            request_id: None,
        };
        let started = Instant::now();
        let outcome = match timeout(self.retry_policy.silence, get.send()).await {
            Ok(Ok(response)) => self.receive(response, request, turn, token, buffer, &mut record).await,
            Ok(Err(error)) if error.is_connect() || error.is_builder() => {
                let (cause, hint) = explain_transport(&error);
                Err(DataverseError::Unreachable { cause, hint })
            }
            Ok(Err(_)) => Err(DataverseError::BrokenOff { request_id: None }),
            Err(_) => Err(DataverseError::NoAnswer),
        };
        record.millis = started.elapsed().as_millis() as u32;
        trace(&record, outcome.as_ref().err());
        self.request_log.record(record);
        outcome
    }

    async fn receive(
        &self,
        mut response: Response,
        Request { limit, mut slot, .. }: Request<'_>,
        turn: SemaphorePermit<'_>,
        token: &SecretString,
        mut body: Vec<u8>,
        record: &mut Exchange,
    ) -> Result<Reply> {
        self.reached.store(true, Ordering::Relaxed);
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.trim().to_owned());
        let request_id = header("x-ms-service-request-id").or_else(|| header("REQ_ID"));
        let retry_after =
            header("Retry-After").and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok());
        self.request_log.note_date(&header("Date").unwrap_or_default());
        if let Some(hint) = header("x-ms-dop-hint").and_then(|hint| hint.parse().ok()) {
            self.scheduler.follow_hint(hint);
        }
        let status = response.status();
        record.status = Some(status.as_u16());
        record.request_id.clone_from(&request_id);

        let limit = if status.is_success() { limit } else { ERROR_LIMIT };
        body.clear();
        let mut turn = Some(turn);
        let complete = loop {
            if let Some(slot) = slot.take_if(|_| body.len() > WITHOUT_A_SLOT) {
                // Those who hold the slots may need a turn to finish.
                drop(turn.take());
                slot.take().await;
            }
            match timeout(self.retry_policy.silence, response.chunk()).await {
                Ok(Ok(Some(chunk))) if body.len() + chunk.len() > limit => break false,
                Ok(Ok(Some(chunk))) => body.extend_from_slice(&chunk),
                Ok(Ok(None)) => break true,
                _ if status.is_success() => return Err(DataverseError::BrokenOff { request_id }),
                _ => break false,
            }
            record.bytes = body.len() as u32;
        };
        if status.is_success() {
            return Ok(Reply { body, complete, request_id });
        }
        let mut refusal = Refusal { request_id, retry_after, ..Refusal::read(status.as_u16(), &body) };
        // A gateway may quote the request that it refuses. Very short tokens exist only in tests.
        if token.expose_secret().len() > 8 {
            refusal.message = refusal.message.replace(token.expose_secret(), "[token]");
        }
        Err(DataverseError::Refused(refusal))
    }
}

/// A query, a key and the service's own words can all hold row values, so the diagnostic log gets none of them.
fn trace(Exchange { url, status, millis, bytes, request_id, .. }: &Exchange, error: Option<&DataverseError>) {
    let resource = || url.split(['?', '(']).next().and_then(|path| path.splitn(7, '/').last());
    let outcome = || match error {
        None => "answered".to_owned(),
        Some(DataverseError::Refused(refusal)) => {
            format!("refused with code {:#010x}", refusal.code.unwrap_or_default())
        }
        Some(DataverseError::Unreachable { .. }) => "unreachable".to_owned(),
        Some(DataverseError::NoAnswer) => "no answer in time".to_owned(),
        Some(_) => "broke off".to_owned(),
    };
    tracing::info!(resource = resource(), status, millis, bytes, request_id, "GET {}", outcome());
}
