//! Puts the local stack together.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{Router, middleware};
use hanbeon_adapters::{Adapters, LocalEndpoints, process_env};
use hanbeon_engine::{Engine, ports::Clock};
use jiff::Timestamp;
use portone_sim::{PortOne, Simulator};
use tokio::sync::Mutex;

use crate::{
    Forwarding, Servers, Sink, TestClock,
    data::Data,
    invocations::{Invocations, invoke},
    parts::{Parts, SWEEP_PAUSE, SWEEP_TIME},
    routes,
    servers::listen,
};

const SIMULATOR_FILE: &str = "portone.json";
const WEBHOOK_PAUSE: Duration = Duration::from_millis(100);
const POSTING_PAUSE: Duration = Duration::from_millis(500);

#[derive(Debug, Clone)]
pub struct Options {
    /// 0 picks a free one.
    pub port: u16,
    pub data: Option<PathBuf>,
    pub dynamodb_url: Option<String>,
    pub now: Option<Timestamp>,
    pub auto_sweep: bool,
    /// Whether the simulator's webhooks reach `/webhook` unasked.
    pub auto_webhooks: bool,
    /// Where events are posted, in place of `EVENT_WEBHOOK_URL`.
    pub forward_to: Option<String>,
    /// The variables; `None` reads the process's.
    pub settings: Option<BTreeMap<String, String>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            port: 0,
            data: None,
            dynamodb_url: None,
            now: None,
            auto_sweep: true,
            auto_webhooks: true,
            forward_to: None,
            settings: None,
        }
    }
}

impl Options {
    /// Nothing happens unasked, and no variable of the process is read.
    pub fn manual() -> Self {
        let settings = Some(BTreeMap::new());
        Self { auto_sweep: false, auto_webhooks: false, settings, ..Self::default() }
    }

    fn setting(&self, name: &str) -> Option<String> {
        let given = match &self.settings {
            Some(settings) => settings.get(name).cloned(),
            None => process_env(name),
        };
        let simulator = portone_sim::Config::default();
        given.or(match name {
            "TABLE_NAME" | "EVENT_BUS_NAME" => Some("hanbeon".to_owned()),
            "PORTONE_STORE_ID" => Some(simulator.store_id),
            "PORTONE_API_SECRET" => Some(simulator.api_secret),
            "PORTONE_WEBHOOK_SECRETS" => Some(simulator.webhook_secrets.join(",")),
            "ALERT_FROM" => Some("hanbeon@example.com".to_owned()),
            "ALERT_TO" => Some("admin@example.com".to_owned()),
            _ => None,
        })
    }
}

/// Dropping it stops every server.
pub struct Stack {
    /// `http://127.0.0.1:PORT`.
    pub url: String,
    pub engine: Arc<Engine>,
    /// `None` when `PORTONE_API_URL` points elsewhere.
    pub simulator: Option<Simulator>,
    pub portone_url: String,
    pub sink_url: String,
    pub forwarding: Option<Forwarding>,
    parts: Arc<Parts>,
    _servers: Servers,
}

impl std::ops::Deref for Stack {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl Stack {
    /// `mount` is given the stack's URL, and returns more routes to serve there.
    pub async fn start(options: Options, mount: impl FnOnce(&str) -> Router) -> Result<Self> {
        let (listener, url) = listen(options.port).await?;
        let (mut servers, data) = (Servers::default(), Data::open(options.data.as_deref())?);
        let clock = Arc::new(TestClock::start(options.now, data.clone())?);
        let forward = |url| Forwarding::new(url, options.setting("EVENT_WEBHOOK_SECRETS"), &data);
        let forwarding = options.forward_to.as_deref().map(forward).transpose()?;
        let sink = Sink::open(data.clone())?;
        let sink_url = servers.serve(sink.router()).await?;
        let dynamodb_url = match &options.dynamodb_url {
            Some(url) => url.clone(),
            None => servers.dynamodb(data.path("dynamodb.sqlite").as_deref()).await?,
        };
        let (simulator, portone_url) = match options.setting("PORTONE_API_URL") {
            Some(url) => (None, url),
            None => {
                let simulator = simulator(&options, clock.clone(), data)?;
                let url = servers.serve(simulator.api_router()).await?;
                (Some(simulator), url)
            }
        };

        let lookup = |name: &str| match name {
            "PORTONE_API_URL" => Some(portone_url.clone()),
            name => forwarding.as_ref().and_then(|it| it.setting(name)).or(options.setting(name)),
        };
        let endpoints = LocalEndpoints { dynamodb: &dynamodb_url, sink: &sink_url };
        let adapters = Adapters::local(&lookup, endpoints, clock.clone()).await?;
        let (bus, secrets) = (adapters.event_bus()?, adapters.webhook_secrets()?);
        let webhook = adapters.event_webhook()?;
        let engine =
            Arc::new(Engine::new(adapters.ports, adapters.config).with_event_webhook(webhook));
        engine.start_jobs(engine.deadline_in(SWEEP_TIME)).await?;

        let invocations = Arc::new(Invocations::default());
        let functions = hanbeon_cancel::router(engine.clone())
            .merge(hanbeon_subscription::router(engine.clone()))
            .merge(hanbeon_admin::router(engine.clone()))
            .merge(hanbeon_webhook::router(engine.clone(), secrets))
            .layer(middleware::from_fn_with_state(invocations.clone(), invoke));
        let parts = Arc::new(Parts {
            clock,
            sink,
            dynamodb_url,
            table_name: options.setting("TABLE_NAME").unwrap_or_default(),
            engine: engine.clone(),
            bus,
            invocations,
            sweeping: Mutex::default(),
            posting: Mutex::default(),
        });
        let dev = routes::router(parts.clone(), simulator.as_ref());
        servers.serve_on(
            listener,
            hanbeon_http::with_fallback(functions.merge(dev).merge(mount(&url))),
        );

        if options.auto_sweep {
            servers.spawn(keep_sweeping(parts.clone()));
            servers.spawn(keep_posting(parts.clone()));
        }
        if let Some(simulator) = simulator.clone().filter(|_| options.auto_webhooks) {
            servers.spawn(keep_delivering(simulator, format!("{url}/webhook")));
        }
        Ok(Self {
            url,
            engine,
            simulator,
            portone_url,
            sink_url,
            forwarding,
            parts,
            _servers: servers,
        })
    }

    /// Posts the simulator's due webhooks, and returns how many were accepted and refused.
    pub async fn deliver_webhooks(&self) -> Result<portone_sim::Delivered> {
        let simulator = self.simulator.as_ref().context("the simulator is off")?;
        Ok(simulator.deliver_webhooks(&format!("{}/webhook", self.url)).await?)
    }
}

/// A PortOne that knows the stack's own store and secrets, and a processor that takes its ids.
fn simulator(options: &Options, clock: Arc<TestClock>, data: Data) -> Result<Simulator> {
    let setting = |name| options.setting(name).unwrap_or_default().trim().to_owned();
    let secrets = setting("PORTONE_WEBHOOK_SECRETS");
    let mut model = data.load(SIMULATOR_FILE)?.unwrap_or_else(|| {
        PortOne::new(portone_sim::Config {
            store_id: setting("PORTONE_STORE_ID"),
            api_secret: setting("PORTONE_API_SECRET"),
            webhook_secrets: secrets.split(',').map(|secret| secret.trim().to_owned()).collect(),
            ..portone_sim::Config::default()
        })
    });
    let prefixes = setting("INSTANT_PAYMENT_PREFIX") + &setting("SCHEDULED_PAYMENT_PREFIX");
    if prefixes.contains(['-', '_']) {
        model.change_quirks(|quirks| quirks.toss_payment_ids = true);
    }
    let simulator = Simulator::new(model, Arc::new(move || clock.now()));
    if !data.is_kept() {
        return Ok(simulator);
    }
    Ok(simulator.on_change(move |model| {
        if let Err(error) = data.save(SIMULATOR_FILE, model) {
            tracing::error!(%error, "the simulator's books could not be saved");
        }
    }))
}

async fn keep_sweeping(parts: Arc<Parts>) {
    loop {
        parts.sweep_without_webhooks().await;
        tokio::time::sleep(SWEEP_PAUSE).await;
    }
}

/// Beside the sweeps, so that a shop that stands at a breakpoint stops none of them.
async fn keep_posting(parts: Arc<Parts>) {
    loop {
        parts.post_webhooks().await;
        tokio::time::sleep(POSTING_PAUSE).await;
    }
}

async fn keep_delivering(simulator: Simulator, url: String) {
    while simulator.deliver_webhooks_at_once(&url, 8).await.is_ok() {
        tokio::time::sleep(WEBHOOK_PAUSE).await;
    }
}
