//! A scenario names things by index. These are their ids in the engine and at PortOne.

use std::{fmt::Debug, str::FromStr};

use super::ExtraForm;

/// Starts the idempotency keys of a flood's requests.
pub const FLOOD_KEY_PREFIX: &str = "flood";

pub fn id<T: FromStr<Err: Debug>>(text: impl AsRef<str>) -> T {
    text.as_ref().parse().expect("a scenario's ids are valid")
}

pub fn order_id(order: usize) -> String {
    format!("order{order}")
}

/// Of the subscription, and of its customer.
pub fn subscriber_id(subscriber: usize) -> String {
    format!("subscriber{subscriber}")
}

pub fn card_id(subscriber: usize, card: usize) -> String {
    format!("subscriber{subscriber}card{card}")
}

pub fn mail_address(subscriber: usize, number: usize) -> String {
    format!("subscriber{subscriber}@mail{number}.example.com")
}

/// Its idempotency key, and its description.
pub fn extra_name(extra: ExtraForm) -> String {
    format!("extra{}", extra.amount)
}

/// The buyer's bank account, after they have corrected it so many times.
pub fn account_number(order: usize, corrections: usize) -> String {
    format!("110{order}{corrections:04}")
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Record {
    Order(usize),
    Subscription(usize),
}

impl Record {
    pub(crate) fn id(self) -> String {
        match self {
            Self::Order(order) => order_id(order),
            Self::Subscription(subscriber) => subscriber_id(subscriber),
        }
    }

    pub(crate) fn partition(self) -> String {
        match self {
            Self::Order(_) => format!("PAYMENT#{}", self.id()),
            Self::Subscription(_) => format!("SUBSCRIPTION#{}", self.id()),
        }
    }
}
