//! What an error reply says about its request.
//!
//! The `type` decides, since one status covers both "refused" and "still running". Only a type
//! that PortOne documents for the operation is believed. Every other reply is an unknown outcome.

use hanbeon_domain::gateway::{ErrorKind, GatewayError, UNREADABLE_REPLY};
use serde::Deserialize;

use crate::{Reply, redaction::redact};

#[derive(Debug, Clone, Copy)]
pub enum Operation {
    Cancel,
    Charge,
    Book,
    Revoke,
    Payment,
    Schedule,
    BillingKey,
    DeleteBillingKey,
    List,
}

fn documented_kind(operation: Operation, error_type: &str) -> Option<ErrorKind> {
    use Operation::*;
    Some(match (operation, error_type) {
        (Charge | Book, "FORBIDDEN" | "INVALID_REQUEST" | "SUM_OF_PARTS_EXCEEDS_TOTAL_AMOUNT")
        | (
            Charge,
            "CHANNEL_NOT_FOUND"
            | "PROMOTION_PAY_METHOD_DOES_NOT_MATCH"
            | "DISCOUNT_AMOUNT_EXCEEDS_TOTAL_AMOUNT",
        ) => ErrorKind::Misconfigured,
        (_, "UNAUTHORIZED" | "FORBIDDEN") => ErrorKind::Unauthorized,
        (Cancel | Charge, "PG_PROVIDER") => ErrorKind::Processor,
        (Cancel, "CANCELLABLE_AMOUNT_CONSISTENCY_BROKEN") => ErrorKind::StaleBalance,
        (
            Cancel,
            "PAYMENT_ALREADY_CANCELLED"
            | "CANCEL_AMOUNT_EXCEEDS_CANCELLABLE_AMOUNT"
            | "CANCEL_TAX_AMOUNT_EXCEEDS_CANCELLABLE_TAX_AMOUNT"
            | "CANCEL_TAX_FREE_AMOUNT_EXCEEDS_CANCELLABLE_TAX_FREE_AMOUNT",
        ) => ErrorKind::OverBalance,
        (Charge, "ALREADY_PAID")
        | (Book, "ALREADY_PAID_OR_WAITING")
        | (Charge | Book, "PAYMENT_SCHEDULE_ALREADY_EXISTS")
        | (Revoke, "PAYMENT_SCHEDULE_ALREADY_PROCESSED") => ErrorKind::AlreadyDone,
        (_, "INVALID_REQUEST")
        | (Cancel | Payment, "PAYMENT_NOT_FOUND")
        | (
            Cancel,
            "PAYMENT_NOT_PAID"
            | "MAX_CANCEL_COUNT_REACHED"
            | "SUM_OF_PARTS_EXCEEDS_CANCEL_AMOUNT"
            | "NEGATIVE_PROMOTION_ADJUSTED_CANCEL_AMOUNT"
            | "PROMOTION_DISCOUNT_RETAIN_OPTION_SHOULD_NOT_BE_CHANGED",
        )
        | (Charge, "MAX_TRANSACTION_COUNT_REACHED")
        | (Charge | Book | Revoke | DeleteBillingKey, "BILLING_KEY_ALREADY_DELETED")
        | (Charge | Book | Revoke | BillingKey | DeleteBillingKey, "BILLING_KEY_NOT_FOUND")
        | (DeleteBillingKey, "BILLING_KEY_NOT_ISSUED" | "PAYMENT_SCHEDULE_ALREADY_EXISTS")
        | (Revoke | Schedule, "PAYMENT_SCHEDULE_NOT_FOUND")
        | (Revoke, "PAYMENT_SCHEDULE_ALREADY_REVOKED") => ErrorKind::Refused,
        _ => return None,
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ErrorBody {
    r#type: String,
    message: Option<String>,
    pg_code: Option<String>,
    pg_message: Option<String>,
}

/// `private` lists what the request held that no message may repeat.
pub fn classify(operation: Operation, reply: &Reply, private: &[&str]) -> GatewayError {
    let body = serde_json::from_slice::<ErrorBody>(&reply.body).ok();
    let documented = body.as_ref().and_then(|body| documented_kind(operation, &body.r#type));
    let kind = match (reply.status, documented) {
        (429, _) => ErrorKind::Throttled,
        (400..=499, Some(kind)) | (_, Some(kind @ ErrorKind::Processor)) => kind,
        // With a 5xx, even a type that reads as a refusal does not prove that nothing was done.
        _ => ErrorKind::Unknown,
    };
    let status = reply.status;
    let Some(body) = body else {
        // A proxy's error page may quote the URL, so none of it is kept.
        let message = format!("HTTP {status}, without an error type of PortOne's");
        return GatewayError::new(kind, &format!("HTTP_{status}"), &message);
    };
    let pg_code = shown_code(body.pg_code.as_deref(), private);
    let message = explain([body.pg_code, body.pg_message, body.message], private)
        .unwrap_or_else(|| format!("HTTP {status}"));
    GatewayError::new(kind, &body.r#type, &message).with_pg_code(pg_code.as_deref())
}

/// A processor's code as it may be stored. An empty one is none.
pub fn shown_code(pg_code: Option<&str>, private: &[&str]) -> Option<String> {
    let pg_code = pg_code.map(str::trim).filter(|code| !code.is_empty())?;
    // Whole values only: a customer named "A" must not turn `INVALID_API_KEY` into another code.
    (!private.contains(&pg_code)).then(|| pg_code.to_owned())
}

/// Joins those of an error's texts that are there.
pub fn explain(texts: [Option<String>; 3], private: &[&str]) -> Option<String> {
    let mut texts: Vec<String> = texts.into_iter().flatten().filter(|t| !t.is_empty()).collect();
    texts.dedup();
    (!texts.is_empty()).then(|| redact(&texts.join(": "), private))
}

pub fn unreadable(what: &str) -> GatewayError {
    GatewayError::new(ErrorKind::Unknown, UNREADABLE_REPLY, what)
}
