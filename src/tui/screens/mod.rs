//! The screens around the explorer. Each holds its state, its actions and its drawing.

mod columns;
mod connect;
mod connect_form;
mod home;
mod insights;
mod session_files;
mod tables;

pub use columns::ColumnPicker;
pub use connect_form::Connect;
pub use home::HomeList;
pub use insights::InsightsView;
pub use session_files::typed_path;
pub use tables::TablePicker;
