//! The experiments on offer: what each does, and what to expect from the next fetch.

use super::{CUSTOMERS, VENDORS};

/// Which tables an experiment can act on, besides its own.
enum Reach {
    Any,
    WithModifiedOn,
    Own,
}

struct Entry {
    slug: &'static str,
    tables: &'static [&'static str],
    reach: Reach,
    title: &'static str,
    does: &'static str,
    expect: &'static str,
}

macro_rules! experiments {
    ($($name:ident, $slug:literal, $tables:expr, $reach:ident, $title:literal, $does:literal, $expect:literal;)*) => {
        /// Something that happens in the demo environment, for the next fetch to show.
        #[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
        pub enum Experiment {
            $(#[doc = $does] $name),*
        }

        impl Experiment {
            pub const ALL: &'static [Self] = &[$(Self::$name),*];

            fn entry(self) -> Entry {
                match self {
                    $(Self::$name => Entry {
                        slug: $slug, tables: &$tables, reach: Reach::$reach, title: $title, does: $does, expect: $expect,
                    }),*
                }
            }
        }
    };
}

experiments! {
    BusyMorning, "busy-morning", [CUSTOMERS], Any, "A busy morning",
    "Creates a row, edits one and deletes one, and causes two more to be returned.",
    "One created, one updated, one deleted, and two returned but unchanged.";

    Edit, "edit", ["account"], Any, "Edit a row",
    "Changes fetched columns of one row.",
    "One updated row, with its values before and after.";

    Create, "create", ["account"], Any, "Create a row",
    "Adds one row.",
    "One created row, which only the snapshot tells from an updated one.";

    Delete, "delete", ["account"], Any, "Delete a row",
    "Deletes the newest row.",
    "One deleted row with its last known values, although the service sends only an id.";

    CreateThenDelete, "create-then-delete", ["account"], Any, "Create a row, then delete it",
    "Adds a row and deletes it before the next fetch.",
    "One deletion of an id that was never seen.";

    SaveUnchanged, "save-unchanged", ["account"], Any, "Save a row without changing it",
    "Saves one row with the values that it already has.",
    "One unchanged row: a save makes a new version, whatever the values.";

    EditUnselected, "edit-unselected", ["account"], Any, "Edit a column that is not fetched",
    "Changes a column that the last read of the table did not select.",
    "One unchanged row: the service tracks rows, not columns.";

    RenameGroup, "rename-group", [CUSTOMERS], Own, "Rename a customer group",
    "Changes the description of customer group Gold, in a table that the customer entity joins.",
    "Every Gold customer is returned unchanged, as a possible cascade.";

    EditAddress, "edit-address", [CUSTOMERS], Own, "Edit an address line outside the entity",
    "Changes a customer's street, which is in a joined table but not in the entity.",
    "One unchanged row, even with every column fetched.";

    BulkUpdate, "bulk-update", ["account"], Any, "Update many rows at once",
    "Changes one fetched column in up to 25 rows.",
    "Many updated rows, all in the same column.";

    ExpireLink, "expire-link", ["account"], Any, "Expire the delta link",
    "Expires the table's delta links, then edits a row.",
    "The fetch is refused and history is kept; a resync finds the edit and takes a new link.";

    RenameTerms, "rename-terms", [VENDORS], Own, "Rename payment terms in one company",
    "Changes the description of payment terms Net30 in company usmf, and not in demf.",
    "30 vendors are returned unchanged, as a likely cascade within one company.";

    TouchTable, "touch-table", [VENDORS], Any, "Touch a whole table",
    "Saves every row without changing it, as a batch job might.",
    "Every row is returned unchanged.";

    OneAction, "one-action", ["account", "contact", CUSTOMERS], Own, "One action across three tables",
    "Changes a customer's phone number, which is copied to its contact and its account.",
    "One row is returned in each of the three tables.";

    QualifyLead, "qualify-lead", ["lead", "account", "contact", "opportunity", "task", "accountleads"], Own,
    "Qualify a lead",
    "Presses Qualify on a lead, which writes to several tables.",
    "The lead is written, with a new account, contact, opportunity and task, and a link to the account.";

    KeepsReturning, "keeps-returning", ["account"], Any, "A row that keeps returning",
    "Has an integration save the same row before each of the next five fetches.",
    "The same unchanged row in five fetches, which the findings then name.";

    BackdatedImport, "backdated-import", ["account"], WithModifiedOn, "Import with an older date",
    "Edits a row and sets its modifiedon a year back.",
    "One updated row that a modifiedon poll would miss.";

    FormulaDrift, "formula-drift", ["account"], Own, "Let a formula column drift",
    "Changes the result of Days to Renewal without writing the row.",
    "The fetch is empty; if that column is fetched, a resync reports the difference as missed.";

    SilentRemoval, "silent-removal", [CUSTOMERS], Any, "Remove a row with no deletion",
    "Takes the newest row away and leaves no deletion behind.",
    "The fetch is empty; a resync reports the row as deleted and missed.";

    LateCommit, "late-commit", [CUSTOMERS], Any, "Commit a transaction late",
    "Commits an edit whose version is older than the latest delta link.",
    "The fetch is empty; a resync reports the row as updated and missed.";

    Throttle, "throttle", [], Any, "Throttle the next requests",
    "Answers the next two requests for rows with 429 and a wait of three seconds.",
    "The fetch counts down, tries again and loses nothing.";

    DeleteColumn, "delete-column", ["account"], Any, "Delete a fetched column",
    "Deletes a column that the last read of the table selected.",
    "The fetch is refused and names the column; a resync without it recovers.";

    AuditedEdit, "audited-edit", ["account"], Own, "An audited edit by another user",
    "Has a colleague edit an account, a table with auditing on.",
    "One updated row, whose audit entries say who changed which columns.";

    NoisyNight, "noisy-night", ["account", "contact"], Own, "A noisy night",
    "Has two integrations write most accounts and contacts overnight, among a few edits by people.",
    "Findings that name both, and with causes the flows and steps that they start; four fetches show a loop.";
}

impl Experiment {
    pub fn from_slug(slug: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|experiment| experiment.slug() == slug)
    }

    pub fn slug(self) -> &'static str {
        self.entry().slug
    }

    pub fn title(self) -> &'static str {
        self.entry().title
    }

    pub fn does(self) -> &'static str {
        self.entry().does
    }

    pub fn expect(self) -> &'static str {
        self.entry().expect
    }

    /// The logical names of the tables that it affects when given no suitable table. Throttling has none.
    pub fn tables(self) -> &'static [&'static str] {
        self.entry().tables
    }

    /// Whether a tracker on this table can see the experiment.
    pub fn suits(self, table: &str) -> bool {
        match self.entry().reach {
            Reach::Any => true,
            Reach::WithModifiedOn => !table.starts_with("mserp_"),
            Reach::Own => self.tables().contains(&table),
        }
    }
}
