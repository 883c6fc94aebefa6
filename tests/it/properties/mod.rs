//! Seeded random histories. `DVDELTA_SEEDS=500` runs more of them.

mod feed;
mod fill;
mod naive;
mod resync;
mod writer;

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("DVDELTA_SEEDS").map_or(usual, |count| count.parse().unwrap())
}
