//! Where the stack keeps its state: a directory, or nowhere.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};

#[derive(Clone, Default)]
pub(crate) struct Data(Option<Arc<Directory>>);

struct Directory {
    path: PathBuf,
    /// The system releases it when the process ends, however that happens.
    _lock: File,
}

impl Data {
    pub(crate) fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self(None)) };
        let lock = fs::create_dir_all(path).and_then(|()| File::create(path.join("lock")));
        let lock = lock.with_context(|| format!("--data: cannot write to {}", path.display()))?;
        lock.try_lock()
            .with_context(|| format!("--data: another stack uses {}", path.display()))?;
        Ok(Self(Some(Arc::new(Directory { path: path.to_owned(), _lock: lock }))))
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.as_ref().map(|directory| directory.path.join(name))
    }

    pub(crate) fn is_kept(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes);
        self.read(name)?
            .map(parse)
            .transpose()
            .with_context(|| format!("--data: {name} is damaged"))
    }

    /// By a rename, so that `kill -9` leaves the old file or the new one.
    pub(crate) fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let Some(path) = self.path(name) else { return Ok(()) };
        let draft = path.with_extension("new");
        fs::write(&draft, serde_json::to_vec(value)?)?;
        Ok(fs::rename(draft, path)?)
    }

    /// Leaves out a line that a kill cut short: its sender got no answer, and sent it again.
    pub(crate) fn load_lines<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        let bytes = self.read(name)?.unwrap_or_default();
        let lines = bytes.split(|&byte| byte == b'\n');
        Ok(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    /// The line break comes first, so that a line cut short does not take the next with it.
    pub(crate) fn append_line(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let Some(path) = self.path(name) else { return Ok(()) };
        let line = format!("\n{}", serde_json::to_string(value)?);
        Ok(File::options().create(true).append(true).open(path)?.write_all(line.as_bytes())?)
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match self.path(name).map(fs::read) {
            Some(Err(error)) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.transpose().with_context(|| format!("--data: cannot read {name}")),
        }
    }
}
