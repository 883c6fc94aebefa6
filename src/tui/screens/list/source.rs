//! What a kind of row must offer to be shown in the list.

use tokio_util::sync::CancellationToken;

use super::counts::Groups;
use super::detail::RowDetail;
use crate::filter::{Condition, Filter, FilterError};
use crate::problem::Problem;
use crate::query::{Completion, Names};
use crate::tui::kit::{GridCell, GridColumn};

#[derive(Clone, PartialEq)]
pub struct Order<F> {
    pub field: F,
    pub descending: bool,
}

/// The rows before any filter. The list reads them again when it is given a source that is not equal to the last.
/// Methods that return a `Problem` run off the loop.
pub trait RowSource: Clone + PartialEq + Send + 'static {
    /// What can be a column, and be sorted and counted by.
    type Field: Clone + PartialEq + Send + 'static;
    type Rows: Rows<Field = Self::Field>;

    fn default_fields(&self) -> Vec<Self::Field>;
    fn all_fields(&self) -> Vec<Self::Field>;
    fn column(&self, field: &Self::Field, names: Names) -> GridColumn;
    fn check(&self, filter: &Filter) -> Result<(), FilterError>;
    fn complete(&self, text: &str, caret: usize, cancel: &CancellationToken) -> Result<Completion, Problem>;

    fn select(
        &self,
        filter: &Filter,
        order: Option<&Order<Self::Field>>,
        cancel: &CancellationToken,
    ) -> Result<Self::Rows, Problem>;

    /// The matches among the first of very many rows, to show while [`RowSource::select`] reads the rest.
    fn first_matches(&self, _filter: &Filter, _cancel: &CancellationToken) -> Result<Option<Self::Rows>, Problem> {
        Ok(None)
    }

    fn count(
        &self,
        filter: &Filter,
        fields: &[Self::Field],
        names: Names,
        cancel: &CancellationToken,
    ) -> Result<Groups, Problem>;
}

/// The rows that a filter leaves, in order. They should hold no text, since there can be millions.
pub trait Rows: Send + Sync + 'static {
    type Field;
    /// Finds a row again after the list has changed.
    type Key: Clone + PartialEq + Send + 'static;
    /// What the screen around the list needs to know of the selected row.
    type Row: Send + 'static;

    fn len(&self) -> usize;
    fn key(&self, index: usize) -> Self::Key;
    fn position(&self, key: &Self::Key) -> Option<usize>;

    /// For each row, one cell for each field.
    fn cells(&self, rows: &[usize], fields: &[Self::Field], names: Names) -> Result<Vec<Vec<GridCell>>, Problem>;

    fn selected(&self, index: usize, fields: &[Self::Field], names: Names) -> Result<Selected<Self::Row>, Problem>;
}

pub struct Selected<R> {
    pub row: R,
    pub detail: RowDetail,
    /// For each field, what keeps the rows that are like this one in it.
    pub conditions: Vec<Option<Condition>>,
}
