//! A payment's journal entries: the difference between its movements before and after a decision.

use hanbeon_domain::{
    journal::{Entry, Movement},
    payment::Payment,
};

use crate::{
    stored::{
        Stored,
        journal::{PendingRow, Shard},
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
