//! Incidents and background work.

use hanbeon_contract::responses::{Health, IncidentView, SweepReport, WebhookReport};
use hanbeon_domain::{
    history::{Author, Remark},
    ids::IncidentId,
};

use super::Engine;
use crate::{
    delivery,
    error::Result,
    incidents,
    invocation::Deadline,
    ports::EventBus,
    sweeper::{self, Worker},
};

impl Engine {
    pub async fn resolve_incident(
        &self,
        id: &IncidentId,
        note: &str,
        author: &Author,
        deadline: Deadline,
    ) -> Result<IncidentView> {
        incidents::resolve(
            self.until(deadline).with_remark(Remark { note: Some(note), author }),
            id,
        )
        .await
    }

    pub async fn sweep(&self, bus: &dyn EventBus, deadline: Deadline) -> SweepReport {
        self.sweep_as(Worker::ALONE, bus, deadline).await
    }

    /// One worker's part of a sweep.
    pub async fn sweep_as(
        &self,
        worker: Worker,
        bus: &dyn EventBus,
        deadline: Deadline,
    ) -> SweepReport {
        sweeper::sweep(self.until(deadline), worker, bus).await
    }

    /// Delivers the outbox rows that the table's stream names by partition key, and returns how
    /// many went out.
    pub async fn deliver_new(
        &self,
        partitions: Vec<String>,
        bus: &dyn EventBus,
        deadline: Deadline,
    ) -> usize {
        delivery::deliver_new(self.until(deadline), &partitions, bus).await
    }

    /// Posts this worker's part of the events that are due at the shop's URL. It is no part of a
    /// sweep, which must not wait for that URL.
    pub async fn post_due_webhooks(&self, worker: Worker, deadline: Deadline) -> WebhookReport {
        delivery::webhooks::post_due(self.until(deadline), |shard| worker.has_shard(shard)).await
    }

    /// Posts every event that waits for the shop's URL, due or not.
    pub async fn redeliver_events(
        &self,
        author: &Author,
        deadline: Deadline,
    ) -> Result<WebhookReport> {
        delivery::webhooks::redeliver(self.until(deadline).by(author)).await
    }

    /// Starts the periodic jobs' clocks, for a stack that sweeps only when asked.
    pub async fn start_jobs(&self, deadline: Deadline) -> Result<()> {
        sweeper::start_jobs(self.until(deadline)).await
    }

    pub async fn health(&self, deadline: Deadline) -> Result<Health> {
        sweeper::health(self.until(deadline)).await
    }
}
