//! Where everything lives in the one table. Stored data depends on every string in this file,
//! and on those in `customer`, `journal`, `limit` and `mrr`.

use hanbeon_domain::{
    ids::{
        BillingKey, CancelId, CouponId, IncidentId, MerchantId, PaymentKey, PlanId, SubscriptionId,
    },
    incident::IncidentStatus,
    money::Currency,
    payment::PaymentStatus,
    subscription::{EntryKey, SubscriptionStatus},
    text::sha256_hex,
};
use jiff::{Timestamp, civil::Date};

use crate::ports::{IndexKey, Key};

/// The sort key of a partition's main row, and of a row that stands alone.
pub(crate) const HEAD: &str = "HEAD";

/// A payment's pointer to its subscription. The subscription's commit writes it, once.
pub(crate) const POINTER: &str = "SUBSCRIPTION";

/// The ids of the incidents that a record has opened, and whose causes still hold.
pub(crate) const RAISED: &str = "RAISED";

pub(super) const LINES: &str = "LINES";
pub(super) const WALLET: &str = "WALLET";

/// Followed by the request's gate. Creating this row is the duplicate check.
pub(crate) const CANCEL: &str = "CANCEL#";
pub(crate) const EXTERNAL: &str = "EXTERNAL#";
pub(super) const ACCOUNT: &str = "ACCOUNT#";
pub(super) const EMAIL: &str = "EMAIL#";
pub(super) const CHARGE: &str = "CHARGE#";

const SHARDS: u8 = 16;
const TIME_WIDTH: usize = "2026-01-01T00:00:00.000Z".len();

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Partition {
    Payment(PaymentKey),
    /// A failed cancel request that was moved out of its payment.
    ArchivedCancel(CancelId),
    Subscription(SubscriptionId),
    /// The charges that a subscription has shed.
    Invoices(SubscriptionId),
    /// A credit or an extra that has taken effect.
    Entry(SubscriptionId, EntryKey),
    Plan(PlanId),
    Coupon(CouponId),
    Merchant(MerchantId),
    Incident(IncidentId),
    Message(String),
    /// An event that has still to be posted to the shop's URL.
    Webhook(String),
    /// A payment that reconciliation could not sync, and has left to the sweeper.
    Resync(PaymentKey),
    /// A subscription that the audit could not check, and has left to the sweeper.
    Reaudit(SubscriptionId),
    Job(&'static str),
}

impl Partition {
    pub(crate) fn key(&self) -> String {
        match self {
            Self::Payment(key) => format!("PAYMENT#{key}"),
            Self::ArchivedCancel(id) => format!("ARCHIVE#{id}"),
            Self::Subscription(id) => format!("SUBSCRIPTION#{id}"),
            Self::Invoices(id) => format!("INVOICES#{id}"),
            Self::Entry(id, key) => format!("ENTRY#{id}#{}", key.as_str()),
            Self::Plan(id) => format!("PLAN#{id}"),
            Self::Coupon(id) => format!("COUPON#{id}"),
            Self::Merchant(id) => format!("MERCHANT#{id}"),
            Self::Incident(id) => format!("INCIDENT#{id}"),
            Self::Message(id) => format!("OUTBOX#{id}"),
            Self::Webhook(id) => format!("WEBHOOK#{id}"),
            Self::Resync(key) => format!("RESYNC#{key}"),
            Self::Reaudit(id) => format!("REAUDIT#{id}"),
            Self::Job(name) => format!("JOB#{name}"),
        }
    }

    /// For the partitions that an index or the stream can name.
    pub(crate) fn parse(key: &str) -> Option<Self> {
        let (kind, id) = key.split_once('#')?;
        match kind {
            "PAYMENT" => id.parse().ok().map(Self::Payment),
            "ARCHIVE" => id.parse().ok().map(Self::ArchivedCancel),
            "SUBSCRIPTION" => id.parse().ok().map(Self::Subscription),
            "INCIDENT" => id.parse().ok().map(Self::Incident),
            "OUTBOX" => Some(Self::Message(id.to_owned())),
            "WEBHOOK" => Some(Self::Webhook(id.to_owned())),
            "RESYNC" => id.parse().ok().map(Self::Resync),
            "REAUDIT" => id.parse().ok().map(Self::Reaudit),
            _ => None,
        }
    }

    pub(crate) fn row(&self, sort: impl Into<String>) -> Key {
        Key { partition: self.key(), sort: sort.into() }
    }

    pub(crate) fn head(&self) -> Key {
        self.row(HEAD)
    }
}

pub(crate) fn limit_key(merchant: &MerchantId, currency: &Currency) -> Key {
    Partition::Merchant(merchant.clone()).row(format!("LIMIT#{currency}"))
}

pub(crate) fn parse_limit_key(key: &Key) -> Option<(MerchantId, Currency)> {
    let merchant = key.partition.strip_prefix("MERCHANT#")?.parse().ok()?;
    Some((merchant, key.sort.strip_prefix("LIMIT#")?.parse().ok()?))
}

pub(crate) fn counter_key(merchant: &MerchantId, currency: &Currency, day: Date) -> Key {
    Partition::Merchant(merchant.clone()).row(format!("USED#{day}#{currency}"))
}

/// By payment id, since that is all that a late payment's pointer leads from.
pub(crate) fn archived_charge_key(id: &SubscriptionId, payment: &PaymentKey) -> Key {
    Partition::Invoices(id.clone()).row(format!("{CHARGE}{payment}"))
}

pub(crate) fn entry_key(id: &SubscriptionId, key: &EntryKey) -> Key {
    Partition::Entry(id.clone(), key.clone()).head()
}

/// Holds a pointer to each subscription that has used the key.
pub(crate) fn card_partition(key: &BillingKey) -> String {
    format!("CARD#{}", sha256_hex(key.expose()))
}

pub(crate) fn redemptions_key(coupon: &CouponId) -> Key {
    Partition::Coupon(coupon.clone()).row("REDEEMED")
}

/// A part of an index, ordered by time and spread over 16 shards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct IndexGroup(&'static str);

/// The groups of the due index, in the order that the sweeper takes them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Money,
    Timers,
    Alerts,
    Outbox,
    Webhooks,
}

impl From<Lane> for IndexGroup {
    fn from(lane: Lane) -> Self {
        Self(match lane {
            Lane::Money => "MONEY",
            Lane::Timers => "TIMERS",
            Lane::Alerts => "ALERTS",
            Lane::Outbox => "OUTBOX",
            Lane::Webhooks => "WEBHOOKS",
        })
    }
}

impl IndexGroup {
    /// Where schemas 1 and 2 listed paid, partly cancelled and cancelled payments, and refunds.
    pub(crate) const BEFORE_JOURNAL: [Self; 3] =
        [Self("PAYMENT#PAID"), Self("PAYMENT#PARTIAL_CANCELLED"), Self("PAYMENT#CANCELLED")];
    pub(crate) const REFUNDS_BEFORE_JOURNAL: Self = Self("REFUND#SUCCEEDED");

    /// The limits that merchants have of their own.
    pub(crate) const LIMITS: Self = Self("LIMIT");

    /// The totals of each merchant's days with a refund, by the day's start.
    pub(crate) const DAYS_WITH_REFUNDS: Self = Self("TOTALS#REFUNDED");

    /// Failed cancel requests that nobody has withdrawn.
    pub(crate) const FAILED_CANCELS: Self = Self("CANCEL#FAILED");

    /// Renewals and their retries, by when Hanbeon learned how they ended.
    pub(crate) const PAID_RENEWALS: Self = Self("RENEWAL#PAID");
    pub(crate) const FAILED_RENEWALS: Self = Self("RENEWAL#FAILED");
    pub(crate) const PAID_RETRIES: Self = Self("RETRY#PAID");
    pub(crate) const FAILED_RETRIES: Self = Self("RETRY#FAILED");

    pub(crate) const PLANS: Self = Self("PLAN");
    pub(crate) const COUPONS: Self = Self("COUPON");

    /// A listing at one fixed time, which leaves the order to the rows' keys.
    pub(crate) fn by_id(self) -> Option<(Self, Timestamp)> {
        Some((self, Timestamp::UNIX_EPOCH))
    }

    pub(crate) fn payments(status: PaymentStatus) -> Self {
        Self(match status {
            PaymentStatus::AwaitingPayment => "PAYMENT#AWAITING_PAYMENT",
            PaymentStatus::Paid => "LEDGER#PAID",
            PaymentStatus::PartialCancelled => "LEDGER#PARTIAL_CANCELLED",
            PaymentStatus::Cancelled => "LEDGER#CANCELLED",
            PaymentStatus::Failed => "PAYMENT#FAILED",
        })
    }

    /// Every payment that was paid, whatever has been refunded since.
    pub(crate) fn paid_payments() -> Vec<Self> {
        use PaymentStatus::{Cancelled, Paid, PartialCancelled};
        [Self::BEFORE_JOURNAL, [Paid, PartialCancelled, Cancelled].map(Self::payments)].concat()
    }

    pub(crate) fn subscriptions(status: SubscriptionStatus) -> Self {
        Self(match status {
            SubscriptionStatus::Incomplete => "BILLING#INCOMPLETE",
            SubscriptionStatus::Trialing => "BILLING#TRIALING",
            SubscriptionStatus::Active => "BILLING#ACTIVE",
            SubscriptionStatus::PastDue => "BILLING#PAST_DUE",
            SubscriptionStatus::Paused => "BILLING#PAUSED",
            SubscriptionStatus::Cancelled => "BILLING#CANCELLED",
        })
    }

    /// Where schemas 1 and 2 listed the subscriptions of the wanted statuses.
    pub(crate) fn subscriptions_before_journal(
        is_wanted: impl Fn(SubscriptionStatus) -> bool,
    ) -> Vec<Self> {
        let groups = [
            (SubscriptionStatus::Incomplete, "SUBSCRIPTION#INCOMPLETE"),
            (SubscriptionStatus::Trialing, "SUBSCRIPTION#TRIALING"),
            (SubscriptionStatus::Active, "SUBSCRIPTION#ACTIVE"),
            (SubscriptionStatus::PastDue, "SUBSCRIPTION#PAST_DUE"),
            (SubscriptionStatus::Cancelled, "SUBSCRIPTION#CANCELLED"),
        ];
        groups.into_iter().filter(|it| is_wanted(it.0)).map(|(_, name)| Self(name)).collect()
    }

    /// Every subscription in these statuses, whichever release stored it.
    pub(crate) fn subscriptions_in(statuses: &[SubscriptionStatus]) -> Vec<Self> {
        let mut groups = Self::subscriptions_before_journal(|it| statuses.contains(&it));
        groups.extend(statuses.iter().copied().map(Self::subscriptions));
        groups
    }

    pub(crate) fn incidents(status: IncidentStatus) -> Self {
        Self(match status {
            IncidentStatus::Open => "INCIDENT#OPEN",
            IncidentStatus::Resolved => "INCIDENT#RESOLVED",
        })
    }

    pub(crate) fn shards(self) -> impl Iterator<Item = String> {
        (0..SHARDS).map(move |shard| format!("{}#{shard:x}", self.0))
    }

    /// The shard is the first hex digit of the partition key's hash.
    pub(crate) fn entry(self, key: &Key, at: Timestamp) -> IndexKey {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn index_keys_are_pinned() {
        let key = Partition::Payment("p_123".parse().unwrap()).head();
        let at = "2026-01-01T09:00:00+09:00".parse().unwrap();
        let entry = IndexGroup::from(Lane::Money).entry(&key, at);
        assert_eq!(entry.group, "MONEY#9");
        assert_eq!(entry.position, "2026-01-01T00:00:00.000Z#PAYMENT#p_123#HEAD");
        assert_eq!(time_of(&entry.position), Some(at));
    }
}
