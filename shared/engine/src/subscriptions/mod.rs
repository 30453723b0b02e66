//! Subscriptions: what callers ask of them, and the charges and bookings that follow.

mod advance;
mod archive;
mod audit;
pub(crate) mod billing_keys;
mod commands;
pub(crate) mod coupons;
mod entries;
pub(crate) mod plans;
mod start;

pub(crate) use advance::{advance, advance_by_id};
pub(crate) use archive::with_all_charges;
pub(crate) use audit::{Booking, Schedule, audit, sync};
pub use commands::SubscriptionOutcome;
pub(crate) use commands::{command, preview_cancellation, preview_change, preview_plan, read};
pub use start::ImportMode;
pub(crate) use start::{import, sign_up};
