use hanbeon_simulation::{Scenario, Tally, fault_points::Flow};

const QUICK_SEEDS: u64 = 200;

fn assert_clean(seed: u64) -> Tally {
    let report = Scenario::from_seed(seed).play();
    assert_eq!(report.violations, [], "see `hanbeon-simulation --replay {seed}`");
    report.tally
}

#[test]
fn the_first_seeds_break_no_guarantee_and_reach_the_hard_paths() {
    let mut tally = Tally::default();
    (0..QUICK_SEEDS).for_each(|seed| tally.add(assert_clean(seed)));
    assert_eq!(tally.excesses(), []);
    for path in [
        "cancel answered RefundAccountDiffers",
        "cancel answered duplicate",
        "cancel failure RiskLimitExceeded",
        "cancel history NEEDS_REVIEW",
        "cancel history REQUEUED",
        "cancel of several merchants ended Completed",
        "cancel with a negative share",
        "charge refunded as not owed",
        "commit replayed",
        "fault TornRead",
        "incident CHARGES_REFUSED",
        "incident UNREADABLE_RECORD",
        "period Recovery Paid",
        "period Upgrade Paid",
        "refund under a promotion counted in cash",
        "refund under a promotion counted in prices",
        "report beside folding",
        "resent Cancel",
        "resent Charge",
        "resent CreateSchedule",
        "runs with a sliced limit",
        "runs with overdue landings",
        "seeds with a change at the period's end",
        "seeds with a change that starts a period",
        "seeds with a coupon",
        "seeds with a free plan",
        "seeds with a refund of a paid invoice",
        "seeds with a trial without a card",
        "seeds with an extra charged now",
        "seeds with an extra on a renewal",
        "seeds with credit for unused time",
        "seeds with credit spent",
        "subscription history SIGN_UP_RETRIED",
        "withdraw answered Unstated from Pending",
    ] {
        assert!(tally.get(path) > 0, "no seed reached \"{path}\"");
    }
}

#[test]
fn a_seed_replays_to_the_same_trace() {
    for seed in 0..6 {
        let scenario = || Scenario::from_seed(seed);
        let traced = scenario().play_with_trace();
        assert!(traced.trace.len() > 50);
        assert!(traced == scenario().play_with_trace(), "seed {seed} ran differently");
        assert_eq!(traced.digest, scenario().play().digest, "tracing changed seed {seed}");
    }
}

macro_rules! fault_points {
    ($walk:ident; $($name:ident: $flow:ident makes $call:literal,)+) => {$(
        #[test]
        fn $name() {
            let coverage = Flow::$flow.$walk();
            assert!(coverage.calls.iter().any(|call| call.contains($call)), "{:?}", coverage.calls);
            assert_eq!(coverage.violations, []);
        }
    )+};
}

fault_points! {
    break_every_call;
    a_cancel_survives_every_fault_point: Cancel makes "/cancel",
    a_webhook_survives_every_fault_point: Webhook makes "publish payment.paid",
    a_sign_up_survives_every_fault_point: SignUp makes "/billing-key ",
    an_upgrade_survives_every_fault_point: Upgrade makes "DELETE /payment-schedules",
    a_renewal_survives_every_fault_point: Renewal makes "publish subscription.renewed",
    a_recovery_survives_every_fault_point: Recovery makes "publish subscription.recovered",
    a_subscriptions_cancel_survives_every_fault_point: SubscriptionCancel makes "DELETE",
}

// These share most of their calls with the flows above. `--fault-points` gives them every fault.
fault_points! {
    break_every_call_once;
    a_settlement_elsewhere_survives_a_fault_at_each_call: SettlementElsewhere makes "commit PAYMENT#",
    a_withdraw_from_the_queue_survives_a_fault_at_each_call: WithdrawFromQueue makes "publish cancel.failed",
    a_corrected_account_survives_a_fault_at_each_call: AccountCorrection makes "11000001",
    the_end_of_a_wait_survives_a_fault_at_each_call: EndOfWait makes "publish cancel.failed",
    all_under_a_promotion_survives_a_fault_at_each_call: AllUnderPromotion makes "publish cancel.completed",
    a_refund_of_several_sellers_survives_a_fault_at_each_call: SeveralSellers makes "publish cancel.completed",
    a_sign_up_on_another_plan_survives_a_fault_at_each_call: SignUpOnAnotherPlan makes "19900",
    a_cancelled_import_survives_a_fault_at_each_call: CancelledImport makes "DELETE /payment-schedules",
    a_plan_change_while_past_due_survives_a_fault_at_each_call: PlanChangeWhilePastDue makes "publish subscription.plan_changed",
    a_misconfigured_renewal_survives_a_fault_at_each_call: MisconfiguredRenewal makes "publish incident.opened",
    a_sign_up_with_a_coupon_survives_a_fault_at_each_call: SignUpWithCoupon makes "34650",
    more_seats_survive_a_fault_at_each_call: MoreSeats makes "59400",
    fewer_seats_survive_a_fault_at_each_call: FewerSeats makes "DELETE /payment-schedules",
    another_interval_survives_a_fault_at_each_call: IntervalChange makes "371250",
    leaving_a_free_plan_survives_a_fault_at_each_call: LeavingFreePlan makes "publish invoice.paid",
    credit_for_a_whole_renewal_survives_a_fault_at_each_call: CreditForWholeRenewal makes "DELETE",
    an_extra_now_survives_a_fault_at_each_call: ExtraNow makes "publish invoice.paid",
    a_renewal_of_many_lines_survives_a_fault_at_each_call: RenewalOfManyLines makes "publish invoice.paid",
    a_refund_past_the_cap_survives_a_fault_at_each_call: RefundPastTheCap makes "/cancel",
    credit_with_a_late_revoke_survives_a_fault_at_each_call: CreditWithLateRevoke makes "GET /payments/",
    seats_with_a_late_revoke_survive_a_fault_at_each_call: SeatsWithLateRevoke makes "GET /payments/",
    a_pause_that_is_taken_back_survives_a_fault_at_each_call: PauseTakenBack makes "DELETE /payment-schedules",
    a_resume_survives_a_fault_at_each_call: ResumeNow makes "publish subscription.resumed",
    the_end_of_a_pause_survives_a_fault_at_each_call: EndOfPause makes "publish subscription.resumed",
    a_restart_survives_a_fault_at_each_call: Restart makes "publish subscription.activated",
    a_trial_that_is_ended_early_survives_a_fault_at_each_call: TrialEndedEarly makes "publish invoice.paid",
    a_renewals_notice_survives_a_fault_at_each_call: RenewalNotice makes "publish subscription.renewal_upcoming",
    a_consent_survives_a_fault_at_each_call: Consent makes "/schedule ",
    an_end_without_consent_survives_a_fault_at_each_call: EndWithoutConsent makes "publish subscription.cancelled",
    a_cancel_that_refunds_two_payments_survives_a_fault_at_each_call: RefundOfTwoPayments makes "DELETE /billing-keys/",
    a_cancels_refund_after_goodwill_survives_a_fault_at_each_call: RefundAfterGoodwill makes "/cancel",
}
