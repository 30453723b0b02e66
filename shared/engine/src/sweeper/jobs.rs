//! Periodic jobs. Each is one row: when it runs next, and where it had got to.

use hanbeon_contract::responses::Health;
use hanbeon_domain::calendar::{Period, day_of};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    audit::AUDIT,
    daily::DAILY,
    reconcile::{PARTLY_CANCELLED, RECENT},
};
use crate::{
    Deadline, Engine, Result,
    changes::Changes,
    ports::Key,
    table::{Outcome, Row, layout::Place},
};

const HEARTBEAT: &str = "sweep";
/// A little under the schedule's minute.
const HEARTBEAT_INTERVAL: SignedDuration = SignedDuration::from_secs(50);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Job<S> {
    next_run_at: Timestamp,
    pub state: S,
}

impl<S> Job<S> {
    pub(crate) fn due_now(state: S, now: Timestamp) -> Self {
        Self { next_run_at: now, state }
    }
}

/// A job that this sweep has to itself until its deadline. If it dies, a later sweep goes on
/// from the state that was last released.
pub(crate) struct Claimed<S> {
    key: Key,
    version: u64,
    pub state: S,
}

impl<S: Serialize> Claimed<S> {
    /// Commits the state with `changes`, unless another sweep has taken the job over.
    pub(crate) async fn release(
        self,
        next_run_at: Timestamp,
        mut changes: Changes<'_>,
    ) -> Result<()> {
        changes.put(self.key, Some(self.version), &Job { next_run_at, state: self.state });
        changes.commit().await.map(drop)
    }
}

impl Engine {
    /// Starts the periodic jobs' clocks, as the first sweep would. For a stack that sweeps only
    /// when asked.
    pub async fn start_jobs(&self, deadline: Deadline) -> Result<()> {
        self.start_job(RECENT, self.first_reconciliation(), deadline).await?;
        self.start_job(PARTLY_CANCELLED, self.first_rereading(), deadline).await?;
        self.start_job(AUDIT, self.first_audit(), deadline).await?;
        self.start_job(DAILY, self.first_daily_report(), deadline).await
    }

    pub async fn health(&self, deadline: Deadline) -> Result<Health> {
        let heartbeat = self.read_job::<Timestamp>(HEARTBEAT, deadline).await?;
        Ok(Health {
            now: self.now(),
            time_zone: self.config.policy.zone.iana_name().unwrap_or("UTC").to_owned(),
            last_sweep_at: heartbeat.map(|row| row.value.state),
            reconciled_until: self.reconciled_until(deadline).await?,
        })
    }

    /// `first` is the job as it begins, on a table that has never run it.
    pub(crate) async fn claim_job<S: Serialize + DeserializeOwned>(
        &self,
        name: &'static str,
        first: Job<S>,
        deadline: Deadline,
    ) -> Result<Option<Claimed<S>>> {
        let row = self.read_job(name, deadline).await?;
        let version = row.as_ref().map(|row| row.version);
        let mut job = row.map_or(first, |row| row.value);
        let is_due = job.next_run_at <= self.now();
        if is_due {
            job.next_run_at = deadline.0;
        } else if version.is_some() {
            return Ok(None);
        }
        let (key, mut changes) = (Place::Job(name).head(), self.changes(deadline));
        let version = changes.put(key.clone(), version, &job).version;
        let is_ours = changes.commit().await? == Outcome::Applied && is_due;
        Ok(is_ours.then_some(Claimed { key, version, state: job.state }))
    }

    pub(super) async fn read_job<S: DeserializeOwned>(
        &self,
        name: &'static str,
        deadline: Deadline,
    ) -> Result<Option<Row<Job<S>>>> {
        self.read_row(Place::Job(name).head(), deadline).await
    }

    pub(super) async fn record_heartbeat(&self, deadline: Deadline) -> Result<()> {
        let (row, now) = (self.read_job::<Timestamp>(HEARTBEAT, deadline).await?, self.now());
        let mut changes = self.changes(deadline);
        if row.as_ref().is_none_or(|row| row.value.next_run_at <= now) {
            let job = Job { next_run_at: now + HEARTBEAT_INTERVAL, state: now };
            changes.put(Place::Job(HEARTBEAT).head(), row.map(|row| row.version), &job);
        }
        changes.commit().await.map(drop)
    }

    pub(super) fn today(&self) -> Period {
        let zone = &self.config.policy.zone;
        Period::of_day(day_of(self.now(), zone), zone).expect("today is far from the end of time")
    }

    /// A job that first runs when the billing time zone's day is over.
    pub(super) fn due_tomorrow<S>(&self, state: S) -> Job<S> {
        Job { next_run_at: self.today().end, state }
    }

    async fn start_job<S: Serialize>(
        &self,
        name: &'static str,
        job: Job<S>,
        deadline: Deadline,
    ) -> Result<()> {
        let mut changes = self.changes(deadline);
        changes.put(Place::Job(name).head(), None, &job);
        changes.commit().await.map(drop)
    }
}
