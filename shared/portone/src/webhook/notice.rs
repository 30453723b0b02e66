//! Webhook bodies: version 2024-04-25, and version 2024-01-01 as JSON or as a form.

use hanbeon_domain::{
    ids::{BillingKey, CancellationId, PaymentKey},
    payment::WebhookEvent,
};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    /// The payment changed, and should be looked up. The older version names no store.
    Payment {
        store_id: Option<String>,
        key: PaymentKey,
        claim: Claim,
    },
    /// PortOne asks whether to approve a payment, and takes a 200 for yes.
    Confirm,
    BillingKeyDeleted {
        store_id: Option<String>,
        key: BillingKey,
    },
    /// Other news of a billing key, or of a type that this release does not know.
    Other,
}

/// What a notice says has happened. A lookup that does not show it yet is behind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Claim {
    Paid,
    Failed,
    /// Of a part or of the whole.
    Cancellation(Option<CancellationId>),
    CancelPending(Option<CancellationId>),
    DisputeCreated,
    DisputeResolved,
    /// A step before payment.
    Other,
}

impl From<Claim> for WebhookEvent {
    fn from(claim: Claim) -> Self {
        match claim {
            Claim::Paid => Self::Paid,
            Claim::Failed => Self::Failed,
            Claim::Cancellation(id) => Self::Cancelled(id),
            Claim::CancelPending(id) => Self::CancelRequested(id),
            Claim::DisputeCreated => Self::Disputed,
            Claim::DisputeResolved => Self::DisputeResolved,
            Claim::Other => Self::Other,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum UnreadableNotice {
    #[error("the body is neither of PortOne's webhook versions")]
    Shape,
    #[error("the body names no valid payment id")]
    PaymentId,
}

impl Notice {
    /// The bytes tell JSON from a form, so the content type, which is not signed, plays no part.
    pub fn parse(body: &[u8]) -> Result<Self, UnreadableNotice> {
        let body: Value = if body.trim_ascii_start().starts_with(b"{") {
            serde_json::from_slice(body).map_err(|_| UnreadableNotice::Shape)?
        } else {
            Value::Object(serde_urlencoded::from_bytes(body).map_err(|_| UnreadableNotice::Shape)?)
        };
        if let Some(event_type) = body["type"].as_str() {
            let data = &body["data"];
            return match event_type.strip_prefix("Transaction.") {
                Some(event) => {
                    Self::of(event, &data["paymentId"], &data["storeId"], &data["cancellationId"])
                }
                None if event_type == "BillingKey.Deleted" => Ok(Self::of_deleted_key(data)),
                None => Ok(Self::Other),
            };
        }
        match body["status"].as_str() {
            Some(event) => {
                Self::of(event, &body["payment_id"], &Value::Null, &body["cancellation_id"])
            }
            None if !body["total_amount"].is_null() => Ok(Self::Confirm),
            None => Err(UnreadableNotice::Shape),
        }
    }

    /// No subscription can have a key that is not a valid one.
    fn of_deleted_key(data: &Value) -> Self {
        let store_id = data["storeId"].as_str().map(str::to_owned);
        let key = data["billingKey"].as_str().and_then(|key| key.parse().ok());
        key.map_or(Self::Other, |key| Self::BillingKeyDeleted { store_id, key })
    }

    fn of(
        event: &str,
        payment_id: &Value,
        store_id: &Value,
        cancellation_id: &Value,
    ) -> Result<Self, UnreadableNotice> {
        let cancellation = cancellation_id.as_str().and_then(|id| id.parse().ok());
        let claim = match event {
            "Confirm" => return Ok(Self::Confirm),
            "Paid" => Claim::Paid,
            "Failed" => Claim::Failed,
            "Cancelled" | "PartialCancelled" => Claim::Cancellation(cancellation),
            "CancelPending" => Claim::CancelPending(cancellation),
            "DisputeCreated" => Claim::DisputeCreated,
            "DisputeResolved" => Claim::DisputeResolved,
            "Ready" | "PayPending" | "VirtualAccountIssued" => Claim::Other,
            _ => return Ok(Self::Other),
        };
        let key = payment_id.as_str().and_then(|id| id.parse().ok());
        Ok(Self::Payment {
            store_id: store_id.as_str().map(str::to_owned),
            key: key.ok_or(UnreadableNotice::PaymentId)?,
            claim,
        })
    }
}

/// When the event happened, which stays the same when PortOne sends it again. The older version
/// does not say.
pub fn event_time(body: &[u8]) -> Option<jiff::Timestamp> {
    let body: Value = serde_json::from_slice(body).ok()?;
    serde_json::from_value::<crate::replies::Time>(body["timestamp"].clone())
        .ok()
        .map(|time| time.0)
}
