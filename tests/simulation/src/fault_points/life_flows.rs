//! The scripts of the flows that pause, restart, move a trial, take consent or refund on a cancel.

use hanbeon_domain::subscription::RefundKind;

use super::flows::{Flow, RETRIES, START, Script};
use crate::{
    dice::{DAY, HOUR, MINUTE, SECOND},
    scenario::{
        Action, ChangeForm, Refunder, SignUpForm, SubscriptionRequest,
        catalogue::{BASIC, PRO, WELCOME},
    },
};

/// Its duplicate comes after whatever the flow does next.
fn ask(request: SubscriptionRequest) -> Action {
    Action::AskOnView { subscriber: 0, request, retries: RETRIES, duplicate_after: Some(HOUR * 6) }
}

impl Flow {
    pub(super) fn life_script(self) -> Option<Script> {
        use SubscriptionRequest::*;
        let cancel = |refund, deletes_key| ask(CancelNow { refund, deletes_key });
        let (next_day, renewal) = (START + DAY, START + DAY * 31);
        let (later, trial_end) = (next_day + HOUR * 4, START + DAY * 10);
        let on_trial = SignUpForm { trial_ends_at: Some(trial_end), ..SignUpForm::new(BASIC) };
        let mut form = SignUpForm { quantity: 5, ..SignUpForm::new(BASIC) };
        let mut others = Vec::new();
        let step = match self {
            Self::PauseTakenBack => {
                others.push((later, ask(Resume)));
                (next_day, ask(Pause { resume_at: None }))
            }
            Self::ResumeNow => {
                others.push((next_day, ask(Pause { resume_at: None })));
                (renewal + DAY, ask(Resume))
            }
            Self::EndOfPause => {
                others.push((next_day, ask(Pause { resume_at: Some(renewal + DAY) })));
                (renewal + DAY - MINUTE, Action::Sweep)
            }
            Self::Restart => {
                others.push((next_day - HOUR * 4, cancel(RefundKind::None, false)));
                (
                    next_day,
                    ask(Restart(SignUpForm { coupon: Some(WELCOME), ..SignUpForm::new(PRO) })),
                )
            }
            Self::TrialEndedEarly => {
                form = on_trial;
                (next_day, ask(MoveTrialEnd(START)))
            }
            Self::RenewalNotice => {
                form = on_trial;
                others.push((trial_end, Action::Sweep));
                (trial_end - DAY * 7 - MINUTE, Action::Sweep)
            }
            Self::Consent => {
                form = on_trial;
                others.push((trial_end, Action::Sweep));
                (next_day, ask(Consent))
            }
            Self::EndWithoutConsent => {
                form = on_trial;
                (trial_end - MINUTE, Action::Sweep)
            }
            Self::RefundOfTwoPayments => {
                others.push((next_day, ask(Change(ChangeForm::seats_now(8)))));
                (later, cancel(RefundKind::Unused, true))
            }
            Self::RefundAfterGoodwill => {
                let by = Refunder::Console;
                let goodwill =
                    Action::RefundCharge { subscriber: 0, newer_charges: 0, percent: 60, by };
                others.push((next_day - SECOND / 100, goodwill));
                (next_day, cancel(RefundKind::Period, false))
            }
            _ => return None,
        };
        others.push((
            START,
            Action::Ask { subscriber: 0, request: Subscribe(form), retries: RETRIES },
        ));
        Some(Script { before: others, steps: vec![step] })
    }
}
