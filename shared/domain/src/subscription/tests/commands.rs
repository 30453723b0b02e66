//! What each request does in each state: the state that follows, a repeat, or a refusal's code.

use super::scene::{Scene, Start, Start::*, days, form, key, plan};
use crate::{
    calendar::Period,
    refusal::Refusal,
    subscription::{Command, Effect, Import, Subscription, SubscriptionStatus, When},
    text::sha256_hex,
};

fn result_of(mut scene: Scene, request: impl Fn(&mut Scene) -> Result<Effect, Refusal>) -> String {
    match request(&mut scene) {
        Err(refusal) => format!("{:?}", refusal.code),
        Ok(effect) if effect.is_repeat => "repeat".to_owned(),
        Ok(_) => scene.waiting(days(0)).summary(),
    }
}

#[track_caller]
pub fn check(request: impl Fn(&mut Scene) -> Result<Effect, Refusal>, table: &[(Start, &str)]) {
    for &(start, expected) in table {
        assert_eq!(result_of(Scene::new(start), &request), expected, "from {start:?}");
    }
}

pub fn command(command: Command) -> impl Fn(&mut Scene) -> Result<Effect, Refusal> {
    move |scene| scene.ask(&command)
}

fn sign_up(id: &str) -> impl Fn(&mut Scene) -> Result<Effect, Refusal> {
    move |scene| scene.decide(|it, context| it.sign_up_again(&form(), &plan(id), context))
}

#[test]
fn the_same_sign_up_again() {
    let table = [
        (SigningUp, "repeat"),
        (Incomplete, "INCOMPLETE basic, charging 9900"),
        (Active, "repeat"),
        (Leaving, "repeat"),
        (PastDue, "repeat"),
        (Cancelled, "SubscriptionEnded"),
    ];
    check(sign_up("basic"), &table);
}

#[test]
fn a_sign_up_for_another_plan() {
    let table = [
        (SigningUp, "SubscriptionAlreadyExists"),
        (Incomplete, "INCOMPLETE lite, charging 4900"),
        (Active, "SubscriptionAlreadyExists"),
        (Cancelled, "SubscriptionEnded"),
    ];
    check(sign_up("lite"), &table);
}

#[test]
fn a_dearer_plan() {
    let table = [
        (Incomplete, "WrongStatus"),
        (Trialing, "TRIALING pro, booked 19900"),
        (Active, "ACTIVE basic, booked 9900, charging 3225"),
        (Leaving, "ACTIVE basic, charging 3225"),
        (Upgrading, "repeat"),
        (Due, "ChargeInProgress"),
        (Postponed, "ACTIVE pro, charging 19900"),
        (PastDue, "PAST_DUE pro, 3 to retry"),
        (Retrying, "ChargeInProgress"),
        (Cancelled, "WrongStatus"),
    ];
    check(command(Command::ChangePlan(plan("pro"))), &table);
}

#[test]
fn a_cheaper_plan() {
    let table = [
        (Trialing, "TRIALING basic>lite, booked 4900"),
        (Active, "ACTIVE basic>lite, booked 4900"),
        (Upgrading, "ChargeInProgress"),
        (PastDue, "PAST_DUE lite, 3 to retry"),
    ];
    check(command(Command::ChangePlan(plan("lite"))), &table);
}

#[test]
fn a_change_names_the_pending_one_that_it_drops() {
    let table = [
        ("pro", Some("yearly")),
        ("lite", Some("yearly")),
        ("basic", Some("yearly")),
        ("yearly", None),
    ];
    for (wanted, dropped) in table {
        let mut scene = Scene::new(Active).asked(&Command::ChangePlan(plan("yearly")));
        let quote = scene.decide(|it, context| it.quote_change(&plan(wanted), context)).unwrap();
        assert_eq!(quote.dropped_plan, dropped.map(|id| plan(id).id), "for {wanted}");
    }
}

#[test]
fn recover() {
    let table = [
        (Incomplete, "WrongStatus"),
        (Trialing, "WrongStatus"),
        (Active, "repeat"),
        (PastDue, "PAST_DUE basic, charging 9900, 3 to retry"),
        (Retrying, "repeat"),
        (Cancelled, "WrongStatus"),
    ];
    check(command(Command::Recover(None)), &table);
}

#[test]
fn recover_with_a_new_card() {
    let table = [
        (Incomplete, "WrongStatus"),
        (Trialing, "WrongStatus"),
        (Active, "ACTIVE basic, booked 9900"),
        (PastDue, "PAST_DUE basic, charging 9900, 3 to retry"),
        (Retrying, "ChargeInProgress"),
        (Cancelled, "WrongStatus"),
    ];
    check(command(Command::Recover(Some(key("new")))), &table);
}

#[test]
fn a_new_card() {
    let table = [
        (Incomplete, "INCOMPLETE basic"),
        (Active, "ACTIVE basic, booked 9900"),
        (Due, "ChargeInProgress"),
        (Postponed, "ACTIVE basic, charging 9900, CHARGES_REFUSED"),
        (PastDue, "PAST_DUE basic, 3 to retry"),
        (Cancelled, "WrongStatus"),
    ];
    check(command(Command::ChangeCard(key("new"))), &table);
}

#[test]
fn a_cancel_at_the_periods_end() {
    let table = [
        (SigningUp, "CANCELLED basic, charging 9900"),
        (Trialing, "TRIALING basic"),
        (Active, "ACTIVE basic"),
        (Leaving, "repeat"),
        (Upgrading, "ACTIVE basic, charging 3225"),
        (Due, "CANCELLED basic"),
        (Postponed, "CANCELLED basic"),
        (PastDue, "CANCELLED basic"),
        (Cancelled, "repeat"),
    ];
    check(command(Command::Cancel(When::PeriodEnd)), &table);
}

#[test]
fn resume() {
    let table = [
        (Incomplete, "WrongStatus"),
        (Active, "repeat"),
        (Leaving, "ACTIVE basic, booked 9900"),
        (PastDue, "WrongStatus"),
        (Cancelled, "WrongStatus"),
    ];
    check(command(Command::Resume), &table);
}

#[test]
fn a_mobile_key_takes_only_its_first_amount_near_its_day() {
    let change = |id| Command::ChangePlan(plan(id));
    let table = [
        (Trialing, 0, change("pro"), "TRIALING pro, booked 19900"),
        (Active, 0, change("pro"), "BillingKeyUnsuitable"),
        (Active, 0, change("lite"), "BillingKeyUnsuitable"),
        (PastDue, 0, change("lite"), "BillingKeyUnsuitable"),
        (PastDue, 4, Command::Recover(None), "PAST_DUE basic, charging 9900, 3 to retry"),
        (PastDue, 6, Command::Recover(None), "BillingKeyUnsuitable"),
    ];
    for (start, days_later, request, expected) in table {
        let mut scene = Scene::new(start).with_mobile_key();
        scene.now += days(days_later);
        assert_eq!(result_of(scene, command(request)), expected, "from {start:?}");
    }
}

#[test]
fn an_import_that_schema_1_stored_matches_its_repeat() {
    let [start, end] =
        ["2028-01-01T00:00:00Z", "2028-02-01T00:00:00Z"].map(|it| it.parse().unwrap());
    let import = Import {
        sign_up: form(),
        status: SubscriptionStatus::Active,
        anchor: start,
        period: Period { start, end },
        schedule: None,
        cancel_at_period_end: false,
    };
    let mut stored = Scene::new(Active)
        .decide(|_, context| Subscription::import(&import, &plan("basic"), &[], context))
        .unwrap();
    let terms = format!("basic\nc1\nKim\nkim@example.com\n010\n{start}\n{start}\n{end}");
    (stored.head.origin.terms, stored.head.origin.status) = (sha256_hex(&terms), None);

    assert_eq!(stored.import_again(&import, &plan("basic")), Ok(Effect::REPEAT));
    let cancelled = Import { cancel_at_period_end: true, ..import };
    assert!(stored.import_again(&cancelled, &plan("basic")).is_err());
}
