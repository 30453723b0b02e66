use anyhow::{Context, Result, ensure};
use hanbeon_contract::responses::{InvoiceKind, InvoiceStatus, InvoiceView, Page};
use hanbeon_domain::calendar::day_of;
use jiff::{SignedDuration, Timestamp};
use portone_sim::{Declines, Effect, Fault, NewBillingKey, Operation};
use reqwest::Method;
use serde_json::json;

use super::stage::{Reply, Stage, say, won};

const PATH: &str = "/v1/subscriptions/sub1";
const CARD: &str = "billing-key-1";
const PRICE: i64 = 9_900;
const SEATS: i64 = 3;
const MORE_SEATS: i64 = 5;
const PERCENT_OFF: i64 = 20;
const CREDIT: i64 = 10_000;
const MONTHS: usize = 12;
const COUPON_MONTHS: usize = 3;
const DECLINED_MONTH: usize = 5;
const HIRING_MONTH: usize = 7;
const OUTAGE_MONTH: usize = 9;

pub(super) async fn year(stage: &Stage) -> Result<()> {
    stage.scene("A year of a subscription, with seats, a coupon, a credit, a crash and a decline");
    let plan = json!({ "name": "Basic", "amount": PRICE, "currency": "KRW", "interval": "MONTH" });
    stage.send(Method::PUT, "/v1/plans/basic", plan).await?;
    let coupon = json!({ "percentOff": PERCENT_OFF, "periods": COUPON_MONTHS });
    stage.send(Method::PUT, "/v1/coupons/welcome", coupon).await?;
    stage
        .portone
        .with(|portone| portone.issue_billing_key(NewBillingKey::named(CARD)).map(drop))?;
    sign_up_and_crash(stage).await?;
    for month in 2..=MONTHS {
        if month == DECLINED_MONTH {
            stage.portone.with(|portone| portone.set_declines(CARD, Declines::Next(1)))?;
        }
        wait_past(stage, "currentPeriodEnd").await?;
        match month {
            DECLINED_MONTH => recover(stage).await?,
            HIRING_MONTH => add_seats(stage).await?,
            OUTAGE_MONTH => grant_credit_twice(stage).await?,
            _ => {}
        }
    }
    compare_invoices(stage).await
}

/// Worked out here, and not by Hanbeon.
fn price_of(month: usize) -> i64 {
    let seats = if month > HIRING_MONTH { MORE_SEATS } else { SEATS };
    let percent = if month > COUPON_MONTHS { 100 } else { 100 - PERCENT_OFF };
    PRICE * seats * percent / 100 - if month == OUTAGE_MONTH + 1 { CREDIT } else { 0 }
}

async fn recover(stage: &Stage) -> Result<()> {
    stage.get(PATH).await?.shows("the card is declined for the fifth month", "200 PAST_DUE")?;
    let notice = stage.stack.sink.mail().pop().context("the customer was not told")?;
    say("the customer is mailed", &notice.subject);
    wait_past(stage, "nextRetryAt").await?;
    stage.get(PATH).await?.shows("a day later, the retry", "200 ACTIVE").map(drop)
}

async fn add_seats(stage: &Stage) -> Result<()> {
    stage.wait(SignedDuration::from_hours(15 * 24)).await?;
    let change = json!({ "quantity": MORE_SEATS });
    let reply = stage.send(Method::POST, &format!("{PATH}/change-plan"), change).await?;
    reply.shows("two more seats, halfway through the seventh month", "200 ACTIVE").map(drop)
}

async fn grant_credit_twice(stage: &Stage) -> Result<()> {
    let credit = json!({ "amount": CREDIT, "description": "Outage" });
    for step in ["credit for an outage in the ninth month", "the same credit, sent again"] {
        let request = stage.request(Method::POST, &format!("{PATH}/credits"));
        let reply = Reply::to(request.header("idempotency-key", "outage").json(&credit)).await?;
        let balance = reply.body["creditBalance"].as_i64().unwrap_or_default();
        say(step, &format!("balance {}", won(balance)));
        ensure!(balance == CREDIT, "expected one credit, got {}", reply.body);
    }
    Ok(())
}

/// The process dies after PortOne has charged, and before anything about it is written.
async fn sign_up_and_crash(stage: &Stage) -> Result<()> {
    let customer = json!({
        "id": "customer1", "name": "고객 1", "email": "customer1@example.com", "phoneNumber": "01000000000",
    });
    let body = json!({
        "planId": "basic", "quantity": SEATS, "couponId": "welcome",
        "billingKey": CARD, "customer": customer,
    });
    stage.portone.inject(Fault::on(Operation::Charge, Effect::HoldReply));
    let crash = async {
        stage.portone.wait_until_held(1).await;
        stage.stack.crash();
    };
    let (reply, ()) = tokio::join!(stage.send(Method::PUT, PATH, body), crash);
    stage.portone.release().await;
    reply?.shows("sign-up of three seats: the function dies after the charge", "500")?;
    stage.wait(SignedDuration::from_mins(1)).await?;
    stage.get(PATH).await?.shows("a minute later, the sweeper has run", "200 ACTIVE").map(drop)
}

/// Renewals are spread over an hour.
async fn wait_past(stage: &Stage, field: &str) -> Result<()> {
    let time: Timestamp = stage.get(PATH).await?.text(field)?.parse()?;
    stage.wait(time.duration_since(stage.stack.engine.now()) + SignedDuration::from_mins(65)).await
}

async fn compare_invoices(stage: &Stage) -> Result<()> {
    let invoices: Page<InvoiceView> =
        serde_json::from_value(stage.get(&format!("{PATH}/invoices")).await?.body)?;
    let zone = &stage.stack.engine.config().policy.zone;
    let taken = |id: &str| {
        stage
            .portone
            .read(|portone| portone.payment(id).filter(|it| it.was_paid()).map(|it| it.total))
    };
    let mut months = Vec::new();
    for invoice in &invoices.items {
        let is_paid = invoice.status == InvoiceStatus::Paid;
        let ours = if is_paid { invoice.lines.iter().map(|line| line.amount).sum() } else { 0 };
        let theirs = invoice.payment_id.as_deref().and_then(taken).unwrap_or(0);
        ensure!(ours == theirs, "{invoice:?} differs from PortOne's books");
        if is_paid || invoice.status == InvoiceStatus::Unpaid {
            let kinds = invoice.lines.iter().map(|line| format!("{:?}", line.kind));
            let (day, kinds) = (day_of(invoice.period_start, zone), Vec::from_iter(kinds));
            let row = format!("{day} {:?} {}", invoice.status, kinds.join(" + ")).to_uppercase();
            say(&row, &format!("Hanbeon {} | PortOne {}", won(ours), won(theirs)));
        }
        months.extend((is_paid && invoice.kind != InvoiceKind::Change).then_some(theirs));
    }
    ensure!(months.iter().copied().eq((1..=MONTHS).map(price_of)), "the months cost {months:?}");
    let (payments, schedules) = stage.portone.read(|portone| {
        let on_card = portone.payments().filter(|it| it.billing_key.as_deref() == Some(CARD));
        let open = portone.schedules_on(CARD).filter(|schedule| schedule.is_open());
        (on_card.filter(|it| it.was_paid()).count(), open.count())
    });
    say("at PortOne: payments taken | renewals booked", &format!("{payments} | {schedules}"));
    // One for each month, and one for the added seats.
    ensure!((payments, schedules) == (MONTHS + 1, 1), "something was charged twice, or not at all");
    Ok(())
}
