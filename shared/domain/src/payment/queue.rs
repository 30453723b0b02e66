//! C1: a payment's requests go to the gateway one at a time. This decides whose turn it is,
//! freezes its attempt, and takes in the answer.

use jiff::Timestamp;

use super::{
    Cancel, CancelAttempt, CancelState, Failure, FailureCode, Payment, PendingReason,
    pricing::{Kept, Price},
    shares::Deduction,
};
use crate::{
    attempt::{Attempt, LANDING_TIME, SendId, next_poll},
    gateway::{CancelOrder, Cancellation, ErrorKind, GatewayError, GatewayResult},
    ids::CancelId,
    money::TaxSplit,
    refusal::Refusal,
    text::{one_line, truncate},
};

/// NICE takes 100 bytes; this leaves a margin.
const MAX_REASON_BYTES: usize = 80;
/// Keeps the record small. The retry of a failed request is told all of them.
const MAX_STORED_DOUBTS: usize = 100;
/// Keeps a commit within the store's limit when a long queue fails.
const MAX_DROPPED_AT_ONCE: usize = 4;

/// A send that has been counted. It may be made once that is committed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CancelSend {
    pub cancel: CancelId,
    pub send: SendId,
    pub order: CancelOrder,
}

impl Payment {
    /// Resends the open attempt if its time has come, or else freezes the next request's.
    pub fn begin_send(&mut self, now: Timestamp) -> Option<CancelSend> {
        if self.blocker().is_some() {
            return self.begin_resend(now);
        }
        let mut send = None;
        // With sellers, one request alone can move a counter for each of them.
        for _ in 0..if self.has_sellers() { 1 } else { MAX_DROPPED_AT_ONCE } {
            let Some(index) = self.next_in_queue() else { break };
            send = self.freeze(index, now);
            if send.is_some() {
                break;
            }
        }
        self.forget_spent_accounts();
        send
    }

    pub fn begin_resend(&mut self, now: Timestamp) -> Option<CancelSend> {
        let is_due = |cancel: &Cancel| {
            cancel.open_attempt().is_some_and(|attempt| attempt.sent.resend_is_due(now))
        };
        let index = self.cancels.iter().position(is_due)?;
        self.cancels[index].attempts.last_mut()?.sent.count_resend(now);
        self.last_send(index)
    }

    /// Safe at any later time: a worker that wakes after the matter was settled changes nothing.
    pub fn record_answer(
        &mut self,
        send: &CancelSend,
        answer: &GatewayResult<Cancellation>,
        now: Timestamp,
    ) {
        let Some(index) = self.index_of(&send.cancel) else { return };
        let cancel = &mut self.cancels[index];
        let is_it = |attempt: &CancelAttempt| attempt.sent.number == send.send.attempt;
        let Some(attempt) = cancel.attempts.iter().position(is_it) else { return };
        if cancel.open_attempt().is_some_and(is_it) {
            let is_automatic = self.head.not_owed || cancel.is_cancel_refund();
            let heard = answer.as_ref().err().map(|error| match error.kind {
                // No caller would send such a refund again, so a rejected secret must not fail it.
                ErrorKind::Unauthorized if is_automatic => {
                    GatewayError { kind: ErrorKind::Unknown, ..error.clone() }
                }
                _ => error.clone(),
            });
            let sent = &mut cancel.attempts[attempt].sent;
            let before = sent.clone();
            sent.record_reply(send.send, heard.as_ref());
            if let Err(error) = answer
                && *sent != before
            {
                if cancel.last_error.as_ref() != Some(error) || before.sends == 1 {
                    let event = if sent.is_refused() { "REFUSED" } else { "OUTCOME_UNKNOWN" };
                    cancel.history.record(now, event).detail(error);
                }
                cancel.last_error = Some(error.clone());
            }
        }
        if let Ok(cancellation) = answer {
            let balance_is_news = self.expected_balance() != send.order.expected_balance;
            if self.attribute(index, attempt, cancellation, now) && balance_is_news {
                self.poll_for(LANDING_TIME, now);
            }
        }
        let balance = self.expected_balance();
        self.cancels[index].end_fruitless_attempt(balance, None, now);
        self.forget_spent_accounts();
    }

    /// Whether a lookup now could move things on, rather than after a wait.
    pub fn is_ready_to_advance(&self, now: Timestamp) -> bool {
        let Some(blocker) = self.blocker() else { return self.next_in_queue().is_some() };
        let error = blocker.open_attempt().and_then(|attempt| attempt.sent.error_kind());
        !blocker.is_leased(now)
            && matches!(
                error,
                Some(ErrorKind::StaleBalance | ErrorKind::OverBalance | ErrorKind::Processor)
            )
    }

    /// The open request that the queue is waiting for.
    pub fn blocker(&self) -> Option<&Cancel> {
        self.open_cancels().find(|cancel| cancel.state != CancelState::Queued)
    }

    pub(super) fn queue_due_at(&self, now: Timestamp) -> Option<Timestamp> {
        let due_at = |cancel: &Cancel| match (cancel.open_attempt(), cancel.pending_reason(now)) {
            (Some(attempt), _) => attempt.sent.next_check_at(now),
            (None, Some(PendingReason::Queued)) if self.next_in_queue().is_some() => now,
            (None, _) => next_poll(cancel.terms.accepted_at, now),
        };
        self.open_cancels().map(due_at).min()
    }

    fn next_in_queue(&self) -> Option<usize> {
        let outside_is_settling = self.unsettled_externals().next().is_some();
        (self.open_cancels())
            .filter(|cancel| self.blocker().is_none() && !(cancel.terms.all && outside_is_settling))
            .min_by_key(|cancel| cancel.terms.accepted_at)
            .and_then(|cancel| self.index_of(&cancel.id))
    }

    fn freeze(&mut self, index: usize, now: Timestamp) -> Option<CancelSend> {
        let checked = self.check_again(&self.cancels[index]);
        let (balance, left, is_a_guess) =
            (self.expected_balance(), self.balance(), self.balance_is_a_guess());
        let cancel = &mut self.cancels[index];
        let Price { amount, returned_deduction, .. } =
            checked.map_err(|failure| cancel.fail(failure, now)).ok()?;
        (cancel.amount, cancel.terms.returned_deduction) = (amount, returned_deduction);
        self.settle_shares(index);
        let cancel = &mut self.cancels[index];
        if amount == TaxSplit::ZERO {
            cancel.complete(now);
            return None;
        }
        let number = cancel.attempts_made() + 1;
        cancel.state = CancelState::AtGateway;
        cancel.add_attempt(CancelAttempt {
            sent: Attempt::freeze(number, now),
            amount,
            balance,
            takes_all: is_a_guess && cancel.terms.all && amount == left,
            payout: cancel.terms.payout.clone(),
            cancellations: Vec::new(),
            closed: false,
            ruled_out: false,
        });
        cancel.history.record(now, "SENT").detail(format!("attempt {number}"));
        self.last_send(index)
    }

    /// C5: since it was accepted, a failed request may have come back for its units, and others
    /// may have refunded. Returns what to send.
    fn check_again(&self, cancel: &Cancel) -> Result<Price, Failure> {
        let failure = |code: FailureCode, refusal: Refusal| Failure {
            doubts: refusal.doubts.into_iter().take(MAX_STORED_DOUBTS).collect(),
            ..code.because(truncate(&refusal.detail, 600))
        };
        let too_much = |no| failure(FailureCode::AmountExceedsBalance, no);
        let (terms, left) = (&cancel.terms, self.balance().set_aside(self.settled_elsewhere()));
        if terms.all {
            let deduction =
                Deduction { amount: terms.deduction, from: terms.deducted_from.as_ref() };
            let kept = Kept { deduction, earlier_deductions: terms.keeps_deductions };
            let price = self.price_rest(left, kept, Cancel::has_given_back).map_err(too_much)?;
            // Requests behind it keep what they hold, which as a rule is money that it leaves.
            let amount =
                price.amount.min_of_parts(left.saturating_sub(self.reserved() - cancel.amount));
            let returned_deduction = price.returned_deduction.min(amount.total);
            return Ok(Price { amount, returned_deduction, ..price });
        }
        self.require_units_free(&cancel.claims, Cancel::has_given_back)
            .map_err(|no| failure(FailureCode::ItemAlreadyCancelled, no))?;
        self.require_no_doubt(cancel).map_err(|no| failure(FailureCode::PossibleDuplicate, no))?;
        // What others have refunded since, the customer has too, and nobody is there to ask for less.
        let amount =
            if cancel.is_cancel_refund() { cancel.amount.within(left) } else { cancel.amount };
        self.require_fit(amount, left).map_err(too_much)?;
        self.require_bearers_have(cancel, Cancel::has_given_back).map_err(too_much)?;
        Ok(Price { claims: Vec::new(), amount, returned_deduction: 0 })
    }

    /// R1: all of it comes from values that cannot change while the attempt is open.
    fn last_send(&self, index: usize) -> Option<CancelSend> {
        let cancel = &self.cancels[index];
        let attempt = cancel.attempts.last()?;
        let number = attempt.sent.number;
        let reason = format!("{} {}", cancel.token(number), one_line(&cancel.terms.reason));
        let order = CancelOrder {
            idempotency_key: format!("hanbeon-{}-{number}", cancel.id),
            payment: self.key().clone(),
            amount: attempt.amount,
            takes_all: attempt.takes_all,
            expected_balance: attempt.balance,
            reason: truncate(&reason, MAX_REASON_BYTES).to_owned(),
            requester: cancel.terms.requester,
            promotion: cancel.terms.promotion,
            account: self.accounts.get(&cancel.id).cloned(),
            vat: cancel.terms.vat,
            refund_email: self.refund_emails.get(&cancel.id).cloned(),
        };
        Some(CancelSend { cancel: cancel.id.clone(), send: attempt.sent.last_send(), order })
    }
}
