//! What a warm process remembers. All of it only saves calls, and may be lost at any time.

use std::collections::BTreeMap;

use hanbeon_domain::limit::Slices;
use jiff::Timestamp;

use crate::ports::Key;

#[derive(Default)]
pub(crate) struct Memory {
    /// Merchants' limits, by row. A stale one does no harm, since a refund's commit checks the
    /// version of that row or of a slice's permit.
    pub limits: BTreeMap<Key, KnownLimit>,
    /// The emergency mails of the last hour, by their first line.
    pub emergencies: Vec<(Timestamp, String)>,
    pub throttle: Option<Throttle>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct KnownLimit {
    /// `None` means the stack's default.
    pub daily: Option<i64>,
    pub slices: Option<Slices>,
    /// `None` if the merchant has no row.
    pub version: Option<u64>,
}

/// PortOne has asked for fewer calls, so background work takes turns for a while.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Throttle {
    /// How many waves of 429s there have been.
    pub waves: u32,
    pub last_at: Timestamp,
    pub next_turn_at: Timestamp,
}
