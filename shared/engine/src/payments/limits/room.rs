//! Finding room for a refund under its merchants' limits.
//!
//! Nothing is read at first: the limit that this process remembers is assumed, and the commit's
//! rejection says if that was wrong. A full counter is no refusal; only the sum of them all is.

use hanbeon_domain::{
    ids::MerchantId,
    limit::{MAX_SLICES, Need},
    payment::{Cancel, LimitUse, Payment},
};

use super::slices::Limit;
use crate::{
    error::Result,
    invocation::Invocation,
    memory::KnownLimit,
    ports::Key,
    records::Update,
    retry::{Try, retry},
};

/// One conflict can be chance, or a double click.
const CONFLICTS_WHEN_BUSY: u32 = 2;

/// A counter to count a refund on, and the row whose version says that its ceiling still holds.
struct Place {
    counter: Key,
    ceiling: Option<i64>,
    guard: Key,
    guard_version: Option<u64>,
}

/// What a refund's earlier tries have shown.
#[derive(Clone, Copy, Default)]
struct Setbacks<'a> {
    rejected: &'a [Key],
    is_busy: bool,
}

/// Makes the commit depend on each merchant's limit having room for its share, or names a merchant
/// whose limit has none.
pub(crate) async fn take_room(
    update: &mut Update<'_, Payment>,
    cancel: &Cancel,
) -> Result<Option<MerchantId>> {
    let Update { transaction, rejected, conflicts, .. } = update;
    let (invocation, uses) = (transaction.invocation, cancel.limit_uses());
    // A conflict does not say whose row it was on, so one merchant at a time is taken to be busy.
    let suspect = transaction.context.entropy.checked_rem(uses.len() as u128);
    let mut places = Vec::new();
    for (index, used) in (0..).zip(&uses) {
        let is_busy = *conflicts >= CONFLICTS_WHEN_BUSY && suspect == Some(index);
        let (limit, need) = limit_and_need(invocation, used);
        match find_place(limit, need, Setbacks { rejected, is_busy }).await? {
            Some(place) => places.push((limit.counter(need.day), place)),
            None => return Ok(Some(used.merchant.clone())),
        }
    }
    for (days_counter, Place { counter, ceiling, guard, guard_version }) in places {
        transaction.require_version(guard, guard_version);
        if let Some(ceiling) = ceiling {
            transaction.require_at_most(counter.clone(), ceiling);
        }
        transaction.count_on(days_counter, counter);
    }
    Ok(None)
}

/// As [`take_room`], for a preview: it takes nothing.
pub(crate) async fn first_without_room(
    invocation: Invocation<'_>,
    cancel: &Cancel,
) -> Result<Option<MerchantId>> {
    for used in &cancel.limit_uses() {
        let (limit, need) = limit_and_need(invocation, used);
        let (row, in_use) = limit.read_with_use(need.day).await?;
        if limit.daily(row.value.daily).is_some_and(|daily| in_use + need.amount > daily) {
            return Ok(Some(used.merchant.clone()));
        }
    }
    Ok(None)
}

fn limit_and_need<'a>(invocation: Invocation<'a>, used: &'a LimitUse) -> (Limit<'a>, Need) {
    let limit = Limit { invocation, merchant: used.merchant, currency: used.currency };
    (limit, Need { day: used.day, amount: used.amount })
}

/// `None` if the limit has no room.
async fn find_place(limit: Limit<'_>, need: Need, setbacks: Setbacks<'_>) -> Result<Option<Place>> {
    let mut known = limit.remembered();
    if setbacks.show_stale(limit) || setbacks.call_for_slices(known, need) {
        known = limit.read().await?.known();
    }
    retry(limit.invocation, (known, setbacks), |(known, setbacks)| async move {
        let wants_slices = setbacks.call_for_slices(known, need);
        let is_in_doubt = wants_slices || setbacks.show_full(limit, known, need);
        if let Some(place) = place_in(limit, known, need).filter(|_| !is_in_doubt) {
            return Ok(Try::Done(Some(place)));
        }
        let (row, used) = limit.read_with_use(need.day).await?;
        if limit.daily(row.value.daily).is_some_and(|daily| used + need.amount > daily) {
            return Ok(Try::Done(None));
        }
        // It fits. Unless somebody has recut meanwhile, the room is in other slices or is too hot.
        let has_slices = row.value.slices.is_some_and(|slices| slices.day == need.day);
        let gains_slices = wants_slices && limit.cut(&row, used, need).is_some();
        if row.version != known.version || !(has_slices || gains_slices) {
            return Ok(Try::Again((row.known(), Setbacks::default())));
        }
        limit.recut(row, need).await?;
        Ok(Try::Again((limit.read().await?.known(), Setbacks::default())))
    })
    .await
}

/// A slice at random or, for what is too large for one, the day's own counter.
fn place_in(limit: Limit, known: KnownLimit, need: Need) -> Option<Place> {
    let mut ceiling = limit.daily(known.daily);
    if let Some(slices) = known.slices.filter(|slices| slices.day == need.day) {
        // The stack's default has changed since they were cut.
        if slices.limit != ceiling {
            return None;
        }
        if slices.part.is_none_or(|part| need.amount <= part) {
            let slice = (limit.invocation.ports.entropy.draw() % u128::from(slices.count)) as u32;
            return Some(Place {
                counter: limit.slice(slices, slice),
                ceiling: slices.part,
                guard: limit.permit(slice),
                guard_version: Some(slices.version),
            });
        }
        ceiling = slices.rest();
    }
    let (counter, guard) = (limit.counter(need.day), limit.key());
    let place = Place { counter, ceiling, guard, guard_version: known.version };
    ceiling.is_none_or(|ceiling| need.amount <= ceiling).then_some(place)
}

impl Setbacks<'_> {
    fn show_stale(self, limit: Limit) -> bool {
        let is_permit = |key: &Key| (0..MAX_SLICES).any(|slice| *key == limit.permit(slice));
        self.rejected.iter().any(|key| *key == limit.key() || is_permit(key))
    }

    fn show_full(self, limit: Limit, known: KnownLimit, need: Need) -> bool {
        self.rejected.iter().any(|key| {
            *key == limit.counter(need.day)
                || known.slices.is_some_and(|slices| limit.slice_counters(slices).contains(key))
        })
    }

    /// A process whose clock is behind must not take tomorrow's slices away.
    fn call_for_slices(self, known: KnownLimit, need: Need) -> bool {
        self.is_busy && known.slices.is_none_or(|slices| slices.day < need.day)
    }
}
