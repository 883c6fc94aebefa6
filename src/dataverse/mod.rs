//! The Dataverse Web API client. It sends GET requests and nothing else.

mod audit;
mod cache;
mod causes;
mod client;
mod connect;
mod error;
mod fno_entities;
mod identity;
mod metadata;
mod page;
mod pages;
mod query;
mod reader_slot;
mod refusal;
mod request_log;
mod retry;
mod row_versions;
mod scheduler;
mod sizes;
mod token;

pub use audit::{Audit, AuditEntry, AuditedValue};
pub use cache::TableCache;
pub use client::Client;
pub use connect::{Connection, Connector, Saving};
pub use error::DataverseError;
pub use fno_entities::HiddenEntity;
pub use identity::Retention;
pub use page::{Page, PageParser, cell_properties};
pub use pages::{MAX_PAGE_SIZE, Pages, default_page_size};
pub use query::{Query, Reading, curl_command, pending_in_words};
pub use reader_slot::ReaderSlot;
pub use refusal::{Reason, Refusal};
pub use request_log::{RequestLog, Waiting};
pub use retry::RetryPolicy;
pub use row_versions::{Sample, SampleEntry};
pub use scheduler::{Pace, Scheduler, Weight};
pub use token::{DeltaToken, PastedLink, PastedToken, TokenError};

pub type Result<T, E = DataverseError> = std::result::Result<T, E>;
