//! The `Idempotency-Key`s of credits and extras. Each that has taken effect is a row, for ever.

use hanbeon_domain::{
    ids::SubscriptionId,
    subscription::{Command, Effect, EntryKey},
};

use crate::{
    error::Result,
    invocation::Invocation,
    stored::{Entry, EntryRow, keys::entry_key},
    table,
    transaction::Transaction,
};

/// Call it after reading the subscription. The row is written only with the head, so if it is
/// absent now, any commit that writes it makes the caller's fail.
pub(super) async fn find_repeat(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
    command: &Command,
) -> Result<Option<Effect>> {
    let (key, digest) = match command {
        Command::GrantCredit(credit) => (&credit.key, credit.digest()),
        Command::AddExtra(extra) => (&extra.key, extra.digest()),
        _ => return Ok(None),
    };
    match table::read::<EntryRow>(invocation, &entry_key(id, key)).await? {
        Some(row) if row.value.digest != digest => Err(EntryKey::reused().into()),
        row => Ok(row.map(|row| Effect { is_repeat: true, charge: row.value.charge })),
    }
}

/// An extra's row follows from the record instead, since one that is declined must leave none.
pub(super) fn stage_credit(transaction: &mut Transaction, id: &SubscriptionId, command: &Command) {
    if let Command::GrantCredit(credit) = command {
        let entry = Entry { digest: credit.digest(), charge: None };
        transaction.put::<EntryRow>(entry_key(id, &credit.key), None, &entry);
    }
}
