//! The deployed stack: a few processes, each with a real engine, and AWS's ways of invoking them.

use std::{
    panic::{AssertUnwindSafe, resume_unwind},
    rc::Rc,
    sync::Arc,
};

use futures::{
    FutureExt,
    future::{Either, select},
};
use hanbeon_domain::policy::Policy;
use hanbeon_engine::{
    Config, Deadline, Engine, Webhook,
    ports::{Ports, Store},
};
use hanbeon_portone::{
    Client,
    webhook::{Notice, SignatureHeaders, Verifier, event_time},
};
use jiff::SignedDuration;
use portone_sim::Delivery;

use crate::{
    dice::SECOND,
    executor::{self, sleep, spawn},
    network::Network,
    panics::InjectedPanic,
    world::SharedWorld,
};

const PROCESSES: usize = 3;
const INVOCATION_TIME: SignedDuration = SignedDuration::from_secs(27);
const SWEEP_TIME: SignedDuration = SignedDuration::from_secs(55);
/// How long API Gateway, and PortOne for a webhook, wait for an answer.
const CALLER_TIMEOUT: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone)]
pub struct Stack {
    pub world: SharedWorld,
    engines: Rc<[Rc<Engine>]>,
    bus: Network,
    verifier: Rc<Verifier>,
}

pub fn config(policy: Policy) -> Config {
    Config {
        policy,
        admins: vec!["admin@example.com".to_owned()],
        customer_notices: Default::default(),
        receipts: Default::default(),
        notice_language: Default::default(),
        manage_url: None,
        sweep_calls_per_second: None,
    }
}

/// An engine with the scenario's settings.
pub fn engine(network: Arc<Network>, store: Arc<dyn Store>) -> Engine {
    let (scenario, store_id) = {
        let world = network.world.lock();
        (world.scenario.clone(), world.portone.config().store_id.clone())
    };
    let config = config(Policy {
        daily_cancel_limit: scenario.daily_limit,
        minimum_charge: scenario.minimum_charge(),
        consent_required: scenario.requires_consent,
        ..Policy::new(&store_id)
    });
    let ports = Ports {
        gateway: Arc::new(Client::new(Network::clone(&network), &store_id)),
        store,
        mailer: network.clone(),
        clock: network.clone(),
        entropy: network,
    };
    Engine::new(ports, config)
}

impl Stack {
    pub fn new(world: &SharedWorld) -> Self {
        let (skew, account) = {
            let world = world.lock();
            (world.scenario.fault_mix.skew, world.portone.config().clone())
        };
        // The first clock is right, the second fast and the third slow.
        let engines: [_; PROCESSES] = [0, 1, -1].map(|sign| {
            let network = Arc::new(Network { world: world.clone(), skew: skew * sign });
            Rc::new(engine(network.clone(), network))
        });
        let secrets = account.webhook_secrets.iter().map(String::as_str);
        Self {
            world: world.clone(),
            engines: engines.into(),
            bus: Network { world: world.clone(), skew: SignedDuration::ZERO },
            verifier: Rc::new(Verifier::new(secrets).expect("the simulator's secret is valid")),
        }
    }

    /// The engine whose clock is right.
    pub fn first_engine(&self) -> Rc<Engine> {
        self.engines[0].clone()
    }

    /// Runs a handler as a task of its own, in any process. `None` if it crashed, or if its caller
    /// gave up first; it runs on regardless.
    pub fn invoke<T: 'static, H: AsyncFnOnce(&Engine, Deadline) -> T + 'static>(
        &self,
        handler: H,
    ) -> impl Future<Output = Option<T>> + use<T, H> {
        let engine = self.engines[self.world.lock().dice.index(PROCESSES)].clone();
        let answer = executor::launch(async move {
            let work = handler(&engine, engine.deadline_in(INVOCATION_TIME));
            // On Lambda, a panic that the engine lets through ends the invocation.
            match AssertUnwindSafe(work).catch_unwind().await {
                Err(panic) if !panic.is::<InjectedPanic>() => resume_unwind(panic),
                answer => answer.ok(),
            }
        });
        async move {
            match select(answer, sleep(CALLER_TIMEOUT)).await {
                Either::Left((answer, _)) => answer.ok().flatten(),
                Either::Right(_) => None,
            }
        }
    }

    pub fn sweep(&self) {
        let (bus, world) = (self.bus.clone(), self.world.clone());
        drop(self.invoke(async move |engine, _| {
            world.lock().trace(|| "sweep".to_owned());
            world.lock().report.tally.count("sweeps");
            engine.sweep(&bus, engine.deadline_in(SWEEP_TIME)).await
        }));
    }

    /// Does what the table's stream does for new outbox rows.
    pub fn deliver_new(&self, partitions: Vec<String>) {
        let bus = self.bus.clone();
        drop(self.invoke(async move |engine, deadline| {
            sleep(SECOND / 2).await;
            engine.deliver_new(partitions, &bus, deadline).await
        }));
    }

    /// Drops, delays or repeats it, as the mix of faults decides.
    pub fn post_webhook(&self, delivery: &Delivery) {
        let world = &mut *self.world.lock();
        if world.dice.percent(world.fault_mix.webhooks_dropped) {
            world.report.tally.count("webhook dropped");
            return world.portone.report_webhook(executor::now(), delivery, true);
        }
        for _ in 0..if world.dice.percent(world.fault_mix.webhooks_repeated) { 2 } else { 1 } {
            let (stack, delivery) = (self.clone(), delivery.clone());
            let delay = world.dice.up_to(world.fault_mix.webhook_delay);
            world.report.tally.count("webhook delivered");
            spawn(async move {
                sleep(delay).await;
                let is_accepted = stack.receive_webhook(&delivery).await;
                stack.world.lock().portone.report_webhook(executor::now(), &delivery, is_accepted);
            });
        }
    }

    async fn receive_webhook(&self, delivery: &Delivery) -> bool {
        let headers = SignatureHeaders::read(|name| delivery.headers.get(name).map(String::as_str));
        let body = delivery.body.as_bytes();
        self.verifier.verify(headers, body, executor::now()).expect("it is signed, and in time");
        self.world.lock().trace(|| format!("webhook {}", delivery.body));
        let handled = match Notice::parse(body) {
            Ok(Notice::Payment { key, claim, .. }) => {
                let webhook = Webhook { payment: key, event: claim.into(), at: event_time(body) };
                self.invoke(async move |engine, by| engine.handle_webhook(&webhook, by).await).await
            }
            Ok(Notice::BillingKeyDeleted { key, .. }) => {
                self.invoke(async move |engine, by| {
                    engine.handle_deleted_billing_key(&key, by).await
                })
                .await
            }
            _ => return true,
        };
        matches!(handled, Some(Ok(())))
    }
}
