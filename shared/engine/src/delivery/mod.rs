//! Sending what the table holds for EventBridge, SES and the shop's URL.

pub(crate) mod alerts;
pub(crate) mod messages;
mod outcome;
pub(crate) mod webhooks;

use crate::{invocation::Invocation, ports::EventBus};

/// Delivers the rows that the table's stream names, and returns how many went out. The template
/// reads the stream once for each kind, so that a slow endpoint holds up no batch of events.
pub(crate) async fn deliver_new(
    invocation: Invocation<'_>,
    partitions: &[String],
    bus: &dyn EventBus,
) -> usize {
    let messages = messages::deliver_new(invocation, partitions, bus).await;
    messages + webhooks::post_new(invocation, partitions).await.delivered
}
