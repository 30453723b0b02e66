//! A change of plan or seats: what it costs, and when it takes effect.

use jiff::Timestamp;

use super::{
    Charge, ChargeKind, Draft, Effect, Invoice, Plan, Subscription, SubscriptionStatus, Terms,
    When,
    account::MAX_PAYMENTS,
    entries::require_invoice_in_limit,
    invoice::{BilledTime, net_price},
};
use crate::{
    calendar::Period,
    history::Author,
    ids::{BillingKey, PlanId},
    money::Money,
    policy::Context,
    refusal::{Refusal, RefusalCode},
};

/// What is left out stays as it is at present.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Change {
    pub plan: Option<Plan>,
    pub quantity: Option<u32>,
    /// Without it, a lower price or another interval waits for the period's end.
    pub when: Option<When>,
    /// Becomes the subscription's card, unless the change is declined on it.
    pub billing_key: Option<BillingKey>,
}

/// What a change costs now, and when it takes effect.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Quote {
    pub terms: Terms,
    pub price: Money,
    pub at_period_end: bool,
    pub effective_at: Timestamp,
    /// A change that was waiting, and that this one replaces.
    pub dropped_plan: Option<PlanId>,
    pub dropped_quantity: Option<u32>,
    pub cost: Cost,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cost {
    Nothing,
    Invoice(Box<Draft>),
    /// Too little to charge.
    Waived(i64),
    /// Unused time is worth `worth`, of which the period's cap lets `credit` go back.
    Credit {
        worth: i64,
        credit: i64,
    },
}

impl Change {
    pub fn to_plan(plan: &Plan) -> Self {
        Self { plan: Some(plan.clone()), ..Self::default() }
    }
}

impl Quote {
    pub fn invoice(&self) -> Option<&Invoice> {
        match &self.cost {
            Cost::Invoice(draft) => Some(&draft.invoice),
            _ => None,
        }
    }

    /// The credit that the change gives.
    pub fn credit(&self) -> i64 {
        match &self.cost {
            Cost::Credit { credit, .. } => *credit,
            _ => self.invoice().map_or(0, |invoice| (-invoice.credit()).max(0)),
        }
    }
}

impl Subscription {
    pub fn quote_change(&self, plan: &Plan, context: &Context) -> Result<Quote, Refusal> {
        self.price_change(&Change::to_plan(plan), context)
    }

    /// The refusals are those that the change itself would meet, but that it needs no card yet.
    pub fn price_change(&self, change: &Change, context: &Context) -> Result<Quote, Refusal> {
        let (present, terms, now) = (self.terms(), self.terms_after(change), context.now);
        self.check_terms(&terms)?;
        let term = self.head.term.filter(|_| !self.has_ended(now));
        let period = term.ok_or_else(|| self.wrong_status("change its plan", now))?.period;
        self.require_no_open_charge(now)?;
        let is_unpaid = self.is_renewal_unpaid();
        if !is_unpaid {
            self.require_time_before_renewal(period, now)?;
        }
        let would_wait =
            terms.price() < present.price() || terms.plan.months() != present.plan.months();
        let at_period_end = match change.when {
            Some(when) => when == When::PeriodEnd && !terms.is_same_as(&present),
            None => would_wait && !is_unpaid,
        };
        let is_paid_for = self.head.status == SubscriptionStatus::Active && !is_unpaid;
        let cost = if is_paid_for && !at_period_end {
            self.without_postponed(context).cost_of(&terms, context)
        } else {
            Cost::Nothing
        };
        let waiting = [self.unfinished_change(now).map(Charge::terms), Some(self.next_terms())];
        let waiting = waiting.iter().flatten();
        let mut quote = Quote {
            price: terms.money(0),
            at_period_end,
            effective_at: if at_period_end { period.end.max(now) } else { now },
            dropped_plan: (waiting.clone().map(|it| it.plan.id.clone()))
                .find(|id| *id != terms.plan.id && *id != present.plan.id),
            dropped_quantity: (waiting.map(|it| it.quantity))
                .find(|&quantity| quantity != terms.quantity && quantity != present.quantity),
            terms,
            cost,
        };
        quote.price.amount = quote.invoice().map_or(0, Invoice::amount);
        self.require_room_for_payment(&quote)?;
        if change.billing_key.as_ref().is_none_or(|key| self.billing_key() == Some(key)) {
            self.require_card_can_carry_change(&quote)?;
        }
        Ok(quote)
    }

    pub(super) fn change_plan(
        &mut self,
        change: &Change,
        author: &Author,
        context: &Context,
    ) -> Result<Effect, Refusal> {
        let (now, key) = (context.now, change.billing_key.as_ref());
        let quote = self.price_change(change, context)?;
        let is_charged = quote.price.amount > 0;
        let is_due =
            self.next_charge_at().is_some_and(|time| time <= now) || self.head.dunning.is_some();
        let keeps_consent = is_due && !self.lacks_consent();
        if is_charged && key.is_none() && self.billing_key().is_none() {
            let problem = format!("is needed: this change costs {} now", quote.price);
            return Err(Refusal::invalid("billingKey", problem));
        }
        if quote.invoice().is_some() || self.unfinished_change(now).is_some() {
            self.withdraw_postponed(now);
        }
        let event = match &quote.cost {
            _ if quote.at_period_end => "PLAN_CHANGE_SCHEDULED",
            Cost::Invoice(_) => "UPGRADE_REQUESTED",
            _ => "PLAN_CHANGED",
        };
        self.head.history.record(now, event).detail(&quote.terms).by(author);
        (self.head.dropped_plan, self.head.dropped_quantity) =
            (quote.dropped_plan, quote.dropped_quantity);
        let card = match key {
            Some(key) if is_charged => self.offer_card(key),
            Some(key) => {
                self.use_card(Some(key));
                self.head.card
            }
            None => self.head.card,
        };
        match quote.cost {
            Cost::Invoice(draft) => return Ok(self.issue(Draft { card, ..*draft }, context)),
            _ if quote.at_period_end => {
                let (Terms { plan, quantity }, head) = (quote.terms, &mut self.head);
                head.pending_plan = Some(plan).filter(|plan| plan.id != head.plan.id);
                head.pending_quantity = Some(quantity).filter(|&it| it != head.quantity);
            }
            cost => self.change_without_invoice(quote.terms, &cost, now),
        }
        if keeps_consent {
            self.extend_consent_to_next_price();
        }
        Ok(Effect::CHANGED)
    }

    pub(super) fn change_without_invoice(&mut self, terms: Terms, cost: &Cost, now: Timestamp) {
        match (cost, &mut self.head.account.period) {
            (Cost::Waived(amount), Some(period)) => period.waived += amount,
            (&Cost::Credit { worth, credit }, Some(period)) => {
                period.waived -= period.waived.min(worth);
                self.credit_unused_time(credit, now);
            }
            _ => {}
        }
        self.take_terms(terms);
    }

    pub(super) fn as_repeated_change(&self, change: &Change, now: Timestamp) -> Option<Effect> {
        let (terms, key) = (self.terms_after(change), change.billing_key.as_ref());
        let is_unpaid = self.head.status == SubscriptionStatus::PastDue || self.is_paused();
        let may_be_pending = change.when.map_or(!is_unpaid, |when| when == When::PeriodEnd);
        let is_done = (self.is_running() || is_unpaid)
            && self.next_terms().is_same_as(&terms)
            && (may_be_pending || self.terms().is_same_as(&terms))
            && self.unfinished_change(now).is_none()
            && key.is_none_or(|key| self.billing_key() == Some(key));
        let repeat = (self.repeat_of(|charge| charge.kind.is_change(), key, now))
            .filter(|&it| self.is_about(it, &terms) && change.when != Some(When::PeriodEnd));
        is_done.then_some(Effect::REPEAT).or(repeat)
    }

    /// What it costs to take these terms now, in a period that is paid for.
    pub(super) fn cost_of(&self, terms: &Terms, context: &Context) -> Cost {
        let (present, now) = (self.terms(), context.now);
        let (Some(term), Some(paid)) = (self.head.term, &self.head.account.period) else {
            return Cost::Nothing;
        };
        let [old, new] = [&present, terms].map(|terms| net_price(terms, paid.coupon.as_ref()));
        let leaves_free_plan = present.plan.is_free() && !terms.plan.is_free();
        if terms.plan.months() != present.plan.months() || leaves_free_plan {
            let unused = paid.credit_for(term.period.prorate(old, now));
            let draft =
                self.draft_first_period(ChargeKind::NewTerm, terms.clone(), unused, context);
            return Cost::Invoice(Box::new(draft));
        }
        let amount = term.period.prorate(new - old, now);
        if amount <= 0 {
            return Cost::Credit { worth: -amount, credit: paid.credit_for(-amount) };
        }
        let invoice = self.price_now(terms, BilledTime::Rest { amount }, &[]);
        if invoice.for_plan == 0 {
            return Cost::Waived(amount);
        }
        Cost::Invoice(Box::new(Draft {
            kind: ChargeKind::Upgrade { from: present.plan.id },
            terms: terms.clone(),
            period: Period { start: now, end: term.period.end },
            invoice,
            card: self.head.card,
        }))
    }

    /// The record as a new charge finds it: under the present settings, and with the credit of the
    /// postponed charge that it replaces.
    pub(super) fn without_postponed(&self, context: &Context) -> Self {
        let mut record = self.clone();
        record.follow_minimum_charge(context);
        record.withdraw_postponed(context.now);
        record
    }

    fn terms_after(&self, change: &Change) -> Terms {
        let plan = change.plan.as_ref().unwrap_or(&self.head.plan);
        Terms::new(plan, change.quantity.unwrap_or(self.head.quantity))
    }

    fn check_terms(&self, terms: &Terms) -> Result<(), Refusal> {
        let (plan, ours) = (&terms.plan, &self.head.plan.price.currency);
        if plan.price.currency != *ours {
            let theirs = &plan.price.currency;
            let detail = format!("planId: {} is in {theirs}, the subscription in {ours}", plan.id);
            return Err(RefusalCode::CurrencyMismatch.because(detail));
        }
        terms.check()?;
        require_invoice_in_limit("quantity", terms.price() + self.head.account.extras_amount())
    }

    fn require_room_for_payment(&self, quote: &Quote) -> Result<(), Refusal> {
        let adds_one = matches!(&quote.cost, Cost::Invoice(it) if it.kind != ChargeKind::NewTerm);
        if adds_one && self.period_payments().count() >= MAX_PAYMENTS {
            return Err(RefusalCode::LimitExceeded.because(format!(
                "when: a period takes at most {MAX_PAYMENTS} payments; change at PERIOD_END"
            )));
        }
        Ok(())
    }

    /// Then no paid time is left to prorate or to wait out, and the next try is at the new price.
    fn is_renewal_unpaid(&self) -> bool {
        self.head.status == SubscriptionStatus::PastDue
            || self.is_paused()
            || self.postponed_charge().is_some_and(|charge| charge.kind == ChargeKind::Renewal)
    }

    fn unfinished_change(&self, now: Timestamp) -> Option<&Charge> {
        self.charges.iter().find(|charge| charge.kind.is_change() && charge.is_unfinished(now))
    }

    fn require_time_before_renewal(&self, period: Period, now: Timestamp) -> Result<(), Refusal> {
        if !self.is_renewal_near(now) {
            return Ok(());
        }
        let problem = if self.head.cancel_at_period_end {
            "ends within an hour"
        } else if self.head.pause.is_some() {
            "pauses within an hour; ask again once it is PAUSED"
        } else if now < period.end {
            "is within an hour of its renewal; ask again once that has settled"
        } else {
            return Err(self.renewal_is_due());
        };
        Err(RefusalCode::ChargeInProgress.because(format!("subscription {} {problem}", self.id())))
    }
}
