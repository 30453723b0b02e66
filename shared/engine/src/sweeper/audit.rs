//! The daily audit: checks each live subscription against PortOne although nothing is due, since
//! no webhook announces a schedule that was revoked in the console.

use futures::{StreamExt, stream};
use hanbeon_contract::responses::SweepReport;
use hanbeon_domain::{
    ids::SubscriptionId,
    subscription::{SubscriptionStatus, Visit},
};

use crate::{
    Deadline, Engine, Result,
    table::{
        Span,
        layout::{Place, Shelf},
    },
};

pub(super) const AUDIT: &str = "audit";
const PAGE_SIZE: usize = 200;
const CONCURRENCY: usize = 32;

impl Engine {
    /// The job's state is its position in the list index.
    pub(super) async fn audit(&self, deadline: Deadline, report: &mut SweepReport) -> Result<()> {
        use SubscriptionStatus::{Active, PastDue, Trialing};
        let job = self.claim_job(AUDIT, self.first_audit(), deadline).await?;
        let Some(mut job) = job else { return Ok(()) };
        let spans = [Active, Trialing, PastDue]
            .map(|status| Span::listed(Shelf::subscriptions(status), None, None));
        let mut is_finished = false;
        while !is_finished && self.may_call(deadline) {
            let (entries, has_more) =
                self.merge(&spans, job.state.as_deref(), false, PAGE_SIZE, deadline).await?;
            let checks = stream::iter(entries).map(|entry| async move {
                self.audit_entry(&entry.key.partition, deadline).await.then_some(entry.position)
            });
            let positions: Vec<_> = checks.buffered(CONCURRENCY).collect().await;
            let is_whole = positions.iter().all(Option::is_some);
            for position in positions.into_iter().map_while(|position| position) {
                job.state = Some(position);
                report.audited += 1;
            }
            is_finished = is_whole && !has_more;
        }
        let mut next_run_at = self.now();
        if is_finished {
            (job.state, next_run_at) = (None, self.today().end);
        }
        report.cut_short |= !is_finished;
        job.release(next_run_at, self.changes(deadline)).await
    }

    pub(super) fn first_audit(&self) -> super::Job<Option<String>> {
        self.due_tomorrow(None)
    }

    /// Returns whether there was time for it. One that fails waits for the next day's audit.
    async fn audit_entry(&self, partition: &str, deadline: Deadline) -> bool {
        if !self.may_call(deadline) {
            return false;
        }
        if let Some(Place::Subscription(id)) = Place::parse(partition)
            && let Err(error) = self.audit_subscription(&id, deadline).await
        {
            tracing::warn!(subscriptionId = %id, %error, "a subscription could not be audited");
            self.report_if_unreadable(&error, deadline).await;
        }
        true
    }

    /// The repair is the ordinary `advance`. A record that is due is left to its lane.
    async fn audit_subscription(&self, id: &SubscriptionId, deadline: Deadline) -> Result<()> {
        let mut stored = self.load_subscription(id, deadline).await?;
        let (before, now) = (stored.record.clone(), self.now());
        if stored.is_due(now) || before.open_charge(now).is_some() {
            return Ok(());
        }
        let mut visit = Visit { is_audit: true, ..Visit::default() };
        self.advance_subscription(&mut stored, &mut visit, None, deadline).await?;
        self.update_subscription(&mut stored, deadline, |subscription, context| {
            subscription.report_audit(&before, &visit, context.now);
            Ok(())
        })
        .await
    }
}
