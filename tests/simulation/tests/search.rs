use hanbeon_simulation::{Scenario, Tally, fault_points::Flow};

const QUICK_SEEDS: u64 = 200;

fn assert_clean(seed: u64) -> Tally {
    let report = Scenario::from_seed(seed).run(false);
    assert_eq!(report.violations, [], "see `hanbeon-simulation --replay {seed}`");
    report.tally
}

#[test]
fn the_first_seeds_break_no_guarantee_and_reach_the_hard_paths() {
    let mut tally = Tally::default();
    (0..QUICK_SEEDS).for_each(|seed| tally.add(assert_clean(seed)));
    assert_eq!(tally.excesses(), []);
    for path in [
        "cancel answered duplicate",
        "cancel failure RiskLimitExceeded",
        "cancel history NEEDS_REVIEW",
        "cancel history REQUEUED",
        "charge refunded as not owed",
        "commit replayed",
        "fault TornRead",
        "period Recovery Paid",
        "period Upgrade Paid",
        "resent Cancel",
        "resent Charge",
        "resent CreateSchedule",
        "runs with overdue landings",
    ] {
        assert!(tally.get(path) > 0, "no seed reached \"{path}\"");
    }
}

#[test]
fn a_seed_replays_to_the_same_trace() {
    for seed in 0..6 {
        let run = |is_traced| Scenario::from_seed(seed).run(is_traced);
        let traced = run(true);
        assert!(traced.trace.len() > 50);
        assert!(traced == run(true), "seed {seed} ran differently");
        assert_eq!(traced.digest, run(false).digest, "tracing changed seed {seed}");
    }
}

macro_rules! fault_points {
    ($($name:ident: $flow:ident makes $call:literal,)+) => {$(
        #[test]
        fn $name() {
            let coverage = Flow::$flow.break_every_call();
            assert!(coverage.calls.iter().any(|call| call.contains($call)), "{:?}", coverage.calls);
            assert_eq!(coverage.violations, []);
        }
    )+};
}

fault_points! {
    a_cancel_survives_every_fault_point: Cancel makes "/cancel",
    a_webhook_survives_every_fault_point: Webhook makes "publish payment.paid",
    a_sign_up_survives_every_fault_point: SignUp makes "/billing-key ",
    an_upgrade_survives_every_fault_point: Upgrade makes "DELETE /payment-schedules",
    a_renewal_survives_every_fault_point: Renewal makes "publish subscription.renewed",
    a_recovery_survives_every_fault_point: Recovery makes "publish subscription.recovered",
    a_subscriptions_cancel_survives_every_fault_point: SubscriptionCancel makes "DELETE",
}
