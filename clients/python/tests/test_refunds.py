import pickle

import pytest
from botocore.session import Session
from stack import Stack, fails

from hanbeon import Hanbeon, StillPendingError, UnavailableError
from hanbeon.types import CancelBody

LINE: CancelBody = {"paymentItemIds": [1], "reason": "단순 변심"}
AMOUNT: CancelBody = {"amount": 1_000, "reason": "배송 지연"}


@pytest.mark.parametrize("fault", ["dropReply", "cutReply", "hang", 503, 504, 429])
def test_the_same_request_is_sent_again_and_refunds_once(stack: Stack, fault: str | int) -> None:
    key = f"order-{fault}"
    stack.sell(key)
    stack.inject(fault)
    hanbeon = Hanbeon(stack.url, sign=True, timeout=2 if fault == "hang" else 35)
    refund = hanbeon.wait(hanbeon.refund(key, AMOUNT, idempotency_key="c1"))
    first, second, *_ = stack.requests()
    assert second == first
    assert (refund["status"], stack.refunded(key)) == ("COMPLETED", 1_000)


def test_an_outcome_that_stays_unknown_is_never_told_as_a_refusal(stack: Stack) -> None:
    stack.sell("unknown")
    for second in ("dropReply", 403):
        stack.inject("dropReply", second)
        error = fails("UNAVAILABLE", Hanbeon(stack.url, sign=True, tries=2).refund, "unknown", LINE)
        assert isinstance(error, UnavailableError)
    assert stack.hanbeon.refund("unknown", LINE)["status"] == "COMPLETED"
    assert stack.refunded("unknown") == 3_000


def test_what_would_be_unsafe_to_send_raises_and_is_not_sent(stack: Stack) -> None:
    stack.inject()
    refund = stack.hanbeon.refund
    units = {"items": [{"paymentItemId": 2, "quantity": 1}], "reason": "반품"}
    fails("IDEMPOTENCY_KEY_REQUIRED", refund, "p", AMOUNT)
    fails("IDEMPOTENCY_KEY_REQUIRED", refund, "p", units, idempotency_key="")
    fails("INVALID_REQUEST", refund, "p", AMOUNT, idempotency_key="반품-1")
    fails("INVALID_REQUEST", refund, "p", {**LINE, "preview": True})
    for subscription_id in ("", "..", "a/coupon", "a?b", None):
        fails("INVALID_REQUEST", stack.hanbeon.get_subscription, subscription_id)
    assert stack.requests() == []


def test_a_problem_is_an_error_with_its_code_and_records_and_is_not_sent_again(
    stack: Stack,
) -> None:
    stack.sell("doubt")
    stack.at_portone("doubt", "/refund", {"amount": 2_000})
    stack.inject()
    error = fails("POSSIBLE_DUPLICATE", stack.hanbeon.refund, "doubt", LINE)
    assert (error.status, error.doubts[0]["amount"], len(stack.requests())) == (409, 2_000, 1)
    assert vars(pickle.loads(pickle.dumps(error))) == vars(error)
    stack.hanbeon.refund("doubt", {**LINE, "acknowledge": [doubt["id"] for doubt in error.doubts]})
    assert stack.refunded("doubt") == 5_000


@pytest.mark.parametrize(
    ("key", "outcome"), [("주문 #2/%41+?&'(*)", "SUCCEEDED"), ("a%41", "FAILED")]
)
def test_wait_follows_a_202_to_its_end_under_any_key(stack: Stack, key: str, outcome: str) -> None:
    stack.sell(key)
    stack.control("/dev/portone/scripts/cancel", {"script": "requested", "paymentId": key})
    pending = stack.hanbeon.refund(key, LINE)
    late = fails("STILL_PENDING", stack.hanbeon.wait, pending, timeout=0.05)
    assert isinstance(late, StillPendingError) and late.cancel and late.cancel["paymentKey"] == key

    stack.at_portone(key, "/settle-cancellation", {"outcome": outcome})
    if outcome == "FAILED":
        fails("GATEWAY_REFUSED", stack.hanbeon.wait, pending)
    else:
        assert stack.hanbeon.wait(pending)["status"] == "COMPLETED"
    assert stack.refunded(key) == (0 if outcome == "FAILED" else 3_000)


@pytest.mark.parametrize("key", ["-", "a/cancels", "a b", "a+b", "a:b", "{paymentKey}"])
def test_a_key_that_looks_like_part_of_a_path_names_its_own_payment(stack: Stack, key: str) -> None:
    stack.sell(key)
    assert stack.hanbeon.get_payment(key)["paymentKey"] == key


def test_the_local_stack_is_called_unsigned_and_a_wrong_signature_is_refused(stack: Stack) -> None:
    stack.sell("local", Hanbeon(stack.control("/gateway/stack") + "/"))
    wrong = Session()
    wrong.set_credentials("dummy", "wrong")
    for hanbeon in (
        Hanbeon(stack.url),
        Hanbeon(stack.url, sign=True, session=wrong),
        Hanbeon(stack.url, sign=True, region="us-east-1"),
    ):
        assert fails("GATEWAY_REJECTED", hanbeon.get_payment, "local").status == 403
