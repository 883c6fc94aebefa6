//! Splitting a row's text at its separators.
//!
//! FieldSplitter are a few bytes long, so starting a search for each would cost more than all else that is done with a row.
//! One comparison finds every separator in the next 64 bytes.

use wide::u8x64;

const WINDOW: usize = 64;

/// Like `str::split` with two ASCII separators.
pub(super) struct FieldSplitter<'a> {
    text: &'a str,
    separators: [u8; 2],
    /// Where the next piece starts. Past the end once the last one is taken.
    start: usize,
    window: usize,
    /// One bit for each separator in the window that has not been passed.
    ahead: u64,
}

impl<'a> FieldSplitter<'a> {
    #[inline]
    pub fn new(text: &'a str, separators: [u8; 2]) -> Self {
        Self { text, separators, start: 0, window: 0, ahead: separators_in(text.as_bytes(), separators) }
    }

    /// The next piece, if `separator` stands before it.
    #[inline]
    pub fn next_after(&mut self, separator: u8) -> Option<&'a str> {
        (self.text.as_bytes().get(self.start.wrapping_sub(1)) == Some(&separator)).then(|| self.next())?
    }

    #[inline]
    fn next_separator(&mut self) -> Option<usize> {
        while self.ahead == 0 {
            self.window += WINDOW;
            self.ahead = separators_in(self.text.as_bytes().get(self.window..)?, self.separators);
        }
        let offset = self.ahead.trailing_zeros() as usize;
        self.ahead &= self.ahead - 1;
        Some(self.window + offset)
    }
}

impl<'a> Iterator for FieldSplitter<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        let end = self.next_separator().unwrap_or(self.text.len());
        self.text.get(std::mem::replace(&mut self.start, end + 1)..end)
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<&'a str> {
        for _ in 0..skipped {
            self.start = self.next_separator().unwrap_or(self.text.len()) + 1;
        }
        self.next()
    }
}

fn separators_in(bytes: &[u8], separators: [u8; 2]) -> u64 {
    let window = u8x64::from_array(bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; WINDOW];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    }));
    let [first, second] = separators.map(|separator| window.simd_eq(u8x64::splat(separator)));
    (first | second).to_bitmask()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn splits_as_the_standard_library_does_at_every_length() {
        let mut dice = fastrand::Rng::with_seed(1);
        for (length, rarity) in (0..4 * WINDOW).cartesian_product([1, 8, 200]) {
            let character = |_| if dice.u8(..rarity) == 0 { ['|', ','] } else { ['a', 'é'] }[dice.usize(..2)];
            let text: String = (0..length).map(character).collect();
            let mut pieces = FieldSplitter::new(&text, *b"|,");
            assert_eq!(pieces.by_ref().collect_vec(), text.split(['|', ',']).collect_vec(), "{text}");
            assert_eq!((pieces.next(), pieces.next_after(b',')), (None, None), "{text}");
            let index = dice.usize(..=length / usize::from(rarity) + 2);
            assert_eq!(
                FieldSplitter::new(&text, *b"|,").nth(index),
                text.split(['|', ',']).nth(index),
                "{index}: {text}"
            );
        }
    }
}
