//! Subscriptions: what callers ask of them, and the charges and bookings that follow.

mod advance;
mod audit;
mod commands;
pub(crate) mod plans;
mod start;

pub(crate) use advance::{advance, advance_by_id};
pub(crate) use audit::{Booking, Schedule, audit, sync};
pub use commands::SubscriptionOutcome;
pub(crate) use commands::{command, preview_plan, read};
pub use start::ImportMode;
pub(crate) use start::{import, sign_up};
