//! Sharing one pass over many rows between two threads.

use std::ops::Range;

use super::Result;

/// Below this, a second thread and connection cost more than they save.
const WORTH_SHARING: usize = 2000;

/// Runs `work` on each half of `all`, and returns the results in order.
pub fn in_halves<T: Send>(all: Range<usize>, work: impl Fn(Range<usize>) -> Result<T> + Sync) -> Result<Vec<T>> {
    if all.len() < WORTH_SHARING {
        return Ok(vec![work(all)?]);
    }
    let middle = all.start + all.len() / 2;
    std::thread::scope(|scope| {
        let second = scope.spawn(|| work(middle..all.end));
        let first = work(all.start..middle);
        let second = second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(vec![first?, second?])
    })
}
