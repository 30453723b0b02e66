//! `--forward-to`: the settings that send the stack's events to a shop.

use anyhow::Result;
use hanbeon_adapters::SystemEntropy;
use hanbeon_engine::ports::Entropy;

use crate::data::Data;

const SECRET_FILE: &str = "event-secret.json";

pub struct Forwarding {
    pub url: String,
    /// Several, separated by commas, if `EVENT_WEBHOOK_SECRETS` has several.
    pub secrets: String,
}

impl Forwarding {
    /// Without `secrets` one is drawn, and kept with the stack's data.
    pub(crate) fn new(url: &str, secrets: Option<String>, data: &Data) -> Result<Self> {
        let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        if let Some(secrets) = secrets.or(data.load(SECRET_FILE)?) {
            return Ok(Self { url, secrets });
        }
        // Hex digits are base64 too, and 32 of them spell the 24 bytes that the standard asks for.
        let secrets = format!("whsec_{:032x}", SystemEntropy.draw());
        data.save(SECRET_FILE, &secrets)?;
        Ok(Self { url, secrets })
    }

    pub(crate) fn setting(&self, name: &str) -> Option<String> {
        match name {
            "EVENT_WEBHOOK_URL" => Some(self.url.clone()),
            "EVENT_WEBHOOK_SECRETS" => Some(self.secrets.clone()),
            _ => None,
        }
    }
}
