use hanbeon_domain::{
    calendar::Period,
    gateway::Customer,
    history::Author,
    ids::{CouponId, PlanId, ScheduleId, SubscriptionId},
    refusal::Refusal,
    subscription::{
        Cancellation, Change, Command, Contacts, Coupon, Import, MAX_SEATS, Plan, RefundKind,
        Restart, SignUp, SubscriptionStatus, When,
    },
};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Amount, Card, Email, Label, Text, TextLine, Time, author, catalog::Count};

type Seats = Count<1, MAX_SEATS>;

/// Some card processors refuse a charge that lacks any of these.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CustomerBody {
    id: TextLine,
    name: TextLine,
    #[schema(value_type = String, format = Email)]
    email: Email,
    phone_number: TextLine,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SignUpBody {
    #[schema(value_type = String)]
    plan_id: PlanId,
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 100000, default = 1)]
    quantity: Option<Seats>,
    #[schema(value_type = Option<String>)]
    coupon_id: Option<CouponId>,
    /// Required, unless for a trial or a free plan.
    #[schema(value_type = Option<String>)]
    billing_key: Option<Card>,
    customer: CustomerBody,
    /// Nothing is charged before this time.
    #[schema(value_type = Option<String>, format = DateTime)]
    trial_ends_at: Option<Time>,
    /// In place of `trialEndsAt`; 0 is no trial.
    #[schema(value_type = Option<u32>, maximum = 3660)]
    trial_days: Option<Count<0, 3_660>>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ImportBody {
    #[schema(value_type = String)]
    plan_id: PlanId,
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 100000, default = 1)]
    quantity: Option<Seats>,
    #[schema(value_type = Option<String>)]
    coupon_id: Option<CouponId>,
    /// Required, unless for a trial or a free plan.
    #[schema(value_type = Option<String>)]
    billing_key: Option<Card>,
    customer: CustomerBody,
    /// Of a trial it must equal `currentPeriodEnd`, and with any other status it must be past.
    #[schema(value_type = Option<String>, format = DateTime)]
    trial_ends_at: Option<Time>,
    /// `ACTIVE`, `TRIALING` or `PAST_DUE`.
    status: SubscriptionStatus,
    /// Billing dates are whole months after this time.
    #[schema(value_type = String, format = DateTime)]
    anchor: Time,
    #[schema(value_type = String, format = DateTime)]
    current_period_start: Time,
    #[schema(value_type = String, format = DateTime)]
    current_period_end: Time,
    /// The PortOne schedule of its next renewal. Without one, Hanbeon books it.
    #[schema(value_type = Option<String>)]
    schedule_id: Option<ScheduleId>,
    /// The customer has cancelled. Nothing is booked, and the schedule is revoked.
    cancel_at_period_end: Option<bool>,
    /// Makes every check, and stores nothing.
    pub dry_run: Option<bool>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ChangePlanBody {
    /// Give this, `quantity` or both. What is left out stays as it is at present.
    #[schema(value_type = Option<String>)]
    pub plan_id: Option<PlanId>,
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 100000)]
    quantity: Option<Seats>,
    /// Without it, a lower price or another interval waits for the period's end.
    when: Option<When>,
    /// Becomes the subscription's card, unless the change is declined on it.
    #[schema(value_type = Option<String>)]
    billing_key: Option<Card>,
    /// Says what the change would cost, and stores nothing.
    pub preview: Option<bool>,
    pub expected_version: Option<u64>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RecoverBody {
    /// A new card; without it, the present one is tried again.
    #[schema(value_type = Option<String>)]
    billing_key: Option<Card>,
    expected_version: Option<u64>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BillingKeyBody {
    #[schema(value_type = String)]
    billing_key: Card,
    expected_version: Option<u64>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CancelSubscriptionBody {
    when: When,
    /// Any but `NONE` goes only with `NOW`.
    refund: Option<RefundKind>,
    reason: Option<Text>,
    /// Deletes it at PortOne once the subscription has ended, unless a live one uses it.
    delete_billing_key: Option<bool>,
    /// Says what would be refunded, and stores nothing.
    pub preview: Option<bool>,
    pub expected_version: Option<u64>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ResumeBody {
    expected_version: Option<u64>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PauseBody {
    /// After `currentPeriodEnd`. Without it, the pause lasts until `resume`.
    #[schema(value_type = Option<String>, format = DateTime)]
    resume_at: Option<Time>,
    expected_version: Option<u64>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RestartBody {
    #[schema(value_type = String)]
    pub plan_id: PlanId,
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 100000, default = 1)]
    quantity: Option<Seats>,
    #[schema(value_type = Option<String>)]
    pub coupon_id: Option<CouponId>,
    /// Required, unless for a free plan.
    #[schema(value_type = Option<String>)]
    billing_key: Option<Card>,
    /// With the `id` that the subscription has.
    customer: CustomerBody,
    /// It keeps a late duplicate from reviving a subscription that has been cancelled again.
    expected_version: u64,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TrialBody {
    /// A time that is past ends the trial now.
    #[schema(value_type = String, format = DateTime)]
    trial_ends_at: Time,
    expected_version: Option<u64>,
    actor: Option<Label>,
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ContactsBody {
    name: Option<TextLine>,
    #[schema(value_type = Option<String>, format = Email)]
    email: Option<Email>,
    phone_number: Option<TextLine>,
    expected_version: Option<u64>,
    actor: Option<Label>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ConsentBody {
    /// Of the upcoming invoice, as the customer was shown it.
    amount: Amount,
    expected_version: Option<u64>,
    actor: Option<Label>,
}

/// A command, the version that it was meant for, and who gave it.
#[derive(Debug)]
pub struct Instruction {
    pub command: Command,
    pub expected_version: Option<u64>,
    pub author: Author,
}

impl Instruction {
    pub(super) fn new(command: Command, expected_version: Option<u64>, author: Author) -> Self {
        Self { command, expected_version, author }
    }
}

impl SignUpBody {
    pub fn into_sign_up(self, id: SubscriptionId, caller: String) -> (SignUp, PlanId) {
        let customer = Customer {
            id: self.customer.id.0,
            name: self.customer.name.0,
            email: self.customer.email.0,
            phone_number: self.customer.phone_number.0,
        };
        let sign_up = SignUp {
            id,
            billing_key: self.billing_key.map(|card| card.0),
            customer,
            trial_ends_at: self.trial_ends_at.map(|time| time.0),
            trial_days: self.trial_days.map(|days| days.0),
            quantity: self.quantity.map_or(1, |seats| seats.0),
            coupon: self.coupon_id,
            author: author(caller, self.actor),
        };
        (sign_up, self.plan_id)
    }
}

impl ImportBody {
    pub fn into_import(self, id: SubscriptionId, caller: String) -> (Import, PlanId) {
        let Self {
            plan_id, quantity, coupon_id, billing_key, customer, trial_ends_at, actor, ..
        } = self;
        let (sign_up, plan) = SignUpBody {
            plan_id,
            quantity,
            coupon_id,
            billing_key,
            customer,
            trial_ends_at,
            trial_days: None,
            actor,
        }
        .into_sign_up(id, caller);
        let import = Import {
            sign_up,
            status: self.status,
            anchor: self.anchor.0,
            period: Period { start: self.current_period_start.0, end: self.current_period_end.0 },
            schedule: self.schedule_id,
            cancel_at_period_end: self.cancel_at_period_end == Some(true),
        };
        (import, plan)
    }
}

impl ChangePlanBody {
    pub fn check(&self) -> Result<(), Refusal> {
        let names_nothing = self.plan_id.is_none() && self.quantity.is_none();
        if names_nothing {
            Err(Refusal::invalid("planId", "is required, unless quantity is given"))
        } else {
            Ok(())
        }
    }

    /// `plan` is the one that `plan_id` names.
    pub fn change(&self, plan: Option<Plan>) -> Change {
        Change {
            plan,
            quantity: self.quantity.map(|seats| seats.0),
            when: self.when,
            billing_key: self.billing_key.as_ref().map(|card| card.0.clone()),
        }
    }

    pub fn into_instruction(self, plan: impl Into<Option<Plan>>, caller: String) -> Instruction {
        let command = Command::Change(self.change(plan.into()));
        Instruction::new(command, self.expected_version, author(caller, self.actor))
    }
}

impl RecoverBody {
    pub fn into_instruction(self, caller: String) -> Instruction {
        let command = Command::Recover(self.billing_key.map(|card| card.0));
        Instruction::new(command, self.expected_version, author(caller, self.actor))
    }
}

impl BillingKeyBody {
    pub fn into_instruction(self, caller: String) -> Instruction {
        let command = Command::ChangeCard(self.billing_key.0);
        Instruction::new(command, self.expected_version, author(caller, self.actor))
    }
}

impl CancelSubscriptionBody {
    pub fn cancellation(&self) -> Cancellation {
        Cancellation {
            when: self.when,
            refund: self.refund,
            reason: self.reason.as_ref().map(|reason| reason.0.clone()),
            deletes_billing_key: self.delete_billing_key == Some(true),
        }
    }

    pub fn into_instruction(self, caller: String) -> Instruction {
        let command = Command::CancelWith(self.cancellation());
        Instruction::new(command, self.expected_version, author(caller, self.actor))
    }
}

impl ResumeBody {
    pub fn into_instruction(self, caller: String) -> Instruction {
        Instruction::new(Command::Resume, self.expected_version, author(caller, self.actor))
    }
}

impl PauseBody {
    pub fn into_instruction(self, caller: String) -> Instruction {
        let command = Command::Pause { resume_at: self.resume_at.map(|time| time.0) };
        Instruction::new(command, self.expected_version, author(caller, self.actor))
    }
}

impl RestartBody {
    /// `plan` and `coupon` are those that the body names.
    pub fn into_instruction(
        self,
        id: SubscriptionId,
        plan: Plan,
        coupon: Option<Coupon>,
        caller: String,
    ) -> Instruction {
        let Self { plan_id, quantity, coupon_id, billing_key, customer, expected_version, actor } =
            self;
        let (sign_up, _) = SignUpBody {
            plan_id,
            quantity,
            coupon_id,
            billing_key,
            customer,
            trial_ends_at: None,
            trial_days: None,
            actor,
        }
        .into_sign_up(id, caller);
        let author = sign_up.author.clone();
        let command = Command::Restart(Box::new(Restart { sign_up, plan, coupon }));
        Instruction::new(command, Some(expected_version), author)
    }
}

impl TrialBody {
    pub fn into_instruction(self, caller: String) -> Instruction {
        let command = Command::MoveTrialEnd(self.trial_ends_at.0);
        Instruction::new(command, self.expected_version, author(caller, self.actor))
    }
}

impl ContactsBody {
    pub fn into_instruction(self, caller: String) -> Result<Instruction, Refusal> {
        let contacts = Contacts {
            name: self.name.map(|name| name.0),
            email: self.email.map(|email| email.0),
            phone_number: self.phone_number.map(|number| number.0),
        };
        if contacts == Contacts::default() {
            return Err(Refusal::invalid(
                "name",
                "is required, unless email or phoneNumber is given",
            ));
        }
        let command = Command::ChangeContacts(contacts);
        Ok(Instruction::new(command, self.expected_version, author(caller, self.actor)))
    }
}

impl ConsentBody {
    pub fn into_instruction(self, caller: String) -> Instruction {
        let command = Command::Consent { amount: self.amount.0 };
        Instruction::new(command, self.expected_version, author(caller, self.actor))
    }
}
