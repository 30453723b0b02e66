//! The smallest scenario for each fault that a seed has found, and for paths that few seeds take.
//! A seed itself takes another path whenever the engine makes one call more or less.

use hanbeon_domain::{payment::Target, subscription::When};
use hanbeon_simulation::{
    Action, Fault, Manner, Order, OrderLine, Outage, Port, Request, Scenario, Tally, Trouble,
};
use jiff::{SignedDuration, Timestamp};
use portone_sim::{ChargeScript, Trigger};

fn scenario(steps: Vec<(i64, Action)>) -> Scenario {
    let start: Timestamp = "2028-03-01T03:00:00Z".parse().unwrap();
    let at = |(minute, action)| (start + SignedDuration::from_mins(minute), action);
    let lines = vec![OrderLine { amount: 10_000, tax_free: 0, quantity: 1 }];
    Scenario {
        orders: vec![Order { merchant: "north", lines, ..Order::default() }],
        subscribers: 1,
        steps: steps.into_iter().map(at).collect(),
        ..Scenario::default()
    }
}

fn audited(scenario: Scenario) -> Tally {
    let report = scenario.run(false);
    assert_eq!(report.violations, []);
    report.tally
}

fn ask(request: Request) -> Action {
    Action::Ask { subscriber: 0, request, retries: 0 }
}

fn sign_up() -> Action {
    ask(Request::SignUp { plan: 0, card: 0, trial_ends_at: None })
}

fn refund(amount: i64) -> Action {
    let target = Target::Amount { key: format!("claim{amount}"), amount, tax_free: None };
    Action::Cancel { order: 0, target, manner: Manner::default() }
}

fn movements(fault: Fault, seconds: i64) -> Action {
    let lasts = SignedDuration::from_secs(seconds);
    Action::Outage(Outage { ports: &[Port::Movement], fault, lasts })
}

#[test]
fn a_pending_charge_that_the_books_do_not_show_yet_is_not_paid() {
    let trouble = Trouble::Once(ChargeScript::Pending);
    let steps = vec![(0, Action::Trouble { subscriber: 0, card: 0, trouble }), (1, sign_up())];
    let mut tally = Tally::default();
    // The seed decides whether the processor approves it in the end.
    for seed in 0..12 {
        let mut lagging = Scenario { seed, ..scenario(steps.clone()) };
        lagging.quirks.get_lag_seconds = 30;
        tally.add(audited(lagging));
    }
    assert!(tally.get("period Initial Failed") > 0 && tally.get("period Initial Paid") > 0);
}

#[test]
fn a_refund_of_what_was_not_owed_outlasts_a_rejected_secret() {
    let tally = audited(scenario(vec![
        (0, sign_up()),
        (10, ask(Request::Cancel(When::Now))),
        (20, movements(Fault::Unauthorized, 4 * 3_600)),
        (21, Action::ConsoleRetry { subscriber: 0 }),
    ]));
    assert_eq!(tally.get("charge refunded as not owed"), 1);
}

#[test]
fn an_operator_cannot_fail_a_request_whose_send_is_still_on_its_way() {
    let tally = audited(scenario(vec![
        (0, Action::Pay { order: 0 }),
        (10, movements(Fault::Late(SignedDuration::from_mins(30)), 5)),
        (10, refund(3_000)),
        (10, Action::RefundOutside { order: 0, amount: Some(1_000), trigger: Trigger::Api }),
        (25, Action::Review),
    ]));
    assert_eq!(tally.get("cancel history REVIEWED"), 1);
}

#[test]
fn an_outside_refund_seen_during_an_unknown_outcome_is_recorded_once_a_resend_ends_the_doubt() {
    let mut unclear = scenario(vec![
        (0, Action::Pay { order: 0 }),
        // Long enough for reconciliation to pass over both refunds while nothing can name ours.
        (10, movements(Fault::LoseReply, 80 * 60)),
        (10, refund(3_000)),
        (11, Action::RefundOutside { order: 0, amount: None, trigger: Trigger::Api }),
    ]);
    unclear.quirks.reason_echoed = false;
    let tally = audited(unclear);
    assert_eq!(tally.get("cancel ended Completed"), 1);
    assert_eq!(tally.get("cancel history NEEDS_REVIEW"), 0);
}

#[test]
fn a_failed_request_is_reopened_when_its_send_lands_hours_later() {
    let steps = vec![
        (0, Action::Pay { order: 0 }),
        (10, movements(Fault::Late(SignedDuration::from_hours(5)), 60)),
        (10, refund(3_000)),
        (11, movements(Fault::Unauthorized, 4 * 3_600)),
    ];
    let tally = audited(Scenario { lands_overdue: true, ..scenario(steps) });
    assert_eq!(tally.get("cancel history REOPENED"), 1);
    assert_eq!(tally.get("cancel ended Completed"), 1);
}
