//! Jobs that bring all of an earlier release's payments up to date, over as many sweeps as that takes.

pub(super) mod failures;
pub(super) mod journal;
mod walk;
