//! A record is a payment or a subscription: one partition, read with one query and decided whole.
//!
//! Every commit rewrites the head row at the version that it read, which puts all changes to the
//! record in one order. The head also holds a seal, a digest of the other rows' versions. A query
//! can show half of a commit; the seal then does not match, and the record is read again.

use std::collections::{BTreeMap, BTreeSet};

use hanbeon_domain::{ids::IncidentId, text::sha256_hex};
use jiff::Timestamp;

use super::{
    Body, Damage, Row, decode, encode,
    journal::JOURNALLED_SINCE_SCHEMA,
    keys::{HEAD, IndexGroup, POINTER, Partition, RAISED, time_of},
};
use crate::{
    error::{Error, Result},
    ports::Item,
};

pub(crate) trait Record: Clone + PartialEq + Send + Sync {
    type Id: Clone + Send + Sync;

    /// One of its rows, borrowed, so that only those that have changed are encoded.
    type Part<'a>: PartialEq + Into<RowContent>
    where
        Self: 'a;

    fn record_id(&self) -> &Self::Id;
    fn partition(id: &Self::Id) -> Partition;

    /// By sort key. One of them is the head.
    fn parts(&self) -> BTreeMap<String, Self::Part<'_>>;

    /// Also checks the rows against each other.
    fn from_rows(id: &Self::Id, rows: &RecordRows) -> Result<Option<Self>>;
}

/// What a row is written with.
pub(crate) struct RowContent {
    pub body: Body,
    /// Its place in the list index.
    pub listing: Option<(IndexGroup, Timestamp)>,
}

impl RowContent {
    pub(super) fn unlisted<R: Row>(value: &R::Value) -> Self {
        Self { body: encode::<R>(value), listing: None }
    }

    pub(crate) fn raised(incidents: &BTreeSet<IncidentId>) -> Self {
        Self::unlisted::<RaisedRow>(incidents)
    }
}

stored_value!(RaisedRow(BTreeSet<IncidentId>));

impl Row for RaisedRow {
    const SCHEMA: u32 = 1;
}

/// A record as it was read or last written.
#[derive(Debug, Clone)]
pub(crate) struct Stored<R> {
    pub record: R,
    /// By sort key; empty if nothing is stored yet.
    pub versions: BTreeMap<String, u64>,
    /// The incidents that it has opened, and whose causes still held at its last commit.
    pub raised: BTreeSet<IncidentId>,
    pub due_at: Option<Timestamp>,
    /// Of its head; `None` if nothing is stored yet.
    pub schema: Option<u32>,
}

impl<R> Stored<R> {
    /// An earlier release stored it, so none of its entries is in the journal.
    pub(crate) fn predates_journal(&self) -> bool {
        self.schema.is_some_and(|schema| schema < JOURNALLED_SINCE_SCHEMA)
    }

    pub(crate) fn unwritten(record: R) -> Self {
        let (versions, raised) = (BTreeMap::new(), BTreeSet::new());
        Self { record, versions, raised, due_at: None, schema: None }
    }

    pub(crate) fn exists(&self) -> bool {
        !self.versions.is_empty()
    }

    /// Of the rows that its next commit writes.
    pub(crate) fn next_version(&self) -> u64 {
        self.versions.get(HEAD).unwrap_or(&0) + 1
    }

    pub(crate) fn is_due(&self, now: Timestamp) -> bool {
        self.due_at.is_some_and(|at| at <= now)
    }
}

/// What one query of a record's partition returned.
pub(crate) struct RecordRows {
    pub partition: String,
    pub items: Vec<Item>,
}

impl RecordRows {
    pub(crate) fn versions(&self) -> BTreeMap<String, u64> {
        let sealed = self.items.iter().filter(|item| item.key.sort != POINTER);
        sealed.map(|item| (item.key.sort.clone(), item.version)).collect()
    }

    pub(crate) fn matches_seal(&self) -> bool {
        let versions = self.versions();
        versions.is_empty()
            || self.item(HEAD).is_some_and(|head| head.seal == Some(seal(&versions)))
    }

    pub(crate) fn decode<R: Record>(&self, id: &R::Id) -> Result<Option<Stored<R>>> {
        let Some(record) = R::from_rows(id, self)? else { return Ok(None) };
        let due = self.item(HEAD).and_then(|head| head.due.as_ref());
        Ok(Some(Stored {
            record,
            versions: self.versions(),
            raised: self.one::<RaisedRow>(RAISED)?.unwrap_or_default(),
            due_at: due.and_then(|due| time_of(&due.position)),
            schema: self.item(HEAD).map(|head| head.schema),
        }))
    }

    pub(crate) fn unreadable(&self, problem: Damage) -> Error {
        Error::Unreadable { partition: self.partition.clone(), problem: problem.to_owned() }
    }

    pub(super) fn one<R: Row>(&self, sort: &str) -> Result<Option<R::Value>> {
        self.item(sort).map(decode::<R>).transpose()
    }

    pub(super) fn all<R: Row>(&self, prefix: &str) -> Result<Vec<R::Value>> {
        let items = self.items.iter().filter(|item| item.key.sort.starts_with(prefix));
        items.map(decode::<R>).collect()
    }

    fn item(&self, sort: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.key.sort == sort)
    }
}

pub(crate) fn seal(versions: &BTreeMap<String, u64>) -> String {
    let others: Vec<_> = versions.iter().filter(|(sort, _)| *sort != HEAD).collect();
    let others = serde_json::to_string(&others).expect("these are strings and numbers");
    sha256_hex(&others)[..16].to_owned()
}
