//! What the console keeps in memory between requests.

use std::sync::{Mutex, MutexGuard, PoisonError};

use axum::response::Redirect;
use hanbeon_client::{Client, Remark};
use tokio::{sync::watch, task::JoinHandle};

use crate::{
    notice::{Fields, Notice, Notices},
    problem::Result,
};

#[derive(Debug, Clone)]
pub struct Options {
    /// The person at the console, as histories will name them.
    pub actor: String,
    /// The stack's name or URL, shown on every page.
    pub stack: String,
}

pub struct Console {
    pub client: Client,
    pub options: Options,
    pub notices: Notices,
    pub loading: tokio::sync::Mutex<Option<SampleTask>>,
    limits_set_here: Mutex<Vec<LimitKey>>,
}

pub type State = axum::extract::State<std::sync::Arc<Console>>;

/// A merchant has a daily limit for each currency.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct LimitKey {
    pub merchant: String,
    pub currency: String,
}

/// The sample plays in a task of its own, so that leaving the page does not stop it halfway.
pub struct SampleTask {
    pub day: watch::Receiver<i64>,
    pub task: JoinHandle<Result<String>>,
}

impl Console {
    pub fn new(client: Client, options: Options) -> Self {
        Self {
            client,
            options,
            notices: Notices::default(),
            loading: Default::default(),
            limits_set_here: Mutex::default(),
        }
    }

    pub fn remark(&self, note: Option<&str>) -> Remark {
        Remark { actor: Some(self.options.actor.clone()), note: note.map(str::to_owned) }
    }

    /// Oldest first. The overview shows them even if their merchants have not traded today.
    pub fn limits_set_here(&self) -> MutexGuard<'_, Vec<LimitKey>> {
        self.limits_set_here.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn redirect_with_notice(
        &self,
        page: &str,
        outcome: Result<String>,
        fields: Fields,
    ) -> Redirect {
        Redirect::to(&self.notices.keep(Notice { outcome, fields }, page))
    }
}
