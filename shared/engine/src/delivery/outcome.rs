//! Committing what became of one try to deliver a message.

use hanbeon_domain::{
    attempt::next_poll,
    incident::{Concern, IncidentKind, Subject, SubjectKind},
    text::truncate,
};
use jiff::{SignedDuration, Timestamp};

use crate::{
    error::Result,
    incidents,
    invocation::Invocation,
    outbox,
    ports::{Delivery, DeliveryError},
    stored::{Message, MessageRow, Payload, Reported, keys::Partition},
    table::{self, Versioned},
    transaction::{self, Transaction},
};

const UNDELIVERED_TOO_LONG: SignedDuration = SignedDuration::from_hours(6);
const MAX_ERROR_BYTES: usize = 300;

pub(super) async fn record(
    invocation: Invocation<'_>,
    id: &str,
    row: &Versioned<Message>,
    result: &Result<Delivery, DeliveryError>,
) -> Result<()> {
    let key = &row.value.key(id);
    // Many messages share one incident, so a race for that row must not undo a delivery. If
    // another sweep has written the message's own row meanwhile, that sweep has the last word.
    transaction::run_unless_taken(invocation, key, |mut transaction| async move {
        let (mut message, now) = (row.value.clone(), transaction.context.now);
        forward_once(&mut transaction, id, &message).await?;
        match result {
            Ok(delivery) => {
                if let Some(concern) = lateness(id, &message) {
                    incidents::close(&mut transaction, &concern.id).await?;
                }
                if let Delivery::Rejected(why) = delivery {
                    incidents::open(&mut transaction, rejection(id, why)).await?;
                }
                transaction.delete(key.clone(), row.version);
            }
            Err(error) => {
                tracing::warn!(messageId = id, %error, "a message could not be delivered");
                message.last_error = Some(truncate(&error.0, MAX_ERROR_BYTES).to_owned());
                if is_to_be_reported(&message, now) {
                    message.reported = Reported::WithOthers;
                    if let Some(concern) = lateness(id, &message) {
                        incidents::open(&mut transaction, concern).await?;
                    }
                }
                let item = transaction.put::<MessageRow>(key.clone(), Some(row.version), &message);
                item.due(message.lane(), next_poll(message.created_at, now));
            }
        }
        Ok(transaction)
    })
    .await
}

/// An event gets its webhook with the outcome of its first try, good or bad. So no commit of money
/// carries a second row, and neither EventBridge nor the shop's URL waits for the other to recover.
async fn forward_once(
    transaction: &mut Transaction<'_>,
    id: &str,
    message: &Message,
) -> Result<()> {
    let invocation = transaction.invocation;
    if let Payload::Event(event) = &message.payload
        && invocation.event_webhook.is_some()
        && message.last_error.is_none()
        // A record that was restored or started afresh can repeat an id that still waits.
        && table::read_item(invocation, &Partition::Webhook(id.to_owned()).head()).await?.is_none()
    {
        outbox::forward(transaction, id, event);
    }
    Ok(())
}

/// An event about an incident never opens another, or an outage would feed itself.
fn is_to_be_reported(message: &Message, now: Timestamp) -> bool {
    let is_about_incident = match &message.payload {
        Payload::Event(event) | Payload::Webhook(event) => {
            event.detail_type.starts_with("incident.")
        }
        Payload::Mail(_) => false,
    };
    let is_late = now >= message.created_at + UNDELIVERED_TOO_LONG;
    message.reported == Reported::No && is_late && !is_about_incident
}

/// The concern that a late message has been reported under.
fn lateness(id: &str, message: &Message) -> Option<Concern> {
    let outlet = match message.payload {
        Payload::Event(_) => "events",
        Payload::Mail(_) => "mail",
        Payload::Webhook(_) => "webhooks",
    };
    let subject = match message.reported {
        Reported::No => return None,
        Reported::WithOthers => outlet,
        Reported::Alone => id,
    };
    let why = message.last_error.as_deref().unwrap_or_default();
    Some(undelivered(subject, "", format!("{outlet} could not go out for six hours: {why}")))
}

fn rejection(id: &str, why: &str) -> Concern {
    let why = truncate(why, MAX_ERROR_BYTES);
    undelivered(id, "rejected", format!("SES rejected a mail for good, so it was dropped: {why}"))
}

fn undelivered(subject: &str, occasion: &str, detail: String) -> Concern {
    let subject = Subject { kind: SubjectKind::Message, id: subject.to_owned() };
    Concern::new(IncidentKind::MessageUndelivered, subject, occasion, detail)
}
