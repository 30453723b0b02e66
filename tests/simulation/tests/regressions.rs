//! The smallest scenario for each fault that a seed has found, and for paths that few seeds take.
//! A seed itself takes another path whenever the engine makes one call more or less.

use hanbeon_domain::{
    payment::Target,
    subscription::{ExtraTiming, RefundKind, When},
};
use hanbeon_simulation::{
    Action, CardTrouble, ChangeForm, Damage, ExtraForm, Fault, Flood, Order, OrderLine, Outage,
    Port, Record, Refunder, RetryManner, Scenario, SignUpForm, SubscriptionRequest, Tally,
};
use jiff::{SignedDuration, Timestamp};
use portone_sim::{CancelScript, ChargeScript, Misconfiguration, Profile, Promotion, Trigger};

/// A scenario's times are in minutes.
const DAY: i64 = 24 * 60;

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
    let report = scenario.play();
    assert_eq!(report.violations, []);
    report.tally
}

fn ask(request: SubscriptionRequest) -> Action {
    Action::Ask { subscriber: 0, request, retries: 0 }
}

fn sign_up() -> Action {
    ask(SubscriptionRequest::SignUp { plan: 0, card: 0, trial_ends_at: None })
}

fn claim(amount: i64) -> Target {
    Target::Amount { key: format!("claim{amount}"), amount, tax_free: None }
}

fn refund(amount: i64) -> Action {
    Action::Cancel { order: 0, target: claim(amount), manner: RetryManner::default() }
}

fn refund_knowingly(amount: i64) -> Action {
    let manner = RetryManner { retries: 2, acknowledges: true, ..RetryManner::default() };
    Action::Cancel { order: 0, target: claim(amount), manner }
}

fn withdraw(amount: i64) -> Action {
    Action::Withdraw { order: 0, target: claim(amount), settled_elsewhere: false }
}

fn settle_elsewhere(target: Target) -> Action {
    Action::Withdraw { order: 0, target, settled_elsewhere: true }
}

fn limit(daily: i64) -> Action {
    Action::SetLimit { merchant: "north", daily }
}

fn movements(fault: Fault, seconds: i64) -> Action {
    let lasts = SignedDuration::from_secs(seconds);
    Action::Outage(Outage { ports: &[Port::Movement], fault, lasts })
}

#[test]
fn a_pending_charge_that_the_books_do_not_show_yet_is_not_paid() {
    let trouble = CardTrouble::Once(ChargeScript::Pending);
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
        (10, ask(SubscriptionRequest::Cancel(When::Now))),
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

#[test]
fn a_send_that_lands_after_its_request_was_settled_elsewhere_is_reported() {
    let steps = vec![
        (0, Action::Pay { order: 0 }),
        (10, movements(Fault::Late(SignedDuration::from_hours(5)), 60)),
        (10, refund(3_000)),
        (11, movements(Fault::Unauthorized, 3_600)),
        (180, settle_elsewhere(claim(3_000))),
    ];
    let tally = audited(Scenario { lands_overdue: true, ..scenario(steps) });
    assert_eq!(tally.get("withdraw answered Elsewhere from Failed"), 1);
    assert_eq!(tally.get("cancel history REOPENED"), 1);
    assert_eq!(tally.get("incident REFUNDED_TWICE"), 1);
}

#[test]
fn each_withdraw_holds_against_duplicates_until_it_is_acknowledged() {
    let tally = audited(scenario(vec![
        (0, Action::Register { order: 0 }),
        (0, Action::Pay { order: 0 }),
        (1, limit(0)),
        (2, refund(3_000)),
        (3, withdraw(3_000)),
        (4, refund_knowingly(3_000)),
        (200, withdraw(3_000)),
        (201, limit(10_000)),
        (202, refund(3_000)),
    ]));
    assert_eq!(tally.get("cancel history WITHDRAWN"), 2);
    assert_eq!(tally.get("sent Cancel"), 0);
}

#[test]
fn a_payment_can_be_refunded_after_more_failures_than_its_caps_allow() {
    for flood in [Flood::NewRequests, Flood::RetriesOfOne] {
        for cause in [limit(0), movements(Fault::Unauthorized, 3_600)] {
            let tally = audited(scenario(vec![
                (0, Action::Register { order: 0 }),
                (0, Action::Pay { order: 0 }),
                (1, cause),
                (2, refund(3_000)),
                (3, withdraw(3_000)),
                (4, Action::Flood { order: 0, flood }),
                (70, limit(10_000)),
                (71, refund(3_000)),
                (
                    72,
                    Action::Cancel {
                        order: 0,
                        target: flood.target(0),
                        manner: RetryManner::default(),
                    },
                ),
                (73, refund(1_000)),
            ]));
            assert_eq!(tally.get(&format!("flood past its cap {flood:?}")), 1);
            assert_eq!(
                tally.get("cancel answered PossibleDuplicate"),
                1,
                "the withdraw was forgotten"
            );
            assert_eq!(
                (tally.get("flood ended Completed"), tally.get("cancel ended Completed")),
                (1, 1)
            );
        }
    }
}

#[test]
fn a_damaged_record_that_is_due_holds_up_no_other() {
    for damage in Damage::ALL {
        let other =
            Action::Cancel { order: 1, target: claim(3_000), manner: RetryManner::default() };
        let mut both_due = scenario(vec![
            (0, Action::Pay { order: 0 }),
            (0, Action::Pay { order: 1 }),
            (10, movements(Fault::Fail, 300)),
            (10, refund(3_000)),
            (10, other),
            (12, Action::Damage { record: Record::Order(0), damage }),
        ]);
        both_due.orders.push(both_due.orders[0].clone());
        let tally = audited(both_due);
        assert_eq!(tally.get("incident UNREADABLE_RECORD"), 1, "{damage:?}");
        assert_eq!(tally.get("cancel ended Completed"), 2, "{damage:?}");
    }
}

#[test]
fn a_definite_refusal_fails_at_once_and_an_unknown_code_waits() {
    for (profile, answer) in [(Profile::Kcp, "Failed"), (Profile::Inicis, "Pending")] {
        let steps = vec![
            (0, Action::Pay { order: 0 }),
            (1, Action::SetRefundFunds(Some(0))),
            (2, refund(3_000)),
        ];
        let tally = audited(Scenario { profile, ..scenario(steps) });
        assert_eq!(tally.get(&format!("cancel answered {answer}")), 1, "{profile:?}");
        assert_eq!(tally.get("incident GATEWAY_UNCONFIRMED") == 0, answer == "Failed");
    }
}

#[test]
fn a_renewal_outlasts_a_wrong_channel_and_is_then_charged_once() {
    let tally = audited(scenario(vec![
        (0, sign_up()),
        (30 * DAY, Action::Misconfigure(Some(Misconfiguration::ChannelNotFound))),
        // Past the last retry that a declined renewal would have had.
        (39 * DAY, Action::Misconfigure(None)),
    ]));
    assert_eq!(tally.get("incident CHARGES_REFUSED"), 1);
    assert_eq!((tally.get("period Renewal Paid"), tally.get("charge paid")), (1, 2));
}

/// 700 is settled elsewhere, the console refunds 6,000, and then the shop asks for `all`.
fn all_after_a_settlement_and_a_console_refund() -> Scenario {
    let part = Target::Amount { key: "part".to_owned(), amount: 700, tax_free: Some(0) };
    let cancel = |target| Action::Cancel { order: 0, target, manner: RetryManner::default() };
    scenario(vec![
        (0, Action::Register { order: 0 }),
        (0, Action::Pay { order: 0 }),
        (1, limit(0)),
        (2, cancel(part.clone())),
        (3, settle_elsewhere(part)),
        (4, limit(10_000)),
        (5, Action::RefundOutside { order: 0, amount: Some(6_000), trigger: Trigger::Console }),
        (10, cancel(Target::All)),
    ])
}

#[test]
fn a_settlement_stays_although_a_promotion_hides_what_the_console_refunded() {
    let mut discounted = all_after_a_settlement_and_a_console_refund();
    discounted.orders[0].promotion = Some(Promotion { discount: 600, minimum_spend: 5_000 });
    discounted.quirks.promotion_counts_cash = true;
    assert_eq!(audited(discounted).get("cancel failure AmountExceedsBalance"), 1);
}

#[test]
fn a_settlement_stays_although_the_console_has_refunded_all_that_was_taxable() {
    let mut mixed = all_after_a_settlement_and_a_console_refund();
    let line = |amount, tax_free| OrderLine { amount, tax_free, quantity: 1 };
    mixed.orders[0].lines = vec![line(6_000, 0), line(4_000, 4_000)];
    assert_eq!(audited(mixed).get("cancel ended Completed"), 1);
}

fn five_seats() -> Action {
    ask(SubscriptionRequest::Subscribe(SignUpForm { quantity: 5, ..SignUpForm::new(0) }))
}

fn goodwill(percent: i64, by: Refunder) -> Action {
    Action::RefundCharge { subscriber: 0, newer_charges: 0, percent, by }
}

#[test]
fn a_refund_takes_its_credit_back_once_the_damaged_subscription_is_repaired() {
    let tally = audited(scenario(vec![
        (0, five_seats()),
        (10, ask(SubscriptionRequest::Change(ChangeForm::seats_now(2)))),
        (20, Action::Damage { record: Record::Subscription(0), damage: Damage::Malformed }),
        (30, goodwill(100, Refunder::Shop)),
    ]));
    assert_eq!(tally.get("goodwill answered Completed"), 1);
    assert_eq!(tally.get("subscription history CREDIT_TAKEN_BACK"), 1);
}

fn on_view(request: SubscriptionRequest) -> Action {
    Action::AskOnView { subscriber: 0, request, retries: 0, duplicate_after: None }
}

fn cancel_with(refund: RefundKind) -> Action {
    on_view(SubscriptionRequest::CancelNow { refund, deletes_key: false })
}

#[test]
fn a_cancel_shows_what_it_refunded_after_the_console_has_taken_a_part() {
    for percent in [60, 100] {
        let tally = audited(scenario(vec![
            (0, five_seats()),
            (10, movements(Fault::Fail, 600)),
            (11, cancel_with(RefundKind::Period)),
            (12, goodwill(percent, Refunder::Console)),
        ]));
        assert_eq!(tally.get("seeds with a refund on cancel"), u64::from(percent < 100));
        assert_eq!(tally.get("incident REFUND_FAILED"), 0);
    }
}

#[test]
fn a_restart_cannot_take_a_key_whose_deletion_is_on_its_way() {
    let restart = |card| {
        on_view(SubscriptionRequest::Restart(SignUpForm { card: Some(card), ..SignUpForm::new(0) }))
    };
    let tally = audited(scenario(vec![
        (0, five_seats()),
        (5, ask(SubscriptionRequest::Cancel(When::PeriodEnd))),
        (10, movements(Fault::Late(SignedDuration::from_mins(30)), 30)),
        (
            10,
            on_view(SubscriptionRequest::CancelNow { refund: RefundKind::None, deletes_key: true }),
        ),
        (11, movements(Fault::Fail, 120)),
        (12, restart(0)),
        (50, restart(1)),
    ]));
    assert_eq!(tally.get("subscription answered BillingKeyDeleted"), 1);
    assert_eq!(tally.get("period Initial Paid"), 2);
}

#[test]
fn an_extra_gets_no_new_attempt_while_portone_runs_the_renewal() {
    let extra = SubscriptionRequest::Extra(ExtraForm::taxable(500, ExtraTiming::Now));
    let renewal = 31 * DAY;
    let trouble = CardTrouble::Once(ChargeScript::Pending);
    let mut tally = Tally::default();
    // The seed decides for how long the processor keeps the renewal pending.
    for seed in 0..12 {
        let steps = vec![
            (0, sign_up()),
            (renewal - 71, movements(Fault::Fail, 5 * 3_600)),
            (renewal - 70, ask(extra)),
            (renewal - 60, Action::Trouble { subscriber: 0, card: 0, trouble: trouble.clone() }),
        ];
        tally.add(audited(Scenario { seed, ..scenario(steps) }));
    }
    assert_eq!(tally.get("seeds with an extra charged now"), 12);
}

#[test]
fn a_change_whose_worker_runs_out_of_time_is_still_announced() {
    let trial_ends_at = Some("2028-03-07T03:00:00Z".parse().unwrap());
    let form = SignUpForm { card: None, trial_ends_at, ..SignUpForm::new(0) };
    // Long enough to leave no time for a call to PortOne, but some for a commit.
    let (fault, lasts) =
        (Fault::Stall(SignedDuration::from_millis(25_500)), SignedDuration::from_secs(1));
    let tally = audited(scenario(vec![
        (0, ask(SubscriptionRequest::Subscribe(form))),
        (10, Action::Outage(Outage { ports: &[Port::Read], fault, lasts })),
        (10, ask(SubscriptionRequest::Credit(60_000))),
        (7 * DAY, Action::Sweep),
    ]));
    assert_eq!(tally.get("subscription history RENEWAL_ANNOUNCED"), 2);
}

#[test]
fn a_worker_that_wakes_late_does_not_reopen_a_cancels_failed_refund() {
    let mut stalling = scenario(vec![
        (0, five_seats()),
        (5, ask(SubscriptionRequest::Cancel(When::PeriodEnd))),
        (9, Action::ScriptCancel(CancelScript::ProcessorError)),
        (10, movements(Fault::SlowReply(SignedDuration::from_secs(3)), 2)),
        (10, cancel_with(RefundKind::Unused)),
    ]);
    // It meets the lookup that follows the processor's error.
    let (fault, lasts) =
        (Fault::Stall(SignedDuration::from_hours(2)), SignedDuration::from_secs(3));
    let at = stalling.steps[4].0 + SignedDuration::from_secs(2);
    stalling.steps.push((at, Action::Outage(Outage { ports: &[Port::Lookup], fault, lasts })));
    let tally = audited(stalling);
    assert_eq!(tally.get("subscription history REFUND_REQUESTED"), 1);
    assert_eq!(tally.get("subscription history REFUND_FAILED"), 1);
}

#[test]
fn a_cancel_refunds_what_earlier_credit_has_left_and_a_restart_spends_that_credit() {
    let tally = audited(scenario(vec![
        (0, five_seats()),
        (10, ask(SubscriptionRequest::Change(ChangeForm::seats_now(2)))),
        (20, cancel_with(RefundKind::Period)),
        (30, on_view(SubscriptionRequest::Restart(SignUpForm::new(0)))),
    ]));
    assert_eq!(tally.get("seeds with a refund on cancel"), 1);
    assert_eq!((tally.get("period Initial Paid"), tally.get("charge paid")), (2, 1));
}

#[test]
fn a_price_that_rises_as_its_coupon_ends_is_not_charged_without_consent() {
    let form = SignUpForm { coupon: Some(1), ..SignUpForm::new(0) };
    let steps = vec![(0, ask(SubscriptionRequest::Subscribe(form))), (32 * DAY, Action::Sweep)];
    let tally = audited(Scenario { requires_consent: true, ..scenario(steps) });
    assert_eq!(tally.get("seeds with an end for want of consent"), 1);
    assert_eq!(tally.get("charge paid"), 1);
}

#[test]
fn a_duplicate_that_had_to_look_the_payment_up_leaves_the_queue_to_others() {
    let mut steps = vec![(0, Action::Pay { order: 0 }), (1, refund(1_000))];
    steps.extend(vec![(1, refund(3_000)); 4]);
    // The seed decides which caller is the first, and which is awake when the request's turn comes.
    for seed in 0..10 {
        let mut unrecorded = Scenario { seed, ..scenario(steps.clone()) };
        unrecorded.fault_mix.webhooks_dropped = 100;
        assert_eq!(audited(unrecorded).get("cancel ended Completed"), 2);
    }
}

#[test]
fn an_outside_refund_does_not_take_the_discount_of_a_request_whose_reply_was_lost() {
    let all = Action::Cancel { order: 0, target: Target::All, manner: RetryManner::default() };
    let mut unclear = scenario(vec![
        (0, Action::Register { order: 0 }),
        (0, Action::Pay { order: 0 }),
        // It finds out how PortOne counts, so that the send whose reply is lost succeeds.
        (1, refund(500)),
        (20, Action::RefundOutside { order: 0, amount: Some(1_000), trigger: Trigger::Console }),
        (60, movements(Fault::LoseReply, 5)),
        (60, all),
    ]);
    unclear.orders[0].promotion = Some(Promotion { discount: 600, minimum_spend: 0 });
    (unclear.quirks.promotion_counts_cash, unclear.quirks.reason_echoed) = (true, false);
    assert_eq!(audited(unclear).get("cancel ended Completed"), 2);
}

#[test]
fn a_cancels_refund_is_complete_if_the_console_has_just_refunded_everything() {
    let mut lagging = scenario(vec![
        (0, five_seats()),
        (20, goodwill(100, Refunder::Console)),
        (20, cancel_with(RefundKind::Period)),
    ]);
    lagging.quirks.get_lag_seconds = 60;
    let tally = audited(lagging);
    assert_eq!(tally.get("cancel ended Failed"), 1);
    assert_eq!(tally.get("subscription history REFUNDED"), 1);
}

#[test]
fn a_key_stays_deleted_when_an_earlier_ones_deletion_ends_after_its_own() {
    let cancel =
        || on_view(SubscriptionRequest::CancelNow { refund: RefundKind::None, deletes_key: true });
    let on_next_card = SignUpForm { card: Some(1), ..SignUpForm::new(0) };
    let tally = audited(scenario(vec![
        (0, five_seats()),
        (5, ask(SubscriptionRequest::Cancel(When::PeriodEnd))),
        (10, movements(Fault::Fail, 40 * 60)),
        (10, cancel()),
        (51, on_view(SubscriptionRequest::Restart(on_next_card))),
        (52, cancel()),
    ]));
    assert_eq!(tally.get("subscription history BILLING_KEY_DELETED"), 2);
}

#[test]
fn credit_from_the_last_hour_pays_an_extra_if_no_renewal_is_to_come() {
    let tally = audited(scenario(vec![
        (0, sign_up()),
        (10, ask(SubscriptionRequest::Cancel(When::PeriodEnd))),
        (31 * DAY - 30, ask(SubscriptionRequest::Credit(4_000))),
        (
            31 * DAY - 20,
            ask(SubscriptionRequest::Extra(ExtraForm::taxable(3_100, ExtraTiming::Now))),
        ),
    ]));
    assert_eq!((tally.get("seeds with an extra charged now"), tally.get("charge paid")), (1, 1));
}
