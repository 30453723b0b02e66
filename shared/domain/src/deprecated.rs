//! Released names, kept so that programs written against them still build.

use jiff::Timestamp;

use crate::{
    attempt::{Attempt, SendId},
    gateway::{GatewayError, PaymentBooks},
    history::{Author, Entry, Remark},
    ids::CancelId,
    incident::Concern,
    money::{Money, TaxSplit},
    payment::{Admission, Cancel, CancelRequest, LimitRoom, LimitUse, Payment, Resolution, Terms},
    policy::{Context, Policy},
    refusal::Refusal,
    subscription::{AbsentPayment, Owed, Plan, Quote, Subscription},
};

pub mod gateway {
    #[deprecated(note = "renamed to `GatewayResult`")]
    pub type Answer<T> = crate::gateway::GatewayResult<T>;
}

pub mod money {
    #[deprecated(note = "renamed to `TaxSplit`")]
    pub type Taxed = crate::money::TaxSplit;
}

pub mod payment {
    #[deprecated(note = "renamed to `WebhookEvent`")]
    pub type Announced = crate::payment::WebhookEvent;
    #[deprecated(note = "renamed to `LedgerStatus`")]
    pub type Standing = crate::payment::LedgerStatus;
}

pub mod subscription {
    #[deprecated(note = "renamed to `AbsentPayment`")]
    pub type Findings = crate::subscription::AbsentPayment;
}

pub mod text {
    #[deprecated(note = "renamed to `truncate`")]
    pub fn cut(text: &str, max_bytes: usize) -> &str {
        crate::text::truncate(text, max_bytes)
    }
}

impl Attempt {
    #[deprecated(note = "renamed to `record_reply`")]
    pub fn hear(&mut self, send: SendId, error: Option<&GatewayError>) {
        self.record_reply(send, error);
    }

    #[deprecated(note = "renamed to `was_never_answered`")]
    pub fn went_unheard(&self) -> bool {
        self.was_never_answered()
    }

    #[deprecated(note = "renamed to `next_check_at`")]
    pub fn next_look(&self, now: Timestamp) -> Timestamp {
        self.next_check_at(now)
    }

    #[deprecated(note = "renamed to `in_transit_until`")]
    pub fn under_way_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.in_transit_until(now)
    }
}

impl Concern {
    #[deprecated(note = "renamed to `with_amount`")]
    pub fn of(self, amount: Money) -> Self {
        self.with_amount(amount)
    }
}

impl Entry {
    #[deprecated(note = "renamed to `with_note`")]
    pub fn noting(&mut self, note: Option<&str>) -> &mut Self {
        self.with_note(note)
    }
}

impl Payment {
    #[deprecated(note = "use `admit_request`")]
    pub fn admit(
        &mut self,
        request: &CancelRequest,
        over_limit: bool,
        context: &Context,
    ) -> Result<Admission, Refusal> {
        self.admit_request(
            request,
            if over_limit { LimitRoom::Full } else { LimitRoom::Assumed },
            context,
        )
    }

    #[deprecated(note = "use `settle_review`")]
    pub fn resolve_review(
        &mut self,
        id: &CancelId,
        resolution: &Resolution,
        books: &PaymentBooks,
        (note, author): (&str, &Author),
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.settle_review(id, resolution, books, Remark { note: Some(note), author }, now)
    }
}

impl Policy {
    #[deprecated(note = "renamed to `refusal_if_foreign`")]
    pub fn disowns(&self, books: &PaymentBooks) -> Option<Refusal> {
        self.refusal_if_foreign(books)
    }
}

impl Subscription {
    #[deprecated(note = "use `quote_change`, which knows the stack's minimum charge")]
    pub fn quote(&self, plan: &Plan, now: Timestamp) -> Result<Quote, Refusal> {
        self.quote_change(plan, &Context { now, policy: &Policy::new(""), entropy: 0 })
    }

    #[deprecated(note = "renamed to `record_payment_lookup`")]
    pub fn follow_payment(
        &mut self,
        books: &PaymentBooks,
        looked_up_at: Option<Timestamp>,
        context: &Context,
    ) -> Owed {
        self.record_payment_lookup(books, looked_up_at, context)
    }

    #[deprecated(note = "renamed to `record_absent_payment`")]
    pub fn follow_silence(&mut self, number: usize, findings: &AbsentPayment, context: &Context) {
        self.record_absent_payment(number, findings, context);
    }
}

impl TaxSplit {
    #[deprecated(note = "renamed to `min_of_parts`")]
    pub fn least(self, other: Self) -> Self {
        self.min_of_parts(other)
    }
}

impl Cancel {
    #[deprecated(note = "use `limit_uses`, which has one for each merchant")]
    pub fn limit_use(&self) -> Option<LimitUse<'_>> {
        let Terms { merchant, currency, counted_on, .. } = &self.terms;
        let day = counted_on.filter(|_| self.failure().is_none())?;
        Some(LimitUse { merchant, currency, day, amount: self.amount.total })
    }
}
