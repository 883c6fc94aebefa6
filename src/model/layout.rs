//! Which columns a tracker fetches, and which of them decide its verdicts.

use std::borrow::Cow;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Column, ColumnSet, Row, Table, TableKind};

/// A table and its fetched columns, in the order in which rows store them. The key is not among them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub table: Table,
    pub columns: Vec<Column>,
}

impl Layout {
    pub fn position(&self, logical_name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.logical_name == logical_name)
    }

    pub fn name_column(&self) -> Option<usize> {
        self.position(self.table.primary_name.as_deref()?)
    }

    /// The other half of an elastic row's identity.
    pub fn partition_column(&self) -> Option<usize> {
        self.position("partitionid").filter(|_| self.table.kind == TableKind::Elastic)
    }

    pub fn company_column(&self) -> Option<usize> {
        self.columns.iter().position(Column::is_company)
    }

    pub fn name_of<'a>(&self, row: Row<'a>) -> Option<Cow<'a, str>> {
        row.cell(self.name_column()?).value.text()
    }

    pub fn partition_of<'a>(&self, row: Row<'a>) -> Option<Cow<'a, str>> {
        row.cell(self.partition_column()?).value.text()
    }

    pub fn version_of(&self, row: Row<'_>) -> Option<u64> {
        row.cell(self.position("versionnumber")?).value.text()?.parse().ok()
    }

    /// The value of `$select`.
    pub fn select(&self) -> String {
        let fetched = self.columns.iter().filter(|column| !column.dropped);
        std::iter::once(&self.table.key).chain(fetched.map(|column| &column.property)).join(",")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Compared,
    Ignored,
    Off,
}

/// A role for each of a table's columns, on the way to a [`Layout`].
#[derive(Clone, Debug)]
pub struct Selection {
    pub table: Table,
    /// Always fetched, and never compared.
    key: Option<Column>,
    columns: Vec<(Column, Role)>,
}

impl Selection {
    /// Starts with only the columns that are always fetched.
    pub fn new(table: Table, columns: Vec<Column>) -> Self {
        let mut selection = Self::bare(table, columns);
        for index in 0..selection.columns.len() {
            selection.set(index, Role::Off);
        }
        selection
    }

    /// Starts with no column at all, for a delta link that dictates its own.
    pub fn bare(table: Table, columns: Vec<Column>) -> Self {
        let (mut key, columns): (Vec<_>, Vec<_>) = columns.into_iter().partition(|it| it.logical_name == table.key);
        Self { key: key.pop(), columns: columns.into_iter().map(|column| (column, Role::Off)).collect(), table }
    }

    /// Every column of the table, the key too.
    pub fn all_columns(&self) -> Vec<Column> {
        self.columns().iter().map(|(column, _)| column).chain(self.key()).cloned().collect()
    }

    pub fn key(&self) -> Option<&Column> {
        self.key.as_ref()
    }

    pub fn columns(&self) -> &[(Column, Role)] {
        &self.columns
    }

    pub fn position(&self, logical_name: &str) -> Option<usize> {
        self.columns.iter().position(|(column, _)| column.logical_name == logical_name)
    }

    /// `None` for the key, which has no role.
    pub fn role_of(&self, column: &Column) -> Option<Role> {
        Some(self.columns[self.position(&column.logical_name)?].1)
    }

    pub fn is_always_fetched(&self, column: &Column) -> bool {
        column.is_bookkeeping()
            || self.table.primary_name.as_ref() == Some(&column.logical_name)
            || (self.table.kind == TableKind::Elastic && column.logical_name == "partitionid")
    }

    pub fn set(&mut self, index: usize, role: Role) {
        let stays = role == Role::Off && self.is_always_fetched(&self.columns[index].0);
        self.columns[index].1 = if stays { Role::Ignored } else { role };
    }

    /// Compares a column that the user listed, unless it is one that every write changes.
    pub fn choose(&mut self, index: usize) {
        self.set(index, if self.columns[index].0.is_bookkeeping() { Role::Ignored } else { Role::Compared });
    }

    pub fn choose_listed(&mut self, listed: &[&Column]) {
        for column in listed {
            if let Some(index) = self.position(&column.logical_name) {
                self.choose(index);
            }
        }
    }

    pub fn choose_all(&mut self) {
        for index in 0..self.columns.len() {
            if self.columns[index].0.is_among_all() {
                self.choose(index);
            }
        }
    }

    pub fn ignore_the_compared(&mut self) {
        for (_, role) in self.columns.iter_mut().filter(|(_, role)| *role == Role::Compared) {
            *role = Role::Ignored;
        }
    }

    pub fn ignore_the_rest(&mut self) {
        for (column, role) in &mut self.columns {
            if *role == Role::Off && column.is_among_all() {
                *role = Role::Ignored;
            }
        }
    }

    /// Gives the columns the roles that they have in another tracker. Returns the names that this table lacks.
    pub fn copy_roles(&mut self, layout: &Layout, compared: &ColumnSet) -> Vec<String> {
        let mut lacking = Vec::new();
        for (position, column) in layout.columns.iter().enumerate() {
            match self.position(&column.logical_name) {
                Some(index) if compared.contains(position) => self.set(index, Role::Compared),
                Some(index) => self.set(index, Role::Ignored),
                None => lacking.push(column.logical_name.clone()),
            }
        }
        lacking
    }

    pub fn has_every_column(&self) -> bool {
        self.columns.iter().all(|(column, role)| *role != Role::Off || !column.is_among_all())
    }

    pub fn count(&self, wanted: Role) -> usize {
        self.columns.iter().filter(|(_, role)| *role == wanted).count()
    }

    /// The layout, and its compared columns.
    pub fn finish(&self) -> (Layout, ColumnSet) {
        let fetched = self.columns.iter().filter(|(_, role)| *role != Role::Off).collect_vec();
        let mut compared = ColumnSet::empty(fetched.len());
        for (position, (_, role)) in fetched.iter().enumerate() {
            compared.set(position, *role == Role::Compared);
        }
        let columns = fetched.into_iter().map(|(column, _)| column.clone()).collect();
        (Layout { table: self.table.clone(), columns }, compared)
    }
}
