//! Plans and subscriptions.

use hanbeon_contract::responses::{CouponView, SubscriptionView};
use hanbeon_domain::{
    history::{Author, Remark},
    ids::{BillingKey, CouponId, PlanId, SubscriptionId},
    subscription::{Cancellation, Change, Command, Coupon, Import, Plan, SignUp},
};

use super::Engine;
use crate::{
    error::Result,
    invocation::Deadline,
    subscriptions::{self, ImportMode, SubscriptionOutcome},
};

impl Engine {
    /// Returns whether the plan is new.
    pub async fn put_plan(&self, plan: &Plan, deadline: Deadline) -> Result<bool> {
        subscriptions::plans::put(self.until(deadline), plan).await
    }

    pub async fn plan(&self, id: &PlanId, deadline: Deadline) -> Result<Plan> {
        subscriptions::plans::read(self.until(deadline), id).await
    }

    /// A plan that a request's body names.
    pub async fn plan_to_subscribe(&self, id: &PlanId, deadline: Deadline) -> Result<Plan> {
        subscriptions::plans::read_named_in_body(self.until(deadline), id).await
    }

    /// Returns whether the coupon is new.
    pub async fn put_coupon(&self, coupon: &Coupon, deadline: Deadline) -> Result<bool> {
        subscriptions::coupons::put(self.until(deadline), coupon).await
    }

    pub async fn coupon(&self, id: &CouponId, deadline: Deadline) -> Result<CouponView> {
        subscriptions::coupons::read(self.until(deadline), id).await
    }

    /// A coupon that a request's body names, for [`Command::SetCoupon`].
    pub async fn coupon_to_redeem(&self, id: &CouponId, deadline: Deadline) -> Result<Coupon> {
        subscriptions::coupons::read_named_in_body(self.until(deadline), id).await
    }

    pub async fn sign_up(
        &self,
        request: &SignUp,
        plan: &PlanId,
        deadline: Deadline,
    ) -> Result<SubscriptionOutcome> {
        subscriptions::sign_up(self.until(deadline).by(&request.author), request, plan).await
    }

    pub async fn import_subscription(
        &self,
        request: &Import,
        plan: &PlanId,
        mode: ImportMode,
        deadline: Deadline,
    ) -> Result<SubscriptionOutcome> {
        subscriptions::import(self.until(deadline).by(&request.sign_up.author), request, plan, mode)
            .await
    }

    pub async fn subscription(
        &self,
        id: &SubscriptionId,
        deadline: Deadline,
    ) -> Result<SubscriptionView> {
        subscriptions::read(self.until(deadline), id).await
    }

    /// For [`Command::ChangePlan`], get the plan from [`Engine::plan_to_subscribe`].
    pub async fn command(
        &self,
        id: &SubscriptionId,
        command: &Command,
        expected_version: Option<u64>,
        author: &Author,
        deadline: Deadline,
    ) -> Result<SubscriptionOutcome> {
        subscriptions::command(self.until(deadline).by(author), id, command, expected_version).await
    }

    /// What a change of plan would cost, if the subscription is at the expected version. It stores nothing.
    pub async fn preview_plan_change(
        &self,
        id: &SubscriptionId,
        plan: &PlanId,
        expected_version: Option<u64>,
        deadline: Deadline,
    ) -> Result<SubscriptionView> {
        subscriptions::preview_plan(self.until(deadline), id, plan, expected_version).await
    }

    /// As [`Engine::preview_plan_change`], for any [`Command::Change`].
    pub async fn preview_change(
        &self,
        id: &SubscriptionId,
        change: &Change,
        expected_version: Option<u64>,
        deadline: Deadline,
    ) -> Result<SubscriptionView> {
        subscriptions::preview_change(self.until(deadline), id, change, expected_version).await
    }

    /// What [`Command::CancelWith`] would refund. It stores nothing.
    pub async fn preview_cancellation(
        &self,
        id: &SubscriptionId,
        cancellation: &Cancellation,
        expected_version: Option<u64>,
        deadline: Deadline,
    ) -> Result<SubscriptionView> {
        subscriptions::preview_cancellation(
            self.until(deadline),
            id,
            cancellation,
            expected_version,
        )
        .await
    }

    /// For a webhook. `Ok` means that every subscription on the key knows of it.
    pub async fn handle_deleted_billing_key(
        &self,
        key: &BillingKey,
        deadline: Deadline,
    ) -> Result<()> {
        subscriptions::billing_keys::follow_deletion(self.until(deadline), key).await
    }

    /// Reads PortOne's books now, and advances what is open.
    pub async fn sync_subscription_now(
        &self,
        id: &SubscriptionId,
        remark: Remark<'_>,
        deadline: Deadline,
    ) -> Result<SubscriptionView> {
        subscriptions::sync(self.until(deadline).with_remark(remark), id).await
    }
}
