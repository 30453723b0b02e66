"""A small shop on the local stack: it sells, refunds, subscribes, and hears of each by webhook.

docs/calling.md says how to run it.
"""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import urllib3
from hanbeon import Hanbeon, HanbeonError, verify_event
from hanbeon.types import CancelBody, CustomerBody, Event, LineBody

URL = os.environ.get("HANBEON_URL", "http://127.0.0.1:8787")
EVENT_SECRET = os.environ["EVENT_SECRET"]
hanbeon = Hanbeon(URL)

# A real shop keeps these ids in its database, in the transaction that acts on the event.
seen: set[str] = set()
news: dict[str, Future[str]] = {}


def news_of(name: str) -> Future[str]:
    return news.setdefault(name, Future())


def handle(event: Event) -> None:
    if event["eventId"] in seen:
        return
    seen.add(event["eventId"])
    if event["type"] == "payment.paid":
        news_of(f"paid {event['data']['paymentKey']}").set_result("ship the order")
    elif event["type"] == "cancel.completed":
        refund = event["data"]
        news_of(f"refunded {refund['paymentKey']}").set_result(f"{refund['amount']} won went back")
    elif event["type"] == "subscription.activated":
        member, plan = event["data"]["subscriptionId"], event["data"]["planId"]
        news_of(f"active {member}").set_result(f"open the {plan} plan")


class Events(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            handle(verify_event(body, self.headers, EVENT_SECRET))
            self.send_response_only(204)
        except HanbeonError:
            self.send_response_only(400)
        self.end_headers()


def expect(name: str) -> None:
    """Prints what the shop hears by webhook."""
    print(f"{name}: {news_of(name).result(timeout=60)}")


def in_browser(path: str, body: object) -> None:
    """Stands for PortOne's checkout in the customer's browser."""
    urllib3.request("POST", f"{URL}/dev/portone/{path}", json=body)


server = HTTPServer(("127.0.0.1", int(os.environ.get("PORT", "3000"))), Events)
Thread(target=server.serve_forever, daemon=True).start()

order, member = f"order#{time.time_ns()}", f"member-{time.time_ns()}"
items: list[LineBody] = [
    {"paymentItemId": "rice", "amount": 7000, "name": "쌀 1kg"},
    {"paymentItemId": "seaweed", "amount": 3000, "name": "김"},
]
hanbeon.register_payment(order, {"items": items})
in_browser("payments", {"paymentId": order, "amount": 10000})
expect(f"paid {order}")

# The customer clicks twice.
give_back: CancelBody = {"paymentItemIds": ["seaweed"], "reason": "단순 변심"}
with ThreadPoolExecutor() as clicks:
    list(clicks.map(hanbeon.refund, [order, order], [give_back, give_back]))
expect(f"refunded {order}")

hanbeon.put_plan("monthly-box", {"name": "월간 꾸러미", "amount": 9900, "interval": "MONTH"})
card = f"card-{member}"
in_browser("billing-keys", {"billingKey": card})
customer = CustomerBody(id=member, name="고객", email="c@example.com", phoneNumber="01000000000")
hanbeon.wait(
    hanbeon.subscribe(member, {"planId": "monthly-box", "billingKey": card, "customer": customer})
)
expect(f"active {member}")
for invoice in hanbeon.list_invoices(member):
    print(f"invoice: {invoice['kind']} {invoice['amount']} {invoice['status']}")
