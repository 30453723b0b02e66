//! The nightly audit: checks each live subscription against PortOne.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use hanbeon_contract::responses::SweepReport;
use hanbeon_domain::{
    ids::SubscriptionId,
    subscription::{
        Subscription,
        SubscriptionStatus::{self, Active, PastDue, Paused, Trialing},
    },
};

use super::schedules::WaitingSchedules;
use crate::{
    containment,
    error::Result,
    gateway,
    invocation::Invocation,
    jobs,
    ports::{IndexEntry, Item, MAX_BATCH},
    records,
    stored::{
        AUDIT_JOB, Job, Stored,
        keys::{IndexGroup, Lane, Partition},
    },
    subscriptions::{self, Booking, Schedule},
    table::{
        self,
        index::{self, IndexRange, Order},
    },
    transaction::Transaction,
};

const LIVE: [SubscriptionStatus; 4] = [Active, Trialing, PastDue, Paused];
const PAGE_SIZE: usize = MAX_BATCH;
const CHECKS_AT_ONCE: usize = 32;

/// Starts the job's state during the first pass.
const BY_TIMER_MARK: &str = "TIMERS#";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    /// In the order of their timers, which is near that of PortOne's list of schedules. So each
    /// sweep needs only its own stretch of that list.
    ByTimer,
    /// Those that have no timer, which may be the very thing that is wrong with them.
    Others,
}

struct Cursor {
    pass: Pass,
    after: Option<String>,
}

/// What becomes of one entry of the index.
enum Check {
    Ready(Box<Stored<Subscription>>, Schedule),
    Made,
    NotNeeded,
    /// It failed, and has a due row of its own.
    Deferred,
    NoTime,
}

impl Cursor {
    fn from_state(state: Option<&str>) -> Self {
        let state = state.unwrap_or(BY_TIMER_MARK);
        let (pass, after) = match state.strip_prefix(BY_TIMER_MARK) {
            Some(after) => (Pass::ByTimer, after),
            None => (Pass::Others, state),
        };
        Self { pass, after: (!after.is_empty()).then(|| after.to_owned()) }
    }

    fn into_state(self) -> String {
        let mark = if self.pass == Pass::ByTimer { BY_TIMER_MARK } else { "" };
        format!("{mark}{}", self.after.unwrap_or_default())
    }

    fn ranges(&self) -> Vec<IndexRange> {
        match self.pass {
            Pass::ByTimer => vec![IndexRange::due(Lane::Timers, None)],
            Pass::Others => {
                IndexGroup::subscriptions_in(&LIVE).into_iter().map(IndexRange::all_of).collect()
            }
        }
    }
}

pub(super) fn first_run(invocation: Invocation) -> Job<Option<String>> {
    Job { next_run_at: invocation.today().end, state: None }
}

pub(super) async fn run(invocation: Invocation<'_>, report: &mut SweepReport) -> Result<()> {
    let job = jobs::claim(invocation, &AUDIT_JOB, first_run(invocation)).await?;
    let Some(mut job) = job else { return Ok(()) };
    let mut cursor = Cursor::from_state(job.state.as_deref());
    let is_finished = check_pages(invocation, &mut cursor, &mut report.audited).await?;
    report.cut_short |= !is_finished;
    job.state = (!is_finished).then(|| cursor.into_state());
    let next_run_at = if is_finished { invocation.today().end } else { invocation.now() };
    jobs::release(Transaction::new(invocation), job, next_run_at).await
}

/// Returns whether both passes are finished.
async fn check_pages(
    invocation: Invocation<'_>,
    cursor: &mut Cursor,
    audited: &mut usize,
) -> Result<bool> {
    // However slow the list is, the first page keeps time for its lookups, so each sweep gets on.
    let mut waiting = WaitingSchedules::new(invocation.with_share_of_time(50));
    while invocation.has_time_to_call() {
        let (ranges, after) = (cursor.ranges(), cursor.after.as_deref());
        let page = index::page(invocation, &ranges, after, Order::OldestFirst, PAGE_SIZE).await?;
        let checks = check_page(invocation, cursor.pass, &page.entries, &mut waiting).await?;
        waiting.invocation = invocation;
        let (mut made, mut deferred) = (0, 0);
        for (entry, check) in page.entries.into_iter().zip(checks) {
            match check {
                Check::NoTime | Check::Ready(..) => return Ok(false),
                Check::Made => (made, *audited) = (made + 1, *audited + 1),
                Check::Deferred => deferred += 1,
                Check::NotNeeded => {}
            }
            cursor.after = Some(entry.position);
        }
        match (page.has_more, cursor.pass) {
            (false, Pass::ByTimer) => *cursor = Cursor { pass: Pass::Others, after: None },
            (false, Pass::Others) => return Ok(true),
            // PortOne is most likely down, and the rest can wait for a sweep.
            (true, _) if made == 0 && deferred > 0 => break,
            (true, _) => {}
        }
    }
    Ok(false)
}

async fn check_page(
    invocation: Invocation<'_>,
    pass: Pass,
    entries: &[IndexEntry],
    waiting: &mut WaitingSchedules<'_>,
) -> Result<Vec<Check>> {
    let loads = stream::iter(subscriptions_of(invocation, pass, entries).await?);
    let loads = loads.map(|id| load(invocation, id)).buffered(CHECKS_AT_ONCE);
    let mut checks: Vec<Check> = loads.try_collect().await?;

    let mut booked = Vec::new();
    for check in &mut checks {
        if let Check::Ready(stored, schedule) = check {
            booked.extend(Booking::ahead(invocation, stored).map(|booking| (booking, schedule)));
        }
    }
    booked.sort_by_key(|(booking, _)| booking.time_to_pay);
    for (booking, schedule) in booked {
        if waiting.confirm(&booking).await {
            *schedule = Schedule::SeenWaiting;
        }
    }

    let checks = stream::iter(checks).map(|check| make(invocation, check));
    checks.buffered(gateway::at_once(invocation, CHECKS_AT_ONCE)).try_collect().await
}

/// For each entry, its subscription if this pass is to check it.
async fn subscriptions_of(
    invocation: Invocation<'_>,
    pass: Pass,
    entries: &[IndexEntry],
) -> Result<Vec<Option<SubscriptionId>>> {
    let mut checked = BTreeSet::new();
    if pass == Pass::Others && !entries.is_empty() {
        let keys: BTreeSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
        let timers: Vec<_> = IndexGroup::from(Lane::Timers).shards().collect();
        let has_timer =
            |head: &Item| head.due.as_ref().is_some_and(|it| timers.contains(&it.group));
        let heads = table::read_items(invocation, &Vec::from_iter(keys)).await?;
        checked.extend(heads.into_iter().flatten().filter(has_timer).map(|head| head.key));
    }
    let id = |entry: &IndexEntry| match Partition::parse(&entry.key.partition) {
        Some(Partition::Subscription(id)) if !checked.contains(&entry.key) => Some(id),
        _ => None,
    };
    Ok(entries.iter().map(id).collect())
}

async fn load(invocation: Invocation<'_>, id: Option<SubscriptionId>) -> Result<Check> {
    let Some(id) = id else { return Ok(Check::NotNeeded) };
    now_or_later(invocation, &id, async {
        let stored = records::load_subscription(invocation, &id).await?;
        if !LIVE.contains(&stored.record.head.status) {
            return Ok(Check::NotNeeded);
        }
        Ok(Check::Ready(Box::new(stored), Schedule::Unconfirmed))
    })
    .await
}

async fn make(invocation: Invocation<'_>, check: Check) -> Result<Check> {
    let Check::Ready(stored, schedule) = check else { return Ok(check) };
    if !gateway::wait_for_turn(invocation).await {
        return Ok(Check::NoTime);
    }
    let id = stored.record.id().clone();
    now_or_later(invocation, &id, async {
        subscriptions::audit(invocation, *stored, schedule).await.map(|()| Check::Made)
    })
    .await
}

async fn now_or_later(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
    step: impl Future<Output = Result<Check>>,
) -> Result<Check> {
    let partition = Partition::Subscription(id.clone()).key();
    let error = match containment::isolate(invocation, &partition, step).await {
        Ok(check) => return Ok(check),
        Err(error) => error,
    };
    tracing::warn!(subscriptionId = %id, %error, "a subscription could not be audited");
    jobs::retry_later(invocation, Partition::Reaudit(id.clone())).await?;
    Ok(Check::Deferred)
}
