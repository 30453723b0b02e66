//! Post, redirect, get. An action's outcome waits here for the page that follows it, so a link
//! cannot put words in the console's mouth, and a refused form keeps what was typed.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use axum::{
    Form,
    extract::{FromRequest, Request},
    http::{Uri, uri::PathAndQuery},
    response::Redirect,
};

use crate::{
    Console,
    problem::{Problem, Result},
};

const MAX_WAITING: usize = 64;
const PARAMETER: &str = "notice=";

type Fields = BTreeMap<String, String>;

pub struct Notice {
    pub outcome: Result<String>,
    fields: Fields,
}

impl Notice {
    /// What was typed into `form`, if this is its refusal.
    pub fn draft(&self, form: &str) -> Option<&Fields> {
        let is_its = self.fields.get("form").is_some_and(|name| name == form);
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
    fn keep(&self, notice: Notice) -> u64 {
        let mut waiting = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if waiting.notices.len() == MAX_WAITING {
            waiting.notices.pop_first();
        }
        waiting.issued += 1;
        let number = waiting.issued;
        waiting.notices.insert(number, notice);
        number
    }

    /// The notice that an address names, once, and the address without it.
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

pub struct Submission {
    pub console: Arc<Console>,
    fields: Fields,
}

impl FromRequest<Arc<Console>> for Submission {
    type Rejection = Problem;

    async fn from_request(request: Request, console: &Arc<Console>) -> Result<Self> {
        let Form(fields) = Form::from_request(request, console).await.map_err(Problem::invalid)?;
        Ok(Self { console: console.clone(), fields })
    }
}

impl Submission {
    pub fn field(&self, name: &str) -> Result<&str> {
        let typed = self.fields.get(name).map(|typed| typed.trim());
        let missing = || Problem::invalid(format!("The {name} is empty. Nothing was changed."));
        typed.filter(|typed| !typed.is_empty()).ok_or_else(missing)
    }

    /// Returns to the form's page, which shows the outcome.
    pub fn finish(self, outcome: Result<String>) -> Redirect {
        let is_ours = |back: &&str| {
            back.starts_with("/console") && back.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let back = self.field("back").ok().filter(is_ours).unwrap_or("/console").to_owned();
        self.console.tell(&back, outcome, self.fields)
    }
}

impl Console {
    pub(crate) fn tell(&self, page: &str, outcome: Result<String>, fields: Fields) -> Redirect {
        // An action can bring to light money that moved on an earlier day.
        self.past_days.forget();
        let number = self.notices.keep(Notice { outcome, fields });
        let joint = if page.contains('?') { '&' } else { '?' };
        Redirect::to(&format!("{page}{joint}{PARAMETER}{number}"))
    }
}
