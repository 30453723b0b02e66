//! Everything outside the engine: the table, PortOne, the faults, and the journal.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::channel::oneshot;
use hanbeon_engine::ports::{Commit, CommitError, IndexEntry, IndexQuery, Key, Write};
use jiff::Timestamp;
use portone_sim::{Cancellation, Payment, PortOne};

use crate::{
    books::{belongs_to, cancellations_for},
    damage::{self, Damage},
    dice::Dice,
    executor::{self, TaskId},
    faults::{Fault, FaultMix, FaultPoint, Outage, Port},
    journal::{Journal, RefundIntent, Snapshot},
    report::{Report, Violation},
    scenario::{Record, Scenario, order_id, subscriber_id},
    table::{IndexChange, Indexes, Table},
};

/// The partitions that the table's stream is filtered to.
const OUTBOX: &str = "OUTBOX#";

#[derive(Clone)]
pub struct SharedWorld(Arc<Mutex<World>>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tracing {
    Off,
    On,
}

#[derive(Clone, Copy)]
pub struct Damaged {
    pub record: Record,
    pub damage: Damage,
    /// When the record was due, as the damage began.
    pub was_due_at: Option<Timestamp>,
}

pub struct World {
    pub scenario: Arc<Scenario>,
    pub dice: Dice,
    pub fault_mix: FaultMix,
    /// Each with the time when it ends.
    pub outages: Vec<(Timestamp, Outage)>,
    pub fault_point: Option<FaultPoint>,
    /// The calls made in the fault point's window.
    pub window_calls: Vec<String>,
    /// Calls take no time, so that the auditor reads one moment.
    pub calls_are_instant: bool,
    pub portone: PortOne,
    /// How often each order's buyer has corrected their refund account.
    pub account_corrections: Vec<usize>,
    pub damaged: Option<Damaged>,
    pub table: Table,
    /// The indexes as a query sees them, and the changes that have yet to reach them.
    lagging_indexes: Indexes,
    index_backlog: VecDeque<(Timestamp, IndexChange)>,
    /// Outbox rows that the stream has yet to report.
    pub new_messages: Vec<String>,
    /// The earliest due time of a payment, subscription or message.
    pub next_due: Option<Timestamp>,
    /// Tells a waiting accountant that a sweep is folding the journal.
    pub on_next_filing: Option<oneshot::Sender<()>>,
    pub journal: Journal,
    pub report: Report,
    tracing: Tracing,
}

impl SharedWorld {
    pub fn new(scenario: Arc<Scenario>, tracing: Tracing) -> Self {
        let config = portone_sim::Config {
            quirks: scenario.quirks.clone(),
            webhook_format: scenario.webhook_format,
            seed: scenario.seed,
            ..Default::default()
        };
        let mut portone = PortOne::new(config);
        portone.set_profile(scenario.profile);
        Self(Arc::new(Mutex::new(World {
            dice: Dice::new(!scenario.seed),
            fault_mix: FaultMix::default(),
            outages: Vec::new(),
            fault_point: scenario.fault_point.clone(),
            window_calls: Vec::new(),
            calls_are_instant: false,
            portone,
            account_corrections: vec![0; scenario.orders.len()],
            damaged: None,
            table: Table::default(),
            lagging_indexes: Indexes::default(),
            index_backlog: VecDeque::new(),
            new_messages: Vec::new(),
            next_due: None,
            on_next_filing: None,
            journal: Journal::default(),
            report: Report::default(),
            tracing,
            scenario,
        })))
    }

    /// It ignores poisoning, so that the trace of a run that panicked can still be read.
    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl World {
    pub fn trace(&mut self, line: impl FnOnce() -> String) {
        if self.tracing == Tracing::On {
            let (now, task) = (executor::now(), executor::current_task());
            self.report.trace.push(format!("{now:.3} #{task:<4} {}", line()));
        }
    }

    pub fn violate(&mut self, violation: Violation) {
        self.trace(|| format!("VIOLATION {violation}"));
        self.report.violations.push(violation);
    }

    pub fn outage_at(&self, port: Port) -> Option<Fault> {
        let is_on = |(until, outage): &&(Timestamp, Outage)| {
            outage.ports.contains(&port) && executor::now() < *until
        };
        self.outages.iter().find(is_on).map(|(_, outage)| outage.fault)
    }

    /// Decides what goes wrong with a call, if anything.
    pub fn fault(&mut self, port: Port, call: impl Fn() -> String) -> Option<Fault> {
        let now = executor::now();
        // A call in an outage is no fault point: another fault would let it through.
        let fault = self.outage_at(port).or_else(|| {
            let point = self.fault_point.as_ref().filter(|point| point.window.contains(&now))?;
            self.window_calls.push(call());
            point.fault.filter(|_| self.window_calls.len() == point.call + 1)
        });
        let fault = fault.or_else(|| self.fault_mix.draw_fault(port, &mut self.dice));
        self.trace(|| fault.map_or_else(&call, |fault| format!("{} !! {fault:?}", call())));
        if let Some(Fault::Outage(lasts)) = fault {
            let ports: &[Port] = match port {
                Port::Read | Port::Commit => &[Port::Read, Port::Commit],
                Port::Lookup | Port::Movement => &[Port::Lookup, Port::Movement],
                Port::Message => &[Port::Message],
            };
            self.outages.push((now + lasts, Outage { ports, fault: Fault::Fail, lasts }));
        }
        fault.inspect(|fault| self.report.tally.count(format!("fault {}", fault.name())))
    }

    pub fn commit(&mut self, task: TaskId, commit: Arc<Commit>) -> Result<(), CommitError> {
        let now = executor::now();
        let changes = self.table.commit(&commit, now).inspect_err(|_| {
            self.trace(|| "  rejected".to_owned());
            self.report.tally.count("commit rejected");
        })?;
        if changes.is_empty() {
            self.report.tally.count("commit replayed");
            return Ok(());
        }
        for write in &commit.writes {
            if let Write::Put { item, .. } = write {
                self.trace(|| format!("  {} {} {}", item.key.partition, item.key.sort, item.body));
            }
        }
        self.take_snapshots(task, &commit);
        self.journal.commits.push((task, commit));
        for change in changes {
            if let Some(id) =
                change.key.partition.strip_prefix(OUTBOX).filter(|_| change.is_new_row)
            {
                self.journal.queued_at.entry(id.to_owned()).or_insert(now);
                self.new_messages.push(change.key.partition.clone());
            }
            self.index_backlog.push_back((now + self.dice.up_to(self.fault_mix.index_lag), change));
        }
        self.next_due = self.first_due(&["MONEY", "TIMERS", "OUTBOX"], |_| true);
        Ok(())
    }

    fn take_snapshots(&mut self, task: TaskId, commit: &Arc<Commit>) {
        for subscriber in (0..self.scenario.subscribers).filter(|_| self.scenario.varies_invoices())
        {
            let partition = Record::Subscription(subscriber).partition();
            if commit.writes.iter().any(|write| write.key().partition == partition) {
                let (at, rows) = (executor::now(), self.table.partition(&partition).into());
                self.journal.snapshots.push(Snapshot {
                    subscriber,
                    task,
                    at,
                    commit: commit.clone(),
                    rows,
                });
            }
        }
    }

    pub fn query(&mut self, query: &IndexQuery) -> Vec<IndexEntry> {
        while let Some((_, change)) =
            self.index_backlog.pop_front_if(|(at, _)| *at <= executor::now())
        {
            self.lagging_indexes.follow(&change);
        }
        self.lagging_indexes.query(query)
    }

    /// The earliest due time in these lanes, of the partitions that `counts` accepts.
    pub fn first_due(&self, lanes: &[&str], counts: impl Fn(&str) -> bool) -> Option<Timestamp> {
        let due = self.table.indexes.due.iter().filter(|(at, key)| {
            lanes.iter().any(|lane| at.group.starts_with(lane)) && counts(&key.partition)
        });
        let (time, _) = due.map(|(at, _)| &at.position).min()?.split_once('#')?;
        Some(time.parse().expect("a position starts with a time"))
    }

    pub fn due_at(&self, record: Record) -> Option<Timestamp> {
        self.first_due(&["MONEY", "TIMERS"], |partition| partition == record.partition())
    }

    /// Does nothing to a record that has not been stored yet.
    pub fn damage(&mut self, record: Record, damage: Damage) {
        let Some(head) = self.table.rows.get_mut(&head_of(record)) else { return };
        damage.apply(head, &record.id());
        self.damaged = Some(Damaged { record, damage, was_due_at: self.due_at(record) });
        self.report.tally.count(format!("damage {damage:?}"));
    }

    pub fn shows(&self, damaged: Damaged) -> bool {
        damaged.damage.shows_in(&self.table.rows[&head_of(damaged.record)])
    }

    pub fn repair(&mut self) {
        if let Some(Damaged { record, .. }) = self.damaged.take() {
            self.trace(|| "== the record is repaired".to_owned());
            self.table.rows.entry(head_of(record)).and_modify(|it| *it = damage::repaired(it));
        }
    }

    /// Whether an id or a partition key names the damaged record, or one of its payments.
    pub fn is_damaged(&self, name: &str) -> bool {
        self.damaged.is_some_and(|damaged| belongs_to(&self.portone, name, damaged.record))
    }

    /// What PortOne made, or is still making, of a refund that the shop wants.
    pub fn cancellations_of<'a>(
        &'a self,
        intent: &'a RefundIntent,
    ) -> impl Iterator<Item = &'a Cancellation> {
        cancellations_for(&self.portone, &order_id(intent.order), &intent.reason)
    }

    pub fn sound_payments(&self) -> impl Iterator<Item = &Payment> {
        self.portone.payments().filter(|payment| !self.is_damaged(&payment.id))
    }

    pub fn sound_subscribers(&self) -> impl Iterator<Item = usize> {
        (0..self.scenario.subscribers).filter(|&it| !self.is_damaged(&subscriber_id(it)))
    }
}

fn head_of(record: Record) -> Key {
    Key { partition: record.partition(), sort: "HEAD".to_owned() }
}
