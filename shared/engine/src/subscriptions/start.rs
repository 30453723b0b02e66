//! Creating a subscription, by sign-up or by import.

use hanbeon_domain::{
    gateway::ScheduleBooks,
    ids::PlanId,
    policy::Context,
    refusal::RefusalCode,
    subscription::{Effect, Import, SignUp, Subscription, Visit},
};

use super::{SubscriptionOutcome, advance::next_step};
use crate::{
    Deadline, Engine, Result, changes::Changes, payments::leave_to_sweeper, records::Stored,
    table::Outcome,
};

impl Engine {
    pub async fn sign_up(
        &self,
        request: &SignUp,
        plan: &PlanId,
        deadline: Deadline,
    ) -> Result<SubscriptionOutcome> {
        let plan = self.plan_to_subscribe(plan, deadline).await?;
        let (mut tries, key) = (self.tries(deadline), &request.billing_key);
        let mut stored = loop {
            if let Some(stored) = self.find_subscription(&request.id, deadline).await? {
                break stored;
            }
            self.check_billing_key(key, deadline).await?;
            let changes = self.changes(deadline);
            let (subscription, effect) = Subscription::sign_up(request, &plan, &changes.context)?;
            if let Some(outcome) = self.create(subscription, effect, changes).await? {
                return Ok(outcome);
            }
            tries.again().await?;
        };
        let mut visit = Visit::default();
        self.settle_doubts(&mut stored, &mut visit, deadline).await?;
        let decide = |subscription: &mut Subscription, context: &Context| {
            subscription.sign_up_again(request, &plan, context)
        };
        self.carry_out(stored, visit, Some(key), deadline, decide).await
    }

    /// A dry run makes every check, and returns the subscription as it would be.
    pub async fn import(
        &self,
        request: &Import,
        plan: &PlanId,
        is_dry_run: bool,
        deadline: Deadline,
    ) -> Result<SubscriptionOutcome> {
        let plan = self.plan_to_subscribe(plan, deadline).await?;
        let mut tries = self.tries(deadline);
        loop {
            if let Some(stored) = self.find_subscription(&request.sign_up.id, deadline).await? {
                return Ok(
                    self.outcome(&stored.record, stored.record.import_again(request, &plan)?)
                );
            }
            self.check_billing_key(&request.sign_up.billing_key, deadline).await?;
            let schedules = self.schedules_to_adopt(request, deadline).await?;
            let changes = self.changes(deadline);
            let subscription = Subscription::import(request, &plan, &schedules, &changes.context)?;
            if is_dry_run {
                let outcome = self.outcome(&subscription, Effect::CHANGED);
                return Ok(SubscriptionOutcome { has_open_work: false, ..outcome });
            }
            if let Some(outcome) = self.create(subscription, Effect::CHANGED, changes).await? {
                return Ok(outcome);
            }
            tries.again().await?;
        }
    }

    /// The named schedule or, if none is named, those on the key that no subscription has yet.
    async fn schedules_to_adopt(
        &self,
        request: &Import,
        deadline: Deadline,
    ) -> Result<Vec<ScheduleBooks>> {
        let gateway = &self.ports.gateway;
        let found = match &request.schedule {
            Some(id) => Vec::from_iter(self.ask(deadline, gateway.schedule(id)).await?),
            None => {
                let window = request.renewal_window(self.now());
                self.ask(deadline, gateway.schedules(&request.sign_up.billing_key, window)).await?
            }
        };
        let mut unowned = Vec::new();
        for schedule in found {
            match self.load_payment(&schedule.payment, deadline).await?.record.subscription {
                Some(owner) if owner != request.sign_up.id && request.schedule.is_some() => {
                    let detail =
                        format!("scheduleId: {} belongs to subscription {owner}", schedule.id);
                    return Err(RefusalCode::ScheduleMismatch.because(detail).into());
                }
                Some(_) if request.schedule.is_none() => {}
                _ => unowned.push(schedule),
            }
        }
        Ok(unowned)
    }

    /// `None` if another request created it, or adopted its schedule, first.
    async fn create(
        &self,
        mut subscription: Subscription,
        effect: Effect,
        mut changes: Changes<'_>,
    ) -> Result<Option<SubscriptionOutcome>> {
        let (mut visit, deadline) = (Visit::default(), changes.deadline);
        self.require_time(deadline)?;
        let step = next_step(&mut subscription, &visit, &changes.context, deadline);
        let due = subscription.due(changes.context.now);
        let unwritten = Stored::unwritten(subscription.clone());
        let mut stored = changes.rewrite(&unwritten, subscription, due).await?;
        if changes.commit().await? != Outcome::Applied {
            return Ok(None);
        }
        if step.is_some() {
            leave_to_sweeper(
                self.advance_subscription(&mut stored, &mut visit, step, deadline).await,
            );
        }
        Ok(Some(self.outcome(&stored.record, effect)))
    }
}
