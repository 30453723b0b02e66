//! Failed cancel requests that nobody has withdrawn, of every payment.

use hanbeon_contract::responses::{CancelView, Page};
use hanbeon_domain::{
    ids::MerchantId,
    payment::{Cancel, Payment},
};

use super::paging::{Paging, Source, TimeRange, fold, page_with, unless_unreadable};
use crate::{
    error::Result,
    invocation::Invocation,
    jobs,
    ports::{IndexEntry, Key},
    records,
    stored::{
        ArchivedCancelRow, LIST_FAILURES_JOB,
        keys::{CANCEL, IndexGroup, Partition},
    },
    table::{self, index::IndexRange},
};

/// By when they failed.
pub(crate) async fn failed_cancels(
    invocation: Invocation<'_>,
    range: TimeRange,
    merchant: Option<&MerchantId>,
    paging: &Paging,
) -> Result<Page<CancelView>> {
    let is_indexed =
        jobs::state(invocation, &LIST_FAILURES_JOB).await?.is_some_and(|it| it.is_done);
    let unindexed =
        if is_indexed { Vec::new() } else { search_payments(invocation, range).await? };
    let ranges = [range.of(IndexGroup::FAILED_CANCELS)];
    let source = Source { unindexed: &unindexed, ..Source::of(&ranges) };
    page_with(invocation, source, paging, |entry| async move {
        let read = listed_failure(invocation, &entry);
        let view = unless_unreadable(invocation, &entry.key.partition, read).await?.flatten();
        Ok(view.filter(|view| merchant.is_none_or(|merchant| concerns(view, merchant))))
    })
    .await
}

fn concerns(view: &CancelView, merchant: &MerchantId) -> bool {
    let sellers = view.allocations.iter().map(|share| &share.merchant_id);
    sellers.chain([&view.merchant_id]).any(|it| it == merchant.as_str())
}

/// Until the sweeper has indexed the failures of schema 1, they are found in the payments themselves.
async fn search_payments(invocation: Invocation<'_>, range: TimeRange) -> Result<Vec<IndexEntry>> {
    let failures_of = |IndexEntry { key, .. }| async move {
        let Some(Partition::Payment(id)) = Partition::parse(&key.partition) else {
            return Ok(Vec::new());
        };
        let read = records::load_payment(invocation, &id);
        let stored = unless_unreadable(invocation, &key.partition, read).await?;
        let cancels = stored.iter().flat_map(|stored| &stored.record.cancels);
        let in_range = cancels.filter(|it| it.failed_at().is_some_and(|at| range.contains(at)));
        let row = |it: &Cancel| Partition::Payment(id.clone()).row(format!("{CANCEL}{}", it.gate));
        Ok(in_range.filter_map(|cancel| entry_of(cancel, row(cancel))).collect())
    };
    let payments = Vec::from_iter(IndexGroup::paid_payments().into_iter().map(IndexRange::all_of));
    fold(invocation, &payments, failures_of, Vec::new(), Vec::push).await
}

async fn listed_failure(
    invocation: Invocation<'_>,
    entry: &IndexEntry,
) -> Result<Option<CancelView>> {
    let payment = match Partition::parse(&entry.key.partition) {
        Some(Partition::Payment(key)) => records::load_payment(invocation, &key).await?.record,
        Some(Partition::ArchivedCancel(_)) => {
            let row = table::read::<ArchivedCancelRow>(invocation, &entry.key).await?;
            let Some(archived) = row.map(|row| row.value) else { return Ok(None) };
            let payment = records::load_payment(invocation, &archived.payment).await?.record;
            Payment { cancels: vec![archived.cancel], ..payment }
        }
        _ => return Ok(None),
    };
    let gate = entry.key.sort.strip_prefix(CANCEL);
    let cancel = payment.cancels.iter().find(|it| gate.is_none_or(|gate| it.gate == gate));
    // A request that has failed again since has a later entry, and is listed there.
    let cancel =
        cancel.filter(|cancel| entry_of(cancel, entry.key.clone()).as_ref() == Some(entry));
    Ok(cancel.map(|cancel| CancelView::new(&payment, cancel, invocation.now())))
}

fn entry_of(cancel: &Cancel, key: Key) -> Option<IndexEntry> {
    let position = IndexGroup::FAILED_CANCELS.entry(&key, cancel.unattended_failure_at()?).position;
    Some(IndexEntry { position, key })
}
