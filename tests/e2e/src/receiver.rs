//! A shop's endpoint for events, which checks each with the official Standard Webhooks library.

use std::sync::{Arc, Mutex, MutexGuard};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, StatusCode, Uri},
};
use hanbeon_local::Servers;
use serde_json::Value;
use standardwebhooks::Webhook;

pub const EVENT_SECRET: &str = "whsec_c2hvcC1ldmVudC1zZWNyZXQtbnVtYmVyLW9uZQ==";

#[derive(Debug, Clone, Copy)]
pub enum Behaviour {
    /// 204 if [`EVENT_SECRET`] has signed it, and 401 if not.
    Verify,
    /// As `Verify`, but 500 for a body that holds this text.
    FailOn(&'static str),
    /// Whatever it is sent. Each answer has a `Location`.
    Answer(u16),
    Hang,
}

#[derive(Debug, Clone)]
pub struct Post {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// `None` if it got no answer.
    pub status: Option<u16>,
}

impl Post {
    pub fn is_signed_by(&self, secret: &str) -> bool {
        Webhook::new(secret).unwrap().verify(&self.body, &self.headers).is_ok()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

struct State {
    behaviour: Behaviour,
    posts: Vec<Post>,
}

pub struct Receiver {
    /// It has a query, as a URL with a token does.
    pub url: String,
    state: Arc<Mutex<State>>,
    _servers: Servers,
}

impl Receiver {
    pub async fn start(behaviour: Behaviour) -> Self {
        let state = Arc::new(Mutex::new(State { behaviour, posts: Vec::new() }));
        let shared = state.clone();
        let receive = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let status = shared.lock().unwrap().receive(Post { uri, headers, body, status: None });
            match status {
                Some(status) => (StatusCode::from_u16(status).unwrap(), [("location", "/moved")]),
                None => std::future::pending().await,
            }
        };
        let mut servers = Servers::default();
        let url = servers.serve(Router::new().fallback(receive)).await.unwrap();
        Self { url: format!("{url}/events?token=hunter2"), state, _servers: servers }
    }

    /// Those that make a stack post here.
    pub fn settings(&self) -> [(&str, &str); 2] {
        [("EVENT_WEBHOOK_URL", &self.url), ("EVENT_WEBHOOK_SECRETS", EVENT_SECRET)]
    }

    pub fn behave(&self, behaviour: Behaviour) {
        self.state().behaviour = behaviour;
    }

    pub fn posts(&self) -> Vec<Post> {
        self.state().posts.clone()
    }

    /// The bodies that it has answered with a 2xx.
    pub fn accepted(&self) -> Vec<Value> {
        let posts = self.posts().into_iter();
        posts.filter(|post| matches!(post.status, Some(200..300))).map(|it| it.json()).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn receive(&mut self, post: Post) -> Option<u16> {
        let status = match self.behaviour {
            Behaviour::Hang => None,
            Behaviour::Answer(status) => Some(status),
            Behaviour::FailOn(text) if String::from_utf8_lossy(&post.body).contains(text) => {
                Some(500)
            }
            _ => Some(if post.is_signed_by(EVENT_SECRET) { 204 } else { 401 }),
        };
        self.posts.push(Post { status, ..post });
        status
    }
}
