//! PortOne's successful replies. It adds fields and enum values without notice, so only what
//! Hanbeon decides on is required, and an unknown status is one that settles nothing.

use std::collections::BTreeSet;

use hanbeon_domain::{
    gateway::{
        self, BillingKeyBooks, BooksStatus, CancellationStatus, ErrorKind, GatewayError,
        GatewayResult, PaymentBooks, ScheduleBooks, ScheduleStatus, Trigger,
    },
    ids::{BillingKey, CancellationId, PaymentKey, ScheduleId},
    money::{Currency, MAX_AMOUNT, Money, TaxSplit},
    text::{bare, one_line, truncate},
};
use hanbeon_engine::ports::{FoundPayment, TextField, TextSearch};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, de::DeserializeOwned, de::Error};
use serde_json::Value;

use crate::{
    errors::{explain, shown_code, unreadable},
    processors,
};

const MAX_REASON_BYTES: usize = 600;
/// Holds any id that a sign-up takes.
const MAX_ID_BYTES: usize = 800;
const MAX_NAME_BYTES: usize = 80;
/// 3001-01-01T00:00:00Z. Before it, the calendar's arithmetic cannot overflow.
const END_OF_TIME_SECONDS: i64 = 32_535_216_000;

/// The error names the field and not its value, which may be private.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> GatewayResult<T> {
    let mut json = serde_json::Deserializer::from_slice(body);
    let parsed = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        unreadable(&format!("PortOne's reply is incomplete or invalid at `{}`", error.path()))
    })?;
    json.end().map_err(|_| unreadable("PortOne's reply goes on after its JSON"))?;
    Ok(parsed)
}

#[derive(Clone, Copy, Default)]
struct Amount(i64);

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let amount = i64::deserialize(deserializer)?;
        let valid = (0..=MAX_AMOUNT).contains(&amount);
        valid.then_some(Self(amount)).ok_or_else(|| Error::custom("amount out of range"))
    }
}

fn tax_split(total: Amount, tax_free: Option<Amount>) -> TaxSplit {
    TaxSplit { total: total.0, tax_free: tax_free.unwrap_or_default().0 }
}

#[derive(Clone, Copy)]
pub struct Time(pub Timestamp);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time = Timestamp::deserialize(deserializer)?;
        let valid = time >= Timestamp::UNIX_EPOCH && time.as_second() < END_OF_TIME_SECONDS;
        valid.then_some(Self(time)).ok_or_else(|| Error::custom("time out of range"))
    }
}

fn reason(text: Option<String>) -> String {
    truncate(&text.unwrap_or_default(), MAX_REASON_BYTES).to_owned()
}

/// An enum value of PortOne's, made safe to store and show.
fn name(text: &str) -> String {
    one_line(truncate(text, MAX_NAME_BYTES))
}

/// What may still be readable of a payment that is not.
#[derive(Deserialize)]
pub struct PaymentId {
    pub id: PaymentKey,
}

#[derive(Deserialize)]
pub struct Cancelled {
    pub cancellation: Cancellation,
}

#[derive(Deserialize)]
pub struct Charged {
    pub payment: PaidAt,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PaidAt {
    pub paid_at: Time,
}

#[derive(Deserialize)]
pub struct Booked {
    pub schedule: BookedSchedule,
}

#[derive(Deserialize)]
pub struct BookedSchedule {
    pub id: ScheduleId,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revoked {
    pub revoked_schedule_ids: Vec<ScheduleId>,
}

#[derive(Deserialize)]
pub struct Listed<T> {
    pub items: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cancellation {
    id: CancellationId,
    status: String,
    total_amount: Amount,
    tax_free_amount: Option<Amount>,
    reason: Option<String>,
    trigger: Option<String>,
    requested_at: Time,
    cancelled_at: Option<Time>,
}

impl From<Cancellation> for gateway::Cancellation {
    fn from(wire: Cancellation) -> Self {
        Self {
            id: wire.id,
            status: match wire.status.as_str() {
                "SUCCEEDED" => CancellationStatus::Succeeded,
                "FAILED" => CancellationStatus::Failed,
                _ => CancellationStatus::Requested,
            },
            amount: tax_split(wire.total_amount, wire.tax_free_amount),
            reason: reason(wire.reason),
            trigger: match wire.trigger.as_deref() {
                Some("API") => Some(Trigger::Api),
                Some("CONSOLE") => Some(Trigger::Console),
                Some("PORTONE_ADMIN") => Some(Trigger::PortoneAdmin),
                Some("CHARGEBACK") => Some(Trigger::Chargeback),
                _ => None,
            },
            at: wire.cancelled_at.unwrap_or(wire.requested_at).0,
        }
    }
}

/// A longer one is left out, since a part of it would lead nowhere.
const MAX_URL_BYTES: usize = 2_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Payment {
    id: PaymentKey,
    store_id: String,
    channel: Option<Channel>,
    status: String,
    status_changed_at: Time,
    currency: Currency,
    amount: PaymentAmount,
    paid_at: Option<Time>,
    failure: Option<Failure>,
    /// One that cannot be read makes the payment unreadable: leaving it out would hide a refund.
    cancellations: Option<Vec<Cancellation>>,
    disputes: Option<Vec<Dispute>>,
    promotion_id: Option<String>,
    method: Option<Method>,
    receipt_url: Option<String>,
    order_name: Option<Value>,
    /// These two are read to keep them out of the failure's message, and to check a search's answer.
    billing_key: Option<Value>,
    customer: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PaymentAmount {
    total: Amount,
    tax_free: Option<Amount>,
    discount: Option<Amount>,
    cancelled: Amount,
    cancelled_tax_free: Option<Amount>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Failure {
    reason: Option<String>,
    pg_code: Option<String>,
    pg_message: Option<String>,
}

impl Payment {
    /// `None` unless it holds the text. A proxy that drops the body of a GET would have PortOne
    /// list every payment, and support must not be shown another customer's.
    pub fn into_found(self, search: &TextSearch) -> Option<FoundPayment> {
        let order_name = self.order_name.as_ref().and_then(Value::as_str);
        let of_customer = |field: &str| self.customer.as_ref()?.get(field)?.as_str();
        let searched = match search.field {
            TextField::PaymentKey => Some(self.id.as_str()),
            TextField::OrderName => order_name,
            TextField::CustomerName => of_customer("name"),
            TextField::CustomerEmail => of_customer("email"),
            TextField::CustomerPhoneNumber => of_customer("phoneNumber"),
        };
        let is_match = bare(searched?).contains(&bare(&search.text));
        let order_name = order_name.map(|name| one_line(truncate(name, MAX_REASON_BYTES)));
        let customer_id = of_customer("id").map(|id| truncate(id, MAX_ID_BYTES).to_owned());
        is_match.then(|| FoundPayment { books: self.into(), order_name, customer_id })
    }

    fn take_failure(&mut self) -> GatewayError {
        let failure = self.failure.take().unwrap_or_default();
        let contacts = ["name", "email", "phoneNumber"].map(|f| self.customer.as_ref()?.get(f));
        let private = contacts.into_iter().chain([self.billing_key.as_ref()]);
        let private: Vec<&str> = private.filter_map(|value| value?.as_str()).collect();
        let pg_code = shown_code(failure.pg_code.as_deref(), &private);
        let message = explain([failure.pg_code, failure.pg_message, failure.reason], &private);
        let message = message.as_deref().unwrap_or("PortOne gives no reason");
        let is_merchants = self
            .processor()
            .zip(pg_code.as_deref())
            .is_some_and(|(provider, code)| processors::is_merchant_fault(&provider, code));
        // A `pg_code` here means that the card was declined, so a merchant's fault has none.
        if is_merchants {
            return GatewayError::new(ErrorKind::Misconfigured, "PAYMENT_FAILED", message);
        }
        GatewayError::new(ErrorKind::Processor, "PAYMENT_FAILED", message)
            .with_pg_code(pg_code.as_deref())
    }

    fn processor(&self) -> Option<String> {
        self.channel.as_ref()?.processor()
    }
}

impl From<Payment> for PaymentBooks {
    fn from(mut wire: Payment) -> Self {
        let known_status = match wire.status.as_str() {
            "PAID" | "PARTIAL_CANCELLED" | "CANCELLED" => Some(BooksStatus::Paid),
            "FAILED" => Some(BooksStatus::Failed),
            "READY" | "PAY_PENDING" | "VIRTUAL_ACCOUNT_ISSUED" => Some(BooksStatus::Waiting),
            _ => None,
        };
        let status = known_status.unwrap_or(BooksStatus::Waiting);
        let processor = wire.processor();
        // Without a promotion, the discount is a card's or a wallet's, and changes no refund.
        let discount = wire.amount.discount.filter(|_| wire.promotion_id.is_some());
        let refund_status = wire.method.as_ref().and_then(|it| it.refund_status.as_deref());
        let refund_undelivered = matches!(refund_status, Some("FAILED" | "PARTIAL_REFUND_FAILED"));
        Self {
            failure: (status == BooksStatus::Failed).then(|| wire.take_failure()),
            key: wire.id,
            store_id: wire.store_id,
            channel: wire.channel.as_ref().and_then(Channel::known),
            status,
            status_changed_at: wire.status_changed_at.0,
            currency: wire.currency,
            total: tax_split(wire.amount.total, wire.amount.tax_free),
            cancelled: tax_split(wire.amount.cancelled, wire.amount.cancelled_tax_free),
            paid_at: wire.paid_at.map(|time| time.0),
            cancellations: wire.cancellations.into_iter().flatten().map(Into::into).collect(),
            disputes: wire.disputes.into_iter().flatten().map(Into::into).collect(),
            processor,
            discount: discount.unwrap_or_default().0,
            is_fully_cancelled: wire.status == "CANCELLED",
            refund_undelivered,
            unknown_status: known_status.is_none().then(|| name(&wire.status)),
            receipt_url: wire.receipt_url.filter(|url| url.len() <= MAX_URL_BYTES),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Method {
    r#type: Option<String>,
    /// A virtual account's.
    refund_status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Channel {
    r#type: Option<String>,
    pg_provider: Option<String>,
}

impl Channel {
    fn processor(&self) -> Option<String> {
        self.pg_provider.as_deref().map(name)
    }

    fn known(&self) -> Option<gateway::Channel> {
        match self.r#type.as_deref()? {
            "LIVE" => Some(gateway::Channel::Live),
            "TEST" => Some(gateway::Channel::Test),
            _ => None,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Dispute {
    status: Option<String>,
    reason: Option<String>,
    created_at: Time,
}

impl From<Dispute> for gateway::Dispute {
    fn from(wire: Dispute) -> Self {
        Self {
            reason: reason(wire.reason),
            created_at: wire.created_at.0,
            resolved: wire.status.as_deref() == Some("RESOLVED"),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    id: ScheduleId,
    payment_id: PaymentKey,
    billing_key: BillingKey,
    status: String,
    total_amount: Amount,
    tax_free_amount: Option<Amount>,
    currency: Currency,
    time_to_pay: Time,
}

impl From<Schedule> for ScheduleBooks {
    fn from(wire: Schedule) -> Self {
        Self {
            id: wire.id,
            payment: wire.payment_id,
            billing_key: wire.billing_key,
            status: match wire.status.as_str() {
                "SCHEDULED" => ScheduleStatus::Scheduled,
                "SUCCEEDED" => ScheduleStatus::Succeeded,
                "FAILED" => ScheduleStatus::Failed,
                "REVOKED" => ScheduleStatus::Revoked,
                _ => ScheduleStatus::Running,
            },
            price: Money { amount: wire.total_amount.0, currency: wire.currency },
            tax_free: wire.tax_free_amount.map(|amount| amount.0),
            time_to_pay: wire.time_to_pay.0,
        }
    }
}

#[derive(Deserialize)]
pub struct BillingKeyInfo {
    status: String,
    channels: Option<Vec<Channel>>,
    methods: Option<Vec<Method>>,
}

impl TryFrom<BillingKeyInfo> for BillingKeyBooks {
    type Error = GatewayError;

    /// A channel of unknown type is an error: leaving it out could pass a live key as a test one.
    fn try_from(wire: BillingKeyInfo) -> GatewayResult<Self> {
        let channels = wire.channels.unwrap_or_default();
        let types = channels.iter().map(Channel::known).collect::<Option<_>>();
        let processors: BTreeSet<String> = channels.iter().filter_map(Channel::processor).collect();
        let is_mobile =
            |method: &Method| method.r#type.as_deref() == Some("BillingKeyPaymentMethodMobile");
        Ok(Self {
            deleted: wire.status == "DELETED",
            channels: types.ok_or_else(|| {
                unreadable("a channel of the billing key is neither LIVE nor TEST")
            })?,
            processors: processors.into_iter().collect(),
            is_mobile: wire.methods.iter().flatten().any(is_mobile),
        })
    }
}
