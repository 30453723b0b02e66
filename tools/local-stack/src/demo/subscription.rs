use anyhow::{Context, Result, ensure};
use hanbeon_contract::responses::{Page, PeriodStatus, PeriodView};
use hanbeon_domain::calendar::day_of;
use jiff::{SignedDuration, Timestamp};
use portone_sim::{Declines, Effect, Fault, NewBillingKey, Operation};
use reqwest::Method;
use serde_json::json;

use super::stage::{Stage, say, won};

const PATH: &str = "/v1/subscriptions/sub1";
const CARD: &str = "billing-key-1";
const PRICE: i64 = 9_900;
const MONTHS: usize = 12;
const DECLINED_MONTH: usize = 5;

pub(super) async fn year(stage: &Stage) -> Result<()> {
    stage.scene("A year of a subscription, with one crash and one decline");
    let plan = json!({ "name": "Basic", "amount": PRICE, "currency": "KRW", "interval": "MONTH" });
    stage.send(Method::PUT, "/v1/plans/basic", plan).await?;
    stage
        .portone
        .with(|portone| portone.issue_billing_key(NewBillingKey::named(CARD)).map(drop))?;
    sign_up_and_crash(stage).await?;
    for month in 2..=MONTHS {
        if month == DECLINED_MONTH {
            stage.portone.with(|portone| portone.set_declines(CARD, Declines::Next(1)))?;
        }
        wait_past(stage, "currentPeriodEnd").await?;
        if month == DECLINED_MONTH {
            stage
                .get(PATH)
                .await?
                .shows("the card is declined for the fifth month", "200 PAST_DUE")?;
            let notice = stage.stack.sink.mail().pop().context("the customer was not told")?;
            say("the customer is mailed", &notice.subject);
            wait_past(stage, "nextRetryAt").await?;
            stage.get(PATH).await?.shows("a day later, the retry", "200 ACTIVE")?;
        }
    }
    compare_periods(stage).await
}

/// The process dies after PortOne has charged, and before anything about it is written.
async fn sign_up_and_crash(stage: &Stage) -> Result<()> {
    let customer = json!({
        "id": "customer1", "name": "고객 1", "email": "customer1@example.com", "phoneNumber": "01000000000",
    });
    let body = json!({ "planId": "basic", "billingKey": CARD, "customer": customer });
    stage.portone.inject(Fault::on(Operation::Charge, Effect::HoldReply));
    let crash = async {
        stage.portone.wait_until_held(1).await;
        stage.stack.crash();
    };
    let (reply, ()) = tokio::join!(stage.send(Method::PUT, PATH, body), crash);
    stage.portone.release().await;
    reply?.shows("sign-up: the function dies after the charge", "500")?;
    stage.wait(SignedDuration::from_mins(1)).await?;
    stage.get(PATH).await?.shows("a minute later, the sweeper has run", "200 ACTIVE").map(drop)
}

/// Renewals are spread over an hour.
async fn wait_past(stage: &Stage, field: &str) -> Result<()> {
    let time: Timestamp = stage.get(PATH).await?.text(field)?.parse()?;
    stage.wait(time.duration_since(stage.stack.engine.now()) + SignedDuration::from_mins(65)).await
}

async fn compare_periods(stage: &Stage) -> Result<()> {
    let periods: Page<PeriodView> =
        serde_json::from_value(stage.get(&format!("{PATH}/periods")).await?.body)?;
    let zone = &stage.stack.engine.config().policy.zone;
    let taken = |id: &str| {
        stage
            .portone
            .read(|portone| portone.payment(id).filter(|it| it.was_paid()).map(|it| it.total))
    };
    for period in &periods.items {
        let ours = if period.status == PeriodStatus::Paid { period.amount } else { 0 };
        let theirs = period.payment_id.as_deref().and_then(taken).unwrap_or(0);
        let row = format!("{} {:?} {:?}", day_of(period.start, zone), period.kind, period.status);
        say(&row.to_uppercase(), &format!("Hanbeon {} | PortOne {}", won(ours), won(theirs)));
        ensure!(ours == theirs, "the period from {} differs from PortOne's books", period.start);
    }
    let (payments, schedules) = stage.portone.read(|portone| {
        let on_card = portone.payments().filter(|it| it.billing_key.as_deref() == Some(CARD));
        let open = portone.schedules_on(CARD).filter(|schedule| schedule.is_open());
        (on_card.filter(|it| it.was_paid()).count(), open.count())
    });
    say("at PortOne: payments taken | renewals booked", &format!("{payments} | {schedules}"));
    ensure!((payments, schedules) == (MONTHS, 1), "a month was charged twice, or not at all");
    Ok(())
}
