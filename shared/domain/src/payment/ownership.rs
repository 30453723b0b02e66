//! Whose a cancellation in PortOne's books is, and recording it as theirs.

use jiff::{SignedDuration, Timestamp};

use super::{Cancel, CancelAttempt, CancelStatus, External, Payment};
use crate::{
    attempt::LANDING_TIME,
    gateway::{Cancellation, CancellationStatus, Trigger},
    ids::CancelId,
};

/// A transfer to a bank account takes up to two business days, and its failure sends no webhook.
const BANK_TRANSFER_TIME: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    /// Indexes into the payment's requests, and into that request's attempts.
    Attempt {
        cancel: usize,
        attempt: usize,
    },
    Outside,
    /// It carries no token, and an attempt is unaccounted for.
    Unclear,
}

impl Payment {
    /// By id or by token, never by amount (C4).
    pub(super) fn owner_of(&self, seen: &Cancellation) -> Owner {
        let find = |is_it: &dyn Fn(&Cancel, &CancelAttempt) -> bool| {
            self.cancels.iter().enumerate().find_map(|(index, cancel)| {
                let attempt = cancel.attempts.iter().position(|attempt| is_it(cancel, attempt))?;
                Some(Owner::Attempt { cancel: index, attempt })
            })
        };
        if let Some(owner) = find(&|_, it| it.cancellations.iter().any(|its| its.id == seen.id)) {
            return owner;
        }
        if self.external(seen).is_some() || seen.trigger.is_some_and(|it| it != Trigger::Api) {
            return Owner::Outside;
        }
        let reason = seen.reason.trim_start();
        find(&|cancel, attempt| reason.starts_with(&cancel.token(attempt.sent.number)))
            .unwrap_or_else(|| {
                let could_be_ours =
                    self.cancels.iter().any(Cancel::could_own_an_unmarked_cancellation);
                if could_be_ours { Owner::Unclear } else { Owner::Outside }
            })
    }

    pub(super) fn external(&self, seen: &Cancellation) -> Option<&External> {
        self.externals.iter().find(|known| known.cancellation.id == seen.id)
    }

    /// Records what an attempt made at PortOne, and returns whether that was news.
    pub(super) fn attribute(
        &mut self,
        index: usize,
        attempt: usize,
        seen: &Cancellation,
        now: Timestamp,
    ) -> bool {
        let (balance, is_external) = (self.expected_balance(), self.external(seen).is_some());
        let is_discounted = self.discount() > 0;
        let cancel = &mut self.cancels[index];
        let is_surplus = cancel.status() == CancelStatus::Completed;
        let attempt = &mut cancel.attempts[attempt];
        let known = attempt.cancellations.iter().find(|known| known.id == seen.id);
        if is_external || known.is_some_and(|known| progress_of(known) >= progress_of(seen)) {
            return false;
        }
        attempt.cancellations.retain(|known| known.id != seen.id);
        let amount = if is_discounted { attempt.amount } else { seen.amount };
        if is_surplus && seen.status != CancellationStatus::Failed {
            let id = cancel.id.clone();
            return self.record_external(&Cancellation { amount, ..seen.clone() }, Some(id), now);
        }
        attempt.cancellations.push(Cancellation { amount, reason: String::new(), ..seen.clone() });
        attempt.sent.stop_resending();
        let is_made = seen.status == CancellationStatus::Succeeded;
        let is_bank_transfer = attempt.payout.hint().is_some();
        if is_made {
            // PortOne checked the balance that it expected, so the new one follows without a lookup.
            if let Some(ledger) = self.head.ledger.as_mut().filter(|_| balance == attempt.balance) {
                ledger.count_refund(attempt.amount, seen);
            }
            self.head.history.record(now, "REFUNDED").detail(&cancel.id);
        }
        cancel.follow_cancellation(now);
        if is_made {
            self.settle_shares(index);
        }
        if is_made && is_bank_transfer {
            self.poll_for(BANK_TRANSFER_TIME, now);
        }
        // What an outside refund was worth is a guess, so only PortOne knows what is left now.
        if is_made && is_discounted && !self.externals.is_empty() {
            self.poll_for(LANDING_TIME, now);
        }
        true
    }

    /// Returns whether it was news. One that failed before it was ever seen moved nothing.
    pub(super) fn record_external(
        &mut self,
        seen: &Cancellation,
        surplus_of: Option<CancelId>,
        now: Timestamp,
    ) -> bool {
        // Under a promotion, its worth can be corrected once the payment is wholly cancelled.
        let is_news = |known: &Cancellation| {
            (progress_of(seen), seen.amount.total) > (progress_of(known), known.amount.total)
        };
        match self.externals.iter_mut().find(|known| known.cancellation.id == seen.id) {
            Some(known) if !is_news(&known.cancellation) => return false,
            Some(known) => known.cancellation = seen.clone(),
            None if seen.status == CancellationStatus::Failed => return false,
            None => self.externals.push(External {
                cancellation: seen.clone(),
                surplus_of,
                seller_shares: Vec::new(),
            }),
        }
        self.share_out_last_external();
        let event = match seen.status {
            CancellationStatus::Requested => "EXTERNAL_CANCELLATION_REQUESTED",
            CancellationStatus::Failed => "EXTERNAL_CANCELLATION_FAILED",
            CancellationStatus::Succeeded => "CANCELLED_EXTERNALLY",
        };
        self.head.history.record(now, event).detail(&seen.id);
        true
    }
}

/// A cancellation only moves this way. Success outranks failure, since failed is not final (R5).
pub(super) fn progress_of(cancellation: &Cancellation) -> u8 {
    match cancellation.status {
        CancellationStatus::Requested => 0,
        CancellationStatus::Failed => 1,
        CancellationStatus::Succeeded => 2,
    }
}
