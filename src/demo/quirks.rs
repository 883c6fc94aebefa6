//! Switches for behaviour that Microsoft does not document, or that has been reported from the field.

/// The default is the documented or most likely behaviour.
#[derive(Clone, Debug, Default)]
pub struct Quirks {
    /// Delta rows leave out their null columns.
    pub nulls_absent_in_deltas: bool,
    /// Rows carry no labels, even when asked.
    pub no_annotations: bool,
    /// Multi-select values come in the opposite order.
    pub multi_select_reversed: bool,
    pub upper_case_guids: bool,
    /// How money, decimal and floating-point values are written.
    pub number_form: NumberForm,
    /// Every character of a text but ASCII letters and digits is written as a `\u` escape.
    pub unicode_escapes: bool,
    /// Secured columns read as null, as for a user without access.
    pub secured_columns_hidden: bool,
    /// Finance and operations rows have an etag.
    pub etag_on_operations_rows: bool,
    pub elastic_deletions_have_partition: bool,

    /// A baseline that asks for annotations ends without a delta link.
    pub no_link_with_annotations: bool,
    /// Next and delta links stand after `value`.
    pub links_after_value: bool,
    pub empty_delta_without_link: bool,
    pub empty_delta_without_value: bool,
    /// Each row of a tracked page comes twice, first with the values before its last write.
    pub repeats_within_pages: bool,
    /// Each tracked page begins with the last row of the page before.
    pub repeats_across_pages: bool,
    /// An id that was both written and deleted since the token comes as a row and as a deletion.
    pub row_and_deletion: Option<Conflict>,
    /// An empty page with a next link comes before every page.
    pub empty_pages: bool,
    /// A baseline's last page lists every deletion so far.
    pub deletions_in_baseline: bool,
    /// A next link that is followed without `odata.track-changes` leads to no delta link.
    pub tracking_needed_on_next_links: bool,
    pub token_stamp: TokenStamp,
    /// Lowers the largest page, whatever the client prefers.
    pub max_page_size: Option<usize>,

    pub made_token: MadeToken,
    pub expiry: Expiry,
    /// A token above the database's version, as after a restore, gets an empty delta in place of an error.
    pub future_tokens_accepted: bool,
    /// Error codes are signed decimal numbers.
    pub decimal_error_codes: bool,
    /// A tracked read of an untracked table succeeds, and has no delta link.
    pub tracking_off_is_200: bool,
    /// The user can read rows, but lacks the organization-level depth that tracking needs.
    pub tracking_forbidden: bool,
    /// The metadata has no `TableType`, as on old servers.
    pub table_type_rejected: bool,
    /// Asking for the columns of all tables at once never gets an answer.
    pub all_columns_stall: bool,
    /// The `organizations` row cannot be read.
    pub organization_forbidden: bool,
    pub audit_forbidden: bool,
    pub audit_record_absent: bool,
    /// The audit table has no `changedata`, as Microsoft says of the Web API.
    pub audit_changedata_rejected: bool,
    /// The lists of steps, flows, jobs and audit entries that need one of these are refused.
    pub lacking_privileges: Vec<&'static str>,
    pub count_with_bom: bool,
    /// In place of 32,768.
    pub max_url_length: Option<usize>,
    /// The whole `authorization_uri` of the 401 challenge, in place of one on the service's own origin.
    pub challenge_authority: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum NumberForm {
    /// `1250.5000`
    #[default]
    AsWritten,
    /// `1250.5`
    Trimmed,
    /// `1250.500000`
    Padded,
    /// `12505000E-4`
    Exponent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conflict {
    RowFirst,
    DeletionFirst,
}

/// The moment of a read of several pages that its new token stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum TokenStamp {
    /// Writes between pages come in the next delta, even if a later page of a baseline already showed them.
    #[default]
    Start,
    /// Writes and deletions between pages come on the later pages of the same read.
    End,
    /// As `End`, but a baseline loses the writes to rows that it has already passed.
    EndLosingWrites,
}

/// The answer to an expired token.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Expiry {
    /// 400 with `0x80044352`.
    #[default]
    BadRequest,
    /// 410 with no code.
    Gone,
    /// 400 with a generic code and an invented text, standing in for the unknown answer of finance and operations.
    Unrecognised,
}

/// What becomes of a token that the service did not issue for that table.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum MadeToken {
    /// Its number is taken as a version of the whole database.
    #[default]
    Accepted,
    /// 400 with `0x80040203`.
    Refused,
    /// The answer is an empty delta with a new link.
    IgnoredAsEmpty,
    /// The answer is every row, as if there were no token.
    IgnoredAsBaseline,
}
