//! What the shop's API can change of a subscription.

use hanbeon_contract::responses::SubscriptionView;
use jiff::Timestamp;
use reqwest::Method;
use serde::Serialize;
use serde_json::json;

use super::Client;
use crate::{
    error::Result,
    exchange::ApiResponse,
    requests::{Cancellation, Contacts, Edit, PlanChange, Restart},
};

type Changed = Result<ApiResponse<SubscriptionView>>;

#[derive(Serialize)]
struct Both<A, B> {
    #[serde(flatten)]
    body: A,
    #[serde(flatten)]
    more: B,
}

impl Client {
    pub async fn cancel_subscription(&self, id: &str, how: &Cancellation, edit: &Edit) -> Changed {
        self.change(Method::POST, id, "cancel", how, edit).await
    }

    /// What [`Self::cancel_subscription`] would refund. Nothing is stored.
    pub async fn preview_cancellation(
        &self,
        id: &str,
        how: &Cancellation,
    ) -> Result<SubscriptionView> {
        self.preview(id, "cancel", how).await
    }

    pub async fn change_plan(&self, id: &str, change: &PlanChange, edit: &Edit) -> Changed {
        self.change(Method::POST, id, "change-plan", change, edit).await
    }

    /// What [`Self::change_plan`] would cost. Nothing is stored.
    pub async fn preview_plan_change(
        &self,
        id: &str,
        change: &PlanChange,
    ) -> Result<SubscriptionView> {
        self.preview(id, "change-plan", change).await
    }

    /// From the period's end, until `resume_at` or until it is resumed.
    pub async fn pause(&self, id: &str, resume_at: Option<Timestamp>, edit: &Edit) -> Changed {
        self.change(Method::POST, id, "pause", json!({"resumeAt": resume_at}), edit).await
    }

    /// Takes back a cancel or a pause that has not begun, or ends a pause, which charges now.
    pub async fn resume(&self, id: &str, edit: &Edit) -> Changed {
        self.change(Method::POST, id, "resume", json!({}), edit).await
    }

    /// Starts a cancelled subscription again. `edit` must hold the expected version.
    pub async fn restart(&self, id: &str, restart: &Restart, edit: &Edit) -> Changed {
        self.change(Method::POST, id, "restart", restart, edit).await
    }

    /// A past time ends the trial now.
    pub async fn move_trial_end(&self, id: &str, trial_ends_at: Timestamp, edit: &Edit) -> Changed {
        self.change(Method::POST, id, "trial", json!({"trialEndsAt": trial_ends_at}), edit).await
    }

    pub async fn set_contacts(&self, id: &str, contacts: &Contacts, edit: &Edit) -> Changed {
        self.change(Method::PUT, id, "customer", contacts, edit).await
    }

    /// Records that the customer has agreed to the upcoming invoice, of this amount.
    pub async fn consent(&self, id: &str, amount: i64, edit: &Edit) -> Changed {
        self.change(Method::POST, id, "consent", json!({"amount": amount}), edit).await
    }

    /// Tries an unpaid charge now, on a new card or the present one.
    pub async fn recover(&self, id: &str, billing_key: Option<&str>, edit: &Edit) -> Changed {
        self.change(Method::POST, id, "recover", json!({"billingKey": billing_key}), edit).await
    }

    pub async fn set_billing_key(&self, id: &str, billing_key: &str, edit: &Edit) -> Changed {
        self.change(Method::PUT, id, "billing-key", json!({"billingKey": billing_key}), edit).await
    }

    async fn preview(
        &self,
        id: &str,
        action: &str,
        body: impl Serialize,
    ) -> Result<SubscriptionView> {
        Ok(self.change(Method::POST, id, action, body, json!({"preview": true})).await?.record)
    }

    async fn change(
        &self,
        method: Method,
        id: &str,
        action: &str,
        body: impl Serialize,
        more: impl Serialize,
    ) -> Changed {
        let request = self.shop.request(method, &["v1", "subscriptions", id, action])?;
        self.send(request.json(&Both { body, more })).await
    }
}
