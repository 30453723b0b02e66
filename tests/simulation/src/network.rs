//! The engine's ports, over a network that loses, delays and crashes as the world decides.

use std::sync::Arc;

use async_trait::async_trait;
use hanbeon_engine::ports::{
    Clock, Commit, CommitError, DeliveryError, Entropy, Event, EventBus, IndexEntry, IndexQuery,
    Item, Key, Mail, Mailer, RowQuery, Store, StoreError, Write,
};
use hanbeon_portone::{Method, Reply, Request, Transport, TransportError};
use jiff::{SignedDuration, Timestamp};
use portone_sim::{Begun, Operation};

use crate::{
    audit,
    damage::Damage,
    dice::MINUTE,
    executor::{self, current_task, sleep, spawn},
    faults::{Fault, Port},
    journal::SentRequest,
    panics,
    table::Table,
    world::{SharedWorld, World},
};

/// One process's view of the world.
#[derive(Clone)]
pub struct Network {
    pub world: SharedWorld,
    pub skew: SignedDuration,
}

impl Network {
    async fn call<T: Send + 'static>(
        &self,
        port: Port,
        name: impl Fn() -> String,
        effect: impl FnOnce(&mut World) -> T + Send + 'static,
    ) -> Result<T, Fault> {
        let fault = self.world.lock().fault(port, name);
        self.make_call(port, fault, effect).await
    }

    async fn make_call<T: Send + 'static>(
        &self,
        port: Port,
        fault: Option<Fault>,
        effect: impl FnOnce(&mut World) -> T + Send + 'static,
    ) -> Result<T, Fault> {
        use Fault::*;
        if let Some(late @ (Late(delay) | Outstanding(delay))) = fault {
            let world = self.world.clone();
            spawn(async move {
                sleep(delay).await;
                world.lock().trace(|| "a late call lands".to_owned());
                effect(&mut world.lock());
            });
            return Err(late);
        }
        let (world, outbound) = (self.world.clone(), self.latency(port));
        if let Some(fault @ (Fail | Busy | Unauthorized | Outage(_) | CrashBefore)) = fault {
            outbound.await;
            if fault == CrashBefore {
                executor::crash().await;
            }
            return Err(fault);
        }
        let arrival = async move {
            outbound.await;
            effect(&mut world.lock())
        };
        let output = match port {
            // Once it has left, neither a stall nor a crash of its sender holds it up.
            Port::Movement => executor::launch(arrival).await.expect("the network does not crash"),
            _ => arrival.await,
        };
        match fault {
            Some(LoseReply) => return Err(LoseReply),
            Some(CrashAfter) => executor::crash().await,
            Some(SlowReply(delay)) => sleep(delay).await,
            Some(Stall(duration)) => executor::stall(duration).await,
            _ => self.latency(port).await,
        }
        Ok(output)
    }

    /// A torn read: the rows after some point are read later than those before it.
    fn tear(&self, items: &mut Vec<Item>, read_again: impl FnOnce(&Table) -> Vec<Item>) {
        let world = &mut *self.world.lock();
        if !items.is_empty() && world.dice.percent(world.fault_mix.torn_reads) {
            let later = read_again(&world.table);
            if later != *items {
                let cut = items[world.dice.index(items.len())].key.clone();
                items.retain(|item| item.key < cut);
                items.extend(later.into_iter().filter(|item| item.key >= cut));
                world.report.tally.count("fault TornRead");
            }
        }
    }

    /// Stands for a busy merchant's other refunds, which hold its limit's row.
    fn meets_other_refunds(&self, commit: &Commit) -> bool {
        let checks_limit = |write: &Write| matches!(write, Write::Check { key, .. } if key.partition.starts_with("MERCHANT#"));
        let world = &mut *self.world.lock();
        commit.writes.iter().any(checks_limit)
            && world.dice.percent(world.fault_mix.limit_conflicts)
    }

    fn latency(&self, port: Port) -> executor::Sleep {
        let world = &mut *self.world.lock();
        let longest = match port {
            _ if world.calls_are_instant => 0,
            Port::Read | Port::Commit => 15,
            Port::Lookup | Port::Message => 100,
            Port::Movement => 700,
        };
        sleep(world.dice.up_to(SignedDuration::from_millis(longest)))
    }

    /// PortOne has taken the key, and answers long after the sender has stopped waiting.
    async fn hold_outstanding(&self, request: portone_sim::Request, delay: SignedDuration) {
        let begun = self.world.lock().portone.begin(executor::now(), request);
        if let Begun::Running(running) = begun {
            let world = self.world.clone();
            spawn(async move {
                sleep(delay).await;
                let world = &mut *world.lock();
                let reply = world.portone.finish(executor::now(), running);
                note_reply(world, &reply);
            });
        }
        sleep(MINUTE).await;
    }
}

fn note_reply(world: &mut World, reply: &portone_sim::Reply) {
    world.trace(|| format!("  {} {}", reply.status, reply.body));
    audit::after_landing(world);
}

fn store_error(fault: Fault) -> StoreError {
    match fault {
        Fault::Busy => StoreError::Busy(fault.name()),
        _ => StoreError::Unavailable(fault.name()),
    }
}

#[async_trait]
impl Store for Network {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let (name, keys) = (|| format!("get {}", keys[0].partition), keys.to_vec());
        let read = self.call(Port::Read, name, move |world| world.table.get(&keys));
        read.await.map_err(store_error)?
    }

    async fn partition(&self, partition: &str) -> Result<Vec<Item>, StoreError> {
        let (name, owned) = (|| format!("read {partition}"), partition.to_owned());
        let read = self.call(Port::Read, name, move |world| world.table.partition(&owned));
        let mut items = read.await.map_err(store_error)?;
        let damaged = self.world.lock().damaged;
        if damaged
            .is_some_and(|it| it.damage == Damage::Panic && it.record.partition() == partition)
        {
            panics::inject();
        }
        self.tear(&mut items, |table| table.partition(partition));
        Ok(items)
    }

    /// As with an index, a range with nothing in it answers at once, and fails only in outages.
    async fn rows(&self, query: &RowQuery) -> Result<Vec<Item>, StoreError> {
        {
            let world = self.world.lock();
            if world.table.range(query).is_empty() {
                return world.outage_at(Port::Read).map(store_error).map_or(Ok(Vec::new()), Err);
            }
        }
        let (name, owned) =
            (|| format!("read {} from {}", query.partition, query.from), query.clone());
        let read = self.call(Port::Read, name, move |world| world.table.range(&owned));
        let mut items = read.await.map_err(store_error)?;
        if query.limit == usize::MAX {
            self.tear(&mut items, |table| table.range(query));
        }
        Ok(items)
    }

    async fn counters(&self, keys: &[Key]) -> Result<Vec<i64>, StoreError> {
        let (name, keys) = (|| format!("count {}", keys[0].partition), keys.to_vec());
        let read = self.call(Port::Read, name, move |world| world.table.counters(&keys));
        read.await.map_err(store_error)
    }

    /// A batch that fails is applied up to some point.
    async fn write_each(&self, commit: &Commit) -> Result<(), StoreError> {
        let name = || format!("write each of {}", commit.writes[0].key().partition);
        let writes = commit.writes.clone();
        let fault = self.world.lock().fault(Port::Commit, name);
        if let Some(Fault::Fail | Fault::Busy | Fault::CrashBefore) = fault {
            let world = &mut *self.world.lock();
            let applied = world.dice.index(writes.len());
            world.table.write_each(&writes[..applied]);
        }
        let written = self.make_call(Port::Commit, fault, move |world| {
            world.table.write_each(&writes);
            if let Some(signal) = world.on_next_filing.take() {
                signal.send(()).ok();
            }
        });
        written.await.map_err(store_error)
    }

    async fn counter(&self, key: &Key) -> Result<i64, StoreError> {
        let (name, key) = (|| format!("count {}", key.partition), key.clone());
        self.call(Port::Read, name, move |world| world.table.counter(&key))
            .await
            .map_err(store_error)
    }

    async fn commit(&self, commit: &Commit) -> Result<(), CommitError> {
        let name = || format!("commit {}", commit.writes[commit.writes.len() - 1].key().partition);
        if self.meets_other_refunds(commit) {
            return Err(store_error(Fault::Busy).into());
        }
        let (task, commit) = (current_task(), Arc::new(commit.clone()));
        let written = self.call(Port::Commit, name, move |world| world.commit(task, commit));
        written.await.map_err(store_error)?
    }

    /// A sweep asks 64 shards. Those with nothing in them answer at once, and fail only in outages.
    async fn query(&self, query: &IndexQuery) -> Result<Vec<IndexEntry>, StoreError> {
        let entries = {
            let mut world = self.world.lock();
            let entries = world.query(query);
            if entries.is_empty() {
                return world.outage_at(Port::Read).map(store_error).map_or(Ok(entries), Err);
            }
            entries
        };
        let name = || format!("query {}", query.group);
        self.call(Port::Read, name, |_| entries).await.map_err(store_error)
    }
}

#[async_trait]
impl Transport for Network {
    async fn send(&self, request: Request) -> Result<Reply, TransportError> {
        let port = if request.method == Method::Get { Port::Lookup } else { Port::Movement };
        let (request, fault) = {
            let world = &mut *self.world.lock();
            let request = portone_sim::Request {
                method: request.method.as_str().to_owned(),
                path: request.path,
                query: request.query,
                authorization: Some(format!("PortOne {}", world.portone.config().api_secret)),
                idempotency_key: request.idempotency_key,
                body: request.body.unwrap_or_default(),
            };
            let fault = world.fault(port, || {
                let key = request.idempotency_key.as_deref().unwrap_or_default();
                format!("{} {} {key} {}", request.method, request.path, request.body)
            });
            journal_send(world, &request, fault);
            (request, fault)
        };
        if let Some(Fault::Outstanding(delay)) = fault {
            self.hold_outstanding(request, delay).await;
            return Err(TransportError("timed out".to_owned()));
        }
        let answer = self.make_call(port, fault, |world| {
            let reply = world.portone.handle(executor::now(), request);
            note_reply(world, &reply);
            reply
        });
        match answer.await {
            Ok(reply) => Ok(Reply { status: reply.status, body: reply.body.into_bytes() }),
            Err(Fault::Busy) => Ok(Reply { status: 429, body: Vec::new() }),
            Err(Fault::Unauthorized) => {
                Ok(Reply { status: 401, body: br#"{"type":"UNAUTHORIZED"}"#.to_vec() })
            }
            Err(fault) => Err(TransportError(fault.name())),
        }
    }
}

fn journal_send(world: &mut World, request: &portone_sim::Request, fault: Option<Fault>) {
    let (task, at) = (current_task(), executor::now());
    world.journal.portone_callers.insert(task);
    let Some((
        operation @ (Operation::Cancel | Operation::Charge | Operation::CreateSchedule),
        payment,
    )) = request.route()
    else {
        return;
    };
    let sent = SentRequest {
        task,
        at,
        lands_at: at + fault.map(Fault::delay).unwrap_or_default(),
        commits_before: world.journal.commits.len(),
        operation,
        payment,
        key: request.idempotency_key.clone(),
        body: request.body.clone(),
    };
    world.portone.advance(at);
    audit::before_send(world, &sent);
    world.journal.sends.push(sent);
}

#[async_trait]
impl Mailer for Network {
    async fn send(&self, mail: &Mail) -> Result<(), DeliveryError> {
        let (name, mail) = (|| format!("mail {}", mail.subject), mail.clone());
        let sent = self.call(Port::Message, name, |world| world.journal.mails.push(mail));
        sent.await.map_err(|fault| DeliveryError(fault.name()))
    }
}

#[async_trait]
impl EventBus for Network {
    async fn publish(&self, event: &Event) -> Result<(), DeliveryError> {
        let (name, event) = (|| format!("publish {}", event.detail_type), event.clone());
        let sent = self.call(Port::Message, name, |world| world.journal.events.push(event));
        sent.await.map_err(|fault| DeliveryError(fault.name()))
    }
}

#[async_trait]
impl Clock for Network {
    fn now(&self) -> Timestamp {
        executor::now() + self.skew
    }

    async fn sleep(&self, duration: SignedDuration) {
        sleep(duration).await;
    }
}

impl Entropy for Network {
    fn draw(&self) -> u128 {
        let dice = &mut self.world.lock().dice;
        u128::from(dice.bits()) << 64 | u128::from(dice.bits())
    }
}
