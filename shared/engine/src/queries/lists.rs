//! Lists of payments, subscriptions and incidents.

use hanbeon_contract::responses::{IncidentView, Page, PaymentSummary, SubscriptionSummary};
use hanbeon_domain::{
    calendar::Period,
    incident::{Incident, IncidentStatus},
    payment::PaymentStatus,
    subscription::SubscriptionStatus,
};

use super::{
    paging::{Paging, TimeRange, fold, page, unless_unreadable},
    unfolded,
};
use crate::{
    error::Result,
    invocation::Invocation,
    ports::IndexEntry,
    records,
    stored::{
        IncidentRow,
        keys::{IndexGroup, Partition},
    },
    table::{self, index::IndexRange},
};

const INCIDENT_STATUSES: [IncidentStatus; 2] = [IncidentStatus::Open, IncidentStatus::Resolved];

pub(crate) async fn payments(
    invocation: Invocation<'_>,
    status: Option<PaymentStatus>,
    range: TimeRange,
    paging: &Paging,
) -> Result<Page<PaymentSummary>> {
    use PaymentStatus::{AwaitingPayment, Cancelled, Failed, Paid, PartialCancelled};
    let all = [AwaitingPayment, Paid, PartialCancelled, Cancelled, Failed];
    let mut ranges = ranges(&all, status, IndexGroup::payments, range);
    if !unfolded::is_backfilled(invocation).await? {
        let earlier =
            [Paid, PartialCancelled, Cancelled].into_iter().zip(IndexGroup::BEFORE_JOURNAL);
        let wanted = earlier.filter(|(of_group, _)| status.is_none_or(|it| it == *of_group));
        ranges.extend(wanted.map(|(_, group)| range.of(group)));
    }
    page(invocation, &ranges, paging, |IndexEntry { key, .. }| async move {
        let Some(Partition::Payment(id)) = Partition::parse(&key.partition) else {
            return Ok(None);
        };
        let read = async {
            Ok(PaymentSummary::new(&records::load_payment(invocation, &id).await?.record))
        };
        let row = unless_unreadable(invocation, &key.partition, read).await?;
        Ok(row.filter(|row| status.is_none_or(|status| status == row.status)))
    })
    .await
}

pub(crate) async fn subscriptions(
    invocation: Invocation<'_>,
    status: Option<SubscriptionStatus>,
    range: TimeRange,
    paging: &Paging,
) -> Result<Page<SubscriptionSummary>> {
    let mut ranges = ranges(&SubscriptionStatus::ALL, status, IndexGroup::subscriptions, range);
    if !unfolded::is_backfilled(invocation).await? {
        let earlier =
            IndexGroup::subscriptions_before_journal(|it| status.is_none_or(|status| status == it));
        ranges.extend(earlier.into_iter().map(|group| range.of(group)));
    }
    page(invocation, &ranges, paging, |IndexEntry { key, .. }| async move {
        let Some(Partition::Subscription(id)) = Partition::parse(&key.partition) else {
            return Ok(None);
        };
        let read = async {
            let stored = records::load_subscription(invocation, &id).await?;
            Ok(SubscriptionSummary::with_policy(
                &stored.record,
                invocation.policy(),
                invocation.now(),
            ))
        };
        let row = unless_unreadable(invocation, &key.partition, read).await?;
        Ok(row.filter(|row| status.is_none_or(|status| status == row.status)))
    })
    .await
}

pub(crate) async fn incidents(
    invocation: Invocation<'_>,
    status: Option<IncidentStatus>,
    range: TimeRange,
    paging: &Paging,
) -> Result<Page<IncidentView>> {
    let ranges = ranges(&INCIDENT_STATUSES, status, IndexGroup::incidents, range);
    page(invocation, &ranges, paging, |entry| async move {
        let row = listed_incident(invocation, entry).await?.as_ref().map(IncidentView::from);
        Ok(row.filter(|row| status.is_none_or(|status| status == row.status)))
    })
    .await
}

pub(crate) async fn count_critical_incidents(
    invocation: Invocation<'_>,
    opened: Period,
) -> Result<usize> {
    let ranges = ranges(&INCIDENT_STATUSES, None, IndexGroup::incidents, opened.into());
    let add = |count: &mut usize, incident: Incident| *count += usize::from(incident.is_critical());
    fold(invocation, &ranges, |entry| listed_incident(invocation, entry), 0, add).await
}

async fn listed_incident(
    invocation: Invocation<'_>,
    entry: IndexEntry,
) -> Result<Option<Incident>> {
    let read = table::read::<IncidentRow>(invocation, &entry.key);
    let row = unless_unreadable(invocation, &entry.key.partition, read).await?;
    Ok(row.flatten().map(|row| row.value))
}

/// The range in the group of the wanted status, or in those of all.
fn ranges<S: Copy + PartialEq>(
    all: &[S],
    wanted: Option<S>,
    group: fn(S) -> IndexGroup,
    range: TimeRange,
) -> Vec<IndexRange> {
    let statuses = all.iter().filter(|status| wanted.is_none_or(|wanted| wanted == **status));
    statuses.map(|status| range.of(group(*status))).collect()
}
