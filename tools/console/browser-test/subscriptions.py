"""What support does to a subscription."""

import re
from datetime import timedelta

from refunds import confirm
from stack import DAY, HOUR, PLAN_PRICE
from user import User


def start(user: User, id: str, english: str, korean: str) -> None:
    user.open(f"/subscriptions/{id}")
    user.follow(english, korean)


def previewed(user: User) -> int:
    user.press("Preview", "내용 확인")
    return int(re.sub(r"\D", "", user.page.locator(".figure").inner_text()))


def is_about(amount: int, preview: int) -> bool:
    """A prorated amount falls by a won or two between the preview and the confirmation."""
    return 0 <= preview - amount <= 5


def a_cancel_refunds_what_its_preview_showed(user: User) -> None:
    id = user.stack.subscribe()
    user.stack.advance(HOUR)
    start(user, id, "Cancel subscription", "구독 해지")
    user.tick("refunding the unused time", "남은 기간 환불")
    user.fill("Reason", "사유", "이사")
    amount = previewed(user)
    assert 29_900 < amount < PLAN_PRICE and user.stack.booked(id) == [PLAN_PRICE]
    user.press("Confirm the cancellation", "해지 확정")
    [refund] = user.stack.refunds(user.stack.payments_of(id)[0]["id"])
    user.is_told("good", f"{user.won(refund)} is completed", f"{user.won(refund)} 환불이 완료")
    assert is_about(refund, amount) and user.stack.booked(id) == []


def a_cancels_failed_refund_is_told_and_retried(user: User) -> None:
    id = user.stack.subscribe()
    key = user.stack.payments_of(id)[0]["id"]
    user.stack.portone("scripts/cancel", {"script": {"processorCode": "8178"}, "paymentId": key})
    start(user, id, "Cancel subscription", "구독 해지")
    user.tick("refunding the whole period", "이번 기간 전액 환불")
    assert previewed(user) == PLAN_PRICE
    user.press("Confirm the cancellation", "해지 확정")
    user.is_told("bad", "the customer is owed it", "고객에게 지급되지 않았습니다")
    assert user.stack.refunds(key) == []

    user.stack.advance(10)
    user.follow("Failed refunds", "환불 실패")
    user.follow("Retry", "재시도", user.entry(key))
    user.press("Preview", "환불 내용 확인")
    confirm(user, PLAN_PRICE)
    assert user.stack.refunds(key) == [PLAN_PRICE]
    assert user.stack.call(f"/v1/subscriptions/{id}")["refundStatus"] == "COMPLETED"


def a_cancel_at_the_periods_end_is_taken_back(user: User) -> None:
    id = user.stack.subscribe()
    start(user, id, "Cancel subscription", "구독 해지")
    assert previewed(user) == 0
    user.press("Confirm the cancellation", "해지 확정")
    user.is_told("good", "Ends:", "해지 예정:")
    assert user.stack.booked(id) == []
    user.follow("Resume", "구독 재개")
    user.press("Resume", "구독 재개")
    user.is_told("good", "Renews:", "다음 결제:")
    assert user.stack.booked(id) == [PLAN_PRICE] and user.stack.charges(id) == [PLAN_PRICE]


def a_pause_stops_the_charges_and_resuming_charges_once(user: User) -> None:
    id = user.stack.subscribe(trialEndsAt=(user.stack.now() + timedelta(minutes=30)).isoformat())
    start(user, id, "Pause", "일시정지")
    today = user.stack.now().date()
    user.fill("Resume on", "재개일", str(today - timedelta(days=2)))
    user.press("Pause", "일시정지")
    user.is_told("bad", "after the present period ends", "이용 기간이 끝난 뒤의 날짜")
    user.fill("Resume on", "재개일", str(today + timedelta(days=60)))
    user.press("Pause", "일시정지")
    user.is_told("good", "It resumes on", "에 재개되며")
    user.stack.advance(HOUR)
    user.stack.sweep()
    assert user.stack.charges(id) == []

    start(user, id, "Resume", "구독 재개")
    user.sees(user.won(PLAN_PRICE), within=user.page.locator(".figure"))
    user.press("Resume", "구독 재개")
    user.is_told("good", "is now: Active", "이용 중")
    assert user.stack.charges(id) == [PLAN_PRICE]


def the_plan_and_the_seats_are_changed(user: User) -> None:
    id = user.stack.subscribe()
    start(user, id, "Change plan or seats", "요금제·인원 변경")
    user.choose("planId", "plus")
    user.fill("Seats", "이용 인원", "2")
    amount = previewed(user)
    user.press("Confirm the change", "변경 확정")
    user.is_told("good", "plus × 2", "plus, 2명")
    [_, change] = user.stack.charges(id)
    assert is_about(change, amount) and is_about(change, 90_000)
    assert user.stack.booked(id) == [120_000]

    user.follow("Change plan or seats", "요금제·인원 변경")
    user.fill("Seats", "이용 인원", "1")
    user.tick("From the next period", "다음 이용 기간부터")
    assert previewed(user) == 0
    user.press("Confirm the change", "변경 확정")
    user.is_told("good", "next period it is plus × 1", "기간부터는 plus, 1명")
    assert user.stack.booked(id) == [60_000]


def credit_is_given_once_even_after_the_back_button(user: User) -> None:
    id = user.stack.subscribe()
    start(user, id, "Give credit", "크레딧 지급")
    for _ in range(2):
        user.fill("Amount", "금액", "4,000")
        user.fill("Reason", "사유", "배송 지연 보상")
        user.press("Give credit", "크레딧 지급")
        user.is_told("good", user.won(4_000))
        user.page.go_back()
    assert user.stack.booked(id) == [PLAN_PRICE - 4_000]


def contacts_are_changed_unless_the_page_is_out_of_date(user: User) -> None:
    id = user.stack.subscribe()
    start(user, id, "Change contacts", "연락처 변경")
    user.stack.call(f"/v1/subscriptions/{id}/customer", {"name": "바뀐 이름"}, "PUT")
    user.fill("Mail address", "이메일", "moved@example.com")
    user.press("Change contacts", "연락처 변경")
    user.is_told("bad", "changed while this page was open", "구독 정보가 바뀌었습니다")
    user.press("Change contacts", "연락처 변경")
    user.is_told("good", "new contacts", "새 연락처")
    [customer] = [charge["customer"] for charge in user.stack.bookings(id)]
    assert (customer["name"], customer["email"]) == ("바뀐 이름", "moved@example.com")


def a_failed_charge_is_explained_and_tried_again(user: User) -> None:
    id = user.stack.subscribe("always", trialDays=1)
    user.stack.advance(DAY + HOUR)
    user.stack.sweep()
    left = user.stack.call(f"/v1/subscriptions/{id}")["retriesLeft"]
    user.open(f"/subscriptions/{id}")
    user.sees("The card processor says", "PG사 응답", user.panel("state"))
    user.sees(f"Retries left: {left}", f"남은 자동 재시도 {left}회", user.panel("state"))
    user.follow("Retry the charge", "미납 재결제")
    user.press("Retry the charge", "미납 재결제")
    user.is_told("bad", "The card was declined", "결제가 거절되었습니다")
    user.stack.portone(f"billing-keys/card-{id}/declines", {"declines": "never"})
    user.stack.advance(10)
    user.press("Retry the charge", "미납 재결제")
    user.is_told("good", "is now: Active", "이용 중")
    user.press("Sync with PortOne", "포트원과 동기화")
    user.is_told("good", "is now: Active", "이용 중")
    assert user.stack.charges(id) == [PLAN_PRICE]


CHECKS = [
    a_cancel_refunds_what_its_preview_showed,
    a_cancels_failed_refund_is_told_and_retried,
    a_cancel_at_the_periods_end_is_taken_back,
    a_pause_stops_the_charges_and_resuming_charges_once,
    the_plan_and_the_seats_are_changed,
    credit_is_given_once_even_after_the_back_button,
    contacts_are_changed_unless_the_page_is_out_of_date,
    a_failed_charge_is_explained_and_tried_again,
]
