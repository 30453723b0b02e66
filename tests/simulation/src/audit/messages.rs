//! I9: every state has its event, every event is true, and critical incidents are mailed.

use std::collections::BTreeMap;

use hanbeon_contract::responses::{IncidentView, PaymentView};
use hanbeon_domain::{
    gateway::CancellationStatus,
    incident::{IncidentKind, Severity},
    payment::CancelStatus,
};
use serde_json::Value;

use super::{Findings, demand};
use crate::{
    books::cancellations_for,
    dice::{DAY, MINUTE},
    views::Views,
    world::World,
};

/// Each event's type and detail, by id.
struct Events<'a>(BTreeMap<String, (&'a str, Value)>);

impl Events<'_> {
    /// Those whose type starts with `kind`, and whose data has this value at `pointer`.
    fn about(&self, kind: &str, pointer: &str, value: &str) -> Vec<&(&str, Value)> {
        let is_about =
            |detail: &Value| detail["data"].pointer(pointer).is_some_and(|it| it == value);
        self.0.values().filter(|(its, detail)| its.starts_with(kind) && is_about(detail)).collect()
    }
}

pub fn check(world: &World, views: &Views, findings: &mut Findings) {
    let (journal, mut events) = (&world.journal, Events(BTreeMap::new()));
    for event in &journal.events {
        let detail: Value = serde_json::from_str(&event.detail).expect("an event is JSON");
        let id = detail["eventId"].as_str().expect("an event has an id").to_owned();
        let content = (event.detail_type.as_str(), detail);
        let is_same = events.0.get(&id).is_none_or(|earlier| *earlier == content);
        demand!(findings, "I9 one id is one event", is_same, "{id}");
        events.0.insert(id, content);
    }
    for id in journal.queued_at.keys().filter(|id| id.starts_with("evt_")) {
        demand!(findings, "I9 every message goes out", events.0.contains_key(id), "{id}");
    }
    views.payments.values().for_each(|payment| check_payment(payment, &events, findings));
    for incident in &views.incidents {
        let id = &incident.incident_id;
        let is_published = !events.about("incident.opened", "/incidentId", id).is_empty();
        let is_mailed = |it: &IncidentView| {
            journal.mails.iter().any(|mail| mail.text.contains(&it.incident_id))
        };
        let is_covered = views.incidents.iter().any(|it| explains(it, incident) && is_mailed(it));
        let is_told = is_published
            && (is_mailed(incident) || is_covered || incident.severity != Severity::Critical);
        demand!(findings, "I9 an incident is told", is_told, "{}", incident.detail);
    }
    if !world.scenario.lands_overdue {
        check_failures(world, &events, findings);
    }
}

/// The mail about an outage at PortOne stands for those about the records that waited for it.
fn explains(outage: &IncidentView, incident: &IncidentView) -> bool {
    let began_at = outage.history.first().map_or(outage.opened_at, |first| first.at);
    // Clocks are up to a minute apart, and a fault can hold a mail up for a day.
    outage.kind == IncidentKind::PortoneUnreachable
        && matches!(incident.kind, IncidentKind::OutcomeUnknown | IncidentKind::QueueBlocked)
        && outage.resolved_at.is_none_or(|end| incident.opened_at <= end + MINUTE)
        && began_at <= incident.opened_at + DAY
}

fn check_payment(payment: &PaymentView, events: &Events, findings: &mut Findings) {
    let key = &payment.summary.payment_key;
    let paid = events.about("payment.paid", "/paymentKey", key).len();
    let is_paid = payment.summary.paid_at.is_some();
    demand!(findings, "I9 one payment.paid", paid == usize::from(is_paid), "{key} has {paid}");
    for cancel in &payment.cancels {
        let about = events.about("cancel.", "/cancelRequestId", &cancel.cancel_request_id);
        let latest = about.iter().max_by_key(|(_, detail)| detail["version"].as_u64());
        let completions = about.iter().filter(|(kind, _)| *kind == "cancel.completed").count();
        let expected = match cancel.status {
            CancelStatus::Completed => (Some("cancel.completed"), 1),
            CancelStatus::Failed => (Some("cancel.failed"), 0),
            CancelStatus::Pending => continue,
        };
        let is_right = (latest.map(|(kind, _)| *kind), completions) == expected;
        demand!(findings, "I9 a request's last event is its state", is_right, "{}", cancel.reason);
    }
    for outside in &payment.external_cancellations {
        let (id, at) = (&outside.cancellation_id, "/cancellation/cancellationId");
        let count = events.about("payment.cancelled_externally", at, id).len();
        let expected = usize::from(outside.status == CancellationStatus::Succeeded);
        demand!(
            findings,
            "I9 one event for an outside refund",
            count == expected,
            "{id} has {count}"
        );
    }
}

/// Whenever a request was declared failed, nothing that it had sent could refund, then or later.
fn check_failures(world: &World, events: &Events, findings: &mut Findings) {
    for (id, (_, detail)) in events.0.iter().filter(|(_, (kind, _))| *kind == "cancel.failed") {
        let text = |field| detail["data"][field].as_str().expect("a cancel has the field");
        let (failed_at, payment, reason) =
            (world.journal.queued_at[id], text("paymentKey"), text("reason"));
        let earlier = (world.journal.sends.iter()).filter(|sent| {
            sent.payment == payment && sent.body.contains(reason) && sent.at < failed_at
        });
        for sent in earlier {
            let refunded = cancellations_for(&world.portone, payment, reason)
                .any(|it| it.idempotency_key == sent.key);
            let key = &sent.key;
            demand!(findings, "I6 FAILED means not refunded", !refunded, "{key:?} at {failed_at}");
            let has_landed = sent.lands_at <= failed_at;
            demand!(
                findings,
                "R3 FAILED only once every send has landed",
                has_landed,
                "{key:?} at {failed_at}"
            );
        }
    }
}
