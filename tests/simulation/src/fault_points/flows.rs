//! The flows whose calls are broken: what leads up to each, its steps, and how it must end.

use std::ops::RangeInclusive;

use hanbeon_domain::{
    payment::{Bearer, Target},
    subscription::When,
};
use jiff::Timestamp;
use portone_sim::{CancelScript, Declines, Misconfiguration, Profile, Promotion};

use crate::{
    dice::{DAY, HOUR, MINUTE, SECOND},
    faults::{Fault, FaultPoint},
    scenario::{
        Action, CardTrouble, Order, OrderLine, RetryManner, Scenario, SubscriptionRequest, id,
    },
};

/// 1 March 2028, at noon in Seoul.
pub(super) const START: Timestamp = Timestamp::constant(1_835_492_400, 0);
/// Enough to outlast any one fault.
pub(super) const RETRIES: u32 = 12;
const ONCE: RetryManner = RetryManner { retries: 0, acknowledges: false, makes_new_keys: false };
const PERSISTENT: RetryManner = RetryManner { retries: RETRIES, ..ONCE };

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Cancel,
    Webhook,
    SettlementElsewhere,
    WithdrawFromQueue,
    AccountCorrection,
    EndOfWait,
    AllUnderPromotion,
    SeveralSellers,
    SignUp,
    Upgrade,
    Renewal,
    Recovery,
    SubscriptionCancel,
    SignUpOnAnotherPlan,
    CancelledImport,
    PlanChangeWhilePastDue,
    MisconfiguredRenewal,
    SignUpWithCoupon,
    MoreSeats,
    FewerSeats,
    IntervalChange,
    LeavingFreePlan,
    CreditForWholeRenewal,
    ExtraNow,
    RenewalOfManyLines,
    RefundPastTheCap,
    CreditWithLateRevoke,
    SeatsWithLateRevoke,
    PauseTakenBack,
    ResumeNow,
    EndOfPause,
    Restart,
    TrialEndedEarly,
    RenewalNotice,
    Consent,
    EndWithoutConsent,
    RefundOfTwoPayments,
    RefundAfterGoodwill,
}

pub(super) struct Script {
    /// These set the scene or follow later, and no fault meets them.
    pub before: Vec<(Timestamp, Action)>,
    /// The calls that are broken are those from the first of these until a while after the last.
    pub steps: Vec<(Timestamp, Action)>,
}

impl Flow {
    pub const ALL: [Self; 38] = [
        Self::Cancel,
        Self::Webhook,
        Self::SettlementElsewhere,
        Self::WithdrawFromQueue,
        Self::AccountCorrection,
        Self::EndOfWait,
        Self::AllUnderPromotion,
        Self::SeveralSellers,
        Self::SignUp,
        Self::Upgrade,
        Self::Renewal,
        Self::Recovery,
        Self::SubscriptionCancel,
        Self::SignUpOnAnotherPlan,
        Self::CancelledImport,
        Self::PlanChangeWhilePastDue,
        Self::MisconfiguredRenewal,
        Self::SignUpWithCoupon,
        Self::MoreSeats,
        Self::FewerSeats,
        Self::IntervalChange,
        Self::LeavingFreePlan,
        Self::CreditForWholeRenewal,
        Self::ExtraNow,
        Self::RenewalOfManyLines,
        Self::RefundPastTheCap,
        Self::CreditWithLateRevoke,
        Self::SeatsWithLateRevoke,
        Self::PauseTakenBack,
        Self::ResumeNow,
        Self::EndOfPause,
        Self::Restart,
        Self::TrialEndedEarly,
        Self::RenewalNotice,
        Self::Consent,
        Self::EndWithoutConsent,
        Self::RefundOfTwoPayments,
        Self::RefundAfterGoodwill,
    ];

    /// How often the run's tally must show each of these paths.
    pub(super) fn ending(self) -> [(&'static str, RangeInclusive<u64>); 2] {
        let (path, times, charges) = match self {
            Self::Cancel | Self::AccountCorrection => ("cancel ended Completed", 1..=1, 0),
            Self::Webhook => ("order paid", 1..=1, 0),
            Self::SettlementElsewhere => ("cancel history SETTLED_ELSEWHERE", 1..=1, 0),
            // A fault can make the withdraw lose its race.
            Self::WithdrawFromQueue => ("cancel ended Completed", 1..=2, 0),
            Self::EndOfWait => ("cancel ended Failed", 1..=1, 0),
            Self::AllUnderPromotion => ("cancel ended Completed", 2..=2, 0),
            Self::SeveralSellers => ("cancel of several merchants ended Completed", 1..=1, 0),
            Self::SignUp | Self::SignUpOnAnotherPlan => ("period Initial Paid", 1..=1, 1),
            Self::Upgrade => ("period Upgrade Paid", 1..=1, 2),
            Self::Renewal | Self::MisconfiguredRenewal => ("period Renewal Paid", 1..=1, 2),
            Self::CancelledImport => ("subscription ended Cancelled", 1..=1, 0),
            Self::Recovery | Self::PlanChangeWhilePastDue => ("period Recovery Paid", 1..=1, 2),
            Self::SubscriptionCancel => ("subscription ended Cancelled", 1..=1, 1),
            Self::SignUpWithCoupon => ("seeds with a coupon", 1..=1, 1),
            Self::MoreSeats => ("seeds with a change charged now", 1..=1, 2),
            Self::FewerSeats => ("seeds with credit for unused time", 1..=1, 1),
            Self::IntervalChange => ("seeds with a change that starts a period", 1..=1, 2),
            Self::LeavingFreePlan => ("seeds with a change that starts a period", 1..=1, 1),
            Self::CreditForWholeRenewal => ("seeds with a renewal that credit covers", 1..=1, 1),
            Self::ExtraNow => ("seeds with an extra charged now", 1..=1, 2),
            Self::RenewalOfManyLines => ("seeds with an extra on a renewal", 1..=1, 2),
            Self::RefundPastTheCap => ("seeds with credit taken back by a refund", 1..=1, 1),
            Self::CreditWithLateRevoke => {
                ("seeds with a renewal kept after a late revoke", 1..=1, 2)
            }
            Self::SeatsWithLateRevoke => {
                ("seeds with a renewal refunded after a late revoke", 1..=1, 3)
            }
            Self::PauseTakenBack => ("seeds with a pause taken back", 1..=1, 1),
            Self::ResumeNow | Self::EndOfPause => ("seeds with a period after a pause", 1..=1, 2),
            Self::Restart => ("period Initial Paid", 2..=2, 2),
            Self::TrialEndedEarly | Self::Consent => ("period Renewal Paid", 1..=1, 1),
            Self::RenewalNotice => ("seeds with a notice of a renewal", 1..=1, 1),
            Self::EndWithoutConsent => ("seeds with an end for want of consent", 1..=1, 0),
            Self::RefundOfTwoPayments => {
                ("seeds with a refund on cancel of several payments", 1..=1, 2)
            }
            Self::RefundAfterGoodwill => {
                ("seeds with a refund on cancel beside goodwill", 1..=1, 1)
            }
        };
        [(path, times), ("charge paid", charges..=charges)]
    }

    pub(super) fn scenario(self, call: usize, fault: Option<Fault>) -> Scenario {
        let Script { mut before, steps } = self
            .refund_script()
            .or_else(|| self.invoice_script())
            .or_else(|| self.life_script())
            .unwrap_or_else(|| self.billing_script());
        // The hour after a refund to a bank account holds nothing but polls, and many of them.
        let tail = if self == Self::AccountCorrection { MINUTE } else { HOUR };
        let window = steps[0].0..steps[steps.len() - 1].0 + tail;
        before.extend(steps);
        let line = OrderLine { amount: 3_000, tax_free: 0, quantity: 1 };
        let mut scenario = Scenario {
            fault_point: Some(FaultPoint { window, call, fault }),
            daily_limit: Some(10_000),
            orders: vec![Order { merchant: "north", lines: vec![line; 2], ..Order::default() }],
            subscribers: 1,
            steps: before,
            ..Scenario::default()
        };
        match self {
            Self::AccountCorrection => {
                (scenario.profile, scenario.orders[0].needs_account) =
                    (Profile::TossPayments, true);
            }
            Self::EndOfWait => scenario.ends_waits = true,
            Self::RefundPastTheCap => scenario.daily_limit = None,
            Self::Consent | Self::EndWithoutConsent => scenario.requires_consent = true,
            Self::SeveralSellers => {
                (scenario.orders[0].sellers, scenario.orders[0].points_a_unit) =
                    (vec!["east", "west"], 70);
            }
            Self::AllUnderPromotion => {
                scenario.quirks.promotion_counts_cash = true;
                scenario.orders[0].promotion = Some(Promotion { discount: 600, minimum_spend: 0 });
            }
            _ => {}
        }
        scenario
    }

    fn refund_script(self) -> Option<Script> {
        let line = |line| Target::Lines { ids: [id(line)].into(), deduction: 300 };
        let refund = |target, manner| Action::Cancel { order: 0, target, manner };
        let withdraw =
            |target, settled_elsewhere| Action::Withdraw { order: 0, target, settled_elsewhere };
        let (pay, register) = (Action::Pay { order: 0 }, Action::Register { order: 0 });
        let (soon, at) = (START + MINUTE * 2, START + HOUR);
        let (mut before, mut steps) = (vec![(START, pay), (START + MINUTE, register)], Vec::new());
        match self {
            Self::Cancel => steps.push((at, refund(line("0"), PERSISTENT))),
            Self::Webhook => steps.extend(before.drain(..).take(1)),
            Self::SettlementElsewhere => {
                before.push((START, Action::SetLimit { merchant: "north", daily: 0 }));
                before.push((soon, refund(line("0"), ONCE)));
                steps.push((at, withdraw(line("0"), true)));
            }
            Self::WithdrawFromQueue => steps.extend([
                (at, refund(line("0"), PERSISTENT)),
                (at + SECOND / 20, refund(line("1"), RetryManner { retries: 1, ..ONCE })),
                (at + SECOND / 8, withdraw(line("1"), false)),
            ]),
            Self::AccountCorrection => {
                before.push((soon, Action::RejectAccount { order: 0 }));
                steps.extend([
                    (at, refund(line("0"), ONCE)),
                    // Late enough for the first request to have failed, whatever it met.
                    (at + HOUR * 2, Action::CorrectAccount { order: 0 }),
                    (
                        at + HOUR * 2,
                        refund(line("0"), RetryManner { acknowledges: true, ..PERSISTENT }),
                    ),
                ]);
            }
            Self::EndOfWait => {
                before.push((soon, Action::ScriptCancel(CancelScript::ProcessorError)));
                before.push((at - SECOND * 5, refund(line("0"), ONCE)));
                steps.push((at, Action::Review));
            }
            Self::AllUnderPromotion => {
                before.push((soon, refund(line("0"), ONCE)));
                let all = Target::AllBut { deduction: 500, keep_deductions: true };
                steps.push((at, refund(all, PERSISTENT)));
            }
            Self::SeveralSellers => {
                let (key, bearer) = ("goodwill".to_owned(), Bearer::Line(id("0")));
                before.push((
                    soon,
                    refund(Target::AmountOf { key, amount: 500, tax_free: None, bearer }, ONCE),
                ));
                let both = Target::Remaining { ids: [id("0"), id("1")].into(), deduction: 300 };
                steps.push((at, refund(both, PERSISTENT)));
            }
            _ => return None,
        }
        Some(Script { before, steps })
    }

    fn billing_script(self) -> Script {
        use SubscriptionRequest::{Cancel, ChangePlan, ImportCancelled, Recover, SignUp};
        let ask = |request| Action::Ask { subscriber: 0, request, retries: RETRIES };
        let sign_up = |plan, card| ask(SignUp { plan, card, trial_ends_at: None });
        let trouble = CardTrouble::Declines(Declines::Next(1));
        let decline = Action::Trouble { subscriber: 0, card: 0, trouble };
        let (next_day, renewal) = (START + DAY, START + DAY * 31);
        let (mut before, mut steps) = (vec![(START, sign_up(0, 0))], Vec::new());
        match self {
            Self::SignUp => steps.append(&mut before),
            Self::Upgrade => steps.push((next_day, ask(ChangePlan(1)))),
            Self::Renewal => steps.push((renewal - MINUTE, Action::Sweep)),
            Self::Recovery => {
                before.push((next_day, decline));
                steps.push((renewal + HOUR * 2, ask(Recover(Some(1)))));
            }
            Self::SubscriptionCancel => steps.push((next_day, ask(Cancel(When::Now)))),
            Self::SignUpOnAnotherPlan => {
                before.push((START - MINUTE, decline));
                steps.push((START + HOUR, sign_up(1, 1)));
            }
            Self::CancelledImport => {
                let end = START + DAY;
                before = vec![(START - MINUTE, Action::BookOutside { subscriber: 0, at: end })];
                steps.push((START, ask(ImportCancelled { start: end - DAY * 29, end })));
            }
            Self::PlanChangeWhilePastDue => {
                before.push((next_day, decline));
                steps.push((renewal + HOUR * 2, ask(ChangePlan(1))));
            }
            Self::MisconfiguredRenewal => {
                before.push((
                    next_day,
                    Action::Misconfigure(Some(Misconfiguration::ChannelNotFound)),
                ));
                steps.push((renewal - MINUTE, Action::Sweep));
                before.push((renewal + HOUR * 2, Action::Misconfigure(None)));
            }
            _ => unreachable!("{self:?} is about an order"),
        }
        Script { before, steps }
    }
}
