//! What invoices hold, and what becomes of their credit, coupon and extras.

use jiff::SignedDuration;

use super::scene::{News, Scene, Start::*, change_now, coupon, credit, days, extra, key};
use crate::{
    gateway::ErrorKind,
    subscription::{ExtraTiming::*, *},
};

fn lines(invoice: &Invoice) -> String {
    let lines = invoice.lines.iter().map(|line| format!("{:?} {}", line.kind, line.amount));
    Vec::from_iter(lines).join(", ")
}

fn upcoming(scene: &Scene) -> String {
    lines(&scene.subscription.renewal_invoice())
}

fn active_after(commands: &[Command]) -> Scene {
    commands.iter().fold(Scene::new(Active), Scene::asked)
}

fn renewed(scene: Scene) -> Scene {
    let left = scene.subscription.head.term.unwrap().period.end.duration_since(scene.now);
    scene.waiting(left + SignedDuration::from_hours(1)).after(News::Paid)
}

fn refund(scene: &mut Scene, completed: i64, open: i64) {
    let payment = scene.subscription.charges[0].payment.clone();
    scene.subscription.record_refunds(&payment, Refunds { completed, open }, scene.now);
}

#[test]
fn the_booking_follows_the_upcoming_invoice() {
    let set = |id| Command::SetCoupon(coupon(id));
    let table = [
        (vec![set("half")], "Plan 9900, Discount -4950", Some(4_950)),
        (vec![credit("a", 900)], "Plan 9900, Credit -900", Some(9_000)),
        (vec![credit("a", 9_850)], "Plan 9900, Credit -9800", Some(100)),
        (vec![credit("a", 20_000)], "Plan 9900, Credit -9900", None),
        (vec![set("nearly-all")], "Plan 9900, Discount -9850, Discount -50", None),
        (vec![set("nearly-all"), credit("a", 20)], "Plan 9900, Discount -9850, Discount -50", None),
        (vec![set("nearly-all"), credit("a", 50)], "Plan 9900, Discount -9850, Credit -50", None),
        (
            vec![extra("a", 70, NextInvoice), set("nearly-all")],
            "Plan 9900, Discount -9850, Extra 70",
            Some(120),
        ),
        (vec![set("half"), Command::RemoveCoupon(None)], "Plan 9900", Some(9_900)),
    ];
    for (commands, expected, booked) in table {
        let scene = active_after(&commands);
        assert_eq!(upcoming(&scene), expected);
        assert_eq!(scene.subscription.booking().map(|it| it.price.amount), booked, "{expected}");
    }
}

#[test]
fn credit_pays_the_plan_before_the_extras_and_their_tax_free_part() {
    let scene = active_after(&[extra("a", 4_000, NextInvoice), credit("b", 10_900)]);
    let invoice = scene.subscription.renewal_invoice();
    assert_eq!((invoice.amount(), invoice.tax_free, invoice.for_plan_by_card), (3_000, 1_500, 0));
}

#[test]
fn what_a_booking_has_reserved_is_not_free_for_an_extra() {
    let scene = active_after(&[credit("a", 5_000), extra("b", 3_000, Now)]);
    assert_eq!(scene.summary(), "ACTIVE basic, booked 4900, charging 3000");
}

#[test]
fn a_payment_that_only_a_credit_coupon_or_extra_came_too_late_for_is_kept() {
    let late =
        [credit("a", 1_000), Command::SetCoupon(coupon("half")), extra("b", 500, NextInvoice)];
    let mut scene = Scene::new(Active);
    let booked = scene.subscription.booking().unwrap().clone();
    for command in &late {
        scene.ask(command).unwrap();
    }
    assert_eq!(scene.paid_after_all(&booked), Owed::Yes);
    assert_eq!(upcoming(&scene), "Plan 9900, Discount -4950, Extra 500, Credit -1000");
}

#[test]
fn a_late_payment_goes_back_if_its_seats_or_its_credit_are_gone() {
    let mut scene = Scene::new(Active);
    let booked = scene.subscription.booking().unwrap().clone();
    scene = scene.asked(&change_now("basic", 2)).after(News::Paid);
    assert_eq!(scene.paid_after_all(&booked), Owed::No);

    let mut scene = active_after(&[credit("a", 5_000)]);
    let booked = scene.subscription.booking().unwrap().clone();
    scene = scene.asked(&credit("b", 5_000)).asked(&extra("c", 8_000, Now));
    assert_eq!(scene.subscription.head.account.credit, 2_000);
    assert_eq!(scene.paid_after_all(&booked), Owed::No);
}

#[test]
fn a_renewal_of_an_earlier_anchor_is_not_owed() {
    let mut scene = Scene::new(Active);
    let booked = scene.subscription.booking().unwrap().clone();
    scene = scene.asked(&change_now("yearly", 1)).after(News::Paid).asked(&change_now("basic", 1));
    // As if that renewal lay past the new period's end, where only its anchor tells it apart.
    scene.subscription.charges[booked.number].period.start += days(365);
    assert_eq!(scene.paid_after_all(&booked), Owed::No);
}

#[test]
fn what_comes_in_the_last_hour_waits_for_the_invoice_after() {
    let late = [credit("a", 1_000), Command::SetCoupon(coupon("half")), extra("b", 500, Now)];
    let near = Scene::new(Active).waiting(days(10) - SignedDuration::from_mins(59));
    let booked = near.subscription.booking().cloned();
    let scene = late.iter().fold(near, Scene::asked);
    assert_eq!(scene.subscription.booking(), booked.as_ref());
    assert_eq!(upcoming(&renewed(scene)), "Plan 9900, Discount -4950, Extra 500, Credit -1000");
}

#[test]
fn a_coupon_counts_the_periods_that_it_discounts_and_prices_their_changes() {
    let scene = renewed(Scene::new(Trialing).asked(&Command::SetCoupon(coupon("once"))));
    assert_eq!(upcoming(&scene), "Plan 9900");
    let scene = scene.asked(&change_now("basic", 2));
    assert_eq!(scene.summary(), "ACTIVE basic, booked 9900, charging 4943");
    assert_eq!(renewed(scene.after(News::Paid)).subscription.redemption(), None);
}

#[test]
fn a_new_period_that_costs_less_than_the_unused_time_leaves_credit() {
    let scene = active_after(&[change_now("yearly", 1)]);
    let invoice = &scene.subscription.open_charge(scene.now).unwrap().invoice;
    assert_eq!(lines(invoice), "Plan 99000, Proration -3193");
    let scene = scene.after(News::Paid).asked(&change_now("basic", 1));
    assert_eq!(scene.subscription.head.account.credit, 89_100);
    assert_eq!(scene.summary(), "ACTIVE basic");
}

#[test]
fn refunds_and_credit_share_one_cap_in_either_order() {
    let mut scene = Scene::new(Active);
    refund(&mut scene, 4_000, 4_000);
    assert_eq!(scene.asked(&change_now("free", 1)).subscription.head.account.credit, 1_900);

    let mut scene =
        active_after(&[change_now("free", 1), extra("a", 3_000, Now)]).waiting(days(50));
    assert_eq!(scene.subscription.head.account.credit, 193);
    for _ in 0..2 {
        refund(&mut scene, 9_900, 0);
        assert_eq!(scene.subscription.head.account.credit, -3_000);
    }
}

#[test]
fn a_waived_proration_comes_off_later_credit() {
    let late = Scene::new(Active).waiting(days(10) - SignedDuration::from_hours(4));
    let scene = late.asked(&change_now("basic", 2));
    assert_eq!(scene.summary(), "ACTIVE basic, booked 19800");
    assert_eq!(scene.asked(&change_now("basic", 1)).subscription.head.account.credit, 0);
}

#[test]
fn a_card_that_comes_with_a_change_is_taken_only_if_that_is_paid() {
    let change = Change { quantity: Some(2), billing_key: Some(key("new")), ..Change::default() };
    for (news, card) in [(News::Declined, "card"), (News::Paid, "new")] {
        let scene = active_after(&[Command::Change(change.clone())]).after(news);
        assert_eq!(scene.subscription.billing_key(), Some(&key(card)));
    }
}

#[test]
fn a_postponed_extra_that_is_overtaken_is_still_billed_or_reported() {
    let postponed =
        || active_after(&[extra("a", 700, Now)]).after(News::Error(ErrorKind::Misconfigured));
    let scene = postponed().asked(&change_now("pro", 1)).after(News::Paid);
    assert_eq!(upcoming(&scene), "Plan 19900, Extra 700");
    let scene = postponed().asked(&Command::Cancel(When::Now));
    assert_eq!(scene.subscription.head.ending.unwrap().unbilled, 700);
}

#[test]
fn a_mobile_key_takes_no_credit_extra_or_coupon() {
    for command in [credit("a", 1), extra("a", 1, NextInvoice), Command::SetCoupon(coupon("half"))]
    {
        let refusal = Scene::new(Active).with_mobile_key().ask(&command).unwrap_err();
        assert_eq!(format!("{:?}", refusal.code), "BillingKeyUnsuitable");
    }
}
