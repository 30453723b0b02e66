//! Changing the customer's name, mail address or phone number.

use jiff::Timestamp;

use super::{Effect, Subscription};
use crate::{gateway::Customer, history::Author, refusal::Refusal};

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Contacts {
    pub name: Option<String>,
    pub email: Option<String>,
    pub phone_number: Option<String>,
}

impl Contacts {
    fn applied_to(&self, customer: &Customer) -> Customer {
        let or = |new: &Option<String>, old: &String| new.as_ref().unwrap_or(old).clone();
        Customer {
            id: customer.id.clone(),
            name: or(&self.name, &customer.name),
            email: or(&self.email, &customer.email),
            phone_number: or(&self.phone_number, &customer.phone_number),
        }
    }
}

impl Subscription {
    pub(super) fn change_contacts(
        &mut self,
        contacts: &Contacts,
        author: &Author,
        now: Timestamp,
    ) -> Result<Effect, Refusal> {
        if self.has_ended(now) {
            return Err(self.wrong_status("change its contacts", now));
        }
        // R1: they are in its body, and a resend must have the same bytes.
        if let Some(sent) = self.charges.iter().find(|charge| charge.open_attempt().is_some()) {
            return Err(self.in_progress(sent));
        }
        if let Some(wallet) = &mut self.wallet {
            wallet.customer = contacts.applied_to(&wallet.customer);
        }
        self.head.contacts_since = self.head.next_charge;
        self.head.history.record(now, "CONTACTS_CHANGED").by(author);
        Ok(Effect::CHANGED)
    }

    pub(super) fn has_contacts(&self, contacts: &Contacts) -> bool {
        self.wallet.as_ref().is_some_and(|it| contacts.applied_to(&it.customer) == it.customer)
    }
}
