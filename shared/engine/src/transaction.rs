//! Building and committing writes. A change of state and the messages that announce it are
//! collected in one transaction, and are written together or not at all (I9).

use std::sync::atomic::{AtomicBool, Ordering};

use futures::{StreamExt, TryStreamExt, stream};
use hanbeon_domain::{incident::Incident, policy::Context};
use jiff::Timestamp;

use crate::{
    emergency::{self, MovedMoney},
    error::Result,
    invocation::Invocation,
    ports::{Commit, CommitError, Item, Key, MAX_SEPARATE_WRITES, StoreError, Write},
    retry::{Try, retry},
    stored::{
        self, Body, Row,
        keys::{IndexGroup, Lane},
    },
    table,
};

const BATCHES_AT_ONCE: usize = 4;

pub(crate) struct Transaction<'a> {
    pub invocation: Invocation<'a>,
    /// The time and the randomness of the decision that this commits.
    pub context: Context<'a>,
    commit: Commit,
    ceilings: Vec<(Key, i64)>,
    /// Counters whose additions go to another, and that other.
    stand_ins: Vec<(Key, Key)>,
    /// Logged once they are stored.
    pub opened_incidents: Vec<Incident>,
    /// Reported directly if it cannot be stored.
    pub moved_money: Vec<MovedMoney>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub(crate) enum Outcome {
    Applied,
    /// The keys whose conditions did not hold. Read again and decide again.
    Rejected(Vec<Key>),
    /// It overlapped another transaction, and has a choice of counters. Choose again.
    Conflict,
}

/// Builds a transaction and commits it, starting over whenever another writer came first.
pub(crate) async fn run<'a, T, F>(
    invocation: Invocation<'a>,
    build: impl Fn(Transaction<'a>) -> F,
) -> Result<T>
where
    F: Future<Output = Result<(Transaction<'a>, T)>>,
{
    let build = &build;
    retry(invocation, (), |()| async move {
        let (transaction, value) = build(Transaction::new(invocation)).await?;
        Ok(match transaction.commit().await? {
            Outcome::Applied => Try::Done(value),
            Outcome::Rejected(_) | Outcome::Conflict => Try::Again(()),
        })
    })
    .await
}

/// As [`run`], but it gives way to whoever has written the row `own` since it was read.
pub(crate) async fn run_unless_taken<'a, F>(
    invocation: Invocation<'a>,
    own: &Key,
    build: impl Fn(Transaction<'a>) -> F,
) -> Result<()>
where
    F: Future<Output = Result<Transaction<'a>>>,
{
    let build = &build;
    retry(invocation, (), |()| async move {
        Ok(match build(Transaction::new(invocation)).await?.commit().await? {
            Outcome::Rejected(keys) if !keys.contains(own) => Try::Again(()),
            _ => Try::Done(()),
        })
    })
    .await
}

impl<'a> Transaction<'a> {
    pub(crate) fn new(invocation: Invocation<'a>) -> Self {
        let context = invocation.context();
        Self {
            invocation,
            context,
            commit: Commit { token: format!("{:032x}", context.entropy), writes: Vec::new() },
            ceilings: Vec::new(),
            stand_ins: Vec::new(),
            opened_incidents: Vec::new(),
            moved_money: Vec::new(),
        }
    }

    pub(crate) fn token(&self) -> &str {
        &self.commit.token
    }

    /// Writes the row over `version`, or as a new one.
    pub(crate) fn put<R: Row>(
        &mut self,
        key: Key,
        version: Option<u64>,
        value: &R::Value,
    ) -> &mut Item {
        self.put_body(key, version, stored::encode::<R>(value))
    }

    pub(crate) fn put_body(&mut self, key: Key, version: Option<u64>, body: Body) -> &mut Item {
        let item = Item {
            key,
            version: version.unwrap_or(0) + 1,
            schema: body.schema,
            token: self.commit.token.clone(),
            seal: None,
            body: body.json,
            due: None,
            list: None,
        };
        match self.commit.writes.push_mut(Write::Put { item, expect: version.into() }) {
            Write::Put { item, .. } => item,
            _ => unreachable!("a put was just pushed"),
        }
    }

    pub(crate) fn delete(&mut self, key: Key, version: u64) {
        self.commit.writes.push(Write::Delete { key, expect: Some(version).into() });
    }

    /// Makes the commit depend on the row being at `version`, or absent.
    pub(crate) fn require_version(&mut self, key: Key, version: Option<u64>) {
        self.commit.writes.push(Write::Check { key, expect: version.into() });
    }

    pub(crate) fn add(&mut self, counter: Key, amount: i64) {
        self.commit.writes.push(Write::Add { key: counter, amount, ceiling: None });
    }

    /// Makes the commit fail if it takes this counter above `limit`.
    pub(crate) fn require_at_most(&mut self, counter: Key, limit: i64) {
        self.ceilings.push((counter, limit));
    }

    /// What the commit adds to `counter` goes to `chosen`, which may be the same. A conflict then
    /// ends the commit, so that the choice can be made again.
    pub(crate) fn count_on(&mut self, counter: Key, chosen: Key) {
        self.stand_ins.push((counter, chosen));
    }

    /// With nothing to write, it makes no call. After an error it may still have been applied;
    /// every flow is safe either way, since whatever it stored has a due time.
    pub(crate) async fn commit(mut self) -> Result<Outcome> {
        if self.commit.writes.is_empty() {
            return Ok(Outcome::Applied);
        }
        self.place_additions();
        let outcome = self.send().await;
        match &outcome {
            Ok(Outcome::Applied) => self.opened_incidents.iter().for_each(log_opened),
            Ok(Outcome::Rejected(_) | Outcome::Conflict) => {}
            Err(error) => {
                for moved in &self.moved_money {
                    emergency::report(self.invocation, moved, error).await;
                }
            }
        }
        outcome
    }

    /// For a write that may as well be lost to another writer, who has then done the same job.
    pub(crate) async fn commit_or_yield(self) -> Result<()> {
        self.commit().await.map(drop)
    }

    /// In no transaction and with no conditions, for writes that can be repeated without harm.
    pub(crate) async fn write_each(self) -> Result<()> {
        let (invocation, Commit { token, writes }) = (self.invocation, self.commit);
        let batches = writes.chunks(MAX_SEPARATE_WRITES);
        let batches: Vec<_> = batches
            .map(|writes| Commit { token: token.clone(), writes: writes.to_vec() })
            .collect();
        let writes = stream::iter(batches).map(|batch| async move {
            table::call(invocation, || invocation.ports.store.write_each(&batch)).await
        });
        writes.buffer_unordered(BATCHES_AT_ONCE).try_collect().await
    }

    fn place_additions(&mut self) {
        for write in &mut self.commit.writes {
            let Write::Add { key, amount: amount @ 1.., ceiling } = write else { continue };
            if let Some((_, chosen)) = self.stand_ins.iter().find(|(counter, _)| counter == key) {
                key.clone_from(chosen);
            }
            if let Some((_, limit)) = self.ceilings.iter().find(|(counter, _)| counter == key) {
                // A request reopened in the same commit is let past the limit (R5).
                *ceiling = Some(*limit.max(amount));
            }
        }
    }

    async fn send(&self) -> Result<Outcome> {
        let (store, commit) = (&self.invocation.ports.store, &self.commit);
        // A try that may have been applied must be repeated as it is, to learn whether it was.
        let can_choose_again = AtomicBool::new(!self.stand_ins.is_empty());
        table::call(self.invocation, || async {
            let is_free_to_choose = can_choose_again.swap(false, Ordering::Relaxed);
            let failed = match store.commit(commit).await {
                Ok(()) => return Ok(Outcome::Applied),
                Err(CommitError::Store(StoreError::Busy(_))) if is_free_to_choose => {
                    return Ok(Outcome::Conflict);
                }
                Err(CommitError::Store(error)) => return Err(error),
                Err(CommitError::Rejected(failed)) => failed,
            };
            // An earlier try of this commit was applied, and its reply was lost.
            if failed.iter().any(|it| it.found_token.as_ref() == Some(&commit.token)) {
                return Ok(Outcome::Applied);
            }
            let writes = failed.iter().filter_map(|it| commit.writes.get(it.write));
            Ok(Outcome::Rejected(writes.map(|write| write.key().clone()).collect()))
        })
        .await
    }
}

impl Item {
    pub(crate) fn due(&mut self, lane: Lane, at: Timestamp) -> &mut Self {
        self.due = Some(IndexGroup::from(lane).entry(&self.key, at));
        self
    }

    pub(crate) fn listed(&mut self, listing: Option<(IndexGroup, Timestamp)>) -> &mut Self {
        self.list = listing.map(|(group, at)| group.entry(&self.key, at));
        self
    }
}

fn log_opened(incident: &Incident) {
    let (id, kind) = (&incident.concern.id, incident.concern.kind.name());
    if incident.is_critical() {
        tracing::error!(incidentId = %id, kind, "[CRITICAL] {}", incident.concern.detail);
    } else {
        tracing::warn!(incidentId = %id, kind, "an incident was opened");
    }
}
