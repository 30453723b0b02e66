//! Each measure starts a world of its own, and returns one table.

pub mod conflicts;
pub mod cost;
pub mod kills;
pub mod latency;
pub mod memory;
pub mod reports;
pub mod subscriptions;
pub mod sweep;
pub mod workers;
