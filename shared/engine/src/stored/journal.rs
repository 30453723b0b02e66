//! The journal's rows and their keys.
//!
//! A commit leaves its entries in a *pending* row. The sweeper takes pending rows in numbered
//! batches, *files* their entries by time, adds them to the days' totals, and deletes the rows.

use std::collections::BTreeMap;

use hanbeon_domain::{
    ids::{CancelId, CancellationId, MerchantId, PaymentKey, SubscriptionId},
    journal::{Entry, Movement, Refund, Share, Totals},
    money::{Currency, TaxSplit},
    text::{derived_id, sha256_hex},
};
use jiff::{Timestamp, civil::Date};

use super::{
    Damage, Row,
    keys::{HEAD, Partition, position_of},
    require,
    values::{SignedAmount, Time},
};
use crate::ports::{Key, RowQuery};

/// From this schema on, a head means that all its record's entries are in the journal. Older
/// releases refuse such a head, so they cannot change the record behind the journal's back.
pub(crate) const JOURNALLED_SINCE_SCHEMA: u32 = 3;

/// A partition takes 1,000 write units a second, and a movement costs its shard three.
const SHARDS: u32 = 8;

const PENDING: &str = "PENDING#";

/// All of a record's entries are in one shard.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shard(pub u32);

impl Shard {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (0..SHARDS).map(Self)
    }

    pub(crate) fn of(payment: &PaymentKey) -> Self {
        Self::of_id(payment.as_str())
    }

    pub(crate) fn of_subscription(id: &SubscriptionId) -> Self {
        Self::of_id(id.as_str())
    }

    fn of_id(id: &str) -> Self {
        let digit = u32::from_str_radix(&sha256_hex(id)[..1], 16);
        Self(digit.expect("a digest is written in hex") % SHARDS)
    }

    pub(crate) fn partition(self) -> String {
        format!("JOURNAL#{}", self.0)
    }

    pub(crate) fn batch_key(self) -> Key {
        Key { partition: self.partition(), sort: HEAD.to_owned() }
    }

    /// `part` tells the rows of one commit apart.
    pub(crate) fn pending_key(self, at: Timestamp, token: &str, part: usize) -> Key {
        let id = derived_id("", &[token, &part.to_string()]);
        Key { partition: self.partition(), sort: format!("{PENDING}{}#{id}", position_of(at)) }
    }

    /// The oldest first.
    pub(crate) fn pending_rows(self, limit: usize) -> RowQuery {
        RowQuery { limit, ..RowQuery::between(self.partition(), PENDING, format!("{PENDING}~")) }
    }

    /// Where its entries are filed: all of them whole, or one merchant's part of them.
    pub(crate) fn filed_partition(self, merchant: Option<&MerchantId>) -> String {
        match merchant {
            None => format!("MOVEMENTS#{}", self.0),
            Some(merchant) => format!("MOVEMENTS#{}#{merchant}", self.0),
        }
    }
}

/// Where a payment's movements of one millisecond begin. Its rows in the list index begin there too.
pub(crate) fn payment_position(payment: &PaymentKey, at: Timestamp) -> String {
    format!("{}#{}#", position_of(at), Partition::Payment(payment.clone()).key())
}

/// The same for all of a movement's entries, which so lie side by side.
pub(crate) fn movement_position(movement: &Movement) -> String {
    let payment = payment_position(&movement.payment, movement.at);
    match &movement.refund {
        None => format!("{payment}CHARGE#"),
        Some(refund) => format!("{payment}REFUND#{}#", refund.cancellation),
    }
}

pub(crate) fn filed_key(entry: &Entry, merchant: Option<&MerchantId>) -> Key {
    Key {
        partition: Shard::of(&entry.movement.payment).filed_partition(merchant),
        sort: format!("{}{:010}", movement_position(&entry.movement), entry.revision),
    }
}

/// Of all merchants together, or of one.
pub(crate) fn totals_key(merchant: Option<&MerchantId>, day: Date) -> Key {
    let partition = merchant.map_or_else(|| "TOTALS".to_owned(), |it| format!("TOTALS#{it}"));
    Key { partition, sort: format!("DAY#{day}") }
}

pub(crate) fn merchant_of_totals(key: &Key) -> Option<MerchantId> {
    key.partition.strip_prefix("TOTALS#")?.parse().ok()
}

stored_value!(PendingRow(Vec<EntryJson>));

impl Row for PendingRow {
    const SCHEMA: u32 = 3;

    fn validate(entries: &Vec<Entry>) -> Result<(), Damage> {
        entries.iter().try_for_each(validate_entry)
    }
}

/// The pending rows that a shard's latest batch took.
#[derive(Debug, Clone, Default)]
pub(crate) struct Batch {
    pub number: u64,
    /// Their sort keys, in order.
    pub rows: Vec<String>,
}

stored_struct!(BatchRow for Batch {
    "number" => number: u64,
    "rows" => rows: Vec<String>,
});

impl Row for BatchRow {
    const SCHEMA: u32 = 3;

    fn validate(batch: &Batch) -> Result<(), Damage> {
        require(batch.rows.is_sorted(), "has rows out of order")
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Filed {
    pub entry: Entry,
    /// The number of the batch that took it.
    pub batch: u64,
}

stored_struct!(FiledRow for Filed {
    "entry" => entry: EntryJson,
    "batch" => batch: u64,
});

impl Row for FiledRow {
    const SCHEMA: u32 = 3;

    fn validate(filed: &Filed) -> Result<(), Damage> {
        validate_entry(&filed.entry)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Day {
    pub date: Date,
    /// In order of currency.
    pub totals: Vec<Totals>,
    /// By shard, the number of the last batch that was added.
    pub batches: BTreeMap<u32, u64>,
}

impl Day {
    pub(crate) fn empty(date: Date) -> Self {
        Self { date, totals: Vec::new(), batches: BTreeMap::new() }
    }

    /// A shard's batches are added one after the other.
    pub(crate) fn includes(&self, shard: Shard, batch: u64) -> bool {
        self.batches.get(&shard.0).is_some_and(|last| batch <= *last)
    }
}

stored_struct!(DayRow for Day {
    "date" => date: Date,
    "totals" => totals: Vec<TotalsJson>,
    "batches" => batches: BTreeMap<u32, u64>,
});

impl Row for DayRow {
    const SCHEMA: u32 = 3;

    fn validate(day: &Day) -> Result<(), Damage> {
        require(
            day.totals.is_sorted_by(|a, b| a.currency < b.currency),
            "has currencies out of order",
        )
    }
}

fn validate_entry(entry: &Entry) -> Result<(), Damage> {
    let is_in_order = |shares: &[Share]| shares.is_sorted_by(|a, b| a.merchant < b.merchant);
    let holds = is_in_order(&entry.movement.shares) && is_in_order(&entry.replaces);
    require(holds, "has shares out of order")
}

stored_as_is!(i64);

stored_struct!(TotalsJson for Totals {
    "currency" => currency: Currency,
    "chargeCount" => charge_count: i64,
    "charged" => charged: i64,
    "refundCount" => refund_count: i64,
    "refunded" => refunded: i64,
    "netTaxFree" => net_tax_free: i64,
});

stored_struct!(EntryJson for Entry {
    "movement" => movement: MovementJson,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    "replaces" => replaces: Vec<ShareJson>,
    "revision" => revision: u64,
});

stored_struct!(MovementJson for Movement {
    "payment" => payment: PaymentKey,
    "at" => at: Time,
    "currency" => currency: Currency,
    #[serde(skip_serializing_if = "Option::is_none")]
    "subscription" => subscription: Option<SubscriptionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    "refund" => refund: Option<RefundJson>,
    "shares" => shares: Vec<ShareJson>,
});

stored_struct!(RefundJson for Refund {
    "cancellation" => cancellation: CancellationId,
    "request" => request: Option<CancelId>,
    "reason" => reason: String,
});

stored_struct!(ShareJson for Share {
    "merchant" => merchant: MerchantId,
    "amount" => amount: SignedSplitJson,
});

stored_struct!(SignedSplitJson for TaxSplit {
    "total" => total: SignedAmount,
    "taxFree" => tax_free: SignedAmount,
});
