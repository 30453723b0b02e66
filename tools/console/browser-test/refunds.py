"""Finding a customer, and refunding."""

from playwright.sync_api import expect

from stack import MUG, RICE, SHIPPING, unique
from user import User


def start_refund(user: User, key: str, english: str, korean: str) -> None:
    user.open_payment(key)
    user.follow("Refund", "환불하기")
    user.tick(english, korean)


def preview(user: User) -> None:
    user.fill("Reason", "사유", "단순 변심")
    user.press("Preview", "환불 내용 확인")


def confirmation(user: User, amount: int) -> tuple[str, str]:
    return f"Refund {user.won(amount)}", f"{user.won(amount)} 환불"


def confirm(user: User, amount: int) -> None:
    user.press(*confirmation(user, amount))
    user.is_told("good", f"{user.won(amount)} is completed", f"{user.won(amount)} 환불이 완료")


def preview_one_mug(user: User, key: str) -> None:
    start_refund(user, key, "Whole lines", "상품 선택")
    user.tick(MUG)
    user.fill(f"Quantity: {MUG}", f"수량: {MUG}", "1")
    preview(user)


def a_customer_is_found_by_name_mail_or_phone(user: User) -> None:
    name = unique("손님")
    subscription = user.stack.subscribe(name=name)
    customer = {"id": f"of-{subscription}", "name": name}
    key = user.stack.sell(customer=customer)
    user.open()
    for text in [f"{subscription}@example.com", "010-9999-0000", name]:
        user.search(text)
        user.sees(subscription, within=user.panel("results"))
        assert "draft=" in user.page.url and "example" not in user.page.url
    user.go(user.panel("customers").get_by_role("link", name=f"of-{subscription}"))
    user.sees(subscription, within=user.panel("subscriptions"))
    expect(user.panel("payments").get_by_role("listitem")).to_have_count(2)
    user.follow(key)
    user.sees(MUG)


def lines_and_units_are_refunded_less_a_deduction(user: User) -> None:
    key = user.stack.sell()
    start_refund(user, key, "Whole lines", "상품 선택")
    user.tick(MUG)
    user.fill(f"Quantity: {MUG}", f"수량: {MUG}", "2")
    user.tick(RICE)
    user.fill("Deduction", "차감액", "2,500원")
    preview(user)
    user.sees(f"{MUG} × 2, {RICE} × 1")
    assert user.stack.refunds(key) == []
    confirm(user, 57_500)
    [made] = user.stack.cancellations(key)
    assert (made["amount"], made["taxFree"]) == (57_500, 40_000)

    start_refund(user, key, "All that is left", "남은 금액 전액")
    user.tick("Keep what earlier refunds deducted", "이전 환불의 차감액")
    preview(user)
    confirm(user, 13_000)
    assert user.stack.refunds(key) == [57_500, 13_000]


def an_amount_is_refunded_once_its_form_is_right(user: User) -> None:
    key = user.stack.sell()
    start_refund(user, key, "An amount", "금액 입력")
    user.fill("Amount", "금액", "5천")
    preview(user)
    user.is_told("bad", "“5천”")
    user.fill("Amount", "금액", "5,000")
    user.press("Preview", "환불 내용 확인")
    user.is_told("bad", "Part of this payment is tax-free", "면세 상품이 포함된 결제")
    user.choose("bearer", "line:1")
    user.press("Preview", "환불 내용 확인")
    confirm(user, 5_000)
    assert user.stack.refunds(key) == [5_000]


def a_double_click_a_reload_and_the_back_button_refund_once(user: User) -> None:
    key = user.stack.sell()
    preview_one_mug(user, key)
    button = user.button(*confirmation(user, 10_000))
    sent = user.page.locator("main form").evaluate(
        "form => [form.action, new URLSearchParams(new FormData(form)).toString()]"
    )
    button.dblclick(no_wait_after=True)
    user.sees(user.won(10_000), within=user.panel("requests"))
    user.page.reload()
    for _ in ["the preview", "the form"]:
        user.page.go_back()
        user.sees("asked for already", "이미 접수된 환불")
    # As a browser does that restores the page from its own memory, and sends it again.
    headers = {"Origin": user.url, "Content-Type": "application/x-www-form-urlencoded"}
    headers["Accept-Language"] = user.language
    again = user.page.request.post(sent[0], data=sent[1], headers=headers)
    assert user.reads("counts once", "한 건으로만") in again.text()
    assert user.stack.refunds(key) == [10_000]


def a_refund_whose_amount_has_changed_is_asked_about_again(user: User) -> None:
    key = user.stack.sell()
    start_refund(user, key, "All that is left", "남은 금액 전액")
    preview(user)
    user.stack.refund(key, 2)
    user.press(*confirmation(user, 73_000))
    user.is_told("bad", "has changed since the preview", "환불 금액이 달라졌습니다")
    assert user.stack.refunds(key) == [40_000]
    confirm(user, 33_000)
    assert user.stack.refunds(key) == [40_000, 33_000]


def a_doubt_is_shown_and_must_be_acknowledged(user: User) -> None:
    key = user.stack.sell()
    user.stack.portone(f"payments/{key}/refund", {"amount": 3_000, "taxFree": 0})
    user.stack.on_payment(key, "/sync", {})
    preview_one_mug(user, key)
    user.sees(user.won(3_000), within=user.page.locator(".doubts"))
    user.use(user.button(*confirmation(user, 10_000)))
    expect(user.page.locator(".doubts input:invalid")).to_be_focused()
    assert user.stack.refunds(key) == [3_000]
    user.tick("refunded outside Hanbeon", "외부에서 환불")
    confirm(user, 10_000)
    assert user.stack.refunds(key) == [3_000, 10_000]


def type_account(user: User, number: str) -> None:
    user.fill("Bank", "은행", user.reads("Shinhan Bank", "신한"))
    user.fill("Account number", "계좌번호", number)
    user.fill("Account holder", "예금주", "홍길동")


def a_refund_to_a_bad_account_is_retried_with_the_right_one(user: User) -> None:
    key = user.stack.sell(method="VIRTUAL_ACCOUNT")
    user.stack.portone("scripts/cancel", {"script": {"processorCode": "8178"}, "paymentId": key})
    start_refund(user, key, "Whole lines", "상품 선택")
    user.tick(SHIPPING)
    user.unfold("Refund account", "환불 계좌")
    type_account(user, "110-000-000001")
    preview(user)
    user.sees("110-000-000001 (홍길동)")
    user.press(*confirmation(user, 3_000))
    user.is_told("bad", "has failed", "환불이 실패")

    user.follow("Failed refunds", "환불 실패")
    user.follow("Retry", "재시도", user.entry(key))
    type_account(user, "110-000-000002")
    user.press("Preview", "환불 내용 확인")
    confirm(user, 3_000)
    [made] = user.stack.cancellations(key)
    assert (made["refundAccountBank"], made["refundAccountNumber"][-4:]) == ("SHINHAN", "0002")
    assert len(user.stack.on_payment(key, "")["cancels"]) == 1
    assert not any("000002" in address or "000001" in address for address in user.requested)


def the_shops_failed_refunds_are_retried_or_withdrawn(user: User) -> None:
    merchant = unique("seller")
    user.stack.set_limit(merchant, 1_000)
    retried, withdrawn = user.stack.sell(merchant), user.stack.sell(merchant)
    for key in [retried, withdrawn]:
        user.stack.refund(key, 1, 2)
    user.stack.advance(10)
    user.open("/failed-refunds")
    row = user.entry(withdrawn)
    user.unfold("Withdraw", "철회", row)
    user.tick("paid another way", "별도 지급함", row)
    user.fill("Note", "메모", "계좌이체로 환불", row)
    user.press("Withdraw request", "요청 철회", row)
    user.is_told("good", "is withdrawn", "철회되었습니다")
    expect(row).to_have_count(0)

    user.follow("Retry", "재시도", user.entry(retried))
    user.press("Preview", "환불 내용 확인")
    user.is_told("bad", "daily refund limit", "일일 환불 한도")
    user.stack.set_limit(merchant, 100_000)
    user.press("Preview", "환불 내용 확인")
    confirm(user, 70_000)
    assert user.stack.refund(retried, 1, 2)["status"] == "COMPLETED", (
        "the shop's repeat is no new refund"
    )
    assert [user.stack.refunds(key) for key in [retried, withdrawn]] == [[70_000], []]


def a_payment_that_only_portone_knows_is_refunded(user: User) -> None:
    key = unique("old")
    user.stack.portone("payments", {"paymentId": key, "amount": 8_000})
    user.open_payment(key)
    user.sees("no record of this payment", "기록되지 않은 결제")
    start_refund(user, key, "All that is left", "남은 금액 전액")
    preview(user)
    confirm(user, 8_000)
    assert user.stack.refunds(key) == [8_000]


def markup_stays_text(user: User) -> None:
    key, reason = unique("주문/1?a=<i>#2"), '<b>파손</b> & "<img src=x>"'
    user.stack.sell(key=key)
    user.open()
    user.search(f" {key} ")
    expect(user.page.locator("h1")).to_have_text(key)
    user.follow("Refund", "환불하기")
    user.tick("All that is left", "남은 금액 전액")
    user.fill("Reason", "사유", reason)
    user.press("Preview", "환불 내용 확인")
    confirm(user, 73_000)
    expect(user.page.locator(".reason")).to_have_text(reason)
    expect(user.page.locator("main :is(b, i, img)")).to_have_count(0)
    assert user.stack.refunds(key) == [73_000]


CHECKS = [
    a_customer_is_found_by_name_mail_or_phone,
    lines_and_units_are_refunded_less_a_deduction,
    an_amount_is_refunded_once_its_form_is_right,
    a_double_click_a_reload_and_the_back_button_refund_once,
    a_refund_whose_amount_has_changed_is_asked_about_again,
    a_doubt_is_shown_and_must_be_acknowledged,
    a_refund_to_a_bad_account_is_retried_with_the_right_one,
    the_shops_failed_refunds_are_retried_or_withdrawn,
    a_payment_that_only_portone_knows_is_refunded,
    markup_stays_text,
]
