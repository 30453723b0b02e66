use std::sync::Arc;

use hanbeon_adapters::Adapters;
use hanbeon_engine::Engine;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let adapters = Adapters::from_env().await?;
    let secrets = adapters.webhook_secrets()?;
    let engine = Arc::new(Engine::new(adapters.ports, adapters.config));
    hanbeon_http::serve_public(hanbeon_webhook::router(engine, secrets)).await
}
