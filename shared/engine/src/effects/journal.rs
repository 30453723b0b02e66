//! A record's journal entries: how a decision changes a payment's movements, or what a
//! subscription brings in a month.

use hanbeon_domain::{
    journal::{Entry, Movement},
    mrr::Change,
    payment::Payment,
    subscription::Subscription,
};

use crate::{
    stored::{
        Stored,
        journal::{PendingRow, Shard},
        mrr,
    },
    transaction::Transaction,
};

/// Keeps a row far below 400 KB, and a commit to a few actions however much it corrects.
const ENTRIES_A_ROW: usize = 50;

pub(super) fn record(stored: &Stored<Payment>, next: &Payment, transaction: &mut Transaction) {
    let before = stored.record.movements();
    let inherited: &[Movement] = if stored.predates_journal() { &before } else { &[] };
    let mut entries: Vec<_> = inherited.iter().cloned().map(Entry::inherited).collect();
    entries.extend(Entry::between(&before, &next.movements(), stored.next_version()));

    let (shard, now) = (Shard::of(next.key()), transaction.context.now);
    for (part, entries) in entries.chunks(ENTRIES_A_ROW).enumerate() {
        let key = shard.pending_key(now, transaction.token(), part);
        transaction.put::<PendingRow>(key, None, &entries.to_vec());
    }
}

pub(super) fn record_mrr(
    stored: &Stored<Subscription>,
    next: &Subscription,
    transaction: &mut Transaction,
) {
    let mut changes =
        if stored.predates_journal() { stored.record.earlier_mrr_changes() } else { Vec::new() };
    let (from, to) = (stored.record.mrr().filter(|_| stored.exists()), next.mrr());
    let at = transaction.context.now;
    if from != to {
        let (subscription, revision) = (next.id().clone(), stored.next_version());
        changes.push(Change { subscription, revision, number: 0, at, from, to });
    }
    for (part, changes) in changes.chunks(ENTRIES_A_ROW).enumerate() {
        let key = mrr::pending_key(next.id(), at, transaction.token(), part);
        transaction.put::<mrr::PendingRow>(key, None, &changes.to_vec());
    }
}
