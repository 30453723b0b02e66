//! Credits and extras: amounts that a caller puts on the account, each under an `Idempotency-Key`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Charge, ChargeKind, Effect, Subscription};
use crate::{
    history::Author,
    money::MAX_AMOUNT,
    policy::Context,
    refusal::{Refusal, RefusalCode},
    text::derived_id,
};

const MAX_WAITING_EXTRAS: usize = 50;

/// The digest of an `Idempotency-Key`. A subscription's credits and extras share their keys.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EntryKey(String);

impl EntryKey {
    pub fn new(idempotency_key: &str) -> Self {
        Self(derived_id("", &[idempotency_key]))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn reused() -> Refusal {
        RefusalCode::IdempotencyKeyReused
            .because("Idempotency-Key: it belongs to another credit or extra of this subscription")
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Credit {
    pub key: EntryKey,
    pub amount: i64,
    pub description: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Extra {
    pub key: EntryKey,
    pub amount: i64,
    pub tax_free: i64,
    pub description: String,
    pub when: ExtraTiming,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ExtraTiming {
    Now,
    NextInvoice,
}

impl Credit {
    /// Stored, to tell a repeat from a key that is reused. It must never be worked out otherwise.
    pub fn digest(&self) -> String {
        derived_id("", &["credit", &self.amount.to_string(), &self.description])
    }
}

impl Extra {
    /// As [`Credit::digest`].
    pub fn digest(&self) -> String {
        let when = if self.when == ExtraTiming::Now { "now" } else { "next" };
        let [amount, tax_free] = [self.amount, self.tax_free].map(|it| it.to_string());
        derived_id("", &["extra", when, &amount, &tax_free, &self.description])
    }
}

impl Charge {
    /// The extra that it charges by itself.
    pub fn extra(&self) -> Option<&Extra> {
        match &self.kind {
            ChargeKind::Extra { extra } => Some(extra),
            _ => None,
        }
    }
}

impl Subscription {
    pub(super) fn grant_credit(
        &mut self,
        credit: &Credit,
        author: &Author,
        now: Timestamp,
    ) -> Result<Effect, Refusal> {
        require_amount(credit.amount)?;
        self.require_unused_key(&credit.key, now)?;
        self.require_invoices_to_come("take credit", now)?;
        self.require_card_takes_any_amount("amount")?;
        if self.head.account.credit + credit.amount > MAX_AMOUNT {
            let problem = format!("takes creditBalance past the limit on amounts, {MAX_AMOUNT}");
            return Err(Refusal::invalid("amount", problem));
        }
        self.add_credit(credit.amount, now);
        let detail = format!("{}: {}", self.terms().money(credit.amount), credit.description);
        self.head.history.record(now, "CREDIT_GRANTED").detail(detail).by(author);
        Ok(Effect::CHANGED)
    }

    pub(super) fn add_extra(
        &mut self,
        extra: &Extra,
        author: &Author,
        context: &Context,
    ) -> Result<Effect, Refusal> {
        let now = context.now;
        require_amount(extra.amount)?;
        if !(0..=extra.amount).contains(&extra.tax_free) {
            return Err(Refusal::invalid("taxFreeAmount", "must be from 0 to amount"));
        }
        self.require_unused_key(&extra.key, now)?;
        self.require_invoices_to_come("take an extra", now)?;
        self.require_card_takes_any_amount("amount")?;
        let detail = format!("{}: {}", self.terms().money(extra.amount), extra.description);
        if extra.when == ExtraTiming::Now {
            self.require_minimum(extra, context)?;
            if self.is_paused() {
                return Err(self.wrong_status("be charged an extra NOW", now));
            }
        }
        // So near a renewal, a charge of its own could still be open when PortOne runs that (I6).
        if extra.when == ExtraTiming::NextInvoice
            || (self.is_renewal_near(now) && self.will_renew())
        {
            self.require_room_for(extra)?;
            self.queue_extra(extra.clone(), now);
            self.head.history.record(now, "EXTRA_ADDED").detail(detail).by(author);
            return Ok(Effect::CHANGED);
        }
        self.require_no_open_charge(now)?;
        if let Some(postponed) = self.postponed_charge() {
            return Err(self.in_progress(postponed));
        }
        let draft = self.draft_extra(extra, now);
        if draft.invoice.amount() > 0 && self.billing_key().is_none() {
            return Err(RefusalCode::BillingKeyNotFound.because(format!(
                "when: subscription {} has no billing key to charge NOW; give it one first",
                self.id()
            )));
        }
        self.head.history.record(now, "EXTRA_REQUESTED").detail(detail).by(author);
        Ok(self.issue(draft, context))
    }

    /// An extra that is paid or waits is known by its key's row, and not here.
    pub(super) fn as_repeated_extra(&self, extra: &Extra, now: Timestamp) -> Option<Effect> {
        let is_same = |charge: &Charge| charge.extra() == Some(extra);
        // A postponed one is still the same request after the card has changed.
        let postponed = self.postponed_charge().filter(|charge| is_same(charge));
        (postponed.map(|charge| Effect { is_repeat: true, charge: Some(charge.number) }))
            .or_else(|| self.repeat_of(is_same, None, now))
    }

    /// After the end it can only be reported.
    pub(super) fn queue_extra(&mut self, extra: Extra, now: Timestamp) {
        let is_held = self.is_renewal_near(now);
        match &mut self.head.ending {
            Some(ending) => ending.unbilled += extra.amount,
            None if is_held => self.head.account.held.extras.push(extra),
            None => self.head.account.extras.push(extra),
        }
    }

    fn require_unused_key(&self, key: &EntryKey, now: Timestamp) -> Result<(), Refusal> {
        let open = self.charges.iter().filter(|charge| charge.is_unfinished(now));
        let mut extras = open.filter_map(Charge::extra).chain(self.head.account.waiting_extras());
        if extras.any(|extra| extra.key == *key) { Err(EntryKey::reused()) } else { Ok(()) }
    }

    fn require_room_for(&self, extra: &Extra) -> Result<(), Refusal> {
        let account = &self.head.account;
        if account.waiting_extras().count() >= MAX_WAITING_EXTRAS {
            return Err(RefusalCode::LimitExceeded.because(format!(
                "when: at most {MAX_WAITING_EXTRAS} extras can wait for the next invoice; add \
                 them up"
            )));
        }
        let price = self.terms().price().max(self.next_terms().price());
        require_invoice_in_limit("amount", price + account.extras_amount() + extra.amount)
    }

    fn require_minimum(&self, extra: &Extra, context: &Context) -> Result<(), Refusal> {
        let minimum = context.policy.smallest_charge(&self.head.plan.price.currency);
        if extra.amount < minimum {
            let minimum = self.terms().money(minimum);
            let problem =
                format!("must be at least {minimum} for NOW; less can go on NEXT_INVOICE");
            return Err(Refusal::invalid("amount", problem));
        }
        Ok(())
    }
}

fn require_amount(amount: i64) -> Result<(), Refusal> {
    let problem =
        || Refusal::invalid("amount", format!("must be an integer from 1 to {MAX_AMOUNT}"));
    (1..=MAX_AMOUNT).contains(&amount).then_some(()).ok_or_else(problem)
}

pub(super) fn require_invoice_in_limit(field: &str, amount: i64) -> Result<(), Refusal> {
    let problem = format!("takes the next invoice past the limit on amounts, {MAX_AMOUNT}");
    (amount <= MAX_AMOUNT).then_some(()).ok_or_else(|| Refusal::invalid(field, problem))
}
