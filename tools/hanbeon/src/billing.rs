//! Lists of plans, coupons and invoices.

use clap::Args;
use hanbeon_client::Order;
use hanbeon_contract::responses::{CouponView, InvoiceView, PlanView};

use crate::{
    amounts::money,
    exit::{Exit, Result},
    lists::RowLimit,
    table::{fields, name, or_dash, table},
    target::Session,
};

#[derive(Args)]
pub struct Invoices {
    subscription_id: String,
    /// Only the next renewal, as it stands
    #[arg(long, conflicts_with_all = ["limit", "all"])]
    upcoming: bool,
    #[command(flatten)]
    row_limit: RowLimit,
}

pub async fn plans(session: &Session, row_limit: RowLimit) -> Result {
    let page = async |paging| session.client.plans(paging).await;
    let shown = row_limit.show(session, Order::Asc, page, |plans| {
        let rows = plans.iter().map(|it| {
            let tax_free = it.tax_free_amount.map(|amount| money(amount, &it.currency));
            let price = money(it.amount, &it.currency);
            [it.plan_id.clone(), price, or_dash(tax_free), interval(it), it.name.clone()]
        });
        table(["PLAN", "PRICE>", "TAX-FREE>", "EVERY", "NAME"], rows)
    });
    shown.await
}

fn interval(plan: &PlanView) -> String {
    let unit = name(plan.interval).to_lowercase();
    if plan.interval_count == 1 { unit } else { format!("{} {unit}s", plan.interval_count) }
}

pub async fn coupons(session: &Session, row_limit: RowLimit) -> Result {
    let page = async |paging| session.client.coupons(paging).await;
    let shown = row_limit.show(session, Order::Asc, page, |coupons| {
        let rows = coupons.iter().map(|it| {
            let most = it.max_redemptions.map(|most| format!(" of {most}")).unwrap_or_default();
            [
                it.coupon_id.clone(),
                or_dash(discount(it)),
                it.periods.map_or("all".to_owned(), |periods| periods.to_string()),
                format!("{}{most}", it.redemptions),
                or_dash(it.redeem_by.map(|at| session.time(at))),
            ]
        });
        table(["COUPON", "OFF>", "PERIODS>", "REDEEMED>", "REDEEM BY"], rows)
    });
    shown.await
}

fn discount(coupon: &CouponView) -> Option<String> {
    let percent = coupon.percent_off.map(|percent| format!("{percent}%"));
    percent.or_else(|| Some(money(coupon.amount_off?, coupon.currency.as_deref()?)))
}

pub async fn invoices(session: &Session, options: Invoices) -> Result {
    let id = &options.subscription_id;
    if options.upcoming {
        let none = || Exit::Refused.because(format!("subscription {id} has no renewal coming"));
        let invoice = session.client.upcoming_invoice(id).await?.ok_or_else(none)?;
        session.output.show(&invoice, || invoice_lines(session, &invoice));
        return Ok(Exit::Done);
    }
    let page = async |paging| session.client.invoices(id, paging).await;
    let shown = options.row_limit.show(session, Order::Desc, page, |invoices| {
        let blocks: Vec<_> = invoices.iter().map(|it| invoice_lines(session, it)).collect();
        blocks.join(&String::new())
    });
    shown.await
}

/// A block of lines, since an invoice is a table of its own.
fn invoice_lines(session: &Session, it: &InvoiceView) -> Vec<String> {
    let money = |amount| money(amount, &it.currency);
    let unless_zero = |amount| (amount != 0).then(|| money(amount));
    let [start, end] = [it.period_start, it.period_end].map(|time| session.time(time));
    let head = fields([
        ("Invoice", Some(it.invoice_id.clone().unwrap_or_else(|| "not booked".to_owned()))),
        ("Status", Some(format!("{} {}", name(it.kind), name(it.status)))),
        ("Period", Some(format!("{start} to {end}"))),
        ("Amount", Some(money(it.amount))),
        ("Tax-free", unless_zero(it.tax_free_amount)),
        ("Refunded", it.refunded_amount.and_then(unless_zero)),
        ("Payment", it.payment_id.clone()),
        ("Failure", it.failure.as_ref().map(|it| format!("{}: {}", it.code, it.message))),
        ("Receipt", it.receipt_url.clone()),
    ]);
    let lines = it.lines.iter().map(|line| {
        [name(line.kind), line.quantity.to_string(), money(line.amount), line.description.clone()]
    });
    let lines = table(["LINE", "QUANTITY>", "AMOUNT>", "DESCRIPTION"], lines);
    head.into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}
