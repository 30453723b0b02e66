"""Cases in which a console can tell its user something that is not so, or tell them nothing."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from playwright.sync_api import expect

from operations import lose_a_refund, resolve, underpay
from stack import DAY, HOUR, unique
from user import User


def a_sync_says_that_a_stuck_refund_is_still_open_why_and_the_next_try(user: User) -> None:
    key = user.stack.sell()
    user.stack.fault("cancel", "down", key)
    user.stack.refund(key, 1)
    user.stack.advance(60)
    user.open_payment(key)
    user.press("Sync with PortOne", "포트원과 동기화")
    user.is_told("warn", "is still open. PortOne did not answer.", "포트원이 응답하지 않았습니다")
    user.is_told("warn", "Next try:", "다음 시도:")
    assert user.stack.refunds(key) == []
    user.stack.clear_faults()
    user.stack.advance(300)
    user.press("Sync with PortOne", "포트원과 동기화")
    user.is_told("good", "is completed", "환불이 완료")
    assert user.stack.refunds(key) == [30_000]


def a_sync_says_that_portone_does_not_know_a_payment(user: User) -> None:
    key = unique("unpaid")
    user.open_payment(key)
    user.press("Look it up at PortOne", "포트원에서 조회")
    user.is_told("bad", "PortOne does not know this payment", "포트원에서 찾을 수 없는 결제")
    user.stack.on_payment(key, "", {"items": [{"paymentItemId": 1, "amount": 9_000}]}, "PUT")
    user.open_payment(key)
    user.press("Sync with PortOne", "포트원과 동기화")
    user.is_told("warn", "is still not paid", "아직 결제되지 않았습니다")


def settling_as_failed_tells_of_the_refund_behind_it_and_how_to_retry(user: User) -> None:
    key = lose_a_refund(user.stack)
    user.open_payment(key)
    user.fill("Note", "메모", "다른 담당자가 환불", user.panel("review").locator("form").last)
    user.press("Settle as failed", "환불 실패로 판정")
    user.is_told(
        "bad", "3,000 KRW has failed. It was stopped as a possible duplicate", "중복일 수 있어 중단"
    )
    user.is_told("bad", "press Retry", "‘재시도’를 누르세요")
    assert user.stack.refunds(key) == [40_000]

    user.stack.advance(10)
    user.follow("Retry", "재시도", user.panel("request-2"))
    user.press("Preview", "환불 내용 확인")
    user.tick("refunded outside Hanbeon", "외부에서 환불")
    user.press("Refund 3,000 KRW", "3,000원 환불")
    assert user.stack.refunds(key) == [40_000, 3_000]


def a_review_shows_each_unexplained_cancellation_with_its_amount_and_time(user: User) -> None:
    key = lose_a_refund(user.stack)
    user.stack.portone(f"payments/{key}/refund", {"amount": 1_000, "taxFree": 0, "trigger": "API"})
    user.stack.on_payment(key, "/sync", {})
    user.open_payment(key)
    candidates = user.panel("review").locator("label.choice")
    expect(candidates.locator(".money")).to_have_text([user.won(40_000), user.won(1_000)])
    expect(candidates.locator("time")).to_have_count(2)
    expect(candidates.locator(":checked")).to_have_count(0)

    form = user.panel("review").locator("form").first
    user.tick(user.won(1_000))
    user.fill("Note", "메모", "확인", form)
    user.press("Settle as completed", "환불 완료로 판정")
    user.is_told("bad", "The amounts differ", "금액이 일치하지 않습니다")
    user.tick(user.won(40_000))
    user.press("Settle as completed", "환불 완료로 판정")
    user.sees("40,000 KRW is completed", "40,000원 환불이 완료")


def resolving_a_closed_incident_says_who_closed_it_and_keeps_the_note(user: User) -> None:
    by_another, by_itself = underpay(user.stack), underpay(user.stack)
    user.open_payment(by_another)
    id = user.entry(by_another).get_attribute("id")
    user.stack.call(f"/v1/incidents/{id}/resolve", {"note": "먼저 처리", "actor": "night-shift"})
    resolve(user, by_another, "늦은 메모")
    user.is_told("warn", "already closed by night-shift", "night-shift 님이 이미")
    user.is_told("warn", "Your note was added", "메모를 기록에 추가")

    user.open_payment(by_itself)
    user.stack.on_payment(by_itself, "/cancels", {"all": True, "reason": "금액 불일치"})
    resolve(user, by_itself, "환불함")
    user.is_told("warn", "closed by itself", "자동으로 종료")
    user.open("/incidents?status=RESOLVED")
    user.sees("늦은 메모", within=user.entry(by_another))


def resolved_incidents_are_sorted_by_when_they_were_resolved(user: User) -> None:
    keys = [underpay(user.stack) for _ in range(3)]
    resolved = [keys[1], keys[2], keys[0]]
    for key in resolved:
        user.stack.on_payment(key, "/cancels", {"all": True, "reason": "금액 불일치"})
    user.open("/incidents?status=RESOLVED")
    assert user.page.locator(".incident a.id").all_inner_texts()[:3] == resolved[::-1]


def the_work_page_says_what_waits_why_and_until_when(user: User) -> None:
    overdue = user.stack.subscribe(trialDays=1)
    user.stack.call(f"/v1/subscriptions/{overdue}/cancel", {"when": "PERIOD_END"})
    user.stack.advance(DAY + HOUR)
    user.stack.fault("createSchedule", "down")
    unbooked = user.stack.subscribe()
    user.open("/work")
    booking, timer = user.entry(unbooked), user.entry(overdue)
    user.sees("Booking the next renewal", "다음 정기 결제 예약", booking)
    user.sees("PortOne did not answer", "포트원이 응답하지 않았습니다", booking)
    user.sees("Next try:", "다음 시도:", booking)
    user.sees("End of a period", "이용 기간 종료 처리", timer)
    user.sees("at the next sweep", "1분마다 실행되는", timer)
    user.press("Sync", "동기화", booking)
    user.is_told("warn", "Still open: Booking", "아직 처리 중: 다음 정기 결제 예약")
    user.stack.clear_faults()


def a_wrong_channel_incidents_link_leads_to_its_explanation(user: User) -> None:
    key = unique("test")
    user.stack.portone("payments", {"paymentId": key, "amount": 5_000, "channel": "TEST"})
    user.stack.on_payment(key, "/sync", {})
    user.open("/incidents?status=OPEN")
    user.follow(key)
    user.sees("It was paid on the wrong channel", "다른 채널에서 결제된 건")
    resolve(user, key, "결제 화면 수정")
    user.sees("It was paid on the wrong channel", "다른 채널에서 결제된 건")


def a_key_with_a_space_at_its_end_or_two_inside_is_found(user: User) -> None:
    trailing, doubled, plain = unique("end") + " ", unique("two  inside"), unique("one inside")
    for key in [trailing, doubled, plain]:
        user.stack.sell(key=key)
    user.open()
    typed = [
        (trailing, trailing),
        (trailing.strip(), trailing),
        (doubled, doubled),
        (doubled.replace("  ", " "), doubled),
        (plain.replace(" ", "  ") + " ", plain),
    ]
    for text, key in typed:
        user.search(text)
        assert user.page.locator("h1").inner_text() == key, text


def a_bad_address_gets_a_page_of_the_console(user: User) -> None:
    paths = ["?currency=xx", "/payments?status=x", "/payments/%FF", "/limits", "/merchant"]
    for path in [*paths, "/merchant?id=a&month=13", "/payments/a/refund/x", "/search?draft=x"]:
        user.open(path)
        user.sees("There is no such page", "페이지를 찾을 수 없습니다")
        expect(user.page.get_by_role("searchbox")).to_be_visible()


def thirty_days_on_the_clock_skip_no_retry(user: User) -> None:
    id = user.stack.subscribe("always", trialDays=1)
    user.stack.advance(DAY + HOUR)
    user.stack.sweep()
    retries = user.stack.call(f"/v1/subscriptions/{id}")["retriesLeft"]
    user.open(f"/subscriptions/{id}")
    user.use(user.button("+30 days", "+30일"))
    user.is_told("good", "the sweeper has run", "모두 실행했습니다")
    tries = sum(len(payment["attempts"]) for payment in user.stack.payments_of(id))
    assert retries > 1 and tries == 1 + retries, (retries, tries)
    user.sees("The last retry failed", "미납으로 자동 해지")


def a_merchant_at_its_limit_stays_on_the_overview_after_200_other_sales(user: User) -> None:
    merchant = unique("full")
    user.stack.set_limit(merchant, 30_000)
    user.stack.refund(user.stack.sell(merchant), 1)
    with ThreadPoolExecutor(4) as shop:
        list(shop.map(user.stack.sell, [f"other-{number % 20}" for number in range(200)]))
    user.open()
    first = user.panel("limits").get_by_role("listitem").first
    user.sees(merchant, within=first)
    user.sees("Reached", "한도 소진", first)


@contextmanager
def a_sync_is_answered_while_portone_hangs(user: User) -> Iterator[None]:
    """PortOne never answers, so it is the console that gives up. Other checks run meanwhile."""
    key = user.stack.sell()
    user.open_payment(key)
    user.stack.fault("getPayment", "holdRequest", key)
    user.button("Sync with PortOne", "포트원과 동기화").click(no_wait_after=True)
    yield
    user.is_told("bad", "No answer came in time", "제한 시간 안에 응답이 없습니다")


CHECKS = [
    # First, while its thirty sweeps have no other records to visit.
    thirty_days_on_the_clock_skip_no_retry,
    a_sync_says_that_a_stuck_refund_is_still_open_why_and_the_next_try,
    a_sync_says_that_portone_does_not_know_a_payment,
    settling_as_failed_tells_of_the_refund_behind_it_and_how_to_retry,
    a_review_shows_each_unexplained_cancellation_with_its_amount_and_time,
    resolving_a_closed_incident_says_who_closed_it_and_keeps_the_note,
    resolved_incidents_are_sorted_by_when_they_were_resolved,
    the_work_page_says_what_waits_why_and_until_when,
    a_wrong_channel_incidents_link_leads_to_its_explanation,
    a_key_with_a_space_at_its_end_or_two_inside_is_found,
    a_bad_address_gets_a_page_of_the_console,
    a_merchant_at_its_limit_stays_on_the_overview_after_200_other_sales,
]
