//! Signing a customer up, and what a second request for the same id means.

use jiff::Timestamp;

use super::{
    Account, CancelOptions, Charge, ChargeKind, Charges, Coupon, Effect, Head, Origin, Plan,
    Subscription, SubscriptionStatus, Term, Terms, Wallet, billing::whole_second,
    trial::LONGEST_TRIAL_DAYS,
};
use crate::{
    calendar::{Period, days},
    gateway::Customer,
    history::{Author, History},
    ids::{BillingKey, CouponId, SubscriptionId},
    policy::Context,
    refusal::{Refusal, RefusalCode},
    text::sha256_hex,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SignUp {
    pub id: SubscriptionId,
    /// A trial or a free plan needs none.
    pub billing_key: Option<BillingKey>,
    pub customer: Customer,
    pub trial_ends_at: Option<Timestamp>,
    /// In place of `trial_ends_at`.
    pub trial_days: Option<u32>,
    pub quantity: u32,
    pub coupon: Option<CouponId>,
    pub author: Author,
}

/// The plan and the coupon that a sign-up or an import names.
#[derive(Debug, Clone, Copy)]
pub struct Offer<'a> {
    pub plan: &'a Plan,
    pub coupon: Option<&'a Coupon>,
}

impl<'a> From<&'a Plan> for Offer<'a> {
    fn from(plan: &'a Plan) -> Self {
        Self { plan, coupon: None }
    }
}

impl SignUp {
    /// Stored hashes depend on the order and the spelling of these terms. One that an earlier release
    /// did not hash is hashed only when it is set, so that what it stored still matches its repeats.
    pub(super) fn origin(&self, plan: &Plan, more_terms: Vec<String>) -> Origin {
        let Customer { id, name, email, phone_number } = &self.customer;
        let mut terms = vec![plan.id.to_string()];
        terms.extend([id, name, email, phone_number].map(String::clone));
        terms.extend(self.trial_ends_at.map(|end| end.to_string()));
        terms.extend(more_terms);
        terms
            .extend(self.trial_days.filter(|&days| days > 0).map(|it| format!("\ntrialDays {it}")));
        terms.extend((self.quantity != 1).then(|| format!("\nquantity {}", self.quantity)));
        terms.extend(self.coupon.as_ref().map(|id| format!("\ncouponId {id}")));
        Origin {
            imported: false,
            terms: sha256_hex(&terms.join("\n")),
            card: sha256_hex(self.billing_key.as_ref().map_or("", BillingKey::expose)),
            status: None,
        }
    }

    /// What can be refused without looking at any subscription.
    pub fn check(&self, plan: &Plan) -> Result<(), Refusal> {
        Terms::new(plan, self.quantity).check()?;
        match self.trial_days {
            Some(_) if self.trial_ends_at.is_some() => {
                Err(Refusal::invalid("trialDays", "does not go with trialEndsAt; give one of them"))
            }
            Some(days) if days > LONGEST_TRIAL_DAYS => {
                Err(Refusal::invalid("trialDays", format!("must be at most {LONGEST_TRIAL_DAYS}")))
            }
            Some(1..) => Ok(()),
            _ if self.trial_ends_at.is_some() => Ok(()),
            _ => self.require_card_unless_free(plan),
        }
    }

    pub(super) fn require_card_unless_free(&self, plan: &Plan) -> Result<(), Refusal> {
        if self.billing_key.is_none() && !plan.is_free() {
            return Err(Refusal::invalid(
                "billingKey",
                "is required, unless for a trial or a free plan",
            ));
        }
        Ok(())
    }

    fn trial_end(&self, now: Timestamp) -> Option<Timestamp> {
        let count = self.trial_days.filter(|&count| count > 0);
        self.trial_ends_at.or(count.map(|count| whole_second(now) + days(count)))
    }

    pub(super) fn incomplete_subscription(
        &self,
        plan: &Plan,
        origin: Origin,
        now: Timestamp,
    ) -> Subscription {
        let head = Head {
            id: self.id.clone(),
            status: SubscriptionStatus::Incomplete,
            customer_id: self.customer.id.clone(),
            plan: plan.clone(),
            quantity: self.quantity,
            pending_plan: None,
            pending_quantity: None,
            dropped_plan: None,
            dropped_quantity: None,
            term: None,
            cancel_at_period_end: false,
            cancel_options: CancelOptions::default(),
            pause: None,
            trial_moved_to: None,
            dunning: None,
            ending: None,
            created_at: now,
            origin,
            restart: None,
            account: Account::default(),
            requires_consent: false,
            consent: None,
            notice: None,
            notice_days: 0,
            next_charge: 0,
            terms_since: 0,
            anchor_since: 0,
            contacts_since: 0,
            card: 0,
            is_cardless: self.billing_key.is_none(),
            card_facts: None,
            offered_card: None,
            deleted_card: None,
            key_deletions: Vec::new(),
            repair: None,
            earlier_repairs: Vec::new(),
            history: History::default(),
        };
        let cards = self.billing_key.iter().map(|key| (head.card, key.clone())).collect();
        let wallet = Some(Wallet { customer: self.customer.clone(), cards });
        Subscription { head, charges: Charges::default(), wallet }
    }
}

impl Subscription {
    pub fn sign_up<'a>(
        request: &SignUp,
        offer: impl Into<Offer<'a>>,
        context: &Context,
    ) -> Result<(Self, Effect), Refusal> {
        let Offer { plan, coupon } = offer.into();
        request.check(plan)?;
        let (now, origin) = (context.now, request.origin(plan, Vec::new()));
        let mut subscription = request.incomplete_subscription(plan, origin, now);
        let terms = subscription.terms();
        subscription.head.history.record(now, "SIGNED_UP").detail(terms).by(&request.author);
        let effect = subscription.begin_first_period(request, coupon, context)?;
        Ok((subscription, effect))
    }

    /// A repeat is a replay, with two exceptions. A subscription that has ended is refused, since a
    /// replay would read as "signed up". One whose first payment has failed starts over, on any
    /// terms of the same customer's.
    pub fn sign_up_again<'a>(
        &mut self,
        request: &SignUp,
        offer: impl Into<Offer<'a>>,
        context: &Context,
    ) -> Result<Effect, Refusal> {
        let Offer { plan, coupon } = offer.into();
        request.check(plan)?;
        let (now, origin) = (context.now, request.origin(plan, Vec::new()));
        if self.has_ended(now) {
            return Err(self.ended());
        }
        if request.customer.id != self.head.customer_id {
            return Err(self.already_exists("for another customer.id"));
        }
        // This may be the first sign-up, come late, and must not replace the restart's terms.
        if self.is_restarting() {
            return Err(self.wrong_status("be signed up for", now));
        }
        if self.head.status != SubscriptionStatus::Incomplete {
            return self.require_origin(&origin);
        }
        let key = request.billing_key.as_ref();
        let is_first = |charge: &Charge| charge.kind == ChargeKind::Initial;
        if origin.terms == self.head.origin.terms {
            if let Some(repeat) = self.repeat_of(is_first, key, now) {
                return Ok(repeat);
            }
            self.require_no_open_charge(now)?;
        } else if self.open_charge(now).is_some() {
            return Err(self.already_exists("on other terms, and its first payment is still open"));
        }
        self.withdraw_postponed(now);
        self.use_card(key);
        if let Some(wallet) = &mut self.wallet {
            wallet.customer = request.customer.clone();
        }
        let terms = Terms::new(plan, request.quantity);
        self.head.history.record(now, "SIGN_UP_RETRIED").detail(&terms).by(&request.author);
        self.head.origin = origin;
        self.take_terms(terms);
        self.begin_first_period(request, coupon, context)
    }

    /// The refusal of a request that needs the subscription to go on.
    pub fn ended(&self) -> Refusal {
        let id = self.id();
        RefusalCode::SubscriptionEnded
            .because(format!("subscription {id} is CANCELLED; start it again with POST /v1/subscriptions/{id}/restart"))
    }

    pub(super) fn require_origin(&self, asked: &Origin) -> Result<Effect, Refusal> {
        let stored = &self.head.origin;
        let difference = match (stored.imported, asked.imported) {
            (true, false) => "and was imported",
            (false, true) => "and was signed up for, not imported",
            (false, false) if asked.terms != stored.terms => {
                "from a sign-up with another planId, customer or trialEndsAt, or other trialDays, quantity or couponId"
            }
            (true, true) if asked.terms != stored.terms => {
                "from an import with another planId, quantity, couponId, customer, date, scheduleId or cancelAtPeriodEnd"
            }
            _ if asked.card != stored.card => "and began with another billingKey",
            _ if stored.status.is_some() && asked.status != stored.status => {
                "from an import with another status"
            }
            _ => return Ok(Effect::REPEAT),
        };
        Err(self.already_exists(difference))
    }

    pub(super) fn already_exists(&self, difference: &str) -> Refusal {
        RefusalCode::SubscriptionAlreadyExists
            .because(format!("subscription {} exists already, {difference}", self.id()))
    }

    pub(super) fn begin_first_period(
        &mut self,
        request: &SignUp,
        coupon: Option<&Coupon>,
        context: &Context,
    ) -> Result<Effect, Refusal> {
        let now = context.now;
        self.open_account(coupon, context)?;
        let Some(end) = request.trial_end(now) else {
            let draft = self.draft_first_period(ChargeKind::Initial, self.terms(), 0, context);
            return Ok(self.issue(draft, context));
        };
        if end <= now || now + days(LONGEST_TRIAL_DAYS) < end {
            return Err(Refusal::invalid("trialEndsAt", "must be in the next ten years"));
        }
        self.head.status = SubscriptionStatus::Trialing;
        self.head.term = Some(Term { anchor: end, period: Period { start: now, end } });
        Ok(Effect::CHANGED)
    }

    pub(super) fn open_account(
        &mut self,
        coupon: Option<&Coupon>,
        context: &Context,
    ) -> Result<(), Refusal> {
        self.follow_minimum_charge(context);
        self.follow_consent_setting(context);
        self.follow_notice_setting(context);
        self.head.account.coupon = coupon.map(|it| self.redeem(it, context.now)).transpose()?;
        Ok(())
    }
}
