//! One run: the scenario under its weather, then calm until all has settled, then the audit.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};

use crate::{
    actors, audit,
    dice::{DAY, HOUR, MINUTE, SECOND},
    executor::{self, sleep, spawn},
    faults::Weather,
    report::{Report, Violation},
    scenario::{Action, Scenario},
    stack::Stack,
    world::Shared,
};

/// A renewal or a retry that falls in one round is over in the next.
const MAX_SETTLING_ROUNDS: usize = 8;

impl Scenario {
    pub fn run(self, is_traced: bool) -> Report {
        self.run_recording(is_traced).0
    }

    /// Also returns the calls that were made in the aim's window.
    pub(crate) fn run_recording(mut self, is_traced: bool) -> (Report, Vec<String>) {
        self.steps.sort_by_key(|(at, _)| *at);
        executor::reset(self.steps[0].0 - MINUTE);
        let scenario = Arc::new(self);
        let shared = Shared::new(scenario.clone(), is_traced);
        let ended = catch_unwind(AssertUnwindSafe(|| Run::new(&shared).play(&scenario)));
        let digest = executor::digest();
        executor::reset(executor::now());
        let world = &mut *shared.lock();
        if let Err(panic) = ended {
            let text = panic.downcast_ref::<&str>().map(ToString::to_string);
            let detail = text.or_else(|| panic.downcast_ref().cloned()).unwrap_or_default();
            world.violate(Violation { check: "nothing panics", detail });
        }
        (Report { digest, ..std::mem::take(&mut world.report) }, world.aimed_calls.split_off(0))
    }
}

struct Run {
    stack: Stack,
    /// When a step or PortOne's timer last gave the stack something to do.
    stirred_at: Timestamp,
    no_sweep_before: Timestamp,
    /// The schedule's minute does not fall on the due time.
    sweep_delay: SignedDuration,
}

impl Run {
    fn new(world: &Shared) -> Self {
        let now = executor::now();
        Self {
            stack: Stack::new(world),
            stirred_at: now,
            no_sweep_before: now,
            sweep_delay: SECOND,
        }
    }

    fn play(mut self, scenario: &Scenario) {
        self.deploy(scenario);
        self.stack.world.lock().weather = scenario.weather.clone();
        for (at, action) in &scenario.steps {
            self.run_until(*at);
            self.perform(action.clone());
        }
        self.run_for(HOUR);
        let outages_end = self.stack.world.lock().outages.iter().map(|(until, _)| *until).max();
        self.run_until(outages_end.unwrap_or_default());
        self.settle();
        self.stack.world.lock().is_frozen = true;
        let mut audited = executor::launch(audit::at_the_end(self.stack.clone()));
        executor::run_ready();
        assert_eq!(audited.try_recv(), Ok(Some(())), "the audit has not finished");
    }

    fn deploy(&mut self, scenario: &Scenario) {
        actors::issue_cards(&mut self.stack.world.lock());
        let has_plans = scenario.subscribers > 0;
        drop(self.stack.invoke(async move |engine, deadline| {
            engine.start_jobs(deadline).await.expect("no fault has begun");
            if has_plans {
                actors::put_plans(engine, deadline).await;
            }
        }));
        self.run_for(SECOND * 10);
    }

    /// The faults stop. Late requests land, stalled workers wake, and the daily jobs run.
    fn settle(&mut self) {
        {
            let world = &mut *self.stack.world.lock();
            world.trace(|| "== calm".to_owned());
            (world.weather, world.aim) = (Weather::default(), None);
            world.portone.clear_scripts();
        }
        for wait in [HOUR * 7, DAY + HOUR] {
            self.tend();
            self.run_for(wait);
        }
        for _ in 0..MAX_SETTLING_ROUNDS {
            let round_began_at = executor::now();
            self.tend();
            self.run_for(MINUTE * 50);
            let world = self.stack.world.lock();
            let is_quiet = executor::next_timer().is_none()
                && world
                    .first_due(&["MONEY", "OUTBOX", "ALERTS"])
                    .is_none_or(|at| at > executor::now() + HOUR)
                && world.next_due.is_none_or(|at| at > executor::now() + MINUTE * 20)
                && world.portone.payments().all(|it| it.updated_at < round_began_at - MINUTE * 30);
            if is_quiet {
                break;
            }
        }
    }

    fn tend(&mut self) {
        self.stack.sweep();
        self.run_for(MINUTE);
        self.perform(Action::Review);
    }

    fn perform(&mut self, action: Action) {
        self.stir();
        spawn(actors::perform(self.stack.clone(), action));
    }

    fn stir(&mut self) {
        self.stirred_at = executor::now();
        self.no_sweep_before = self.no_sweep_before.min(self.stirred_at + MINUTE);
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
                self.stir();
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
            if partitions.is_empty() || world.dice.percent(world.weather.stream_dropped) {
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

    /// Sweeps thin out as a matter drags on, so that a long outage costs few of them.
    fn sweep(&mut self) {
        let now = executor::now();
        let world = &mut *self.stack.world.lock();
        let gap = (now.duration_since(self.stirred_at) / 2).clamp(MINUTE, MINUTE * 30);
        (self.no_sweep_before, self.sweep_delay) =
            (now + gap, SECOND * 2 + world.dice.up_to(MINUTE));
        if !world.scenario.orders.is_empty() && world.dice.percent(15) {
            spawn(actors::perform(self.stack.clone(), Action::Review));
        }
        for overlap in 0..if world.dice.percent(world.weather.sweeps_doubled) { 2 } else { 1 } {
            let (stack, delay) = (self.stack.clone(), world.dice.up_to(SECOND * overlap));
            spawn(async move {
                sleep(delay).await;
                stack.sweep();
            });
        }
    }
}
