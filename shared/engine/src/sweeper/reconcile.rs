//! I7: pages through PortOne's payments, which is how one is found whose webhooks were all lost.

use futures::{StreamExt, TryStreamExt, stream};
use hanbeon_contract::responses::SweepReport;
use hanbeon_domain::{
    attempt::LANDING_TIME,
    calendar::Period,
    gateway::{ErrorKind, PaymentBooks},
    ids::PaymentKey,
    incident::Concern,
};
use jiff::{SignedDuration, Timestamp};

use crate::{
    containment,
    error::Result,
    gateway, incidents, ingest,
    invocation::Invocation,
    jobs,
    ports::{PaymentPage, PaymentSearch, UnreadablePayment},
    records,
    stored::{Job, Pass, RECONCILE_JOB, REREAD_JOB, Reconciliation, keys::Partition},
    transaction::Transaction,
};

const INTERVAL: SignedDuration = SignedDuration::from_mins(15);

/// Longer than PortOne's list may lag.
const OVERLAP: SignedDuration = LANDING_TIME.saturating_add(SignedDuration::from_mins(5));

/// A new stack does not announce older payments than this as paid, unasked.
const FIRST_LOOK_BACK: SignedDuration = SignedDuration::from_hours(24);
const REFUNDABLE_FOR: SignedDuration = SignedDuration::from_hours(400 * 24);
const PAGE_SIZE: u32 = 100;
const SYNCS_AT_ONCE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// Every payment whose status has changed since the last pass.
    Recent,
    /// PortOne does not promise that a second partial cancel moves a payment's status time. So once
    /// a day, every partly cancelled payment that a card can still refund is read again.
    PartlyCancelled,
}

pub(super) async fn run(invocation: Invocation<'_>, report: &mut SweepReport) -> Result<()> {
    run_pass(invocation, Scope::Recent, report).await?;
    run_pass(invocation, Scope::PartlyCancelled, report).await
}

pub(super) fn first_run(invocation: Invocation) -> Job<Reconciliation> {
    let now = invocation.now();
    let state = Reconciliation { done_until: Some(now - FIRST_LOOK_BACK), rest: None };
    Job { next_run_at: now, state }
}

pub(super) fn first_reread(invocation: Invocation) -> Job<Reconciliation> {
    let state = Reconciliation { done_until: None, rest: None };
    Job { next_run_at: invocation.today().end, state }
}

pub(super) async fn reconciled_until(invocation: Invocation<'_>) -> Result<Option<Timestamp>> {
    Ok(jobs::state(invocation, &RECONCILE_JOB).await?.and_then(|state| state.done_until))
}

async fn run_pass(
    invocation: Invocation<'_>,
    scope: Scope,
    report: &mut SweepReport,
) -> Result<()> {
    if !invocation.has_time_to_call() {
        return Ok(());
    }
    let (name, first) = match scope {
        Scope::Recent => (&RECONCILE_JOB, first_run(invocation)),
        Scope::PartlyCancelled => (&REREAD_JOB, first_reread(invocation)),
    };
    let Some(mut job) = jobs::claim(invocation, name, first).await? else { return Ok(()) };
    let now = invocation.now();
    let (start, page) = match (job.state.rest, job.state.done_until, scope) {
        (Some(rest), ..) => (rest.changed.start, rest.page),
        (None, Some(done_until), Scope::Recent) => (done_until - OVERLAP, 0),
        (None, ..) => (now - REFUNDABLE_FOR, 0),
    };
    // A second ahead, in case PortOne's range leaves its own end out.
    let end = now + SignedDuration::from_secs(1);
    let mut pass = Pass { changed: Period { start, end }, page };
    let is_finished = read_pages(invocation, scope, &mut pass, &mut report.reconciled).await;
    report.cut_short |= is_finished == Ok(false);

    let mut next_run_at = now;
    job.state.rest = Some(pass);
    if is_finished == Ok(true) {
        job.state = Reconciliation { done_until: Some(end), rest: None };
        next_run_at = if scope == Scope::Recent { now + INTERVAL } else { invocation.today().end };
    }
    jobs::release(Transaction::new(invocation), job, next_run_at).await?;
    is_finished.map(drop)
}

/// Returns whether the pass is finished. `pass` moves only past pages that are stored.
async fn read_pages(
    invocation: Invocation<'_>,
    scope: Scope,
    pass: &mut Pass,
    read: &mut usize,
) -> Result<bool> {
    let only_partly_cancelled = scope == Scope::PartlyCancelled;
    while gateway::wait_for_turn(invocation).await {
        let Pass { changed, page } = *pass;
        let search = PaymentSearch { changed, only_partly_cancelled, page, size: PAGE_SIZE };
        let page = match gateway::call(invocation, invocation.ports.gateway.payments(&search)).await
        {
            Err(error) if error.kind == ErrorKind::Throttled => continue,
            page => page?,
        };
        let PaymentPage { payments, unreadable, full } = page;
        let next = next_page(*pass, &payments);
        *read += payments.len();
        let at_once = gateway::at_once(invocation, SYNCS_AT_ONCE);
        let syncs = stream::iter(payments).map(|books| sync_listed(invocation, scope, books));
        syncs.buffer_unordered(at_once).try_collect::<()>().await?;
        let lookups = stream::iter(unreadable).map(|item| sync_unreadable(invocation, item));
        lookups.buffer_unordered(at_once).try_collect::<()>().await?;
        if !full {
            return Ok(true);
        }
        *pass = next;
    }
    Ok(false)
}

/// Moves the range's start rather than the page number where it can: a payment that changes
/// meanwhile shifts every later page, and PortOne serves no more than 60,000 by number.
fn next_page(pass: Pass, payments: &[PaymentBooks]) -> Pass {
    let last = payments.iter().map(|books| books.status_changed_at).max();
    match last.map(|last| last - SignedDuration::from_millis(1)) {
        Some(start) if start > pass.changed.start => {
            Pass { changed: Period { start, ..pass.changed }, page: 0 }
        }
        _ => Pass { page: pass.page + 1, ..pass },
    }
}

async fn sync_listed(invocation: Invocation<'_>, scope: Scope, books: PaymentBooks) -> Result<()> {
    let key = books.key.clone();
    now_or_later(invocation, &key, async {
        let stored = records::load_payment(invocation, &key).await?;
        if scope == Scope::PartlyCancelled && !stored.exists() {
            return Ok(());
        }
        ingest::listed_payment(invocation, stored, books).await
    })
    .await
}

/// A lookup of that payment alone may still be understood.
async fn sync_unreadable(invocation: Invocation<'_>, item: UnreadablePayment) -> Result<()> {
    let Some(key) = item.key else {
        let concern = Concern::unreadable_from_portone("list of payments", &item.problem);
        incidents::report(invocation, concern).await;
        return Ok(());
    };
    now_or_later(invocation, &key, ingest::sync_by_key(invocation, &key)).await
}

async fn now_or_later(
    invocation: Invocation<'_>,
    key: &PaymentKey,
    sync: impl Future<Output = Result<()>>,
) -> Result<()> {
    let partition = Partition::Payment(key.clone()).key();
    let Err(error) = containment::isolate(invocation, &partition, sync).await else {
        return Ok(());
    };
    tracing::warn!(paymentKey = %key, %error, "a payment could not be reconciled");
    jobs::retry_later(invocation, Partition::Resync(key.clone())).await
}
