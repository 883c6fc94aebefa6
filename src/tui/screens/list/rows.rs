//! Keeping the rows, and the text of those on screen, in step with what the user asked for.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::source::{Order, RowSource, Rows, Selected};
use crate::filter::Filter;
use crate::query::Names;
use crate::tui::kit::{GridCell, Latest, Ui};

const TEXTS_KEPT: usize = 2000;

pub type KeyOf<S> = <<S as RowSource>::Rows as Rows>::Key;
pub type SelectedOf<S> = Selected<<<S as RowSource>::Rows as Rows>::Row>;

#[derive(Clone, PartialEq)]
struct Request<S: RowSource> {
    source: S,
    filter: Filter,
    order: Option<Order<S::Field>>,
}

#[derive(PartialEq)]
struct TextRequest {
    generation: u64,
    rows: Vec<usize>,
    selected: usize,
}

struct Texts<S: RowSource> {
    cells: Vec<Vec<GridCell>>,
    selected: SelectedOf<S>,
}

/// The last rows stay until the next have been read, so that nothing flickers.
pub struct LoadedRows<S: RowSource> {
    pub rows: Option<Arc<S::Rows>>,
    /// What `rows` are the whole answer to.
    answered: Option<Request<S>>,
    /// Of the last rows that were read to their end.
    filtered_by: Filter,
    is_loading: bool,
    /// Counts the times that `rows` was replaced.
    pub serial: u64,
    /// Text from an earlier generation is shown, and read again.
    generation: u64,
    cells: HashMap<usize, (u64, Vec<GridCell>)>,
    selected: Option<(u64, usize, SelectedOf<S>)>,
    row_load: Latest<Request<S>, S::Rows>,
    first_load: Latest<Request<S>, Option<S::Rows>>,
    text_load: Latest<TextRequest, Texts<S>>,
}

impl<S: RowSource> LoadedRows<S> {
    pub fn new() -> Self {
        Self {
            rows: None,
            answered: None,
            filtered_by: Filter::default(),
            is_loading: false,
            serial: 0,
            generation: 0,
            cells: HashMap::new(),
            selected: None,
            row_load: Latest::urgent(),
            first_load: Latest::default(),
            text_load: Latest::urgent(),
        }
    }

    pub fn len(&self) -> usize {
        self.rows.as_ref().map_or(0, |rows| rows.len())
    }

    pub fn is_loading(&self) -> bool {
        self.is_loading
    }

    pub fn cells(&self, index: usize) -> Option<&[GridCell]> {
        self.cells.get(&index).map(|(_, cells)| cells.as_slice())
    }

    pub fn selected(&self, index: usize) -> Option<&SelectedOf<S>> {
        self.selected.as_ref().filter(|(_, read, _)| *read == index).map(|(.., selected)| selected)
    }

    pub fn reread_text(&mut self) {
        self.generation += 1;
    }

    pub fn forget_text(&mut self) {
        self.reread_text();
        self.cells.clear();
        self.selected = None;
    }

    /// Returns whether there are new rows.
    pub fn load_rows(&mut self, ui: &Ui, source: &S, filter: &Filter, order: Option<&Order<S::Field>>) -> bool {
        let request = Request { source: source.clone(), filter: filter.clone(), order: order.cloned() };
        let asked = request.clone();
        let select = move |cancel: &_| asked.source.select(&asked.filter, asked.order.as_ref(), cancel);
        // Giving up a filter that has shown nothing yet leads back to the rows that are still here.
        let is_answered = self.answered.as_ref() == Some(&request);
        let all = self.row_load.request(ui, (!is_answered).then(|| request.clone()), select);
        self.is_loading = !is_answered && self.row_load.is_running();
        let answered = all.is_some().then(|| request.clone());
        if all.is_some() {
            self.filtered_by = filter.clone();
        }
        // Rows that are only read again, as after a fetch, must not shrink meanwhile.
        let wants_first = self.is_loading() && order.is_none() && !filter.is_empty() && *filter != self.filtered_by;
        let key = wants_first.then(|| request.clone());
        let first =
            self.first_load.request(ui, key, move |cancel| request.source.first_matches(&request.filter, cancel));
        let Some(rows) = all.or(first.flatten().filter(|rows| rows.len() > 0)) else { return false };
        self.rows = Some(Arc::new(rows));
        self.answered = answered;
        self.serial += 1;
        self.forget_text();
        true
    }

    /// Returns whether the selected row has just been read.
    pub fn load_text(
        &mut self,
        ui: &Ui,
        on_screen: Range<usize>,
        index: usize,
        fields: &[S::Field],
        names: Names,
    ) -> bool {
        let Some(rows) = self.rows.clone() else { return false };
        let generation = self.generation;
        let lacking =
            on_screen.filter(|row| self.cells.get(row).is_none_or(|(read, _)| *read != generation)).collect_vec();
        let has_selected = self.selected.as_ref().is_some_and(|it| it.0 == generation && it.1 == index);
        let is_needed = index < rows.len() && !(lacking.is_empty() && has_selected);
        let request = is_needed.then(|| TextRequest { generation, rows: lacking.clone(), selected: index });
        let wanted = lacking.clone();
        let fields = fields.to_vec();
        let read = move |_: &_| {
            Ok(Texts { cells: rows.cells(&wanted, &fields, names)?, selected: rows.selected(index, &fields, names)? })
        };
        let Some(texts) = self.text_load.request(ui, request, read) else { return false };
        if self.cells.len() > TEXTS_KEPT {
            self.cells.retain(|row, _| row.abs_diff(index) < TEXTS_KEPT / 4);
        }
        self.cells.extend(lacking.into_iter().zip(texts.cells).map(|(row, cells)| (row, (generation, cells))));
        self.selected = Some((generation, index, texts.selected));
        true
    }
}
