//! CSV files that come from a spreadsheet, or go to one.

pub mod cells;
mod column;
mod read;
mod repeats;
mod row;
pub mod write;

pub use column::SheetColumn;
pub use read::{Sheet, encoding, read};
pub use repeats::Repeats;
pub use row::{CellReader, Row};
