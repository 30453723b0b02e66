use axum::{
    Json,
    http::{HeaderMap, HeaderValue},
};
use hanbeon_contract::{
    requests::{CancelBody, Text, WithdrawBody, author},
    responses::{CancelAnswer, CancelView},
};
use hanbeon_domain::{history::Remark, ids::PaymentKey};
use hanbeon_http::{Body, Call, Error, Reply, Result};

/// Refund a payment, or part of it
///
/// However often the same request is sent, the money moves once. Whole lines, `remainingOf` and
/// `all` are known by their content; units and amounts by the `Idempotency-Key`. With `preview`,
/// nothing is stored or sent.
#[utoipa::path(
    post,
    path = "/v1/payments/{paymentKey}/cancels",
    params((
        "Idempotency-Key" = Option<String>,
        Header,
        nullable = false,
        description = "Required with `items` and `amount`, except in a preview. At most 256 bytes; it never expires.",
    )),
    request_body = CancelBody,
    responses(
        (status = 201, description = "COMPLETED by this call.", body = CancelView),
        (status = 200, description = "COMPLETED earlier; or a preview.", body = CancelAnswer),
        (status = 202, description = "PENDING; it needs no further call.", body = CancelView),
        (status = 400, description = "`INVALID_REQUEST` or `IDEMPOTENCY_KEY_REQUIRED`."),
        (status = 404, description = "`PAYMENT_NOT_FOUND`."),
        (status = 409, description = "`ITEM_ALREADY_CANCELLED`, `PAYMENT_NOT_PAID`, \
            `CANCEL_IN_PROGRESS`, `AMOUNT_CHANGED`, `POSSIBLE_DUPLICATE` with its `doubts`, or \
            `REFUND_ACCOUNT_DIFFERS` or `WRONG_STATUS` with the earlier request under `cancel`."),
        (status = 422, description = "FAILED, with the record under `cancel`: \
            `RISK_LIMIT_EXCEEDED`, `GATEWAY_REFUSED` or `GATEWAY_UNCONFIRMED`. Or refused: \
            `UNKNOWN_ITEM`, `AMOUNT_EXCEEDS_BALANCE`, `AMOUNT_MISMATCH`, `WRONG_CHANNEL`, \
            `IDEMPOTENCY_KEY_REUSED` or `LIMIT_EXCEEDED`."),
    ),
)]
pub async fn cancel_payment(
    call: Call,
    headers: HeaderMap,
    Body(body): Body<CancelBody>,
) -> Result<Reply> {
    let payment = call.path("paymentKey")?;
    let key = headers.get("idempotency-key").map(HeaderValue::as_bytes);
    let is_preview = body.is_preview();
    let request = body.into_request(key, call.caller())?;
    if is_preview {
        let outcome = call.engine.preview_cancel(&payment, &request, call.deadline).await;
        return Ok(Reply::cancel_preview(or_problem(&call, &payment, outcome).await?));
    }
    let outcome = call.engine.cancel(&payment, &request, call.deadline).await;
    Ok(Reply::cancel(or_problem(&call, &payment, outcome).await?))
}

/// Withdraw a cancel request
///
/// Takes back a request that is queued or has failed. The same request then needs an
/// acknowledgement to be tried again, so a late duplicate cannot revive it.
#[utoipa::path(
    post,
    path = "/v1/payments/{paymentKey}/cancels/{cancelRequestId}/withdraw",
    request_body = Option<WithdrawBody>,
    responses(
        (status = 200, description = "FAILED as `WITHDRAWN`, by this call or an earlier one.", body = CancelView),
        (status = 404, description = "`PAYMENT_NOT_FOUND` or `CANCEL_NOT_FOUND`."),
        (status = 409, description = "`CANCEL_IN_PROGRESS` or `WRONG_STATUS`, with the record under \
            `cancel`; or, with `settledElsewhere`, `ITEM_ALREADY_CANCELLED`."),
        (status = 422, description = "With `settledElsewhere`: `AMOUNT_EXCEEDS_BALANCE`."),
    ),
)]
pub async fn withdraw_cancel(
    call: Call,
    Body(body): Body<WithdrawBody>,
) -> Result<Json<CancelView>> {
    let (payment, id) = (call.path("paymentKey")?, call.path("cancelRequestId")?);
    let (settlement, author) = (body.settlement(), author(call.caller(), body.actor));
    let remark = Remark { note: body.note.as_ref().map(Text::as_str), author: &author };
    let view = call.engine.withdraw_cancel(&payment, &id, settlement, remark, call.deadline).await;
    Ok(Json(or_problem(&call, &payment, view).await?))
}

/// Read a cancel request
#[utoipa::path(
    get,
    path = "/v1/payments/{paymentKey}/cancels/{cancelRequestId}",
    responses(
        (status = 200, description = "The record, whatever its status.", body = CancelView),
        (status = 404, description = "`PAYMENT_NOT_FOUND` or `CANCEL_NOT_FOUND`."),
    ),
)]
pub async fn get_cancel(call: Call) -> Result<Json<CancelView>> {
    let (payment, id) = (call.path("paymentKey")?, call.path("cancelRequestId")?);
    Ok(Json(call.engine.cancel_request(&payment, &id, call.deadline).await?))
}

/// A refusal that an earlier request is the cause of shows that request.
async fn or_problem<T>(
    call: &Call,
    payment: &PaymentKey,
    result: hanbeon_engine::Result<T>,
) -> Result<T> {
    if let Err(hanbeon_engine::Error::Refused(refusal)) = &result
        && let Some(id) = &refusal.cancel
    {
        let earlier = call.engine.cancel_request(payment, id, call.deadline).await?;
        return Err(Error::from(refusal.clone()).with_cancel(earlier));
    }
    Ok(result?)
}
