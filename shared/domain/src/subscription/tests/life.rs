//! Pauses, restarts, trials, contacts, consent and refunds on cancel, in each state.

use super::{
    commands::{check, command},
    scene::{News, Scene, Start::*, cancel_with, change_now, coupon, credit, days, restart},
};
use crate::{
    payment::CancelStatus,
    subscription::{Command, Contacts, EndCause, NoticeReason, RefundKind, Refunds},
};

#[test]
fn a_pause() {
    let table = [
        (Incomplete, "WrongStatus"),
        (Trialing, "TRIALING basic"),
        (Active, "ACTIVE basic"),
        (Leaving, "WrongStatus"),
        (Upgrading, "ACTIVE basic, charging 3225"),
        (Due, "ChargeInProgress"),
        (Postponed, "ChargeInProgress"),
        (PastDue, "WrongStatus"),
        (Pausing, "repeat"),
        (Paused, "repeat"),
        (Resuming, "repeat"),
        (Cancelled, "WrongStatus"),
    ];
    check(command(Command::Pause { resume_at: None }), &table);
}

#[test]
fn the_end_of_a_pause() {
    let table = [
        (Pausing, "ACTIVE basic, booked 9900"),
        (Paused, "PAUSED basic, charging 9900"),
        (Resuming, "repeat"),
    ];
    check(command(Command::Resume), &table);
    assert_eq!(Scene::new(Resuming).after(News::Paid).summary(), "ACTIVE basic, booked 9900");
    assert_eq!(Scene::new(Resuming).after(News::Declined).summary(), "PAUSED basic");
}

#[test]
fn a_payment_for_an_earlier_try_to_resume_counts_only_while_it_is_paused() {
    let open = |scene: &Scene| scene.subscription.open_charge(scene.now).unwrap().clone();
    let first = open(&Scene::new(Resuming));
    let declined = || Scene::new(Resuming).after(News::Declined).waiting(days(1));
    let resumed = declined().asked(&Command::Resume).after(News::Paid);
    for (mut scene, expected) in [
        (declined(), "ACTIVE basic, booked 9900"),
        (resumed, "ACTIVE basic, refunding 9900, booked 9900"),
    ] {
        let _ = scene.paid_after_all(&first);
        assert_eq!(scene.waiting(days(0)).summary(), expected);
    }
}

#[test]
fn a_pause_lapses_if_a_longer_period_covers_it() {
    let scene = Scene::new(Active);
    let pause = Command::Pause { resume_at: Some(scene.now + days(60)) };
    let scene = scene.asked(&pause).asked(&change_now("yearly", 1)).after(News::Paid);
    assert_eq!(scene.summary(), "ACTIVE yearly, booked 99000");
}

#[test]
fn a_restart() {
    let table = [
        (Incomplete, "WrongStatus"),
        (Active, "WrongStatus"),
        (Leaving, "WrongStatus"),
        (PastDue, "WrongStatus"),
        (Paused, "WrongStatus"),
        (Cancelled, "INCOMPLETE pro, charging 19900"),
    ];
    check(command(restart("pro")), &table);
}

#[test]
fn a_sign_up_of_the_earlier_life_buys_nothing_after_a_restart() {
    let mut scene = Scene::new(Incomplete).asked(&cancel_with(RefundKind::None));
    let declined = scene.subscription.charges[0].clone();
    scene = scene.asked(&restart("basic"));
    let _ = scene.paid_after_all(&declined);
    assert_eq!(scene.summary(), "INCOMPLETE basic, refunding 9900, charging 9900");
}

#[test]
fn a_trial_that_ends_now() {
    let table = [
        (Incomplete, "WrongStatus"),
        (Trialing, "TRIALING basic, charging 9900"),
        (Active, "WrongStatus"),
        (Paused, "WrongStatus"),
        (Cancelled, "WrongStatus"),
    ];
    check(command(Command::MoveTrialEnd(jiff::Timestamp::UNIX_EPOCH)), &table);
}

#[test]
fn new_contacts() {
    let table = [
        (SigningUp, "ChargeInProgress"),
        (Incomplete, "INCOMPLETE basic"),
        (Active, "ACTIVE basic, booked 9900"),
        (Due, "ACTIVE basic, booked 9900"),
        (Retrying, "ChargeInProgress"),
        (Paused, "PAUSED basic"),
        (Cancelled, "WrongStatus"),
    ];
    let contacts = Contacts { name: Some("Lee".to_owned()), ..Contacts::default() };
    check(command(Command::ChangeContacts(contacts)), &table);
}

#[test]
fn what_a_cancel_refunds() {
    let table = [
        (SigningUp, 0, 0),
        (Trialing, 0, 0),
        (Active, 3_193, 9_900),
        (Leaving, 3_193, 9_900),
        (Pausing, 3_193, 9_900),
        (Upgrading, 3_193, 9_900),
        (Due, 0, 0),
        (PastDue, 0, 0),
        (Paused, 0, 0),
    ];
    for (start, unused, period) in table {
        let refunded = [RefundKind::Unused, RefundKind::Period].map(|kind| {
            let scene = Scene::new(start).asked(&cancel_with(kind));
            scene.refunds.iter().map(|(_, amount)| amount.total).sum::<i64>()
        });
        assert_eq!(refunded, [unused, period], "from {start:?}");
    }
}

#[test]
fn a_refund_that_comes_between_the_cancel_and_its_refund_counts_as_if_it_came_before() {
    // Credit has paid 8,000 of the period, and the card 1,900.
    let renewed = || {
        let scene = Scene::new(Active).asked(&credit("gift", 8_000)).waiting(days(11));
        scene.after(News::Paid).waiting(days(20))
    };
    let outcome = |is_late: bool| {
        let mut scene = renewed();
        let payment = scene.subscription.period_payments().next().unwrap().clone();
        if is_late {
            scene.ask(&cancel_with(RefundKind::Unused)).unwrap();
        }
        scene.subscription.record_refunds(
            &payment,
            Refunds { completed: 1_000, open: 0 },
            scene.now,
        );
        let scene = scene.asked(&cancel_with(RefundKind::Unused));
        assert_eq!(scene.subscription.refund_status(), Some(CancelStatus::Pending));
        (scene.refunds[0].1.total, scene.subscription.head.account.credit)
    };
    assert_eq!([outcome(false), outcome(true)], [(900, 1_831); 2]);
}

fn requiring_consent(mut scene: Scene) -> Scene {
    scene.policy.consent_required = true;
    scene.waiting(days(0))
}

#[test]
fn consent_that_begins_to_be_required_stops_only_what_there_is_time_to_ask_for() {
    assert_eq!(requiring_consent(Scene::new(Trialing)).summary(), "TRIALING basic");
    assert_eq!(requiring_consent(Scene::new(Active)).summary(), "ACTIVE basic, booked 9900");
    let due = requiring_consent(Scene::new(Trialing).waiting(days(15)));
    assert_eq!(due.after(News::Paid).summary(), "ACTIVE basic, booked 9900");
}

#[test]
fn a_retry_at_a_price_that_rose_by_itself_is_not_made() {
    let scene = requiring_consent(Scene::new(Active)).asked(&Command::SetCoupon(coupon("half")));
    let scene = scene.waiting(days(11)).after(News::Paid).waiting(days(30)).after(News::Declined);
    let scene = scene.asked(&Command::RemoveCoupon(None)).waiting(days(1));
    assert_eq!(scene.subscription.head.ending.unwrap().cause(), EndCause::NoConsent);
}

#[test]
fn a_change_of_plan_after_a_decline_keeps_the_consent() {
    let scene = requiring_consent(Scene::new(Trialing)).asked(&Command::Consent { amount: 9_900 });
    let scene = scene.waiting(days(15)).after(News::Declined).asked(&change_now("pro", 1));
    assert_eq!(scene.waiting(days(1)).summary(), "PAST_DUE pro, charging 19900, 3 to retry");
}

#[test]
fn a_notice_has_a_due_time_and_then_a_reason() {
    let dearer = Scene::new(Active).asked(&change_now("pro", 1)).after(News::Paid);
    for (scene, wait, reason) in
        [(Scene::new(Trialing), 7, NoticeReason::TrialEnds), (dearer, 3, NoticeReason::HigherPrice)]
    {
        let due = crate::policy::Due::Timer(scene.now + days(wait));
        assert_eq!(scene.subscription.due(scene.now), Some(due));
        assert_eq!(scene.waiting(days(wait)).subscription.head.notice.unwrap().reason, reason);
    }
    assert_eq!(Scene::new(Active).waiting(days(9)).subscription.head.notice, None);
}
