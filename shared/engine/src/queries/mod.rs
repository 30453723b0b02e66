//! What operators read: lists, open work, movements and reports. Each is a range of an index or
//! of the journal, never a scan, and shows each record as a consistent read finds it.

mod catalog;
mod customers;
mod failures;
mod limits;
mod lists;
mod movements;
mod mrr;
mod paging;
mod periods;
mod reports;
mod search;
mod search_terms;
mod unfolded;
mod work;

pub(crate) use catalog::{coupons, plans};
pub(crate) use customers::customer_subscriptions;
pub(crate) use failures::failed_cancels;
pub(crate) use limits::{cancel_limits, fullest_limits};
pub(crate) use lists::{count_critical_incidents, incidents, payments, subscriptions};
pub(crate) use movements::movements;
pub(crate) use mrr::subscription_report;
pub use paging::{Paging, TimeRange};
pub(crate) use periods::{invoices, periods, upcoming_invoice};
pub use reports::DateRange;
pub(crate) use reports::{daily_report, daily_totals, statement};
pub(crate) use search::{customer_payments, search};
pub(crate) use work::{count_unfinished, next_timer, work};
