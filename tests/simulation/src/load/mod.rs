//! One merchant's refunds at a steady rate, on the virtual clock, each in a process of its own.
//!
//! It measures how many get through, and checks I3 on slices: nothing passes the limit, and nothing
//! is refused that fits.

mod store;

use std::{cell::RefCell, fmt, rc::Rc, sync::Arc};

use hanbeon_domain::{
    history::Remark,
    money::Currency,
    payment::{CancelRequest, CancelStatus, FailureCode, Target},
    policy::Policy,
};
use hanbeon_engine::{Engine, ports::Ports};
use hanbeon_portone::Client;
use jiff::{SignedDuration, Timestamp};
use portone_sim::{Checkout, Quirks};
use store::HoldingStore;

use crate::{
    actors::author,
    dice::{Dice, SECOND},
    executor::{self, sleep, spawn},
    network::Network,
    report::Violation,
    scenario::{Scenario, id, order_id},
    world::{SharedWorld, Tracing},
};

/// 10:00 in Seoul.
const START: &str = "2027-03-02T01:00:00Z";
const INVOCATION_TIME: SignedDuration = SignedDuration::from_secs(27);
const PRICE: i64 = 10_000_000;

#[derive(Debug, Clone)]
pub struct Load {
    pub seed: u64,
    pub refunds: usize,
    pub a_second: u32,
    /// Each is set when so many refunds have been sent. Before the first there is no limit.
    pub limits: Vec<(usize, i64)>,
}

#[derive(Debug, Default)]
pub struct Measured {
    pub completed: usize,
    pub refused: usize,
    /// Completed refunds a second, from when the first was admitted to when the last was.
    pub rate: f64,
    pub conflicts_a_refund: f64,
    /// The longest that a refund waited to be admitted.
    pub longest_wait: SignedDuration,
    pub violations: Vec<Violation>,
}

/// What the callers share.
struct Run {
    world: SharedWorld,
    store: HoldingStore,
    /// Warm processes that have nothing to do. As on Lambda, a caller that finds none gets a new one.
    idle: RefCell<Vec<Engine>>,
    /// Each limit, with when it was asked for and, once it has been, confirmed.
    limits: RefCell<Vec<(i64, Timestamp, Option<Timestamp>)>>,
    measured: RefCell<Measured>,
}

impl Load {
    /// Refunds are 1,000 to 9,000 won, and one in 500 is a hundred times that.
    pub fn run(&self) -> Measured {
        executor::reset(START.parse().expect("it is a time"));
        let scenario = Scenario { quirks: Quirks::default(), ..Scenario::from_seed(self.seed) };
        let world = SharedWorld::new(Arc::new(scenario), Tracing::Off);
        world.lock().portone.set_profile(Default::default());
        world.lock().portone.advance(executor::now());
        let (store, idle, limits, measured) = Default::default();
        let run = Rc::new(Run { world, store, idle, limits, measured });

        let mut dice = Dice::new(self.seed);
        for order in 0..self.refunds {
            let checkout = Checkout::new(&order_id(order), PRICE);
            run.world.lock().portone.pay(checkout).expect("the order is new");
            let amount = dice.number(1..=9) * if dice.index(500) == 0 { 100_000 } else { 1_000 };
            let sent_after = SECOND * (order as i32 + 1) / self.a_second as i32;
            spawn(run.clone().refund(order, amount, sent_after));
        }
        for &(sent, daily) in &self.limits {
            let delay = SECOND * sent as i32 / self.a_second as i32;
            spawn(run.clone().set_limit(daily, delay));
        }
        executor::run_ready();
        while let Some(next) = executor::next_timer() {
            executor::advance_to(next);
            executor::run_ready();
        }
        run.finish(self.refunds)
    }
}

impl Run {
    fn engine(&self) -> Engine {
        self.idle.borrow_mut().pop().unwrap_or_else(|| {
            let network = Network { world: self.world.clone(), skew: SignedDuration::ZERO };
            let store_id = self.world.lock().portone.config().store_id.clone();
            let (gateway, network) = (Client::new(network.clone(), &store_id), Arc::new(network));
            let ports = Ports {
                store: Arc::new(self.store.clone()),
                gateway: Arc::new(gateway),
                mailer: network.clone(),
                clock: network.clone(),
                entropy: network,
            };
            Engine::new(ports, crate::stack::config(Policy::new(&store_id)))
        })
    }

    async fn set_limit(self: Rc<Self>, daily: i64, delay: SignedDuration) {
        sleep(delay).await;
        let (engine, index) = (self.engine(), self.limits.borrow().len());
        self.limits.borrow_mut().push((daily, executor::now(), None));
        let (by, deadline) = (author(), engine.deadline_in(INVOCATION_TIME));
        let (merchant, remark) = (id("default"), Remark { note: None, author: &by });
        match engine.set_daily_limit(&merchant, &Currency::krw(), daily, remark, deadline).await {
            Ok(_) => self.limits.borrow_mut()[index].2 = Some(executor::now()),
            Err(error) => self.violate("I3 a limit can be set under load", error),
        }
    }

    async fn refund(self: Rc<Self>, order: usize, amount: i64, delay: SignedDuration) {
        // The first limit is confirmed before any refund is sent.
        sleep(SECOND / 10 + delay).await;
        let (engine, sent_at) = (self.engine(), executor::now());
        let target = Target::Amount { key: "refund".to_owned(), amount, tax_free: None };
        let request = CancelRequest::new(target, "load".to_owned(), author());
        let deadline = engine.deadline_in(INVOCATION_TIME);
        let answer = engine.cancel(&id(order_id(order)), &request, deadline).await;
        self.idle.borrow_mut().push(engine);

        let cancel = match answer {
            Ok(outcome) => outcome.cancel,
            Err(error) => return self.violate("I3 every refund is answered", error),
        };
        if cancel.status == CancelStatus::Completed {
            let measured = &mut *self.measured.borrow_mut();
            measured.completed += 1;
            let wait = cancel.accepted_at.duration_since(sent_at);
            measured.longest_wait = measured.longest_wait.max(wait);
        } else if cancel.failure.is_some_and(|it| it.code == FailureCode::RiskLimitExceeded) {
            self.measured.borrow_mut().refused += 1;
            let lowest = self.limits_in_force(sent_at, executor::now()).into_iter().min();
            let used = self.store.state().table.limit_use().values().sum::<i64>();
            if lowest.is_none_or(|limit| used + amount <= limit) {
                let detail = format!("{amount}, with {used} of {lowest:?} used");
                self.violate("I3 nothing is refused that fits", detail);
            }
        } else {
            self.violate("I3 every refund is answered", format!("{:?}", cancel.status));
        }
    }

    /// A limit may be in force from when it is asked for until the next is confirmed.
    fn limits_in_force(&self, from: Timestamp, until: Timestamp) -> Vec<i64> {
        let mut limits = vec![i64::MAX];
        for &(daily, asked_at, confirmed_at) in self.limits.borrow().iter() {
            if confirmed_at.is_some_and(|at| at < from) {
                limits.clear();
            }
            limits.extend((asked_at <= until).then_some(daily));
        }
        limits
    }

    fn finish(&self, refunds: usize) -> Measured {
        let (admissions, conflicts) = {
            let state = self.store.state();
            (state.admissions.clone(), state.conflicts)
        };
        let mut used = 0;
        for &(at, amount) in &admissions {
            used += amount;
            if self.limits_in_force(at, at).iter().all(|limit| used > *limit) {
                self.violate("I3 nothing passes the limit", format!("{used} at {at}"));
                break;
            }
        }
        let refunded: i64 = self.world.lock().portone.payments().map(|it| it.refunded()).sum();
        let counted: i64 = self.store.state().table.limit_use().values().sum();
        if [used, counted] != [refunded; 2] {
            let detail = format!("{used} admitted, {counted} counted, {refunded} refunded");
            self.violate("I3 the counters are the sums", detail);
        }
        let span = admissions.first().zip(admissions.last()).map(|(a, b)| b.0.duration_since(a.0));
        let mut measured = self.measured.take();
        measured.rate = measured.completed as f64 / span.unwrap_or_default().as_secs_f64();
        measured.conflicts_a_refund = conflicts as f64 / refunds as f64;
        measured
    }

    fn violate(&self, check: &'static str, detail: impl ToString) {
        let violation = Violation { check, detail: detail.to_string() };
        self.measured.borrow_mut().violations.push(violation);
    }
}

impl fmt::Display for Measured {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { completed, refused, rate, conflicts_a_refund, longest_wait, .. } = self;
        write!(
            formatter,
            "{completed} completed at {rate:.0} a second, {refused} refused, \
             {conflicts_a_refund:.2} conflicts a refund, longest wait {longest_wait:#}"
        )
    }
}
