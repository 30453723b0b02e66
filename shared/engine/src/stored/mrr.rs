//! The journal's rows for monthly recurring revenue. They pass through the same shards and batches
//! as movements do: pending, filed, and added to a month's totals.

use std::collections::BTreeMap;

use hanbeon_domain::{
    calendar::day_of,
    ids::SubscriptionId,
    money::Currency,
    mrr::{Change, Flows},
};
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::{
    Damage, Format, Row,
    journal::Shard,
    keys::Partition,
    require,
    values::{MoneyJson, Time},
};
use crate::ports::{Item, Key, RowQuery};

/// Ends the sort key of a pending row that holds changes of revenue, and no movements.
const PENDING_MARK: &str = "#MRR";
const MONTH: &str = "MONTH#";

pub(crate) fn pending_key(id: &SubscriptionId, at: Timestamp, token: &str, part: usize) -> Key {
    let mut key = Shard::of_subscription(id).pending_key(at, token, part);
    key.sort += PENDING_MARK;
    key
}

pub(crate) fn is_pending_row(row: &Item) -> bool {
    row.key.sort.ends_with(PENDING_MARK)
}

pub(crate) fn filed_key(change: &Change) -> Key {
    let Change { subscription, revision, number, .. } = change;
    let record = Partition::Subscription(subscription.clone()).key();
    Key {
        partition: format!("MRR#{}", Shard::of_subscription(subscription).0),
        sort: format!("{record}#{revision:010}#{number:04}"),
    }
}

/// As its first day.
pub(crate) fn month_of(time: Timestamp, zone: &TimeZone) -> Date {
    day_of(time, zone).first_of_month()
}

pub(crate) fn month_key(month: Date) -> Key {
    Key { partition: "MRR".to_owned(), sort: format!("{MONTH}{}", month.strftime("%Y-%m")) }
}

/// That month and all before it.
pub(crate) fn months_through(month: Date) -> RowQuery {
    let last = month_key(month);
    RowQuery::between(last.partition, MONTH, last.sort)
}

stored_value!(PendingRow(Vec<ChangeJson>));

impl Row for PendingRow {
    const SCHEMA: u32 = 3;
}

#[derive(Debug, Clone)]
pub(crate) struct Filed {
    pub change: Change,
    /// The number of the batch that took it.
    pub batch: u64,
}

stored_struct!(FiledRow for Filed {
    "change" => change: ChangeJson,
    "batch" => batch: u64,
});

impl Row for FiledRow {
    const SCHEMA: u32 = 3;
}

#[derive(Debug, Clone)]
pub(crate) struct Month {
    pub first_day: Date,
    pub flows: BTreeMap<Currency, Flows>,
    /// By shard, the number of the last batch that was added.
    pub batches: BTreeMap<u32, u64>,
}

impl Month {
    pub(crate) fn empty(first_day: Date) -> Self {
        Self { first_day, flows: BTreeMap::new(), batches: BTreeMap::new() }
    }

    /// A shard's batches are added one after the other.
    pub(crate) fn includes(&self, shard: Shard, batch: u64) -> bool {
        self.batches.get(&shard.0).is_some_and(|last| batch <= *last)
    }
}

stored_struct!(MonthRow for Month {
    "firstDay" => first_day: Date,
    "flows" => flows: ByCurrencyJson,
    "batches" => batches: BTreeMap<u32, u64>,
});

impl Row for MonthRow {
    const SCHEMA: u32 = 3;

    fn validate(month: &Month) -> Result<(), Damage> {
        let amounts = |it: &Flows| [it.new, it.expansion, it.contraction, it.churned];
        require(month.flows.values().flat_map(amounts).all(|it| it >= 0), "has a sum below zero")
    }
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct ByCurrencyJson(BTreeMap<Currency, FlowsJson>);

impl Format for ByCurrencyJson {
    type Value = BTreeMap<Currency, Flows>;

    fn from_value(flows: &Self::Value) -> Self {
        Self(flows.iter().map(|(key, it)| (key.clone(), FlowsJson::from_value(it))).collect())
    }

    fn into_value(self) -> Self::Value {
        self.0.into_iter().map(|(key, it)| (key, it.into_value())).collect()
    }
}

stored_struct!(FlowsJson for Flows {
    "new" => new: i64,
    "expansion" => expansion: i64,
    "contraction" => contraction: i64,
    "churned" => churned: i64,
    "count" => count: i64,
});

stored_struct!(ChangeJson for Change {
    "subscription" => subscription: SubscriptionId,
    "revision" => revision: u64,
    "number" => number: usize,
    "at" => at: Time,
    "from" => from: Option<MoneyJson>,
    "to" => to: Option<MoneyJson>,
});
