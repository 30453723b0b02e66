//! What the reader must know about the columns of one kind of file.

use std::{collections::BTreeMap, hash::Hash};

use unicode_normalization::UnicodeNormalization;

pub trait SheetColumn: Copy + Ord + Hash + 'static {
    /// Every column, and the names that it goes by. The first is the one that messages use.
    const NAMES: &[(Self, &[&str])];
    /// A line with fewer cells cannot be a row.
    const FEWEST_CELLS: usize;

    /// The header must have it, and every row must fill it.
    fn is_required(self) -> bool;

    /// Tells a row that was sorted above the header from a title.
    fn is_like_a_row(cells: &BTreeMap<Self, String>) -> bool;

    /// Whether its cell and the next could be one value, cut in two at a comma.
    fn could_run_on(self, _cell: &str, _next: &str) -> bool {
        false
    }

    fn required() -> impl Iterator<Item = Self> {
        Self::NAMES.iter().map(|(column, _)| *column).filter(|column| column.is_required())
    }

    /// The column with this title, whatever its letter case, spaces and punctuation.
    fn titled(title: &str) -> Option<Self> {
        let letters: String = title.nfc().filter(|c| c.is_alphanumeric()).collect();
        let has_name =
            |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(&letters));
        Self::NAMES.iter().find(|(_, names)| has_name(names)).map(|(column, _)| *column)
    }

    fn name(self) -> &'static str {
        let entry = Self::NAMES.iter().find(|(column, _)| *column == self);
        entry.expect("every column has a name").1[0]
    }
}
