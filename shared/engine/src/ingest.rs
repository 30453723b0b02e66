//! Taking in news of a payment. A webhook, an item of PortOne's list and an operator's request are
//! each only a cue to sync the payment with PortOne's books.

use hanbeon_contract::responses::PaymentView;
use hanbeon_domain::{
    gateway::PaymentBooks,
    ids::PaymentKey,
    incident::Concern,
    payment::{Lookup, Payment, WebhookEvent},
    refusal::Refusal,
};
use jiff::Timestamp;

use crate::{
    error::Result,
    gateway, incidents,
    invocation::Invocation,
    payments::{self, leave_to_sweeper},
    records,
    stored::Stored,
    subscriptions,
};

/// A webhook whose signature has been checked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Webhook {
    pub payment: PaymentKey,
    pub event: WebhookEvent,
    /// When the event happened, if the webhook says.
    pub at: Option<Timestamp>,
}

/// `Ok` means that the effect, or a due record that will bring it about, is stored.
pub(crate) async fn webhook(invocation: Invocation<'_>, webhook: &Webhook) -> Result<()> {
    let Webhook { payment: key, event, at } = webhook.clone();
    let lookup = gateway::look_up(invocation, &key).await?;
    sync_if_known(invocation, &key, Lookup { announced: event, announced_at: at, ..lookup }).await
}

/// Sending it again would not help, so a person is told.
pub(crate) async fn unreadable_webhook(invocation: Invocation<'_>, problem: &str) {
    incidents::report(invocation, Concern::unreadable_from_portone("webhook", problem)).await;
}

pub(crate) async fn sync_by_key(invocation: Invocation<'_>, key: &PaymentKey) -> Result<()> {
    sync_if_known(invocation, key, gateway::look_up(invocation, key).await?).await
}

async fn sync_if_known(invocation: Invocation<'_>, key: &PaymentKey, lookup: Lookup) -> Result<()> {
    if lookup.books.is_none() {
        return Ok(());
    }
    sync(invocation, &mut records::load_payment(invocation, key).await?, lookup).await
}

/// Most listed payments hold no news, and cost one read.
pub(crate) async fn listed_payment(
    invocation: Invocation<'_>,
    mut stored: Stored<Payment>,
    books: PaymentBooks,
) -> Result<()> {
    let (lookup, mut trial) = (Lookup::listed(books), stored.record.clone());
    let _ = trial.sync(&lookup, &invocation.context());
    if trial == stored.record {
        return Ok(());
    }
    sync(invocation, &mut stored, lookup).await
}

pub(crate) async fn operators_sync(
    invocation: Invocation<'_>,
    key: &PaymentKey,
) -> Result<PaymentView> {
    let lookup = gateway::look_up(invocation, key).await?;
    let mut stored = records::load_payment(invocation, key).await?;
    let refusal = match &lookup.books {
        None if stored.record.is_free_order() => None,
        None => stored.record.paid().map(|_| Refusal::payment_unknown_to_portone(key)),
        Some(books) => invocation.policy().refusal_if_foreign(books),
    };
    sync(invocation, &mut stored, lookup).await?;
    if let Some(refusal) = refusal {
        return Err(refusal.into());
    }
    records::update(invocation, &mut stored, |payment, context| {
        if payment.is_known() {
            payment.head.history.record_sync(context.now, invocation.remark());
        }
        Ok(())
    })
    .await?;
    payments::view(invocation, &stored.record)
}

/// The one sync that every cue ends in.
pub(crate) async fn sync(
    invocation: Invocation<'_>,
    stored: &mut Stored<Payment>,
    lookup: Lookup,
) -> Result<()> {
    payments::advance(invocation, stored, Some(lookup)).await?;
    if let Some(id) = &stored.record.subscription {
        leave_to_sweeper(subscriptions::advance_by_id(invocation, id).await);
    }
    Ok(())
}
