//! What every page has: the stack's clock, and the outcome of the last action.

use std::sync::Arc;

use axum::{extract::FromRequestParts, http::request::Parts, response::Html};
use hanbeon_contract::responses::Health;

use crate::{
    clock::Clock,
    drafts::FormKey,
    fields::Fields,
    notice::Notice,
    problem::{Problem, Result},
    state::{Console, Options},
};

pub type Rendered = Result<Html<String>>;

pub fn render(page: impl askama::Template) -> Rendered {
    page.render().map(Html).map_err(|_| Problem::unexpected())
}

pub struct PageContext {
    pub options: Options,
    pub is_local: bool,
    pub health: Health,
    pub clock: Clock,
    /// This page's address, for its forms to return to.
    pub here: String,
    pub notice: Option<Notice>,
}

impl FromRequestParts<Arc<Console>> for PageContext {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, console: &Arc<Console>) -> Result<Self> {
        // Before the notice is taken: if this call fails, a reload must still show the notice.
        let health = console.client.health().await?;
        let (notice, here) = console.notices.take(&parts.uri);
        Ok(Self {
            options: console.options.clone(),
            is_local: console.client.is_local(),
            clock: Clock::new(&health),
            health,
            here,
            notice,
        })
    }
}

impl PageContext {
    /// The link to a form that has a page of its own.
    pub fn new_form(&self, record: &str, action: &str) -> String {
        format!("{record}/{action}/{}", FormKey::random().as_str())
    }

    /// For a preview that was refused, and shows its form again.
    pub fn with_problem(self, problem: Problem) -> Self {
        Self { notice: Some(Notice { outcome: Err(problem), fields: Fields::default() }), ..self }
    }

    pub fn was_refused(&self, form: &str) -> bool {
        self.notice.as_ref().is_some_and(|notice| notice.refused_fields(form).is_some())
    }

    pub fn typed<'a>(&'a self, form: &str, field: &str, default: &'a str) -> &'a str {
        let refused = self.notice.as_ref().and_then(|notice| notice.refused_fields(form));
        refused.and_then(|fields| fields.as_typed(field)).unwrap_or(default)
    }
}
