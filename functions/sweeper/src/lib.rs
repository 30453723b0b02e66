//! The sweeper's two triggers. The schedule finishes whatever is due, once a minute. The table's
//! stream sends new messages without that wait. Neither reports a failure to Lambda, since the next
//! sweep is the retry.

use std::{sync::Arc, time::Duration};

use hanbeon_adapters::{Metric, Metrics};
use hanbeon_contract::responses::SweepReport;
use hanbeon_engine::{Deadline, Engine, Worker, ports::EventBus};
use jiff::SignedDuration;
use serde_json::Value;

/// Kept back for the commits that are under way when the deadline comes.
const MARGIN: Duration = Duration::from_secs(4);
/// No Lambda function runs longer.
const LONGEST_RUN: Duration = Duration::from_mins(15);

pub struct Sweeper {
    pub engine: Arc<Engine>,
    pub bus: Arc<dyn EventBus>,
    pub metrics: Metrics,
}

impl Sweeper {
    /// Any event that is not the stream's starts a sweep, so one can be run by hand. It sweeps
    /// everything, unless it names its part as `{"worker": 2, "of": 4}`.
    pub async fn handle(&self, event: &Value, time_left: Duration) -> SweepReport {
        let usable = time_left.saturating_sub(MARGIN).min(LONGEST_RUN);
        let deadline =
            self.engine.deadline_in(SignedDuration::try_from(usable).unwrap_or_default());
        match event["Records"].as_array() {
            Some(records) => self.deliver(records, deadline).await,
            None => match worker_in(event) {
                Some(worker) => self.sweep(worker, deadline).await,
                None => self.refuse(),
            },
        }
    }

    async fn sweep(&self, worker: Worker, deadline: Deadline) -> SweepReport {
        let report = self.engine.sweep_as(worker, self.bus.as_ref(), deadline).await;
        // Last, so that an endpoint which hangs takes only the time that nothing else wanted.
        let report = report.with_webhooks(&self.engine.post_due_webhooks(worker, deadline).await);
        let values = [
            // The others would hide that the periodic jobs have stopped.
            (Metric::Sweeps, worker.is_first().into()),
            (Metric::OldestDueSeconds, report.oldest_due_seconds.try_into().unwrap_or(0)),
            (Metric::Advanced, report.advanced as u64),
            (Metric::Delivered, report.delivered as u64),
            (Metric::Undelivered, report.undelivered as u64),
            (Metric::Errors, report.errors as u64),
        ];
        self.metrics.emit(self.engine.now(), &values);
        tracing::info!(
            %worker,
            advanced = report.advanced,
            reconciled = report.reconciled,
            delivered = report.delivered,
            undelivered = report.undelivered,
            errors = report.errors,
            cutShort = report.cut_short,
            "swept"
        );
        report
    }

    fn refuse(&self) -> SweepReport {
        let most = Worker::MOST;
        tracing::error!(
            "nothing was swept: the event needs whole numbers 1 <= worker <= of <= {most}"
        );
        self.metrics.emit(self.engine.now(), &[(Metric::Errors, 1)]);
        SweepReport { errors: 1, ..SweepReport::default() }
    }

    /// Does not count as a sweep, or a busy stream would hide a schedule that has stopped.
    async fn deliver(&self, records: &[Value], deadline: Deadline) -> SweepReport {
        let keys = records.iter().filter_map(|it| it["dynamodb"]["Keys"]["pk"]["S"].as_str());
        let partitions = keys.map(str::to_owned).collect();
        let delivered = self.engine.deliver_new(partitions, self.bus.as_ref(), deadline).await;
        self.metrics.emit(self.engine.now(), &[(Metric::Delivered, delivered as u64)]);
        SweepReport { delivered, ..SweepReport::default() }
    }
}

fn worker_in(event: &Value) -> Option<Worker> {
    let number = |value: &Value| u8::try_from(value.as_u64()?).ok();
    match (event.get("worker"), event.get("of")) {
        (None, None) => Some(Worker::ALONE),
        (worker, of) => Worker::new(number(worker?)?, number(of?)?),
    }
}
