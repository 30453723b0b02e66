//! Checking a subscription against PortOne although nothing is due. No webhook announces a schedule
//! that was revoked in PortOne's console, so only this finds one.

use hanbeon_contract::responses::SubscriptionView;
use hanbeon_domain::{
    ids::{ScheduleId, SubscriptionId},
    policy::Due,
    subscription::{Subscription, Visit},
};
use jiff::{SignedDuration, Timestamp};

use super::{advance::advance, commands::view};
use crate::{error::Result, invocation::Invocation, records, stored::Stored};

const NEXT_SWEEP: SignedDuration = SignedDuration::from_mins(1);

/// A renewal that PortOne is to charge later.
pub(crate) struct Booking {
    pub schedule: ScheduleId,
    pub time_to_pay: Timestamp,
}

/// What PortOne's list has shown of a subscription's [`Booking`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Schedule {
    /// So it has paid nothing, and needs no lookup.
    SeenWaiting,
    Unconfirmed,
}

impl Booking {
    pub(crate) fn ahead(invocation: Invocation, stored: &Stored<Subscription>) -> Option<Self> {
        let charge = stored.record.booking()?;
        let time_to_pay = charge.time_to_pay.filter(|&time| time > invocation.now())?;
        Some(Self { schedule: charge.schedule.clone()?, time_to_pay })
    }
}

/// An operator's sync: the same check now, whatever is open.
pub(crate) async fn sync(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
) -> Result<SubscriptionView> {
    let mut stored = records::load_subscription(invocation, id).await?;
    let visit = check(invocation, &mut stored, Schedule::Unconfirmed).await?;
    require_complete(invocation, visit)?;
    records::update(invocation, &mut stored, |subscription, context| {
        subscription.head.history.record_sync(context.now, invocation.remark());
        Ok(())
    })
    .await?;
    Ok(view(invocation, &stored.record))
}

/// The nightly check. A record that is due, or has an unfinished charge, is left to the sweeper's lanes.
pub(crate) async fn audit(
    invocation: Invocation<'_>,
    mut stored: Stored<Subscription>,
    schedule: Schedule,
) -> Result<()> {
    let (before, now) = (stored.record.clone(), invocation.now());
    // A sweep that ran out of time between a renewal and its booking has put that off by seconds.
    let is_put_off =
        matches!(before.due(now), Some(Due::Money(_))) && stored.is_due(now + NEXT_SWEEP);
    let is_unfinished = before.charges.iter().any(|charge| charge.is_unfinished(now));
    if stored.is_due(now) || is_put_off || is_unfinished {
        return Ok(());
    }
    let visit = check(invocation, &mut stored, schedule).await?;
    records::update(invocation, &mut stored, |subscription, context| {
        subscription.report_audit(&before, &visit, context.now);
        Ok(())
    })
    .await?;
    require_complete(invocation, visit)
}

/// Any repair is the ordinary `advance`.
async fn check(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
    schedule: Schedule,
) -> Result<Visit> {
    let mut visit = Visit { is_audit: true, ..Visit::default() };
    if schedule == Schedule::SeenWaiting {
        visit.asked.extend(stored.record.booking().map(|charge| charge.number));
    }
    advance(invocation, stored, &mut visit, None).await?;
    Ok(visit)
}

/// A check that could not ask PortOne all that it wanted to has not been made.
fn require_complete(invocation: Invocation, visit: Visit) -> Result<()> {
    match visit.failed_lookup {
        Some(error) => Err(error.into()),
        None => invocation.require_time_to_call(),
    }
}
