//! Loopback servers that end with their owner.

use std::{net::Ipv4Addr, path::Path};

use anyhow::{Context, Result};
use axum::{Router, serve::ListenerExt};
use tokio::{net::TcpListener, task::JoinSet};

#[derive(Default)]
pub struct Servers(JoinSet<()>);

/// A listener on 127.0.0.1, and its URL. Port 0 picks a free one.
pub(crate) async fn listen(port: u16) -> Result<(TcpListener, String)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
    let url = format!("http://{}", listener.local_addr()?);
    Ok((listener, url))
}

impl Servers {
    /// Serves the router on a free port, and returns its URL.
    pub async fn serve(&mut self, router: Router) -> Result<String> {
        let (listener, url) = listen(0).await?;
        self.serve_on(listener, router);
        Ok(url)
    }

    /// Starts an embedded DynamoDB, in a file or in memory, and returns its URL.
    pub async fn dynamodb(&mut self, file: Option<&Path>) -> Result<String> {
        let database = match file {
            Some(file) => dynoxide::Database::new(file.to_str().context("--data: must be UTF-8")?),
            None => dynoxide::Database::memory(),
        };
        let (listener, url) = listen(0).await?;
        self.spawn(dynoxide::server::serve_on(listener, database?));
        Ok(url)
    }

    pub(crate) fn serve_on(&mut self, listener: TcpListener, router: Router) {
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        self.spawn(async move {
            if let Err(error) = axum::serve(listener, router).await {
                tracing::error!(%error, "a local server stopped");
            }
        });
    }

    pub(crate) fn spawn(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.spawn(task);
    }
}

/// For plain HTTP on loopback: it reads no certificates and uses no proxy.
pub fn http_client() -> reqwest::Client {
    #[allow(deprecated, reason = "the workspace builds rustls with ring alone")]
    let provider = rustls::crypto::ring::default_provider();
    // Refused only when the process has a provider already.
    provider.install_default().ok();
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    builder.build().expect("a client without certificates or a proxy reads nothing that could fail")
}
