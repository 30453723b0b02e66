use hanbeon_contract::responses::{IncidentView, Page, PaymentSummary, SubscriptionSummary};
use hanbeon_domain::{
    calendar::Period,
    incident::{Incident, IncidentStatus},
    payment::PaymentStatus,
    subscription::SubscriptionStatus,
};

use super::{Paging, TimeRange, unless_unreadable};
use crate::{
    Deadline, Engine, Result,
    ports::IndexEntry,
    table::{
        Span,
        layout::{Place, Shelf},
    },
};

const INCIDENT_STATUSES: [IncidentStatus; 2] = [IncidentStatus::Open, IncidentStatus::Resolved];

/// The shelves of one status, or of all.
fn spans<S: Copy + PartialEq>(
    all: &[S],
    wanted: Option<S>,
    shelf: fn(S) -> Shelf,
    range: TimeRange,
) -> Vec<Span> {
    let statuses = all.iter().filter(|status| wanted.is_none_or(|wanted| wanted == **status));
    statuses.map(|status| range.on(shelf(*status))).collect()
}

impl Engine {
    /// By when they were paid; until then, by when they failed or were first heard of.
    pub async fn payments(
        &self,
        status: Option<PaymentStatus>,
        range: TimeRange,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<PaymentSummary>> {
        use PaymentStatus::{AwaitingPayment, Cancelled, Failed, Paid, PartialCancelled};
        let all = [AwaitingPayment, Paid, PartialCancelled, Cancelled, Failed];
        let spans = spans(&all, status, Shelf::payments, range);
        self.page(&spans, paging, deadline, |entry| async move {
            let Some(Place::Payment(key)) = Place::parse(&entry.key.partition) else {
                return Ok(None);
            };
            let stored = unless_unreadable(self.load_payment(&key, deadline).await)?;
            let row = stored.map(|stored| PaymentSummary::new(&stored.record));
            Ok(row.filter(|row| status.is_none_or(|status| status == row.status)))
        })
        .await
    }

    /// By when they were created.
    pub async fn subscriptions(
        &self,
        status: Option<SubscriptionStatus>,
        range: TimeRange,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<SubscriptionSummary>> {
        use SubscriptionStatus::{Active, Cancelled, Incomplete, PastDue, Trialing};
        let all = [Incomplete, Trialing, Active, PastDue, Cancelled];
        let spans = spans(&all, status, Shelf::subscriptions, range);
        self.page(&spans, paging, deadline, |entry| async move {
            let Some(Place::Subscription(id)) = Place::parse(&entry.key.partition) else {
                return Ok(None);
            };
            let stored = unless_unreadable(self.load_subscription(&id, deadline).await)?;
            let row = stored.map(|stored| SubscriptionSummary::new(&stored.record, self.now()));
            Ok(row.filter(|row| status.is_none_or(|status| status == row.status)))
        })
        .await
    }

    /// By when they were opened.
    pub async fn incidents(
        &self,
        status: Option<IncidentStatus>,
        range: TimeRange,
        paging: &Paging,
        deadline: Deadline,
    ) -> Result<Page<IncidentView>> {
        let spans = spans(&INCIDENT_STATUSES, status, Shelf::incidents, range);
        self.page(&spans, paging, deadline, |entry| async move {
            let row = self.listed_incident(entry, deadline).await?.as_ref().map(IncidentView::from);
            Ok(row.filter(|row| status.is_none_or(|status| status == row.status)))
        })
        .await
    }

    pub(crate) async fn count_critical_incidents(
        &self,
        opened: Period,
        deadline: Deadline,
    ) -> Result<usize> {
        let spans = spans(&INCIDENT_STATUSES, None, Shelf::incidents, opened.into());
        let add =
            |count: &mut usize, incident: Incident| *count += usize::from(incident.is_critical());
        self.fold(&spans, deadline, |entry| self.listed_incident(entry, deadline), 0, add).await
    }

    async fn listed_incident(
        &self,
        entry: IndexEntry,
        deadline: Deadline,
    ) -> Result<Option<Incident>> {
        let row = unless_unreadable(self.read_row(entry.key, deadline).await)?;
        Ok(row.flatten().map(|row| row.value))
    }
}
