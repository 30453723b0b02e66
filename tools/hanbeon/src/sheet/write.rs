//! Files that are safe to open in a spreadsheet.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use tempfile::NamedTempFile;

use crate::{
    exit::{Exit, Result},
    terminal::printable,
};

/// Without it, Excel reads the file in the system's code page.
const BOM: &str = "\u{FEFF}";
/// Excel shows a longer number as 1.23E+11, and saves it so.
const LONGEST_PLAIN_NUMBER: usize = 11;

/// A rename would put a file in the place of a link or a device.
pub fn require_plain_file(path: &Path) -> Result<()> {
    if path == Path::new("-") || fs::symlink_metadata(path).is_ok_and(|it| !it.is_file()) {
        return Err(
            Exit::Usage.because(format!("--output: {} is not a plain file", path.display()))
        );
    }
    Ok(())
}

/// Writes a temporary file and renames it, so that a failure leaves an older file as it was.
pub fn replace<const N: usize>(
    path: &Path,
    titles: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(Path::new("")))?;
        file.write_all(BOM.as_bytes())?;
        let mut csv = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(file);
        csv.write_record(titles)?;
        for row in rows {
            csv.write_record(row)?;
        }
        let file = csv.into_inner().map_err(csv::IntoInnerError::into_error)?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().map_err(|error| {
        Exit::Failed.because(format!("{} cannot be written: {error}", path.display()))
    })
}

/// Puts an apostrophe before what a spreadsheet would run as a formula, or round as a number.
/// In some regions Excel splits at semicolons, so a cell can also begin after each of those.
pub fn text_cell(text: &str) -> String {
    let guard = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        if is_formula { format!("'{part}") } else { part.to_owned() }
    };
    let is_number = text.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok();
    let survives = text.len() <= LONGEST_PLAIN_NUMBER
        && text.parse().is_ok_and(|number: u64| number.to_string() == text);
    if is_number && !survives {
        return format!("'{text}");
    }
    printable(text).split(';').map(guard).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let cases = [
            ("=1+1", "'=1+1"),
            ("\t@SUM(A1)", "' @SUM(A1)"),
            ("-2+3", "'-2+3"),
            ("＝1", "'＝1"),
            ("a;+1;\"=2", "a;'+1;'\"=2"),
            ("a\r\n=1", "a  =1"),
            ("00123", "'00123"),
            ("202611010001234567", "'202611010001234567"),
            ("12e3", "'12e3"),
            ("12345", "12345"),
            ("단순 변심 - 1+1", "단순 변심 - 1+1"),
        ];
        for (text, cell) in cases {
            assert_eq!(text_cell(text), cell);
        }
    }
}
