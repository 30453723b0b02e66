//! Every fault point. A flow is run once to record its calls at the ports, and then again for each
//! fault at each of them, so a new step is covered without a new test.

use hanbeon_domain::{payment::Target, subscription::When};
use jiff::{SignedDuration, Timestamp};
use portone_sim::Declines;

use crate::{
    dice::{DAY, HOUR, MINUTE},
    faults::{Aim, Fault},
    report::{Report, Violation},
    scenario::{Action, Manner, Order, OrderLine, Request, Scenario, Trouble},
};

pub const FAULTS: [Fault; 7] = [
    Fault::Fail,
    Fault::Outage(SignedDuration::from_mins(5)),
    Fault::LoseReply,
    Fault::CrashBefore,
    Fault::CrashAfter,
    Fault::Late(SignedDuration::from_mins(20)),
    Fault::Stall(SignedDuration::from_mins(50)),
];
/// Enough to outlast any one fault.
const RETRIES: u32 = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Cancel,
    Webhook,
    SignUp,
    Upgrade,
    Renewal,
    Recovery,
    SubscriptionCancel,
}

#[derive(Debug, Default)]
pub struct Coverage {
    pub calls: Vec<String>,
    pub runs: usize,
    pub violations: Vec<Violation>,
}

impl Flow {
    pub const ALL: [Self; 7] = [
        Self::Cancel,
        Self::Webhook,
        Self::SignUp,
        Self::Upgrade,
        Self::Renewal,
        Self::Recovery,
        Self::SubscriptionCancel,
    ];

    pub fn break_every_call(self) -> Coverage {
        let (report, calls) = self.scenario(0, None).run_recording(false);
        let mut coverage = Coverage { violations: self.judge(report), ..Coverage::default() };
        for (call, name) in calls.iter().enumerate() {
            for fault in FAULTS {
                let (report, made) = self.scenario(call, Some(fault)).run_recording(false);
                let has_fired = report.tally.get(&format!("fault {}", fault.name())) > 0;
                assert!(has_fired && made[call] == *name, "{fault:?} missed call {call}, {name}");
                coverage.runs += 1;
                coverage.violations.extend(self.judge(report).into_iter().map(|found| {
                    let detail = format!("{fault:?} at call {call}, {name}: {}", found.detail);
                    Violation { detail, ..found }
                }));
            }
        }
        Coverage { calls, ..coverage }
    }

    /// Safety is not enough: the flow must also end as it would have without the fault.
    fn judge(self, report: Report) -> Vec<Violation> {
        let (outcome, charges) = match self {
            Self::Cancel => ("cancel ended Completed", 0),
            Self::Webhook => ("order paid", 0),
            Self::SignUp => ("period Initial Paid", 1),
            Self::Upgrade => ("period Upgrade Paid", 2),
            Self::Renewal => ("period Renewal Paid", 2),
            Self::Recovery => ("period Recovery Paid", 2),
            Self::SubscriptionCancel => ("subscription ended Cancelled", 1),
        };
        let mut violations = report.violations;
        let found = (report.tally.get(outcome), report.tally.get("charge paid"));
        if found != (1, charges) {
            let detail = format!("{} of \"{outcome}\", and {} charges", found.0, found.1);
            violations.push(Violation { check: "the flow reaches its end", detail });
        }
        violations
    }

    fn scenario(self, call: usize, fault: Option<Fault>) -> Scenario {
        let start: Timestamp = "2028-03-01T03:00:00Z".parse().expect("a valid time");
        let renewal = start + DAY * 31;
        let ask = |request| Action::Ask { subscriber: 0, request, retries: RETRIES };
        let sign_up = (start, ask(Request::SignUp { plan: 0, card: 0, trial_ends_at: None }));
        let (register, pay) = (Action::Register { order: 0 }, Action::Pay { order: 0 });
        // The calls that are broken are those from the last step on.
        let steps = match self {
            Self::Cancel => {
                let ids = ["0".parse().expect("an id")].into();
                let target = Target::Lines { ids, deduction: 0 };
                let manner = Manner { retries: RETRIES, ..Manner::default() };
                let cancel = Action::Cancel { order: 0, target, manner };
                vec![(start, pay), (start + MINUTE, register), (start + HOUR, cancel)]
            }
            Self::Webhook => vec![(start, pay)],
            Self::SignUp => vec![sign_up],
            Self::Upgrade => vec![sign_up, (start + DAY, ask(Request::ChangePlan(1)))],
            Self::Renewal => vec![sign_up, (renewal - MINUTE, Action::Sweep)],
            Self::Recovery => {
                let trouble = Trouble::Declines(Declines::Always);
                let decline = (start + DAY, Action::Trouble { subscriber: 0, card: 0, trouble });
                vec![sign_up, decline, (renewal + HOUR * 2, ask(Request::Recover(Some(1))))]
            }
            Self::SubscriptionCancel => {
                vec![sign_up, (start + DAY, ask(Request::Cancel(When::Now)))]
            }
        };
        let from = steps[steps.len() - 1].0;
        let line = OrderLine { amount: 3_000, tax_free: 0, quantity: 1 };
        Scenario {
            aim: Some(Aim { window: from..from + HOUR, call, fault }),
            daily_limit: Some(5_000),
            orders: vec![Order { merchant: "north", lines: vec![line; 2], ..Order::default() }],
            subscribers: 1,
            steps,
            ..Scenario::default()
        }
    }
}
