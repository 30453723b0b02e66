//! A loopback server that records what it is sent, and answers as it is told.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use serde_json::Value;
use tokio::net::TcpListener;

#[derive(Clone)]
pub struct Received {
    pub line: String,
    pub headers: HeaderMap,
    pub body: Value,
}

#[derive(Default)]
struct State {
    answers: Vec<(u16, String)>,
    received: Vec<Received>,
}

pub struct Stub {
    pub url: String,
    state: Arc<Mutex<State>>,
}

pub async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

impl Stub {
    pub async fn start(status: u16, body: impl ToString) -> Self {
        let (listener, url) = listen().await;
        let stub = Self { url, state: Arc::default() };
        stub.answer(status, body);
        let state = stub.state.clone();
        let handler = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let mut state = state.lock().unwrap();
            let body = serde_json::from_str(&body).unwrap_or_default();
            state.received.push(Received { line: format!("{method} {uri}"), headers, body });
            let (status, body) = match state.answers.as_slice() {
                [last] => last.clone(),
                _ => state.answers.remove(0),
            };
            (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")], body)
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        stub
    }

    /// Answers so from now on.
    pub fn answer(&self, status: u16, body: impl ToString) {
        self.state.lock().unwrap().answers = vec![(status, body.to_string())];
    }

    /// Answers so once the answers before it have been given.
    pub fn then(&self, status: u16, body: impl ToString) {
        self.state.lock().unwrap().answers.push((status, body.to_string()));
    }

    pub fn received(&self) -> Vec<Received> {
        self.state.lock().unwrap().received.clone()
    }
}
