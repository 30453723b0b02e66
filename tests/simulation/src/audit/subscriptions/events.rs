//! I9: each change of a subscription has one event.

use hanbeon_contract::responses::{InvoiceKind, PeriodKind, SubscriptionSummary};
use hanbeon_domain::subscription::SubscriptionStatus::{self, Cancelled, PastDue, Paused};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Subscriber;
use crate::{
    audit::{Findings, demand},
    timeline::{Moment, has_pause},
    world::World,
};

/// An event that was delivered, once or more.
pub struct Delivered<T> {
    pub id: String,
    pub at: Timestamp,
    pub version: u64,
    pub data: T,
}

/// The events of one type about a subscription, by version.
pub fn delivered<T: DeserializeOwned>(world: &World, kind: &str, id: &str) -> Vec<Delivered<T>> {
    let of_kind = world.journal.events.iter().filter(|event| event.detail_type == kind);
    let details = of_kind.map(|it| serde_json::from_str(&it.detail).expect("an event is JSON"));
    let own = details.filter(|detail: &Value| detail["data"]["subscriptionId"] == id);
    let mut events: Vec<_> = own
        .map(|mut detail| Delivered {
            id: take(&mut detail, "eventId"),
            at: take(&mut detail, "occurredAt"),
            version: take(&mut detail, "version"),
            data: take(&mut detail, "data"),
        })
        .collect();
    events.sort_by(|one, other| (one.version, &one.id).cmp(&(other.version, &other.id)));
    events.dedup_by(|one, other| one.id == other.id);
    events
}

fn take<T: DeserializeOwned>(detail: &mut Value, field: &str) -> T {
    serde_json::from_value(detail[field].take()).expect("an event has the field")
}

impl Subscriber<'_> {
    pub(super) fn check_events(&self, findings: &mut Findings) {
        let id = &self.summary.subscription_id;
        let count = |kind| self.count_events(kind);
        let paid = |kinds: &[PeriodKind]| self.paid().filter(|it| kinds.contains(&it.kind)).count();
        let ends_pause = |pair: &&[Moment]| {
            has_pause(&pair[0].summary)
                && self.paid_at(&pair[1]).iter().any(|it| it.kind == InvoiceKind::Renewal)
        };
        let resumptions = self.timeline.windows(2).filter(ends_pause).count();
        let (recovered, endings) = (count("recovered"), self.times_it_became(Cancelled));
        let is_past_due = usize::from(self.summary.status == PastDue);
        let sign_ups = paid(&[PeriodKind::Initial]);
        let restarts = self
            .count_commits(|before, after| before.status == Cancelled && after.status != Cancelled);
        let is_complete = count("renewed") + recovered + resumptions
            == paid(&[PeriodKind::Renewal, PeriodKind::Recovery])
            && (sign_ups..=1 + restarts).contains(&count("activated"))
            && count("plan_changed") >= paid(&[PeriodKind::Upgrade])
            && count("cancelled") == endings
            && count("paused") == self.times_it_became(Paused)
            && count("resumed") >= resumptions
            && (recovered + is_past_due..=recovered + is_past_due + endings)
                .contains(&count("past_due"));
        demand!(findings, "I9 one event for each change of a subscription", is_complete, "{id}");
    }

    pub(super) fn count_events(&self, kind: &str) -> usize {
        let kind = format!("subscription.{kind}");
        delivered::<Value>(self.world, &kind, &self.summary.subscription_id).len()
    }

    pub(super) fn count_commits(
        &self,
        is_it: impl Fn(&SubscriptionSummary, &SubscriptionSummary) -> bool,
    ) -> usize {
        self.timeline.windows(2).filter(|pair| is_it(&pair[0].summary, &pair[1].summary)).count()
    }

    /// Without a timeline there is no pause or restart, so the last status tells.
    fn times_it_became(&self, status: SubscriptionStatus) -> usize {
        let first = self.timeline.first().map_or(self.summary, |moment| &moment.summary);
        usize::from(first.status == status)
            + self.count_commits(|before, after| before.status != status && after.status == status)
    }
}
