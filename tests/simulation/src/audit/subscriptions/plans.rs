//! A subscriber is on the plan that they asked and paid for, where every invoice is one plan's price.

use hanbeon_contract::responses::{PeriodKind, PeriodView};
use hanbeon_domain::subscription::SubscriptionStatus;

use super::{Subscriber, pricing::Terms};
use crate::{
    audit::{Findings, demand},
    dice::HOUR,
    journal::SubscriptionCall,
    scenario::{
        SubscriptionRequest,
        catalogue::{PLANS, PlanTerms},
    },
};

impl Subscriber<'_> {
    pub(super) fn check_plans(&self, findings: &mut Findings) {
        self.check_periods(findings);
        self.check_plan(findings);
        if !self.world.scenario.lands_overdue {
            self.check_chosen_plans(findings);
        }
    }

    fn check_periods(&self, findings: &mut Findings) {
        let (anchor, mut paid_until) = (self.summary.anchor.unwrap_or_default(), None);
        for period in self.paid().filter(|period| period.kind != PeriodKind::Upgrade) {
            let is_new = paid_until.replace(period.end) <= Some(period.start);
            demand!(findings, "I4 a period is paid once", is_new, "{period:?}");
            let terms = Terms::new(&period.plan_id, 1);
            let is_right =
                terms.spans(anchor, period.start, period.end) && period.amount == terms.price();
            demand!(findings, "I4 a period has its plan's price and dates", is_right, "{period:?}");
        }
    }

    /// Each paid upgrade raises the plan, and the present plan is never better than what was paid.
    fn check_plan(&self, findings: &mut Findings) {
        let mut paid: Vec<_> = self.paid().collect();
        paid.sort_by_key(|period| (period.end, period.at));
        for pair in paid.windows(2).filter(|pair| pair[1].kind == PeriodKind::Upgrade) {
            let rise =
                PlanTerms::named(&pair[1].plan_id).price - PlanTerms::named(&pair[0].plan_id).price;
            let is_due = pair[0].end != pair[1].end || pair[1].amount <= rise;
            demand!(findings, "I4 an upgrade is paid once", is_due, "{pair:?}");
        }
        if let Some(last) = paid.last() {
            let is_paid_for =
                last.plan_id == self.summary.plan_id || self.may_have_changed_free(last);
            demand!(findings, "I4 the plan is the one paid for", is_paid_for, "{last:?}");
            let is_current = Some(last.end) == self.summary.current_period_end;
            demand!(findings, "I4 the period is the one paid for", is_current, "{last:?}");
        }
    }

    /// A change costs nothing once the period is over, nor so late in it that the difference is under
    /// the least charge. Plans are 10,000 apart, so 100 won is under eight hours of that.
    fn may_have_changed_free(&self, last: &PeriodView) -> bool {
        let free_time = HOUR * 4 + HOUR * 8 * (self.world.scenario.minimum_charge() / 100) as i32;
        self.calls().any(|call| {
            changes_to(call) == Some(&self.summary.plan_id)
                && call.began_at > last.end - free_time
                && (call.began_at < last.end || !self.is_running())
        })
    }

    /// A sign-up that succeeds, and a change while past due, are charged at the plan that they name.
    fn check_chosen_plans(&self, findings: &mut Findings) {
        for call in self.calls() {
            let (Some(outcome), Some(at)) = (&call.outcome, call.accepted_at) else { continue };
            let is_done =
                !outcome.is_repeat && !outcome.has_open_work && outcome.declined.is_none();
            let is_past_due = outcome.subscription.summary.status == SubscriptionStatus::PastDue;
            let (asked, charged) = match call.request {
                SubscriptionRequest::SignUp { plan, .. } if is_done => {
                    (plan, self.paid().find(|period| period.kind == PeriodKind::Initial))
                }
                SubscriptionRequest::ChangePlan(plan)
                    if is_past_due && self.is_last_change(call) =>
                {
                    (plan, self.paid().find(|period| period.at > at))
                }
                _ => continue,
            };
            let is_right = charged.is_none_or(|period| period.plan_id == PLANS[asked].id);
            demand!(findings, "I4 the plan is the one asked for", is_right, "{charged:?}");
        }
    }

    fn is_last_change(&self, call: &SubscriptionCall) -> bool {
        let mut others =
            self.calls().filter(|it| changes_to(it).is_some() && it.request != call.request);
        others.all(|other| other.accepted_at.is_some_and(|at| at < call.began_at))
    }
}

fn changes_to(call: &SubscriptionCall) -> Option<&'static str> {
    match call.request {
        SubscriptionRequest::ChangePlan(plan) => Some(PLANS[plan].id),
        _ => None,
    }
}
