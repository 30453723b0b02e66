//! A posted form. Its handler acts, and redirects to a page that shows the outcome, so a reload
//! never sends it again.

use std::sync::Arc;

use axum::{
    Form,
    extract::{FromRequest, Path, Request, rejection::FormRejection},
    response::Redirect,
};
use hanbeon_client::Remark;

use crate::{
    deadline, drafts::FormKey, fields::Fields, links, notice::Notice, outcome::Outcome,
    problem::Result, state::Console,
};

pub struct Submission {
    pub console: Arc<Console>,
    pub fields: Fields,
}

impl FromRequest<Arc<Console>> for Submission {
    type Rejection = FormRejection;

    async fn from_request(request: Request, console: &Arc<Console>) -> Result<Self, FormRejection> {
        let Form(fields) = Form::from_request(request, console).await?;
        Ok(Self { console: console.clone(), fields })
    }
}

impl Submission {
    /// The page that the form is on.
    pub fn back(&self) -> &str {
        links::own(self.fields.optional("back"))
    }

    /// With the note that the form requires.
    pub fn remark(&self) -> Result<Remark> {
        Ok(self.console.remark(Some(self.fields.required("note")?)))
    }

    /// Shows the outcome on the form's page.
    pub async fn perform(&self, action: impl Future<Output = Result<Outcome>>) -> Redirect {
        self.perform_and_show(self.back(), action).await
    }

    /// Shows the outcome on `page`. A refusal goes back to the form, with what was typed.
    pub async fn perform_and_show(
        &self,
        page: &str,
        action: impl Future<Output = Result<Outcome>>,
    ) -> Redirect {
        let outcome = deadline::for_action(action).await;
        let page = if outcome.is_ok() { page } else { self.back() };
        self.console.notices.show(Notice { outcome, fields: self.fields.clone() }, page)
    }
}

/// The first of two steps. It changes nothing, and leads to the preview.
pub async fn keep_draft(Path(key): Path<FormKey>, form: Submission) -> Redirect {
    form.console.drafts.keep(key, form.fields.clone());
    Redirect::to(links::own(form.fields.optional("next")))
}
