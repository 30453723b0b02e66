//! What was typed into a form, kept in memory for the pages that follow it. Their addresses hold
//! only the form's key, so no name or account number gets into the browser's history.

use std::{
    collections::VecDeque,
    sync::{Mutex, PoisonError},
};

use serde::Deserialize;

use crate::fields::Fields;

const MAX_KEPT: usize = 256;
const KEY_BYTES: usize = 16;

/// Made with the link to a form, and so the same after a reload or the back button. It is the
/// `Idempotency-Key` of what the form asks for.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct FormKey(String);

impl FormKey {
    pub fn random() -> Self {
        Self(random_key())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn idempotency_key(&self) -> String {
        format!("console-{}", self.0)
    }
}

impl TryFrom<String> for FormKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_key = hex::decode(&text).is_ok_and(|bytes| bytes.len() == KEY_BYTES);
        is_key.then_some(Self(text)).ok_or("is not a form's key")
    }
}

pub fn random_key() -> String {
    let mut bytes = [0; KEY_BYTES];
    getrandom::fill(&mut bytes).expect("the system has random numbers");
    hex::encode(bytes)
}

#[derive(Default)]
pub struct Drafts(Mutex<VecDeque<(FormKey, Fields)>>);

impl Drafts {
    pub fn keep(&self, key: FormKey, fields: Fields) {
        let mut drafts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        drafts.retain(|(kept, _)| *kept != key);
        drafts.push_front((key, fields));
        drafts.truncate(MAX_KEPT);
    }

    pub fn get(&self, key: &FormKey) -> Option<Fields> {
        let drafts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        drafts.iter().find(|(kept, _)| kept == key).map(|(_, fields)| fields.clone())
    }
}
