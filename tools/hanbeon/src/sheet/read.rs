//! Finds the table in a file that a spreadsheet saved.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::Read,
    path::Path,
};

use encoding_rs::Encoding;

use super::{
    column::SheetColumn,
    row::{Damage, Row},
};
use crate::{
    exit::{Exit, Result},
    terminal,
};

const MAX_MIB: u64 = 32;
const MAX_ROWS: usize = 200_000;
/// As many as a sheet in Excel has columns.
const MAX_CELLS_IN_ROW: usize = 16_384;
const MAX_LINE_KIB: usize = 256;
const MAX_TITLE_ROWS: usize = 100;
/// A title row may hold "Status" or "Plan", but hardly this many of the columns' names.
const FEWEST_NAMES_IN_HEADER: usize = 3;

/// Holds only the file's text, and parses the rows anew for each pass over them. Parsed rows take
/// hundreds of times the memory of a file of very short lines.
pub struct Sheet<C> {
    text: String,
    delimiter: u8,
    header: Record,
    positions: BTreeMap<C, usize>,
    pub row_count: usize,
    /// The columns that are not read: their titles, or their numbers if they have none.
    pub ignored: Vec<String>,
}

struct Record {
    line: usize,
    cells: Vec<String>,
}

pub fn encoding(label: &str) -> std::result::Result<&'static Encoding, &'static str> {
    let is_korean_windows = ["cp949", "ms949"].iter().any(|it| label.eq_ignore_ascii_case(it));
    Encoding::for_label_no_replacement(
        if is_korean_windows { "windows-949" } else { label }.as_bytes(),
    )
    .ok_or("must be an encoding, such as utf-8, cp949 or utf-16le")
}

pub fn read<C: SheetColumn>(path: &Path, encoding: &'static Encoding) -> Result<Sheet<C>> {
    let wrong = |problem: String| Exit::Usage.because(format!("{}: {problem}", path.display()));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            Exit::Failed.because(format!("{} cannot be read: {error}", path.display()))
        })?;
    if bytes.len() as u64 > MAX_MIB << 20 {
        return Err(wrong(format!("it is over {MAX_MIB} MiB; split it")));
    }
    let text =
        encoding.decode_without_bom_handling_and_without_replacement(&bytes).ok_or_else(|| {
            wrong(format!("it is not {} text", encoding.name()))
                .advise("Save it as \"CSV UTF-8\", or name its encoding, as in --encoding cp949.")
        })?;
    let sheet = Sheet::parse(&text).map_err(wrong)?;
    if !sheet.ignored.is_empty() {
        terminal::note(&format!("Ignoring the columns {}", sheet.ignored.join(", ")));
    }
    Ok(sheet)
}

impl<C: SheetColumn> Sheet<C> {
    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        let text = text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n");
        if let Some(index) = text.lines().position(|line| line.len() > MAX_LINE_KIB << 10) {
            return Err(format!("line {} is over {MAX_LINE_KIB} KiB", index + 1));
        }
        let (delimiter, header) = find_header::<C>(&text).ok_or_else(|| {
            let names: Vec<_> = C::required().map(C::name).collect();
            format!("it has no header row with the columns {}", names.join(", "))
        })?;
        let positions = positions(&header)?;
        let mut sheet =
            Self { text, delimiter, header, positions, row_count: 0, ignored: Vec::new() };
        sheet.survey()?;
        Ok(sheet)
    }

    /// Checks the limits before any row is sent, and finds what would be left unread.
    fn survey(&mut self) -> std::result::Result<(), String> {
        let (header, mut filled) = (&self.header, BTreeSet::new());
        for record in records(&self.text, self.delimiter) {
            let line = record.line;
            if record.cells.len() > MAX_CELLS_IN_ROW {
                return Err(format!("line {line} has over {MAX_CELLS_IN_ROW} cells"));
            }
            if line < header.line && C::is_like_a_row(&self.by_column(&record.cells)) {
                return Err(format!(
                    "line {line} looks like a row, but is above the header in line {}",
                    header.line
                ));
            }
            if self.is_data(&record) {
                self.row_count += 1;
                filled.extend((0..record.cells.len()).filter(|&it| !record.cells[it].is_empty()));
            }
            if self.row_count > MAX_ROWS {
                return Err(format!("it has over {MAX_ROWS} rows; split it"));
            }
        }
        if self.row_count == 0 {
            return Err(format!("it has no rows below the header in line {}", header.line));
        }
        let ignored = header.cells.iter().enumerate().filter_map(|(position, title)| {
            if title.is_empty() {
                return filled
                    .contains(&position)
                    .then(|| format!("number {} (no title)", position + 1));
            }
            C::titled(title).is_none().then(|| title.clone())
        });
        self.ignored = ignored.collect();
        Ok(())
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<C>> {
        let data = records(&self.text, self.delimiter).filter(|record| self.is_data(record));
        data.map(|Record { line, cells }| Row {
            line,
            cells: self.by_column(&cells),
            damage: self.damage(&cells),
        })
    }

    fn by_column(&self, cells: &[String]) -> BTreeMap<C, String> {
        let cell = |(&column, &position): (&C, &usize)| {
            Some((column, cells.get(position).filter(|cell| !cell.is_empty())?.clone()))
        };
        self.positions.iter().filter_map(cell).collect()
    }

    fn is_data(&self, record: &Record) -> bool {
        // Pasted exports and printed pages repeat the header.
        record.line > self.header.line
            && record.cells != self.header.cells
            && record.cells.iter().any(|cell| !cell.is_empty())
    }

    fn damage(&self, cells: &[String]) -> Option<Damage<C>> {
        if cells.iter().skip(self.header.cells.len()).any(|cell| !cell.is_empty()) {
            return Some(Damage::TooWide);
        }
        let mut read = self.positions.values().filter_map(|&position| cells.get(position));
        // A column that is not read may hold a note of several lines, but not a whole row.
        let is_row = |line: &str| line.split(char::from(self.delimiter)).count() >= C::FEWEST_CELLS;
        let is_open = read.any(|cell| cell.contains('\n'))
            || cells.iter().any(|cell| cell.lines().skip(1).any(is_row));
        let is_split = |(column, position): &(&C, &usize)| match cells.get(**position..) {
            Some([cell, next, ..]) => self.delimiter == b',' && column.could_run_on(cell, next),
            _ => false,
        };
        let split = self.positions.iter().find(is_split);
        is_open.then_some(Damage::OpenQuote).or(split.map(|(it, _)| Damage::SplitAmount(*it)))
    }
}

/// The delimiter is the one under which a row names the most columns.
fn find_header<C: SheetColumn>(text: &str) -> Option<(u8, Record)> {
    let declared =
        text.trim_start_matches('"').strip_prefix("sep=").and_then(|it| it.bytes().next());
    let candidates = declared.into_iter().chain(*b",;\t").filter_map(|delimiter| {
        let names = |record: &Record| record.cells.iter().filter_map(|it| C::titled(it)).count();
        let mut rows = records(text, delimiter).take(MAX_TITLE_ROWS);
        let header = rows.find(|record| names(record) >= FEWEST_NAMES_IN_HEADER)?;
        Some((names(&header), delimiter, header))
    });
    candidates.max_by_key(|(names, ..)| *names).map(|(_, delimiter, header)| (delimiter, header))
}

fn positions<C: SheetColumn>(header: &Record) -> std::result::Result<BTreeMap<C, usize>, String> {
    let (mut positions, line) = (BTreeMap::<_, usize>::new(), header.line);
    for (position, title) in header.cells.iter().enumerate() {
        let Some(column) = C::titled(title) else { continue };
        if let Some(earlier) = positions.insert(column, position) {
            let (earlier, name) = (&header.cells[earlier], column.name());
            return Err(format!(
                "in line {line}, both {earlier} and {title} mean {name}; rename one"
            ));
        }
    }
    let missing = C::required().filter(|column| !positions.contains_key(column));
    match missing.map(C::name).collect::<Vec<_>>().join(", ") {
        missing if missing.is_empty() => Ok(positions),
        missing => Err(format!("the header in line {line} lacks {missing}")),
    }
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Record> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.has_headers(false).flexible(true).delimiter(delimiter);
    // Reading text from memory, with rows of any length, cannot fail.
    reader.from_reader(text.as_bytes()).into_records().flatten().filter_map(move |record| {
        // A record's position is before the empty lines that the reader skipped.
        let position = record.position()?;
        let before = text.as_bytes().get(position.byte() as usize..)?;
        let line = position.line() as usize + before.iter().take_while(|it| **it == b'\n').count();
        Some(Record { line, cells: cells(&record, delimiter) })
    })
}

/// In `a, "b, c"` the space hides the quotes from the CSV reader, which splits the cell in two.
/// This joins such pieces again.
fn cells(record: &csv::StringRecord, delimiter: u8) -> Vec<String> {
    let is_open = |cell: &str| {
        cell.starts_with(' ')
            && cell.trim_start().starts_with('"')
            && !cell.trim_end().ends_with('"')
    };
    let mut cells = Vec::<String>::new();
    // One past the limit is enough to know that the row is over it.
    for piece in record.iter().take(MAX_CELLS_IN_ROW + 1) {
        match cells.last_mut() {
            Some(cell) if is_open(cell) => {
                cell.extend([delimiter.into()].into_iter().chain(piece.chars()))
            }
            _ => cells.push(piece.to_owned()),
        }
    }
    cells.iter().map(|cell| tidy(cell)).collect()
}

fn tidy(cell: &str) -> String {
    let is_blank = |c: char| c.is_whitespace() || matches!(c, '\u{200B}' | '\u{FEFF}');
    let trimmed = cell.trim_matches(is_blank);
    let quoted = trimmed.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    quoted.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed).trim_matches(is_blank).to_owned()
}
