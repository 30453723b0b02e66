//! Rows that share a value which should be one row's alone.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use hanbeon_domain::text::truncate;

use super::cells::MAX_QUOTED_BYTES;
use crate::causes::Cause;

/// The rows that hold each value.
pub struct Repeats {
    /// What messages call the value.
    name: &'static str,
    holders: HashMap<String, Holders>,
}

struct Holders {
    first_line: usize,
    first_content: u64,
    /// The first line whose content is not that of `first_line`.
    differing_line: Option<usize>,
}

impl Repeats {
    pub fn of(name: &'static str) -> Self {
        Self { name, holders: HashMap::new() }
    }

    pub fn record(&mut self, value: &str, line: usize, content: &impl Hash) {
        let content = hash(content);
        let first = Holders { first_line: line, first_content: content, differing_line: None };
        let holders = self.holders.entry(value.to_owned()).or_insert(first);
        if content != holders.first_content {
            holders.differing_line.get_or_insert(line);
        }
    }

    /// Of rows that agree in everything, the first goes on. Of rows that differ, none does, since
    /// nothing says which is right.
    pub fn check(&self, value: &str, line: usize, content: &impl Hash) -> Result<(), Cause> {
        let Some(holders) = self.holders.get(value) else { return Ok(()) };
        let (other, how) = match holders.differing_line {
            None if line == holders.first_line => return Ok(()),
            None => (holders.first_line, "which this row repeats"),
            Some(line) if hash(content) == holders.first_content => (line, "with other content"),
            Some(_) => (holders.first_line, "with other content"),
        };
        let (name, value) = (self.name, truncate(value, MAX_QUOTED_BYTES));
        let message = format!("{name}: {value} is also in line {other}, {how}");
        Err(Cause::in_group(format!("{name} {how}"), message))
    }
}

fn hash(content: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    hasher.finish()
}
