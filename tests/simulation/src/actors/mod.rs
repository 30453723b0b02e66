//! Who carries out a scenario's steps: the shop, operators, and the people at PortOne's end.

mod accountant;
mod catalogue;
mod charge_refunds;
mod final_refunds;
mod operator;
mod outside;
mod refunds;
mod subscriptions;

pub use accountant::{read_reports, report_beside_folding};
pub use catalogue::put_catalogue;
pub use final_refunds::refund_what_is_left;
use hanbeon_domain::{history::Author, payment::Settlement};
use hanbeon_engine::{Error, Result};
pub use outside::{issue_cards, settle_later};

use crate::{
    audit,
    dice::{MINUTE, SECOND},
    executor::{self, sleep},
    scenario::Action,
    stack::Stack,
    world::World,
};

pub async fn perform(stack: Stack, action: Action) {
    stack.world.lock().trace(|| format!("== {action:?}"));
    match action {
        Action::Register { order } => refunds::register(&stack, order).await,
        Action::Cancel { order, target, manner } => {
            refunds::cancel(&stack, order, target, manner).await
        }
        Action::Withdraw { order, target, settled_elsewhere } => {
            let settlement =
                if settled_elsewhere { Settlement::Elsewhere } else { Settlement::Unstated };
            refunds::withdraw(&stack, order, target, settlement).await;
        }
        Action::Flood { order, flood } => refunds::flood(&stack, order, flood).await,
        Action::CorrectAccount { order } => stack.world.lock().account_corrections[order] += 1,
        Action::Damage { record, damage } => stack.world.lock().damage(record, damage),
        Action::Ask { subscriber, request, retries } => {
            subscriptions::request(&stack, subscriber, request, None, retries).await;
        }
        Action::AskOnView { subscriber, request, retries, duplicate_after } => {
            subscriptions::request_on_view(&stack, subscriber, request, retries, duplicate_after)
                .await;
        }
        Action::RefundCharge { subscriber, newer_charges, percent, by } => {
            let refund =
                charge_refunds::decide(&mut stack.world.lock(), subscriber, newer_charges, percent);
            if let Some(refund) = refund {
                charge_refunds::make(&stack, refund, by).await;
            }
        }
        Action::SetLimit { merchant, daily } => operator::set_limit(&stack, merchant, daily).await,
        Action::Review => operator::review(&stack).await,
        Action::Sync => operator::sync(&stack).await,
        Action::Sweep => stack.sweep(),
        Action::Outage(outage) => {
            stack.world.lock().outages.push((executor::now() + outage.lasts, outage));
        }
        at_portone => {
            let world = &mut *stack.world.lock();
            world.portone.advance(executor::now());
            // PortOne refuses a step that does not fit, such as a refund of more than is left.
            if let Err(refusal) = outside::act(world, at_portone) {
                world.trace(|| format!("  refused: {refusal}"));
            }
        }
    }
}

pub fn author() -> Author {
    Author { caller: "simulation".to_owned(), actor: None }
}

async fn back_off(stack: &Stack) {
    let pause = stack.world.lock().dice.within(&[SECOND * 4, MINUTE, MINUTE * 45]);
    sleep(SECOND + pause).await;
}

fn is_unanswered<T>(answer: &Option<Result<T>>) -> bool {
    matches!(answer, None | Some(Err(Error::Unavailable(_) | Error::Unreadable { .. })))
}

/// Shows an answer to the auditor, the trace and the tally.
fn note_answer<T>(
    world: &mut World,
    call: &str,
    answer: &Result<T>,
    describe: impl Fn(&T) -> String,
) {
    let summary = match answer {
        Ok(value) => describe(value),
        Err(Error::Refused(refusal)) => format!("{:?}", refusal.code),
        Err(Error::Unavailable(_)) => "Unavailable".to_owned(),
        Err(Error::Unreadable { .. }) => "Unreadable".to_owned(),
    };
    world.trace(|| format!("{call} answered {summary}"));
    world.report.tally.count(format!("{call} answered {summary}"));
    if let Err(error) = answer {
        audit::after_error(world, error);
    }
}
