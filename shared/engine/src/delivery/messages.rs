//! Delivering the outbox. The table's stream makes that prompt; the sweeper makes it certain.

use futures::{StreamExt, stream};
use hanbeon_domain::attempt::LEASE;

use super::outcome;
use crate::{
    containment,
    error::{Error, Result},
    invocation::Invocation,
    ports::{Delivery, EventBus},
    stored::{
        MessageRow, Payload,
        keys::{Lane, Partition},
    },
    table,
    transaction::{Outcome, Transaction},
};

/// Each holds a connection, and waits for AWS only.
pub(crate) const DELIVERIES_AT_ONCE: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attempted {
    Delivered,
    Undelivered,
    /// It has gone out already, is not due, or another sweep has it.
    Skipped,
}

/// Delivers the rows that the table's stream names, and returns how many went out. It never fails:
/// the sweeper takes what is left, so no shard of the stream is blocked.
pub(super) async fn deliver_new(
    invocation: Invocation<'_>,
    partitions: &[String],
    bus: &dyn EventBus,
) -> usize {
    let deliveries = stream::iter(partitions.to_vec()).map(|partition| async move {
        let Some(Partition::Message(id)) = Partition::parse(&partition) else { return false };
        let delivery = containment::catch_panic(&partition, deliver(invocation, &id, bus));
        !invocation.is_past_deadline() && delivery.await == Ok(Attempted::Delivered)
    });
    let sent = deliveries.buffer_unordered(DELIVERIES_AT_ONCE);
    sent.fold(0, |count, sent| async move { count + usize::from(sent) }).await
}

/// If the process dies before the row is deleted, the message goes out again, under the same id.
pub(crate) async fn deliver(
    invocation: Invocation<'_>,
    id: &str,
    bus: &dyn EventBus,
) -> Result<Attempted> {
    let key = Partition::Message(id.to_owned()).head();
    let row = table::read::<MessageRow>(invocation, &key).await?;
    let Some(mut row) = row.filter(|row| row.due_at.is_none() || row.is_due(invocation.now()))
    else {
        return Ok(Attempted::Skipped);
    };
    let result = match &row.value.payload {
        Payload::Event(event) => bus.publish(event).await.map(|()| Delivery::Accepted),
        Payload::Mail(mail) => {
            // A mail's reader cannot drop a repeat by its id, so overlapping sweeps take a lease.
            let mut lease = Transaction::new(invocation);
            let until = lease.context.now + LEASE;
            let leased = lease.put::<MessageRow>(key, Some(row.version), &row.value);
            row.version = leased.due(Lane::Outbox, until).version;
            if lease.commit().await? != Outcome::Applied {
                return Ok(Attempted::Skipped);
            }
            invocation.ports.mailer.deliver(mail).await
        }
        Payload::Webhook(_) => {
            let problem = "it holds a webhook".to_owned();
            return Err(Error::Unreadable { partition: key.partition, problem });
        }
    };
    outcome::record(invocation, id, &row, &result).await?;
    Ok(if result == Ok(Delivery::Accepted) { Attempted::Delivered } else { Attempted::Undelivered })
}
