from datetime import UTC, datetime, timedelta

import pytest
from stack import Stack, fails

from hanbeon import verify_event
from hanbeon.types import CancelBody, ExtraBody, ImportBody, RestartBody


def test_every_route_of_the_shops_api_has_a_method(stack: Stack) -> None:
    hanbeon = stack.hanbeon
    stack.sell("order")
    body: CancelBody = {"paymentItemIds": [1], "reason": "반품"}
    assert "preview" in hanbeon.preview_refund("order", body) and stack.refunded("order") == 0
    request_id = hanbeon.refund("order", body)["cancelRequestId"]
    assert hanbeon.get_refund("order", request_id)["amount"] == 3_000
    fails("WRONG_STATUS", hanbeon.withdraw_refund, "order", request_id)
    assert hanbeon.get_payment("order")["cancelledAmount"] == 3_000

    team, terms = "team:1", stack.sign_up("card")
    hanbeon.put_coupon("tenth", {"percentOff": 10})
    assert hanbeon.get_plan("basic")["amount"] == 9_900
    assert hanbeon.get_coupon("tenth")["percentOff"] == 10
    assert (len(list(hanbeon.list_plans())), len(list(hanbeon.list_coupons()))) == (1, 1)

    hanbeon.subscribe("trial", {**terms, "trialDays": 7})
    later = datetime.now(UTC) + timedelta(days=14)
    hanbeon.move_trial_end("trial", {"trialEndsAt": later.isoformat()})
    fails("WRONG_STATUS", hanbeon.recover_subscription, "trial")
    fails("AMOUNT_CHANGED", hanbeon.record_consent, "trial", {"amount": 1})
    start, end, customer = "2020-01-01T00:00:00Z", "2020-02-01T00:00:00Z", terms["customer"]
    old = ImportBody(
        planId="basic",
        billingKey="card",
        customer=customer,
        status="PAST_DUE",
        anchor=start,
        currentPeriodStart=start,
        currentPeriodEnd=end,
        dryRun=True,
    )
    hanbeon.import_subscription("old", old)

    assert hanbeon.subscribe(team, terms)["status"] == "ACTIVE"
    hanbeon.change_plan(team, {"quantity": 2, "when": "PERIOD_END"})
    stack.sign_up("new-card")
    hanbeon.set_billing_key(team, {"billingKey": "new-card"})
    hanbeon.set_contacts(team, {"email": "new@example.com"})
    hanbeon.set_coupon(team, {"couponId": "tenth"})
    hanbeon.remove_coupon(team)
    hanbeon.grant_credit(team, {"amount": 500, "description": "보상"}, idempotency_key="k1")
    extra = ExtraBody(amount=2_000, description="초과 사용", when="NEXT_INVOICE")
    hanbeon.add_extra(team, extra, idempotency_key="k2")
    assert hanbeon.get_upcoming_invoice(team)["amount"] == 2 * 9_900 - 500 + 2_000
    assert hanbeon.pause_subscription(team)["pauseAtPeriodEnd"]
    hanbeon.resume_subscription(team)
    hanbeon.wait(hanbeon.cancel_subscription(team, {"when": "NOW", "refund": "PERIOD"}))
    version = hanbeon.get_subscription(team)["version"]
    again = RestartBody(
        planId="basic", billingKey="card", customer=customer, expectedVersion=version
    )
    hanbeon.restart_subscription(team, again)
    assert stack.refunded(str(next(hanbeon.list_periods(team))["paymentId"])) == 9_900
    assert next(hanbeon.list_invoices(team))["kind"] == "SIGN_UP"
    assert len(list(hanbeon.list_customer_subscriptions(customer["id"]))) == 2
    assert hanbeon.get_customer_payments(customer["id"])["items"]

    assert stack.control("/gateway/uncalled") == [], "these routes have no method"


def test_a_list_is_followed_over_its_pages_and_a_lost_page_is_asked_for_again(stack: Stack) -> None:
    ids = ["x1", "x2", "x3", "x4", "x5"]
    for coupon_id in ids:
        stack.hanbeon.put_coupon(coupon_id, {"amountOff": 100})
    stack.inject("", "dropReply")
    coupons = stack.hanbeon.list_coupons(order="DESC", page_size=2)
    assert [coupon["couponId"] for coupon in coupons][:5] == ids[::-1]


@pytest.mark.parametrize("outcome", ["SUCCEEDED", "FAILED"])
def test_wait_tells_paid_from_declined_and_tries_no_card_again(stack: Stack, outcome: str) -> None:
    terms = stack.sign_up(outcome)
    stack.control("/dev/portone/scripts/charge", {"script": "pending", "billingKey": outcome})
    pending = stack.hanbeon.subscribe(outcome, terms)
    assert pending["openCharge"] is not None
    stack.at_portone(pending["openCharge"]["paymentId"], "/settle", {"outcome": outcome})
    if outcome == "FAILED":
        fails("PAYMENT_DECLINED", stack.hanbeon.wait, pending)
    else:
        assert stack.hanbeon.wait(pending)["status"] == "ACTIVE"
    assert len(list(stack.hanbeon.list_periods(outcome))) == 1


def test_a_webhook_is_verified_and_typed_in_one_call(stack: Stack) -> None:
    stack.sell("announced")
    stack.hanbeon.refund("announced", {"all": True, "reason": "품절 😀"})
    stack.control("/dev/sweep", {})
    webhooks = stack.control("/gateway/webhooks")
    secret, posts = webhooks["secret"], webhooks["posts"]
    events = [verify_event(post["body"].encode(), post["headers"], secret) for post in posts]
    refunds = [event["data"] for event in events if event["type"] == "cancel.completed"]
    assert [it["amount"] for it in refunds if it["paymentKey"] == "announced"] == [10_000]

    body, headers = posts[0]["body"], posts[0]["headers"]
    fails("INVALID_SIGNATURE", verify_event, body + " ", headers, secret)
    fails("INVALID_SIGNATURE", verify_event, body, headers, "whsec_b3RoZXI=")
    fails("INVALID_SIGNATURE", verify_event, body, {}, secret)
