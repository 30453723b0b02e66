//! The sign that the sweeper runs.

use hanbeon_contract::responses::Health;
use jiff::SignedDuration;

use super::reconcile::reconciled_until;
use crate::{
    delivery::webhooks,
    error::Result,
    invocation::Invocation,
    jobs,
    stored::{HEARTBEAT_JOB, Job},
};

/// A little under the schedule's minute.
const INTERVAL: SignedDuration = SignedDuration::from_secs(50);

pub(super) async fn record(invocation: Invocation<'_>) -> Result<()> {
    let now = invocation.now();
    jobs::put_if_due(invocation, &HEARTBEAT_JOB, Job { next_run_at: now + INTERVAL, state: now })
        .await
}

pub(crate) async fn health(invocation: Invocation<'_>) -> Result<Health> {
    Ok(Health {
        last_sweep_at: jobs::state(invocation, &HEARTBEAT_JOB).await?,
        reconciled_until: reconciled_until(invocation).await?,
        event_webhook: webhooks::health(invocation).await?,
        now: invocation.now(),
        time_zone: invocation.policy().zone.iana_name().unwrap_or("UTC").to_owned(),
    })
}
