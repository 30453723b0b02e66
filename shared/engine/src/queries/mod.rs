//! What operators read: lists, open work, movements and reports. Each is a range of an index,
//! never a scan, and shows each record as a consistent read finds it.

mod catalog;
mod failures;
mod lists;
mod movements;
mod paging;
mod periods;
mod work;

pub(crate) use catalog::{coupons, plans};
pub(crate) use failures::failed_cancels;
pub(crate) use lists::{count_critical_incidents, incidents, payments, subscriptions};
pub(crate) use movements::{daily_report, movements};
pub use paging::{Paging, TimeRange};
pub(crate) use periods::{invoices, periods, upcoming_invoice};
pub(crate) use work::{count_unfinished, work};
