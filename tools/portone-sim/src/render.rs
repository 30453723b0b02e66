//! The books in PortOne's wire format.

use serde_json::{Value, json};

use crate::{
    BillingKey, Cancellation, Channel, Dispute, Method, Payment, PaymentStatus, Quirks, Schedule,
};

const MERCHANT_ID: &str = "merchant-sim";

/// PortOne omits an absent field, and its SDK refuses a null.
pub(crate) fn text(mut body: Value) -> String {
    drop_nulls(&mut body);
    body.to_string()
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

pub(crate) fn payment(payment: &Payment, quirks: &Quirks) -> Value {
    let mut body = json!({
        "status": payment.status,
        "id": payment.id,
        "transactionId": payment.transaction_id(),
        "merchantId": MERCHANT_ID,
        "storeId": payment.store_id,
        "version": "V2",
        "requestedAt": payment.requested_at,
        "updatedAt": payment.updated_at,
        "statusChangedAt": payment.status_changed_at,
        "paidAt": payment.paid_at,
        "orderName": payment.order_name,
        "currency": payment.currency,
        "customer": payment.customer,
        "customData": payment.custom_data,
        "billingKey": payment.billing_key,
        "scheduleId": payment.schedule_id,
        "origin": {
            "platformType": if payment.billing_key.is_some() { "API" } else { "PC" },
            "ipAddress": "127.0.0.1",
        },
    });
    body["amount"] = amount(payment);
    if payment.status != PaymentStatus::Ready {
        body["channel"] = channel(payment.channel);
        body["method"] = match payment.method {
            Method::Card => json!({"type": "PaymentMethodCard"}),
            Method::VirtualAccount => {
                json!({"type": "PaymentMethodVirtualAccount", "accountNumber": "00000000000000"})
            }
        };
    }
    if !payment.cancellations.is_empty() {
        body["cancellations"] =
            payment.cancellations.iter().map(|entry| cancellation(entry, quirks)).collect();
    }
    match payment.status {
        PaymentStatus::Paid => body["disputes"] = payment.disputes.iter().map(dispute).collect(),
        PaymentStatus::Failed => {
            body["failedAt"] = json!(payment.status_changed_at);
            body["failure"] = json!(payment.attempts.last().and_then(|a| a.failure.as_ref()));
        }
        PaymentStatus::PartialCancelled | PaymentStatus::Cancelled => {
            body["cancelledAt"] = json!(payment.refunds().filter_map(|c| c.cancelled_at).max());
        }
        _ => {}
    }
    body
}

fn amount(payment: &Payment) -> Value {
    json!({
        "total": payment.total,
        "taxFree": payment.tax_free,
        "vat": (payment.total - payment.tax_free) / 11,
        "discount": payment.discount,
        "paid": if payment.was_paid() { payment.total - payment.discount } else { 0 },
        "cancelled": payment.total - payment.cancellable(),
        "cancelledTaxFree": payment.tax_free - payment.cancellable_tax_free(),
    })
}

pub(crate) fn cancellation(cancellation: &Cancellation, quirks: &Quirks) -> Value {
    json!({
        "status": cancellation.status,
        "id": cancellation.id,
        "totalAmount": cancellation.amount,
        "taxFreeAmount": cancellation.tax_free,
        "vatAmount": cancellation.vat,
        "reason": cancellation.shown_reason,
        "requestedAt": cancellation.requested_at,
        "cancelledAt": cancellation.cancelled_at,
        "trigger": quirks.trigger_reported.then_some(cancellation.trigger),
    })
}

fn dispute(dispute: &Dispute) -> Value {
    json!({
        "status": if dispute.resolved_at.is_some() { "RESOLVED" } else { "UNRESOLVED" },
        "reason": dispute.reason,
        "createdAt": dispute.created_at,
        "resolvedAt": dispute.resolved_at,
    })
}

fn channel(channel: Channel) -> Value {
    json!({"type": channel, "pgProvider": "KCP_V2", "pgMerchantId": MERCHANT_ID})
}

pub(crate) fn schedule(schedule: &Schedule) -> Value {
    let charge = &schedule.charge;
    json!({
        "status": schedule.status,
        "id": schedule.id,
        "merchantId": MERCHANT_ID,
        "storeId": schedule.store_id,
        "paymentId": charge.payment_id,
        "billingKey": charge.billing_key,
        "orderName": charge.order_name,
        "isCulturalExpense": false,
        "isEscrow": false,
        "customer": charge.customer,
        "customData": charge.custom_data.as_deref().unwrap_or(""),
        "totalAmount": charge.amount,
        "taxFreeAmount": charge.tax_free,
        "currency": charge.currency,
        "createdAt": schedule.created_at,
        "timeToPay": schedule.time_to_pay,
        "startedAt": schedule.started_at,
        "completedAt": schedule.completed_at,
        "revokedAt": schedule.revoked_at,
    })
}

pub(crate) fn billing_key(key: &BillingKey) -> Value {
    json!({
        "status": if key.deleted_at.is_some() { "DELETED" } else { "ISSUED" },
        "billingKey": key.billing_key,
        "merchantId": MERCHANT_ID,
        "storeId": key.store_id,
        "channels": [channel(key.channel)],
        "customer": key.customer,
        "issuedAt": key.issued_at,
        "deletedAt": key.deleted_at,
    })
}
