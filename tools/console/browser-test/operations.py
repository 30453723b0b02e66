"""What an operator does: limits, statements, incidents and reviews."""

import csv
from pathlib import Path

from playwright.sync_api import expect

from stack import HOUR, Stack, unique
from user import User


def lose_a_refund(stack: Stack) -> str:
    """PortOne refunds the rice, but nothing ties that to the request. A refund queues behind."""
    key = stack.sell()
    stack.portone("quirks", {"reasonEchoed": False})
    stack.fault("cancel", "loseReply", key, times=1)
    stack.fault("cancel", "down", key)
    stack.refund(key, 2)
    stack.portone("quirks", {"reasonEchoed": True})
    stack.advance(3 * HOUR)
    stack.clear_faults()
    stack.on_payment(key, "/sync", {})
    stack.refund(key, "shipping")
    return key


def underpay(stack: Stack) -> str:
    key = unique("short")
    stack.on_payment(key, "", {"items": [{"paymentItemId": 1, "amount": 9_000}]}, "PUT")
    stack.portone("payments", {"paymentId": key, "amount": 100})
    stack.on_payment(key, "/sync", {})
    return key


def resolve(user: User, key: str, note: str) -> None:
    incident = user.entry(key)
    user.unfold("Resolve", "해결 처리", incident)
    user.fill("Note", "메모", note, incident)
    user.press("Resolve incident", "해결 완료", incident)


def a_limit_is_set_and_removed(user: User) -> None:
    merchant = unique("seller")
    key = user.stack.sell(merchant)
    user.open("/merchants")
    form = user.panel("set-limit")
    user.fill("Merchant", "판매자", merchant, form)
    user.fill("Daily limit", "일일 한도", "3만5천", form)
    user.fill("Note", "메모", "첫 달", form)
    user.press("Set limit", "한도 저장")
    user.is_told("bad", "“3만5천”")
    expect(user.field("Note", "메모", form)).to_have_value("첫 달")
    user.fill("Daily limit", "일일 한도", "35,000", form)
    user.press("Set limit", "한도 저장")
    user.is_told("good", user.won(35_000))
    user.stack.refund(key, 1)
    user.stack.refund(key, 2)
    assert user.stack.refunds(key) == [30_000]

    user.page.reload()
    row = user.entry(merchant, user.panel("limits"))
    user.sees("30,000 of 35,000 KRW", "30,000 / 35,000원", row)
    user.unfold("Remove", "한도 해제", row)
    user.fill("Note", "메모", "계약 변경", row)
    user.press("Return to the default", "기본 한도로 되돌리기", row)
    user.is_told("good", "the stack's default", "기본 한도")
    user.stack.advance(10)
    user.stack.refund(key, 2)
    assert user.stack.refunds(key) == [30_000, 40_000]


def a_statement_and_its_csv_agree_with_the_books(user: User) -> None:
    merchant = unique("seller")
    key = user.stack.sell(merchant)
    user.stack.on_payment(key, "/cancels", {"paymentItemIds": [1], "reason": "=1+1"})
    net = 73_000 - sum(user.stack.refunds(key))
    user.open("/merchants")
    user.fill("Merchant", "판매자", merchant, user.panel("statement"))
    user.press("Open", "조회")
    user.sees(user.won(net), within=user.page.locator("tr.total"))
    with user.page.expect_download() as download:
        user.use(user.page.get_by_role("link", name="CSV"))
    text = Path(download.value.path()).read_text(encoding="utf-8-sig")
    rows = list(csv.DictReader(text.splitlines()))
    assert sum(int(row["amount"]) for row in rows) == net == 43_000
    assert rows[-1]["reason"] == "'=1+1"
    user.go(user.page.locator("a[rel=prev]"))
    user.sees("No movements", "거래가 없습니다")


def an_incident_is_resolved(user: User) -> None:
    key = underpay(user.stack)
    user.open("/incidents?status=OPEN")
    resolve(user, key, "차액을 계좌로 받음")
    user.is_told("good", "Resolved", "해결 처리했습니다")
    user.follow("Resolved", "해결됨")
    user.sees("차액을 계좌로 받음", within=user.entry(key))


def a_review_is_settled_and_its_queue_goes_on(user: User) -> None:
    key = lose_a_refund(user.stack)
    user.open()
    user.follow("Settle this refund", "환불 판정하기", user.entry(key, user.panel("incidents")))
    form = user.panel("review").locator("form").first
    user.fill("Note", "메모", "금액과 시각 일치", form)
    assert user.stack.refunds(key) == [40_000]
    user.press("Settle as completed", "환불 완료로 판정")
    for amount in [40_000, 3_000]:
        user.is_told("good", f"{user.won(amount)} is completed", f"{user.won(amount)} 환불이 완료")
    assert user.stack.refunds(key) == [40_000, 3_000]


def the_language_is_switched_and_kept(user: User) -> None:
    user.open("/payments?status=PAID")
    for _ in range(2):
        switch = user.button("한국어", "English")
        user.language = "en" if user.language == "ko" else "ko"
        user.go(switch)
        assert user.page.url.endswith("/payments?status=PAID")
        user.page.reload()
        user.look()


CHECKS = [
    a_limit_is_set_and_removed,
    a_statement_and_its_csv_agree_with_the_books,
    an_incident_is_resolved,
    a_review_is_settled_and_its_queue_goes_on,
    the_language_is_switched_and_kept,
]
