//! The books in PortOne's wire format.

use serde_json::{Value, json};

use crate::{
    BillingKey, Cancellation, Channel, Dispute, Failure, Garbling, Method, Payment, PaymentStatus,
    Profile, Quirks, Schedule,
};

const MERCHANT_ID: &str = "merchant-sim";

pub(crate) fn payment(payment: &Payment, profile: Profile, quirks: &Quirks) -> Value {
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
        "promotionId": payment.promotion.map(|_| "promotion-sim"),
        "origin": {
            "platformType": if payment.billing_key.is_some() { "API" } else { "PC" },
            "ipAddress": "127.0.0.1",
        },
    });
    body["amount"] = amount(payment, quirks);
    if payment.status != PaymentStatus::Ready {
        body["channel"] = channel(payment.channel, profile);
        body["method"] = match payment.method {
            Method::Card => json!({"type": "PaymentMethodCard"}),
            Method::EasyPay => json!({"type": "PaymentMethodEasyPay"}),
            Method::Mobile => json!({"type": "PaymentMethodMobile"}),
            Method::VirtualAccount => json!({
                "type": "PaymentMethodVirtualAccount",
                "accountNumber": "00000000000000",
                "refundStatus": payment.refund_status,
            }),
        };
    }
    if payment.was_paid() {
        body["receiptUrl"] =
            format!("https://receipts.example/{}", payment.transaction_id()).into();
    }
    if !payment.cancellations.is_empty() {
        body["cancellations"] =
            payment.cancellations.iter().map(|entry| cancellation(entry, quirks)).collect();
    }
    if payment.status == PaymentStatus::Paid
        || (payment.was_paid() && quirks.disputes_listed_after_cancel)
    {
        body["disputes"] = payment.disputes.iter().map(dispute).collect();
    }
    match payment.status {
        PaymentStatus::Failed => {
            body["failedAt"] = json!(payment.status_changed_at);
            let last = payment.attempts.last().and_then(|attempt| attempt.failure.as_ref());
            body["failure"] = json!(last.map(failure));
        }
        PaymentStatus::PartialCancelled | PaymentStatus::Cancelled => {
            body["cancelledAt"] = json!(payment.refunds().filter_map(|c| c.cancelled_at).max());
        }
        _ => {}
    }
    body
}

pub(crate) fn garble(payment: &mut Value, garbling: Garbling) {
    match garbling {
        Garbling::Amount => payment["amount"]["total"] = "unreadable".into(),
        Garbling::Id => payment["id"] = Value::Null,
        Garbling::Status => payment["status"] = "ON_HOLD".into(),
    }
}

fn failure(failure: &Failure) -> Value {
    if failure.pg_code.is_empty() { json!({"reason": failure.pg_message}) } else { json!(failure) }
}

/// What `currentCancellableAmount` must equal.
pub(crate) fn balance(payment: &Payment, quirks: &Quirks) -> i64 {
    let counts_cash = quirks.promotion_counts_cash && payment.promotion.is_some();
    let start = if counts_cash { payment.total - payment.discount } else { payment.total };
    start - payment.deducted().map(|entry| shown_amount(entry, quirks)).sum::<i64>()
}

fn shown_amount(cancellation: &Cancellation, quirks: &Quirks) -> i64 {
    if quirks.promotion_counts_cash { cancellation.cash() } else { cancellation.amount }
}

fn shown_tax_free(cancellation: &Cancellation, quirks: &Quirks) -> i64 {
    cancellation.tax_free.min(shown_amount(cancellation, quirks))
}

fn amount(payment: &Payment, quirks: &Quirks) -> Value {
    let deducted = |shown: fn(&Cancellation, &Quirks) -> i64| {
        payment.deducted().map(|entry| shown(entry, quirks)).sum::<i64>()
    };
    json!({
        "total": payment.total,
        "taxFree": payment.tax_free,
        "vat": (payment.total - payment.tax_free) / 11,
        "discount": payment.discount,
        "paid": if payment.was_paid() { payment.total - payment.discount } else { 0 },
        "cancelled": deducted(shown_amount),
        "cancelledTaxFree": deducted(shown_tax_free),
    })
}

pub(crate) fn cancellation(cancellation: &Cancellation, quirks: &Quirks) -> Value {
    json!({
        "status": cancellation.status,
        "id": cancellation.id,
        "totalAmount": shown_amount(cancellation, quirks),
        "taxFreeAmount": shown_tax_free(cancellation, quirks),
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

fn channel(channel: Channel, profile: Profile) -> Value {
    json!({"type": channel, "pgProvider": profile.pg_provider(), "pgMerchantId": MERCHANT_ID})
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

pub(crate) fn billing_key(key: &BillingKey, profile: Profile) -> Value {
    let method = match key.method {
        Method::EasyPay => "BillingKeyPaymentMethodEasyPay",
        Method::Mobile => "BillingKeyPaymentMethodMobile",
        Method::Card | Method::VirtualAccount => "BillingKeyPaymentMethodCard",
    };
    json!({
        "status": if key.deleted_at.is_some() { "DELETED" } else { "ISSUED" },
        "billingKey": key.billing_key,
        "merchantId": MERCHANT_ID,
        "storeId": key.store_id,
        "channels": [channel(key.channel, profile)],
        "methods": [{"type": method}],
        "customer": key.customer,
        "issuedAt": key.issued_at,
        "deletedAt": key.deleted_at,
    })
}
