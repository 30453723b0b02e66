//! The rows that lead from a customer's id to their subscriptions.

use hanbeon_domain::{ids::SubscriptionId, subscription::Head, text::sha256_hex};

use super::{
    Row,
    keys::{IndexGroup, Partition},
};
use crate::ports::{IndexEntry, Key};

/// A customer's id is the shop's own text, and may be a mail address, so no key holds it.
pub(crate) fn partition(customer: &str) -> String {
    format!("CUSTOMER#{}", sha256_hex(customer))
}

/// Its sort key is the subscription's position in the list index, so the two are paged alike.
/// Neither that nor the customer ever changes.
pub(crate) fn link_key(head: &Head) -> Key {
    Key { partition: partition(&head.customer_id), sort: listing(head).position }
}

pub(crate) fn listing(head: &Head) -> IndexEntry {
    let key = Partition::Subscription(head.id.clone()).head();
    let position = IndexGroup::subscriptions(head.status).entry(&key, head.created_at).position;
    IndexEntry { position, key }
}

stored_value!(LinkRow(SubscriptionId));

impl Row for LinkRow {
    const SCHEMA: u32 = 3;
}
