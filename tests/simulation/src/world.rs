//! Everything outside the engine: the table, PortOne, the weather, and the journal.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use hanbeon_engine::ports::{Commit, CommitError, IndexEntry, IndexQuery, Write};
use jiff::Timestamp;
use portone_sim::PortOne;

use crate::{
    dice::Dice,
    executor::{self, TaskId},
    faults::{Aim, Fault, Outage, Port, Weather},
    journal::Journal,
    report::{Report, Violation},
    scenario::Scenario,
    table::{Indexes, Move, Table},
};

/// The partitions that the table's stream is filtered to.
const OUTBOX: &str = "OUTBOX#";

#[derive(Clone)]
pub struct Shared(Arc<Mutex<World>>);

pub struct World {
    pub scenario: Arc<Scenario>,
    pub dice: Dice,
    pub weather: Weather,
    pub outages: Vec<(Timestamp, Outage)>,
    pub aim: Option<Aim>,
    /// The calls made in the aim's window.
    pub aimed_calls: Vec<String>,
    /// Calls take no time, so that the auditor reads one moment.
    pub is_frozen: bool,
    pub portone: PortOne,
    pub table: Table,
    lagging: Indexes,
    unindexed: VecDeque<(Timestamp, Move)>,
    /// Outbox rows that the stream has yet to report.
    pub new_messages: Vec<String>,
    /// The earliest due time of a payment, subscription or message.
    pub next_due: Option<Timestamp>,
    pub journal: Journal,
    pub report: Report,
    is_traced: bool,
}

impl Shared {
    pub fn new(scenario: Arc<Scenario>, is_traced: bool) -> Self {
        let config = portone_sim::Config {
            quirks: scenario.quirks.clone(),
            webhook_format: scenario.webhook_format,
            seed: scenario.seed,
            ..Default::default()
        };
        Self(Arc::new(Mutex::new(World {
            dice: Dice::new(!scenario.seed),
            weather: Weather::default(),
            outages: Vec::new(),
            aim: scenario.aim.clone(),
            aimed_calls: Vec::new(),
            is_frozen: false,
            portone: PortOne::new(config),
            table: Table::default(),
            lagging: Indexes::default(),
            unindexed: VecDeque::new(),
            new_messages: Vec::new(),
            next_due: None,
            journal: Journal::default(),
            report: Report::default(),
            is_traced,
            scenario,
        })))
    }

    /// After a panic too, whose trace is wanted most of all.
    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl World {
    pub fn trace(&mut self, line: impl FnOnce() -> String) {
        if self.is_traced {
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
        let aimed = self.aim.as_ref().filter(|aim| aim.window.contains(&now)).and_then(|aim| {
            self.aimed_calls.push(call());
            aim.fault.filter(|_| self.aimed_calls.len() == aim.call + 1)
        });
        let fault = aimed.or_else(|| self.outage_at(port));
        let fault = fault.or_else(|| self.weather.strike(port, &mut self.dice));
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
        let moves = self.table.commit(&commit, now).inspect_err(|_| {
            self.trace(|| "  rejected".to_owned());
            self.report.tally.count("commit rejected");
        })?;
        if moves.is_empty() {
            self.report.tally.count("commit replayed");
            return Ok(());
        }
        for write in &commit.writes {
            if let Write::Put { item, .. } = write {
                self.trace(|| format!("  {} {} {}", item.key.partition, item.key.sort, item.body));
            }
        }
        self.journal.commits.push((task, commit));
        for change in moves {
            if let Some(id) =
                change.key.partition.strip_prefix(OUTBOX).filter(|_| change.is_new_row)
            {
                self.journal.announced.entry(id.to_owned()).or_insert(now);
                self.new_messages.push(change.key.partition.clone());
            }
            self.unindexed.push_back((now + self.dice.up_to(self.weather.index_lag), change));
        }
        self.next_due = self.first_due(&["MONEY", "TIMERS", "OUTBOX"]);
        Ok(())
    }

    pub fn query(&mut self, query: &IndexQuery) -> Vec<IndexEntry> {
        while let Some((_, change)) = self.unindexed.pop_front_if(|(at, _)| *at <= executor::now())
        {
            self.lagging.follow(&change);
        }
        self.lagging.query(query)
    }

    /// Lets the clock jump over the sweeps that would find nothing.
    pub fn first_due(&self, lanes: &[&str]) -> Option<Timestamp> {
        let due = self.table.indexes.due.keys();
        let due = due.filter(|at| lanes.iter().any(|lane| at.group.starts_with(lane)));
        let (time, _) = due.map(|at| &at.position).min()?.split_once('#')?;
        Some(time.parse().expect("a position starts with a time"))
    }
}
