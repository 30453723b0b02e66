//! I8: the sweeper finishes what is due. Its cost follows the work that is due and not the size
//! of the table, sweeps may overlap, and one bad record never holds up another.

mod audit;
mod daily;
mod jobs;
mod reconcile;

use std::{future::ready, sync::Mutex};

use futures::StreamExt;
use hanbeon_contract::responses::SweepReport;
use hanbeon_domain::{
    ids::{PaymentKey, SubscriptionId},
    subscription::Visit,
};
use jiff::SignedDuration;
pub(crate) use jobs::Job;
use tracing::Instrument;

use crate::{
    Deadline, Engine, Error, Result,
    messages::DELIVERIES_AT_ONCE,
    ports::{EventBus, IndexEntry, Key},
    records::{Record, Stored},
    table::{
        Span,
        layout::{Lane, Place, SCHEMA, time_of},
    },
};

/// Records in hand at once. Each mostly waits for PortOne.
const CONCURRENCY: usize = 96;
const BAD_RECORD_PAUSE: SignedDuration = SignedDuration::from_mins(10);

impl Engine {
    /// Money first; each part leaves time for those after it, so that an outage at PortOne cannot
    /// keep its own alert from going out.
    pub async fn sweep(&self, bus: &dyn EventBus, deadline: Deadline) -> SweepReport {
        let mut report = SweepReport::default();
        let share = |percent| deadline.share(percent, self.now());
        self.sweep_lane(Lane::Money, bus, share(60), &mut report).await;
        self.sweep_lane(Lane::Timers, bus, share(60), &mut report).await;
        count(self.reconcile(share(60), &mut report).await, &mut report);
        count(self.audit(share(50), &mut report).await, &mut report);
        count(self.report_daily(share(50)).await, &mut report);
        count(self.recheck_credentials(share(50)).await, &mut report);
        report.alerted = count(self.mail_alerts(share(70)).await, &mut report);
        self.sweep_lane(Lane::Outbox, bus, deadline, &mut report).await;
        count(self.record_heartbeat(deadline).await, &mut report);
        report
    }

    async fn sweep_lane(
        &self,
        lane: Lane,
        bus: &dyn EventBus,
        deadline: Deadline,
        report: &mut SweepReport,
    ) {
        let (now, report) = (self.now(), Mutex::new(report));
        let note = |change: &dyn Fn(&mut SweepReport)| {
            change(&mut report.lock().expect("no holder of the report panics"));
        };
        let may_go_on = || match lane {
            Lane::Money | Lane::Timers => self.may_call(deadline),
            Lane::Outbox | Lane::Alerts => self.now() < deadline.0,
        };
        let visit = |entry: Result<IndexEntry>| async {
            let since = entry.as_ref().ok().and_then(|entry| time_of(&entry.position));
            let late = now.duration_since(since.unwrap_or(now)).as_secs();
            let visited = match entry {
                Ok(entry) => self.visit(&entry.key, lane, bus, deadline).await,
                Err(error) => Err(error),
            };
            note(&|report| match &visited {
                Ok(false) => {}
                done => {
                    let done = count(done.clone(), report);
                    *if lane == Lane::Outbox {
                        &mut report.delivered
                    } else {
                        &mut report.advanced
                    } += usize::from(done);
                    report.oldest_due_seconds = report.oldest_due_seconds.max(late);
                }
            });
        };
        let entries = self.stream(&[Span::due(lane, Some(now))], deadline).take_while(|_| {
            let goes_on = may_go_on();
            note(&|report| report.cut_short |= !goes_on);
            ready(goes_on)
        });
        let at_once = if lane == Lane::Outbox { DELIVERIES_AT_ONCE } else { CONCURRENCY };
        entries.for_each_concurrent(at_once, visit).await;
    }

    /// The index only nominates: returns whether a consistent read found the record due.
    async fn visit(
        &self,
        key: &Key,
        lane: Lane,
        bus: &dyn EventBus,
        deadline: Deadline,
    ) -> Result<bool> {
        let visited = match Place::parse(&key.partition) {
            Some(Place::Payment(key)) => {
                let span = tracing::info_span!("payment", paymentKey = %key);
                self.visit_payment(&key, deadline).instrument(span).await
            }
            Some(Place::Subscription(id)) => {
                let span = tracing::info_span!("subscription", subscriptionId = %id);
                self.visit_subscription(&id, deadline).instrument(span).await
            }
            Some(Place::Resync(key)) => self.resync(&key, deadline).await,
            Some(Place::Message(id)) => self.deliver(&id, bus, deadline).await,
            _ => Err(Error::Unreadable {
                partition: key.partition.clone(),
                problem: "this release knows no such kind of record".to_owned(),
            }),
        };
        if let Err(error @ Error::Unreadable { .. }) = &visited {
            self.report_if_unreadable(error, deadline).await;
            self.set_aside(key, lane, deadline).await?;
        }
        visited
    }

    async fn visit_payment(&self, key: &PaymentKey, deadline: Deadline) -> Result<bool> {
        let mut stored = self.load_payment(key, deadline).await?;
        if !stored.is_due(self.now()) {
            return Ok(false);
        }
        match self.look_up(key, deadline).await {
            Ok(lookup) => self.follow_up(&mut stored, lookup, deadline).await?,
            Err(_) if self.may_call(deadline) => {
                self.advance_payment(&mut stored, None, deadline).await?
            }
            Err(_) => {}
        }
        self.come_back_later(&stored, deadline).await
    }

    async fn visit_subscription(&self, id: &SubscriptionId, deadline: Deadline) -> Result<bool> {
        let mut stored = self.load_subscription(id, deadline).await?;
        if !stored.is_due(self.now()) {
            return Ok(false);
        }
        self.advance_subscription(&mut stored, &mut Visit::default(), None, deadline).await?;
        self.come_back_later(&stored, deadline).await
    }

    /// Whoever wins a race with this has set a due time of its own.
    async fn come_back_later(
        &self,
        stored: &Stored<impl Record>,
        deadline: Deadline,
    ) -> Result<bool> {
        if stored.is_due(self.now()) {
            let mut changes = self.changes(deadline);
            changes.postpone(stored).await?;
            let _ = changes.commit().await?;
        }
        Ok(true)
    }

    /// Moves a damaged record's due time and nothing else. A newer release's row is left alone.
    async fn set_aside(&self, key: &Key, lane: Lane, deadline: Deadline) -> Result<()> {
        let item = self.read_items(std::slice::from_ref(key), deadline).await?.pop().flatten();
        let Some(item) = item.filter(|item| item.schema <= SCHEMA) else { return Ok(()) };
        let mut changes = self.changes(deadline);
        let retry_at = changes.context.now + BAD_RECORD_PAUSE;
        let aside = changes.put_encoded(item.key, Some(item.version), item.body);
        (aside.schema, aside.seal, aside.list) = (item.schema, item.seal, item.list);
        aside.due(lane, retry_at);
        changes.commit().await.map(drop)
    }
}

/// An error is logged and counted, and the sweep goes on.
fn count<T: Default>(result: Result<T>, report: &mut SweepReport) -> T {
    result.unwrap_or_else(|error| {
        tracing::error!(%error, "part of a sweep failed");
        report.errors += 1;
        T::default()
    })
}
