//! What operators read: lists, open work, movements and reports. Each is a range of an index or
//! of the journal, never a scan, and shows each record as a consistent read finds it.

mod catalog;
mod failures;
mod limits;
mod lists;
mod movements;
mod paging;
mod periods;
mod reports;
mod unfolded;
mod work;

pub(crate) use catalog::{coupons, plans};
pub(crate) use failures::failed_cancels;
pub(crate) use limits::cancel_limits;
pub(crate) use lists::{count_critical_incidents, incidents, payments, subscriptions};
pub(crate) use movements::movements;
pub use paging::{Paging, TimeRange};
pub(crate) use periods::{invoices, periods, upcoming_invoice};
pub use reports::DateRange;
pub(crate) use reports::{daily_report, daily_totals, statement};
pub(crate) use work::{count_unfinished, work};
