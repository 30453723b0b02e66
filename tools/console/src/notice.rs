//! The outcome of an action, kept for the page that the browser is redirected to. The address
//! holds only its number, so that no link from elsewhere can make the console show a message.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use axum::{
    http::{Uri, uri::PathAndQuery},
    response::Redirect,
};

use crate::{fields::Fields, outcome::Outcome, problem::Result};

const MAX_WAITING: usize = 64;
const PARAMETER: &str = "notice=";

pub struct Notice {
    pub outcome: Result<Outcome>,
    pub fields: Fields,
}

impl Notice {
    /// What was typed into `form`, if that form was refused.
    pub fn refused_fields(&self, form: &str) -> Option<&Fields> {
        let is_its = self.fields.as_typed("form") == Some(form);
        (is_its && self.outcome.is_err()).then_some(&self.fields)
    }
}

#[derive(Default)]
pub struct Notices(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    issued: u64,
    notices: BTreeMap<u64, Notice>,
}

impl Notices {
    pub fn show(&self, notice: Notice, page: &str) -> Redirect {
        let mut waiting = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if waiting.notices.len() == MAX_WAITING {
            waiting.notices.pop_first();
        }
        waiting.issued += 1;
        let number = waiting.issued;
        waiting.notices.insert(number, notice);
        let joint = if page.contains('?') { '&' } else { '?' };
        Redirect::to(&format!("{page}{joint}{PARAMETER}{number}"))
    }

    /// Removes the notice that an address names. Returns it, and the address without its number.
    pub fn take(&self, uri: &Uri) -> (Option<Notice>, String) {
        let address = uri.path_and_query().map_or(uri.path(), PathAndQuery::as_str);
        let named = address.rsplit_once(PARAMETER).and_then(|(rest, number)| {
            Some((rest.strip_suffix(['?', '&'])?, number.parse::<u64>().ok()?))
        });
        let Some((rest, number)) = named else { return (None, address.to_owned()) };
        let mut waiting = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        (waiting.notices.remove(&number), rest.to_owned())
    }
}
