use std::{convert::Infallible, sync::Arc, time::SystemTime};

use hanbeon_adapters::Adapters;
use hanbeon_engine::Engine;
use hanbeon_sweeper::Sweeper;
use lambda_http::lambda_runtime::{self, LambdaEvent, service_fn};
use serde_json::Value;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let adapters = Adapters::from_env().await?;
    let bus = adapters.event_bus()?;
    let engine = Arc::new(Engine::new(adapters.ports, adapters.config));
    let sweeper = &Sweeper { engine, bus, metrics: adapters.metrics };
    let handler = service_fn(|event: LambdaEvent<Value>| async move {
        let time_left = event.context.deadline().duration_since(SystemTime::now());
        Ok::<_, Infallible>(sweeper.handle(&event.payload, time_left.unwrap_or_default()).await)
    });
    lambda_runtime::run(handler).await.map_err(anyhow::Error::from_boxed)
}
