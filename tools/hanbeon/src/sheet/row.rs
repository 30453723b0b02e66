//! One row's cells, read into values or into all that is wrong with them.

use std::collections::BTreeMap;

use super::{
    cells::{self, CrossMeans},
    column::SheetColumn,
};
use crate::causes::Cause;

/// The API takes 200 characters, of at most four bytes each.
const MAX_CELL_BYTES: usize = 1_000;

pub struct Row<C> {
    /// Where it begins in the file, from 1.
    pub line: usize,
    /// Trimmed, and only those with something in them.
    pub cells: BTreeMap<C, String>,
    pub(super) damage: Option<Damage<C>>,
}

/// Why a row's cells cannot be trusted to be the ones that were meant.
#[derive(Clone, Copy)]
pub(super) enum Damage<C> {
    /// Its cells may have slid into their neighbours' columns.
    TooWide,
    /// A cell has swallowed the rows below it.
    OpenQuote,
    /// `12,000` without quotes reads as 12, and a next cell of 000.
    SplitAmount(C),
}

impl<C: SheetColumn> Row<C> {
    /// The cell as a report shows it, whether or not it is valid.
    pub fn label(&self, column: C) -> String {
        self.cells.get(&column).map_or("", |cell| cells::text(cell)).to_owned()
    }

    /// What an X means in the columns of this row's file, if this row can say.
    pub fn cross_in(&self, column: C) -> Option<CrossMeans> {
        self.cells.get(&column).filter(|cell| cells::is_circle(cell)).map(|_| CrossMeans::No)
    }
}

pub struct CellReader<'a, C> {
    row: &'a Row<C>,
    problems: Vec<CellProblem<C>>,
}

struct CellProblem<C> {
    column: C,
    message: String,
}

impl<'a, C: SheetColumn> CellReader<'a, C> {
    pub fn new(row: &'a Row<C>) -> Self {
        Self { row, problems: Vec::new() }
    }

    /// `None` for an empty cell. A wrong one gives that too, so that the row's other problems are
    /// found as well; [`Self::finish`] then refuses the row.
    pub fn optional<T>(
        &mut self,
        column: C,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        let value = match self.row.cells.get(&column)? {
            cell if cell.len() > MAX_CELL_BYTES => Err(format!("is over {MAX_CELL_BYTES} bytes")),
            cell => read(cell),
        };
        value.map_err(|message| self.problems.push(CellProblem { column, message })).ok()
    }

    pub fn read<T: Default>(&mut self, column: C, read: impl Fn(&str) -> Result<T, String>) -> T {
        self.optional(column, read).unwrap_or_default()
    }

    pub fn finish(self) -> Result<(), Cause> {
        if let Some(damage) = self.row.damage {
            return Err(damage.cause());
        }
        let empty = C::required().filter(|column| !self.row.cells.contains_key(column));
        let empty = empty.map(C::name).collect::<Vec<_>>().join(", ");
        let empty = (!empty.is_empty()).then(|| format!("{empty}: must not be empty"));
        let wrong = self.problems.iter().map(|it| format!("{}: {}", it.column.name(), it.message));
        let message = wrong.chain(empty.clone()).collect::<Vec<_>>().join(". ");
        if message.is_empty() {
            return Ok(());
        }
        // The first column alone names the group, so that a file of junk makes only a few groups.
        let first_wrong = self.problems.first().map(|it| it.column.name().to_owned());
        Err(Cause::in_group(first_wrong.or(empty).unwrap_or_default(), message))
    }
}

impl<C: SheetColumn> Damage<C> {
    fn cause(self) -> Cause {
        match self {
            Self::TooWide => {
                Cause::new("it has more cells than the header; quote a value with a comma in it")
            }
            Self::OpenQuote => Cause::new(
                "a cell runs on into the next lines, which were not read; is a quote left open?",
            ),
            Self::SplitAmount(column) => Cause::new(&format!(
                "{}: it and the next cell could be one amount with a comma in it; quote such an \
                 amount, or write this one with its currency after it",
                column.name()
            )),
        }
    }
}
