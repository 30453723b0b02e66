//! What support can do to a subscription, and the request that each form stands for.

use hanbeon_client::{ApiResponse, CancelRefund, Cancellation, Contacts, Credit, Edit, PlanChange};
use hanbeon_contract::responses::{SubscriptionSummary, SubscriptionView};
use hanbeon_domain::subscription::{SubscriptionStatus, When};
use jiff::{Timestamp, civil::Date};
use serde::Deserialize;

use crate::{
    clock::Clock,
    drafts::FormKey,
    fields::Fields,
    money::DisplayAmount,
    outcome::Outcome,
    problem::{Problem, Result},
    state::Console,
    words,
};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Recover,
    Resume,
    Change,
    Credit,
    Contacts,
    Pause,
    Cancel,
}

impl Action {
    pub fn possible(it: &SubscriptionSummary) -> Vec<Self> {
        use SubscriptionStatus::{Active, Cancelled, Incomplete, PastDue, Paused, Trialing};
        let is_stopping = it.cancel_at_period_end || it.pause_at_period_end;
        match it.status {
            Cancelled => vec![],
            Incomplete => vec![Self::Cancel],
            PastDue => {
                vec![Self::Recover, Self::Change, Self::Credit, Self::Contacts, Self::Cancel]
            }
            Active | Trialing if !is_stopping => {
                vec![Self::Change, Self::Credit, Self::Contacts, Self::Pause, Self::Cancel]
            }
            Active | Trialing | Paused => {
                vec![Self::Resume, Self::Change, Self::Credit, Self::Contacts, Self::Cancel]
            }
        }
    }

    /// In an address.
    pub fn name(self) -> &'static str {
        match self {
            Self::Recover => "recover",
            Self::Resume => "resume",
            Self::Change => "change",
            Self::Credit => "credit",
            Self::Contacts => "contacts",
            Self::Pause => "pause",
            Self::Cancel => "cancel",
        }
    }

    pub fn title(self) -> String {
        match self {
            Self::Recover => t!("Retry the charge", "미납 재결제"),
            Self::Resume => t!("Resume", "구독 재개"),
            Self::Change => t!("Change plan or seats", "요금제·인원 변경"),
            Self::Credit => t!("Give credit", "크레딧 지급"),
            Self::Contacts => t!("Change contacts", "연락처 변경"),
            Self::Pause => t!("Pause", "일시정지"),
            Self::Cancel => t!("Cancel subscription", "구독 해지"),
        }
    }

    pub fn has_preview(self) -> bool {
        matches!(self, Self::Change | Self::Cancel)
    }

    /// What it left behind, beyond the subscription's status.
    pub fn effect(self, it: &SubscriptionSummary, clock: &Clock) -> Option<Outcome> {
        let credit = DisplayAmount::new(it.credit_balance, &it.currency);
        let credit = t!("Its credit is {credit}.", "크레딧 잔액은 {credit}입니다.");
        Some(Outcome::good(match self {
            Self::Credit => credit,
            Self::Cancel if it.refund_credit_amount.is_some_and(|amount| amount > 0) => credit,
            Self::Change if it.credit_balance != 0 => format!("{} {credit}", terms(it)),
            Self::Change => terms(it),
            Self::Contacts => t!(
                "Charges and mail use the new contacts from now on.",
                "앞으로의 결제와 안내에는 새 연락처가 사용됩니다."
            ),
            Self::Pause => match it.resume_at.map(|at| clock.time(&at)) {
                Some(at) => t!(
                    "It resumes on {at}, and is charged then.",
                    "{at}에 재개되며 그때 결제됩니다."
                ),
                None => t!(
                    "It stays paused until someone resumes it.",
                    "재개할 때까지 일시정지가 유지됩니다."
                ),
            },
            Self::Recover | Self::Resume | Self::Cancel => return None,
        }))
    }
}

fn terms(it: &SubscriptionSummary) -> String {
    let (plan, seats) = (&it.plan_id, it.quantity);
    let present = t!("Its plan is {plan} × {seats}.", "현재 요금제는 {plan}, {seats}명입니다.");
    if it.pending_plan_id.is_none() && it.pending_quantity.is_none() {
        return present;
    }
    let (plan, seats) =
        (it.pending_plan_id.as_ref().unwrap_or(plan), it.pending_quantity.unwrap_or(seats));
    t!(
        "{present} From the next period it is {plan} × {seats}.",
        "{present} 다음 이용 기간부터는 {plan}, {seats}명입니다."
    )
}

/// A form as it was filled in.
pub struct Request<'a> {
    pub console: &'a Console,
    pub subscription: &'a SubscriptionSummary,
    pub fields: &'a Fields,
}

impl Request<'_> {
    pub async fn preview(&self, action: Action) -> Result<SubscriptionView> {
        let (client, id) = (&self.console.client, &self.subscription.subscription_id);
        Ok(match action {
            Action::Cancel => client.preview_cancellation(id, &self.cancellation()?).await?,
            Action::Change => client.preview_plan_change(id, &self.plan_change()?).await?,
            _ => return Err(Problem::unexpected()),
        })
    }

    /// It names the version that its page showed, so a form that was left open undoes nothing.
    pub async fn send(
        &self,
        action: Action,
        key: &FormKey,
        clock: &Clock,
    ) -> Result<ApiResponse<SubscriptionView>> {
        let (client, id) = (&self.console.client, &self.subscription.subscription_id);
        let edit = &Edit {
            expected_version: Some(self.fields.parsed("expectedVersion")?),
            actor: self.console.actor(),
        };
        Ok(match action {
            Action::Recover => client.recover(id, None, edit).await?,
            Action::Resume => client.resume(id, edit).await?,
            Action::Change => client.change_plan(id, &self.plan_change()?, edit).await?,
            Action::Credit => client.grant_credit(id, &self.credit(key)?).await?,
            Action::Contacts => client.set_contacts(id, &self.contacts()?, edit).await?,
            Action::Pause => client.pause(id, self.resume_at(clock)?, edit).await?,
            Action::Cancel => client.cancel_subscription(id, &self.cancellation()?, edit).await?,
        })
    }

    fn cancellation(&self) -> Result<Cancellation> {
        let (when, refund) = match self.fields.required("ending")? {
            "PERIOD_END" => (When::PeriodEnd, None),
            "NOW" => (When::Now, None),
            "UNUSED" => (When::Now, Some(CancelRefund::Unused)),
            "PERIOD" => (When::Now, Some(CancelRefund::Period)),
            _ => return Err(Problem::unexpected()),
        };
        Ok(Cancellation {
            when,
            refund,
            reason: self.fields.text("reason"),
            delete_billing_key: false,
        })
    }

    fn plan_change(&self) -> Result<PlanChange> {
        let is_now = self.fields.required("when")? == "NOW";
        Ok(PlanChange {
            plan_id: Some(self.fields.required("planId")?.to_owned()),
            quantity: Some(self.fields.parsed("quantity")?),
            when: Some(if is_now { When::Now } else { When::PeriodEnd }),
            billing_key: None,
        })
    }

    fn credit(&self, key: &FormKey) -> Result<Credit> {
        Ok(Credit {
            idempotency_key: key.idempotency_key(),
            amount: self.fields.required_amount("amount", &self.subscription.currency)?,
            description: self.fields.required("description")?.to_owned(),
            actor: self.console.actor(),
        })
    }

    fn contacts(&self) -> Result<Contacts> {
        match ["name", "email", "phoneNumber"].map(|name| self.fields.text(name)) {
            [None, None, None] => Err(Problem::invalid(t!(
                "Fill in what has changed.",
                "변경할 항목을 하나 이상 입력해 주세요."
            ))),
            [name, email, phone_number] => Ok(Contacts { name, email, phone_number }),
        }
    }

    /// At the hour at which the customer is used to being charged.
    fn resume_at(&self, clock: &Clock) -> Result<Option<Timestamp>> {
        if !self.fields.has("resumeAt") {
            return Ok(None);
        }
        let day: Date = self.fields.parsed("resumeAt")?;
        let usual =
            clock.zoned(&self.subscription.current_period_end.unwrap_or(clock.now.timestamp()));
        let at = usual
            .with()
            .date(day)
            .build()
            .map_err(|_| Problem::invalid(words::field_advice("resumeAt")))?;
        Ok(Some(at.timestamp()))
    }
}
