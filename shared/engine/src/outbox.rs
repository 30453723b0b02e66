//! The transactional outbox. A message is a row that is written with the change that it announces,
//! and deleted once it has gone out.

use hanbeon_contract::events;
use hanbeon_domain::text::derived_id;
use serde::Serialize;
use serde_json::json;

use crate::{
    ports::{Event, Mail},
    stored::{Message, MessageRow, Payload, Reported},
    transaction::Transaction,
};

/// `subject` and `version` make the event's id, which is the same on every delivery.
pub(crate) fn publish(
    transaction: &mut Transaction,
    detail_type: &str,
    subject: &str,
    version: u64,
    view: &impl Serialize,
) {
    debug_assert!(events::is_described(detail_type), "the contract lacks {detail_type}");
    let id = derived_id("evt_", &[detail_type, subject, &version.to_string()]);
    let mut data = json!(view);
    if let Some(fields) = data.as_object_mut() {
        // Without it, an event stays far below EventBridge's limit.
        fields.remove("history");
    }
    let now = transaction.context.now;
    let detail = json!({ "eventId": id, "occurredAt": now, "version": version, "data": data });
    let event = Event { detail_type: detail_type.to_owned(), detail: detail.to_string() };
    enqueue(transaction, &id, Payload::Event(event));
}

/// `occasion` tells this mail from every other.
pub(crate) fn mail(transaction: &mut Transaction, occasion: &[&str], mail: Mail) {
    enqueue(transaction, &derived_id("mail_", occasion), Payload::Mail(mail));
}

/// Gives an event a second row, which waits for the shop's URL and for nothing else.
pub(crate) fn forward(transaction: &mut Transaction, id: &str, event: &Event) {
    enqueue(transaction, id, Payload::Webhook(event.clone()));
}

fn enqueue(transaction: &mut Transaction, id: &str, payload: Payload) {
    let now = transaction.context.now;
    let message = Message { payload, created_at: now, last_error: None, reported: Reported::No };
    transaction.put::<MessageRow>(message.key(id), None, &message).due(message.lane(), now);
}
