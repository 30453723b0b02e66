use std::{sync::Arc, time::Duration};

use anyhow::Result;
use hanbeon_contract::responses::{SweepReport, WebhookReport};
use hanbeon_engine::{
    Engine, Worker,
    ports::{Clock, EventBus},
};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;

use crate::{Sink, TestClock, invocations::Invocations};

/// The sweeper's timeout in the template, less its margin.
pub(crate) const SWEEP_TIME: SignedDuration = SignedDuration::from_secs(51);
/// Far oftener than the deployed minute, since it also stands in for the table's stream.
pub(crate) const SWEEP_PAUSE: Duration = Duration::from_secs(2);

/// So that a thousand timers in an hour cost one sweep.
const SHORTEST_STEP: SignedDuration = SignedDuration::from_hours(1);
/// The daily jobs and open movements have no timer.
const LONGEST_STEP: SignedDuration = SignedDuration::from_hours(24);

/// What the `/dev` routes act on.
pub struct Parts {
    pub clock: Arc<TestClock>,
    pub sink: Sink,
    pub dynamodb_url: String,
    pub table_name: String,
    pub(crate) engine: Arc<Engine>,
    pub(crate) bus: Arc<dyn EventBus>,
    pub(crate) invocations: Arc<Invocations>,
    /// Sweeps run one at a time, so that `POST /dev/sweep` never skips work that another has claimed.
    pub(crate) sweeping: Mutex<()>,
    /// So does the posting of webhooks, or an event would arrive twice for no reason.
    pub(crate) posting: Mutex<()>,
}

impl Parts {
    /// One sweep, with whatever periodic jobs have come due, and then the events' webhooks.
    pub async fn sweep(&self) -> SweepReport {
        self.sweep_without_webhooks().await.with_webhooks(&self.post_webhooks().await)
    }

    pub(crate) async fn post_webhooks(&self) -> WebhookReport {
        let (_alone, engine) = (self.posting.lock().await, self.engine.clone());
        let posts = async move {
            engine.post_due_webhooks(Worker::ALONE, engine.deadline_in(SWEEP_TIME)).await
        };
        let killed = || WebhookReport { cut_short: true, ..WebhookReport::default() };
        self.invocations.clone().run(posts).await.unwrap_or_else(killed)
    }

    pub(crate) async fn sweep_without_webhooks(&self) -> SweepReport {
        let _alone = self.sweeping.lock().await;
        let (engine, bus) = (self.engine.clone(), self.bus.clone());
        let sweep = async move { engine.sweep(&*bus, engine.deadline_in(SWEEP_TIME)).await };
        let killed = || SweepReport { cut_short: true, ..SweepReport::default() };
        self.invocations.clone().run(sweep).await.unwrap_or_else(killed)
    }

    /// Waits briefly for a running sweep, which the jump would put past its deadline.
    pub(crate) async fn advance_between_sweeps(&self, by: SignedDuration) -> Result<Timestamp> {
        let _alone = tokio::time::timeout(SWEEP_PAUSE, self.sweeping.lock()).await;
        self.clock.advance(by)
    }

    /// Moves the clock to the next timer, but not past `until`, and sweeps there.
    pub(crate) async fn step_towards(&self, until: Timestamp) -> Result<Timestamp> {
        let timer = self.engine.next_timer(self.engine.deadline_in(SWEEP_TIME)).await?;
        let now = self.clock.now();
        let wait = timer.map_or(LONGEST_STEP, |at| at.duration_since(now));
        let left = until.duration_since(now).max(SignedDuration::ZERO);
        self.advance_between_sweeps(wait.clamp(SHORTEST_STEP, LONGEST_STEP).min(left)).await?;
        self.sweep().await;
        Ok(self.clock.now())
    }

    /// Kills every request and sweep that is under way, as the death of their processes would.
    pub fn crash(&self) {
        self.invocations.kill_all();
    }
}
