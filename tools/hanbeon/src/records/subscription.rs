use hanbeon_client::every_page;
use hanbeon_contract::responses::{
    LastError, LastFailure, PeriodView, SubscriptionSummary, SubscriptionView,
};
use serde::Serialize;

use super::history::{error_text, timeline};
use crate::{
    amounts::money,
    exit::{Exit, Result},
    table::{fields, name, or_dash, section, table},
    target::Session,
};

pub async fn subscription(session: &Session, id: &str) -> Result {
    #[derive(Serialize)]
    struct WithPeriods<'a> {
        #[serde(flatten)]
        subscription: &'a SubscriptionView,
        periods: &'a [PeriodView],
    }
    let subscription = &session.client.subscription(id).await?;
    let periods = &every_page(|paging| session.client.periods(id, paging)).await?;
    session.output.show(&WithPeriods { subscription, periods }, || {
        let head = subscription_fields(session, &subscription.summary);
        let timeline = timeline(session, &subscription.history, &[]);
        [head, section("Periods", period_table(session, periods)), timeline].concat()
    });
    Ok(Exit::Done)
}

pub fn subscription_fields(session: &Session, it: &SubscriptionSummary) -> Vec<String> {
    let time = |time| session.time(time);
    let period = it.current_period_start.zip(it.current_period_end);
    let open_charge = it.open_charge.as_ref().map(|charge| {
        let (amount, since) = (money(charge.amount, &it.currency), time(charge.since));
        format!("{} {} of {amount}, since {since}", name(charge.kind), charge.payment_id)
    });
    let charge = it.open_charge.as_ref();
    let last_failure = it.last_failure.clone().map(|LastFailure { code, message, pg_code, at }| {
        format!("{}, at {}", error_text(&LastError { code, message, pg_code }), time(at))
    });
    let unless_zero = |amount| (amount != 0).then(|| money(amount, &it.currency));
    let coupon = it.coupon_id.as_ref().map(|id| match it.coupon_periods_left {
        Some(1) => format!("{id}, for 1 more period"),
        Some(left) => format!("{id}, for {left} more periods"),
        None => id.clone(),
    });
    let seats =
        if it.quantity == 1 { String::new() } else { format!(" for {} seats", it.quantity) };
    let card =
        it.billing_key_deleted.then_some("deleted").or((!it.has_billing_key).then_some("none"));
    let refund = it.refund_amount.zip(it.refund_status);
    let refund =
        refund.map(|(amount, status)| format!("{}, {}", money(amount, &it.currency), name(status)));
    let notice = it.renewal_notice.as_ref();
    let notice = notice
        .map(|told| format!("{} at {}", money(told.amount, &it.currency), time(told.renews_at)));
    fields([
        ("Subscription", Some(it.subscription_id.clone())),
        ("Status", Some(name(it.status))),
        ("Customer", Some(it.customer_id.clone())),
        ("Plan", Some(format!("{}, {}{seats}", it.plan_id, money(it.amount, &it.currency)))),
        ("Next plan", it.pending_plan_id.clone()),
        ("Next seats", it.pending_quantity.map(|seats| seats.to_string())),
        ("Coupon", coupon),
        ("Credit", unless_zero(it.credit_balance)),
        ("Extras waiting", unless_zero(it.pending_extras_amount)),
        ("Extras never billed", it.unbilled_amount.and_then(unless_zero)),
        ("Card", card.map(str::to_owned)),
        ("Period", period.map(|(start, end)| format!("{} to {}", time(start), time(end)))),
        ("Renewal", it.scheduled_payment_id.clone()),
        ("Ends", it.cancel_at_period_end.then(|| "at the period's end".to_owned())),
        ("Pauses", it.pause_at_period_end.then(|| "at the period's end".to_owned())),
        ("Resumes", it.resume_at.map(time)),
        ("Announced", notice),
        ("Consent", it.consent_required.then(|| "needed, or it ends".to_owned())),
        ("Consented at", it.consented_at.map(time)),
        ("Last failure", last_failure),
        ("Next retry", it.next_retry_at.map(time)),
        ("Retries left", it.retries_left.map(|left| left.to_string())),
        ("Open charge", open_charge),
        ("Its last error", charge.and_then(|it| it.last_error.as_ref()).map(error_text)),
        ("Its next try", charge.and_then(|it| it.next_try_at).map(time)),
        ("Cancelled at", it.cancelled_at.map(time)),
        ("Cause", it.end_cause.map(name)),
        ("Reason", it.cancel_reason.clone()),
        ("Refund", refund),
        ("Refund as credit", it.refund_credit_amount.and_then(unless_zero)),
    ])
}

fn period_table(session: &Session, periods: &[PeriodView]) -> Vec<String> {
    let rows = periods.iter().map(|it| {
        [
            name(it.kind),
            name(it.status),
            money(it.amount, &it.currency),
            session.time(it.start),
            session.time(it.end),
            or_dash(it.payment_id.as_ref()),
            or_dash(it.refunded_amount.map(|amount| money(amount, &it.currency))),
        ]
    });
    table(["KIND", "STATUS", "AMOUNT>", "START", "END", "PAYMENT", "REFUNDED>"], rows)
}
