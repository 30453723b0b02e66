//! Who carries out a scenario's steps: the shop, operators, and the people at PortOne's end.

mod operator;
mod outside;
mod shop;

use std::{fmt::Debug, str::FromStr};

use hanbeon_domain::history::Author;
pub use operator::{everything, put_plans};
pub use outside::{issue_cards, settle_later};

use crate::{executor, scenario::Action, stack::Stack};

pub async fn perform(stack: Stack, action: Action) {
    stack.world.lock().trace(|| format!("== {action:?}"));
    match action {
        Action::Register { order } => shop::register(&stack, order).await,
        Action::Cancel { order, target, manner } => {
            shop::cancel(&stack, order, target, manner).await
        }
        Action::Ask { subscriber, request, retries } => {
            shop::ask(&stack, subscriber, request, retries).await;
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
            // Such as a refund of more than is left.
            if let Err(refusal) = outside::act(world, at_portone) {
                world.trace(|| format!("  refused: {refusal}"));
            }
        }
    }
}

pub fn id<T: FromStr<Err: Debug>>(text: impl AsRef<str>) -> T {
    text.as_ref().parse().expect("a scenario's ids are valid")
}

fn author() -> Author {
    Author { caller: "simulation".to_owned(), actor: None }
}
