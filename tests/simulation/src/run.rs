//! One run: the scenario under its faults, then none until all has settled, then the audit.

use std::sync::Arc;

use hanbeon_engine::Engine;
use jiff::{SignedDuration, Timestamp};

use crate::{
    actors, audit,
    dice::{DAY, HOUR, MINUTE, SECOND},
    executor::{self, sleep, spawn},
    faults::FaultMix,
    panics,
    report::{Report, Violation},
    scenario::{Action, Scenario},
    snapshots,
    stack::Stack,
    views::Views,
    world::{SharedWorld, Tracing},
};

/// A renewal or a retry that begins in one round is over in the next, so a few are enough.
const MAX_SETTLING_ROUNDS: usize = 8;

pub struct Recording {
    pub report: Report,
    /// The calls that were made in the fault point's window.
    pub calls: Vec<String>,
}

impl Scenario {
    pub fn play(self) -> Report {
        self.record(Tracing::Off).report
    }

    pub fn play_with_trace(self) -> Report {
        self.record(Tracing::On).report
    }

    pub(crate) fn record(mut self, tracing: Tracing) -> Recording {
        self.steps.sort_by_key(|(at, _)| *at);
        executor::reset(self.steps[0].0 - MINUTE);
        let scenario = Arc::new(self);
        let shared = SharedWorld::new(scenario.clone(), tracing);
        let panics = panics::during(|| Run::new(&shared).play(&scenario));
        let digest = executor::digest();
        executor::reset(executor::now());
        let world = &mut *shared.lock();
        for detail in panics {
            world.violate(Violation { check: "nothing panics", detail });
        }
        let report = Report { digest, ..std::mem::take(&mut world.report) };
        Recording { report, calls: std::mem::take(&mut world.window_calls) }
    }
}

struct Run {
    stack: Stack,
    /// When a step or PortOne's timer last gave the stack something to do.
    last_activity_at: Timestamp,
    no_sweep_before: Timestamp,
    /// How long after a due time the sweep comes, since it runs only once a minute.
    sweep_delay: SignedDuration,
}

impl Run {
    fn new(world: &SharedWorld) -> Self {
        let now = executor::now();
        Self {
            stack: Stack::new(world),
            last_activity_at: now,
            no_sweep_before: now,
            sweep_delay: SECOND,
        }
    }

    fn play(mut self, scenario: &Scenario) {
        self.deploy();
        self.stack.world.lock().fault_mix = scenario.fault_mix.clone();
        for (at, action) in &scenario.steps {
            self.run_until(*at);
            self.perform(action.clone());
        }
        self.run_for(HOUR);
        let outages_end = self.stack.world.lock().outages.iter().map(|(until, _)| *until).max();
        self.run_until(outages_end.unwrap_or_default());
        self.settle();
        if self.stack.world.lock().damaged.is_some() {
            self.inspect(async |_, world, views| audit::beside_damage(&mut world.lock(), views));
            self.stack.world.lock().repair();
            self.settle();
        }
        self.inspect(async |engine, world, views| {
            audit::at_the_end(&mut world.lock(), views);
            let reports =
                actors::read_reports(engine, world).await.expect("the journal can be read");
            audit::reports_at_the_end(&mut world.lock(), views, &reports);
            actors::refund_what_is_left(engine, world, views).await;
        });
    }

    /// Reads the views at one moment and hands them to `work`. No sweep or webhook runs meanwhile.
    fn inspect(&self, work: impl AsyncFnOnce(&Engine, &SharedWorld, &Views) + 'static) {
        let (engine, world) = (self.stack.first_engine(), self.stack.world.clone());
        self.stack.world.lock().calls_are_instant = true;
        let mut finished = executor::launch(async move {
            let mut views = Views::read(&engine, &world).await.expect("every record can be read");
            for (&subscriber, invoicing) in &mut views.invoices {
                invoicing.timeline = snapshots::read_timeline(&world, subscriber).await;
            }
            work(&engine, &world, &views).await;
        });
        executor::run_ready();
        while finished.try_recv() != Ok(Some(())) {
            executor::advance_to(
                executor::next_timer().expect("the work waits only for the clock"),
            );
            executor::run_ready();
        }
        self.stack.world.lock().calls_are_instant = false;
    }

    fn deploy(&mut self) {
        actors::issue_cards(&mut self.stack.world.lock());
        let scenario = self.stack.world.lock().scenario.clone();
        drop(self.stack.invoke(async move |engine, deadline| {
            engine.start_jobs(deadline).await.expect("no fault has begun");
            if scenario.subscribers > 0 {
                actors::put_catalogue(&scenario, engine, deadline).await;
            }
        }));
        self.run_for(SECOND * 10);
    }

    /// The faults stop. Late requests land, stalled workers wake, and the daily jobs run.
    fn settle(&mut self) {
        {
            let world = &mut *self.stack.world.lock();
            world.trace(|| "== the faults stop".to_owned());
            (world.fault_mix, world.fault_point) = (FaultMix::default(), None);
            world.portone.clear_scripts();
            world.portone.set_misconfiguration(None);
        }
        for wait in [HOUR * 7, DAY + HOUR] {
            self.sweep_and_review();
            self.run_for(wait);
        }
        for _ in 0..MAX_SETTLING_ROUNDS {
            let round_began_at = executor::now();
            self.sweep_and_review();
            self.run_for(MINUTE * 50);
            if self.has_been_quiet_since(round_began_at - MINUTE * 30) {
                break;
            }
        }
    }

    /// No payment has changed since then, and nothing is about to happen, a damaged record aside.
    fn has_been_quiet_since(&self, time: Timestamp) -> bool {
        let world = self.stack.world.lock();
        let is_idle_for = |wait, lanes| {
            let due = world.first_due(lanes, |partition| !world.is_damaged(partition));
            due.is_none_or(|at| at > executor::now() + wait)
        };
        executor::next_timer().is_none()
            && is_idle_for(HOUR, &["MONEY", "OUTBOX", "ALERTS"][..])
            && is_idle_for(MINUTE * 20, &["TIMERS"])
            && world.portone.payments().all(|payment| payment.updated_at < time)
    }

    fn sweep_and_review(&mut self) {
        self.stack.sweep();
        self.run_for(MINUTE);
        self.perform(Action::Review);
    }

    fn perform(&mut self, action: Action) {
        self.note_activity();
        spawn(actors::perform(self.stack.clone(), action));
        let world = &mut *self.stack.world.lock();
        if world.scenario.fault_point.is_none() && world.dice.percent(20) {
            spawn(actors::report_beside_folding(self.stack.clone()));
        }
    }

    fn note_activity(&mut self) {
        self.last_activity_at = executor::now();
        self.no_sweep_before = self.no_sweep_before.min(self.last_activity_at + MINUTE);
    }

    fn run_for(&mut self, duration: SignedDuration) {
        self.run_until(executor::now() + duration);
    }

    fn run_until(&mut self, end: Timestamp) {
        loop {
            executor::run_ready();
            if self.feed_stream() {
                continue;
            }
            let (timer, webhook, sweep) = {
                let world = self.stack.world.lock();
                let sweep =
                    world.next_due.map(|due| self.no_sweep_before.max(due + self.sweep_delay));
                (world.portone.next_timer(), world.portone.next_webhook(), sweep)
            };
            let next = [executor::next_timer(), timer, webhook, sweep].into_iter().flatten().min();
            let Some(next) = next.filter(|&next| next <= end) else {
                return executor::advance_to(end);
            };
            executor::advance_to(next);
            if timer == Some(next) {
                self.note_activity();
            }
            if timer == Some(next) || webhook == Some(next) {
                self.post_webhooks();
            }
            if sweep == Some(next) {
                self.sweep();
            }
        }
    }

    /// Returns whether it started a task.
    fn feed_stream(&mut self) -> bool {
        let partitions = {
            let world = &mut *self.stack.world.lock();
            let partitions = std::mem::take(&mut world.new_messages);
            if partitions.is_empty() || world.dice.percent(world.fault_mix.stream_dropped) {
                return false;
            }
            partitions
        };
        self.stack.deliver_new(partitions);
        true
    }

    fn post_webhooks(&mut self) {
        let deliveries = self.stack.world.lock().portone.take_due_webhooks(executor::now());
        for delivery in &deliveries {
            actors::settle_later(&self.stack.world, delivery);
            self.stack.post_webhook(delivery);
        }
    }

    /// Sweeps grow rarer the longer nothing new happens, so that a long outage is cheap to simulate.
    fn sweep(&mut self) {
        let now = executor::now();
        let world = &mut *self.stack.world.lock();
        let gap = (now.duration_since(self.last_activity_at) / 2).clamp(MINUTE, MINUTE * 30);
        (self.no_sweep_before, self.sweep_delay) =
            (now + gap, SECOND * 2 + world.dice.up_to(MINUTE));
        if !world.scenario.orders.is_empty() && world.dice.percent(15) {
            spawn(actors::perform(self.stack.clone(), Action::Review));
        }
        for overlap in 0..if world.dice.percent(world.fault_mix.sweeps_doubled) { 2 } else { 1 } {
            let (stack, delay) = (self.stack.clone(), world.dice.up_to(SECOND * overlap));
            spawn(async move {
                sleep(delay).await;
                stack.sweep();
            });
        }
    }
}
