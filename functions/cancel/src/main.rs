use std::sync::Arc;

use hanbeon_adapters::Adapters;
use hanbeon_engine::Engine;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Adapters { ports, config, .. } = Adapters::from_env().await?;
    hanbeon_http::serve(hanbeon_cancel::router(Arc::new(Engine::new(ports, config)))).await
}
