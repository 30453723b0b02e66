mod operator;
mod shop;
mod subscription;

use hanbeon_contract::responses::Page;
use reqwest::{Method, RequestBuilder};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    endpoint::{Endpoint, encode_segment},
    error::Result,
    exchange::{ApiResponse, exchange},
    requests::{MAX_LIMIT, Paging, Remark},
    signer::Signer,
};

/// Its clones share their connections and credentials.
#[derive(Clone)]
pub struct Client {
    shop: Endpoint,
    operator: Endpoint,
    signer: Option<Signer>,
}

/// Follows a list to its end, oldest first.
pub async fn every_page<T, F>(mut page: impl FnMut(Paging) -> F) -> Result<Vec<T>>
where
    F: Future<Output = Result<Page<T>>>,
{
    let (mut items, mut cursor) = (Vec::new(), None);
    loop {
        let next = page(Paging { limit: Some(MAX_LIMIT), cursor, order: None }).await?;
        items.extend(next.items);
        cursor = next.next_cursor;
        if cursor.is_none() {
            return Ok(items);
        }
    }
}

#[derive(Serialize)]
struct WithRemark<'a, T> {
    #[serde(flatten)]
    body: T,
    #[serde(flatten)]
    remark: &'a Remark,
}

impl Client {
    /// The local stack serves both APIs on one port, and checks no signature.
    pub fn local(url: &str) -> Result<Self> {
        let endpoint = Endpoint::new(url)?;
        Ok(Self { shop: endpoint.clone(), operator: endpoint, signer: None })
    }

    pub fn deployed(shop_url: &str, operator_url: &str, signer: Signer) -> Result<Self> {
        let (shop, operator) = (Endpoint::new(shop_url)?, Endpoint::new(operator_url)?);
        Ok(Self { shop, operator, signer: Some(signer) })
    }

    pub fn is_local(&self) -> bool {
        self.signer.is_none()
    }

    /// Any route of the local stack, such as `/dev/clock`. Ids in `path` may not hold a slash.
    pub async fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let segments: Vec<_> = path.trim_start_matches('/').split('/').collect();
        let request = self.shop.request(method, &segments)?;
        self.record(body.into_iter().fold(request, RequestBuilder::json)).await
    }

    async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<ApiResponse<T>> {
        exchange(request, self.signer.as_ref()).await
    }

    async fn record<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        Ok(self.send(request).await?.record)
    }
}

/// Names the payment in the query if API Gateway would change its key in a path.
fn payment_request(
    api: &Endpoint,
    method: Method,
    key: &str,
    rest: &[&str],
) -> Result<RequestBuilder> {
    encode_segment(key)?;
    let rest = rest.iter().map(|segment| Ok(format!("/{}", encode_segment(segment)?)));
    let path = hanbeon_contract::paths::payment(key, &rest.collect::<Result<String>>()?);
    Ok(api.request_encoded(method, &path))
}
