//! What stands around the list: the tables, the fetches, and a summary of the rows.

pub mod fetches;
pub mod summary;
pub mod tables;
