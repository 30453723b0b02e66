//! Every fault point. A flow is run once to record its calls at the ports, and then again for each
//! fault at each of them, so a new step is covered without a new test.

mod flows;
mod invoice_flows;
mod life_flows;

pub use flows::Flow;
use jiff::SignedDuration;

use crate::{
    faults::Fault,
    report::{Report, Violation},
    run::Recording,
    world::Tracing,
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

#[derive(Debug, Default)]
pub struct Coverage {
    pub calls: Vec<String>,
    pub runs: usize,
    pub violations: Vec<Violation>,
}

impl Flow {
    /// Each call meets each of the faults.
    pub fn break_every_call(self) -> Coverage {
        self.walk(|_| &FAULTS)
    }

    /// Each call meets one fault, and the next call the next one.
    pub fn break_every_call_once(self) -> Coverage {
        self.walk(|call| std::slice::from_ref(&FAULTS[call % FAULTS.len()]))
    }

    fn walk(self, faults_at: fn(usize) -> &'static [Fault]) -> Coverage {
        let Recording { report, calls } = self.scenario(0, None).record(Tracing::Off);
        let mut coverage = Coverage { violations: self.judge(report), ..Coverage::default() };
        for (call, name) in calls.iter().enumerate() {
            for &fault in faults_at(call) {
                let run = self.scenario(call, Some(fault)).record(Tracing::Off);
                let has_fired = run.report.tally.get(&format!("fault {}", fault.name())) > 0;
                assert!(
                    has_fired && run.calls[call] == *name,
                    "{fault:?} missed call {call}, {name}"
                );
                coverage.runs += 1;
                coverage.violations.extend(self.judge(run.report).into_iter().map(|found| {
                    let detail =
                        format!("{self:?}, {fault:?} at call {call}, {name}: {}", found.detail);
                    Violation { detail, ..found }
                }));
            }
        }
        Coverage { calls, ..coverage }
    }

    /// Safety is not enough: the flow must also end as it would have without the fault.
    fn judge(self, report: Report) -> Vec<Violation> {
        let mut violations = report.violations;
        for (path, expected) in self.ending() {
            let count = report.tally.get(path);
            if !expected.contains(&count) {
                let detail = format!("{count} of \"{path}\", not {expected:?}");
                violations.push(Violation { check: "the flow reaches its end", detail });
            }
        }
        violations
    }
}
