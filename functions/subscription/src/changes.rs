use hanbeon_contract::{
    requests::{BillingKeyBody, ChangePlanBody, ContactsBody, Instruction, RecoverBody},
    responses::SubscriptionView,
};
use hanbeon_http::{Body, Call, Reply, Result, Written};

use crate::ended::show_if_ended;

/// Change the plan or the seats
///
/// Without `when`, a price that is no lower takes effect once the time left is paid for, and a
/// lower one or another interval at the period's end. `NOW` turns unused time into credit, and
/// starts a new period for another interval or from a free plan. In a trial, or while PAST_DUE
/// or PAUSED, a change costs nothing.
#[utoipa::path(
    post,
    path = "/v1/subscriptions/{id}/change-plan",
    request_body = ChangePlanBody,
    responses(
        (status = 200, description = "Changed, scheduled or previewed.", body = SubscriptionView),
        (status = 202, description = "The charge or the booking is still open.", body = SubscriptionView),
        (status = 402, description = "`PAYMENT_DECLINED`; the plan, the seats and the card stay as they were."),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`CHARGE_IN_PROGRESS`, `WRONG_STATUS`, `VERSION_CONFLICT`, or \
            `SUBSCRIPTION_ENDED` if a cancel overtook it."),
        (status = 422, description = "`UNKNOWN_PLAN`, `CURRENCY_MISMATCH`, `LIMIT_EXCEEDED`, \
            `BILLING_KEY_NOT_FOUND`, `BILLING_KEY_DELETED`, `BILLING_KEY_UNSUITABLE` or `WRONG_CHANNEL`."),
    ),
)]
pub async fn change_plan(call: Call, Body(body): Body<ChangePlanBody>) -> Result<Reply> {
    let id = call.path("id")?;
    body.check()?;
    let plan = match &body.plan_id {
        Some(plan) => Some(call.engine.plan_to_subscribe(plan, call.deadline).await?),
        None => None,
    };
    if body.preview == Some(true) {
        let change = body.change(plan);
        let preview =
            call.engine.preview_change(&id, &change, body.expected_version, call.deadline);
        return Ok(Reply::record(Written::Existing, &preview.await?));
    }
    carry_out(&call, body.into_instruction(plan, call.caller())).await
}

/// Pay a PAST_DUE subscription now
///
/// It keeps its anchor, and only the running period is charged.
#[utoipa::path(
    post,
    path = "/v1/subscriptions/{id}/recover",
    request_body = Option<RecoverBody>,
    responses(
        (status = 200, description = "It is paid up.", body = SubscriptionView),
        (status = 202, description = "The charge or the booking is still open.", body = SubscriptionView),
        (status = 402, description = "`PAYMENT_DECLINED`, with the record under `subscription`."),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`CHARGE_IN_PROGRESS`, `WRONG_STATUS`, `VERSION_CONFLICT`, or \
            `SUBSCRIPTION_ENDED` if a cancel overtook it."),
        (status = 422, description = "`BILLING_KEY_NOT_FOUND`, `BILLING_KEY_DELETED`, \
            `BILLING_KEY_UNSUITABLE` or `WRONG_CHANNEL`."),
    ),
)]
pub async fn recover_subscription(call: Call, Body(body): Body<RecoverBody>) -> Result<Reply> {
    carry_out(&call, body.into_instruction(call.caller())).await
}

/// Change the card
///
/// The renewal is revoked, and booked again on the new card.
#[utoipa::path(
    put,
    path = "/v1/subscriptions/{id}/billing-key",
    request_body = BillingKeyBody,
    responses(
        (status = 200, description = "Changed.", body = SubscriptionView),
        (status = 202, description = "Changed; the rebooking is still open.", body = SubscriptionView),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`CHARGE_IN_PROGRESS`, `WRONG_STATUS` or `VERSION_CONFLICT`."),
        (status = 422, description = "`BILLING_KEY_NOT_FOUND`, `BILLING_KEY_DELETED` or `WRONG_CHANNEL`."),
    ),
)]
pub async fn change_billing_key(call: Call, Body(body): Body<BillingKeyBody>) -> Result<Reply> {
    carry_out(&call, body.into_instruction(call.caller())).await
}

/// Change the customer's contacts
///
/// The renewal is revoked, and booked again with them.
#[utoipa::path(
    put,
    path = "/v1/subscriptions/{id}/customer",
    request_body = ContactsBody,
    responses(
        (status = 200, description = "Changed.", body = SubscriptionView),
        (status = 202, description = "Changed; the rebooking is still open.", body = SubscriptionView),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`CHARGE_IN_PROGRESS`, `WRONG_STATUS` or `VERSION_CONFLICT`."),
    ),
)]
pub async fn change_customer(call: Call, Body(body): Body<ContactsBody>) -> Result<Reply> {
    carry_out(&call, body.into_instruction(call.caller())?).await
}

pub async fn carry_out(call: &Call, instruction: Instruction) -> Result<Reply> {
    let (id, Instruction { command, expected_version, author }) = (call.path("id")?, instruction);
    let outcome = call.engine.command(&id, &command, expected_version, &author, call.deadline);
    Ok(Reply::subscription(show_if_ended(call, &id, outcome.await).await?))
}
