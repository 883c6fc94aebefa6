//! Calls into the operating system that may never return.

use std::time::Duration;

/// `None` if `work` takes longer than `timeout`. It gets a thread of its own, because tokio waits for its blocking
/// pool on exit, and a locked keyring would then keep dvdelta from quitting.
pub(super) async fn run<T: Send + 'static>(timeout: Duration, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || drop(sender.send(work())));
    tokio::time::timeout(timeout, receiver).await.ok()?.ok()
}
