use hanbeon_domain::{ids::PlanId, refusal::RefusalCode, subscription::Plan};

use crate::{
    Deadline, Engine, Result,
    table::{Outcome, layout::Place},
};

impl Engine {
    /// Returns whether the plan is new. Its name can change; its price and interval never do.
    pub async fn put_plan(&self, plan: &Plan, deadline: Deadline) -> Result<bool> {
        let (key, mut tries) = (Place::Plan(plan.id.clone()).head(), self.tries(deadline));
        loop {
            let earlier = self.read_row::<Plan>(key.clone(), deadline).await?;
            let mut changes = self.changes(deadline);
            match earlier.as_ref().map(|row| &row.value) {
                Some(same) if same == plan => return Ok(false),
                Some(other) if (&other.price, other.interval) != (&plan.price, plan.interval) => {
                    let detail = format!(
                        "plan {} exists with another amount, currency or interval; make a new plan",
                        plan.id
                    );
                    return Err(RefusalCode::PlanAlreadyExists.because(detail).into());
                }
                _ => changes.put(key.clone(), earlier.as_ref().map(|row| row.version), plan),
            };
            if changes.commit().await? == Outcome::Applied {
                return Ok(earlier.is_none());
            }
            tries.again().await?;
        }
    }

    pub async fn plan(&self, id: &PlanId, deadline: Deadline) -> Result<Plan> {
        self.require_plan(id, RefusalCode::PlanNotFound, deadline).await
    }

    /// A plan that a request's body names.
    pub async fn plan_to_subscribe(&self, id: &PlanId, deadline: Deadline) -> Result<Plan> {
        self.require_plan(id, RefusalCode::UnknownPlan, deadline).await
    }

    async fn require_plan(
        &self,
        id: &PlanId,
        code: RefusalCode,
        deadline: Deadline,
    ) -> Result<Plan> {
        let row = self.read_row(Place::Plan(id.clone()).head(), deadline).await?;
        Ok(row.ok_or_else(|| code.because(format!("planId: there is no plan {id}")))?.value)
    }
}
