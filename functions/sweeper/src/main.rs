use std::{convert::Infallible, sync::Arc};

use hanbeon_adapters::Adapters;
use hanbeon_engine::Engine;
use hanbeon_sweeper::Sweeper;
use lambda_runtime::{LambdaEvent, service_fn};
use serde_json::Value;

#[cfg(not(panic = "unwind"))]
compile_error!(
    "the sweeper must be built with panic = \"unwind\": it catches a panic in one record's work, \
     and with \"abort\" that record would end every sweep"
);

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let adapters = Adapters::from_env().await?;
    let (bus, webhook) = (adapters.event_bus()?, adapters.event_webhook()?);
    let engine = Arc::new(Engine::new(adapters.ports, adapters.config).with_event_webhook(webhook));
    let sweeper = &Sweeper { engine, bus, metrics: adapters.metrics };
    let handler = service_fn(|event: LambdaEvent<Value>| async move {
        let time_left = hanbeon_http::time_left(&event.context);
        Ok::<_, Infallible>(sweeper.handle(&event.payload, time_left).await)
    });
    lambda_runtime::run(handler).await.map_err(anyhow::Error::from_boxed)
}
