//! An action's page: its form and, where money depends on the choices, their preview.

use askama::Template;
use axum::{extract::Path, response::Redirect};
use hanbeon_client::every_page;
use hanbeon_contract::responses::{InvoiceView, PlanPreview, PlanView, SubscriptionSummary};
use hanbeon_domain::subscription::SubscriptionStatus;
use serde::Deserialize;

use super::action::{Action, Request};
use crate::{
    context::{PageContext, Rendered, render},
    drafts::FormKey,
    fields::Fields,
    form::Submission,
    links,
    outcome::Outcome,
    problem::{Problem, Result},
    state::{Console, State},
    words::subscription_state,
    work,
};

#[derive(Deserialize)]
pub struct Address {
    id: String,
    action: Action,
    form: FormKey,
}

impl Address {
    fn link(&self) -> String {
        format!("{}/{}/{}", links::subscription(&self.id), self.action.name(), self.form.as_str())
    }
}

#[derive(Template)]
#[template(path = "subscription/form.html")]
struct FormPage {
    context: PageContext,
    address: Address,
    subscription: SubscriptionSummary,
    fields: Fields,
    /// Those that it can change to.
    plans: Vec<PlanView>,
    /// What a charge now would be for, if that is known.
    upcoming: Option<InvoiceView>,
}

impl FormPage {
    fn is_possible(&self) -> bool {
        Action::possible(&self.subscription).contains(&self.address.action)
    }

    fn has_paid_time(&self) -> bool {
        self.subscription.status == SubscriptionStatus::Active
    }

    fn has_time_left(&self) -> bool {
        self.has_paid_time() || self.subscription.status == SubscriptionStatus::Trialing
    }

    /// A change that waits is the starting point, so that changing the seats does not drop it.
    fn chosen_plan(&self) -> &str {
        let next = self.subscription.pending_plan_id.as_ref().unwrap_or(&self.subscription.plan_id);
        self.fields.or("planId", next)
    }

    fn chosen_seats(&self) -> String {
        let next = self.subscription.pending_quantity.unwrap_or(self.subscription.quantity);
        self.fields.text("quantity").unwrap_or_else(|| next.to_string())
    }
}

#[derive(Template)]
#[template(path = "subscription/preview.html")]
struct PreviewPage {
    context: PageContext,
    address: Address,
    subscription: SubscriptionSummary,
    fields: Fields,
    preview: PlanPreview,
}

impl PreviewPage {
    fn is_immediate(&self) -> bool {
        self.fields.optional("ending").or(self.fields.optional("when")) != Some("PERIOD_END")
    }
}

pub async fn show(console: State, Path(address): Path<Address>, context: PageContext) -> Rendered {
    form_page(&console, address, context).await
}

async fn form_page(console: &Console, address: Address, context: PageContext) -> Rendered {
    let client = &console.client;
    let subscription = client.subscription(&address.id).await?.summary;
    let (mut plans, mut upcoming) = (Vec::new(), None);
    match address.action {
        Action::Change => plans = every_page(|paging| client.plans(paging)).await?,
        Action::Recover | Action::Resume => upcoming = client.upcoming_invoice(&address.id).await?,
        _ => {}
    }
    plans.retain(|plan| plan.currency == subscription.currency);
    let fields = console.drafts.get(&address.form).unwrap_or_default();
    render(FormPage { context, address, subscription, fields, plans, upcoming })
}

pub async fn show_preview(
    console: State,
    Path(address): Path<Address>,
    context: PageContext,
) -> Rendered {
    let subscription = &console.client.subscription(&address.id).await?.summary;
    let is_possible = Action::possible(subscription).contains(&address.action);
    let Some(fields) = console.drafts.get(&address.form).filter(|_| is_possible) else {
        return form_page(&console, address, context).await;
    };
    let request = Request { console: &console, subscription, fields: &fields };
    match request.preview(address.action).await {
        Ok(view) => {
            let preview = view.preview.ok_or_else(Problem::unexpected)?;
            render(PreviewPage { context, address, subscription: view.summary, fields, preview })
        }
        Err(problem) => form_page(&console, address, context.with_problem(problem)).await,
    }
}

pub async fn confirm(Path(address): Path<Address>, form: Submission) -> Redirect {
    form.console.drafts.keep(address.form.clone(), form.fields.clone());
    form.perform_and_show(&links::subscription(&address.id), send(&address, &form)).await
}

async fn send(address: &Address, form: &Submission) -> Result<Outcome> {
    let (console, Address { id, action, form: key }) = (&*form.console, address);
    let clock = &console.clock().await?;
    let subscription = &console.client.subscription(id).await?.summary;
    let request = Request { console, subscription, fields: &form.fields };
    let answer = request.send(*action, key, clock).await?;

    let now = &answer.record.summary;
    let mut rest = Vec::from_iter(action.effect(now, clock));
    if answer.pending {
        rest.push(Outcome::warn(t!(
            "It is stored, but PortOne has not finished its part. That goes on by itself.",
            "요청은 저장되었지만 포트원 처리가 아직 끝나지 않았습니다. 자동으로 이어서 처리됩니다."
        )));
        rest.extend(work::left_of_subscription(console, id, clock).await);
    }
    if answer.replayed {
        rest.push(Outcome::good(t!(
            "This had been done already, and was not done twice.",
            "이미 반영된 요청이라 다시 처리하지 않았습니다."
        )));
    }
    Ok(rest.into_iter().fold(subscription_state(now, clock), Outcome::and))
}
