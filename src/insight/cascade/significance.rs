//! How likely it is that chance alone put so many unchanged rows into one group.

use std::f64::consts::TAU;

/// The logarithm of the hypergeometric tail: the probability that at least `hits` of a `group` are marked, when
/// `marked` of all `rows` are, at random. It is 0, for certainty, unless `hits` is more than expected.
pub fn ln_tail(rows: u64, marked: u64, group: u64, hits: u64) -> f64 {
    let rows = rows.max(group);
    let marked = marked.max(hits);
    let [rows, marked, group, hits] = [rows, marked.min(rows), group, hits].map(|count| count as f64);
    if hits * rows <= group * marked {
        return 0.0;
    }
    let first = ln_choose(marked, hits) + ln_choose(rows - marked, group - hits) - ln_choose(rows, group);
    // Past the mean the terms only shrink, so they are summed relative to the first.
    let mut sum = 1.0;
    let mut term = 1.0;
    let mut at = hits;
    while at < group.min(marked) && term > 1e-9 {
        term *= (marked - at) * (group - at) / ((at + 1.0) * (rows - marked - group + at + 1.0));
        sum += term;
        at += 1.0;
    }
    first + f64::ln(sum)
}

fn ln_choose(all: f64, some: f64) -> f64 {
    ln_factorial(all) - ln_factorial(some) - ln_factorial(all - some)
}

/// Stirling's series, which is within 0.001 from 1 on.
fn ln_factorial(n: f64) -> f64 {
    if n < 2.0 { 0.0 } else { n * n.ln() - n + (TAU * n).ln() / 2.0 + 1.0 / (12.0 * n) - 1.0 / (360.0 * n.powi(3)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_match_counted_ones() {
        // Hands of cards: all four aces in five, at least two aces in five, at least eight hearts in thirteen.
        let cases =
            [(52, 4, 5, 4, 48.0 / 2_598_960.0), (52, 4, 5, 2, 108_336.0 / 2_598_960.0), (52, 13, 13, 8, 0.001_263_4)];
        for (rows, marked, group, hits, exact) in cases {
            let tail = ln_tail(rows, marked, group, hits).exp();
            assert!((tail / exact - 1.0).abs() < 0.002, "{tail} against {exact}");
        }
        assert_eq!(ln_tail(100, 100, 10, 10), 0.0);
    }
}
