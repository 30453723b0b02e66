//! Jobs that bring all of an earlier release's records up to date, over as many sweeps as that takes.

pub(super) mod failures;
pub(super) mod journal;
mod walk;
