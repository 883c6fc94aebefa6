//! What the service remembers about its callers: accepted tokens, requests, open reads and scheduled faults.

use std::collections::{HashMap, HashSet, VecDeque};

use uuid::Uuid;

use super::api::Cursor;
use super::faults::Fault;
use super::speed::{Concurrency, Speed};

const LOG_LIMIT: usize = 20_000;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and query, byte for byte.
    pub target: String,
    pub prefer: Option<String>,
    pub bearer: Option<String>,
    /// The table's logical name, if this asks for rows: a page, a count or one row. A user's name does not count.
    pub table: Option<String>,
    /// Which page of a read this asks for, counting from 1.
    pub page: Option<u32>,
}

pub struct Traffic {
    pub token: String,
    pub other_tokens: HashSet<String>,
    pub log: VecDeque<Request>,
    pub faults: Vec<Fault>,
    pub speed: Speed,
    pub concurrency: Concurrency,
    /// By the path and query of their next link, which is how a link comes to be accepted only byte for byte.
    pub cursors: HashMap<String, Cursor>,
}

impl Traffic {
    pub fn new() -> Self {
        Self {
            token: random_token(),
            other_tokens: HashSet::new(),
            log: VecDeque::new(),
            faults: Vec::new(),
            speed: Speed::default(),
            concurrency: Concurrency::default(),
            cursors: HashMap::new(),
        }
    }

    pub fn accepts(&self, request: &Request) -> bool {
        request.bearer.as_ref().is_some_and(|token| *token == self.token || self.other_tokens.contains(token))
    }

    pub fn revoke(&mut self, token: &str) {
        self.other_tokens.remove(token);
        if token == self.token {
            self.token = random_token();
        }
    }

    pub fn record(&mut self, request: Request) {
        if self.log.len() == LOG_LIMIT {
            self.log.pop_front();
        }
        self.log.push_back(request);
    }
}

fn random_token() -> String {
    format!("demo-{}", Uuid::new_v4().simple())
}
