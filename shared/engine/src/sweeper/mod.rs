//! I8: the sweeper finishes what is due. Its cost follows the work that is due and not the size
//! of the table, and sweeps may overlap.

mod audit;
mod backfill;
mod daily_report;
mod fold;
mod heartbeat;
mod lanes;
mod outage;
mod reconcile;
mod renewals;
mod retries;
mod schedules;
mod worker;

use hanbeon_contract::responses::SweepReport;
pub(crate) use heartbeat::health;
use outage::Suspicion;
pub use worker::Worker;

use crate::{
    containment,
    delivery::alerts,
    error::Result,
    invocation::Invocation,
    jobs,
    ports::EventBus,
    stored::{
        AUDIT_JOB, DAILY_REPORT_JOB, LIST_FAILURES_JOB, RECONCILE_JOB, REREAD_JOB,
        keys::{Lane, Partition},
    },
    subscriptions,
};

/// Money first. Each part gets a share of the time that is left, so that an outage at PortOne
/// cannot keep its own alert from going out.
pub(crate) async fn sweep(
    invocation: Invocation<'_>,
    worker: Worker,
    bus: &dyn EventBus,
) -> SweepReport {
    let pace = invocation.config.sweep_calls_per_second.map(|ceiling| worker.pace(ceiling));
    let invocation = Invocation { pace: pace.as_ref(), ..invocation };
    let (mut report, mut jobs) = (SweepReport::default(), Jobs { invocation, errors: 0 });
    let share = |percent| invocation.with_share_of_time(percent);

    lanes::sweep(share(60), worker, Lane::Money, bus, &mut report).await;
    lanes::sweep(share(60), worker, Lane::Timers, bus, &mut report).await;
    if worker.is_first() {
        run_checks(&mut jobs, &mut report).await;
    }
    lanes::sweep(invocation, worker, Lane::Outbox, bus, &mut report).await;
    if worker.is_first() {
        if worker != Worker::ALONE {
            jobs.run("neglected", lanes::note_neglected(invocation, &mut report)).await;
        }
        run_upkeep(&mut jobs).await;
    }
    report.errors += jobs.errors;
    report
}

/// The jobs that can have something to say, which the same sweep then delivers.
async fn run_checks(jobs: &mut Jobs<'_>, report: &mut SweepReport) {
    let invocation = jobs.invocation;
    let share = |percent| invocation.with_share_of_time(percent);
    let reconciled = jobs.run("reconcile", reconcile::run(share(60), report)).await;
    let suspicion = reconciled.map_or(Suspicion::ReconciliationFailed, |()| Suspicion::None);
    jobs.run("outage", outage::check(share(50), suspicion)).await;
    jobs.run("renewals", renewals::check(share(50))).await;
    jobs.run("audit", audit::run(share(50), report)).await;
    jobs.run("daily-report", daily_report::run(share(50))).await;
    report.alerted = jobs.run("alerts", alerts::send_due(share(70))).await.unwrap_or(0);
}

/// The jobs that nothing waits for.
async fn run_upkeep(jobs: &mut Jobs<'_>) {
    let invocation = jobs.invocation;
    let share = |percent| invocation.with_share_of_time(percent);
    jobs.run("journal-backfill", backfill::journal::run(share(40))).await;
    jobs.run("fold", fold::run(share(80))).await;
    jobs.run("list-failed-cancels", backfill::failures::run(share(50))).await;
    jobs.run("list-plans", subscriptions::plans::list_released(share(50))).await;
    jobs.run("sweep", heartbeat::record(invocation)).await;
}

/// Starts the periodic jobs' clocks, as the first sweep would.
pub(crate) async fn start_jobs(invocation: Invocation<'_>) -> Result<()> {
    jobs::start(invocation, &RECONCILE_JOB, reconcile::first_run(invocation)).await?;
    jobs::start(invocation, &REREAD_JOB, reconcile::first_reread(invocation)).await?;
    jobs::start(invocation, &AUDIT_JOB, audit::first_run(invocation)).await?;
    jobs::start(invocation, &LIST_FAILURES_JOB, backfill::failures::first_run(invocation)).await?;
    jobs::start(invocation, &DAILY_REPORT_JOB, daily_report::first_run(invocation)).await
}

/// A job that fails or panics is logged and counted, and the sweep goes on.
struct Jobs<'a> {
    invocation: Invocation<'a>,
    errors: usize,
}

impl Jobs<'_> {
    async fn run<T>(
        &mut self,
        name: &'static str,
        job: impl Future<Output = Result<T>>,
    ) -> Option<T> {
        let partition = Partition::Job(name).key();
        let result = containment::isolate(self.invocation, &partition, job).await;
        if let Err(error) = &result {
            tracing::error!(%error, job = name, "part of a sweep failed");
            self.errors += 1;
        }
        result.ok()
    }
}
