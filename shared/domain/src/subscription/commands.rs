//! What a caller can ask of a subscription that exists.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Cancellation, Change, Charge, ChargeKind, ChargeState, Contacts, Coupon, Credit, Extra, Pause,
    Plan, Restart, Subscription, SubscriptionStatus, Terms,
};
use crate::{
    attempt::COOL_DOWN,
    history::Author,
    ids::{BillingKey, CouponId},
    policy::Context,
    refusal::{Refusal, RefusalCode},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    /// A [`Change`] of the plan alone.
    ChangePlan(Plan),
    Change(Change),
    Recover(Option<BillingKey>),
    ChangeCard(BillingKey),
    /// A [`Cancellation`] that says only when.
    Cancel(When),
    CancelWith(Cancellation),
    Pause {
        resume_at: Option<Timestamp>,
    },
    Resume,
    Restart(Box<Restart>),
    MoveTrialEnd(Timestamp),
    ChangeContacts(Contacts),
    /// To an upcoming invoice of this amount.
    Consent {
        amount: i64,
    },
    SetCoupon(Coupon),
    /// If it names a coupon, any other stays.
    RemoveCoupon(Option<CouponId>),
    GrantCredit(Credit),
    AddExtra(Extra),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum When {
    PeriodEnd,
    Now,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Effect {
    /// It had been asked for already, and changed nothing.
    pub is_repeat: bool,
    /// The number of the charge whose outcome is the caller's answer.
    pub charge: Option<usize>,
}

impl Effect {
    pub const CHANGED: Self = Self { is_repeat: false, charge: None };
    pub const REPEAT: Self = Self { is_repeat: true, charge: None };
}

impl Command {
    /// The key that must be checked with PortOne first.
    pub fn billing_key(&self) -> Option<&BillingKey> {
        match self {
            Self::Recover(key) => key.as_ref(),
            Self::ChangeCard(key) => Some(key),
            Self::Change(change) => change.billing_key.as_ref(),
            Self::Restart(restart) => restart.sign_up.billing_key.as_ref(),
            _ => None,
        }
    }
}

impl Subscription {
    /// A repeat is recognised before the version is compared, since the first request moved it.
    pub fn apply(
        &mut self,
        command: &Command,
        expected_version: Option<u64>,
        author: &Author,
        context: &Context,
    ) -> Result<Effect, Refusal> {
        if let Command::CancelWith(cancellation) = command {
            self.check_cancellation(cancellation)?;
        }
        if let Some(repeat) = self.as_repeat(command, expected_version, context.now) {
            if let Command::CancelWith(cancellation) = command {
                self.note_reason(cancellation, author, context.now);
            }
            return Ok(repeat);
        }
        self.require_version(expected_version)?;
        self.require_key_to_stay(command.billing_key())?;
        self.follow_minimum_charge(context);
        self.follow_consent_setting(context);
        self.follow_notice_setting(context);
        let effect = match command {
            Command::ChangePlan(plan) => {
                self.change_plan(&Change::to_plan(plan), author, context)?
            }
            Command::Change(change) => self.change_plan(change, author, context)?,
            Command::Recover(key) if self.head.status == SubscriptionStatus::PastDue => {
                self.recover(key.as_ref(), author, context)?
            }
            // It has recovered by itself meanwhile; the customer's new card is still wanted.
            Command::Recover(Some(key)) if self.is_paid_up(context.now) => {
                self.change_card(key, author, context.now)?
            }
            Command::Recover(_) => return Err(self.wrong_status("be recovered", context.now)),
            Command::ChangeCard(key) => self.change_card(key, author, context.now)?,
            &Command::Cancel(when) => self.cancel(&when.into(), author, context.now),
            Command::CancelWith(cancellation) => self.cancel(cancellation, author, context.now),
            &Command::Pause { resume_at } => self.pause(Pause { resume_at }, author, context)?,
            Command::Resume => self.resume(author, context)?,
            Command::Restart(restart) => self.restart(restart, expected_version, context)?,
            &Command::MoveTrialEnd(end) => self.move_trial_end(end, author, context.now)?,
            Command::ChangeContacts(new) => self.change_contacts(new, author, context.now)?,
            &Command::Consent { amount } => self.record_consent(amount, author, context.now)?,
            Command::SetCoupon(coupon) => self.replace_coupon(Some(coupon), author, context.now)?,
            Command::RemoveCoupon(_) => self.replace_coupon(None, author, context.now)?,
            Command::GrantCredit(credit) => self.grant_credit(credit, author, context.now)?,
            Command::AddExtra(extra) => self.add_extra(extra, author, context)?,
        };
        self.align_charges(context.now);
        Ok(effect)
    }

    pub fn require_version(&self, expected: Option<u64>) -> Result<(), Refusal> {
        let version = self.head.history.version();
        expected.filter(|&expected| expected != version).map_or(Ok(()), |expected| {
            let detail = format!("expectedVersion: is {expected}, but the version is {version}");
            Err(RefusalCode::VersionConflict.because(detail))
        })
    }

    fn as_repeat(
        &self,
        command: &Command,
        expected_version: Option<u64>,
        now: Timestamp,
    ) -> Option<Effect> {
        let head = &self.head;
        let is_cancelled = head.status == SubscriptionStatus::Cancelled;
        let has_card =
            |key: Option<&BillingKey>| key.is_none_or(|key| self.billing_key() == Some(key));
        let is_done = match command {
            Command::ChangePlan(plan) => {
                return self.as_repeated_change(&Change::to_plan(plan), now);
            }
            Command::Change(change) => return self.as_repeated_change(change, now),
            Command::AddExtra(extra) => return self.as_repeated_extra(extra, now),
            Command::Recover(key) if head.status == SubscriptionStatus::PastDue => {
                let is_recovery = |it: &Charge| matches!(it.kind, ChargeKind::Recovery { .. });
                let repeat = self.repeat_of(is_recovery, key.as_ref(), now);
                return repeat.filter(|&it| self.is_about(it, &self.next_terms()));
            }
            Command::Recover(key) => {
                head.status == SubscriptionStatus::Active && has_card(key.as_ref())
            }
            Command::ChangeCard(key) => !is_cancelled && has_card(Some(key)),
            &Command::Cancel(when) => self.has_cancellation(&when.into()),
            Command::CancelWith(cancellation) => self.has_cancellation(cancellation),
            &Command::Pause { resume_at } => head.pause == Some(Pause { resume_at }),
            Command::Resume if self.is_paused() => {
                let ends_pause = |it: &Charge| matches!(it.kind, ChargeKind::Resumption { .. });
                let repeat = self.repeat_of(ends_pause, None, now);
                return repeat.filter(|&it| self.is_about(it, &self.next_terms()));
            }
            Command::Resume => self.is_running() && self.will_renew() && !self.has_ended(now),
            Command::Restart(restart) => {
                return self.as_repeated_restart(restart, expected_version);
            }
            &Command::MoveTrialEnd(end) => self.has_trial_until(end),
            Command::ChangeContacts(contacts) => !is_cancelled && self.has_contacts(contacts),
            &Command::Consent { amount } => self.has_consent_to(amount),
            Command::SetCoupon(coupon) => !is_cancelled && self.has_coupon(&coupon.id),
            Command::RemoveCoupon(Some(id)) => !self.has_coupon(id),
            Command::RemoveCoupon(None) => self.redemption().is_none(),
            Command::GrantCredit(_) => false,
        };
        is_done.then_some(Effect::REPEAT)
    }

    /// The same charge again: the latest of its kind, if that is on the same card, and is unfinished
    /// or a caller was just told that it had failed.
    pub(super) fn repeat_of(
        &self,
        is_kind: impl Fn(&Charge) -> bool,
        key: Option<&BillingKey>,
        now: Timestamp,
    ) -> Option<Effect> {
        let charge = self.charges.iter().rfind(|charge| is_kind(charge))?;
        let same_card = key.map_or(charge.card == self.head.card, |key| {
            charge.card == self.card_for(charge) && self.key_of(charge.card) == Some(key)
        });
        let just_failed = charge.state == ChargeState::Failed
            && charge.kind != ChargeKind::Recovery { retry: true }
            && charge.failure.as_ref().is_some_and(|failure| now < failure.at + COOL_DOWN);
        (same_card && (just_failed || charge.is_unfinished(now)))
            .then_some(Effect { is_repeat: true, charge: Some(charge.number) })
    }

    pub(super) fn is_about(&self, effect: Effect, terms: &Terms) -> bool {
        effect.charge.is_some_and(|number| self.charges[number].is_for(&terms.plan, terms.quantity))
    }

    fn recover(
        &mut self,
        key: Option<&BillingKey>,
        author: &Author,
        context: &Context,
    ) -> Result<Effect, Refusal> {
        self.require_no_open_charge(context.now)?;
        self.withdraw_postponed(context.now);
        if key.is_some() {
            self.use_card(key);
        }
        self.head.history.record(context.now, "RECOVERY_REQUESTED").by(author);
        Ok(self.charge_next_period(ChargeKind::Recovery { retry: false }, context))
    }

    fn change_card(
        &mut self,
        key: &BillingKey,
        author: &Author,
        now: Timestamp,
    ) -> Result<Effect, Refusal> {
        if self.has_ended(now) {
            return Err(self.wrong_status("change its card", now));
        }
        self.require_no_open_charge(now)?;
        self.use_card(Some(key));
        self.head.history.record(now, "CARD_CHANGED").by(author);
        Ok(Effect::CHANGED)
    }

    fn is_paid_up(&self, now: Timestamp) -> bool {
        self.head.status == SubscriptionStatus::Active && !self.has_ended(now)
    }

    pub(super) fn require_no_open_charge(&self, now: Timestamp) -> Result<(), Refusal> {
        self.open_charge(now).map_or(Ok(()), |open| Err(self.in_progress(open)))
    }

    pub(super) fn in_progress(&self, open: &Charge) -> Refusal {
        RefusalCode::ChargeInProgress.because(format!(
            "payment {} of subscription {} is open; ask again once it has settled",
            open.payment,
            self.id()
        ))
    }

    pub(super) fn renewal_is_due(&self) -> Refusal {
        RefusalCode::ChargeInProgress.because(format!(
            "subscription {} is due for renewal; ask again once that has settled",
            self.id()
        ))
    }

    /// Names the status, and the route that fits it.
    pub(super) fn wrong_status(&self, action: &str, now: Timestamp) -> Refusal {
        use SubscriptionStatus::{Active, Cancelled, Incomplete, PastDue, Paused, Trialing};
        let id = self.id();
        let status = if self.has_ended(now) { Cancelled } else { self.head.status };
        let advice = match status {
            Incomplete if self.is_restarting() => format!(
                "its restart is not paid; try again with POST /v1/subscriptions/{id}/restart"
            ),
            Incomplete => {
                format!(
                    "its first payment is not made; sign up again with PUT /v1/subscriptions/{id}"
                )
            }
            Trialing | Active if !self.will_renew() => format!(
                "it stops at its period's end; take that back with POST /v1/subscriptions/{id}/resume"
            ),
            Paused => format!("end its pause with POST /v1/subscriptions/{id}/resume"),
            Trialing | Active => format!(
                "nothing is unpaid; change its card with PUT /v1/subscriptions/{id}/billing-key"
            ),
            PastDue => {
                format!("its renewal has failed; pay it with POST /v1/subscriptions/{id}/recover")
            }
            Cancelled => format!("start it again with POST /v1/subscriptions/{id}/restart"),
        };
        RefusalCode::WrongStatus.because(format!(
            "subscription {id} is {}, and cannot {action}: {advice}",
            status.name()
        ))
    }
}
