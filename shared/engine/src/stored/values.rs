//! The values that several kinds of row hold.

use std::ops::Range;

use hanbeon_domain::{
    attempt::Attempt,
    calendar::Period,
    gateway::{ErrorKind, GatewayError},
    history::{Entry, History},
    ids::{
        BillingKey, CancelId, CancellationId, IncidentId, ItemId, MerchantId, PaymentKey, PlanId,
        ScheduleId, SubscriptionId,
    },
    money::{Currency, MAX_AMOUNT, Money, TaxSplit},
};
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};

use super::{Damage, Format, require};

/// The years 1900 to 4000, in which no date arithmetic overflows.
const SANE_SECONDS: Range<i64> = -2_208_988_800..64_060_588_800;

stored_as_is!(BillingKey, CancelId, CancellationId, IncidentId, ItemId, MerchantId, PaymentKey);
stored_as_is!(PlanId, ScheduleId, SubscriptionId, Currency, Date);

#[derive(Serialize, Deserialize)]
#[serde(try_from = "Timestamp")]
pub(crate) struct Time(Timestamp);

impl TryFrom<Timestamp> for Time {
    type Error = Damage;

    fn try_from(time: Timestamp) -> Result<Self, Damage> {
        require(SANE_SECONDS.contains(&time.as_second()), "out of range").map(|()| Self(time))
    }
}

impl Format for Time {
    type Value = Timestamp;

    fn from_value(time: &Timestamp) -> Self {
        Self(*time)
    }

    fn into_value(self) -> Timestamp {
        self.0
    }
}

/// An amount or a quantity: never negative, and small enough to be added up.
#[derive(Default, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub(crate) struct Amount(i64);

impl Amount {
    pub(super) fn is_zero(&self) -> bool {
        self.0 == 0
    }
}

impl TryFrom<i64> for Amount {
    type Error = Damage;

    fn try_from(amount: i64) -> Result<Self, Damage> {
        require((0..=MAX_AMOUNT).contains(&amount), "out of range").map(|()| Self(amount))
    }
}

impl Format for Amount {
    type Value = i64;

    fn from_value(amount: &i64) -> Self {
        Self(*amount)
    }

    fn into_value(self) -> i64 {
        self.0
    }
}

/// An amount that can be below zero, such as a merchant's share of a refund.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub(crate) struct SignedAmount(i64);

impl TryFrom<i64> for SignedAmount {
    type Error = Damage;

    fn try_from(amount: i64) -> Result<Self, Damage> {
        require((-MAX_AMOUNT..=MAX_AMOUNT).contains(&amount), "out of range").map(|()| Self(amount))
    }
}

impl Format for SignedAmount {
    type Value = i64;

    fn from_value(amount: &i64) -> Self {
        Self(*amount)
    }

    fn into_value(self) -> i64 {
        self.0
    }
}

stored_struct!(MoneyJson for Money {
    "amount" => amount: Amount,
    "currency" => currency: Currency,
});

stored_struct!(TaxSplitJson for TaxSplit {
    "total" => total: Amount,
    "taxFree" => tax_free: Amount,
});

stored_struct!(PeriodJson for Period {
    "start" => start: Time,
    "end" => end: Time,
});

stored_struct!(AttemptJson for Attempt {
    "number" => number: u32,
    "frozenAt" => frozen_at: Time,
    "sends" => sends: u32,
    "lastSentAt" => last_sent_at: Time,
    "awaitingReply" => awaiting_reply: bool,
    "answered" => answered: bool,
    "error" => error: Option<GatewayErrorJson>,
});

stored_struct!(GatewayErrorJson for GatewayError {
    "kind" => kind: ErrorKindJson,
    "code" => code: String,
    "message" => message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    "pgCode" => pg_code: Option<String>,
});

stored_enum!(ErrorKindJson for ErrorKind {
    "REFUSED" => Refused,
    "STALE_BALANCE" => StaleBalance,
    "OVER_BALANCE" => OverBalance,
    "ALREADY_DONE" => AlreadyDone,
    "UNAUTHORIZED" => Unauthorized,
    "MISCONFIGURED" => Misconfigured,
    "PROCESSOR" => Processor,
    "THROTTLED" => Throttled,
    "UNKNOWN" => Unknown,
});

stored_struct!(EntryJson for Entry {
    "at" => at: Time,
    "event" => event: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    "detail" => detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    "caller" => caller: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    "actor" => actor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    "count" => count: Option<u32>,
});

#[derive(Serialize, Deserialize)]
pub(crate) struct HistoryJson {
    entries: Vec<EntryJson>,
    recorded: u64,
}

impl Format for HistoryJson {
    type Value = History;

    fn from_value(history: &History) -> Self {
        let entries = history.entries().iter().map(EntryJson::from_value).collect();
        Self { entries, recorded: history.version() }
    }

    fn into_value(self) -> History {
        History::restore(self.entries.into_value(), self.recorded)
    }
}
