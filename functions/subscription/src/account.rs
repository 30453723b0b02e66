use axum::http::{HeaderMap, HeaderValue};
use hanbeon_contract::{
    requests::{CreditBody, ExtraBody, RemoveCouponBody, SetCouponBody},
    responses::SubscriptionView,
};
use hanbeon_http::{Body, Call, Reply, Result};

use crate::changes::carry_out;

/// Put a coupon on a subscription
///
/// It replaces any other, and counts from the next period.
#[utoipa::path(
    put,
    path = "/v1/subscriptions/{id}/coupon",
    request_body = SetCouponBody,
    responses(
        (status = 200, description = "It has the coupon.", body = SubscriptionView),
        (status = 202, description = "It has the coupon; the rebooking is still open.", body = SubscriptionView),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`WRONG_STATUS` or `VERSION_CONFLICT`."),
        (status = 422, description = "`COUPON_NOT_VALID`, `CURRENCY_MISMATCH` or `BILLING_KEY_UNSUITABLE`."),
    ),
)]
pub async fn set_coupon(call: Call, Body(body): Body<SetCouponBody>) -> Result<Reply> {
    let coupon = call.engine.coupon_to_redeem(&body.coupon_id, call.deadline).await?;
    carry_out(&call, body.into_instruction(coupon, call.caller())).await
}

/// Take a subscription's coupon off
///
/// From the next period. The redemption is not given back.
#[utoipa::path(
    delete,
    path = "/v1/subscriptions/{id}/coupon",
    request_body = Option<RemoveCouponBody>,
    responses(
        (status = 200, description = "It does not have the coupon.", body = SubscriptionView),
        (status = 202, description = "Taken off; the rebooking is still open.", body = SubscriptionView),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`WRONG_STATUS` or `VERSION_CONFLICT`."),
        (status = 422, description = "`BILLING_KEY_UNSUITABLE`."),
    ),
)]
pub async fn remove_coupon(call: Call, Body(body): Body<RemoveCouponBody>) -> Result<Reply> {
    carry_out(&call, body.into_instruction(call.caller())).await
}

/// Grant credit
///
/// It pays the next invoices.
#[utoipa::path(
    post,
    path = "/v1/subscriptions/{id}/credits",
    params((
        "Idempotency-Key" = String,
        Header,
        description = "At most 256 bytes; it never expires. A subscription's credits and extras share their keys.",
    )),
    request_body = CreditBody,
    responses(
        (status = 200, description = "Granted, by this call or an earlier one.", body = SubscriptionView),
        (status = 202, description = "Granted; the rebooking is still open.", body = SubscriptionView),
        (status = 400, description = "`INVALID_REQUEST` or `IDEMPOTENCY_KEY_REQUIRED`."),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`WRONG_STATUS` or `VERSION_CONFLICT`."),
        (status = 422, description = "`IDEMPOTENCY_KEY_REUSED` or `BILLING_KEY_UNSUITABLE`."),
    ),
)]
pub async fn grant_credit(
    call: Call,
    headers: HeaderMap,
    Body(body): Body<CreditBody>,
) -> Result<Reply> {
    carry_out(&call, body.into_instruction(key_in(&headers), call.caller())?).await
}

/// Bill an extra
///
/// At once, or as a line of the next renewal.
#[utoipa::path(
    post,
    path = "/v1/subscriptions/{id}/extras",
    params((
        "Idempotency-Key" = String,
        Header,
        description = "At most 256 bytes; it never expires. A subscription's credits and extras share their keys.",
    )),
    request_body = ExtraBody,
    responses(
        (status = 200, description = "Paid or, for `NEXT_INVOICE`, added.", body = SubscriptionView),
        (status = 202, description = "The charge or the rebooking is still open; or it was for `NOW`, \
            came too near a renewal, and waits for the invoice after that.", body = SubscriptionView),
        (status = 400, description = "`INVALID_REQUEST` or `IDEMPOTENCY_KEY_REQUIRED`."),
        (status = 402, description = "`PAYMENT_DECLINED`; nothing else has changed."),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`CHARGE_IN_PROGRESS`, `WRONG_STATUS`, `VERSION_CONFLICT`, or \
            `SUBSCRIPTION_ENDED` if a cancel overtook it."),
        (status = 422, description = "`IDEMPOTENCY_KEY_REUSED`, `LIMIT_EXCEEDED`, \
            `BILLING_KEY_NOT_FOUND` or `BILLING_KEY_UNSUITABLE`."),
    ),
)]
pub async fn add_extra(
    call: Call,
    headers: HeaderMap,
    Body(body): Body<ExtraBody>,
) -> Result<Reply> {
    carry_out(&call, body.into_instruction(key_in(&headers), call.caller())?).await
}

fn key_in(headers: &HeaderMap) -> Option<&[u8]> {
    headers.get("idempotency-key").map(HeaderValue::as_bytes)
}
