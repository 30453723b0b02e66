//! Starting a cancelled subscription again, under its id and with its credit.

use jiff::Timestamp;

use super::{
    CancelOptions, ChargeKind, Coupon, Effect, Origin, Plan, SignUp, Subscription,
    SubscriptionStatus, Terms, Wallet,
};
use crate::{
    policy::Context,
    refusal::{Refusal, RefusalCode},
};

/// A sign-up without a trial, and the plan and the coupon that it names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Restart {
    pub sign_up: SignUp,
    pub plan: Plan,
    pub coupon: Option<Coupon>,
}

/// Tells a repeat of the latest restart from any other request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Restarted {
    pub expected_version: u64,
    pub origin: Origin,
}

impl Restart {
    /// Only the version tells a late duplicate from a customer who comes back once more.
    fn identify(&self, expected_version: Option<u64>) -> Result<Restarted, Refusal> {
        let expected_version =
            expected_version.ok_or_else(|| Refusal::invalid("expectedVersion", "is required"))?;
        Ok(Restarted { expected_version, origin: self.sign_up.origin(&self.plan, Vec::new()) })
    }

    fn check(&self) -> Result<(), Refusal> {
        if self.sign_up.trial_ends_at.is_some() || self.sign_up.trial_days.is_some() {
            return Err(Refusal::invalid("trialEndsAt", "a restart has no trial"));
        }
        self.sign_up.check(&self.plan)
    }
}

impl Subscription {
    /// As after a sign-up, it is INCOMPLETE until its first period is paid.
    pub(super) fn restart(
        &mut self,
        restart: &Restart,
        expected_version: Option<u64>,
        context: &Context,
    ) -> Result<Effect, Refusal> {
        let (Restart { sign_up, plan, coupon }, now) = (restart, context.now);
        let restarted = restart.identify(expected_version)?;
        restart.check()?;
        if !(self.has_ended(now) || self.is_restarting()) {
            return Err(self.wrong_status("be restarted", now));
        }
        if sign_up.customer.id != self.head.customer_id {
            return Err(self.already_exists("for another customer.id"));
        }
        self.withdraw_postponed(now);
        self.require_wound_up(now)?;
        self.take_currency_of(plan)?;

        let (head, terms) = (&mut self.head, Terms::new(plan, sign_up.quantity));
        (head.status, head.restart) = (SubscriptionStatus::Incomplete, Some(restarted));
        (head.term, head.ending, head.trial_moved_to) = (None, None, None);
        (head.cancel_at_period_end, head.cancel_options) = (false, CancelOptions::default());
        (head.dropped_plan, head.dropped_quantity) = (None, None);
        head.anchor_since = head.next_charge;
        head.history.record(now, "RESTARTED").detail(&terms).by(&sign_up.author);
        self.take_terms(terms);
        self.open_wallet(sign_up);
        self.begin_first_period(sign_up, coupon.as_ref(), context)
    }

    pub(super) fn as_repeated_restart(
        &self,
        restart: &Restart,
        expected_version: Option<u64>,
    ) -> Option<Effect> {
        let head = &self.head;
        let is_latest = head.restart == Some(restart.identify(expected_version).ok()?);
        let first = (self.charges.iter())
            .rfind(|it| it.kind == ChargeKind::Initial && it.number >= head.anchor_since);
        (is_latest && head.status != SubscriptionStatus::Cancelled)
            .then(|| Effect { is_repeat: true, charge: first.map(|charge| charge.number) })
    }

    /// Its restart's first payment is open, or was declined.
    pub(super) fn is_restarting(&self) -> bool {
        self.head.status == SubscriptionStatus::Incomplete && self.head.restart.is_some()
    }

    fn require_wound_up(&self, now: Timestamp) -> Result<(), Refusal> {
        if let Some(unfinished) = self.charges.iter().find(|charge| charge.is_unfinished(now)) {
            return Err(self.in_progress(unfinished));
        }
        let has_end_to_come = self.head.ending.is_none() && !self.is_restarting();
        if has_end_to_come || self.payment_to_refund().is_some() {
            return Err(RefusalCode::ChargeInProgress.because(format!(
                "the cancel of subscription {} is still being carried out; ask again in a minute",
                self.id()
            )));
        }
        Ok(())
    }

    fn take_currency_of(&mut self, plan: &Plan) -> Result<(), Refusal> {
        let credit = self.terms().money(self.head.account.credit);
        if plan.price.currency == credit.currency {
            return Ok(());
        }
        if credit.amount != 0 {
            let (id, currency) = (&plan.id, &plan.price.currency);
            let detail = format!("planId: {id} is in {currency}, and creditBalance is {credit}");
            return Err(RefusalCode::CurrencyMismatch.because(detail));
        }
        // Their refunds must not take back credit in the new currency.
        self.head.account.period = None;
        self.head.account.earlier_periods.clear();
        Ok(())
    }

    /// The old wallet is still there if it holds a key that is to be deleted.
    fn open_wallet(&mut self, sign_up: &SignUp) {
        let cards = self.wallet.take().map(|wallet| wallet.cards).unwrap_or_default();
        self.wallet = Some(Wallet { customer: sign_up.customer.clone(), cards });
        self.use_card(sign_up.billing_key.as_ref());
        (self.head.is_cardless, self.head.card_facts) = (sign_up.billing_key.is_none(), None);
    }
}
