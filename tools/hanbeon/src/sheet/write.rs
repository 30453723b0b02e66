//! Files that are safe to open in a spreadsheet.

use std::{fs, io, path::Path};

use hanbeon_client::spreadsheet;
use tempfile::NamedTempFile;

use crate::exit::{Exit, Result};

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
        spreadsheet::write(&mut file, titles, rows)?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().map_err(|error| {
        Exit::Failed.because(format!("{} cannot be written: {error}", path.display()))
    })
}
