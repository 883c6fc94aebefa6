//! The pieces that screens are built from.

mod canvas;
mod cursor;
mod field;
mod picker;

pub use canvas::{Canvas, Hits, Target, cell, cell_width, wrapped};
pub use cursor::{Cursor, Motion};
pub use field::Field;
pub use picker::Picker;
