//! Moving a trial's end, and changing the customer's contacts. Both book the renewal anew.

use hanbeon_e2e::{Reply, assert_has};
use jiff::Timestamp;
use portone_sim::{Declines, Effect, Fault, Operation};
use serde_json::{Value, json};

use crate::{
    shop::{Answer, Shop, days, hours, minutes},
    subscriber::{NAME, Subscriber},
};

impl Subscriber<'_> {
    pub async fn end_trial_at(&self, time: Timestamp) -> Reply {
        self.post("trial", json!({"trialEndsAt": time})).await
    }

    pub async fn set_contacts(&self, contacts: Value) -> Reply {
        self.shop.put(&format!("{}/customer", self.path()), contacts).await
    }
}

impl Shop {
    pub async fn on_trial(&self, id: &str, length: u32) -> Subscriber<'_> {
        self.subscribe_with(id, "basic", json!({"trialDays": length})).await
    }
}

#[tokio::test]
async fn a_longer_trial_is_booked_for_its_new_end_and_a_late_request_does_not_cut_it() {
    let shop = Shop::open().await;
    let customer = shop.on_trial("s1", 14).await;
    let (first_end, version) =
        (customer.period_end().await, customer.view().await["version"].clone());
    let earlier = json!({"trialEndsAt": first_end + days(1), "expectedVersion": version});
    customer.post("trial", earlier.clone()).await.is(200);
    let end = first_end + days(10);

    customer.end_trial_at(end).await.is(200).has(json!({"currentPeriodEnd": end, "anchor": end}));

    assert!(customer.end_trial_at(end).await.is_replay());
    customer.post("trial", earlier).await.is_problem(409, "VERSION_CONFLICT");
    assert!((end..end + hours(1)).contains(&customer.booking().await.time_to_pay));
    shop.run_until(end - minutes(5)).await;
    assert_eq!(customer.tried(), []);
    assert_eq!(customer.pass_renewal().await["status"], "ACTIVE");
    assert_eq!(customer.costs(), [9_900]);
    customer.end_trial_at(end + days(1)).await.is_problem(409, "WRONG_STATUS");
}

#[tokio::test]
async fn a_past_time_ends_the_trial_now_with_one_charge() {
    let shop = Shop::open().await;
    let (paying, declined) = (shop.on_trial("s1", 14).await, shop.on_trial("s2", 14).await);
    declined.declines(Declines::Always);
    let past = shop.now() - days(400);

    for _ in 0..2 {
        paying.end_trial_at(past).await.is(200).has(json!({"status": "ACTIVE"}));
        declined.end_trial_at(past).await.is(200).has(json!({"status": "PAST_DUE"}));
    }

    assert!(paying.period_end().await > shop.now() + days(30));
    assert_eq!((paying.costs(), declined.tried().len()), (vec![9_900], 1));
    paying.booking().await;
    assert_eq!(shop.count_events(["renewed", "past_due"]).await, [1, 1]);
}

#[tokio::test]
async fn a_first_payment_that_a_longer_trial_could_not_stop_goes_back() {
    let shop = Shop::open().await;
    let customer = shop.on_trial("s1", 14).await;
    let end = customer.period_end().await;
    shop.portone.inject(Fault::on(Operation::RevokeSchedules, Effect::Down).until_cleared());
    customer.end_trial_at(end + days(10)).await.is(202);

    shop.run_until(end + hours(2)).await;

    assert_has(&customer.view().await, json!({"status": "TRIALING"}));
    customer.pass_renewal().await;
    assert_eq!(customer.costs(), [0, 9_900]);
}

#[tokio::test]
async fn a_trial_end_that_makes_no_sense_is_refused() {
    let shop = Shop::open().await;
    let customer = shop.on_trial("s1", 14).await;
    let before = customer.view().await;

    for bad in [json!("2100-01-01T00:00:00Z"), json!("2028-02-01"), json!(null)] {
        customer.post("trial", json!({"trialEndsAt": bad})).await.is(400).names("trialEndsAt");
    }

    assert_eq!(customer.view().await, before);
}

#[tokio::test]
async fn new_contacts_reach_the_booked_renewal_and_the_next_mail() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let version = customer.view().await["version"].clone();
    let earlier = json!({"email": "typo@customers.example", "expectedVersion": version});
    customer.set_contacts(earlier.clone()).await.is(200);
    let contacts = json!({"email": " new@customers.example ", "phoneNumber": "01099998888"});

    let changed = customer.set_contacts(contacts.clone()).await.is(200);

    assert!(!changed.json.to_string().contains("customers.example"));
    assert!(customer.set_contacts(contacts).await.is_replay());
    customer.set_contacts(earlier).await.is_problem(409, "VERSION_CONFLICT");
    let booked = customer.booking().await.charge.customer;
    let booked = [booked.name, booked.email, booked.phone_number].map(Option::unwrap);
    assert_eq!(booked, [NAME, "new@customers.example", "01099998888"]);
    customer.declines(Declines::Always);
    customer.pass_renewal().await;
    assert_eq!(shop.mail_to("new@customers.example").len(), 1);
    assert!(!shop.table_text().await.contains(&customer.email()));
}

#[tokio::test]
async fn contacts_wait_for_a_booking_that_may_have_to_be_resent() {
    let shop = Shop::open().await;
    let customer = shop.customer("s1");
    shop.portone.inject(Fault::on(Operation::CreateSchedule, Effect::LoseRequest));
    customer.sign_up(customer.form("basic")).await.is(202);
    let name = json!({"name": "이두번"});

    customer.set_contacts(name.clone()).await.is_problem(409, "CHARGE_IN_PROGRESS");

    shop.run_for(minutes(2)).await;
    customer.set_contacts(name).await.is(200);
    assert_eq!(customer.booking().await.charge.customer.name.unwrap(), "이두번");
}

#[tokio::test]
async fn contacts_that_make_no_sense_are_refused() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let before = customer.view().await;

    for (bad, field) in [
        (json!({}), "name"),
        (json!({"name": " "}), "name"),
        (json!({"name": "a\nBcc: b@example.com"}), "name"),
        (json!({"email": "a@example.com, b@example.com"}), "email"),
        (json!({"id": "another"}), "id"),
    ] {
        customer.set_contacts(bad).await.is_problem(400, "INVALID_REQUEST").names(field);
    }

    assert_eq!(customer.view().await, before);
    customer.cancel("NOW").await.is(200);
    customer.set_contacts(json!({"name": "이두번"})).await.is_problem(409, "WRONG_STATUS");
}
