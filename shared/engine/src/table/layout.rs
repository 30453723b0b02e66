//! Where everything lives in the one table. Stored data depends on every string in this file.

use hanbeon_domain::{
    ids::{IncidentId, MerchantId, PaymentKey, PlanId, SubscriptionId},
    money::Currency,
    text::sha256_hex,
};
use jiff::{Timestamp, civil::Date};
use serde::Serialize;

use crate::ports::{IndexKey, Key};

/// The format of every row's body.
pub(crate) const SCHEMA: u32 = 1;
/// The sort key of a partition's main row, and of one that stands alone.
pub(crate) const HEAD: &str = "HEAD";
/// A payment's pointer to its subscription. The subscription's commit writes it, once.
pub(crate) const POINTER: &str = "SUBSCRIPTION";

const TIME_WIDTH: usize = "2026-01-01T00:00:00.000Z".len();

/// A partition, and what the due index can nominate.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Place {
    Payment(PaymentKey),
    Subscription(SubscriptionId),
    Plan(PlanId),
    Merchant(MerchantId),
    Incident(IncidentId),
    Message(String),
    /// A payment that reconciliation could not sync, and has left to the sweeper.
    Resync(PaymentKey),
    Job(&'static str),
}

impl Place {
    pub(crate) fn partition(&self) -> String {
        match self {
            Self::Payment(key) => format!("PAYMENT#{key}"),
            Self::Subscription(id) => format!("SUBSCRIPTION#{id}"),
            Self::Plan(id) => format!("PLAN#{id}"),
            Self::Merchant(id) => format!("MERCHANT#{id}"),
            Self::Incident(id) => format!("INCIDENT#{id}"),
            Self::Message(id) => format!("OUTBOX#{id}"),
            Self::Resync(key) => format!("RESYNC#{key}"),
            Self::Job(name) => format!("JOB#{name}"),
        }
    }

    /// For the partitions that an index or the stream can name.
    pub(crate) fn parse(partition: &str) -> Option<Self> {
        let (kind, id) = partition.split_once('#')?;
        match kind {
            "PAYMENT" => id.parse().ok().map(Self::Payment),
            "SUBSCRIPTION" => id.parse().ok().map(Self::Subscription),
            "INCIDENT" => id.parse().ok().map(Self::Incident),
            "OUTBOX" => Some(Self::Message(id.to_owned())),
            "RESYNC" => id.parse().ok().map(Self::Resync),
            _ => None,
        }
    }

    pub(crate) fn row(&self, sort: impl Into<String>) -> Key {
        Key { partition: self.partition(), sort: sort.into() }
    }

    pub(crate) fn head(&self) -> Key {
        self.row(HEAD)
    }
}

pub(crate) fn limit_key(merchant: &MerchantId, currency: &Currency) -> Key {
    Place::Merchant(merchant.clone()).row(format!("LIMIT#{currency}"))
}

pub(crate) fn counter_key(merchant: &MerchantId, currency: &Currency, day: Date) -> Key {
    Place::Merchant(merchant.clone()).row(format!("USED#{day}#{currency}"))
}

/// A range of an index, ordered by time and spread over 16 shards.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Shelf(String);

/// The due index's shelves, in the order that the sweeper takes them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Money,
    Timers,
    Outbox,
    Alerts,
}

impl From<Lane> for Shelf {
    fn from(lane: Lane) -> Self {
        Self(format!("{lane:?}").to_uppercase())
    }
}

impl Shelf {
    pub(crate) fn payments(status: impl Serialize) -> Self {
        Self(format!("PAYMENT#{}", name_of(status)))
    }

    pub(crate) fn subscriptions(status: impl Serialize) -> Self {
        Self(format!("SUBSCRIPTION#{}", name_of(status)))
    }

    pub(crate) fn incidents(status: impl Serialize) -> Self {
        Self(format!("INCIDENT#{}", name_of(status)))
    }

    pub(crate) fn refunds() -> Self {
        Self("REFUND#SUCCEEDED".to_owned())
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = String> {
        (0..16).map(|shard| format!("{}#{shard:x}", self.0))
    }

    /// The shard is the first hex digit of the partition key's hash.
    pub(crate) fn entry(&self, key: &Key, at: Timestamp) -> IndexKey {
        IndexKey {
            group: format!("{}#{}", self.0, &sha256_hex(&key.partition)[..1]),
            position: format!("{}#{}#{}", position_of(at), key.partition, key.sort),
        }
    }
}

/// Sorts before every entry at that millisecond.
pub(crate) fn position_of(time: Timestamp) -> String {
    format!("{time:.3}")
}

pub(crate) fn time_of(position: &str) -> Option<Timestamp> {
    position.get(..TIME_WIDTH)?.parse().ok()
}

/// An enum's public name.
pub(crate) fn name_of(variant: impl Serialize) -> String {
    let name = serde_json::to_value(variant).ok();
    name.and_then(|name| name.as_str().map(str::to_owned)).expect("a unit variant has a name")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn index_keys_are_pinned() {
        let key = Place::Payment("p_123".parse().unwrap()).head();
        let at = "2026-01-01T09:00:00+09:00".parse().unwrap();
        let entry = Shelf::from(Lane::Money).entry(&key, at);
        assert_eq!(entry.group, "MONEY#9");
        assert_eq!(entry.position, "2026-01-01T00:00:00.000Z#PAYMENT#p_123#HEAD");
        assert_eq!(time_of(&entry.position), Some(at));
    }
}
