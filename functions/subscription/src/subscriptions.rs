use axum::Json;
use hanbeon_contract::{
    requests::{ImportBody, PageQuery, SignUpBody},
    responses::{Page, PeriodView, SubscriptionView},
};
use hanbeon_engine::{ImportMode, SubscriptionOutcome};
use hanbeon_http::{Body, Call, Query, Reply, Result, paging};

use crate::ended::show_if_ended;

/// Sign a customer up
///
/// Charges the first period, unless there is a trial, and books the renewal. A subscription that
/// is INCOMPLETE because its card was declined takes any plan, card and contacts of the same
/// `customer.id`.
#[utoipa::path(
    put,
    path = "/v1/subscriptions/{id}",
    request_body = SignUpBody,
    responses(
        (status = 201, description = "Started by this call.", body = SubscriptionView),
        (status = 200, description = "Started earlier.", body = SubscriptionView),
        (status = 202, description = "The charge or the booking is still open.", body = SubscriptionView),
        (status = 402, description = "`PAYMENT_DECLINED`, with the record under `subscription`."),
        (status = 409, description = "`SUBSCRIPTION_ALREADY_EXISTS`, `CHARGE_IN_PROGRESS`, or \
            `SUBSCRIPTION_ENDED` with the record under `subscription`."),
        (status = 422, description = "`UNKNOWN_PLAN`, `COUPON_NOT_VALID`, `CURRENCY_MISMATCH`, \
            `BILLING_KEY_NOT_FOUND`, `BILLING_KEY_DELETED`, `BILLING_KEY_UNSUITABLE` or `WRONG_CHANNEL`."),
    ),
)]
pub async fn sign_up(call: Call, Body(body): Body<SignUpBody>) -> Result<Reply> {
    let (request, plan) = body.into_sign_up(call.path("id")?, call.caller());
    let outcome = call.engine.sign_up(&request, &plan, call.deadline).await;
    Ok(Reply::new_subscription(show_if_ended(&call, &request.id, outcome).await?))
}

/// Adopt a running subscription
///
/// Takes it over from another server, with its PortOne schedule. It never charges.
#[utoipa::path(
    post,
    path = "/v1/subscriptions/{id}/import",
    request_body = ImportBody,
    responses(
        (status = 201, description = "Imported by this call.", body = SubscriptionView),
        (status = 200, description = "Imported earlier, or a dry run.", body = SubscriptionView),
        (status = 202, description = "Imported; its booking is still open.", body = SubscriptionView),
        (status = 409, description = "`SUBSCRIPTION_ALREADY_EXISTS`, with other content."),
        (status = 422, description = "`SCHEDULE_MISMATCH`, `UNKNOWN_PLAN`, `COUPON_NOT_VALID`, \
            `CURRENCY_MISMATCH`, `BILLING_KEY_NOT_FOUND`, `BILLING_KEY_DELETED`, \
            `BILLING_KEY_UNSUITABLE` or `WRONG_CHANNEL`."),
    ),
)]
pub async fn import_subscription(call: Call, Body(body): Body<ImportBody>) -> Result<Reply> {
    let mode = if body.dry_run == Some(true) { ImportMode::DryRun } else { ImportMode::Store };
    let (request, plan) = body.into_import(call.path("id")?, call.caller());
    let outcome = call.engine.import_subscription(&request, &plan, mode, call.deadline).await?;
    Ok(if mode == ImportMode::DryRun {
        Reply::subscription(SubscriptionOutcome { has_open_work: false, ..outcome })
    } else {
        Reply::new_subscription(outcome)
    })
}

/// Read a subscription
#[utoipa::path(
    get,
    path = "/v1/subscriptions/{id}",
    responses(
        (status = 200, description = "The subscription.", body = SubscriptionView),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
    ),
)]
pub async fn get_subscription(call: Call) -> Result<Json<SubscriptionView>> {
    Ok(Json(call.engine.subscription(&call.path("id")?, call.deadline).await?))
}

/// List a subscription's periods
///
/// One row for each charge that was paid or has failed, but for extras.
#[utoipa::path(
    get,
    path = "/v1/subscriptions/{id}/periods",
    params(PageQuery),
    responses(
        (status = 200, description = "A page.", body = Page<PeriodView>),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
    ),
)]
pub async fn list_periods(
    call: Call,
    Query(page): Query<PageQuery>,
) -> Result<Json<Page<PeriodView>>> {
    Ok(Json(call.engine.periods(&call.path("id")?, &paging(page)?, call.deadline).await?))
}
