//! The billing key, and what its kind and its card processors allow.

use jiff::{SignedDuration, Timestamp};

use super::{
    Charge, ChargeState, Effect, Quote, Subscription, SubscriptionStatus, invoice::net_price,
};
use crate::{
    calendar::Calendar,
    gateway::{BillingKeyBooks, ErrorKind, GatewayError},
    ids::BillingKey,
    policy::Context,
    refusal::{Refusal, RefusalCode},
};

/// How far from its day of the month a carrier takes a charge on a phone bill.
const MOBILE_LEEWAY: SignedDuration = SignedDuration::from_hours(5 * 24);

/// What PortOne has said about a billing key. None of it changes in the key's life.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CardFacts {
    /// The `pgProvider` of each of its channels.
    pub processors: Vec<String>,
    /// Charged to a phone bill.
    pub is_mobile: bool,
}

/// A card that came with a change, and becomes the subscription's only once that is paid.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OfferedCard {
    pub card: u32,
    pub facts: Option<CardFacts>,
}

impl Subscription {
    /// The present billing key, if PortOne has not been asked about it yet.
    pub fn unknown_card(&self) -> Option<&BillingKey> {
        self.billing_key().filter(|_| self.head.card_facts.is_none())
    }

    /// `books` is `None` if PortOne knows no such key.
    pub fn record_billing_key(&mut self, key: &BillingKey, books: Option<&BillingKeyBooks>) {
        let facts = Some(books.map_or_else(CardFacts::default, |books| CardFacts {
            processors: books.processors.clone(),
            is_mobile: books.is_mobile,
        }));
        if let Some(card) = self.offered_card_with(key) {
            self.head.offered_card = Some(OfferedCard { card, facts });
            return;
        }
        if self.billing_key() != Some(key) {
            return;
        }
        self.head.card_facts = facts;
        let (code, message) = match books {
            None => ("BILLING_KEY_NOT_FOUND", "PortOne knows no such billing key"),
            Some(it) if it.deleted => ("BILLING_KEY_ALREADY_DELETED", "the billing key is deleted"),
            Some(_) => return,
        };
        if let Some(number) = self.failure_without_reason() {
            let reason = GatewayError::new(ErrorKind::Refused, code, message);
            self.charges[number].last_error = Some(reason);
        }
    }

    /// For a caller's request that has been applied, once the facts of its card are recorded.
    pub fn require_card_can_pay(&self, effect: Effect, context: &Context) -> Result<(), Refusal> {
        let charge = effect.charge.filter(|_| !effect.is_repeat).map(|it| &self.charges[it]);
        if charge.is_some_and(|it| it.kind.is_renewal()) {
            self.require_card_can_pay_at(context.now, context)?;
        }
        let is_offered_mobile = |it: &&Charge| {
            it.card != self.head.card && self.facts_of(it.card).is_some_and(|facts| facts.is_mobile)
        };
        let renewal = |it: &Charge| net_price(&it.terms(), self.next_coupon());
        if charge.filter(is_offered_mobile).is_some_and(|it| it.price.amount != renewal(it)) {
            return Err(RefusalCode::BillingKeyUnsuitable.because(
                "billingKey: a mobile billing key takes the same amount each time, and this change \
                 does not cost what a renewal does; give a card's key",
            ));
        }
        Ok(())
    }

    pub(super) fn require_card_can_pay_at(
        &self,
        time: Timestamp,
        context: &Context,
    ) -> Result<(), Refusal> {
        let is_off_its_day = self.head.term.is_some_and(|term| {
            let calendar = Calendar { anchor: term.anchor, zone: &context.policy.zone };
            calendar.drift(time) > MOBILE_LEEWAY
        });
        if self.has_mobile_key() && is_off_its_day {
            return Err(RefusalCode::BillingKeyUnsuitable.because(
                "billingKey: a mobile billing key can be charged only within five days of the \
                 subscription's day of the month; for another day, give a card's key",
            ));
        }
        Ok(())
    }

    /// For a sign-up or an import, once the facts of its card are recorded.
    pub fn require_card_can_carry_coupon(&self) -> Result<(), Refusal> {
        match self.redemption().and_then(|it| it.coupon.periods) {
            Some(_) => self.require_card_takes_any_amount("couponId"),
            None => Ok(()),
        }
    }

    pub(super) fn require_card_takes_any_amount(&self, field: &str) -> Result<(), Refusal> {
        if self.has_mobile_key() {
            return Err(RefusalCode::BillingKeyUnsuitable.because(format!(
                "{field}: the subscription's mobile billing key takes the same amount each time; \
                 change to a card's key first"
            )));
        }
        Ok(())
    }

    pub(super) fn require_card_can_carry_change(&self, quote: &Quote) -> Result<(), Refusal> {
        let terms = &quote.terms;
        let price = net_price(terms, self.next_coupon());
        let is_one_renewal = quote.invoice().is_some_and(|it| it.amount() == price);
        let problem = match self.first_amount_on_card() {
            _ if !self.has_mobile_key() => return Ok(()),
            Some(first) if first != price && price > 0 => {
                let (first, price) = (terms.money(first), terms.money(price));
                format!("takes only {first} each time, and plan {terms} costs {price}")
            }
            _ if quote.credit() > 0 => {
                "takes the same amount each time, and cannot use credit".to_owned()
            }
            _ if quote.price.amount > 0 && !is_one_renewal => {
                format!(
                    "takes the same amount each time, and this change costs {} now",
                    quote.price
                )
            }
            _ => return Ok(()),
        };
        Err(RefusalCode::BillingKeyUnsuitable.because(format!(
            "planId: the subscription's mobile billing key {problem}; change to a card's key first"
        )))
    }

    /// The key is looked up when a new attempt needs its processors, or a failure needs a reason.
    pub(super) fn card_to_look_up(&self) -> Option<&BillingKey> {
        let is_about_to_send = self.charges.iter().any(|charge| {
            charge.needs_attempt
                && (charge.is_being_sent()
                    || matches!(charge.state, ChargeState::Unbookable { .. }))
        });
        self.unknown_card().filter(|_| is_about_to_send || self.failure_without_reason().is_some())
    }

    pub(super) fn key_of(&self, card: u32) -> Option<&BillingKey> {
        self.wallet.as_ref()?.cards.get(&card)
    }

    pub(super) fn facts_of(&self, card: u32) -> Option<&CardFacts> {
        match &self.head.offered_card {
            Some(offered) if offered.card == card => offered.facts.as_ref(),
            _ => self.head.card_facts.as_ref().filter(|_| card == self.head.card),
        }
    }

    /// The card that a charge would be made on, were it made now.
    pub(super) fn card_for(&self, charge: &Charge) -> u32 {
        let offered = self.head.offered_card.as_ref().map(|offered| offered.card);
        offered.filter(|&card| card == charge.card).unwrap_or(self.head.card)
    }

    /// `None` leaves it without one.
    pub(super) fn use_card(&mut self, key: Option<&BillingKey>) {
        if self.billing_key() != key {
            self.head.card = self.add_card(key);
            (self.head.card_facts, self.head.offered_card) = (None, None);
            self.head.is_cardless = key.is_none();
        }
    }

    /// Returns the key's number in the wallet.
    pub(super) fn offer_card(&mut self, key: &BillingKey) -> u32 {
        if self.billing_key() == Some(key) {
            return self.head.card;
        }
        let card = self.add_card(Some(key));
        self.head.offered_card = Some(OfferedCard { card, facts: None });
        card
    }

    pub(super) fn adopt_offered_card(&mut self, card: u32) {
        let head = &mut self.head;
        if let Some(offered) = head.offered_card.take_if(|offered| offered.card == card) {
            (head.card, head.card_facts, head.is_cardless) = (card, offered.facts, false);
        }
    }

    /// With the last card of a subscription that has ended, the customer's contacts go too.
    pub(super) fn delete_unused_cards(&mut self) {
        let is_over = self.head.status == SubscriptionStatus::Cancelled;
        let offered = self.head.offered_card.as_ref().map(|offered| offered.card);
        let is_kept = |card: u32| {
            self.charges.iter().any(|it| it.card == card && it.is_being_sent())
                || self.head.key_deletions.iter().any(|it| it.card == card)
                || (!is_over && (card == self.head.card || Some(card) == offered))
        };
        if let Some(wallet) = &mut self.wallet {
            wallet.cards.retain(|&card, _| is_kept(card));
        }
        self.wallet.take_if(|wallet| is_over && wallet.cards.is_empty());
    }

    pub(super) fn may_have_mobile_key(&self) -> bool {
        self.has_mobile_key() || self.unknown_card().is_some()
    }

    pub(super) fn first_charge_on_card(&self) -> Option<&Charge> {
        self.charges.iter().find(|charge| {
            let is_paid = matches!(charge.state, ChargeState::Paid { .. });
            charge.card == self.head.card && is_paid && charge.price.amount > 0
        })
    }

    fn add_card(&mut self, key: Option<&BillingKey>) -> u32 {
        let card = self.head.offered_card.as_ref().map_or(self.head.card, |it| it.card) + 1;
        if let (Some(wallet), Some(key)) = (&mut self.wallet, key) {
            wallet.cards.insert(card, key.clone());
        }
        card
    }

    fn offered_card_with(&self, key: &BillingKey) -> Option<u32> {
        let card = self.head.offered_card.as_ref()?.card;
        (self.key_of(card) == Some(key)).then_some(card)
    }

    fn has_mobile_key(&self) -> bool {
        self.head.card_facts.as_ref().is_some_and(|facts| facts.is_mobile)
    }

    /// The key of an import has paid the net price on the other server, unless it is on trial.
    fn first_amount_on_card(&self) -> Option<i64> {
        let head = &self.head;
        let has_paid_elsewhere =
            head.origin.imported && head.card == 0 && head.status != SubscriptionStatus::Trialing;
        let elsewhere = has_paid_elsewhere.then(|| net_price(&self.terms(), self.next_coupon()));
        let first = self.first_charge_on_card().map(|charge| charge.price.amount);
        first.or(elsewhere.filter(|&amount| amount > 0))
    }

    /// Schema 1 kept no reason for a schedule that failed without a payment.
    fn failure_without_reason(&self) -> Option<usize> {
        let charge = self.last_failure()?;
        (charge.last_error.is_none() && charge.card == self.head.card).then_some(charge.number)
    }
}
