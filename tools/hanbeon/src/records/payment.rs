use hanbeon_contract::responses::{CancelView, PaymentSummary, PaymentView};
use hanbeon_domain::{gateway::CancellationStatus, payment::CancelStatus};

use super::history::{error_text, timeline};
use crate::{
    amounts::{money, points, share_list, shares},
    exit::{Exit, Result},
    table::{fields, name, or_dash, section, table},
    target::Session,
};

pub async fn payment(session: &Session, key: &str) -> Result {
    let payment = session.client.payment(key).await?;
    session.output.show(&payment, || payment_lines(session, &payment));
    Ok(Exit::Done)
}

fn payment_fields(session: &Session, summary: &PaymentSummary) -> Vec<String> {
    let money = |amount| money(amount, &summary.currency);
    let unless_zero = |amount| (amount != 0).then(|| money(amount));
    fields([
        ("Payment", Some(summary.payment_key.clone())),
        ("Status", Some(name(summary.status))),
        ("Merchant", Some(summary.merchant_id.clone())),
        ("Subscription", summary.subscription_id.clone()),
        ("Paid at", summary.paid_at.map(|at| session.time(at))),
        ("Total", Some(money(summary.total_amount))),
        ("Promotion", unless_zero(summary.discount_amount)),
        ("Customer paid", (summary.discount_amount != 0).then(|| money(summary.paid_amount))),
        ("Tax-free", unless_zero(summary.tax_free_amount)),
        ("Points spent", points(summary.point_amount)),
        ("Refunded", Some(money(summary.cancelled_amount))),
        ("Settled elsewhere", unless_zero(summary.settled_elsewhere_amount)),
        ("Reserved", unless_zero(summary.reserved_amount)),
        ("Refundable", Some(money(summary.cancellable_amount))),
        (
            "Warning",
            summary
                .behind
                .then(|| "PortOne has a refund that these figures do not count yet".to_owned()),
        ),
    ])
}

pub fn payment_lines(session: &Session, payment: &PaymentView) -> Vec<String> {
    let money = |amount| money(amount, &payment.summary.currency);
    let refunds = payment.cancels.iter().map(|it| {
        let cancellation =
            or_dash(it.cancellation_id.as_ref().or(it.review_cancellation_id.as_ref()));
        [it.cancel_request_id.clone(), state(it), money(it.amount), cancellation, it.reason.clone()]
    });
    let outside = payment.external_cancellations.iter().map(|it| {
        let source = it.trigger.map_or("outside".into(), |by| format!("outside ({})", name(by)));
        [source, name(it.status), money(it.amount), it.cancellation_id.clone(), it.reason.clone()]
    });
    let titles = ["REQUEST", "STATUS", "AMOUNT>", "CANCELLATION", "REASON"];
    let details = payment.cancels.iter().filter_map(|it| {
        let detail = [account(it).map(|account| format!("to {account}")), problem(it)];
        let detail = detail.into_iter().flatten().collect::<Vec<_>>().join("; ");
        (!detail.is_empty()).then(|| [it.cancel_request_id.clone(), detail])
    });
    let candidates = payment.cancels.iter().flat_map(|refund| {
        refund.review_candidates.iter().map(|it| {
            let request = refund.cancel_request_id.clone();
            [request, it.cancellation_id.clone(), money(it.amount), session.time(it.at)]
        })
    });
    let candidates = table(["REQUEST", "CANCELLATION", "AMOUNT>", "AT"], candidates);
    let disputes = payment.disputes.iter().map(|it| {
        let status = if it.resolved { "RESOLVED" } else { "OPEN" };
        [session.time(it.created_at), status.to_owned(), it.reason.clone()]
    });
    [
        payment_fields(session, &payment.summary),
        section("Items", item_table(payment)),
        section("Merchants", merchant_table(payment)),
        section("Refunds", table(titles, refunds.chain(outside))),
        section("Shares of the refunds", share_table(payment)),
        section("Accounts and errors", table(["REQUEST", "DETAIL"], details)),
        section("Cancellations that could be the refund under review", candidates),
        section("Disputes", table(["OPENED", "STATUS", "REASON"], disputes)),
        timeline(session, &payment.history, &payment.cancels),
    ]
    .concat()
}

fn item_table(payment: &PaymentView) -> Vec<String> {
    let money = |amount| money(amount, &payment.summary.currency);
    let rows = payment.items.iter().map(|it| {
        [
            it.payment_item_id.to_string(),
            or_dash(it.name.as_ref()),
            money(it.amount),
            it.quantity.to_string(),
            it.cancelled_quantity.to_string(),
            it.reserved_quantity.to_string(),
            money(it.remaining_amount),
            or_dash(points(it.point_amount)),
            it.merchant_id.clone(),
        ]
    });
    let titles = [
        "ITEM",
        "NAME",
        "AMOUNT>",
        "UNITS>",
        "REFUNDED>",
        "RESERVED>",
        "LEFT>",
        "POINTS>",
        "MERCHANT",
    ];
    table(titles, rows)
}

/// Nothing for a payment of one merchant, whose figures are the payment's.
fn merchant_table(payment: &PaymentView) -> Vec<String> {
    let money = |amount| money(amount, &payment.summary.currency);
    let rows = (payment.merchants.iter().filter(|_| payment.merchants.len() > 1))
        .map(|it| [it.merchant_id.clone(), money(it.amount), money(it.remaining_amount)]);
    table(["MERCHANT", "SOLD>", "LEFT>"], rows)
}

/// Of the refunds that moved money, or may yet.
fn share_table(payment: &PaymentView) -> Vec<String> {
    let summary = &payment.summary;
    if payment.merchants.len() <= 1 && summary.point_amount == 0 {
        return Vec::new();
    }
    let own = (payment.cancels.iter().filter(|it| it.status != CancelStatus::Failed))
        .map(|it| (&it.cancel_request_id, it.point_amount, &it.allocations));
    let outside = (payment.external_cancellations.iter())
        .filter(|it| it.status != CancellationStatus::Failed)
        .map(|it| (&it.cancellation_id, 0, &it.allocations));
    let rows = own.chain(outside).map(|(id, point_amount, allocations)| {
        [id.clone(), or_dash(points(point_amount)), share_list(allocations, &summary.currency)]
    });
    table(["REFUND", "POINTS>", "BORNE BY"], rows)
}

pub fn refund_lines(refund: &CancelView) -> Vec<String> {
    let money = |amount| money(amount, &refund.currency);
    let unless_zero = |amount| (amount != 0).then(|| money(amount));
    fields([
        ("Refund", Some(refund.cancel_request_id.clone())),
        ("Payment", Some(refund.payment_key.clone())),
        ("Status", Some(state(refund))),
        ("Amount", Some(money(refund.amount))),
        ("Deducted", unless_zero(refund.deduction_amount)),
        ("Earlier deductions returned", unless_zero(refund.returned_deduction_amount)),
        ("Points", points(refund.point_amount)),
        ("Borne by", shares(&refund.allocations, &refund.currency)),
        ("Account", account(refund)),
        ("Cancellation", refund.cancellation_id.clone()),
        ("Last error", refund.last_error.as_ref().map(error_text)),
    ])
}

fn account(refund: &CancelView) -> Option<String> {
    refund.refund_account_hint.as_ref().map(|hint| format!("{} …{}", hint.bank, hint.last_digits))
}

/// What holds a refund up, or made it fail.
fn problem(refund: &CancelView) -> Option<String> {
    let error = refund.last_error.as_ref().filter(|_| refund.completed_at.is_none());
    error.map(error_text).or_else(|| Some(refund.failure.as_ref()?.message.clone()))
}

fn state(refund: &CancelView) -> String {
    if refund.settled_elsewhere {
        return "FAILED (WITHDRAWN, settled elsewhere)".to_owned();
    }
    let why = refund.pending_reason.map(name).or(refund.failure.as_ref().map(|it| name(it.code)));
    name(refund.status) + &why.map(|why| format!(" ({why})")).unwrap_or_default()
}
