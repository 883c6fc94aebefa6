//! Running work off the async threads.

use tokio::task::JoinError;

/// Runs CPU or file work on its own thread. It goes on even if the future is dropped.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    joined(tokio::task::spawn_blocking(work).await)
}

/// The result of a task that nobody aborts while waiting for it. Its panic becomes the caller's.
pub fn joined<T>(outcome: Result<T, JoinError>) -> T {
    outcome.unwrap_or_else(|error| match error.try_into_panic() {
        Ok(panic) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and there is nobody left to tell.
        Err(cancelled) => std::panic::resume_unwind(Box::new(cancelled)),
    })
}

/// Does two shares of some work at once, the first on this thread.
pub fn on_two_threads<S: Send, T: Send>([first, second]: [S; 2], work: impl Fn(S) -> T + Sync) -> [T; 2] {
    std::thread::scope(|scope| {
        let later = scope.spawn(|| work(second));
        [work(first), later.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))]
    })
}
