"""`hanbeon dev` behind a stand-in for API Gateway: see clients/gateway/gateway.py."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import pytest
import urllib3

from hanbeon import ErrorCode, Hanbeon, HanbeonError
from hanbeon.types import CustomerBody, LineBody, SignUpBody


class Stack:
    def __init__(self, url: str) -> None:
        self.url = url
        self.hanbeon = Hanbeon(url, sign=True)

    def control(self, path: str, body: object = None) -> Any:
        """A GET, or with a body a POST, of a `/dev` or `/gateway` route."""
        method = "GET" if body is None else "POST"
        reply = urllib3.request(method, self.url + path, json=body, timeout=60)
        assert reply.status < 300, reply.data
        return reply.json()

    def requests(self) -> Any:
        return self.control("/gateway/requests")

    def inject(self, *faults: str | int) -> None:
        """What the next requests meet. It forgets the requests so far."""
        self.control("/gateway/faults", faults)
        self.requests()

    def sell(self, key: str, through: Hanbeon | None = None) -> None:
        """A paid order of 10,000: line 1 is 3,000, and line 2 is seven units."""
        self.control("/dev/portone/payments", {"paymentId": key, "amount": 10_000})
        items: list[LineBody] = [
            {"paymentItemId": 1, "amount": 3_000},
            {"paymentItemId": 2, "amount": 7_000, "quantity": 7, "name": "쌀 1kg"},
        ]
        (through or self.hanbeon).register_payment(key, {"items": items})

    def at_portone(self, key: str, action: str = "", body: object = None) -> Any:
        return self.control(f"/dev/portone/payments/{quote(key, safe='')}{action}", body)

    def refunded(self, key: str) -> int:
        """On the simulator's own books."""
        return int(self.at_portone(key)["refunded"])

    def sign_up(self, card: str) -> SignUpBody:
        """Issues a card, and returns the body of a sign-up with it."""
        self.control("/dev/portone/billing-keys", {"billingKey": card})
        self.hanbeon.put_plan("basic", {"name": "Basic", "amount": 9_900, "interval": "MONTH"})
        customer = CustomerBody(
            id=f"{card}@example.com", name="고객", email="c@example.com", phoneNumber="01000000000"
        )
        return {"planId": "basic", "billingKey": card, "customer": customer}


def fails(code: ErrorCode, call: Callable[..., object], *args: Any, **options: Any) -> HanbeonError:
    with pytest.raises(HanbeonError) as raised:
        call(*args, **options)
    assert raised.value.code == code, raised.value
    return raised.value
