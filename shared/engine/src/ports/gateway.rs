use async_trait::async_trait;
use hanbeon_domain::{
    calendar::Period,
    gateway::{
        BillingKeyBooks, CancelOrder, Cancellation, ChargeOrder, ErrorKind, GatewayError,
        GatewayResult, PaymentBooks, ScheduleBooks,
    },
    ids::{BillingKey, PaymentKey, ScheduleId},
};
use jiff::Timestamp;

/// PortOne. The engine stops waiting by dropping the future, which does not stop the request.
///
/// A lookup answers `None` only when PortOne itself says that it knows no such thing.
#[async_trait]
pub trait Gateway: Send + Sync {
    /// `Ok` is not yet a refund: the cancellation may be requested, or failed.
    async fn cancel(&self, order: &CancelOrder) -> GatewayResult<Cancellation>;

    /// Returns when it was paid.
    async fn charge(&self, order: &ChargeOrder) -> GatewayResult<Timestamp>;

    async fn book(&self, order: &ChargeOrder, time_to_pay: Timestamp) -> GatewayResult<ScheduleId>;

    /// Revoked already is `Ok`. It takes no idempotency key: a repeat can do no harm, and a
    /// replayed error could.
    async fn revoke(&self, schedule: &ScheduleId) -> GatewayResult<()>;

    async fn payment(&self, key: &PaymentKey) -> GatewayResult<Option<PaymentBooks>>;

    async fn payments(&self, search: &PaymentSearch) -> GatewayResult<PaymentPage>;

    /// A gateway that has no text search makes every search partial.
    async fn find_payments(&self, _search: &TextSearch) -> GatewayResult<FoundPage> {
        Err(GatewayError::new(
            ErrorKind::Refused,
            "NO_TEXT_SEARCH",
            "this gateway has no text search",
        ))
    }

    async fn schedule(&self, id: &ScheduleId) -> GatewayResult<Option<ScheduleBooks>>;

    /// Every schedule on the key whose time is in `range`, in any status.
    async fn schedules(&self, key: &BillingKey, range: Period)
    -> GatewayResult<Vec<ScheduleBooks>>;

    /// A gateway that lists none has each schedule looked up by itself.
    async fn waiting_schedules(&self, _listing: &ScheduleListing) -> GatewayResult<SchedulePage> {
        Ok(SchedulePage::default())
    }

    async fn billing_key(&self, key: &BillingKey) -> GatewayResult<Option<BillingKeyBooks>>;

    /// Deleted already, or unknown, is `Ok`.
    async fn delete_billing_key(&self, _key: &BillingKey) -> GatewayResult<()> {
        Err(GatewayError::new(ErrorKind::Refused, "NOT_SUPPORTED", "this gateway deletes no keys"))
    }

    /// Whether this error code of this processor proves that a cancel moved no money.
    fn is_definite_refusal(&self, _processor: &str, _pg_code: &str) -> bool {
        false
    }
}

/// One page of the store's payments, by the time their status changed, oldest first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PaymentSearch {
    pub changed: Period,
    pub only_partly_cancelled: bool,
    /// From 0.
    pub page: u32,
    pub size: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PaymentPage {
    pub payments: Vec<PaymentBooks>,
    /// Kept apart, so that one of them blocks no other.
    pub unreadable: Vec<UnreadablePayment>,
    /// PortOne sent as many as were asked for, so more may follow.
    pub full: bool,
}

/// An item of PortOne's list that could not be understood.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnreadablePayment {
    /// `None` if not even its id could be read.
    pub key: Option<PaymentKey>,
    pub problem: String,
}

/// The store's latest payments that hold a text in one field. It has no `Debug`: the text is private.
#[derive(Clone, PartialEq, Eq)]
pub struct TextSearch {
    pub field: TextField,
    pub text: String,
    pub since: Timestamp,
    pub size: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextField {
    PaymentKey,
    OrderName,
    CustomerName,
    CustomerEmail,
    CustomerPhoneNumber,
}

impl TextField {
    pub fn is_contact(self) -> bool {
        matches!(self, Self::CustomerName | Self::CustomerEmail | Self::CustomerPhoneNumber)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FoundPage {
    pub payments: Vec<FoundPayment>,
    /// PortOne sent something that could not be understood, or that does not match.
    pub is_incomplete: bool,
    /// PortOne sent as many as were asked for, so more may match.
    pub full: bool,
}

/// The customer's name and contacts stay behind the port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FoundPayment {
    pub books: PaymentBooks,
    pub order_name: Option<String>,
    pub customer_id: Option<String>,
}

/// One page of the store's schedules that have yet to run, soonest first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScheduleListing {
    pub time_to_pay: Period,
    /// From 0.
    pub page: u32,
    pub size: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SchedulePage {
    /// Less any that could not be understood.
    pub schedules: Vec<ScheduleBooks>,
    /// PortOne sent as many as were asked for, so more may follow.
    pub full: bool,
}
