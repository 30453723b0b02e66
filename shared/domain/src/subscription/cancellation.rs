//! Cancelling a subscription, and the other ways in which it ends.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CancelRefund, Effect, RefundKind, Subscription, SubscriptionStatus, When};
use crate::{
    history::{Author, Remark},
    refusal::{Refusal, RefusalCode},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cancellation {
    pub when: When,
    /// Left out, nothing is refunded, and it repeats a cancel with any refund.
    pub refund: Option<RefundKind>,
    pub reason: Option<String>,
    pub deletes_billing_key: bool,
}

/// What came with the cancel that is scheduled, or that has ended the subscription.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CancelOptions {
    pub reason: Option<String>,
    pub deletes_billing_key: bool,
}

/// What a cancel would do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CancelQuote {
    pub effective_at: Timestamp,
    pub refund: Option<CancelRefund>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ending {
    pub at: Timestamp,
    /// The last retry failed; nobody asked for it.
    pub unpaid: bool,
    pub lacked_consent: bool,
    /// The extras that waited for an invoice, and were dropped.
    pub unbilled: i64,
    pub refund: Option<CancelRefund>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum EndCause {
    Requested,
    Unpaid,
    NoConsent,
}

impl From<When> for Cancellation {
    fn from(when: When) -> Self {
        Self { when, refund: None, reason: None, deletes_billing_key: false }
    }
}

impl Cancellation {
    pub fn asks_for_refund(&self) -> bool {
        self.refund.is_some_and(|kind| kind != RefundKind::None)
    }
}

impl Ending {
    pub fn cause(&self) -> EndCause {
        match (self.unpaid, self.lacked_consent) {
            (true, _) => EndCause::Unpaid,
            (_, true) => EndCause::NoConsent,
            _ => EndCause::Requested,
        }
    }
}

impl Subscription {
    /// For a repeat, it is what the first request did.
    pub fn quote_cancellation(
        &self,
        cancellation: &Cancellation,
        now: Timestamp,
    ) -> Result<CancelQuote, Refusal> {
        self.check_cancellation(cancellation)?;
        if let Some(ending) = self.head.ending {
            return Ok(CancelQuote { effective_at: ending.at, refund: ending.refund });
        }
        let term = self.head.term.filter(|_| self.would_wait(cancellation, now));
        Ok(CancelQuote {
            effective_at: term.map_or(now, |term| term.period.end),
            refund: self.price_refund(cancellation, now),
        })
    }

    /// Once it has ended, a cancel that asks for anything else cannot be answered as a repeat.
    pub(super) fn check_cancellation(&self, cancellation: &Cancellation) -> Result<(), Refusal> {
        if cancellation.asks_for_refund() && cancellation.when != When::Now {
            return Err(Refusal::invalid("refund", "goes only with when NOW"));
        }
        let Some(ending) = self.head.ending else { return Ok(()) };
        let made = ending.refund.map_or(RefundKind::None, |refund| refund.kind);
        let (field, problem) = if cancellation.refund.is_some_and(|kind| kind != made) {
            let way_out = "to give more back, refund an invoice's paymentId";
            ("refund", format!("with refund {}; {way_out}", made.name()))
        } else if cancellation.deletes_billing_key && !self.head.cancel_options.deletes_billing_key
        {
            let problem = "and Hanbeon no longer has its billing key; delete that at PortOne";
            ("deleteBillingKey", problem.to_owned())
        } else {
            return Ok(());
        };
        let detail = format!("{field}: subscription {} is CANCELLED already, {problem}", self.id());
        Err(RefusalCode::SubscriptionEnded.because(detail))
    }

    pub(super) fn has_cancellation(&self, cancellation: &Cancellation) -> bool {
        let head = &self.head;
        let is_scheduled = cancellation.when == When::PeriodEnd
            && head.cancel_at_period_end
            && (head.cancel_options.deletes_billing_key || !cancellation.deletes_billing_key);
        head.status == SubscriptionStatus::Cancelled || is_scheduled
    }

    /// A repeat changes nothing, but another reason is kept in the history.
    pub(super) fn note_reason(&mut self, repeat: &Cancellation, author: &Author, now: Timestamp) {
        self.head.history.add_note(now, Remark { note: repeat.reason.as_deref(), author });
    }

    /// Never refused. With no paid time left, a cancel at the period's end takes effect at once.
    pub(super) fn cancel(
        &mut self,
        asked: &Cancellation,
        author: &Author,
        now: Timestamp,
    ) -> Effect {
        let options = &mut self.head.cancel_options;
        options.reason = asked.reason.clone().or(options.reason.take());
        options.deletes_billing_key |= asked.deletes_billing_key;
        let refund = self.price_refund(asked, now);
        let event = if self.would_wait(asked, now) {
            (self.head.cancel_at_period_end, self.head.pause) = (true, None);
            "CANCEL_SCHEDULED"
        } else {
            self.end(EndCause::Requested, now);
            "CANCELLED"
        };
        self.head.history.record(now, event).with_note(asked.reason.as_deref()).by(author);
        if let Some(refund) = refund {
            self.owe_refund(refund, now);
        }
        Effect::CHANGED
    }

    /// Makes the changes of status that come with time alone.
    pub(super) fn follow_clock(&mut self, now: Timestamp) {
        if self.head.status != SubscriptionStatus::Cancelled && self.has_ended(now) {
            let (cause, detail) = match self.head.cancel_at_period_end {
                true => (EndCause::Requested, "its period has ended"),
                false => (EndCause::NoConsent, "the customer has not consented to its renewal"),
            };
            self.end(cause, now);
            self.head.history.record(now, "CANCELLED").detail(detail);
        }
        self.begin_pause_if_due(now);
    }

    /// Also true while an end whose time has come still waits for the sweeper.
    pub(super) fn has_ended(&self, now: Timestamp) -> bool {
        self.head.status == SubscriptionStatus::Cancelled
            || (self.head.cancel_at_period_end && !self.has_time_left(now))
            || self.is_consent_overdue(now)
    }

    pub(super) fn end(&mut self, cause: EndCause, now: Timestamp) {
        if self.head.cancel_options.deletes_billing_key {
            self.plan_key_deletion(now);
        }
        let head = &mut self.head;
        head.account.release_held();
        head.status = SubscriptionStatus::Cancelled;
        head.ending = Some(Ending {
            at: now,
            unpaid: cause == EndCause::Unpaid,
            lacked_consent: cause == EndCause::NoConsent,
            unbilled: head.account.extras_amount(),
            refund: None,
        });
        head.account.extras.clear();
        (head.dunning, head.pending_plan, head.pending_quantity) = (None, None, None);
        (head.pause, head.consent, head.notice) = (None, None, None);
    }

    fn would_wait(&self, cancellation: &Cancellation, now: Timestamp) -> bool {
        cancellation.when == When::PeriodEnd && self.has_time_left(now)
    }
}
