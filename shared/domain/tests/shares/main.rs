//! I10 over any sequence of refunds: in every form, queued, failed, retried, withdrawn, landing
//! late, and beside outside cancellations that become known in any order.

mod cart;

use std::collections::BTreeMap;

use cart::{Cart, Step, lines, merchant, step, wish};
use hanbeon_domain::{
    history::Author,
    ids::MerchantId,
    journal::Share,
    money::TaxSplit,
    payment::{Cancel, CancelRequest, CancelStatus, Line, Target},
};
use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_full_refund_leaves_every_merchant_at_zero(
        lines in lines(),
        steps in vec(step(), 0..40),
        unregistered in prop_oneof![3 => Just(0), 1 => 1..20_usize],
        ends_outside: bool,
        order: Index,
    ) {
        let mut cart = after(lines, &steps, unregistered);
        if !ends_outside {
            cart.drain();
            let left = cart.payment.cancellable();
            let rest = Target::Amount { key: "rest".to_owned(), amount: left.total, tax_free: Some(left.tax_free) };
            cart.ask(request(rest)).unwrap();
            cart.drain();
        }
        // It also takes what was settled elsewhere, which PortOne's balance still holds.
        for step in [Step::Console(50), Step::Console(100), Step::LookUp(order)] {
            cart.take(&step);
        }
        cart.drain();

        check(&cart);
        assert_eq!(cart.balance(), TaxSplit::ZERO);
        assert!(net(&cart).values().all(|left| *left == TaxSplit::ZERO), "{:?}", net(&cart));
    }

    #[test]
    fn all_gives_back_every_point_that_has_not_gone_back(lines in lines(), steps in vec(step(), 0..40)) {
        let mut cart = after(lines, &steps, 0);
        cart.drain();
        if matches!(cart.preview(&request(Target::All)), Ok(Some(_))) {
            cart.ask(request(Target::All)).unwrap();
            cart.drain();

            let spent: i64 = cart.lines.iter().map(|line| line.points).sum();
            assert_eq!(completed(&cart).map(Cancel::points).sum::<i64>(), spent);
        }
    }

    /// Also behind a queue, as long as all of that goes through.
    #[test]
    fn a_preview_equals_the_refund_that_follows(
        lines in lines(),
        steps in vec(step(), 0..20),
        queue in vec(wish(), 1..4),
    ) {
        let mut cart = after(lines, &steps, 0);
        cart.drain();
        let mut previews = Vec::new();
        for wish in &queue {
            let request = cart.request(wish);
            let preview = cart.preview(&request);
            assert_eq!(cart.ask(request).err(), preview.as_ref().err().cloned());
            previews.extend(preview.ok().flatten());
        }
        cart.drain();

        let shown = |it: &Cancel| {
            let items: Vec<_> = cart.payment.claimed_items(it).map(|(id, units)| (id.clone(), units)).collect();
            (it.amount, it.terms.returned_deduction, it.points(), items, cart.payment.allocations(it))
        };
        for preview in &previews {
            let refund = cart.payment.cancel(&preview.id).unwrap();
            assert_eq!((refund.status(), shown(refund)), (CancelStatus::Completed, shown(preview)));
        }
    }
}

fn request(target: Target) -> CancelRequest {
    CancelRequest::new(target, "returned".to_owned(), Author::default())
}

/// The lines are registered after so many steps.
fn after(lines: Vec<Line>, steps: &[Step], unregistered: usize) -> Cart {
    let mut cart = Cart::paid(lines);
    let (before, after) = steps.split_at(unregistered.min(steps.len()));
    before.iter().for_each(|step| cart.take(step));
    cart.register();
    for step in after {
        cart.take(step);
        check(&cart);
    }
    cart
}

fn completed(cart: &Cart) -> impl Iterator<Item = &Cancel> {
    cart.payment.cancels.iter().filter(|it| it.status() == CancelStatus::Completed)
}

/// What each merchant's statement comes to.
fn net(cart: &Cart) -> BTreeMap<MerchantId, TaxSplit> {
    let mut net = BTreeMap::new();
    for movement in cart.payment.movements() {
        for Share { merchant, amount } in movement.shares {
            let sum = net.entry(merchant).or_insert(TaxSplit::ZERO);
            *sum = if movement.refund.is_some() { *sum - amount } else { *sum + amount };
        }
    }
    net
}

fn check(cart: &Cart) {
    let sum = |shares: Vec<Share>| shares.iter().map(|share| share.amount).sum::<TaxSplit>();
    let payment = &cart.payment;
    assert_eq!(sum(payment.charge_shares()), cart.books.total);
    for cancel in &payment.cancels {
        assert_eq!(sum(payment.allocations(cancel)), cancel.amount);
    }
    for external in &payment.externals {
        assert_eq!(sum(payment.external_allocations(external)), external.cancellation.amount);
    }

    let own = [merchant(0), MerchantId::default()];
    for (seller, left) in net(cart).into_iter().filter(|(id, _)| !own.contains(id)) {
        assert_eq!(left, left.at_least_zero(), "{seller} gave back more than it took");
    }
    for (index, line) in cart.lines.iter().enumerate() {
        let claims = || completed(cart).flat_map(|it| &it.claims).filter(|it| it.line == index);
        assert!(claims().map(|claim| claim.points).sum::<i64>() <= line.points, "line {index}");
        let value: TaxSplit = claims().map(|claim| claim.value).sum();
        assert!(value.fits_in(line.amount) || cart.has_late_landing, "line {index}: {value:?}");
    }
}
