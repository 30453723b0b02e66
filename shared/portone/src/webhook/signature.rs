//! Standard Webhooks signatures.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use sha2::Sha256;

const TOLERANCE_SECONDS: u64 = 300;
/// A secret that was copied by double click has lost its `=`.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The values of `webhook-id`, `webhook-timestamp` and `webhook-signature`. Empty if missing.
#[derive(Debug, Clone, Copy)]
pub struct SignatureHeaders<'a> {
    pub id: &'a str,
    pub timestamp: &'a str,
    pub signature: &'a str,
}

impl<'a> SignatureHeaders<'a> {
    /// `header` is asked for each by its lower-case name.
    pub fn read(header: impl Fn(&str) -> Option<&'a str>) -> Self {
        let value = |name| header(name).unwrap_or_default();
        Self {
            id: value("webhook-id"),
            timestamp: value("webhook-timestamp"),
            signature: value("webhook-signature"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("the headers webhook-id, webhook-timestamp and webhook-signature are required")]
    Unsigned,
    #[error("webhook-timestamp must be Unix seconds, at most 5 minutes from now")]
    Untimely,
    #[error("webhook-signature matches no webhook secret")]
    Mismatch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSecret {
    #[error("holds no secret")]
    None,
    /// Anyone could sign with an empty key.
    #[error("holds an empty secret")]
    Empty,
    #[error("holds a secret that is not base64, with or without whsec_ before it")]
    NotBase64,
}

/// Knows every live secret; there are two during a rotation.
#[derive(Clone)]
pub struct Verifier {
    keys: Vec<Hmac<Sha256>>,
}

impl Verifier {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, InvalidSecret> {
        keys(secrets).map(|keys| Self { keys })
    }

    /// `body` must be the bytes as they arrived.
    pub fn verify(
        &self,
        headers: SignatureHeaders<'_>,
        body: &[u8],
        now: Timestamp,
    ) -> Result<(), Rejection> {
        let SignatureHeaders { id, timestamp, signature } = headers;
        if [id, timestamp, signature].contains(&"") {
            return Err(Rejection::Unsigned);
        }
        let sent: i64 = timestamp.parse().map_err(|_| Rejection::Untimely)?;
        if sent.abs_diff(now.as_second()) > TOLERANCE_SECONDS {
            return Err(Rejection::Untimely);
        }
        let offered: Vec<Vec<u8>> = signature
            .split(' ')
            .filter_map(|entry| BASE64.decode(entry.strip_prefix("v1,")?).ok())
            .collect();
        let signed_by = |key: &Hmac<Sha256>| {
            let mac = mac(key, id, timestamp, body);
            // `verify_slice` takes constant time, and refuses a signature that is cut short.
            offered.iter().any(|signature| mac.clone().verify_slice(signature).is_ok())
        };
        self.keys.iter().any(signed_by).then_some(()).ok_or(Rejection::Mismatch)
    }
}

/// Signs with every live secret, so that during a rotation a receiver may know either.
#[derive(Clone)]
pub struct Signer {
    keys: Vec<Hmac<Sha256>>,
}

impl Signer {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, InvalidSecret> {
        keys(secrets).map(|keys| Self { keys })
    }

    /// The three headers, by name.
    pub fn sign(&self, id: &str, body: &[u8], now: Timestamp) -> [(&'static str, String); 3] {
        let timestamp = now.as_second().to_string();
        let signature = |key: &Hmac<Sha256>| {
            format!("v1,{}", BASE64.encode(mac(key, id, &timestamp, body).finalize().into_bytes()))
        };
        let signatures = Vec::from_iter(self.keys.iter().map(signature)).join(" ");
        [
            ("webhook-id", id.to_owned()),
            ("webhook-timestamp", timestamp),
            ("webhook-signature", signatures),
        ]
    }
}

fn mac(key: &Hmac<Sha256>, id: &str, timestamp: &str, body: &[u8]) -> Hmac<Sha256> {
    key.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(body)
}

fn keys<'a>(
    secrets: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<Hmac<Sha256>>, InvalidSecret> {
    let keys = secrets.into_iter().map(key).collect::<Result<Vec<_>, _>>()?;
    if keys.is_empty() { Err(InvalidSecret::None) } else { Ok(keys) }
}

fn key(secret: &str) -> Result<Hmac<Sha256>, InvalidSecret> {
    let encoded = secret.strip_prefix("whsec_").unwrap_or(secret);
    let bytes = BASE64.decode(encoded).map_err(|_| InvalidSecret::NotBase64)?;
    if bytes.is_empty() {
        return Err(InvalidSecret::Empty);
    }
    Ok(Hmac::new_from_slice(&bytes).expect("HMAC takes a key of any length"))
}
