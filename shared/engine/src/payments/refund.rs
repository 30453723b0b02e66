//! A caller's refund, from the duplicate check to the answer.

use hanbeon_contract::responses::CancelView;
use hanbeon_domain::{
    ids::{CancelId, PaymentKey},
    payment::{Admission, CancelRequest, CancelSend, LimitRoom, Payment, PendingReason},
};
use jiff::SignedDuration;

use super::{
    advance::{advance, leave_to_sweeper, look_up_if_ready, send_cancel},
    archive, limits,
    update::{look_up_unless_paid, update_with},
    views::view_cancel,
};
use crate::{
    error::Result,
    invocation::Invocation,
    records::{self, Update},
    stored::Stored,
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

struct Intent {
    admission: Admission,
    /// If nothing is ahead of the request, its first send is part of the same commit.
    send: Option<CancelSend>,
}

/// A duplicate is one read. A first refund is that read, the intent, one call and the outcome.
pub(crate) async fn refund(
    invocation: Invocation<'_>,
    key: &PaymentKey,
    request: &CancelRequest,
) -> Result<CancelOutcome> {
    let mut stored = records::load_payment(invocation, key).await?;
    let lookup = look_up_unless_paid(invocation, &stored.record).await?;

    let intent = update_with(invocation, &mut stored, lookup.as_ref(), |it| admit(it, request));
    let Intent { admission: Admission { id, is_duplicate }, send } = intent.await?;

    // A lookup can itself queue a refund under I4, which the caller's `all` is then a repeat of.
    if !is_duplicate || (lookup.is_some() && stored.record.head.not_owed) {
        leave_to_sweeper(send_and_wait(invocation, &mut stored, &id, send).await);
    }
    Ok(CancelOutcome { cancel: view_cancel(invocation, &stored.record, &id)?, is_duplicate })
}

/// The duplicate check, the units, the amount and the daily limit, in one transaction. Nothing is
/// sent unless that has committed (I5).
async fn admit<'a>(
    mut update: Update<'a, Payment>,
    request: &CancelRequest,
) -> Result<(Update<'a, Payment>, Option<Intent>)> {
    let (invocation, context) = (update.transaction.invocation, update.transaction.context);
    let id = update.record.request_id(request)?;
    if archive::bring_back(&mut update, &id).await? {
        return Ok((update, None));
    }
    let mut admitted = update.record.clone();
    let admission = admitted.admit_request(request, LimitRoom::Assumed, &context)?;
    if admission.is_duplicate {
        return Ok((update, Some(Intent { admission, send: None })));
    }
    invocation.require_time_to_call()?;
    let cancel = admitted.require_cancel(&id)?;
    match limits::take_room(&mut update, cancel).await? {
        None => update.record = admitted,
        Some(full) => drop(update.record.admit_over_limit(request, &full, &context)?),
    }
    archive::move_surplus_out(&mut update, &id);
    let payment = &mut update.record;
    let is_alone = payment.open_cancels().map(|cancel| &cancel.id).eq([&id]);
    let send = is_alone.then(|| payment.begin_send(context.now)).flatten();
    Ok((update, Some(Intent { admission, send })))
}

async fn send_and_wait(
    invocation: Invocation<'_>,
    stored: &mut Stored<Payment>,
    id: &CancelId,
    send: Option<CancelSend>,
) -> Result<()> {
    if let Some(send) = send {
        send_cancel(invocation, stored, &send).await?;
    }
    for _ in 0..QUEUE_POLLS {
        if let Some(lookup) = look_up_if_ready(invocation, &stored.record).await {
            advance(invocation, stored, Some(lookup)).await?;
        }
        // Another caller may be draining the queue, this request included.
        let reason = stored.record.cancel(id).and_then(|it| it.pending_reason(invocation.now()));
        let is_waiting = matches!(reason, Some(PendingReason::Queued | PendingReason::InFlight));
        if !is_waiting || !invocation.has_time_to_call() {
            break;
        }
        invocation.sleep(QUEUE_PAUSE).await;
        records::reload(invocation, stored).await?;
    }
    Ok(())
}
