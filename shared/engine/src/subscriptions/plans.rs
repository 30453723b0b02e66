//! Plans. A name can change; a price, its tax-free part and an interval never do.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use hanbeon_domain::{
    ids::PlanId,
    refusal::RefusalCode,
    subscription::{Plan, SubscriptionStatus},
};

use super::archive::with_all_charges;
use crate::{
    containment,
    error::{Error, Result},
    invocation::Invocation,
    ports::{IndexEntry, Item},
    stored::{
        self, Body, PlanRow, PlanWalk, PlanWalkRow,
        keys::{IndexGroup, Partition},
    },
    table::{
        self, Replaceable,
        index::{self, IndexRange, Order},
    },
    transaction::{self, Transaction},
};

const WALK_PAGE: usize = 200;
const READS_AT_ONCE: usize = 16;

/// Returns whether the plan is new.
pub(crate) async fn put(invocation: Invocation<'_>, plan: &Plan) -> Result<bool> {
    plan.check()?;
    let key = &Partition::Plan(plan.id.clone()).head();
    transaction::run(invocation, |mut transaction| async move {
        let item = table::read_item(invocation, key).await?;
        let stored = item.as_ref().map(stored::decode::<PlanRow>).transpose()?;
        if let Some(field) =
            stored.as_ref().and_then(|stored| fixed_field_that_differs(stored, plan))
        {
            let detail = format!("plan {} exists with another {field}; make a new plan", plan.id);
            return Err(RefusalCode::PlanAlreadyExists.because(detail).into());
        }
        match item {
            Some(item) if stored.as_ref() == Some(plan) => stage_listing(&mut transaction, item),
            item => {
                let version = item.map(|item| item.version);
                transaction
                    .put::<PlanRow>(key.clone(), version, plan)
                    .listed(IndexGroup::PLANS.by_id());
            }
        }
        Ok((transaction, stored.is_none()))
    })
    .await
}

fn fixed_field_that_differs(stored: &Plan, asked: &Plan) -> Option<&'static str> {
    let fields = [
        ("amount", stored.price.amount != asked.price.amount),
        ("currency", stored.price.currency != asked.price.currency),
        ("interval", stored.interval != asked.interval),
        ("intervalCount", stored.interval_count != asked.interval_count),
        ("taxFreeAmount", stored.tax_free != asked.tax_free),
    ];
    fields.into_iter().find_map(|(name, differs)| differs.then_some(name))
}

pub(crate) async fn read(invocation: Invocation<'_>, id: &PlanId) -> Result<Plan> {
    require(invocation, id, RefusalCode::PlanNotFound).await
}

/// A missing plan is then the body's fault, not a missing resource.
pub(crate) async fn read_named_in_body(invocation: Invocation<'_>, id: &PlanId) -> Result<Plan> {
    require(invocation, id, RefusalCode::UnknownPlan).await
}

async fn require(invocation: Invocation<'_>, id: &PlanId, code: RefusalCode) -> Result<Plan> {
    let plan = read_and_list(invocation, id).await?;
    Ok(plan.ok_or_else(|| code.because(format!("planId: there is no plan {id}")))?)
}

/// Schema 2 did not list plans, and the table is never scanned. So one is listed when it is met.
async fn read_and_list(invocation: Invocation<'_>, id: &PlanId) -> Result<Option<Plan>> {
    let key = Partition::Plan(id.clone()).head();
    let Some(item) = table::read_item(invocation, &key).await? else { return Ok(None) };
    let plan = stored::decode::<PlanRow>(&item)?;
    let mut transaction = Transaction::new(invocation);
    stage_listing(&mut transaction, item);
    transaction.commit_or_yield().await?;
    Ok(Some(plan))
}

/// The row keeps its schema, so that an earlier release can still read it.
fn stage_listing(transaction: &mut Transaction, item: Item) {
    if item.list.is_none() {
        let body = Body { schema: item.schema, json: item.body };
        transaction.put_body(item.key, Some(item.version), body).listed(IndexGroup::PLANS.by_id());
    }
}

/// Meets every plan that a subscription is or was on, over as many calls as that takes, and
/// returns whether it has finished. Two calls at once do no harm, so it needs no claim.
pub(crate) async fn list_released(invocation: Invocation<'_>) -> Result<bool> {
    let ranges = Vec::from_iter(
        IndexGroup::subscriptions_in(&SubscriptionStatus::ALL).into_iter().map(IndexRange::all_of),
    );
    let key = Partition::Job("list-plans").head();
    loop {
        let Replaceable { value, version } =
            table::read_replaceable::<PlanWalkRow>(invocation, &key).await?;
        let PlanWalk { after, is_done } = value.unwrap_or_default();
        if is_done || invocation.is_past_deadline() {
            return Ok(is_done);
        }
        let page =
            index::page(invocation, &ranges, after.as_deref(), Order::OldestFirst, WALK_PAGE)
                .await?;
        let after = page.entries.last().map(|entry| entry.position.clone());
        let named = stream::iter(page.entries).map(|entry| plans_of(invocation, entry));
        let ids: Vec<_> = named.buffer_unordered(READS_AT_ONCE).try_concat().await?;
        for id in BTreeSet::from_iter(ids) {
            let partition = Partition::Plan(id.clone()).key();
            unless_damaged(invocation, &partition, read_and_list(invocation, &id)).await?;
        }
        let mut transaction = Transaction::new(invocation);
        transaction.put::<PlanWalkRow>(
            key.clone(),
            version,
            &PlanWalk { after, is_done: !page.has_more },
        );
        transaction.commit_or_yield().await?;
    }
}

async fn plans_of(
    invocation: Invocation<'_>,
    IndexEntry { key, .. }: IndexEntry,
) -> Result<Vec<PlanId>> {
    let Some(Partition::Subscription(id)) = Partition::parse(&key.partition) else {
        return Ok(Vec::new());
    };
    let read = async {
        let subscription = with_all_charges(invocation, &id).await?;
        let charged = subscription.charges.iter().map(|charge| &charge.plan);
        let plans = charged.chain([&subscription.head.plan, subscription.next_plan()]);
        Ok(plans.map(|plan| plan.id.clone()).collect())
    };
    unless_damaged(invocation, &key.partition, read).await
}

/// Damage opens its own incident, and must not stop the walk (I14).
async fn unless_damaged<T: Default>(
    invocation: Invocation<'_>,
    partition: &str,
    read: impl Future<Output = Result<T>>,
) -> Result<T> {
    match containment::isolate(invocation, partition, read).await {
        Err(Error::Unreadable { .. }) => Ok(T::default()),
        read => read,
    }
}
