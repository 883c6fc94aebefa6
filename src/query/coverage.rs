//! When a session was watching.

use std::ops::Range;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

/// A pause between fetches counts as not watching once it is this many times the usual one.
const USUAL_PAUSES: i32 = 3;
/// Someone who fetches by hand, after each thing that they try, is still watching.
const SHORTEST_GAP: SignedDuration = SignedDuration::from_mins(10);
/// Someone who fetches every morning is not.
const LONGEST_USUAL_PAUSE: SignedDuration = SignedDuration::from_hours(1);

/// The stretches between `fetched_at` that went without a fetch for unusually long. The next fetch still brings each
/// row that was written then, but only in its last state.
pub fn unwatched(fetched_at: impl IntoIterator<Item = Timestamp>) -> Vec<Range<Timestamp>> {
    let times = fetched_at.into_iter().sorted_unstable();
    let pauses = times.tuple_windows().map(|(start, end)| start..end).collect_vec();
    let length = |pause: &Range<Timestamp>| pause.end.duration_since(pause.start);
    let lengths = pauses.iter().map(length).sorted_unstable().collect_vec();
    let usual = lengths.get(lengths.len() / 2).map_or(SignedDuration::ZERO, |usual| LONGEST_USUAL_PAUSE.min(*usual));
    pauses.into_iter().filter(|pause| length(pause) > SHORTEST_GAP.max(usual * USUAL_PAUSES)).collect()
}
