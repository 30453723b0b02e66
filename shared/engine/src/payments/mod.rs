//! Payments: registering, refunding and syncing them.

mod advance;
mod archive;
pub(crate) mod limits;
mod preview;
mod refund;
mod registration;
mod review;
mod subscription;
mod update;
mod views;
mod withdraw;

pub(crate) use advance::{advance, leave_to_sweeper};
pub use preview::PreviewOutcome;
pub(crate) use preview::preview;
pub use refund::CancelOutcome;
pub(crate) use refund::refund;
pub(crate) use registration::register;
pub(crate) use review::settle_review;
pub(crate) use subscription::{recall_charge, refunds_of};
pub(crate) use views::{read, read_cancel, view};
pub(crate) use withdraw::withdraw;
