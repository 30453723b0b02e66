//! Refunding: a form, its preview, and one confirmation.
//!
//! The form's key is in the address of all three, so whichever way the browser comes back to one,
//! it asks for the same refund and the API makes it once.

mod request;
mod subject;

use askama::Template;
use axum::{extract::Path, response::Redirect, routing::get};
use hanbeon_client::Refund;
use hanbeon_contract::responses::{CancelAnswer, CancelPreview, CancelView};
use hanbeon_domain::payment::CancelStatus;

use self::subject::{Address, Subject};
use crate::{
    context::{PageContext, Rendered, render},
    fields::Fields,
    form::Submission,
    links,
    outcome::Outcome,
    problem::Result,
    state::{Console, Routes, State},
    words::refund_state,
    work,
};

pub fn routes() -> Routes {
    let forms = [
        "/console/payments/{key}/refund/{form}",
        "/console/payments/{key}/cancels/{retried}/retry/{form}",
    ];
    forms.into_iter().fold(Routes::new(), |routes, form| {
        routes
            .route(form, get(show_form))
            .route(&format!("{form}/preview"), get(show_preview).post(confirm))
    })
}

#[derive(Template)]
#[template(path = "refund/form.html")]
struct FormPage<'a> {
    context: PageContext,
    subject: &'a Subject,
    fields: Fields,
}

impl FormPage<'_> {
    fn shows_account(&self) -> bool {
        let needs_one = |it: &CancelView| {
            it.refund_account_hint.is_some()
                || it.sent_as.as_ref().is_some_and(|sent| sent.has_refund_email)
        };
        self.subject.retried.as_ref().is_some_and(needs_one)
            || self
                .fields
                .content()
                .any(|(name, value)| name.starts_with("refund") && !value.is_empty())
    }
}

#[derive(Template)]
#[template(path = "refund/preview.html")]
struct PreviewPage<'a> {
    context: PageContext,
    subject: &'a Subject,
    fields: Fields,
    refund: Refund,
    preview: CancelPreview,
}

#[derive(Template)]
#[template(path = "refund/made.html")]
struct MadePage<'a> {
    context: PageContext,
    subject: &'a Subject,
    state: Outcome,
}

async fn show_form(console: State, Path(address): Path<Address>, context: PageContext) -> Rendered {
    let fields = console.drafts.get(&address.form).unwrap_or_default();
    let subject = &Subject::read(&console, address).await?;
    match subject.made() {
        Some(made) => render(MadePage { context, subject, state: refund_state(made) }),
        None => render(FormPage { context, subject, fields }),
    }
}

async fn show_preview(
    console: State,
    Path(address): Path<Address>,
    context: PageContext,
) -> Rendered {
    let draft = console.drafts.get(&address.form);
    let subject = &Subject::read(&console, address).await?;
    if let Some(made) = subject.made() {
        return render(MadePage { context, subject, state: refund_state(made) });
    }
    let Some(fields) = draft else {
        return render(FormPage { context, subject, fields: Fields::default() });
    };
    match preview(&console, subject, &fields).await {
        Ok((refund, CancelAnswer::Preview(reply))) => {
            render(PreviewPage { context, subject, fields, refund, preview: reply.preview })
        }
        Ok((_, CancelAnswer::Record(made))) => {
            render(MadePage { context, subject, state: refund_state(&made) })
        }
        Err(problem) => {
            render(FormPage { context: context.with_problem(problem), subject, fields })
        }
    }
}

async fn preview(
    console: &Console,
    subject: &Subject,
    fields: &Fields,
) -> Result<(Refund, CancelAnswer)> {
    let refund = subject.request(console, fields)?;
    let answer = console.client.preview_refund(&subject.address.key, &refund).await?;
    if let CancelAnswer::Preview(reply) = &answer {
        subject.require_typed_currency(&refund, &reply.preview)?;
    }
    Ok((refund, answer))
}

async fn confirm(Path(address): Path<Address>, form: Submission) -> Redirect {
    form.perform_and_show(&links::payment(&address.key), send(address, &form)).await
}

async fn send(address: Address, form: &Submission) -> Result<Outcome> {
    let (console, fields) = (&*form.console, &form.fields);
    let (subject, clock) = tokio::try_join!(Subject::read(console, address), console.clock())?;
    let key = &subject.address.key;
    let (cancel, is_repeat) = match subject.made() {
        Some(made) => (made.clone(), true),
        None => {
            let refund = Refund {
                expected_amount: Some(fields.parsed("expectedAmount")?),
                acknowledge: fields.ticked("acknowledge").map(str::to_owned).collect(),
                ..subject.request(console, fields)?
            };
            match console.client.refund(key, &refund).await {
                Ok(answer) => (answer.record, answer.replayed),
                Err(error) => (recorded_failure(&error).ok_or(error)?, false),
            }
        }
    };
    let next_try = match cancel.status {
        CancelStatus::Pending => work::next_try_of_payment(console, key, &clock).await,
        _ => None,
    };
    let repeat = is_repeat.then(|| {
        Outcome::good(t!(
            "It was asked for more than once, and counts once.",
            "여러 번 요청되었지만 한 건으로만 처리됩니다."
        ))
    });
    Ok(next_try.into_iter().chain(repeat).fold(refund_state(&cancel), Outcome::and))
}

/// Any other refusal has left no trace, and goes back to the preview.
fn recorded_failure(error: &hanbeon_client::Error) -> Option<CancelView> {
    error.problem()?.cancel.clone().filter(|cancel| cancel.status == CancelStatus::Failed)
}
