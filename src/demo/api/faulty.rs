//! Replaces or damages a reply as a fault demands.

use std::io;

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};

use super::reply::Reply;
use crate::demo::faults::FaultKind;

const PAGE_START: &str = r#"{"value":[{"name":"#;

pub fn apply(fault: Option<&FaultKind>, answer: impl FnOnce() -> Reply) -> Response {
    match fault {
        Some(FaultKind::Status { status, retry_after, body }) => {
            let mut reply = Reply { status: *status, ..Reply::json(body.clone()) };
            if body.starts_with('<') {
                reply.content_type = "text/html";
            }
            reply.headers.extend(retry_after.clone().map(|wait| ("retry-after", wait)));
            reply.into_response()
        }
        Some(FaultKind::Reset) => reset(),
        Some(FaultKind::CutShort { content_length }) => cut_short(answer().body, *content_length),
        Some(FaultKind::Html) => Reply::html(200, "Network sign-in", "Accept the terms to go online.").into_response(),
        Some(FaultKind::EndlessBody) => {
            let filler = stream::repeat(Bytes::from(vec![b'a'; 64 * 1024]));
            streamed(stream::iter([Bytes::from(format!("{PAGE_START}\""))]).chain(filler).map(Ok))
        }
        Some(FaultKind::DeepNesting(depth)) => {
            Reply::json(format!("{PAGE_START}{}{}}}]}}", "[".repeat(*depth), "]".repeat(*depth))).into_response()
        }
        _ => answer().into_response(),
    }
}

/// A body that fails at once makes the server drop the connection before it has sent the head.
pub fn reset() -> Response {
    streamed(stream::iter([Err(io::ErrorKind::ConnectionReset.into())]))
}

fn cut_short(body: String, content_length: bool) -> Response {
    let length = body.len();
    let half = stream::iter([Ok(Bytes::from(body).slice(..length / 2))]);
    if !content_length {
        return streamed(half);
    }
    let failure = stream::once(async {
        // Lets the server send what it has before the connection drops.
        tokio::task::yield_now().await;
        Err(io::ErrorKind::ConnectionAborted.into())
    });
    ([(header::CONTENT_LENGTH, length)], streamed(half.chain(failure))).into_response()
}

fn streamed(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], Body::from_stream(chunks)).into_response()
}
