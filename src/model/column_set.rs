//! A set of a tracker's fetched columns, by position.

/// One bit a column, least significant first. These bytes are part of the session format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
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
        self.0.get(column / 8).is_some_and(|byte| byte & (1 << (column % 8)) != 0)
    }

    pub fn set(&mut self, column: usize, member: bool) {
        let (byte, bit) = (&mut self.0[column / 8], 1 << (column % 8));
        *byte = if member { *byte | bit } else { *byte & !bit };
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|byte| *byte == 0)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        let occupied = self.0.iter().enumerate().filter(|(_, byte)| **byte != 0);
        occupied
            .flat_map(|(index, byte)| (0..8).filter(move |bit| byte & (1 << bit) != 0).map(move |bit| index * 8 + bit))
    }
}
