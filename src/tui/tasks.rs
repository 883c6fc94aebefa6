//! Slow work, and what to do with its result.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::sync::Notify;

use super::app::App;
use crate::background::{blocking, joined};

pub type Continuation = Box<dyn FnOnce(&mut App)>;

#[derive(Default)]
pub struct Tasks {
    running: FuturesUnordered<LocalBoxFuture<'static, Continuation>>,
    /// For a task that has something to show before it ends.
    pub redraw: Arc<Notify>,
}

impl Tasks {
    /// Runs `work` on the async threads, then `then` on the loop.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
        then: impl FnOnce(&mut App, T) + 'static,
    ) {
        let task = tokio::spawn(work);
        self.running.push(Box::pin(async move {
            let result = joined(task.await);
            Box::new(move |app: &mut App| then(app, result)) as Continuation
        }));
    }

    /// For work on files, or for the CPU.
    pub fn spawn_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut App, T) + 'static,
    ) {
        self.spawn(blocking(work), then);
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Never ends while there is no task.
    pub async fn next(&mut self) -> Continuation {
        tokio::select! {
            Some(continuation) = self.running.next() => continuation,
            () = self.redraw.notified() => Box::new(|_| {}),
        }
    }
}
