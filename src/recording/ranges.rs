//! Sharing the versions that a fill has to read among several streams.
//!
//! Nothing says beforehand where in a range the rows are, and they often come in a few bunches. So each stream reads
//! its range from the low end, and a stream with nothing to do takes the upper half of a range that has proved crowded.

use crate::model::VersionRange;

/// Enough rows to tell how crowded a range is, and few enough to find that out quickly.
const FIRST_PAGE: u32 = 250;

/// One page to ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PageRequest {
    pub range: VersionRange,
    pub size: u32,
    part: usize,
}

#[derive(Debug)]
struct Part {
    range: VersionRange,
    /// Rows for each version, in the last page read.
    density: Option<f64>,
    /// The size of the page that is on its way.
    asked: Option<u32>,
}

impl Part {
    fn unexplored(range: VersionRange) -> Self {
        Self { range, density: None, asked: None }
    }

    fn likely_rows(&self) -> Option<f64> {
        Some(self.density? * self.range.width() as f64)
    }

    /// The rows that the page on its way is likely to leave.
    fn spare_rows(&self) -> f64 {
        self.likely_rows().map_or(0.0, |rows| rows - f64::from(self.asked.unwrap_or_default()))
    }
}

#[derive(Debug)]
pub struct RangePlanner {
    /// A finished part stays, empty, so that a part's index names it for good.
    parts: Vec<Part>,
    largest_page: u32,
}

impl RangePlanner {
    pub fn new(unread: &[VersionRange], largest_page: u32) -> Self {
        Self { parts: unread.iter().copied().map(Part::unexplored).collect(), largest_page }
    }

    /// Work for a free stream, if there is any at the moment.
    pub fn next_request(&mut self) -> Option<PageRequest> {
        let waiting = self.parts.iter().position(|part| part.asked.is_none() && part.range.width() > 0);
        let index = waiting.or_else(|| self.split_most_crowded())?;
        let part = &mut self.parts[index];
        // Pages shrink towards the end of a range, so that some of it is always left for an idle stream.
        let size = part.likely_rows().map_or(FIRST_PAGE, |rows| ((rows * 0.6) as u32).max(2 * FIRST_PAGE));
        let size = size.min(self.largest_page);
        part.asked = Some(size);
        Some(PageRequest { range: part.range, size, part: index })
    }

    fn split_most_crowded(&mut self) -> Option<usize> {
        let part = self.parts.iter_mut().max_by(|a, b| a.spare_rows().total_cmp(&b.spare_rows()))?;
        let half = part.spare_rows() / 2.0;
        if half < f64::from(FIRST_PAGE.min(self.largest_page)) / 2.0 {
            return None;
        }
        let middle = part.range.up_to - (half / part.density?).ceil() as u64;
        let upper = VersionRange { above: middle, up_to: part.range.up_to };
        part.range.up_to = middle;
        self.parts.push(Part::unexplored(upper));
        Some(self.parts.len() - 1)
    }

    /// Takes in an answer that holds every row of the request's range up to the version `reached`.
    pub fn answered(&mut self, request: PageRequest, versions: Option<VersionRange>, rows: usize, reached: u64) {
        let part = &mut self.parts[request.part];
        part.asked = None;
        part.range.above = reached;
        part.density = versions.map(|versions| rows as f64 / versions.width() as f64);
    }

    /// Puts a request back, to be asked again with smaller pages.
    pub fn shrink_pages(&mut self, request: PageRequest, largest_page: u32) {
        self.parts[request.part].asked = None;
        self.largest_page = self.largest_page.min(largest_page);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// The modelled milliseconds of a fill, at 200 for a request and one for a row, against those of one stream.
    fn speed_up(versions: &BTreeSet<u64>, streams: usize) -> f64 {
        let mut planner = RangePlanner::new(&[VersionRange { above: 0, up_to: 4_000_000_000 }], 5000);
        let mut now = 0;
        let mut read = BTreeSet::new();
        let mut in_flight: Vec<(usize, PageRequest, Vec<u64>)> = Vec::new();
        loop {
            while in_flight.len() < streams
                && let Some(request) = planner.next_request()
            {
                let rows = versions.range(request.range.above + 1..=request.range.up_to);
                let page: Vec<_> = rows.take(request.size as usize).copied().collect();
                in_flight.push((now + 200 + page.len(), request, page));
            }
            in_flight.sort_by_key(|(due, ..)| std::cmp::Reverse(*due));
            let Some((due, request, page)) = in_flight.pop() else { break };
            now = due;
            let span = page.first().zip(page.last()).map(|(low, high)| VersionRange { above: low - 1, up_to: *high });
            let is_full = page.len() == request.size as usize;
            planner.answered(request, span, page.len(), span.filter(|_| is_full).unwrap_or(request.range).up_to);
            read.extend(page);
        }
        assert!(read == *versions, "{} of {} rows were read", read.len(), versions.len());
        (versions.len() + 200 * versions.len().div_ceil(5000)) as f64 / now as f64
    }

    #[test]
    fn every_row_is_read_and_streams_stay_busy_however_versions_are_bunched() {
        let mut random = fastrand::Rng::with_seed(7);
        for (bunches, spread) in [(1, 1), (1, 30_000), (3, 2), (7, 50), (40, 1), (1000, 3)] {
            let mut versions = BTreeSet::new();
            for _ in 0..bunches {
                let mut version = random.u64(1..2_000_000_000);
                for _ in 0..100_000 / bunches {
                    version += random.u64(1..=spread);
                    versions.insert(version);
                }
            }
            let four = speed_up(&versions, 4);
            let eight = speed_up(&versions, 8);
            assert!(four > 3.0 && eight > 5.0, "{bunches} bunches: {four:.2} and {eight:.2}");
        }
    }
}
