//! What the console keeps in memory between requests.

use hanbeon_client::{Client, Remark};
use tokio::{
    sync::{Mutex, watch},
    task::JoinHandle,
};

use crate::{clock::Clock, drafts::Drafts, notice::Notices, outcome::Outcome, problem::Result};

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
    pub drafts: Drafts,
    pub clock_task: Mutex<Option<ClockTask>>,
}

pub type State = axum::extract::State<std::sync::Arc<Console>>;
pub type Routes = axum::Router<std::sync::Arc<Console>>;

/// The local clock moves in a task of its own, so that leaving the page does not stop it halfway.
pub struct ClockTask {
    pub day: watch::Receiver<i64>,
    pub days: i64,
    /// The page that shows the outcome.
    pub back: String,
    pub task: JoinHandle<Result<Outcome>>,
}

impl Console {
    pub fn new(client: Client, options: Options) -> Self {
        Self {
            client,
            options,
            notices: Notices::default(),
            drafts: Drafts::default(),
            clock_task: Mutex::default(),
        }
    }

    pub fn actor(&self) -> Option<String> {
        Some(self.options.actor.clone())
    }

    pub fn remark(&self, note: Option<&str>) -> Remark {
        Remark { actor: self.actor(), note: note.map(str::to_owned) }
    }

    /// An action reads it first, so that no failure here can hide what the action did.
    pub async fn clock(&self) -> Result<Clock> {
        Ok(Clock::new(&self.client.health().await?))
    }
}
