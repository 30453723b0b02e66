//! Finding a payment or a subscription by what a customer can tell support.
//!
//! Ids are looked up in the table. Names and contacts are asked of PortOne, which has them anyway,
//! so Hanbeon keeps no index of them. Nothing is stored, and the text is never logged.

use std::{cmp::Reverse, collections::BTreeSet};

use futures::{StreamExt, TryStreamExt, future::join_all, stream};
use hanbeon_contract::responses::{MatchedOn, SearchHit, SearchResults};
use hanbeon_domain::{payment::Payment, subscription::Subscription};
use jiff::SignedDuration;

use super::{
    customers::subscriptions_of,
    paging::{READS_AT_ONCE, unless_unreadable},
    search_terms,
};
use crate::{
    error::Result,
    gateway,
    invocation::Invocation,
    ports::{FoundPayment, TextField, TextSearch},
    records,
    stored::Record,
    subscriptions,
};

const MOST_HITS: usize = 100;

/// Korean shops must keep their records of payments for five years.
const SEARCHED_TIME: SignedDuration = SignedDuration::from_hours(5 * 366 * 24);

/// Exact ids come first, then subscriptions and then payments, the newest first.
pub(crate) async fn search(invocation: Invocation<'_>, text: &str) -> Result<SearchResults> {
    let (ids, mut hits) = (search_terms::ids(text), Vec::new());
    for id in &ids {
        if let Ok(key) = id.parse() {
            let payment = read::<Payment>(invocation, &key).await?.filter(Payment::is_known);
            hits.extend(payment.map(|it| SearchHit::of_payment(&it, MatchedOn::PaymentKey)));
        }
        if let Ok(id) = id.parse() {
            let found = read::<Subscription>(invocation, &id).await?;
            hits.extend(found.map(|it| SearchHit::of_subscription(&it, MatchedOn::SubscriptionId)));
        }
    }
    let Answers { payments, mut results } =
        ask_portone(invocation, search_terms::texts(text)).await;

    let mut customers = Vec::from_iter(ids.into_iter().map(|id| (id, MatchedOn::CustomerId)));
    let by_contact = payments.iter().filter(|(_, field)| field.is_contact());
    customers.extend(
        by_contact.filter_map(|(it, field)| Some((it.customer_id.clone()?, matched_on(*field)))),
    );
    let wanted = customers.iter().map(|(id, _)| id.clone()).collect();
    for found in subscriptions_of(invocation, &wanted, MOST_HITS + 1).await? {
        let reason = customers.iter().find(|(id, _)| *id == found.head.customer_id);
        hits.extend(reason.map(|(_, reason)| SearchHit::of_subscription(&found, *reason)));
    }
    hits.extend(payments.iter().map(|(found, field)| hit_of(found, matched_on(*field))));
    results.items = hits;
    finish(invocation, results).await
}

/// PortOne cannot list by a customer's id. So these are the charges of the customer's
/// subscriptions, and what PortOne has under that id with the mail address of one of them.
pub(crate) async fn customer_payments(
    invocation: Invocation<'_>,
    customer: &str,
) -> Result<SearchResults> {
    let theirs = BTreeSet::from([customer.to_owned()]);
    let theirs = subscriptions_of(invocation, &theirs, MOST_HITS + 1).await?;
    let wallets = theirs.iter().filter_map(|it| it.wallet.as_ref());
    let addresses = BTreeSet::from_iter(wallets.map(|it| it.customer.email.clone()));
    let texts = addresses.into_iter().map(|address| (TextField::CustomerEmail, address));
    let Answers { payments, mut results } = ask_portone(invocation, texts.collect()).await;

    let bought = payments.iter().filter(|(it, _)| it.customer_id.as_deref() == Some(customer));
    results.items.extend(bought.map(|(found, _)| hit_of(found, MatchedOn::CustomerId)));
    let reads = theirs.iter().map(|it| subscriptions::with_all_charges(invocation, it.id()));
    let whole: Vec<_> =
        stream::iter(Vec::from_iter(reads)).buffered(READS_AT_ONCE).try_collect().await?;
    for subscription in &whole {
        let charges = subscription.charges.iter();
        results.items.extend(charges.filter_map(|it| SearchHit::of_charge(subscription, it)));
    }
    results.items.sort_by_key(|hit| Reverse(hit.summary.at));
    results.truncated |= theirs.len() > MOST_HITS;
    finish(invocation, results).await
}

struct Answers {
    /// This stack's own, the newest first.
    payments: Vec<(FoundPayment, TextField)>,
    /// Without items.
    results: SearchResults,
}

/// One call for each field: PortOne does not say whether several in one call must all match.
async fn ask_portone(invocation: Invocation<'_>, texts: Vec<(TextField, String)>) -> Answers {
    let since = invocation.now() - SEARCHED_TIME;
    // The table is read afterwards, however long PortOne takes.
    let asking = invocation.with_share_of_time(50);
    let calls = Vec::from_iter(texts.into_iter().map(|(field, text)| async move {
        let search = TextSearch { field, text, since, size: MOST_HITS as u32 };
        (field, gateway::call(asking, invocation.ports.gateway.find_payments(&search)).await)
    }));
    let (mut payments, mut results) = (Vec::new(), SearchResults::default());
    for (field, answer) in join_all(calls).await {
        let Ok(page) = answer else {
            results.partial = true;
            continue;
        };
        results.partial |= page.is_incomplete;
        results.truncated |= page.full;
        payments.extend(page.payments.into_iter().map(|found| (found, field)));
    }
    payments.retain(|(found, _)| invocation.policy().refusal_if_foreign(&found.books).is_none());
    payments.sort_by_key(|(it, _)| Reverse(it.books.paid_at.unwrap_or(it.books.status_changed_at)));
    Answers { payments, results }
}

/// Keeps the first hit of each record, and gives each payment the figures that the ledger has.
async fn finish(invocation: Invocation<'_>, mut results: SearchResults) -> Result<SearchResults> {
    let mut seen = BTreeSet::new();
    results.items.retain(|hit| seen.insert((hit.kind, hit.id.clone())));
    results.truncated |= results.items.len() > MOST_HITS;
    results.items.truncate(MOST_HITS);
    let reads = Vec::from_iter(results.items.into_iter().map(|hit| with_ledger(invocation, hit)));
    let items = stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await?;
    Ok(SearchResults { items, ..results })
}

async fn with_ledger(invocation: Invocation<'_>, hit: SearchHit) -> Result<SearchHit> {
    let (false, Ok(key)) = (hit.summary.recorded, hit.id.parse()) else { return Ok(hit) };
    let Some(payment) = read::<Payment>(invocation, &key).await?.filter(Payment::is_known) else {
        return Ok(hit);
    };
    let mut recorded = SearchHit::of_payment(&payment, hit.matched_on);
    (recorded.summary.name, recorded.summary.customer_id) =
        (hit.summary.name, hit.summary.customer_id);
    recorded.summary.at = recorded.summary.at.or(hit.summary.at);
    Ok(recorded)
}

async fn read<R: Record>(invocation: Invocation<'_>, id: &R::Id) -> Result<Option<R>> {
    let (partition, read) = (R::partition(id).key(), records::find::<R>(invocation, id));
    Ok(unless_unreadable(invocation, &partition, read).await?.flatten().map(|it| it.record))
}

fn hit_of(found: &FoundPayment, matched_on: MatchedOn) -> SearchHit {
    let mut hit = SearchHit::of_books(&found.books, matched_on);
    (hit.summary.name, hit.summary.customer_id) =
        (found.order_name.clone(), found.customer_id.clone());
    hit
}

fn matched_on(field: TextField) -> MatchedOn {
    match field {
        TextField::PaymentKey => MatchedOn::PaymentKey,
        TextField::OrderName => MatchedOn::OrderName,
        TextField::CustomerName => MatchedOn::CustomerName,
        TextField::CustomerEmail => MatchedOn::CustomerEmail,
        TextField::CustomerPhoneNumber => MatchedOn::CustomerPhoneNumber,
    }
}
