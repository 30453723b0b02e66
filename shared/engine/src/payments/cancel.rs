//! A caller's cancel request, from the gate to the answer.

use hanbeon_contract::responses::CancelView;
use hanbeon_domain::{
    ids::{CancelId, PaymentKey},
    payment::{Admission, CancelRequest, CancelSend, Lookup, Payment, PendingReason},
};
use jiff::SignedDuration;

use super::leave_to_sweeper;
use crate::{
    Deadline, Engine, Result,
    records::Stored,
    table::{
        Outcome,
        layout::{counter_key, limit_key},
    },
};

/// A queued caller waits this many pauses for its turn, and is then told 202.
const QUEUE_POLLS: u32 = 10;
const QUEUE_PAUSE: SignedDuration = SignedDuration::from_millis(200);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CancelOutcome {
    pub cancel: CancelView,
    /// An earlier call made the request; this one changed nothing.
    pub is_duplicate: bool,
}

impl Engine {
    /// A duplicate is one read. A first cancel is that read, the intent, one call and the outcome.
    pub async fn cancel(
        &self,
        key: &PaymentKey,
        request: &CancelRequest,
        deadline: Deadline,
    ) -> Result<CancelOutcome> {
        let mut stored = self.load_payment(key, deadline).await?;
        let lookup = self.look_up_unless_paid(&stored, deadline).await?;
        let (Admission { id, is_duplicate }, send) =
            self.admit(&mut stored, lookup.as_ref(), request, deadline).await?;
        if !is_duplicate {
            leave_to_sweeper(self.see_through(&mut stored, &id, send, deadline).await);
        }
        Ok(CancelOutcome { cancel: self.view_cancel(&stored.record, &id)?, is_duplicate })
    }

    /// Phase 1: the gate, the units, the amount, the limit and, if nothing is ahead of it, the
    /// frozen attempt, in one transaction. Nothing is sent unless that has committed (I5).
    async fn admit(
        &self,
        stored: &mut Stored<Payment>,
        lookup: Option<&Lookup>,
        request: &CancelRequest,
        deadline: Deadline,
    ) -> Result<(Admission, Option<CancelSend>)> {
        let (mut tries, mut is_over_limit) = (self.tries(deadline), false);
        loop {
            let (mut changes, mut payment) = self.draft(stored, lookup, deadline).await?;
            let admission = payment.admit(request, is_over_limit, &changes.context)?;
            if admission.is_duplicate {
                return Ok((admission, None));
            }
            self.require_time(deadline)?;
            let (merchant, currency) = (payment.merchant(), payment.price().1);
            let limit = self.remembered_limit(&merchant, &currency);
            let used = payment.cancel(&admission.id).and_then(|cancel| cancel.limit_use());
            if used.as_ref().zip(limit.daily).is_some_and(|(used, daily)| used.amount > daily) {
                is_over_limit = true;
                continue;
            }
            let counter = used.map(|used| counter_key(&merchant, &currency, used.day));
            let is_alone = payment.open_cancels().map(|cancel| &cancel.id).eq([&admission.id]);
            let send = is_alone.then(|| payment.begin_send(changes.context.now)).flatten();

            let next = changes.stage(stored, payment).await?;
            let limit_key = limit_key(&merchant, &currency);
            changes.check(limit_key.clone(), limit.version);
            if let Some((counter, daily)) = counter.as_ref().zip(limit.daily) {
                changes.cap(counter, daily);
            }
            let Outcome::Rejected(keys) = changes.commit().await? else {
                *stored = next;
                return Ok((admission, send));
            };
            // Only the counter, and nothing beside it, says that the limit is reached.
            is_over_limit = counter.is_some_and(|counter| keys == [counter]);
            if keys.contains(&limit_key) {
                self.read_limit(&merchant, &currency, deadline).await?;
            }
            tries.again().await?;
            if !is_over_limit && keys != [limit_key] {
                *stored = self.load_payment(stored.record.key(), deadline).await?;
            }
        }
    }

    async fn see_through(
        &self,
        stored: &mut Stored<Payment>,
        id: &CancelId,
        send: Option<CancelSend>,
        deadline: Deadline,
    ) -> Result<()> {
        if let Some(send) = send {
            self.send_cancel(stored, &send, deadline).await?;
        }
        for _ in 0..QUEUE_POLLS {
            if let Some(lookup) = self.look_up_if_ready(stored, deadline).await {
                self.advance_payment(stored, Some(lookup), deadline).await?;
            }
            // Another caller may be draining the queue, this request included.
            let is_waiting = stored.record.cancel(id).is_some_and(|cancel| {
                let reason = cancel.pending_reason(self.now());
                matches!(reason, Some(PendingReason::Queued | PendingReason::InFlight))
            });
            if !is_waiting || !deadline.allows_call(self.now()) {
                break;
            }
            self.ports.clock.sleep(QUEUE_PAUSE).await;
            *stored = self.load_payment(stored.record.key(), deadline).await?;
        }
        Ok(())
    }
}
