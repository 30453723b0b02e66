//! What comes of a run, or of many.

use std::{collections::BTreeMap, fmt};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    /// The invariant or rule, and what it demands.
    pub check: &'static str,
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.check, self.detail)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Report {
    pub violations: Vec<Violation>,
    pub tally: Tally,
    /// The same for two runs only if their tasks ran at the same times and in the same order.
    pub digest: u64,
    /// Empty unless it was asked for.
    pub trace: Vec<String>,
}

/// How often each path was taken.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tally(BTreeMap<String, u64>);

/// The most that the count of one path may be, as a share of another's.
struct Ceiling {
    part: &'static str,
    whole: &'static str,
    percent: u64,
}

/// An engine that gave up on everything would break no invariant, so each way of giving up is capped.
const CEILINGS: [Ceiling; 3] = [
    Ceiling { part: "cancel history NEEDS_REVIEW", whole: "cancel history ACCEPTED", percent: 8 },
    Ceiling { part: "cancel ended Failed", whole: "cancel history ACCEPTED", percent: 40 },
    Ceiling { part: "charge refunded as not owed", whole: "charge paid", percent: 8 },
];

/// Starts the paths that a run counts once at most.
const FEATURE: &str = "seeds with ";

impl Tally {
    /// Notes that this run has used a feature, however often.
    pub fn note_feature(&mut self, name: &str) {
        self.0.insert(format!("{FEATURE}{name}"), 1);
    }

    /// Each feature, with the number of runs that used it.
    pub fn features(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().filter_map(|(path, count)| Some((path.strip_prefix(FEATURE)?, *count)))
    }

    pub fn count(&mut self, path: impl Into<String>) {
        *self.0.entry(path.into()).or_default() += 1;
    }

    pub fn get(&self, path: &str) -> u64 {
        self.0.get(path).copied().unwrap_or(0)
    }

    pub fn add(&mut self, other: Self) {
        for (path, count) in other.0 {
            *self.0.entry(path).or_default() += count;
        }
    }

    /// The ceilings that are passed. It takes a few hundred seeds for the shares to be steady.
    pub fn excesses(&self) -> Vec<Violation> {
        let excess = |Ceiling { part, whole, percent }| {
            let (count, of) = (self.get(part), self.get(whole));
            let detail = format!("{part}: {count} of {of}, which is over {percent}%");
            (count * 100 > of * percent)
                .then_some(Violation { check: "I8 gives up rarely", detail })
        };
        CEILINGS.into_iter().filter_map(excess).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(path, count)| writeln!(formatter, "{count:>10}  {path}"))
    }
}
