use axum::Json;
use hanbeon_contract::{
    requests::{RedeliverBody, ResolveCancelBody, ResolveIncidentBody, SyncBody, Text, author},
    responses::{CancelView, IncidentView, PaymentView, SubscriptionView, WebhookReport},
};
use hanbeon_domain::history::Remark;
use hanbeon_http::{Body, Call, Result};

/// Sync a payment
///
/// Reads PortOne's books now, and advances what is open.
#[utoipa::path(
    post,
    path = "/v1/payments/{paymentKey}/sync",
    request_body = Option<SyncBody>,
    responses(
        (status = 200, description = "The entry as it is now.", body = PaymentView),
        (status = 404, description = "`PAYMENT_NOT_FOUND`, also if PortOne does not know a paid payment."),
        (status = 422, description = "`WRONG_CHANNEL`."),
    ),
)]
pub async fn sync_payment(call: Call, Body(body): Body<SyncBody>) -> Result<Json<PaymentView>> {
    let author = author(call.caller(), body.actor);
    let why = Remark { note: body.note.as_ref().map(Text::as_str), author: &author };
    Ok(Json(call.engine.sync_payment_now(&call.path("paymentKey")?, why, call.deadline).await?))
}

/// Sync a subscription
///
/// Reads PortOne's books now, and advances what is open.
#[utoipa::path(
    post,
    path = "/v1/subscriptions/{id}/sync",
    request_body = Option<SyncBody>,
    responses(
        (status = 200, description = "The subscription as it is now.", body = SubscriptionView),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
    ),
)]
pub async fn sync_subscription(
    call: Call,
    Body(body): Body<SyncBody>,
) -> Result<Json<SubscriptionView>> {
    let author = author(call.caller(), body.actor);
    let why = Remark { note: body.note.as_ref().map(Text::as_str), author: &author };
    Ok(Json(call.engine.sync_subscription_now(&call.path("id")?, why, call.deadline).await?))
}

/// Settle a cancel request that needs review
///
/// Says whether a cancellation at PortOne is this refund. `FAILED` also ends the wait after a card
/// processor's error. The payment's queue then goes on.
#[utoipa::path(
    post,
    path = "/v1/payments/{paymentKey}/cancels/{id}/resolve",
    request_body = ResolveCancelBody,
    responses(
        (status = 200, description = "The settled request.", body = CancelView),
        (status = 404, description = "`PAYMENT_NOT_FOUND` or `CANCEL_NOT_FOUND`."),
        (status = 409, description = "`NOT_IN_REVIEW`, or `CANCEL_IN_PROGRESS` while a send may still arrive."),
        (status = 422, description = "`UNKNOWN_CANCELLATION` or `AMOUNT_MISMATCH`."),
    ),
)]
pub async fn resolve_cancel(
    call: Call,
    Body(body): Body<ResolveCancelBody>,
) -> Result<Json<CancelView>> {
    let (payment, id) = (call.path("paymentKey")?, call.path("id")?);
    let (resolution, author) = (body.resolution()?, author(call.caller(), body.actor));
    let why = Remark { note: Some(body.note.as_str()), author: &author };
    Ok(Json(call.engine.settle_review(&payment, &id, &resolution, why, call.deadline).await?))
}

/// Close an incident
///
/// It is not mailed again, unless its cause goes away and comes back.
#[utoipa::path(
    post,
    path = "/v1/incidents/{id}/resolve",
    request_body = ResolveIncidentBody,
    responses(
        (status = 200, description = "The closed incident.", body = IncidentView),
        (status = 404, description = "`INCIDENT_NOT_FOUND`."),
    ),
)]
pub async fn resolve_incident(
    call: Call,
    Body(body): Body<ResolveIncidentBody>,
) -> Result<Json<IncidentView>> {
    let (id, author) = (call.path("id")?, author(call.caller(), body.actor));
    Ok(Json(call.engine.resolve_incident(&id, body.note.as_str(), &author, call.deadline).await?))
}

/// Post the waiting events now
///
/// Tries every event that waits for `EVENT_WEBHOOK_URL`, whatever its back-off. Those that fail
/// again, or that time does not allow for, keep waiting.
#[utoipa::path(
    post,
    path = "/v1/events/redeliver",
    request_body = Option<RedeliverBody>,
    responses(
        (status = 200, description = "What became of them.", body = WebhookReport),
        (status = 409, description = "`WRONG_STATUS`: the stack has no `EVENT_WEBHOOK_URL`."),
    ),
)]
pub async fn redeliver_events(
    call: Call,
    Body(body): Body<RedeliverBody>,
) -> Result<Json<WebhookReport>> {
    let author = author(call.caller(), body.actor);
    Ok(Json(call.engine.redeliver_events(&author, call.deadline).await?))
}
