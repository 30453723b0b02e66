//! What a handler is given. Every rejection is a problem that names the field.

use std::{fmt::Display, str::FromStr, sync::Arc};

use axum::{
    body::{Bytes, to_bytes},
    extract::{FromRequest, FromRequestParts, RawPathParams, Request},
    http::{StatusCode, request::Parts},
};
use hanbeon_contract::requests::{MAX_BODY_BYTES, PageQuery, read_body, read_query};
use hanbeon_domain::refusal::Refusal;
use hanbeon_engine::{Deadline, Engine, Paging};
use serde::de::DeserializeOwned;

use crate::{Error, Invocation, Result};

/// An authorised call of a `/v1` route.
pub struct Call {
    pub engine: Arc<Engine>,
    pub deadline: Deadline,
    caller: String,
    path: RawPathParams,
}

impl Call {
    pub fn caller(&self) -> String {
        self.caller.clone()
    }

    /// The id that the route's template calls `name`.
    pub fn path<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T> {
        let found = self.path.iter().find(|(its, _)| *its == name);
        let (_, text) = found.expect("a handler asks only for what its route has");
        Ok(text.parse().map_err(|problem| Refusal::invalid(name, problem))?)
    }
}

impl FromRequestParts<Arc<Engine>> for Call {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, engine: &Arc<Engine>) -> Result<Self> {
        let path = RawPathParams::from_request_parts(parts, engine).await;
        let invocation = parts.extensions.get::<Invocation>().ok_or_else(Error::forbidden)?;
        Ok(Self {
            engine: engine.clone(),
            deadline: Invocation::deadline(Some(invocation), engine),
            caller: invocation.caller.clone(),
            path: path.map_err(|rejection| Refusal::invalid("path", rejection))?,
        })
    }
}

/// A JSON body, whatever its content type says.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        Ok(Self(read_body(&read_bytes(request.into_body()).await?)?))
    }
}

/// The only other way for a body to fail is a caller that has gone, and reads no answer.
pub async fn read_bytes(body: axum::body::Body) -> Result<Bytes> {
    to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| {
        let detail = format!("body: must be at most {} KiB", MAX_BODY_BYTES / 1024);
        Error::new(StatusCode::PAYLOAD_TOO_LARGE, "PAYLOAD_TOO_LARGE", detail)
    })
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self(read_query(parts.uri.query().unwrap_or_default())?))
    }
}

pub fn paging(query: PageQuery) -> Result<Paging> {
    Ok(Paging { limit: query.limit()?, newest_first: query.newest_first()?, cursor: query.cursor })
}
