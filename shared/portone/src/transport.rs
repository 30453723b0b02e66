use async_trait::async_trait;

/// Carries a request to PortOne, and adds the `Authorization` header.
#[async_trait]
pub trait Transport: Send + Sync {
    /// One try. The engine counts every send, so a transport must never repeat one.
    async fn send(&self, request: Request) -> Result<Reply, TransportError>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Get,
    Post,
    Delete,
}

impl Method {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Delete => "DELETE",
        }
    }
}

/// It has no `Debug`: the path, the query and the body can each hold a billing key.
#[derive(Clone, PartialEq, Eq)]
pub struct Request {
    pub method: Method,
    /// Percent-encoded.
    pub path: String,
    /// Percent-encoded, without the `?`. Empty if there is none.
    pub query: String,
    /// The value of the `Idempotency-Key` header, with its double quotes.
    pub idempotency_key: Option<String>,
    /// JSON.
    pub body: Option<String>,
}

impl Request {
    pub fn path_and_query(&self) -> String {
        match self.query.as_str() {
            "" => self.path.clone(),
            query => format!("{}?{query}", self.path),
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
}

/// No whole reply came, and the request may still take effect. The text holds no URL.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TransportError(pub String);
