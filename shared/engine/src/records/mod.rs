//! A payment or a subscription is one partition, read with one query and decided as a whole.
//!
//! Every commit rewrites the head at the version it read, which puts all changes to the record
//! in one order. The head also seals the other rows' versions: a query can show half of a
//! commit, and the seal then does not match, so what is decided on is always a snapshot.

mod payment;
mod subscription;

use std::collections::{BTreeMap, BTreeSet};

use hanbeon_domain::{
    ids::IncidentId,
    incident::Concern,
    policy::{Context, Due},
    text::sha256_hex,
};
use jiff::{SignedDuration, Timestamp};
pub(crate) use payment::refund_in;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Deadline, Engine, Error, Result,
    changes::{Changes, encode},
    ports::Item,
    table::{
        decode,
        layout::{HEAD, Lane, POINTER, Place, Shelf, time_of},
    },
};

/// The incidents that the record has opened and whose causes still hold.
const RAISED: &str = "RAISED";
/// Reading the same mismatch this often in a row is no race.
const MAX_SAME_TEARS: u32 = 8;

pub(crate) trait Record: Clone + PartialEq + Send + Sync {
    fn place(&self) -> Place;

    /// The head and every other row.
    fn parts(&self) -> BTreeMap<String, Part>;

    fn due(&self, now: Timestamp) -> Option<Due>;

    fn concerns(&self, context: &Context) -> Vec<Concern>;

    /// Adds what must commit with the change: events, notices, counters and pointers.
    fn announce(&self, before: Option<&Self>, changes: &mut Changes);
}

#[derive(PartialEq)]
pub(crate) struct Part {
    body: String,
    listing: Option<(Shelf, Timestamp)>,
}

impl Part {
    fn new(value: &impl Serialize, listing: Option<(Shelf, Timestamp)>) -> Self {
        Self { body: encode(value), listing }
    }
}

/// A record as it was read or last written.
#[derive(Debug, Clone)]
pub(crate) struct Stored<R> {
    pub record: R,
    /// By sort key; empty if nothing is stored yet.
    versions: BTreeMap<String, u64>,
    raised: BTreeSet<IncidentId>,
    pub due_at: Option<Timestamp>,
}

impl<R: Record> Stored<R> {
    pub(crate) fn unwritten(record: R) -> Self {
        Self { record, versions: BTreeMap::new(), raised: BTreeSet::new(), due_at: None }
    }

    pub(crate) fn exists(&self) -> bool {
        !self.versions.is_empty()
    }

    pub(crate) fn is_due(&self, now: Timestamp) -> bool {
        self.due_at.is_some_and(|at| at <= now)
    }
}

/// A partition's rows at one moment.
struct Snapshot(Vec<Item>);

impl Snapshot {
    fn item(&self, sort: &str) -> Option<&Item> {
        self.0.iter().find(|item| item.key.sort == sort)
    }

    fn one<T: DeserializeOwned>(&self, sort: &str) -> Result<Option<T>> {
        self.item(sort).map(decode).transpose()
    }

    fn all<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<T>> {
        self.0.iter().filter(|item| item.key.sort.starts_with(prefix)).map(decode).collect()
    }

    fn versions(&self) -> BTreeMap<String, u64> {
        let sealed = self.0.iter().filter(|item| item.key.sort != POINTER);
        sealed.map(|item| (item.key.sort.clone(), item.version)).collect()
    }

    fn is_whole(&self) -> bool {
        let versions = self.versions();
        versions.is_empty()
            || self.item(HEAD).is_some_and(|head| head.seal == Some(seal(&versions)))
    }

    fn holding<R>(&self, record: R) -> Result<Stored<R>> {
        let due = self.item(HEAD).and_then(|head| head.due.as_ref());
        Ok(Stored {
            record,
            versions: self.versions(),
            raised: self.one(RAISED)?.unwrap_or_default(),
            due_at: due.and_then(|due| time_of(&due.position)),
        })
    }
}

fn seal(versions: &BTreeMap<String, u64>) -> String {
    let others: Vec<_> = versions.iter().filter(|(sort, _)| *sort != HEAD).collect();
    sha256_hex(&encode(&others))[..16].to_owned()
}

impl Engine {
    async fn snapshot(&self, place: &Place, deadline: Deadline) -> Result<Snapshot> {
        let partition = place.partition();
        let (mut tries, mut last_tear, mut same_tears) = (self.tries(deadline), None, 0);
        loop {
            let items = self.retrying(deadline, || self.ports.store.partition(&partition)).await?;
            let snapshot = Snapshot(items);
            if snapshot.is_whole() {
                return Ok(snapshot);
            }
            let tear = Some(snapshot.versions());
            same_tears = if tear == last_tear { same_tears + 1 } else { 1 };
            if same_tears == MAX_SAME_TEARS {
                let problem = "its rows do not match its head".to_owned();
                return Err(Error::Unreadable { partition, problem });
            }
            last_tear = tear;
            tries.again().await?;
        }
    }
}

impl Changes<'_> {
    /// Stages `next` in place of `stored`, and returns what is stored once this has committed.
    /// A record that has not changed, and has no new concern, is not written.
    pub(crate) async fn stage<R: Record>(
        &mut self,
        stored: &Stored<R>,
        next: R,
    ) -> Result<Stored<R>> {
        let is_same = |concerns: Vec<Concern>| {
            concerns.into_iter().map(|concern| concern.id).collect::<BTreeSet<_>>() == stored.raised
        };
        if next == stored.record && is_same(next.concerns(&self.context)) {
            return Ok(stored.clone());
        }
        let due = next.due(self.context.now);
        self.rewrite(stored, next, due).await
    }

    /// For a record that is still due after the sweeper's visit: without this, one that cannot
    /// move on would be first in line at every sweep.
    pub(crate) async fn postpone<R: Record>(&mut self, stored: &Stored<R>) -> Result<Stored<R>> {
        let now = self.context.now;
        let due = stored.record.due(now).map(|due| match due {
            Due::Money(at) if at <= now => Due::Money(now + SignedDuration::from_secs(15)),
            Due::Timer(at) if at <= now => Due::Timer(now + SignedDuration::from_mins(5)),
            later => later,
        });
        self.rewrite(stored, stored.record.clone(), due).await
    }

    pub(crate) async fn rewrite<R: Record>(
        &mut self,
        stored: &Stored<R>,
        next: R,
        due: Option<Due>,
    ) -> Result<Stored<R>> {
        let raised = self.follow_concerns(&stored.raised, next.concerns(&self.context)).await?;
        next.announce(stored.exists().then_some(&stored.record), self);

        // Compared as this release encodes them, so that a new field does not rewrite every row.
        let parts = |record: &R, raised: &BTreeSet<IncidentId>| {
            let mut parts = record.parts();
            parts
                .extend((!raised.is_empty()).then(|| (RAISED.to_owned(), Part::new(raised, None))));
            parts
        };
        let (before, mut after) = (parts(&stored.record, &stored.raised), parts(&next, &raised));
        let (place, mut versions) = (next.place(), stored.versions.clone());
        let version = versions.get(HEAD).unwrap_or(&0) + 1;
        for gone in before.keys().filter(|sort| !after.contains_key(*sort)) {
            if let Some(version) = versions.remove(gone) {
                self.delete(place.row(gone), version);
            }
        }
        let head = after.remove(HEAD).expect("every record has a head");
        for (sort, part) in after {
            if !versions.contains_key(&sort) || before.get(&sort) != Some(&part) {
                let previous = versions.insert(sort.clone(), version);
                self.put_part(&place, &sort, previous, part).version = version;
            }
        }
        let head = self.put_part(&place, HEAD, versions.insert(HEAD.to_owned(), version), head);
        head.seal = Some(seal(&versions));
        let due = due.map(|due| match due {
            Due::Money(at) => (Lane::Money, at),
            Due::Timer(at) => (Lane::Timers, at),
        });
        if let Some((lane, at)) = due {
            head.due(lane, at);
        }
        Ok(Stored { record: next, versions, raised, due_at: due.map(|(_, at)| at) })
    }

    fn put_part(
        &mut self,
        place: &Place,
        sort: &str,
        version: Option<u64>,
        part: Part,
    ) -> &mut Item {
        let item = self.put_encoded(place.row(sort), version, part.body);
        if let Some((shelf, at)) = &part.listing {
            item.listed(shelf, *at);
        }
        item
    }
}
