//! Following a read's next links, with the next page already on its way while this one is parsed.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use memchr::memmem;
use tokio_util::task::AbortOnDropHandle;

use super::client::{REPLY_LIMIT, Reply, Request};
use super::retry::Retries;
use super::{Client, DataverseError, Page, PageParser, Query, ReaderSlot, Reading, Reason, Result, Weight};
use crate::background::{blocking, joined};
use crate::model::{Batch, Layout, TableKind};

pub const MAX_PAGE_SIZE: u32 = 5000;
/// Past this, the read starts again with smaller pages. A page of one row may be as large as any other answer.
const PAGE_LIMIT: usize = 24 << 20;
/// Links that differ can still loop, by never bringing a row that is new.
const MAX_BARREN_PAGES: u32 = 1000;
/// An answer without rows holds little more than its link and its context, each of which lists the columns.
const EMPTY_PAGE_LIMIT: usize = 72 << 10;
/// A link stands before the rows or after them.
const LINK_REACH: usize = 96 << 10;

/// The largest page that is likely to stay well within the limit.
pub fn default_page_size(layout: &Layout) -> u32 {
    let most = if layout.table.kind == TableKind::Elastic { 500 } else { MAX_PAGE_SIZE };
    (200_000 / layout.columns.len().max(1) as u32).clamp(100, most)
}

pub struct Pages {
    client: Client,
    parser: Arc<PageParser>,
    prefer: Arc<str>,
    limit: usize,
    key_name: String,
    needs_rows_array: bool,
    has_rows: bool,
    reads_ahead: bool,
    link: Option<String>,
    ahead: Option<(String, AbortOnDropHandle<Result<Reply>>)>,
    /// The body of the page before, to download into. Freed, it would stay with the allocator beside the new one.
    spare: Vec<u8>,
    /// The same for rows. See [`Pages::returns`].
    spent: (Sender<Batch>, Receiver<Batch>),
    seen: HashSet<u64>,
    barren: u32,
    fails_fast: bool,
}

impl Client {
    pub fn pages(&self, query: &Query, first_link: String) -> Pages {
        Pages {
            client: self.clone(),
            parser: Arc::new(PageParser::new(&query.layout)),
            prefer: query.prefer().into(),
            limit: if query.page_size > 1 { PAGE_LIMIT } else { REPLY_LIMIT },
            key_name: format!("\"{}\"", query.layout.table.key),
            needs_rows_array: query.reading != Reading::Delta,
            has_rows: false,
            reads_ahead: true,
            link: Some(first_link),
            ahead: None,
            spare: Vec::new(),
            spent: channel(),
            seen: HashSet::new(),
            barren: 0,
            fails_fast: false,
        }
    }
}

impl Pages {
    /// For a reader that may not want the next page.
    pub fn without_read_ahead(self) -> Self {
        Self { reads_ahead: false, ..self }
    }

    /// Where to send a page's batch once it is done with, so that a later page is parsed into it.
    pub fn returns(&self) -> Sender<Batch> {
        self.spent.0.clone()
    }

    /// For a caller who will soon ask again anyway: [`Pages::only_empty_page`] then tries again only after
    /// throttling or a timeout, which a later try would meet as well.
    pub fn failing_fast(self) -> Self {
        Self { fails_fast: true, ..self }
    }

    /// Asks for the first page as a light request, and returns it if it is the whole answer and has no entry. Any other
    /// answer is kept for [`Pages::next`], unparsed and with no further page asked for. A large one waits for `slot`.
    pub async fn only_empty_page(&mut self, slot: Option<&ReaderSlot>) -> Result<Option<Page>> {
        let Some(link) = self.link.clone() else { return Ok(None) };
        let request =
            Request { link: &link, prefer: Some(&self.prefer), limit: self.limit, weight: Weight::Light, slot };
        let mut retries = Retries::for_rows();
        let reply = loop {
            match self.client.attempt(request, Vec::new()).await {
                Ok(reply) => break reply,
                Err(error) if self.fails_fast && error.reason() != Some(Reason::Throttled) && !error.is_timeout() => {
                    return Err(error);
                }
                Err(error) => retries.pause(&self.client, error).await?,
            }
        };
        let json = reply.json_text().ok().filter(|json| reply.complete && json.len() < EMPTY_PAGE_LIMIT);
        let page = json.and_then(|json| self.parser.parse(json, Batch::default()).ok());
        let is_whole = |page: &Page| page.next_link.is_none() && (page.has_rows_array || !self.needs_rows_array);
        let empty = page.filter(|page| page.batch.is_empty() && is_whole(page));
        if empty.is_none() {
            self.ahead = Some((link, AbortOnDropHandle::new(tokio::spawn(std::future::ready(Ok(reply))))));
        }
        Ok(empty)
    }

    pub async fn next(&mut self) -> Result<Option<Page>> {
        let Some(link) = self.link.take() else { return Ok(None) };
        let mut retries = Retries::for_rows();
        loop {
            match self.try_page(&link).await {
                Err(error) => {
                    self.ahead = None;
                    retries.pause(&self.client, error).await?;
                }
                Ok((page, request_id)) if self.is_looping(&link, &page) => {
                    return Err(DataverseError::Loop { request_id });
                }
                Ok((page, _)) => {
                    self.link.clone_from(&page.next_link);
                    return Ok(Some(page));
                }
            }
        }
    }

    async fn try_page(&mut self, link: &str) -> Result<(Page, Option<String>)> {
        let download = match self.ahead.take() {
            Some((guessed, download)) if guessed == link => download,
            _ => self.download(link.to_owned()),
        };
        let reply = joined(download.await)?;
        let request_id = reply.request_id.clone();
        if !reply.complete {
            let rows = memmem::find_iter(&reply.body, &self.key_name).count();
            return Err(DataverseError::TooLarge { limit: self.limit, rows, request_id });
        }
        self.ahead =
            guess_next_link(&reply.body).filter(|_| self.reads_ahead).map(|next| (next.clone(), self.download(next)));

        let parser = Arc::clone(&self.parser);
        let batch = self.spent.1.try_recv().unwrap_or_default();
        let (parsed, reply) = blocking(move || (reply.json_text().map(|json| parser.parse(json, batch)), reply)).await;
        self.spare = reply.body;
        let page = parsed?.map_err(|error| DataverseError::from_json(&error, reply.request_id))?;
        // Taking `{}` for an empty table would call every row deleted. Only an empty delta may be that bare.
        let is_bare = page.next_link.is_none() && page.delta_link.is_none();
        if !page.has_rows_array && (self.needs_rows_array || (is_bare && self.has_rows)) {
            return Err(DataverseError::Unreadable { why: "it has no list of rows".into(), request_id });
        }
        self.has_rows |= !page.batch.is_empty();
        Ok((page, request_id))
    }

    fn download(&mut self, link: String) -> AbortOnDropHandle<Result<Reply>> {
        let client = self.client.clone();
        let prefer = Arc::clone(&self.prefer);
        let limit = self.limit;
        let buffer = std::mem::take(&mut self.spare);
        AbortOnDropHandle::new(tokio::spawn(async move {
            client
                .attempt(
                    Request { link: &link, prefer: Some(&prefer), limit, weight: Weight::Page, slot: None },
                    buffer,
                )
                .await
        }))
    }

    fn is_looping(&mut self, link: &str, page: &Page) -> bool {
        let Some(next) = &page.next_link else { return false };
        let digests = self.seen.hasher().clone();
        let mut content = digests.build_hasher();
        page.batch.entries().take(8).for_each(|entry| entry.key.hash(&mut content));
        self.barren = if self.seen.insert(content.finish()) { 0 } else { self.barren + 1 };
        self.seen.insert(digests.hash_one(link));
        self.barren > MAX_BARREN_PAGES || self.seen.contains(&digests.hash_one(next.as_str()))
    }
}

/// Finds the next link without parsing the page. A wrong guess costs one request: the parser has the last word.
fn guess_next_link(body: &[u8]) -> Option<String> {
    const NAME: &[u8] = b"\"@odata.nextLink\"";
    let tail = body.len().saturating_sub(LINK_REACH);
    let in_tail = memmem::rfind(&body[tail..], NAME).map(|offset| tail + offset);
    let start = in_tail.or_else(|| memmem::find(&body[..body.len().min(LINK_REACH)], NAME))?;
    let value = body[start + NAME.len()..].trim_ascii_start().strip_prefix(b":")?;
    serde_json::Deserializer::from_slice(value).into_iter().next()?.ok()
}
