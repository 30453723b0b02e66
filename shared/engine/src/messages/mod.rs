//! All that leaves by EventBridge or SES.

mod alerts;
mod emergency;
mod notices;
mod outbox;

pub(crate) use emergency::{MovedMoney, RecentEmergencies};
pub(crate) use notices::Notice;
pub(crate) use outbox::{DELIVERIES_AT_ONCE, Message};
