//! Where a subscription stands.

use hanbeon_contract::responses::{InvoiceLine, PlanView, SubscriptionSummary};
use hanbeon_domain::{
    calendar::Interval,
    payment::CancelStatus,
    subscription::{EndCause, LineKind, SubscriptionStatus},
};
use jiff::Timestamp;

use super::{Label, charge_failure, gateway_error};
use crate::{
    clock::Clock,
    language,
    money::DisplayAmount,
    outcome::{Outcome, Tone},
};

/// The answer to a customer's "what happens next, and when?".
pub fn next_event(subscription: &SubscriptionSummary) -> Option<(String, Timestamp)> {
    let period_end = subscription.current_period_end;
    let (what, at) = match subscription.status {
        SubscriptionStatus::Incomplete => return None,
        SubscriptionStatus::Cancelled => (t!("Ended", "해지일"), subscription.cancelled_at),
        SubscriptionStatus::PastDue => {
            (t!("Next retry", "다음 재시도"), subscription.next_retry_at)
        }
        SubscriptionStatus::Paused => (t!("Resumes", "재개 예정"), subscription.resume_at),
        _ if subscription.cancel_at_period_end => (t!("Ends", "해지 예정"), period_end),
        _ if subscription.pause_at_period_end => (t!("Pauses", "일시정지 예정"), period_end),
        SubscriptionStatus::Trialing => (t!("Trial ends", "체험 종료"), period_end),
        SubscriptionStatus::Active => (t!("Renews", "다음 결제"), period_end),
    };
    Some((what, at?))
}

pub fn subscription_state(it: &SubscriptionSummary, clock: &Clock) -> Outcome {
    let next = next_event(it).map(|(what, at)| format!(" {what}: {}", clock.time(&at)));
    let (status, next) = (Label::of(it.status), next.unwrap_or_default());
    let headline =
        t!("The subscription is now: {status}.{next}", "현재 구독 상태: {status}.{next}");
    let unpaid = it.last_failure.as_ref().map(|failure| {
        let why = charge_failure(failure);
        Outcome::warn(t!("Its last charge failed. {why}", "최근 결제가 실패했습니다. {why}"))
    });
    let open = it.open_charge.as_ref().map(|charge| {
        let amount = DisplayAmount::new(charge.amount, &it.currency);
        let why = charge.last_error.as_ref().map(gateway_error).unwrap_or_default();
        Outcome::warn(t!(
            "A charge of {amount} is still open, and what it pays for waits for it. {why}",
            "{amount} 결제가 아직 끝나지 않았으며, 결제가 끝나야 반영됩니다. {why}"
        ))
    });
    [unpaid, open, refund_on_cancel(it)]
        .into_iter()
        .flatten()
        .fold(Outcome::good(headline), Outcome::and)
}

fn refund_on_cancel(subscription: &SubscriptionSummary) -> Option<Outcome> {
    let amount = subscription.refund_amount.filter(|amount| *amount > 0)?;
    let amount = DisplayAmount::new(amount, &subscription.currency);
    Some(match subscription.refund_status? {
        CancelStatus::Completed => Outcome::good(t!(
            "The refund of {amount} is completed.",
            "{amount} 환불이 완료되었습니다."
        )),
        CancelStatus::Pending => Outcome::warn(t!(
            "The refund of {amount} is still open, and goes on by itself. Do not refund by hand.",
            "{amount} 환불이 아직 끝나지 않았습니다. 자동으로 진행되니 따로 환불하지 마세요."
        )),
        CancelStatus::Failed => Outcome::new(
            Tone::Bad,
            t!(
                "The refund of {amount} has failed, and the customer is owed it. See Failed refunds.",
                "{amount} 환불이 실패해 고객에게 지급되지 않았습니다. ‘환불 실패’ 목록을 확인해 주세요."
            ),
        ),
    })
}

pub fn end_cause(cause: &EndCause) -> String {
    match cause {
        EndCause::Requested => t!("It was cancelled", "요청에 따른 해지"),
        EndCause::Unpaid => t!("The last retry failed", "미납으로 자동 해지"),
        EndCause::NoConsent => {
            t!("The customer did not consent to the charge", "결제 동의가 없어 자동 해지")
        }
    }
}

/// Only a plan's and an extra's descriptions are the shop's own words; the rest are English.
pub fn invoice_line(line: &InvoiceLine) -> String {
    match line.kind {
        LineKind::Plan | LineKind::Extra => line.description.clone(),
        kind if language::is_korean() => Label::of(kind).to_string(),
        _ => line.description.clone(),
    }
}

pub fn plan_price(plan: &PlanView) -> String {
    let price = DisplayAmount::new(plan.amount, &plan.currency);
    match (plan.interval, plan.interval_count) {
        (Interval::Month, 1) => t!("{price} a month", "월 {price}"),
        (Interval::Year, 1) => t!("{price} a year", "연 {price}"),
        (Interval::Month, count) => t!("{price} every {count} months", "{count}개월마다 {price}"),
        (Interval::Year, count) => t!("{price} every {count} years", "{count}년마다 {price}"),
    }
}
