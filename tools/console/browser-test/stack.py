"""A local stack, driven as a shop's server and its buyers would, and the simulator's books."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

HOUR = 3_600
DAY = 24 * HOUR
MUG, RICE, SHIPPING = "백자 머그", "햅쌀 10kg", "배송비"
PLAN_PRICE = 30_000

Json = dict[str, Any]

numbers = count(1)


def unique(prefix: str) -> str:
    return f"{prefix}-{next(numbers)}"


class Stack:
    def __init__(self, url: str) -> None:
        self.url = url

    def call(
        self, path: str, body: object = None, method: str | None = None, key: str = ""
    ) -> Json:
        """Returns the answer, whatever its status: the checks provoke refusals."""
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
        try:
            with urlopen(Request(self.url + path, data, headers, method=method)) as reply:
                answer = json.loads(reply.read() or "{}")
                return answer if isinstance(answer, dict) else {}
        except HTTPError as refusal:
            if refusal.code == 400 or path.startswith("/dev"):
                raise AssertionError(f"{path}: {refusal.read().decode()}") from refusal
            return dict(json.load(refusal))

    def portone(self, path: str, body: object = None) -> Json:
        return self.call(f"/dev/portone/{path}", body)

    def fault(
        self, operation: str, effect: object, key: str | None = None, times: int | None = None
    ) -> None:
        self.portone(
            "faults", {"operation": operation, "effect": effect, "paymentId": key, "times": times}
        )

    def clear_faults(self) -> None:
        self.call("/dev/portone/faults", method="DELETE")

    def now(self) -> datetime:
        return datetime.fromisoformat(self.call("/dev/clock")["now"])

    def advance(self, seconds: int) -> None:
        self.call("/dev/clock", {"advanceSeconds": seconds})

    def sweep(self) -> None:
        self.call("/dev/sweep", {})

    def on_payment(
        self, key: str, route: str, body: object = None, method: str | None = None, claim: str = ""
    ) -> Json:
        return self.call(
            f"/v1/payments/-{route}?paymentKey={quote(key, safe='')}", body, method, claim
        )

    def sell(self, merchant: str = "default", key: str = "", **checkout: object) -> str:
        """73,000 won: three mugs of 10,000, tax-free rice of 40,000, and shipping."""
        key = key or unique("order")
        self.portone("payments", {"paymentId": key, "amount": 73_000, "taxFree": 40_000} | checkout)
        items = [
            {"paymentItemId": 1, "name": MUG, "amount": 30_000, "quantity": 3},
            {"paymentItemId": 2, "name": RICE, "amount": 40_000, "taxFreeAmount": 40_000},
            {"paymentItemId": "shipping", "name": SHIPPING, "amount": 3_000},
        ]
        self.on_payment(key, "", {"merchantId": merchant, "items": items}, "PUT")
        return key

    def refund(self, key: str, *lines: int | str) -> Json:
        return self.on_payment(key, "/cancels", {"paymentItemIds": lines, "reason": "반품"})

    def set_limit(self, merchant: str, amount: int) -> None:
        self.call(f"/v1/merchants/{merchant}/cancel-limit", {"dailyLimit": amount}, "PUT")

    def subscribe(self, declines: str = "never", name: str = "고객", **terms: object) -> str:
        """Its card and its customer have the subscription's id in theirs."""
        id = unique("sub")
        for plan, amount in [("basic", PLAN_PRICE), ("plus", 2 * PLAN_PRICE)]:
            body = {"name": plan.title(), "amount": amount, "interval": "MONTH"}
            self.call(f"/v1/plans/{plan}", body, "PUT")
        self.portone("billing-keys", {"billingKey": f"card-{id}", "declines": declines})
        contacts = {"name": name, "email": f"{id}@example.com", "phoneNumber": "01099990000"}
        sign_up = {
            "planId": "basic",
            "billingKey": f"card-{id}",
            "customer": {"id": f"of-{id}"} | contacts,
        }
        self.call(f"/v1/subscriptions/{id}", sign_up | terms, "PUT")
        return id

    def cancellations(self, key: str) -> list[Json]:
        books = self.portone(f"payments/{quote(key, safe='')}")
        return [made for made in books["cancellations"] if made["status"] == "SUCCEEDED"]

    def refunds(self, key: str) -> list[int]:
        return [made["amount"] for made in self.cancellations(key)]

    def payments_of(self, subscription: str) -> list[Json]:
        payments = self.portone("books")["payments"]
        own = [it for it in payments if it["billingKey"] == f"card-{subscription}"]
        return sorted(own, key=lambda it: datetime.fromisoformat(it["requestedAt"]))

    def charges(self, subscription: str) -> list[int]:
        return [it["total"] for it in self.payments_of(subscription) if it["paidAt"]]

    def bookings(self, subscription: str) -> list[Json]:
        waiting = [
            it["charge"] for it in self.portone("books")["schedules"] if it["status"] == "SCHEDULED"
        ]
        return [charge for charge in waiting if charge["billingKey"] == f"card-{subscription}"]

    def booked(self, subscription: str) -> list[int]:
        return [charge["amount"] for charge in self.bookings(subscription)]


@contextmanager
def serving(command: list[str], settings: dict[str, str]) -> Iterator[str]:
    """Yields the URL that it prints. It inherits no setting that could name a real service."""
    settings = settings | {"LOG_LEVEL": "ERROR", "USER": "support"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings) as server:
        try:
            ready = (line for line in server.stdout or [] if line.startswith("listening on "))
            yield next(ready).split()[-1]
        finally:
            server.terminate()


@contextmanager
def local_stack(binary: str) -> Iterator[Stack]:
    """It sweeps only when asked, and starts in the morning, so that no check meets midnight."""
    flags = ["--port", "0", "--no-auto-sweep", "--now", "2027-03-02T08:00:00+09:00"]
    with serving([binary, "dev", *flags], {"DAILY_CANCEL_LIMIT": "5000000"}) as url:
        stack = Stack(url)
        # A webhook's handler can take over a request's booking, and finish it after the answer.
        stack.portone("webhooks", {"drop": True})
        yield stack
