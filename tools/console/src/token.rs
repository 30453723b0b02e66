//! Every user and program on a machine can reach its loopback ports, and the console moves money
//! with one user's credentials. So it serves only the browser that opened the link it printed.

use std::collections::BTreeMap;

use axum::{
    extract::{Query, Request, State},
    http::{StatusCode, header::SET_COOKIE},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use sha2::{Digest, Sha256};

use crate::{cookies, drafts::random_key};

const REFUSAL: &str = "Open the link that `hanbeon console` printed when it started.\n\
                       `hanbeon console`이 시작할 때 출력한 링크로 접속해 주세요.\n";

/// The secret of one run of the console.
#[derive(Clone)]
pub struct Token {
    secret: String,
    cookie: String,
}

impl Token {
    /// A host's ports share their cookies, so the cookie of each port's console has its own name.
    pub fn random(port: u16) -> Self {
        Self { secret: random_key(), cookie: format!("hanbeon-token-{port}") }
    }

    /// The path and query that open the console.
    pub fn link(&self) -> String {
        format!("/console?token={}", self.secret)
    }

    /// The time that comparing digests takes says nothing about the secret.
    fn is(&self, given: &str) -> bool {
        Sha256::digest(given) == Sha256::digest(&self.secret)
    }
}

pub async fn require(State(token): State<Token>, request: Request, next: Next) -> Response {
    let query = Query::<BTreeMap<String, String>>::try_from_uri(request.uri());
    if query.is_ok_and(|query| query.get("token").is_some_and(|given| token.is(given))) {
        // The redirect takes the secret out of the address bar.
        let cookie = cookies::write(&token.cookie, &token.secret);
        return ([(SET_COOKIE, cookie)], Redirect::to("/console")).into_response();
    }
    match cookies::read(request.headers(), &token.cookie).is_some_and(|given| token.is(given)) {
        true => next.run(request).await,
        false => (StatusCode::FORBIDDEN, REFUSAL).into_response(),
    }
}
