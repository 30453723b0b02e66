"""Uses the console in headless Chromium, with JavaScript off, as an operator would.

Usage: check.py PATH_TO_HANBEON
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote
from urllib.request import Request, urlopen

from playwright.sync_api import Locator, Page, expect, sync_playwright

PATIENCE_MS = 600_000
QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
REVIEWED_PAYMENT = "sample-review"
UNDER_REVIEW, QUEUED = 68_000, 32_000


class Operator:
    """The console's page, and the local stack behind it."""

    def __init__(self, page: Page, url: str) -> None:
        self.page = page
        self.url = url

    def call(self, path: str, body: object = None) -> dict[str, Any]:
        data = None if body is None else json.dumps(body).encode()
        request = Request(self.url + path, data, {"Content-Type": "application/json"})
        with urlopen(request) as reply:
            return dict(json.load(reply))

    def now(self) -> datetime:
        return datetime.fromisoformat(self.call("/dev/clock")["now"])

    def refunds_at_portone(self, key: str) -> list[int]:
        books = self.call(f"/dev/portone/payments/{key}")
        return [cancellation["amount"] for cancellation in books["cancellations"]]

    def open(self, path: str = "") -> None:
        self.page.goto(f"{self.url}/console{path}")

    def press(self, name: str, within: Locator | None = None) -> None:
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def follow(self, name: str) -> None:
        self.page.get_by_role("link", name=name, exact=True).click()

    def search(self, text: str) -> None:
        self.page.get_by_role("searchbox").fill(text)
        self.press("Find")

    def panel(self, name: str) -> Locator:
        return self.page.get_by_role("region", name=name, exact=True)

    def is_told(self, text: str) -> None:
        expect(self.page.get_by_role("status")).to_contain_text(text)


def sample_data_loads_once(operator: Operator) -> None:
    expect(operator.panel("Recent days")).to_contain_text("Load sample data")
    operator.press("Load sample data")
    expect(operator.page.get_by_role("status")).to_contain_text("Two weeks", timeout=PATIENCE_MS)
    expect(operator.panel("Recent days").locator("rect.charge")).to_have_count(14)
    payments, before = len(operator.call("/dev/portone/books")["payments"]), operator.now()

    operator.press("Load sample data")
    operator.is_told("loaded already")
    assert len(operator.call("/dev/portone/books")["payments"]) == payments
    assert operator.now() - before < timedelta(days=1)


def lists_filter_and_page(operator: Operator) -> None:
    operator.follow("Payments")
    keys = operator.page.locator("tbody th").all_inner_texts()
    while operator.page.get_by_role("link", name="Next page").count():
        operator.follow("Next page")
        operator.page.wait_for_load_state()
        keys += operator.page.locator("tbody th").all_inner_texts()
    listed = operator.call("/v1/payments?limit=1000")["items"]
    assert len(listed) > 60 and sorted(keys) == sorted(row["paymentKey"] for row in listed)

    operator.follow("Subscriptions")
    operator.follow("Past due")
    expect(operator.page.locator("tbody th")).to_have_text(["sample-sub-5"])
    operator.follow("sample-sub-5")
    expect(operator.panel("Periods")).to_contain_text("Failed")
    operator.press("Sync with PortOne")
    operator.is_told("was synced")


def a_cart_shows_its_shares_and_points(operator: Operator) -> None:
    operator.search("sample-cart")
    expect(operator.panel("Merchants").locator("tbody tr")).to_have_count(3)
    requests = operator.panel("Refund requests")
    expect(requests).to_contain_text("default 3,000 KRW, partner-studio 28,500 KRW")
    expect(requests).to_contain_text("1,000 points")
    expect(requests).to_contain_text("partner-farm 3,000 KRW")
    assert operator.refunds_at_portone("sample-cart") == [31_500, 3_000]

    operator.search("sample-discounted")
    expect(operator.page.locator("main")).to_contain_text("a promotion 5,000 KRW")
    operator.search("sample-settled-elsewhere")
    expect(operator.page.locator("main")).to_contain_text("128,000 KRW settled elsewhere")


def a_subscription_shows_what_its_next_invoice_is_made_of(operator: Operator) -> None:
    operator.search("sample-sub-9")
    for fact in ["120,000 KRW for 8 seats", "sample-welcome, for 2 more periods", "10,000 KRW"]:
        expect(operator.panel("State")).to_contain_text(fact)
    upcoming = operator.panel("Invoices").get_by_role("listitem").first
    amounts = ["122,000", "120,000", "\u221224,000", "36,000", "\u221210,000"]
    expect(upcoming.locator(".money")).to_have_text([f"{amount} KRW" for amount in amounts])
    booked = [
        schedule["charge"]["amount"]
        for schedule in operator.call("/dev/portone/books")["schedules"]
        if schedule["status"] == "SCHEDULED" and schedule["charge"]["billingKey"] == "sample-card-9"
    ]
    assert booked == [122_000]


def markup_stays_text(operator: Operator) -> None:
    key, reason = "주문/1?a=<i>#2", '<b>파손</b> & "<img src=x>"'
    operator.call("/dev/portone/payments", {"paymentId": key, "amount": 5_000})
    cancels = f"/v1/payments/-/cancels?paymentKey={quote(key, safe='')}"
    operator.call(cancels, {"all": True, "reason": reason})
    operator.search(f" {key} ")
    expect(operator.page.locator("h1")).to_have_text(key)
    expect(operator.page.locator(".reason")).to_have_text(reason)
    expect(operator.page.locator("main :is(b, i, img)")).to_have_count(0)
    operator.press("Sync with PortOne")
    operator.is_told(key)


def an_incident_is_resolved(operator: Operator) -> None:
    incidents = operator.panel("Open incidents").get_by_role("listitem")
    mismatch = incidents.filter(has_text="Amount mismatch")
    mismatch.locator("summary").click()
    mismatch.get_by_label("Note").fill("차액을 계좌로 받음")
    operator.press("Resolve incident", mismatch)
    operator.is_told("Resolved")
    expect(mismatch).to_have_count(0)

    resolved = operator.call("/v1/incidents?status=RESOLVED")["items"]
    [entry] = [row["history"][-1] for row in resolved if row["subject"] == "sample-mismatch"]
    assert entry["detail"] == "차액을 계좌로 받음" and entry["actor"]


def a_limit_is_set(operator: Operator) -> None:
    limits = operator.panel("Refund limits")
    limits.locator("summary").click()
    limits.get_by_label("Daily limit").fill("70만")
    limits.get_by_label("Why").fill("행사 기간")
    operator.press("Set limit")
    expect(operator.page.get_by_role("alert")).to_contain_text("70만")
    expect(limits.get_by_label("Why")).to_have_value("행사 기간")

    limits.get_by_label("Daily limit").fill("700,000")
    operator.press("Set limit")
    expect(limits).to_contain_text("of 700,000 KRW")
    assert operator.call("/v1/merchants/default/cancel-limit")["dailyLimit"] == 700_000


def a_review_is_settled_and_its_queue_goes_on(operator: Operator) -> None:
    before = operator.now()
    operator.press("+1 hour")
    operator.is_told("the sweeper has run")
    assert operator.now() - before >= timedelta(hours=1)
    expect(operator.panel("Open work").locator(".badge")).to_have_text(["Needs review", "Queued"])
    assert operator.refunds_at_portone(REVIEWED_PAYMENT) == [UNDER_REVIEW]

    operator.follow("Settle this refund")
    form = operator.page.get_by_role("form", name="It is this refund")
    cancellation = form.get_by_label("Cancellation id")
    offered = cancellation.input_value()
    cancellation.fill("mistyped")
    form.get_by_label("Note").fill("Same amount and time")
    operator.press("Settle as completed")
    expect(operator.page.get_by_role("alert")).to_contain_text("mistyped")
    assert operator.refunds_at_portone(REVIEWED_PAYMENT) == [UNDER_REVIEW]

    cancellation.fill(offered)
    operator.press("Settle as completed")
    operator.is_told("is settled as completed")
    operator.press("Sweep")
    expect(operator.panel("Refund requests").locator(".badge")).to_have_text(["Completed"] * 2)
    expect(operator.panel("Timeline")).to_contain_text("Same amount and time")
    assert operator.refunds_at_portone(REVIEWED_PAYMENT) == [UNDER_REVIEW, QUEUED]
    operator.follow("Overview")
    expect(operator.panel("Open incidents")).not_to_contain_text(REVIEWED_PAYMENT)


def a_failed_refund_is_withdrawn(operator: Operator) -> None:
    operator.follow("Failed refunds")
    expect(operator.page.locator("tbody")).not_to_contain_text("sample-withdrawn")
    operator.follow("sample-over-limit")
    requests = operator.panel("Refund requests")
    requests.locator("summary").click()
    requests.get_by_label("Why").fill("계좌이체로 환불")
    operator.press("Customer was paid elsewhere")
    operator.is_told("is withdrawn")
    expect(requests.locator(".badge")).to_have_text(["Withdrawn"])
    assert operator.refunds_at_portone("sample-over-limit") == []
    operator.follow("Failed refunds")
    expect(operator.page.locator("main")).not_to_contain_text("sample-over-limit")


def pages_fit_a_narrow_window(operator: Operator) -> None:
    operator.page.set_viewport_size({"width": 380, "height": 800})
    pages = ["", "/payments", "/failed-refunds", "/incidents", "/subscriptions/sample-sub-9"]
    for path in [*pages, "/payments/sample-cart", f"/payments/{REVIEWED_PAYMENT}"]:
        operator.open(path)
        assert operator.page.evaluate("document.documentElement.scrollWidth") <= 380, path


CHECKS = [
    sample_data_loads_once,
    lists_filter_and_page,
    a_cart_shows_its_shares_and_points,
    a_subscription_shows_what_its_next_invoice_is_made_of,
    markup_stays_text,
    an_incident_is_resolved,
    a_limit_is_set,
    a_review_is_settled_and_its_queue_goes_on,
    a_failed_refund_is_withdrawn,
    pages_fit_a_narrow_window,
]


@contextmanager
def local_stack(binary: str) -> Iterator[str]:
    # It inherits no setting of the developer's, which could point it at a real service.
    command, settings = [binary, "dev", "--port", "0"], {"LOG_LEVEL": "WARN"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings) as stack:
        try:
            ready = (line for line in stack.stdout or [] if line.startswith("listening on "))
            yield next(ready).split()[-1]
        finally:
            stack.terminate()


def main(binary: str) -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with local_stack(binary) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)
        page = browser.new_page(java_script_enabled=False)
        page.set_default_timeout(PATIENCE_MS)
        requested: list[str] = []
        page.on("request", lambda request: requested.append(request.url))
        operator = Operator(page, url)
        for check in CHECKS:
            operator.open()
            check(operator)
            print(f"ok {check.__name__}", flush=True)
        assert all(address.startswith(f"{url}/console") for address in requested)


if __name__ == "__main__":
    main(sys.argv[1])
