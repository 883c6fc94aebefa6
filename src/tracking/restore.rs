//! Noticing that an environment was restored from a backup. Row versions only ever grow, except then.

use crate::dataverse::DeltaToken;
use crate::model::{Cursor, Row, Table, TableKind};

/// Whether a new link stands before the old one. Tokens are opaque, so only those of the known form are compared.
pub fn link_went_back(table: &Table, old: &Cursor, new_link: &str) -> bool {
    let version = |link: &str| DeltaToken::in_link(link)?.version();
    let Cursor::DeltaLink { link: old_link, .. } = old else { return false };
    table.kind != TableKind::Elastic && version(new_link).zip(version(old_link)).is_some_and(|(new, old)| new < old)
}

/// Only a standard table's etag is its row version. An elastic table's reads can lag behind its writes.
pub fn row_went_back(table: &Table, old: Row<'_>, new: Row<'_>) -> bool {
    let version = |row: Row<'_>| row.etag().json().trim_matches(['"', 'W', '/', '\\']).parse::<u64>().ok();
    table.kind == TableKind::Standard && version(new).zip(version(old)).is_some_and(|(new, old)| new < old)
}
