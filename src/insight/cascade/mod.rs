//! Finding the groups of rows that came back together. `docs/insights.md` gives the method and its measured rates.

mod candidates;
mod choose;
mod index;
mod keys;
mod not_returned;
mod returned;
mod search;
mod significance;
mod small_groups;
mod source_row;
mod tally;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use self::candidates::{CandidateGroups, Group};
pub use self::index::CascadeIndex;
pub use self::search::{cascades_of_each, find_cascades};
pub use self::small_groups::SmallGroups;
pub use self::source_row::SourceRow;
use self::tally::Tally;
pub use self::tally::WriteSigns;
use super::{Mask, Private};
use crate::model::text::{count, grouped};
use crate::model::{ColumnType, Fetch, History, Layout, Row, Value};

/// The rows that came back together in one fetch, with no sign of a write.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReturnedGroups {
    /// Strongest first.
    pub cascades: Vec<Cascade>,
    pub small_groups: Option<SmallGroups>,
}

/// Rows that share a value and came back together, or a whole table that did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cascade {
    /// The tracker's name.
    pub table: String,
    pub fetch: u32,
    /// A Web API property name. `None` for a whole-table touch.
    pub column: Option<String>,
    /// JSON text, as the service sent it.
    #[serde(serialize_with = "as_json")]
    pub value: Option<String>,
    /// Set where the group lies within one F&O company.
    pub company: Option<String>,
    pub returned: u64,
    pub total: u64,
    pub unchanged: u64,
    pub others_returned: u64,
    pub others_total: u64,
    #[serde(skip)]
    others_unchanged: u64,
    /// Too few rows to rule chance out.
    pub weak: bool,
    /// The edited row that the group refers to. Only the insights look for it.
    pub source: Option<SourceRow>,
    /// The table that the group's lookup points to, or a word to search for, while no tracker could show the source.
    #[serde(skip)]
    pub table_to_track: Option<String>,
    /// Whether that is a table's logical name, from the lookup itself.
    #[serde(skip)]
    pub(super) knows_its_table: bool,
    #[serde(skip)]
    shared: Option<SharedValue>,
    /// Each column and JSON token that a row of the group has.
    #[serde(skip)]
    conditions: Vec<(usize, String)>,
}

/// What a person would call the value that marks a group.
#[derive(Clone, Debug, PartialEq, Eq)]
struct SharedValue {
    column: String,
    value: Private,
    /// Set where other companies have the value too.
    company: Option<Private>,
}

impl SharedValue {
    /// "Payment terms = Net30 in usmf".
    fn in_words(&self, mask: &Mask) -> String {
        let within = self.company.as_ref().map(|company| format!(" in {}", mask.show(company)));
        format!("{} = {}{}", self.column, mask.show(&self.value), within.unwrap_or_default())
    }
}

fn as_json<S: Serializer>(token: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    let raw = token.as_deref().map(serde_json::from_str::<&RawValue>).transpose();
    raw.map_err(serde::ser::Error::custom)?.serialize(serializer)
}

impl Cascade {
    /// "likely cascade: Customer group = Gold".
    pub fn short(&self, mask: &Mask) -> String {
        let certainty = if self.weak { "possible" } else { "likely" };
        match &self.shared {
            Some(shared) => format!("{certainty} cascade: {}", shared.in_words(mask)),
            None => format!("{certainty} whole-table touch"),
        }
    }

    /// For a narrow list: "cascade? Customer group = Gold".
    pub(super) fn brief(&self) -> String {
        match &self.shared {
            Some(shared) => format!("cascade? {}", shared.in_words(&Mask::off())),
            None => self.short(&Mask::off()),
        }
    }

    /// The evidence, and what it suggests.
    pub fn sentence(&self, mask: &Mask) -> String {
        let share = format!("{} of {}", grouped(self.returned), count(self.total, "row"));
        let (evidence, cause) = match &self.shared {
            Some(shared) => (
                format!(
                    "{share} with {} came back; {} of {} did.{}",
                    shared.in_words(mask),
                    grouped(self.others_returned),
                    count(self.others_total, "other"),
                    if self.others_returned > 0 && self.others_unchanged == 0 {
                        " No row outside the group was unchanged."
                    } else {
                        ""
                    }
                ),
                "an edit to something that they share, such as a row of a joined table",
            ),
            None => (
                format!("{share} in the table came back, {} of them unchanged.", grouped(self.unchanged)),
                "a job that saved every row, or an edit to something that they all share",
            ),
        };
        match self.weak {
            true => format!("{evidence} That fits {cause}, but with so few rows it may be chance."),
            false => format!("{evidence} The likely cause is {cause}."),
        }
    }

    pub(super) fn holds(&self, row: Row<'_>) -> bool {
        self.conditions.iter().all(|(column, token)| row.cell(*column).value.json() == token)
    }

    /// The column and value that mark the group. `None` for a whole-table touch.
    pub(super) fn mark(&self) -> Option<(usize, Value<'_>)> {
        self.conditions().next()
    }

    /// That, and the company where it is needed.
    pub(super) fn conditions(&self) -> impl Iterator<Item = (usize, Value<'_>)> {
        self.conditions.iter().map(|(column, token)| (*column, Value::from_json(token)))
    }

    fn of_tally(history: &History, fetch: &Fetch, tally: Tally, table: Tally, weak: bool) -> Self {
        Self {
            table: history.tracker.name.clone(),
            fetch: fetch.number,
            column: None,
            value: None,
            company: None,
            returned: tally.returned(),
            total: tally.total(),
            unchanged: tally.unchanged,
            others_returned: table.returned().saturating_sub(tally.returned()),
            others_total: table.total().saturating_sub(tally.total()),
            others_unchanged: table.unchanged.saturating_sub(tally.unchanged),
            weak,
            source: None,
            table_to_track: None,
            knows_its_table: false,
            shared: None,
            conditions: Vec::new(),
        }
    }

    /// Adds what marks the group, going by one of its rows.
    fn naming(self, candidates: &CandidateGroups, group: &Group, row: Row<'_>, layout: &Layout) -> Self {
        let column = &layout.columns[group.column];
        let cell = row.cell(group.column);
        let company_column = layout.company_column().filter(|_| candidates.company_of(group).is_some());
        let company = company_column.and_then(|column| row.cell(column).value.text());
        // Only a value that other companies have too needs its company to say which rows are meant.
        let narrowing = company_column.filter(|_| group.is_within_company);
        let within = narrowing.and(company.as_ref()).map(|company| Private::new("Company", company));
        let conditions = std::iter::once(group.column).chain(narrowing);
        Self {
            column: Some(column.property.clone()),
            value: Some(cell.value.json().to_owned()),
            company: company.map(Into::into),
            knows_its_table: !cell.table.is_null(),
            table_to_track: match column.kind {
                ColumnType::Lookup => Some(cell.table.text().map_or_else(|| column.display_name.clone(), Into::into)),
                ColumnType::Text if !column.is_company() => Some(column.display_name.clone()),
                _ => None,
            },
            shared: Some(SharedValue {
                column: column.display_name.clone(),
                value: Private::of_cell(column, cell),
                company: within,
            }),
            conditions: conditions.map(|column| (column, row.cell(column).value.json().to_owned())).collect(),
            ..self
        }
    }
}
