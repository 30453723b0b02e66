//! The model behind HTTP. Nothing here runs in the background by itself.

mod control;
mod deliver;
mod fault;
mod network;

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

pub use deliver::Delivered;
pub use fault::{Effect, Fault};

use crate::{PortOne, Refusal, Reply};

pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;
type ChangeHook = Arc<dyn Fn(&PortOne) + Send + Sync>;

/// A shared handle to one model, its clock, and the network in front of it.
#[derive(Clone)]
pub struct Simulator {
    model: Arc<Mutex<PortOne>>,
    clock: Clock,
    on_change: Option<ChangeHook>,
    network: Arc<network::Network>,
    client: Arc<OnceLock<reqwest::Client>>,
}

/// A simulator listening on loopback. Dropping it closes the port.
pub struct Server {
    /// `http://127.0.0.1:PORT`. PortOne's API is at the root, and the controls under `/control`.
    pub url: String,
    task: JoinHandle<std::io::Result<()>>,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Simulator {
    pub fn new(model: PortOne, clock: Clock) -> Self {
        Self {
            model: Arc::new(Mutex::new(model)),
            clock,
            on_change: None,
            network: Arc::default(),
            client: Arc::default(),
        }
    }

    /// Calls `hook` after every change, under the model's lock and before any reply leaves, so
    /// that what a client was told is never lost. Set it before cloning the handle.
    pub fn on_change(self, hook: impl Fn(&PortOne) + Send + Sync + 'static) -> Self {
        Self { on_change: Some(Arc::new(hook)), ..self }
    }

    /// Brings the model up to the clock, and lends it.
    pub fn with<T>(&self, act: impl FnOnce(&mut PortOne) -> T) -> T {
        self.access(|model| (act(model), true))
    }

    /// Like [`Simulator::with`], but calls the change hook only if something came due.
    pub fn read<T>(&self, read: impl FnOnce(&PortOne) -> T) -> T {
        self.access(|model| (read(model), false))
    }

    /// Serves both routers on a loopback port; 0 picks a free one.
    pub async fn serve(&self, port: u16) -> std::io::Result<Server> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let url = format!("http://{}", listener.local_addr()?);
        let router = self.api_router().nest("/control", self.control_router());
        Ok(Server { url, task: tokio::spawn(axum::serve(listener, router).into_future()) })
    }

    /// `act` returns its result, and whether it changed anything worth keeping.
    fn access<T>(&self, act: impl FnOnce(&mut PortOne) -> (T, bool)) -> T {
        let mut model = lock(&self.model);
        let fired = model.advance((self.clock)());
        let (result, changed) = act(&mut model);
        if let Some(hook) = self.on_change.as_ref().filter(|_| changed || fired > 0) {
            hook(&model);
        }
        result
    }
}

/// A test's failed assertion under the lock must not hide behind later panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::BAD_GATEWAY);
        if self.body.is_empty() {
            return status.into_response();
        }
        (status, [(header::CONTENT_TYPE, "application/json")], self.body).into_response()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        Reply::from(self).into_response()
    }
}
