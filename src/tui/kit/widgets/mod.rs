//! The pieces that screens are built from.

mod canvas;
mod cursor;
mod field;
mod grid;
mod picker;

pub use canvas::{Canvas, Hint, Hits, Pane, Target, cell, cell_width, clipped, wrapped};
pub use cursor::{Cursor, Motion};
pub use field::Field;
pub use grid::{Grid, GridCell, GridColumn, Sizing, Tone};
pub use picker::Picker;
