//! What the explorer's parts are told about where the user is, and what their tasks tell it back.

use std::sync::Arc;

use itertools::Itertools;

use super::changes::{Changes, SelectedChange};
use super::selection::Selection;
use super::session::OpenSession;
use crate::model::{History, TrackerId};
use crate::query::Field;
use crate::tui::screens::findings;
use crate::tui::screens::list::{self, RowList};
use crate::workspace::Event;

#[derive(Clone, Copy)]
pub struct Current<'a> {
    pub session: &'a OpenSession,
    pub selection: &'a Selection,
    pub list: &'a RowList<Changes>,
}

impl<'a> Current<'a> {
    pub fn row(self) -> Option<&'a SelectedChange> {
        self.list.selected().map(|selected| &selected.row)
    }

    /// The selected table, or among several that of the selected row.
    pub fn table(self) -> Option<&'a Arc<History>> {
        let selected = self.selection.histories(&self.session.tables).exactly_one().ok();
        selected.or_else(|| self.session.tables.get(self.row()?.history.tracker.id))
    }

    /// Whether the Tables or the Fetches pane has the keyboard.
    pub fn is_beside_list(self) -> bool {
        !matches!(self.list.focus, list::LIST | list::DETAIL)
    }

    pub fn lacks_table(self) -> Option<&'static str> {
        self.table().is_none().then_some("no table is selected, and Tab goes to them")
    }

    /// The selected fetch, or in a list of many that of the selected row, or else the latest.
    pub fn fetch_number(self) -> Option<u32> {
        let latest = || self.selection.histories(&self.session.tables).filter_map(|it| Some(it.latest()?.number)).max();
        self.selection.period.number().or(self.row().map(|row| row.change.fetch)).or_else(latest)
    }
}

pub enum Reply {
    List(list::Reply<Field>),
    Workspace(Event),
    SignInEnded,
    Visit(Selection),
    FromFindings(findings::Next),
    Added(Vec<TrackerId>),
    NightWatch,
    Experimented { added: Vec<TrackerId>, what_to_expect: String, note: String },
}

impl From<list::Reply<Field>> for Reply {
    fn from(reply: list::Reply<Field>) -> Self {
        Self::List(reply)
    }
}
