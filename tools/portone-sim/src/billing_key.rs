//! Billing keys: stored cards, which can decline, be deleted, or die at the processor.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Channel, Customer, PortOne, Refusal, Schedule};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BillingKey {
    pub billing_key: String,
    pub store_id: String,
    pub channel: Channel,
    pub customer: Customer,
    pub declines: Declines,
    pub issued_at: Timestamp,
    pub deleted_at: Option<Timestamp>,
    pub schedule_ids: Vec<String>,
}

/// Which of a key's coming charges its card declines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Declines {
    #[default]
    Never,
    Always,
    Next(u32),
}

impl Declines {
    /// Counts one charge, and says whether it is declined.
    pub(crate) fn strike(&mut self) -> bool {
        match self {
            Self::Never | Self::Next(0) => false,
            Self::Always => true,
            Self::Next(left) => {
                *left -= 1;
                true
            }
        }
    }
}

/// A card that a customer registers.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct NewBillingKey {
    /// Made up, if absent.
    pub billing_key: Option<String>,
    pub store_id: Option<String>,
    pub channel: Channel,
    pub customer: Customer,
    pub declines: Declines,
}

impl NewBillingKey {
    pub fn named(billing_key: &str) -> Self {
        Self { billing_key: Some(billing_key.into()), ..Self::default() }
    }
}

impl PortOne {
    /// Returns the key.
    pub fn issue_billing_key(&mut self, new: NewBillingKey) -> Result<String, Refusal> {
        let name = new.billing_key.unwrap_or_else(|| self.mint("billing-key"));
        if name.is_empty() || self.billing_keys.contains_key(&name) {
            return Err(Refusal::invalid("billingKey must be new, and not empty"));
        }
        let key = BillingKey {
            billing_key: name.clone(),
            store_id: self.store_or_default(new.store_id),
            channel: new.channel,
            customer: new.customer,
            declines: new.declines,
            issued_at: self.now,
            deleted_at: None,
            schedule_ids: Vec::new(),
        };
        self.billing_keys.insert(name.clone(), key);
        self.announce_key("Issued", &name);
        Ok(name)
    }

    pub fn set_declines(&mut self, billing_key: &str, declines: Declines) -> Result<(), Refusal> {
        self.billing_keys.get_mut(billing_key).ok_or_else(Refusal::no_billing_key)?.declines =
            declines;
        Ok(())
    }

    /// Deletes a key from the console, which is refused while it has an open schedule.
    pub fn delete_billing_key(&mut self, billing_key: &str) -> Result<(), Refusal> {
        let store_id =
            self.billing_key(billing_key).ok_or_else(Refusal::no_billing_key)?.store_id.clone();
        self.api_delete_billing_key(billing_key, &store_id, false).map(drop)
    }

    /// The key dies at the processor or wallet. Its schedules stay, and fail when they are due.
    pub fn kill_billing_key(&mut self, billing_key: &str) -> Result<(), Refusal> {
        self.end_key(billing_key, false)
    }

    pub(crate) fn api_delete_billing_key(
        &mut self,
        billing_key: &str,
        store_id: &str,
        silent: bool,
    ) -> Result<Value, Refusal> {
        self.usable_key(billing_key, store_id)?;
        if self.schedules_on(billing_key).any(Schedule::is_open) {
            let message = "the billing key has an open schedule";
            return Err(Refusal::conflict("PAYMENT_SCHEDULE_ALREADY_EXISTS", message));
        }
        self.end_key(billing_key, silent)?;
        Ok(json!({"deletedAt": self.now}))
    }

    pub(crate) fn key_in(&self, billing_key: &str, store_id: &str) -> Result<&BillingKey, Refusal> {
        self.billing_key(billing_key)
            .filter(|key| key.store_id == store_id)
            .ok_or_else(Refusal::no_billing_key)
    }

    pub(crate) fn usable_key(&self, billing_key: &str, store_id: &str) -> Result<(), Refusal> {
        match self.key_in(billing_key, store_id)?.deleted_at {
            Some(_) => Err(key_deleted()),
            None => Ok(()),
        }
    }

    fn end_key(&mut self, billing_key: &str, silent: bool) -> Result<(), Refusal> {
        let key = self.billing_keys.get_mut(billing_key).ok_or_else(Refusal::no_billing_key)?;
        if key.deleted_at.is_some() {
            return Err(key_deleted());
        }
        key.deleted_at = Some(self.now);
        if !silent {
            self.announce_key("Deleted", billing_key);
        }
        Ok(())
    }
}

fn key_deleted() -> Refusal {
    Refusal::conflict("BILLING_KEY_ALREADY_DELETED", "the billing key is deleted")
}
