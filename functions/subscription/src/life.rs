use hanbeon_contract::{
    requests::{
        CancelSubscriptionBody, ConsentBody, PauseBody, RestartBody, ResumeBody, TrialBody,
    },
    responses::SubscriptionView,
};
use hanbeon_http::{Body, Call, Reply, Result, Written};

use crate::{changes::carry_out, ended::show_if_ended};

/// Move a trial's end
///
/// The first payment is booked for the new end. A time that is past makes it due now.
#[utoipa::path(
    post,
    path = "/v1/subscriptions/{id}/trial",
    request_body = TrialBody,
    responses(
        (status = 200, description = "Moved. If it has ended, `status` says how the first payment went.", body = SubscriptionView),
        (status = 202, description = "Moved; the rebooking or the charge is still open.", body = SubscriptionView),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`CHARGE_IN_PROGRESS`, `WRONG_STATUS` or `VERSION_CONFLICT`."),
    ),
)]
pub async fn move_trial_end(call: Call, Body(body): Body<TrialBody>) -> Result<Reply> {
    carry_out(&call, body.into_instruction(call.caller())).await
}

/// Record the customer's consent
///
/// To the upcoming invoice, in the 30 days before it is charged.
#[utoipa::path(
    post,
    path = "/v1/subscriptions/{id}/consent",
    request_body = ConsentBody,
    responses(
        (status = 200, description = "Recorded.", body = SubscriptionView),
        (status = 202, description = "Recorded; the booking is still open.", body = SubscriptionView),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`AMOUNT_CHANGED`, `VERSION_CONFLICT`, or `WRONG_STATUS` if no \
            charge is to come within 30 days."),
    ),
)]
pub async fn record_consent(call: Call, Body(body): Body<ConsentBody>) -> Result<Reply> {
    carry_out(&call, body.into_instruction(call.caller())).await
}

/// Pause a subscription
///
/// It runs to its period's end, and is then PAUSED. Asking again changes `resumeAt`.
#[utoipa::path(
    post,
    path = "/v1/subscriptions/{id}/pause",
    request_body = Option<PauseBody>,
    responses(
        (status = 200, description = "Stored, and the renewal revoked.", body = SubscriptionView),
        (status = 202, description = "Stored; the revoke is still open.", body = SubscriptionView),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`CHARGE_IN_PROGRESS`, `WRONG_STATUS` or `VERSION_CONFLICT`."),
        (status = 422, description = "`BILLING_KEY_UNSUITABLE`."),
    ),
)]
pub async fn pause_subscription(call: Call, Body(body): Body<PauseBody>) -> Result<Reply> {
    carry_out(&call, body.into_instruction(call.caller())).await
}

/// Resume a subscription
///
/// Takes back a cancel or a pause that waits for the period's end. If it is PAUSED, a new period
/// is charged now.
#[utoipa::path(
    post,
    path = "/v1/subscriptions/{id}/resume",
    request_body = Option<ResumeBody>,
    responses(
        (status = 200, description = "It will renew.", body = SubscriptionView),
        (status = 202, description = "The charge or the booking is still open.", body = SubscriptionView),
        (status = 402, description = "`PAYMENT_DECLINED`; it stays PAUSED."),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`CHARGE_IN_PROGRESS`, `WRONG_STATUS`, `VERSION_CONFLICT`, or \
            `SUBSCRIPTION_ENDED` if a cancel overtook it."),
        (status = 422, description = "`BILLING_KEY_UNSUITABLE`."),
    ),
)]
pub async fn resume_subscription(call: Call, Body(body): Body<ResumeBody>) -> Result<Reply> {
    carry_out(&call, body.into_instruction(call.caller())).await
}

/// Cancel a subscription
///
/// Now or at the period's end, even while a charge is open. With `refund`, money goes back for the
/// running period, once and outside the daily limit.
#[utoipa::path(
    post,
    path = "/v1/subscriptions/{id}/cancel",
    request_body = CancelSubscriptionBody,
    responses(
        (status = 200, description = "Stored and carried out, or previewed.", body = SubscriptionView),
        (status = 202, description = "Stored; a revoke, a charge or the key's deletion is still open, \
            or `refundStatus` is not COMPLETED.", body = SubscriptionView),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`VERSION_CONFLICT`, or `SUBSCRIPTION_ENDED` if it has ended \
            with another `refund` or without `deleteBillingKey`."),
    ),
)]
pub async fn cancel_subscription(
    call: Call,
    Body(body): Body<CancelSubscriptionBody>,
) -> Result<Reply> {
    if body.preview == Some(true) {
        let (id, cancellation) = (call.path("id")?, body.cancellation());
        let preview = call.engine.preview_cancellation(
            &id,
            &cancellation,
            body.expected_version,
            call.deadline,
        );
        return Ok(Reply::record(
            Written::Existing,
            &show_if_ended(&call, &id, preview.await).await?,
        ));
    }
    carry_out(&call, body.into_instruction(call.caller())).await
}

/// Restart a cancelled subscription
///
/// Charges a first period, as a sign-up does. It keeps its id, its invoices and its credit.
#[utoipa::path(
    post,
    path = "/v1/subscriptions/{id}/restart",
    request_body = RestartBody,
    responses(
        (status = 200, description = "Restarted, by this call or an earlier one.", body = SubscriptionView),
        (status = 202, description = "The charge or the booking is still open.", body = SubscriptionView),
        (status = 402, description = "`PAYMENT_DECLINED`; it is INCOMPLETE until a restart is paid."),
        (status = 404, description = "`SUBSCRIPTION_NOT_FOUND`."),
        (status = 409, description = "`VERSION_CONFLICT`, `WRONG_STATUS`, `CHARGE_IN_PROGRESS`, \
            `SUBSCRIPTION_ALREADY_EXISTS` for another `customer.id`, or `SUBSCRIPTION_ENDED` if a \
            cancel overtook it."),
        (status = 422, description = "`UNKNOWN_PLAN`, `COUPON_NOT_VALID`, `CURRENCY_MISMATCH`, \
            `BILLING_KEY_NOT_FOUND`, `BILLING_KEY_DELETED`, `BILLING_KEY_UNSUITABLE` or `WRONG_CHANNEL`."),
    ),
)]
pub async fn restart_subscription(call: Call, Body(body): Body<RestartBody>) -> Result<Reply> {
    let id = call.path("id")?;
    let plan = call.engine.plan_to_subscribe(&body.plan_id, call.deadline).await?;
    let coupon = match &body.coupon_id {
        Some(coupon) => Some(call.engine.coupon_to_redeem(coupon, call.deadline).await?),
        None => None,
    };
    carry_out(&call, body.into_instruction(id, plan, coupon, call.caller())).await
}
