//! The screens, and the steps that several of them share. Each screen holds its state, its keys and its drawing.

mod access;
mod after_picking;
mod baselines;
mod columns;
mod connect;
mod coverage;
mod demo;
mod explorer;
mod export;
mod findings;
mod home;

mod journeys;
mod list;
mod night_watch;
mod paths;
mod reconcile;
mod session_files;
mod starting;
mod tables;

pub use home::{Home, Start};

use super::kit::{Binding, Screen};

/// Each screen's keys, under its name in the manual.
pub fn keys() -> Vec<(&'static str, Vec<Binding<()>>)> {
    vec![
        keys_of::<Home>("Home"),
        keys_of::<connect::Connect>("Connect"),
        keys_of::<tables::TablePicker>("Tables"),
        keys_of::<columns::ColumnPicker>("Columns"),
        keys_of::<explorer::Explorer>("Explorer"),
        keys_of::<coverage::CoverageView>("Coverage"),
        keys_of::<list::CountsView>("Counts"),
        keys_of::<findings::FindingsView>("Findings"),
        keys_of::<reconcile::MismatchesView>("Mismatches"),
    ]
}

fn keys_of<S: Screen>(name: &'static str) -> (&'static str, Vec<Binding<()>>) {
    (name, S::keys().into_iter().map(|binding| binding.map(drop)).collect())
}
