//! A set of a tracker's fetched columns, by position.

/// One bit a column, least significant first. These bytes are part of the session format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct ColumnSet(Vec<u8>);

impl ColumnSet {
    pub fn empty(columns: usize) -> Self {
        Self(vec![0; columns.div_ceil(8)])
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn contains(&self, column: usize) -> bool {
        holds_position(&self.0, column)
    }

    pub fn set(&mut self, column: usize, member: bool) {
        let byte = &mut self.0[column / 8];
        let bit = 1 << (column % 8);
        *byte = if member { *byte | bit } else { *byte & !bit };
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|byte| *byte == 0)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        positions_in(&self.0)
    }
}

/// [`ColumnSet::contains`] for a set's bytes where they lie, as in a verdict.
#[inline]
pub fn holds_position(bytes: &[u8], column: usize) -> bool {
    bytes.get(column / 8).is_some_and(|byte| byte & (1 << (column % 8)) != 0)
}

/// [`ColumnSet::iter`] for a set's bytes where they lie.
#[inline]
pub fn positions_in(bytes: &[u8]) -> impl Iterator<Item = usize> + '_ {
    bytes.iter().enumerate().flat_map(|(index, byte)| {
        let mut left = *byte;
        std::iter::from_fn(move || {
            let lowest = (left != 0).then(|| index * 8 + left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(lowest)
        })
    })
}
