//! Pausing, and the three ways out of a pause.

use futures::future::join_all;
use hanbeon_e2e::{Reply, assert_has};
use jiff::Timestamp;
use portone_sim::{Declines, Effect, Fault, Operation};
use serde_json::json;

use crate::{
    shop::{Answer, Shop, day_in_seoul, days, hours, minutes, time},
    subscriber::Subscriber,
};

impl Subscriber<'_> {
    pub async fn pause(&self, resume_at: Option<Timestamp>) -> Reply {
        self.post("pause", json!({"resumeAt": resume_at})).await
    }

    pub async fn resume(&self) -> Reply {
        self.post("resume", json!({})).await
    }

    pub async fn upcoming(&self) -> Reply {
        self.shop.get(&format!("{}/invoices/upcoming", self.path())).await
    }
}

impl Shop {
    /// On the basic plan, paid for January and paused since.
    pub async fn paused(&self, resume_at: Option<Timestamp>) -> Subscriber<'_> {
        let customer = self.subscribe("s1", "basic").await;
        customer.pause(resume_at).await.is(200);
        assert_eq!(customer.pass_renewal().await["status"], "PAUSED");
        customer
    }

    /// How many of each of these `subscription.` events have gone out.
    pub async fn count_events<const N: usize>(&self, names: [&str; N]) -> [usize; N] {
        self.sweep().await;
        names.map(|name| self.events(&format!("subscription.{name}")).len())
    }
}

fn mid_april() -> Timestamp {
    "2028-04-15T09:00:00+09:00".parse().unwrap()
}

#[tokio::test]
async fn a_pause_begins_at_the_periods_end_and_charges_nothing() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;

    let scheduled = customer.pause(None).await.is(200);

    scheduled.has(json!({"status": "ACTIVE", "pauseAtPeriodEnd": true, "resumeAt": null}));
    assert!(customer.pause(None).await.is_replay());
    assert_eq!(customer.live_schedules(), []);
    customer.upcoming().await.is_problem(404, "INVOICE_NOT_FOUND").names("paused");
    let paused = customer.pass_renewal().await;
    assert_has(&paused, json!({"status": "PAUSED", "pauseAtPeriodEnd": false}));
    customer.bill(3_000, "NOW").await.is_problem(409, "WRONG_STATUS").names("/resume");
    shop.run_for(days(100)).await;
    assert_eq!((customer.costs(), customer.tried().len()), (vec![9_900], 1));
    assert_eq!(shop.list("/v1/subscriptions?status=PAUSED").await.len(), 1);
    assert_eq!(shop.count_events(["paused", "resumed"]).await, [1, 0]);
    assert_eq!(shop.open_work().await, [""; 0]);
}

#[tokio::test]
async fn a_resume_before_the_pause_keeps_the_anchor() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let anchor = customer.pause(Some(mid_april())).await.is(200)["anchor"].clone();

    customer.resume().await.is(200).has(json!({"pauseAtPeriodEnd": false, "resumeAt": null}));

    assert_has(&customer.pass_renewal().await, json!({"status": "ACTIVE", "anchor": anchor}));
    assert_eq!(customer.costs(), [9_900, 9_900]);
    assert_eq!(shop.count_events(["paused", "resumed", "renewed"]).await, [0, 1, 1]);
}

#[tokio::test]
async fn five_resumes_at_once_charge_one_new_period_from_now() {
    let shop = Shop::open().await;
    let customer = shop.paused(None).await;
    shop.run_until(mid_april()).await;

    let replies = join_all((0..5).map(|_| customer.resume())).await;

    assert!(replies.iter().all(|reply| [200, 202].contains(&reply.status)), "{replies:?}");
    assert_eq!(customer.costs(), [9_900, 9_900]);
    assert_eq!(day_in_seoul(customer.booking().await.time_to_pay).to_string(), "2028-05-15");
    assert_eq!(shop.count_events(["resumed", "renewed"]).await, [1, 0]);
}

#[tokio::test]
async fn a_resume_that_the_sweeper_is_behind_of_still_starts_a_new_period() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    customer.pause(None).await.is(200);
    shop.jump_to(mid_april());

    let resumed = customer.resume().await.is(200);

    assert_eq!(day_in_seoul(time(&resumed["anchor"])).to_string(), "2028-04-15");
    assert_eq!(customer.costs(), [9_900, 9_900]);
}

#[tokio::test]
async fn a_declined_resume_stays_paused_until_another_card_pays() {
    let shop = Shop::open().await;
    let customer = shop.paused(None).await;
    customer.declines(Declines::Always);

    customer.is_declined_once(async || customer.resume().await).await;

    shop.run_for(days(10)).await;
    assert_has(&customer.view().await, json!({"status": "PAUSED", "nextRetryAt": null}));
    assert_eq!(shop.mail_to(&customer.email()), [""; 0]);
    customer.change_card(&shop.card("new-card")).await.is(200);
    customer.resume().await.is(200).has(json!({"status": "ACTIVE"}));
    assert_eq!(customer.costs(), [9_900, 9_900]);
}

#[tokio::test]
async fn resume_at_charges_the_upcoming_invoice_with_all_that_came_meanwhile() {
    let shop = Shop::open().await;
    let customer = shop.paused(Some(mid_april() - days(30))).await;
    customer.pause(Some(mid_april())).await.is(200);
    customer.change_plan("pro").await.is(200).has(json!({"status": "PAUSED", "planId": "pro"}));
    customer.grant(1_000).await.is(200);
    customer.bill(3_000, "NEXT_INVOICE").await.is(200);
    customer.upcoming().await.is(200).has(json!({"amount": 21_900, "periodStart": mid_april()}));
    shop.run_until(mid_april() - minutes(5)).await;
    assert_eq!(customer.costs(), [9_900]);

    shop.run_until(mid_april() + minutes(1)).await;

    let resumed = json!({"status": "ACTIVE", "anchor": mid_april(), "resumeAt": null});
    assert_has(&customer.view().await, resumed);
    assert_eq!(customer.costs(), [9_900, 21_900]);
    assert_eq!(customer.booking().await.charge.amount, 19_900);
}

#[tokio::test]
async fn a_decline_at_resume_at_is_past_due_on_the_new_anchor() {
    let shop = Shop::open().await;
    let customer = shop.paused(Some(mid_april())).await;
    customer.declines(Declines::Always);

    shop.run_until(mid_april()).await;

    assert_has(&customer.view().await, json!({"status": "PAST_DUE", "retriesLeft": 3}));
    customer.declines(Declines::Never);
    let recovered = json!({"status": "ACTIVE", "currentPeriodStart": mid_april()});
    assert_has(&customer.pass_retry().await, recovered);
    assert_eq!(customer.costs(), [9_900, 9_900]);
    assert_eq!(shop.count_events(["past_due", "recovered"]).await, [1, 1]);
}

#[tokio::test]
async fn a_merchants_fault_at_resume_at_duns_nobody_and_charges_from_its_mending() {
    let shop = Shop::open().await;
    let customer = shop.paused(Some(mid_april())).await;
    let refusal = Effect::Answer { status: 404, kind: "CHANNEL_NOT_FOUND".to_owned() };
    shop.portone.inject(Fault::on(Operation::Charge, refusal).until_cleared());
    shop.run_until(mid_april()).await;
    assert_eq!(customer.view().await["status"], "PAUSED");

    shop.portone.clear_faults();
    shop.run_for(days(3)).await;

    assert_eq!(day_in_seoul(customer.period_end().await).to_string(), "2028-05-18");
    assert_eq!(customer.costs(), [9_900, 9_900]);
}

#[tokio::test]
async fn a_renewal_that_a_pause_covers_goes_back_if_its_revoke_came_too_late() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    shop.portone.inject(Fault::on(Operation::RevokeSchedules, Effect::Down).until_cleared());
    customer.pause(None).await.is(202);

    assert_eq!(customer.pass_renewal().await["status"], "PAUSED");

    assert_eq!(customer.costs(), [9_900, 0]);
}

#[tokio::test]
async fn a_resume_whose_reply_is_lost_is_charged_once() {
    let shop = Shop::open().await;
    let customer = shop.paused(None).await;
    shop.portone.inject(Fault::on(Operation::Charge, Effect::LoseReply));
    customer.resume().await.is(202);

    shop.run_for(hours(1)).await;

    assert!(customer.resume().await.is(200).is_replay());
    assert_eq!(customer.costs(), [9_900, 9_900]);
}

#[tokio::test]
async fn a_late_pause_or_resume_undoes_nothing() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let pause = json!({"expectedVersion": customer.view().await["version"]});
    let resume = json!({"expectedVersion": customer.post("pause", pause.clone()).await["version"]});
    customer.post("resume", resume.clone()).await.is(200);
    customer.post("pause", pause).await.is_problem(409, "VERSION_CONFLICT");

    customer.cancel("PERIOD_END").await.is(200);

    customer.post("resume", resume).await.is_problem(409, "VERSION_CONFLICT");
    customer.pause(None).await.is_problem(409, "WRONG_STATUS").names("/resume");
    assert_eq!(customer.pass_renewal().await["status"], "CANCELLED");
    assert_eq!(shop.count_events(["cancel_scheduled", "paused"]).await, [1, 0]);
}

#[tokio::test]
async fn a_cancel_ends_a_pause_for_good() {
    let shop = Shop::open().await;
    let customer = shop.paused(Some(mid_april())).await;

    customer
        .cancel("PERIOD_END")
        .await
        .is(200)
        .has(json!({"status": "CANCELLED", "resumeAt": null}));

    shop.run_until(mid_april() + days(1)).await;
    assert_eq!(customer.costs(), [9_900]);
}

#[tokio::test]
async fn a_resume_at_that_is_no_time_after_the_period_is_refused() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let before = customer.view().await;

    for bad in [before["currentPeriodEnd"].clone(), json!("2020-01-01T00:00:00Z"), json!("April")] {
        let reply = customer.post("pause", json!({"resumeAt": bad})).await;
        reply.is_problem(400, "INVALID_REQUEST").names("resumeAt");
    }

    assert_eq!(customer.view().await, before);
}
