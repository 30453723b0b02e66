//! Moving a payment's queue on: commit a send, make it, commit its outcome.

use hanbeon_domain::{
    gateway::CancellationStatus,
    payment::{CancelSend, Lookup, Payment},
};

use super::update::update;
use crate::{
    emergency::{self, MovedMoney},
    error::Result,
    gateway,
    invocation::Invocation,
    stored::Stored,
};

/// Takes in a lookup and drains the queue, until it is blocked or time is up. Without a lookup it
/// only resends, since a queued request may have been overtaken by a refund in PortOne's console.
pub(crate) async fn advance(
    invocation: Invocation<'_>,
    stored: &mut Stored<Payment>,
    mut lookup: Option<Lookup>,
) -> Result<()> {
    loop {
        let (version, has_lookup) = (stored.record.version(), lookup.is_some());
        let send = update(invocation, stored, lookup.as_ref(), |payment, context| {
            Ok(match (invocation.allows_call_at(context.now), has_lookup) {
                (false, _) => None,
                (true, true) => payment.begin_send(context.now),
                (true, false) => payment.begin_resend(context.now),
            })
        });
        match send.await? {
            Some(send) => send_cancel(invocation, stored, &send).await?,
            None if stored.record.version() == version => return Ok(()),
            None => {}
        }
        lookup = look_up_if_ready(invocation, &stored.record).await;
        if lookup.is_none() {
            return Ok(());
        }
    }
}

/// Makes a send that has been committed, and commits its outcome. If the process dies in here, the
/// sweeper looks the payment up and, if that shows nothing, sends the same order again.
pub(super) async fn send_cancel(
    invocation: Invocation<'_>,
    stored: &mut Stored<Payment>,
    send: &CancelSend,
) -> Result<()> {
    let processor = stored.record.paid().and_then(|ledger| ledger.processor.as_deref());
    let result = gateway::cancel(invocation, &send.order, processor).await;
    let recorded = update(invocation, stored, None, |payment, context| {
        payment.record_answer(send, &result, context.now);
        Ok(())
    })
    .await;
    if let Err(error) = &recorded
        && result.is_ok_and(|made| made.status == CancellationStatus::Succeeded)
    {
        let amount = stored.record.money(send.order.amount);
        let moved = MovedMoney::refund(&send.order.payment, &send.cancel, amount);
        emergency::report(invocation, &moved, error).await;
    }
    recorded
}

pub(super) async fn look_up_if_ready(
    invocation: Invocation<'_>,
    payment: &Payment,
) -> Option<Lookup> {
    if !(payment.is_ready_to_advance(invocation.now()) && invocation.has_time_to_call()) {
        return None;
    }
    gateway::look_up(invocation, payment.key()).await.ok()
}

/// Once an intent is stored it has a due time, so a later failure is not the caller's problem.
pub(crate) fn leave_to_sweeper(result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!(%error, "the rest is left to the sweeper");
    }
}
