//! Opening connections, when the pool asks for one or ahead of that.

use std::{
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll},
    time::{Duration, SystemTime},
};

use http::Uri;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use rustls::{ClientConfig, RootCertStore, crypto::CryptoProvider};
use tokio::task::JoinHandle;
use tower::{BoxError, Service, ServiceExt};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A server soon closes a connection that has never brought it a request.
const EARLY_KEPT_FOR: Duration = Duration::from_secs(2);

type Https = HttpsConnector<HttpConnector>;
type Connected = Result<<Https as Service<Uri>>::Response, BoxError>;

#[derive(Clone)]
pub struct Dialer {
    https: Https,
    early: Arc<Mutex<Vec<Early>>>,
}

struct Early {
    url: Uri,
    /// By the wall clock, which also runs while the function is frozen.
    began_at: SystemTime,
    connection: JoinHandle<Connected>,
}

impl Dialer {
    pub fn new() -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let https = HttpsConnectorBuilder::new().with_tls_config(tls_config()).https_or_http();
        Self { https: https.enable_all_versions().wrap_connector(tcp), early: Arc::default() }
    }

    /// Connects in the background, for the first request to that server. It sends no request.
    pub fn open_early(&self, url: &str) {
        let Ok(url) = url.parse::<Uri>() else { return };
        let connection = tokio::spawn(connect(self.https.clone(), url.clone()));
        self.early().push(Early { url, began_at: SystemTime::now(), connection });
    }

    fn take_early(&self, url: &Uri) -> Option<Early> {
        let mut early = self.early();
        early.retain(|it| it.began_at.elapsed().is_ok_and(|age| age < EARLY_KEPT_FOR));
        let is_same_server =
            |it: &Early| it.url.scheme() == url.scheme() && it.url.authority() == url.authority();
        early.iter().position(is_same_server).map(|place| early.swap_remove(place))
    }

    fn early(&self) -> MutexGuard<'_, Vec<Early>> {
        self.early.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Service<Uri> for Dialer {
    type Response = <Https as Service<Uri>>::Response;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Connected> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, url: Uri) -> Self::Future {
        let (early, https) = (self.take_early(&url), self.https.clone());
        Box::pin(async move {
            if let Some(early) = early
                && let Ok(Ok(connection)) = early.connection.await
            {
                return Ok(connection);
            }
            connect(https, url).await
        })
    }
}

async fn connect(https: Https, url: Uri) -> Connected {
    let connected = tokio::time::timeout(CONNECT_TIMEOUT, https.oneshot(url)).await;
    connected.map_err(|_| format!("no connection within {CONNECT_TIMEOUT:?}"))?
}

#[expect(
    deprecated,
    reason = "aws-lc gathers entropy for longer than all the rest of a cold start"
)]
fn tls_config() -> ClientConfig {
    use rustls::crypto::ring::{default_provider, kx_group};

    // The provider would offer P-384 first, which takes each side about 2 ms a handshake.
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    let system = rustls_native_certs::load_native_certs();
    for error in system.errors {
        tracing::warn!(%error, "some root certificates could not be loaded");
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(system.certs);
    ClientConfig::builder_with_provider(CryptoProvider { kx_groups, ..default_provider() }.into())
        .with_safe_default_protocol_versions()
        .expect("the provider has cipher suites for both versions")
        .with_root_certificates(roots)
        .with_no_client_auth()
}

#[cfg(test)]
mod tests {
    use tokio::{io::AsyncReadExt, net::TcpListener};

    use super::*;

    async fn listen(scheme: &str) -> (TcpListener, String) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("{scheme}://{}/", listener.local_addr().unwrap());
        (listener, url)
    }

    async fn port_dialled_from(dialer: &Dialer, url: &str) -> u16 {
        let connection = dialer.clone().oneshot(url.parse().unwrap()).await.unwrap();
        let hyper_rustls::MaybeHttpsStream::Http(tcp) = connection else { panic!("it has TLS") };
        tcp.inner().local_addr().unwrap().port()
    }

    #[tokio::test]
    async fn an_early_connection_serves_its_own_server_once_and_only_while_it_is_fresh() {
        let ((server, url), (_other, other_url)) = (listen("http").await, listen("http").await);
        let dialer = Dialer::new();
        for (age, is_used) in [(Duration::ZERO, true), (EARLY_KEPT_FOR, false)] {
            dialer.open_early(&format!("{url}v2"));
            let (_open, early) = server.accept().await.unwrap();
            port_dialled_from(&dialer, &other_url).await;
            dialer.early().iter_mut().for_each(|it| it.began_at = SystemTime::now() - age);
            assert_eq!(port_dialled_from(&dialer, &url).await == early.port(), is_used);
            assert!(dialer.early().is_empty());
        }
    }

    #[tokio::test]
    async fn an_early_connection_that_failed_is_made_again() {
        let ((server, url), dialer) = (listen("https").await, Dialer::new());
        dialer.open_early(&url);
        drop(server.accept().await.unwrap());
        tokio::select! {
            _ = dialer.clone().oneshot(url.parse().unwrap()) => panic!("it has given up"),
            again = server.accept() => drop(again.unwrap()),
        }
    }

    #[tokio::test]
    async fn a_handshake_offers_x25519() {
        // The `key_share` extension with one entry: its type, its lengths, the group, 32 bytes.
        const KEY_SHARE: [u8; 10] = [0, 51, 0, 38, 0, 36, 0, 29, 0, 32];
        let (server, url) = listen("https").await;
        Dialer::new().open_early(&url);
        let mut hello = Vec::with_capacity(4_096);
        server.accept().await.unwrap().0.read_buf(&mut hello).await.unwrap();
        assert!(hello.windows(KEY_SHARE.len()).any(|bytes| bytes == KEY_SHARE));
    }
}
