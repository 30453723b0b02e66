//! An invoice's life: it is drafted from the record, frozen in a charge, and used up when paid.
//!
//! Nothing stores a reservation. The credit on a charge that may still be paid is not offered to
//! another, so it is free again the moment that charge is void.

use jiff::{SignedDuration, Timestamp};

use super::{
    Charge, ChargeKind, ChargeState, Effect, Extra, Invoice, Plan, Subscription,
    SubscriptionStatus, Term, Terms,
    invoice::{Bill, BilledTime},
    outcome::Trace,
};
use crate::{
    calendar::{Calendar, Period},
    gateway::{ErrorKind, GatewayError},
    money::Money,
    policy::Context,
    refusal::Refusal,
    text::derived_id,
};

/// A revoke this close to its renewal could come too late.
pub(super) const RENEWAL_FREEZE: SignedDuration = SignedDuration::from_hours(1);

/// A charge that has been priced, and not opened.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Draft {
    pub kind: ChargeKind,
    pub terms: Terms,
    pub period: Period,
    pub invoice: Invoice,
    pub(super) card: u32,
}

/// The next renewal as it stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Upcoming<'a> {
    /// Booked, or being charged.
    Frozen(&'a Charge),
    Draft(Box<Draft>),
}

impl Subscription {
    /// Of the charge with this number.
    pub fn invoice_id(&self, number: usize) -> String {
        derived_id("inv_", &[self.id().as_str(), &number.to_string()])
    }

    /// `None` if no renewal is to come.
    pub fn upcoming(&self, context: &Context) -> Option<Upcoming<'_>> {
        self.next_charge_at()?;
        let is_frozen = |charge: &&Charge| {
            use ChargeState::{Booked, Booking, Charging};
            charge.kind.is_renewal()
                && matches!(charge.state, Charging | Booking | Booked { .. })
                && self.is_wanted(charge, context.now)
        };
        let kind = match self.head.pause {
            Some(_) => ChargeKind::Resumption { scheduled: true },
            None => ChargeKind::Renewal,
        };
        let draft = || self.draft_renewal(kind, context).map(Box::new);
        (self.charges.iter().find(is_frozen).map(Upcoming::Frozen))
            .or_else(|| draft().map(Upcoming::Draft))
    }

    /// What the next renewal, or the next retry of one, would be for if it were opened now.
    pub fn renewal_invoice(&self) -> Invoice {
        let account = &self.head.account;
        Invoice::price(Bill {
            terms: &self.next_terms(),
            time: BilledTime::Period { coupon: self.next_coupon(), unused: 0 },
            extras: &account.extras,
            credit: account.credit_for_renewal() - self.reserved(|it| !it.kind.is_renewal()),
            minimum: account.minimum_charge.unwrap_or(0),
        })
    }

    pub(super) fn draft_renewal(&self, kind: ChargeKind, context: &Context) -> Option<Draft> {
        if let ChargeKind::Resumption { scheduled } = kind {
            return Some(self.draft_resumption(scheduled, context));
        }
        let (terms, period) = (self.next_terms(), self.next_period(context)?);
        Some(Draft { kind, terms, period, invoice: self.renewal_invoice(), card: self.head.card })
    }

    /// A period that begins now.
    pub(super) fn draft_first_period(
        &self,
        kind: ChargeKind,
        terms: Terms,
        unused: i64,
        context: &Context,
    ) -> Draft {
        let period = period_from(context.now, &terms.plan, context);
        let time = BilledTime::Period { coupon: self.next_coupon(), unused };
        let invoice = self.price_now(&terms, time, &[]);
        Draft { kind, terms, period, invoice, card: self.head.card }
    }

    pub(super) fn draft_extra(&self, extra: &Extra, now: Timestamp) -> Draft {
        let (terms, kind) = (self.terms(), ChargeKind::Extra { extra: extra.clone() });
        let invoice = self.price_now(&terms, BilledTime::None, std::slice::from_ref(extra));
        Draft {
            kind,
            terms,
            period: Period { start: now, end: now },
            invoice,
            card: self.head.card,
        }
    }

    /// For any invoice but a renewal. It gets only the credit that no other has reserved.
    pub(super) fn price_now(&self, terms: &Terms, time: BilledTime, extras: &[Extra]) -> Invoice {
        let account = &self.head.account;
        // Credit is held only to keep a renewal's invoice as it is.
        let held = if self.will_renew() { account.held.credit.max(0) } else { 0 };
        let credit = account.credit - held - self.reserved(|_| true);
        Invoice::price(Bill {
            terms,
            time,
            extras,
            credit,
            minimum: account.minimum_charge.unwrap_or(0),
        })
    }

    /// Opens a charge for now. With nothing to pay, or no card to pay with, it needs no call.
    pub(super) fn issue(&mut self, draft: Draft, context: &Context) -> Effect {
        let has_card = self.key_of(draft.card).is_some();
        let charge = self.add_charge(draft, context);
        let (number, price) = (charge.number, charge.price.clone());
        if price.amount == 0 {
            charge.needs_attempt = false;
            self.record_purchase(number, price, context.now, context.now);
        } else if !has_card {
            let message = "the subscription has no billing key";
            charge.last_error =
                Some(GatewayError::new(ErrorKind::Refused, "NO_BILLING_KEY", message));
            charge.needs_attempt = false;
            self.fail(number, Trace::NoPayment, context);
        }
        Effect { is_repeat: false, charge: Some(number) }
    }

    /// Gives the customer what a paid invoice bought.
    pub(super) fn record_purchase(
        &mut self,
        number: usize,
        amount: Money,
        paid_at: Timestamp,
        now: Timestamp,
    ) {
        self.charges[number].state = ChargeState::Paid { at: paid_at, amount };
        self.charges[number].settled_at = Some(now);
        let charge = self.charges[number].clone();
        let event = match charge.kind {
            ChargeKind::Initial => "ACTIVATED",
            ChargeKind::Upgrade { .. } => "UPGRADED",
            ChargeKind::NewTerm => "PLAN_CHANGED",
            ChargeKind::Extra { .. } => "EXTRA_PAID",
            _ if self.head.status == SubscriptionStatus::PastDue => "RECOVERED",
            ChargeKind::Resumption { .. } => "RESUMED",
            _ => "RENEWED",
        };
        let reference = if charge.price.amount > 0 {
            charge.payment.to_string()
        } else {
            self.invoice_id(number)
        };
        self.head.history.record(now, event).detail(reference);
        self.head.account.spend(&charge.invoice);
        match charge.kind {
            ChargeKind::Extra { .. } => return,
            ChargeKind::Upgrade { .. } => {}
            _ => self.start_period(&charge),
        }
        self.head.account.period.get_or_insert_default().add(&charge);
        self.adopt_offered_card(charge.card);
        self.take_terms(charge.terms());
    }

    fn start_period(&mut self, charge: &Charge) {
        let head = &mut self.head;
        let kept = head.term.filter(|_| !charge.kind.sets_anchor());
        let anchor = kept.map_or(charge.period.start, |term| term.anchor);
        head.term = Some(Term { anchor, period: charge.period });
        (head.status, head.dunning) = (SubscriptionStatus::Active, None);
        (head.consent, head.notice) = (None, None);
        if charge.kind.sets_anchor() {
            head.anchor_since = head.next_charge;
        }
        if charge.kind != ChargeKind::NewTerm {
            (head.dropped_plan, head.dropped_quantity, head.pause) = (None, None, None);
        }
        head.account.start_period(&charge.invoice);
        self.forget_old_renewals();
    }

    pub(super) fn take_terms(&mut self, Terms { plan, quantity }: Terms) {
        let head = &mut self.head;
        (head.plan, head.quantity, head.terms_since) = (plan, quantity, head.next_charge);
        (head.pending_plan, head.pending_quantity) = (None, None);
    }

    /// I11: whether the credit, the coupon's period and the extras on a charge are still unused.
    pub(super) fn has_all_it_uses(&self, charge: &Charge) -> bool {
        let (account, invoice) = (&self.head.account, &charge.invoice);
        // A refund that takes credit back does not undo a reservation; the balance goes below zero.
        let is_reserved = charge.may_be_paid() && charge.number >= self.head.terms_since;
        let is_rival = |other: &Charge| {
            other.number != charge.number && !(other.kind.is_renewal() && charge.kind.is_renewal())
        };
        let free = account.credit.max(account.credit_for_renewal()) - self.reserved(is_rival);
        let has_coupon = invoice.coupon.as_ref().is_none_or(|coupon| match &account.coupon {
            Some(redemption) if redemption.coupon == *coupon => !redemption.is_spent(),
            // A declined sign-up has given its redemption back. Any other removal came too late.
            _ => charge.kind != ChargeKind::Initial,
        });
        (is_reserved || invoice.credit() <= free.max(0))
            && has_coupon
            && invoice.extras.iter().all(|key| account.extras.iter().any(|it| it.key == *key))
    }

    /// From an hour before a renewal until it is paid or declined.
    pub(super) fn is_renewal_near(&self, now: Timestamp) -> bool {
        let booked = self.booking().and_then(|booking| booking.time_to_pay);
        let mut times = self.head.term.map(|term| term.period.end).into_iter().chain(booked);
        self.is_running() && times.any(|time| time <= now + RENEWAL_FREEZE)
    }

    pub(super) fn require_invoices_to_come(
        &self,
        action: &str,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        if self.head.status == SubscriptionStatus::Incomplete || self.has_ended(now) {
            return Err(self.wrong_status(action, now));
        }
        Ok(())
    }

    pub(super) fn follow_minimum_charge(&mut self, context: &Context) {
        let currency = &self.head.plan.price.currency;
        self.head.account.minimum_charge = Some(context.policy.smallest_charge(currency));
    }

    fn reserved(&self, by: impl Fn(&Charge) -> bool) -> i64 {
        let open = self.charges.iter().filter(|charge| charge.may_be_paid() && by(charge));
        open.map(|charge| charge.invoice.credit().max(0)).sum()
    }
}

/// A period that begins on a whole second, and is its own anchor.
pub(super) fn period_from(start: Timestamp, plan: &Plan, context: &Context) -> Period {
    let calendar = Calendar { anchor: whole_second(start), zone: &context.policy.zone };
    calendar.next_period_of(calendar.anchor, plan.months(), context.now)
}

pub(super) fn whole_second(time: Timestamp) -> Timestamp {
    time - SignedDuration::from_nanos(time.subsec_nanosecond().into())
}
