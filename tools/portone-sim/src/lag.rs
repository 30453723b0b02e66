//! Records whose lookups can trail their writes.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Quirks;

#[derive(Clone, Copy)]
pub(crate) enum Lookup {
    Single,
    List,
}

/// A record, with those of its earlier states that a lookup may still show.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Lagged<T> {
    latest: Version<T>,
    earlier: Vec<Version<T>>,
}

/// A write keeps the lag of its own time, so raising the lag never hides what was already shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Version<T> {
    state: T,
    written_at: Timestamp,
    get_lag: u32,
    list_lag: u32,
}

impl<T> Version<T> {
    fn new(state: T, now: Timestamp, quirks: &Quirks) -> Self {
        let (get_lag, list_lag) = (quirks.get_lag_seconds, quirks.list_lag_seconds);
        Self { state, written_at: now, get_lag, list_lag }
    }

    fn shows(&self, lookup: Lookup, now: Timestamp) -> bool {
        let lag = match lookup {
            Lookup::Single => self.get_lag,
            Lookup::List => self.list_lag,
        };
        now.duration_since(self.written_at) >= SignedDuration::from_secs(lag.into())
    }

    fn shows_everywhere(&self, now: Timestamp) -> bool {
        self.shows(Lookup::Single, now) && self.shows(Lookup::List, now)
    }
}

impl<T> Lagged<T> {
    pub fn new(state: T, now: Timestamp, quirks: &Quirks) -> Self {
        Self { latest: Version::new(state, now, quirks), earlier: Vec::new() }
    }

    pub fn latest(&self) -> &T {
        &self.latest.state
    }

    pub fn seen_by(&self, lookup: Lookup, now: Timestamp) -> Option<&T> {
        let mut newest_first = std::iter::once(&self.latest).chain(self.earlier.iter().rev());
        newest_first.find(|version| version.shows(lookup, now)).map(|version| &version.state)
    }

    pub fn write(&mut self, state: T, now: Timestamp, quirks: &Quirks) {
        let replaced = std::mem::replace(&mut self.latest, Version::new(state, now, quirks));
        self.earlier.push(replaced);
        if self.latest.shows_everywhere(now) {
            self.earlier.clear();
        } else if let Some(shown) = self.earlier.iter().rposition(|v| v.shows_everywhere(now)) {
            self.earlier.drain(..shown);
        }
    }

    /// Lets lookups catch up when the lag is lowered.
    pub fn limit_lag(&mut self, quirks: &Quirks) {
        for version in self.earlier.iter_mut().chain([&mut self.latest]) {
            version.get_lag = version.get_lag.min(quirks.get_lag_seconds);
            version.list_lag = version.list_lag.min(quirks.list_lag_seconds);
        }
    }
}
