//! Sharing one pass over many rows between two threads.

use std::ops::Range;

use super::Result;
use crate::background::on_two_threads;

/// Below this, a second thread and connection cost more than they save.
const WORTH_SHARING: usize = 2000;

/// Runs `work` on each half of `all`, and returns the results in order.
pub fn in_halves<T: Send>(all: Range<usize>, work: impl Fn(Range<usize>) -> Result<T> + Sync) -> Result<Vec<T>> {
    if all.len() < WORTH_SHARING {
        return Ok(vec![work(all)?]);
    }
    let middle = all.start + all.len() / 2;
    on_two_threads([all.start..middle, middle..all.end], work).into_iter().collect()
}
