use std::sync::Arc;

use hanbeon_adapters::Adapters;
use hanbeon_engine::Engine;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let adapters = Adapters::from_env().await?;
    let webhook = adapters.event_webhook()?;
    let engine = Engine::new(adapters.ports, adapters.config).with_event_webhook(webhook);
    hanbeon_http::serve(hanbeon_admin::router(Arc::new(engine))).await
}
